//! The asserts that speak only of what a function is passed, and so are its caller's to meet.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::assertions::{Guard, asserted, is_idle};
use super::comments::{Clause, words};
use super::libc::Does;
use super::translation::Function;
use super::typed::{Expr, ExprKind, Node, Origin, Stmt, StmtKind, Storage};

#[derive(Clone, Debug)]
pub struct Precondition {
    /// The whole statement.
    pub statement: Range<usize>,
    /// C that is true on entry when the assertion holds.
    pub condition: String,
    /// The condition as the user wrote it.
    pub written: String,
}

/// What the statements so far have done. It goes by names, since an assert that is compiled out has nothing else.
#[derive(Default)]
struct Past<'a> {
    locals: HashSet<&'a str>,
    changed: HashSet<&'a str>,
    /// The parameters and the fields that were looked at.
    read: HashSet<&'a str>,
    may_have_left: bool,
    has_written: bool,
}

/// The asserts among a function's own statements that would mean the same on entry, if it goes on to do something.
/// `compiled_out` are the uses of assert macros in its file, which may have left no code.
pub fn preconditions(function: Function<'_>, compiled_out: &[Clause]) -> Vec<Precondition> {
    let (source, mut past) = (function.home, Past::default());
    let StmtKind::Block(body) = &function.definition.body.kind else { return Vec::new() };
    let (mut found, mut followed_by_work) = (Vec::new(), 0);
    for statement in body {
        let condition = match asserted(source, statement) {
            Some(guard) if !guard.test.walk().any(changes) => live(function, guard, &past),
            None if is_idle(statement) => {
                let at = source.locate(statement.range.start);
                let clause =
                    compiled_out.iter().find(|clause| clause.line == at.line && clause.file == at.file);
                clause.and_then(|clause| dormant(function, clause, &past))
            }
            _ => {
                // A function that ends in asserts is a test of its arguments.
                let is_work = match &statement.kind {
                    StmtKind::Return(value) => value.iter().any(|value| value.constant().is_none()),
                    StmtKind::Declare { value, .. } => {
                        value.iter().flat_map(|it| it.values()).any(Expr::has_effects)
                    }
                    _ => true,
                };
                followed_by_work = if is_work { found.len() } else { followed_by_work };
                if Node::Stmt(statement)
                    .walk()
                    .any(|node| matches!(node, Node::Stmt(it) if matches!(it.kind, StmtKind::Label(..))))
                {
                    break;
                }
                past.add(function, statement);
                continue;
            }
        };
        let statement = statement.range.clone();
        found.extend(condition.map(|(condition, written)| Precondition { statement, condition, written }));
    }
    found.truncate(followed_by_work);
    found
}

fn changes(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Assign(..) | ExprKind::Step { .. } | ExprKind::Block(_))
}

/// The condition and its text.
fn live(function: Function<'_>, guard: Guard<'_>, past: &Past<'_>) -> Option<(String, String)> {
    let (typed, code) = (&function.home.typed, function.home.code_of(&guard.test.range));
    // The text is used outside the body, where not even `sizeof` may name a local.
    let names_local = words(code).any(|word| past.locals.contains(word))
        && guard.test.walk().any(|part| match part.kind {
            ExprKind::Variable(id) => past.locals.contains(typed[id].name.as_str()),
            ExprKind::Integer(_, origin) => origin == Origin::Layout,
            _ => false,
        });
    let reads_memory = guard.test.walk().any(|part| match &part.kind {
        ExprKind::Load(place) => function.parameter_of(place).is_none(),
        kind => matches!(kind, ExprKind::Call(..)),
    });
    if names_local || !guard.test.walk().any(|part| function.parameter_of(part).is_some()) {
        return None;
    }
    let condition = format!("{}({code})", if guard.fails_when { "!" } else { "" });
    let written = guard.quoted().unwrap_or_else(|| match guard.fails_when {
        true => condition.clone(),
        false => code.to_owned(),
    });
    Some((past.on_entry(function, &condition, reads_memory)?, written))
}

