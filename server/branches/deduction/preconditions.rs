//! Looks for limits on a function's numbers and strings under which it is proved.

use std::sync::Arc;

use super::attempts::Attempts;
use super::callers;
use crate::harness::opening::{Input, Member, Opening};
use crate::proof::deduction::Certificate;
use crate::reason::{Code, Reason};

/// From the tightest.
const CEILINGS: [i128; 10] =
    [100, 255, 1000, 10_000, 65_535, 1_000_000, 1_000_000_000, i32::MAX as i128, u32::MAX as i128, 1 << 48];
/// Each takes several attempts.
const MOST_LIMITS: usize = 5;

/// On one parameter, or on the length of its string.
#[derive(Clone, Copy)]
pub struct Limit {
    pub position: usize,
    pub is_text: bool,
    least: Option<i128>,
    most: Option<i128>,
    /// The values of its type.
    whole: (i128, i128),
}

impl Limit {
    /// The tightest that is tried. `None` if the parameter takes none.
    fn of((position, member): (usize, &Member)) -> Option<Self> {
        let most = Some(CEILINGS[0]);
        match if let Input::Nullable(inner, _) = &member.input { inner } else { &member.input } {
            Input::Text { .. } => {
                Some(Self { position, is_text: true, least: None, most, whole: (0, i64::MAX.into()) })
            }
            Input::Integer(integer, allowed) if matches!(allowed[..], [(..0, _)]) => {
                let count = 1_i128 << integer.bits;
                let whole = if integer.is_signed { (-count / 2, count / 2 - 1) } else { (0, count - 1) };
                Some(Self { position, is_text: false, least: Some(1), most, whole })
            }
            _ => None,
        }
    }

    pub fn allows(self, value: i128) -> bool {
        (self.least.unwrap_or(self.whole.0)..=self.most.unwrap_or(self.whole.1)).contains(&value)
    }

    fn narrow(self, input: &mut Input) {
        match input {
            Input::Nullable(inner, _) => self.narrow(inner),
            Input::Text { longest, .. } => *longest = self.most.map(|most| most as u64),
            Input::Integer(_, allowed) => {
                *allowed = vec![(self.least.unwrap_or(self.whole.0), self.most.unwrap_or(self.whole.1))]
            }
            _ => {}
        }
    }

    fn conditions(self, Member { name, input, .. }: &Member) -> impl Iterator<Item = String> {
        let most = self.most.map(|most| match input {
            Input::Nullable(..) => format!("(!{name} || __builtin_strlen({name}) <= {most})"),
            Input::Text { .. } => format!("__builtin_strlen({name}) <= {most}"),
            _ => format!("{name} <= {most}"),
        });
        self.least.map(|least| format!("{name} >= {least}")).into_iter().chain(most)
    }
}

/// `opening` is the one that has no proof as it is.
pub fn advice(attempts: &Attempts<'_>, mut opening: Opening) -> Option<Reason> {
    let members = opening.entry.arguments.clone();
    let mut limits: Vec<Limit> = members.iter().enumerate().filter_map(Limit::of).collect();
    (1..=MOST_LIMITS).contains(&limits.len()).then_some(())?;
    let lowered = attempts.lower(&opening, &[]).ok()?;
    let mut prove = |limits: &[Limit]| {
        limits.iter().for_each(|limit| limit.narrow(&mut opening.entry.arguments[limit.position].input));
        attempts.one((&opening, &lowered), &[], 0, None).ok()
    };
    let mut certificate = prove(&limits)?;
    for at in 0..limits.len() {
        let (least, most) = limits[at].whole;
        let mut loosen = |change: &dyn Fn(&mut Limit)| {
            let mut looser = limits.clone();
            change(&mut looser[at]);
            prove(&looser).map(|found| (certificate, limits) = (found, looser)).is_some()
        };
        if loosen(&|it| (it.least, it.most) = (None, None)) {
            continue;
        }
        if !loosen(&|it| it.least = None) && least < 0 {
            loosen(&|it| it.least = Some(0));
        }
        if !loosen(&|it| it.most = None) {
            let ceilings = &CEILINGS[1..CEILINGS.partition_point(|&it| it < most).max(1)];
            // A search by halves, whose last success is the loosest.
            _ = ceilings.partition_point(|&ceiling| loosen(&|it| it.most = Some(ceiling)));
        }
    }
    limits.retain(|limit| limit.least.or(limit.most).is_some());
    let conditions: Vec<String> = limits.iter().flat_map(|it| it.conditions(&members[it.position])).collect();
    let (condition, summary) =
        (conditions.join(" && "), Certificate::into_summary(certificate).map(Arc::new));
    // An attempt that ran out of time would have left a limit too tight.
    (!limits.is_empty() && callers::all_keep(attempts, &limits, summary) && !(attempts.stop)()).then(|| {
        let words =
            format!("it would be proved with `requires {condition}`, which no call in the project breaks");
        Reason::new(Code::PossibleFailure, words).with_precondition(condition)
    })
}
