//! The program model.

pub mod platform;
