//! An Android bytecode shrinker that is safe with no keep rules.

mod error;

#[doc(hidden)]
pub mod analysis;
#[doc(hidden)]
pub mod dex;
#[doc(hidden)]
pub mod ir;
pub mod mapping;
#[doc(hidden)]
pub mod package;
#[doc(hidden)]
pub mod passes;
#[doc(hidden)]
pub mod program;
#[doc(hidden)]
pub mod rules;

pub use error::{Error, ErrorKind, Result};
