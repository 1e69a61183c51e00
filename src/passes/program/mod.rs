//! Passes over the whole program.

pub mod bridges;
pub mod enums;
pub mod fields;
mod freedom;
pub mod freeze;
pub mod inline;
pub mod kotlin_checks;
pub mod member_values;
pub mod merge;
pub mod optimise;
pub mod outline;
pub mod prototypes;
pub mod rebind;
pub mod rename;
pub mod rewiring;
pub mod shake;
pub mod signatures;
pub mod widen;
