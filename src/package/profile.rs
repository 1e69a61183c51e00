//! Baseline profiles, which tell the device what to compile ahead of time: `baseline.prof` in
//! version 010 and `baseline.profm` in version 002, as AndroidX's `ProfileTranscoder` reads them.
//!
//! A profile holds indices into dex files and their checksums, so it is void for any other dex.

use std::collections::{BTreeMap, BTreeSet};

use bitflags::bitflags;
use libdeflater::{Compressor, Decompressor};

use super::archive::MAX_DEFLATE_RATIO;
use super::bytes::{Put, Reader};
use super::{DexEntry, Package, layout};
use crate::{Error, Result};

const PROFILE_MAGIC: &[u8] = b"pro\0";
const PROFILE_VERSION: &[u8] = b"010\0";
const METADATA_HEADER: &[u8] = b"prm\x00002\0";
const MAX_BODY_SIZE: u64 = 256 << 20;

bitflags! {
    /// When a method runs.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Usage: u8 {
        const HOT = 1;
        const STARTUP = 2;
        const POST_STARTUP = 4;
    }
}

/// The flags that a profile keeps as bitmaps, in their order.
const BITMAP_FLAGS: [Usage; 2] = [Usage::STARTUP, Usage::POST_STARTUP];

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

/// A dex file's part of a profile.
struct Line {
    key: String,
    checksum: u32,
    profile: DexProfile,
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

/// A version that the profile installer cannot read either has no lines.
fn read_profile(bytes: &[u8]) -> Result<Vec<Line>> {
    let mut reader = Reader(bytes);
    if reader.take(4)? != PROFILE_MAGIC {
        return Err(Error::input("not a baseline profile"));
    } else if reader.take(4)? != PROFILE_VERSION {
        return Ok(Vec::new());
    }
    let count = reader.u8()?;
    let body = inflate(reader)?;
    let mut body = Reader(&body);
    let mut headers = Vec::new();
    for _ in 0..count {
        let (key_size, type_count) = (body.u16()?, body.u16()?);
        let (hot_size, checksum, method_count) = (body.u32()?, body.u32()?, body.u32()?);
        let key = String::from_utf8_lossy(body.take(key_size.into())?).into_owned();
        headers.push((key, checksum, hot_size as usize, type_count, method_count as usize));
    }
    let lines = headers.into_iter().map(|(key, checksum, hot_size, type_count, method_count)| {
        Ok(Line { key, checksum, profile: read_line(&mut body, hot_size, type_count, method_count)? })
    });
    lines.collect()
}

fn read_line(body: &mut Reader, hot_size: usize, type_count: u16, method_count: usize) -> Result<DexProfile> {
    let mut profile = DexProfile::default();
    let (mut hot, mut method) = (Reader(body.take(hot_size)?), 0u16);
    while !hot.is_empty() {
        method = method.wrapping_add(hot.u16()?);
        profile.methods.insert(method, Usage::HOT);
        (0..hot.u16()?).try_for_each(|_| skip_inline_cache(&mut hot))?;
    }
    let mut index = 0u16;
    for _ in 0..type_count {
        index = index.wrapping_add(body.u16()?);
        profile.types.insert(index);
    }
    let bitmap = body.take((BITMAP_FLAGS.len() * method_count).div_ceil(8))?;
    for (plane, flag) in BITMAP_FLAGS.into_iter().enumerate() {
        for (method, bit) in (0..=u16::MAX).zip(plane * method_count..(plane + 1) * method_count) {
            if bitmap[bit / 8] >> (bit % 8) & 1 != 0 {
                *profile.methods.entry(method).or_default() |= flag;
            }
        }
    }
    Ok(profile)
}

/// Inline caches are tied to the old code's offsets, and the installer drops them too.
fn skip_inline_cache(reader: &mut Reader) -> Result<()> {
    const MISSING_TYPES: u8 = 6;
    const MEGAMORPHIC: u8 = 7;
    let (_pc, dex_count) = (reader.u16()?, reader.u8()?);
    if !matches!(dex_count, MISSING_TYPES | MEGAMORPHIC) {
        for _ in 0..dex_count {
            let [_dex, class_count] = reader.array()?;
            reader.take(2 * usize::from(class_count))?;
        }
    }
    Ok(())
}

fn write_profile(lines: &[(Line, &[u8])]) -> Result<Vec<u8>> {
    let (mut headers, mut data) = (Vec::new(), Vec::new());
    for (Line { key, checksum, profile }, dex) in lines {
        let method_count = table(dex, METHOD_IDS)?.0 as usize;
        let methods = profile.methods.iter().filter(|(at, _)| usize::from(**at) < method_count);
        let with = |flag| methods.clone().filter(move |(_, usage)| usage.contains(flag)).map(|(&at, _)| at);
        headers.put_u16(key.len() as u16);
        headers.put_u16(profile.types.len() as u16);
        headers.put_u32(4 * with(Usage::HOT).count() as u32);
        headers.put_u32(*checksum);
        headers.put_u32(method_count as u32);
        headers.extend(key.as_bytes());
        // The upper half is the number of inline caches.
        deltas(with(Usage::HOT)).for_each(|delta| data.put_u32(delta.into()));
        deltas(profile.types.iter().copied()).for_each(|delta| data.put_u16(delta));
        let mut bitmap = vec![0; (BITMAP_FLAGS.len() * method_count).div_ceil(8)];
        for (plane, flag) in BITMAP_FLAGS.into_iter().enumerate() {
            for bit in with(flag).map(|method| plane * method_count + usize::from(method)) {
                bitmap[bit / 8] |= 1 << (bit % 8);
            }
        }
        data.extend(bitmap);
    }
    Ok([PROFILE_MAGIC, PROFILE_VERSION, &[lines.len() as u8], &deflate(&[headers, data].concat())].concat())
}

/// What Android 7 and 12 need besides: classes by definition index, and the number of types.
fn write_metadata(lines: &[(Line, &[u8])]) -> Result<Vec<u8>> {
    const CLASS_DEF_SIZE: usize = 32;
    let mut body = Vec::new();
    for (index, (Line { key, profile, .. }, dex)) in lines.iter().enumerate() {
        let (count, offset) = table(dex, CLASS_DEFS)?;
        let definitions = Reader::at(dex, offset as usize)?.take(count as usize * CLASS_DEF_SIZE)?;
        let is_startup =
            |definition: &[u8]| profile.types.contains(&u16::from_le_bytes([definition[0], definition[1]]));
        let definitions = (0..=u16::MAX).zip(definitions.chunks(CLASS_DEF_SIZE));
        let classes: Vec<u16> = definitions.filter(|(_, it)| is_startup(it)).map(|(at, _)| at).collect();
        body.put_u16(index as u16);
        body.put_u16(key.len() as u16);
        body.extend(key.as_bytes());
        body.put_u32(table(dex, TYPE_IDS)?.0);
        body.put_u16(classes.len() as u16);
        deltas(classes.into_iter()).for_each(|delta| body.put_u16(delta));
    }
    Ok([METADATA_HEADER, &(lines.len() as u16).to_le_bytes(), &deflate(&body)].concat())
}

/// Where a dex header has the size and offset of each table.
const TYPE_IDS: usize = 0x40;
const METHOD_IDS: usize = 0x58;
const CLASS_DEFS: usize = 0x60;

fn table(dex: &[u8], field: usize) -> Result<(u32, u32)> {
    let mut header = Reader::at(dex, field)?;
    Ok((header.u32()?, header.u32()?))
}

fn deltas(ascending: impl Iterator<Item = u16>) -> impl Iterator<Item = u16> {
    ascending.scan(0, |previous, value| Some(value - std::mem::replace(previous, value)))
}

/// Both sizes, then zlib.
fn deflate(body: &[u8]) -> Vec<u8> {
    let mut compressor = Compressor::default();
    let mut packed = vec![0; compressor.zlib_compress_bound(body.len())];
    let size = compressor.zlib_compress(body, &mut packed).expect("the buffer has the size of the bound");
    [&(body.len() as u32).to_le_bytes(), &(size as u32).to_le_bytes(), &packed[..size]].concat()
}

fn inflate(mut reader: Reader) -> Result<Vec<u8>> {
    let damaged = || Error::input("damaged: it does not inflate to its stated size");
    let (size, packed_size) = (reader.u32()?, reader.u32()?);
    let packed = reader.take(packed_size as usize)?;
    if u64::from(size) > MAX_BODY_SIZE.min(u64::from(packed_size) * MAX_DEFLATE_RATIO) {
        return Err(damaged());
    }
    let mut body = vec![0; size as usize];
    let inflated = Decompressor::new().zlib_decompress(packed, &mut body).map_err(|_| damaged())?;
    (inflated == body.len()).then_some(body).ok_or_else(damaged)
}

#[cfg(test)]
mod tests {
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
