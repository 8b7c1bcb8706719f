//! Expressions.

use clang_sys::*;

use super::Reader;
use crate::source::c_text::unescape;
use crate::source::clang::cursor::{Constant, Cursor};
use crate::source::typed::{Binary, Expr, ExprKind, Origin, Storage, TypeId, Unary, Variable};
use crate::source::types::Type;

impl<'u> Reader<'u> {
    /// An expression where its value is wanted: an object is read, and an array or a function gives its address.
    pub(super) fn value(&mut self, cursor: Cursor<'u>) -> Expr {
        let expr = self.expression(cursor);
        self.as_value(expr)
    }

    pub(super) fn as_value(&mut self, expr: Expr) -> Expr {
        let (of_type, range) = (&self.typed[expr.of_type], expr.range.clone());
        let wrap = match of_type.bare() {
            Type::Array(..) => ExprKind::Decay,
            Type::Function(_) => ExprKind::Address,
            _ if expr.is_place() => {
                return Expr { of_type: expr.of_type, kind: ExprKind::Load(expr.into()), range };
            }
            _ => return expr,
        };
        let of_type = self.add_type(of_type.as_parameter());
        Expr { kind: wrap(expr.into()), of_type, range }
    }

    /// The expressions in something that has no form of its own.
    pub(super) fn unread_parts(&mut self, cursor: Cursor<'u>) -> Vec<Expr> {
        cursor.operands().into_iter().map(|part| self.expression(part)).collect()
    }

    /// An expression as it stands, so that it may be a place.
    pub(super) fn expression(&mut self, cursor: Cursor<'u>) -> Expr {
        let read = self.nested(cursor, |this| {
            let operands = cursor.operands();
            match (cursor.kind(), &operands[..]) {
                (CXCursor_ParenExpr, &[inner]) => Ok(this.expression(inner)),
                (CXCursor_UnaryOperator, &[inner])
                    if cursor.unary_operator() == CXUnaryOperator_Extension =>
                {
                    Ok(this.expression(inner))
                }
                (CXCursor_UnexposedExpr, &[inner]) if inner.range() == cursor.range() => {
                    this.implicit(cursor, inner)
                }
                (CXCursor_MemberRefExpr, &[whole]) => this.member(cursor, whole).ok_or("this member"),
                _ => this.kind(cursor, &operands).map(|kind| this.typed_as(cursor, kind)),
            }
            .unwrap_or_else(|what| {
                // What was read on the way is read again, so only constructs with no other parts end up here late.
                let parts = if cursor.kind() == CXCursor_MemberRefExpr {
                    Vec::new()
                } else {
                    this.unread_parts(cursor)
                };
                this.typed_as(cursor, ExprKind::Unread(what.into(), parts))
            })
        });
        read.unwrap_or_else(|| self.typed_as(cursor, ExprKind::Unread("code this deep".into(), Vec::new())))
    }

    fn typed_as(&mut self, cursor: Cursor<'u>, kind: ExprKind) -> Expr {
        let mut expr = Expr { kind, of_type: self.type_id(cursor.of_type(), false), range: cursor.range() };
        // The name of a built-in function has a placeholder for its type.
        if let (ExprKind::Function(id), Type::Other(_)) = (&expr.kind, &self.typed[expr.of_type]) {
            expr.of_type = self.typed[*id].of_type;
        }
        let is_parameter = || cursor.referenced().is_some_and(|named| named.kind() == CXCursor_ParmDecl);
        if !expr.is_place() || (matches!(expr.kind, ExprKind::Variable(_)) && is_parameter()) {
            expr.of_type = self.type_id(cursor.of_type(), true);
        }
        expr
    }

