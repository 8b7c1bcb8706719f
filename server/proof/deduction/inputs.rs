//! Makes every legal input of a call at once, and makes the call.

use super::logic::{FALSE, Range, TRUE, Term};
use super::memory::{Cells, Contents, Layer};
use super::names::Name;
use super::run::{Origin, Run};
use super::state::State;
use super::values::{ObjectId, Pointer, Unit, Value};
use crate::core::{Gap, Scalar, Type};
use crate::harness::contracts::{ACCEPTS, ENSURES};
use crate::harness::opening::{Block, Call, Count, Input, Integer, Member, Truths};

/// No 64-bit Linux has more address space for a process.
const LARGEST_GIVEN_BITS: u32 = 56;

/// The arguments of a call.
#[derive(Default)]
pub struct Arguments {
    pub values: Vec<Value>,
    /// The objects whose types have a life, each with the key of its type.
    pub objects: Vec<(ObjectId, usize)>,
}

pub fn scalar(Integer { bits, is_signed }: Integer) -> Scalar {
    Scalar::Int { bits, signed: is_signed }
}

pub fn prefix_of_fields(name: &str) -> String {
    name.strip_prefix('*').map_or_else(|| format!("{name}."), |pointer| format!("{pointer}->"))
}

impl Run<'_> {
    pub fn note_assumption(&mut self, assumption: String) {
        if !self.assumptions.contains(&assumption) {
            self.assumptions.push(assumption);
        }
    }

    pub fn any_of(&mut self, of: &Type) -> Value {
        match Unit::of(of) {
            _ if *of == Type::BOOL => Value::Number(self.terms.symbol(Range::new(0, 1))),
            Some(unit) => self.terms.any_value(unit),
            None => Value::Bytes(self.memory.unknown(&mut self.terms)),
        }
    }

    pub fn with_truths(&mut self, under: Contents, start: u64, truths: &Truths) -> Contents {
        let (start, from) = (i128::from(start), self.memory.add(Layer::Truths(self.terms.unknown())));
        truths.offsets.iter().fold(under, |under, offsets| {
            let cells = Cells {
                is_any: false,
                within: (start, start + i128::from(truths.bytes)),
                each: truths.element_bytes.into(),
                start: start + i128::from(offsets.start),
                bytes: (offsets.end - offsets.start).into(),
            };
            self.memory.add(Layer::Every { under, cells, from, may_stay: false })
        })
    }

    /// The most bytes that an object of the caller's can have.
    fn largest_given(&mut self) -> i128 {
        if self.core.pointer_bits > LARGEST_GIVEN_BITS {
            self.note_assumption(format!("no buffer or string has 2^{LARGEST_GIVEN_BITS} bytes or more"));
        }
        self.largest().min((1 << LARGEST_GIVEN_BITS) - 1)
    }

    pub fn longest_text(&mut self, limit: Option<u64>) -> i128 {
        (self.largest_given() - 1).min(limit.unwrap_or(u64::MAX).into())
    }

    /// The value of each member that is not just anything. Numbers come first, since they are the lengths of the rest.
    fn members(
        &mut self,
        state: &mut State,
        prefix: &str,
        members: &[Member],
        made: &mut Arguments,
    ) -> Vec<Option<Value>> {
        let (mut values, mut numbers) = (vec![None; members.len()], vec![None; members.len()]);
        for wanted in [true, false] {
            for (at, member) in members.iter().enumerate().filter(|(_, it)| it.input.is_number() == wanted) {
                values[at] =
                    self.input(state, &format!("{prefix}{}", member.name), &member.input, &numbers, made);
                numbers[at] = match (&values[at], &member.input) {
                    (&Some(Value::Number(number)), Input::Integer(..)) => Some(number),
                    (Some(Value::Pointer(pointer)), Input::Block(block))
                        if let Input::Integer(integer, _) = block.first =>
                    {
                        Some(self.load(state, pointer, Some(Unit::Number(scalar(integer)))).number())
                    }
                    _ => None,
                };
            }
        }
        values
    }

    fn input(
        &mut self,
        state: &mut State,
        name: &str,
        input: &Input,
        numbers: &[Option<Term>],
        made: &mut Arguments,
    ) -> Option<Value> {
        let object = match input {
            Input::Any => return None,
            Input::Integer(integer, allowed) => {
                let (least, most) =
                    (allowed.iter().map(|it| it.0).min()?, allowed.iter().map(|it| it.1).max()?);
                let (least, most) = (least.max(scalar(*integer).least()), most.min(scalar(*integer).most()));
                let number = self.terms.symbol(Range::new(least.min(most), most));
                let cases: Vec<Term> =
                    allowed.iter().map(|&(least, most)| self.terms.between(least, number, most)).collect();
                let is_allowed = self.terms.any(&cases);
                state.assume(&mut self.terms, is_allowed);
                self.names.insert(number, Name::Text(name.to_owned()));
                return Some(Value::Number(number));
            }
            Input::Truths(truths) => {
                let any = self.memory.unknown(&mut self.terms);
                return Some(Value::Bytes(self.with_truths(any, 0, truths)));
            }
            Input::Stream => {
                let size = self.terms.number(1);
                self.new_object(name, size, FALSE, Origin::Stream)
            }
            Input::Struct(members) => {
                let prefix = prefix_of_fields(name);
                let (values, any) =
                    (self.members(state, &prefix, members, made), self.memory.unknown(&mut self.terms));
                let all = members.iter().zip(values).filter_map(|(member, value)| Some((member, value?)));
                return Some(Value::Bytes(all.fold(any, |under, (member, value)| {
                    self.put(under, member.offset, &member.input, value)
                })));
            }
            Input::Nullable(inner, length) => {
                let is_null = self.terms.flag();
                let mut other = state.fork(&mut self.terms, is_null);
                if let Some(length) = length.and_then(|at| numbers[at]) {
                    let is_zero = self.terms.is(length, 0);
                    state.assume(&mut self.terms, is_zero);
                }
                let pointer = self.input(&mut other, name, inner, numbers, made);
                *state = self.join(std::mem::take(state), other);
                let Some(Value::Pointer(pointer)) = pointer else { return None };
                let null = self.terms.start_of(0);
                return Some(Value::Pointer(self.terms.choose_pointer(is_null, &null, &pointer)));
            }
            Input::Block(block) => self.given_block(state, name, block, numbers, made),
            Input::Text { is_freed, longest } => {
                let most = self.longest_text(*longest);
                let length = self.terms.symbol(Range::new(0, most));
                self.names.insert(length, Name::Text(format!("\\at(strlen({name}), Pre)")));
                let size = self.terms.plus(length, 1);
                let object = self.new_object(name, size, if *is_freed { TRUE } else { FALSE }, Origin::Given);
                self.objects[object].contents = self.memory.add(Layer::Text(self.terms.unknown(), length));
                object
            }
            Input::Callback(writes) => {
                let size = self.terms.number(1);
                self.new_object(name, size, FALSE, Origin::Callback(writes.clone()))
            }
        };
        Some(Value::Pointer(self.terms.start_of(object)))
    }

    fn put(&mut self, under: Contents, offset: u64, input: &Input, value: Value) -> Contents {
        let at = self.terms.number(offset.into());
        match (input, value) {
            (Input::Truths(truths), _) => self.with_truths(under, offset, truths),
            (Input::Integer(integer, _), value) => {
                self.memory.store(under, at, Unit::Number(scalar(*integer)), value)
            }
            // The rest of the object is unknown yet, and its later fields are put over this.
            (_, Value::Bytes(from)) => {
                let (bytes, from_at) = (self.terms.number(self.largest()), self.terms.number(0));
                self.memory.add(Layer::Copy {
                    under,
                    at,
                    bytes,
                    from,
                    from_at,
                    within: super::memory::EVERYWHERE,
                })
            }
            (_, value) => self.memory.store(under, at, Unit::Pointer, value),
        }
    }

    /// A block's number of elements, if its siblings decide that.
    pub fn tied_count(&mut self, block: &Block, numbers: &[Option<Term>]) -> Option<Term> {
        let Count::Computed(amount, least) = block.count else { return None };
        let (times, plus) = amount.numbers();
        let mut product = self.terms.number(times.into());
        for at in amount.parameters() {
            product = self.terms.product(product, (*numbers.get(at)?)?);
        }
        let (count, floor) =
            (self.terms.plus(product, plus.into()), self.terms.number(least.unwrap_or(0).into()));
        let is_enough = if least.is_some() { self.terms.at_most(floor, count) } else { TRUE };
        Some(self.terms.choice(is_enough, count, floor))
    }

    /// The bytes in a block of so many elements, and the most that either number can be.
    pub fn block_size(&mut self, block: &Block, count: Term) -> (Term, i128) {
        let size = self.terms.sum(&[(count, block.element_bytes.into())], block.is_terminated.into());
        let is_tied = matches!(block.count, Count::Computed(..)) && self.terms.constant(count).is_none();
        (size, if is_tied { self.largest_given() } else { self.largest() })
    }

    fn given_block(
        &mut self,
        state: &mut State,
        name: &str,
        block: &Block,
        numbers: &[Option<Term>],
        made: &mut Arguments,
    ) -> ObjectId {
        let count = self.tied_count(block, numbers);
        let count =
            count.unwrap_or_else(|| self.terms.symbol(Range::new(block.fewest().into(), self.largest())));
        let (size, most) = self.block_size(block, count);
        for truth in [self.terms.between(0, count, most), self.terms.between(0, size, most)] {
            state.assume(&mut self.terms, truth);
        }
        let object = self.new_object(name, size, if block.is_freed { TRUE } else { FALSE }, Origin::Given);
        let mut contents = self.objects[object].contents;
        match self.input(state, &format!("*{name}"), &block.first, &[], made) {
            Some(Value::Bytes(whole)) => contents = whole,
            Some(value) => contents = self.put(contents, 0, &block.first, value),
            None => {}
        }
        if block.is_terminated {
            let zero = Value::Number(self.terms.number(0));
            contents = self.memory.store(contents, count, Unit::BYTE, zero);
        }
        self.objects[object].contents = contents;
        made.objects.extend(block.life.map(|key| (object, key)));
        object
    }

    pub fn entry_named(&self, name: &str) -> Option<usize> {
        self.core.open.as_ref()?.entries.get(name).copied()
    }

    pub fn arguments(&mut self, state: &mut State, call: &Call) -> Arguments {
        let mut made = Arguments::default();
        let parameters = self.entry_named(&call.function).map(|id| &self.core.functions[id].parameters);
        let Some(parameters) = parameters.filter(|all| all.len() == call.arguments.len()) else {
            self.demand(state, FALSE, Gap::NoBody(call.function.clone()));
            return made;
        };
        call.assumptions.iter().for_each(|assumption| self.note_assumption(assumption.clone()));
        let values = self.members(state, "", &call.arguments, &mut made);
        for ((value, &var), member) in values.into_iter().zip(parameters).zip(&call.arguments) {
            let of = &self.core.variables[var].of;
            made.values.push(match (value, of, &member.input) {
                (Some(value), &Type::Scalar(own), &Input::Integer(integer, _)) if own == scalar(integer) => {
                    value
                }
                (Some(value @ Value::Pointer(_)), Type::Pointer, _)
                | (Some(value @ Value::Bytes(_)), Type::Record(_), _) => value,
                _ => self.any_of(of),
            });
        }
        made
    }

    /// Assumes the function's preconditions. Unless it is an earlier call, its promises are checked.
    pub fn make_call(&mut self, state: &mut State, call: &Call, arguments: &[Value]) -> Option<Value> {
        let function = self.entry_named(&call.function).filter(|_| state.is_reached())?;
        self.at = self.core.functions[function].at;
        if let Some(accepts) = self.entry_named(&format!("{ACCEPTS}{}", call.function)) {
            let accepted = self.call(state, accepts, arguments.to_vec())?.number();
            let is_accepted = self.terms.is_true(accepted);
            state.assume(&mut self.terms, is_accepted);
        }
        let result = self.call(state, function, arguments.to_vec());
        result.iter().for_each(|result| self.note_escape(result));
        if let Some(ensures) =
            self.entry_named(&format!("{ENSURES}{}", call.function)).filter(|_| !self.is_earlier)
        {
            self.call(state, ensures, arguments.iter().chain(&result).cloned().collect());
        }
        if let (
            Some((is_within, least, most)),
            Some(Value::Number(number) | Value::Pointer(Pointer { object: number, .. })),
        ) = (call.result_is, &result)
        {
            let within = self.terms.between(least, *number, most);
            let succeeds = if is_within { within } else { self.terms.not(within) };
            state.assume(&mut self.terms, succeeds);
        }
        result
    }
}
