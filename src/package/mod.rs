//! The containers that hold dex: APKs, app bundles, plain archives and bare dex files.
//!
//! This layer knows nothing of optimising. It hands out dex files and everything else that can name
//! code, and writes a package again around new dex files.

mod archive;
mod bytes;
mod layout;
mod output;
mod payloads;
mod profile;
mod resources;
mod signing;
mod staged;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use archive::Entry;
pub use archive::deflate;
pub use output::{Output, Written};
pub use payloads::{Payload, PayloadKind};
pub use profile::{DexProfile, Usage};
pub use resources::{Attribute, Element, Manifest, ResourceStrings, Service, Value, XmlFile};
pub use signing::{Keystore, Schemes, Signer};
pub use staged::{discard_unfinished_and_exit, write_atomically};

use crate::{Error, Result};

const MAX_PACKAGE_SIZE: u64 = 16 << 30;
const DEX_MAGIC: &[u8] = b"dex\n";
const CLASS_FILES: &str = "holds Java class files, not dex; convert them with d8 first";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Apk,
    Bundle,
    /// A `.jar` or `.zip` of dex files.
    Archive,
    Dex,
}

/// A part of an app that is installed as a unit. Only a bundle has more than one.
pub struct Module {
    /// Its folder in a bundle; empty in any other package.
    pub name: String,
    pub manifest: Option<Manifest>,
    manifest_entry: Option<usize>,
    /// The entries that the runtime loads, in its order.
    dex: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DexEntry {
    pub name: String,
    /// An index into [`Package::modules`]; 0 is the base.
    pub module: usize,
    pub bytes: Vec<u8>,
}

/// An input file, held in memory so that the output can replace it.
pub struct Package {
    path: PathBuf,
    bytes: Vec<u8>,
    kind: Kind,
    entries: Vec<Entry>,
    modules: Vec<Module>,
}

impl Package {
    pub fn open(path: &Path) -> Result<Self> {
        let unreadable = |cause| Error::in_file(path, cause);
        let metadata = fs::metadata(path).map_err(unreadable)?;
        if !metadata.is_file() {
            return Err(Error::in_file(path, "not a file; expected an .apk, .aab, .dex, .jar or .zip"));
        } else if metadata.len() > MAX_PACKAGE_SIZE {
            return Err(Error::in_file(path, "larger than the limit of 16 GiB"));
        }
        Self::from_bytes(path, fs::read(path).map_err(unreadable)?)
    }

    /// Reads a package from memory, by its content. `path` names it in messages.
    pub fn from_bytes(path: &Path, bytes: Vec<u8>) -> Result<Self> {
        let (entries, (kind, modules)) = if bytes.starts_with(DEX_MAGIC) {
            let only = Module { name: String::new(), manifest: None, manifest_entry: None, dex: Vec::new() };
            (Vec::new(), (Kind::Dex, vec![only]))
        } else {
            let entries = archive::read_directory(&bytes).map_err(|error| match bytes[..] {
                [b'P', b'K', ..] => error.within(path.display()),
                [] => Error::in_file(path, "the file is empty"),
                [0xca, 0xfe, 0xba, 0xbe, ..] => Error::in_file(path, CLASS_FILES),
                _ => Error::in_file(path, "not an APK, app bundle, dex file or zip archive"),
            })?;
            let layout = layout::find_modules(&entries);
            (entries, layout)
        };
        let mut package = Self { path: path.to_owned(), bytes, kind, entries, modules };
        package.refuse_other_archives()?;
        for index in 0..package.modules.len() {
            let entry = package.modules[index].manifest_entry.map(|at| &package.entries[at]);
            package.modules[index].manifest = entry.map(|entry| package.read_manifest(entry)).transpose()?;
        }
        Ok(package)
    }

