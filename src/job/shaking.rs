//! What tree shaking has to tell the user.

use std::path::Path;

use super::{in_pool, load};
use crate::package::{Package, write_atomically};
use crate::passes::App;
use crate::passes::program::shake;
use crate::rules::Destination;
use crate::{Error, Options, Result, Summary};

const CAUSES_LISTED: usize = 200;

/// For each class or member that `item` names (`a.B`, `a.B.run` or `a.B.run(int)`), the chain that keeps it: each
/// line holds because of the next, and the last is a root. What nothing keeps gets one line that says so.
pub fn why(input: &Path, item: &str, options: &Options) -> Result<Vec<Vec<String>>> {
    in_pool(options, || {
        let chains = shake::why(&mut load::load(&Package::open(input)?, options)?, item)?;
        if chains.is_empty() {
            return Err(Error::in_file(
                input,
                format!("no class or member is called {item}; write it as a.B or a.B.run"),
            ));
        }
        Ok(chains)
    })
}

/// Writes the listings that rules ask for.
pub fn report(app: &mut App, summary: &mut Summary) -> Result<()> {
    summary.unexplained = std::mem::take(&mut app.shaking.unexplained);
    summary.causes = app.shaking.causes.drain(..).take(CAUSES_LISTED).collect();
    summary.unmatched_rules = std::mem::take(&mut app.shaking.unmatched_rules);
    summary.warnings.append(&mut app.shaking.warnings);
    for (destination, text) in &app.shaking.listings {
        match destination {
            Destination::Stdout => summary.printed.push_str(text),
            Destination::File(path) => write_atomically(&[(path, text.as_bytes())])?,
        }
    }
    Ok(())
}
