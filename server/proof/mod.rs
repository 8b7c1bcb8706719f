//! What a proof needs. Only this module can construct a [`Proof`].

#[derive(Clone, Debug)]
pub struct Proof {
    route: String,
    invariants: Vec<String>,
    assumptions: Vec<String>,
}

impl Proof {
    /// How it was proved, in a few words.
    pub fn route(&self) -> &str {
        &self.route
    }

    /// The loop invariants that it rests on, in the user's own names.
    pub fn invariants(&self) -> &[String] {
        &self.invariants
    }

    /// What it assumes beyond the unit's own assumptions.
    pub fn assumptions(&self) -> &[String] {
        &self.assumptions
    }
}
