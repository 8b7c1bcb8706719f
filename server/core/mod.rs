//! The core: a small C that a unit is lowered to, and the only program that a prover sees.
//!
//! It has no implicit conversion, no side effect in an expression and no choice of order. Every check is written
//! out, and what the lowering has no case for is a check that fails. `docs/soundness.md` lists what is accepted.

mod aim;
mod expr;
mod lower;
pub mod print;
mod risk;
mod scalar;
mod sources;
#[cfg(test)]
mod tests;
mod types;

pub use aim::Pinned;
pub use expr::{Expr, Kind, Memory, Place, Step};
pub use lower::{Purpose, Rules, Start, lower};
pub use risk::{Fault, Gap, Risk};
pub use scalar::{Op, Scalar};
pub use sources::{Position, Source, Sources};
pub use types::{Field, Length, Record, Type};

use crate::harness::tape;

/// An index into [`Core::variables`].
pub type Var = usize;
/// An index into [`Core::functions`].
pub type FunctionId = usize;
pub type Label = usize;

#[derive(Debug)]
pub struct Core {
    pub variables: Vec<Variable>,
    /// A run is a call of the first, which also gives the statics their values.
    pub functions: Vec<Function>,
    pub pointer_bits: u32,
    /// The type of every index and length.
    pub index: Scalar,
    /// Memory faults are checked, and not taken to be absent.
    pub checks_memory: bool,
    pub open: Option<Open>,
}

/// For a core whose first function only gives the statics their initial values. It has the C library's contracts.
#[derive(Debug, Default)]
pub struct Open {
    pub entries: std::collections::HashMap<String, FunctionId>,
    /// The statics that an earlier call may have changed, each with its source. The prover must allow for that.
    pub changing: Vec<(Var, usize)>,
    /// The object that stands for each function whose address is taken.
    pub tokens: Vec<(Var, FunctionId)>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    /// Empty for a temporary.
    pub name: String,
    pub of: Type,
    /// A static has none. It starts as zero, after what `table` gives its first elements.
    pub owner: Option<FunctionId>,
    pub table: Vec<i128>,
    pub is_addressed: bool,
    /// It may be read before it has a value, so forgetting it leaves any byte in each `_Bool`.
    pub may_be_unset: bool,
    pub mutability: Mutability,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mutability {
    Writable,
    Constant,
    /// A constant that may share its bytes with another literal.
    Literal,
}

#[derive(Debug, Default)]
pub struct Function {
    pub name: String,
    pub at: Position,
    pub parameters: Vec<Var>,
    /// The variable whose last value it returns.
    pub result: Option<Var>,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Debug)]
pub enum Stmt {
    Store(Place, Expr),
    /// The variable takes any value.
    Forget(Var),
    Zero(Var),
    /// The variable takes the tape's next value, which is at most `most`.
    Draw {
        into: Var,
        kind: tape::Kind,
        site: Expr,
        most: Option<Expr>,
    },
    Assume(Expr),
    /// The run goes on even if the condition is false.
    Check(Expr, Risk, Position),
    /// A check that fails and ends the run.
    Fail(Risk, Position),
    /// The run ends without a failure.
    End,
    Call {
        function: FunctionId,
        arguments: Vec<Expr>,
        result: Option<Var>,
        at: Position,
    },
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    /// Only a jump leaves it.
    Loop(Vec<Stmt>, Position),
    /// With its place, if the user wrote it.
    Label(Label, Option<Position>),
    Goto(Label),
    /// Makes new objects for these variables. No jump enters it. Other locals live as long as their call.
    Scope(Vec<Var>, Vec<Stmt>),
    /// The variable's life is over. It comes before each way out of its scope.
    Expire(Var),
    /// The constant has its value, and no write may reach it from here on.
    Protect(Var),
    /// A new heap block. `element` is what the code takes it to be an array of.
    Allocate {
        into: Var,
        bytes: Expr,
        element: Option<Type>,
        is_zeroed: bool,
        at: Position,
    },
    Free(Expr),
    /// As `memmove` and `memset` do, for a number of bytes that is not 0.
    Copy {
        to: Expr,
        from: Expr,
        bytes: Expr,
        at: Position,
    },
    Fill {
        to: Expr,
        byte: Expr,
        bytes: Expr,
        at: Position,
    },
}

impl Stmt {
    pub fn bodies(&self) -> [&[Stmt]; 2] {
        match self {
            Self::If(_, yes, no) => [yes, no],
            Self::Loop(body, _) | Self::Scope(_, body) => [body, &[]],
            _ => [&[], &[]],
        }
    }

    fn bodies_mut(&mut self) -> Vec<&mut Vec<Stmt>> {
        match self {
            Self::If(_, yes, no) => vec![yes, no],
            Self::Loop(body, _) | Self::Scope(_, body) => vec![body],
            _ => Vec::new(),
        }
    }

    /// What it evaluates itself, apart from its bodies.
    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Self::Store(place, value) => place.operands().chain([value]).collect(),
            Self::Draw { site, most, .. } => most.iter().chain([site]).collect(),
            Self::Assume(only) | Self::Check(only, ..) | Self::If(only, ..) | Self::Free(only) => vec![only],
            Self::Allocate { bytes, .. } => vec![bytes],
            Self::Call { arguments, .. } => arguments.iter().collect(),
            Self::Copy { to, from: source, bytes, .. } | Self::Fill { to, byte: source, bytes, .. } => {
                vec![to, source, bytes]
            }
            Self::Forget(_)
            | Self::Zero(_)
            | Self::Fail(..)
            | Self::End
            | Self::Loop(..)
            | Self::Label(..) => Vec::new(),
            Self::Goto(_) | Self::Scope(..) | Self::Expire(_) | Self::Protect(_) => Vec::new(),
        }
    }
}

/// The statements and all that are in them, in order.
pub fn statements(code: &[Stmt]) -> impl Iterator<Item = &Stmt> {
    let mut pending: Vec<&Stmt> = code.iter().rev().collect();
    std::iter::from_fn(move || {
        let next = pending.pop()?;
        pending.extend(next.bodies().into_iter().flatten().rev());
        Some(next)
    })
}

impl Core {
    pub fn statements(&self) -> impl Iterator<Item = &Stmt> {
        self.functions.iter().flat_map(|function| statements(&function.body))
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.statements().flat_map(Stmt::operands).flat_map(Expr::parts)
    }

    /// Whether some pointer may reach only a part of its object.
    pub fn narrows_pointers(&self) -> bool {
        self.checks_memory
            && self
                .expressions()
                .any(|expr| matches!(expr.kind(), Kind::Address(place) if place.enclosure().is_some()))
    }

    /// The variables that a pointer can reach and must not write.
    pub fn exposed_constants(&self) -> impl Iterator<Item = Var> {
        let is_exposed =
            |variable: &Variable| variable.is_addressed && variable.mutability != Mutability::Writable;
        (0..self.variables.len()).filter(move |&var| self.checks_memory && is_exposed(&self.variables[var]))
    }

    pub fn whole(&self, var: Var) -> Place {
        Place::variable(var, self.variables[var].of.clone())
    }

    pub fn bytes_of(&self, of: &Type) -> Option<u64> {
        of.bytes(self.pointer_bits)
    }
}
