//! Reads the tables of a dex file. Every offset, count and index from the input is checked.

use std::sync::Arc;

use super::access::Access;
use super::bytes::{Cursor, TRUNCATED};
use super::values::{ValueReader, Visibility};
use super::{Annotation, Encoded, Malformed, Symbols, mutf8, sections};

pub const NO_INDEX: u32 = u32::MAX;
pub(super) const HEADER_SIZE: u32 = 0x70;
pub(super) const ENDIAN_TAG: u32 = 0x1234_5678;
/// Values that annotations and static values may expand to, for each byte of a file.
const VALUES_PER_BYTE: usize = 8;

#[derive(Clone, Copy, Default)]
struct Section {
    count: u32,
    offset: u32,
}

pub struct DexFile {
    /// The whole container: offsets count from its start.
    bytes: Arc<Vec<u8>>,
    pub version: u32,
    strings: Section,
    types: Section,
    protos: Section,
    fields: Section,
    methods: Section,
    classes: Section,
    call_sites: Section,
    handles: Section,
}

/// A `field_id_item` or `method_id_item`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MemberId {
    pub owner: u32,
    pub name: u32,
    /// The index of a field's type or of a method's proto.
    pub signature: u32,
}

#[derive(Clone, Copy)]
pub struct ClassDef {
    pub ty: u32,
    pub access: Access,
    pub superclass: u32,
    pub interfaces: u32,
    pub source_file: u32,
    pub annotations: u32,
    pub data: u32,
    pub static_values: u32,
}

#[derive(Clone, Copy)]
pub struct MemberDef {
    pub index: u32,
    pub access: Access,
    /// The offset of a method's code, or 0.
    pub code: u32,
}

#[derive(Default)]
pub struct ClassData {
    /// Static fields first.
    pub fields: Vec<MemberDef>,
    pub methods: Vec<MemberDef>,
}

/// A class's annotations. Members are given by index.
#[derive(Default)]
pub struct Directory {
    pub class: Vec<Annotation>,
    pub fields: Vec<(u32, Vec<Annotation>)>,
    pub methods: Vec<(u32, Vec<Annotation>)>,
    pub parameters: Vec<(u32, Vec<Vec<Annotation>>)>,
}

impl DexFile {
    /// The dex files in `bytes`: one, or from version 041 on any number.
    pub fn parse(bytes: Vec<u8>) -> Result<Vec<DexFile>, Malformed> {
        let bytes = Arc::new(bytes);
        let (mut files, mut start) = (Vec::new(), 0);
        loop {
            let (file, end) = Self::parse_one(&bytes, start)?;
            let more = file.version >= 41 && end < bytes.len();
            files.push(file);
            if !more {
                return Ok(files);
            }
            start = end;
        }
    }

    fn parse_one(bytes: &Arc<Vec<u8>>, start: usize) -> Result<(DexFile, usize), Malformed> {
        let mut header = Cursor::at(bytes, start)?;
        let version = match header.take(8) {
            Ok(&[b'd', b'e', b'x', b'\n', b'0', tens @ b'3'..=b'4', ones @ b'0'..=b'9', 0]) => {
                u32::from(tens - b'0') * 10 + u32::from(ones - b'0')
            }
            Ok([b'd', b'e', b'x', b'\n', ..]) => 0,
            _ => return Err(Malformed("it does not start like a dex file")),
        };
        if !(35..=41).contains(&version) {
            return Err(Malformed("its version is not one of 035 to 041"));
        }
        let checksum = header.u32()?;
        header.take(20)?;
        let (size, _header_size, endian) = (header.u32()?, header.u32()?, header.u32()?);
        if endian != ENDIAN_TAG || size < HEADER_SIZE {
            return Err(Malformed("its header is damaged"));
        }
        let end = start + size as usize;
        if libdeflater::adler32(bytes.get(start + 12..end).ok_or(Malformed("it is truncated"))?) != checksum {
            return Err(Malformed("its checksum is wrong"));
        }
        header.take(8)?;
        let map_offset = header.u32()?;
        let section = |cursor: &mut Cursor, entry_size: usize| {
            let (count, offset) = (cursor.u32()?, cursor.u32()?);
            Cursor::at(bytes, offset as usize)?.count(count, entry_size)?;
            Ok(Section { count, offset })
        };
        let mut file = DexFile {
            bytes: bytes.clone(),
            version,
            strings: section(&mut header, 4)?,
            types: section(&mut header, 4)?,
            protos: section(&mut header, 12)?,
            fields: section(&mut header, 8)?,
            methods: section(&mut header, 8)?,
            classes: section(&mut header, 32)?,
            call_sites: Section::default(),
            handles: Section::default(),
        };
        let mut map = Cursor::at(bytes, map_offset as usize)?;
        for _ in 0..map.u32()? {
            match map.u32()? as u16 {
                sections::CALL_SITE_IDS => file.call_sites = section(&mut map, 4)?,
                sections::METHOD_HANDLES => file.handles = section(&mut map, 8)?,
                _ => drop(map.take(8)?),
            }
        }
        Ok((file, end))
    }

