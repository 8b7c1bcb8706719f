//! Machine numbers as terms. A value is within its type on each path that computes it, whatever its term's range says.
//!
//! A float is a key that keeps its order, and is above that of infinity for a NaN. Arithmetic on floats gives any value.

use std::collections::BTreeSet;

use super::logic::{Function, Range, Term, Terms};
use crate::core::{Op, Scalar};

const INFINITY: i128 = 0x7ff << 52;
/// A mask with more runs of ones is not taken apart.
const MOST_RUNS: u32 = 4;
const MOST_LIMITS: usize = 6;

/// What a variable of the type may hold.
pub fn values_of(scalar: Scalar) -> Range {
    if scalar.is_float() { Range::new(-INFINITY, INFINITY + 1) } else { Range::of(scalar) }
}

pub fn float_key(value: f64) -> i128 {
    let magnitude = i128::from(value.abs().to_bits());
    if value.is_nan() {
        INFINITY + 1
    } else if value < 0.0 {
        -magnitude
    } else {
        magnitude
    }
}

impl Terms {
    pub fn is_true(&mut self, value: Term) -> Term {
        let is_zero = self.is(value, 0);
        self.not(is_zero)
    }

    pub(super) fn fits(&mut self, value: Term, scalar: Scalar) -> Term {
        self.between(scalar.least(), value, scalar.most())
    }

    pub(super) fn lesser(&mut self, one: Term, other: Term) -> Term {
        let is_first = self.at_most(one, other);
        self.choice(is_first, one, other)
    }

    pub(super) fn compare(&mut self, op: Op, scalar: Scalar, left: Term, right: Term) -> Term {
        let mut all = vec![match op {
            Op::Eq => self.equal(left, right),
            Op::Lt => self.less(left, right),
            _ => self.at_most(left, right),
        }];
        if scalar.is_float() {
            all.extend([left, right].map(|key| self.between(-INFINITY, key, INFINITY)));
        }
        self.all(&all)
    }

    /// A conversion to a float.
    pub(super) fn convert_float(&mut self, value: Term, from: Scalar, to: Scalar) -> Term {
        let key =
            |integer: i128| float_key(if to.bits() == 32 { (integer as f32).into() } else { integer as f64 });
        match (from.is_float(), to.is_float(), self.constant(value)) {
            (true, true, _) if from.bits() <= to.bits() => value,
            (false, _, Some(known)) => self.number(key(known)),
            (false, ..) => self.symbol(Range::new(key(from.least()), key(from.most().max(255)))),
            _ => self.symbol(values_of(to)),
        }
    }

    /// A float as an integer that it fits. All that is known is on which side of each limit it lies.
    pub(super) fn truncate(&mut self, key: Term, limits: &BTreeSet<i128>, to: Scalar) -> Term {
        let mut result = self.symbol(values_of(to));
        for &limit in limits.iter().take(MOST_LIMITS) {
            let whole = f64::from_bits(limit.unsigned_abs() as u64) as i128 * limit.signum();
            if limit.abs() < INFINITY && (to.least()..=to.most()).contains(&whole) {
                let (limit, whole) = (self.number(limit), self.number(whole));
                let (is_lower, is_higher) = (self.less(key, limit), self.less(limit, key));
                let (lower, is_low) = (self.lesser(result, whole), self.at_most(result, whole));
                let higher = self.choice(is_low, whole, result);
                let not_lower = self.choice(is_higher, higher, whole);
                result = self.choice(is_lower, lower, not_lower);
            }
        }
        result
    }

    /// Rounds towards zero.
    pub(super) fn divide(&mut self, op: Op, is_signed: bool, left: Term, right: Term) -> Term {
        let Some(by) = self.constant(right).filter(|&by| by > 0) else {
            let quotient = self.apply(Function::Quotient, left, right);
            let product = self.product(quotient, right);
            return if op == Op::Div { quotient } else { self.subtract(left, product) };
        };
        let rounded =
            |this: &mut Self, it| if op == Op::Div { this.quotient(it, by) } else { this.remainder(it, by) };
        let (plain, opposite) = (rounded(self, left), self.times(left, -1));
        if !is_signed || self.divisor(left) % by == 0 {
            return plain;
        }
        let (is_natural, mirrored) = (self.limit(opposite), rounded(self, opposite));
        let mirrored = self.times(mirrored, -1);
        self.choice(is_natural, plain, mirrored)
    }

