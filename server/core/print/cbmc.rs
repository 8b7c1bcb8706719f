//! The core for CBMC, which is asked for no check of its own.

use std::fmt::Write;

use super::{Dialect, Printer, put, scalar_name};
use crate::core::{
    Core, Expr, Function, Gap, Kind, Length, Memory, Mutability, Op, Position, Risk, Scalar, Stmt, Type, Var,
};

/// The description of the assertion that fails when a run ends.
pub const ENDS: &str = "a run ends";
/// A pointer is an object's number and an offset. This is the number's width, for pointers of 32 and 64 bits.
pub const OBJECT_BITS: [u32; 2] = [11, 16];

#[derive(Debug)]
pub struct ForCbmc {
    pub text: String,
    /// An assertion's description is its index here.
    pub risks: Vec<(Risk, Position)>,
    /// A line of the text is an index here, plus one.
    pub lines: Vec<Position>,
}

pub(super) struct Cbmc<'a> {
    is_users: &'a dyn Fn(Position) -> bool,
    needs_witness: bool,
    lines: Vec<Position>,
    file: &'static str,
    /// The most bytes that a pointer's signed offset can span.
    pub largest: u64,
    tracks_lives: bool,
    has_constants: bool,
    /// Pointers carry limits, and the condition that is being written tests them.
    pub has_limits: bool,
    pub tests_limits: bool,
}

/// With `needs_witness`, each end of a run fails [`ENDS`]. Traces name only the lines that `is_users`.
pub fn for_cbmc(core: &Core, needs_witness: bool, is_users: &dyn Fn(Position) -> bool) -> ForCbmc {
    let dialect = Cbmc {
        is_users,
        needs_witness,
        lines: Vec::new(),
        file: "",
        largest: (1 << (core.pointer_bits - OBJECT_BITS[usize::from(core.pointer_bits > 32)] - 1)) - 1,
        tracks_lives: core.expressions().any(|expr| matches!(expr.kind(), Kind::Holds(_))),
        has_constants: core.exposed_constants().next().is_some(),
        has_limits: core.narrows_pointers(),
        tests_limits: false,
    };
    let mut printer = Printer::new(core, dialect);
    let mut text = String::from("# 1 \"<support>\"\n") + include_str!("cbmc.c");
    let bits = [8, 16, 32, 64].into_iter().flat_map(|bits| [Scalar::signed(bits), Scalar::unsigned(bits)]);
    for scalar in bits.chain([32, 64].map(|bits| Scalar::Float { bits })) {
        _ = writeln!(text, "{} {};", scalar.name(), any(scalar).replace("()", "(void)"));
    }
    _ = writeln!(text, "static void ends(void) {{ __CPROVER_assert(0, \"{ENDS}\"); }}");
    text += &printer.program();
    ForCbmc { text, risks: printer.risks, lines: printer.dialect.lines }
}

/// To CBMC, a function with this prefix and no body gives any value.
fn any(scalar: Scalar) -> String {
    format!("nondet_{}()", scalar_name(scalar).replace(' ', "_"))
}

impl Printer<'_, Cbmc<'_>> {
    fn mark(&mut self, at: Position) {
        self.dialect.lines.push(at);
        put!(self, "\n# {} \"{}\"\n", self.dialect.lines.len(), self.dialect.file);
    }

    fn assert(&mut self, condition: &str, risk: impl Into<Risk>, at: Position) {
        put!(self, " __CPROVER_assert({condition}, \"{}\");", self.number(risk.into(), at));
    }

    fn check(&mut self, condition: &Expr, risk: &Risk, at: Position) {
        self.mark(at);
        let in_object = self.value(condition);
        self.assert(&in_object, risk.clone(), at);
        self.dialect.tests_limits = self.dialect.has_limits;
        let in_limits = self.value(condition);
        self.dialect.tests_limits = false;
        if in_limits != in_object {
            self.assert(&in_limits, Gap::NextField, at);
        }
    }

