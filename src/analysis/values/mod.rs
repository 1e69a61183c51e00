//! Constants, ranges, nullness and types of values, within a body and across the program.

pub mod arithmetic;
mod evaluate;
mod fact;
mod fixed_point;
mod library_calls;

pub use evaluate::Evaluation;
pub use fact::{Fact, Object};
pub use fixed_point::{Values, solve};
