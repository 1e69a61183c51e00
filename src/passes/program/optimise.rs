//! Runs the method passes on the bodies that they have not seen as they are.

use crate::Result;
use crate::passes::App;

pub fn run(app: &mut App) -> Result<usize> {
    app.analyse(false)?;
    Ok(app.rewrite_bodies(|body, facts, driver| usize::from(body.is_dirty && driver.optimise(body, facts))))
}
