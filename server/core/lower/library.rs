//! Calls with no body to lower: the harness's primitives, and the library functions that need a case of their own.

use super::{Lowered, Lowering, Purpose};
use crate::core::{Expr, Fault, Gap, Kind, Memory, Op, Scalar, Stmt, Type};
use crate::harness::tape;
use crate::source::libc::{self, Meaning};
use crate::source::typed::{self, ExprKind, Storage};

const PRIMITIVE: &str = "__disprove_";
/// A unit that draws a length is capped anyway, and CBMC is slow on longer ones.
const LONGEST_DRAWN: i128 = 8;

impl Lowering<'_> {
    /// `None` if it is neither. The program does not define `name`.
    pub(super) fn built_in(
        &mut self,
        name: &str,
        arguments: &[typed::Expr],
        element: Option<Type>,
    ) -> Option<Lowered<Option<Expr>>> {
        if let Some(primitive) = name.strip_prefix(PRIMITIVE) {
            return Some(self.primitive(primitive, arguments, element));
        }
        if self.core.open.is_some() {
            if let Some(stream) = libc::stream_position(name) {
                return Some(self.stream_call(name, arguments, stream));
            } else if name == "sscanf" {
                return Some(self.scan(arguments));
            }
        }
        let meaning = libc::find(name)?.meaning;
        let is_left_out = matches!(meaning, Meaning::Format { .. }) && self.core.open.is_none();
        (!matches!(meaning, Meaning::None | Meaning::Written) && !is_left_out)
            .then(|| self.library_call(meaning, arguments, element))
    }

    /// For an argument that nothing else in the core reads. Deduction must see that it is set.
    pub(super) fn note_use(&mut self, value: &Expr) {
        if self.core.open.is_some() {
            self.snapshot(value.clone());
        }
    }

    fn sizes(&mut self, arguments: &[typed::Expr]) -> Lowered<Vec<Expr>> {
        let size = Type::Scalar(self.size_type());
        self.arguments(arguments.iter().collect())?
            .into_iter()
            .map(|value| self.convert(value, &size))
            .collect()
    }

    /// Those of `harness/primitives.h`, and those that `source/libc/bodies.c` declares.
    fn primitive(
        &mut self,
        name: &str,
        arguments: &[typed::Expr],
        element: Option<Type>,
    ) -> Lowered<Option<Expr>> {
        let is_proof = self.rules.purpose == Purpose::Proof;
        if name == "fail" {
            self.emit(Stmt::Fail(Fault::Assertion.into(), self.here()));
            return Ok(None);
        }
        let values = self.arguments(arguments.iter().collect())?;
        if let (Some(kind), [site, most @ ..]) =
            (tape::Kind::ALL.into_iter().find(|kind| kind.name() == name), &values[..])
        {
            let shortened = |most: &Expr| {
                most.with(Op::Lt, LONGEST_DRAWN).choose(most, &Expr::number(most.scalar(), LONGEST_DRAWN))
            };
            return Ok(Some(
                self.draw(
                    kind,
                    site,
                    most.first()
                        .map(|most| if kind == tape::Kind::Length { shortened(most) } else { most.clone() }),
                ),
            ));
        }
        let (at, spans) = (self.here(), |start: &Expr, bytes: &Expr, writes| {
            Expr::holds(Memory::Spans { start: start.clone(), bytes: bytes.clone(), writes })
        });
        match (name, &values[..]) {
            ("assume", [condition]) => self.emit(Stmt::Assume(condition.is_true())),
            ("block" | "guessed_block", [bytes]) => return Ok(Some(self.allocate(bytes, element, true))),
            ("unset_block", [bytes]) => return Ok(Some(self.allocate(bytes, element, !is_proof))),
            ("fit", [value, _, _]) => return Ok(Some(value.clone())),
            ("stub_called", _) => self.check(Expr::truth(false), Gap::Stub),
            ("in_entry" | "standard_input" | "tag" | "world", _) => {}
            ("is_replayed", []) => return Ok(Some(Expr::number(Scalar::INT, (!is_proof).into()))),
            ("any", []) => return Ok(Some(self.any(Type::Scalar(Scalar::INT)))),
            ("any_size", []) => return Ok(Some(self.any(Type::Scalar(self.size_type())))),
            ("any_float", []) => return Ok(Some(self.any(Type::Scalar(Scalar::Float { bits: 64 })))),
            ("require", [condition]) => self.check(condition.is_true(), Fault::BadArgument),
            ("readable", [start, bytes]) => self.check(spans(start, bytes, false), Fault::BadAccess),
            ("same_object", [one, other]) => {
                return Ok(Some(Expr::holds(Memory::SameObject(one.clone(), other.clone()))));
            }
            ("block_size", [start]) => {
                self.check(Expr::holds(Memory::Freeable(start.clone())), Fault::InvalidFree);
                return Ok(Some(Expr::new(Kind::ObjectSize(start.clone()), Type::Scalar(self.size_type()))));
            }
            ("copy", [to, from, bytes]) => {
                self.check(spans(from, bytes, false).and(&spans(to, bytes, true)), Fault::BadAccess);
                self.emit(Stmt::Copy { to: to.clone(), from: from.clone(), bytes: bytes.clone(), at });
            }
            ("fill", [to, byte, bytes]) => {
                self.check(spans(to, bytes, true), Fault::BadAccess);
                self.emit(Stmt::Fill {
                    to: to.clone(),
                    byte: byte.cast(Scalar::BYTE),
                    bytes: bytes.clone(),
                    at,
                });
            }
            _ => return Err(Gap::NoBody(format!("{PRIMITIVE}{name}"))),
        }
        Ok(None)
    }

    fn draw(&mut self, kind: tape::Kind, site: &Expr, most: Option<Expr>) -> Expr {
        use tape::Kind::*;
        let into = self.temporary(Type::Scalar(match kind {
            Bool => Scalar::Bool,
            I8 => Scalar::signed(8),
            U8 => Scalar::BYTE,
            I16 => Scalar::signed(16),
            U16 => Scalar::unsigned(16),
            I32 => Scalar::INT,
            U32 | Choice | Length => Scalar::unsigned(32),
            I64 => Scalar::signed(64),
            U64 => Scalar::unsigned(64),
            F32 => Scalar::Float { bits: 32 },
            F64 => Scalar::Float { bits: 64 },
        }));
        self.emit(Stmt::Draw { into, kind, site: site.clone(), most });
        self.whole(into).load()
    }

    fn allocate(&mut self, bytes: &Expr, element: Option<Type>, is_zeroed: bool) -> Expr {
        let into = self.temporary(Type::Pointer);
        self.emit(Stmt::Allocate {
            into,
            bytes: bytes.cast(self.size_type()),
            element,
            is_zeroed,
            at: self.here(),
        });
        self.whole(into).load()
    }

    /// An allocation that gives NULL when `is_refused`, or when the tape says so.
    fn allocate_unless(
        &mut self,
        mut is_refused: Expr,
        bytes: &Expr,
        element: Option<Type>,
        is_zeroed: bool,
    ) -> Expr {
        if self.rules.malloc_may_fail {
            is_refused =
                self.draw(tape::Kind::Bool, &Expr::number(Scalar::unsigned(32), -1), None).or(&is_refused);
        }
        if is_refused.constant() == Some(0) {
            return self.allocate(bytes, element, is_zeroed);
        }
        let (block, mut code) = self.aside(|this| this.allocate(bytes, element, is_zeroed));
        let result = self.temporary(Type::Pointer);
        code.push(Stmt::Store(self.whole(result), block));
        self.emit(Stmt::If(is_refused, vec![Stmt::Store(self.whole(result), Expr::null())], code));
        self.whole(result).load()
    }

    fn library_call(
        &mut self,
        meaning: Meaning,
        arguments: &[typed::Expr],
        element: Option<Type>,
    ) -> Lowered<Option<Expr>> {
        match (meaning, arguments) {
            (Meaning::Malloc, [_]) => {
                let bytes = self.sizes(arguments)?.remove(0);
                return Ok(Some(self.allocate_unless(Expr::truth(false), &bytes, element, false)));
            }
            (Meaning::Calloc, [_, _]) => {
                let sizes = self.sizes(arguments)?;
                let (overflows, bytes) =
                    (sizes[0].binary(Op::MulOverflows, &sizes[1]), sizes[0].binary(Op::Mul, &sizes[1]));
                return Ok(Some(self.allocate_unless(overflows, &bytes, element, true)));
            }
            (Meaning::Free, [pointer]) => {
                let pointer = self.operand(pointer).and_then(|value| self.convert(value, &Type::Pointer))?;
                self.check(Expr::holds(Memory::Freeable(pointer.clone())), Fault::InvalidFree);
                self.emit(Stmt::Free(pointer));
            }
            (Meaning::FirstArgument, [_, _]) => {
                return Ok(Some(self.arguments(arguments.iter().collect())?.remove(0)));
            }
            (Meaning::Exit, _) => {
                self.arguments(arguments.iter().collect())?.iter().for_each(|status| self.note_use(status));
                self.emit(Stmt::End);
            }
            (Meaning::AssertFail, _) if self.rules.checks_safety => {
                self.emit(Stmt::Fail(Fault::Assertion.into(), self.here()))
            }
            (Meaning::AssertFail, _) if !arguments.iter().any(typed::Expr::has_effects) => {
                self.emit(Stmt::End)
            }
            (Meaning::Print { streams: 1 }, [stream, format, values @ ..])
                if self.core.open.is_some() && self.standard_stream(stream).is_err() =>
            {
                let (stream, _) = self.print(std::slice::from_ref(stream), format, values)?;
                self.call_contract("__stream", stream)?;
                return Ok(Some(self.any(Type::Scalar(Scalar::INT))));
            }
            (Meaning::Print { streams }, _) if arguments.len() >= streams => {
                arguments[..streams].iter().try_for_each(|stream| self.standard_stream(stream))?;
                if let Some((format, values)) = arguments[streams..].split_first() {
                    self.print(&[], format, values)?;
                }
                return Ok(Some(self.any(Type::Scalar(Scalar::INT))));
            }
            (Meaning::Format { leading }, _) if arguments.len() > leading => {
                let (mut values, most) =
                    self.print(&arguments[..leading], &arguments[leading], &arguments[leading + 1..])?;
                values.push(most);
                return self.call_contract(if leading == 1 { "sprintf" } else { "snprintf" }, values);
            }
            _ => return Err(Gap::construct("this call of the C library")),
        }
        Ok(None)
    }

    pub(super) fn is_standard_stream(&self, stream: &typed::Expr, names: &[&str]) -> bool {
        let is_standard = |id| {
            let variable: &typed::Variable = &self.typed()[id];
            variable.storage == Storage::External
                && self.sources.variable(self.frame.source, id).is_none()
                && names.contains(&variable.name.as_str())
        };
        matches!(&stream.unconverted().kind, ExprKind::Load(place) if matches!(place.kind, ExprKind::Variable(id) if is_standard(id)))
    }

    fn standard_stream(&self, stream: &typed::Expr) -> Lowered<()> {
        let is_standard = self.is_standard_stream(stream, &["stdout", "stderr"]);
        is_standard.then_some(()).ok_or_else(|| Gap::construct("a stream other than `stdout` and `stderr`"))
    }
}
