//! An APK's binary XML and `resources.arsc`, both made of the chunks of androidfw's `ResourceTypes.h`.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Attribute, Element, Value};
use crate::package::bytes::Reader;
use crate::{Error, Result};

const STRING_POOL: u16 = 0x0001;
const START_ELEMENT: u16 = 0x0102;
const END_ELEMENT: u16 = 0x0103;
const TEXT: u16 = 0x0104;
const RESOURCE_MAP: u16 = 0x0180;
const CHUNK_HEADER_SIZE: usize = 8;
const ATTRIBUTE_SIZE: usize = 20;

struct Chunk<'a> {
    kind: u16,
    /// The whole chunk, header included.
    bytes: &'a [u8],
    body: Reader<'a>,
}

fn next_chunk<'a>(reader: &mut Reader<'a>) -> Result<Chunk<'a>> {
    let mut header = *reader;
    let (kind, header_size, size) = (header.u16()?, usize::from(header.u16()?), header.u32()?);
    if header_size < CHUNK_HEADER_SIZE {
        return Err(Error::input("damaged: a chunk's header is too short"));
    }
    let bytes = reader.take(size as usize)?;
    Ok(Chunk { kind, bytes, body: Reader::at(bytes, header_size)? })
}

pub(super) fn is_xml(bytes: &[u8]) -> bool {
    bytes.starts_with(&[3, 0, 8, 0])
}

pub(super) fn parse_xml(bytes: &[u8]) -> Result<Vec<Element>> {
    if bytes.trim_ascii_start().starts_with(b"<") {
        return Err(Error::input("is text, not compiled by aapt2"));
    }
    let mut chunks = next_chunk(&mut Reader(bytes))?.body;
    let mut document = Document::default();
    while chunks.0.len() >= CHUNK_HEADER_SIZE {
        let Chunk { kind, bytes, mut body } = next_chunk(&mut chunks)?;
        match kind {
            STRING_POOL if document.elements.is_empty() => document.strings = read_pool(bytes, body)?,
            RESOURCE_MAP => document.ids = body.0,
            START_ELEMENT => document.start_element(body)?,
            END_ELEMENT => document.open = document.open.and_then(|open| document.elements[open].parent),
            TEXT => {
                if let (Some(open), Some(text)) = (document.open, document.string(body.u32()?)) {
                    document.elements[open].add_text(text);
                }
            }
            _ => {}
        }
    }
    Ok(document.elements)
}

#[derive(Default)]
struct Document<'a> {
    strings: Vec<Arc<str>>,
    /// The resource id of each attribute name, by string index.
    ids: &'a [u8],
    elements: Vec<Element>,
    open: Option<usize>,
}

impl Document<'_> {
    fn string(&self, index: u32) -> Option<Arc<str>> {
        self.strings.get(index as usize).cloned()
    }

    fn start_element(&mut self, body: Reader) -> Result<()> {
        let mut fields = Reader::at(body.0, 4)?; // past the namespace
        let name = self.string(fields.u32()?).ok_or_else(|| Error::input("damaged: an element has no name"))?;
        let (start, size, count) = (fields.u16()?, usize::from(fields.u16()?), fields.u16()?);
        let mut records = Reader::at(body.0, start.into())?;
        let attributes = (0..count).map(|_| self.attribute(Reader(records.take(size.max(ATTRIBUTE_SIZE))?)));
        let element = Element::new(name, self.open, attributes.collect::<Result<_>>()?);
        self.open = Some(self.elements.len());
        self.elements.push(element);
        Ok(())
    }

    fn attribute(&self, mut record: Reader) -> Result<Attribute> {
        let (_namespace, name, raw_text) = (record.u32()?, record.u32()?, record.u32()?);
        let ([_, _, _, kind], data) = (record.array()?, record.u32()?);
        let value = match kind {
            0x01 | 0x02 | 0x07 | 0x08 => Value::Reference(data),
            0x03 => self.string(data).or_else(|| self.string(raw_text)).map_or(Value::Other, Value::Text),
            0x10 | 0x11 => Value::Number(data),
            0x12 => Value::Number(u32::from(data != 0)),
            _ => Value::Other,
        };
        let id = self.ids.as_chunks().0.get(name as usize).map_or(0, |&id| u32::from_le_bytes(id));
        Ok(Attribute::new(self.string(name).unwrap_or_default(), id, value))
    }
}

pub(super) fn table_strings(bytes: &[u8]) -> Result<Vec<Arc<str>>> {
    let mut chunks = next_chunk(&mut Reader(bytes))?.body;
    while !chunks.is_empty() {
        let chunk = next_chunk(&mut chunks)?;
        if chunk.kind == STRING_POOL {
            return read_pool(chunk.bytes, chunk.body);
        }
    }
    Ok(Vec::new())
}

/// As on a device, a string that cannot be read is empty and does not spoil the rest.
fn read_pool(chunk: &[u8], mut offsets: Reader) -> Result<Vec<Arc<str>>> {
    const UTF8: u32 = 1 << 8;
    let mut header = Reader::at(chunk, CHUNK_HEADER_SIZE)?;
    let (count, _styles, flags, start) = (header.u32()?, header.u32()?, header.u32()?, header.u32()?);
    let read = if flags & UTF8 != 0 { read_utf8 } else { read_utf16 };
    let mut by_offset: FxHashMap<u32, Arc<str>> = FxHashMap::default();
    let mut decoded = 0;
    let mut strings = Vec::new();
    for _ in 0..count {
        let offset = offsets.u32()?;
        let string = by_offset.entry(offset).or_insert_with(|| {
            let string = Reader::at(chunk, start.saturating_add(offset) as usize).and_then(read).unwrap_or_default();
            decoded += string.len();
            string
        });
        if decoded > 4 * chunk.len() {
            return Err(Error::input("damaged: its strings overlap"));
        }
        strings.push(string.clone());
    }
    Ok(strings)
}

fn read_utf8(mut reader: Reader) -> Result<Arc<str>> {
    let mut length = || -> Result<usize> {
        let first = usize::from(reader.u8()?);
        Ok(if first < 0x80 { first } else { (first & 0x7f) << 8 | usize::from(reader.u8()?) })
    };
    let (_units, size) = (length()?, length()?);
    Ok(String::from_utf8_lossy(reader.take(size)?).into())
}

fn read_utf16(mut reader: Reader) -> Result<Arc<str>> {
    let first = usize::from(reader.u16()?);
    let length = if first < 0x8000 { first } else { (first & 0x7fff) << 16 | usize::from(reader.u16()?) };
    let units: Vec<u16> = reader.take(2 * length)?.as_chunks().0.iter().map(|&unit| u16::from_le_bytes(unit)).collect();
    Ok(String::from_utf16_lossy(&units).into())
}
