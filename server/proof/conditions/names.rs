//! What each name declares, and which top-level items a unit can reach.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use super::tree::{Id, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Local,
    Parameter,
    /// At file scope, or a `static` local.
    Static,
    Function,
    Type,
    Field,
    Enumerator,
}

#[derive(Debug)]
pub struct Declared {
    /// The declared identifier.
    pub name: Id,
    /// What holds its type and its storage class.
    pub declaration: Id,
    pub role: Role,
    /// `None` is the whole program.
    pub scope: Option<Range<Id>>,
}

/// The names of a whole program.
#[derive(Debug)]
pub struct Index<'a> {
    pub tree: Tree<'a>,
    /// The definitions of each function. Two files may each have their own.
    pub functions: HashMap<&'a str, Vec<Id>>,
    declared: HashMap<&'a str, Vec<Declared>>,
    declaring: HashSet<Id>,
    occurrences: HashMap<&'a str, Vec<Id>>,
    /// The items that may declare or define each name.
    providers: HashMap<&'a str, Vec<Id>>,
}

/// The index, as one entry sees it.
#[derive(Debug)]
pub struct Names<'a> {
    index: &'a Index<'a>,
    /// The items that the entry can reach. It may hold too many, and never too few.
    pub reached: BTreeSet<Id>,
}

impl<'a> std::ops::Deref for Names<'a> {
    type Target = Index<'a>;

    fn deref(&self) -> &Index<'a> {
        self.index
    }
}

impl<'a> Names<'a> {
    pub fn of(index: &'a Index<'a>, entry: &str) -> Self {
        Self { index, reached: index.reach(entry) }
    }

    /// Every part of every item that the entry can reach.
    pub fn reachable(&self) -> impl Iterator<Item = Id> {
        self.reached.iter().flat_map(|&item| self.tree.within(item))
    }
}

impl<'a> Index<'a> {
    pub fn of(tree: Tree<'a>) -> Self {
        let mut names = Self {
            tree,
            functions: HashMap::new(),
            providers: HashMap::new(),
            declared: HashMap::new(),
            declaring: HashSet::new(),
            occurrences: HashMap::new(),
        };
        for id in names.tree.all() {
            let text = names.tree[id].text;
            if let Some(declared) = declared_by(&names.tree, id) {
                if declared.role == Role::Function
                    && names.tree[declared.declaration].kind == "function_definition"
                {
                    names.functions.entry(text).or_default().push(declared.declaration);
                }
                names.declaring.insert(id);
                names.declared.entry(text).or_default().push(declared);
            } else if matches!(names.tree[id].kind, "identifier" | "type_identifier") {
                names.occurrences.entry(text).or_default().push(id);
            }
        }
        // `extern __typeof__(f) f;` looks like a variable.
        for (name, definitions) in &names.functions {
            let is_beside = |one: &Declared| {
                definitions.iter().any(|&it| names.tree[it].translation == names.tree[one.name].translation)
            };
            let all = names.declared.get_mut(name).into_iter().flatten();
            all.filter(|one| one.role == Role::Static && one.scope.is_none() && is_beside(one))
                .for_each(|one| one.role = Role::Function);
        }
        names.providers = names.providers();
        names
    }

