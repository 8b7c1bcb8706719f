//! Generated programs, with gcc and clang as the judges of the core and of every route.
//!
//! `DISPROVE_TEST_SEEDS=100..200` makes a long run, and `--nocapture` shows its figures.

mod native;
mod program;
mod records;
mod routes;
mod tally;
mod template;

use std::ops::Range;
use std::time::{Duration, Instant};

use fastrand::Rng;

use self::program::{Program, Truth};
use self::routes::Route;
use self::tally::Tally;
use self::template::Theme;
use crate::tools::process::Limits;

fn limits() -> Limits {
    Limits::until(Instant::now() + Duration::from_secs(300))
}

/// Each makes one program of a theme. An odd one has the 32-bit data model.
fn seeds() -> Range<u64> {
    let range = std::env::var("DISPROVE_TEST_SEEDS").unwrap_or("0..2".into());
    let (first, end) = range.split_once("..").expect("a range");
    first.parse().expect("a number")..end.parse().expect("a number")
}

/// Unrolling may decline only so many in a hundred of the claims that hold.
async fn agrees(
    name: &str,
    most_declined: usize,
    templates: impl Fn(&Theme, &mut Rng) -> Vec<String>,
) -> Tally {
    let (theme, scratch, mut tally) = (Theme::read(name), tempfile::tempdir().unwrap(), Tally::default());
    for seed in seeds() {
        let mut random = Rng::with_seed(seed);
        let templates = templates(&theme, &mut random);
        tally
            .add(&Program::of(&theme, &templates, seed, &mut random, scratch.path()).await, scratch.path())
            .await;
    }
    println!("{name}: {tally}");
    let unrolled = |truth| tally.count(Route::Unrolling, truth);
    let holding = unrolled(Truth::Holds);
    let faulty = unrolled(Truth::SanitizerStops).asked + unrolled(Truth::InvisibleFault).asked;
    assert_eq!(tally.wrong, 0);
    assert!(holding.declined * 100 <= holding.asked * most_declined, "too many were declined");
    assert!(holding.asked * 3 > faulty, "too few cases are defined");
    assert!(faulty > 0 && tally.unconfirmed * 4 <= faulty, "too few planted faults were confirmed");
    tally
}

/// Each of a theme's templates, so many times.
fn each(times: usize) -> impl Fn(&Theme, &mut Rng) -> Vec<String> {
    move |theme, _| vec![theme.cases.clone(); times].concat()
}

#[tokio::test]
async fn expressions() {
    let tally = agrees("expressions", 10, each(2)).await;
    // A route that proved nothing would pass every other test here.
    for route in Route::ALL {
        assert!(tally.count(route, Truth::Holds).proved > 0, "{route:?}");
    }
}

#[tokio::test]
async fn initialisers() {
    let generated = |random: &mut Rng| (0..8).map(|_| records::initialised(random)).collect();
    agrees("initialisers", 15, |theme, random| [theme.cases.clone(), generated(random)].concat()).await;
}

#[tokio::test]
async fn unions_and_bytes() {
    let generated = |random: &mut Rng| (0..6).map(|_| records::punned(random)).collect();
    agrees("bytes", 20, |theme, random| [theme.cases.clone(), generated(random)].concat()).await;
}

#[tokio::test]
async fn enums_and_bit_fields() {
    agrees("bit_fields", 15, each(2)).await;
}

#[tokio::test]
async fn control_flow() {
    agrees("control", 10, each(1)).await;
}

#[tokio::test]
async fn order_of_effects() {
    agrees("order", 10, each(1)).await;
}

#[tokio::test]
async fn bounds_lifetimes_and_the_heap() {
    agrees("objects", 10, each(1)).await;
}

#[tokio::test]
async fn library_models() {
    agrees("library", 10, each(1)).await;
}

#[tokio::test]
async fn faults_that_were_found() {
    agrees("found", 0, each(1)).await;
}
