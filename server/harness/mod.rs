//! Units, their legal inputs, the C harness that draws those inputs, and the tape that records them.

pub mod program;

pub mod scenario;

pub mod tape;

pub mod unit;
