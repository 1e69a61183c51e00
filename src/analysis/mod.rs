//! What can be known about the whole program. Analyses read it and change nothing.

pub mod api_level;
pub mod constructors;
pub mod effects;
pub mod facts;
pub mod families;
pub mod fields;
pub mod frames;
pub mod library;
pub mod liveness;
pub mod non_null;
pub mod pins;
mod reflection;
pub mod restricted;
pub mod roots;
pub mod shapes;
mod spelling;
pub mod targets;
pub mod values;
