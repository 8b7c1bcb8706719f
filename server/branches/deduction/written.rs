//! Makes candidates of the invariants that the user wrote.

use std::collections::BTreeSet;
use std::path::PathBuf;

use tree_sitter::Node as Syntax;

use crate::harness::program::Program;
use crate::proof::deduction::logic::{Function, Given, Node, TRUE, Term};
use crate::proof::deduction::{Invariant, Prover, Subject};
use crate::source::acsl;
use crate::source::c_text::renamed;
use crate::source::invariants::{About, invariants, with_macros};
use crate::source::syntax::{self, children};

pub struct Written {
    file: PathBuf,
    about: About,
    text: String,
    /// As C, if it has such a form.
    code: Option<String>,
}

/// One of those, at one cut.
pub struct Offer {
    text: String,
    /// `None` if it cannot be read.
    pub parts: Option<Vec<Invariant>>,
}

impl Offer {
    /// `given` is what does hold.
    pub fn complaint(&self, given: &[Given]) -> Option<String> {
        let Self { text, parts } = self;
        let Some(parts) = parts else { return Some(format!("deduction cannot read the invariant `{text}`")) };
        let holds = |own: &Given| given.iter().any(|it| (it.flag, it.truth) == (own.flag, own.truth));
        (!parts.iter().flat_map(Invariant::given).all(holds))
            .then(|| format!("the invariant `{text}` may not hold"))
    }
}

pub fn of(program: &Program) -> Vec<Written> {
    let files: BTreeSet<_> = program.graph.sources().flat_map(|source| source.lines.user_files()).collect();
    let texts: Vec<String> =
        files.iter().map(|it| String::from_utf8_lossy(&program.file_text(it)).into()).collect();
    let (whole, mut all) = (texts.join("\n"), Vec::new());
    for (file, text) in files.iter().zip(&texts) {
        for (about, text) in invariants(text) {
            let code = text.replace("\\at", "at").replace("\\block_length", "block_length");
            let code = with_macros(&code, &whole).and_then(|code| acsl::as_c(code.trim()));
            all.push(Written { file: file.into(), about, text, code });
        }
    }
    all
}

pub fn offers(prover: &mut Prover, all: &[Written]) -> Vec<Offer> {
    let mut offers = Vec::new();
    for (cut, written) in (0..prover.cuts().len()).flat_map(|cut| all.iter().map(move |it| (cut, it))) {
        let code = match (&prover.cuts()[cut].subject, &written.about) {
            (&Subject::Loop { at, is_recursion: false, .. }, &About::Loop(line)) => {
                let place = prover.lowered().sources.locate(at);
                if (&place.file, place.line) != (&written.file, line) {
                    continue;
                }
                written.code.clone()
            }
            (Subject::Lasting { object: Some(object), .. }, About::Type(name)) => {
                let code =
                    written.code.as_ref().map(|it| renamed(it, |word| (word == name).then_some(object)));
                code.map(|it| it.replace(&format!("{object}."), &format!("{object}->")))
            }
            (Subject::Lasting { object: None, .. }, About::Statics) => written.code.clone(),
            _ => continue,
        };
        let parts = code.and_then(|code| read(prover, cut, &code));
        // Otherwise it may be about another type, or other statics.
        if parts.is_some() || matches!(written.about, About::Loop(_)) {
            offers.push(Offer { text: written.text.clone(), parts });
        }
    }
    offers
}

/// Each of its conjuncts stands or falls by itself.
fn read(prover: &mut Prover, cut: usize, code: &str) -> Option<Vec<Invariant>> {
    let code = format!("int x = ({code});");
    let tree = syntax::parse(&code);
    let whole =
        syntax::descendants(tree.root_node()).find(|node| node.kind() == "parenthesized_expression")?;
    let (mut pending, mut parts) = (vec![Reader { prover, cut, code: &code }.truth(whole)?], Vec::new());
    while let Some(truth) = pending.pop() {
        match &prover.solver.terms[truth] {
            _ if truth == TRUE => {}
            Node::All(conjuncts) => pending.extend(conjuncts.iter()),
            _ => parts.push(prover.propose(cut, truth)?),
        }
    }
    Some(parts)
}

/// Its arithmetic is that of ACSL's integers, which do not wrap.
struct Reader<'a> {
    prover: &'a mut Prover,
    cut: usize,
    code: &'a str,
}

