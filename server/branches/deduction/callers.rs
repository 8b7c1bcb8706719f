//! Whether the project's calls of the entry keep a proposed precondition. In doubt, they do not.

use std::sync::Arc;

use super::attempts::Attempts;
use super::preconditions::Limit;
use crate::proof::deduction::Summary;
use crate::source::c_text::{bracketed, split_outside_brackets};
use crate::source::syntax::integer_literal;
use crate::source::translation::{Named, Translation};
use crate::source::typed::{Binary, Expr, ExprKind, Node};
use crate::source::types::{NumberClass, Type};

/// `summary` is that of the entry's proof under the limits.
pub fn all_keep(attempts: &Attempts<'_>, limits: &[Limit], summary: Option<Arc<Summary>>) -> bool {
    let (program, name) = (&attempts.job.program, &attempts.job.unit().function);
    let Some(entry) = program.graph.find(name) else { return false };
    // A call by contract demands just those limits.
    let is_proved = |caller: &str| {
        let opening =
            program.units.iter().find(|it| it.function == caller).and_then(|it| it.opening.as_ref());
        opening.zip(summary.clone()).is_some_and(|(opening, summary)| {
            caller != name && matches!(attempts.all(opening, &[summary], |_, _| ()), Ok(Some(_)))
        })
    };
    let keeps = |(home, named): (&Translation, Named)| {
        home.uses.iter().filter(|(_, used)| used.contains(&named)).all(|(&user, _)| {
            let exprs = || home.nodes(user).filter_map(Node::expr);
            let mentions = exprs()
                .filter(|it| matches!(it.kind, ExprKind::Function(id) if Named::Function(id) == named));
            let calls: Vec<&Expr> =
                exprs().filter(|it| it.callee().map(Named::Function) == Some(named)).collect();
            mentions.count() == calls.len()
                && (calls.iter().all(|call| plainly_keeps(home, call, limits))
                    || (std::ptr::eq(home, &*program.source) && is_proved(home.name(user))))
        })
    };
    let is_static = program.graph.function(entry).is_some_and(|it| it.is_static);
    let mut unread = program.target.neighbours.iter().map(|it| &it.path).filter(|&path| {
        !is_static && *path != program.target.path && program.linked.iter().all(|it| it.path != *path)
    });
    program.graph.declarations(entry).all(keeps)
        && unread.all(|path| literals_keep(&String::from_utf8_lossy(&program.file_text(path)), name, limits))
}

fn plainly_keeps(home: &Translation, call: &Expr, limits: &[Limit]) -> bool {
    let ExprKind::Call(_, arguments) = &call.kind else { return false };
    limits.iter().all(|limit| {
        let range = arguments.get(limit.position).and_then(|it| range(home, it, limit.is_text));
        range.is_some_and(|(least, most)| limit.allows(least) && limit.allows(most))
    })
}

/// The least and the most that an argument, or the length of its string, can be.
fn range(home: &Translation, mut argument: &Expr, is_text: bool) -> Option<(i128, i128)> {
    // A cast could make any value of it.
    while let ExprKind::Convert { operand, is_written: false } = &argument.kind {
        argument = operand;
    }
    let value = match &argument.kind {
        ExprKind::Decay(array) => {
            let Type::Array(element, Some(length)) = home.typed[array.of_type].bare() else { return None };
            return (is_text && element.is_byte()).then(|| (0, i128::from(*length) - 1));
        }
        _ if is_text => return None,
        ExprKind::Binary(Binary::Div, all, each) => {
            all.constant().zip(each.constant()).and_then(|(all, each)| all.checked_div(each))
        }
        ExprKind::Convert { .. } => None,
        _ => argument.constant(),
    };
    value.map(|it| (it, it)).or_else(|| {
        let number = home.typed[argument.of_type].number().filter(|it| it.bytes <= 8)?;
        let count = 1_i128 << (8 * number.bytes);
        match number.class {
            NumberClass::Float => None,
            NumberClass::Signed => Some((-count / 2, count / 2 - 1)),
            NumberClass::Unsigned | NumberClass::Bool => Some((0, count - 1)),
        }
    })
}

/// For a source that has not been typed: whether each use of the name is a call with literals that keep the limits.
fn literals_keep(text: &str, name: &str, limits: &[Limit]) -> bool {
    let is_letter = |it: char| it.is_alphanumeric() || it == '_';
    let uses = text.match_indices(name).map(|(at, _)| (&text[..at], &text[at + name.len()..]));
    uses.filter(|(before, after)| !before.ends_with(is_letter) && !after.starts_with(is_letter)).all(
        |(_, after)| {
            let list = Some(after.trim_start()).filter(|it| it.starts_with('(')).and_then(bracketed);
            let arguments = split_outside_brackets(list.unwrap_or_default(), &[","]);
            limits.iter().all(|limit| match arguments.get(limit.position).map_or("", |it| it.1.trim()) {
                // A literal's text is longer than its string.
                it if limit.is_text => {
                    it.starts_with('"')
                        && it.ends_with('"')
                        && it.matches('"').count() == 2
                        && limit.allows(it.len() as i128)
                }
                it => integer_literal(it).is_some_and(|value| limit.allows(value)),
            })
        },
    )
}
