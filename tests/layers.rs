//! A folder of `src/` imports only from the rows below its own.

use std::path::Path;

const ROWS: &[&[&str]] = &[
    &["main", "cli"],
    &["lib"],
    &["job", "golden"],
    &["report"],
    &["pipeline"],
    &["summary"],
    &["passes"],
    &["analysis", "codegen"],
    &["ir", "rules"],
    &["program"],
    &["package", "mapping"],
    &["dex"],
    &["options", "error"],
];

fn row(name: &str) -> Option<usize> {
    ROWS.iter().position(|row| row.contains(&name))
}

fn faults(path: &Path, own: &str) -> Vec<String> {
    if path.is_dir() {
        return path.read_dir().unwrap().flat_map(|entry| faults(&entry.unwrap().path(), own)).collect();
    }
    if path.extension().is_none_or(|it| it != "rs") || path.iter().any(|it| it == "tests" || it == "tests.rs") {
        return Vec::new();
    }
    let text = std::fs::read_to_string(path).unwrap();
    let code =
        text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines().filter(|it| !it.trim().starts_with("//"));
    let named = code.flat_map(|line| line.split("crate::").skip(1)).map(|rest| rest.split("::").next().unwrap());
    let above = named.filter(|&name| name != own && row(name).is_some_and(|row_named| Some(row_named) <= row(own)));
    above.map(|name| format!("{} imports {name}", path.display())).collect()
}

#[test]
fn imports_lead_downwards() {
    let mut found = Vec::new();
    for entry in Path::new("src").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        assert!(row(name).is_some(), "{name} is in no row");
        found.extend(faults(&path, name));
    }
    assert_eq!(found, Vec::<String>::new());
}
