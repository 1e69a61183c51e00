//! The passes, in order.

use crate::analysis::facts::Facts;
use crate::ir::Body;
use crate::passes::App;
use crate::passes::driver::{Driver, MethodPass};
use crate::passes::faults::{catch_panic, internal_error};
use crate::passes::method::{
    assume, branches, constants, copies, dead_code, iterators, library_calls, load_store, redundancy, simplify,
    sink_allocations, strings,
};
use crate::passes::program::{
    bridges, enums, fields, inline, kotlin_checks, member_values, merge, optimise, outline, prototypes, rebind, rename,
    shake, signatures, widen,
};
use crate::{Error, Options, PassSummary, Result};

struct ProgramPass {
    name: &'static str,
    about: &'static str,
    /// Returns how many rewrites it made.
    run: fn(&mut App) -> Result<usize>,
}

const fn method(name: &'static str, run: fn(&mut Body, Facts) -> usize, about: &'static str) -> MethodPass {
    MethodPass { name, about, run }
}

const fn program(name: &'static str, run: fn(&mut App) -> Result<usize>, about: &'static str) -> ProgramPass {
    ProgramPass { name, about, run }
}

/// These run on each body in turn, until none finds more to do.
const METHOD_PASSES: &[MethodPass] = &[
    method("assume", assume::run, "applies -assumenosideeffects and -assumevalues"),
    method("constants", constants::run, "propagates constants, ranges, nullness and types within a method"),
    method("simplify", simplify::run, "applies algebraic identities"),
    method("library-calls", library_calls::run, "replaces calls on boxes and strings with cheaper ones"),
    method("iterators", iterators::run, "walks an ArrayList by index"),
    method("strings", strings::run, "shortens StringBuilder chains"),
    method("copies", copies::run, "turns short array copies into loads and stores"),
    method("sink-allocations", sink_allocations::run, "builds an object only on the paths where it escapes"),
    method("load-store", load_store::run, "forwards stores to loads and removes overwritten stores"),
    method("redundancy", redundancy::run, "removes repeated computations, tests and null checks"),
    method("branches", branches::run, "sends edges past the tests that they settle"),
    method("dead-code", dead_code::run, "removes unused results, objects and handlers"),
];

const SHAKE: ProgramPass = program("shake", shake::run, "removes unused classes, members, interfaces and annotations");
const WIDEN: ProgramPass = program("widen", widen::run, "makes classes and members public, so that code can move");
const METHODS: ProgramPass =
    program("methods", optimise::run, "runs the method passes on the bodies that they have not seen");
const VALUES: ProgramPass =
    program("member-values", member_values::run, "propagates values through fields, arguments and results");
const FIELDS: ProgramPass =
    program("fields", fields::run, "removes unread fields, and makes static values of constants");
const SIGNATURES: ProgramPass =
    program("signatures", signatures::run, "removes unused parameters, results and receivers");
const INLINE: ProgramPass = program("inline", inline::run, "inlines calls where that saves bytes");
const TRIALS: ProgramPass =
    program("inline-to-sink", inline::trial::run, "inlines calls where that saves an allocation");
const CONSTRUCTORS: ProgramPass =
    program("inline-constructors", inline::run_with_constructors, "inlines constructors that store no final field");
const VERTICAL: ProgramPass =
    program("merge-vertically", merge::vertical::run, "merges a class or interface into its only subtype");
const HORIZONTAL: ProgramPass =
    program("merge-horizontally", merge::horizontal::run, "merges sibling classes, such as lambdas, into one");
const SWITCH_MAPS: ProgramPass =
    program("switch-maps", enums::switch_maps::run, "switches on an enum's ordinal, with no table in between");
const UNBOX: ProgramPass = program("unbox-enums", enums::unbox::run, "turns enums into numbers");
const OUTLINE: ProgramPass = program("outline", outline::run, "moves runs of instructions that recur into methods");
const BRIDGES: ProgramPass = program("bridges", bridges::run, "removes overrides that add nothing");
const KOTLIN_CHECKS: ProgramPass =
    program("kotlin-checks", kotlin_checks::run, "takes the messages out of Kotlin's null checks");
