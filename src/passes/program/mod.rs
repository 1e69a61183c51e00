//! Passes over the whole program.

pub mod rebind;
pub mod rename;
pub mod shake;
pub mod widen;
