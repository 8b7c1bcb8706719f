//! Tests of the built program, against the real tools. One binary, so that it links once.

mod support;
