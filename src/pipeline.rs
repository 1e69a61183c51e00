//! The passes, in order.

use crate::passes::App;
use crate::passes::driver::{Driver, MethodPass};
use crate::passes::program::{rebind, rename, shake, widen};
use crate::{Error, Options, PassSummary, Result};

struct ProgramPass {
    name: &'static str,
    about: &'static str,
    /// Returns how many rewrites it made.
    run: fn(&mut App) -> Result<usize>,
}

/// These run on each body in turn, until none finds more to do.
const METHOD_PASSES: &[MethodPass] = &[];

/// A pass may stand here more than once.
const PIPELINE: &[ProgramPass] = &[
    SHAKE,
    ProgramPass { name: "widen", about: "makes classes and members public, so that code can move", run: widen::run },
    ProgramPass { name: "rebind", about: "names each member through the class that declares it", run: rebind::run },
    ProgramPass { name: "rename", about: "shortens names and gathers classes in one package", run: rename::run },
];

const SHAKE: ProgramPass = ProgramPass {
    name: "shake",
    about: "removes unused classes, members, interfaces and annotations",
    run: shake::run,
};

/// The name of each pass, and what it does.
pub fn passes() -> Vec<(&'static str, &'static str)> {
    let all = PIPELINE
        .iter()
        .map(|pass| (pass.name, pass.about))
        .chain(METHOD_PASSES.iter().map(|pass| (pass.name, pass.about)));
    all.rev().collect::<indexmap::IndexMap<_, _>>().into_iter().rev().collect()
}

pub fn row_count() -> usize {
    PIPELINE.len()
}

pub fn driver(options: &Options) -> Result<Driver> {
    let names: Vec<&str> = passes().into_iter().map(|pass| pass.0).collect();
    let disabled = &options.disabled_passes;
    if let Some(unknown) = disabled.iter().find(|name| *name != "all" && !names.contains(&name.as_str())) {
        return Err(Error::usage(format!("there is no pass called {unknown:?}; there are: all, {}", names.join(", "))));
    }
    let enabled = names.into_iter().filter(|name| !disabled.iter().any(|each| each == name || each == "all"));
    Ok(Driver::new(METHOD_PASSES, enabled, options.bisect, options.check_everything))
}

pub fn run(app: &mut App, on_start: &mut dyn FnMut(&'static str)) -> Result<()> {
    for pass in PIPELINE {
        on_start(pass.name);
        if app.driver.is_enabled(pass.name) {
            let rewrites = (pass.run)(app)?;
            app.driver.count(pass.name, rewrites);
        }
    }
    shake::check_discarded(app)
}

pub fn summarise(driver: &Driver) -> Vec<PassSummary> {
    driver.counts().map(|(name, rewrites)| PassSummary { name, rewrites }).collect()
}
