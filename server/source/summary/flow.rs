//! Follows a function's statements along every path.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::mem::{replace, take};

use super::pointers::{Level, Trace};
use super::written::{Bits, Root, Written};
use super::{PointerUse, Summaries, Summary};
use crate::source::assertions::guard;
use crate::source::libc::Meaning;
use crate::source::translation::Function;
use crate::source::typed::{Binary, Expr, ExprKind, Initialiser, Node, Stmt, StmtKind, Unary, VariableId};

pub(super) struct Follower<'a, 'b> {
    pub summaries: &'b Summaries<'a>,
    pub function: Function<'a>,
    /// All but the uses, which are in `found`.
    pub summary: Summary,
    pub found: BTreeMap<Root, PointerUse>,
    /// What each local may point to, as far as the text has come.
    pub locals: HashMap<VariableId, Vec<Trace>>,
    /// The locals that get a second value, or may.
    pub unsettled: HashSet<VariableId>,
    pub written: Written,
    /// The fields, or with `None` the wholes, that are trusted to be written by now.
    pub trusted: BTreeSet<(Root, Option<String>)>,
    /// How often a local has got something more to point to.
    pub copies: usize,
    in_assert: bool,

    jumps_back: bool,
    at_label: HashMap<&'a str, Written>,
    at_break: Written,
    at_continue: Written,
    at_return: Written,
    /// With whether a `default` was met.
    at_switch: (Written, bool),
}

pub(super) fn follow<'a>(summaries: &Summaries<'a>, function: Function<'a>) -> Summary {
    let mut follower = Follower {
        summaries,
        function,
        summary: Summary::default(),
        found: BTreeMap::new(),
        locals: HashMap::new(),
        unsettled: HashSet::new(),
        written: Written::nothing(),
        trusted: BTreeSet::new(),
        copies: 0,
        in_assert: false,
        jumps_back: false,
        at_label: HashMap::new(),
        at_break: Written::default(),
        at_continue: Written::default(),
        at_return: Written::default(),
        at_switch: (Written::default(), false),
    };
    follower.survey();
    follower.statement(&function.definition.body);
    // Now each label knows of the jumps back to it.
    if follower.jumps_back {
        follower.written = Written::nothing();
        follower.statement(&function.definition.body);
    }
    follower.finish()
}

