//! Writes terms as one C function with no loop, call, array or pointer.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

use super::terms::{Node, Shape, Term, Terms};
use crate::core::{Op, Scalar};

/// A condition to assert, and its description.
pub type Assertion = (Term, String);

/// The assertions that algebra showed are written too, but turned off.
pub fn program(terms: &Terms, assumed: &[Term], asserted: &[Assertion], by_algebra: &[Assertion]) -> String {
    let mut marked = Vec::new();
    let roots = asserted.iter().chain(by_algebra).map(|(term, _)| term).chain(assumed);
    let used: BTreeSet<Term> = roots.flat_map(|&root| terms.mark(root, &mut marked)).collect();
    let mut text = String::from("/* Check with: cbmc --no-standard-checks FILE */\n");
    for scalar in used.iter().map(|&term| terms[term].scalar).collect::<BTreeSet<_>>() {
        _ = writeln!(text, "{} {}(void);", scalar.name(), any(scalar));
    }
    text.push_str("\nint main(void) {\n");
    let mut reads: HashMap<Term, Vec<Term>> = HashMap::new();
    for term in used {
        let Node { shape, scalar, ref operands } = terms[term];
        let operand = |position: usize| name(terms, operands[position]);
        // A byte that stands for a `_Bool` could otherwise hold more than 1.
        let fresh = format!("{}(){}", any(scalar), if scalar == Scalar::Bool { " != 0" } else { "" });
        let value = match shape {
            Shape::Constant(_) => continue,
            Shape::Unknown(_) | Shape::Ghost(_) => fresh,
            Shape::Not => format!("!{}", operand(0)),
            // Where C gives no result, CBMC's simplifier and its solver give different ones. An invariant could
            // then be true on entry and false when it is assumed. So every operation here has a result.
            Shape::Cast if terms[operands[0]].scalar.is_float() && matches!(scalar, Scalar::Int { .. }) => {
                let bound = |value: i128| Scalar::Float { bits: 64 }.spell((value as f64).to_bits().into());
                let (low, high, value) = (bound(scalar.least() - 1), bound(scalar.most() + 1), operand(0));
                format!("{low} < {value} && {value} < {high} ? ({}){value} : 0", scalar.name())
            }
            Shape::Binary(op @ (Op::Shl | Op::Shr)) => {
                format!("{} {} ({} & {})", operand(0), op.symbol(scalar), operand(1), scalar.bits() - 1)
            }
            Shape::Binary(op @ (Op::Div | Op::Rem)) if !scalar.is_float() => {
                format!("{1} == 0 ? 0 : {0} {2} {1}", operand(0), operand(1), op.symbol(scalar))
            }
            Shape::Cast => format!("({}){}", scalar.name(), operand(0)),
            Shape::Choice => format!("{} ? {} : {}", operand(0), operand(1), operand(2)),
            Shape::Binary(op) => match op.symbol(terms[operands[0]].scalar) {
                function if op.tests_overflow() => format!("{function}({}, {})", operand(0), operand(1)),
                symbol => format!("{} {symbol} {}", operand(0), operand(1)),
            },
            // A cell holds anything, but the same as an earlier read of the same index.
            Shape::Read => {
                _ = writeln!(text, "  {} cell{term} = {fresh};", scalar.name());
                let earlier = reads.entry(operands[0]).or_default();
                let mut chain = String::new();
                for &other in earlier.iter() {
                    let equal =
                        |at: usize| format!("{} == {}", operand(at), name(terms, terms[other].operands[at]));
                    let all: Vec<String> = (1..operands.len()).map(equal).collect();
                    _ = write!(chain, "{} ? cell{other} : ", all.join(" && "));
                }
                earlier.push(term);
                format!("{chain}cell{term}")
            }
            Shape::Write => unreachable!("a read looks through every write"),
        };
        _ = writeln!(text, "  {} {} = {value};", scalar.name(), name(terms, term));
    }
    for &condition in assumed {
        _ = writeln!(text, "  __CPROVER_assume({});", name(terms, condition));
    }
    let assert = |(condition, description): &Assertion| {
        format!("  __CPROVER_assert({}, \"{description}\");\n", name(terms, *condition))
    };
    text.extend(asserted.iter().map(assert));
    if !by_algebra.is_empty() {
        text.push_str("  int identities = 0;\n  if (!identities) return 0;\n");
        text.extend(by_algebra.iter().map(assert));
    }
    text + "  return 0;\n}\n"
}

fn any(scalar: Scalar) -> String {
    format!("nondet_{}", scalar.name().replace(' ', "_"))
}

fn name(terms: &Terms, term: Term) -> String {
    let scalar = terms[term].scalar;
    match terms[term].shape {
        Shape::Constant(value) => scalar.spell(value),
        Shape::Unknown(number) => {
            let plain: String =
                terms.names[number].chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').collect();
            format!("v{term}_{plain}")
        }
        Shape::Ghost(number) => format!("ghost{number}"),
        _ => format!("t{term}"),
    }
}
