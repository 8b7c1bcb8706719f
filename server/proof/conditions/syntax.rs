//! A program's syntax and declarations, read on first use and then shared by all its units.

use std::sync::{Arc, OnceLock};

use super::names::{Index, Names};
use super::tree::Tree;
use super::{Obstacle, constructs};
use crate::harness::program::Program;
use crate::harness::unit::Unit;

self_cell::self_cell!(
    struct Indexed {
        owner: Arc<Program>,
        #[covariant]
        dependent: Index,
    }
    impl {Debug}
);

#[derive(Debug)]
pub struct Syntax {
    program: Arc<Program>,
    indexed: OnceLock<Indexed>,
    anywhere: OnceLock<Result<(), Obstacle>>,
}

impl Syntax {
    pub fn of(program: Arc<Program>) -> Self {
        Self { program, indexed: OnceLock::new(), anywhere: OnceLock::new() }
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    fn index(&self) -> &Index<'_> {
        let read = || {
            Indexed::new(self.program.clone(), |program| {
                Index::of(Tree::of(program.harnessed_translations()))
            })
        };
        self.indexed.get_or_init(read).borrow_dependent()
    }

    pub(super) fn names(&self, unit: &Unit) -> Names<'_> {
        Names::of(self.index(), &unit.harness_name())
    }

    /// Declines what takes effect although nothing names it.
    pub(super) fn check_anywhere(&self) -> Result<(), Obstacle> {
        self.anywhere.get_or_init(|| constructs::anywhere(&self.index().tree)).clone()
    }
}
