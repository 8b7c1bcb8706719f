//! Demands that a call's arguments are among those that `inputs.rs` makes, and so that the callee's proof covers them.
//!
//! There each block is a whole object. Here it may be a part of one, but no two may be parts of the same.

use super::inputs::{prefix_of_fields, scalar};
use super::logic::{FALSE, Term};
use super::memory::Contents;
use super::run::Run;
use super::state::State;
use super::values::{Pointer, Unit, Value};
use crate::core::{Gap, Scalar};
use crate::harness::opening::{Block, Call, Input, Member};

/// Each `_Bool` takes a demand of its own.
const MOST_BYTES_WITH_TRUTHS: u64 = 64;

/// What stands for one of the callee's blocks. Where the callee gets none, it is NULL and has no bytes.
pub struct Lent {
    pub name: String,
    pub start: Pointer,
    pub bytes: Term,
}

enum Passed {
    Value(Value),
    /// At this offset.
    Stored(Contents, u64),
}

/// Whether a caller can show that an argument is such an input.
pub fn can_be_shown(input: &Input) -> bool {
    match input {
        Input::Any | Input::Integer(..) => true,
        Input::Struct(members) => members.iter().all(|member| can_be_shown(&member.input)),
        Input::Truths(truths) => truths.bytes <= MOST_BYTES_WITH_TRUTHS && truths.element_bytes > 0,
        Input::Nullable(inner, _) => can_be_shown(inner),
        Input::Block(block) => !block.is_freed && block.element_bytes > 0 && can_be_shown(&block.first),
        Input::Text { is_freed, .. } => !is_freed,
        Input::Stream | Input::Callback(_) => false,
    }
}

pub struct Admission<'r, 'a> {
    pub run: &'r mut Run<'a>,
    pub call: &'r Call,
    pub lent: Vec<Lent>,
}

impl Admission<'_, '_> {
    pub fn demand(&mut self, state: &mut State, truth: Term) {
        let words =
            format!("a call of `{}` with arguments that its own proof leaves out", self.call.function);
        self.run.access = None;
        self.run.demand(state, truth, Gap::Construct(words));
    }

    pub fn admit(&mut self, state: &mut State, arguments: &[Value]) {
        let passed = |at: usize, _: &Member| match arguments[at].clone() {
            Value::Bytes(contents) => Passed::Stored(contents, 0),
            value => Passed::Value(value),
        };
        self.members(state, "", &self.call.arguments, passed);
        for later in 0..self.lent.len() {
            for earlier in 0..later {
                let (one, other, terms) =
                    (&self.lent[earlier].start, &self.lent[later].start, &mut self.run.terms);
                let is_same = terms.equal(one.object, other.object);
                let either = [terms.is_null(one), terms.not(is_same)];
                let are_apart = terms.any(&either);
                self.demand(state, are_apart);
            }
        }
    }

    fn members(
        &mut self,
        state: &mut State,
        prefix: &str,
        members: &[Member],
        passed: impl Fn(usize, &Member) -> Passed,
    ) {
        let mut numbers = vec![None; members.len()];
        for wanted in [true, false] {
            for (at, member) in members.iter().enumerate().filter(|(_, it)| it.input.is_number() == wanted) {
                let name = format!("{prefix}{}", member.name);
                let number = self.input(state, &name, &member.input, &passed(at, member), &numbers);
                numbers[at] = number.filter(|_| wanted);
            }
        }
    }

    /// `None` ends the path, since the value is of another kind.
    fn value(&mut self, state: &mut State, passed: &Passed, unit: Unit) -> Option<Value> {
        match (passed, unit) {
            (&Passed::Stored(contents, offset), _) => {
                let at = self.run.terms.number(offset.into());
                Some(self.run.memory.read(&mut self.run.terms, contents, at, unit))
            }
            (Passed::Value(value @ Value::Number(_)), Unit::Number(_))
            | (Passed::Value(value @ Value::Pointer(_)), Unit::Pointer) => Some(value.clone()),
            _ => {
                self.demand(state, FALSE);
                None
            }
        }
    }

