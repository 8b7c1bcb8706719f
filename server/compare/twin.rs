//! Proves that two versions of a function of numbers agree: both are linked into one program, which asserts that.
//!
//! That says all only if the result is the function's one effect. So whatever could have another is declined here.

use std::collections::HashMap;
use std::sync::Arc;

use crate::harness::program::Program;
use crate::harness::tape::Tape;
use crate::project::settings::Settings;
use crate::project::target::{Neighbour, Target};
use crate::race::{self, Selection};
use crate::source::c_text::renamed;
use crate::source::translation::Named;
use crate::source::typed::{ExprKind, Node};
use crate::source::types::{NumberClass, Signature, Type};
use crate::tools::scratch::Scratch;

/// The library's functions that act only through their arguments.
const PURE: [&str; 11] = [
    "__assert_fail",
    "abs",
    "labs",
    "llabs",
    "memcmp",
    "memcpy",
    "memmove",
    "memset",
    "strchr",
    "strcmp",
    "strlen",
];
const PURE_BUILT_INS: [&str; 9] =
    ["expect", "clz", "ctz", "popcount", "parity", "bswap", "add_overflow", "sub_overflow", "mul_overflow"];

pub enum Answer {
    /// With the route.
    Same(String),
    /// Inputs on which they may differ. There may be none.
    Suspects(Vec<Tape>),
}

pub async fn prove(old: &Program, new: &Program, function: &str, settings: &Settings) -> Answer {
    let check = async {
        let scratch = Scratch::new().ok()?;
        let target = twin(old, new, function, &scratch)?;
        let settings = Settings { use_cache: false, timeout: settings.timeout / 2, ..settings.clone() };
        race::check(target, &Selection::default(), Arc::new(settings), &|_| {}).await.ok()?.results.pop()
    };
    let Some(result) = check.await else { return Answer::Suspects(Vec::new()) };
    match result.conclusion.proof {
        // One that leaves a hang or an unset value open does not settle what the function gives.
        Some(proof) if result.findings.is_empty() && !proof.has_exceptions() => {
            Answer::Same(proof.route().into())
        }
        _ => Answer::Suspects(result.findings.iter().map(|finding| finding.tape.clone()).collect()),
    }
}

fn twin(old: &Program, new: &Program, function: &str, scratch: &Scratch) -> Option<Target> {
    let signature = signature_if_pure(old, function)?;
    if signature_if_pure(new, function)? != signature {
        return None;
    }
    let declare = |name: &str, result: &Type| {
        Signature { result: result.clone(), ..signature.clone() }.declare(name, |at| format!("twin_{at}"))
    };
    let arguments =
        (0..signature.parameters.len()).map(|at| format!("twin_{at}")).collect::<Vec<_>>().join(", ");
    let (mut text, mut neighbours) = (String::from("#include <assert.h>\n"), Vec::new());
    for (side, program) in [("twin_old", old), ("twin_new", new)] {
        let (source, head) = (&program.source, declare(side, &signature.result));
        let own = source.all_named().filter(|&named| source.defines(named) && source.is_external(named));
        let names: HashMap<_, _> =
            own.map(|it| (source.name(it), format!("{side}_{}", source.name(it)))).collect();
        let code = format!("{}\n{head} {{ return {function}({arguments}); }}\n", source.text);
        let path = scratch.path().join(format!("{side}.i"));
        std::fs::write(&path, renamed(&code, |name| names.get(name).map(String::as_str))).ok()?;
        neighbours.push(Neighbour { path, flags: new.target.flags.clone() });
        text += &format!("{head};\n");
    }
    text += &format!(
        "{} {{\n    int same = twin_old({arguments}) == twin_new({arguments});\n    assert(same);\n}}\n",
        declare("twin", &Type::Void)
    );
    let alone = Target::alone(scratch.path().join("twin.c"), text.into_bytes().into(), new.target.profile);
    Some(Target { flags: new.target.flags.clone(), neighbours, ..alone })
}

/// With C's own names for its types, if it takes numbers, gives an integer, and touches nothing else.
fn signature_if_pure(program: &Program, function: &str) -> Option<Signature> {
    let (graph, source) = (&program.graph, &*program.source);
    let is_pure = |name: &str| {
        let built_in = name.strip_prefix("__builtin_");
        PURE.contains(&name)
            || built_in.is_some_and(|name| PURE_BUILT_INS.iter().any(|it| name.starts_with(it)))
    };
    // A number that becomes a pointer may be the address of a device.
    let is_address = |node: Node<'_>| {
        node.expr().is_some_and(|expr| {
            matches!(&expr.kind, ExprKind::Convert { operand, .. } if source.typed[expr.of_type].pointee().is_some()
                && source.typed[operand.of_type].number().is_some()
                && operand.constant() != Some(0))
        })
    };
    let has_no_effect = |symbol| match graph.definition(symbol) {
        Some((home, named)) => {
            std::ptr::eq(home, source)
                && (matches!(named, Named::Function(_)) || source.type_of(named).is_const())
                && !source.nodes(named).any(is_address)
        }
        None => is_pure(graph.name(symbol)),
    };
    let signature = source.signature(function).filter(|it| !it.is_variadic)?;
    let plain = |of_type: &Type| {
        let number = of_type.number()?;
        let name = match (number.class, number.bytes) {
            (NumberClass::Bool, _) => "_Bool".into(),
            (NumberClass::Float, 4) => "float".into(),
            (NumberClass::Float, 8) => "double".into(),
            (NumberClass::Float, _) => return None,
            (class, bytes) => {
                let size = [(1, "char"), (2, "short"), (4, "int"), (8, "long long")]
                    .into_iter()
                    .find(|it| it.0 == bytes)?;
                format!("{} {}", if class == NumberClass::Signed { "signed" } else { "unsigned" }, size.1)
            }
        };
        Some(Type::integer(&name, number.class, number.bytes))
    };
    // `==` would take one zero for the other.
    let result =
        plain(&signature.result).filter(|it| it.number().is_some_and(|it| it.class != NumberClass::Float))?;
    let parameters = signature.parameters.iter().map(plain).collect::<Option<_>>()?;
    let is_alone = graph.reach(graph.find(function)).symbols().all(has_no_effect);
    is_alone.then_some(Signature { result, parameters, is_variadic: false })
}
