//! A failing line as the user wrote it, with the types that the compiler gave its expressions.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use tree_sitter::{Node, Tree};

use super::Candidate;
use crate::source::syntax::{Edit, children, declared_name, descendants, parse, without_parentheses};
use crate::source::translation::{Location, Translation};
use crate::source::typed;
use crate::source::types::{NumberClass, Type};

pub struct Site<'a> {
    pub text: &'a str,
    pub source: &'a Translation,
    pub root: Node<'a>,
    pub function: Node<'a>,
    pub result: &'a Type,
    /// The failing byte.
    pub at: usize,
    /// What starts on the line or holds that byte. What holds it comes first, from the inside out.
    pub focus: Vec<Node<'a>>,
    /// By an expression's text without its spaces.
    types: HashMap<String, &'a Type>,
}

/// A comment in a `#define` inside a function makes tree-sitter lose that function. No fix is made in one.
pub fn outline(text: &str) -> Tree {
    let mut goes_on = false;
    let blanked = |line: &str| {
        let directive = line.trim_start().strip_prefix('#').map(str::trim_start);
        let is_macro = goes_on || directive.is_some_and(|it| it.starts_with("define"));
        goes_on = is_macro && line.trim_end().ends_with('\\');
        // A comment may go on past the macro's end.
        let opens_comment = line.rfind("/*").is_some_and(|at| !line[at..].contains("*/"));
        let end = if opens_comment && !goes_on { line.rfind("/*") } else { line.find('\n') };
        let end = if is_macro { end.unwrap_or(line.len()) } else { 0 };
        " ".repeat(end) + &line[end..]
    };
    parse(text.split_inclusive('\n').map(blanked).collect::<String>())
}

fn squeezed(code: &str) -> String {
    code.split_whitespace().collect()
}

/// On one line, and short enough for a title.
pub fn brief(code: &str) -> String {
    let line = code.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(70) {
        Some((end, _)) => format!("`{}…`", &line[..end]),
        None => format!("`{line}`"),
    }
}

pub fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(node.parent(), Node::parent)
}

pub fn is_statement(node: Node<'_>) -> bool {
    node.kind().ends_with("_statement") || node.kind() == "declaration"
}

pub fn is_loop(node: Node<'_>) -> bool {
    matches!(node.kind(), "for_statement" | "while_statement" | "do_statement")
}

