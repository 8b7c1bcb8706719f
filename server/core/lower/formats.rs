//! `printf` and its kin, with a literal format.

use super::{Lowered, Lowering};
use crate::core::{Expr, Gap, Op, Scalar, Type};
use crate::source::libc;
use crate::source::typed::{self, ExprKind};

const LENGTH: Scalar = Scalar::unsigned(64);
/// No call gives more characters, since it returns their number as an `int`.
const LONGEST: i128 = 1 << 31;
/// With more, the sum of their lengths could wrap.
const MOST_CONVERSIONS: usize = 200;

impl Lowering<'_> {
    /// Reads what the format asks for, and returns the most characters that it can give. `leading` are the arguments
    /// before the format, which say where they go, and their values are returned too.
    pub(super) fn print(
        &mut self,
        leading: &[typed::Expr],
        format: &typed::Expr,
        written: &[typed::Expr],
    ) -> Lowered<(Vec<Expr>, Expr)> {
        let literal =
            if let ExprKind::Decay(array) = &format.unconverted().kind { Some(&array.kind) } else { None };
        let Some(ExprKind::String(format)) = literal else {
            // With nothing to write to, any `%n` in it would be a memory fault.
            let can_only_fault = !self.rules.checks_safety
                && leading.is_empty()
                && written.iter().all(|value| self.type_of(value).pointee().is_none());
            let all = [format].into_iter().chain(written).collect();
            return if can_only_fault {
                self.arguments(all).map(|_| (Vec::new(), Expr::number(LENGTH, LONGEST)))
            } else {
                Err(Gap::construct("a format that is not a literal"))
            };
        };
        let mut values = self.arguments(leading.iter().chain(written).collect())?.into_iter();
        let leading: Vec<Expr> = values.by_ref().take(leading.len()).collect();
        let (all, fixed) = conversions(format, self.core.pointer_bits).ok_or(Gap::Format)?;
        (leading.is_empty() || all.len() <= MOST_CONVERSIONS).then_some(()).ok_or(Gap::Format)?;
        let mut most = Expr::number(LENGTH, fixed.min(LONGEST));
        for Conversion { wanted, width, precision } in all {
            let value = values.next().ok_or(Gap::Format)?;
            self.note_use(&value);
            let own = match (wanted, value.of()) {
                (Wanted::Integer(wanted, letter), &Type::Scalar(Scalar::Int { bits, .. }))
                    if bits == wanted || !self.rules.checks_safety =>
                {
                    Expr::number(LENGTH, digits(&value, letter, precision).max(width).min(LONGEST))
                }
                (Wanted::Double, Type::Scalar(Scalar::Float { bits: 64 })) => {
                    Expr::number(LENGTH, (330 + precision.unwrap_or(0) + width).min(LONGEST))
                }
                (Wanted::Pointer, Type::Pointer) => {
                    Expr::number(LENGTH, (20 + precision.unwrap_or(0) + width).min(LONGEST))
                }
                (Wanted::String, Type::Pointer) if !self.rules.checks_safety => Expr::number(LENGTH, LONGEST),
                (Wanted::String, Type::Pointer) => {
                    self.printed_text(&leading, value, precision)?.with(Op::Add, width)
                }
                _ => return Err(Gap::Format),
            };
            if !leading.is_empty() {
                most = self.snapshot(most.binary(Op::Add, &own));
            }
        }
        Ok((leading, most))
    }

    fn printed_text(&mut self, leading: &[Expr], text: Expr, precision: Option<i128>) -> Lowered<Expr> {
        let most = Expr::number(self.size_type(), precision.filter(|&most| most < LONGEST).unwrap_or(-1));
        let (name, arguments) = match leading {
            [] => (format!("{}strnlen", libc::BODY_PREFIX), vec![text, most]),
            [to, ..] => (format!("{}__printed", libc::CONTRACT_PREFIX), vec![to.clone(), text, most]),
        };
        let reader = self.sources.exported(&name).ok_or(Gap::Format)?;
        Ok(self.call_defined(reader, arguments, &[])?.ok_or(Gap::Format)?.cast(LENGTH))
    }
}

#[derive(Clone, Copy)]
enum Wanted {
    /// Its bits and its letter. That is `*` for a width or a precision, `#` with a flag that adds to the digits, and
    /// `h` where it is narrowed first.
    Integer(u32, u8),
    Double,
    Pointer,
    String,
}

