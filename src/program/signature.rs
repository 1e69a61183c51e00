//! The class names in a generic signature, such as `<T:La/B;>(La/C<TT;>.D;)V`.

use std::ops::Range;

use super::{Item, Names};
use crate::dex::Annotation;

/// The signature that a `dalvik.annotation.Signature` holds in pieces.
pub fn text(names: &Names, annotation: &Annotation) -> Vec<u8> {
    let mut text = Vec::new();
    for (_, value) in &annotation.elements {
        value.for_each_item(&mut |item| {
            if let Item::String(part) = item {
                text.extend_from_slice(names.string(part));
            }
        });
    }
    text
}

pub struct ClassName {
    /// Where it stands, after the `L` or the `.`.
    pub span: Range<usize>,
    /// In full, such as `a/C$D`.
    pub name: Vec<u8>,
    /// For a name after a `.`, the class before it. Reflection joins the two with `$`.
    pub outer: Option<Vec<u8>>,
}

/// In order. A malformed signature yields some spans or none.
pub fn class_names(signature: &[u8]) -> Vec<ClassName> {
    let until = |start: usize, ends: &[u8]| {
        start + signature[start..].iter().position(|byte| ends.contains(byte)).unwrap_or(signature.len() - start)
    };
    let mut names: Vec<ClassName> = Vec::new();
    // Indices of the class types that have not met their `;` yet.
    let mut open: Vec<usize> = Vec::new();
    let mut in_parameters = signature.starts_with(b"<");
    let mut at = usize::from(in_parameters);
    while let Some(&byte) = signature.get(at) {
        let declares = in_parameters && open.is_empty() && !matches!(signature[at - 1], b':' | b'[');
        at = match byte {
            b'>' if open.is_empty() => {
                in_parameters = false;
                at + 1
            }
            _ if declares && byte != b':' => until(at, b":"),
            b'T' => until(at, b";") + 1,
            b'L' | b'.' => {
                let span = at + 1..until(at + 1, b";<.");
                let outer = open.pop_if(|_| byte == b'.').map(|outer| names[outer].name.clone());
                let prefix = outer.iter().flat_map(|outer| outer.iter().chain(b"$"));
                let name = prefix.chain(&signature[span.clone()]).take(u16::MAX.into()).copied().collect();
                open.push(names.len());
                names.push(ClassName { span: span.clone(), name, outer });
                span.end
            }
            b';' => {
                open.pop();
                at + 1
            }
            _ => at + 1,
        };
    }
    names
}

/// Replaces the names that `rename` knows, and cuts the result as D8 does, so that a class type with no
/// arguments is the same string as its descriptor.
pub fn rewrite<'a>(signature: &[u8], rename: impl Fn(&[u8]) -> Option<&'a [u8]>) -> Vec<Vec<u8>> {
    let mut parts = Vec::new();
    let mut done = 0;
    for ClassName { span, name, .. } in class_names(signature).into_iter().filter(|name| name.outer.is_none()) {
        let end = span.end + usize::from(matches!(signature.get(span.end), Some(b';' | b'<')));
        parts.push(signature[done..span.start - 1].to_vec());
        parts.push([b"L", rename(&name).unwrap_or(&name), &signature[span.end..end]].concat());
        done = end;
    }
    parts.push(signature[done..].to_vec());
    parts.retain(|part| !part.is_empty());
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_class_names_are_replaced() {
        for (signature, expected) in [
            ("Lp/L<Lp/L;*[I>;", "La<|La;|*[I>;"),
            ("<L:Lp/L;LL::Lq/T<TL;>;T:TL;>(TLL;J)Lp/L;^TT;", "<L:|La;|LL::|Lq/T<|TL;>;T:TL;>(TLL;J)|La;|^TT;"),
            ("Lq/T<+Lp/L;>.L<TT;>;", "Lq/T<|+|La;|>.L<TT;>;"),
            ("<L", "<L"),
            ("(Lp/L", "(|La"),
        ] {
            let parts = rewrite(signature.as_bytes(), |name| (name == b"p/L" || name == b"L").then_some(b"a"));
            assert_eq!(String::from_utf8(parts.join(&b'|')).unwrap(), expected);
        }
        assert_eq!(class_names(b"Lq/T<Lp/L;>.U.V;").pop().unwrap().name, b"q/T$U$V");
    }
}
