//! What each pass did, from the ledger.

use serde::Serialize;

use crate::Summary;
use crate::dex::code::NO_LINE;
use crate::dex::mutf8;
use crate::ir::Sunk;
use crate::passes::App;
use crate::passes::ledger::Entries;
use crate::program::{Originals, java_type};

/// Scales the estimates so that they add up to what the dex really lost.
pub fn share_savings(entries: &Entries, summary: &mut Summary) {
    let real = summary.before.dex_bytes as i64 - summary.after.dex_bytes as i64;
    let estimated: i64 = entries.saved.values().sum();
    for pass in summary.passes.iter_mut().filter(|_| estimated > 0) {
        pass.saved_bytes = entries.saved.get(pass.name).map_or(0, |saved| saved * real / estimated);
    }
}

/// A place in the source that no longer allocates, on some path or all.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct SunkAllocation {
    method: String,
    file: Option<String>,
    line: Option<u32>,
    #[serde(rename = "type")]
    ty: String,
}

pub fn sunk_allocations(app: &App, entries: &Entries, originals: &Originals) -> Vec<SunkAllocation> {
    let program = &app.program;
    let files: rustc_hash::FxHashMap<_, _> = originals.classes.iter().copied().collect();
    let text = |string| mutf8::decode_lossy(program.names.string(string));
    let name = |ty| java_type(originals.descriptor(program, ty));
    let describe = |&Sunk { method, line, ty }: &Sunk| {
        let (class, method, _) = originals.method(method)?;
        Some(SunkAllocation {
            method: format!("{}.{}", name(class), text(method)),
            file: files.get(&class).copied().flatten().map(text),
            line: (line != NO_LINE).then_some(line),
            ty: name(ty),
        })
    };
    let mut sunk: Vec<_> = entries.sunk.iter().filter_map(describe).collect();
    sunk.sort();
    sunk
}
