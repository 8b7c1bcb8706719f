//! Runs the core on unknown values, and lists what must be shown.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use super::logic::{FALSE, Stop, TRUE, Term, Terms};
use super::loops::Frame;
use super::memory::{Contents, Extent, Layer, Memory};
use super::names::Name;
use super::recursion::can_call_itself;
use super::state::{Held, State};
use super::summary::Summary;
use super::values::{ObjectId, Unit, Value};
use super::{Access, Cut, Extra, Obligation};
use crate::core::{
    Core, Expr, Fault, FunctionId, Gap, Kind, Label, Length, Mutability, Position, Risk, Scalar, Sources,
    Stmt, Type, Var, statements,
};
use crate::harness::opening::{Handed, Truths};
use crate::harness::tape;
use crate::project::settings::OptionalKind;

const MOST_WORK: usize = 400_000;
/// As `contracts.c` names it.
const ERROR_NUMBER: &str = "__disprove_error_number";

pub struct Object {
    pub name: String,
    pub size: Term,
    /// When it is made.
    pub contents: Contents,
    pub is_freeable: Term,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    Variable(Mutability),
    /// The checked code has allocated it, if the run got there.
    Allocated(Term),
    /// It was there before the call.
    Given,
    /// `errno`, which any call of the library may change. Each read gives any value.
    ErrorNumber,
    /// An open `FILE` of the caller's.
    Stream,
    /// A function of the caller's.
    Callback(Vec<Handed>),
    /// One that the caller has put in the place of this function of the C library.
    Hook(ObjectId),
}

/// What is worked out once for each function.
pub struct Outline {
    /// Its variables. Those with a scope of their own are marked.
    locals: Vec<(Var, bool)>,
    /// Labels that a jump goes back to, or enters a loop at.
    awkward: HashSet<Label>,
    is_recursive: bool,
}

/// The states that wait for a label further on.
pub type Jumps = BTreeMap<Label, Vec<State>>;

pub struct Run<'a> {
    pub core: &'a Core,
    pub sources: &'a Sources,
    pub terms: Terms,
    pub memory: Memory,
    pub objects: Vec<Object>,
    pub obligations: Vec<Obligation>,
    pub extras: Vec<Extra>,
    pub cuts: Vec<Cut>,
    /// The recursive functions that are running, each with what it may change.
    pub recursions: Vec<(FunctionId, Frame)>,
    /// The state at the start of each call of one of those.
    pub recursive_calls: Vec<(FunctionId, State)>,
    /// Of the functions that are called by contract.
    pub summaries: &'a [Arc<Summary>],
    pub called_by_contract: BTreeSet<String>,
    /// That of the entry, which holds once every obligation does.
    pub summary: Option<Summary>,
    /// The objects before this one are the statics.
    pub first_input: ObjectId,
    /// The guard of each `exit` and `abort`.
    pub endings: Vec<Term>,
    pub names: HashMap<Term, Name>,
    pub assumptions: Vec<String>,
    /// Each place that may hold a function of the caller's, with what is assumed of that.
    pub hooks: Vec<(String, String)>,
    /// The object that each variable in memory is at present.
    pub homes: HashMap<Var, ObjectId>,
    /// The objects that a stored or returned pointer may reach, each with the offsets.
    pub escapes: HashSet<(ObjectId, Extent)>,
    /// This is a call that came before the checked one, and that is taken to have had no fault.
    pub is_earlier: bool,
    /// How many passes of each loop run as they are.
    pub peels: u32,
    /// The last place outside the library's bodies.
    pub at: Position,
    /// The last pointer that a condition on memory was about.
    pub access: Option<Access>,
    /// The constants that each float has been compared with.
    pub float_limits: HashMap<Term, BTreeSet<i128>>,
    /// The pointers of the last call of the library: the object of each, and how the user wrote it.
    pub library_call: Vec<(Term, Expr)>,
    pub lengths: HashMap<(Contents, Term, Term), Term>,
    calls: Vec<(FunctionId, Rc<Outline>)>,
    outlines: HashMap<FunctionId, Rc<Outline>>,
    work: usize,
    stop: Stop,
    /// It was cut short, so its obligations are not all that must be shown.
    pub is_abandoned: bool,
}

