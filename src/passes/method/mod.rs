//! Passes that rewrite one body against frozen facts.

pub mod assume;
pub mod branches;
mod clones;
pub mod constants;
pub mod copies;
pub mod dead_code;
pub mod iterators;
pub mod library_calls;
pub mod load_store;
pub mod narrowing;
pub mod owed;
mod platform_calls;
mod queries;
pub mod redundancy;
pub mod simplify;
pub mod sink_allocations;
pub mod strings;
