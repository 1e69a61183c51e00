//! The command line.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
struct Arguments {
    app: PathBuf,
    #[arg(short)]
    output: Option<PathBuf>,
    #[arg(long)]
    ir: Option<String>,
    #[arg(long)]
    rules: Vec<PathBuf>,
    #[arg(long)]
    complete_rules: bool,
    #[arg(long)]
    min_api: Option<u32>,
    #[arg(long, value_delimiter = ',')]
    disable: Vec<String>,
    #[arg(long)]
    bisect: Option<usize>,
    #[arg(long)]
    threads: Option<usize>,
    #[arg(long)]
    report: Option<PathBuf>,
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let arguments = Arguments::parse();
    let mut options = shrinker::Options::default();
    (options.rules, options.complete_rules, options.min_api) =
        (arguments.rules, arguments.complete_rules, arguments.min_api);
    (options.disabled_passes, options.bisect, options.threads) =
        (arguments.disable, arguments.bisect, arguments.threads);
    options.no_fallback = std::env::var_os("SHRINKER_NO_FALLBACK").is_some();
    options.check_everything = std::env::var_os("SHRINKER_CHECK").is_some();
    if let Some(name) = arguments.ir {
        for ir in shrinker::method_ir(&arguments.app, &name, &options)? {
            println!("{}\n{}", ir.before, ir.after.unwrap_or_default());
        }
    }
    if let Some(output) = arguments.output {
        let summary = shrinker::shrink(&arguments.app, &output, &options)?;
        eprintln!("{summary:?}");
        if let Some(report) = arguments.report {
            std::fs::write(report, serde_json::to_vec(&summary)?)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
