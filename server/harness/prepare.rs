//! Makes a file ready to check.

use std::borrow::Cow;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;

use super::assemble::assemble;
use super::contracts::contracts;
use super::linking;
use super::pairing::Pairing;
use super::planner::entries::belongs_to_file;
use super::program::Program;
use super::surroundings::surround;
use super::vetting::vet;
use crate::project::settings::Settings;
use crate::project::target::Target;
use crate::project::{as_part, is_header, is_preprocessed, without_byte_order_mark};
use crate::source::clang::Reader;
use crate::source::graph::Graph;
use crate::source::preprocess::{Front, SourceError};
use crate::tools::cc::{CompileError, Compiler};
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
    pub libclang: Option<&'a Path>,
    pub limits: Limits,
}

pub async fn prepare(target: Target, request: Request<'_>) -> Result<Program, SourceError> {
    let prepared = prepare_as_it_is(target.clone(), request).await;
    // What does not compile by itself may be a part of a unity build.
    if let Err(SourceError::Compile(CompileError::Rejected(_))) = prepared
        && let Some(part) = as_part(&target, usize::MAX)
    {
        let in_context = prepare_as_it_is(part, request).await;
        // An includer that wants only its types would hide the error.
        let hides_it = |program: &Program| !program.source.functions().any(|it| belongs_to_file(&target, it));
        return if in_context.as_ref().is_ok_and(hides_it) { prepared } else { in_context };
    }
    prepared
}

async fn prepare_as_it_is(mut target: Target, request: Request<'_>) -> Result<Program, SourceError> {
    let scratch = Scratch::new()?;
    // The library loads while the compiler preprocesses.
    let reader = Reader::start(request.libclang, scratch.path(), request.limits)?;
    let profile = target.profile;
    if !profile.follows_line_markers {
        target.text = without_line_markers(&target.text).into();
    }
    target.flags.extend(implementation_switches(&target));
    let front = Front {
        compiler: request.compiler,
        reader: &reader,
        scratch: scratch.path(),
        target: &target,
        limits: request.limits,
    };
    let whole = surround(&target, &with_own_lines(&target), scratch.path())?;
    let (source, clauses) =
        front.read(&whole.path, &whole.text, &whole.flags, profile.follows_annotations).await?;
    let assume_opening_asserts = !request.settings.check_opening_asserts;
    let (mut contracts, strays) = match profile.follows_annotations {
        true => contracts(&source, clauses, assume_opening_asserts),
        false => Default::default(),
    };
    vet(front, &source, &whole.flags, &mut contracts).await?;
    let mut unlinked = Vec::new();
    let linked =
        linking::link(front, &target, &source, &mut contracts, assume_opening_asserts, &mut unlinked).await?;
    drop(reader);
    for (name, contract) in linked.iter().flat_map(|linked| linked.exported_contracts()) {
        if source.function(name).is_none() {
            contracts.entry(name.clone()).or_default().adopt(contract);
        }
    }
    let source = Arc::new(source);
    let sources = [&source].into_iter().chain(linked.iter().map(|linked| &linked.translation));
    let graph = Graph::of(sources.cloned().collect()).into();
    let mut program = Program::unharnessed(target, source, linked, graph, scratch);
    (program.contracts, program.stray_clauses, program.unlinked) = (contracts, strays, unlinked);
    assemble(&mut program, request);
    Ok(program)
}

/// The same code with other units, for which it need not be read again.
pub fn prepare_again(earlier: &Program, request: Request<'_>) -> Result<Program, SourceError> {
    reassemble(earlier, None, request)
}

/// The same, for a comparison of two versions. The second takes the plans of the first, its `leader`.
pub fn prepare_paired(
    earlier: &Program,
    leader: Option<&Program>,
    request: Request<'_>,
) -> Result<Program, SourceError> {
    let pairing = leader.map_or_else(Pairing::default, |leader| Pairing::following(leader, &earlier.source));
    reassemble(earlier, Some(pairing), request)
}

fn reassemble(
    earlier: &Program,
    pairing: Option<Pairing>,
    request: Request<'_>,
) -> Result<Program, SourceError> {
    let (target, source, linked) = (earlier.target.clone(), earlier.source.clone(), earlier.linked.clone());
    let mut program = Program::unharnessed(target, source, linked, earlier.graph.clone(), Scratch::new()?);
    (program.contracts, program.stray_clauses) = (earlier.contracts.clone(), earlier.stray_clauses.clone());
    (program.pairing, program.unlinked) = (pairing, earlier.unlinked.clone());
    assemble(&mut program, request);
    Ok(program)
}

/// For a test: `code` as a file of its own, with empty neighbours of these names.
#[cfg(test)]
pub async fn prepared(code: &str, flags: &[&str], neighbours: &[&str]) -> Program {
    use crate::project::target::Neighbour;
    let settings = Settings::default();
    let tools = crate::tools::toolbox::Toolbox::find(&settings.tools);
    let neighbour = |name: &&str| Neighbour { path: Path::new("/project").join(name), flags: Vec::new() };
    let profile = crate::project::profile::Profile::ORDINARY;
    let target = Target {
        flags: flags.iter().map(|flag| flag.to_string()).collect(),
        neighbours: neighbours.iter().map(neighbour).collect(),
        ..Target::alone("/project/code.c".into(), code.as_bytes().into(), profile)
    };
    let limits = Limits::until(std::time::Instant::now() + std::time::Duration::from_secs(120));
    let (compiler, libclang) = (tools.cc.as_ref().unwrap(), tools.libclang.as_deref());
    prepare(target, Request { only: &[], left_out: &[], settings: &settings, compiler, libclang, limits })
        .await
        .unwrap()
}

/// Line markers name the files that this one was made from, which its user may not have.
fn without_line_markers(text: &[u8]) -> Vec<u8> {
    static MARKER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m-u)^#[ \t]*(line[ \t]+)?\d.*$").expect("a valid pattern"));
    MARKER.replace_all(without_byte_order_mark(text), b"").into_owned()
}

/// A finding belongs on the line of the file that is checked, whatever `#line` says, unless the code asks for its line.
fn with_own_lines(target: &Target) -> Cow<'_, [u8]> {
    let text = String::from_utf8_lossy(&target.text);
    let is_renumbered = text.contains("#line") && !is_preprocessed(&target.path);
    match is_renumbered && !text.contains("__LINE__") && !text.contains("__FILE__") {
        true => without_line_markers(&target.text).into(),
        false => Cow::Borrowed(&target.text),
    }
}

/// A single-header library keeps its code behind a macro that its one user defines.
fn implementation_switches(target: &Target) -> Vec<String> {
    if !is_header(&target.path) {
        return Vec::new();
    }
    let test = Regex::new(r"(?m-u)^\s*#\s*if(?:def\s+|\s+defined\s*\(?\s*)(\w+_IMPL(?:EMENTATION)?)\b");
    test.expect("a valid pattern")
        .captures_iter(without_byte_order_mark(&target.text))
        .map(|test| format!("-D{}", String::from_utf8_lossy(&test[1])))
        .filter(|flag| !target.flags.contains(flag))
        .take(1)
        .collect()
}
