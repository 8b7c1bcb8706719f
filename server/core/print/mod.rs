//! Writes the core as preprocessed C that leaves its reader nothing to work out.

mod cbmc;
mod limits;
mod plain;

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use super::{
    Core, Expr, Function, Kind, Length, Memory, Op, Place, Position, Risk, Scalar, Step, Stmt, Type, Var,
    statements,
};
pub use cbmc::{ENDS, ForCbmc, OBJECT_BITS, for_cbmc};
pub use plain::plain;

/// What differs between the readers of the core.
trait Dialect: Sized {
    fn condition(printer: &mut Printer<'_, Self>, memory: &Memory) -> String;
    fn overflows(printer: &mut Printer<'_, Self>, op: Op, left: &Expr, right: &Expr) -> String;
    fn object_size(pointer: &str) -> String;
    /// Writes a statement, or returns false to have it written as plain C. Only that has a form for the rest.
    fn statement(printer: &mut Printer<'_, Self>, statement: &Stmt) -> bool;
    /// Further variables that go with one, as their declarations.
    fn companions(_: &Printer<'_, Self>, _: Var) -> Vec<String> {
        Vec::new()
    }
    fn enter(_: &mut Printer<'_, Self>, _function: usize) {}
    fn leave(_: &mut Printer<'_, Self>, _: &Function) {}
}

struct Printer<'a, D> {
    core: &'a Core,
    dialect: D,
    type_names: HashMap<Type, String>,
    types: String,
    code: String,
    /// What each check is for, by its number.
    risks: Vec<(Risk, Position)>,
}

macro_rules! put {
    ($printer:expr, $($text:tt)*) => {{
        let text = format!($($text)*);
        $printer.code.push_str(&text);
    }};
}
use put;

fn scalar_name(scalar: Scalar) -> &'static str {
    // As a byte, so that a load gives what is there.
    if scalar == Scalar::Bool { "unsigned char" } else { scalar.name() }
}

impl<'a, D: Dialect> Printer<'a, D> {
    fn new(core: &'a Core, dialect: D) -> Self {
        Self {
            core,
            dialect,
            type_names: HashMap::new(),
            types: String::new(),
            code: String::new(),
            risks: Vec::new(),
        }
    }

    /// The types, the statics and the functions. The first function is `main`.
    fn program(&mut self) -> String {
        let core = self.core;
        let mut locals = vec![Vec::new(); core.functions.len()];
        for (var, variable) in core.variables.iter().enumerate() {
            match variable.owner {
                Some(function) => locals[function].push(var),
                None => {
                    let values: Vec<String> = variable
                        .table
                        .iter()
                        .map(|&value| Scalar::signed(64).spell(Scalar::signed(64).wrap(value)))
                        .collect();
                    let table = if values.is_empty() {
                        String::new()
                    } else {
                        format!(" = {{{}}}", values.join(", "))
                    };
                    let all = self.declarations(var).join("; static ");
                    put!(self, "static {all}{table};\n");
                }
            }
        }
        let heads: Vec<String> = (0..core.functions.len()).map(|function| self.head(function)).collect();
        heads.iter().for_each(|head| put!(self, "{head};\n"));
        for (index, (function, head)) in core.functions.iter().zip(heads).enumerate() {
            let scopes = statements(&function.body)
                .filter_map(|one| if let Stmt::Scope(variables, _) = one { Some(variables) } else { None });
            let elsewhere: HashSet<&Var> = scopes.flatten().chain(&function.parameters).collect();
            put!(self, "{head} {{\n");
            // An array of variable length with no scope is one whose declaration no run gets past.
            let own = locals[index]
                .iter()
                .filter(|var| !elsewhere.contains(var) && core.bytes_of(&core.variables[**var].of).is_some());
            own.for_each(|&var| self.declare(var));
            D::enter(self, index);
            self.block(&function.body);
            D::leave(self, function);
            let result = function
                .result
                .map_or(if index == 0 { "0".into() } else { String::new() }, |result| self.name(result));
            put!(self, " return {result};\n}}\n");
        }
        std::mem::take(&mut self.types) + &std::mem::take(&mut self.code)
    }

    fn head(&mut self, index: usize) -> String {
        let function = &self.core.functions[index];
        let parameters: Vec<String> =
            function.parameters.iter().flat_map(|&var| self.declarations(var)).collect();
        let parameters = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
        let result =
            function.result.map_or("void".into(), |result| self.type_name(&self.core.variables[result].of));
        if index == 0 {
            "int main(void)".into()
        } else {
            format!("static {result} {}({parameters})", self.function_name(index))
        }
    }

    fn function_name(&self, index: usize) -> String {
        format!("f{index}_{}", identifier(&self.core.functions[index].name))
    }

    fn name(&self, var: Var) -> String {
        format!("v{var}_{}", identifier(&self.core.variables[var].name))
    }

    fn declarations(&mut self, var: Var) -> Vec<String> {
        let (mut of, mut lengths) = (&self.core.variables[var].of, String::new());
        while let Type::Array(element, length) = of {
            _ = match *length {
                Length::Fixed(length) => write!(lengths, "[{length}]"),
                Length::Variable(length) => write!(lengths, "[{}]", self.name(length)),
            };
            of = element;
        }
        [vec![format!("{} {}{lengths}", self.type_name(of), self.name(var))], D::companions(self, var)]
            .concat()
    }

    fn declare(&mut self, var: Var) {
        self.declarations(var).iter().for_each(|declaration| put!(self, " {declaration};"));
    }

    /// It must have no variable length.
    fn type_name(&mut self, of: &Type) -> String {
        let (before, after) = match of {
            Type::Scalar(scalar) => return scalar_name(*scalar).into(),
            Type::Pointer => return "char *".into(),
            _ if self.type_names.contains_key(of) => return self.type_names[of].clone(),
            Type::Array(element, length) => (
                self.type_name(element),
                if let Length::Fixed(length) = length { format!("[{length}]") } else { "[]".into() },
            ),
            Type::Record(record) => {
                let fields = record
                    .fields
                    .iter()
                    .enumerate()
                    .map(|(index, field)| format!("{} m{index}; ", self.type_name(&field.of)));
                let (keyword, fields) =
                    (if record.is_union { "union" } else { "struct" }, fields.collect::<String>());
                (format!("{keyword} __attribute__((packed)) {{ {fields}}}"), String::new())
            }
        };
        let name = format!("t{}", self.type_names.len());
        _ = writeln!(self.types, "typedef {before} {name}{after};");
        // A reader that lays it out otherwise rejects the program.
        if let Type::Record(record) = of {
            _ = writeln!(
                self.types,
                "typedef char {name}_size[sizeof({name}) == {} ? 1 : -1];",
                record.bytes
            );
        }
        self.type_names.insert(of.clone(), name.clone());
        name
    }

    fn block(&mut self, code: &[Stmt]) {
        for statement in code {
            if !D::statement(self, statement) {
                self.statement(statement);
            }
        }
    }

    fn statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Store(place, value) => put!(self, " {} = {};", self.place(place), self.value(value)),
            Stmt::Call { function, arguments, result, .. } => {
                let arguments: Vec<String> = arguments.iter().map(|argument| self.value(argument)).collect();
                self.call(*function, &arguments, *result);
            }
            Stmt::If(test, yes, no) => {
                put!(self, " if ({}) {{", self.value(test));
                self.block(yes);
                if !no.is_empty() {
                    put!(self, " }} else {{");
                    self.block(no);
                }
                put!(self, " }}");
            }
            Stmt::Loop(body, _) => {
                put!(self, " while (1) {{");
                self.block(body);
                put!(self, " }}");
            }
            Stmt::Scope(variables, body) => {
                put!(self, " {{");
                variables.iter().for_each(|&var| self.declare(var));
                self.block(body);
                put!(self, " }}");
            }
            Stmt::Label(label, _) => put!(self, " l{label}:;"),
            Stmt::Goto(label) => put!(self, " goto l{label};"),
            other => unreachable!("each dialect writes {other:?} itself"),
        }
    }

    fn call(&mut self, function: usize, arguments: &[String], result: Option<Var>) {
        let keep = result.map_or(String::new(), |result| format!("{} = ", self.name(result)));
        put!(self, " {keep}{}({});", self.function_name(function), arguments.join(", "));
    }

    fn number(&mut self, risk: Risk, at: Position) -> usize {
        self.risks.push((risk, at));
        self.risks.len() - 1
    }

    fn place(&mut self, place: &Place) -> String {
        match place.step() {
            Step::Variable(var) => self.name(*var),
            Step::Deref(pointer) => format!("(*({} *){})", self.type_name(place.of()), self.value(pointer)),
            Step::Field(whole, index) => format!("{}.m{index}", self.place(whole)),
            Step::Element(array, index) => format!("{}[{}]", self.place(array), self.value(index)),
        }
    }

    fn address(&mut self, place: &Place) -> String {
        match place.step() {
            Step::Deref(pointer) => self.value(pointer),
            _ => format!("((char *)&{})", self.place(place)),
        }
    }

    fn value(&mut self, expr: &Expr) -> String {
        match expr.kind() {
            Kind::Number(value) => expr.scalar().spell(*value),
            Kind::Null => "((char *)0)".into(),
            Kind::Load(place) => self.place(place),
            Kind::Address(place) => self.address(place),
            Kind::Offset(pointer, by, of) => {
                format!("((char *)(({} *){} + {}))", self.type_name(of), self.value(pointer), self.value(by))
            }
            Kind::Distance(end, start, of) => {
                let (of, result) = (self.type_name(of), expr.scalar().name());
                format!("(({result})(({of} *){} - ({of} *){}))", self.value(end), self.value(start))
            }
            Kind::ObjectSize(pointer) => {
                format!("(({}){})", expr.scalar().name(), D::object_size(&self.value(pointer)))
            }
            Kind::Not(operand) => format!("(!{})", self.value(operand)),
            Kind::Cast(operand) if expr.scalar() == Scalar::Bool => format!("({} != 0)", self.value(operand)),
            Kind::Cast(operand) => format!("(({}){})", expr.scalar().name(), self.value(operand)),
            Kind::Binary(op, left, right) if op.tests_overflow() => D::overflows(self, *op, left, right),
            Kind::Binary(op, left, right) => {
                format!("({} {} {})", self.value(left), op.symbol(expr.scalar()), self.value(right))
            }
            Kind::Choice(test, yes, no) => {
                format!("({} ? {} : {})", self.value(test), self.value(yes), self.value(no))
            }
            Kind::Holds(memory) => D::condition(self, memory),
        }
    }
}

fn identifier(name: &str) -> String {
    name.chars().filter(|letter| letter.is_ascii_alphanumeric() || *letter == '_').collect()
}
