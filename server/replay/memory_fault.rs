//! Reads AddressSanitizer's report.

use std::sync::LazyLock;

use regex::Regex;

use super::FailureKind;

/// A fault further than this from any object cannot be told from one that ran off a guessed block.
const NEAR_BYTES: u64 = 64;

#[derive(Debug, PartialEq, Eq)]
pub struct MemoryFault {
    pub kind: FailureKind,
    pub message: String,
    /// For a call through a NULL pointer, which leaves no frame: where the return address is.
    pub stack_pointer: Option<u64>,
    /// The tag of the block that it went outside.
    pub overran: Option<usize>,
    /// The address is not NULL, and nothing is there.
    pub is_unmapped: bool,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

static ACCESS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(READ|WRITE) (?:of size (\d+)|memory access)"));
static REGION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"located (\d+) bytes (to the right of|after|to the left of|before|inside of) (?:(\d+)-byte region \[0x([0-9a-f]+)|global variable '([^']*)'.* of size (\d+))",
    )
});
static LOCAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\[(\d+), (\d+)\) '([^']*)'[^\n]*<== Memory access at offset \d+ (?:partially )?(under|over|is)")
});
static SIGNAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"SEGV on unknown address (?:0x([0-9a-f]+) )?\(pc 0x([0-9a-f]+) bp \S+ sp 0x([0-9a-f]+)")
});

fn hex(found: Option<regex::Match<'_>>) -> Option<u64> {
    u64::from_str_radix(found?.as_str(), 16).ok()
}

pub fn bytes(count: &str) -> String {
    format!("{count} {}", if count == "1" { "byte" } else { "bytes" })
}

/// Whether it read one aligned word, which cannot cross into another page.
pub fn reads_word(report: &str) -> bool {
    static READ: LazyLock<Regex> = LazyLock::new(|| pattern(r"READ of size (4|8) at 0x([0-9a-f]+)"));
    READ.captures(report).and_then(|read| hex(read.get(2))?.checked_rem(hex(read.get(1))?)) == Some(0)
}

