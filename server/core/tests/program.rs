//! Many cases in one program, and what the compilers say is true of each.

use std::path::Path;

use fastrand::Rng;

use super::native;
use super::template::{Expansion, Planted, Theme};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Truth {
    /// The case is defined, and the claim names its values.
    Holds,
    WrongValue,
    /// The claim names one compiler's values, and the other's differ.
    CompilersDiffer,
    SanitizerStops,
    InvisibleFault,
}

impl Truth {
    /// The case has no fault, and both compilers give it the same values.
    pub fn is_defined(self) -> bool {
        matches!(self, Self::Holds | Self::WrongValue)
    }
}

/// A function that calls one case, and may check what it saw.
pub struct Claim {
    pub entry: String,
    /// The case and the function.
    pub text: String,
    pub truth: Truth,
    /// It is checked by the rules of a task, where only an assertion can fail.
    pub is_task: bool,
}

pub struct Program {
    pub seed: u64,
    pub flags: Vec<String>,
    pub text: String,
    pub cases: usize,
    pub claims: Vec<Claim>,
    /// Planted faults that the run did not reach, or that turned out harmless.
    pub unconfirmed: usize,
}

impl Program {
    pub async fn of(
        theme: &Theme,
        templates: &[String],
        seed: u64,
        random: &mut Rng,
        scratch: &Path,
    ) -> Self {
        let flags = if seed % 2 == 1 { &["-m32", "-msse2", "-mfpmath=sse"][..] } else { &[] };
        let flags: Vec<String> = flags.iter().map(|flag| flag.to_string()).collect();
        let cases = cases(theme, templates, random);
        let mut text = include_str!("prelude.c").to_owned();
        text.extend(cases.iter().map(|case| case.text.as_str()));
        let calls: String =
            (0..cases.len()).map(|at| format!("if (which == {at}) c{at}_case();\n")).collect();
        let written = format!(
            "{text} void finish(unsigned long long); void __disprove_fail(const char *what) {{ __builtin_trap(); }}
             void run(int which) {{ {calls} finish(digest); }}"
        );
        let by_clang = native::results(native::SANITIZED_CLANG, &flags, &written, cases.len(), scratch).await;
        let by_gcc = native::results(native::GCC, &flags, &written, cases.len(), scratch).await;
        let mut program = Self { seed, flags, text, cases: cases.len(), claims: Vec::new(), unconfirmed: 0 };
        for (at, case) in cases.iter().enumerate() {
            let claims = match (case.planted, by_clang[at], by_gcc[at]) {
                (_, None, _) => vec![(Truth::SanitizerStops, None)],
                (Some(Planted::Invisible), ..) | (_, _, None) => vec![(Truth::InvisibleFault, None)],
                (Some(Planted::Visible), ..) => Vec::new(),
                (None, Some(one), Some(other)) if one != other => {
                    vec![
                        (Truth::CompilersDiffer, Some(("==", one))),
                        (Truth::CompilersDiffer, Some(("==", other))),
                    ]
                }
                (None, Some(both), _) => {
                    vec![(Truth::Holds, Some(("==", both))), (Truth::WrongValue, Some(("!=", both)))]
                }
            };
            program.unconfirmed += usize::from(claims.is_empty());
            for (truth, test) in claims {
                let entry = format!("claim{}", program.claims.len());
                let hide = if random.bool() { "zero = __disprove_choice(0, 0);" } else { "" };
                let check = test.map_or(String::new(), |(operator, value)| {
                    format!("check(digest {operator} {value}ULL);")
                });
                let function = format!("void {entry}(void) {{ {hide} c{at}_case(); {check} }}\n");
                program.text += &function;
                let is_task = truth.is_defined() && random.u32(0..4) == 0;
                program.claims.push(Claim { entry, text: case.text.clone() + &function, truth, is_task });
            }
        }
        program
    }
}

/// Each template as it is, and again with one of its faults. A name that starts with `my_` is the case's own.
fn cases(theme: &Theme, templates: &[String], random: &mut Rng) -> Vec<Expansion> {
    let mut all = Vec::new();
    for template in templates {
        let seed = random.u64(..);
        let sound = theme.expand(template, seed, None);
        let faulty = random.choice(0..sound.faults).map(|fault| theme.expand(template, seed, Some(fault)));
        all.extend([sound].into_iter().chain(faulty));
    }
    all.iter_mut()
        .enumerate()
        .for_each(|(at, case)| case.text = case.text.replace("my_", &format!("c{at}_")));
    all
}
