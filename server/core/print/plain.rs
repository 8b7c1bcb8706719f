//! The core as ordinary C, for a reader that has its own checks of memory: Frama-C, or a compiler with sanitizers.
//! Signed arithmetic must wrap there.

use super::{Dialect, Printer, put, scalar_name};
use crate::core::{Core, Expr, Memory, Op, Scalar, Stmt, Type};

struct Plain;

/// It calls what `plain.c` declares and does not define.
pub fn plain(core: &Core) -> String {
    include_str!("plain.c").to_owned() + &Printer::new(core, Plain).program()
}

impl Dialect for Plain {
    fn condition(printer: &mut Printer<'_, Self>, memory: &Memory) -> String {
        match memory {
            Memory::Reaches { place, .. } => {
                format!("core_touches({}, sizeof {})", printer.address(place), printer.place(place))
            }
            Memory::Spans { start, bytes, .. } => {
                format!("core_touches({}, {})", printer.value(start), printer.value(bytes))
            }
            Memory::SameObject(one, other) => {
                format!("core_same_object({}, {})", printer.value(one), printer.value(other))
            }
            Memory::Stays(_) | Memory::Comparable(..) | Memory::Freeable(_) => "1".into(),
        }
    }

    fn overflows(printer: &mut Printer<'_, Self>, op: Op, left: &Expr, right: &Expr) -> String {
        let (scalar, left, right) = (left.scalar(), printer.value(left), printer.value(right));
        let (symbol, name) = match op {
            Op::AddOverflows => ("+", "sum"),
            Op::SubOverflows => ("-", "difference"),
            _ => ("*", "product"),
        };
        let [least, most] = [scalar.least(), scalar.most()].map(|end| scalar.spell(end));
        match (scalar.is_signed(), scalar.bits()) {
            (false, _) => format!("({right} != 0 && {left} > {most} / {right})"),
            (true, 64) => format!("core_{name}_overflows({left}, {right})"),
            _ => format!(
                "((long long){left} {symbol} {right} < {least} || (long long){left} {symbol} {right} > {most})"
            ),
        }
    }

    fn object_size(pointer: &str) -> String {
        format!("core_object_size({pointer})")
    }

    fn statement(printer: &mut Printer<'_, Self>, statement: &Stmt) -> bool {
        match statement {
            &Stmt::Forget(var) | &Stmt::Zero(var) => {
                let (of, name) = (&printer.core.variables[var].of, printer.name(var));
                let (spelled, source) =
                    (printer.type_name(of), if matches!(statement, Stmt::Zero(_)) { "" } else { "volatile" });
                match of {
                    Type::Array(..) => put!(
                        printer,
                        " {{ static {source} struct all{0} {{ {spelled} cells; }} it; *(struct all{0} *){name} = it; }}",
                        printer.code.len()
                    ),
                    Type::Scalar(Scalar::Bool) if !printer.core.variables[var].may_be_unset => {
                        put!(printer, " {{ static {source} char it; {name} = it != 0; }}")
                    }
                    _ => put!(printer, " {{ static {spelled} {source} it; {name} = it; }}"),
                }
            }
            Stmt::Draw { into, most, .. } => {
                let (name, Type::Scalar(scalar)) = (printer.name(*into), &printer.core.variables[*into].of)
                else {
                    return false;
                };
                let drawn = if scalar.is_float() { "core_draw_float()" } else { "core_draw()" };
                put!(
                    printer,
                    " {name} = ({}){drawn}{};",
                    scalar_name(*scalar),
                    if *scalar == Scalar::Bool { " & 1" } else { "" }
                );
                most.iter()
                    .for_each(|most| put!(printer, " if ({name} > {0}) {name} = {0};", printer.value(most)));
            }
            Stmt::Assume(condition) => put!(printer, " if (!{}) core_end();", printer.value(condition)),
            Stmt::Check(condition, risk, at) => put!(
                printer,
                " if (!{}) core_fail({});",
                printer.value(condition),
                printer.number(risk.clone(), *at)
            ),
            Stmt::Fail(risk, at) => put!(printer, " core_fail({});", printer.number(risk.clone(), *at)),
            Stmt::End => put!(printer, " core_end();"),
            Stmt::Expire(_) | Stmt::Protect(_) => {}
            Stmt::Allocate { into, bytes, is_zeroed, .. } => {
                put!(
                    printer,
                    " {} = core_allocate({}, {});",
                    printer.name(*into),
                    printer.value(bytes),
                    u8::from(*is_zeroed)
                );
            }
            Stmt::Free(pointer) => put!(printer, " core_free({});", printer.value(pointer)),
            Stmt::Copy { to, from, bytes, .. } => put!(
                printer,
                " core_copy({}, {}, {});",
                printer.value(to),
                printer.value(from),
                printer.value(bytes)
            ),
            Stmt::Fill { to, byte, bytes, .. } => put!(
                printer,
                " core_fill({}, {}, {});",
                printer.value(to),
                printer.value(byte),
                printer.value(bytes)
            ),
            Stmt::Store(..)
            | Stmt::Call { .. }
            | Stmt::If(..)
            | Stmt::Loop(..)
            | Stmt::Scope(..)
            | Stmt::Label(..)
            | Stmt::Goto(_) => {
                put!(printer, "\n");
                return false;
            }
        }
        true
    }
}
