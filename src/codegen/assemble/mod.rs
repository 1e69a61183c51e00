//! Deals classes to dex files, sorts each file's tables, and writes the files in parallel.

mod distribute;
mod image;
mod items;
mod tables;

use rayon::prelude::*;

use super::Lowered;
use crate::Result;
use crate::dex::LineTable;
use crate::program::{MethodId, MethodRef, Program, TypeId};

/// The bytecode of every method that has any, by method.
pub type Codes = [Option<Lowered>];

/// Chooses a method's line table, given the final offset of each instruction.
pub type ChooseLines<'a> = &'a (dyn Fn(MethodId, &Lowered, &[u32]) -> LineTable + Sync);

pub struct Assembled {
    pub module: u32,
    pub bytes: Vec<u8>,
    /// The file's tables, by index.
    pub types: Vec<TypeId>,
    pub methods: Vec<MethodRef>,
    pub classes: Vec<TypeId>,
}

/// Files come in the order of their modules.
pub fn assemble(program: &Program, codes: &Codes, lines: ChooseLines) -> Result<Vec<Assembled>> {
    let files = distribute::distribute(program, codes)?;
    let written: Vec<_> = files.into_par_iter().map(|file| image::write(program, codes, file, lines)).collect();
    written.into_iter().collect()
}
