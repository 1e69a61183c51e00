//! What tree shaking has to tell the user.

use std::path::{Path, PathBuf};

use super::{in_pool, load};
use crate::passes::App;
use crate::passes::program::shake;
use crate::rules::Destination;
use crate::{Error, Options, Result, Summary};

const CAUSES_LISTED: usize = 200;

/// For each class or member that `item` names (`a.B`, `a.B.run` or `a.B.run(int)`), the chain that keeps it: each
/// line holds because of the next, and the last is a root. What nothing keeps gets one line that says so.
pub fn why(input: &Path, item: &str, options: &Options) -> Result<Vec<Vec<String>>> {
    in_pool(options, || {
        let chains = shake::why(&mut load::open(input, options)?, item)?;
        if chains.is_empty() {
            return Err(Error::in_file(
                input,
                format!("no class or member is called {item}; write it as a.B or a.B.run"),
            ));
        }
        Ok(chains)
    })
}

/// Returns the listings that rules want in files.
pub fn report(app: &mut App, summary: &mut Summary) -> Vec<(PathBuf, String)> {
    summary.unexplained = std::mem::take(&mut app.shaking.unexplained);
    summary.causes = app.shaking.causes.drain(..).take(CAUSES_LISTED).collect();
    summary.unmatched_rules = std::mem::take(&mut app.shaking.unmatched_rules);
    summary.warnings.append(&mut app.shaking.warnings);
    let mut files = Vec::new();
    for (destination, text) in app.shaking.listings.drain(..) {
        match destination {
            Destination::Stdout => summary.printed.push_str(&text),
            Destination::File(path) => files.push((path, text)),
        }
    }
    files
}
