//! Preprocessed text as tree-sitter reads it, for the provers that do not yet read the typed program.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::{Node, Tree};

use super::line_map::LineMap;
use super::syntax::{self, Edit, declarator_chain, declared_name, descendants};
use super::translation::Location;

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    /// Byte ranges in the translation's text.
    pub range: Range<usize>,
    pub body: Range<usize>,
    pub is_static: bool,
    pub is_inline: bool,
    /// Every identifier in the body: callees, globals and locals alike.
    pub mentions: BTreeSet<String>,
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
pub struct Parsed {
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
    by_name: HashMap<String, usize>,
    /// The ids of the nodes from which something was hidden.
    misread: BTreeSet<usize>,
}

impl Parsed {
    /// `origin` names the lines that come before any line marker.
    pub fn parse(text: String, origin: &Path) -> Self {
        Self::unindexed(text, origin).indexed()
    }

    fn unindexed(text: String, origin: &Path) -> Self {
        let (lines, code) = LineMap::read(&text, origin);
        let (readable, hidden) = readable(&code);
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

    /// Whether the tree does not say what the code says here.
    pub fn is_misread(&self, node: Node<'_>) -> bool {
        node.is_error() || node.is_missing() || self.misread.contains(&node.id())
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
        let function = Function {
            name: self.code_of(name).to_owned(),
            range: node.byte_range(),
            body: body.byte_range(),
            is_static: self.has_specifier(node, &["static"])
                || self
                    .prototypes
                    .get(self.code_of(name))
                    .is_some_and(|range| self.has_specifier(self.node_at(range), &["static"])),
            is_inline: self.has_specifier(node, &["inline", "__inline", "__inline__"]),
            mentions: self.identifiers(body),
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

/// Every name that running `entry` may use, through calls, function pointers and initial values.
/// Names are not resolved by scope, so the set may be too large but is never too small.
pub fn reachable_names<'a>(translations: &[&'a Parsed], entry: &'a str) -> BTreeSet<&'a str> {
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

/// A text of the same length for tree-sitter, and the places where it means something else.
fn readable(code: &str) -> (Vec<u8>, Vec<Range<usize>>) {
    static TROUBLE: LazyLock<Regex> = LazyLock::new(|| {
        let literal = r#""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#;
        let words = r"(?-u:\b)(?:__const|__signed__|__typeof__|__typeof|typeof|__builtin_va_arg|__attribute__)(?-u:\b)";
        Regex::new(&format!("{literal}|{words}")).expect("a valid pattern")
    });
    let (mut text, mut hidden) = (code.as_bytes().to_vec(), Vec::<Range<usize>>::new());
    for word in TROUBLE.find_iter(code) {
        if hidden.last().is_some_and(|range| range.contains(&word.start())) {
            continue;
        }
        let mut overwrite = |range: Range<usize>, with: &str| {
            text[range.clone()].fill(b' ');
            text[range.start..range.start + with.len()].copy_from_slice(with.as_bytes());
        };
        let group = || parenthesized(code, word.end());
        let (range, with) = match word.as_str() {
            same @ ("__const" | "__signed__") => {
                overwrite(word.range(), same.trim_matches('_'));
                continue;
            }
            "__typeof__" | "__typeof" | "typeof" => {
                let is_name = |group: &Range<usize>| {
                    code[group.clone()]
                        .trim_matches(['(', ')', ' '])
                        .bytes()
                        .all(|byte| byte == b'_' || byte.is_ascii_alphanumeric())
                };
                (group().filter(|group| !is_name(group)).map(|group| word.start()..group.end), "int")
            }
            "__builtin_va_arg" => (
                group().and_then(|group| Some(group.start + code[group.clone()].find(',')?..group.end - 1)),
                "",
            ),
            "__attribute__" => (
                group()
                    .filter(|group| code[group.end..].trim_start().starts_with('='))
                    .map(|group| word.start()..group.end),
                "",
            ),
            _ => continue,
        };
        if let Some(range) = range {
            overwrite(range.clone(), with);
            hidden.push(range);
        }
    }
    (text, hidden)
}

/// The parentheses that follow `start`, with what is between them.
fn parenthesized(code: &str, start: usize) -> Option<Range<usize>> {
    let open = code.len() - code[start..].trim_start().len();
    let mut depth = 0;
    for (offset, byte) in code.as_bytes()[open..].iter().enumerate().take(4096) {
        depth += i32::from(*byte == b'(') - i32::from(*byte == b')');
        if depth <= 0 {
            return (offset > 0).then_some(open..open + offset + 1);
        }
    }
    None
}
