//! Tells which results of a method say that it failed. Nothing says that its object may be used after that.

use super::lengths::words;
use super::{Library, Planner};
use crate::harness::guess::Scope;
use crate::harness::plan::Mark;
use crate::source::translation::Function;
use crate::source::typed::{Node, StmtKind};
use crate::source::types::NumberClass;

fn sounds_like_error(name: &str) -> bool {
    let words = words(name);
    let has = |starts: &[&str]| words.iter().any(|word| starts.iter().any(|start| word.starts_with(start)));
    has(&["err", "fail", "invalid", "bad"])
        && !words.iter().any(|it| ["no", "none", "ok", "success"].contains(&it.as_str()))
}

impl<'a> Library<'a> {
    /// Each is a test of the result, such as `< 0`.
    fn failing_results(&self, function: Function<'a>, object: usize) -> Vec<String> {
        let Some(result) = self.signature(function).and_then(|it| it.result.number()) else {
            return Vec::new();
        };
        if !result.enumerators.is_empty() {
            let errors = result.enumerators.iter().filter(|(name, _)| sounds_like_error(name));
            return errors.filter(|(_, value)| *value != 0).map(|(_, value)| format!("== {value}")).collect();
        }
        let reach = self.reaches(function);
        let returns_negative = self.graph.functions(&reach).flat_map(|it| it.definition.nodes()).any(|node| {
            matches!(node, Node::Stmt(it) if matches!(&it.kind, StmtKind::Return(Some(value)) if value.constant().is_some_and(|it| it < 0)))
        });
        let keeps_error =
            self.pointer_use(function, object).fields_written.iter().any(|it| sounds_like_error(it));
        match self.success(function).as_deref() {
            Some("!= 0" | "== (1)") if keeps_error => vec!["== 0".into()],
            _ if result.class == NumberClass::Signed && returns_negative => vec!["< 0".into()],
            _ => Vec::new(),
        }
    }
}

impl<'a> Planner<'a, '_> {
    /// `object` is the parameter that takes the object of this name.
    pub(super) fn doubt_going_on(&mut self, method: Function<'a>, object: usize, name: &str) -> Option<Mark> {
        let results = self.library.failing_results(method, object);
        if results.is_empty() || !self.library.pointer_use(method, object).written {
            return None;
        }
        let condition = format!("{name} may be used after {} has failed", method.name);
        Some(Mark { results, tag: self.guess(condition, Scope::Marked) })
    }
}
