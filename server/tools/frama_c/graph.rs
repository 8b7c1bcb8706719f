//! Reads the dependence graph that Frama-C prints, and slices it.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::Regex;

#[derive(Debug)]
struct Node {
    /// Its statement, without anything that changes with the program's sizes.
    label: String,
    /// How many earlier nodes have the same label.
    occurrence: usize,
    /// Whether by address, control or data, and on which node.
    depends_on: Vec<(String, u32)>,
}

#[derive(Debug)]
pub struct Graph {
    nodes: HashMap<u32, Node>,
}

type Name<'g> = (&'g str, usize);

/// Edges, named so that those of two programs can be compared.
#[derive(Debug)]
pub struct Slice<'g>(BTreeSet<(Name<'g>, &'g str, Name<'g>)>);

impl Graph {
    pub(super) fn read(printed: &str) -> Option<Self> {
        let (_, listing) = printed.split_once("[pdg] PDG for ")?;
        let mut nodes = HashMap::new();
        let mut counts: HashMap<String, usize> = HashMap::new();
        for entry in listing.split(" {n").skip(1) {
            // A long label starts on the next line.
            let (number, rest) = entry.split_once("}:")?;
            let mut pieces = rest.split(" -[");
            let label = label(pieces.next()?);
            let edge = |piece: &str| {
                let (kind, target) = piece.split_once("]-> ")?;
                Some((kind.to_owned(), target.split_whitespace().next()?.parse().ok()?))
            };
            let count = counts.entry(label.clone()).or_default();
            nodes.insert(
                number.parse().ok()?,
                Node { label, occurrence: *count, depends_on: pieces.filter_map(edge).collect() },
            );
            *count += 1;
        }
        (!nodes.is_empty()).then_some(Self { nodes })
    }

    /// All that the nodes with such a label depend on.
    pub fn slice(&self, starts_at: impl Fn(&str) -> bool) -> Slice<'_> {
        let mut pending: Vec<u32> =
            self.nodes.iter().filter(|(_, node)| starts_at(&node.label)).map(|(&id, _)| id).collect();
        let mut seen: BTreeSet<u32> = pending.iter().copied().collect();
        let mut edges = BTreeSet::new();
        while let Some(id) = pending.pop() {
            let node = &self.nodes[&id];
            for (kind, id) in &node.depends_on {
                let Some(target) = self.nodes.get(id) else { continue };
                edges.insert((
                    (node.label.as_str(), node.occurrence),
                    kind.as_str(),
                    (target.label.as_str(), target.occurrence),
                ));
                pending.extend(seen.insert(*id).then_some(*id));
            }
        }
        Slice(edges)
    }
}

impl Slice<'_> {
    /// The shared edges divided by all edges. Two empty slices show nothing, and have none.
    pub fn similarity(&self, other: &Self) -> Option<f64> {
        let all = self.0.union(&other.0).count();
        (all > 0).then(|| self.0.intersection(&other.0).count() as f64 / all as f64)
    }
}

fn label(statement: &str) -> String {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        let (annotation, cells, number) = (r"(?s:/\*@.*?\*/)", r"\{?\[[\d.\s]+\]\}?", r"(?:\b|Call)\d[\w.]*");
        Regex::new(&format!(r"{annotation}|{cells}|{number}|\s+")).expect("the pattern is valid")
    });
    let replace = |found: &regex::Captures| match found[0].chars().next() {
        Some('C') => "Call",
        Some('0'..='9') => "#",
        _ => "",
    };
    NOISE.replace_all(statement, replace).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PRINTED: &str = "[pdg] done for function unit
[pdg] PDG for unit
 {n1}: InCtrl
 {n2}: int i = 100000;
   -[-c-]-> 1
 {n3}: int other = 0;
   -[-c-]-> 1
 {n4}:
   Call139-In1 : /*@ assert Eva: index_bound: i < 100000; */
       tmp = watch(a[i]);
   -[-c-]-> 1
   -[a-d]-> 2
";

    fn similarity(one: &str, other: &str) -> Option<f64> {
        let (one, other) = (Graph::read(one)?, Graph::read(other)?);
        let watched = |label: &str| label.starts_with("Call-In") && label.contains("watch");
        one.slice(watched).similarity(&other.slice(watched))
    }

    #[test]
    fn only_edges_in_the_slice_count() {
        let renumbered =
            PRINTED.replace("/*@ assert Eva: index_bound: i < 100000; */", "").replace("100000", "8");
        assert_eq!(similarity(PRINTED, &renumbered.replace("139", "7").replace("other", "more")), Some(1.0));
        assert_eq!(similarity(PRINTED, &PRINTED.replace("-[a-d]-> 2", "")), Some(1.0 / 3.0));
        assert_eq!(similarity(&PRINTED.replace("watch", "f"), &PRINTED.replace("watch", "f")), None);
    }

    #[test]
    fn damaged_output_gives_a_ratio_or_nothing() {
        let real = include_str!("../../fuzz/samples/dependences.txt");
        assert_eq!(similarity(real, real), Some(1.0));
        let (whole, words) =
            (Graph::read(real).unwrap(), [" {n", "}:", " -[", "]-> ", "/*@", "*/", "Call", "{["]);
        crate::fuzz::text(&[PRINTED, real], &words, |text| {
            let ratio =
                Graph::read(text).and_then(|graph| graph.slice(|_| true).similarity(&whole.slice(|_| true)));
            assert!(ratio.is_none_or(|ratio| (0.0..=1.0).contains(&ratio)));
        });
    }
}
