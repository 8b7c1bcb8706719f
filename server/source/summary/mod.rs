//! What each function reads, writes, keeps, frees and returns, through its calls and stored function pointers.
//!
//! A function is summarised once, after its callees, and its callers use the summary.

mod callees;
mod calls;
mod flow;
mod numbers;
mod pointer_use;
mod pointers;
#[cfg(test)]
mod tests;
mod written;

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use callees::{Callee, Stored};
pub use numbers::NumberUse;
pub use pointer_use::PointerUse;

use super::graph::{Graph, Symbol};
use super::translation::{Function, Translation};
use super::typed::{Expr, ExprKind, Node};

/// How often functions that call each other are summarised, if their summaries go on changing.
const MOST_ROUNDS: usize = 4;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// Each has one entry for each parameter.
    pub pointers: Vec<Rc<PointerUse>>,
    pub numbers: Vec<NumberUse>,
    /// Each static variable that may change, as if the function had its address.
    pub statics: BTreeMap<Symbol, Rc<PointerUse>>,
    pub allocates: bool,
    /// Through a pointer that is neither a parameter nor the address of a static. It may be one that was kept.
    pub reads_elsewhere: bool,
    pub writes_elsewhere: bool,
}

pub struct Summaries<'a> {
    graph: &'a Graph,
    stored: OnceCell<Stored>,
    known: RefCell<HashMap<Symbol, Rc<Summary>>>,
}

impl<'a> Summaries<'a> {
    /// Nothing is worked out until it is asked for.
    pub fn new(graph: &'a Graph) -> Self {
        Self { graph, stored: OnceCell::new(), known: RefCell::default() }
    }

    pub fn of(&self, function: Function<'a>) -> Rc<Summary> {
        let symbol = self.graph.symbol_of(function);
        if let Some(known) = self.known.borrow().get(&symbol) {
            return known.clone();
        }
        let (order, first_recursive) = self.callees_first(symbol);
        for round in 0..MOST_ROUNDS {
            let mut has_changed = false;
            for &next in &order[if round == 0 { 0 } else { first_recursive }..] {
                let Some(function) = self.graph.function(next) else { continue };
                let summary =
                    Summary { numbers: numbers::follow(self, function), ..flow::follow(self, function) };
                has_changed |= *self.so_far(next) != summary;
                self.known.borrow_mut().insert(next, summary.into());
            }
            if !has_changed {
                break;
            }
        }
        self.known.borrow_mut().entry(symbol).or_default().clone()
    }

    /// In a recursion, a callee may have no summary yet.
    fn so_far(&self, function: Symbol) -> Rc<Summary> {
        self.known.borrow().get(&function).cloned().unwrap_or_default()
    }

    fn callees(&self, home: &'a Translation, call: &'a Expr) -> Vec<Callee<'a>> {
        callees::of(self.graph, home, call, || self.stored.get_or_init(|| Stored::of(self.graph)))
    }

    /// The functions that still need a summary, and the position of the first that comes before one of its callees.
    fn callees_first(&self, entry: Symbol) -> (Vec<Symbol>, usize) {
        let (mut order, mut started, mut done) = (Vec::new(), HashSet::new(), HashSet::new());
        let (mut pending, mut first_recursive) = (vec![(entry, false)], None);
        while let Some((symbol, is_ready)) = pending.pop() {
            if is_ready {
                done.insert(symbol);
                order.push(symbol);
            } else if self.known.borrow().contains_key(&symbol) || done.contains(&symbol) {
            } else if !started.insert(symbol) {
                first_recursive.get_or_insert(order.len());
            } else if let Some(function) = self.graph.function(symbol) {
                pending.push((symbol, true));
                let exprs = function.definition.nodes().filter_map(Node::expr);
                let calls = exprs.filter(|expr| matches!(expr.kind, ExprKind::Call(..)));
                for callee in calls.flat_map(|call| self.callees(function.home, call)) {
                    if let Callee::Defined(callee) = callee {
                        pending.push((callee, false));
                    }
                }
            }
        }
        let count = order.len();
        (order, first_recursive.unwrap_or(count))
    }
}
