//! Visits everything outside the dex that can spell the name of a class or member.

use std::sync::atomic::{AtomicU64, Ordering};

use libdeflater::Decompressor;
use rayon::prelude::*;

use super::{DEX_MAGIC, Package, archive, in_order};
use crate::Result;

/// Archives nested deeper than this count as packed.
const MAX_NESTING: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PayloadKind {
    /// A dex file that the runtime does not load by itself.
    Dex,
    /// An ELF library or executable.
    Native,
    /// `resources.arsc` or `resources.pb`, which also name every resource.
    ResourceTable,
    /// Kotlin's descriptions of modules and built-in types, and the class file of its debug agent for the JVM.
    KotlinMetadata,
    /// A picture, sound, video or font.
    Media,
    /// Compressed or encrypted in a way that we cannot open, so it may hide any name.
    Packed,
    /// Text, compiled XML or other data.
    Plain,
}

/// The content of an entry, or of a file within it.
pub struct Payload<'a> {
    /// The entry's name; `outer.zip!inner` for a file in a nested archive.
    pub name: &'a str,
    pub kind: PayloadKind,
    pub bytes: &'a [u8],
}

impl Package {
    /// Calls `visit` in parallel on every installed entry but the loaded dex, with nested archives
    /// and gzip opened, and returns what it found in entry order.
    pub fn scan<T: Send>(&self, visit: impl Fn(Payload) -> Option<T> + Sync) -> Result<Vec<T>> {
        let scanner = Scanner { visit, unpacked: AtomicU64::new(0), limit: archive::unpack_limit(self.bytes.len()) };
        let found = in_order(self.installed_entries().into_par_iter().map(|entry| {
            let mut found = Vec::new();
            scanner.open(entry.name(), &self.content(entry)?, 0, &mut found);
            Ok(found)
        }))?;
        if scanner.unpacked.into_inner() > scanner.limit {
            return Err(self.error("looks like a zip bomb: its nested archives unpack to more than the limit"));
        }
        Ok(found.into_iter().flatten().collect())
    }
}

struct Scanner<F> {
    visit: F,
    /// The bytes taken from nested archives so far.
    unpacked: AtomicU64,
    limit: u64,
}

impl<T, F: Fn(Payload) -> Option<T>> Scanner<F> {
    fn open(&self, name: &str, bytes: &[u8], depth: usize, found: &mut Vec<T>) {
        let opened = match bytes {
            [b'P', b'K', 3, 4, ..] => depth < MAX_NESTING && self.open_zip(name, bytes, depth, found).is_some(),
            [0x1f, 0x8b, 8, ..] => depth < MAX_NESTING && self.open_gzip(name, bytes, depth, found).is_some(),
            _ => return found.extend((self.visit)(Payload { name, kind: classify(name, bytes), bytes })),
        };
        if !opened {
            found.extend((self.visit)(Payload { name, kind: PayloadKind::Packed, bytes }));
        }
    }

    fn open_zip(&self, name: &str, bytes: &[u8], depth: usize, found: &mut Vec<T>) -> Option<()> {
        /// Counted for each entry, so that a great many empty ones reach the limit too.
        const ENTRY_COST: u64 = 256;
        for entry in archive::read_directory(bytes).ok()? {
            self.spend(entry.header.size + ENTRY_COST)?;
            self.open(&format!("{name}!{}", entry.name()), &entry.read(bytes).ok()?, depth + 1, found);
        }
        Some(())
    }

    fn open_gzip(&self, name: &str, bytes: &[u8], depth: usize, found: &mut Vec<T>) -> Option<()> {
        let size = u64::from(u32::from_le_bytes(*bytes.last_chunk()?));
        if size > archive::MAX_ENTRY_SIZE.min(bytes.len() as u64 * archive::MAX_DEFLATE_RATIO) {
            return None;
        }
        self.spend(size)?;
        let mut content = vec![0; size as usize];
        let inflated = Decompressor::new().gzip_decompress(bytes, &mut content).ok()?;
        // Only the first member was read; the trailer is the last one's.
        let trailer = [libdeflater::crc32(&content).to_le_bytes(), (inflated as u32).to_le_bytes()].concat();
        bytes.ends_with(&trailer).then(|| self.open(name, &content, depth + 1, found))
    }

