//! Where what two runs showed differs. Only a value that both versions have, under one name, is compared.

use std::collections::HashMap;
use std::mem::{Discriminant, discriminant};

use crate::replay::{Moment, Record, Seen, Shown, UNKNOWN_BYTE};
use crate::source::c_text::string_literal;

/// Of the bytes on each side of the first that differs.
const CONTEXT: usize = 24;

/// One thing that differs.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Gap {
    /// `result`, `stdout`, `ending`, or a place such as `queue->count`.
    pub what: String,
    pub old: String,
    pub new: String,
    /// It was there before the entry was called.
    #[serde(skip)]
    pub is_earlier: bool,
}

/// A place, in the so-many-th showing of its moment.
type Key<'a> = (Moment, usize, &'a str, Discriminant<Seen<'a>>);

#[derive(Default)]
struct Sorted<'a> {
    values: Vec<(Key<'a>, Seen<'a>)>,
    /// Of the earlier calls, and of the entry.
    outputs: [Vec<u8>; 2],
}

fn sorted(shown: &Shown) -> Sorted<'_> {
    let (mut sorted, mut moment, mut calls) = (Sorted::default(), Moment::AfterEarlierCall, 0);
    for record in shown.records() {
        match record {
            Record::Moment(next) => (moment, calls) = (next, calls + 1),
            Record::Output(bytes) => {
                sorted.outputs[usize::from(moment != Moment::AfterEarlierCall)].extend(bytes)
            }
            Record::Value(path, seen) => {
                sorted.values.push(((moment, calls, path, discriminant(&seen)), seen))
            }
        }
    }
    sorted
}

/// The result comes first.
pub fn gaps(old: &Shown, new: &Shown) -> Vec<Gap> {
    if old == new {
        return Vec::new();
    }
    let is_whole = !old.is_cut_short && !new.is_cut_short;
    let (old, new) = (sorted(old), sorted(new));
    let now: HashMap<_, _> = new.values.into_iter().collect();
    let mut gaps = Vec::new();
    for (key @ (moment, _, path, _), before) in &old.values {
        if let Some((old, new)) = now.get(key).and_then(|after| differing(before, after)) {
            gaps.push(Gap { what: (*path).into(), old, new, is_earlier: *moment != Moment::AfterEntry });
        }
    }
    for (position, (old, new)) in old.outputs.iter().zip(&new.outputs).enumerate() {
        let shared = old.iter().zip(new).take_while(|(old, new)| old == new).count();
        if old != new && (is_whole || shared < old.len().min(new.len())) {
            let (old, new) = (around(old, shared), around(new, shared));
            gaps.push(Gap { what: "stdout".into(), old, new, is_earlier: position == 0 });
        }
    }
    gaps.sort_by_key(|gap| (!gap.is_earlier, !gap.what.starts_with("result")));
    gaps
}

fn differing(old: &Seen<'_>, new: &Seen<'_>) -> Option<(String, String)> {
    match (*old, *new) {
        (Seen::Integer(old), Seen::Integer(new)) if old != new => Some((old.to_string(), new.to_string())),
        (Seen::Float(old), Seen::Float(new))
            if old.to_bits() != new.to_bits() && !(old.is_nan() && new.is_nan()) =>
        {
            Some((format!("{old:?}"), format!("{new:?}")))
        }
        (Seen::Pointer(old), Seen::Pointer(new)) if old != new => Some((old.into(), new.into())),
        // How much room lies behind the bytes is no part of their value.
        (Seen::Bytes(old), Seen::Bytes(new)) => {
            let differ = |(old, new): (&u8, &u8)| old != new && *old != UNKNOWN_BYTE && *new != UNKNOWN_BYTE;
            let first = old.iter().zip(new).position(differ)?;
            Some((around(old, first), around(new, first)))
        }
        _ => None,
    }
}

/// The bytes near a position, without the zeros at their end.
fn around(bytes: &[u8], at: usize) -> String {
    let length = bytes.iter().rposition(|&byte| byte != 0 && byte != UNKNOWN_BYTE).map_or(0, |last| last + 1);
    let (start, end) = (at.saturating_sub(CONTEXT), (at + CONTEXT).min(length.max(at)));
    let before = if start > 0 { format!("[{start}…] ") } else { String::new() };
    format!("{before}{}{}", string_literal(&bytes[start..end]), if end < length { "…" } else { "" })
}
