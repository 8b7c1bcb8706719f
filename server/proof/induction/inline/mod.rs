//! Turns a unit's core into one [`Graph`], with every call inlined. Each pointer must stay in one object.

mod objects;
mod values;

use std::collections::HashMap;

use self::objects::{Binding, PointerVariable};
use self::values::Value;
use super::expr::Expr;
use super::graph::{Exit, Failure, Graph, Instruction, Landmark, Step, Variable};
use super::{Declined, Op};
use crate::core::{self, Core, FunctionId, Gap, Position, Risk, Stmt};

const MOST_INSTRUCTIONS: usize = 40_000;
const MOST_VARIABLES: usize = 4_000;

type Inlined<T> = Result<T, Declined>;

/// One inlined call.
#[derive(Default)]
struct Frame {
    bindings: HashMap<core::Var, Binding>,
    labels: HashMap<core::Label, usize>,
}

struct Inliner<'a> {
    core: &'a Core,
    variables: Vec<Variable>,
    pointers: Vec<PointerVariable>,
    /// How often the core gives each pointer variable a value.
    aims: HashMap<core::Var, usize>,
    /// Some struct may have an unset `_Bool`, which a copy can take to any other.
    has_unset_fields: bool,
    /// For each object that was made, whether its scope is still open.
    is_alive: Vec<bool>,
    statics: HashMap<core::Var, Binding>,
    /// Gives statics their first values.
    prologue: Vec<Instruction>,
    code: Vec<Instruction>,
    risks: Vec<Risk>,
    labels: usize,
    landmarks: HashMap<usize, Landmark>,
    frame: Frame,
    /// Each function that is being inlined, with its call.
    callers: Vec<(FunctionId, Position)>,
    /// The last place that was passed, for a message.
    at: Position,
}

pub fn inline(core: &Core) -> Inlined<Graph> {
    let mut inliner = Inliner {
        core,
        variables: Vec::new(),
        pointers: Vec::new(),
        aims: objects::count_aims(core),
        has_unset_fields: objects::has_unset_fields(core),
        is_alive: Vec::new(),
        statics: HashMap::new(),
        prologue: Vec::new(),
        code: Vec::new(),
        risks: Vec::new(),
        labels: 0,
        landmarks: HashMap::new(),
        frame: Frame::default(),
        callers: Vec::new(),
        at: core.functions[0].at,
    };
    inliner.block(&core.functions[0].body)?;
    let Inliner { variables, mut prologue, code, risks, landmarks, .. } = inliner;
    prologue.extend(code);
    Graph::build(variables, core.index, risks, prologue, &landmarks)
}

