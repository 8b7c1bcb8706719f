//! Applies a callee's summary at a call.

use std::mem::replace;

use super::PointerUse;
use super::callees::Callee;
use super::flow::Follower;
use super::pointer_use::Part;
use super::pointers::{Level, Trace};
use super::written::{Bits, Root, Written};
use crate::source::libc;
use crate::source::typed::{Expr, Typed};
use crate::source::types::Type;

impl<'a> Follower<'a, '_> {
    pub fn call(&mut self, call: &'a Expr, pointer: &'a Expr, arguments: &'a [Expr]) -> Vec<Trace> {
        let home = self.function.home;
        self.value(pointer);
        let passed: Vec<Vec<Trace>> = arguments.iter().map(|argument| self.value(argument)).collect();
        let (before, mut after, mut result) = (self.written.clone(), Written::default(), Vec::new());
        for callee in self.summaries.callees(home, call) {
            let summary = match callee {
                Callee::Defined(symbol) => self.summaries.so_far(symbol),
                _ => Default::default(),
            };
            self.summary.allocates |= callee.is_allocator() || summary.allocates;
            self.summary.reads_elsewhere |= summary.reads_elsewhere;
            self.summary.writes_elsewhere |= summary.writes_elsewhere;
            let statics = summary.statics.iter();
            let mut uses: Vec<_> =
                statics.map(|(symbol, inner)| (Trace::to(Root::Static(*symbol)), inner.clone())).collect();
            for (position, traces) in passed.iter().enumerate() {
                let of_type = self.type_of(&arguments[position]);
                let inner = match callee {
                    _ if of_type.pointee().is_none() => None,
                    // In the first round of a recursion, it has no summary yet.
                    Callee::Defined(_) if *summary == Default::default() => Some(Default::default()),
                    Callee::Defined(_) => summary.pointers.get(position).cloned(),
                    Callee::Library(entry) => {
                        library_use(&home.typed, entry, position, arguments).map(Into::into)
                    }
                    Callee::Unseen(_) => None,
                };
                let Some(inner) = inner else {
                    traces.iter().for_each(|trace| self.give_away(trace, of_type));
                    continue;
                };
                if !traces.iter().any(|trace| trace.level == Level::Address)
                    && !is_own_object(&arguments[position])
                {
                    self.summary.reads_elsewhere |= inner.read;
                    self.summary.writes_elsewhere |= inner.written;
                }
                uses.extend(traces.iter().map(|trace| (trace.clone(), inner.clone())));
            }
            // Two arguments may be one object, so every read comes before any write.
            uses.iter().for_each(|(trace, inner)| self.add_reads(trace, inner));
            uses.iter().for_each(|(trace, inner)| self.add_the_rest(trace, inner));
            let returned = uses.iter().filter(|(_, inner)| inner.returned);
            result.extend(returned.map(|(trace, _)| trace.with(trace.part.moved())));
            after.join(replace(&mut self.written, before.clone()));
        }
        let never_returns = call.callee().is_some_and(|id| home.typed[id].never_returns);
        self.written = if never_returns { Written::default() } else { after };
        result
    }

    /// To code that we cannot see. The address of a field is mostly taken so that something can write to it.
    fn give_away(&mut self, trace: &Trace, of_type: &Type) {
        if trace.level != Level::Address {
            return;
        }
        let is_input = of_type.pointee().is_none_or(Type::is_const);
        self.summary.writes_elsewhere |= !is_input;
        if trace.part.field.is_none() {
            return self.of(trace.root).escapes = true;
        }
        self.read(trace.root, trace.part.moved(), is_input);
        if !is_input {
            self.write(&trace.with(trace.part.moved()));
        }
    }

    fn add_reads(&mut self, trace: &Trace, inner: &PointerUse) {
        if trace.level == Level::Address {
            self.of(trace.root).read |= inner.read;
            for (part, counts) in &inner.first_reads {
                self.read(trace.root, trace.part.narrowed(part), *counts);
            }
        }
    }

    fn add_the_rest(&mut self, trace: &Trace, inner: &PointerUse) {
        let Trace { root, part, level, .. } = trace;
        let found = self.of(*root);
        found.written |= inner.written;
        if *level != Level::Address {
            found.frees_field |= inner.freed && *level == Level::Contents && part.field.is_some();
            return;
        }
        found.escapes |= inner.escapes;
        found.frees_field |= inner.frees_field;
        if part.field.is_none() {
            found.indexed |= inner.indexed;
            found.recast |= inner.recast;
            found.cast_to.extend(inner.cast_to.clone());
            found.zero_tested |= inner.zero_tested;
            found.as_string |= inner.as_string;
            found.as_path |= inner.as_path;
            found.freed |= inner.freed;
        }
        let fields = inner.fields_written.iter().cloned().map(Some);
        for field in fields.chain(inner.written_whole.then_some(None)) {
            self.write(&trace.with(part.narrowed(&Part { field, ..Part::ANYWHERE })));
        }
        if part.is_exact {
            inner.always_written.iter().for_each(|bits| self.written.add(*root, bits.after(part.bits.start)));
        }
    }
}

/// `None` if the table does not say.
fn library_use(typed: &Typed, entry: libc::Entry, position: usize, arguments: &[Expr]) -> Option<PointerUse> {
    let of_type = &typed[arguments[position].of_type];
    let role = Some(entry.role(position)).filter(|role| *role != b'?')?;
    // As for `%p`.
    let is_no_string = role == b's' && !of_type.pointee().is_some_and(Type::is_byte);
    let size = arguments.last().and_then(Expr::constant).filter(|_| entry.fills() && role == b'w');
    let always_written = size.and_then(|size| size.try_into().ok()).map(Bits::of_bytes).into_iter().collect();
    let mut usage =
        PointerUse { always_written, ..PointerUse::of_role(if is_no_string { b'-' } else { role }) };
    // `memset(p, 0, sizeof *p)` says nothing of a second element.
    let pointee =
        typed[arguments[position].unconverted().of_type].pointee().filter(|it| it.record_key().is_some());
    let bytes = pointee.and_then(|record| record.size(&typed.records, typed.pointer_bytes));
    usage.indexed &= bytes.is_none() || arguments.last().and_then(Expr::constant) != bytes.map(i128::from);
    // `realloc` hands the old contents on.
    if usage.freed && entry.does == libc::Does::Allocate {
        usage.first_reads.insert(Part::ANYWHERE, false);
    }
    Some(usage)
}

/// Whether it is the address of a variable or a literal, and no pointer that came from somewhere.
fn is_own_object(pointer: &Expr) -> bool {
    use crate::source::typed::ExprKind::{Address, Decay, Integer, Literal, String, Variable};
    match &pointer.unconverted().kind {
        Address(object) | Decay(object) => matches!(object.kind, Variable(_) | String(_) | Literal(..)),
        other => matches!(other, Integer(..)),
    }
}