impl Outline {
    fn of(core: &Core, function: FunctionId) -> Self {
        let (body, mut scoped) = (&core.functions[function].body, HashSet::<Var>::new());
        let (mut passed, mut jumps, mut awkward) = (HashSet::new(), HashSet::new(), HashSet::new());
        for statement in statements(body) {
            match statement {
                Stmt::Scope(variables, _) => scoped.extend(variables),
                Stmt::Label(label, _) => _ = passed.insert(*label),
                Stmt::Goto(label) if passed.contains(label) => _ = awkward.insert(*label),
                Stmt::Goto(label) => _ = jumps.insert(*label),
                Stmt::Loop(body, _) => awkward.extend(statements(body).filter_map(|inner| match inner {
                    Stmt::Label(label, _) if jumps.contains(label) => Some(*label),
                    _ => None,
                })),
                _ => {}
            }
        }
        let locals = (0..core.variables.len()).filter(|&var| core.variables[var].owner == Some(function));
        Self {
            locals: locals.map(|var| (var, scoped.contains(&var))).collect(),
            awkward,
            is_recursive: can_call_itself(core, function),
        }
    }
}

impl<'a> Run<'a> {
    pub fn new(
        core: &'a Core,
        sources: &'a Sources,
        summaries: &'a [Arc<Summary>],
        peels: u32,
        stop: Stop,
    ) -> Self {
        let mut run = Self {
            core,
            sources,
            terms: Terms::default(),
            memory: Memory::default(),
            objects: Vec::new(),
            obligations: Vec::new(),
            extras: Vec::new(),
            cuts: Vec::new(),
            recursions: Vec::new(),
            recursive_calls: Vec::new(),
            summaries,
            called_by_contract: BTreeSet::new(),
            summary: None,
            first_input: 0,
            endings: Vec::new(),
            names: HashMap::new(),
            assumptions: Vec::new(),
            hooks: Vec::new(),
            homes: HashMap::new(),
            escapes: HashSet::new(),
            is_earlier: false,
            peels,
            at: Position::default(),
            access: None,
            float_limits: HashMap::new(),
            library_call: Vec::new(),
            lengths: HashMap::new(),
            calls: Vec::new(),
            outlines: HashMap::new(),
            work: 0,
            stop,
            is_abandoned: false,
        };
        run.memory.pointer_bytes = (core.pointer_bits / 8).into();
        let zero = run.terms.number(0);
        run.new_object("NULL", zero, FALSE, Origin::Given);
        run
    }

    /// Gives the statics their initial values.
    pub fn begin(&mut self) -> State {
        let (core, mut state) = (self.core, State::default());
        let zero = self.terms.number(0);
        let zeros = self.memory.add(Layer::Uniform(zero));
        for (var, variable) in core.variables.iter().enumerate().filter(|(_, it)| it.owner.is_none()) {
            let object = self.make_home(&state, var);
            if variable.name == ERROR_NUMBER {
                self.objects[object].origin = Origin::ErrorNumber;
            }
            let mut element = &variable.of;
            while let Type::Array(inner, _) = element {
                element = inner;
            }
            self.objects[object].contents = match *element {
                Type::Scalar(scalar) if !variable.table.is_empty() => {
                    self.memory.add(Layer::Table(self.terms.unknown(), scalar, variable.table[..].into()))
                }
                _ => zeros,
            };
        }
        self.call(&mut state, 0, Vec::new());
        self.first_input = self.objects.len();
        state
    }

    /// The most bytes that an object can have.
    pub fn largest(&self) -> i128 {
        Scalar::signed(self.core.pointer_bits).most()
    }

    /// It may hold anything.
    pub fn new_object(&mut self, name: &str, size: Term, is_freeable: Term, origin: Origin) -> ObjectId {
        let contents = self.memory.unknown(&mut self.terms);
        self.objects.push(Object { name: name.to_owned(), size, contents, is_freeable, origin });
        self.objects.len() - 1
    }

    pub fn size_of(&mut self, state: &State, of: &Type) -> Term {
        match (self.core.bytes_of(of), of) {
            (Some(bytes), _) => self.terms.number(bytes.into()),
            (None, Type::Array(element, length)) => {
                let count = match *length {
                    Length::Fixed(count) => self.terms.number(count.into()),
                    Length::Variable(var) => self.variable(state, var).number(),
                };
                let each = self.size_of(state, element);
                self.terms.product(count, each)
            }
            _ => unreachable!("only an array can have no fixed size"),
        }
    }

    pub fn is_in_memory(&self, var: Var) -> bool {
        let variable = &self.core.variables[var];
        variable.is_addressed || variable.owner.is_none() || Unit::of(&variable.of).is_none()
    }

    fn make_home(&mut self, state: &State, var: Var) -> ObjectId {
        let variable = &self.core.variables[var];
        let size = self.size_of(state, &variable.of);
        let object = self.new_object(&variable.name, size, FALSE, Origin::Variable(variable.mutability));
        if variable.owner.is_some() {
            self.objects[object].contents = self.memory.unset(&mut self.terms);
        }
        self.homes.insert(var, object);
        object
    }