    /// A pointer cannot span a large object, and CBMC has false failures in rows of variable length.
    fn check_shape(&mut self, var: Var) {
        let (variable, at) =
            (&self.core.variables[var], self.dialect.lines.last().copied().unwrap_or_default());
        let largest = self.dialect.largest;
        match (self.core.bytes_of(&variable.of), &variable.of) {
            (Some(bytes), _) if variable.is_addressed && bytes > largest => {
                self.assert("0", Gap::TooLarge, at)
            }
            (None, Type::Array(element, length)) => match (self.core.bytes_of(element), length) {
                (Some(bytes), Length::Variable(length)) if !matches!(**element, Type::Array(..)) => {
                    let fits =
                        format!("(unsigned long long){} <= {}ULL", self.name(*length), largest / bytes);
                    variable.is_addressed.then(|| self.assert(&fits, Gap::TooLarge, at));
                }
                _ => self.assert(
                    "0",
                    Gap::construct("an array of variable length with several dimensions"),
                    at,
                ),
            },
            _ => {}
        }
    }

    /// Each of these points to any one of the objects that it was offered, so a test of it is a test of them all.
    fn protect(&mut self, var: Var) {
        let is_literal = self.core.variables[var].mutability == Mutability::Literal;
        for watcher in
            ["a_constant", "a_literal", "another_literal"].iter().take(if is_literal { 3 } else { 1 })
        {
            put!(self, " if (nondet_choice()) {watcher} = &{};", self.name(var));
        }
    }

    fn allocate(&mut self, into: Var, bytes: &Expr, element: Option<&Type>, is_zeroed: bool, at: Position) {
        let (total, name, largest) = (self.value(bytes), self.name(into), self.dialect.largest);
        self.assert(&format!("{total} <= {largest}ULL"), Gap::TooLarge, at);
        // From a `sizeof`, CBMC learns the block's type, which makes it much faster.
        let size = element.and_then(|element| self.core.bytes_of(element)).map(i128::from);
        let count = match (size, bytes.constant(), bytes.kind()) {
            (Some(size), Some(total), _) if total > 0 && total % size == 0 => {
                Some(bytes.scalar().spell(total / size))
            }
            (Some(_), _, Kind::Binary(Op::Mul, count, each) | Kind::Binary(Op::Mul, each, count))
                if each.constant() == size =>
            {
                Some(self.value(count))
            }
            _ => None,
        };
        let typed = count.zip(element).map(|(count, element)| {
            format!("(__CPROVER_size_t){count} * sizeof({})", self.type_name(element))
        });
        let typed = typed
            .filter(|_| size > Some(1))
            .inspect(|_| put!(self, " __CPROVER_assume({total} <= {largest}ULL);"));
        put!(
            self,
            " {name} = __CPROVER_allocate({}, {});",
            typed.as_ref().unwrap_or(&total),
            u8::from(is_zeroed)
        );
        self.assert(&format!("__CPROVER_OBJECT_SIZE({name}) == {total}"), Gap::TooLarge, at);
        self.lift_limits(into);
    }
}

