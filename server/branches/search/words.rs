//! The values that a unit's own text suggests.

use crate::harness::program::Program;
use crate::harness::tape::{Kind, Value};
use crate::harness::unit::Unit;
use crate::replay::MOST_WORDS;

/// What parsers of numbers and text trip on, whatever their own literals are.
const USUAL_STRINGS: [&str; 12] = [
    " ",
    "\n",
    "-",
    "-1",
    "0",
    "1",
    "2147483647",
    "-2147483648",
    "4294967296",
    "99999999999999999999",
    "1.5",
    "%s",
];

pub struct Words {
    pub numbers: Vec<Value>,
    pub strings: Vec<Vec<u8>>,
}

impl Words {
    pub fn of(program: &Program, unit: &Unit) -> Self {
        let mut literals = program.constants(unit);
        literals.floats.truncate(MOST_WORDS / 4);
        literals.integers.truncate(MOST_WORDS / 2);
        let integers = literals.integers.iter().map(|&integer| Value::from_integer(Kind::I64, integer));
        let floats = literals.floats.iter().map(|&float| Value::from_float(Kind::F64, float));
        // A minus sign is not always part of its literal.
        let negated = literals
            .integers
            .iter()
            .filter(|&&integer| integer > 1)
            .map(|&integer| Value::from_integer(Kind::I64, -integer));
        let numbers = integers.chain(floats).chain(negated).take(MOST_WORDS).collect();
        let spelled = literals.integers.iter().take(16).map(|integer| integer.to_string().into_bytes());
        let usual = USUAL_STRINGS.iter().map(|text| text.as_bytes().to_vec());
        Self { numbers, strings: literals.strings.iter().cloned().chain(spelled).chain(usual).collect() }
    }
}
