//! `=`, the compound assignments, `++` and `--`.

use tree_sitter::Node;

use super::super::expr::Expr;
use super::super::scalar::Scalar;
use super::order::{Effects, require_independent};
use super::places::Value;
use super::{Lowered, Lowering, decline, field, unlisted};
use crate::source::syntax::descendants;

impl<'a> Lowering<'a> {
    pub(super) fn assignment(&mut self, operator: &str, is_used: bool, node: Node<'a>) -> Lowered<Value> {
        let source = node.child_by_field_name("right");
        let target = field(node, if source.is_some() { "left" } else { "argument" })?;
        let arithmetic = &operator[..operator.len() - 1];
        let start = self.code.len();
        let pointer = self.pointer_variable(target)?;
        let place = if pointer.is_some() { None } else { Some(self.place(target)?) };
        let old = match (pointer, &place) {
            _ if arithmetic.is_empty() => Value::Void,
            (Some(pointer), _) => self.pointer_value(pointer, target)?,
            (_, Some(place)) => self.load(place, target)?,
            (None, None) => return unlisted(node),
        };
        let middle = self.code.len();
        let mut new =
            source.map_or(Ok(Value::Number(Expr::number(Scalar::INT, 1))), |source| self.value(source))?;
        let read: Vec<Expr> =
            old.parts().into_iter().chain(place.iter().flat_map(|place| place.indices.clone())).collect();
        let sides =
            [Effects::of(&self.code[start..middle], &read), Effects::of(&self.code[middle..], &new.parts())];
        require_independent(&sides, node)?;

        let is_postfix = source.is_none() && target.start_byte() == node.start_byte();
        let before = (is_postfix && is_used).then(|| self.keep(old.clone()));
        if !arithmetic.is_empty() {
            new = self.binary(old, arithmetic, new, node)?;
        }
        let (written, after) = match (pointer, place) {
            (Some(pointer), _) => {
                (self.move_pointer(pointer, new, node)?, self.pointer_value(pointer, node)?)
            }
            (_, Some(place)) => (vec![place.var], Value::Number(self.store(&place, new, is_used, node)?)),
            (None, None) => return unlisted(node),
        };
        // A call is over before its value is stored, but the `i++` of `i = i++` need not be.
        let is_direct = |part: Node| matches!(part.kind(), "assignment_expression" | "update_expression");
        let is_written_twice = sides.iter().any(|side| written.iter().any(|var| side.writes.contains(var)));
        if is_written_twice && descendants(node).skip(1).any(is_direct) {
            return decline(node, "side effects whose order the compiler chooses");
        }
        Ok(before.unwrap_or(after))
    }

    fn keep(&mut self, value: Value) -> Value {
        match value {
            Value::Number(number) => Value::Number(self.snapshot(&number)),
            Value::Pointer(mut place) => {
                place.indices = place.indices.iter().map(|index| self.snapshot(index)).collect();
                Value::Pointer(place)
            }
            other => other,
        }
    }
}
