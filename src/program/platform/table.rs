//! The embedded table, searched in place. `lab/platform-table` writes it.
//!
//! All is little-endian, and a string is a 3-byte offset into `strings`.
//!
//! ```text
//! header   u32 each: API level, and the sizes of the next three sections
//! index    per class, sorted by descriptor: descriptor, 3-byte offset into bodies
//! bodies   u16 flags, u8 since, u8 interfaces, u16 fields, u16 methods; superclass, interfaces;
//!          per member: name, descriptor, u16 flags, u8 since
//! hidden   sorted CRC-32s of the descriptors of other classes on the boot class path
//! strings  each ends in a zero; the first is empty
//! ```

use std::borrow::Cow;

use super::{ApiClass, ApiMember};

static BYTES: &[u8] = include_bytes!("api.bin");

pub(super) struct Table {
    pub level: u32,
    index: &'static [[u8; 6]],
    bodies: &'static [u8],
    hidden: &'static [[u8; 4]],
    strings: &'static [u8],
}

/// Takes a number of `width` bytes from the front.
fn take(bytes: &mut &[u8], width: usize) -> usize {
    let (number, rest) = bytes.split_at(width);
    *bytes = rest;
    number.iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte))
}

impl Table {
    pub fn embedded() -> Table {
        let mut rest = BYTES;
        let [level, index, bodies, hidden] = [(); 4].map(|()| take(&mut rest, 4));
        let (index, rest) = rest.split_at(index);
        let (bodies, rest) = rest.split_at(bodies);
        let (hidden, strings) = rest.split_at(hidden);
        Table { level: level as u32, index: index.as_chunks().0, bodies, hidden: hidden.as_chunks().0, strings }
    }

    pub fn class(&self, descriptor: &[u8]) -> Option<ApiClass<'static>> {
        let mut entry = &self.find(descriptor)?[..];
        let descriptor = self.take_string(&mut entry);
        let body = &mut &self.bodies[take(&mut entry, 3)..];
        let [flags, since, interfaces, fields, methods] = [2, 1, 1, 2, 2].map(|width| take(body, width));
        Some(ApiClass {
            descriptor,
            flags: flags as u32,
            since: since as u8,
            superclass: Some(self.take_string(body)).filter(|name| !name.is_empty()),
            interfaces: (0..interfaces).map(|_| self.take_string(body)).collect(),
            fields: (0..fields).map(|_| self.take_member(body)).collect(),
            methods: (0..methods).map(|_| self.take_member(body)).collect(),
        })
    }

    pub fn holds(&self, descriptor: &[u8]) -> bool {
        let hash = libdeflater::crc32(descriptor);
        self.find(descriptor).is_some() || self.hidden.binary_search_by_key(&hash, |h| u32::from_le_bytes(*h)).is_ok()
    }

    fn find(&self, descriptor: &[u8]) -> Option<&'static [u8; 6]> {
        let found = self.index.binary_search_by(|entry| (*self.take_string(&mut &entry[..])).cmp(descriptor));
        found.ok().map(|at| &self.index[at])
    }

    fn take_string(&self, bytes: &mut &[u8]) -> Cow<'static, [u8]> {
        let text = &self.strings[take(bytes, 3)..];
        Cow::Borrowed(&text[..memchr::memchr(0, text).unwrap_or(text.len())])
    }

    fn take_member(&self, bytes: &mut &[u8]) -> ApiMember<'static> {
        let (name, descriptor) = (self.take_string(bytes), self.take_string(bytes));
        ApiMember { name, descriptor, flags: take(bytes, 2) as u32, since: take(bytes, 1) as u8 }
    }
}
