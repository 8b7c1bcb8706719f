//! Gives a meaning to what the code uses and nothing defines: the verifiers' functions, stubs, and
//! locals that are read before they are assigned.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::linking::{exports, needed};
use super::sites::{MOST_SITES, Role, Sites};
use super::supplied::{Definition, drawing_function};
use super::tape::Kind;
use crate::project::target::Target;
use crate::source::c_text::string_literal;
use crate::source::graph::Graph;
use crate::source::libc;
use crate::source::syntax::Edit;
use crate::source::translation::{Named, Translation};
use crate::source::typed::{Expr, ExprKind, Node};
use crate::source::types::{NumberClass, Signature, Type};
use crate::source::unassigned::read_before_assigned;

const ASSUMES: [&str; 2] = ["__VERIFIER_assume", "__CPROVER_assume"];
const ASSERTS: [&str; 3] = ["__VERIFIER_assert", "__CPROVER_assert", "assert"];
const FAILS: [&str; 2] = ["reach_error", "__VERIFIER_error"];

#[derive(Debug, Default)]
pub struct Environment {
    pub edits: Vec<Edit>,
    /// The edits that give each unassigned local a drawn value.
    pub unassigned_draws: Vec<Edit>,
    pub definitions: Vec<Definition>,
    /// C for a file of its own, which defines the names whose types we cannot see.
    pub untyped: String,
    /// By the number that each tells the runtime.
    pub stubs: Vec<String>,
    pub nondeterministic: BTreeSet<String>,
    /// Those of them that take a pointer or return an enum, and so leave some behaviour out.
    pub partly_drawn: BTreeSet<String>,
}

/// The names that nothing defines: not the file, the linked sources or the C library.
fn undefined_names(graph: &Graph) -> BTreeSet<&str> {
    let needed =
        graph.sources().flat_map(|source| needed(source).into_iter().map(|named| source.name(named)));
    needed
        .filter(|name| !graph.sources().any(|source| exports(source, name)) && !libc::is_in_library(name))
        .collect()
}

/// What SV-COMP's functions draw. The name decides, since programs declare them loosely.
fn kind_by_name(function: &str, is_32_bit: bool) -> Option<Kind> {
    let by_width = |narrow, wide| if is_32_bit { narrow } else { wide };
    Some(match function.strip_prefix("__VERIFIER_nondet_")? {
        "bool" | "_Bool" => Kind::Bool,
        "char" => Kind::I8,
        "uchar" => Kind::U8,
        "short" => Kind::I16,
        "ushort" => Kind::U16,
        "int" => Kind::I32,
        "uint" | "unsigned" => Kind::U32,
        "long" => by_width(Kind::I32, Kind::I64),
        "ulong" => by_width(Kind::U32, Kind::U64),
        "longlong" => Kind::I64,
        "ulonglong" => Kind::U64,
        "float" => Kind::F32,
        "double" => Kind::F64,
        _ => return None,
    })
}

impl Environment {
    pub fn of(target: &Target, source: &Translation, graph: &Graph, sites: &mut Sites) -> Self {
        let (mut environment, checks_safety) = (Self::default(), target.profile.checks_safety);
        for name in undefined_names(graph) {
            let signature = source.signature(name);
            let is_nondeterministic = name.starts_with("__VERIFIER_nondet_") || name.starts_with("nondet_");
            match (kind_by_name(name, target.is_32_bit()), signature) {
                (Some(kind), _) => environment.add_named_draw(graph, name, kind, sites),
                _ if ASSUMES.contains(&name)
                    || FAILS.contains(&name)
                    || (ASSERTS.contains(&name) && checks_safety) =>
                {
                    environment.add_verifier_call(source, name, signature, checks_safety);
                }
                // A wider number than the tape holds would leave values out.
                (_, Some(signature))
                    if is_nondeterministic
                        && signature.result.number().is_some_and(|number| number.bytes <= 8) =>
                {
                    environment.nondeterministic.insert(name.to_owned());
                    if signature.is_variadic && !signature.parameters.is_empty()
                        || signature.parameters.iter().any(|of_type| of_type.number().is_none())
                        || signature.result.number().is_some_and(|number| !number.enumerators.is_empty())
                    {
                        environment.partly_drawn.insert(name.to_owned());
                    }
                    environment.definitions.push(drawing_function(
                        name,
                        &format!("{name}()"),
                        signature,
                        "",
                        true,
                        sites,
                        &source.typed.records,
                    ));
                }
                _ => environment.add_stub(source, graph, name, sites),
            }
        }
        for function in source.functions().filter(|function| !function.is_in_system_header()) {
            if !checks_safety && function.name == "reach_error" {
                environment
                    .edits
                    .push(Edit::insert(function.body.range.start + 1, "__disprove_fail(\"reach_error\");"));
            }
            for local in read_before_assigned(function) {
                if let Some(number) = local.of_type.number().filter(|_| sites.count() <= MOST_SITES) {
                    let name = local.name;
                    let draw = sites.number(Role::Unassigned, name, local.of_type, number).draw();
                    let each = format!(
                        "for (unsigned long __disprove_i = 0; __disprove_i < sizeof {name} / sizeof {name}[0]; __disprove_i++)"
                    );
                    let (each, index) = if local.is_array { (&*each, "[__disprove_i]") } else { ("", "") };
                    // A drawn `_Bool` is 0 or 1, and a proof must allow for any byte.
                    let text = if checks_safety && number.class == NumberClass::Bool {
                        format!(
                            " {each} {{ _Bool __disprove_drawn = {draw}; if (__disprove_is_replayed()) {name}{index} = __disprove_drawn; }}"
                        )
                    } else {
                        format!(" {each} {name}{index} = {draw};")
                    };
                    environment.unassigned_draws.push(Edit::insert(local.after, text));
                }
            }
        }
        environment
    }