impl Inliner<'_> {
    fn decline<T>(&self, what: &'static str) -> Inlined<T> {
        Err(Declined::Construct(what, self.at))
    }

    fn step(&mut self, step: Step) {
        self.code.push(Instruction::Step(step));
    }

    fn exit(&mut self, exit: Exit) {
        self.code.push(Instruction::Exit(exit));
    }

    fn new_label(&mut self) -> usize {
        self.labels += 1;
        self.labels
    }

    fn label_for(&mut self, label: core::Label) -> usize {
        let fresh = self.new_label();
        *self.frame.labels.entry(label).or_insert(fresh)
    }

    fn check(&mut self, condition: Expr, risk: impl Into<Risk>, at: Position) {
        if condition.constant() != Some(1) {
            self.risks.push(risk.into());
            self.step(Step::Check(condition, Failure { risk: self.risks.len() - 1, at }));
        }
    }

    fn block(&mut self, code: &[Stmt]) -> Inlined<()> {
        code.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Stmt) -> Inlined<()> {
        if self.code.len() > MOST_INSTRUCTIONS || self.variables.len() > MOST_VARIABLES {
            return self.decline("code this large");
        }
        match statement {
            Stmt::Store(place, value) => self.store(place, value)?,
            Stmt::Forget(var) => self.reset(*var, Step::Forget)?,
            Stmt::Zero(var) => self.reset(*var, Step::Zero)?,
            Stmt::Draw { into, most, .. } => {
                self.reset(*into, Step::Forget)?;
                if let Some(most) = most {
                    let (drawn, most) = (self.read(*into)?.into_number(self)?, self.number(most)?);
                    self.step(Step::Assume(drawn.binary(Op::Le, &most)));
                }
            }
            Stmt::Assume(condition) => {
                self.number(condition).map(|condition| self.step(Step::Assume(condition)))?
            }
            // Each function that returns a `_Bool` ends with such a check, which mostly no run gets to.
            Stmt::Check(condition, Risk::Gap(gap), at)
                if condition.constant() == Some(0) && *gap != Gap::BadBool =>
            {
                return Err(Declined::Gap(gap.clone(), *at));
            }
            Stmt::Fail(Risk::Gap(gap), at) => return Err(Declined::Gap(gap.clone(), *at)),
            Stmt::Check(condition, risk, at) => {
                self.at = *at;
                self.number(condition).map(|condition| self.check(condition, risk.clone(), *at))?;
            }
            Stmt::Fail(risk, at) => {
                let is_wrapper = |(function, _): &&(FunctionId, _)| {
                    crate::harness::is_verifier_helper(&self.core.functions[*function].name)
                };
                let at =
                    self.callers.iter().rev().take_while(is_wrapper).last().map_or(*at, |(_, call)| *call);
                self.check(Expr::truth(false), risk.clone(), at);
                self.exit(Exit::End);
            }
            Stmt::End => self.exit(Exit::End),
            Stmt::Call { function, arguments, result, at } => {
                self.call(*function, arguments, *result, *at)?
            }
            Stmt::If(test, yes, no) => self.choose(test, yes, no)?,
            Stmt::Loop(body, at) => {
                let head = self.new_label();
                self.land(head, Some(*at));
                self.block(body)?;
                self.exit(Exit::Jump(head));
            }
            Stmt::Label(label, at) => {
                let label = self.label_for(*label);
                self.land(label, *at);
            }
            Stmt::Goto(label) => {
                let label = self.label_for(*label);
                self.exit(Exit::Jump(label));
            }
            Stmt::Scope(variables, body) => self.scope(variables, body)?,
            // A scope's end and a variable's mutability say the same.
            Stmt::Expire(_) | Stmt::Protect(_) => {}
            Stmt::Allocate { into, bytes, element, is_zeroed, at } => {
                self.at = *at;
                let block = self.allocate(bytes, element.as_ref(), *is_zeroed)?;
                self.write(*into, Value::Pointer(block))?;
            }
            // With no check of memory, nothing is taken to be used after it is freed.
            Stmt::Free(_) if !self.core.checks_memory => {}
            Stmt::Free(_) => return self.decline("`free`"),
            Stmt::Copy { .. } | Stmt::Fill { .. } => return self.decline("`memcpy`, `memmove` or `memset`"),
        }
        Ok(())
    }

    fn land(&mut self, label: usize, at: Option<Position>) {
        self.code.push(Instruction::Label(label));
        if let Some(at) = at {
            self.at = at;
            self.landmarks.insert(label, Landmark { at, names: self.visible_names() });
        }
    }

    fn choose(&mut self, test: &core::Expr, yes: &[Stmt], no: &[Stmt]) -> Inlined<()> {
        let (test, first) = (self.number(test)?, self.new_label());
        if let ([Stmt::Goto(label)], []) = (yes, no) {
            let target = self.label_for(*label);
            self.exit(Exit::Branch(test.negated(), first, target));
            self.land(first, None);
            return Ok(());
        }
        let (second, end) = (self.new_label(), self.new_label());
        self.exit(Exit::Branch(test, first, second));
        self.land(first, None);
        self.block(yes)?;
        if !no.is_empty() {
            self.exit(Exit::Jump(end));
        }
        self.land(second, None);
        self.block(no)?;
        if !no.is_empty() {
            self.land(end, None);
        }
        Ok(())
    }

    fn call(
        &mut self,
        id: FunctionId,
        arguments: &[core::Expr],
        result: Option<core::Var>,
        at: Position,
    ) -> Inlined<()> {
        self.at = at;
        if self.callers.iter().any(|(caller, _)| *caller == id) {
            return self.decline("recursion");
        }
        let (function, values) = (
            &self.core.functions[id],
            arguments.iter().map(|argument| self.value(argument)).collect::<Inlined<Vec<_>>>()?,
        );
        let caller = std::mem::take(&mut self.frame);
        self.callers.push((id, at));
        function
            .parameters
            .iter()
            .zip(values)
            .try_for_each(|(&parameter, value)| self.pass(parameter, value))?;
        self.block(&function.body)?;
        let returned = result.and(function.result).map(|var| self.read(var)).transpose()?;
        self.callers.pop();
        (self.frame, self.at) = (caller, at);
        result.zip(returned).map_or(Ok(()), |(var, value)| self.write(var, value))
    }
}