/// `report` starts with the sanitizer's name for the fault. An error says why it is no finding.
pub fn read(
    report: &str,
    noted_blocks: &[(u64, Option<usize>)],
    is_in_program: impl Fn(u64) -> bool,
) -> Result<MemoryFault, String> {
    let name = report.lines().next().unwrap_or_default();
    let access = ACCESS.captures(report);
    let writes = access.as_ref().is_some_and(|access| &access[1] == "WRITE");
    let verb = if writes { "writes" } else { "reads" };
    let amount = access
        .and_then(|access| access.get(2))
        .map_or(String::new(), |size| format!(" {}", bytes(size.as_str())));
    let region = REGION.captures(report);
    let start = region.as_ref().and_then(|region| hex(region.get(4)));
    let guessed_blocks: Vec<u64> =
        noted_blocks.iter().filter(|(_, tag)| tag.is_none()).map(|(start, _)| *start).collect();
    let tag = noted_blocks.iter().find_map(|(block, tag)| tag.filter(|_| Some(*block) == start));
    let fault = |kind, message: String| {
        let overran = tag.filter(|_| kind == FailureKind::OutOfBounds);
        Ok(MemoryFault { kind, message, stack_pointer: None, overran, is_unmapped: false })
    };
    let ran_off_guess = || Err("it went outside a buffer whose size the harness had to guess".to_owned());
    if let Some(signal) = SIGNAL.captures(report) {
        let address = hex(signal.get(1)).filter(|_| !report.contains("high value address"));
        return match (address, hex(signal.get(2))) {
            (_, Some(0)) => Ok(MemoryFault {
                kind: FailureKind::NullDereference,
                message: "calls a NULL function pointer".into(),
                stack_pointer: hex(signal.get(3)),
                overran: None,
                is_unmapped: false,
            }),
            (Some(..4096), _) => {
                fault(FailureKind::NullDereference, format!("{verb} through a NULL pointer"))
            }
            (Some(address), _) if writes && is_in_program(address) => {
                fault(FailureKind::ReadOnlyWrite, "writes to a string literal or a constant".into())
            }
            _ if !guessed_blocks.is_empty() => ran_off_guess(),
            _ => {
                fault(FailureKind::OutOfBounds, format!("{verb} through a pointer that points to no object"))
                    .map(|fault| MemoryFault { is_unmapped: true, ..fault })
            }
        };
    }
    match name {
        "borrowed-free" => fault(FailureKind::InvalidFree, "frees a string that it only borrowed".into()),
        "double-free" => fault(FailureKind::InvalidFree, "frees a block that was freed already".into()),
        "bad-free" => fault(FailureKind::InvalidFree, "frees a pointer that malloc did not return".into()),
        "heap-use-after-free" => {
            fault(FailureKind::UseAfterFree, format!("{verb}{amount} of a block that was freed"))
        }
        "stack-use-after-scope" => {
            fault(FailureKind::UseAfterFree, format!("{verb} a local variable whose scope has ended"))
        }
        "stack-use-after-return" => fault(
            FailureKind::UseAfterFree,
            format!("{verb} a local variable of a function that has returned"),
        ),
        "stack-overflow" => Err("it ran out of stack, at the limit of 256 MiB".into()),
        "use-after-poison" => fault(FailureKind::OutOfBounds, format!("{verb}{amount} of an empty buffer")),
        "negative-size-param" if guessed_blocks.is_empty() => {
            fault(FailureKind::OutOfBounds, "passes a size that has wrapped below zero".into())
        }
        _ if name.contains("-buffer-") || name == "unknown-crash" => {
            let side = |is_before| if is_before { "before the start of" } else { "past the end of" };
            if let Some(local) = LOCAL.captures(report) {
                let size = local[2].parse::<u64>().unwrap_or(0).saturating_sub(local[1].parse().unwrap_or(0));
                return fault(
                    FailureKind::OutOfBounds,
                    format!(
                        "{verb} {} {}, which has {}",
                        side(&local[4] == "under"),
                        &local[3],
                        bytes(&size.to_string())
                    ),
                );
            }
            let is_near = region
                .as_ref()
                .is_some_and(|region| region[1].parse().is_ok_and(|distance: u64| distance <= NEAR_BYTES));
            if start.is_some_and(|start| guessed_blocks.contains(&start))
                || (!is_near && !guessed_blocks.is_empty() && !name.contains("stack"))
            {
                return ran_off_guess();
            }
            let Some(region) = region.filter(|_| is_near) else {
                return fault(FailureKind::OutOfBounds, format!("{verb}{amount} outside any object"));
            };
            let object = match (region.get(3), region.get(5), region.get(6)) {
                (Some(size), ..) => format!("a buffer of {}", bytes(size.as_str())),
                (_, Some(global), Some(size))
                    if global.as_str().starts_with(|first: char| first.is_alphabetic() || first == '_') =>
                {
                    format!("{}, which has {}", global.as_str(), bytes(size.as_str()))
                }
                _ => "a string literal".into(),
            };
            fault(
                FailureKind::OutOfBounds,
                format!("{verb} {} {object}", side(matches!(&region[2], "to the left of" | "before"))),
            )
        }
        _ => Err(format!("the sanitizer reported `{name}`, which is not a kind that disprove checks")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPORT: &str = "heap-buffer-overflow\nREAD of size 1 at 0x602000000011 thread T0\n\
        0x602000000011 is located 0 bytes to the right of 1-byte region [0x602000000010,0x602000000011)\n";

    #[test]
    fn running_off_a_guessed_block_is_no_finding() {
        assert_eq!(read(REPORT, &[], |_| false).unwrap().message, "reads past the end of a buffer of 1 byte");
        assert!(read(REPORT, &[(0x6020_0000_0010, None)], |_| false).is_err());
    }

    #[test]
    fn a_damaged_report_gives_a_message_or_a_reason() {
        let samples: Vec<&str> = include_str!("../fuzz/samples/sanitizer.txt").split("\n----\n").collect();
        assert!(samples.len() > 4 && samples.iter().all(|sample| read(sample, &[], |_| true).is_ok()));
        crate::fuzz::text(&samples, &["0x", "'", "READ of size ", "[", ", ", ")", "-buffer-"], |report| {
            for guessed in [&[][..], &[(1, None)]] {
                let text =
                    read(report, guessed, |_| true).map_or_else(|reason| reason, |fault| fault.message);
                assert!(!text.is_empty());
            }
        });
    }
}
