use serde_json::json;

use super::server::answer;
use super::suggestions::keep;
use super::{Bench, assert_holds};

/// `y` stays the complement of `x`, which no built-in candidate says.
const ROTATE: &str = "\
#include <assert.h>
void rotate(unsigned x, unsigned n) {
    unsigned y = ~x;
    while (n--) x = x * 2 + (x > ~x), y = y * 2 + (y > ~y);
    assert((x & 1) != (y & 1));
}
";

#[test]
fn a_wrong_invariant_is_sent_back_and_a_right_one_proves_and_can_be_kept() {
    let offer = |holds| answer(json!({ "invariants": [{ "loop": "code.c:4", "holds": holds }] }));
    let bench = Bench::new(ROTATE, &[offer("x == y"), offer("(x ^ y) == 0xffffffff")]);
    bench.configure("timeout = 5\nbranches = ['scale']\n[model]\ntimeout = 300\n");
    let run = bench.check(&[]);
    assert_eq!([&run.results[0]["verdict"], &run.results[0]["proposer"]], ["proved", "model"]);
    assert_holds(bench.server.requests()[1].last_message(), &["`x == y` may not hold on entry"]);

    assert_holds(&keep(&bench, "invariants", "rotate"), &["proved with no model"]);
    assert_eq!(bench.server.requests().len(), 2);
    assert_eq!(bench.project.check(&["code.c", "--route", "induction"])[0]["verdict"], "proved");
}