    fn mask(&mut self, scalar: Scalar, value: Term, mask: i128) -> Term {
        if mask < 0 {
            let cleared = self.mask(scalar, value, !mask);
            return self.subtract(value, cleared);
        } else if (mask & !(mask << 1)).count_ones() > MOST_RUNS {
            let mask = self.number(mask);
            return self.apply(Function::And, value, mask);
        }
        let (mut rest, mut runs) = (mask, Vec::new());
        while rest != 0 {
            let start = rest.trailing_zeros();
            let length = (rest >> start).trailing_ones();
            let high = self.quotient(value, 1 << start);
            let is_top =
                start + length == scalar.bits() && !self.range(value).is_within(0, scalar.most() / 2);
            runs.push((if is_top { high } else { self.remainder(high, 1 << length) }, 1 << start));
            rest &= -1 << (start + length);
        }
        self.sum(&runs, 0)
    }

    fn bitwise(&mut self, op: Op, scalar: Scalar, left: Term, right: Term) -> Term {
        for (value, other) in [(left, right), (right, left)] {
            if let Some(bits) = self.constant(other) {
                let (inside, outside) =
                    (self.mask(scalar, value, bits), self.mask(scalar, value, scalar.wrap(!bits)));
                return match op {
                    Op::And => inside,
                    Op::Or => self.plus(outside, bits),
                    _ => self.sum(&[(outside, 1), (inside, -1)], bits),
                };
            }
            let clear_bits = self.divisor(value).trailing_zeros().min(64);
            if op != Op::And && self.range(other).is_within(0, (1 << clear_bits) - 1) {
                return self.add(value, other);
            }
        }
        let function = match op {
            Op::And => Function::And,
            Op::Or => Function::Or,
            _ => Function::Xor,
        };
        self.apply(function, left, right)
    }

    fn shift(&mut self, op: Op, scalar: Scalar, value: Term, by: Term) -> Term {
        let last = i128::from(scalar.bits()) - 1;
        let shifted = |this: &mut Self, value: Term, by: i128| {
            let power = this.number(1 << by);
            if op == Op::Shl { this.product(value, power) } else { this.quotient(value, 1 << by) }
        };
        if let Some(by) = self.constant(by).filter(|by| (0..=last).contains(by)) {
            return shifted(self, value, by);
        }
        let (least, most) = self.range(by).both().unwrap_or((0, last));
        let (least, most) = (least.clamp(0, last), most.clamp(0, last));
        // A shift that is out of range has failed its check.
        let table = |this: &mut Self, value: Term| {
            (least..most).rev().fold(shifted(this, value, most), |further, step| {
                let (is_it, result) = (this.between(least, by, step), shifted(this, value, step));
                this.choice(is_it, result, further)
            })
        };
        match op {
            _ if self.constant(value).is_some() => table(self, value),
            Op::Shl => {
                let one = self.number(1);
                let power = table(self, one);
                self.apply(Function::Product, value, power)
            }
            _ => {
                // It lies between the value and 0, or -1 for a negative one.
                let (some, zero) = (self.symbol(Range::new(0, scalar.most())), self.number(0));
                let (is_negative, below) = (self.less(value, zero), self.sum(&[(value, -1)], -1));
                let (natural, negative) = (self.lesser(some, value), self.lesser(some, below));
                let negative = self.sum(&[(negative, -1)], -1);
                if scalar.is_signed() { self.choice(is_negative, negative, natural) } else { natural }
            }
        }
    }

    /// The result before it wraps, and whether it may have to.
    pub(super) fn exact(&mut self, op: Op, scalar: Scalar, left: Term, right: Term) -> (Term, bool) {
        match op {
            Op::Add | Op::AddOverflows => (self.add(left, right), true),
            Op::Sub | Op::SubOverflows => (self.subtract(left, right), true),
            Op::Mul | Op::MulOverflows => (self.product(left, right), true),
            // The one division that overflows has failed its check.
            Op::Div | Op::Rem => (self.divide(op, scalar.is_signed(), left, right), false),
            Op::And | Op::Or | Op::Xor => (self.bitwise(op, scalar, left, right), false),
            Op::Shl | Op::Shr => (self.shift(op, scalar, left, right), op == Op::Shl),
            Op::Eq | Op::Lt | Op::Le => unreachable!("a comparison is a truth"),
        }
    }
}
