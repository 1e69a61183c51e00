//! One run from input file to output file.

mod links;
mod load;
mod lower;
mod mapping;
mod phases;
mod plan;
mod profile;
mod resources;
mod shaking;
mod write;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use crate::ir::text;
use crate::package::{Package, write_atomically};
use crate::passes::ledger::Ledger;
use crate::program::{MethodId, Originals, Program};
use crate::report::Report;
use crate::rules::Rules;
use crate::{Error, Options, Result, Shares, Signature, Sizes, Summary, pipeline};
use phases::Phases;
pub use shaking::why;

/// Optimises the app at `input` and writes it to `output`, whole or not at all. The two may be one path.
///
/// ```no_run
/// let summary = shrinker::shrink("app.apk".as_ref(), "out.apk".as_ref(), &shrinker::Options::default())?;
/// println!("{} bytes of dex", summary.after.dex_bytes);
/// # Ok::<(), shrinker::Error>(())
/// ```
pub fn shrink(input: &Path, output: &Path, options: &Options) -> Result<Summary> {
    in_pool(options, || {
        let mut phases = Phases::new(options, pipeline::row_count() + 4);
        phases.start("read");
        let package = Package::open(input)?;
        let rules = Rules::read(&options.rules)?;
        plan::check_paths(&package, output, options, &rules)?;
        let signer = plan::signer(&package, options)?;
        let mut app = load::load(&package, rules, options)?;
        let originals = Originals::new(&app.program);
        let mut summary = Summary {
            min_api: app.program.min_api,
            warnings: app.rules.warnings.clone(),
            was_minified: !plan::map_ids(&app.program).is_empty(),
            mapping: plan::mapping_path(output, options, &app.rules).filter(|_| app.has_mapping),
            ..Summary::default()
        };
        let dex_bytes = load::input_dex(&app.program).iter().map(|(_, bytes)| bytes.len() as u64).sum();
        summary.before = sizes(&app.program, package.size(), dex_bytes, package.packed_dex_size());

        app.driver.ledger = options.report.as_ref().map(|_| Ledger::new(&app.program));
        let outcome = catch_unwind(AssertUnwindSafe(|| pipeline::run(&mut app, &mut |name| phases.start(name))));
        outcome.map_err(|_| {
            let pass = phases.current();
            Error::internal(format!("internal error in {pass}. Nothing was written; --disable {pass} turns it off"))
        })??;
        (summary.passes, summary.last_rewrite) = (pipeline::summarise(&app.driver), app.driver.last_rewrite());
        let edited = app.bodies.iter().filter(|body| body.edited).count();
        let listings = shaking::report(&mut app, &mut summary);
        phases.start("lower");
        let codes = lower::lower_all(&mut app, options, &mut summary)?;
        phases.start("assemble");
        let (mut changes, mapping) = write::output(&package, &mut app, &codes, &originals, options, &mut summary)?;
        changes.signer = signer;
        phases.start("write");
        let (bytes, written) = package.build(&changes)?;

        summary.warnings.extend(written.stale_entries.iter().filter_map(|name| write::stale_entry_warning(name)));
        summary.signature = match changes.signer.as_ref().zip(written.signed_with) {
            Some((key, schemes)) => Signature::Signed { alias: key.alias().to_owned(), schemes: schemes.describe() },
            None if package.manifest().is_some() => Signature::Unsigned,
            None => Signature::NotApplicable,
        };
        summary.after = Sizes { file_bytes: written.size, packed_dex_bytes: written.packed_dex_size, ..summary.before };
        if !summary.kept_input_dex {
            let dex_bytes = changes.dex.iter().map(|file| file.bytes.len() as u64).sum();
            summary.after = sizes(&app.program, written.size, dex_bytes, written.packed_dex_size);
            let optimised = (edited, codes.iter().flatten().count());
            summary.shares = Shares::new(&summary, optimised, originals.count_renamed(&app.program));
        }
        let name = input.file_name().unwrap_or_default().to_string_lossy();
        let report = options.report.as_ref().map(|path| {
            let report = Report::new(&name, &app, &codes, &originals, &mut summary);
            let is_page = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("html") || it == "htm");
            if is_page { report.html(&app, &originals) } else { report.json() }
        });
        let report = report.transpose()?;
        // OUT comes last: whoever sees it can count on the rest.
        let files = [
            summary.mapping.as_deref().zip(mapping.as_ref().map(String::as_bytes)),
            options.report.as_deref().zip(report.as_deref()),
            Some((output, &bytes[..])),
        ];
        let listings = listings.iter().map(|(path, text)| (path.as_path(), text.as_bytes()));
        write_atomically(&listings.chain(files.into_iter().flatten()).collect::<Vec<_>>())?;
        summary.timings = phases.finish();
        // Freeing it all takes a noticeable time, which the caller need not wait for.
        std::thread::spawn(move || drop((app, codes)));
        Ok(summary)
    })
}

/// The SSA of a method, as lifted and after the passes.
#[derive(Clone, Debug)]
pub struct MethodIr {
    pub before: String,
    /// `None` if the method is gone.
    pub after: Option<String>,
}

/// The SSA of each method that `name` matches: `a.B.run`, or `a.B.run(int,java.lang.String)` for one overload.
pub fn method_ir(input: &Path, name: &str, options: &Options) -> Result<Vec<MethodIr>> {
    in_pool(options, || {
        let mut app = load::open(input, options)?;
        let is_named = |&method: &MethodId| {
            let full = app.program.method_name(method);
            let rest = full.split_once(' ').and_then(|(_, qualified)| qualified.strip_prefix(name));
            app.program[method].code.is_some() && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('('))
        };
        let methods: Vec<MethodId> = app.program.app_methods().filter(is_named).collect();
        if methods.is_empty() {
            return Err(Error::in_file(input, format!("no method with code is called {name}; write it as a.B.run")));
        }
        let print = |program: &Program, body| text::print_body(program, body);
        let mut lifted = crate::ir::Bodies::default();
        lifted.lift(&app.program, &methods)?;
        let before = |&method: &MethodId| {
            lifted.get(method).map_or("; ART rejects this method\n".into(), |body| print(&app.program, body))
        };
        let before: Vec<String> = methods.iter().map(before).collect();
        pipeline::run(&mut app, &mut |_| {})?;
        let after =
            methods.iter().map(|&method| app.bodies.get(method).map(|body| text::print_body(&app.program, body)));
        Ok(before.into_iter().zip(after).map(|(before, after)| MethodIr { before, after }).collect())
    })
}

fn in_pool<T: Send>(options: &Options, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(options.bisect.map(|_| 1).or(options.threads).unwrap_or(0)).build();
    pool.map_err(|cause| Error::input(format!("cannot start threads: {cause}")))?.install(work)
}

fn sizes(program: &Program, file_bytes: u64, dex_bytes: u64, packed_dex_bytes: u64) -> Sizes {
    let (classes, fields, methods) =
        (program.app_classes.len(), program.app_fields().count(), program.app_methods().count());
    Sizes { file_bytes, dex_bytes, packed_dex_bytes, classes, fields, methods }
}
