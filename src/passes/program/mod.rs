//! Passes over the whole program.

pub mod shake;