/// What is given by an argument counts as [`LONGEST`].
struct Conversion {
    wanted: Wanted,
    width: i128,
    precision: Option<i128>,
}

/// The most that an integer's form allows it to be, if that is not negative.
fn most_of(value: &Expr) -> Option<i128> {
    use crate::core::Kind;
    let of_type =
        (!value.scalar().is_signed() && !value.scalar().is_float()).then(|| value.scalar().most().max(255));
    let own = match value.kind() {
        Kind::Number(_) => value.constant().filter(|&it| it >= 0),
        Kind::Cast(inner) => most_of(inner).filter(|&most| most <= value.scalar().most()),
        Kind::Binary(Op::And, left, right) => most_of(left).into_iter().chain(most_of(right)).min(),
        Kind::Binary(Op::Shr, left, by) => {
            most_of(left).zip(by.constant()).map(|(most, by)| most >> by.clamp(0, 63))
        }
        Kind::Binary(Op::Rem, left, by) => {
            most_of(left).and(by.constant()).filter(|&by| by > 0).map(|by| by - 1)
        }
        _ => None,
    };
    own.or(of_type)
}

fn digits(value: &Expr, letter: u8, precision: Option<i128>) -> i128 {
    let bits = value.scalar().bits();
    let is_signed = matches!(letter, b'd' | b'i');
    let most = most_of(value).filter(|&most| !is_signed || most <= Scalar::signed(bits).most());
    let largest = most.unwrap_or(if is_signed { 1 << (bits - 1) } else { Scalar::unsigned(bits).most() });
    let (base, extra) = match letter {
        b'*' => return 0,
        b'c' => return 1,
        b'd' | b'i' | b'u' => (10, i128::from(is_signed && most.is_none())),
        b'x' | b'X' => (16, 0),
        b'o' => (8, 0),
        _ => return 24 + precision.unwrap_or(0),
    };
    extra + (i128::from(largest.max(1).ilog(base)) + 1).max(precision.unwrap_or(0))
}

/// What each conversion of a format takes, and how many other characters it gives. `None` if one writes, or is not known.
fn conversions(format: &[u8], pointer_bits: u32) -> Option<(Vec<Conversion>, i128)> {
    let (mut rest, mut all, mut fixed) =
        (format.iter().copied().take_while(|&byte| byte != 0), Vec::new(), 0);
    while let Some(byte) = rest.next() {
        if byte != b'%' {
            fixed += 1;
            continue;
        }
        let (mut size, mut width, mut precision, mut has_flag) = (String::new(), 0, None, false);
        let letter = loop {
            let number = precision.as_mut().unwrap_or(&mut width);
            match rest.next()? {
                b'*' => {
                    *number = LONGEST;
                    all.push(Conversion { wanted: Wanted::Integer(32, b'*'), width: 0, precision: None });
                }
                letter @ (b'h' | b'l' | b'j' | b'z' | b't') => size.push(letter as char),
                digit @ b'0'..=b'9' => *number = (*number * 10 + i128::from(digit - b'0')).min(LONGEST),
                b'.' => precision = Some(0),
                b'-' => {}
                b'+' | b' ' | b'#' => has_flag = true,
                letter => break letter,
            }
        };
        let is_narrowed = size.starts_with('h') && matches!(letter, b'd' | b'i');
        let integer = |bits| Wanted::Integer(bits, if has_flag || is_narrowed { b'#' } else { letter });
        let wanted = match (letter, size.as_str()) {
            (b'%', "") => {
                fixed += 1 + width;
                continue;
            }
            (b'c', "") | (b'd' | b'i' | b'u' | b'o' | b'x' | b'X', "" | "h" | "hh") => integer(32),
            (b'd' | b'i' | b'u' | b'o' | b'x' | b'X', "l" | "z" | "t") => integer(pointer_bits),
            (b'd' | b'i' | b'u' | b'o' | b'x' | b'X', "ll" | "j") => integer(64),
            (b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A', "" | "l") => Wanted::Double,
            (b'p', "") => Wanted::Pointer,
            (b's', "") => Wanted::String,
            _ => return None,
        };
        all.push(Conversion { wanted, width, precision });
    }
    Some((all, fixed))
}
