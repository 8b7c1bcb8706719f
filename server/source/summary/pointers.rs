//! Follows pointers through a function's expressions.

use std::mem::replace;

use super::PointerUse;
use super::flow::Follower;
use super::pointer_use::Part;
use super::written::{Bits, Root};
use crate::source::translation::Named;
use crate::source::typed::{Binary, Expr, ExprKind, Node, Stmt, StmtKind, Storage, Unary, VariableId};
use crate::source::types::{NumberClass, Type};

/// A local that may point to more parts than this may point anywhere in them.
const MOST_TRACES: usize = 16;

/// How a value or a place comes from a root.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Trace {
    pub root: Root,
    pub part: Part,
    pub level: Level,
    /// It is the parameter as the caller passed it.
    pub is_itself: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Level {
    /// It points to the part. A place is the part.
    Address,
    /// It was read from the part.
    Contents,
    /// It was computed from that. A place is what such a value points to.
    Beyond,
}

impl Trace {
    pub fn to(root: Root) -> Self {
        Self { root, part: Part::START, level: Level::Address, is_itself: false }
    }

    pub fn with(&self, part: Part) -> Self {
        let level = if self.level == Level::Address { Level::Address } else { Level::Beyond };
        Self { root: self.root, part, level, is_itself: false }
    }
}

