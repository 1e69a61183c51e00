//! The grammar of the command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::error::{ContextKind, ErrorKind};
use clap::{Args, CommandFactory, Parser, Subcommand, ValueHint};
use shrinker::Options;

const EXAMPLES: &str = "\
Examples:
  shrinker app.apk -o out.apk                    remove and optimise, with no rules
  shrinker app.aab -o out.aab --rename           also shorten names, and write out.mapping.txt
  shrinker app.apk -o out.apk --keystore my.jks  also sign
  shrinker why app.apk com.example.Thing         the chain that keeps a class";

/// Makes an Android app's code smaller and faster, safely, with no keep rules.
#[derive(Parser)]
#[command(name = "shrinker", version, after_help = EXAMPLES, arg_required_else_help = true)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(override_usage = "shrinker [OPTIONS] <APP> -o <OUT>\n       shrinker <COMMAND>")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// An .apk, .aab or .dex, or a .jar or .zip of dex files
    #[arg(required = true)]
    pub app: Option<PathBuf>,
    /// Where to write the result, which is of the same kind; may be APP itself
    #[arg(short, long, value_name = "OUT", required = true)]
    pub output: Option<PathBuf>,
    /// Write an R8-format mapping [default: beside OUT, if one is needed]
    #[arg(long, value_name = "FILE")]
    pub mapping: Option<PathBuf>,
    /// Write a report: a page if FILE ends in .html, JSON otherwise
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// Print warnings and errors only
    #[arg(short, long)]
    pub quiet: bool,
    /// Print how long each phase took
    #[arg(long)]
    pub timings: bool,
    #[command(flatten)]
    pub job: Job,
    #[command(flatten)]
    pub signing: Signing,
}

#[derive(Subcommand)]
pub enum Command {
    /// Print the chain that keeps a class or member
    Why {
        /// The app before shrinking
        app: PathBuf,
        /// Such as a.B, 'a.B$Inner', a.B.run, or 'a.B.run(int,java.lang.String)' for one overload
        item: String,
        #[command(flatten)]
        job: Job,
    },
    /// Print a method's SSA before and after the passes
    Ir {
        /// The app before shrinking
        app: PathBuf,
        /// Such as a.B.run, or 'a.B.run(int,java.lang.String)' for one overload
        method: String,
        #[command(flatten)]
        job: Job,
    },
    /// Turn a stack trace back into the source's names and lines
    Retrace {
        /// The mapping that was written with the app that crashed
        mapping: PathBuf,
        /// Any text with stack traces in it, such as logcat's [default: standard input]
        trace: Option<PathBuf>,
    },
    /// List the passes
    Passes,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// What bears on how the app is analysed and optimised.
#[derive(Args)]
pub struct Job {
    /// Shorten every name that reflection cannot reach
    #[arg(long)]
    rename: bool,
    /// ProGuard rules; repeatable
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
    /// The rules name all that reflection reaches, as R8 assumes; renames too
    #[arg(long)]
    complete_rules: bool,
    /// A test APK or split that runs with APP; repeatable
    #[arg(long, value_name = "FILE")]
    used_by: Vec<PathBuf>,
    /// A library that the device provides (.jar, .apk or .dex), beside the embedded platform API; repeatable
    #[arg(long, value_name = "FILE")]
    lib: Vec<PathBuf>,
    /// The oldest API level to run on [default: the manifest's]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    min_api: Option<u32>,
    /// The mapping of an APP that is already minified, to compose with
    #[arg(long, value_name = "FILE")]
    input_mapping: Option<PathBuf>,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Turn passes off by name; "all" leaves only reading and writing
    #[arg(long, value_name = "PASS,...", value_delimiter = ',', help_heading = "Finding a fault")]
    disable: Vec<String>,
    /// Leave matching classes as they are, such as 'com.example.**'; repeatable
    #[arg(long, value_name = "PATTERN", help_heading = "Finding a fault")]
    skip: Vec<String>,
    /// Make only the first N rewrites, and print the last
    #[arg(long, value_name = "N", help_heading = "Finding a fault")]
    bisect: Option<usize>,
}

#[derive(Args)]
#[command(next_help_heading = "Signing")]
pub struct Signing {
    /// Sign with a key from this JKS or PKCS#12 keystore
    #[arg(long, alias = "ks", value_name = "FILE")]
    pub keystore: Option<PathBuf>,
    /// The key to use, if there are several
    #[arg(long, value_name = "ALIAS", requires = "keystore")]
    pub ks_key_alias: Option<String>,
    /// The keystore's password: pass:TEXT, env:NAME, file:PATH or stdin [default: ask]
    #[arg(long, value_name = "SOURCE", requires = "keystore", value_hint = ValueHint::Other)]
    pub ks_pass: Option<String>,
    /// The key's password, in the same forms [default: the keystore's, or else ask]
    #[arg(long, value_name = "SOURCE", requires = "keystore", value_hint = ValueHint::Other)]
    pub key_pass: Option<String>,
}

impl Arguments {
    /// Exits after `--help` or a mistake.
    pub fn read() -> Self {
        Self::try_parse().unwrap_or_else(|error| match (error.kind(), error.get(ContextKind::InvalidSubcommand)) {
            // clap takes any word after APP for a command, and would complain that the two conflict.
            (ErrorKind::ArgumentConflict, Some(word)) => {
                let word = word.to_string();
                let message = format!("unexpected argument {word:?}; OUT needs -o, and a command must come first");
                Self::command().error(ErrorKind::UnknownArgument, message).exit()
            }
            _ => error.exit(),
        })
    }
}

impl Job {
    pub fn into_options(self) -> Options {
        let mut options = Options::default();
        options.rename = self.rename;
        options.rules = self.rules;
        options.complete_rules = self.complete_rules;
        options.used_by = self.used_by;
        options.libraries = self.lib;
        options.min_api = self.min_api;
        options.input_mapping = self.input_mapping;
        options.threads = self.threads.map(NonZeroUsize::get);
        options.disabled_passes = self.disable;
        options.skip = self.skip;
        options.bisect = self.bisect;
        options.no_fallback = std::env::var_os("SHRINKER_NO_FALLBACK").is_some();
        options.check_everything = std::env::var_os("SHRINKER_CHECK").is_some();
        options
    }
}