impl Dialect for Cbmc<'_> {
    fn condition(printer: &mut Printer<'_, Self>, memory: &Memory) -> String {
        let spans = |printer: &Printer<'_, Self>, start: &str, bytes: &str, writes: bool| match writes
            && printer.dialect.has_constants
        {
            true => {
                format!("(__CPROVER_r_ok({start}, {bytes}) && !__CPROVER_same_object({start}, a_constant))")
            }
            false => format!("__CPROVER_r_ok({start}, {bytes})"),
        };
        match memory {
            Memory::Reaches { place, writes } => {
                let (start, bytes) = (
                    printer.address(place),
                    printer.core.bytes_of(place.of()).unwrap_or(u64::MAX).to_string(),
                );
                let pointer = place.operands().last().expect("the place is behind a pointer");
                printer
                    .within_limits(pointer, &start, &bytes)
                    .unwrap_or_else(|| spans(printer, &start, &bytes, *writes))
            }
            Memory::Spans { start: pointer, bytes, writes } => {
                let (start, bytes) = (printer.value(pointer), printer.value(bytes));
                let in_object = format!(
                    "({bytes} <= {}ULL && {})",
                    printer.dialect.largest,
                    spans(printer, &start, &bytes, *writes)
                );
                printer.within_limits(pointer, &start, &bytes).unwrap_or(in_object)
            }
            Memory::Stays(moved) => {
                let Kind::Offset(pointer, by, of) = moved.kind() else {
                    unreachable!("only an offset is said to stay")
                };
                let (start, by, size) = (
                    printer.value(pointer),
                    printer.value(by),
                    printer.core.bytes_of(of).unwrap_or(u64::MAX),
                );
                let (most, end) = (
                    printer.dialect.largest / size,
                    format!("((long long)__CPROVER_POINTER_OFFSET({start}) + {by} * {size}LL)"),
                );
                format!(
                    "({by} == 0 || ({start} && -{most}LL <= {by} && {by} <= {most}LL && 0 <= {end} && {end} <= (long long)__CPROVER_OBJECT_SIZE({start})))"
                )
            }
            Memory::SameObject(one, other) => {
                format!("__CPROVER_same_object({}, {})", printer.value(one), printer.value(other))
            }
            Memory::Comparable(one, other) => {
                let (one, other) = (printer.value(one), printer.value(other));
                let are_literals = format!(
                    "__CPROVER_same_object({one}, a_literal) && __CPROVER_same_object({other}, another_literal)"
                );
                let are_apart =
                    format!("__CPROVER_r_ok({one}, 1) && __CPROVER_r_ok({other}, 1) && !({are_literals})");
                format!("(!{one} || !{other} || __CPROVER_same_object({one}, {other}) || ({are_apart}))")
            }
            Memory::Freeable(pointer) => format!(
                "(!{0} || (__CPROVER_DYNAMIC_OBJECT({0}) && __CPROVER_POINTER_OFFSET({0}) == 0 && !__CPROVER_same_object({0}, __CPROVER_deallocated)))",
                printer.value(pointer)
            ),
        }
    }

    fn overflows(printer: &mut Printer<'_, Self>, op: Op, left: &Expr, right: &Expr) -> String {
        format!("{}({}, {})", op.symbol(left.scalar()), printer.value(left), printer.value(right))
    }

    fn object_size(pointer: &str) -> String {
        format!("__CPROVER_OBJECT_SIZE({pointer})")
    }

    fn companions(printer: &Printer<'_, Self>, var: Var) -> Vec<String> {
        printer
            .limits_of_variable(var)
            .into_iter()
            .flatten()
            .map(|name| format!("long long {name}"))
            .collect()
    }

    fn enter(printer: &mut Printer<'_, Self>, function: usize) {
        let (core, at) = (printer.core, printer.core.functions[function].at);
        printer.dialect.file =
            if function > 0 && (printer.dialect.is_users)(at) { "code" } else { "<generated>" };
        printer.mark(at);
        if function == 0 {
            let is_static = |var: &Var| core.variables[*var].owner.is_none();
            (0..core.variables.len()).filter(is_static).for_each(|var| printer.check_shape(var));
            core.exposed_constants().filter(is_static).for_each(|var| printer.protect(var));
        }
    }

    fn leave(printer: &mut Printer<'_, Self>, function: &Function) {
        printer.return_limits(function);
    }

    fn statement(printer: &mut Printer<'_, Self>, statement: &Stmt) -> bool {
        let core = printer.core;
        match statement {
            Stmt::Store(place, value) => return printer.store_with_limits(place, value),
            &Stmt::Forget(var) => {
                let name = printer.name(var);
                match core.variables[var].of {
                    Type::Scalar(Scalar::Bool) if !core.variables[var].may_be_unset => {
                        put!(printer, " {name} = nondet_choice() != 0;")
                    }
                    Type::Scalar(scalar) => put!(printer, " {name} = {};", any(scalar)),
                    Type::Pointer => put!(printer, " {name} = nondet_pointer();"),
                    Type::Array(..) | Type::Record(_) => put!(printer, " __CPROVER_havoc_object(&{name});"),
                }
                printer.lift_limits(var);
            }
            &Stmt::Zero(var) => match (printer.type_name(&core.variables[var].of), &core.variables[var].of) {
                (of, Type::Array(..)) => put!(
                    printer,
                    " {{ static {of} zero; __CPROVER_array_copy({}, zero); }}",
                    printer.name(var)
                ),
                (of, _) => put!(printer, " {{ static {of} zero; {} = zero; }}", printer.name(var)),
            },
            Stmt::Draw { into, kind, site, most } => {
                printer.block(&[Stmt::Forget(*into)]);
                let name = printer.name(*into);
                most.iter()
                    .for_each(|most| put!(printer, " __CPROVER_assume({name} <= {});", printer.value(most)));
                // An input step stays in the trace when slicing drops its value, so the tape stays aligned.
                put!(printer, " __CPROVER_input(\"{}\", {}, {name});", kind.name(), printer.value(site));
            }
            Stmt::Assume(condition) => put!(printer, " __CPROVER_assume({});", printer.value(condition)),
            // Every loop is shown to end.
            Stmt::Check(_, Risk::Gap(Gap::LoopBesideCheck), _) => {}
            Stmt::Check(condition, risk, at) => printer.check(condition, risk, *at),
            Stmt::Fail(risk, at) => {
                printer.assert("0", risk.clone(), *at);
                put!(printer, " __CPROVER_assume(0);");
            }
            Stmt::End => put!(
                printer,
                " {}__CPROVER_assume(0);",
                if printer.dialect.needs_witness { "ends(); " } else { "" }
            ),
            Stmt::Call { function, arguments, result, at } => {
                printer.mark(*at);
                printer.call_with_limits(*function, arguments, *result);
            }
            Stmt::Loop(_, at) | Stmt::Label(_, Some(at)) => {
                printer.mark(*at);
                return false;
            }
            Stmt::Scope(variables, _) => {
                variables.iter().for_each(|&var| printer.check_shape(var));
                return false;
            }
            Stmt::If(..) | Stmt::Label(..) | Stmt::Goto(_) => return false,
            &Stmt::Expire(var) if printer.dialect.tracks_lives => {
                put!(printer, " if (nondet_choice()) __CPROVER_dead_object = &{};", printer.name(var));
            }
            &Stmt::Protect(var) if printer.dialect.has_constants => printer.protect(var),
            Stmt::Expire(_) | Stmt::Protect(_) => {}
            Stmt::Allocate { into, bytes, element, is_zeroed, at } => {
                printer.allocate(*into, bytes, element.as_ref(), *is_zeroed, *at)
            }
            Stmt::Free(pointer) if printer.dialect.tracks_lives => {
                put!(
                    printer,
                    " if ({0} && nondet_choice()) __CPROVER_deallocated = {0};",
                    printer.value(pointer)
                );
            }
            Stmt::Free(_) => {}
            Stmt::Copy { to, from: source, bytes, at } | Stmt::Fill { to, byte: source, bytes, at } => {
                let function = if matches!(statement, Stmt::Copy { .. }) { "copies" } else { "fills" };
                put!(
                    printer,
                    " {{ int is_exact = {function}({}, {}, {});",
                    printer.value(to),
                    printer.value(source),
                    printer.value(bytes)
                );
                printer.assert("is_exact", Gap::InexactCopy, *at);
                put!(printer, " }}");
            }
        }
        true
    }
}
