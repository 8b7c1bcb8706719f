//! The statements by which a test checks what the sanitizers do not. `report/test_file` defines their macros.

use super::Decoder;
use crate::harness::plan::{Call, Object, Plan};
use crate::harness::scenario::Expectation;
use crate::source::types::Type;

impl Decoder<'_> {
    /// The type of a call's result, if the test has to keep it.
    pub(super) fn kept_result(&mut self, call: &Call) -> Option<Type> {
        self.last_result = None;
        let source = &self.program.source;
        let result = &source.signature(&call.function)?.result;
        let is_entry = call.function == self.unit.function;
        // The compiler may drop a call of these whose result is not kept.
        let attributes = source.attributes(source.named(&call.function)?);
        let is_pure = attributes.iter().any(|name| name == "const" || name == "pure");
        let is_wanted = match self.expectation {
            Some(Expectation::NoLeak) => {
                result.number().is_none_or(|it| it.bytes >= source.typed.pointer_bytes)
            }
            Some(Expectation::SameWithAnyFill | Expectation::SameWithUnsetObjects) => {
                is_entry && result.number().is_some_and(|it| it.bytes <= 8)
            }
            Some(Expectation::ReadableResult) => is_entry,
            _ => false,
        };
        let is_kept = call.assigned_to.is_none() && !result.is_void() && (is_wanted || (is_entry && is_pure));
        is_kept.then(|| result.writable())
    }

    /// Comes between an object's declaration and its constructor.
    pub(super) fn unset(&mut self, object: &Object) {
        if self.expectation == Some(Expectation::SameWithUnsetObjects) && object.is_filled_in() {
            self.statement(format!("UNSET({});", object.name));
        }
    }

    pub(super) fn expect(&mut self, plan: &Plan) {
        let result = self.last_result.take();
        let (first, last) = match self.expectation {
            None => return,
            Some(Expectation::NoLeak) => {
                let mut last = Vec::new();
                if let Some(teardown) = plan.ownership.as_ref().and_then(|it| it.teardown.as_ref()) {
                    last.extend(teardown.call());
                    last.extend(
                        (!teardown.is_pointer)
                            .then(|| format!("memset(&{0}, 0, sizeof {0});", teardown.object)),
                    );
                }
                (Some("WATCH_THE_HEAP();"), [last, vec!["EXPECT_NO_LEAK();".into()]].concat())
            }
            Some(Expectation::SameWithAnyFill | Expectation::SameWithUnsetObjects) => {
                let result = result.unwrap_or("\"\"".into());
                (Some("WITH_EACH_FILL();"), vec![format!("EXPECT_THE_SAME({result});")])
            }
            Some(Expectation::Ends) => (Some("EXPECT_AN_END();"), Vec::new()),
            Some(Expectation::ReadableResult) => (
                None,
                result.iter().map(|result| format!("(void)*(const volatile char *){result};")).collect(),
            ),
            Some(Expectation::EmptyBlocksUnused) => (Some("GUARD_EMPTY_BLOCKS();"), Vec::new()),
        };
        let statements = &mut self.decoded.scenario.statements;
        statements.splice(..0, first.map(str::to_owned));
        statements.extend(last);
    }
}
