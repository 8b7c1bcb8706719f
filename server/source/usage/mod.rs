//! How a function uses each parameter, followed through its locals and its callees.
//!
//! This guesses what callers are meant to pass. It ignores control flow, and no proof rests on it.

mod library;
mod number;
mod pointer;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use tree_sitter::Node;

pub use library::ALLOCATORS;
pub use number::NumberUse;
pub use pointer::PointerUse;

use super::syntax;
use super::translation::{Function, Translation};

type Memo<T> = RefCell<HashMap<(String, String), Rc<T>>>;

pub struct Usage<'a> {
    translations: Vec<&'a Translation>,
    pointers: Memo<PointerUse>,
    numbers: Memo<NumberUse>,
}

impl<'a> Usage<'a> {
    pub fn new(translations: Vec<&'a Translation>) -> Self {
        Self { translations, pointers: Memo::default(), numbers: Memo::default() }
    }

    pub fn translations(&self) -> &[&'a Translation] {
        &self.translations
    }

    pub fn definition(&self, name: &str) -> Option<(&'a Translation, &'a Function)> {
        self.translations.iter().find_map(|&source| Some((source, source.function(name)?)))
    }

    pub fn of_pointer(&self, function: &str, parameter: &str) -> Rc<PointerUse> {
        self.remembered(&self.pointers, function, parameter, |source, function| {
            pointer::follow(self, source, function, parameter, false)
        })
    }

    /// The use of a global variable in one function, as if the function had its address.
    pub fn of_global(&self, function: &str, global: &str) -> Rc<PointerUse> {
        self.remembered(&self.pointers, function, &format!("&{global}"), |source, function| {
            pointer::follow(self, source, function, global, true)
        })
    }

    pub fn of_number(&self, function: &str, parameter: &str) -> Rc<NumberUse> {
        self.remembered(&self.numbers, function, parameter, |source, function| {
            number::follow(self, source, function, parameter)
        })
    }

    fn remembered<T: Default>(
        &self,
        memo: &Memo<T>,
        function: &str,
        name: &str,
        find: impl FnOnce(&Translation, &Function) -> T,
    ) -> Rc<T> {
        let key = (function.to_owned(), name.to_owned());
        if let Some(known) = memo.borrow().get(&key) {
            return known.clone();
        }
        // A recursive call meets this and adds nothing.
        memo.borrow_mut().insert(key.clone(), Rc::default());
        let found = Rc::new(
            self.definition(function).map_or_else(T::default, |(source, function)| find(source, function)),
        );
        memo.borrow_mut().insert(key, found.clone());
        found
    }
}

/// The callee's name and the argument's position, for a node whose parent is an argument list.
fn call_site<'a>(source: &'a Translation, list: Node<'_>, argument: Node<'_>) -> Option<(&'a str, usize)> {
    let callee = syntax::without_parentheses(list.parent()?.child_by_field_name("function")?);
    let position = syntax::children(list).iter().position(|child| *child == argument)?;
    Some((source.code_of(callee).trim_start_matches("__builtin_"), position))
}

fn operator(node: Node<'_>) -> &str {
    node.child_by_field_name("operator").map_or("", |operator| operator.kind())
}

fn names_in(source: &Translation, root: Node<'_>) -> BTreeSet<String> {
    syntax::descendants(root)
        .filter(|node| node.kind() == "identifier")
        .map(|node| source.code_of(node).to_owned())
        .collect()
}
