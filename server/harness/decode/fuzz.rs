//! Checked code can write over the log of its draws, so any tape must decode.

use std::path::Path;
use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::decode;
use crate::harness::program::Program;
use crate::harness::sites::Role;
use crate::harness::tape::{Draw, Kind, Value};
use crate::harness::{Request, prepare};
use crate::project::load_target;
use crate::project::settings::Settings;
use crate::tools::process::Limits;
use crate::tools::toolbox::Toolbox;

async fn shapes() -> Program {
    let settings = Settings { malloc_may_fail: true, ..Settings::default() };
    let tools = Toolbox::find(&settings.tools);
    let (compiler, libclang) = (tools.cc.as_ref().unwrap(), tools.libclang.as_deref());
    let limits = Limits::until(Instant::now() + Duration::from_secs(120));
    let request = Request { only: &[], left_out: &[], settings: &settings, compiler, libclang, limits };
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/shapes.c");
    let mut target = load_target(&path, None, &[]).unwrap();
    target.neighbours.clear();
    prepare(target, request).await.unwrap()
}

#[tokio::test]
async fn a_damaged_tape_decodes_to_statements_of_c() {
    let program = shapes().await;
    let units: Vec<_> = program.units.iter().filter(|unit| unit.skipped.is_none()).collect();
    assert!(units.len() >= 10);
    let site = (0..).find(|&site| program.sites.role(site) == Role::Structure).unwrap();
    let minus_two = Draw { site, caller: 0, value: Value::from_integer(Kind::I32, -2) };
    let main = units.iter().find(|unit| unit.function == "main").unwrap();
    assert_eq!(decode(&program, main, &[minus_two], &[], &|_| None, None).scenario.inputs[0].value, "-1");
    let sites = (0..).take_while(|&site| program.sites.get(site).is_some()).count() as u32;
    let bits = prop_oneof![30 => 0..4u64, 10 => 0..300u64, 2 => u64::MAX - 3.., 1 => any::<u64>()];
    let draw = (0..=sites, select(&Kind::ALL[..]), bits).prop_map(|(site, kind, bits)| Draw {
        site,
        caller: 0,
        value: Value::from_bits(kind, bits),
    });
    crate::fuzz::for_all((any::<Index>(), prop::collection::vec(draw, 0..24)), |(unit, draws)| {
        let scenario =
            decode(&program, units[unit.index(units.len())], &draws, &[], &|_| None, None).scenario;
        assert!(!scenario.statements.iter().any(|statement| statement.contains(char::is_control)));
        assert!(scenario.inputs.iter().all(|input| input.value.len() < 1000));
    });
}
