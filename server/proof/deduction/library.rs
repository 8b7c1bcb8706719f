//! The calls that are not run as they are written: three loops of the C library's bodies, and the caller's functions.

use std::collections::BTreeSet;

use super::logic::{FALSE, Range, TRUE, Term};
use super::names::Name;
use super::run::{Origin, Run};
use super::state::State;
use super::values::{FAR, Pointer, Unit, Value};
use crate::core::{Fault, FunctionId, Gap};
use crate::harness::opening::Handed;

impl Run<'_> {
    pub fn invoke(&mut self, state: &mut State, id: FunctionId, arguments: Vec<Value>) -> Option<Value> {
        let function = &self.core.functions[id];
        match (function.name.as_str(), &arguments[..]) {
            ("", [Value::Pointer(_), ..]) => self.dispatch(state, id, arguments),
            _ if !self.sources.is_library(function.at) => self.call(state, id, arguments),
            ("span", [Value::Pointer(text), most]) => {
                Some(Value::Number(self.span(state, text, most.number())))
            }
            ("copy_text", [Value::Pointer(to), Value::Pointer(from), bytes]) => {
                self.demand_bytes(state, from, bytes.number(), false);
                self.demand_bytes(state, to, bytes.number(), true);
                self.note_read(state, from, bytes.number());
                let from = self.bytes_at(state, from);
                self.copy(state, to, from, bytes.number());
                Some(arguments[0].clone())
            }
            ("__disprove_contract___stream", [Value::Pointer(stream)]) => {
                let is_start = self.terms.is(stream.offset, 0);
                let is_stream = self.for_target(stream, |this, it| {
                    vec![if this.objects[it].origin == Origin::Stream { is_start } else { FALSE }]
                });
                self.demand(
                    state,
                    is_stream,
                    Gap::construct("a stream that is neither standard nor an argument"),
                );
                None
            }
            ("scramble", [Value::Pointer(to), bytes]) => {
                self.demand_bytes(state, to, bytes.number(), true);
                let any = self.memory.unknown(&mut self.terms);
                self.copy(state, to, any, bytes.number());
                None
            }
            _ => self.call(state, id, arguments),
        }
    }

    fn demand_bytes(&mut self, state: &mut State, start: &Pointer, bytes: Term, writes: bool) {
        if !self.is_earlier {
            let either = [self.terms.is(bytes, 0), self.spans(state, start, bytes, writes)];
            let is_allowed = self.terms.any(&either);
            self.note_access(state, start, None);
            self.demand(state, is_allowed, Fault::BadAccess);
        }
    }

    /// Offsets in the object from `text` on, each with the truth that a zero is there.
    pub fn zeros(&mut self, state: &State, text: &Pointer) -> Vec<(Term, Term)> {
        let mut ends = Vec::from_iter(
            (self.terms.constant(text.high) != Some(FAR)).then(|| self.terms.plus(text.high, -1)),
        );
        for &object in text.targets.iter() {
            let contents = self.held(state, object).contents;
            ends.extend(self.memory.ends(&mut self.terms, contents));
            ends.push(self.terms.plus(self.objects[object].size, -1));
        }
        let zero = |offset: Term| {
            let byte = self.load(state, &Pointer { offset, ..text.clone() }, Some(Unit::BYTE)).number();
            let both = [self.terms.at_most(text.offset, offset), self.terms.is(byte, 0)];
            (offset, self.terms.all(&both))
        };
        let mut seen = BTreeSet::new();
        ends.into_iter()
            .filter(|&end| seen.insert(end))
            .map(zero)
            .filter(|(_, is_zero)| *is_zero != FALSE)
            .collect()
    }

    /// As `strnlen`.
    pub fn span(&mut self, state: &mut State, text: &Pointer, most: Term) -> Term {
        let zeros = self.zeros(state, text);
        if !self.is_earlier {
            let is_null = self.terms.is_null(text);
            let is_unread = [self.terms.is(most, 0), self.terms.not(is_null)];
            let mut ways = vec![self.terms.all(&is_unread), self.spans(state, text, most, false)];
            for &(end, is_zero) in &zeros {
                let bytes = self.terms.sum(&[(end, 1), (text.offset, -1)], 1);
                let is_readable = self.spans(state, text, bytes, false);
                ways.push(self.terms.all(&[is_zero, is_readable]));
            }
            let is_ended = self.terms.any(&ways);
            self.note_access(state, text, None);
            self.demand(state, is_ended, Gap::Unterminated);
        }
        let mut length = self.terms.symbol(Range::new(
            0,
            self.largest() - 1 + i128::from(self.terms.range(most).least < Some(self.largest() + 1)),
        ));
        if let (&[&object], false) = (&Vec::from_iter(text.targets.iter())[..], text.is_wild) {
            let key = (self.held(state, object).contents, text.offset, most);
            let (known, may_be_null) = (*self.lengths.entry(key).or_insert(length), self.terms.is(most, 0));
            length = if may_be_null == FALSE { known } else { length };
            self.names.entry(length).or_insert(Name::Text(format!("strlen({})", self.objects[object].name)));
        }
        let (is_short, is_some) = (self.terms.less(length, most), self.terms.is_true(length));
        let (mut facts, last) = (vec![self.terms.at_most(length, most)], self.terms.plus(length, -1));
        let first = self.terms.number(0);
        for (premise, index, is_zero) in
            [(is_short, length, true), (is_some, first, false), (is_some, last, false)]
        {
            let pointer = self.terms.moved(text, index);
            let byte = self.load(state, &pointer, Some(Unit::BYTE)).number();
            let fact = if is_zero { self.terms.is(byte, 0) } else { self.terms.is_true(byte) };
            facts.push(self.terms.implies(premise, fact));
        }
        let stop = self.terms.add(text.offset, length);
        for (end, is_zero) in zeros {
            let is_before = self.terms.at_most(stop, end);
            facts.push(self.terms.implies(is_zero, is_before));
        }
        facts.into_iter().for_each(|fact| state.assume(&mut self.terms, fact));
        let has_end = self.terms.bit(is_short);
        let bytes = self.terms.add(length, has_end);
        self.note_read(state, text, bytes);
        length
    }

    /// A call through a pointer. The dispatcher knows only the program's own functions.
    fn dispatch(&mut self, state: &mut State, id: FunctionId, mut arguments: Vec<Value>) -> Option<Value> {
        let (given, mut outcomes) = (arguments[0].clone().pointer(), Vec::new());
        let mut pointer = given.clone();
        for &object in given.targets.iter() {
            let is_it = self.terms.points_into(&given, object);
            match self.objects[object].origin.clone() {
                Origin::Hook(function) => {
                    let function = self.terms.start_of(function);
                    pointer = self.terms.choose_pointer(is_it, &function, &pointer);
                }
                Origin::Callback(writes) => {
                    let is_other = self.terms.not(is_it);
                    let mut called = state.fork(&mut self.terms, is_other);
                    let result = self.call_back(&mut called, id, &arguments[1..], &writes);
                    outcomes.push((called, is_it, result));
                }
                _ => {}
            }
        }
        arguments[0] = Value::Pointer(pointer);
        let mut result = self.call(state, id, arguments);
        for (called, is_it, own) in outcomes.into_iter().filter(|outcome| outcome.0.is_reached()) {
            result = match (own, result) {
                (Some(own), Some(other)) => Some(self.memory.choose(&mut self.terms, is_it, &own, &other)),
                (own, _) => own,
            };
            *state = self.join(std::mem::take(state), called);
        }
        result
    }

    /// It returns anything, and may write all that each pointer may reach, unless that is to `const`.
    fn call_back(
        &mut self,
        state: &mut State,
        id: FunctionId,
        arguments: &[Value],
        handed: &[Handed],
    ) -> Option<Value> {
        self.demand(
            state,
            if handed.len() == arguments.len() { TRUE } else { FALSE },
            Gap::construct("this call"),
        );
        for (at, (argument, handed)) in arguments.iter().zip(handed).enumerate() {
            let Value::Pointer(pointer) = argument else { continue };
            let (used, zero) = match arguments.get(at + 1) {
                Some(&Value::Number(length)) if handed.has_length => (length, self.terms.number(0)),
                _ => (self.terms.number(handed.bytes.into()), self.terms.number(0)),
            };
            let is_unused = [self.terms.is_null(pointer), self.terms.at_most(used, zero)];
            let is_unused = self.terms.any(&is_unused);
            let used = self.terms.choice(is_unused, zero, used);
            self.demand_bytes(state, pointer, used, handed.is_written);
            if !handed.is_written {
                continue;
            }
            let (bytes, any) =
                (self.terms.subtract(pointer.high, pointer.low), self.memory.unknown(&mut self.terms));
            self.copy_unless_null(state, &Pointer { offset: pointer.low, ..pointer.clone() }, any, bytes);
        }
        let of = &self.core.variables[self.core.functions[id].result?].of;
        Some(self.any_of(of))
    }

    pub fn copy_unless_null(
        &mut self,
        state: &mut State,
        to: &Pointer,
        from: super::memory::Contents,
        bytes: Term,
    ) {
        let is_null = self.terms.is_null(to);
        let mut other = state.fork(&mut self.terms, is_null);
        self.copy(&mut other, to, from, bytes);
        *state = self.join(std::mem::take(state), other);
    }
}
