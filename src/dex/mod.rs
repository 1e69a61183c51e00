//! The dex file format, versions 035 to 041.
//!
//! Nothing here knows about optimising. Indices into a file's tables are swapped for the caller's
//! [symbols](symbols) on the way in and back on the way out, so the same [`Code`] and [`Encoded`]
//! values serve the reader and the writer.

pub mod access;
mod bytes;
pub mod code;
mod debug_info;
mod decode;
mod encode;
pub mod mutf8;
pub mod opcodes;
pub mod reader;
mod sections;
pub mod symbols;
pub mod values;
pub mod writer;

pub use bytes::Malformed;
pub(crate) use bytes::Put;
pub use code::Code;
pub use debug_info::LineTable;
pub use encode::{EncodedCode, measure};
pub use reader::DexFile;
pub use symbols::*;
pub use values::{Annotation, Encoded};