    /// The bytes that the file was parsed from.
    pub fn container(&self) -> &Arc<Vec<u8>> {
        &self.bytes
    }

    pub(super) fn cursor(&self, offset: u32) -> Result<Cursor<'_>, Malformed> {
        Cursor::at(&self.bytes, offset as usize)
    }

    fn table<'a, T>(
        &'a self,
        section: Section,
        mut entry: impl FnMut(&mut Cursor<'a>) -> Result<T, Malformed>,
    ) -> Result<Vec<T>, Malformed> {
        let mut cursor = self.cursor(section.offset)?;
        let mut entries = Vec::with_capacity(section.count as usize);
        for _ in 0..section.count {
            entries.push(entry(&mut cursor)?);
        }
        Ok(entries)
    }

    /// Every string, in MUTF-8.
    pub fn strings(&self) -> Result<Vec<&[u8]>, Malformed> {
        let mut budget = self.bytes.len();
        self.table(self.strings, |entry| {
            let mut data = self.cursor(entry.u32()?)?;
            data.uleb()?;
            let text = data.take(memchr::memchr(0, data.rest()).ok_or(TRUNCATED)?)?;
            budget = budget.checked_sub(text.len()).ok_or(Malformed("strings overlap"))?;
            if mutf8::is_valid(text) { Ok(text) } else { Err(Malformed("a string is not valid MUTF-8")) }
        })
    }

    /// The string index of each type's descriptor.
    pub fn types(&self) -> Result<Vec<u32>, Malformed> {
        self.table(self.types, Cursor::u32)
    }

    /// The return type of each proto, and the offset of its [type list](Self::type_list).
    pub fn protos(&self) -> Result<Vec<(u32, u32)>, Malformed> {
        self.table(self.protos, |entry| entry.u32().and_then(|_shorty| Ok((entry.u32()?, entry.u32()?))))
    }

    pub fn type_list(&self, offset: u32) -> Result<impl ExactSizeIterator<Item = u32>, Malformed> {
        let mut cursor = self.cursor(offset)?;
        let count = if offset == 0 { 0 } else { cursor.u32()? };
        if count > 0xffff {
            return Err(Malformed("a list of types is longer than the type table"));
        }
        let (pairs, _) = cursor.take(count as usize * 2)?.as_chunks();
        Ok(pairs.iter().map(|&pair| u16::from_le_bytes(pair).into()))
    }

    fn members(&self, section: Section) -> Result<Vec<MemberId>, Malformed> {
        self.table(section, |entry| {
            Ok(MemberId { owner: entry.u16()?.into(), signature: entry.u16()?.into(), name: entry.u32()? })
        })
    }

    pub fn fields(&self) -> Result<Vec<MemberId>, Malformed> {
        self.members(self.fields)
    }

    pub fn methods(&self) -> Result<Vec<MemberId>, Malformed> {
        self.members(self.methods)
    }

    /// The kind of each method handle, and the index of its field or method.
    pub fn handles(&self) -> Result<Vec<(u16, u32)>, Malformed> {
        self.table(self.handles, |entry| Ok((entry.u32()? as u16, entry.u32()? & 0xffff)))
    }

    /// The offset of each call site's [array](Self::array).
    pub fn call_sites(&self) -> Result<Vec<u32>, Malformed> {
        self.table(self.call_sites, Cursor::u32)
    }

    pub fn classes(&self) -> Result<Vec<ClassDef>, Malformed> {
        self.table(self.classes, |entry| {
            Ok(ClassDef {
                ty: entry.u32()?,
                access: Access::from_bits_retain(entry.u32()?),
                superclass: entry.u32()?,
                interfaces: entry.u32()?,
                source_file: entry.u32()?,
                annotations: entry.u32()?,
                data: entry.u32()?,
                static_values: entry.u32()?,
            })
        })
    }

    pub fn class_data(&self, offset: u32) -> Result<ClassData, Malformed> {
        let mut data = ClassData::default();
        if offset == 0 {
            return Ok(data);
        }
        let mut cursor = self.cursor(offset)?;
        let counts = [cursor.uleb()?, cursor.uleb()?, cursor.uleb()?, cursor.uleb()?];
        for (group, count) in counts.into_iter().enumerate() {
            let is_method = group >= 2;
            let members = if is_method { &mut data.methods } else { &mut data.fields };
            members.reserve(cursor.count(count, 2)?);
            let mut index = 0u32;
            for _ in 0..count {
                index = index.saturating_add(cursor.uleb()?);
                let access = Access::from_bits_retain(cursor.uleb()?);
                members.push(MemberDef { index, access, code: if is_method { cursor.uleb()? } else { 0 } });
            }
        }
        Ok(data)
    }

    pub fn value_reader<'a>(&self, symbols: &'a Symbols) -> ValueReader<'a> {
        ValueReader { symbols, budget: self.bytes.len() * VALUES_PER_BYTE }
    }

    /// An `encoded_array_item`; offset 0 stands for an empty one.
    pub fn array(&self, offset: u32, reader: &mut ValueReader) -> Result<Vec<Encoded>, Malformed> {
        if offset == 0 { Ok(Vec::new()) } else { reader.array(&mut self.cursor(offset)?, 0) }
    }

    /// A counted list of offsets, each read by `entry`; offset 0 stands for an empty one.
    fn offset_list<T>(
        &self,
        offset: u32,
        reader: &mut ValueReader,
        entry: impl Fn(u32, &mut ValueReader) -> Result<T, Malformed>,
    ) -> Result<Vec<T>, Malformed> {
        if offset == 0 {
            return Ok(Vec::new());
        }
        let count = self.cursor(offset)?.u32()?;
        reader.spend(count as usize)?;
        self.table(Section { count, offset: offset + 4 }, |cursor| entry(cursor.u32()?, reader))
    }

    fn annotation_set(&self, offset: u32, reader: &mut ValueReader) -> Result<Vec<Annotation>, Malformed> {
        self.offset_list(offset, reader, |offset, reader| {
            let mut cursor = self.cursor(offset)?;
            let visibility =
                super::at(&[Visibility::Build, Visibility::Runtime, Visibility::System], cursor.u8()?.into())?;
            reader.annotation(&mut cursor, visibility, 0)
        })
    }

    pub fn directory(&self, offset: u32, reader: &mut ValueReader) -> Result<Directory, Malformed> {
        let mut directory = Directory::default();
        if offset == 0 {
            return Ok(directory);
        }
        let mut cursor = self.cursor(offset)?;
        directory.class = self.annotation_set(cursor.u32()?, reader)?;
        let (fields, methods, parameters) = (cursor.u32()?, cursor.u32()?, cursor.u32()?);
        reader.spend(fields as usize + methods as usize + parameters as usize)?;
        for (count, list) in [(fields, &mut directory.fields), (methods, &mut directory.methods)] {
            for _ in 0..count {
                list.push((cursor.u32()?, self.annotation_set(cursor.u32()?, reader)?));
            }
        }
        for _ in 0..parameters {
            let (method, offset) = (cursor.u32()?, cursor.u32()?);
            let sets = self.offset_list(offset, reader, |offset, reader| self.annotation_set(offset, reader))?;
            directory.parameters.push((method, sets));
        }
        Ok(directory)
    }
}
