//! Plans a call of a function like `printf`: a format with one conversion, and the arguments that fit it.

use std::collections::BTreeSet;

use super::lengths::words;
use super::{Library, Planner, Refusal};
use crate::harness::CALLBACK;
use crate::harness::plan::{Block, Conversion, Count, Format, Shape, Slot};
use crate::harness::sites::Role;
use crate::harness::supplied::Definition;
use crate::harness::tape::Kind;
use crate::source::translation::Function;
use crate::source::typed::{ExprKind, Node, Origin, StmtKind};
use crate::source::types::{NumberClass, Qualifier, Signature, Type};

const WIDEST: u32 = 300;

/// What follows the `%`, for each kind of argument. C defines every one of them.
const SPELLINGS: [(Argument, &str); 12] = [
    (Argument::None, "%"),
    (Argument::String, "s 8s -40s .0s 12.4s"),
    (Argument::Int, "d i +d 4d 02d -12d 040d .40d 12.8d .0d hd hhd"),
    (Argument::Unsigned, "u x X o #x #o 08x #040x -12u .40u hu hhx"),
    (Argument::Character, "c 4c -4c"),
    (Argument::Long, "ld +ld 24ld .40ld"),
    (Argument::UnsignedLong, "lu lx #lo 040lX"),
    (Argument::LongLong, "lld 040lld"),
    (Argument::Double, "f .0f .2f 12.6f +.40f 040f e g"),
    (Argument::WidthAndInt, "*d 0*d .*d"),
    (Argument::CountedBytes, ".*s"),
    (Argument::FourBytes, ".4s -8.4s"),
];

#[derive(Clone, Copy)]
enum Argument {
    None,
    String,
    Int,
    Unsigned,
    Character,
    Long,
    UnsignedLong,
    LongLong,
    Double,
    WidthAndInt,
    /// With a precision, a string needs no terminator.
    CountedBytes,
    FourBytes,
}

/// The characters that a function understands in a conversion.
enum Dialect {
    Standard,
    /// Those that its own code names.
    Own(BTreeSet<u8>),
}

impl Dialect {
    fn understands(&self, spelling: &str, pointer_bytes: u64) -> bool {
        let Self::Own(known) = self else { return true };
        // Nothing shows whether it tells `ll` from `l`.
        let is_same_size = !spelling.contains("ll") || pointer_bytes == 8;
        is_same_size && spelling.bytes().all(|letter| letter.is_ascii_digit() || known.contains(&letter))
    }
}

pub(super) fn is_va_list(of_type: &Type) -> bool {
    of_type.typedef_names().any(|name| name == "__builtin_va_list")
        || matches!(of_type.pointee().map(Type::bare), Some(Type::Record(_, name)) if name == "struct __va_list_tag")
}

fn prints(name: &str) -> bool {
    let name = name.trim_start_matches("__builtin_");
    (name.starts_with('v') && name.ends_with("printf") && !name.ends_with("wprintf"))
        || ["vsyslog", "vwarn", "vwarnx", "verr", "verrx"].contains(&name)
}

impl<'a> Library<'a> {
    /// `None` when nothing shows that the parameter is a format as `printf` has them.
    fn dialect(&self, function: Function<'a>, format: usize) -> Option<Dialect> {
        let (name, of_type) = *self.parameters(function).get(format)?;
        of_type.pointee().filter(|pointee| pointee.is_char())?;
        let reach = self.reaches(function);
        let own = || self.graph.functions(&reach).filter(|it| !it.is_in_system_header());
        let (mut characters, mut takes_arguments) = (BTreeSet::new(), false);
        for node in own().flat_map(|it| it.definition.nodes()) {
            match node {
                Node::Expr(expr) => match &expr.kind {
                    ExprKind::Integer(value, Origin::Character) => _ = characters.insert(*value as u8),
                    ExprKind::Unread(what, _) => takes_arguments |= what.contains("va_arg"),
                    _ => {}
                },
                Node::Stmt(statement) => {
                    if let StmtKind::Case(Some((value @ 0..128, _)), _) = statement.kind {
                        characters.insert(value as u8);
                    }
                }
            }
        }
        let undefined = || self.graph.undefined(&reach);
        let is_named_so = words(name).iter().any(|word| word == "fmt" || word == "format");
        if undefined().any(|name| name.starts_with('v') && name.ends_with("scanf")) {
            None
        } else if takes_arguments {
            let is_printf = own().any(|it| it.name.to_lowercase().contains("printf"));
            (is_printf && is_named_so && characters.contains(&b'%')).then_some(Dialect::Own(characters))
        } else {
            let is_printed =
                |name: &str, position: usize, count: usize| prints(name) && position + 2 == count;
            (self.is_passed_to(function, format, is_printed) || (is_named_so && undefined().any(prints)))
                .then_some(Dialect::Standard)
        }
    }
}