    /// A conversion that the compiler put in. libclang does not say which, but the types do.
    fn implicit(&mut self, cursor: Cursor<'u>, inner: Cursor<'u>) -> Result<Expr, &'static str> {
        if inner.kind() == CXCursor_StringLiteral && !self.word_at(cursor.range().start).is_empty() {
            // gcc and clang agree on `__func__`, but not on `__PRETTY_FUNCTION__`.
            return match self.word_at(cursor.range().start) {
                "__func__" | "__FUNCTION__" => Ok(self.expression(inner)),
                "u8" => Ok(self.value(inner)),
                _ => Err("this string"),
            };
        }
        let (operand, shown) = (self.expression(inner), self.type_id(cursor.of_type(), false));
        let is_array =
            |of_type: TypeId| matches!(self.typed[of_type].bare(), Type::Array(..) | Type::Function(_));
        // No conversion gives an array, so this object has the type of a parameter that was written as one.
        if is_array(shown) && is_array(operand.of_type) {
            return Ok(
                self.typed_as(cursor, ExprKind::Unread("the type of this pointer".into(), vec![operand]))
            );
        }
        let (operand, of_type) = (self.as_value(operand), self.type_id(cursor.of_type(), true));
        let was_place = matches!(operand.kind, ExprKind::Load(_) | ExprKind::Decay(_) | ExprKind::Address(_));
        let is_same = self.typed[of_type].bare() == self.typed[operand.of_type].bare();
        Ok(match was_place && is_same {
            true => Expr { of_type, ..operand },
            false => self.typed_as(cursor, ExprKind::Convert { operand: operand.into(), is_written: false }),
        })
    }

    fn member(&mut self, cursor: Cursor<'u>, whole: Cursor<'u>) -> Option<Expr> {
        let mut expr = self.expression(whole);
        if let Some(pointee) = self.typed[expr.of_type].pointee().cloned() {
            let (range, pointer) = (expr.range.clone(), self.as_value(expr));
            expr = Expr { kind: ExprKind::Deref(pointer.into()), of_type: self.add_type(pointee), range };
        }
        let path = self.path_to(&self.typed[expr.of_type], cursor.referenced()?)?;
        for (step, &position) in path.iter().enumerate() {
            let record = &self.typed.records[&self.typed[expr.of_type].record_key()?];
            let of_type = match step + 1 < path.len() {
                true => self.add_type(record.fields[position].of_type.clone()),
                false => self.type_id(cursor.of_type(), false),
            };
            expr = Expr { kind: ExprKind::Member(expr.into(), position), of_type, range: cursor.range() };
        }
        Some(expr)
    }

    /// The error names what has no form of its own. It comes before any operand is read.
    fn kind(&mut self, cursor: Cursor<'u>, operands: &[Cursor<'u>]) -> Result<ExprKind, &'static str> {
        let integer =
            |origin| cursor.integer().map(|value| ExprKind::Integer(value, origin)).ok_or("this constant");
        let value = |this: &mut Self, part: Cursor<'u>| Box::new(this.value(part));
        Ok(match (cursor.kind(), operands) {
            (CXCursor_IntegerLiteral | CXCursor_CXXBoolLiteralExpr, _) => integer(Origin::Number)?,
            (CXCursor_CharacterLiteral, _) => integer(Origin::Character)?,
            (CXCursor_FloatingLiteral, _) => match cursor.constant() {
                Some(Constant::Float(value)) => ExprKind::Float(value),
                _ => return Err("this constant"),
            },
            (CXCursor_CXXNullPtrLiteralExpr, _) => ExprKind::Integer(0, Origin::Number),
            (CXCursor_StringLiteral, _) => {
                let spelling = cursor.name();
                let inside = spelling
                    .trim_start_matches("u8")
                    .strip_prefix('"')
                    .and_then(|rest| rest.strip_suffix('"'));
                ExprKind::String(unescape(inside.ok_or("a wide string")?))
            }
            (CXCursor_DeclRefExpr, _) => match cursor.referenced().map(|named| (named.kind(), named)) {
                Some((CXCursor_VarDecl | CXCursor_ParmDecl, named)) => {
                    ExprKind::Variable(self.variable(named))
                }
                Some((CXCursor_FunctionDecl, named)) => ExprKind::Function(self.function(named)),
                _ => integer(Origin::Enumerator)?,
            },
            (CXCursor_UnaryExpr, _) => match (integer(Origin::Layout), operands) {
                (Err(_), &[array]) if array.of_type().canonical().kind() == CXType_VariableArray => {
                    ExprKind::SizeOf(self.expression(array).into())
                }
                (size, _) => size.map_err(|_| "the size of this type")?,
            },
            (CXCursor_CStyleCastExpr | CXCursor_CompoundLiteralExpr, _)
                if cursor.of_type().is_variably_modified() =>
            {
                return Err("a cast to a type with a variable length");
            }
            (CXCursor_CStyleCastExpr, &[.., operand]) => {
                ExprKind::Convert { operand: value(self, operand), is_written: true }
            }
            (CXCursor_CompoundLiteralExpr, &[.., list]) => self.literal(cursor, list),
            (CXCursor_ArraySubscriptExpr, &[left, right]) => {
                let (left, right) = (value(self, left), value(self, right));
                match [&left, &right].map(|part| self.typed[part.of_type].pointee().is_some()) {
                    [true, false] => ExprKind::Index(left, right),
                    [false, true] => ExprKind::Index(right, left),
                    _ => ExprKind::Unread("an element of a vector".into(), vec![*left, *right]),
                }
            }
            (CXCursor_UnaryOperator, &[operand]) => self.unary(cursor.unary_operator(), operand)?,
            (CXCursor_BinaryOperator | CXCursor_CompoundAssignOperator, &[left, right]) => {
                match binary(cursor.binary_operator()).ok_or("this operator")? {
                    (Some(operator), false) => {
                        ExprKind::Binary(operator, value(self, left), value(self, right))
                    }
                    (operator, _) => {
                        ExprKind::Assign(operator, self.expression(left).into(), value(self, right))
                    }
                }
            }
            (CXCursor_ConditionalOperator, &[test, yes, no]) => {
                ExprKind::Choice([test, yes, no].map(|part| self.value(part)).into())
            }
            (CXCursor_CallExpr, &[callee, ref arguments @ ..]) => ExprKind::Call(
                value(self, callee),
                arguments.iter().map(|&argument| self.value(argument)).collect(),
            ),
            (CXCursor_StmtExpr, _) => ExprKind::Block(
                self.statements(&cursor.children().first().ok_or("this expression")?.children()),
            ),
            (CXCursor_GenericSelectionExpr, _) => return Err("`_Generic`"),
            (CXCursor_AddrLabelExpr, _) => return Err("the address of a label"),
            _ => match self.word_at(cursor.range().start) {
                "__builtin_offsetof" | "__builtin_types_compatible_p" => integer(Origin::Layout)?,
                "__builtin_va_arg" => return Err("`va_arg`"),
                _ => return Err("this expression"),
            },
        })
    }

    fn unary(
        &mut self,
        operator: CXUnaryOperatorKind,
        operand: Cursor<'u>,
    ) -> Result<ExprKind, &'static str> {
        let step = |this: &mut Self, is_up, is_postfix| ExprKind::Step {
            place: this.expression(operand).into(),
            is_up,
            is_postfix,
        };
        let compute = |this: &mut Self, operator| ExprKind::Unary(operator, this.value(operand).into());
        Ok(match operator {
            CXUnaryOperator_PostInc => step(self, true, true),
            CXUnaryOperator_PostDec => step(self, false, true),
            CXUnaryOperator_PreInc => step(self, true, false),
            CXUnaryOperator_PreDec => step(self, false, false),
            CXUnaryOperator_AddrOf => ExprKind::Address(self.expression(operand).into()),
            CXUnaryOperator_Deref => ExprKind::Deref(self.value(operand).into()),
            CXUnaryOperator_Plus => compute(self, Unary::Plus),
            CXUnaryOperator_Minus => compute(self, Unary::Minus),
            CXUnaryOperator_Not => compute(self, Unary::Complement),
            CXUnaryOperator_LNot => compute(self, Unary::Not),
            _ => return Err("a complex number"),
        })
    }

    fn literal(&mut self, cursor: Cursor<'u>, list: Cursor<'u>) -> ExprKind {
        let of_type = self.type_id(cursor.of_type(), false);
        let variable = self.add_variable(Variable {
            name: String::new(),
            of_type,
            storage: Storage::Automatic,
            range: cursor.range(),
            is_defined: true,
            value: None,
            attributes: Vec::new(),
        });
        ExprKind::Literal(variable, self.initialiser(of_type, list).into())
    }
}

