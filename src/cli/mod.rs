//! The command line. Results go to standard output; the summary, warnings and progress to standard error.

mod arguments;
mod keys;
mod summary;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arguments::{Arguments, Command};
use clap::CommandFactory;
use indicatif::{ProgressBar, ProgressStyle};
use shrinker::mapping::{Mapping, Retracer};
use shrinker::{Error, ErrorKind, Result};

/// What a shell reports for a process that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

pub fn main() -> ExitCode {
    let mut arguments = Arguments::read();
    let result = match arguments.command.take() {
        None => shrink(arguments),
        Some(Command::Ir { app, method, job }) => ir(&app, &method, &job.into_options()),
        Some(Command::Why { app, item, job }) => why(&app, &item, &job.into_options()),
        Some(Command::Retrace { mapping, trace }) => retrace(&mapping, trace.as_deref()),
        Some(Command::Passes) => passes(),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "shrinker", &mut script);
            print(&String::from_utf8_lossy(&script))
        }
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    say(&format!("error: {error}\n"));
    ExitCode::from(if error.kind() == ErrorKind::Usage { 2 } else { 1 })
}

fn shrink(arguments: Arguments) -> Result<()> {
    let (Some(app), Some(out)) = (&arguments.app, &arguments.output) else { unreachable!("clap requires both") };
    let mut options = arguments.job.into_options();
    options.signer = keys::signer(&arguments.signing)?;
    options.debug_keystore = keys::debug_keystore();
    (options.mapping, options.report) = (arguments.mapping, arguments.report);
    // This fails, rightly, if whoever started us has the signals ignored.
    let _ = ctrlc::try_set_handler(|| shrinker::discard_unfinished_and_exit(INTERRUPTED));

    let bar = if arguments.quiet { ProgressBar::hidden() } else { ProgressBar::no_length() };
    bar.set_style(ProgressStyle::with_template("{spinner} {bar:30} {elapsed} {msg}").map_err(Error::internal)?);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
        let bar = bar.clone();
        options.progress = Some(Arc::new(move |phase, done, total| {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
            bar.set_message(phase.to_owned());
        }));
    }
    let start = Instant::now();
    let result = shrinker::shrink(app, out, &options);
    bar.finish_and_clear();
    let result = result?;
    print(&result.printed)?;
    if options.complete_rules && options.rules.is_empty() {
        say("warning: --complete-rules was given no --rules, so what only reflection reaches is removed or renamed\n");
    }
    say(&summary::warnings(&result));
    if !arguments.quiet {
        say(&summary::describe(&result, app, out, start.elapsed()));
    }
    if arguments.timings {
        say(&summary::timings(&result));
    }
    if options.bisect.is_some() {
        say(&format!("Last rewrite: {}\n", result.last_rewrite.as_deref().unwrap_or("none")));
    }
    Ok(())
}

fn ir(app: &Path, method: &str, options: &shrinker::Options) -> Result<()> {
    let describe = |ir: shrinker::MethodIr| {
        let after = ir.after.as_deref().unwrap_or("; removed, inlined everywhere or left as it was\n");
        format!("; before\n{}\n; after\n{after}", ir.before)
    };
    print(&shrinker::method_ir(app, method, options)?.into_iter().map(describe).collect::<Vec<_>>().join("\n"))
}

fn why(app: &Path, item: &str, options: &shrinker::Options) -> Result<()> {
    let chains = shrinker::why(app, item, options)?;
    print(&chains.iter().map(|chain| chain.join("\n  because ") + "\n").collect::<Vec<_>>().join("\n"))
}

fn passes() -> Result<()> {
    let passes = shrinker::passes();
    let width = passes.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    print(&passes.iter().map(|(name, about)| format!("{name:width$}  {about}\n")).collect::<String>())
}

/// Line by line, so that it can follow `adb logcat`.
fn retrace(mapping: &Path, trace: Option<&Path>) -> Result<()> {
    let mapping = Mapping::open_filled(mapping)?;
    let unreadable = |cause| Error::in_file(trace.unwrap_or(Path::new("standard input")), cause);
    let input: Box<dyn BufRead> = match trace.filter(|&path| path != Path::new("-")) {
        Some(path) => Box::new(BufReader::new(File::open(path).map_err(unreadable)?)),
        None => Box::new(io::stdin().lock()),
    };
    let mut retracer = Retracer::new(&mapping);
    for line in input.split(b'\n') {
        let line = line.map_err(unreadable)?;
        if line.starts_with(b"\xff\xfe") {
            return Err(unreadable(io::Error::other("it is UTF-16, as PowerShell's `>` writes; save it as UTF-8")));
        }
        let text = String::from_utf8_lossy(&line);
        for line in text.trim_start_matches('\u{feff}').trim_end_matches('\r').split('\r') {
            print(&retracer.line(line)?)?;
        }
    }
    Ok(())
}

/// Names come from the input, and must not be able to drive the terminal.
fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\t' => safe.push(character),
            _ if character.is_control() => safe.extend(character.escape_default()),
            _ => safe.push(character),
        }
    }
    safe
}

fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(printable(text).as_bytes()) {
        // The reader, such as `head`, has all that it wants.
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => std::process::exit(0),
        result => result.map_err(|cause| Error::input(format_args!("standard output: {cause}"))),
    }
}

/// There is nowhere to report a failure of this.
fn say(text: &str) {
    let _ = io::stderr().write_all(printable(text).as_bytes());
}