    pub fn set_contents(&mut self, state: &mut State, object: ObjectId, contents: Contents) {
        state.objects.insert(object, Held { contents, ..self.held(state, object) });
    }

    fn expire(&mut self, state: &mut State, var: Var) {
        let object = self.homes[&var];
        if self.core.variables[var].is_addressed {
            state.objects.insert(object, Held { contents: self.objects[object].contents, is_live: FALSE });
        } else {
            state.objects.remove(&object);
        }
    }

    /// It must be shown, and the run goes on only where it holds.
    pub fn demand(&mut self, state: &mut State, truth: Term, risk: impl Into<Risk>) {
        self.demand_of(state, truth, risk.into(), None);
    }

    fn demand_of(&mut self, state: &mut State, truth: Term, risk: Risk, check: Option<Expr>) {
        let access = self.access.take();
        if state.is_reached() && !state.knows(&self.terms, truth) {
            let (guard, at, is_earlier) = (state.guard(), self.at, self.is_earlier);
            self.obligations.push(Obligation { guard, truth, risk, at, is_earlier, access, check });
            state.assume(&mut self.terms, truth);
        }
    }

    pub fn is_in_library(&self) -> bool {
        self.calls.last().is_some_and(|(id, _)| self.sources.is_library(self.core.functions[*id].at))
    }

    /// The numbers that the running function has in its variables, by their names.
    pub fn visible(&self, state: &State) -> Vec<(String, Term)> {
        let running = self.calls.last().map(|(id, _)| *id);
        let named =
            state.values.iter().filter_map(|(&var, value)| match (&self.core.variables[var], value) {
                (variable, &Value::Number(term)) if variable.owner == running => {
                    Some((variable.name.clone(), term))
                }
                _ => None,
            });
        named.collect()
    }

    fn note_place(&mut self, at: Position) {
        if !self.sources.is_library(at) {
            self.at = at;
        }
    }

    fn check(&mut self, state: &mut State, condition: &Expr, risk: &Risk) {
        // Our view of memory is too coarse to say that an access has failed. So no such failure is assumed away.
        let is_about_memory = || condition.parts().any(|part| matches!(part.kind(), Kind::Holds(_)));
        let is_assumed = self.is_earlier || !self.core.checks_memory && *risk != Fault::Assertion.into();
        match risk {
            Risk::Gap(Gap::BadBool | Gap::FloatRange | Gap::LoopBesideCheck) if self.is_earlier => {}
            _ if self.is_earlier && is_about_memory() => {}
            // It is dropped if every loop is shown to end, so it must cut no path.
            Risk::Gap(Gap::LoopBesideCheck) => self.demand(&mut state.clone(), FALSE, risk.clone()),
            _ => {
                self.access = None;
                let truth = self.truth(state, condition);
                match risk {
                    Risk::Fault(_) if is_assumed => state.assume(&mut self.terms, truth),
                    _ => self.demand_of(
                        state,
                        truth,
                        risk.clone(),
                        (!self.is_in_library()).then(|| condition.clone()),
                    ),
                }
            }
        }
    }

    fn outline(&mut self, id: FunctionId) -> Rc<Outline> {
        self.outlines.entry(id).or_insert_with(|| Outline::of(self.core, id).into()).clone()
    }

    pub fn call(&mut self, state: &mut State, id: FunctionId, arguments: Vec<Value>) -> Option<Value> {
        if let Some(summary) = self.summary_of(id).filter(|_| state.is_reached()) {
            return self.call_by_contract(state, id, &summary, &arguments);
        }
        let function = &self.core.functions[id];
        let can_be_cut = !function.name.is_empty()
            && !self.sources.is_library(function.at)
            && function.parameters.iter().all(|&var| !self.is_in_memory(var));
        match can_be_cut && state.is_reached() && self.outline(id).is_recursive {
            true => self.call_recursive(state, id, arguments),
            false => self.enter(state, id, arguments),
        }
    }