/// No compiler has read it, so it may hold only numbers, constants, parameters, their fields and questions about them.
fn dormant(function: Function<'_>, clause: &Clause, past: &Past<'_>) -> Option<(String, String)> {
    static PATH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\b[A-Za-z_]\w*(\s*(->|\.)\s*\w+)*(\s*\()?").expect("a valid pattern"));
    const KEYWORDS: [&str; 8] = ["void", "char", "short", "int", "long", "unsigned", "signed", "const"];
    let (source, code) = (function.home, clause.code.as_deref()?);
    let (mut names_parameter, mut reads_memory) = (false, code.contains(['[', '*']));
    for path in PATH.find_iter(code).map(|path| path.as_str()) {
        let mut parts = words(path);
        let first = parts.next().filter(|first| !past.locals.contains(first))?;
        if path.ends_with('(') {
            (parts.next().is_none() && is_question(function, first)).then_some(())?;
            reads_memory = true;
            continue;
        }
        let Some((_, mut of_type)) = function.typed_parameters().find(|(name, _)| *name == first) else {
            let is_constant =
                KEYWORDS.contains(&first) || (source.declares(first) && source.named(first).is_none());
            (is_constant && first == path).then_some(())?;
            continue;
        };
        for name in parts {
            let record = source.typed.records.get(&of_type.pointee().unwrap_or(of_type).record_key()?)?;
            (of_type, reads_memory) = (&record.fields.iter().find(|field| field.name == name)?.of_type, true);
        }
        names_parameter = true;
    }
    let condition =
        past.on_entry(function, &format!("({code})"), reads_memory).filter(|_| names_parameter)?;
    Some((condition, clause.written.clone()))
}

/// Whether the name is that of another function which only tells something of its one argument.
fn is_question(asker: Function<'_>, name: &str) -> bool {
    let Some(signature) = asker.home.signature(name).filter(|_| name != asker.name) else { return false };
    let [argument] = &signature.parameters[..] else { return false };
    let sounds_like_one = name.split('_').any(|word| ["is", "isa", "has", "valid"].contains(&word));
    signature.result.number().is_some()
        && (sounds_like_one || argument.pointee().is_some_and(|it| it.is_const()))
}

impl<'a> Past<'a> {
    fn add(&mut self, function: Function<'a>, statement: &'a Stmt) {
        let (source, typed) = (function.home, &function.home.typed);
        if let StmtKind::Declare { variable, .. } = statement.kind {
            self.locals.insert(&typed[variable].name);
        }
        for node in Node::Stmt(statement).walk() {
            let expr = match node {
                Node::Expr(expr) => expr,
                Node::Stmt(inner) => {
                    self.may_have_left |=
                        matches!(inner.kind, StmtKind::Return(_) | StmtKind::Goto(_) | StmtKind::Loop { .. });
                    self.has_written |= matches!(inner.kind, StmtKind::Unread(..));
                    continue;
                }
            };
            match &expr.kind {
                ExprKind::Variable(id) => _ = self.read.insert(&typed[*id].name),
                ExprKind::Member(whole, position) => {
                    self.read.extend(typed.field(whole, *position).map(|it| it.name.as_str()))
                }
                ExprKind::Assign(_, place, _) | ExprKind::Step { place, .. } | ExprKind::Address(place) => {
                    match place.kind {
                        ExprKind::Variable(id) if typed[id].storage == Storage::Automatic => {
                            _ = self.changed.insert(&typed[id].name)
                        }
                        _ => self.has_written |= !matches!(expr.kind, ExprKind::Address(_)),
                    }
                }
                ExprKind::Call(_, arguments) => {
                    let only_reads = source.library_call(expr).is_some_and(|entry| {
                        matches!(entry.does, Does::NothingElse | Does::FailAssertion)
                            && (0..arguments.len()).all(|position| b"snr-".contains(&entry.role(position)))
                    });
                    (self.has_written, self.may_have_left) =
                        (self.has_written | !only_reads, self.may_have_left | !only_reads);
                }
                ExprKind::Unread(..) => self.has_written = true,
                _ => {}
            }
        }
    }

    /// The condition as it must stand on entry. `None` if it may be a claim about what the function has done or tested.
    fn on_entry(&self, function: Function<'_>, condition: &str, reads_memory: bool) -> Option<String> {
        if (reads_memory && self.has_written) || words(condition).any(|word| self.changed.contains(word)) {
            return None;
        }
        let mut unless_null = String::new();
        for word in words(condition).filter(|word| self.may_have_left && self.read.contains(word)) {
            function
                .typed_parameters()
                .find(|(name, of_type)| *name == word && of_type.pointee().is_some())?;
            unless_null += &format!("!{word} || ");
        }
        Some(if unless_null.is_empty() {
            condition.to_owned()
        } else {
            format!("({unless_null}{condition})")
        })
    }
}
