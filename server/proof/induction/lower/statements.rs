//! Statements, scopes and jumps.

use std::collections::{HashMap, HashSet};

use tree_sitter::Node;

use super::super::expr::{Expr, Var};
use super::super::graph::{Exit, Landmark, Step};
use super::super::scalar::Op;
use super::types::Type;
use super::{Binding, Lowered, Lowering, decline, field, unlisted};
use crate::source::syntax::children;

#[derive(Clone)]
struct Local<'a> {
    name: &'a str,
    binding: Binding,
    /// Tells one declaration from every other in the frame.
    serial: usize,
    /// What a jump past its declaration leaves without a value.
    automatic: Vec<Var>,
}

/// A jump to a named label or a case. It goes by way of `through`, where skipped variables are forgotten.
struct Jump<'a> {
    through: usize,
    to: usize,
    declared: HashSet<usize>,
    node: Node<'a>,
}

/// The value, if it is not `default`, and the label.
type Case = (Option<i128>, usize);

/// One inlined call.
#[derive(Default)]
pub struct Frame<'a> {
    visible: Vec<Local<'a>>,
    declarations: usize,
    /// The names that the function assigns to. A guess: moving any other pointer declines.
    assigned: HashSet<&'a str>,
    named: HashMap<&'a str, usize>,
    visible_at: HashMap<usize, Vec<Local<'a>>>,
    jumps: Vec<Jump<'a>>,
    break_to: Option<usize>,
    continue_to: Option<usize>,
    cases: Option<Vec<Case>>,
    return_to: Option<usize>,
    result: Option<Var>,
}

impl<'a> Frame<'a> {
    pub(super) fn new(return_to: usize, result: Option<Var>, assigned: HashSet<&'a str>) -> Self {
        Self { return_to: Some(return_to), result, assigned, ..Self::default() }
    }

    pub(super) fn is_in_function(&self) -> bool {
        self.return_to.is_some()
    }

    pub(super) fn may_assign(&self, name: &str) -> bool {
        self.assigned.contains(name)
    }

    pub(super) fn find(&self, name: &str) -> Option<&Binding> {
        self.visible.iter().rfind(|local| local.name == name).map(|local| &local.binding)
    }

