//! Statements and expressions. Parentheses are gone, and each conversion and each read of an object is a node.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{FunctionId, TypeId, VariableId};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expr {
    pub kind: ExprKind,
    pub of_type: TypeId,
    pub range: Range<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ExprKind {
    Integer(i128, Origin),
    Float(f64),
    /// Its bytes, without the terminator. It is an array.
    String(Vec<u8>),
    Variable(VariableId),
    Function(FunctionId),
    /// A compound literal.
    Literal(VariableId, Box<Initialiser>),
    /// The struct or union, and the position of the field. `p->f` is `(*p).f`, and an anonymous member is a step.
    Member(Box<Expr>, usize),
    Deref(Box<Expr>),
    /// The pointer and the index, whichever was written first.
    Index(Box<Expr>, Box<Expr>),
    /// `&place`, also where a function's name stands for its address.
    Address(Box<Expr>),
    /// The value of an object.
    Load(Box<Expr>),
    /// An array as the pointer to its first element.
    Decay(Box<Expr>),
    Convert {
        operand: Box<Expr>,
        is_written: bool,
    },
    Unary(Unary, Box<Expr>),
    Binary(Binary, Box<Expr>, Box<Expr>),
    /// The place and the value. With an operator other than a shift, the value has the type of the computation.
    Assign(Option<Binary>, Box<Expr>, Box<Expr>),
    /// `++` or `--`.
    Step {
        place: Box<Expr>,
        is_up: bool,
        is_postfix: bool,
    },
    Choice(Box<[Expr; 3]>),
    /// The pointer to the function, and the arguments.
    Call(Box<Expr>, Vec<Expr>),
    /// `({ ... })`.
    Block(Vec<Stmt>),
    /// `sizeof` of an array of variable length. Any other is an integer.
    SizeOf(Box<Expr>),
    /// What has no form of its own here, named for a message, with the expressions in it.
    Unread(String, Vec<Expr>),
}

/// How an integer constant was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    Number,
    Character,
    Enumerator,
    /// `sizeof`, `_Alignof`, `offsetof` and the like.
    Layout,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unary {
    Plus,
    Minus,
    Complement,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    BitAnd,
    BitOr,
    BitXor,
    Lt,
    Le,
    Gt,
    Ge,
    Eq,
    Ne,
    And,
    Or,
    Comma,
}

/// An initial value, with its designators resolved and every pair of braces in place.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Initialiser {
    /// For an array of characters, it may be a string.
    Value(Expr),
    /// By the index of the element or the position of the field. The rest is zero.
    Parts(BTreeMap<u64, Initialiser>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stmt {
    pub kind: StmtKind,
    /// It may lack the closing `;`, which a declaration has.
    pub range: Range<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum StmtKind {
    Empty,
    Expr(Expr),
    /// One for each variable of a declaration, all with its range.
    Declare {
        variable: VariableId,
        /// If its type has a variable length: the size in each pair of brackets, outermost first.
        lengths: Vec<Expr>,
        value: Option<Initialiser>,
    },
    Block(Vec<Stmt>),
    If(Expr, Box<Stmt>, Option<Box<Stmt>>),
    /// The first clause of a `for` stands before this, in a block around both.
    Loop {
        test: Option<Expr>,
        step: Option<Expr>,
        body: Box<Stmt>,
        tests_first: bool,
    },
    Switch(Expr, Box<Stmt>),
    /// The lowest and the highest value, or none for `default`.
    Case(Option<(i128, i128)>, Box<Stmt>),
    Label(String, Box<Stmt>),
    Goto(String),
    Break,
    Continue,
    Return(Option<Expr>),
    /// As [`ExprKind::Unread`].
    Unread(String, Vec<Expr>),
}

#[derive(Clone, Copy, Debug)]
pub enum Node<'a> {
    Stmt(&'a Stmt),
    Expr(&'a Expr),
}

impl<'a> Node<'a> {
    /// In the order in which they are written.
    pub fn parts(self) -> Vec<Node<'a>> {
        let all = |exprs: &mut dyn Iterator<Item = &'a Expr>| exprs.map(Node::Expr).collect::<Vec<_>>();
        match self {
            Self::Expr(expr) => match &expr.kind {
                ExprKind::Integer(..)
                | ExprKind::Float(_)
                | ExprKind::String(_)
                | ExprKind::Variable(_)
                | ExprKind::Function(_) => Vec::new(),
                ExprKind::Literal(_, value) => all(&mut value.values()),
                ExprKind::Member(part, _)
                | ExprKind::Deref(part)
                | ExprKind::Address(part)
                | ExprKind::Load(part)
                | ExprKind::Decay(part)
                | ExprKind::Convert { operand: part, .. }
                | ExprKind::Unary(_, part)
                | ExprKind::Step { place: part, .. }
                | ExprKind::SizeOf(part) => vec![Self::Expr(part)],
                ExprKind::Index(left, right)
                | ExprKind::Binary(_, left, right)
                | ExprKind::Assign(_, left, right) => {
                    vec![Self::Expr(left), Self::Expr(right)]
                }
                ExprKind::Choice(parts) => all(&mut parts.iter()),
                ExprKind::Call(callee, arguments) => all(&mut [&**callee].into_iter().chain(arguments)),
                ExprKind::Block(body) => body.iter().map(Self::Stmt).collect(),
                ExprKind::Unread(_, parts) => all(&mut parts.iter()),
            },
            Self::Stmt(stmt) => match &stmt.kind {
                StmtKind::Empty | StmtKind::Goto(_) | StmtKind::Break | StmtKind::Continue => Vec::new(),
                StmtKind::Expr(expr) => vec![Self::Expr(expr)],
                StmtKind::Declare { lengths, value, .. } => {
                    all(&mut lengths.iter().chain(value.iter().flat_map(Initialiser::values)))
                }
                StmtKind::Block(body) => body.iter().map(Self::Stmt).collect(),
                StmtKind::If(test, yes, no) => [Self::Expr(test), Self::Stmt(yes)]
                    .into_iter()
                    .chain(no.as_deref().map(Self::Stmt))
                    .collect(),
                StmtKind::Loop { test, step, body, tests_first } => {
                    let mut parts = all(&mut test.iter().chain(step));
                    parts.insert(if *tests_first { parts.len() } else { 0 }, Self::Stmt(body));
                    parts
                }
                StmtKind::Switch(value, body) => vec![Self::Expr(value), Self::Stmt(body)],
                StmtKind::Case(_, body) | StmtKind::Label(_, body) => vec![Self::Stmt(body)],
                StmtKind::Return(value) => all(&mut value.iter()),
                StmtKind::Unread(_, parts) => all(&mut parts.iter()),
            },
        }
    }

    /// The node and all that is in it, each before its parts. It does not recurse.
    pub fn walk(self) -> impl Iterator<Item = Node<'a>> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.parts().into_iter().rev());
            Some(next)
        })
    }

    /// The value, if this is a `return` with one.
    pub fn returned(self) -> Option<&'a Expr> {
        if let Self::Stmt(Stmt { kind: StmtKind::Return(value), .. }) = self { value.as_ref() } else { None }
    }

    pub fn expr(self) -> Option<&'a Expr> {
        match self {
            Self::Expr(expr) => Some(expr),
            Self::Stmt(_) => None,
        }
    }
}