/// The first clause of a `for` is no statement of its own.
pub fn statement_of(node: Node<'_>) -> Option<Node<'_>> {
    let is_clause = |it: Node<'_>| it.kind() == "declaration" && it.parent().is_some_and(is_loop);
    [node].into_iter().chain(ancestors(node)).find(|&it| is_statement(it) && !is_clause(it))
}

/// The left operand, the operator and the right operand.
pub fn binary(node: Node<'_>) -> Option<(Node<'_>, &str, Node<'_>)> {
    let part = |name| node.child_by_field_name(name).filter(|_| node.kind() == "binary_expression");
    Some((part("left")?, part("operator")?.kind(), part("right")?))
}

pub fn comparison(node: Node<'_>) -> Option<(Node<'_>, &str, Node<'_>)> {
    binary(node).filter(|(_, sign, _)| matches!(*sign, "<" | "<=" | ">" | ">=" | "==" | "!="))
}

pub fn replace(node: Node<'_>, text: impl Into<String>) -> Edit {
    Edit { range: node.byte_range(), text: text.into() }
}

impl<'a> Site<'a> {
    pub fn at(source: &'a Translation, text: &'a str, tree: &'a Tree, place: &Location) -> Option<Self> {
        let (root, row) = (tree.root_node(), (place.line as usize).checked_sub(1)?);
        let start: usize = text.split_inclusive('\n').take(row).map(str::len).sum();
        let at = start + (place.column as usize).saturating_sub(1);
        let innermost = root.descendant_for_byte_range(at, at)?;
        let function = [innermost]
            .into_iter()
            .chain(ancestors(innermost))
            .find(|it| it.kind() == "function_definition")?;
        let name = declared_name(function.child_by_field_name("declarator")?)?;
        let lines = function.start_position().row as u32 + 1..=function.end_position().row as u32 + 1;
        // A macro may give the function another name than it is written with.
        let compiled = source.function(&text[name.byte_range()]).or_else(|| {
            source.functions().find(|it| {
                let named = source.locate(it.name_range.start);
                named.file == place.file && lines.contains(&named.line)
            })
        })?;
        let mut types = HashMap::new();
        for node in compiled.nodes() {
            match node {
                // Each comes before its parts, so what stays is the type before any conversion.
                typed::Node::Expr(expr) if !matches!(expr.kind, typed::ExprKind::Deref(ref it) if it.range == expr.range) =>
                {
                    types.insert(squeezed(source.code_of(&expr.range)), &source.typed[expr.of_type]);
                }
                typed::Node::Stmt(typed::Stmt {
                    kind: typed::StmtKind::Declare { variable, .. }, ..
                }) => {
                    let variable = &source.typed[*variable];
                    types.insert(variable.name.clone(), &source.typed[variable.of_type]);
                }
                _ => {}
            }
        }
        types.extend(compiled.typed_parameters().map(|(name, of_type)| (name.to_owned(), of_type)));
        let holds = |node: &Node<'_>| node.byte_range().contains(&at);
        let is_near = |node: &Node<'_>| node.is_named() && (node.start_position().row == row || holds(node));
        let mut focus: Vec<_> = descendants(function.child_by_field_name("body")?).filter(is_near).collect();
        focus.sort_by_key(|node| if holds(node) { (false, node.byte_range().len()) } else { (true, 0) });
        let result = &source.type_of(compiled.named()).signature()?.result;
        Some(Self { text, source, root, function, result, at, focus, types })
    }

    pub fn code(&self, node: Node<'_>) -> &'a str {
        &self.text[node.byte_range()]
    }

    pub fn change(&self, node: Node<'_>, new: &str) -> Candidate {
        Candidate::new(format!("change {} to {}", brief(self.code(node)), brief(new)), [replace(node, new)])
    }

    pub fn type_of(&self, node: Node<'_>) -> Option<&'a Type> {
        self.types.get(&squeezed(self.code(without_parentheses(node)))).copied()
    }

    pub fn is_signed(&self, node: Node<'_>) -> bool {
        self.type_of(node).and_then(Type::number).is_some_and(|number| number.class == NumberClass::Signed)
    }

    pub fn is_pointer(&self, node: Node<'_>) -> bool {
        self.type_of(node).is_some_and(|it| it.pointee().is_some())
    }

    /// The type of its elements, and how many it has, if it is an array.
    pub fn array(&self, node: Node<'_>) -> Option<(&'a Type, u64)> {
        match self.type_of(node)?.bare() {
            Type::Array(element, Some(count)) => Some((element, *count)),
            _ => None,
        }
    }

    /// What stands between the brackets where this array is declared, in this function or else in the file.
    pub fn declared_length(&self, array: Node<'_>) -> Option<Node<'a>> {
        let name = self.code(array.child_by_field_name("field").unwrap_or(array));
        let declares = |it: &Node<'_>| {
            it.kind() == "array_declarator" && declared_name(*it).is_some_and(|it| self.code(it) == name)
        };
        descendants(self.function).chain(descendants(self.root)).find(declares)?.child_by_field_name("size")
    }

    pub fn all(&self, kind: &'a str) -> impl Iterator<Item = Node<'a>> + use<'a> {
        descendants(self.function).filter(move |node| node.kind() == kind)
    }

    pub fn near(&self, kind: &'a str) -> impl Iterator<Item = Node<'a>> {
        self.focus.iter().copied().filter(move |node| node.kind() == kind && !self.is_asserted(*node))
    }

    /// The name of the function that it calls, and its arguments.
    pub fn call(&self, node: Node<'a>) -> Option<(&'a str, Vec<Node<'a>>)> {
        let part = |name| node.child_by_field_name(name).filter(|_| node.kind() == "call_expression");
        Some((self.code(part("function")?), children(part("arguments")?)))
    }

    /// An assertion says what must hold, and is never the thing to change.
    pub fn is_asserted(&self, node: Node<'a>) -> bool {
        ancestors(node).filter_map(|it| self.call(it)).any(|(name, _)| name.to_lowercase().contains("assert"))
    }

    /// The variables and fields that it names.
    pub fn names(&self, node: Node<'_>) -> BTreeSet<&'a str> {
        let is_called =
            |it: &Node<'_>| it.parent().is_some_and(|call| call.child_by_field_name("function") == Some(*it));
        let names = descendants(node)
            .filter(|it| matches!(it.kind(), "identifier" | "field_identifier") && !is_called(it));
        names.map(|it| self.code(it)).collect()
    }

    pub fn names_on_line(&self) -> BTreeSet<&'a str> {
        self.focus.iter().filter(|it| it.kind().ends_with("identifier")).map(|it| self.code(*it)).collect()
    }

    pub fn parameters(&self) -> Vec<Node<'a>> {
        let declared =
            self.all("parameter_declaration").filter_map(|it| it.child_by_field_name("declarator"));
        declared.filter_map(declared_name).collect()
    }

    /// The value that it is about to have, as code with no effect. It can stand beside a comparison's sign.
    pub fn value(&self, node: Node<'a>) -> Option<String> {
        let node = without_parentheses(node);
        if node.kind() == "update_expression" {
            let (place, sign) =
                (node.child_by_field_name("argument")?, node.child_by_field_name("operator")?);
            let is_prefix = sign.start_byte() < place.start_byte();
            return Some(
                self.value(place)?
                    + &if is_prefix { format!(" {} 1", &sign.kind()[..1]) } else { String::new() },
            );
        }
        let has_effect = |part: Node<'a>| match self.call(part) {
            Some((name, _)) => name != "strlen" && name.chars().any(char::is_lowercase),
            None => matches!(part.kind(), "update_expression" | "assignment_expression"),
        };
        let is_loose = match binary(node) {
            Some((_, sign, _)) => !matches!(sign, "+" | "-" | "*" | "/" | "%" | "<<" | ">>"),
            None => matches!(node.kind(), "conditional_expression" | "comma_expression"),
        };
        let code = self.code(node).split_whitespace().collect::<Vec<_>>().join(" ");
        (!descendants(node).any(has_effect)).then(|| if is_loose { format!("({code})") } else { code })
    }

    /// The same, fit to be an operand of any operator.
    pub fn operand(&self, node: Node<'a>) -> Option<String> {
        let value = self.value(node)?;
        let is_compound =
            matches!(without_parentheses(node).kind(), "binary_expression" | "update_expression");
        let is_bare = is_compound
            && value.contains(['+', '-', '*', '/', '%', '<'])
            && crate::source::c_text::without_parentheses(&value) == value;
        Some(if is_bare { format!("({value})") } else { value })
    }

    pub fn null(&self) -> &'static str {
        if self.text.contains("NULL") { "NULL" } else { "0" }
    }

    pub fn line_ending(&self) -> &'static str {
        if self.text.contains("\r\n") { "\r\n" } else { "\n" }
    }

    fn line_start(&self, byte: usize) -> usize {
        self.text[..byte].rfind('\n').map_or(0, |end| end + 1)
    }

    pub fn indent(&self, node: Node<'_>) -> &'a str {
        let line = &self.text[self.line_start(node.start_byte())..];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    pub fn starts_line(&self, node: Node<'_>) -> bool {
        self.line_start(node.start_byte()) + self.indent(node).len() == node.start_byte()
    }

    /// What goes between this statement and one beside it.
    pub fn gap(&self, statement: Node<'_>) -> String {
        if self.starts_line(statement) {
            [self.line_ending(), self.indent(statement)].concat()
        } else {
            " ".into()
        }
    }

    /// Puts statements around one, with braces where it is the whole body of another. Either may be empty.
    pub fn surround(&self, statement: Node<'_>, before: &str, after: &str) -> Vec<Edit> {
        let gap = self.gap(statement);
        let mut edits = Vec::new();
        let owner = statement
            .parent()
            .filter(|it| is_loop(*it) || matches!(it.kind(), "if_statement" | "else_clause"));
        let head = statement.prev_sibling().filter(|_| owner.is_some());
        edits.extend(head.map(|head| Edit::insert(head.end_byte(), " {")));
        edits.extend(
            (!before.is_empty()).then(|| Edit::insert(statement.start_byte(), format!("{before}{gap}"))),
        );
        edits
            .extend((!after.is_empty()).then(|| Edit::insert(statement.end_byte(), format!("{gap}{after}"))));
        edits.extend(owner.map(|owner| match self.starts_line(statement) {
            true => {
                Edit::insert(statement.end_byte(), format!("{}{}}}", self.line_ending(), self.indent(owner)))
            }
            false => Edit::insert(statement.end_byte(), " }"),
        }));
        edits
    }

    /// The bytes that go with a statement when it is taken out: its whole lines, if it has them to itself.
    pub fn extent(&self, statement: Node<'_>) -> Range<usize> {
        let rest = self.text[statement.end_byte()..].split_inclusive('\n').next().unwrap_or_default();
        match self.starts_line(statement) && rest.trim().is_empty() {
            true => self.line_start(statement.start_byte())..statement.end_byte() + rest.len(),
            false => statement.byte_range(),
        }
    }

    /// After the last `#include` at the top, unless the file has it.
    pub fn include(&self, header: &str) -> Option<Edit> {
        let includes = children(self.root)
            .into_iter()
            .filter(|it| it.kind() == "preproc_include" && it.end_byte() <= self.at);
        let top = self.text.len() - self.text.trim_start_matches('\u{feff}').len();
        let at = includes.map(|it| it.end_byte()).max().unwrap_or(top);
        let line = format!("#include <{header}>");
        (!self.text.contains(&line)).then(|| Edit::insert(at, line + self.line_ending()))
    }
}
