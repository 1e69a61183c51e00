//! What can be known about the whole program. Analyses read it and change nothing.

pub mod pins;
