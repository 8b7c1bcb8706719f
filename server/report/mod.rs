//! Results as text, JSON and generated tests.
