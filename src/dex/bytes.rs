//! Little-endian and LEB128 numbers, read with bounds checks and written.

use std::fmt;

/// Why a dex file cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed(pub &'static str);

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

pub const TRUNCATED: Malformed = Malformed("data runs past the end of the file");

#[derive(Clone)]
pub struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    pub fn at(bytes: &'a [u8], offset: usize) -> Result<Self, Malformed> {
        bytes.get(offset..).map(Self).ok_or(TRUNCATED)
    }

    pub fn rest(&self) -> &'a [u8] {
        self.0
    }

    pub fn take(&mut self, count: usize) -> Result<&'a [u8], Malformed> {
        self.0.split_off(..count).ok_or(TRUNCATED)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        let (head, rest) = self.0.split_first_chunk().ok_or(TRUNCATED)?;
        self.0 = rest;
        Ok(*head)
    }

    pub fn u8(&mut self) -> Result<u8, Malformed> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u16(&mut self) -> Result<u16, Malformed> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Result<u32, Malformed> {
        self.array().map(u32::from_le_bytes)
    }

    /// The bits of a LEB128 number, and how many there are.
    fn leb(&mut self) -> Result<(u32, u32), Malformed> {
        let mut value = 0;
        for shift in (0..35).step_by(7) {
            let byte = self.u8()?;
            value |= u32::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok((value, shift + 7));
            }
        }
        Err(Malformed("a LEB128 number is longer than five bytes"))
    }

    pub fn uleb(&mut self) -> Result<u32, Malformed> {
        Ok(self.leb()?.0)
    }

    pub fn sleb(&mut self) -> Result<i32, Malformed> {
        let (value, bits) = self.leb()?;
        let spare = 32u32.saturating_sub(bits);
        Ok((value << spare) as i32 >> spare)
    }

    /// Refuses a count of entries that the rest of the file cannot hold, before anything is allocated for them.
    pub fn count(&self, count: u32, least_entry_size: usize) -> Result<usize, Malformed> {
        if count as usize > self.0.len() / least_entry_size { Err(TRUNCATED) } else { Ok(count as usize) }
    }
}

pub trait Put {
    fn put_u16(&mut self, value: u16);
    fn put_u32(&mut self, value: u32);
    fn put_u64(&mut self, value: u64);
    fn put_uleb(&mut self, value: u32);
    fn put_sleb(&mut self, value: i32);
    fn align4(&mut self);
}

impl Put for Vec<u8> {
    fn put_u16(&mut self, value: u16) {
        self.extend_from_slice(&value.to_le_bytes());
    }

    fn put_u32(&mut self, value: u32) {
        self.extend_from_slice(&value.to_le_bytes());
    }

    fn put_u64(&mut self, value: u64) {
        self.extend_from_slice(&value.to_le_bytes());
    }

    fn put_uleb(&mut self, mut value: u32) {
        while value >= 0x80 {
            self.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.push(value as u8);
    }

    fn put_sleb(&mut self, mut value: i32) {
        while !(-0x40..0x40).contains(&value) {
            self.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.push(value as u8 & 0x7f);
    }

    fn align4(&mut self) {
        self.resize(self.len().next_multiple_of(4), 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leb128_round_trips_at_every_length() {
        for value in (0..32).flat_map(|bit| [1i32 << bit, (1i32 << bit).wrapping_sub(1), -1 << bit, !(1 << bit)]) {
            let mut bytes = Vec::new();
            bytes.put_sleb(value);
            bytes.put_uleb(value as u32);
            let mut cursor = Cursor::at(&bytes, 0).unwrap();
            assert_eq!((cursor.sleb(), cursor.uleb()), (Ok(value), Ok(value as u32)));
            assert!(cursor.rest().is_empty());
        }
    }
}