    fn providers(&self) -> HashMap<&'a str, Vec<Id>> {
        let tree = &self.tree;
        let mut providers: HashMap<&str, Vec<Id>> = HashMap::new();
        for (name, all) in &self.declared {
            let shared = all.iter().filter(|one| one.scope.is_none() && one.role != Role::Field);
            providers.entry(name).or_default().extend(shared.map(|one| tree[one.name].item));
        }
        for item in tree.items() {
            // An item that was misread may define any name in it.
            let outline = item..tree.child(item, "body").unwrap_or(tree[item].end);
            let is_misread = !tree.in_system_header(item) && outline.clone().any(|id| tree[id].is_broken);
            let is_unknown =
                !matches!(tree[item].kind, "function_definition" | "declaration" | "type_definition")
                    && !tree[item].kind.ends_with("_specifier");
            for id in tree.within(item).filter(|&id| tree[id].kind.ends_with("identifier")) {
                let is_tag = tree[id].field == "name" && tree.child(tree[id].parent, "body").is_some();
                if is_tag || is_unknown || (is_misread && outline.contains(&id) && !self.in_parameters(id)) {
                    providers.entry(tree[id].text).or_default().push(item);
                }
            }
        }
        providers
    }

    fn reach(&self, entry: &str) -> BTreeSet<Id> {
        let (tree, mut asked) = (&self.tree, HashSet::new());
        let mut pending = self.providers.get(entry).cloned().unwrap_or_default();
        let mut reached = BTreeSet::new();
        while let Some(item) = pending.pop() {
            for id in tree.within(item).filter(|_| !reached.contains(&item)) {
                let is_local = || self.resolve(id).first().is_some_and(|one| one.scope.is_some());
                if self.is_use(id) && (tree[id].field == "name" || !is_local()) && asked.insert(tree[id].text)
                {
                    pending.extend(self.providers.get(tree[id].text).into_iter().flatten());
                }
            }
            reached.insert(item);
        }
        reached
    }

    fn in_parameters(&self, id: Id) -> bool {
        self.tree
            .ancestors(id)
            .any(|above| matches!(self.tree[above].kind, "parameter_list" | "attribute_specifier"))
    }

    pub fn is_use(&self, id: Id) -> bool {
        matches!(self.tree[id].kind, "identifier" | "type_identifier") && !self.declaring.contains(&id)
    }

    pub fn named(&self, name: &str) -> &[Declared] {
        self.declared.get(name).map_or(&[], Vec::as_slice)
    }

    /// What this very identifier declares.
    pub fn declared_at(&self, id: Id) -> Option<&Declared> {
        let all = if self.declaring.contains(&id) { self.named(self.tree[id].text) } else { &[] };
        all.binary_search_by_key(&id, |one| one.name).ok().map(|index| &all[index])
    }

    /// The one local that an identifier means, or else each declaration of it at file scope.
    pub fn resolve(&self, id: Id) -> Vec<&Declared> {
        let all = self.named(self.tree[id].text);
        let nearby = all[..all.partition_point(|one| one.name <= id)].iter().rev();
        let mut in_item = nearby.take_while(|one| one.name >= self.tree[id].item);
        match in_item.find(|one| one.scope.as_ref().is_some_and(|scope| scope.contains(&id))) {
            Some(local) => vec![local],
            None => all.iter().filter(|one| one.scope.is_none() && one.role != Role::Field).collect(),
        }
    }

    /// The variable that a part names. Those at file scope that share a name count as one.
    pub fn variable(&self, id: Id) -> Option<&Declared> {
        let is_name = self.tree[id].kind == "identifier" || self.declaring.contains(&id);
        let all = if is_name { self.resolve(id) } else { Vec::new() };
        all.into_iter().find(|one| matches!(one.role, Role::Local | Role::Parameter | Role::Static))
    }

    /// Each use of a variable, in the whole program.
    pub fn uses(&self, variable: &Declared) -> impl Iterator<Item = Id> {
        let all = self.occurrences.get(self.tree[variable.name].text).into_iter().flatten().copied();
        let in_scope = all.filter(|id| variable.scope.as_ref().is_none_or(|scope| scope.contains(id)));
        in_scope.filter(|&id| self.resolve(id).iter().any(|one| one.name == variable.name))
    }

    pub fn is_type(&self, id: Id) -> bool {
        let all = if self.is_use(id) { self.resolve(id) } else { Vec::new() };
        !all.is_empty() && all.iter().all(|one| one.role == Role::Type)
    }

    /// The name of the function that a call names, unless it goes through a pointer.
    pub fn callee(&self, call: Id) -> Option<&'a str> {
        let callee = self.tree.inner(self.tree.child(call, "function")?);
        (self.tree[callee].kind == "identifier" && self.variable(callee).is_none())
            .then(|| self.tree[callee].text)
    }

    pub fn arguments(&self, call: Id) -> Vec<Id> {
        self.tree.child(call, "arguments").map(|list| self.tree.children(list).collect()).unwrap_or_default()
    }

    pub fn parameter(&self, function: Id, position: usize) -> Option<&Declared> {
        let tree = &self.tree;
        let outline = function..tree.child(function, "body")?;
        let name = outline
            .clone()
            .find(|&id| self.declared_at(id).is_some_and(|one| one.declaration == function))?;
        let list = tree.ancestors(name).find_map(|above| tree.child(above, "parameters"))?;
        let declaration = tree.children(list).nth(position)?;
        tree.within(declaration)
            .filter_map(|id| self.declared_at(id))
            .find(|one| one.declaration == declaration)
    }
}

/// The declarators around a declared name, from the inside out.
pub fn declarators(tree: &Tree<'_>, name: Id) -> impl Iterator<Item = Id> {
    tree.ancestors(name).take_while(|&above| tree[above].kind.ends_with("declarator"))
}

fn declared_by(tree: &Tree<'_>, name: Id) -> Option<Declared> {
    let (part, parent) = (&tree[name], tree[name].parent);
    if !part.kind.ends_with("identifier") && part.kind != "primitive_type" {
        return None;
    }
    let is_enumerator = tree[parent].kind == "enumerator" && part.field == "name";
    let is_wrapped = matches!(tree[parent].kind, "parenthesized_declarator" | "attributed_declarator");
    if !(part.field == "declarator" || is_wrapped || is_enumerator) {
        return None;
    }
    let declaration = tree[declarators(tree, name).last().unwrap_or(name)].parent;
    let derives =
        |kind: &&str| matches!(*kind, "function_declarator" | "pointer_declarator" | "array_declarator");
    let first = declarators(tree, name).map(|id| tree[id].kind).find(derives);
    let is_block =
        |&id: &Id| matches!(tree[id].kind, "compound_statement" | "for_statement" | "function_definition");
    let block = tree.ancestors(declaration).find(is_block).map(|block| name..tree[block].end);
    let (role, scope) = match tree[declaration].kind {
        "enumerator" => (Role::Enumerator, block),
        "type_definition" => (Role::Type, block),
        "field_declaration" => (Role::Field, None),
        "parameter_declaration" => {
            // Only the list next to a definition's name is seen from the body.
            let list = tree[declaration].parent;
            let owner = tree[declarators(tree, list).last().unwrap_or(list)].parent;
            let is_own = tree[owner].kind == "function_definition"
                && (owner..list).all(|id| tree[id].kind != "parameter_list");
            (Role::Parameter, Some(name..tree[if is_own { owner } else { list }].end))
        }
        "function_definition" => (Role::Function, None),
        _ if first == Some("function_declarator") => (Role::Function, None),
        _ if block.is_none() || tree.has_child(declaration, "extern") => (Role::Static, None),
        _ if tree.has_child(declaration, "static") => (Role::Static, block),
        _ if tree[tree[declaration].parent].kind == "function_definition" => (Role::Parameter, block),
        _ => (Role::Local, block),
    };
    Some(Declared { name, declaration, role, scope })
}
