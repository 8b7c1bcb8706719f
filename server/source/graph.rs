//! Which functions and statics each one leads to, over all the files of a program.

use std::collections::HashMap;
use std::sync::Arc;

use super::translation::{Function, Named, Translation};
use super::typed::Expr;

/// A function or a static variable of the program. All the files that have one external name share its symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(usize);

#[derive(Debug)]
pub struct Graph {
    sources: Vec<Arc<Translation>>,
    /// Sorted, with one for each symbol.
    names: Arc<[String]>,
    vertices: Vec<Vertex>,
    symbols: HashMap<(usize, Named), Symbol>,
}

#[derive(Debug, Default)]
struct Vertex {
    /// Each with the position of its source. Weak ones come last, since the linker prefers the others.
    declarations: Vec<(usize, Named)>,
    uses: Vec<Symbol>,
    /// Only for a variable.
    users: Vec<Symbol>,
}

/// A set of a graph's symbols.
#[derive(Clone, Debug, Default)]
pub struct Reach {
    names: Arc<[String]>,
    symbols: Vec<Symbol>,
}

impl Graph {
    pub fn of(sources: Vec<Arc<Translation>>) -> Self {
        let mut all = Vec::new();
        for (file, source) in sources.iter().enumerate() {
            let own = |named| (!source.is_external(named)).then_some((file, named));
            all.extend(source.all_named().map(|named| ((source.name(named), own(named)), (file, named))));
        }
        all.sort_unstable();
        let (mut names, mut vertices, mut symbols) = (Vec::new(), Vec::new(), HashMap::new());
        for same in all.chunk_by(|one, next| one.0 == next.0) {
            let mut declarations: Vec<_> = same.iter().map(|(_, declaration)| *declaration).collect();
            declarations.sort_by_key(|&(file, named)| sources[file].is_weak(named));
            symbols.extend(declarations.iter().map(|&declaration| (declaration, Symbol(names.len()))));
            names.push(same[0].0.0.to_owned());
            vertices.push(Vertex { declarations, ..Vertex::default() });
        }
        for (file, source) in sources.iter().enumerate() {
            for (&user, &used) in
                source.uses.iter().flat_map(|(user, uses)| uses.iter().map(move |used| (user, used)))
            {
                let (from, to) = (symbols[&(file, user)], symbols[&(file, used)]);
                vertices[from.0].uses.push(to);
                vertices[to.0].users.extend(matches!(used, Named::Variable(_)).then_some(from));
            }
        }
        Self { sources, names: names.into(), vertices, symbols }
    }

    /// The checked file comes first.
    pub fn sources(&self) -> impl Iterator<Item = &Translation> {
        self.sources.iter().map(|source| &**source)
    }

    pub fn symbol(&self, home: &Translation, named: Named) -> Symbol {
        let file = self.sources().position(|source| std::ptr::eq(source, home));
        self.symbols[&(file.expect("it is one of the graph's sources"), named)]
    }

    pub fn symbol_of(&self, function: Function<'_>) -> Symbol {
        self.symbol(function.home, function.named())
    }

    /// What a name means in the checked file.
    pub fn find(&self, name: &str) -> Option<Symbol> {
        Some(self.symbols[&(0, self.sources[0].named(name)?)])
    }

    pub fn name(&self, symbol: Symbol) -> &str {
        &self.names[symbol.0]
    }

    /// One for each file that knows it.
    pub fn declarations(&self, symbol: Symbol) -> impl Iterator<Item = (&Translation, Named)> {
        self.vertices[symbol.0].declarations.iter().map(|&(file, named)| (&*self.sources[file], named))
    }

    pub fn definition(&self, symbol: Symbol) -> Option<(&Translation, Named)> {
        self.declarations(symbol).find(|(home, named)| home.defines(*named))
    }

