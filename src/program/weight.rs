//! Roughly what each declaration takes in a dex file, in bytes, with its ids and its share of strings.

pub const CLASS: u64 = 110;
pub const FIELD: u64 = 22;
pub const METHOD: u64 = 30;

pub fn code(units: u32) -> u64 {
    28 + 2 * u64::from(units)
}

pub fn string(text: &[u8]) -> u64 {
    6 + text.len() as u64
}
