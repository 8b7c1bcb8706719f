//! Cuts a recursive function at its start, as a loop is cut at its head. Each recursive call arrives there.
//!
//! Its body runs once, for a call at any depth. A recursive call in it then forgets all that the body may change, and
//! gives any result that the `ensures` clauses allow, which the body must then keep. There is no proof unless something
//! gets smaller with each such call.

use std::collections::HashSet;

use super::logic::FALSE;
use super::loops::{Frame, Pass};
use super::run::Run;
use super::state::State;
use super::values::Value;
use crate::core::{Core, FunctionId, Gap, Stmt, statements};

pub fn can_call_itself(core: &Core, function: FunctionId) -> bool {
    let (mut pending, mut seen) = (vec![function], HashSet::new());
    while let Some(next) = pending.pop() {
        for statement in statements(&core.functions[next].body) {
            if let &Stmt::Call { function: callee, .. } = statement {
                pending.extend(seen.insert(callee).then_some(callee));
            }
        }
    }
    seen.contains(&function)
}

impl Run<'_> {
    /// None of its parameters is in memory.
    pub fn call_recursive(
        &mut self,
        state: &mut State,
        id: FunctionId,
        arguments: Vec<Value>,
    ) -> Option<Value> {
        let function = &self.core.functions[id];
        let mut start = state.clone();
        function
            .parameters
            .iter()
            .zip(arguments.clone())
            .for_each(|(&var, value)| self.assign(&mut start, var, value));
        if let Some((_, frame)) = self.recursions.iter().find(|(running, _)| *running == id).cloned() {
            // It is dropped if the recursion is shown to end, so it must cut no path.
            if !self.is_earlier {
                self.demand(&mut state.clone(), FALSE, Gap::Endless);
            }
            self.recursive_calls.push((id, start));
            *state = self.after_any_passes(state, &frame);
            let result = function.result.map(|var| self.any_of(&self.core.variables[var].of));
            self.assume_promises(state, id, &arguments, &result);
            return result;
        }
        let outcome = self.cut(start, Frame::default(), true, |this, head, frame| {
            let (mut end, known) = (head.clone(), this.recursive_calls.len());
            let arguments: Vec<Value> =
                function.parameters.iter().map(|&var| this.variable(head, var)).collect();
            this.recursions.push((id, frame.clone()));
            let result = this.enter(&mut end, id, arguments.clone());
            this.recursions.pop();
            this.check_promises(&mut end, id, &arguments, &result);
            let own = this.recursive_calls.extract_if(known.., |(callee, _)| *callee == id);
            let again: Vec<State> = own.map(|(_, state)| state).collect();
            // Only its effect on memory matters to the call around it.
            let mut returned = end.clone();
            returned.values = head.values.clone();
            Pass { returned: (!again.is_empty()).then_some(returned), again, outcome: (end, result) }
        });
        let (end, result) = outcome.unwrap_or((State::unreached(), None));
        *state = end;
        self.assume_promises(state, id, &arguments, &result);
        result
    }
}
