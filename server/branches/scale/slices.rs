//! Compares what the property depends on in the real program and in a shrunk one.

use std::path::Path;

use tree_sitter::Node;

use super::constants::{self, Choice};
use super::spelling::Spelling;
use crate::branches::Job;
use crate::source::syntax::{Edit, apply_edits, children, descendants, without_parentheses};
use crate::tools::frama_c::{FramaC, NoAnswer};
use crate::tools::process::Limits;

/// It has no body, so Frama-C cannot tell how a test comes out and drop the code behind it.
const WATCH: &str = "__disprove_watch";

const ENDINGS: [&str; 5] = ["reach_error", "__disprove_fail", "__assert_fail", "abort", "__disprove_assume"];

/// From 0 to 1, or nothing if the property depends on nothing that Frama-C sees.
pub async fn similarity(
    job: &Job,
    spelling: &Spelling,
    frama_c: &Path,
    choices: &[Choice],
    limits: Limits,
) -> Result<Option<f64>, NoAnswer> {
    let (program, entry) = (&job.program, job.unit().harness_name());
    let frama_c = FramaC {
        path: frama_c,
        entry: &entry,
        is_32_bit: program.target.is_32_bit(),
        scratch: program.scratch(),
        limits,
    };
    let common = watched(spelling);
    let graph = async |choices: &[Choice]| {
        let mut edits = constants::edits(&program.text, choices);
        edits.retain(|edit| !common.iter().any(|other| other.range.contains(&edit.range.start)));
        let text =
            format!("int {WATCH}(int);\n{}", apply_edits(&spelling.code, [common.clone(), edits].concat()));
        frama_c.dependences(&text).await
    };
    let (real, small) = (graph(&[]).await?, graph(choices).await?);
    let can_any_statement_fail = job.profile().checks_safety;
    let is_watched = |label: &str| ENDINGS.iter().chain([&WATCH]).any(|name| label.contains(name));
    let is_property =
        |label: &str| can_any_statement_fail || (label.starts_with("Call-In") && is_watched(label));
    Ok(real.slice(is_property).similarity(&small.slice(is_property)))
}

/// Drops what the unit cannot reach, as Frama-C rejects much of glibc's headers, and watches each assertion's test.
fn watched(spelling: &Spelling) -> Vec<Edit> {
    let ends = |node: &Node<'_>| {
        let branches = ["consequence", "alternative"].map(|field| node.child_by_field_name(field));
        branches.into_iter().flatten().any(|branch| ends_run(spelling, branch))
    };
    let tests = spelling
        .items(true)
        .flat_map(descendants)
        .filter(|node| matches!(node.kind(), "if_statement" | "conditional_expression") && ends(node))
        .filter_map(|node| node.child_by_field_name("condition").map(without_parentheses));
    let watches = tests.flat_map(|test| {
        [Edit::insert(test.start_byte(), format!("{WATCH}(!!(")), Edit::insert(test.end_byte(), "))")]
    });
    watches
        .chain(spelling.items(false).map(|item| Edit { range: item.byte_range(), text: String::new() }))
        .collect()
}

/// Whether the first thing that a branch does is to fail or end the run.
fn ends_run(spelling: &Spelling, branch: Node<'_>) -> bool {
    let wraps = |node: &Node<'_>| {
        matches!(
            node.kind(),
            "compound_statement"
                | "labeled_statement"
                | "expression_statement"
                | "else_clause"
                | "parenthesized_expression"
        )
    };
    let mut first = branch;
    while wraps(&first)
        && let Some(next) = children(first).into_iter().find(|child| child.kind() != "statement_identifier")
    {
        first = next;
    }
    first.child_by_field_name("function").is_some_and(|callee| ENDINGS.contains(&spelling.code_of(callee)))
}
