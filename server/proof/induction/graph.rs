//! A whole unit as one control-flow graph, with its calls inlined and its loops found.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::Declined;
use super::expr::{Expr, Var};
use crate::core::{Position, Risk, Scalar};

#[derive(Clone, Debug)]
pub struct Variable {
    /// Empty for a temporary.
    pub name: String,
    pub scalar: Scalar,
    /// One for each dimension. A plain variable has none.
    pub lengths: Vec<Expr>,
}

/// Something that must not happen, and where it would.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failure {
    /// An index into [`Graph::risks`].
    pub risk: usize,
    pub at: Position,
}

#[derive(Clone, Debug)]
pub enum Step {
    /// The variable, its indices and the value.
    Store(Var, Vec<Expr>, Expr),
    /// The variable, or each of its cells, takes any value.
    Forget(Var),
    Zero(Var),
    Assume(Expr),
    Check(Expr, Failure),
}

impl Step {
    pub fn written(&self) -> Option<Var> {
        match self {
            Self::Store(var, ..) | Self::Forget(var) | Self::Zero(var) => Some(*var),
            Self::Assume(_) | Self::Check(..) => None,
        }
    }

    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Self::Store(_, indices, value) => indices.iter().chain([value]).collect(),
            Self::Assume(condition) | Self::Check(condition, _) => vec![condition],
            Self::Forget(_) | Self::Zero(_) => Vec::new(),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Exit {
    Jump(usize),
    Branch(Expr, usize, usize),
    /// The run ends without a failure.
    End,
}

impl Exit {
    pub fn targets(&self) -> Vec<usize> {
        match self {
            Self::Jump(next) => vec![*next],
            Self::Branch(_, yes, no) => vec![*yes, *no],
            Self::End => Vec::new(),
        }
    }
}

/// What inlining writes. Exits name labels here, and blocks in the graph.
#[derive(Clone, Debug)]
pub enum Instruction {
    Label(usize),
    Step(Step),
    Exit(Exit),
    /// A heap block is made here. One variable stands for it, so this must not run twice.
    Allocation(Position),
}

/// Where a label stands in the text, and the names that are visible there.
#[derive(Clone, Debug, Default)]
pub struct Landmark {
    pub at: Position,
    pub names: BTreeMap<String, Var>,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub steps: Vec<Step>,
    pub exit: Exit,
}

#[derive(Debug)]
pub struct Loop {
    /// The only block through which it is entered.
    pub head: usize,
    /// Those of inner loops too.
    pub blocks: BTreeSet<usize>,
    pub written: BTreeSet<Var>,
    pub landmark: Landmark,
}

#[derive(Debug)]
pub struct Graph {
    pub variables: Vec<Variable>,
    /// The type of every array index and ghost.
    pub index: Scalar,
    /// The first is the entry. Only an edge to the head of an enclosing loop leads backwards.
    pub blocks: Vec<Block>,
    /// In the order of their heads.
    pub loops: Vec<Loop>,
    pub risks: Vec<Risk>,
}

impl Graph {
    pub(super) fn build(
        variables: Vec<Variable>,
        index: Scalar,
        risks: Vec<Risk>,
        code: Vec<Instruction>,
        landmarks: &HashMap<usize, Landmark>,
    ) -> Result<Self, Declined> {
        let (mut blocks, labels, allocations) = split(code);
        let order = reverse_postorder(&blocks);
        let position: HashMap<usize, usize> =
            order.iter().enumerate().map(|(new, &old)| (old, new)).collect();
        let renumber = |&old: &usize| Block {
            steps: std::mem::take(&mut blocks[old].steps),
            exit: retarget(&blocks[old].exit, |target| position[&target]),
        };
        let blocks = order.iter().map(renumber).collect();
        let mut graph = Self { variables, index, blocks, loops: Vec::new(), risks };
        let landmark = |block: usize| landmarks.get(labels.get(&order[block])?).cloned();
        graph.find_loops(|block| (0..=block).rev().find_map(landmark).unwrap_or_default())?;
        for (block, at) in allocations {
            if position.get(&block).is_some_and(|block| graph.loops.iter().any(|l| l.blocks.contains(block)))
            {
                return Err(Declined::Construct("an allocation in a loop", at));
            }
        }
        Ok(graph)
    }