impl Expr {
    /// Whether it names an object or a function, and is not yet a value.
    pub fn is_place(&self) -> bool {
        match &self.kind {
            ExprKind::Member(whole, _) => whole.is_place(),
            ExprKind::Variable(_)
            | ExprKind::Function(_)
            | ExprKind::String(_)
            | ExprKind::Literal(..)
            | ExprKind::Deref(_)
            | ExprKind::Index(..) => true,
            _ => false,
        }
    }

    /// The place, and each that it is a part of, outward.
    pub fn path(&self) -> impl Iterator<Item = &Expr> {
        std::iter::successors(Some(self), |inner| match &inner.kind {
            ExprKind::Member(whole, _) => Some(whole),
            ExprKind::Index(pointer, _) if let ExprKind::Decay(array) = &pointer.kind => Some(array),
            _ => None,
        })
    }

    /// Without the conversions around it.
    pub fn unconverted(&self) -> &Expr {
        let mut inner = self;
        while let ExprKind::Convert { operand, .. } = &inner.kind {
            inner = operand;
        }
        inner
    }

    /// The place that it is the value of, through any conversions.
    pub fn loaded(&self) -> Option<&Expr> {
        if let ExprKind::Load(place) = &self.unconverted().kind { Some(place) } else { None }
    }

    /// The function, if this is a call of one by its name.
    pub fn callee(&self) -> Option<FunctionId> {
        let ExprKind::Call(pointer, _) = &self.kind else { return None };
        let mut inner = &**pointer;
        while let ExprKind::Address(part) | ExprKind::Deref(part) = &inner.kind {
            inner = part;
        }
        if let ExprKind::Function(function) = inner.kind { Some(function) } else { None }
    }

    /// Its value, if it is a simple integer constant. Nothing wraps or is narrowed, so this is only for guesses.
    pub fn constant(&self) -> Option<i128> {
        match &self.unconverted().kind {
            ExprKind::Integer(value, _) => Some(*value),
            ExprKind::Unary(Unary::Plus, operand) => operand.constant(),
            ExprKind::Unary(Unary::Minus, operand) => operand.constant()?.checked_neg(),
            ExprKind::Binary(operator, left, right) => {
                let right = right.constant()?;
                match operator {
                    Binary::Add => left.constant()?.checked_add(right),
                    Binary::Sub => left.constant()?.checked_sub(right),
                    Binary::Mul => left.constant()?.checked_mul(right),
                    Binary::Shl => left.constant()?.checked_shl(right.try_into().ok()?),
                    Binary::BitOr => Some(left.constant()? | right),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// It and the expressions in it.
    pub fn walk(&self) -> impl Iterator<Item = &Expr> {
        Node::Expr(self).walk().filter_map(Node::expr)
    }

    /// Whether it may do more than read and compute.
    pub fn has_effects(&self) -> bool {
        self.walk().any(|part| {
            matches!(
                part.kind,
                ExprKind::Call(..) | ExprKind::Assign(..) | ExprKind::Step { .. } | ExprKind::Block(_)
            )
        })
    }
}

impl Initialiser {
    pub fn values(&self) -> impl Iterator<Item = &Expr> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            loop {
                match pending.pop()? {
                    Self::Value(value) => return Some(value),
                    Self::Parts(parts) => pending.extend(parts.values().rev()),
                }
            }
        })
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.values().map(Node::Expr).flat_map(Node::walk)
    }
}
