//! Functions and calls. The core has no function pointer: a call through one compares it with each candidate.

use std::collections::HashMap;

use super::{Frame, Lowered, Lowering};
use crate::core::sources::attribute_gap;
use crate::core::{
    Expr, Fault, Function, FunctionId, Gap, Mutability, Op, Position, Scalar, Stmt, Type, Var,
};
use crate::source::libc;
use crate::source::typed::{self, Definition, ExprKind, Node, StmtKind};

/// A source, and a function that it defines.
pub(super) type Defined = (usize, typed::FunctionId);
/// The types of the arguments and of the result.
type Shape = (Vec<Type>, Option<Type>);

#[derive(Default)]
pub(super) struct Functions {
    ids: HashMap<Defined, FunctionId>,
    /// Those whose bodies are not yet lowered.
    waiting: Vec<Defined>,
    /// Each function whose address is taken, and the object that stands for it.
    addressed: Vec<(FunctionId, Var)>,
    dispatchers: Vec<(Shape, FunctionId, Position)>,
}

impl<'a> Lowering<'a> {
    pub(super) fn definition(&self, (source, id): Defined) -> (&'a typed::Function, &'a Definition) {
        let function = &self.sources.all[source].typed[id];
        (function, function.definition.as_ref().expect("only definitions are linked"))
    }

    /// The user's definition, or else the library's body.
    fn resolve(&self, id: typed::FunctionId) -> Lowered<Defined> {
        let declared = &self.typed()[id];
        let in_library =
            || self.sources.exported(&format!("{}{}", libc::BODY_PREFIX, libc::find(&declared.name)?.name));
        let found = self
            .sources
            .function(self.frame.source, id)
            .or_else(|| {
                self.contract(&declared.name).filter(|_| libc::stream_position(&declared.name).is_none())
            })
            .or_else(in_library)
            .ok_or_else(|| Gap::NoBody(declared.name.clone()))?;
        attribute_gap(&declared.attributes).map_or(Ok(found), Err)
    }

    /// Only an open core has them.
    pub(super) fn contract(&self, name: &str) -> Option<Defined> {
        let find = |name: &str| self.sources.exported(&format!("{}{name}", libc::CONTRACT_PREFIX));
        self.core.open.as_ref().and_then(|_| find(name).or_else(|| find(name.strip_prefix("__builtin_")?)))
    }

    /// Makes its head, if this is its first use.
    pub(super) fn function(&mut self, defined: Defined) -> Lowered<FunctionId> {
        if let Some(&known) = self.functions.ids.get(&defined) {
            return Ok(known);
        }
        let (function, definition) = self.definition(defined);
        attribute_gap(&function.attributes).map_or(Ok(()), Err)?;
        definition.error.clone().map_or(Ok(()), |(_, message)| Err(Gap::Unreadable(message)))?;
        let (typed, id) = (&self.sources.all[defined.0].typed, self.core.functions.len());
        let result = typed[function.of_type]
            .signature()
            .map(|signature| &signature.result)
            .filter(|result| !result.is_void());
        let mut variable =
            |name: &str, of| self.core_type_in(defined.0, of).map(|of| self.new_variable(name, of, Some(id)));
        let parameters = definition.parameters.iter().map(|parameter| &typed[parameter.variable]);
        let parameters =
            parameters.map(|one| variable(&one.name, &typed[one.of_type])).collect::<Lowered<_>>()?;
        let result = result.map(|result| variable("", result)).transpose()?;
        self.core.functions.push(Function {
            name: function.name.clone(),
            at: Position { source: defined.0, byte: definition.range.start },
            parameters,
            result,
            body: Vec::new(),
        });
        self.functions.ids.insert(defined, id);
        self.functions.waiting.push(defined);
        Ok(id)
    }

    pub(super) fn lower_callees(&mut self) {
        while let Some(defined) = self.functions.waiting.pop() {
            let (id, (function, definition)) = (self.functions.ids[&defined], self.definition(defined));
            let (end, Function { parameters, result, .. }) = (self.new_label(), &self.core.functions[id]);
            let locals = definition
                .parameters
                .iter()
                .map(|parameter| parameter.variable)
                .zip(parameters.iter().copied())
                .collect();
            self.frame = Frame { function: id, source: defined.0, locals, ..Frame::default() };
            (self.frame.jumps.return_to, self.frame.jumps.result, self.at) =
                (Some(end), *result, definition.range.start);
            self.frame.code.extend(result.map(Stmt::Forget));
            for parameter in &definition.parameters {
                self.attempt(|this| this.enter(parameter));
            }
            self.frame.jumps.may_skip_declarations = Node::Stmt(&definition.body)
                .walk()
                .any(|node| matches!(node, Node::Stmt(it) if matches!(it.kind, StmtKind::Goto(_))));
            self.statement(&definition.body);
            self.return_nothing();
            self.emit(Stmt::Label(end, None));
            self.check(
                Expr::truth(!function.never_returns),
                Gap::construct("a return from a `noreturn` function"),
            );
            self.core.functions[id].body = std::mem::take(&mut self.frame.code);
        }
        std::mem::take(&mut self.functions.dispatchers)
            .into_iter()
            .for_each(|(shape, id, at)| self.dispatch(&shape, id, at));
    }

