//! Numbers in messages.

/// Such as `1 run` or `2,048 runs`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", with_commas(count), if count == 1 { "" } else { "s" })
}

fn with_commas(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", with_commas(number / 1000), number % 1000),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_one_is_singular() {
        let runs = [0, 1, 1001].map(|count| super::counted(count, "run"));
        assert_eq!(runs, ["0 runs", "1 run", "1,001 runs"]);
    }
}
