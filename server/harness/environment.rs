//! Gives a meaning to what the code uses and nothing defines: the verifiers' functions, stubs, and
//! locals that are read before they are assigned.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::linking::{exports, in_c_library, needed_names};
use super::sites::{MOST_SITES, Role, Sites};
use super::supplied::{Definition, drawing_function};
use super::tape::Kind;
use crate::project::target::{Property, Target};
use crate::source::c_text::string_literal;
use crate::source::preprocess::Types;
use crate::source::syntax::{self, Edit, descendants};
use crate::source::translation::Translation;
use crate::source::types::{NumberClass, Signature, Type};
use crate::source::unassigned::read_before_assigned;

const ASSUMES: [&str; 2] = ["__VERIFIER_assume", "__CPROVER_assume"];
const ASSERTS: [&str; 3] = ["__VERIFIER_assert", "__CPROVER_assert", "assert"];
const FAILS: [&str; 2] = ["reach_error", "__VERIFIER_error"];

#[derive(Debug, Default)]
pub struct Environment {
    pub edits: Vec<Edit>,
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
pub fn undefined_names<'a>(translations: &[&'a Translation]) -> BTreeSet<&'a str> {
    let needed = translations.iter().flat_map(|source| needed_names(source));
    needed
        .filter(|name| !translations.iter().any(|source| exports(source, name)) && !in_c_library(name))
        .collect()
}

/// Whether the compiler has to be asked for the type of an undefined function.
pub fn needs_type(source: &Translation, name: &str) -> bool {
    source.prototypes.contains_key(name) && kind_by_name(name, false).is_none()
}

/// What SV-COMP's functions draw. The name decides, since programs declare them loosely.
fn kind_by_name(function: &str, is_32_bit: bool) -> Option<(Kind, &'static str)> {
    let by_model = |narrow, wide| if is_32_bit { narrow } else { wide };
    Some(match function.strip_prefix("__VERIFIER_nondet_")? {
        "bool" | "_Bool" => (Kind::Bool, "_Bool"),
        "char" => (Kind::I8, "char"),
        "uchar" => (Kind::U8, "unsigned char"),
        "short" => (Kind::I16, "short"),
        "ushort" => (Kind::U16, "unsigned short"),
        "int" => (Kind::I32, "int"),
        "uint" | "unsigned" => (Kind::U32, "unsigned"),
        "long" => (by_model(Kind::I32, Kind::I64), "long"),
        "ulong" => (by_model(Kind::U32, Kind::U64), "unsigned long"),
        "longlong" => (Kind::I64, "long long"),
        "ulonglong" => (Kind::U64, "unsigned long long"),
        "float" => (Kind::F32, "float"),
        "double" => (Kind::F64, "double"),
        _ => return None,
    })
}

