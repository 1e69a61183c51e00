//! What can be known about the whole program. Analyses read it and change nothing.

pub mod families;
pub mod liveness;
pub mod pins;
mod reflection;
pub mod restricted;
pub mod roots;
mod spelling;