impl Reader<'_> {
    fn truth(&mut self, node: Syntax<'_>) -> Option<Term> {
        let node = syntax::without_parentheses(node);
        Some(match (node.child_by_field_name("operator").map(|it| it.kind()), &children(node)[..]) {
            (Some("!"), &[inner]) => {
                let inner = self.truth(inner)?;
                self.prover.solver.terms.not(inner)
            }
            (Some(sign @ ("&&" | "||")), &[left, right]) => {
                let (both, terms) = ([self.truth(left)?, self.truth(right)?], &mut self.prover.solver.terms);
                if sign == "&&" { terms.all(&both) } else { terms.any(&both) }
            }
            (Some(sign @ ("<" | "<=" | ">" | ">=" | "==" | "!=")), &[left, right]) => {
                let (left, right, terms) =
                    (self.number(left)?, self.number(right)?, &mut self.prover.solver.terms);
                let truth = match sign {
                    "<" | ">=" => terms.less(left, right),
                    ">" | "<=" => terms.less(right, left),
                    _ => terms.equal(left, right),
                };
                if matches!(sign, "<" | ">" | "==") { truth } else { terms.not(truth) }
            }
            _ => {
                let number = self.number(node)?;
                self.prover.solver.terms.is_true(number)
            }
        })
    }

    fn number(&mut self, node: Syntax<'_>) -> Option<Term> {
        let node = syntax::without_parentheses(node);
        let text: String = self.code[node.byte_range()].split_whitespace().collect();
        let sign = node.child_by_field_name("operator").map_or("", |it| it.kind());
        Some(match (node.kind(), &children(node)[..]) {
            ("number_literal", _) => {
                let value = syntax::integer_literal(&text).filter(|it| it.abs() <= u64::MAX.into())?;
                self.prover.solver.terms.number(value)
            }
            ("unary_expression", &[inner]) if sign == "-" => {
                let inner = self.number(inner)?;
                self.prover.solver.terms.times(inner, -1)
            }
            ("binary_expression", &[left, right]) => {
                let (left, right, terms) =
                    (self.number(left)?, self.number(right)?, &mut self.prover.solver.terms);
                // Larger terms could overflow, which would spoil the whole proof.
                [left, right].iter().all(|&it| terms.range(it).is_within(-1 << 80, 1 << 80)).then_some(())?;
                match (sign, terms.constant(right)) {
                    ("+", _) => terms.add(left, right),
                    ("-", _) => terms.subtract(left, right),
                    ("*", _) => terms.product(left, right),
                    ("&", _) => terms.apply(Function::And, left, right),
                    ("/", Some(by @ 1..)) => terms.quotient(left, by),
                    ("%", Some(by @ 1..)) => terms.remainder(left, by),
                    _ => return None,
                }
            }
            ("conditional_expression", &[test, yes, no]) => {
                let (test, yes, no) = (self.truth(test)?, self.number(yes)?, self.number(no)?);
                self.prover.solver.terms.choice(test, yes, no)
            }
            ("call_expression", &[_, arguments])
                if text.starts_with("at(") && text.ends_with(",LoopEntry)") =>
            {
                let now = self.number(*children(arguments).first()?)?;
                self.prover.on_entry(self.cut, now)?
            }
            _ => self.named(&text)?,
        })
    }

    fn named(&mut self, name: &str) -> Option<Term> {
        let (prover, cut) = (&*self.prover, &self.prover.cuts()[self.cut]);
        let writer = prover.writer();
        let is_it = |term: &Term| {
            let text = writer.text(*term);
            text.trim_start_matches('\\') == name || text == format!("\\at({name}, Pre)")
        };
        let variables = if let Subject::Loop { variables, .. } = &cut.subject { &variables[..] } else { &[] };
        let unchanged =
            || writer.names.keys().copied().filter(|it| is_it(it) && prover.is_about(self.cut, *it)).max();
        let known = variables.iter().rfind(|it| it.0 == name).map(|it| it.1);
        let known = known.or_else(|| cut.slots.iter().map(|slot| slot.symbol).find(is_it)).or_else(unchanged);
        known.or_else(|| {
            let mut enumerators =
                self.prover.lowered().sources.all.iter().flat_map(|it| &it.typed.enumerators);
            let value = enumerators.find(|it| it.0 == name)?.1;
            Some(self.prover.solver.terms.number(value))
        })
    }
}