    /// Runs the body.
    pub fn enter(&mut self, state: &mut State, id: FunctionId, arguments: Vec<Value>) -> Option<Value> {
        let (core, function) = (self.core, &self.core.functions[id]);
        if self.calls.iter().any(|(running, _)| *running == id) && !function.name.is_empty()
            || self.calls.len() > 200
        {
            self.demand(state, FALSE, Gap::Construct(format!("the recursion of `{}`", function.name)));
        }
        if !state.is_reached() {
            return None;
        }
        let outline = self.outline(id);
        // A dispatcher may be running already. Nothing of it is read after its call but the result.
        for &(var, _) in outline.locals.iter().filter(|(_, is_scoped)| !is_scoped) {
            if self.is_in_memory(var) && core.bytes_of(&core.variables[var].of).is_some() {
                self.make_home(state, var);
            }
        }
        function.parameters.iter().zip(arguments).for_each(|(&var, value)| self.assign(state, var, value));
        self.calls.push((id, outline.clone()));
        let mut jumps = Jumps::new();
        self.block(state, &function.body, &mut jumps);
        self.is_abandoned |= jumps.values().flatten().any(State::is_reached);
        self.calls.pop();
        let result =
            function.result.filter(|_| state.is_reached()).map(|var| self.read(state, &core.whole(var)));
        for &(var, is_scoped) in &outline.locals {
            state.values.remove(&var);
            state.unset.remove(&var);
            if !is_scoped && id != 0 && self.homes.contains_key(&var) {
                self.expire(state, var);
            }
        }
        result
    }

    pub fn block(&mut self, state: &mut State, code: &[Stmt], jumps: &mut Jumps) {
        for statement in code {
            self.work += 1;
            if self.work + self.terms.count() > MOST_WORK || (self.work.is_multiple_of(256) && (self.stop)())
            {
                self.is_abandoned = true;
            }
            match statement {
                _ if self.is_abandoned => return *state = State::unreached(),
                Stmt::Label(label, _) => {
                    let mut all = jumps.remove(label).unwrap_or_default();
                    all.push(std::mem::take(state));
                    *state = self.join_all(all);
                }
                Stmt::If(test, yes, no) if state.is_reached() || !jumps.is_empty() => {
                    let truth = if state.is_reached() { self.truth(state, test) } else { TRUE };
                    let mut other = state.fork(&mut self.terms, truth);
                    self.block(state, yes, jumps);
                    self.block(&mut other, no, jumps);
                    *state = self.join(std::mem::take(state), other);
                }
                _ if state.is_reached() => self.step(state, statement, jumps),
                _ => {}
            }
        }
    }

    pub fn forget(&mut self, state: &mut State, var: Var) {
        let variable = &self.core.variables[var];
        let is_unset = variable
            .owner
            .is_some_and(|it| !variable.name.is_empty() || self.core.functions[it].result == Some(var));
        if self.is_in_memory(var) && (is_unset || Unit::of(&variable.of).is_none()) {
            let mut contents = if is_unset {
                self.memory.unset(&mut self.terms)
            } else {
                self.memory.unknown(&mut self.terms)
            };
            // No earlier call is taken to have left an unset `_Bool` in a static.
            for (start, truths) in
                variable.owner.map_or_else(|| truths(self.core, &variable.of, 0), |_| Vec::new())
            {
                contents = self.with_truths(contents, start, &truths);
            }
            return self.set_contents(state, self.homes[&var], contents);
        }
        let value = match variable.of {
            Type::BOOL if variable.may_be_unset => self.terms.any_value(Unit::BYTE),
            ref of => self.any_of(of),
        };
        self.assign(state, var, value);
        state.unset.extend(is_unset.then_some((var, TRUE)));
    }