    /// An Android library has a manifest too, but as text.
    fn refuse_other_archives(&self) -> Result<()> {
        match self.kind == Kind::Apk && self.modules[0].dex.is_empty() && self.entry("classes.jar").is_some() {
            true => Err(self.error("an Android library (.aar) holds no dex; shrink the app that uses it")),
            false => Ok(()),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The size of the file.
    pub fn size(&self) -> u64 {
        self.bytes.len() as u64
    }

    /// At least one module; the base comes first.
    pub fn modules(&self) -> &[Module] {
        &self.modules
    }

    /// The manifest of an APK or of a bundle's base module.
    pub fn manifest(&self) -> Option<&Manifest> {
        self.modules[0].manifest.as_ref()
    }

    /// Whether [`Self::dex_files`] has anything to return. A split of resources has not.
    pub fn has_dex(&self) -> bool {
        self.kind == Kind::Dex || self.dex_entries().next().is_some()
    }

    /// The dex files that the runtime loads, by module and then in load order.
    pub fn dex_files(&self) -> Result<Vec<DexEntry>> {
        if self.kind == Kind::Dex {
            let name = self.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            return Ok(vec![DexEntry { name, module: 0, bytes: self.bytes.clone() }]);
        }
        let holds = |extension| self.entry_names().any(|name| name.ends_with(extension));
        if !self.has_dex() {
            return Err(self.error(match self.kind {
                _ if holds(".class") => CLASS_FILES,
                Kind::Archive if holds(".apk") => "holds APKs, not dex; unpack it and shrink the base APK",
                _ => "holds no classes.dex",
            }));
        }
        let entries: Vec<_> = self.dex_entries().collect();
        in_order(entries.into_par_iter().with_max_len(1).map(|(module, entry)| {
            Ok(DexEntry { name: entry.name().to_owned(), module, bytes: self.content(entry)?.into_owned() })
        }))
    }

    /// The bytes that the dex files take up in the package.
    pub fn packed_dex_size(&self) -> u64 {
        match self.kind {
            Kind::Dex => self.size(),
            _ => self.dex_entries().map(|(_, entry)| entry.packed_size() as u64).sum(),
        }
    }

    pub fn entry_names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(Entry::name)
    }

    /// The name that an entry has on the device: in a bundle, without its module and `root/`.
    pub fn installed_name<'a>(&self, entry: &'a str) -> &'a str {
        layout::installed_name(self.kind, entry)
    }

    /// The content of the entry called `name`, if there is one.
    pub fn read(&self, name: &str) -> Result<Option<Cow<'_, [u8]>>> {
        self.entry(name).map(|entry| self.content(entry)).transpose()
    }

    fn entry(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.name() == name)
    }

    fn content(&self, entry: &Entry) -> Result<Cow<'_, [u8]>> {
        entry.read(&self.bytes).map_err(|error| self.error(error))
    }

    fn dex_entries(&self) -> impl Iterator<Item = (usize, &Entry)> {
        let modules = self.modules.iter().enumerate();
        modules.flat_map(move |(index, module)| module.dex.iter().map(move |&at| (index, &self.entries[at])))
    }

    /// For each entry, the module that loads it as dex, if any.
    fn dex_owners(&self) -> Vec<Option<usize>> {
        let mut owners = vec![None; self.entries.len()];
        for (index, module) in self.modules.iter().enumerate() {
            module.dex.iter().for_each(|&at| owners[at] = Some(index));
        }
        owners
    }

    /// The entries that reach the device, other than the dex that it loads and what describes it.
    fn installed_entries(&self) -> Vec<&Entry> {
        let is_installed = |name: &str| {
            !(name.ends_with('/')
                || name.starts_with(layout::BUNDLE_METADATA)
                || layout::is_signature(name)
                || layout::describes_dex(self.kind, name)
                || (name == layout::JAR_MANIFEST && self.kind != Kind::Archive)
                || (name == "BundleConfig.pb" && self.kind == Kind::Bundle))
        };
        let entries = self.entries.iter().zip(self.dex_owners());
        entries.filter(|(entry, owner)| owner.is_none() && is_installed(entry.name())).map(|(entry, _)| entry).collect()
    }

    fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::in_file(&self.path, cause)
    }
}

/// Collects parallel results, so that of several errors it is always the first that is reported.
fn in_order<T: Send>(results: impl ParallelIterator<Item = Result<T>>) -> Result<Vec<T>> {
    results.collect::<Vec<_>>().into_iter().collect()
}
