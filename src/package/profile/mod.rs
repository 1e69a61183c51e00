//! Baseline profiles, which tell the device what to compile ahead of time.
//!
//! A profile holds indices into dex files and their checksums, so it is void for any other dex.

mod format;

use std::collections::{BTreeMap, BTreeSet};

use bitflags::bitflags;

use super::{DexEntry, Package, layout};
use crate::Result;
use format::{Line, read_profile, write_metadata, write_profile};

bitflags! {
    /// When a method runs.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Usage: u8 {
        const HOT = 1;
        const STARTUP = 2;
        const POST_STARTUP = 4;
    }
}

/// What a profile says of one dex file, by that file's indices.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DexProfile {
    pub methods: BTreeMap<u16, Usage>,
    /// The classes that are loaded at start-up, as type indices.
    pub types: BTreeSet<u16>,
}

impl DexProfile {
    fn is_empty(&self) -> bool {
        self.methods.is_empty() && self.types.is_empty()
    }
}

impl Package {
    /// The baseline profile of each of [`Self::dex_files`], or `None` if no profile matches them.
    pub fn profile(&self) -> Result<Option<Vec<DexProfile>>> {
        let mut profiles = vec![DexProfile::default(); self.dex_entries().count()];
        for (_, lines) in self.profile_files()? {
            for (dex, _, line) in self.matching(&lines) {
                for (&method, &usage) in &line.profile.methods {
                    *profiles[dex].methods.entry(method).or_default() |= usage;
                }
                profiles[dex].types.extend(&line.profile.types);
            }
        }
        Ok(profiles.iter().any(|profile| !profile.is_empty()).then_some(profiles))
    }

    /// New content for each profile entry, given the profile of each of `dex`.
    pub(super) fn rewrite_profiles(&self, dex: &[DexEntry], profiles: &[DexProfile]) -> Result<Vec<(String, Vec<u8>)>> {
        let mut files = Vec::new();
        for (name, old_lines) in self.profile_files()? {
            let mut lines: Vec<(Line, &[u8])> = Vec::new();
            for module in 0..self.modules.len() {
                // Keys are file names, perhaps after the name of an APK.
                let old = self.matching(&old_lines).find(|&(_, owner, _)| owner == module);
                let prefix = old.map_or("", |(_, _, line)| &line.key[..line.key.rfind("classes").unwrap_or(0)]);
                let files = dex.iter().zip(profiles).filter(|(file, _)| file.module == module);
                for (number, (file, profile)) in files.enumerate() {
                    let key = format!("{prefix}{}", layout::dex_file_name(number));
                    if !profile.is_empty() && lines.iter().all(|(line, _)| line.key != key) {
                        let checksum = libdeflater::crc32(&file.bytes);
                        lines.push((Line { key, checksum, profile: profile.clone() }, &file.bytes));
                    }
                }
            }
            lines.truncate(u8::MAX.into());
            if !lines.is_empty() {
                files.push((name.to_owned(), write_profile(&lines)?));
                files.push((format!("{name}m"), write_metadata(&lines)?));
            }
        }
        Ok(files)
    }

    fn profile_files(&self) -> Result<Vec<(&str, Vec<Line>)>> {
        let is_profile = |name: &str| name.ends_with(".prof") && layout::describes_dex(self.kind, name);
        let entries = self.entries.iter().filter(|entry| is_profile(entry.name()));
        entries
            .map(|entry| match read_profile(&self.content(entry)?) {
                Ok(lines) => Ok((entry.name(), lines)),
                Err(error) => Err(self.error_in(entry, error)),
            })
            .collect()
    }

    /// The lines that match a dex file by checksum, each after that file's index and module.
    fn matching<'a>(&'a self, lines: &'a [Line]) -> impl Iterator<Item = (usize, usize, &'a Line)> {
        self.dex_entries().enumerate().filter_map(|(dex, (module, entry))| {
            Some((dex, module, lines.iter().find(|line| line.checksum == entry.header.crc)?))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::format::{METADATA_HEADER, deflate};
    use super::*;
    use crate::package::Output;
    use crate::package::tests::{demo, open, zip_of};

    const ENTRY: &str = "assets/dexopt/baseline.prof";

    fn app(dex: &[u8], profile: &[u8]) -> Package {
        open(zip_of(&[("classes.dex", dex), (ENTRY, profile)])).unwrap()
    }

    /// Hot methods 1 (with an inline cache) and 3, start-up method 3, post-start-up method 0, types 2 and 5.
    fn profile_for(dex: &[u8]) -> Vec<u8> {
        let header = [&[11, 0, 2, 0, 15, 0, 0, 0], &libdeflater::crc32(dex).to_le_bytes()[..], &[4, 0, 0, 0]].concat();
        let data = [1, 0, 1, 0, 9, 0, 1, 0, 1, 7, 0, 2, 0, 0, 0, 2, 0, 3, 0, 0b0001_1000];
        [&b"pro\x00010\0\x01"[..], &deflate(&[&header, &b"classes.dex"[..], &data].concat())].concat()
    }

    #[test]
    fn methods_that_the_dex_lacks_are_dropped() {
        let dex = demo("app.aab").dex_files().unwrap().swap_remove(0);
        let package = app(&dex.bytes, &profile_for(&dex.bytes));
        let profile =
            |at: &[u16]| DexProfile { methods: at.iter().map(|&at| (at, Usage::all())).collect(), types: [].into() };
        let output = Output { dex: vec![dex], profile: Some(vec![profile(&[1, 60_000])]), ..Output::default() };
        assert_eq!(open(package.build(&output).unwrap().0).unwrap().profile().unwrap(), Some(vec![profile(&[1])]));
    }

    #[test]
    fn a_profile_is_read_and_rewritten_for_new_dex() {
        let dex = demo("app.aab").dex_files().unwrap();
        let package = app(&dex[1].bytes, &profile_for(&dex[1].bytes));
        let profile = package.profile().unwrap();
        let methods = [(0, Usage::POST_STARTUP), (1, Usage::HOT), (3, Usage::HOT | Usage::STARTUP)];
        assert_eq!(profile, Some(vec![DexProfile { methods: methods.into(), types: [2, 5].into() }]));

        let output = Output { dex: dex[..1].to_vec(), profile: profile.clone(), ..Output::default() };
        let (bytes, written) = package.build(&output).unwrap();
        let rewritten = open(bytes).unwrap();
        assert_eq!((rewritten.profile().unwrap(), written.stale_entries), (profile, Vec::new()));
        assert!(rewritten.read("assets/dexopt/baseline.profm").unwrap().unwrap().starts_with(METADATA_HEADER));
    }

    #[test]
    fn a_profile_of_other_dex_is_ignored_and_a_damaged_one_is_refused() {
        let profile = profile_for(b"dex\n1");
        assert_eq!(app(b"dex\n2", &profile).profile().unwrap(), None);
        for size in 0..profile.len() {
            let message = app(b"dex\n1", &profile[..size]).profile().unwrap_err().to_string();
            assert!(message.contains(ENTRY), "{message}");
        }
    }
}