    pub fn function(&self, symbol: Symbol) -> Option<Function<'_>> {
        self.declarations(symbol).find_map(|(home, named)| home.as_function(named))
    }

    /// The function with a body that this is a call of, by its name.
    pub fn called(&self, home: &Translation, call: &Expr) -> Option<Function<'_>> {
        self.function(self.symbol(home, Named::Function(call.callee()?)))
    }

    /// The functions with a body among these.
    pub fn functions(&self, reach: &Reach) -> impl Iterator<Item = Function<'_>> {
        reach.symbols().filter_map(|symbol| self.function(symbol))
    }

    /// The names among these that no file defines, such as the C library's.
    pub fn undefined(&self, reach: &Reach) -> impl Iterator<Item = &str> {
        reach.symbols().filter(|&symbol| self.definition(symbol).is_none()).map(|symbol| self.name(symbol))
    }

    /// What its body or its initial value names.
    pub fn uses_of(&self, symbol: Symbol) -> &[Symbol] {
        &self.vertices[symbol.0].uses
    }

    /// The functions and variables that name this variable.
    pub fn users_of(&self, variable: Symbol) -> &[Symbol] {
        &self.vertices[variable.0].users
    }

    /// All that running these may use, through calls, function pointers and initial values.
    pub fn reach(&self, entries: impl IntoIterator<Item = Symbol>) -> Reach {
        self.closure(entries.into_iter().collect(), false)
    }

    /// Adds all that could get hold of the variables in `reach`.
    /// A function that is never called can still make them mutable, also through a pointer.
    pub fn with_sharers(&self, reach: &Reach) -> Reach {
        self.closure(reach.symbols.clone(), true)
    }

    fn closure(&self, mut pending: Vec<Symbol>, with_users: bool) -> Reach {
        let (mut is_reached, mut symbols) = (vec![false; self.names.len()], Vec::new());
        while let Some(symbol) = pending.pop() {
            if !std::mem::replace(&mut is_reached[symbol.0], true) {
                symbols.push(symbol);
                pending.extend(&self.vertices[symbol.0].uses);
                pending.extend(if with_users { self.users_of(symbol) } else { &[] });
            }
        }
        symbols.sort_unstable();
        Reach { names: self.names.clone(), symbols }
    }
}

impl Reach {
    pub fn has(&self, symbol: Symbol) -> bool {
        self.symbols.binary_search(&symbol).is_ok()
    }

    /// In order of name.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.symbols.iter().copied()
    }

    /// Whether any of its symbols has this name.
    pub fn contains(&self, name: &str) -> bool {
        self.symbols.binary_search_by(|symbol| self.names[symbol.0].as_str().cmp(name)).is_ok()
    }

    /// Its names in order, each once.
    pub fn iter(&self) -> impl Iterator<Item = &String> {
        let name = |symbol: &Symbol| &self.names[symbol.0];
        self.symbols.chunk_by(move |one, next| name(one) == name(next)).map(move |same| name(&same[0]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reach_follows_calls_and_tables_and_its_sharers_follow_variables() {
        let code = "int count; int leaf(void) { return count; } int (*table[])(void) = {leaf};
            int entry(void) { int apart = 0; return table[apart](); } void helper(void) {}
            void bump(void) { count++; helper(); } void apart(int count) { count++; helper(); }";
        let graph = Graph::of(vec![Translation::of(code)]);
        let reach = graph.reach(graph.find("entry"));
        assert!(reach.iter().eq(["count", "entry", "leaf", "table"]));
        assert!(reach.contains("leaf") && !reach.contains("bump"));
        assert!(graph.with_sharers(&reach).iter().eq(["bump", "count", "entry", "helper", "leaf", "table"]));
    }

    #[test]
    fn two_files_keep_their_statics_apart() {
        let graph = Graph::of(vec![
            Translation::of(
                "int far(void), mine; static int step(void) { return mine; } int entry(void) { return far(); }",
            ),
            Translation::of(
                "int theirs, lost(void); static int step(void) { return theirs + lost(); } int far(void) { return step(); }",
            ),
        ]);
        let reach = graph.reach(graph.find("entry"));
        assert!(reach.iter().eq(["entry", "far", "lost", "step", "theirs"]));
        assert!(graph.undefined(&reach).eq(["lost"]));
    }

    #[test]
    fn what_only_an_attribute_or_unread_code_names_is_reached() {
        let code =
            "static void done(int *p) {} static int deep(void) { return 1; } int real(void) { return 0; }
            int other(void) __attribute__((alias(\"real\")));
            int outer(void) { int inner(void) { return deep(); } return inner(); }
            int entry(void) { int x __attribute__((cleanup(done))) = 0; return outer() + other(); }";
        let graph = Graph::of(vec![Translation::of(code)]);
        let reach = graph.reach(graph.find("entry"));
        assert!(["done", "deep", "real"].iter().all(|name| reach.contains(name)), "{reach:?}");
    }
}
