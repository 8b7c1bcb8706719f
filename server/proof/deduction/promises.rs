//! A function's `ensures` clauses, for the calls whose bodies are not run: recursive ones, and those by contract.

use super::run::Run;
use super::state::State;
use super::values::Value;
use crate::core::{Core, FunctionId, Sources, Step, Stmt, statements};
use crate::harness::contracts::ENSURES;

/// How the names of the library's functions that change nothing end.
const QUESTIONS: [&str; 6] = ["_strlen", "_strnlen", "_strcmp", "_strncmp", "_memcmp", "_abs"];

/// Whether the function that holds some clauses changes nothing, so that to run it is only to ask.
pub fn only_asks(core: &Core, sources: &Sources, clauses: FunctionId) -> bool {
    statements(&core.functions[clauses].body).all(|statement| match statement {
        Stmt::Store(place, _) => {
            matches!(*place.step(), Step::Variable(var) if core.variables[var].owner == Some(clauses))
        }
        &Stmt::Call { function, .. } => {
            let function = &core.functions[function];
            sources.is_library(function.at) && QUESTIONS.iter().any(|it| function.name.ends_with(it))
        }
        Stmt::Forget(_)
        | Stmt::Zero(_)
        | Stmt::Check(..)
        | Stmt::Fail(..)
        | Stmt::If(..)
        | Stmt::Loop(..) => true,
        Stmt::Label(..) | Stmt::Goto(_) | Stmt::Scope(..) | Stmt::Expire(_) | Stmt::Protect(_) => true,
        _ => false,
    })
}

impl Run<'_> {
    /// Demands them of a call that has returned. No earlier call is held to them.
    pub fn check_promises(
        &mut self,
        state: &mut State,
        id: FunctionId,
        arguments: &[Value],
        result: &Option<Value>,
    ) {
        if !self.is_earlier {
            self.run_promises(state, id, arguments, result);
        }
    }

    /// The run goes on only where they hold. Each call that returns must have been shown to keep them.
    pub fn assume_promises(
        &mut self,
        state: &mut State,
        id: FunctionId,
        arguments: &[Value],
        result: &Option<Value>,
    ) {
        if !self.is_earlier {
            self.is_earlier = true;
            self.run_promises(state, id, arguments, result);
            self.is_earlier = false;
        }
    }

    fn run_promises(
        &mut self,
        state: &mut State,
        id: FunctionId,
        arguments: &[Value],
        result: &Option<Value>,
    ) {
        let (name, at) = (&self.core.functions[id].name, self.at);
        if let Some(ensures) = self.entry_named(&format!("{ENSURES}{name}"))
            && self.entry_named(name) == Some(id)
            && only_asks(self.core, self.sources, ensures)
        {
            self.call(state, ensures, arguments.iter().chain(result).cloned().collect());
        }
        self.at = at;
    }
}