const PROTOTYPES: ProgramPass =
    program("prototypes", prototypes::run, "reorders parameters so that fewer protos differ");
const REBIND: ProgramPass = program("rebind", rebind::run, "names each member through the class that declares it");
const RENAME: ProgramPass = program("rename", rename::run, "shortens names and gathers classes in one package");

#[rustfmt::skip]
const PIPELINE: &[ProgramPass] = &[
    SHAKE, WIDEN, KOTLIN_CHECKS, BRIDGES, VALUES, SWITCH_MAPS, METHODS, FIELDS, SHAKE,
    SIGNATURES, VERTICAL, INLINE, TRIALS, SHAKE, UNBOX,
    VALUES, FIELDS, SHAKE, SIGNATURES, VERTICAL, HORIZONTAL, CONSTRUCTORS, SHAKE,
    REBIND, OUTLINE, PROTOTYPES, RENAME,
];

/// What `-dontoptimize` leaves on.
const NOT_OPTIMISING: [&str; 4] = ["shake", "widen", "rebind", "rename"];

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
        if app.driver.is_enabled(pass.name) && (!app.rules.dont_optimize || NOT_OPTIMISING.contains(&pass.name)) {
            let rewrites = catch_panic(|| (pass.run)(app)).map_err(|fault| {
                let (pass, method) = app.driver.crash.place().map_or((pass.name, None), |it| (it.0, Some(it.1)));
                internal_error(&app.program, method, Some(pass), &fault)
            })??;
            app.driver.count(pass.name, rewrites);
            app.driver.ledger.iter().for_each(|ledger| ledger.settle(pass.name, &app.program, &app.bodies));
        }
    }
    shake::check_discarded(app)
}

/// Runs the named passes in the order given. Method passes that stand together go round each body together.
pub fn run_only(app: &mut App, names: &[&str]) -> Result<()> {
    let is_method_pass = |name: &&str| METHOD_PASSES.iter().any(|pass| pass.name == *name);
    for group in names.chunk_by(|a, b| is_method_pass(a) && is_method_pass(b)) {
        let name = if is_method_pass(&group[0]) { METHODS.name } else { group[0] };
        let pass = PIPELINE.iter().find(|pass| pass.name == name);
        (pass.ok_or_else(|| Error::usage(format!("there is no pass called {name:?}")))?.run)(app)?;
    }
    Ok(())
}

pub fn summarise(driver: &Driver) -> Vec<PassSummary> {
    driver.counts().map(|(name, rewrites)| PassSummary { name, rewrites, saved_bytes: 0 }).collect()
}

#[cfg(test)]
mod tests {
    use super::PIPELINE;

    /// Every run of the first pass comes before every run of the second, and why.
    const ORDER: &[(&str, &str, &str)] = &[
        ("widen", "inline", "code moves only to where it may name all that it does"),
        ("switch-maps", "fields", "a table that nothing reads then goes"),
        ("inline", "inline-to-sink", "trials are costly, so what is worth inlining anyway goes first"),
        ("inline-to-sink", "merge-horizontally", "a call on a merged lambda no longer has one body to inline"),
        ("member-values", "merge-horizontally", "fields that share a slot share their values"),
        ("unbox-enums", "merge-horizontally", "an unboxed enum is a class of static members"),
        ("merge-horizontally", "inline-constructors", "every instance must run a constructor, to get its number"),
        ("inline-constructors", "outline", "the mapping cannot explain an outline that was inlined"),
        ("rebind", "outline", "equal calls must name equal classes"),
        ("outline", "rename", "what passes add needs short names too"),
    ];

    #[test]
    fn passes_keep_their_order() {
        for (first, second, reason) in ORDER {
            let last = PIPELINE.iter().rposition(|pass| pass.name == *first).unwrap();
            let next = PIPELINE.iter().position(|pass| pass.name == *second).unwrap();
            assert!(last < next, "{first} must come before {second}: {reason}");
        }
    }
}
