//! The failing input of an SV-COMP task as a Test-Comp test suite, format 1.1.

use std::fmt::Write;
use std::path::Path;
use std::time::SystemTime;

use super::{may_replace, save, shown};
use crate::project::target::Target;
use crate::project::{LoadError, read_text};
use crate::replay::Finding;

const METADATA: &str = "metadata.xml";
const TEST_CASE: &str = "testcase-1.xml";

pub fn may_write(folder: &Path) -> Result<(), LoadError> {
    [METADATA, TEST_CASE].map(|name| folder.join(name)).iter().try_for_each(|path| {
        let is_of_a_suite = || read_text(path).is_ok_and(|text| text.contains("//DTD test-format "));
        may_replace(path, "part of a test suite", is_of_a_suite)
    })
}

pub fn write(folder: &Path, target: &Target, finding: &Finding) -> Result<(), LoadError> {
    may_write(folder)?;
    let digest = ring::digest::digest(&ring::digest::SHA256, &target.text);
    let metadata = [
        ("sourcecodelang", "C".to_owned()),
        ("producer", format!("disprove {}", env!("CARGO_PKG_VERSION"))),
        ("specification", "COVER( init(main()), FQL(COVER EDGES(@CALL(reach_error))) )".to_owned()),
        ("programfile", shown(&target.path)),
        ("programhash", digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()),
        ("entryfunction", "main".to_owned()),
        ("architecture", if target.is_32_bit() { "32bit" } else { "64bit" }.to_owned()),
        ("creationtime", humantime::format_rfc3339_seconds(SystemTime::now()).to_string()),
    ];
    save(&folder.join(METADATA), &document("test-metadata", "", metadata))?;
    let inputs = finding.scenario.supplied_values.iter().map(|value| ("input", plain_number(value)));
    save(&folder.join(TEST_CASE), &document("testcase", " coversError=\"true\"", inputs))
}

fn document(
    root: &str,
    attributes: &str,
    elements: impl IntoIterator<Item = (&'static str, String)>,
) -> String {
    let mut xml = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"no\"?>\n\
         <!DOCTYPE {root} PUBLIC \"+//IDN sosy-lab.org//DTD test-format {root} 1.1//EN\" \
         \"https://sosy-lab.org/test-format/{root}-1.1.dtd\">\n<{root}{attributes}>\n"
    );
    for (name, text) in elements {
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        _ = writeln!(xml, "  <{name}>{text}</{name}>");
    }
    xml + &format!("</{root}>\n")
}

/// TestCov reads each input with `sscanf`, which knows no suffix, character constant or expression.
fn plain_number(constant: &str) -> String {
    match constant.as_bytes() {
        [b'\'', .., character, b'\''] => character.to_string(),
        [b'(', ..] => i64::MIN.to_string(),
        _ => constant.trim_end_matches(['u', 'f']).to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::tape::{Kind, Value};

    #[test]
    fn constants_become_plain_numbers() {
        let plain = |value: Value| plain_number(&value.to_string());
        assert_eq!(plain(Value::from_integer(Kind::I64, i64::MIN.into())), "-9223372036854775808");
        assert_eq!(plain(Value::from_integer(Kind::U64, -1)), "18446744073709551615");
        assert_eq!(plain(Value::from_float(Kind::F32, 0.5)), "0.5");
        assert_eq!([plain_number("'f'"), plain_number(r"'\''")], ["102", "39"]);
    }
}