/// What it computes, and whether it assigns.
fn binary(operator: CXBinaryOperatorKind) -> Option<(Option<Binary>, bool)> {
    let computes = match operator {
        CXBinaryOperator_Assign => return Some((None, true)),
        CXBinaryOperator_Add | CXBinaryOperator_AddAssign => Binary::Add,
        CXBinaryOperator_Sub | CXBinaryOperator_SubAssign => Binary::Sub,
        CXBinaryOperator_Mul | CXBinaryOperator_MulAssign => Binary::Mul,
        CXBinaryOperator_Div | CXBinaryOperator_DivAssign => Binary::Div,
        CXBinaryOperator_Rem | CXBinaryOperator_RemAssign => Binary::Rem,
        CXBinaryOperator_Shl | CXBinaryOperator_ShlAssign => Binary::Shl,
        CXBinaryOperator_Shr | CXBinaryOperator_ShrAssign => Binary::Shr,
        CXBinaryOperator_And | CXBinaryOperator_AndAssign => Binary::BitAnd,
        CXBinaryOperator_Or | CXBinaryOperator_OrAssign => Binary::BitOr,
        CXBinaryOperator_Xor | CXBinaryOperator_XorAssign => Binary::BitXor,
        CXBinaryOperator_LT => Binary::Lt,
        CXBinaryOperator_LE => Binary::Le,
        CXBinaryOperator_GT => Binary::Gt,
        CXBinaryOperator_GE => Binary::Ge,
        CXBinaryOperator_EQ => Binary::Eq,
        CXBinaryOperator_NE => Binary::Ne,
        CXBinaryOperator_LAnd => Binary::And,
        CXBinaryOperator_LOr => Binary::Or,
        CXBinaryOperator_Comma => Binary::Comma,
        _ => return None,
    };
    Some((Some(computes), (CXBinaryOperator_MulAssign..=CXBinaryOperator_OrAssign).contains(&operator)))
}
