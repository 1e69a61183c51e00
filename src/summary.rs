//! What a run did.

use std::time::Duration;

use serde::Serialize;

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

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PassSummary {
    pub name: &'static str,
    pub rewrites: usize,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Timing {
    pub phase: &'static str,
    pub wall: Duration,
}

#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Summary {
    pub before: Sizes,
    pub after: Sizes,
    pub min_api: u32,
    /// The passes that ran.
    pub passes: Vec<PassSummary>,
    /// Methods that ART rejects, and that were written as they came.
    pub copied_methods: usize,
    /// The input's dex was smaller than ours, and is what the output holds.
    pub kept_input_dex: bool,
    /// The last rewrite that bisecting allowed.
    pub last_rewrite: Option<String>,
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub timings: Vec<Timing>,
}
