//! Makes a file ready to check.

use std::collections::HashMap;

use super::assemble::assemble;
use super::contracts::contracts;
use super::environment::{needs_type, undefined_names};
use super::linking;
use super::planner::{self, entries};
use super::program::{Linked, Program, translations};
use crate::project::settings::Settings;
use crate::project::target::{Property, Target};
use crate::project::{is_header, without_byte_order_mark};
use crate::source::comments::{self, Clause};
use crate::source::preprocess::{Front, SourceError};
use crate::source::translation::Translation;
use crate::tools::cc::Compiler;
use crate::tools::process::Limits;
use crate::tools::scratch::Scratch;

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// Only these functions. Empty means every entry.
    pub only: &'a [String],
    /// Functions to skip, each with the reason.
    pub left_out: &'a [(String, String)],
    pub settings: &'a Settings,
    pub compiler: &'a Compiler,
    pub limits: Limits,
}

pub async fn prepare(mut target: Target, request: Request<'_>) -> Result<Program, SourceError> {
    let scratch = Scratch::new()?;
    let front = Front { compiler: request.compiler, scratch: scratch.path(), limits: request.limits };
    if target.property == Property::UnreachCall {
        target.text = without_line_markers(&target.text).into();
    }
    target.flags.extend(implementation_switches(&target));
    let (source, clauses) = read(front, &target).await?;
    let linked = linking::link(front, &target, &source).await?;
    let undefined: Vec<String> =
        undefined_names(&translations(&source, &linked)).into_iter().map(str::to_owned).collect();
    let questions = type_questions(&target, &source, &linked, &undefined);
    let types = front
        .types(&source, &questions.iter().map(String::as_str).collect::<Vec<_>>(), &target.flags)
        .await?;
    let mut program = Program::unharnessed(target, source, linked, scratch);
    program.contracts = match program.target.property {
        Property::Safety => contracts(&program.source, clauses, !request.settings.check_opening_asserts),
        Property::UnreachCall => HashMap::new(),
    };
    (program.types, program.undefined) = (types, undefined);
    assemble(&mut program, request);
    Ok(program)
}

/// The same code with other units, for which the compiler need not be asked again.
pub fn prepare_again(earlier: &Program, request: Request<'_>) -> Result<Program, SourceError> {
    let (target, source, linked) = (earlier.target.clone(), earlier.source.clone(), earlier.linked.clone());
    let mut program = Program::unharnessed(target, source, linked, Scratch::new()?);
    (program.types, program.undefined) = (earlier.types.clone(), earlier.undefined.clone());
    program.contracts = earlier.contracts.clone();
    assemble(&mut program, request);
    Ok(program)
}

/// A task's markers name the files that it was made from, which its user does not have.
fn without_line_markers(text: &[u8]) -> Vec<u8> {
    let marker = regex::bytes::Regex::new(r"(?m-u)^#\s*(line\s+)?\d.*$").expect("a valid pattern");
    marker.replace_all(without_byte_order_mark(text), b"").into_owned()
}

/// A single-header library keeps its code behind a macro that its one user defines.
fn implementation_switches(target: &Target) -> Vec<String> {
    if !is_header(&target.path) {
        return Vec::new();
    }
    let test = regex::bytes::Regex::new(
        r"(?m-u)^\s*#\s*if(?:def\s+|\s+defined\s*\(?\s*)(\w+_IMPL(?:EMENTATION)?)\b",
    );
    test.expect("a valid pattern")
        .captures_iter(without_byte_order_mark(&target.text))
        .map(|test| format!("-D{}", String::from_utf8_lossy(&test[1])))
        .filter(|flag| !target.flags.contains(flag))
        .take(1)
        .collect()
}

/// Preprocesses the file, and with it the contracts in its comments and in those of its headers.
async fn read(front: Front<'_>, target: &Target) -> Result<(Translation, Vec<Clause>), SourceError> {
    let expand = async |mut clauses: Vec<Clause>| {
        let mut text = front
            .preprocess(&target.path, &target.text, &target.flags, &comments::clauses_to_expand(&clauses))
            .await?;
        comments::take_expanded(&mut text, &mut clauses)?;
        Ok::<_, SourceError>((Translation::parse_within_limit(text, &target.path)?, clauses))
    };
    if target.property == Property::UnreachCall {
        return expand(Vec::new()).await;
    }
    let own = comments::clauses(&target.path, &target.text);
    let (source, clauses) = expand(own.clone()).await?;
    let headers = source.lines.user_files().filter(|file| *file != target.path);
    let in_headers: Vec<Clause> = headers
        .flat_map(|header| comments::clauses(header, &std::fs::read(header).unwrap_or_default()))
        .collect();
    if in_headers.is_empty() { Ok((source, clauses)) } else { expand([own, in_headers].concat()).await }
}

fn type_questions(
    target: &Target,
    source: &Translation,
    linked: &[Linked],
    undefined: &[String],
) -> Vec<String> {
    let mut questions: Vec<String> =
        undefined.iter().filter(|name| needs_type(source, name)).cloned().collect();
    for (home, function) in entries::callable(target, source, linked) {
        if target.property == Property::UnreachCall
            && (function.name != "main" || function.parameters.is_empty())
        {
            continue;
        }
        questions.push(function.name.clone());
        let sizes = planner::arguments::declared_sizes(home, function).into_iter().flatten();
        let is_constant = |size: &&str| {
            let mut names =
                comments::words(size).filter(|word| word.starts_with(|first: char| !first.is_ascii_digit()));
            names.all(|name| {
                std::ptr::eq(home, source)
                    && !function.parameters.iter().any(|parameter| parameter == name)
                    && !source.globals.contains_key(name)
            })
        };
        questions.extend(sizes.filter(is_constant).map(|size| format!("char[{size}]")));
    }
    questions
}
