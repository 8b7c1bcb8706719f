//! Lowers all that a unit reaches, from the typed program to the core.

mod arithmetic;
mod assignments;
mod calls;
mod expressions;
mod formats;
mod initial;
mod layout;
mod library;
mod lifetimes;
mod order;
mod places;
mod pointers;
mod start;
mod statements;
mod streams;

use std::collections::HashMap;

use super::{
    Core, Expr, Fault, Function, FunctionId, Gap, Label, Mutability, Place, Position, Risk, Scalar, Sources,
    Stmt, Type, Var, Variable,
};
use crate::source::typed::{self, Typed, VariableId};
pub use start::Start;

const DEEPEST: usize = 4000;
const MOST_WORK: usize = 5_000_000;
/// A larger value is put in a variable, since each check repeats its operands.
const LARGEST_VALUE: usize = 48;

#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// Every kind of fault is a failure. If not, only `__disprove_fail` is, and signed arithmetic wraps.
    pub checks_safety: bool,
    pub purpose: Purpose,
    /// No earlier call can have changed a static.
    pub starts_fresh: bool,
    pub malloc_may_fail: bool,
    /// With `-fcommon`, a file that is not linked here may give a variable its value.
    pub has_unseen_commons: bool,
    /// Arguments are evaluated last to first, as gcc does. It decides only the order of draws.
    pub reverses_arguments: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Every run that the code can have is a run of the core.
    Proof,
    /// Only the runs that a tape can repeat, and that no lesser fault ends early. No proof can follow.
    Refutation,
    /// The statement that starts there fails, so that a trace shows a way to it. No proof can follow.
    Reaching(Position),
}

type Lowered<T> = Result<T, Gap>;

/// The function that is being lowered.
#[derive(Default)]
struct Frame {
    function: FunctionId,
    source: usize,
    code: Vec<Stmt>,
    locals: HashMap<VariableId, Var>,
    /// The variables of the innermost block.
    scope: Vec<Var>,
    jumps: statements::Jumps,
    /// It gives statics their values, so a compound literal is one too.
    is_prologue: bool,
}

struct Lowering<'a> {
    sources: &'a Sources,
    rules: Rules,
    core: Core,
    frame: Frame,
    /// The byte that is being lowered.
    at: usize,
    prologue: Vec<Stmt>,
    statics: HashMap<(usize, VariableId), Var>,
    records: HashMap<(usize, usize), Option<layout::Layout>>,
    functions: calls::Functions,
    doubts: order::Doubts,
    labels: usize,
    /// How many side effects have been lowered.
    effects: usize,
    depth: usize,
    work: usize,
}

/// It recurses as deeply as the code is nested.
pub fn lower(sources: &Sources, start: Start<'_>, rules: Rules) -> Core {
    let pointer_bits = sources.all[0].typed.pointer_bytes as u32 * 8;
    let checks_memory = rules.checks_safety;
    // An index that is checked must keep its whole value.
    let index = Scalar::signed(if rules.checks_safety { 64 } else { pointer_bits });
    let mut lowering = Lowering {
        sources,
        rules,
        core: Core {
            variables: Vec::new(),
            functions: vec![Function::default()],
            pointer_bits,
            index,
            checks_memory,
            open: matches!(start, Start::Open(_)).then(Default::default),
        },
        frame: Frame::default(),
        at: 0,
        prologue: Vec::new(),
        statics: HashMap::new(),
        records: HashMap::new(),
        functions: calls::Functions::default(),
        doubts: order::Doubts::default(),
        labels: 0,
        effects: 0,
        depth: 0,
        work: 0,
    };
    let doubt = sources.doubt().filter(|_| rules.purpose == Purpose::Proof);
    lowering.prologue.extend(doubt.map(|(gap, at)| Stmt::Check(Expr::truth(false), gap.into(), at)));
    lowering.attempt(|this| this.start(start));
    lowering.emit(Stmt::End);
    let run = std::mem::take(&mut lowering.frame.code);
    lowering.lower_callees();
    let Lowering { mut core, mut prologue, doubts, .. } = lowering;
    prologue.extend(run);
    core.functions[0].body = prologue;
    doubts.settle(&mut core);
    (0..core.functions.len()).for_each(|function| lifetimes::make_explicit(&mut core, function));
    core
}