    fn spend(&self, size: u64) -> Option<()> {
        (self.unpacked.fetch_add(size, Ordering::Relaxed) + size <= self.limit).then_some(())
    }
}

/// Offsets and magic numbers.
type Signatures = &'static [(usize, &'static [u8])];

const MEDIA: Signatures = &[
    (0, b"\x89PNG"),
    (0, b"\xff\xd8\xff"),
    (0, b"GIF8"),
    (0, b"RIFF"),
    (4, b"ftyp"),
    (0, b"OggS"),
    (0, b"ID3"),
    (0, b"\xff\xfb"),
    (0, b"\xff\xf3"),
    (0, b"\xff\xf1"),
    (0, b"fLaC"),
    (0, b"MThd"),
    (0, b"#!AMR"),
    (0, b"\x1a\x45\xdf\xa3"),
    (0, b"wOFF"),
    (0, b"wOF2"),
    (0, b"OTTO"),
    (0, b"\0\x01\0\0\0"),
    (0, b"\xabKTX"),
    (0, b"PKM "),
    (0, b"\x13\xab\xa1\x5c"),
];

/// xz, 7z, Zstandard, bzip2, LZ4, and the containers of .NET assemblies and Unity assets.
const PACKED: Signatures = &[
    (0, b"\xfd7zXZ\0"),
    (0, b"7z\xbc\xaf"),
    (0, b"\x28\xb5\x2f\xfd"),
    (4, b"1AY&SY"),
    (0, b"\x04\x22\x4d\x18"),
    (0, b"XALZ"),
    (0, b"XABA"),
    (0, b"UnityFS"),
];

fn classify(name: &str, bytes: &[u8]) -> PayloadKind {
    let is = |signatures: Signatures| {
        signatures.iter().any(|&(at, magic)| bytes.get(at..).is_some_and(|rest| rest.starts_with(magic)))
    };
    let ends_with = |ends: &[&str]| ends.iter().any(|end| name.ends_with(end));
    if bytes.starts_with(DEX_MAGIC) {
        PayloadKind::Dex
    } else if is(PACKED) || (name.contains("libassemblies.") && name.ends_with(".blob.so")) {
        PayloadKind::Packed
    } else if bytes.starts_with(b"\x7fELF") {
        PayloadKind::Native
    } else if ends_with(&["resources.arsc", "/resources.pb"]) {
        PayloadKind::ResourceTable
    } else if ends_with(&[".kotlin_module", ".kotlin_builtins", ".kotlin_metadata", "DebugProbesKt.bin"]) {
        PayloadKind::KotlinMetadata
    } else if is(MEDIA) {
        PayloadKind::Media
    } else if looks_random(bytes) {
        PayloadKind::Packed
    } else {
        PayloadKind::Plain
    }
}

/// Whether the bytes are spread as evenly as compressed or encrypted ones are.
fn looks_random(bytes: &[u8]) -> bool {
    /// Keys and digests are shorter than this, and code is longer.
    const MIN_SIZE: usize = 2048;
    const SAMPLE_SIZE: usize = 1 << 20;
    let sample = &bytes[..bytes.len().min(SAMPLE_SIZE)];
    let mut counts = [0u64; 256];
    sample.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
    // Two bytes of uniform data are equal one time in 256; of text, about one time in 15.
    let equal_pairs: u64 = counts.iter().map(|count| count * count).sum();
    sample.len() >= MIN_SIZE && equal_pairs * 180 < (sample.len() as u64).pow(2)
}
