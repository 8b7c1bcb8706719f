//! Sends each access that may be to a device's register through the runtime, which draws what a read gives.

use super::Wrap;
use crate::harness::sites::{Role, Sites};
use crate::harness::tape::Kind;
use crate::source::devices::{Access, accesses};
use crate::source::translation::Function;
use crate::source::typed::{Expr, ExprKind, Typed};

/// As `runtime/registers.c` has them.
const READS: u8 = 1;
const IS_FIXED: u8 = 2;

pub(super) fn watches(function: Function<'_>, sites: &mut Sites) -> Vec<Wrap> {
    accesses(function).filter_map(|access| watch(&function.home.typed, &access, sites)).collect()
}

fn watch(typed: &Typed, &Access { place, reads, is_fixed }: &Access<'_>, sites: &mut Sites) -> Option<Wrap> {
    let of_type = &typed[place.of_type];
    let bytes = of_type.number()?.bytes;
    let (whole, offset) = addressable(typed, place, bytes)?;
    // To write some bits, the processor reads their word.
    let reads = reads || !std::ptr::eq(whole, place);
    let kind = match bytes {
        1 => Kind::U8,
        2 => Kind::U16,
        4 => Kind::U32,
        _ => Kind::U64,
    };
    let site = if reads {
        sites.add(Role::Register, &name(typed, place), &of_type.writable(), kind, 0).site
    } else {
        0
    };
    let how = u8::from(reads) * READS + u8::from(is_fixed) * IS_FIXED;
    let moved = format!(
        "); (__typeof__(__disprove_at))__disprove_register({site}, __disprove_at, {offset}, {bytes}, {how}); }})"
    );
    Some(match &whole.kind {
        // In `p->bits` there is no text for `*p`.
        ExprKind::Deref(pointer) if !std::ptr::eq(whole, place) => {
            Wrap::around(&pointer.range, "({ __auto_type __disprove_at = (", moved)
        }
        _ => Wrap::around(&whole.range, "(*({ __auto_type __disprove_at = &(", moved + ")").innermost(),
    })
}

/// The place, or for a bit-field the nearest struct that has a name, with the offset of the field's word in it.
fn addressable<'a>(typed: &Typed, place: &'a Expr, bytes: u64) -> Option<(&'a Expr, u64)> {
    let ExprKind::Member(outer, position) = &place.kind else { return Some((place, 0)) };
    let Some(bits) = &typed.field(outer, *position)?.bits else { return Some((place, 0)) };
    let (mut whole, mut offset) = (&**outer, bits.start / 8 / bytes * bytes);
    while let ExprKind::Member(outer, position) = &whole.kind
        && let Some(field) = typed.field(outer, *position).filter(|field| field.name.is_empty())
    {
        (whole, offset) = (outer, offset + field.offset);
    }
    Some((whole, offset))
}

fn name(typed: &Typed, place: &Expr) -> String {
    let named = place.path().find_map(|part| match &part.kind {
        ExprKind::Member(whole, position) => {
            typed.field(whole, *position).filter(|it| it.bits.is_none() && !it.name.is_empty())
        }
        _ => None,
    });
    named.map_or("the register".into(), |field| field.name.clone())
}
