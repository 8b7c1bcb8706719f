//! A preprocessed translation unit: its text, its tree, its definitions, and where each line came from.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};

use dashmap::DashMap;
use tree_sitter::{Node, Tree};

use super::line_map::LineMap;
use super::literals::Places;
use super::syntax::{self, Edit, declarator_chain, declared_name, descendants};

/// A place in one of the user's files. Lines and columns start at 1, and columns count bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Location {
    pub file: PathBuf,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    /// Byte ranges in the translation's text.
    pub range: Range<usize>,
    pub name_range: Range<usize>,
    pub body: Range<usize>,
    pub parameters: Vec<String>,
    pub is_static: bool,
    pub is_inline: bool,
    /// Every identifier in the body: callees, globals and locals alike.
    pub mentions: BTreeSet<String>,
    /// The identifiers that it calls by name.
    pub calls: BTreeSet<String>,
}

/// A variable at file scope.
#[derive(Clone, Debug)]
pub struct Global {
    /// The whole declaration.
    pub range: Range<usize>,
    /// Declared `extern` and given no value here.
    pub is_extern: bool,
    pub is_static: bool,
    /// Every identifier in its initial value.
    pub mentions: BTreeSet<String>,
}

#[derive(Clone, Debug)]
pub struct Translation {
    /// With line markers, as the compiler and CBMC read it.
    pub text: String,
    /// The same bytes with directives blanked, as the tree describes them.
    pub code: String,
    pub tree: Tree,
    pub lines: LineMap,
    pub functions: Vec<Function>,
    pub globals: HashMap<String, Global>,
    /// Functions that are declared, with the range of the declaration.
    pub prototypes: HashMap<String, Range<usize>>,
    pub typedefs: BTreeSet<String>,
    /// By the start of the definition. Many units reach the same one, so it is searched once.
    pub(super) literals: DashMap<usize, Places>,
    by_name: HashMap<String, usize>,
    /// The ids of the nodes from which something was hidden.
    misread: BTreeSet<usize>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{}:{}: the code is nested over the limit of {} levels. Split the expression, the block or the `else if` chain",
    .0.file.display(), .0.line, syntax::DEEPEST
)]
pub struct TooDeep(pub Location);

impl Translation {
    /// For a user's code. Every later walk counts on the limit that this sets.
    pub fn parse_within_limit(text: String, origin: &Path) -> Result<Self, TooDeep> {
        let translation = Self::unindexed(text, origin);
        match syntax::too_deep(&translation.tree).map(|node| translation.locate(node.start_byte())) {
            Some(place) => Err(TooDeep(place)),
            None => Ok(translation.indexed()),
        }
    }

    /// `origin` names the lines that come before any line marker.
    pub fn parse(text: String, origin: &Path) -> Self {
        Self::unindexed(text, origin).indexed()
    }

    fn unindexed(text: String, origin: &Path) -> Self {
        let (lines, code) = LineMap::read(&text, origin);
        let (readable, hidden) = super::repair::readable(&code);
        let tree = syntax::parse(readable);
        let around = |range: &Range<usize>| {
            tree.root_node().named_descendant_for_byte_range(range.start, range.end).map(|node| node.id())
        };
        let misread = hidden.iter().filter_map(around).collect();
        Self {
            text,
            code,
            tree,
            lines,
            functions: Vec::new(),
            globals: HashMap::new(),
            prototypes: HashMap::new(),
            typedefs: BTreeSet::new(),
            literals: DashMap::new(),
            by_name: HashMap::new(),
            misread,
        }
    }

    fn indexed(mut self) -> Self {
        let tree = self.tree.clone();
        let mut pending = vec![tree.root_node()];
        while let Some(node) = pending.pop() {
            match node.kind() {
                "function_definition" => self.add_function(node),
                "declaration" => self.add_declaration(node),
                "type_definition" => self.add_typedef(node),
                "translation_unit" | "ERROR" => pending.extend(syntax::children(node).into_iter().rev()),
                _ => {}
            }
        }
        self
    }

    pub fn function(&self, name: &str) -> Option<&Function> {
        self.by_name.get(name).map(|&index| &self.functions[index])
    }

    /// A function's name and body, or a variable's name and declaration.
    pub fn definition_of(&self, name: &str) -> Option<(&str, &Range<usize>)> {
        let function = self.function(name).map(|function| (function.name.as_str(), &function.body));
        function
            .or_else(|| self.globals.get_key_value(name).map(|(name, global)| (name.as_str(), &global.range)))
    }

    /// Whether the tree does not say what the code says here.
    pub fn is_misread(&self, node: Node<'_>) -> bool {
        node.is_error() || node.is_missing() || self.misread.contains(&node.id())
    }

    /// Whether the name means anything at file scope.
    pub fn declares(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
            || self.prototypes.contains_key(name)
            || self.globals.contains_key(name)
            || self.typedefs.contains(name)
    }

