//! Dex strings: UTF-16 units, lone surrogates included, each encoded like a UTF-8 character.

use std::cmp::Ordering;

/// Whether `bytes` is a sequence of whole one-, two- and three-byte units.
pub fn is_valid(bytes: &[u8]) -> bool {
    bytes.is_ascii() || encode_units(units(bytes)) == bytes
}

pub fn units(bytes: &[u8]) -> impl Iterator<Item = u16> + Clone + '_ {
    let mut bytes = bytes.iter().map(|&byte| u16::from(byte));
    std::iter::from_fn(move || {
        let first = bytes.next()?;
        let mut more = || bytes.next().unwrap_or(0) & 0x3f;
        Some(match first {
            ..0xc0 => first,
            0xc0..0xe0 => (first & 0x1f) << 6 | more(),
            _ => (first & 0x0f) << 12 | more() << 6 | more(),
        })
    })
}

/// The length of the string as Java counts it.
pub fn length(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte & 0xc0 != 0x80).count()
}

pub fn encode_units(units: impl IntoIterator<Item = u16>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for unit in units {
        let tail = |shift: u16| 0x80 | (unit >> shift) as u8 & 0x3f;
        match unit {
            1..0x80 => bytes.push(unit as u8),
            0 | 0x80..0x800 => bytes.extend([0xc0 | (unit >> 6) as u8, tail(0)]),
            _ => bytes.extend([0xe0 | (unit >> 12) as u8, tail(6), tail(0)]),
        }
    }
    bytes
}

pub fn encode(text: &str) -> Vec<u8> {
    encode_units(text.encode_utf16())
}

/// Lone surrogates become U+FFFD.
pub fn decode_lossy(bytes: &[u8]) -> String {
    char::decode_utf16(units(bytes)).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

/// The order of the string table: by UTF-16 unit. That is byte order, except for the two bytes of U+0000.
pub fn compare(a: &[u8], b: &[u8]) -> Ordering {
    let rank = |byte: u8| if byte == 0xc0 { 0 } else { byte };
    match a.iter().zip(b).find(|(x, y)| x != y) {
        Some((&x, &y)) => rank(x).cmp(&rank(y)),
        None => a.len().cmp(&b.len()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_and_length_follow_utf16() {
        let samples: [&[u16]; 9] =
            [&[], &[0], &[1], &[0x41, 0], &[0x41, 0x41], &[0x80], &[0xd800], &[0xd83d, 0xde00], &[0xffff]];
        for a in samples {
            let bytes = encode_units(a.iter().copied());
            assert!(is_valid(&bytes) && units(&bytes).eq(a.iter().copied()));
            assert_eq!(length(&bytes), a.len());
            for b in samples {
                assert_eq!(compare(&bytes, &encode_units(b.iter().copied())), a.cmp(b));
            }
        }
        assert!(!is_valid(&[0xe0, 0x80]) && !is_valid(&[0x80]));
    }
}
