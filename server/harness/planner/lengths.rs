//! Pairs each pointer with the parameter or field that holds its length.

use std::rc::Rc;

use crate::source::summary::{NumberUse, PointerUse};
use crate::source::types::{NumberClass, Type};

/// A parameter or a field, with what the code does with it.
pub struct Member<'a> {
    pub name: &'a str,
    pub of_type: &'a Type,
    pub pointer: Rc<PointerUse>,
    pub number: NumberUse,
    /// It is dealt with already, so it has no length and is none.
    pub is_taken: bool,
}

/// `bufLen2` has the words `buf` and `len`. `DeInit` is one word.
pub fn words(name: &str) -> Vec<String> {
    let name = name.replace("DeInit", "Deinit").replace("UnInit", "Uninit");
    let mut spaced = String::new();
    for (letter, before) in name.chars().zip(" ".chars().chain(name.chars())) {
        if letter.is_uppercase() && before.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

pub fn sounds_like_length(name: &str) -> bool {
    let whole = [
        "n", "l", "nb", "cb", "sz", "cnt", "num", "cap", "max", "argc", "nmemb", "nel", "nelem", "nelems",
        "nitems", "elements",
    ];
    let endings = ["len", "length", "size", "siz", "sz", "count", "capacity", "bytes", "leng"];
    let not_lengths = ["index", "idx", "offset", "pos", "skip", "bit", "bits", "shift"];
    let words = words(name);
    words
        .iter()
        .any(|word| whole.contains(&word.as_str()) || endings.iter().any(|ending| word.ends_with(ending)))
        && !words.iter().any(|word| not_lengths.contains(&word.as_str()))
}

impl Member<'_> {
    /// Every flag at once, for an enum whose values are the low bits and are tested one by one.
    pub fn combined_flags(&self) -> Option<u32> {
        let values = self.of_type.number()?.enumerators.iter().map(|(_, value)| u32::try_from(*value).ok());
        let values: Vec<u32> = values.collect::<Option<_>>()?;
        let all = values.iter().filter(|value| value.is_power_of_two()).fold(0u32, |all, value| all | value);
        let is_flags = all > 1
            && values.iter().all(|value| value.count_ones() <= 1 || (all > 7 && value & !all == 0))
            && all.checked_add(1)?.is_power_of_two();
        (is_flags && self.number.tested_by_bit).then_some(all)
    }

    fn is_buffer(&self) -> bool {
        let Some(pointee) = self.of_type.pointee().filter(|pointee| pointee.signature().is_none()) else {
            return false;
        };
        let is_one_length = pointee.is_count() && !pointee.is_byte() && sounds_like_length(self.name);
        let could_be_many = self.pointer.indexed
            || (self.pointer.escapes && pointee.record_key().is_none() && !is_one_length);
        let is_head = pointee.record_key().is_some() && self.pointer.largest_struct() > 0;
        !self.is_taken && !is_head && (could_be_many || pointee.is_void())
    }

    pub fn is_length(&self) -> bool {
        let is_behind_pointer =
            self.of_type.pointee().is_some_and(|pointee| pointee.is_count() && !pointee.is_byte())
                && self.pointer.reads_first
                && !self.pointer.indexed;
        !self.is_taken && (self.of_type.is_count() || is_behind_pointer) && sounds_like_length(self.name)
    }

    /// Whatever its name, it is used as the length of the buffer just before it.
    fn acts_as_length(&self, buffer: &Self) -> bool {
        let is_size = self
            .of_type
            .number()
            .is_some_and(|number| number.name.starts_with("unsigned") && number.bytes > 1);
        let is_handed_on = buffer.of_type.pointee().is_some_and(Type::is_void)
            && buffer.pointer.escapes
            && !buffer.pointer.indexed;
        let is_bound = words(self.name).iter().any(|word| {
            [
                "low", "lo", "left", "start", "begin", "first", "from", "end", "last", "high", "hi", "right",
                "index", "idx", "pos", "offset", "i",
            ]
            .contains(&word.as_str())
        });
        !self.is_taken
            && self.of_type.is_count()
            && !is_bound
            && is_size
            && (is_handed_on || self.number.bounds_loop)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    In(usize),
    /// It is only the nearest number that sounds like a length.
    Perhaps(usize),
    /// Several numbers decide it, as for a matrix.
    Unclear,
}

/// For each member, where its length is.
pub fn pair(members: &[Member<'_>]) -> Vec<Option<Length>> {
    let buffers: Vec<usize> = (0..members.len())
        .filter(|&index| members[index].is_buffer() && !members[index].is_length())
        .collect();
    let lengths: Vec<usize> = (0..members.len()).filter(|&index| members[index].is_length()).collect();
    // In `append(char **out, size_t *out_size, …)`, the length is of a buffer that the function makes.
    let is_made =
        |&index: &usize| members[index].of_type.pointee().and_then(Type::pointee).is_some_and(Type::is_byte);
    let owners: Vec<usize> = buffers.iter().copied().chain((0..members.len()).filter(is_made)).collect();
    let named_after = |length: usize, buffer: usize| {
        let stem = words(members[buffer].name).into_iter().find(|word| word != "ptr" && word != "p");
        stem.is_some_and(|stem| {
            words(members[length].name)
                .iter()
                .any(|word| *word == stem || (stem.len() > 1 && word.starts_with(&stem)))
        })
    };
    // In `f(from, to, from_size, to_size)`, the first goes with the first and the last with the last.
    let in_order = |buffer: usize| {
        let start = (0..=buffer).rev().take_while(|at| buffers.contains(at)).last()?;
        let middle = (buffer..).find(|at| !buffers.contains(at))?;
        let end = (middle..).find(|at| !lengths.contains(at))?;
        let is_run = middle - start > 1 && end - middle >= middle - start;
        is_run.then(|| if buffer + 1 == middle { end - 1 } else { middle + buffer - start })
    };
    let (mut found, mut is_sure) = (vec![None; members.len()], vec![false; members.len()]);
    for &buffer in &buffers {
        let next = members
            .get(buffer + 1)
            .filter(|next| next.is_length() || next.acts_as_length(&members[buffer]))
            .map(|_| buffer + 1);
        let is_anothers = |length: &usize| {
            !named_after(*length, buffer) && owners.iter().any(|&other| named_after(*length, other))
        };
        let named: Vec<usize> =
            lengths.iter().copied().filter(|&length| named_after(length, buffer)).collect();
        let by_name = named.first().copied().filter(|_| next.is_none_or(|next| !named.contains(&next)));
        let is_free = |length: &&usize| !is_anothers(length);
        let after_other_buffers = lengths
            .iter()
            .filter(is_free)
            .find(|&&length| length > buffer && (buffer..length).all(|between| buffers.contains(&between)));
        // One that follows another buffer is that buffer's.
        let is_loose = |length: &&usize| **length == 0 || !buffers.contains(&(**length - 1));
        let nearest = lengths
            .iter()
            .filter(is_free)
            .filter(is_loose)
            .min_by_key(|&&length| (length.abs_diff(buffer), length));
        let ordered = in_order(buffer).filter(|length| is_free(&length) && !named.contains(&(buffer + 1)));
        found[buffer] =
            by_name.or(ordered).or(next.filter(|next| !is_anothers(next))).or(after_other_buffers.copied());
        // `f(count, left, right)` is as usual as `f(left, right, count)`.
        let follows =
            |length: &&usize| (**length + 1..=buffer).all(|at| buffers.contains(&at)) && **length < buffer;
        is_sure[buffer] = found[buffer].is_some() || nearest.filter(follows).is_some();
        found[buffer] = found[buffer].or(nearest.copied());
    }
    let is_shared =
        |buffer: usize| buffers.iter().any(|&other| other != buffer && found[other] == found[buffer]);
    let spare_lengths = lengths.iter().any(|length| !found.contains(&Some(*length)));
    // In `out[2 * in_len]`, a length scales the index of a buffer that has a length of its own.
    let is_named =
        |&buffer: &usize| found[buffer].is_some_and(|it| named_after(it, buffer)) && !is_shared(buffer);
    let each_has_its_own = buffers.len() > 1 && !spare_lengths && buffers.iter().all(is_named);
    let is_matrix =
        members.iter().any(|member| member.number.scales_index && !(each_has_its_own && member.is_length()));
    let decide = |buffer: usize| {
        let (member, length) = (&members[buffer], found[buffer]?);
        let pointee = member.of_type.pointee()?;
        let is_beside = (length == buffer + 1 || in_order(buffer) == Some(length)) && !is_shared(buffer);
        let ends_in_zero = member.pointer.as_string
            || (member.pointer.zero_tested
                && !(is_beside && members[length].is_length())
                && !named_after(length, buffer));
        // A negative length often stands for that of the string.
        let is_signed = members[length].of_type.number().is_some_and(|it| it.class == NumberClass::Signed);
        let is_both =
            length == buffer + 1 && is_signed && members[length].number.bounds_loop && pointee.is_const();
        // As `mode` in `f(const char *mode, const uint8_t *key, size_t length)`.
        let has_other_elements = |&other: &usize| {
            found[other] == Some(length) && members[other].of_type.pointee().is_some_and(|to| !to.is_char())
        };
        let may_be_text = pointee.is_char()
            && pointee.is_const()
            && !named_after(length, buffer)
            && length != buffer + 1
            && buffers.iter().any(has_other_elements);
        // As `w` in `f(pixels, w, h)`.
        let type_name = |at: usize| Some(&members.get(at)?.of_type.number()?.name);
        let may_be_a_side = !members[length].is_length() && type_name(length) == type_name(length + 1);
        match () {
            // The pointers are made up, and so is what their number says of them.
            _ if pointee.pointee().is_some_and(Type::is_void) => Some(Length::Perhaps(length)),
            _ if is_both => Some(Length::In(length)),
            _ if (pointee.is_char() || (pointee.is_byte() && member.pointer.as_string))
                && ends_in_zero
                && (pointee.is_const() || member.pointer.reads_first) =>
            {
                None
            }
            _ if pointee.is_void() && !member.pointer.indexed && !is_beside => None,
            _ if is_matrix || (spare_lengths && pointee.is_void()) => Some(Length::Unclear),
            // An output that only borrows the input's length may have to be longer.
            _ if !is_beside
                && !named_after(length, buffer)
                && pointee.is_byte()
                && member.pointer.written
                && !member.pointer.reads_first
                && is_shared(buffer) =>
            {
                Some(Length::Unclear)
            }
            _ if may_be_text || may_be_a_side => Some(Length::Perhaps(length)),
            _ if !is_sure[buffer] || (!is_beside && is_shared(buffer) && member.pointer.zero_tested) => {
                Some(Length::Perhaps(length))
            }
            _ => Some(Length::In(length)),
        }
    };
    (0..members.len()).map(decide).collect()
}
