//! Zip archives in memory. The `zip` crate finds the entries and libdeflate packs and unpacks them.

mod write;

use std::borrow::Cow;
use std::io::Cursor;
use std::ops::Range;

use libdeflater::{CompressionLvl, Compressor, Decompressor};
use rustc_hash::FxHashSet;
use zip::{CompressionMethod, ZipArchive};

pub(super) use write::{Sections, lay_out};

use super::bytes::Reader;
use crate::{Error, Result};

/// The most that one entry may unpack to.
pub(super) const MAX_ENTRY_SIZE: u64 = 2 << 30;
/// An archive may unpack to this much, or to `MAX_RATIO` times its own size if that is more.
const ALWAYS_ALLOWED_SIZE: u64 = 1 << 30;
const MAX_RATIO: u64 = 20;
/// Deflate cannot do better than this, so a greater claim is refused before anything is allocated.
pub(super) const MAX_DEFLATE_RATIO: u64 = 1032;

/// How many bytes may be unpacked from `packed_size` bytes before we call them a zip bomb.
pub(super) fn unpack_limit(packed_size: usize) -> u64 {
    ALWAYS_ALLOWED_SIZE.max(packed_size as u64 * MAX_RATIO)
}

/// What the central directory says of an entry.
#[derive(Clone)]
pub(super) struct Header {
    pub name: String,
    /// The name as the input spelled it, where that is not UTF-8.
    legacy_name: Option<Vec<u8>>,
    pub deflated: bool,
    pub size: u64,
    pub crc: u32,
    /// MS-DOS time and date.
    modified: (u16, u16),
}

/// The time that the Android Gradle plugin gives every entry: 1981-01-01 01:01:02.
const FIXED_TIME: (u16, u16) = (0x0821, 0x0221);

/// An entry of an archive that was read.
pub(super) struct Entry {
    pub header: Header,
    data: Range<usize>,
}

impl Entry {
    pub fn name(&self) -> &str {
        &self.header.name
    }

    pub fn packed<'a>(&self, archive: &'a [u8]) -> Packed<'a> {
        Packed { header: self.header.clone(), data: Cow::Borrowed(&archive[self.data.clone()]) }
    }

    pub fn packed_size(&self) -> usize {
        self.data.len()
    }

    /// The offset in the archive after its data.
    pub fn end(&self) -> usize {
        self.data.end
    }

    pub fn read<'a>(&self, archive: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        unpack(&self.header, &archive[self.data.clone()])
    }
}

/// An entry that is ready to be written.
pub(super) struct Packed<'a> {
    pub header: Header,
    pub data: Cow<'a, [u8]>,
}

impl<'a> Packed<'a> {
    pub fn new(name: String, content: impl Into<Cow<'a, [u8]>>, deflated: bool) -> Self {
        let content = content.into();
        let (size, crc) = (content.len() as u64, libdeflater::crc32(&content));
        let header = Header { name, legacy_name: None, deflated, size, crc, modified: FIXED_TIME };
        Self { header, data: if deflated { Cow::Owned(deflate(&content)) } else { content } }
    }

    pub fn content(&self) -> Result<Cow<'_, [u8]>> {
        unpack(&self.header, &self.data)
    }

    pub fn rename(&mut self, name: &str) {
        self.header.name = name.to_owned();
        self.header.legacy_name = None;
    }
}

pub fn deflate(content: &[u8]) -> Vec<u8> {
    let mut compressor = Compressor::new(CompressionLvl::default());
    let mut packed = vec![0; compressor.deflate_compress_bound(content.len())];
    let size = compressor.deflate_compress(content, &mut packed).expect("the buffer has the size of the bound");
    packed.truncate(size);
    packed
}

fn unpack<'a>(header: &Header, data: &'a [u8]) -> Result<Cow<'a, [u8]>> {
    let damaged = |cause| Error::input(format_args!("{} is damaged: {cause}", header.name));
    let content = if header.deflated && !data.is_empty() {
        let mut content = vec![0; header.size as usize];
        match Decompressor::new().deflate_decompress(data, &mut content) {
            Ok(size) if size == content.len() => Cow::Owned(content),
            _ => return Err(damaged("it does not inflate to its stated size")),
        }
    } else {
        Cow::Borrowed(data)
    };
    if libdeflater::crc32(&content) != header.crc {
        return Err(damaged("its checksum is wrong"));
    }
    Ok(content)
}

/// The `zip` crate tells only that there is one.
fn repeated_name<'a>(mut directory: Reader<'a>) -> Result<&'a [u8]> {
    let mut names = FxHashSet::default();
    loop {
        let mut sizes = Reader::at(directory.take(46)?, 28)?;
        let name = directory.take(sizes.u16()?.into())?;
        if !names.insert(name) {
            return Ok(name);
        }
        directory.take(usize::from(sizes.u16()?) + usize::from(sizes.u16()?))?;
    }
}

/// Lists the entries of an archive in the order of its directory.
pub(super) fn read_directory(bytes: &[u8]) -> Result<Vec<Entry>> {
    let damaged = |cause| Error::input(format_args!("truncated or damaged zip archive ({cause})"));
    let mut zip = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    if zip.has_duplicate_names() {
        let name = String::from_utf8_lossy(repeated_name(Reader::at(bytes, zip.central_directory_start() as usize)?)?);
        return Err(Error::input(format_args!("two entries have the same name, {name}, which Android refuses")));
    }
    let mut entries = Vec::with_capacity(zip.len());
    let mut total_size = 0;
    for index in 0..zip.len() {
        let file = zip.by_index_raw(index).map_err(damaged)?;
        let name = String::from_utf8_lossy(file.name_raw()).into_owned();
        let refuse = |cause: &str| Err(Error::input(format_args!("{name} {cause}")));
        let deflated = file.compression() == CompressionMethod::DEFLATE;
        let (size, packed_size) = (file.size(), file.compressed_size());
        let start = file.data_start().unwrap_or(u64::MAX);
        if file.encrypted() {
            return refuse("is encrypted");
        } else if !deflated && file.compression() != CompressionMethod::STORE {
            return refuse("is neither stored nor deflated, so Android cannot read it");
        } else if start.saturating_add(packed_size) > bytes.len() as u64 {
            return refuse("is damaged: it ends beyond the archive");
        } else if size > MAX_ENTRY_SIZE {
            return refuse("unpacks to more than the limit of 2 GiB");
        } else if deflated && size > packed_size * MAX_DEFLATE_RATIO || !deflated && size != packed_size {
            return refuse("is damaged: its stated sizes disagree");
        }
        total_size += size;
        let legacy_name = (name.as_bytes() != file.name_raw()).then(|| file.name_raw().to_vec());
        let modified = file.last_modified().map_or(FIXED_TIME, |time| (time.timepart(), time.datepart()));
        let header = Header { name, legacy_name, deflated, size, crc: file.crc32(), modified };
        entries.push(Entry { header, data: start as usize..(start + packed_size) as usize });
    }
    if total_size > unpack_limit(bytes.len()) {
        return Err(Error::input(format_args!(
            "looks like a zip bomb: it unpacks to more than 1 GiB and more than {MAX_RATIO} times its size"
        )));
    }
    if entries.iter().map(Entry::packed_size).sum::<usize>() > bytes.len() {
        return Err(Error::input("looks like a zip bomb: its entries overlap"));
    }
    Ok(entries)
}