    /// Returns the number that it is, or that it points to.
    fn input(
        &mut self,
        state: &mut State,
        name: &str,
        input: &Input,
        passed: &Passed,
        numbers: &[Option<Term>],
    ) -> Option<Term> {
        match (input, passed) {
            // A `_Bool` that is passed as a value is 0 or 1.
            (Input::Any, _) | (Input::Truths(_), Passed::Value(Value::Number(_))) => {}
            (Input::Integer(integer, allowed), _) => {
                let number = self.value(state, passed, Unit::Number(scalar(*integer)))?.number();
                let terms = &mut self.run.terms;
                let cases: Vec<Term> = allowed.iter().map(|it| terms.between(it.0, number, it.1)).collect();
                let both = [terms.any(&cases), terms.fits(number, scalar(*integer))];
                let is_allowed = terms.all(&both);
                self.demand(state, is_allowed);
                return Some(number);
            }
            (Input::Struct(members), &Passed::Stored(contents, start)) => {
                let field = |_, member: &Member| Passed::Stored(contents, start + member.offset);
                self.members(state, &prefix_of_fields(name), members, field);
            }
            (Input::Truths(truths), &Passed::Stored(contents, start)) => {
                let is_truth =
                    |at: &u64| truths.offsets.iter().any(|it| it.contains(&(at % truths.element_bytes)));
                for at in (0..truths.bytes).filter(is_truth) {
                    let byte = self.value(state, &Passed::Stored(contents, start + at), Unit::BYTE)?.number();
                    let is_valid = self.run.terms.between(0, byte, 1);
                    self.demand(state, is_valid);
                }
            }
            (Input::Nullable(inner, length), _) => {
                let pointer = self.value(state, passed, Unit::Pointer)?.pointer();
                let (is_null, known) = (self.run.terms.is_null(&pointer), self.lent.len());
                let mut other = state.fork(&mut self.run.terms, is_null);
                if let Some(length) = length.and_then(|at| numbers[at]) {
                    let is_zero = self.run.terms.is(length, 0);
                    self.demand(state, is_zero);
                }
                self.input(&mut other, name, inner, passed, numbers);
                *state = self.run.join(std::mem::take(state), other);
                let terms = &mut self.run.terms;
                let (null, zero) = (terms.start_of(0), terms.number(0));
                for Lent { start, bytes, .. } in &mut self.lent[known..] {
                    (*start, *bytes) =
                        (terms.choose_pointer(is_null, &null, start), terms.choice(is_null, zero, *bytes));
                }
            }
            (Input::Block(block), _) => {
                let start = self.value(state, passed, Unit::Pointer)?.pointer();
                return self.block(state, name, block, start, numbers);
            }
            (Input::Text { longest, .. }, _) => {
                let start = self.value(state, passed, Unit::Pointer)?.pointer();
                let unlimited = self.run.terms.number(Scalar::unsigned(self.run.core.pointer_bits).most());
                let (length, most) =
                    (self.run.span(state, &start, unlimited), self.run.longest_text(*longest));
                if longest.is_some() {
                    let fits = self.run.terms.between(0, length, most);
                    self.demand(state, fits);
                }
                let bytes = self.run.terms.plus(length, 1);
                self.lent.push(Lent { name: name.to_owned(), start, bytes });
            }
            _ => self.demand(state, FALSE),
        }
        None
    }

    fn block(
        &mut self,
        state: &mut State,
        name: &str,
        block: &Block,
        start: Pointer,
        numbers: &[Option<Term>],
    ) -> Option<Term> {
        let run = &mut *self.run;
        let count = run.tied_count(block, numbers).unwrap_or_else(|| {
            let room = run.room(&start);
            let room = run.terms.plus(room, -i128::from(block.is_terminated));
            run.terms.quotient(room, block.element_bytes.into())
        });
        let ((bytes, _), fewest) = (run.block_size(block, count), run.terms.number(block.fewest().into()));
        let contents = run.bytes_at(state, &start);
        let mut all = vec![run.terms.at_most(fewest, count), run.spans(state, &start, bytes, false)];
        if block.is_terminated {
            let last = run.memory.byte(&mut run.terms, contents, count);
            all.push(run.terms.is(last, 0));
        }
        all.into_iter().for_each(|truth| self.demand(state, truth));
        // The callee's proof takes its inputs to be set.
        self.run.note_read(state, &start, bytes);
        self.lent.push(Lent { name: name.to_owned(), start, bytes });
        self.input(state, &format!("*{name}"), &block.first, &Passed::Stored(contents, 0), &[])
    }
}
