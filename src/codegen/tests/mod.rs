mod allocation;
mod casts;
mod devices;
mod files;

use super::lower;
use crate::dex::Code;
use crate::ir::{Body, text};
use crate::program::Program;
use crate::program::platform::Platform;

/// The program of a text, and its last body.
fn parse(source: &str, min_api: u32) -> (Program, Body) {
    let (program, mut bodies) = text::parse(source, &Platform::embedded(), min_api).unwrap();
    (program, bodies.pop().unwrap())
}

/// The bytecode of the last body of a text, as if a pass had made it.
fn lowered(source: &str, min_api: u32) -> Code {
    let (program, mut body) = parse(source, min_api);
    body.edited = true;
    lower(&program, body, true).unwrap().code
}