    /// The `compound_statement` of a function.
    pub fn body(&self, function: &Function) -> Node<'_> {
        self.node_at(&function.body)
    }

    /// Replaces some code with what goes on its first line and on its last. Its directives stay, and no line moves.
    pub fn replaced(&self, range: &Range<usize>, first: &str, last: &str) -> Edit {
        let lines = self.text[range.clone()].split('\n').skip(1);
        let directives: String = lines
            .flat_map(|line| ["\n", if line.trim_start().starts_with('#') { line } else { "" }])
            .collect();
        Edit { range: range.clone(), text: [first, &directives, last].concat() }
    }

    /// The smallest named node that spans `range`.
    pub fn node_at(&self, range: &Range<usize>) -> Node<'_> {
        let root = self.tree.root_node();
        root.named_descendant_for_byte_range(range.start, range.end).unwrap_or(root)
    }

    pub fn code_of(&self, node: Node<'_>) -> &str {
        &self.code[node.byte_range()]
    }

    /// The user's file and line of a byte. The column is that of the preprocessed line.
    pub fn locate(&self, byte: usize) -> Location {
        self.lines.locate(byte)
    }

    /// The declaration of each parameter, in order.
    pub fn parameter_nodes(&self, function: &Function) -> Vec<Node<'_>> {
        let declarator = self.node_at(&function.range).child_by_field_name("declarator");
        declarator.map(parameter_nodes).unwrap_or_default()
    }

    fn has_specifier(&self, node: Node<'_>, spellings: &[&str]) -> bool {
        let is_it = |child: &Node| {
            child.kind() == "storage_class_specifier" && spellings.contains(&self.code_of(*child))
        };
        syntax::children(node).iter().any(is_it)
    }

    fn identifiers(&self, root: Node<'_>) -> BTreeSet<String> {
        // Without types, tree-sitter can take a name for a type, as in `(count) - 1`.
        let names = descendants(root).filter(|node| matches!(node.kind(), "identifier" | "type_identifier"));
        let distinct: BTreeSet<&str> = names.map(|node| self.code_of(node)).collect();
        distinct.into_iter().map(str::to_owned).collect()
    }

    fn add_function(&mut self, node: Node<'_>) {
        let (Some(declarator), Some(body)) =
            (node.child_by_field_name("declarator"), node.child_by_field_name("body"))
        else {
            return;
        };
        // `main() {}` has no type, so tree-sitter takes its name for one.
        let untyped =
            || node.child_by_field_name("type").filter(|_| declarator.kind() == "parenthesized_declarator");
        let is_function = declarator_chain(declarator).any(|part| part.kind() == "function_declarator");
        let Some(name) = (if is_function { declared_name(declarator) } else { untyped() }) else { return };
        let parameter_name = |parameter: Node<'_>| {
            let name = parameter
                .child_by_field_name("declarator")
                .map_or_else(|| declared_name(parameter), declared_name)?;
            Some(self.code_of(name).to_owned())
        };
        let callees = syntax::outside_attributes(body)
            .filter(|node| node.kind() == "call_expression")
            .filter_map(|call| call.child_by_field_name("function").map(syntax::without_parentheses))
            .filter(|callee| callee.kind() == "identifier");
        let function = Function {
            name: self.code_of(name).to_owned(),
            range: node.byte_range(),
            name_range: name.byte_range(),
            body: body.byte_range(),
            parameters: parameter_nodes(declarator).into_iter().filter_map(parameter_name).collect(),
            is_static: self.has_specifier(node, &["static"])
                || self
                    .prototypes
                    .get(self.code_of(name))
                    .is_some_and(|range| self.has_specifier(self.node_at(range), &["static"])),
            is_inline: self.has_specifier(node, &["inline", "__inline", "__inline__"]),
            mentions: self.identifiers(body),
            calls: callees.map(|callee| self.code_of(callee).to_owned()).collect(),
        };
        self.by_name.insert(function.name.clone(), self.functions.len());
        self.functions.push(function);
    }

    fn add_typedef(&mut self, node: Node<'_>) {
        for declarator in node.children_by_field_name("declarator", &mut node.walk()) {
            self.typedefs.extend(
                declarator_chain(declarator).last().map(|name| self.code[name.byte_range()].to_owned()),
            );
        }
    }

    fn add_declaration(&mut self, node: Node<'_>) {
        for declarator in node.children_by_field_name("declarator", &mut node.walk()) {
            let Some(name) = declared_name(declarator).map(|name| self.code_of(name).to_owned()) else {
                continue;
            };
            let innermost = declarator_chain(declarator)
                .filter(|part| {
                    matches!(part.kind(), "function_declarator" | "pointer_declarator" | "array_declarator")
                })
                .last();
            if innermost.is_some_and(|part| part.kind() == "function_declarator") {
                self.prototypes.entry(name).or_insert(node.byte_range());
                continue;
            }
            let value = declarator.child_by_field_name("value");
            let global = Global {
                range: node.byte_range(),
                is_extern: value.is_none() && self.has_specifier(node, &["extern"]),
                is_static: self.has_specifier(node, &["static"]),
                mentions: value.map(|value| self.identifiers(value)).unwrap_or_default(),
            };
            if value.is_some() || self.globals.get(&name).is_none_or(|earlier| earlier.is_extern) {
                self.globals.insert(name, global);
            }
        }
    }
}

fn parameter_nodes(declarator: Node<'_>) -> Vec<Node<'_>> {
    let own = declarator_chain(declarator).filter(|part| part.kind() == "function_declarator").last();
    own.and_then(|function| function.child_by_field_name("parameters"))
        .map(syntax::children)
        .unwrap_or_default()
}

/// Every name that running `entry` may use, through calls, function pointers and initial values.
/// Names are not resolved by scope, so the set may be too large but is never too small.
pub fn reachable_names<'a>(translations: &[&'a Translation], entry: &'a str) -> BTreeSet<&'a str> {
    let mut reached = BTreeSet::from([entry]);
    let mut pending = vec![entry];
    while let Some(name) = pending.pop() {
        for translation in translations {
            let of_function = translation.function(name).map(|function| &function.mentions);
            let of_global = translation.globals.get(name).map(|global| &global.mentions);
            for mention in of_function.into_iter().chain(of_global).flatten() {
                if reached.insert(mention) {
                    pending.push(mention);
                }
            }
        }
    }
    reached
}