    fn find_loops(&mut self, landmark: impl Fn(usize) -> Landmark) -> Result<(), Declined> {
        let mut sources = vec![Vec::new(); self.blocks.len()];
        for (source, block) in self.blocks.iter().enumerate() {
            block.exit.targets().into_iter().for_each(|target| sources[target].push(source));
        }
        for head in 0..self.blocks.len() {
            let mut pending: Vec<usize> =
                sources[head].iter().copied().filter(|&from| from >= head).collect();
            if pending.is_empty() {
                continue;
            }
            let mut blocks = BTreeSet::from([head]);
            while let Some(block) = pending.pop() {
                if block < head {
                    return Err(Declined::Construct("a jump into a loop", landmark(head).at));
                }
                if blocks.insert(block) {
                    pending.extend(&sources[block]);
                }
            }
            let steps = blocks.iter().flat_map(|&block| &self.blocks[block].steps);
            let written = steps.filter_map(Step::written).collect();
            self.loops.push(Loop { head, blocks, written, landmark: landmark(head) });
        }
        Ok(())
    }

    pub fn loop_at(&self, head: usize) -> Option<usize> {
        self.loops.binary_search_by_key(&head, |found| found.head).ok()
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.blocks.iter().flat_map(|block| &block.steps)
    }

    pub fn is_array(&self, var: Var) -> bool {
        !self.variables[var].lengths.is_empty()
    }

    pub fn load(&self, var: Var, indices: &[Expr]) -> Expr {
        assert_eq!(indices.len(), self.variables[var].lengths.len(), "one index for each dimension");
        Expr::load(
            var,
            self.variables[var].scalar,
            indices.iter().map(|index| index.cast(self.index)).collect(),
        )
    }

    pub fn ghost(&self, number: usize) -> Expr {
        Expr::ghost(number, self.index)
    }
}

fn retarget(exit: &Exit, to: impl Fn(usize) -> usize) -> Exit {
    match exit {
        Exit::Jump(next) => Exit::Jump(to(*next)),
        Exit::Branch(test, yes, no) => match test.constant() {
            Some(value) => Exit::Jump(to(if value != 0 { *yes } else { *no })),
            None => Exit::Branch(test.clone(), to(*yes), to(*no)),
        },
        Exit::End => Exit::End,
    }
}

/// The blocks, the label that each starts with, and the block and place of each allocation.
type Split = (Vec<Block>, HashMap<usize, usize>, Vec<(usize, Position)>);

fn split(code: Vec<Instruction>) -> Split {
    let (mut blocks, mut steps, mut allocations) = (Vec::new(), Vec::new(), Vec::new());
    let mut starts = HashMap::new();
    for instruction in code {
        match instruction {
            Instruction::Step(step) => steps.push(step),
            Instruction::Allocation(at) => allocations.push((blocks.len(), at)),
            Instruction::Exit(exit) => blocks.push(Block { steps: std::mem::take(&mut steps), exit }),
            Instruction::Label(label) => {
                blocks.push(Block { steps: std::mem::take(&mut steps), exit: Exit::Jump(label) });
                starts.insert(label, blocks.len());
            }
        }
    }
    blocks.push(Block { steps, exit: Exit::End });
    for block in &mut blocks {
        block.exit = retarget(&block.exit, |label| starts[&label]);
    }
    (blocks, starts.into_iter().map(|(label, block)| (block, label)).collect(), allocations)
}

fn reverse_postorder(blocks: &[Block]) -> Vec<usize> {
    let mut seen = vec![false; blocks.len()];
    let mut path = vec![(0, blocks[0].exit.targets())];
    let mut order = Vec::new();
    while let Some((block, targets)) = path.last_mut() {
        match targets.pop() {
            Some(next) if std::mem::replace(&mut seen[next], true) => {}
            Some(next) => path.push((next, blocks[next].exit.targets())),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