    pub(super) fn bind(&mut self, name: &'a str, binding: Binding, automatic: Vec<Var>) {
        self.declarations += 1;
        self.visible.push(Local { name, binding, serial: self.declarations, automatic });
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn statement(&mut self, node: Node<'a>) -> Lowered<()> {
        self.nested(node, |this| match node.kind() {
            "compound_statement" => this.scoped(|this| this.statements(&children(node))),
            "declaration" => this.local_declaration(node),
            "expression_statement" => children(node).into_iter().try_for_each(|child| this.discard(child)),
            "if_statement" => this.if_statement(node),
            "while_statement" | "do_statement" | "for_statement" => {
                this.scoped(|this| this.loop_statement(node))
            }
            "switch_statement" => this.switch_statement(node),
            "case_statement" => this.case_statement(node),
            "break_statement" => this.leave(this.frame.break_to, node),
            "continue_statement" => this.leave(this.frame.continue_to, node),
            "return_statement" => this.return_statement(node),
            "goto_statement" => {
                let label = this.named_label(node)?;
                let through = this.route_to(label, node);
                this.leave(Some(through), node)
            }
            "labeled_statement" => {
                let label = this.named_label(node)?;
                this.jump_target(label);
                this.landmark(label, node);
                this.statements(&children(node)[1..])
            }
            _ => unlisted(node),
        })
    }

    fn statements(&mut self, nodes: &[Node<'a>]) -> Lowered<()> {
        nodes.iter().try_for_each(|&node| self.statement(node))
    }

    fn scoped(&mut self, work: impl FnOnce(&mut Self) -> Lowered<()>) -> Lowered<()> {
        let outer = self.frame.visible.len();
        work(self)?;
        self.frame.visible.truncate(outer);
        Ok(())
    }

    fn leave(&mut self, to: Option<usize>, node: Node<'a>) -> Lowered<()> {
        let Some(label) = to else { return unlisted(node) };
        self.exit(Exit::Jump(label));
        Ok(())
    }

    /// Goes on if `test` holds, else to `otherwise`.
    fn require(&mut self, test: Expr, otherwise: usize) {
        let next = self.new_label();
        self.exit(Exit::Branch(test, next, otherwise));
        self.label(next);
    }

    fn if_statement(&mut self, node: Node<'a>) -> Lowered<()> {
        let (otherwise, end) = (self.new_label(), self.new_label());
        let test = self.condition(field(node, "condition")?)?;
        self.require(test, otherwise);
        let consequence = field(node, "consequence")?;
        let alternative = node.child_by_field_name("alternative");
        self.sub_statement(consequence)?;
        if alternative.is_some() {
            refuse_dangling_else(consequence)?;
            self.exit(Exit::Jump(end));
        }
        self.label(otherwise);
        if let Some(alternative) = alternative {
            children(alternative).into_iter().try_for_each(|child| self.sub_statement(child))?;
            self.label(end);
        }
        Ok(())
    }

    /// tree-sitter gives a `case` all the statements that follow it, but C gives it one.
    fn sub_statement(&mut self, node: Node<'a>) -> Lowered<()> {
        let mut inner = node;
        while inner.kind() == "labeled_statement" {
            inner = children(inner).pop().unwrap_or(inner);
        }
        if inner.kind() == "case_statement" { unlisted(inner) } else { self.statement(node) }
    }

    fn loop_statement(&mut self, node: Node<'a>) -> Lowered<()> {
        let (head, next, end) = (self.new_label(), self.new_label(), self.new_label());
        match node.child_by_field_name("initializer") {
            Some(first) if first.kind() == "declaration" => self.local_declaration(first)?,
            Some(first) => self.discard(first)?,
            None => {}
        }
        self.label(head);
        self.landmark(head, node);
        let test = |this: &mut Self| {
            let test = node.child_by_field_name("condition").map(|test| this.condition(test)).transpose()?;
            test.into_iter().for_each(|test| this.require(test, end));
            Ok(())
        };
        if node.kind() != "do_statement" {
            test(self)?;
        }
        let outer = (self.frame.break_to.replace(end), self.frame.continue_to.replace(next));
        self.sub_statement(field(node, "body")?)?;
        (self.frame.break_to, self.frame.continue_to) = outer;
        self.label(next);
        node.child_by_field_name("update").map(|update| self.discard(update)).transpose()?;
        if node.kind() == "do_statement" {
            test(self)?;
        }
        self.exit(Exit::Jump(head));
        self.label(end);
        Ok(())
    }

    fn landmark(&mut self, label: usize, node: Node<'a>) {
        let globals = self.globals.iter().map(|(name, binding)| (*name, binding));
        let locals = self.frame.visible.iter().map(|local| (local.name, &local.binding));
        let variable = |(name, binding): (&str, &Binding)| match binding {
            Binding::Object(place) => Some((name.to_owned(), place.var)),
            Binding::Pointer(pointer) => Some((name.to_owned(), self.pointers[*pointer].object()?)),
            Binding::Constant(_) => None,
        };
        let names = globals.chain(locals).filter_map(variable).collect();
        self.landmarks.insert(label, Landmark { at: node.start_byte(), names });
    }

    fn switch_statement(&mut self, node: Node<'a>) -> Lowered<()> {
        let value = self.number(field(node, "condition")?)?;
        let scalar = value.scalar().promoted();
        let end = self.new_label();
        let outer = (self.frame.break_to.replace(end), self.frame.cases.replace(Vec::new()));
        let ((), body) = self.aside(|this| this.statement(field(node, "body")?))?;
        let cases = self.frame.cases.take().unwrap_or_default();
        (self.frame.break_to, self.frame.cases) = outer;
        let mut otherwise = end;
        for (case, label) in cases {
            let through = self.route_to(label, node);
            match case {
                Some(case) => {
                    self.require(value.binary(Op::Eq, &Expr::number(scalar, case)).negated(), through)
                }
                None => otherwise = through,
            }
        }
        self.exit(Exit::Jump(otherwise));
        self.code.extend(body);
        self.label(end);
        Ok(())
    }

    fn case_statement(&mut self, node: Node<'a>) -> Lowered<()> {
        let written = node.child_by_field_name("value");
        let value = written.map(|value| self.constant(value)).transpose()?;
        let label = self.new_label();
        let Some(cases) = &mut self.frame.cases else { return unlisted(node) };
        cases.push((value, label));
        self.jump_target(label);
        self.statements(&children(node)[usize::from(written.is_some())..])
    }

    fn return_statement(&mut self, node: Node<'a>) -> Lowered<()> {
        if let Some(&returned) = children(node).first() {
            let value = self.value(returned)?;
            if let Some(result) = self.frame.result {
                let value = self.convert(value, &Type::Scalar(self.variables[result].scalar), node)?;
                self.assign(result, &value.into_number(node)?);
            }
        }
        self.leave(self.frame.return_to, node)
    }

    fn named_label(&mut self, node: Node<'a>) -> Lowered<usize> {
        let (name, fresh) = (self.text(field(node, "label")?), self.new_label());
        Ok(*self.frame.named.entry(name).or_insert(fresh))
    }

    fn jump_target(&mut self, label: usize) {
        self.label(label);
        self.frame.visible_at.insert(label, self.frame.visible.clone());
    }

    fn route_to(&mut self, to: usize, node: Node<'a>) -> usize {
        let through = self.new_label();
        let declared = self.frame.visible.iter().map(|local| local.serial).collect();
        self.frame.jumps.push(Jump { through, to, declared, node });
        through
    }

    /// Writes the last leg of each jump, now that all the function's labels are known.
    pub(super) fn finish_jumps(&mut self) -> Lowered<()> {
        for jump in std::mem::take(&mut self.frame.jumps) {
            let Some(visible) = self.frame.visible_at.get(&jump.to) else { return unlisted(jump.node) };
            let skipped: Vec<Local> =
                visible.iter().filter(|local| !jump.declared.contains(&local.serial)).cloned().collect();
            if skipped.iter().any(|local| matches!(local.binding, Binding::Pointer(_))) {
                return decline(jump.node, "a jump past the declaration of a pointer");
            }
            self.label(jump.through);
            skipped.iter().flat_map(|local| &local.automatic).for_each(|&var| self.step(Step::Forget(var)));
            self.exit(Exit::Jump(jump.to));
        }
        Ok(())
    }
}

/// An `else` belongs to the nearest `if`. This makes sure that the tree agrees.
fn refuse_dangling_else(consequence: Node<'_>) -> Lowered<()> {
    let mut last = consequence;
    loop {
        match last.kind() {
            "if_statement" if last.child_by_field_name("alternative").is_none() => return unlisted(last),
            "if_statement" | "else_clause" | "while_statement" | "for_statement" | "labeled_statement" => {
                last = children(last).pop().expect("each of these ends with a statement");
            }
            _ => return Ok(()),
        }
    }
}
