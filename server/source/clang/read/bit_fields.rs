//! To gcc, `(0, s.bits)` or `s.bits = 1` has a type as narrow as the field. To clang, it has the declared type.

use clang_sys::*;

use super::Reader;
use crate::source::clang::cursor::Cursor;
use crate::source::typed::{Doubt, DoubtKind};

const TAKE_A_TYPE: [&str; 5] = ["sizeof", "typeof", "typeof_unqual", "alignof", "Alignof"];

impl<'u> Reader<'u> {
    /// Doubts each place that takes such a type. The typed program does not keep these expressions.
    pub(super) fn doubt_types_of_bit_fields(&mut self) {
        let mut fields = self.typed.records.values().flat_map(|record| &record.fields);
        let mut pending = Vec::from_iter(fields.any(|field| field.bits.is_some()).then(|| self.unit.root()));
        while let Some(cursor) = pending.pop() {
            let taken = match cursor.kind() {
                CXCursor_VarDecl if cursor.of_type().kind() == CXType_Auto => cursor.initialiser(),
                _ if cursor.is_expression() && self.follows_type_operator(cursor) => Some(cursor),
                _ => None,
            };
            if taken.is_some_and(hands_on_bit_field) {
                self.typed.doubts.push(Doubt { at: cursor.range().start, kind: DoubtKind::BitFieldType });
            }
            pending.extend(cursor.children());
        }
    }

    fn follows_type_operator(&self, cursor: Cursor<'u>) -> bool {
        let before = self.code.get(..cursor.range().start).unwrap_or_default().trim_end();
        let word = before.rsplit(|letter: char| !letter.is_alphanumeric() && letter != '_').next();
        word.is_some_and(|word| TAKE_A_TYPE.contains(&word.trim_matches('_')))
    }
}

fn hands_on_bit_field(whole: Cursor<'_>) -> bool {
    let source = std::iter::successors(Some(whole), |&cursor| source_of_value(cursor)).last();
    let field = source.filter(|source| source.kind() == CXCursor_MemberRefExpr).and_then(Cursor::referenced);
    field.is_some_and(|field| field.bit_width().is_some())
}

/// The part whose type it has.
fn source_of_value(cursor: Cursor<'_>) -> Option<Cursor<'_>> {
    let parts = cursor.children();
    let (first, last) = (parts.first().copied(), parts.last().copied());
    match cursor.kind() {
        CXCursor_ParenExpr | CXCursor_UnexposedExpr | CXCursor_StmtExpr | CXCursor_CompoundStmt => last,
        CXCursor_BinaryOperator if cursor.binary_operator() == CXBinaryOperator_Comma => last,
        CXCursor_BinaryOperator if cursor.binary_operator() == CXBinaryOperator_Assign => first,
        CXCursor_CompoundAssignOperator => first,
        CXCursor_UnaryOperator => match cursor.unary_operator() {
            CXUnaryOperator_PostInc..=CXUnaryOperator_PreDec | CXUnaryOperator_Extension => first,
            _ => None,
        },
        _ => None,
    }
}
