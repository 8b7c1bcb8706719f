//! Chooses the callees that deduction may use by contract. A wrong choice costs only time.

use super::Library;
use crate::harness::opening::Call;
use crate::source::graph::Symbol;
use crate::source::translation::{Function, Named};
use crate::source::typed::{Expr, Node};

/// In statements and expressions, with every call inlined.
const LARGE_ENTRY: u128 = 20_000;
const LARGE_CALLEE: u128 = 1_000;
const MOST_CALLEES: usize = 64;

impl<'a> Library<'a> {
    fn inlined_size(&self, symbol: Symbol) -> u128 {
        if let Some(&known) = self.known.inlined_sizes.borrow().get(&symbol) {
            return known;
        }
        let Some(function) = self.graph.function(symbol) else { return 0 };
        // A recursive call adds nothing.
        self.known.inlined_sizes.borrow_mut().insert(symbol, 0);
        let below = |node: Node<'_>| {
            let callee = node.expr().and_then(Expr::callee);
            callee.map_or(0, |id| self.inlined_size(self.graph.symbol(function.home, Named::Function(id))))
        };
        let size = function
            .definition
            .nodes()
            .fold(0_u128, |all, it| all.saturating_add(below(it)).saturating_add(1));
        self.known.inlined_sizes.borrow_mut().insert(symbol, size);
        size
    }

    pub(super) fn is_large(&self, entry: Function<'a>) -> bool {
        self.inlined_size(self.graph.symbol_of(entry)) > LARGE_ENTRY
    }

    /// Those that promise something, and the large ones of a large entry. A callee is smaller than its callers.
    pub(super) fn worth_a_contract(&self, entry: Function<'a>) -> Vec<Call> {
        let (is_large, reach) = (self.is_large(entry), self.reaches(entry));
        let is_worth_it = |&symbol: &Symbol| {
            let name = self.graph.name(symbol);
            name != entry.name
                && self.graph.find(name) == Some(symbol)
                && (self.contracts.get(name).is_some_and(|contract| contract.checks_result())
                    || (is_large && self.inlined_size(symbol) > LARGE_CALLEE))
        };
        let mut all: Vec<Symbol> = reach.symbols().filter(is_worth_it).collect();
        all.sort_by_key(|&symbol| self.inlined_size(symbol));
        let functions = all.into_iter().filter_map(|symbol| self.graph.function(symbol));
        functions.take(MOST_CALLEES).map(|function| self.any_call(function, None)).collect()
    }
}
