//! The ProGuard rule language as R8 reads it, and explanations of reflective calls.

mod ast;
mod parser;
mod pattern;

pub use ast::*;
pub use pattern::{Captures, Filter, Pattern};
