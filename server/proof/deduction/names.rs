//! Writes terms and the core's expressions in the user's names, for a reader. Nothing is concluded from these.

use std::collections::HashMap;

use super::lasting::WILD;
use super::logic::{Function, Node, Term, Terms};
use super::run::Run;
use super::values::Value;
use crate::core::{Core, Expr, Kind, Place, Step, Type};

#[derive(Clone, Debug)]
pub enum Name {
    Text(String),
    Place(Place),
    /// A function of a pointer, such as its offset.
    Of(&'static str, Place),
    /// How far a pointer has moved in a loop, in steps of so many bytes.
    Strides(Place, i128),
    /// A byte of an object.
    Element(String, Term),
    /// A pointer, and what each value of the slot from 0 on says that it is.
    Kinds(String, Vec<String>),
}

impl Run<'_> {
    /// An unknown keeps the first name that it gets.
    pub fn name(&mut self, value: &Value, name: impl FnOnce() -> Name) {
        if let &Value::Number(term) = value
            && matches!(self.terms[term], Node::Symbol(..) | Node::Cell(..))
            && !self.names.contains_key(&term)
            && let name = name()
            && !matches!(&name, Name::Place(place) if written_place(self.core, place).is_none())
        {
            self.names.insert(term, name);
        }
    }
}

/// `None` if it holds a temporary.
pub fn written_place(core: &Core, place: &Place) -> Option<String> {
    Some(match place.step() {
        Step::Variable(var) => Some(core.variables[*var].name.clone()).filter(|name| !name.is_empty())?,
        Step::Deref(pointer) => match pointer.kind() {
            Kind::Offset(start, by, _) => format!("{}[{}]", written(core, start)?, written(core, by)?),
            _ => format!("*{}", written(core, pointer)?),
        },
        Step::Field(whole, index) => {
            let Type::Record(record) = whole.of() else { return None };
            let (outer, name) = (written_place(core, whole)?, &record.fields[*index].name);
            match outer.strip_prefix('*') {
                _ if name.is_empty() => outer,
                Some(pointer) => format!("{pointer}->{name}"),
                None => format!("{outer}.{name}"),
            }
        }
        Step::Element(array, index) => format!("{}[{}]", written_place(core, array)?, written(core, index)?),
    })
}

/// `None` if it is not plain enough to be worth reading.
pub fn written(core: &Core, expr: &Expr) -> Option<String> {
    let operand = |it: &Expr| {
        let mut inner = it;
        while let Kind::Cast(next) = inner.kind() {
            inner = next;
        }
        written(core, it)
            .map(|text| if matches!(inner.kind(), Kind::Binary(..)) { format!("({text})") } else { text })
    };
    match expr.kind() {
        Kind::Number(_) => expr.constant().map(|value| value.to_string()),
        Kind::Load(place) => written_place(core, place),
        Kind::Address(place) => match place.step() {
            Step::Element(array, index) if index.constant() == Some(0) => written_place(core, array),
            _ => Some(format!("&{}", written_place(core, place)?)),
        },
        Kind::Cast(inner) => written(core, inner),
        Kind::Offset(start, by, _) => Some(format!("{} + {}", written(core, start)?, operand(by)?)),
        Kind::Binary(op, left, right) if !op.tests_overflow() && matches!(left.of(), Type::Scalar(_)) => {
            Some(format!("{} {} {}", operand(left)?, op.symbol(left.scalar()), operand(right)?))
        }
        _ => None,
    }
}

pub struct Writer<'a> {
    pub core: &'a Core,
    pub terms: &'a Terms,
    pub names: &'a HashMap<Term, Name>,
}

