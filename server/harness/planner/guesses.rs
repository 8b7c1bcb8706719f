//! Notes what a call's arguments rest on, where that is no evidence.

use super::lengths::{Member, sounds_like_length, words};
use super::{Planner, Refusal};
use crate::harness::guess::{Guess, Scope};
use crate::harness::plan::{Call, Count, Shape, Slot};
use crate::harness::sites::Role;
use crate::source::documentation::rules;
use crate::source::summary::PointerUse;
use crate::source::translation::Function;

const LONGEST_QUOTE: usize = 120;

impl<'a> Planner<'a, '_> {
    /// Returns the guess's tag.
    pub(super) fn guess(&mut self, condition: String, scope: Scope) -> usize {
        self.guesses.push(Guess { condition, scope });
        self.guesses.len() - 1
    }

    /// A function that only its own project calls is judged by what those callers pass.
    pub(super) fn doubt_direct_call(&mut self, entry: Function<'a>) {
        let library = self.library;
        let (source, audience) = (library.source, library.audience);
        if entry.is_static || library.has_contract(entry) {
            return;
        }
        let main = audience.serves_main(source, entry).and_then(|main| source.as_function(main));
        if main.is_some_and(|main| library.reaches(main).has(library.graph.symbol_of(entry))) {
            self.guess(format!("main can call {} like this", entry.name), Scope::Any);
        } else if audience.is_private(source, entry) && !entry.parameters.is_empty() {
            self.guess(format!("{} is called like this, though it is private", entry.name), Scope::Any);
        } else if audience.is_deprecated(entry) {
            self.guess(format!("the deprecated {} must cope with this", entry.name), Scope::Any);
        }
    }

    /// An earlier call that is unsafe on any input is refused.
    pub(super) fn doubt_documented(
        &mut self,
        function: Function<'a>,
        slots: &mut [Slot],
    ) -> Result<(), Refusal> {
        let names: Vec<&str> = slots.iter().map(|slot| slot.name.as_str()).collect();
        for rule in rules(self.library.audience.comment(function), &names) {
            let mut quote: String = rule.sentence.chars().take(LONGEST_QUOTE).collect();
            quote.extend((quote.len() < rule.sentence.len()).then_some('…'));
            let condition = format!("this input meets \"{quote}\"");
            if rule.parameters.is_empty() && function.name == self.entry {
                self.guess(condition.clone(), Scope::Any);
            } else if rule.parameters.is_empty() && self.under_construction.is_empty() {
                return Err("is documented as unsafe".into());
            }
            for &at in &rule.parameters {
                // A function answers for any bytes and for each value of its enum, unless it warns that it does not.
                let of_type = slots[at].of_type.pointee().unwrap_or(&slots[at].of_type);
                let is_data =
                    slots[at].of_type.pointee().is_some() && (of_type.is_byte() || of_type.is_void());
                let is_enum = of_type.number().is_some_and(|number| !number.enumerators.is_empty());
                let is_pointer = |at: &usize| slots[*at].of_type.pointee().is_some();
                let is_size_of_another = !is_pointer(&at) && rule.parameters.iter().any(is_pointer);
                if rule.limits_value && (rule.is_warning || !(is_data || is_enum || is_size_of_another)) {
                    self.guess(condition.clone(), Scope::Values(slots[at].shape.sites()));
                }
                // The harness gives a buffer the room that a rule names by its length.
                let is_met =
                    slots[at].shape.length_slot().is_some_and(|length| rule.parameters.contains(&length));
                if let Shape::Block(block) = slots[at].shape.without_null_mut()
                    && !is_met
                    && rule.limits_value
                {
                    block.tag = Some(self.guess(condition.clone(), Scope::Overrun(Vec::new())));
                }
            }
        }
        Ok(())
    }

    /// An array of lengths describes other buffers, which the harness makes apart from it.
    pub(super) fn doubt_lengths(&mut self, members: &[Member<'_>], slots: &[Slot]) {
        let has_list = members
            .iter()
            .any(|it| it.pointer.indexed && it.of_type.pointee().is_some_and(|to| to.pointee().is_some()));
        for (member, slot) in members.iter().zip(slots) {
            let holds_counts = member.of_type.pointee().is_some_and(|to| to.is_count() && !to.is_byte());
            let name = member.name;
            if has_list
                && holds_counts
                && member.pointer.indexed
                && sounds_like_length(name.trim_end_matches('s'))
            {
                self.guess(
                    format!("{name} may differ from the real lengths"),
                    Scope::Values(slot.shape.sites()),
                );
            }
        }
    }

    /// A loop that starts where its caller says has only its end to watch.
    pub(super) fn doubt_negative(&mut self, members: &[Member<'_>], slots: &[Slot]) {
        for (member, slot) in members.iter().zip(slots) {
            if let Shape::Scalar(scalar) = &slot.shape
                && scalar.kind.is_signed()
                && member.number.bounds_loop
                && !member.number.guarded
            {
                self.guess(
                    format!("callers may pass a negative {}", member.name),
                    Scope::Negative(scalar.site),
                );
            }
        }
    }

    /// A number that moves an object's position is tested against the end, and trusted not to move it back.
    pub(super) fn doubt_negative_moves(&mut self, call: &Call, object: &PointerUse) {
        for slot in object.stored_parameters.iter().filter_map(|&at| call.arguments.get(at)) {
            if let Shape::Scalar(scalar) = &slot.shape
                && scalar.kind.is_signed()
                && slot.of_type.is_count()
            {
                let condition = format!("{} may be given a negative {}", call.function, slot.name);
                self.guess(condition, Scope::Negative(scalar.site));
            }
        }
    }

    /// Nobody makes an object with a unit, a width or a store of 0, so a constructor need not cope with that.
    pub(super) fn doubt_settings(&mut self, function: Function<'a>, members: &[Member<'_>], slots: &[Slot]) {
        let is_store = |buffer: &Member<'_>| {
            buffer.pointer.escapes && buffer.of_type.pointee().is_some_and(|it| !it.is_const())
        };
        let stores = members.iter().zip(slots).filter(|(member, _)| is_store(member));
        let sizes: Vec<usize> = stores.filter_map(|(_, slot)| slot.shape.length_slot()).collect();
        for (at, (member, slot)) in members.iter().zip(slots).enumerate() {
            if let Shape::Scalar(scalar) = &slot.shape
                && !self.under_construction.is_empty()
                && member.of_type.is_count()
                && match self.sites.role(scalar.site) {
                    Role::Raw => !member.number.compared,
                    _ => scalar.least == 0 && sizes.contains(&at),
                }
            {
                let condition = format!("{} may be given 0 as {}", function.name, member.name);
                self.guess(condition, Scope::Zero(scalar.site));
            }
        }
    }

    /// A cursor that the caller keeps for a buffer is what an earlier call left there.
    pub(super) fn doubt_cursor(&mut self, members: &[Member<'_>], slots: &[Slot]) {
        let Some(length) = slots.iter().find_map(|slot| slot.shape.length_slot()).map(|at| &slots[at]) else {
            return;
        };
        for (member, slot) in members.iter().zip(slots) {
            let is_position = words(member.name)
                .iter()
                .any(|word| ["offset", "off", "pos", "position", "cursor"].contains(&word.as_str()));
            let is_kept = member.pointer.written && member.pointer.reads_first && !member.pointer.indexed;
            let is_state = is_kept || (self.is_entry && !self.objects.is_empty() && !member.number.guarded);
            if let (&[position], &[limit]) = (&slot.shape.sites()[..], &length.shape.sites()[..])
                && is_position
                && is_state
            {
                self.guess(
                    format!("{} may be outside 0 to {}", member.name, length.name),
                    Scope::Beyond(position, limit),
                );
            }
        }
    }

    /// An enum's last value may only count the others, and no object need be made of the one that stands for none.
    pub(super) fn doubt_sentinels(&mut self, members: &[Member<'_>], slots: &[Slot]) {
        for (member, slot) in
            members.iter().zip(slots).filter(|(member, _)| member.combined_flags().is_none())
        {
            let (Shape::Scalar(scalar), Some(number)) = (&slot.shape, member.of_type.number()) else {
                continue;
            };
            for (at, (name, _)) in number.enumerators.iter().enumerate() {
                let has = |wanted: &[&str]| words(name).iter().any(|word| wanted.contains(&word.as_str()));
                let counts = at + 1 == number.enumerators.len() && has(&["count", "max", "num", "last"]);
                if counts
                    || (!self.under_construction.is_empty() && has(&["invalid", "unknown", "undefined"]))
                {
                    self.guess(format!("callers may pass {name}"), Scope::Drawn(scalar.site, at as u64));
                }
            }
        }
    }

    /// Nothing says which flags a caller may pass, nor whether one changes what a buffer must hold.
    pub(super) fn doubt_flags(&mut self, members: &[Member<'_>], slots: &mut [Slot]) {
        let mut modes = Vec::new();
        for (member, slot) in members.iter().zip(&*slots) {
            let Shape::Scalar(scalar) = &slot.shape else { continue };
            let name = member.name;
            let sounds_like_flags =
                words(name).iter().any(|word| ["flags", "options", "opts"].contains(&word.as_str()))
                    || member.of_type.typedef_names().flat_map(words).any(|word| word.starts_with("flag"));
            if member.of_type.is_count() && sounds_like_flags {
                self.guess(format!("callers may pass these {name}"), Scope::Bits(1, scalar.site));
            } else if member.combined_flags().is_some() {
                self.guess(
                    format!("callers may combine these values of {name}"),
                    Scope::Bits(2, scalar.site),
                );
            }
            let is_enum = member.of_type.number().is_some_and(|number| !number.enumerators.is_empty());
            modes.extend(
                (member.number.tested_by_bit && (is_enum || sounds_like_flags))
                    .then_some((name, scalar.site)),
            );
        }
        let Some((mode, _)) = modes.first() else { return };
        let enumerators =
            members.iter().filter_map(|member| member.of_type.number()).flat_map(|it| &it.enumerators);
        let names_terminator = enumerators
            .flat_map(|(name, _)| words(name))
            .any(|word| word.contains("nul") || word.starts_with("term"));
        let may_end_in_zero = |member: &Member<'_>| {
            member.pointer.zero_tested
                || (names_terminator
                    && member.of_type.pointee().is_some_and(|to| to.is_byte() && to.is_const()))
        };
        for (member, slot) in members.iter().zip(slots).filter(|(member, _)| may_end_in_zero(member)) {
            if let Shape::Block(block) = slot.shape.without_null_mut()
                && matches!(block.count, Count::Sibling(_))
            {
                let condition = format!("{} needs no terminator with this value of {mode}", member.name);
                block.tag = Some(
                    self.guess(condition, Scope::Overrun(modes.iter().map(|(_, site)| *site).collect())),
                );
            }
        }
    }
}