impl<'a> Follower<'a, '_> {
    fn survey(&mut self) {
        let function = self.function;
        let (mut labels, mut has_value) = (HashSet::new(), HashSet::new());
        for (index, (parameter, (_, of_type))) in
            function.parameters.iter().zip(function.typed_parameters()).enumerate()
        {
            has_value.insert(parameter.variable);
            if of_type.pointee().is_some() {
                let root = Root::Parameter(index);
                self.locals.insert(parameter.variable, vec![Trace { is_itself: true, ..Trace::to(root) }]);
                // What libclang could not read may do anything.
                self.found.extend(function.error.as_ref().map(|_| (root, PointerUse::unfollowed(of_type))));
            }
        }
        for node in function.definition.nodes() {
            match node {
                Node::Stmt(statement) => match &statement.kind {
                    StmtKind::Label(name, _) => _ = labels.insert(name.as_str()),
                    StmtKind::Goto(name) => self.jumps_back |= labels.contains(name.as_str()),
                    StmtKind::Declare { variable, value: Some(_), .. } => _ = has_value.insert(*variable),
                    _ => {}
                },
                Node::Expr(expr) => {
                    if let ExprKind::Assign(_, place, _)
                    | ExprKind::Step { place, .. }
                    | ExprKind::Address(place) = &expr.kind
                        && let ExprKind::Variable(id) = place.kind
                        && (!has_value.insert(id) || !matches!(expr.kind, ExprKind::Assign(None, ..)))
                    {
                        self.unsettled.insert(id);
                    }
                }
            }
        }
    }

    fn finish(mut self) -> Summary {
        self.at_return.join(self.written);
        for root in self.at_return.roots() {
            self.found.entry(root).or_default().always_written = self.at_return.of(root).to_vec();
        }
        let mut summary = self.summary;
        summary.pointers = vec![Default::default(); self.function.parameters.len()];
        for (root, mut found) in self.found {
            found.may_read_first |= found.escapes && summary.reads_elsewhere;
            match root {
                Root::Parameter(index) => summary.pointers[index] = found.into(),
                Root::Static(symbol) => _ = summary.statics.insert(symbol, found.into()),
            }
        }
        summary
    }

    pub fn statement(&mut self, statement: &'a Stmt) {
        match &statement.kind {
            StmtKind::Empty => {}
            StmtKind::Expr(expr) => _ = self.value(expr),
            StmtKind::Declare { variable, lengths, value } => {
                lengths.iter().for_each(|length| _ = self.value(length));
                match value {
                    Some(Initialiser::Value(value)) => {
                        let traces = self.value(value);
                        self.copy_to(*variable, &traces);
                    }
                    parts => {
                        parts.iter().flat_map(Initialiser::values).for_each(|value| self.keep_value(value))
                    }
                }
            }
            StmtKind::Block(body) => body.iter().for_each(|inner| self.statement(inner)),
            StmtKind::If(test, yes, no) => {
                let otherwise = self.decide(Node::Stmt(statement), test);
                self.statement(yes);
                let after = replace(&mut self.written, otherwise);
                no.iter().for_each(|no| self.statement(no));
                self.written.join(after);
            }
            StmtKind::Loop { test, step, body, tests_first } => {
                self.repeat(test.as_ref(), step.as_ref(), body, *tests_first)
            }
            StmtKind::Switch(value, body) => {
                self.value(value);
                let outer_switch = replace(&mut self.at_switch, (take(&mut self.written), false));
                let outer_break = take(&mut self.at_break);
                self.statement(body);
                self.written.join(replace(&mut self.at_break, outer_break));
                if let (unmatched, false) = replace(&mut self.at_switch, outer_switch) {
                    self.written.join(unmatched);
                }
            }
            StmtKind::Case(values, body) => {
                self.at_switch.1 |= values.is_none();
                self.written.join(self.at_switch.0.clone());
                self.statement(body);
            }
            StmtKind::Label(name, body) => {
                let by_goto = self.at_label.get(name.as_str()).cloned();
                self.written.join(by_goto.unwrap_or_default());
                self.statement(body);
            }
            StmtKind::Goto(name) => self.at_label.entry(name).or_default().join(take(&mut self.written)),
            StmtKind::Break => self.at_break.join(take(&mut self.written)),
            StmtKind::Continue => self.at_continue.join(take(&mut self.written)),
            StmtKind::Return(value) => {
                for trace in value.as_ref().map_or_else(Vec::new, |value| self.value(value)) {
                    if trace.level == Level::Address {
                        self.of(trace.root).returned = true;
                    }
                }
                self.at_return.join(take(&mut self.written));
            }
            StmtKind::Unread(_, parts) => _ = self.unread(parts),
        }
    }

    fn repeat(&mut self, test: Option<&'a Expr>, step: Option<&'a Expr>, body: &'a Stmt, tests_first: bool) {
        let outer = (take(&mut self.at_break), take(&mut self.at_continue));
        let leave = |this: &mut Self, test: Option<&'a Expr>| {
            let ended = test.map(|test| this.branch(test));
            this.at_break.join(ended.unwrap_or_default());
        };
        // A later turn has written no less, but its locals may point to more.
        loop {
            let (copies, at_start) = (self.copies, self.written.clone());
            leave(self, test.filter(|_| tests_first));
            self.statement(body);
            self.written.join(take(&mut self.at_continue));
            step.into_iter().for_each(|step| _ = self.value(step));
            leave(self, test.filter(|_| !tests_first));
            if copies == self.copies {
                break;
            }
            self.written = at_start;
        }
        self.written = take(&mut self.at_break);
        (self.at_break, self.at_continue) = outer;
    }

    /// As `branch`, for the test of a node that may be an assertion.
    pub fn decide(&mut self, node: Node<'a>, test: &'a Expr) -> Written {
        let was_in_assert = self.in_assert;
        self.in_assert |= guard(self.function.home, node).is_some();
        let otherwise = self.branch(test);
        self.in_assert = was_in_assert;
        otherwise
    }

    /// Goes on where the test is true, and returns what is written where it is false.
    pub fn branch(&mut self, test: &'a Expr) -> Written {
        let negated = |this: &mut Self, otherwise: Written| replace(&mut this.written, otherwise);
        let whole = test.unconverted();
        match &whole.kind {
            ExprKind::Integer(0, _) => take(&mut self.written),
            ExprKind::Integer(..) => Written::default(),
            ExprKind::Unary(Unary::Not, operand) => {
                let otherwise = self.branch(operand);
                negated(self, otherwise)
            }
            ExprKind::Binary(operator @ (Binary::Eq | Binary::Ne), left, right)
                if left.constant() == Some(0) || right.constant() == Some(0) =>
            {
                let otherwise = self.branch(if right.constant() == Some(0) { left } else { right });
                if *operator == Binary::Eq { negated(self, otherwise) } else { otherwise }
            }
            ExprKind::Binary(Binary::And, left, right) => {
                let mut otherwise = self.decide(Node::Expr(whole), left);
                otherwise.join(self.branch(right));
                otherwise
            }
            ExprKind::Binary(Binary::Or, left, right) => {
                let otherwise = self.decide(Node::Expr(whole), left);
                let at_once = negated(self, otherwise);
                let otherwise = self.branch(right);
                self.written.join(at_once);
                otherwise
            }
            ExprKind::Call(_, arguments)
                if !arguments.is_empty()
                    && self
                        .function
                        .home
                        .library_call(whole)
                        .is_some_and(|entry| entry.meaning == Meaning::FirstArgument) =>
            {
                self.branch(&arguments[0])
            }
            _ => {
                let traces = self.value(whole);
                let mut otherwise = self.written.clone();
                let counts = !self.in_assert;
                for trace in traces.iter().filter(|trace| trace.part.field.is_none()) {
                    let found = self.of(trace.root);
                    if trace.level != Level::Address {
                        found.zero_tested |= trace.level != Level::Beyond;
                        continue;
                    }
                    found.null_tested |= counts && trace.is_itself;
                    found.alias_null_tested |= counts;
                    // Nothing is left to read behind NULL.
                    if traces.len() == 1 && trace.part.is_exact {
                        otherwise.add(trace.root, Bits::ALL);
                    }
                }
                otherwise
            }
        }
    }
}
