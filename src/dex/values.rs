//! Encoded values and annotations.

use super::bytes::{Cursor, Put};
use super::{FieldRef, Indexer, Item, Malformed, StringId, Symbols, Table, TypeId, at};

/// How deep arrays and annotations may nest.
const MAX_DEPTH: u32 = 200;

// The kinds of value, in the low five bits of the byte that opens one.
const BYTE: u8 = 0x00;
const SHORT: u8 = 0x02;
const CHAR: u8 = 0x03;
const INT: u8 = 0x04;
const LONG: u8 = 0x06;
const FLOAT: u8 = 0x10;
const DOUBLE: u8 = 0x11;
const METHOD_TYPE: u8 = 0x15;
const METHOD_HANDLE: u8 = 0x16;
const STRING: u8 = 0x17;
const TYPE: u8 = 0x18;
const FIELD: u8 = 0x19;
const METHOD: u8 = 0x1a;
const ENUM: u8 = 0x1b;
const ARRAY: u8 = 0x1c;
const ANNOTATION: u8 = 0x1d;
const NULL: u8 = 0x1e;
const BOOLEAN: u8 = 0x1f;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Encoded {
    Null,
    Boolean(bool),
    Byte(i8),
    Short(i16),
    Char(u16),
    Int(i32),
    Long(i64),
    /// The bits, so that every NaN survives.
    Float(u32),
    Double(u64),
    Enum(FieldRef),
    /// Anything but a call site.
    Item(Item),
    Array(Vec<Encoded>),
    Annotation(Box<Annotation>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Visibility {
    Build,
    Runtime,
    System,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Annotation {
    /// Means nothing in an annotation that is itself a value.
    pub visibility: Visibility,
    pub ty: TypeId,
    pub elements: Vec<(StringId, Encoded)>,
}

impl Annotation {
    pub fn element(&self, name: StringId) -> Option<&Encoded> {
        self.elements.iter().find(|element| element.0 == name).map(|element| &element.1)
    }

    pub fn for_each_item(&self, visit: &mut impl FnMut(Item)) {
        visit(Item::Type(self.ty));
        for (name, value) in &self.elements {
            visit(Item::String(*name));
            value.for_each_item(visit);
        }
    }

    pub(super) fn write(&self, out: &mut Vec<u8>, index: Indexer) {
        out.put_uleb(index(Item::Type(self.ty)));
        out.put_uleb(self.elements.len() as u32);
        let mut elements: Vec<_> =
            self.elements.iter().map(|(name, value)| (index(Item::String(*name)), value)).collect();
        elements.sort_by_key(|element| element.0);
        for (name, value) in elements {
            out.put_uleb(name);
            value.write(out, index);
        }
    }
}

impl Encoded {
    /// The contents of a register that holds this value, if it is a number or null.
    pub fn bits(&self) -> Option<i64> {
        Some(match *self {
            Self::Null => 0,
            Self::Boolean(value) => value.into(),
            Self::Byte(value) => value.into(),
            Self::Short(value) => value.into(),
            Self::Char(value) => value.into(),
            Self::Int(value) => value.into(),
            Self::Long(value) => value,
            Self::Float(bits) => (bits as i32).into(),
            Self::Double(bits) => bits as i64,
            _ => return None,
        })
    }

    /// The inverse of [`Encoded::bits`], for a type whose descriptor starts with `letter`.
    pub fn from_bits(letter: u8, bits: i64) -> Self {
        match letter {
            b'Z' => Self::Boolean(bits != 0),
            b'B' => Self::Byte(bits as i8),
            b'S' => Self::Short(bits as i16),
            b'C' => Self::Char(bits as u16),
            b'I' => Self::Int(bits as i32),
            b'J' => Self::Long(bits),
            b'F' => Self::Float(bits as u32),
            b'D' => Self::Double(bits as u64),
            _ => Self::Null,
        }
    }

    pub fn for_each_item(&self, visit: &mut impl FnMut(Item)) {
        match self {
            Self::Enum(field) => visit(Item::Field(*field)),
            Self::Item(item) => visit(*item),
            Self::Array(values) => values.iter().for_each(|value| value.for_each_item(visit)),
            Self::Annotation(annotation) => annotation.for_each_item(visit),
            _ => {}
        }
    }

    pub(super) fn write(&self, out: &mut Vec<u8>, index: Indexer) {
        let mut put = |kind: u8, bits: u64, size: u32| {
            out.push(kind | (size.max(1) as u8 - 1) << 5);
            out.extend_from_slice(&bits.to_le_bytes()[..size.max(1) as usize]);
        };
        let unsigned_size = |bits: u64| (64 - bits.leading_zeros()).div_ceil(8);
        let signed_size = |value: i64| (65 - (value ^ value >> 63).leading_zeros()).div_ceil(8);
        let (kind, item) = match *self {
            Self::Null => return out.push(NULL),
            Self::Boolean(value) => return out.push(BOOLEAN | u8::from(value) << 5),
            Self::Byte(value) => return put(BYTE, value as u64, 1),
            Self::Short(value) => return put(SHORT, value as u64, signed_size(value.into())),
            Self::Char(value) => return put(CHAR, value.into(), unsigned_size(value.into())),
            Self::Int(value) => return put(INT, value as u64, signed_size(value.into())),
            Self::Long(value) => return put(LONG, value as u64, signed_size(value)),
            Self::Float(bits) => {
                let dropped = (bits.trailing_zeros() / 8).min(3);
                return put(FLOAT, (bits >> (8 * dropped)).into(), 4 - dropped);
            }
            Self::Double(bits) => {
                let dropped = (bits.trailing_zeros() / 8).min(7);
                return put(DOUBLE, bits >> (8 * dropped), 8 - dropped);
            }
            Self::Array(ref values) => {
                out.push(ARRAY);
                return write_array(values, out, index);
            }
            Self::Annotation(ref annotation) => {
                out.push(ANNOTATION);
                return annotation.write(out, index);
            }
            Self::Enum(field) => (ENUM, Item::Field(field)),
            Self::Item(item @ Item::Proto(_)) => (METHOD_TYPE, item),
            Self::Item(item @ Item::Handle(_)) => (METHOD_HANDLE, item),
            Self::Item(item @ Item::String(_)) => (STRING, item),
            Self::Item(item @ Item::Type(_)) => (TYPE, item),
            Self::Item(item @ Item::Field(_)) => (FIELD, item),
            Self::Item(item @ Item::Method(_)) => (METHOD, item),
            Self::Item(Item::CallSite(_)) => unreachable!("a call site is not a value"),
        };
        let index = u64::from(index(item));
        put(kind, index, unsigned_size(index));
    }
}

pub(super) fn write_array(values: &[Encoded], out: &mut Vec<u8>, index: Indexer) {
    out.put_uleb(values.len() as u32);
    values.iter().for_each(|value| value.write(out, index));
}

/// Reads values. Many definitions may point at the same bytes, so it bounds how much it makes of one file.
pub struct ValueReader<'a> {
    pub(super) symbols: &'a Symbols,
    pub(super) budget: usize,
}

impl ValueReader<'_> {
    pub(super) fn spend(&mut self, amount: usize) -> Result<(), Malformed> {
        let left = self.budget.checked_sub(amount + 1);
        self.budget = left.ok_or(Malformed("annotations and static values expand far beyond the size of the file"))?;
        Ok(())
    }

    fn length(&mut self, cursor: &mut Cursor, depth: u32) -> Result<usize, Malformed> {
        if depth > MAX_DEPTH {
            return Err(Malformed("annotations nest more than 200 deep"));
        }
        let length = cursor.uleb()?;
        let length = cursor.count(length, 1)?;
        self.spend(length)?;
        Ok(length)
    }

    pub(super) fn array(&mut self, cursor: &mut Cursor, depth: u32) -> Result<Vec<Encoded>, Malformed> {
        let length = self.length(cursor, depth)?;
        let mut values = Vec::with_capacity(length);
        for _ in 0..length {
            values.push(self.value(cursor, depth)?);
        }
        Ok(values)
    }

    pub(super) fn annotation(
        &mut self,
        cursor: &mut Cursor,
        visibility: Visibility,
        depth: u32,
    ) -> Result<Annotation, Malformed> {
        let ty = at(&self.symbols.types, cursor.uleb()?)?;
        let length = self.length(cursor, depth)?;
        let mut elements = Vec::with_capacity(length);
        for _ in 0..length {
            elements.push((at(&self.symbols.strings, cursor.uleb()?)?, self.value(cursor, depth)?));
        }
        Ok(Annotation { visibility, ty, elements })
    }

    fn value(&mut self, cursor: &mut Cursor, depth: u32) -> Result<Encoded, Malformed> {
        let header = cursor.u8()?;
        let (kind, size) = (header & 0x1f, u32::from(header >> 5) + 1);
        match kind {
            ARRAY => return self.array(cursor, depth + 1).map(Encoded::Array),
            ANNOTATION => {
                return Ok(Encoded::Annotation(Box::new(self.annotation(cursor, Visibility::Runtime, depth + 1)?)));
            }
            NULL => return Ok(Encoded::Null),
            BOOLEAN => return Ok(Encoded::Boolean(size > 1)),
            _ => {}
        }
        let bits = cursor.take(size as usize)?.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let spare = 64 - 8 * size;
        let signed = (bits << spare) as i64 >> spare;
        let item = |table| self.symbols.item(table, bits as u32).map(Encoded::Item);
        match kind {
            BYTE => Ok(Encoded::Byte(signed as i8)),
            SHORT => Ok(Encoded::Short(signed as i16)),
            CHAR => Ok(Encoded::Char(bits as u16)),
            INT => Ok(Encoded::Int(signed as i32)),
            LONG => Ok(Encoded::Long(signed)),
            FLOAT => Ok(Encoded::Float((bits << spare >> 32) as u32)),
            DOUBLE => Ok(Encoded::Double(bits << spare)),
            METHOD_TYPE => item(Table::Proto),
            METHOD_HANDLE => item(Table::Handle),
            STRING => item(Table::String),
            TYPE => item(Table::Type),
            FIELD => item(Table::Field),
            METHOD => item(Table::Method),
            ENUM => at(&self.symbols.fields, bits as u32).map(Encoded::Enum),
            _ => Err(Malformed("an encoded value has an unknown type")),
        }
    }
}
