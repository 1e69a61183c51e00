//! What a run did.

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

pub use crate::analysis::liveness::Cost;

#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Sizes {
    pub file_bytes: u64,
    pub dex_bytes: u64,
    /// What the dex takes up in the package.
    pub packed_dex_bytes: u64,
    pub classes: usize,
    pub fields: usize,
    pub methods: usize,
}

/// Each from 0 to 1.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Shares {
    /// Of the input's dex bytes.
    pub removed: f64,
    /// Of the output's methods with code: those that a pass rewrote.
    pub optimised: f64,
    /// Of the output's classes, fields and methods together, constructors aside.
    pub renamed: f64,
    pub renamed_classes: f64,
    pub renamed_fields: f64,
    pub renamed_methods: f64,
}

impl Shares {
    /// Each count is a part and its whole.
    pub(crate) fn new(summary: &Summary, optimised: (usize, usize), renamed: [(usize, usize); 3]) -> Self {
        let share = |(part, whole): (usize, usize)| part as f64 / whole.max(1) as f64;
        let (before, after) = (summary.before.dex_bytes as usize, summary.after.dex_bytes as usize);
        let [renamed_classes, renamed_fields, renamed_methods] = renamed.map(share);
        let renamed = share(renamed.iter().fold((0, 0), |sum, count| (sum.0 + count.0, sum.1 + count.1)));
        let (removed, optimised) = (share((before.saturating_sub(after), before)), share(optimised));
        Self { removed, optimised, renamed, renamed_classes, renamed_fields, renamed_methods }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(tag = "state", rename_all = "kebab-case")]
pub enum Signature {
    /// The output is not something that is installed.
    #[default]
    NotApplicable,
    Unsigned,
    Signed {
        alias: String,
        schemes: &'static str,
    },
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PassSummary {
    pub name: &'static str,
    pub rewrites: usize,
    /// An estimate of the dex bytes, made only for a report. Code that a pass leaves unused counts for `shake`.
    pub saved_bytes: i64,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Timing {
    pub phase: &'static str,
    pub wall: Duration,
    /// Of the whole process, as is the peak so far.
    pub cpu: Duration,
    pub peak_memory_bytes: u64,
}

#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Summary {
    pub before: Sizes,
    pub after: Sizes,
    pub shares: Shares,
    pub min_api: u32,
    /// R8 made the input.
    pub was_minified: bool,
    pub signature: Signature,
    /// Where the mapping was written.
    #[serde(skip)]
    pub mapping: Option<PathBuf>,
    /// The passes that ran.
    pub passes: Vec<PassSummary>,
    /// Methods that ART rejects, and that were written as they came.
    pub copied_methods: usize,
    /// The input's dex was smaller than ours, and is what the output holds.
    pub kept_input_dex: bool,
    /// The last rewrite that bisecting allowed.
    pub last_rewrite: Option<String>,
    /// The reflective calls that neither data flow nor a rule explains, costliest first.
    pub unexplained: Vec<Cost>,
    /// The rules, files and reflective calls that keep the most, costliest first.
    pub causes: Vec<Cost>,
    /// The file and line of each keep rule that matched nothing.
    pub unmatched_rules: Vec<String>,
    /// What rules such as `-printusage` ask to have on standard output.
    #[serde(skip)]
    pub printed: String,
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub timings: Vec<Timing>,
}
