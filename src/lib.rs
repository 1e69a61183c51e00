//! An Android bytecode shrinker that is safe with no keep rules.

mod error;
mod job;
mod options;
mod report;
mod summary;

#[doc(hidden)]
pub mod analysis;
#[doc(hidden)]
pub mod codegen;
#[doc(hidden)]
pub mod dex;
#[doc(hidden)]
pub mod golden;
#[doc(hidden)]
pub mod ir;
pub mod mapping;
#[doc(hidden)]
pub mod package;
#[doc(hidden)]
pub mod passes;
#[doc(hidden)]
pub mod pipeline;
#[doc(hidden)]
pub mod program;
#[doc(hidden)]
pub mod rules;

pub use error::{Error, ErrorKind, Result};
pub use job::{MethodIr, method_ir, shrink, why};
pub use options::{Options, Progress};
pub use package::{Keystore, Signer, discard_unfinished_and_exit};
pub use pipeline::passes;
pub use summary::{Cost, PassSummary, Shares, Signature, Sizes, Summary, Timing};
