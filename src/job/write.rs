//! Turns the optimised program into the bytes of every output file.

use super::{load, mapping, plan, profile, resources};
use crate::codegen::assemble::{Codes, assemble};
use crate::codegen::lines;
use crate::package::{DexEntry, Kind, Output, Package};
use crate::passes::App;
use crate::program::Originals;
use crate::{Options, Result, Summary};

/// The changes to the package, and the text of the mapping if there is one.
pub fn output(
    package: &Package,
    app: &mut App,
    codes: &Codes,
    originals: &Originals,
    options: &Options,
    summary: &mut Summary,
) -> Result<(Output, Option<String>)> {
    let (files, mut text) = if app.has_mapping {
        let (earlier, file) = (app.input_mapping.as_ref(), app.rules.rename_source_file.as_deref());
        let (files, mapping) = mapping::assemble_with_mapping(
            &mut app.program,
            codes,
            originals,
            earlier,
            file,
            app.shaking.complete_rules,
        )?;
        (files, Some(mapping.text))
    } else {
        let program = &app.program;
        (assemble(program, codes, &|method, code, offsets| lines::input_lines(program, method, code, offsets))?, None)
    };
    let (program, mut output) = (&app.program, Output::default());
    let entry = |module: u32, bytes| DexEntry { name: String::new(), module: module as usize, bytes };
    let size: u64 = files.iter().map(|file| file.bytes.len() as u64).sum();
    summary.kept_input_dex =
        size > summary.before.dex_bytes && !options.no_fallback && !app.driver.rules_changed_code();
    if summary.kept_input_dex {
        output.dex =
            load::input_dex(program).into_iter().map(|(module, bytes)| entry(module, bytes.to_vec())).collect();
        let unchanged = || crate::mapping::write(&[], program.min_api).text;
        text = text.map(|_| app.input_mapping.as_ref().map_or_else(unchanged, |earlier| earlier.text().to_owned()));
    } else {
        output.profile = (!program.profile.is_empty()).then(|| profile::translate(program, codes, originals, &files));
        output.dex = files.into_iter().map(|file| entry(file.module, file.bytes)).collect();
        resources::adapt(package, program, originals, &app.rules, &mut output)?;
    }
    if let Some(text) = text.as_ref().filter(|_| package.kind() == Kind::Bundle) {
        output.replaced.insert(plan::BUNDLED_MAPPING.to_owned(), text.clone().into_bytes());
    }
    Ok((output, text))
}

/// What the user should know of an entry that was left out, if anything.
pub fn stale_entry_warning(name: &str) -> Option<String> {
    let consequence = match name.rsplit_once('.')?.1 {
        "prof" => "it does not match the input's dex, is of an unknown version, or names nothing that remains",
        "jwt" => "add code transparency again with bundletool",
        _ => return None,
    };
    Some(format!("{name} was left out: {consequence}"))
}
