//! C types, as the compiler describes them.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A type with more parts than this is not looked into. Typedefs can double them at each step.
pub const MOST_PARTS: usize = 4096;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Type {
    Void,
    Number(Number),
    Pointer(Box<Type>),
    Array(Box<Type>, Option<u64>),
    /// A struct or a union: its key in [`Records`], and how it is spelled.
    Record(usize, String),
    Function(Box<Signature>),
    Typedef(String, Box<Type>),
    Qualified(Qualifier, Box<Type>),
    /// Anything else, such as a complex or vector type.
    Other(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Qualifier {
    Const,
    Volatile,
    Atomic,
}

impl std::fmt::Display for Qualifier {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Const => "const",
            Self::Volatile => "volatile",
            Self::Atomic => "_Atomic",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Number {
    pub name: String,
    pub class: NumberClass,
    pub bytes: u64,
    /// The declared values, for an enum.
    pub enumerators: Vec<(String, i128)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NumberClass {
    Bool,
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    pub result: Type,
    pub parameters: Vec<Type>,
    pub is_variadic: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    /// Empty for an anonymous member.
    pub name: String,
    pub of_type: Type,
    pub offset: u64,
    /// For a bit-field, its bits, counted from the start of the record.
    pub bits: Option<Range<u64>>,
    /// The field that its `counted_by` names.
    pub counted_by: Option<String>,
}

impl Field {
    /// Whether it is a bit-field without a name.
    pub fn is_padding(&self) -> bool {
        self.name.is_empty() && self.bits.is_some()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub is_union: bool,
    /// `None` when the type is incomplete.
    pub bytes: Option<u64>,
    pub fields: Vec<Field>,
}

pub type Records = HashMap<usize, Record>;

impl Type {
    pub fn integer(name: &str, class: NumberClass, bytes: u64) -> Self {
        Self::Number(Number { name: name.into(), class, bytes, enumerators: Vec::new() })
    }

    pub fn byte() -> Self {
        Self::integer("unsigned char", NumberClass::Unsigned, 1)
    }

    /// The type, and each that a typedef or qualifier wraps, from the outside in.
    fn layers(&self) -> impl Iterator<Item = &Type> {
        std::iter::successors(Some(self), |layer| match layer {
            Self::Typedef(_, inner) | Self::Qualified(_, inner) => Some(inner),
            _ => None,
        })
    }

    /// Without typedefs and qualifiers.
    pub fn bare(&self) -> &Type {
        self.layers().last().unwrap_or(self)
    }

    /// An array has the qualifiers of its elements.
    pub fn is(&self, qualifier: Qualifier) -> bool {
        self.layers().any(|layer| match layer {
            Self::Array(element, _) => element.is(qualifier),
            _ => matches!(layer, Self::Qualified(own, _) if *own == qualifier),
        })
    }

    pub fn is_const(&self) -> bool {
        self.is(Qualifier::Const)
    }

    /// An array or a function as the pointer that a parameter of that type is.
    pub fn as_parameter(&self) -> Type {
        let qualified = |element: Type, qualifier| match self.is(qualifier) && !element.is(qualifier) {
            true => Self::Qualified(qualifier, element.into()),
            false => element,
        };
        match self.bare() {
            Self::Array(element, _) => Self::Pointer(
                [Qualifier::Volatile, Qualifier::Const]
                    .into_iter()
                    .fold((**element).clone(), qualified)
                    .into(),
            ),
            Self::Function(_) => self.pointer_to(),
            _ => self.clone(),
        }
    }

    /// A type that can be assigned to, with its typedef name where that allows it.
    pub fn writable(&self) -> Type {
        match self.layers().find(|layer| !layer.is_const()).unwrap_or(self.bare()) {
            Self::Array(element, count) => Self::Array(Box::new(element.writable()), *count),
            other => other.clone(),
        }
    }

    pub fn typedef_names(&self) -> impl Iterator<Item = &str> {
        self.layers().filter_map(|layer| match layer {
            Self::Typedef(name, _) => Some(name.as_str()),
            _ => None,
        })
    }

    /// The element of an array of any number of dimensions, or else the type itself.
    pub fn innermost(&self) -> &Type {
        if let Self::Array(element, _) = self.bare() { element.innermost() } else { self }
    }

    pub fn pointee(&self) -> Option<&Type> {
        match self.bare() {
            Self::Pointer(pointee) => Some(pointee),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<&Number> {
        match self.bare() {
            Self::Number(number) => Some(number),
            _ => None,
        }
    }

    pub fn record_key(&self) -> Option<usize> {
        match self.bare() {
            Self::Record(key, _) => Some(*key),
            _ => None,
        }
    }

    /// Without typedefs and qualifiers. A struct's is the same in every file, which its key is not.
    pub fn spelling(&self) -> String {
        self.bare().declare("")
    }

    pub fn signature(&self) -> Option<&Signature> {
        match self.bare() {
            Self::Function(signature) => Some(signature),
            _ => None,
        }
    }

    /// An integer that could count something: no bool, enum or plain `char`.
    pub fn is_count(&self) -> bool {
        self.number().is_some_and(|number| {
            matches!(number.class, NumberClass::Signed | NumberClass::Unsigned)
                && number.enumerators.is_empty()
                && number.name != "char"
        })
    }

    pub fn is_char(&self) -> bool {
        self.number().is_some_and(|number| number.name == "char")
    }

    pub fn is_byte(&self) -> bool {
        self.number().is_some_and(|number| {
            number.bytes == 1 && number.class != NumberClass::Bool && number.enumerators.is_empty()
        })
    }

    pub fn is_void(&self) -> bool {
        *self.bare() == Self::Void
    }

    /// To data.
    pub fn holds_pointer(&self, records: &Records) -> bool {
        self.holds(records, |part| part.pointee().is_some_and(|to| to.signature().is_none()))
    }

    pub fn holds(&self, records: &Records, is_it: impl Fn(&Type) -> bool) -> bool {
        self.parts(records).any(is_it)
    }

    /// It, and the types of its elements and fields at any depth.
    pub fn parts<'a>(&'a self, records: &'a Records) -> impl Iterator<Item = &'a Type> {
        let (mut pending, mut seen) = (vec![self], HashSet::new());
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            match next.bare() {
                Self::Array(element, _) => pending.push(element),
                Self::Record(key, _) if seen.insert(key) => {
                    pending
                        .extend(records.get(key).into_iter().flat_map(|it| &it.fields).map(|it| &it.of_type));
                }
                _ => {}
            }
            Some(next)
        })
    }

    pub fn pointer_to(&self) -> Type {
        Self::Pointer(Box::new(self.clone()))
    }

    /// The size in bytes, if it is known.
    pub fn size(&self, records: &Records, pointer_bytes: u64) -> Option<u64> {
        match self.bare() {
            Self::Number(number) => Some(number.bytes),
            Self::Pointer(_) => Some(pointer_bytes),
            Self::Array(element, count) => element.size(records, pointer_bytes)?.checked_mul((*count)?),
            Self::Record(key, _) => records.get(key)?.bytes,
            _ => None,
        }
    }

    /// A C declaration of `name` with this type. An empty name gives the type alone.
    pub fn declare(&self, name: &str) -> String {
        let base = |spelling: &str| format!("{spelling} {name}").trim_end().to_owned();
        let grouped = || if name.starts_with('*') { format!("({name})") } else { name.to_owned() };
        match self {
            Self::Void => base("void"),
            Self::Number(Number { name, .. })
            | Self::Record(_, name)
            | Self::Typedef(name, _)
            | Self::Other(name) => base(name),
            Self::Pointer(pointee) => pointee.declare(&format!("*{name}")),
            Self::Array(element, count) => element.declare(&format!(
                "{}[{}]",
                grouped(),
                count.map_or(String::new(), |count| count.to_string())
            )),
            Self::Function(signature) => signature.declare(&grouped(), |_| String::new()),
            Self::Qualified(qualifier, inner) => match **inner {
                Self::Pointer(_) => inner.declare(format!("{qualifier} {name}").trim_end()),
                Self::Array(..) if inner.is_const() => inner.declare(name),
                _ => format!("{qualifier} {}", inner.declare(name)),
            },
        }
    }
}

impl Signature {
    pub fn declare(&self, name: &str, parameter_name: impl Fn(usize) -> String) -> String {
        let mut parameters: Vec<String> = self
            .parameters
            .iter()
            .enumerate()
            .map(|(index, of_type)| of_type.declare(&parameter_name(index)))
            .collect();
        match (self.is_variadic, parameters.is_empty()) {
            (true, false) => parameters.push("...".into()),
            (false, true) => parameters.push("void".into()),
            _ => {}
        }
        self.result.declare(&format!("{name}({})", parameters.join(", ")))
    }
}
