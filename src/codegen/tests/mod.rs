mod allocation;
mod devices;

use crate::ir::{Body, text};
use crate::program::Program;
use crate::program::platform::Platform;

/// The program of a text, and its last body.
fn parse(source: &str, min_api: u32) -> (Program, Body) {
    let (program, mut bodies) = text::parse(source, &Platform::embedded(), min_api).unwrap();
    (program, bodies.pop().unwrap())
}
