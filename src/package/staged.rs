//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempPath;

use crate::{Error, Result};

/// Every temporary file that exists. They are made and renamed only under this lock.
static UNFINISHED: Mutex<Vec<TempPath>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<TempPath>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Deletes all temporary files and ends the process. For a handler of Ctrl-C.
pub fn discard_unfinished_and_exit(status: i32) -> ! {
    let mut files = unfinished();
    files.clear();
    std::process::exit(status)
}

/// Writes each file beside its destination, and renames them all once the last is complete.
pub fn write_atomically(files: &[(&Path, &[u8])]) -> Result<()> {
    let failed = |path, cause| Error::in_file(path, format_args!("cannot write: {cause}"));
    let mut staged = Vec::new();
    for &(path, bytes) in files {
        staged.extend(Staged::new(path, bytes).map_err(|cause| failed(path, cause))?.map(|file| (path, file)));
    }
    let mut unfinished = unfinished();
    let renamed = staged.iter().try_for_each(|(path, file)| match file.take_from(&mut unfinished) {
        Some(temporary) => temporary.persist(&file.destination).map_err(|cause| failed(path, cause.error)),
        None => Ok(()),
    });
    drop(unfinished);
    renamed
}

/// A temporary file, deleted on drop unless it was taken.
struct Staged {
    temporary: PathBuf,
    destination: PathBuf,
}

impl Staged {
    /// Returns `None` for a device or pipe, which is written in place and must not be replaced.
    fn new(path: &Path, bytes: &[u8]) -> io::Result<Option<Self>> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return fs::write(path, bytes).map(|()| None);
        }
        // Write through a symbolic link, not over it.
        let destination = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = destination.parent().unwrap_or(&destination);
        let (mut file, staged) = {
            let mut unfinished = unfinished();
            let made = tempfile::Builder::new().prefix(".shrinker-").make_in(folder, |path| File::create_new(path))?;
            let (file, temporary) = made.into_parts();
            let staged = Self { temporary: temporary.to_path_buf(), destination };
            unfinished.push(temporary);
            (file, staged)
        };
        file.write_all(bytes)?;
        file.sync_data()?;
        if let Some(existing) = existing {
            file.set_permissions(existing.permissions())?;
        }
        Ok(Some(staged))
    }

    fn take_from(&self, unfinished: &mut Vec<TempPath>) -> Option<TempPath> {
        let index = unfinished.iter().position(|path| **path == *self.temporary)?;
        Some(unfinished.swap_remove(index))
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        self.take_from(&mut unfinished());
    }
}
