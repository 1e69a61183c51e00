//! What `--report` writes: JSON for programs, or one self-contained page for people.

mod packages;
mod passes;
mod reasons;

use base64ct::{Base64, Encoding};
use serde::Serialize;

use crate::codegen::assemble::Codes;
use crate::package::deflate;
use crate::passes::App;
use crate::program::Originals;
use crate::{Error, Result, Summary};
use packages::PackageSize;
use passes::SunkAllocation;

/// Raised when a field goes or changes its meaning, but not when one is added.
const FORMAT_VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Report<'a> {
    format_version: u32,
    /// The input's file name.
    app: &'a str,
    #[serde(flatten)]
    summary: &'a Summary,
    packages: Vec<PackageSize>,
    sunk_allocations: Vec<SunkAllocation>,
}

impl<'a> Report<'a> {
    pub fn new(name: &'a str, app: &App, codes: &Codes, originals: &Originals, summary: &'a mut Summary) -> Self {
        let entries = app.driver.ledger.as_ref().filter(|_| !summary.kept_input_dex).map(|ledger| ledger.entries());
        entries.iter().for_each(|entries| passes::share_savings(entries, summary));
        let sunk_allocations = entries.map_or_else(Vec::new, |it| passes::sunk_allocations(app, &it, originals));
        let packages = packages::sizes(app, codes, originals, summary);
        Self { format_version: FORMAT_VERSION, app: name, summary, packages, sunk_allocations }
    }

    pub fn json(&self) -> Result<Vec<u8>> {
        serde_json::to_vec_pretty(self).map_err(Error::internal)
    }

    /// The data goes in as Base64, so no name in it can be taken for markup. The reasons are most of it, and the
    /// page unpacks them only for the first search.
    pub fn html(&self, app: &App, originals: &Originals) -> Result<Vec<u8>> {
        let reasons = app.shaking.live.as_ref().map(|live| reasons::Reasons::new(&app.program, originals, live));
        let embed = |id: &str, json: serde_json::Result<Vec<u8>>| {
            let packed = Base64::encode_string(&deflate(&json.map_err(Error::internal)?));
            Ok::<_, Error>(format!("<script type=\"text/plain\" id=\"{id}\">{packed}</script>\n"))
        };
        let parts = [
            include_str!("page.html"),
            concat!("<style>\n", include_str!("page.css"), "</style>\n"),
            &embed("report-data", serde_json::to_vec(self))?,
            &embed("reasons-data", serde_json::to_vec(&reasons.unwrap_or_default()))?,
            concat!("<script type=\"module\">\n", include_str!("page.js"), "</script>\n"),
        ];
        Ok(parts.concat().into_bytes())
    }
}
