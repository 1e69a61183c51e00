//! Reads the app, its rules and its libraries.

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::plan;
use crate::analysis::roots::Outside;
use crate::package::Package;
use crate::passes::App;
use crate::passes::program::shake::Shaking;
use crate::program::platform::Platform;
use crate::program::{Input, Origin, Program};
use crate::rules::{ClassIndex, Rules, Wanted};
use crate::{Error, Options, Result, pipeline};

fn inputs(package: &Package, origin: Origin) -> Result<impl Iterator<Item = Input> + use<>> {
    let path = package.path().display().to_string();
    Ok(package.dex_files()?.into_iter().map(move |entry| Input {
        name: if path.ends_with(&entry.name) { path.clone() } else { format!("{path}: {}", entry.name) },
        bytes: entry.bytes,
        module: entry.module as u32,
        origin,
    }))
}

/// The first API level that reads the dex file's version.
fn least_api(dex: &[u8]) -> u32 {
    match dex.get(4..7) {
        Some(b"037") => 24,
        Some(b"038") => 26,
        Some(b"039") => 28,
        Some(b"040" | b"041") => 30,
        _ => 1,
    }
}

fn add_library(path: &Path, platform: &mut Platform, dex: &mut Vec<Input>) -> Result<()> {
    let library = Package::open(path)?;
    if library.has_dex() {
        dex.extend(inputs(&library, Origin::Library)?);
        return Ok(());
    }
    let names = library.entry_names().filter(|name| name.ends_with(".class") && !name.starts_with("META-INF/"));
    let classes = names.filter_map(|name| library.read(name).transpose()).map(|bytes| Ok(bytes?.into_owned()));
    platform.add_class_files(&classes.collect::<Result<Vec<_>>>()?).map_err(|error| error.within(path.display()))
}

pub fn open(input: &Path, options: &Options) -> Result<App> {
    load(&Package::open(input)?, Rules::read(&options.rules)?, options)
}

pub fn load(package: &Package, mut rules: Rules, options: &Options) -> Result<App> {
    let driver = pipeline::driver(options)?;
    let skips: String = options.skip.iter().map(|pattern| format!("-keep class {pattern} {{ *; }}\n")).collect();
    let skips = Rules::parse("--skip", &skips).map_err(Error::usage)?.keeps;
    let mut dex: Vec<Input> = inputs(package, Origin::App)?.collect();
    let implied = dex.iter().map(|input| least_api(&input.bytes)).max().unwrap_or(1);
    let min_api = options.min_api.or(package.manifest().map(|manifest| manifest.min_sdk)).unwrap_or(implied);
    let mut given_splits = Vec::new();
    for path in &options.used_by {
        let user = Package::open(path)?;
        let split = user.manifest().and_then(|manifest| manifest.split.clone());
        // `--used-by split_*.apk` also takes in those that hold only resources.
        if user.has_dex() || split.is_none() {
            dex.extend(inputs(&user, Origin::User)?);
        }
        given_splits.extend(split);
    }
    let mut platform = Platform::embedded();
    for path in options.libraries.iter().chain(&rules.library_jars) {
        add_library(path, &mut platform, &mut dex)?;
    }
    let mut program = Program::load(dex, &platform, min_api)?;
    load_profile(package, &mut program)?;
    let input_mapping = plan::input_mapping(package, &program, options)?;
    input_mapping.iter().try_for_each(|mapping| program.learn_source_names(mapping))?;
    // Other passes count on renaming to part a method from one that the platform hides.
    let renames = (options.rename || options.complete_rules) && !rules.dont_obfuscate && driver.is_enabled("rename");
    let is_asked_for = options.mapping.is_some() || rules.print_mapping.is_some();
    let has_mapping = is_asked_for || options.rename || options.complete_rules || input_mapping.is_some();
    let outside = driver
        .is_enabled("shake")
        .then(|| Outside::read(package, &program, options.complete_rules, platform.newest_level()));
    let mut outside = outside.transpose()?.unwrap_or_default();
    outside.missing_splits.retain(|split| !given_splits.contains(split));
    let shaking = Shaking::new(outside, options.complete_rules);
    let mut skipped = FxHashSet::default();
    for (rule, pattern) in skips.iter().zip(&options.skip) {
        let classes = ClassIndex::new(&program).classes(&rule.class, Wanted::Classes);
        rules.warnings.extend(classes.is_empty().then(|| format!("--skip {pattern} matches no class")));
        skipped.extend(classes);
    }
    rules.keeps.extend(skips);
    let mut app = App::new(program, rules, driver);
    (app.renames, app.has_mapping, app.input_mapping, app.shaking, app.skipped) =
        (renames, has_mapping, input_mapping, shaking, skipped);
    Ok(app)
}

fn load_profile(package: &Package, program: &mut Program) -> Result<()> {
    // A container of several dex files has a profile for its first.
    let files = program.sources.chunk_by(|a, b| Arc::ptr_eq(a.file.container(), b.file.container()));
    for (part, sources) in package.profile()?.iter().flatten().zip(files) {
        program.profile.add(part, &sources[0].symbols);
    }
    Ok(())
}

/// The module and bytes of each of the app's dex files.
pub fn input_dex(program: &Program) -> Vec<(u32, Arc<Vec<u8>>)> {
    let written = program.sources.iter().filter(|source| source.origin.is_written());
    let mut files: Vec<_> = written.map(|source| (source.module, source.file.container().clone())).collect();
    files.dedup_by(|a, b| Arc::ptr_eq(&a.1, &b.1));
    files
}
