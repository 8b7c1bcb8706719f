//! How a function uses each parameter, followed through its locals and its callees.
//!
//! This guesses what callers are meant to pass. It ignores control flow, and no proof rests on it.

mod body;
mod library;
mod number;
mod pointer;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use tree_sitter::Node;

pub use library::ALLOCATORS;
pub use number::NumberUse;
pub use pointer::PointerUse;

use super::syntax;
use super::translation::{Function, Translation};
use body::Body;

/// How long a chain of calls is followed. What lies beyond counts as a function that we cannot see.
const DEEPEST: usize = 2000;

type Memo<T> = RefCell<HashMap<(String, String), Rc<T>>>;

pub struct Usage<'a> {
    translations: Vec<&'a Translation>,
    bodies: RefCell<HashMap<&'a str, Rc<Body<'a>>>>,
    depth: Cell<usize>,
    pointers: Memo<PointerUse>,
    numbers: Memo<NumberUse>,
}

impl<'a> Usage<'a> {
    pub fn new(translations: Vec<&'a Translation>) -> Self {
        Self {
            translations,
            bodies: RefCell::default(),
            depth: Cell::new(0),
            pointers: Memo::default(),
            numbers: Memo::default(),
        }
    }

    pub fn translations(&self) -> &[&'a Translation] {
        &self.translations
    }

    pub fn definition(&self, name: &str) -> Option<(&'a Translation, &'a Function)> {
        self.translations.iter().find_map(|&source| Some((source, source.function(name)?)))
    }

    pub fn of_pointer(&self, function: &str, parameter: &str) -> Rc<PointerUse> {
        self.remembered(&self.pointers, function, parameter, |body| {
            pointer::follow(self, body, parameter, false)
        })
    }

    /// The use of a global variable in one function, as if the function had its address.
    pub fn of_global(&self, function: &str, global: &str) -> Rc<PointerUse> {
        self.remembered(&self.pointers, function, &format!("&{global}"), |body| {
            pointer::follow(self, body, global, true)
        })
    }

    pub fn of_number(&self, function: &str, parameter: &str) -> Rc<NumberUse> {
        self.remembered(&self.numbers, function, parameter, |body| number::follow(self, body, parameter))
    }

    /// The function, if there is room to follow a value into it.
    fn callee(&self, name: &str) -> Option<&'a Function> {
        self.definition(name).filter(|_| self.depth.get() < DEEPEST).map(|(_, function)| function)
    }

    fn body(&self, name: &str) -> Option<Rc<Body<'a>>> {
        let (source, function) = self.definition(name)?;
        let mut bodies = self.bodies.borrow_mut();
        Some(bodies.entry(&function.name).or_insert_with(|| Body::of(source, function).into()).clone())
    }

    fn remembered<T: Default>(
        &self,
        memo: &Memo<T>,
        function: &str,
        name: &str,
        find: impl FnOnce(&Body<'a>) -> T,
    ) -> Rc<T> {
        let key = (function.to_owned(), name.to_owned());
        if let Some(known) = memo.borrow().get(&key) {
            return known.clone();
        }
        // A recursive call meets this and adds nothing.
        memo.borrow_mut().insert(key.clone(), Rc::default());
        self.depth.update(|depth| depth + 1);
        let found = Rc::new(self.body(function).map_or_else(T::default, |body| find(&body)));
        self.depth.update(|depth| depth - 1);
        memo.borrow_mut().insert(key, found.clone());
        found
    }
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
