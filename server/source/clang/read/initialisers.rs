//! Initial values. libclang shows a list as it was written, so designators and missing braces are resolved here.

use std::collections::BTreeMap;

use clang_sys::*;

use super::Reader;
use crate::source::clang::cursor::Cursor;
use crate::source::typed::{Expr, ExprKind, Initialiser, TypeId};
use crate::source::types::Type;

/// How many elements `[first ... last]` may name.
const WIDEST_RANGE: i128 = 1 << 16;

/// The indices and positions that lead from the whole object to a part.
type Path = Vec<u64>;

impl<'u> Reader<'u> {
    pub(super) fn initialiser(&mut self, of_type: TypeId, cursor: Cursor<'u>) -> Initialiser {
        let whole = self.typed[of_type].clone();
        let read = match cursor.kind() {
            CXCursor_InitListExpr => self.list(&whole, cursor),
            _ => {
                let value = self.value(cursor);
                Some(Initialiser::Value(self.fitted(&whole, value).unwrap_or_else(|value| value)))
            }
        };
        read.unwrap_or_else(|| {
            let kind = ExprKind::Unread("this list of initial values".into(), self.unread_parts(cursor));
            Initialiser::Value(Expr { kind, of_type, range: cursor.range() })
        })
    }

    fn list(&mut self, whole: &Type, cursor: Cursor<'u>) -> Option<Initialiser> {
        let mut result = Initialiser::Parts(BTreeMap::new());
        let mut next = Some(self.next_part(whole, None).into_iter().collect::<Path>());
        for (position, item) in cursor.operands().into_iter().enumerate() {
            let children = item.children();
            let is_designated = item.kind() == CXCursor_UnexposedExpr && item.of_type().kind() == CXType_Void;
            let (mut paths, item) = match children.split_last().filter(|_| is_designated) {
                Some((&value, designators)) => (self.designated(whole, designators)?, value),
                None => (vec![next?], item),
            };
            let mut part = self.type_at(whole, paths.first()?)?;
            let value = if item.kind() == CXCursor_InitListExpr {
                self.nested(item, |this| this.list(&part, item))??
            } else {
                let mut value = self.value(item);
                // The braces around a string are optional.
                if position == 0 && !is_designated && matches!(whole.bare(), Type::Array(..)) {
                    value = match self.fitted(whole, value) {
                        Ok(string) => return Some(Initialiser::Value(string)),
                        Err(value) => value,
                    };
                }
                loop {
                    value = match self.fitted(&part, value) {
                        Ok(value) => break Initialiser::Value(value),
                        Err(value) => value,
                    };
                    let first = self.next_part(&part, None)?;
                    part = self.type_at(&part, &[first])?;
                    paths.iter_mut().for_each(|path| path.push(first));
                }
            };
            if paths.len() > 1 && value.values().any(Expr::has_effects) {
                return None;
            }
            let last = paths.pop()?;
            paths.iter().try_for_each(|path| self.set(&mut result, whole, path, value.clone()))?;
            self.set(&mut result, whole, &last, value)?;
            next = self.after(whole, last);
        }
        Some(result)
    }

    /// The value, if it initialises all of an object of this type and not just its first part.
    fn fitted(&self, of_type: &Type, value: Expr) -> Result<Expr, Expr> {
        match (of_type.bare(), &value.unconverted().kind) {
            (Type::Array(element, _), ExprKind::Decay(array))
                if element.number().is_some() && matches!(array.kind, ExprKind::String(_)) =>
            {
                Ok((**array).clone())
            }
            // A wide string fills an array too.
            (Type::Array(..), ExprKind::Unread(..)) => Ok(value),
            (Type::Array(..), _) => Err(value),
            (Type::Record(key, _), _) if self.typed[value.of_type].record_key() != Some(*key) => Err(value),
            _ => Ok(value),
        }
    }

    fn designated(&mut self, whole: &Type, mut designators: &[Cursor<'u>]) -> Option<Vec<Path>> {
        let mut paths = vec![Path::new()];
        while let Some((first, rest)) = designators.split_first() {
            designators = rest;
            if first.kind() == CXCursor_MemberRef {
                let steps = self.path_to(&self.type_at(whole, paths.first()?)?, first.referenced()?)?;
                paths.iter_mut().for_each(|path| path.extend(steps.iter().map(|&step| step as u64)));
                continue;
            }
            let is_range = |last: &&Cursor<'u>| {
                self.code
                    .get(first.range().end..last.range().start)
                    .is_some_and(|between| between.contains("..."))
            };
            let last = rest.first().filter(is_range).inspect(|_| designators = &rest[1..]).unwrap_or(first);
            let indices = first.integer()?..=last.integer()?;
            if (indices.end() - indices.start()) * paths.len() as i128 > WIDEST_RANGE {
                return None;
            }
            let extended = |path: &Path| {
                indices.clone().map(|index| [&path[..], &[index as u64]].concat()).collect::<Vec<_>>()
            };
            paths = paths.iter().flat_map(extended).collect();
        }
        Some(paths)
    }

    fn type_at(&self, whole: &Type, path: &[u64]) -> Option<Type> {
        let part = path.iter().try_fold(whole, |outer, &step| match outer.bare() {
            Type::Array(element, length) => length.is_none_or(|length| step < length).then_some(&**element),
            Type::Record(key, _) => Some(&self.typed.records[key].fields.get(step as usize)?.of_type),
            _ => None,
        });
        part.cloned()
    }

    /// The first part of an array or a record, or the one after `previous`.
    fn next_part(&self, whole: &Type, previous: Option<u64>) -> Option<u64> {
        let from = previous.map_or(0, |previous| previous + 1);
        match whole.bare() {
            Type::Array(_, length) => length.is_none_or(|length| from < length).then_some(from),
            Type::Record(key, _) => {
                let record =
                    Some(&self.typed.records[key]).filter(|record| !record.is_union || previous.is_none())?;
                let mut fields = record.fields.iter().zip(0..).skip(from as usize);
                fields.find(|(field, _)| !field.is_padding()).map(|(_, position)| position)
            }
            _ => None,
        }
    }

    fn after(&self, whole: &Type, mut path: Path) -> Option<Path> {
        loop {
            let last = path.pop()?;
            if let Some(next) = self.next_part(&self.type_at(whole, &path)?, Some(last)) {
                path.push(next);
                return Some(path);
            }
        }
    }

    /// `None` where compilers differ on what an earlier value leaves behind.
    fn set(&self, target: &mut Initialiser, whole: &Type, path: &[u64], value: Initialiser) -> Option<()> {
        let Some((step, rest)) = path.split_first() else {
            let is_harmless = !target.values().any(Expr::has_effects);
            *target = value;
            return is_harmless.then_some(());
        };
        let Initialiser::Parts(parts) = target else { return None };
        let is_union = whole.record_key().is_some_and(|key| self.typed.records[&key].is_union);
        if is_union && parts.keys().any(|other| other != step) {
            return None;
        }
        let part = parts.entry(*step).or_insert_with(|| Initialiser::Parts(BTreeMap::new()));
        self.set(part, &self.type_at(whole, &[*step])?, rest, value)
    }
}
