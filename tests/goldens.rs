//! Runs each `testdata/passes/PASS/*.ir`, and compares what its passes change with the part below `--- expect`.
//!
//! `REFRESH=1 cargo test --test goldens` rewrites that part. `src/golden.rs` describes the header.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

const DIVIDER: &str = "--- expect\n";

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().unwrap().map(|entry| entry.unwrap().path())
}

fn check(path: &Path) -> Result<(), String> {
    let text = std::fs::read_to_string(path).map_err(|error| error.to_string())?;
    let (source, expected) = text.split_once(DIVIDER).unwrap_or((&text, ""));
    let actual = std::panic::catch_unwind(|| shrinker::golden::run(source).map_err(|error| error.to_string()));
    match actual.map_err(|_| "it panics")?? {
        actual if actual == expected => Ok(()),
        actual if std::env::var_os("REFRESH").is_some() => {
            std::fs::write(path, [source, DIVIDER, &actual].concat()).map_err(|error| error.to_string())
        }
        actual => Err(format!("it now gives\n{actual}")),
    }
}

#[test]
fn passes_change_what_their_goldens_say() {
    let folders = children(&Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/passes"));
    let mut files: Vec<PathBuf> = folders.flat_map(|folder| children(&folder)).collect();
    files.sort();
    let fault = |path: &PathBuf| check(path).err().map(|fault| format!("{}: {fault}", path.display()));
    let faults: Vec<String> = files.par_iter().filter_map(fault).collect();
    assert!(!files.is_empty());
    assert!(faults.is_empty(), "{}\nIf that is right: REFRESH=1 cargo test --test goldens", faults.join("\n"));
}
