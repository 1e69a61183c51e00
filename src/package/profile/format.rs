//! `baseline.prof` in version 010 and `baseline.profm` in version 002, as AndroidX's `ProfileTranscoder` reads them.

use libdeflater::{Compressor, Decompressor};

use super::{DexProfile, Usage};
use crate::dex::Put;
use crate::package::archive::MAX_DEFLATE_RATIO;
use crate::package::bytes::Reader;
use crate::{Error, Result};

const PROFILE_MAGIC: &[u8] = b"pro\0";
const PROFILE_VERSION: &[u8] = b"010\0";
pub const METADATA_HEADER: &[u8] = b"prm\x00002\0";
const MAX_BODY_SIZE: u64 = 256 << 20;
/// The flags that a profile keeps as bitmaps, in their order.
const BITMAP_FLAGS: [Usage; 2] = [Usage::STARTUP, Usage::POST_STARTUP];

/// A dex file's part of a profile.
pub struct Line {
    pub key: String,
    pub checksum: u32,
    pub profile: DexProfile,
}

/// A version that the profile installer cannot read either has no lines.
pub fn read_profile(bytes: &[u8]) -> Result<Vec<Line>> {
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

pub fn write_profile(lines: &[(Line, &[u8])]) -> Result<Vec<u8>> {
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
pub fn write_metadata(lines: &[(Line, &[u8])]) -> Result<Vec<u8>> {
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
pub fn deflate(body: &[u8]) -> Vec<u8> {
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
