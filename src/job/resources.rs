//! Follows renamed classes in the files beside the dex: service lists, and whatever the rules ask to adapt.

use rustc_hash::FxHashMap;

use crate::Result;
use crate::package::{Output, Package};
use crate::program::{Originals, Program, java_type};
use crate::rules::{Filter, Rules};

const SERVICES: &str = "META-INF/services/";

/// Old names and new, both with dots.
type Renamed = FxHashMap<String, String>;

pub fn adapt(
    package: &Package,
    program: &Program,
    originals: &Originals,
    rules: &Rules,
    output: &mut Output,
) -> Result<()> {
    let names = |ty| (java_type(originals.descriptor(program, ty)), program.type_name(ty));
    let renamed: Renamed = originals.renamed_classes(program).map(names).collect();
    for entry in package.entry_names().filter(|_| !renamed.is_empty()) {
        let name = package.installed_name(entry);
        let service = name.strip_prefix(SERVICES);
        let new_name = match service {
            Some(interface) => renamed.get(interface).map(|interface| format!("{SERVICES}{interface}")),
            None if Filter::any(&rules.adapt_resource_file_names, name.as_bytes()) => adapt_path(name, &renamed),
            None => None,
        };
        let folder = entry.strip_suffix(name).unwrap_or_default();
        output.renamed.extend(new_name.map(|name| (entry.to_owned(), format!("{folder}{name}"))));
        if service.is_some() || Filter::any(&rules.adapt_resource_file_contents, name.as_bytes()) {
            let content = package.read(entry)?.unwrap_or_default();
            // Anything but text, such as compiled XML, holds the lengths of its strings.
            let text = str::from_utf8(&content).ok().filter(|text| !text.contains('\0'));
            let adapted = text.filter(|_| service.is_none()).map(|text| adapt_text(text, &renamed));
            let adapted = adapted.or(service.map(|_| adapt_text(&String::from_utf8_lossy(&content), &renamed)));
            output
                .replaced
                .extend(adapted.filter(|new| new.as_bytes() != &*content).map(|new| (entry.to_owned(), new.into())));
        }
    }
    Ok(())
}

/// `a/B.txt` and `a/B_de.properties` follow the class `a.B`.
fn adapt_path(path: &str, renamed: &Renamed) -> Option<String> {
    let mut ends = path.rmatch_indices(['.', '_', '-', '$', '/']).map(|(end, _)| end);
    ends.find_map(|end| Some(renamed.get(&path[..end].replace('/', "."))?.replace('.', "/") + &path[end..]))
}

/// Replaces each whole word that is a class's name.
fn adapt_text(text: &str, renamed: &Renamed) -> String {
    let ends_word = |it: char| !(it.is_alphanumeric() || matches!(it, '.' | '$' | '_' | '-'));
    let adapt = |part: &str| {
        let word = part.trim_end_matches(ends_word).trim_end_matches('.');
        renamed.get(word).map_or_else(|| part.to_owned(), |new| format!("{new}{}", &part[word.len()..]))
    };
    text.split_inclusive(ends_word).map(adapt).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_names_are_adapted() {
        let renamed = Renamed::from_iter([("p.Cat".into(), "a.b".into()), ("p.Cat$Toy".into(), "c".into())]);
        let text = adapt_text("p.Cat # p.Cats, q.p.Cat\r\nuse=p.Cat$Toy.", &renamed);
        assert_eq!(text, "a.b # p.Cats, q.p.Cat\r\nuse=c.");
        let paths = ["p/Cat_de.properties", "p/Cat$Toy.txt", "p/Cats.txt"].map(|path| adapt_path(path, &renamed));
        assert_eq!(paths, [Some("a/b_de.properties".into()), Some("c.txt".into()), None]);
    }
}
