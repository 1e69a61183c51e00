//! Shares the dex out among packages. Strings and ids belong to no one class, so this is an estimate.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use crate::Summary;
use crate::codegen::assemble::Codes;
use crate::dex;
use crate::passes::App;
use crate::program::{Originals, TypeId, java_type, weight};

/// Bytes of dex, not counting subpackages.
#[derive(Serialize)]
pub struct PackageSize {
    name: String,
    before: u64,
    after: u64,
}

/// Code counts for the package that it was written in, or for its caller's once it is inlined.
pub fn sizes(app: &App, codes: &Codes, originals: &Originals, summary: &Summary) -> Vec<PackageSize> {
    let program = &app.program;
    let mut by_class = vec![[0u64; 2]; program.names.type_count()];
    originals.weights(program).for_each(|(class, bytes)| by_class[class.index()][0] += bytes);
    program.app_classes.iter().for_each(|class| by_class[class.index()][1] += weight::CLASS);
    for field in program.app_fields() {
        by_class[originals.field(field).map_or(program[field].owner, |it| it.0).index()][1] += weight::FIELD;
    }
    let units: Vec<_> = codes.par_iter().map(|code| code.as_ref().map(|it| dex::measure(&it.code))).collect();
    for method in program.app_methods() {
        let class = originals.method(method).map_or(program[method].owner, |it| it.0);
        by_class[class.index()][1] += weight::METHOD + units[method.index()].map_or(0, weight::code);
    }

    let mut by_package: BTreeMap<String, [u64; 2]> = BTreeMap::new();
    let mut totals = [0, 0];
    for (index, [before, after]) in by_class.into_iter().enumerate().filter(|(_, weights)| *weights != [0, 0]) {
        let name = java_type(originals.descriptor(program, TypeId::new(index))).into();
        let name =
            app.input_mapping.as_ref().map_or_else(|| Clone::clone(&name), |earlier| earlier.original_type(&name));
        let package = name.rsplit_once('.').map_or("", |(package, _)| package);
        let after = if summary.kept_input_dex { before } else { after };
        for sums in [by_package.entry(package.to_owned()).or_default(), &mut totals] {
            *sums = [sums[0] + before, sums[1] + after];
        }
    }
    let scaled = |(name, [before, after]): (String, [u64; 2])| PackageSize {
        name,
        before: before * summary.before.dex_bytes / totals[0].max(1),
        after: after * summary.after.dex_bytes / totals[1].max(1),
    };
    by_package.into_iter().map(scaled).collect()
}