    fn step(&mut self, state: &mut State, statement: &Stmt, jumps: &mut Jumps) {
        match statement {
            Stmt::Store(place, value) => {
                let value = self.value(state, value);
                self.store(state, place, value);
            }
            &Stmt::Forget(var) => self.forget(state, var),
            &Stmt::Zero(var) => {
                let zero = self.terms.number(0);
                let zeros = self.memory.add(Layer::Uniform(zero));
                match Unit::of(&self.core.variables[var].of) {
                    Some(unit) => {
                        let value = self.memory.read(&mut self.terms, zeros, zero, unit);
                        self.assign(state, var, value);
                    }
                    None => self.set_contents(state, self.homes[&var], zeros),
                }
            }
            Stmt::Draw { kind: tape::Kind::Length, .. } => self.demand(state, FALSE, Gap::Stub),
            Stmt::Draw { into, most, site, .. } => {
                // Unless it says whether an allocation fails, it may stand for a local that has no value.
                if site.constant() != Some(u32::MAX.into()) {
                    self.hope(state, FALSE, OptionalKind::Uninitialized);
                }
                self.forget(state, *into);
                if let Some(most) = most {
                    let (drawn, most) =
                        (self.variable(state, *into).number(), self.value(state, most).number());
                    let fits = self.terms.at_most(drawn, most);
                    state.assume(&mut self.terms, fits);
                }
            }
            Stmt::Assume(condition) => {
                let truth = self.truth(state, condition);
                state.assume(&mut self.terms, truth);
            }
            Stmt::Check(condition, risk, at) => {
                self.note_place(*at);
                self.check(state, condition, risk);
            }
            // A pointer that we know nothing of may be a good one.
            Stmt::Fail(Risk::Fault(fault), _) if self.is_earlier && *fault != Fault::BadCall => {
                *state = State::unreached();
            }
            Stmt::Fail(risk, at) => {
                // A dispatcher has the place of its first use.
                if *risk != Fault::BadCall.into() {
                    self.note_place(*at);
                }
                self.demand(state, FALSE, risk.clone());
            }
            // There the prologue is over.
            Stmt::End if self.calls.last().is_some_and(|(id, _)| *id == 0) => {}
            Stmt::End => {
                self.endings.extend((!self.is_earlier).then(|| state.guard()));
                *state = State::unreached();
            }
            Stmt::Call { function, arguments, result, at } => {
                self.note_place(*at);
                let values: Vec<Value> =
                    arguments.iter().map(|argument| self.value(state, argument)).collect();
                let enters = !self.sources.is_library(*at)
                    && self.sources.is_library(self.core.functions[*function].at);
                if enters {
                    let pointers = values.iter().zip(arguments).filter_map(|(value, written)| match value {
                        Value::Pointer(pointer) => Some((pointer.object, written.clone())),
                        _ => None,
                    });
                    self.library_call = pointers.collect();
                }
                if let Some((var, value)) = result.zip(self.invoke(state, *function, values)) {
                    self.assign(state, var, value);
                }
            }
            Stmt::Loop(body, at) => {
                self.note_place(*at);
                self.repeat(state, body, jumps);
            }
            Stmt::Goto(label) if self.calls.last().is_some_and(|(_, it)| it.awkward.contains(label)) => {
                self.demand(state, FALSE, Gap::construct("a `goto` that makes a loop or enters one"));
            }
            Stmt::Goto(label) => {
                jumps.entry(*label).or_default().push(std::mem::replace(state, State::unreached()))
            }
            Stmt::Scope(variables, body) => {
                variables.iter().for_each(|&var| _ = self.make_home(state, var));
                self.block(state, body, jumps);
            }
            &Stmt::Expire(var) => self.expire(state, var),
            Stmt::Allocate { into, bytes, is_zeroed, .. } => {
                let size = self.value(state, bytes).number();
                let pointer = self.allocate(state, size, *is_zeroed);
                self.assign(state, *into, Value::Pointer(pointer));
            }
            Stmt::Free(pointer) => {
                let pointer = self.value(state, pointer).pointer();
                self.free(state, &pointer);
            }
            Stmt::Copy { to, from, bytes, .. } => {
                let [to, from, bytes] = [to, from, bytes].map(|operand| self.value(state, operand));
                let from = from.pointer();
                self.note_read(state, &from, bytes.number());
                let from = self.bytes_at(state, &from);
                self.copy(state, &to.pointer(), from, bytes.number());
            }
            Stmt::Fill { to, byte, bytes, .. } => {
                let [to, byte, bytes] = [to, byte, bytes].map(|operand| self.value(state, operand));
                let from = self.memory.add(Layer::Uniform(byte.number()));
                self.copy(state, &to.pointer(), from, bytes.number());
            }
            Stmt::If(..) | Stmt::Label(..) | Stmt::Protect(_) => {}
        }
    }
}

/// The `_Bool`s of a type, each group with its offset. Those in unions are left out.
fn truths(core: &Core, of: &Type, start: u64) -> Vec<(u64, Truths)> {
    let elements =
        std::iter::successors(
            Some(of),
            |it| if let Type::Array(inner, _) = it { Some(&**inner) } else { None },
        );
    let element = elements.last().unwrap_or(of);
    let Some((bytes, element_bytes)) = core.bytes_of(of).zip(core.bytes_of(element)) else {
        return Vec::new();
    };
    match (of, element) {
        (_, &Type::BOOL) => {
            vec![(start, Truths { bytes, element_bytes, offsets: Vec::from_iter(Some(0..1)) })]
        }
        (Type::Record(record), _) if !record.is_union => {
            record.fields.iter().flat_map(|field| truths(core, &field.of, start + field.offset)).collect()
        }
        (Type::Array(..), Type::Record(_)) => {
            let whole = truths(core, element, 0).into_iter().filter(|(_, it)| it.element_bytes == 1);
            vec![(
                start,
                Truths { bytes, element_bytes, offsets: whole.map(|(at, it)| at..at + it.bytes).collect() },
            )]
        }
        _ => Vec::new(),
    }
}
