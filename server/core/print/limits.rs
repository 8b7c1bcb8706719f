//! CBMC checks a pointer only against its whole object. So each also carries the offsets of the field or row that it
//! was taken from: in two more variables, or, while it is in memory, by being the one pointer that is watched.

use super::cbmc::Cbmc;
use super::{Printer, put};
use crate::core::{Expr, Function, FunctionId, Kind, Place, Step, Stmt, Type, Var};

/// The lowest offset and the one past the highest, as C.
type Limits = [String; 2];

fn offset(pointer: &str) -> String {
    format!("((long long)__CPROVER_POINTER_OFFSET({pointer}))")
}

impl Printer<'_, Cbmc<'_>> {
    fn whole_object(&self) -> Limits {
        ["0".into(), format!("{}LL", self.dialect.largest)]
    }

    pub(super) fn limits_of_variable(&self, var: Var) -> Option<Limits> {
        let variable = &self.core.variables[var];
        let has_own = self.dialect.has_limits && variable.of == Type::Pointer && !variable.is_addressed;
        has_own.then(|| ["low", "high"].map(|end| format!("{end}_{}", self.name(var))))
    }

    fn limits_of_place(&self, place: &Place) -> Option<Limits> {
        if let Step::Variable(var) = place.step() { self.limits_of_variable(*var) } else { None }
    }

    fn limits(&mut self, pointer: &Expr) -> Limits {
        let whole = self.whole_object();
        match pointer.kind() {
            Kind::Load(place) => self.limits_of_place(place).unwrap_or_else(|| {
                let is_watched = format!("{} == a_stored", self.place(place));
                [
                    format!("({is_watched} ? a_stored_low : 0)"),
                    format!("({is_watched} ? a_stored_high : {})", whole[1]),
                ]
            }),
            Kind::Address(place) => {
                let outer = place
                    .operands()
                    .last()
                    .filter(|_| place.root().is_none())
                    .map(|pointer| self.limits(pointer));
                let Some(part) = place.enclosure() else { return outer.unwrap_or(whole) };
                let low = offset(&self.address(part));
                let high = self
                    .core
                    .bytes_of(part.of())
                    .map_or(whole[1].clone(), |bytes| format!("({low} + {bytes}LL)"));
                let Some([least, most]) = outer else { return [low, high] };
                [
                    format!("({low} < {least} ? {least} : {low})"),
                    format!("({high} > {most} ? {most} : {high})"),
                ]
            }
            Kind::Offset(start, ..) => self.limits(start),
            Kind::Choice(test, yes, no) => {
                let (test, yes, no) = (self.value(test), self.limits(yes), self.limits(no));
                [0, 1].map(|end| format!("({test} ? {} : {})", yes[end], no[end]))
            }
            _ => whole,
        }
    }

    /// That `bytes` from `start` on are in what `pointer` may reach, if limits are being tested and it has any.
    pub(super) fn within_limits(&mut self, pointer: &Expr, start: &str, bytes: &str) -> Option<String> {
        let [low, high] = self
            .dialect
            .tests_limits
            .then(|| self.limits(pointer))
            .filter(|limits| *limits != self.whole_object())?;
        Some(format!("({low} <= {0} && {0} + (long long){bytes} <= {high})", offset(start)))
    }

    fn set_limits(&mut self, names: Option<Limits>, [low, high]: &Limits) {
        names.into_iter().for_each(|[first, second]| put!(self, " {first} = {low}; {second} = {high};"));
    }

    pub(super) fn lift_limits(&mut self, var: Var) {
        self.set_limits(self.limits_of_variable(var), &self.whole_object());
    }

    /// Returns false if it is a plain store.
    pub(super) fn store_with_limits(&mut self, place: &Place, value: &Expr) -> bool {
        if !self.dialect.has_limits || *value.of() != Type::Pointer {
            return false;
        }
        let (limits, kept) = (self.limits(value), ["low".into(), "high".into()]);
        put!(self, " {{ long long low = {}, high = {};", limits[0], limits[1]);
        if self.limits_of_place(place).is_none() && limits != self.whole_object() {
            put!(
                self,
                " if (nondet_choice()) a_stored = {}, a_stored_low = low, a_stored_high = high;",
                self.value(value)
            );
        }
        self.statement(&Stmt::Store(place.clone(), value.clone()));
        self.set_limits(self.limits_of_place(place), &kept);
        put!(self, " }}");
        true
    }

    pub(super) fn call_with_limits(&mut self, function: FunctionId, arguments: &[Expr], result: Option<Var>) {
        let mut all = Vec::new();
        for (argument, &parameter) in arguments.iter().zip(&self.core.functions[function].parameters) {
            all.push(self.value(argument));
            all.extend(
                self.limits_of_variable(parameter).map(|_| self.limits(argument)).into_iter().flatten(),
            );
        }
        self.call(function, &all, result);
        self.set_limits(result.and_then(|result| self.limits_of_variable(result)), &returned());
    }

    pub(super) fn return_limits(&mut self, function: &Function) {
        if let Some(limits) = function.result.and_then(|result| self.limits_of_variable(result)) {
            self.set_limits(Some(returned()), &limits);
        }
    }
}

fn returned() -> Limits {
    ["returned_low".into(), "returned_high".into()]
}
