//! What the planner knows of a file. Every unit asks much the same, so the answers are kept.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;
use std::rc::Rc;

use super::entries;
use super::globals::Effect;
use super::handles::{Handle, Makes};
use crate::source::preprocess::Types;
use crate::source::reach::{NameGraph, Reach};
use crate::source::translation::{Function, Translation};
use crate::source::types::{Signature, Type};
use crate::source::usage::Usage;

pub struct Library<'a> {
    pub source: &'a Translation,
    pub usage: Usage<'a>,
    pub graph: &'a NameGraph,
    pub types: &'a Types,
    /// The functions that a user of the file may call.
    pub public: Vec<&'a Function>,
    pub nondeterministic: &'a BTreeSet<String>,
    pub known: Known<'a>,
}

/// A `&str` in a key is the name of a function or a variable.
#[derive(Default)]
pub struct Known<'a> {
    reaches: Memo<&'a str, Rc<Reach>>,
    device_addresses: Memo<&'a str, Option<i128>>,
    pub(super) allocates: Memo<&'a str, bool>,
    pub(super) keeps_static_local: Memo<&'a str, bool>,
    pub(super) effects: Memo<(&'a str, &'a str), Effect>,
    pub(super) constructors: Memo<Handle, Vec<(&'a Function, Makes)>>,
    pub(super) methods: Memo<Handle, Vec<(&'a Function, usize)>>,
}

pub(super) struct Memo<K, V>(RefCell<HashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    pub fn get(&self, key: K, find: impl FnOnce() -> V) -> V {
        if let Some(known) = self.0.borrow().get(&key) {
            return known.clone();
        }
        let found = find();
        self.0.borrow_mut().insert(key, found.clone());
        found
    }
}

impl<'a> Library<'a> {
    pub(super) fn signature(&self, function: &Function) -> Option<&'a Signature> {
        self.types.of_name.get(&function.name)?.signature()
    }

    pub(super) fn reaches(&self, function: &'a Function) -> Rc<Reach> {
        self.known.reaches.get(&function.name, || self.graph.reach([function.name.as_str()]).into())
    }

    /// Each parameter's name and type.
    pub(super) fn parameters(&self, function: &'a Function) -> Vec<(&'a str, &'a Type)> {
        let types = self.signature(function).map_or(&[][..], |signature| &signature.parameters);
        function.parameters.iter().map(String::as_str).zip(types).collect()
    }

    /// A constant address that the function, or something that it reaches, uses as a pointer.
    pub fn device_address(&self, function: &'a Function) -> Option<i128> {
        let translations = self.usage.translations();
        self.reaches(function).iter().find_map(|name| {
            let (name, _) = translations.iter().find_map(|source| source.definition_of(name))?;
            self.known
                .device_addresses
                .get(name, || translations.iter().find_map(|source| entries::device_address(source, name)))
        })
    }
}
