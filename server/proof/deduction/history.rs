//! Runs the entry, after all that can have happened before it.

use super::inputs::Arguments;
use super::lasting::Taken;
use super::logic::{FALSE, TRUE};

use super::run::{Origin, Run};
use super::state::State;
use super::values::{ObjectId, Pointer, Unit, Value};
use super::{Arrival, Cut, Slot, Subject};
use crate::core::{Gap, Var};
use crate::harness::opening::{Call, Life, Made, Module, Opening, Part};

type Variables<'a> = Vec<(ObjectId, &'a [Part])>;

/// The module and the lives that have invariants. All other state may be anything.
struct History<'a> {
    /// After the statics have their initial values.
    first: State,
    /// With the index of its cut, and its variables.
    module: Option<(usize, Variables<'a>)>,
    lives: Vec<(usize, &'a Life)>,
    /// The other statics that may have changed.
    forgotten: Vec<Var>,
}

fn names<'a>(calls: impl IntoIterator<Item = &'a Call>, separator: &str) -> String {
    calls.into_iter().map(|call| call.function.as_str()).collect::<Vec<_>>().join(separator)
}

impl Run<'_> {
    /// Returns the state in which the entry has returned.
    pub fn run(&mut self, opening: &Opening) -> State {
        let first = self.begin();
        let changing = self.core.open.iter().flat_map(|open| &open.changing);
        let mut history =
            History { first, module: None, lives: Vec::new(), forgotten: changing.map(|it| it.0).collect() };
        self.add_module(&mut history, &opening.module);
        for life in &opening.lives {
            let mut slots = Vec::new();
            self.add_slots(&mut slots, &life.parts);
            let makers = names(life.constructors.iter().map(|it| &it.0), " or ");
            let source = match (life.starts_as_zero, makers.is_empty()) {
                (_, true) => "starts as zero".to_owned(),
                (true, _) => format!("starts as zero or comes from {makers}"),
                (false, _) => format!("comes from {makers}"),
            };
            let change = if life.methods.is_empty() {
                "is not changed".into()
            } else {
                format!("is changed only by {}, as an argument of its own type", names(&life.methods, ", "))
            };
            history.lives.push((
                self.add_cut(slots, Some(life.name.clone()), format!("{} {source}, and {change}", life.name)),
                life,
            ));
        }
        self.is_earlier = true;
        self.start_module(&history, &opening.module);
        for &(cut, life) in &history.lives {
            life.constructors
                .iter()
                .for_each(|(call, made)| self.construct(&history, (cut, life), call, *made));
            life.methods.iter().for_each(|call| self.go_on(&history, call, Some((cut, life))));
            if life.starts_as_zero {
                let (size, zero) = (self.terms.number(life.bytes.into()), self.terms.number(0));
                let object = self.new_object(&life.name, size, FALSE, Origin::Given);
                self.objects[object].contents = self.memory.add(super::memory::Layer::Uniform(zero));
                let start = self.terms.start_of(object);
                self.arrive(
                    &History {
                        first: State::default(),
                        module: None,
                        lives: Vec::new(),
                        forgotten: Vec::new(),
                    },
                    &history.first,
                    &Arguments::default(),
                    &[(cut, life, start)],
                );
            }
        }
        opening
            .module
            .writers
            .iter()
            .filter(|_| history.module.is_some())
            .for_each(|call| self.go_on(&history, call, None));
        self.is_earlier = false;

        let (mut state, arguments) = self.before(&history, &opening.entry, None);
        let (first, before) = (self.objects.len(), state.clone());
        let result = self.make_call(&mut state, &opening.entry, &arguments.values);
        self.hope_all_are_kept(&state, result.as_ref(), first);
        self.summary = self.summarise(opening, &before, &state, first);
        state
    }

    fn add_cut(&mut self, slots: Vec<Slot>, object: Option<String>, assumption: String) -> usize {
        let uses = vec![(self.terms.flag(), slots.iter().map(|slot| slot.symbol).collect())];
        let ages = slots.first().map_or(0, |it| self.terms.age(it.symbol))
            ..=slots.last().map_or(0, |it| self.terms.age(it.symbol));
        let subject = Subject::Lasting { object, assumption };
        self.cuts.push(Cut { subject, is_earlier: true, slots, ages, uses, arrivals: Vec::new() });
        self.cuts.len() - 1
    }

    fn add_module<'m>(&mut self, history: &mut History<'m>, module: &'m Module) {
        let (mut variables, mut slots, mut listed) = (Vec::new(), Vec::new(), Vec::new());
        for (name, parts) in &module.variables {
            let changing = self.core.open.iter().flat_map(|open| &open.changing);
            let named: Vec<_> = changing.filter(|(var, _)| self.core.variables[*var].name == *name).collect();
            if let &[&(var, 0)] = &named[..] {
                history.forgotten.retain(|&other| other != var);
                variables.push((self.homes[&var], &parts[..]));
                self.add_slots(&mut slots, parts);
                listed.push(name.as_str());
            }
        }
        if !listed.is_empty() {
            let first = if module.set_up.is_empty() {
                String::new()
            } else {
                format!("{} is called first, and ", names(&module.set_up, " and then "))
            };
            let writers = if module.writers.is_empty() {
                "nothing changes".into()
            } else {
                format!("only {} can change", names(&module.writers, ", "))
            };
            history.module = Some((
                self.add_cut(slots, None, format!("{first}{writers} {}", listed.join(", "))),
                variables,
            ));
        }
    }

    fn start_module(&mut self, history: &History<'_>, module: &Module) {
        let mut state = history.first.clone();
        history.forgotten.iter().for_each(|&var| self.forget(&mut state, var));
        for call in module.set_up.iter().filter(|_| history.module.is_some()) {
            let arguments = self.arguments(&mut state, call);
            self.make_call(&mut state, call, &arguments.values);
        }
        self.arrive(history, &state, &Arguments::default(), &[]);
    }

    /// Any state in which the call can be made, and its arguments. `unmade` is an argument that it is to construct.
    fn before(&mut self, history: &History<'_>, call: &Call, unmade: Option<usize>) -> (State, Arguments) {
        let mut state = history.first.clone();
        history.forgotten.iter().for_each(|&var| self.forget(&mut state, var));
        if let Some((cut, variables)) = &history.module {
            let (flag, values) = self.cuts[*cut].uses[0].clone();
            let mut values = values.into_iter();
            for &(object, parts) in variables {
                let (any, initial) =
                    (self.memory.unknown(&mut self.terms), self.held(&history.first, object).contents);
                let contents = self.described(any, parts, Some(initial), &mut values);
                self.set_contents(&mut state, object, contents);
            }
            state.assume(&mut self.terms, flag);
        }
        let mut arguments = self.arguments(&mut state, call);
        let is_unmade = |object: &ObjectId| matches!(unmade.and_then(|at| arguments.values.get(at)), Some(Value::Pointer(it)) if it.targets.contains(object));
        arguments.objects.retain(|(object, _)| !is_unmade(object));
        for &(cut, life) in &history.lives {
            for (instance, &(object, _)) in
                arguments.objects.iter().filter(|(_, key)| *key == life.key).enumerate()
            {
                if self.cuts[cut].uses.len() == instance {
                    let symbols = self.cuts[cut].uses[0].1.clone();
                    let values = symbols
                        .into_iter()
                        .map(|symbol| self.terms.symbol(self.terms.range(symbol)))
                        .collect();
                    let flag = self.terms.flag();
                    self.cuts[cut].uses.push((flag, values));
                }
                let (flag, values) = self.cuts[cut].uses[instance].clone();

                self.objects[object].contents =
                    self.described(self.objects[object].contents, &life.parts, None, &mut values.into_iter());
                state.assume(&mut self.terms, flag);
            }
        }
        (state, arguments)
    }

    /// The invariants must hold here: the module's, and those of these objects.
    fn arrive(
        &mut self,
        history: &History<'_>,
        state: &State,
        arguments: &Arguments,
        objects: &[(usize, &Life, Pointer)],
    ) {
        // The call's objects of other types keep their blocks, so nothing here has one of those to itself.
        let other_lives = history.lives.iter().filter(|(cut, _)| objects.iter().all(|it| it.0 != *cut));
        let others: Vec<_> = other_lives.flat_map(|&life| self.given(arguments, life)).collect();
        let mut taken: Vec<Taken> = objects
            .iter()
            .chain(&others)
            .map(|(.., start)| Taken { name: String::new(), is_taken: TRUE, start: start.clone() })
            .collect();
        for (_, life, start) in others.iter().filter(|_| state.is_reached()) {
            self.describe_whole(state, start, &life.parts, &mut taken, &mut Vec::new());
        }
        if let Some((cut, variables)) = history.module.as_ref().filter(|_| state.is_reached()) {
            let mut values = Vec::new();
            for &(object, parts) in variables {
                let start = self.terms.start_of(object);
                self.describe_whole(state, &start, parts, &mut taken, &mut values);
            }
            self.cuts[*cut].arrivals.push(Arrival { guard: state.guard(), values });
        }
        for (cut, life, start) in objects.iter().filter(|_| state.is_reached()) {
            let mut values = Vec::new();
            self.describe_whole(state, start, &life.parts, &mut taken, &mut values);
            let is_gone =
                self.for_target(start, |this, it| vec![this.terms.not(this.held(state, it).is_live)]);
            let lasts = [state.guard(), self.terms.not(is_gone)];
            self.cuts[*cut].arrivals.push(Arrival { guard: self.terms.all(&lasts), values });
        }
    }

    /// The objects of that life which a call is given.
    fn given<'l>(
        &mut self,
        arguments: &Arguments,
        (cut, life): (usize, &'l Life),
    ) -> Vec<(usize, &'l Life, Pointer)> {
        let own = arguments.objects.iter().filter(|(_, key)| *key == life.key);
        own.map(|&(object, _)| (cut, life, self.terms.start_of(object))).collect()
    }

    fn construct(&mut self, history: &History<'_>, (cut, life): (usize, &Life), call: &Call, made: Made) {
        let unmade = if let Made::At(at) = made { Some(at) } else { None };
        let (mut state, arguments) = self.before(history, call, unmade);
        let result = self.make_call(&mut state, call, &arguments.values);
        let argument = |at: usize| arguments.values.get(at).cloned();
        let object = match (made, result) {
            (Made::Returned, result) => result,
            (Made::At(at), _) => argument(at),
            (Made::Behind(at), _) => {
                argument(at).map(|place| self.load(&state, &place.pointer(), Some(Unit::Pointer)))
            }
        };
        let start = match object {
            Some(Value::Pointer(start)) => start,
            Some(Value::Bytes(contents)) => {
                let size = self.terms.number(life.bytes.into());
                let object = self.new_object(&life.name, size, FALSE, Origin::Given);
                self.objects[object].contents = contents;
                self.terms.start_of(object)
            }
            _ => self.terms.wild(),
        };
        // It may give back an object that it was given, or make one that shares a block with such an object.
        let (mut objects, mut is_old) =
            (self.given(&arguments, (cut, life)), vec![self.terms.is_null(&start)]);
        for (.., old) in &objects {
            let both = [self.terms.equal(old.object, start.object), self.terms.is(start.offset, 0)];
            is_old.push(self.terms.all(&both));
        }
        let is_old = self.terms.any(&is_old);
        let made = state.fork(&mut self.terms, is_old);
        self.arrive(history, &state, &arguments, &objects);
        objects.push((cut, life, start));
        self.arrive(history, &made, &arguments, &objects);
    }

    /// A call that may change the module, and the objects of that life which it is given.
    fn go_on(&mut self, history: &History<'_>, call: &Call, life: Option<(usize, &Life)>) {
        let (mut state, arguments) = self.before(history, call, None);
        self.make_call(&mut state, call, &arguments.values);
        let objects = life.map_or_else(Vec::new, |life| self.given(&arguments, life));
        if life.is_some() && objects.is_empty() {
            self.demand(&mut state, FALSE, Gap::Construct(format!("a call of `{}`", call.function)));
        }
        self.arrive(history, &state, &arguments, &objects);
    }
}
