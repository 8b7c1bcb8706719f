//! Formulas over the integers, and a solver that can show one to have no solution.

mod axioms;
mod relevance;
mod simplex;
mod solver;
mod terms;

pub use solver::{Answer, Given, Solver, Stop};
pub use terms::{FALSE, Function, Node, Range, TRUE, Term, Terms};
