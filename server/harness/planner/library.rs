//! What the planner knows of a file. Every unit asks much the same, so the answers are kept.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;
use std::rc::Rc;

use super::Audience;
use super::handles::{Handle, Makes};
use crate::harness::contracts::Contracts;
use crate::harness::world::StandIns;
use crate::project::target::Target;
use crate::source::conventions::Conventions;
use crate::source::devices::Devices;
use crate::source::fields::Fields;
use crate::source::graph::{Graph, Reach, Symbol};
use crate::source::summary::{PointerUse, Summaries};
use crate::source::translation::{Function, Translation};
use crate::source::types::{Signature, Type};

pub struct Library<'a> {
    pub target: &'a Target,
    pub source: &'a Translation,
    pub summaries: Summaries<'a>,
    pub graph: &'a Graph,
    /// The functions that a user of the file may call.
    pub public: Vec<Function<'a>>,
    /// The driver's constructors.
    pub makers: Vec<Function<'a>>,
    pub audience: &'a Audience,
    pub contracts: &'a Contracts,
    pub nondeterministic: &'a BTreeSet<String>,
    pub stand_ins: &'a StandIns,
    pub devices: &'a Devices,
    pub known: Known<'a>,
}

/// A `&str` in a key is the name of a function that the file can call.
#[derive(Default)]
pub struct Known<'a> {
    reaches: Memo<&'a str, Rc<Reach>>,
    fields: OnceCell<Fields>,
    conventions: OnceCell<Conventions>,
    pub(super) sizes: Memo<Symbol, Rc<[u32]>>,
    pub(super) open_calls: Memo<(&'a str, Option<usize>), crate::harness::opening::Call>,
    pub(super) exposed: Memo<Symbol, Rc<super::exposure::Exposed>>,
    pub(super) sheds_const: OnceCell<bool>,
    pub(super) inlined_sizes: RefCell<HashMap<Symbol, u128>>,
    pub(super) callable: OnceCell<Vec<Function<'a>>>,
    pub(super) effects: Memo<(&'a str, Symbol), super::globals::Effect>,
    pub(super) constructors: Memo<Handle, Vec<(Function<'a>, Makes)>>,
    pub(super) methods: Memo<Handle, Vec<(Function<'a>, usize)>>,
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
    /// As the checked file declares it, since its harness stands there.
    pub(super) fn signature(&self, function: Function<'_>) -> Option<&'a Signature> {
        self.source.signature(function.name)
    }

    pub(super) fn reaches(&self, function: Function<'a>) -> Rc<Reach> {
        self.known.reaches.get(function.name, || self.graph.reach([self.graph.symbol_of(function)]).into())
    }

    pub(super) fn has_contract(&self, function: Function<'_>) -> bool {
        self.contracts.get(function.name).is_some_and(|contract| !contract.clauses.is_empty())
    }

    pub(super) fn fields(&self) -> &Fields {
        self.known.fields.get_or_init(|| Fields::of(self.graph))
    }

    pub(super) fn conventions(&self) -> &Conventions {
        self.known.conventions.get_or_init(|| Conventions::of(self.graph))
    }

    /// Each parameter's name and type.
    pub(super) fn parameters(&self, function: Function<'a>) -> Vec<(&'a str, &'a Type)> {
        if std::ptr::eq(function.home, self.source) {
            return function.typed_parameters().collect();
        }
        let types = self.signature(function).map_or(&[][..], |signature| &signature.parameters);
        function.typed_parameters().map(|(name, _)| name).zip(types).collect()
    }

    pub(super) fn pointer_use(&self, function: Function<'a>, parameter: usize) -> Rc<PointerUse> {
        self.summaries.of(function).pointers[parameter].clone()
    }

    pub(super) fn allocates(&self, function: Function<'a>) -> bool {
        self.summaries.of(function).allocates
    }
}
