//! Writes entries that are already deflated, aligned as Android needs. The `zip` crate's writer
//! takes neither deflated bytes nor a signing block before the central directory.

use super::{Header, Packed};
use crate::dex::Put;

const ALIGNMENT: usize = 4;
/// Stored native libraries are mapped straight from the APK, on devices with pages of up to 16 KB.
const LIBRARY_ALIGNMENT: usize = 16 * 1024;
const LOCAL_HEADER_SIZE: usize = 30;
/// The extra field that apksigner pads with: id, size, alignment, then zeros.
const ALIGNMENT_FIELD: u16 = 0xd935;
const ALIGNMENT_FIELD_SIZE: usize = 6;
const ZIP64_FIELD: u16 = 1;
const ZIP64_VERSION: u16 = 45;
const DEFLATE_VERSION: u16 = 20;
const UTF8_NAME: u16 = 1 << 11;

/// An archive before its end record is written, so that a signing block can still be put in.
pub(in crate::package) struct Sections {
    pub entries: Vec<u8>,
    pub directory: Vec<u8>,
    count: usize,
}

/// Lays `entries` out in order. Stored ones are aligned if `align`.
pub(in crate::package) fn lay_out(entries: &[Packed], align: bool) -> Sections {
    let capacity = entries.iter().map(|entry| entry.data.len() + 2 * entry.header.name.len() + 100).sum::<usize>();
    let mut out = Vec::with_capacity(capacity + 4 * LIBRARY_ALIGNMENT);
    let mut directory = Vec::new();
    for entry in entries {
        let (name, offset) = (entry.header.raw_name(), out.len());
        let padding = match align && !entry.header.deflated {
            true => alignment_field(&entry.header.name, offset + LOCAL_HEADER_SIZE + name.len()),
            false => Vec::new(),
        };
        out.extend(b"PK\x03\x04");
        put_common_fields(&mut out, entry, DEFLATE_VERSION, &padding);
        out.extend(name);
        out.extend(padding);
        out.extend_from_slice(&entry.data);
        put_directory_record(&mut directory, entry, offset as u64);
    }
    Sections { entries: out, directory, count: entries.len() }
}

fn alignment_field(name: &str, position: usize) -> Vec<u8> {
    let alignment = if name.ends_with(".so") { LIBRARY_ALIGNMENT } else { ALIGNMENT };
    let mut field = Vec::new();
    if !position.is_multiple_of(alignment) {
        let size = (position + ALIGNMENT_FIELD_SIZE).next_multiple_of(alignment) - position;
        field.put_u16(ALIGNMENT_FIELD);
        field.put_u16(size as u16 - 4);
        field.put_u16(alignment as u16);
        field.resize(size, 0);
    }
    field
}

/// The run of fields that a local header and a directory record share.
fn put_common_fields(out: &mut Vec<u8>, entry: &Packed, version: u16, extra: &[u8]) {
    let header = &entry.header;
    out.put_u16(version);
    out.put_u16(if header.name.is_ascii() || header.legacy_name.is_some() { 0 } else { UTF8_NAME });
    out.put_u16(if header.deflated { 8 } else { 0 });
    out.put_u16(header.modified.0);
    out.put_u16(header.modified.1);
    out.put_u32(header.crc);
    // `MAX_ENTRY_SIZE` keeps both sizes within 32 bits.
    out.put_u32(entry.data.len() as u32);
    out.put_u32(header.size as u32);
    out.put_u16(header.raw_name().len() as u16);
    out.put_u16(extra.len() as u16);
}

fn put_directory_record(out: &mut Vec<u8>, entry: &Packed, offset: u64) {
    let mut extra = Vec::new();
    if offset >= u32::MAX.into() {
        extra.put_u16(ZIP64_FIELD);
        extra.put_u16(8);
        extra.put_u64(offset);
    }
    let version = if extra.is_empty() { DEFLATE_VERSION } else { ZIP64_VERSION };
    out.extend(b"PK\x01\x02");
    out.put_u16(version);
    put_common_fields(out, entry, version, &extra);
    out.extend([0; 10]); // comment length, disk, attributes
    out.put_u32(saturate(offset));
    out.extend(entry.header.raw_name());
    out.extend(extra);
}

fn saturate(value: u64) -> u32 {
    value.try_into().unwrap_or(u32::MAX)
}

impl Header {
    pub fn raw_name(&self) -> &[u8] {
        self.legacy_name.as_deref().unwrap_or(self.name.as_bytes())
    }
}

impl Sections {
    pub fn needs_zip64(&self) -> bool {
        self.count > u16::MAX.into() || (self.entries.len() + self.directory.len()) as u64 >= u32::MAX.into()
    }

    /// What follows the directory, if that starts right after `entries`.
    pub fn end_record(&self) -> Vec<u8> {
        let (start, size) = (self.entries.len() as u64, self.directory.len() as u64);
        let mut out = Vec::new();
        if self.needs_zip64() {
            out.extend(b"PK\x06\x06");
            out.put_u64(44); // the size of the rest of this record
            out.put_u16(ZIP64_VERSION);
            out.put_u16(ZIP64_VERSION);
            out.put_u64(0); // disk numbers
            for value in [self.count as u64, self.count as u64, size, start] {
                out.put_u64(value);
            }
            out.extend(b"PK\x06\x07");
            out.put_u32(0);
            out.put_u64(start + size);
            out.put_u32(1); // disk count
        }
        let count = self.count.try_into().unwrap_or(u16::MAX);
        out.extend(b"PK\x05\x06");
        out.put_u32(0); // disk numbers
        out.put_u16(count);
        out.put_u16(count);
        out.put_u32(saturate(size));
        out.put_u32(saturate(start));
        out.put_u16(0); // comment length
        out
    }

    pub fn finish(self) -> Vec<u8> {
        let end = self.end_record();
        let mut out = self.entries;
        out.extend(self.directory);
        out.extend(end);
        out
    }
}
