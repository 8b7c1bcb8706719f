//! Shows the runtime each returned pointer that could be the address of a local.

use super::Wrap;
use super::unset::addressed_variables;
use crate::source::translation::Function;
use crate::source::typed::{Node, Stmt, StmtKind, Storage};

pub(super) fn watches(function: Function<'_>) -> Vec<Wrap> {
    let source = function.home;
    let result = source.type_of(function.named()).signature().and_then(|it| it.result.pointee());
    let has_local_address =
        || addressed_variables(function).iter().any(|&id| source.typed[id].storage == Storage::Automatic);
    if result.is_none_or(|pointee| pointee.signature().is_some()) || !has_local_address() {
        return Vec::new();
    }
    let watches = function.nodes().filter_map(|node| {
        let Node::Stmt(Stmt { kind: StmtKind::Return(Some(value)), range }) = node else { return None };
        // The value's own range lacks its parentheses.
        let written = range.start + "return".len()..range.end;
        let is_whole = !source.code_of(&written).ends_with(';') && value.constant().is_none();
        is_whole.then(|| Wrap::around(&written, " __disprove_returning((", "), __builtin_frame_address(0))"))
    });
    watches.collect()
}