impl<'a> Follower<'a, '_> {
    pub fn of(&mut self, root: Root) -> &mut PointerUse {
        self.found.entry(root).or_default()
    }

    pub fn type_of(&self, expr: &Expr) -> &'a Type {
        &self.function.home.typed[expr.of_type]
    }

    pub fn value(&mut self, expr: &'a Expr) -> Vec<Trace> {
        match &expr.kind {
            ExprKind::Load(place) => self.load(place),
            ExprKind::Address(place) | ExprKind::Decay(place) => {
                // Whoever has the address of a local has what it points to.
                let held = self.local(place).map(|id| self.traces_in(id));
                self.keep(&held.unwrap_or_default());
                self.place(place)
            }
            ExprKind::Convert { operand, .. } => self.convert(expr, operand),
            ExprKind::Unary(Unary::Not, _) | ExprKind::Binary(Binary::And | Binary::Or, ..) => {
                self.truth(expr)
            }
            ExprKind::Binary(Binary::Eq | Binary::Ne, left, right)
                if left.constant() == Some(0) || right.constant() == Some(0) =>
            {
                self.truth(expr)
            }
            ExprKind::Binary(operator, left, right) => self.compute(expr, *operator, left, right),
            ExprKind::Assign(None, place, value) => self.assign(place, value),
            ExprKind::Assign(_, place, value) => self.update(place, Some(value)),
            ExprKind::Step { place, .. } => self.update(place, None),
            ExprKind::Choice(parts) => self.choose(expr, parts),
            ExprKind::Call(pointer, arguments) => self.call(expr, pointer, arguments),
            ExprKind::Block(body) => self.block(body),
            ExprKind::Unread(_, parts) => self.unread(parts),
            _ => {
                Node::Expr(expr)
                    .parts()
                    .into_iter()
                    .filter_map(Node::expr)
                    .for_each(|part| _ = self.value(part));
                Vec::new()
            }
        }
    }

    /// The parts that a place may be.
    fn place(&mut self, place: &'a Expr) -> Vec<Trace> {
        let home = self.function.home;
        let (outer, inner) = match &place.kind {
            ExprKind::Variable(id) if self.local(place).is_none() && !self.type_of(place).is_const() => {
                let symbol = self.summaries.graph.symbol(home, Named::Variable(*id));
                (vec![Trace::to(Root::Static(symbol))], self.whole(place))
            }
            ExprKind::Deref(pointer) => (self.value(pointer), self.whole(place)),
            ExprKind::Index(pointer, index) => {
                let traces = self.value(pointer);
                self.value(index);
                let is_first = index.constant() == Some(0) && !matches!(pointer.kind, ExprKind::Decay(_));
                (if is_first { traces } else { self.moved(traces) }, self.whole(place))
            }
            ExprKind::Member(whole, position) => (self.place(whole), self.field(whole, *position)),
            ExprKind::Literal(_, value) => {
                value.values().for_each(|value| self.keep_value(value));
                return Vec::new();
            }
            _ => {
                self.value(place);
                return Vec::new();
            }
        };
        outer.iter().map(|trace| trace.with(trace.part.narrowed(&inner))).collect()
    }

    fn whole(&self, place: &Expr) -> Part {
        let typed = &self.function.home.typed;
        let bytes = self.type_of(place).size(&typed.records, typed.pointer_bytes);
        bytes.map_or(Part::ANYWHERE, |bytes| Part { bits: Bits::of_bytes(bytes), ..Part::START })
    }

    /// With the padding after it, so that all the fields of a struct make up the struct.
    fn field(&self, whole: &Expr, position: usize) -> Part {
        let typed = &self.function.home.typed;
        let Some(record) = self.type_of(whole).record_key().and_then(|key| typed.records.get(&key)) else {
            return Part::ANYWHERE;
        };
        let start = |at: usize| {
            record.fields.get(at).map(|it| it.bits.as_ref().map_or(it.offset * 8, |bits| bits.start))
        };
        let field = &record.fields[position];
        let bytes = field.of_type.size(&typed.records, typed.pointer_bytes).filter(|&bytes| bytes > 0);
        let end = match (&field.bits, bytes) {
            (_, None) => None,
            (Some(bits), _) if record.is_union => Some(bits.end),
            (None, Some(bytes)) if record.is_union => Some(Bits::of_bytes(bytes).end),
            _ => start(position + 1).or(record.bytes.map(|bytes| Bits::of_bytes(bytes).end)),
        };
        let bits = Bits { start: start(position).unwrap_or(0), end: end.unwrap_or(u64::MAX) };
        Part {
            bits,
            is_exact: end.is_some(),
            field: Some(field.name.clone()).filter(|name| !name.is_empty()),
        }
    }

    fn local(&self, place: &Expr) -> Option<VariableId> {
        let ExprKind::Variable(id) = place.kind else { return None };
        (self.function.home.typed[id].storage == Storage::Automatic).then_some(id)
    }

    fn traces_in(&self, local: VariableId) -> Vec<Trace> {
        let traces = self.locals.get(&local).into_iter().flatten();
        match self.unsettled.contains(&local) {
            true => traces.map(|trace| Trace { part: trace.part.moved(), ..trace.clone() }).collect(),
            false => traces.cloned().collect(),
        }
    }

    pub fn copy_to(&mut self, local: VariableId, traces: &[Trace]) {
        let known = self.locals.entry(local).or_default();
        // From here on, a test of a parameter says nothing about what callers pass.
        known.iter_mut().for_each(|trace| trace.is_itself = false);
        for trace in traces.iter().filter(|trace| trace.level == Level::Address) {
            let trace =
                trace.with(if known.len() < MOST_TRACES { trace.part.clone() } else { Part::ANYWHERE });
            if !known.contains(&trace) {
                known.push(trace);
                self.copies += 1;
            }
        }
    }

    fn load(&mut self, place: &'a Expr) -> Vec<Trace> {
        if let Some(local) = self.local(place) {
            return self.traces_in(local);
        }
        let mut traces = self.place(place);
        self.summary.reads_elsewhere |= is_elsewhere(place, &traces);
        traces.retain(|trace| trace.level == Level::Address);
        for trace in &mut traces {
            self.read(trace.root, trace.part.clone(), true);
            trace.level = if is_in_array_field(place) { Level::Beyond } else { Level::Contents };
        }
        traces
    }

    /// `counts` is false for a read that a callee was trusted to have prepared.
    pub fn read(&mut self, root: Root, part: Part, counts: bool) {
        let is_first = !self.written.covers(root, part.bits);
        let is_trusted =
            [None, part.field.clone()].into_iter().any(|field| self.trusted.contains(&(root, field)))
                || (!part.is_exact && self.written.touches(root, part.bits));
        let found = self.of(root);
        found.read = true;
        if is_first {
            found.may_read_first = true;
            found.reads_first |= counts && !is_trusted;
            *found.first_reads.entry(part).or_default() |= counts && !is_trusted;
        }
    }

    pub fn write(&mut self, trace: &Trace) {
        let Trace { root, part, level, .. } = trace;
        let found = self.of(*root);
        found.written = true;
        if *level == Level::Address {
            found.written_whole |= part.field.is_none();
            found.fields_written.extend(part.field.clone());
            match part.is_exact {
                true => self.written.add(*root, part.bits),
                false => _ = self.trusted.insert((*root, part.field.clone())),
            }
        }
    }

    fn store(&mut self, place: &Expr, traces: &[Trace]) {
        self.summary.writes_elsewhere |= is_elsewhere(place, traces);
        traces.iter().for_each(|trace| self.write(trace));
    }

    fn assign(&mut self, place: &'a Expr, value: &'a Expr) -> Vec<Trace> {
        let traces = self.value(value);
        if let Some(local) = self.local(place) {
            self.copy_to(local, &traces);
            return traces;
        }
        self.keep(&traces);
        let targets = self.place(place);
        self.store_from(place, &targets, value);
        traces
    }

    fn store_from(&mut self, place: &Expr, targets: &[Trace], value: &Expr) {
        self.store(place, targets);
        let function = self.function;
        let is_field = |trace: &&Trace| trace.level == Level::Address && trace.part.field.is_some();
        for target in targets.iter().filter(is_field).filter(|_| !is_in_array_field(place)) {
            self.of(target.root)
                .stored_parameters
                .extend(value.walk().filter_map(|part| function.parameter_of(part)));
        }
    }

    /// `++`, `+=` and the like. `value` is the right operand.
    fn update(&mut self, place: &'a Expr, value: Option<&'a Expr>) -> Vec<Trace> {
        value.into_iter().for_each(|value| _ = self.value(value));
        if let Some(local) = self.local(place) {
            return self.moved(self.traces_in(local));
        }
        let targets = self.place(place);
        self.summary.reads_elsewhere |= is_elsewhere(place, &targets);
        let own: Vec<_> = targets.iter().filter(|trace| trace.level == Level::Address).collect();
        own.iter().for_each(|trace| self.read(trace.root, trace.part.clone(), true));
        match value {
            Some(value) => self.store_from(place, &targets, value),
            None => self.store(place, &targets),
        }
        own.into_iter().map(|trace| Trace { level: Level::Beyond, ..trace.clone() }).collect()
    }

    fn moved(&mut self, traces: Vec<Trace>) -> Vec<Trace> {
        for trace in traces.iter().filter(|trace| trace.level == Level::Address) {
            self.of(trace.root).indexed |= trace.part.field.is_none();
        }
        traces.iter().map(|trace| trace.with(trace.part.moved())).collect()
    }

    fn compute(&mut self, expr: &Expr, operator: Binary, left: &'a Expr, right: &'a Expr) -> Vec<Trace> {
        let (mut traces, mut second) = (self.value(left), self.value(right));
        if operator == Binary::Comma {
            return second;
        }
        let gives_pointer = self.type_of(expr).pointee().is_some();
        for (traces, operand) in [(&mut traces, left), (&mut second, right)] {
            traces.retain(|trace| trace.level == Level::Address || self.type_of(operand).pointee().is_some());
        }
        match operator {
            Binary::Add | Binary::BitAnd | Binary::BitOr | Binary::BitXor => traces.extend(second),
            Binary::Sub => {}
            _ => return Vec::new(),
        }
        let traces = self.moved(traces);
        // The distance between two pointers is neither of them.
        if !gives_pointer && self.type_of(left).pointee().is_some() { Vec::new() } else { traces }
    }

    fn convert(&mut self, expr: &Expr, operand: &'a Expr) -> Vec<Trace> {
        let (from, to) = (self.type_of(operand), self.type_of(expr));
        if to.number().is_some_and(|number| number.class == NumberClass::Bool) {
            return self.truth(operand);
        }
        let is_same =
            to.pointee().is_some_and(|to| to.is_void() || from.pointee().map(Type::bare) == Some(to.bare()));
        let traces = self.value(operand);
        for trace in traces.iter().filter(|trace| trace.level == Level::Address && trace.part.field.is_none())
        {
            let typed = &self.function.home.typed;
            let record = to.pointee().filter(|to| !is_same && to.record_key().is_some());
            let bytes = record.and_then(|record| record.size(&typed.records, typed.pointer_bytes));
            let found = self.of(trace.root);
            found.recast |= !is_same && !to.is_void();
            found.cast_to.extend(record.map(Type::spelling).zip(bytes));
        }
        traces
    }

    fn truth(&mut self, test: &'a Expr) -> Vec<Trace> {
        let otherwise = self.branch(test);
        self.written.join(otherwise);
        Vec::new()
    }

    fn choose(&mut self, expr: &'a Expr, [test, yes, no]: &'a [Expr; 3]) -> Vec<Trace> {
        let otherwise = self.decide(Node::Expr(expr), test);
        let mut traces = self.value(yes);
        let after = replace(&mut self.written, otherwise);
        traces.extend(self.value(no));
        self.written.join(after);
        traces.iter().map(|trace| trace.with(trace.part.moved())).collect()
    }

    fn block(&mut self, body: &'a [Stmt]) -> Vec<Trace> {
        let Some((last, before)) = body.split_last() else { return Vec::new() };
        before.iter().for_each(|statement| self.statement(statement));
        if let StmtKind::Expr(result) = &last.kind {
            return self.value(result);
        }
        self.statement(last);
        Vec::new()
    }

    /// What has no form of its own may use its operands in any way, or not at all.
    pub fn unread(&mut self, parts: &'a [Expr]) -> Vec<Trace> {
        let before = self.written.clone();
        for part in parts {
            let traces = if part.is_place() { self.update(part, None) } else { self.value(part) };
            self.keep(&traces);
        }
        self.written = before;
        (self.summary.reads_elsewhere, self.summary.writes_elsewhere) = (true, true);
        Vec::new()
    }

    pub fn keep(&mut self, traces: &[Trace]) {
        for trace in traces.iter().filter(|trace| trace.level == Level::Address) {
            self.of(trace.root).escapes = true;
        }
    }

    pub fn keep_value(&mut self, value: &'a Expr) {
        let traces = self.value(value);
        self.keep(&traces);
    }
}

/// Whether a place is behind a pointer that does not lead straight to a root.
fn is_elsewhere(place: &Expr, traces: &[Trace]) -> bool {
    let mut outermost = place;
    loop {
        outermost = match &outermost.kind {
            ExprKind::Member(whole, _) | ExprKind::Decay(whole) => whole,
            ExprKind::Index(array, _) if matches!(array.kind, ExprKind::Decay(_)) => array,
            ExprKind::Index(..) | ExprKind::Deref(_) => {
                return traces.is_empty() || traces.iter().any(|trace| trace.level != Level::Address);
            }
            _ => return false,
        };
    }
}

/// Whether it is in an element of an array that is a field.
fn is_in_array_field(mut place: &Expr) -> bool {
    while let ExprKind::Member(whole, _) = &place.kind {
        place = whole;
    }
    let ExprKind::Index(pointer, _) = &place.kind else { return false };
    matches!(&pointer.kind, ExprKind::Decay(array) if matches!(array.kind, ExprKind::Member(..)))
}
