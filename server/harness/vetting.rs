//! Leaves out the clauses that the compiler rejects, so that they cannot break the rest of their file.

use super::assemble::with_primitives;
use super::contracts::{Contracts, checks};
use crate::source::preprocess::{Front, SourceError};
use crate::source::syntax::apply_edits;
use crate::source::translation::Translation;
use crate::tools::cc::CompileError;

/// A function's name, and the position of one of its clauses.
type Place = (String, usize);

pub(super) async fn vet(
    front: Front<'_>,
    source: &Translation,
    flags: &[String],
    contracts: &mut Contracts,
) -> Result<(), SourceError> {
    let mut all: Vec<Place> = Vec::new();
    for (name, contract) in &*contracts {
        let with_code = contract.clauses.iter().enumerate().filter(|(_, clause)| clause.code.is_some());
        all.extend(with_code.map(|(position, _)| (name.clone(), position)));
    }
    all.sort();
    // If the file itself is at fault, its build says so.
    if all.is_empty()
        || compiles(front, source, flags, only(contracts, &all)).await?
        || !compiles(front, source, flags, Contracts::new()).await?
    {
        return Ok(());
    }
    let mut rejected = vec![&all[..]];
    while let Some(group) = rejected.pop() {
        if let [(name, position)] = group {
            contracts.entry(name.clone()).or_default().clauses[*position]
                .leave_out("the compiler rejects it");
            continue;
        }
        for half in <[_; 2]>::from(group.split_at(group.len() / 2)) {
            if !compiles(front, source, flags, only(contracts, half)).await? {
                rejected.push(half);
            }
        }
    }
    Ok(())
}

fn only(contracts: &Contracts, places: &[Place]) -> Contracts {
    let mut some = Contracts::new();
    for (name, position) in places {
        some.entry(name.clone()).or_default().clauses.push(contracts[name].clauses[*position].clone());
    }
    some
}

async fn compiles(
    front: Front<'_>,
    source: &Translation,
    flags: &[String],
    contracts: Contracts,
) -> Result<bool, SourceError> {
    let (edits, ending) = checks(source, &contracts, |_| true);
    let text = with_primitives(&apply_edits(&source.text, edits), &ending);
    match front.check_syntax(&text, flags).await {
        Err(SourceError::Compile(CompileError::Rejected(_))) => Ok(false),
        other => other.map(|()| true),
    }
}
