//! The sequence of new names, shortest first.

const FIRST: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
const LATER: &[u8] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// `a` to `Z`, then `a0`, `a1` and so on.
pub fn short_name(mut number: usize) -> Vec<u8> {
    let (mut length, mut count) = (1, FIRST.len());
    while number >= count {
        (number, length, count) = (number - count, length + 1, count * LATER.len());
    }
    let mut name = vec![0; length];
    for letter in name[1..].iter_mut().rev() {
        (*letter, number) = (LATER[number % LATER.len()], number / LATER.len());
    }
    name[0] = FIRST[number];
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_grow_only_when_they_must() {
        let names = [0, 51, 52, 114, 3275, 3276].map(|number| String::from_utf8(short_name(number)).unwrap());
        assert_eq!(names, ["a", "Z", "a0", "b0", "ZZ", "a00"]);
    }
}