    fn enter(&mut self, parameter: &typed::Parameter) -> Lowered<()> {
        let (variable, var) = (&self.typed()[parameter.variable], self.frame.locals[&parameter.variable]);
        attribute_gap(&variable.attributes).map_or(Ok(()), Err)?;
        self.forget_padding(&self.whole(var));
        if self.typed()[variable.of_type].is_const() {
            self.core.variables[var].mutability = Mutability::Constant;
            self.emit(Stmt::Protect(var));
        }
        // Only their effects and faults matter, since the array is a pointer.
        self.unordered_list(parameter.lengths.iter().collect()).map(drop)
    }

    /// `element` is the type that the result is converted to a pointer to.
    pub(super) fn call(
        &mut self,
        call: &typed::Expr,
        pointer: &typed::Expr,
        arguments: &[typed::Expr],
        element: Option<Type>,
    ) -> Lowered<Option<Expr>> {
        self.effects += 1;
        let of = self.type_of(call);
        let wanted = if of.is_void() { None } else { Some(self.core_type(of)?) };
        let Some(id) = call.callee() else {
            let values = self.arguments([pointer].into_iter().chain(arguments).collect())?;
            let dispatcher =
                self.dispatcher((values.iter().map(|value| value.of().clone()).collect(), wanted));
            return Ok(self.invoke(dispatcher, values));
        };
        let declared = &self.typed()[id];
        if self.sources.function(self.frame.source, id).is_none()
            && let Some(result) = self.built_in(&declared.name, arguments, element)
        {
            return result;
        }
        let defined = self.resolve(id);
        let values = self.arguments(arguments.iter().collect())?;
        if matches!(defined, Err(Gap::NoBody(_)))
            && self.core.open.is_some()
            && libc::only_computes(&declared.name)
        {
            return Ok(wanted.map(|of| self.any(of)));
        }
        let defined = defined?;
        let result = self.call_defined(defined, values, arguments)?;
        self.check(
            Expr::truth(!declared.never_returns),
            Gap::construct("a return from a `noreturn` function"),
        );
        match (result, wanted) {
            (_, None) => Ok(None),
            (Some(value), Some(wanted)) => self.passed(value, &wanted, self.is_library(defined.0)).map(Some),
            // The function returns nothing, and is declared here as if it did.
            (None, Some(wanted)) => Ok(Some(self.any(wanted))),
        }
    }

    fn is_library(&self, source: usize) -> bool {
        self.sources.is_library(Position { source, byte: 0 })
    }

    pub(super) fn arguments(&mut self, mut arguments: Vec<&typed::Expr>) -> Lowered<Vec<Expr>> {
        self.rules.reverses_arguments.then(|| arguments.reverse());
        let mut values = self.unordered_list(arguments)?;
        self.rules.reverses_arguments.then(|| values.reverse());
        Ok(values)
    }

    pub(super) fn call_defined(
        &mut self,
        defined: Defined,
        values: Vec<Expr>,
        written: &[typed::Expr],
    ) -> Lowered<Option<Expr>> {
        let (id, (function, definition)) = (self.function(defined)?, self.definition(defined));
        let mismatch =
            || Gap::Construct(format!("a call that does not fit the definition of `{}`", function.name));
        let parameters: Vec<Type> = self.core.functions[id]
            .parameters
            .iter()
            .map(|&var| self.core.variables[var].of.clone())
            .collect();
        if values.len() < parameters.len() {
            return Err(mismatch());
        }
        let mut arguments = Vec::new();
        for (position, (mut value, of)) in values.into_iter().zip(&parameters).enumerate() {
            if definition.is_old_style
                && let (&Type::Scalar(given), &Type::Scalar(wanted)) = (value.of(), of)
            {
                // clang converts the arguments of such a function, and gcc only promotes them.
                let unconverted = match written.get(position).map(|argument| &argument.kind) {
                    Some(ExprKind::Convert { operand, is_written: false }) => {
                        self.core_type(self.type_of(operand))?
                    }
                    _ => Type::Scalar(given),
                };
                let is_passed_alike =
                    matches!(unconverted, Type::Scalar(own) if passed_as(own) == passed_as(wanted));
                value = is_passed_alike.then(|| value.cast(wanted)).ok_or_else(mismatch)?;
            }
            arguments.push(self.passed(value, of, self.is_library(defined.0)).map_err(|_| mismatch())?);
        }
        Ok(self.invoke(id, arguments))
    }

