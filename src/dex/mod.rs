//! The dex file format.
