//! The places where a harness draws, and what each draw is for.

use super::plan::Bound;
use super::tape::{Kind, Value};
use crate::source::types::{Number, NumberClass, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Whether an allocation fails.
    Allocation,
    /// A choice of the harness: a call, a length, or NULL.
    Structure,
    /// A character of a string, or a byte of a buffer.
    Byte,
    /// A number that the code is handed as it is.
    Raw,
    /// What a nondeterministic function, a callback or a stub gives.
    Supplied,
    /// What a local held before it was assigned.
    Unassigned,
    /// What a device's register gives. Such a draw has the address as its caller.
    Register,
}

#[derive(Clone, Debug)]
pub struct Site {
    pub role: Role,
    pub name: String,
    pub of_type: Type,
    /// For a choice or a length, the largest draw.
    pub most: u32,
}

#[derive(Clone, Debug)]
pub struct Sites(Vec<Site>);

/// One drawn number.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Scalar {
    #[serde(skip)]
    pub site: u32,
    pub kind: Kind,
    /// For a choice or a length, the draw is from 0 to `most`, and `least` is added.
    pub least: u32,
    pub most: u32,
    pub of_type: Type,
    /// For an element of a block.
    pub bounds: Vec<Bound>,
}

/// The runtime has 16 bits for a site.
pub const MOST_SITES: usize = 1 << 16;

impl Default for Sites {
    fn default() -> Self {
        // The runtime knows this one as site 0.
        Self(vec![Site { role: Role::Allocation, name: "malloc".into(), of_type: Type::Void, most: 0 }])
    }
}

impl Sites {
    /// Checked code can write over the log, so a site that came from there may not exist.
    pub fn get(&self, site: u32) -> Option<&Site> {
        self.0.get(site as usize)
    }

    pub fn role(&self, site: u32) -> Role {
        self.get(site).map_or(Role::Structure, |site| site.role)
    }

    /// Whether the code itself asks for the value, as it may in each turn of a loop.
    pub fn is_asked_for(&self, site: u32) -> bool {
        matches!(self.role(site), Role::Supplied | Role::Register)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Forgets the sites that were added since there were `count`.
    pub(super) fn keep(&mut self, count: usize) {
        self.0.truncate(count);
    }

    pub(super) fn add(&mut self, role: Role, name: &str, of_type: &Type, kind: Kind, most: u32) -> Scalar {
        self.0.push(Site { role, name: name.to_owned(), of_type: of_type.clone(), most });
        Scalar {
            site: self.0.len() as u32 - 1,
            kind,
            least: 0,
            most,
            of_type: of_type.writable(),
            bounds: Vec::new(),
        }
    }

    pub(super) fn choice(&mut self, name: &str, most: usize) -> Scalar {
        self.add(Role::Structure, name, &Type::Void, Kind::Choice, most as u32)
    }

    /// Any value of the type, or any declared value of an enum.
    pub(super) fn number(&mut self, role: Role, name: &str, of_type: &Type, number: &Number) -> Scalar {
        let kind = match (number.class, number.bytes) {
            _ if !number.enumerators.is_empty() => Kind::Choice,
            (NumberClass::Bool, _) => Kind::Bool,
            (NumberClass::Float, ..=4) => Kind::F32,
            (NumberClass::Float, _) => Kind::F64,
            (NumberClass::Signed, 1) => Kind::I8,
            (NumberClass::Signed, 2) => Kind::I16,
            (NumberClass::Signed, 4) => Kind::I32,
            (NumberClass::Signed, _) => Kind::I64,
            (NumberClass::Unsigned, 1) => Kind::U8,
            (NumberClass::Unsigned, 2) => Kind::U16,
            (NumberClass::Unsigned, 4) => Kind::U32,
            (NumberClass::Unsigned, _) => Kind::U64,
        };
        self.add(role, name, of_type, kind, number.enumerators.len().saturating_sub(1) as u32)
    }
}

impl Scalar {
    /// The C expression that draws it.
    pub fn draw(&self) -> String {
        let (name, site, most) = (self.kind.name(), self.site, self.most);
        let enumerators = self.of_type.number().map_or(&[][..], |number| &number.enumerators);
        match self.kind {
            Kind::Choice if !enumerators.is_empty() => {
                let values: Vec<String> = enumerators.iter().map(|(name, _)| name.clone()).collect();
                format!("((long long[]){{{}}})[__disprove_choice({site}, {most})]", values.join(", "))
            }
            Kind::Choice | Kind::Length if self.least > 0 => {
                format!("{} + __disprove_{name}({site}, {most})", self.least)
            }
            Kind::Choice | Kind::Length => format!("__disprove_{name}({site}, {most})"),
            _ => format!("__disprove_{name}({site})"),
        }
    }
}

/// A drawn value as a person would write it for this type.
pub fn spell(value: Value, of_type: &Type) -> String {
    let integer = value.integer();
    match of_type.number() {
        Some(number) if value.kind == Kind::Choice => {
            number.enumerators.get(integer as usize).map_or(value.to_string(), |(name, _)| name.clone())
        }
        _ if of_type.is_char() && (32..127).contains(&integer) => {
            format!(
                "'{}{}'",
                if b"'\\".contains(&(integer as u8)) { "\\" } else { "" },
                integer as u8 as char
            )
        }
        _ => value.to_string(),
    }
}
