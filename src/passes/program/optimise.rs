//! Runs the method passes on every body.

use crate::Result;
use crate::passes::App;

pub fn run(app: &mut App) -> Result<usize> {
    app.analyse(false)?;
    Ok(app.rewrite_bodies(|body, facts, driver| usize::from(driver.optimise(body, facts))))
}