    /// The verifiers' functions whose calls the edits replace, for a build without those edits.
    pub fn replaced_calls(&self) -> String {
        let replaced = self.definitions.iter().filter(|definition| definition.for_harness.is_empty());
        replaced.map(|it| format!("#include <assert.h>\n#include <stdlib.h>\n{}", it.for_test)).collect()
    }

    fn add_named_draw(&mut self, graph: &Graph, name: &str, kind: Kind, sites: &mut Sites) {
        let declared = graph.sources().find_map(|source| source.type_of(source.named(name)?).signature());
        let result = declared.map_or("int".into(), |signature| signature.result.bare().declare(""));
        let draw =
            sites.add(Role::Supplied, &format!("{name}()"), &Type::Other(result.clone()), kind, 0).draw();
        self.nondeterministic.insert(name.to_owned());
        self.definitions.push(Definition::new(
            name,
            &format!("{result} {name}(void)"),
            &format!("    return {draw};\n"),
            "    return next_input();\n",
        ));
    }

    /// Replaces each call, since CBMC keeps some of these names for itself.
    fn add_verifier_call(
        &mut self,
        source: &Translation,
        name: &str,
        signature: Option<&Signature>,
        checks_safety: bool,
    ) {
        let fails = FAILS.contains(&name) && (checks_safety || name == "reach_error");
        let callee = source.named(name);
        let users = source
            .functions()
            .filter(|it| callee.is_some_and(|callee| source.uses[&it.named()].contains(&callee)));
        for call in users.flat_map(|function| function.definition.nodes()).filter_map(Node::expr) {
            let ExprKind::Call(_, arguments) = &call.kind else { continue };
            if call.callee().map(Named::Function) != callee {
                continue;
            }
            let mut around = |inner: &Expr, before: &str, after: &str| {
                // Line breaks stay, so that the lines after the call keep their numbers.
                let breaks =
                    |range: std::ops::Range<usize>| "\n".repeat(source.code[range].matches('\n').count());
                let (head, tail) = (call.range.start..inner.range.start, inner.range.end..call.range.end);
                self.edits.push(Edit { text: format!("{before}{}", breaks(head.clone())), range: head });
                self.edits.push(Edit { text: format!("{after}{}", breaks(tail.clone())), range: tail });
            };
            match arguments.first() {
                Some(condition) if ASSUMES.contains(&name) => {
                    around(condition, "__disprove_assume((", ") != 0)")
                }
                Some(condition) if ASSERTS.contains(&name) => {
                    let what =
                        string_literal(format!("{name}({})", source.code_of(&condition.range)).as_bytes());
                    around(condition, "((", &format!(") ? (void)0 : __disprove_fail({what}))"));
                }
                _ => {
                    let text = if fails {
                        format!("__disprove_fail(\"{name}\")")
                    } else {
                        "__disprove_assume(0)".into()
                    };
                    self.edits.push(Edit { range: call.range.clone(), text });
                }
            }
        }
        let int = Type::integer("int", NumberClass::Signed, 4);
        let mut signature = signature.cloned().unwrap_or(Signature {
            result: int.clone(),
            parameters: Vec::new(),
            is_variadic: false,
        });
        if signature.parameters.is_empty() && !FAILS.contains(&name) {
            signature.parameters.push(int);
            signature.is_variadic = name == "__CPROVER_assert";
        }
        let head = signature.declare(&format!("({name})"), |index| {
            if index == 0 { "condition".into() } else { format!("unused{index}") }
        });
        let body = match () {
            _ if ASSUMES.contains(&name) => "    if (!condition) exit(0);\n",
            _ if ASSERTS.contains(&name) => "    assert(condition);\n",
            _ => "    assert(0);\n",
        };
        self.definitions.push(Definition {
            for_harness: String::new(),
            for_native: String::new(),
            ..Definition::new(name, &head, "", body)
        });
        // For a use that is no plain call, or is in a linked source.
        _ = writeln!(self.untyped, "void {name}(void) {{ __disprove_assume(0); }}");
    }

    fn add_stub(&mut self, source: &Translation, graph: &Graph, name: &str, sites: &mut Sites) {
        let called = format!("    __disprove_stub_called({});\n", self.stubs.len());
        self.stubs.push(name.to_owned());
        let never_returns =
            matches!(source.named(name), Some(Named::Function(id)) if source.typed[id].never_returns);
        if let Some(signature) = source.signature(name) {
            let opening = if never_returns { called + "    __disprove_assume(0);\n" } else { called };
            self.definitions.push(drawing_function(
                name,
                &format!("{name}()"),
                signature,
                &opening,
                true,
                sites,
                &source.typed.records,
            ));
        } else if graph.sources().any(|source| matches!(source.named(name), Some(Named::Variable(_)))) {
            _ = writeln!(self.untyped, "__attribute__((aligned(64))) char {name}[65536];");
        } else {
            let draw = sites
                .add(Role::Supplied, &format!("{name}()"), &Type::Other("int".into()), Kind::I32, 0)
                .draw();
            _ = writeln!(self.untyped, "long {name}(void) {{\n{called}    return {draw};\n}}");
        }
    }
}