    /// A value that crosses a call whose two sides may disagree on its type. The compiler knows the library's types.
    fn passed(&mut self, value: Expr, to: &Type, converts: bool) -> Lowered<Expr> {
        let is_alike = matches!((value.of(), to), (&Type::Scalar(Scalar::Int { bits, .. }), &Type::Scalar(Scalar::Int { bits: other, .. })) if bits == other && bits >= 32);
        match converts || is_alike || value.of() == to {
            true => self.convert(value, to),
            false => Err(Gap::construct("a call that does not fit the function's definition")),
        }
    }

    fn invoke(&mut self, function: FunctionId, arguments: Vec<Expr>) -> Option<Expr> {
        let result = self.core.functions[function]
            .result
            .map(|result| self.temporary(self.core.variables[result].of.clone()));
        self.emit(Stmt::Call { function, arguments, result, at: self.here() });
        result.map(|result| self.whole(result).load())
    }

    pub(super) fn function_address(&mut self, id: typed::FunctionId) -> Lowered<Expr> {
        let function = self.resolve(id).and_then(|defined| self.function(defined))?;
        let known =
            self.functions.addressed.iter().find(|(known, _)| *known == function).map(|(_, token)| *token);
        let token = known.unwrap_or_else(|| {
            let token = self.new_variable("", Type::BYTE, None);
            self.core.variables[token].mutability = Mutability::Constant;
            self.prologue.push(Stmt::Forget(token));
            self.functions.addressed.push((function, token));
            self.core.open.iter_mut().for_each(|open| open.tokens.push((token, function)));
            token
        });
        Ok(self.address_of(&self.whole(token)))
    }

    /// The function that calls through its first argument.
    fn dispatcher(&mut self, shape: Shape) -> FunctionId {
        if let Some((_, known, _)) = self.functions.dispatchers.iter().find(|(known, ..)| *known == shape) {
            return *known;
        }
        let id = self.core.functions.len();
        let mut variable = |of: &Type| self.new_variable("", of.clone(), Some(id));
        let (parameters, result) =
            (shape.0.iter().map(&mut variable).collect(), shape.1.as_ref().map(variable));
        self.core.functions.push(Function {
            name: String::new(),
            at: self.here(),
            parameters,
            result,
            body: Vec::new(),
        });
        self.functions.dispatchers.push((shape, id, self.here()));
        id
    }

    fn dispatch(&mut self, (arguments, result): &Shape, id: FunctionId, at: Position) {
        let type_of = |this: &Self, var: &Var| this.core.variables[*var].of.clone();
        let values: Vec<Expr> =
            self.core.functions[id].parameters.iter().map(|&var| self.whole(var).load()).collect();
        let (end, mut body) = (self.new_label(), Vec::new());
        for (function, token) in self.functions.addressed.clone() {
            let (is_it, candidate) = (
                values[0].binary(Op::Eq, &self.address_of(&self.whole(token))),
                &self.core.functions[function],
            );
            let fits =
                candidate.parameters.iter().map(|var| type_of(self, var)).eq(arguments[1..].iter().cloned())
                    && (result.is_none() || candidate.result.map(|var| type_of(self, &var)) == *result);
            let call = Stmt::Call {
                function,
                arguments: values[1..].to_vec(),
                result: self.core.functions[id].result,
                at,
            };
            let misfit = Stmt::Fail(Gap::construct("a call through a pointer of another type").into(), at);
            body.push(Stmt::If(
                is_it,
                if fits { vec![call, Stmt::Goto(end)] } else { vec![misfit] },
                Vec::new(),
            ));
        }
        body.extend([
            if self.rules.checks_safety { Stmt::Fail(Fault::BadCall.into(), at) } else { Stmt::End },
            Stmt::Label(end, None),
        ]);
        self.core.functions[id].body = body;
    }
}

/// Whether a value is a float, and its width, when it is passed with no prototype.
fn passed_as(scalar: Scalar) -> (bool, u32) {
    (scalar.is_float(), if scalar.is_float() { 64 } else { scalar.promoted().bits() })
}