impl<'a> Lowering<'a> {
    fn typed(&self) -> &'a Typed {
        &self.sources.all[self.frame.source].typed
    }

    fn type_of(&self, expr: &typed::Expr) -> &'a crate::source::types::Type {
        &self.typed()[expr.of_type]
    }

    fn here(&self) -> Position {
        Position { source: self.frame.source, byte: self.at }
    }

    /// Every recursion goes through here, which bounds the stack and the work. A gap becomes a check that fails.
    fn nested<T>(&mut self, at: usize, work: impl FnOnce(&mut Self) -> Lowered<T>) -> Option<T> {
        let outer = std::mem::replace(&mut self.at, at);
        (self.depth, self.work) = (self.depth + 1, self.work + 1);
        let fits = self.depth <= DEEPEST && self.work <= MOST_WORK;
        let result =
            self.attempt(|this| if fits { work(this) } else { Err(Gap::construct("code this large")) });
        (self.depth, self.at) = (self.depth - 1, outer);
        result
    }

    fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Lowered<T>) -> Option<T> {
        work(self).map_err(|gap| self.check(Expr::truth(false), gap)).ok()
    }

    /// Returns the code that `work` writes, instead of appending it.
    fn aside<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Vec<Stmt>) {
        let start = self.frame.code.len();
        let result = work(self);
        (result, self.frame.code.split_off(start))
    }

    fn emit(&mut self, statement: Stmt) {
        self.frame.code.push(statement);
    }

    /// Whether the rules have a use for checks of this risk.
    fn wants(&self, risk: &Risk) -> bool {
        let Rules { checks_safety, purpose, .. } = self.rules;
        match risk {
            Risk::Fault(Fault::Assertion) => true,
            Risk::Fault(fault) => checks_safety || (purpose == Purpose::Refutation && !fault.is_arithmetic()),
            Risk::Gap(Gap::StrayPointer | Gap::Placement | Gap::BadBool) if !checks_safety => false,
            Risk::Gap(_) => purpose == Purpose::Proof,
        }
    }

    fn check(&mut self, condition: Expr, risk: impl Into<Risk>) {
        let risk = risk.into();
        if condition.constant() == Some(1) || !self.wants(&risk) {
            return;
        }
        let is_lesser = |fault: &Fault| {
            *fault != Fault::Assertion && (fault.is_arithmetic() || !self.rules.checks_safety)
        };
        self.emit(match &risk {
            Risk::Fault(fault) if self.rules.purpose == Purpose::Refutation && is_lesser(fault) => {
                Stmt::Assume(condition)
            }
            _ => Stmt::Check(condition, risk, self.here()),
        });
    }

    fn new_label(&mut self) -> Label {
        self.labels += 1;
        self.labels
    }

    fn new_variable(&mut self, name: &str, of: Type, owner: Option<FunctionId>) -> Var {
        let (name, mutability) = (name.to_owned(), Mutability::Writable);
        self.core.variables.push(Variable {
            name,
            of,
            owner,
            table: Vec::new(),
            is_addressed: false,
            may_be_unset: false,
            mutability,
        });
        self.core.variables.len() - 1
    }

    fn temporary(&mut self, of: Type) -> Var {
        self.new_variable("", of, Some(self.frame.function))
    }

    fn whole(&self, var: Var) -> Place {
        self.core.whole(var)
    }

    /// The value as it is now, whatever is written later.
    fn snapshot(&mut self, value: Expr) -> Expr {
        if value.parts().all(|part| !matches!(part.kind(), super::Kind::Load(_)))
            && value.size() <= LARGEST_VALUE
        {
            return value;
        }
        let copy = self.temporary(value.of().clone());
        self.emit(Stmt::Store(self.whole(copy), value));
        self.whole(copy).load()
    }

    fn any(&mut self, of: Type) -> Expr {
        let var = self.temporary(of);
        self.emit(Stmt::Forget(var));
        self.whole(var).load()
    }

    fn index_of(&self, value: u64) -> Expr {
        Expr::number(self.core.index, value.into())
    }

    fn size_type(&self) -> Scalar {
        Scalar::unsigned(self.core.pointer_bits)
    }
}
