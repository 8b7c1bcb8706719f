//! Says what is in the way of a proof, in a C programmer's words.

use std::collections::BTreeSet;

use super::houdini::Miss;
use super::written::Offer;
use crate::core::{Core, Expr, Fault, Gap, Kind, Memory, Op, Risk};
use crate::proof::deduction::logic::{Answer, Given};
use crate::proof::deduction::names::{written, written_place};
use crate::proof::deduction::{Obligation, Prover, Subject};
use crate::proof::{Line, Obstacle};
use crate::reason::{Code, Reason};

pub fn reason(prover: &mut Prover, miss: &Miss, offers: &[Offer]) -> Reason {
    let Miss::Open { obligation, given } = miss else { return Obstacle::Vacuous.into() };
    let obligation = prover.obligations()[*obligation].clone();
    let words = about_pointer(prover, &obligation, given)
        .or_else(|| about_numbers(&prover.lowered().core, &obligation));
    let is_fault =
        matches!(obligation.risk, Risk::Fault(_) | Risk::Gap(Gap::Unterminated | Gap::StrayPointer));
    let words = words.unwrap_or_else(|| match &obligation.risk {
        Risk::Fault(fault) => format!("nothing rules out {fault}"),
        Risk::Gap(gap) => gap.to_string(),
    });
    let (sources, age) = (&prover.lowered().sources, prover.solver.terms.age(obligation.truth));
    let nearest = prover.cuts().iter().filter(|cut| !cut.is_earlier && is_fault && *cut.ages.start() <= age);
    let advice = match nearest.max_by_key(|cut| *cut.ages.start()).map(|cut| &cut.subject) {
        Some(&Subject::Loop { at, is_recursion: false, .. }) if sources.is_users(at) => {
            format!(", in or after the loop{}", Line::of(sources, at))
        }
        _ => String::new(),
    };
    let code = if is_fault { Code::PossibleFailure } else { Code::Unsupported };
    let complaints: BTreeSet<String> = offers.iter().filter_map(|offer| offer.complaint(given)).collect();
    let complaints: String = complaints.iter().flat_map(|it| ["; ", it]).collect();
    Reason::new(code, format!("no proof: {words}{}{advice}{complaints}", Line::of(sources, obligation.at)))
}

fn quoted(text: Option<String>, otherwise: &str) -> String {
    text.map_or_else(|| otherwise.to_owned(), |text| format!("`{text}`"))
}

fn about_pointer(prover: &mut Prover, obligation: &Obligation, given: &[Given]) -> Option<String> {
    let (access, terms) = (obligation.access.as_ref()?, &mut prover.solver.terms);
    let (fails, is_not_null) = (terms.not(obligation.truth), terms.not(access.is_null));
    let (guard, is_sound) =
        (terms.all(&[obligation.guard, fails]), terms.any(&[access.is_null, access.is_known]));
    let mut holds = |truth| matches!(prover.follows(guard, truth, given), Answer::Impossible(_));
    let (is_sound, is_not_null, is_live) = (holds(is_sound), holds(is_not_null), holds(access.is_live));
    let core = &prover.lowered().core;
    let mut start = access.pointer.as_ref();
    while let Some(Kind::Offset(inner, ..)) = start.map(Expr::kind) {
        start = Some(inner);
    }
    let pointer = quoted(start.and_then(|it| written(core, it)), "a pointer");
    let object = match &access.objects[..] {
        // It may be only a field of that object.
        _ if let Some(Kind::Address(_)) = start.map(Expr::kind) => pointer.clone(),
        [only] if !only.is_empty() => format!("`{only}`"),
        _ => "its object".to_owned(),
    };
    let place = obligation.check.iter().flat_map(Expr::parts).find_map(|part| match part.kind() {
        Kind::Holds(Memory::Reaches { place, .. }) => written_place(core, place),
        Kind::Holds(Memory::Stays(moved)) => written(core, moved),
        _ => None,
    });
    Some(match obligation.risk {
        _ if !is_sound => format!("nothing shows that {pointer} is valid"),
        _ if !is_not_null => format!("{pointer} may be NULL"),
        _ if !is_live => format!("what {pointer} points to may be gone"),
        Risk::Fault(Fault::InvalidFree) => format!("{pointer} may not be a block from malloc"),
        Risk::Gap(Gap::Unterminated) => format!("the string in {object} may have no terminator"),
        _ => format!("{} may go outside {object}", quoted(place, "an access")),
    })
}

fn about_numbers(core: &Core, obligation: &Obligation) -> Option<String> {
    let mut comparisons = obligation.check.as_ref()?.parts().filter_map(|part| match part.kind() {
        Kind::Binary(op, left, right) if op.is_comparison() || op.tests_overflow() => {
            Some((*op, left, right))
        }
        _ => None,
    });
    match obligation.risk {
        Risk::Fault(Fault::OutOfBounds) => {
            let (_, index, length) = comparisons.next()?;
            Some(format!(
                "the index `{}` may be outside an array of {}",
                written(core, index)?,
                written(core, length)?
            ))
        }
        Risk::Fault(Fault::DivisionByZero) => {
            Some(format!("the divisor `{}` may be 0", written(core, comparisons.next()?.1)?))
        }
        Risk::Fault(Fault::SignedOverflow) => {
            let (op, left, right) = comparisons.next()?;
            let sign = [(Op::AddOverflows, "+"), (Op::SubOverflows, "-"), (Op::MulOverflows, "*")]
                .into_iter()
                .find(|it| it.0 == op)?
                .1;
            Some(format!("`{} {sign} {}` may overflow", written(core, left)?, written(core, right)?))
        }
        _ => None,
    }
}
