//! Mends a loop that has a way round on which it does not move on.

use super::Candidate;
use super::site::{Site, ancestors, brief, is_loop};
use crate::source::syntax::{children, descendants};

/// The loop's own step, where a turn lacks it: before a `continue`, in a missing `else`, or at the end.
pub fn progress(site: &Site<'_>) -> Vec<Candidate> {
    let Some(turning) = site.focus.iter().copied().find(|it| is_loop(*it)) else { return Vec::new() };
    let (Some(test), Some(body)) =
        (turning.child_by_field_name("condition"), turning.child_by_field_name("body"))
    else {
        return Vec::new();
    };
    let (tested, mut candidates) = (site.names(test), Vec::new());
    let steps =
        descendants(body).filter(|it| matches!(it.kind(), "update_expression" | "assignment_expression"));
    let mut steps: Vec<_> = steps.filter_map(|it| Some((it.named_child(0)?, it))).collect();
    steps.retain(|(place, _)| tested.contains(site.code(*place)));
    steps.sort_by_key(|(_, step)| step.kind() != "update_expression");
    let Some(&(place, own)) = steps.first() else { return candidates };
    let is_whole_step = own.kind() == "update_expression" || site.code(own).contains("->");
    let step =
        if is_whole_step { format!("{};", site.code(own)) } else { format!("{}++;", site.code(place)) };
    let is_of_this_loop =
        |it: &tree_sitter::Node<'_>| ancestors(*it).find(|outer| is_loop(*outer)) == Some(turning);
    for skip in descendants(body).filter(|it| it.kind() == "continue_statement").filter(is_of_this_loop) {
        candidates.push(Candidate::new(
            format!("add {} before `continue`", brief(&step)),
            site.surround(skip, &step, ""),
        ));
    }
    for branch in descendants(body).filter(|it| it.kind() == "if_statement").filter(is_of_this_loop) {
        let is_lent = |it| site.code(it).strip_prefix('&') == Some(site.code(place));
        let moves = descendants(branch).any(|it| is_lent(it) || steps.iter().any(|(_, step)| *step == it));
        if moves && branch.child_by_field_name("alternative").is_none() {
            let otherwise = format!("else {step}");
            let edit = crate::source::syntax::Edit::insert(branch.end_byte(), site.gap(branch) + &otherwise);
            candidates.push(Candidate::new(format!("add {}", brief(&otherwise)), [edit]));
        }
    }
    if let Some(last) = children(body).pop().filter(|_| body.kind() == "compound_statement") {
        let unless_at_end = format!("if (*{}) {step}", site.code(place));
        for ending in [unless_at_end].into_iter().filter(|_| site.is_pointer(place)).chain([step]) {
            candidates
                .push(Candidate::new(format!("add {}", brief(&ending)), site.surround(last, "", &ending)));
        }
    }
    candidates
}
