//! The ProGuard rule language as R8 reads it, and explanations of reflective calls: parsing, and
//! matching against a program.

mod assumptions;
mod ast;
mod index;
mod matching;
mod parser;
mod pattern;

pub use assumptions::{Assumed, Assumptions, Value};
pub use ast::*;
pub use index::{ClassIndex, Wanted, class_name, source_name};
pub use matching::Member;
pub use pattern::{Captures, Filter, Pattern};
