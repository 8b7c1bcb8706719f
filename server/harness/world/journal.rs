//! Reads the facts that a run learnt of the world. `replay/runtime/world.c` writes them.

/// In the order of `enum disprove_topic`, which says what each one's number means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Unmodelled,
    File,
    ReadOnly,
    Variable,
    Descriptor,
    Transfer,
    Start,
    Delay,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fact {
    pub topic: Topic,
    pub name: Vec<u8>,
    pub number: i64,
    pub bytes: Vec<u8>,
}

/// Checked code can write over the journal, so it ends at the first record that makes no sense.
pub fn facts(mut journal: &[u8]) -> Vec<Fact> {
    use Topic::*;
    let next = || {
        let (head, rest) = journal.split_first_chunk::<32>()?;
        let [topic, number, name_size, size] =
            std::array::from_fn(|index| u64::from_le_bytes(head.as_chunks().0[index]));
        let (name, rest) = rest.split_at_checked(name_size.try_into().ok()?)?;
        let (bytes, rest) = rest.split_at_checked(size.try_into().ok()?)?;
        journal = rest;
        let topics = [Unmodelled, File, ReadOnly, Variable, Descriptor, Transfer, Start, Delay];
        let topic = *topics.get(usize::try_from(topic).ok()?)?;
        Some(Fact { topic, name: name.to_vec(), number: number as i64, bytes: bytes.to_vec() })
    };
    std::iter::from_fn(next).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_journal_gives_no_more_than_it_holds() {
        let record = [[3u64, 1, 4, 2].map(u64::to_le_bytes).as_flattened(), b"HOME/a"].concat();
        let home = Fact { topic: Topic::Variable, name: b"HOME".into(), number: 1, bytes: b"/a".into() };
        assert_eq!(facts(&record.repeat(2)), [home.clone(), home]);
        crate::fuzz::bytes(&[&record.repeat(3)], &[], |bytes| {
            let read: usize = facts(bytes).iter().map(|fact| 32 + fact.name.len() + fact.bytes.len()).sum();
            assert!(read <= bytes.len());
        });
    }
}