impl<'a> Planner<'a, '_> {
    /// The format of a variadic function, or of one that ends in a `va_list`. That is then taken off `parameters`.
    pub(super) fn variable_arguments(
        &mut self,
        function: Function<'a>,
        parameters: &mut Vec<(&'a str, &'a Type)>,
    ) -> Result<Option<Format>, Refusal> {
        let library = self.library;
        let Some(signature) = library.signature(function).filter(|it| !it.parameters.is_empty()) else {
            return Ok(None);
        };
        let has_list =
            !signature.is_variadic && parameters.pop_if(|(_, of_type)| is_va_list(of_type)).is_some();
        if !signature.is_variadic && !has_list {
            return Ok(None);
        }
        let last = parameters.len().wrapping_sub(1);
        let has_promise = library.contracts.get(function.name).is_some_and(|it| it.checks_result());
        let Some(dialect) = library.dialect(function, last).filter(|_| !has_promise) else {
            let what = if has_list { "a `va_list`" } else { "a variable number of arguments" };
            return Err(format!(
                "takes {what}, with no format like that of printf. Check a function that calls it"
            ));
        };
        let through = has_list.then(|| self.variadic_caller(function.name, signature));
        Ok(Some(Format { through, ..self.format(parameters[last].0, &dialect) }))
    }

    fn format(&mut self, name: &str, dialect: &Dialect) -> Format {
        let pointer_bytes = self.library.source.typed.pointer_bytes;
        self.cap(format!("{name} has at most one conversion, and the arguments fit it"));
        let was_entry = std::mem::replace(&mut self.is_entry, false);
        let mut conversions = Vec::new();
        for (argument, all) in SPELLINGS {
            let known = all.split(' ').filter(|spelling| dialect.understands(spelling, pointer_bytes));
            let mut spellings: Vec<String> = known.map(|spelling| format!("%{spelling}")).collect();
            if matches!(argument, Argument::None) {
                spellings.insert(0, String::new());
            }
            if !spellings.is_empty() {
                let choice = self.sites.choice(name, spellings.len() - 1);
                conversions.push(Conversion { choice, spellings, arguments: self.converted(argument) });
            }
        }
        self.is_entry = was_entry;
        Format {
            before: self.text(name, false, false),
            after: self.text(name, false, false),
            choice: self.sites.choice(name, conversions.len() - 1),
            conversions,
            through: None,
        }
    }

    fn converted(&mut self, argument: Argument) -> Vec<Slot> {
        use NumberClass::{Float, Signed, Unsigned};
        let (long, int) = (self.library.source.typed.pointer_bytes, Type::integer("int", Signed, 4));
        let character = Type::integer("char", Signed, 1);
        let string = Type::Qualified(Qualifier::Const, character.clone().into()).pointer_to();
        let slot =
            |name: &str, of_type: &Type, shape| Slot { name: name.into(), of_type: of_type.clone(), shape };
        let mut number = |name: &str, class, bytes, role| {
            let of_type = Type::integer(name, class, bytes);
            let scalar = of_type.number().map(|number| self.sites.number(role, "value", &of_type, number));
            slot("value", &of_type, scalar.map_or(Shape::Zero, Shape::Scalar))
        };
        let value = match argument {
            Argument::None => return Vec::new(),
            Argument::Int | Argument::WidthAndInt => number("int", Signed, 4, Role::Raw),
            Argument::Unsigned => number("unsigned", Unsigned, 4, Role::Raw),
            Argument::Character => number("char", Signed, 1, Role::Byte),
            Argument::Long => number("long", Signed, long, Role::Raw),
            Argument::UnsignedLong => number("unsigned long", Unsigned, long, Role::Raw),
            Argument::LongLong => number("long long", Signed, 8, Role::Raw),
            Argument::Double => number("double", Float, 8, Role::Raw),
            Argument::String => slot("value", &string, Shape::Text(self.text("value", false, false))),
            Argument::CountedBytes | Argument::FourBytes => {
                let byte = self.sites.add(Role::Byte, "value", &character, Kind::I8, 0);
                let block = Block {
                    element_type: character,
                    element: Shape::Scalar(byte).into(),
                    count: if matches!(argument, Argument::FourBytes) {
                        Count::Fixed(4)
                    } else {
                        Count::Sibling(0)
                    },
                    terminated: false,
                    freed: false,
                    tag: None,
                };
                slot("value", &string, Shape::Block(block))
            }
        };
        if !matches!(argument, Argument::WidthAndInt | Argument::CountedBytes) {
            return vec![value];
        }
        let width = self.sites.add(Role::Structure, "width", &int, Kind::Length, WIDEST);
        vec![slot("width", &int, Shape::Scalar(width)), value]
    }

    /// Only a variadic function can make a `va_list`. This one hands its own on to `function`.
    fn variadic_caller(&mut self, function: &str, signature: &Signature) -> (String, Definition) {
        let parameters = signature.parameters[..signature.parameters.len() - 1].to_vec();
        let names: Vec<String> = (1..=parameters.len()).map(|number| format!("argument{number}")).collect();
        let head = Signature { result: signature.result.clone(), parameters, is_variadic: true };
        let (keep, give) = match head.result.is_void() {
            true => (String::new(), ""),
            false => (head.result.declare("result") + " = ", "    return result;\n"),
        };
        let body = format!(
            "    __builtin_va_list rest;\n    __builtin_va_start(rest, argument{});\n    {keep}{function}({}, rest);\n    __builtin_va_end(rest);\n{give}",
            names.len(),
            names.join(", ")
        );
        let for_test = format!("call_of_{function}");
        let for_harness = format!("{CALLBACK}_{}_{}", self.unit_index, self.callbacks.len());
        let mut definition =
            Definition::new(&for_test, &head.declare(&for_test, |index| names[index].clone()), &body, &body);
        definition.name_in_harness(&for_harness);
        self.callbacks.push(definition.clone());
        (for_harness, definition)
    }
}
