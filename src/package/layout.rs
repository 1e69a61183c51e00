//! What the names of a package's entries mean.

use rustc_hash::FxHashMap;

use super::archive::Entry;
use super::{Kind, Module};

const APK_MANIFEST: &str = "AndroidManifest.xml";
const MODULE_MANIFEST: &str = "manifest/AndroidManifest.xml";
pub(super) const BUNDLE_METADATA: &str = "BUNDLE-METADATA/";

/// Tells what kind of package `entries` make up, and finds its modules, the base first.
pub(super) fn find_modules(entries: &[Entry]) -> (Kind, Vec<Module>) {
    let index: FxHashMap<&str, usize> = entries.iter().enumerate().map(|(at, entry)| (entry.name(), at)).collect();
    let module = |name: &str, manifest: &str| {
        let mut module = Module { name: name.to_owned(), manifest: None, manifest_entry: None, dex: Vec::new() };
        module.manifest_entry = index.get(module.path(manifest).as_str()).copied();
        // The runtime stops at the first gap in the numbers.
        module.dex = (0..).map_while(|number| index.get(module.dex_name(number).as_str()).copied()).collect();
        module
    };
    if index.contains_key(APK_MANIFEST) {
        return (Kind::Apk, vec![module("", APK_MANIFEST)]);
    }
    let module_name = |name: &'_ str| name.split_once('/').is_some_and(|(_, rest)| rest == MODULE_MANIFEST);
    let mut names: Vec<&str> =
        index.keys().filter(|name| module_name(name)).filter_map(|name| name.split('/').next()).collect();
    if names.contains(&"base") {
        names.sort_by_key(|&name| (name != "base", name));
        return (Kind::Bundle, names.into_iter().map(|name| module(name, MODULE_MANIFEST)).collect());
    }
    let mut only = module("", APK_MANIFEST);
    if only.dex.is_empty() {
        only.dex = (0..entries.len()).filter(|&at| entries[at].name().ends_with(".dex")).collect();
    }
    (Kind::Archive, vec![only])
}

/// `classes.dex`, `classes2.dex` and so on, for numbers from 0.
pub(super) fn dex_file_name(number: usize) -> String {
    match number {
        0 => "classes.dex".to_owned(),
        _ => format!("classes{}.dex", number + 1),
    }
}

impl Module {
    /// The entry name of a file of this module.
    pub(super) fn path(&self, file: &str) -> String {
        if self.name.is_empty() { file.to_owned() } else { format!("{}/{file}", self.name) }
    }

    pub(super) fn dex_name(&self, number: usize) -> String {
        let file = dex_file_name(number);
        if self.name.is_empty() { file } else { format!("{}/dex/{file}", self.name) }
    }
}

/// The name that an entry has on the device: in a bundle, without its module and `root/`.
pub(super) fn installed_name(kind: Kind, name: &str) -> &str {
    match (kind, name.split_once('/')) {
        (Kind::Bundle, Some((_, MODULE_MANIFEST))) => APK_MANIFEST,
        (Kind::Bundle, Some((_, rest))) => rest.strip_prefix("root/").unwrap_or(rest),
        _ => name,
    }
}

pub(super) const JAR_MANIFEST: &str = "META-INF/MANIFEST.MF";

/// A JAR signature or a source stamp, neither of which survives a change.
pub(super) fn is_signature(name: &str) -> bool {
    let file = name.strip_prefix("META-INF/").filter(|file| !file.contains('/')).map(str::to_ascii_uppercase);
    name == "stamp-cert-sha256"
        || file.is_some_and(|file| {
            file.starts_with("SIG-") || [".SF", ".RSA", ".DSA", ".EC"].iter().any(|end| file.ends_with(end))
        })
}

/// An entry that holds checksums or indices of the dex, and is wrong for any other dex.
pub(super) fn describes_dex(kind: Kind, name: &str) -> bool {
    match name.strip_prefix(BUNDLE_METADATA) {
        Some(file) => matches!(
            file,
            "com.android.tools.build.profiles/baseline.prof"
                | "com.android.tools.build.profiles/baseline.profm"
                | "com.android.tools/r8.json"
                | "com.android.tools/d8.json"
                | "com.android.tools.build.bundletool/code_transparency_signed.jwt"
        ),
        None => matches!(
            installed_name(kind, name),
            "assets/dexopt/baseline.prof" | "assets/dexopt/baseline.profm" | "META-INF/code_transparency_signed.jwt"
        ),
    }
}
