//! One run from input file to output file.

mod load;
mod lower;
mod phases;

use std::path::Path;

use crate::codegen::{assemble, lines};
use crate::ir::text;
use crate::package::{DexEntry, Output, Package};
use crate::program::{MethodId, Program};
use crate::{Error, Options, Result, Sizes, Summary, pipeline};
use phases::Phases;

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
        let mut app = load::load(&package, options)?;
        let mut summary =
            Summary { min_api: app.program.min_api, warnings: app.rules.warnings.clone(), ..Summary::default() };
        let input_dex = load::input_dex(&app.program);
        let dex_bytes = input_dex.iter().map(|(_, bytes)| bytes.len() as u64).sum();
        summary.before = sizes(&app.program, package.size(), dex_bytes, package.packed_dex_size());

        pipeline::run(&mut app, &mut |name| phases.start(name))?;
        (summary.passes, summary.last_rewrite) = (pipeline::summarise(&app.driver), app.driver.last_rewrite());
        phases.start("lower");
        let codes = lower::lower_all(&mut app, options, &mut summary)?;
        phases.start("assemble");
        let program = &app.program;
        let files = assemble::assemble(program, &codes, &|method, code, offsets| {
            lines::input_lines(program, method, code, offsets)
        })?;
        phases.start("write");
        let entry = |module: u32, bytes| DexEntry { name: String::new(), module: module as usize, bytes };
        let mut dex: Vec<DexEntry> = files.into_iter().map(|file| entry(file.module, file.bytes)).collect();
        let size = |dex: &[DexEntry]| dex.iter().map(|entry| entry.bytes.len() as u64).sum::<u64>();
        summary.kept_input_dex = size(&dex) > dex_bytes && !options.no_fallback && !app.driver.rules_changed_code();
        if summary.kept_input_dex {
            dex = input_dex.into_iter().map(|(module, bytes)| entry(module, bytes.to_vec())).collect();
        }
        let dex_bytes = size(&dex);
        let written = package.write(output, &Output { dex, ..Output::default() })?;
        summary.after = match summary.kept_input_dex {
            true => Sizes { file_bytes: written.size, packed_dex_bytes: written.packed_dex_size, ..summary.before },
            false => sizes(program, written.size, dex_bytes, written.packed_dex_size),
        };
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
        let mut app = load::load(&Package::open(input)?, options)?;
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
