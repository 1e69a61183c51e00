//! What a caller can ask for.

use std::path::PathBuf;
use std::sync::Arc;

use crate::Signer;

/// Told the name of each phase as it starts, how many are done, and how many there are.
pub type Progress = Arc<dyn Fn(&str, usize, usize) + Send + Sync>;

/// The defaults are safe for any app.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// Files of ProGuard rules.
    pub rules: Vec<PathBuf>,
    /// The rules name all that reflection reaches, as R8 assumes.
    pub complete_rules: bool,
    /// Shorten every name that reflection cannot reach.
    pub rename: bool,
    /// Where to write the mapping. By default it goes beside the output, if one is needed.
    pub mapping: Option<PathBuf>,
    /// The mapping of an input that is already minified.
    pub input_mapping: Option<PathBuf>,
    /// Where to write a report.
    pub report: Option<PathBuf>,
    pub signer: Option<Signer>,
    /// Without a `signer`, an input that this keystore's debug key signed is signed with it again.
    pub debug_keystore: Option<PathBuf>,
    /// Test APKs and splits that run with the app.
    pub used_by: Vec<PathBuf>,
    /// Libraries that the device provides, beside the embedded platform API.
    pub libraries: Vec<PathBuf>,
    /// By default the manifest's, or else the least that the input's dex version allows.
    pub min_api: Option<u32>,
    /// Names of passes, or `all`.
    pub disabled_passes: Vec<String>,
    /// Classes to leave as they are, as ProGuard patterns.
    pub skip: Vec<String>,
    /// Make only this many rewrites.
    pub bisect: Option<usize>,
    /// By default one for each core.
    pub threads: Option<usize>,
    /// Verify the SSA after every pass, and prove every register allocation. Slow.
    pub check_everything: bool,
    /// Write our own code even where the input's is smaller, to measure it.
    pub no_fallback: bool,
    pub progress: Option<Progress>,
}
