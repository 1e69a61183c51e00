//! Decides which dex file holds each class.

use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use super::Codes;
use super::items::class_items;
use crate::codegen::devices::Devices;
use crate::program::{Item, Program, TypeId};
use crate::{Error, Result};

/// The desugared library, which must not share a file with the app.
const DESUGARED_LIBRARY: &[u8] = b"Lj$/";
/// As many types as an index can name.
const ALL_TYPES: usize = 1 << 16;

#[derive(Default)]
pub struct File {
    pub module: u32,
    pub classes: Vec<TypeId>,
    pub items: IndexSet<Item, FxBuildHasher>,
    /// How many of the items each 16-bit index space holds.
    counts: [usize; 6],
}

impl File {
    /// Adds the class unless a table would overflow.
    fn try_add(&mut self, class: TypeId, items: &[Item], max_types: usize) -> bool {
        let (length, mut counts) = (self.items.len(), self.counts);
        for &item in items.iter().filter(|&&item| self.items.insert(item)) {
            match item {
                Item::String(_) => {}
                Item::Type(_) => counts[0] += 1,
                Item::Proto(_) => counts[1] += 1,
                Item::Field(_) => counts[2] += 1,
                Item::Method(_) => counts[3] += 1,
                Item::Handle(_) => counts[4] += 1,
                Item::CallSite(_) => counts[5] += 1,
            }
        }
        // ART takes the last type and proto index to mean none.
        let fits = counts[0] < max_types && counts[1] < 1 << 16 && counts.iter().all(|&count| count <= 1 << 16);
        if fits {
            self.classes.push(class);
            self.counts = counts;
        } else {
            self.items.truncate(length);
        }
        fits
    }
}

/// Fills one file after another, start-up classes first and otherwise by name. That keeps packages together, so
/// that few ids stand in two files.
pub fn distribute(program: &Program, codes: &Codes) -> Result<Vec<File>> {
    let devices = Devices { min_api: program.min_api };
    let group = |ty: TypeId| (program[ty].module, program.names.descriptor(ty).starts_with(DESUGARED_LIBRARY));
    let mut classes = program.app_classes.clone();
    // Dalvik starts from the first file alone, which must hold what the input's did.
    let is_secondary = |ty: TypeId| devices.has_dalvik() && program[ty].source > Some(0);
    let is_late = |ty: TypeId| !program.profile.startup_classes.contains(&ty);
    classes.sort_by_cached_key(|&ty| (group(ty), is_secondary(ty), is_late(ty), program.names.descriptor(ty)));
    let items: Vec<Vec<Item>> = classes.par_iter().map(|&ty| class_items(program, codes, ty)).collect();
    let mut files: Vec<File> = Vec::new();
    for (&ty, items) in classes.iter().zip(&items) {
        let open = files.last_mut().filter(|file| group(file.classes[0]) == group(ty));
        // Splitting the first file would hide classes from Dalvik, which is worse than too many types.
        let max_types = if devices.has_dalvik() && !is_secondary(ty) { ALL_TYPES } else { devices.max_types() };
        let is_added = open.map(|file| file.try_add(ty, items, max_types));
        if is_added == Some(false) && devices.has_dalvik() && !is_secondary(ty) {
            return Err(Error::input(
                "the classes of classes.dex no longer fit in one file, which devices before API 21 need; \
                 try --disable inline, or a shorter main dex list",
            ));
        } else if is_added != Some(true) {
            let mut file = File { module: program[ty].module, ..File::default() };
            if !file.try_add(ty, items, ALL_TYPES) {
                return Err(Error::input(format!("{} refers to more than one dex file can", program.type_name(ty))));
            }
            files.push(file);
        }
    }
    // A module whose manifest says that it has code needs a file, even an empty one.
    for source in program.sources.iter().filter(|source| source.origin.is_written()) {
        if let Err(at) = files.binary_search_by_key(&source.module, |file| file.module) {
            files.insert(at, File { module: source.module, ..File::default() });
        }
    }
    Ok(files)
}
