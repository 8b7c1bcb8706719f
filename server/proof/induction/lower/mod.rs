//! Turns the C that a unit reaches into a [`Graph`]. It accepts a list of constructs and declines the rest.

mod assignments;
mod calls;
mod declarations;
mod expressions;
mod file_scope;
mod literals;
mod order;
mod places;
mod statements;
mod types;

use std::collections::HashMap;

use tree_sitter::Node;

use self::file_scope::FileScope;
use self::places::{Place, PointerVariable};
use self::statements::Frame;
use self::types::Type;
use super::Declined;
use super::expr::{Expr, Var};
use super::graph::{Exit, Failure, Graph, Instruction, Landmark, Step, Variable};
use super::scalar::Scalar;
use crate::harness::unit::Parameter;
use crate::source::parsed::Parsed as Translation;

pub use calls::MODELLED;
pub use literals::integer;

const MOST_INSTRUCTIONS: usize = 40_000;
const MOST_VARIABLES: usize = 4_000;
const MOST_DEPTH: usize = 600;

type Lowered<T> = Result<T, Declined>;

#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// Only `reach_error()` fails, signed arithmetic wraps, and memory faults are assumed away.
    pub is_task: bool,
    pub pointer_bits: u32,
    pub char_is_signed: bool,
    pub malloc_may_fail: bool,
    /// Mutable statics hold their initial values. Otherwise they hold anything.
    pub starts_fresh: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Start<'a> {
    /// A function without parameters.
    Harness(&'a str),
    /// The user's function, with buffers of every length.
    Entry(&'a str, &'a [Parameter]),
}

#[derive(Clone, Debug)]
enum Binding {
    Object(Place),
    /// An index into [`Lowering::pointers`].
    Pointer(usize),
    Constant(Expr),
}

struct Lowering<'a> {
    source: &'a Translation,
    file: FileScope<'a>,
    rules: Rules,
    index: Scalar,
    variables: Vec<Variable>,
    pointers: Vec<PointerVariable>,
    /// Some pointer was declared without a target, so any pointer may be null.
    has_null: bool,
    globals: HashMap<&'a str, Binding>,
    /// A static local is one object, however often its function is inlined. The key is its declarator's.
    statics: HashMap<usize, Binding>,
    /// Gives statics their initial values.
    prologue: Vec<Instruction>,
    code: Vec<Instruction>,
    labels: usize,
    landmarks: HashMap<usize, Landmark>,
    frame: Frame<'a>,
    /// Each function that is being inlined, with its call.
    callers: Vec<(&'a str, Node<'a>)>,
    depth: usize,
    visited: usize,
}

pub fn lower<'a>(source: &'a Translation, start: Start<'a>, rules: Rules) -> Lowered<Graph> {
    let mut lowering = Lowering {
        source,
        file: FileScope::read(source),
        rules,
        // Outside a task, bounds are checked, so an index must keep its whole value.
        index: Scalar::signed(if rules.is_task { rules.pointer_bits } else { 64 }),
        variables: Vec::new(),
        pointers: Vec::new(),
        has_null: false,
        globals: HashMap::new(),
        statics: HashMap::new(),
        prologue: Vec::new(),
        code: Vec::new(),
        labels: 0,
        landmarks: HashMap::new(),
        frame: Frame::default(),
        callers: Vec::new(),
        depth: 0,
        visited: 0,
    };
    match start {
        Start::Harness(name) => _ = lowering.inline(name, Vec::new(), source.tree.root_node())?,
        Start::Entry(name, parameters) => lowering.enter_with_any_lengths(name, parameters)?,
    }
    let Lowering { variables, index, mut prologue, code, landmarks, .. } = lowering;
    prologue.extend(code);
    Graph::build(variables, index, prologue, &landmarks)
}

fn decline<T>(node: Node<'_>, what: impl Into<String>) -> Lowered<T> {
    Err(Declined::at(node.start_byte(), what))
}

/// Declines a kind of syntax that is not on the list.
fn unlisted<T>(node: Node<'_>) -> Lowered<T> {
    decline(node, format!("this {}", node.kind().replace('_', " ")))
}

fn field<'a>(node: Node<'a>, name: &str) -> Lowered<Node<'a>> {
    node.child_by_field_name(name).map_or_else(|| unlisted(node), Ok)
}

impl<'a> Lowering<'a> {
    fn text(&self, node: Node<'_>) -> &'a str {
        &self.source.code[node.byte_range()]
    }

    /// Every recursion goes through here, which bounds both the stack and the work.
    fn nested<T>(&mut self, node: Node<'a>, work: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        self.visited += 1;
        if self.depth > MOST_DEPTH
            || self.code.len() > MOST_INSTRUCTIONS
            || self.variables.len() > MOST_VARIABLES
            || self.visited > 10 * MOST_INSTRUCTIONS
        {
            return decline(node, "code this large");
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    /// Works where no local name is visible.
    fn at_file_scope<T>(&mut self, work: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        let frame = std::mem::take(&mut self.frame);
        let result = work(self);
        self.frame = frame;
        result
    }

    /// Returns the code that `work` writes, instead of appending it.
    fn aside<T>(&mut self, work: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<(T, Vec<Instruction>)> {
        let start = self.code.len();
        let result = work(self)?;
        Ok((result, self.code.split_off(start)))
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

    fn label(&mut self, label: usize) {
        self.code.push(Instruction::Label(label));
    }

    fn check(&mut self, condition: Expr, what: &'static str, node: Node<'_>) {
        if condition.constant() != Some(1) {
            self.step(Step::Check(condition, Failure { what, at: node.start_byte() }));
        }
    }

    fn variable(&mut self, name: &str, scalar: Scalar, lengths: Vec<Expr>) -> Var {
        self.variables.push(Variable { name: name.to_owned(), scalar, lengths });
        self.variables.len() - 1
    }

    fn read(&self, var: Var) -> Expr {
        Expr::load(var, self.variables[var].scalar, Vec::new())
    }

    fn assign(&mut self, var: Var, value: &Expr) {
        self.step(Step::Store(var, Vec::new(), value.cast(self.variables[var].scalar)));
    }

    /// The value as it is now, whatever is written later.
    fn snapshot(&mut self, value: &Expr) -> Expr {
        if value.constant().is_some() {
            return value.clone();
        }
        let copy = self.variable("", value.scalar(), Vec::new());
        self.assign(copy, value);
        self.read(copy)
    }

    fn any(&mut self, scalar: Scalar) -> Expr {
        let var = self.variable("", scalar, Vec::new());
        self.step(Step::Forget(var));
        self.read(var)
    }

    fn size_type(&self) -> Scalar {
        Scalar::unsigned(self.rules.pointer_bits)
    }

    fn scalar_type(&self, of: &Type, node: Node<'_>) -> Lowered<Scalar> {
        match of {
            Type::Scalar(scalar) => Ok(*scalar),
            _ => decline(node, "a value that is not a number"),
        }
    }
}