impl Environment {
    pub fn of(
        target: &Target,
        translations: &[&Translation],
        undefined: &[String],
        types: &Types,
        sites: &mut Sites,
    ) -> Self {
        let (mut environment, source) = (Self::default(), translations[0]);
        let is_task = target.property == Property::UnreachCall;
        for name in undefined.iter().map(String::as_str) {
            let signature = types.of_name.get(name).and_then(Type::signature);
            let is_nondeterministic = name.starts_with("__VERIFIER_nondet_") || name.starts_with("nondet_");
            match (kind_by_name(name, target.is_32_bit()), signature) {
                (Some((kind, type_name)), _) => {
                    environment.add_named_draw(source, name, kind, type_name, sites)
                }
                _ if ASSUMES.contains(&name)
                    || FAILS.contains(&name)
                    || (ASSERTS.contains(&name) && !is_task) =>
                {
                    environment.add_verifier_call(source, name, signature, is_task);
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
                        sites,
                        &types.records,
                    ));
                }
                _ => environment.add_stub(translations, name, signature, types, sites),
            }
        }
        for function in
            source.functions.iter().filter(|function| !source.lines.in_system_header(function.range.start))
        {
            if is_task && function.name == "reach_error" {
                environment
                    .edits
                    .push(Edit::insert(function.body.start + 1, "__disprove_fail(\"reach_error\");"));
            }
            for local in read_before_assigned(source, function) {
                if sites.count() <= MOST_SITES {
                    let (name, of_type) = (&local.name, Type::Other(local.type_name.clone()));
                    let draw =
                        sites.add(Role::Unassigned, name, &of_type, kind_by_type(&local.type_name), 0).draw();
                    let each = format!(
                        "for (unsigned long __disprove_i = 0; __disprove_i < sizeof {name} / sizeof {name}[0]; __disprove_i++)"
                    );
                    let text = if local.is_array {
                        format!(" {each} {name}[__disprove_i] = {draw};")
                    } else {
                        format!(" {name} = {draw};")
                    };
                    // A draw cannot reach every value of these.
                    if !local.type_name.contains("long double") && !local.type_name.contains("128") {
                        environment.edits.push(Edit::insert(local.after, text));
                    }
                }
            }
        }
        environment
    }

    fn add_named_draw(
        &mut self,
        source: &Translation,
        name: &str,
        kind: Kind,
        type_name: &str,
        sites: &mut Sites,
    ) {
        let declared =
            source.prototypes.get(name).and_then(|range| source.node_at(range).child_by_field_name("type"));
        let is_declared_somewhere = || {
            regex::Regex::new(&format!(r"{}\s+{name}\b", regex::escape(type_name)))
                .is_ok_and(|pattern| pattern.is_match(&source.code))
        };
        let result = match declared {
            Some(node) => source.code_of(node),
            None if is_declared_somewhere() => type_name,
            None => "int",
        };
        let draw =
            sites.add(Role::Supplied, &format!("{name}()"), &Type::Other(result.to_owned()), kind, 0).draw();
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
        is_task: bool,
    ) {
        let fails = FAILS.contains(&name) && (!is_task || name == "reach_error");
        for function in source.functions.iter().filter(|function| function.calls.contains(name)) {
            for call in descendants(source.body(function)).filter(|node| node.kind() == "call_expression") {
                let (Some(callee), Some(list)) =
                    (call.child_by_field_name("function"), call.child_by_field_name("arguments"))
                else {
                    continue;
                };
                if source.code_of(callee) != name {
                    continue;
                }
                let mut around = |inner: tree_sitter::Node<'_>, before: &str, after: &str| {
                    // Line breaks stay, so that the lines after the call keep their numbers.
                    let breaks =
                        |range: std::ops::Range<usize>| "\n".repeat(source.code[range].matches('\n').count());
                    let (head, tail) =
                        (call.start_byte()..inner.start_byte(), inner.end_byte()..call.end_byte());
                    self.edits.push(Edit { text: format!("{before}{}", breaks(head.clone())), range: head });
                    self.edits.push(Edit { text: format!("{after}{}", breaks(tail.clone())), range: tail });
                };
                match syntax::children(list).first() {
                    Some(&condition) if ASSUMES.contains(&name) => {
                        around(condition, "__disprove_assume((", ") != 0)")
                    }
                    Some(&condition) if ASSERTS.contains(&name) => {
                        let what =
                            string_literal(format!("{name}({})", source.code_of(condition)).as_bytes());
                        around(condition, "((", &format!(") ? (void)0 : __disprove_fail({what}))"));
                    }
                    _ => {
                        let text = if fails {
                            format!("__disprove_fail(\"{name}\")")
                        } else {
                            "__disprove_assume(0)".into()
                        };
                        self.edits.push(Edit { range: call.byte_range(), text });
                    }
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
        self.definitions
            .push(Definition { for_harness: String::new(), ..Definition::new(name, &head, "", body) });
        // For a use that is no plain call, or is in a linked source.
        _ = writeln!(self.untyped, "void {name}(void) {{ __disprove_assume(0); }}");
    }

    fn add_stub(
        &mut self,
        translations: &[&Translation],
        name: &str,
        signature: Option<&Signature>,
        types: &Types,
        sites: &mut Sites,
    ) {
        let called = format!("    __disprove_stub_called({});\n", self.stubs.len());
        self.stubs.push(name.to_owned());
        let source = translations[0];
        let never_returns = source
            .prototypes
            .get(name)
            .is_some_and(|range| source.code[range.clone()].to_lowercase().contains("noreturn"));
        if let Some(signature) = signature {
            let opening = if never_returns { called + "    __disprove_assume(0);\n" } else { called };
            self.definitions.push(drawing_function(
                name,
                &format!("{name}()"),
                signature,
                &opening,
                sites,
                &types.records,
            ));
        } else if translations.iter().any(|source| source.globals.contains_key(name)) {
            _ = writeln!(self.untyped, "__attribute__((aligned(64))) char {name}[65536];");
        } else {
            let draw = sites
                .add(Role::Supplied, &format!("{name}()"), &Type::Other("int".into()), Kind::I32, 0)
                .draw();
            _ = writeln!(self.untyped, "long {name}(void) {{\n{called}    return {draw};\n}}");
        }
    }
}

/// A draw that reaches every value of a built-in type.
fn kind_by_type(type_name: &str) -> Kind {
    let has = |word| type_name.split_whitespace().any(|part| part == word);
    match () {
        _ if has("float") => Kind::F32,
        _ if has("double") => Kind::F64,
        _ if has("char") => Kind::I8,
        _ if has("short") => Kind::I16,
        _ if !has("long") && (has("int") || has("unsigned") || has("signed")) => Kind::I32,
        _ => Kind::I64,
    }
}
