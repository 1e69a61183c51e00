//! Class merging. A class costs some 70 bytes before it has any member, and each method some 30 before any code.

pub mod horizontal;
mod survey;
pub mod vertical;

pub use survey::{Survey, Use};
