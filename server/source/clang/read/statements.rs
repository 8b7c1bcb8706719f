//! Statements.

use clang_sys::*;

use super::Reader;
use crate::source::clang::cursor::Cursor;
use crate::source::typed::{Stmt, StmtKind, Storage};

impl<'u> Reader<'u> {
    pub(super) fn statement(&mut self, cursor: Cursor<'u>) -> Stmt {
        let kind = self.nested(cursor, |this| this.statement_kind(cursor)).flatten();
        Stmt {
            kind: kind.unwrap_or_else(|| StmtKind::Unread("this statement".into(), Vec::new())),
            range: cursor.range(),
        }
    }

    pub(super) fn statements(&mut self, cursors: &[Cursor<'u>]) -> Vec<Stmt> {
        let mut all = Vec::new();
        for &cursor in cursors {
            match (cursor.kind(), &cursor.children()[..]) {
                (CXCursor_DeclStmt, declarations) => {
                    let kinds = declarations.iter().filter_map(|&declaration| self.local(declaration));
                    all.extend(kinds.map(|kind| Stmt { kind, range: cursor.range() }));
                }
                // C23 lets a label stand before a declaration, whose scope is the enclosing block.
                (CXCursor_LabelStmt | CXCursor_CaseStmt | CXCursor_DefaultStmt, _) => {
                    all.push(self.statement(cursor));
                    let labelled = |outer: &Cursor<'u>| {
                        let is_label = matches!(
                            outer.kind(),
                            CXCursor_LabelStmt | CXCursor_CaseStmt | CXCursor_DefaultStmt
                        );
                        is_label.then(|| outer.children().pop()).flatten()
                    };
                    let last = std::iter::successors(Some(cursor), labelled).last();
                    all.extend(
                        self.statements(last.filter(|last| last.kind() == CXCursor_DeclStmt).as_slice()),
                    );
                }
                _ => all.push(self.statement(cursor)),
            }
        }
        all
    }

    fn statement_kind(&mut self, cursor: Cursor<'u>) -> Option<StmtKind> {
        if cursor.is_expression() {
            return Some(StmtKind::Expr(self.value(cursor)));
        }
        let inner = |this: &mut Self, part: Cursor<'u>| Box::new(this.statement(part));
        Some(match (cursor.kind(), &cursor.children()[..]) {
            (CXCursor_NullStmt | CXCursor_DeclStmt, _) => StmtKind::Empty,
            (CXCursor_CompoundStmt, parts) => StmtKind::Block(self.statements(parts)),
            (CXCursor_IfStmt, &[test, yes, ref no @ ..]) => {
                StmtKind::If(self.value(test), inner(self, yes), no.first().map(|&no| inner(self, no)))
            }
            (CXCursor_WhileStmt, &[test, body]) => self.repeat(Some(test), None, body, true),
            (CXCursor_DoStmt, &[body, test]) => self.repeat(Some(test), None, body, false),
            (CXCursor_ForStmt, &[ref clauses @ .., body]) => self.for_loop(cursor, clauses, body)?,
            (CXCursor_SwitchStmt, &[value, body]) => StmtKind::Switch(self.value(value), inner(self, body)),
            (CXCursor_CaseStmt, &[ref values @ .., body]) => StmtKind::Case(
                Some((values.first()?.integer()?, values.last()?.integer()?)),
                inner(self, body),
            ),
            (CXCursor_DefaultStmt, &[body]) => StmtKind::Case(None, inner(self, body)),
            (CXCursor_LabelStmt, &[body]) => StmtKind::Label(cursor.name(), inner(self, body)),
            (CXCursor_GotoStmt, &[label]) => StmtKind::Goto(label.name()),
            (CXCursor_BreakStmt, _) => StmtKind::Break,
            (CXCursor_ContinueStmt, _) => StmtKind::Continue,
            (CXCursor_ReturnStmt, value) => StmtKind::Return(value.first().map(|&value| self.value(value))),
            // A statement with an attribute, such as `fallthrough`.
            (CXCursor_UnexposedStmt, &[only]) => self.statement(only).kind,
            (CXCursor_AsmStmt, _) => StmtKind::Unread("assembly".into(), self.unread_parts(cursor)),
            (CXCursor_IndirectGotoStmt, _) => {
                StmtKind::Unread("a computed `goto`".into(), self.unread_parts(cursor))
            }
            _ => return None,
        })
    }

    fn repeat(
        &mut self,
        test: Option<Cursor<'u>>,
        step: Option<Cursor<'u>>,
        body: Cursor<'u>,
        tests_first: bool,
    ) -> StmtKind {
        let [test, step] = [test, step].map(|clause| clause.map(|clause| self.value(clause)));
        StmtKind::Loop { test, step, body: self.statement(body).into(), tests_first }
    }

    /// libclang leaves out a missing clause without a trace, so the semicolons must tell which are there.
    fn for_loop(&mut self, cursor: Cursor<'u>, written: &[Cursor<'u>], body: Cursor<'u>) -> Option<StmtKind> {
        let mut clauses = [None; 3];
        let mut semicolons =
            if matches!(written.len(), 1 | 2) { self.unit.semicolons(cursor, body) } else { Vec::new() };
        for clause in written {
            // A declaration ends with its own.
            let range = clause.range();
            let inside = range.start..range.end - usize::from(clause.kind() == CXCursor_DeclStmt);
            semicolons.retain(|at| !inside.contains(at));
        }
        for (position, &clause) in written.iter().enumerate() {
            let before = semicolons.iter().filter(|&&at| at < clause.range().start).count();
            *clauses.get_mut(if written.len() == 3 { position } else { before })? = Some(clause);
        }
        let mut block = self.statements(clauses[0].as_slice());
        block.push(Stmt { kind: self.repeat(clauses[1], clauses[2], body, true), range: cursor.range() });
        Some(StmtKind::Block(block))
    }

    fn local(&mut self, cursor: Cursor<'u>) -> Option<StmtKind> {
        match cursor.kind() {
            CXCursor_VarDecl => {
                let (variable, lengths) = (self.variable(cursor), self.lengths(cursor));
                if self.typed[variable].storage != Storage::Automatic {
                    self.declare_static(cursor);
                    return Some(StmtKind::Declare { variable, lengths, value: None });
                }
                let value =
                    cursor.initialiser().map(|value| self.initialiser(self.typed[variable].of_type, value));
                Some(StmtKind::Declare { variable, lengths, value })
            }
            CXCursor_FunctionDecl => {
                self.declare_function(cursor);
                None
            }
            CXCursor_TypedefDecl if cursor.underlying().is_variably_modified() => {
                Some(StmtKind::Unread("a `typedef` with a variable length".into(), self.unread_parts(cursor)))
            }
            _ => None,
        }
    }
}