impl Writer<'_> {
    fn named(&self, name: &Name) -> String {
        let place = |place: &Place| written_place(self.core, place).unwrap_or_else(|| "a temporary".into());
        match name {
            Name::Text(text) | Name::Kinds(text, _) => text.clone(),
            Name::Place(own) => place(own),
            Name::Of(what, own) => format!("{what}({})", place(own)),
            Name::Strides(own, bytes) => {
                format!("((\\offset({0}) - \\at(\\offset({0}), LoopEntry)) / {bytes})", place(own))
            }
            Name::Element(object, index) => format!("\\base_addr({object})[{}]", self.text(*index)),
        }
    }

    fn sum(&self, parts: impl Iterator<Item = (Term, i128)>, constant: i128) -> String {
        let mut text = String::new();
        let parts = parts.map(|(part, factor)| match factor.abs() {
            1 => (factor, self.text(part)),
            size => (factor, format!("{size} * {}", self.text(part))),
        });
        for (sign, part) in parts.chain((constant != 0).then(|| (constant, constant.abs().to_string()))) {
            text += match (text.is_empty(), sign < 0) {
                (true, is_negative) => ["", "-"][usize::from(is_negative)],
                (false, is_negative) => [" + ", " - "][usize::from(is_negative)],
            };
            text += &part;
        }
        if text.is_empty() { "0".into() } else { text }
    }

    /// That `sign * form <= most`.
    fn comparison(&self, form: Term, sign: i128, most: i128) -> String {
        let (parts, _) = self.terms.parts(form);
        let side = |wanted: i128| {
            parts.iter().filter(move |it| it.1.signum() * sign == wanted).map(|it| (it.0, it.1.abs()))
        };
        match (side(1).count(), side(-1).count(), most) {
            (0, ..) => format!("{} >= {}", self.sum(side(-1), 0), -most),
            (_, 1.., -1) => format!("{} < {}", self.sum(side(1), 0), self.sum(side(-1), 0)),
            _ => format!("{} <= {}", self.sum(side(1), 0), self.sum(side(-1), most)),
        }
    }

    /// For truths that are all about one pointer's kind: that pointer, and the kinds that they leave.
    pub fn kinds(&self, symbol: Term, is_left: impl Fn(i128) -> bool) -> Option<String> {
        let Name::Kinds(name, kinds) = self.names.get(&symbol)? else { return None };
        let listed = |wanted: bool| {
            (0..)
                .zip(kinds)
                .filter(|(code, _)| is_left(*code) == wanted)
                .map(|it| it.1.as_str())
                .collect::<Vec<_>>()
        };
        Some(match is_left(WILD) {
            true => format!("{name} is not {}", listed(false).join(" or ")),
            false => format!("{name} is {}", listed(true).join(" or ")),
        })
    }

    pub fn text(&self, term: Term) -> String {
        let list = |parts: &[Term], separator: &str, text: &dyn Fn(Term) -> String| {
            let all: Vec<String> = parts.iter().take(6).map(|&part| text(part)).collect();
            all.iter()
                .map(|it| if it.contains("&&") || it.contains("||") { format!("({it})") } else { it.clone() })
                .collect::<Vec<_>>()
                .join(separator)
        };
        if let Some(name) = self.names.get(&term) {
            return self.named(name);
        }
        match self.terms[term] {
            Node::Flag(number) | Node::Symbol(number, _) | Node::Cell(number, ..) => format!("value{number}"),
            Node::AtMost(form, most) => self.comparison(form, 1, most),
            Node::Not(inner) => self.denial(inner),
            Node::All(ref parts) => list(parts, " && ", &|part| self.text(part)),
            Node::Sum(ref parts, constant) => self.sum(parts.iter().copied(), constant),
            Node::Choice(..) if self.size(term, &mut 40).is_none() => {
                format!("value{}", self.terms.age(term))
            }
            Node::Choice(test, yes, no) => {
                format!("({} ? {} : {})", self.text(test), self.text(yes), self.text(no))
            }
            Node::Wrap(value, to) => format!("({}){}", to.name(), self.operand(value)),
            Node::Quotient(value, by) => format!("({} / {by})", self.operand(value)),
            Node::Remainder(value, by) => format!("({} % {by})", self.operand(value)),
            Node::Apply(function, left, right) => {
                let sign = [
                    (Function::Product, "*"),
                    (Function::Quotient, "/"),
                    (Function::And, "&"),
                    (Function::Or, "|"),
                ];
                let sign = sign.iter().find(|it| it.0 == function).map_or("^", |it| it.1);
                format!("({} {sign} {})", self.operand(left), self.operand(right))
            }
        }
    }

    /// `None` once it has more nodes than are left, when it is written out.
    pub fn size(&self, term: Term, left: &mut usize) -> Option<()> {
        *left = left.checked_sub(1)?;
        let operands = if self.names.contains_key(&term) { Vec::new() } else { self.terms[term].operands() };
        operands.into_iter().try_for_each(|operand| self.size(operand, left))
    }

    fn operand(&self, term: Term) -> String {
        match self.terms[term] {
            _ if self.size(term, &mut 40).is_none() => format!("value{}", self.terms.age(term)),
            Node::Sum(ref parts, _) if !parts.is_empty() => format!("({})", self.text(term)),
            _ => self.text(term),
        }
    }

    fn denial(&self, truth: Term) -> String {
        match self.terms[truth] {
            Node::AtMost(form, most) => self.comparison(form, -1, -most - 1),
            Node::Not(inner) => self.text(inner),
            Node::All(ref parts) => {
                parts.iter().map(|&part| self.denial(part)).collect::<Vec<_>>().join(" || ")
            }
            _ => format!("!{}", self.text(truth)),
        }
    }
}
