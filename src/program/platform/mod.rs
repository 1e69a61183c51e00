//! The classes that an app runs against: the embedded Android API, and libraries added to it.

mod class_file;
mod table;

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::Result;
use table::Table;

/// The `since` of what no API level promises: hidden, newer than the table's levels, or from a library.
/// A program may call or override it, but must not be given a new reference to it.
pub const UNKNOWN_LEVEL: u8 = u8::MAX;

/// A class outside the program. Its supertypes are those of the newest API level.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApiClass<'a> {
    pub descriptor: Cow<'a, [u8]>,
    pub flags: u32,
    pub since: u8,
    pub superclass: Option<Cow<'a, [u8]>>,
    pub interfaces: Vec<Cow<'a, [u8]>>,
    pub fields: Vec<ApiMember<'a>>,
    pub methods: Vec<ApiMember<'a>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApiMember<'a> {
    pub name: Cow<'a, [u8]>,
    /// `I` for a field, `(I)V` for a method.
    pub descriptor: Cow<'a, [u8]>,
    pub flags: u32,
    /// The first level at which a reference through this class resolves, declared or inherited.
    pub since: u8,
}

pub struct Platform {
    table: Table,
    added: FxHashMap<Vec<u8>, ApiClass<'static>>,
}

impl Platform {
    pub fn embedded() -> Platform {
        Platform { table: Table::embedded(), added: FxHashMap::default() }
    }

    /// Adds the classes of a library jar.
    pub fn add_class_files(&mut self, class_files: &[Vec<u8>]) -> Result<()> {
        for bytes in class_files {
            self.add(class_file::parse(bytes)?);
        }
        Ok(())
    }

    /// Adds a library class. One that is known already keeps its levels and gains what it lacked.
    pub fn add(&mut self, class: ApiClass<'static>) {
        let known = self.added.remove(&*class.descriptor).or_else(|| self.table.class(&class.descriptor));
        let merged = match known {
            Some(mut known) => {
                let new: Vec<_> = class.interfaces.into_iter().filter(|i| !known.interfaces.contains(i)).collect();
                known.interfaces.extend(new);
                add_missing(&mut known.fields, class.fields);
                add_missing(&mut known.methods, class.methods);
                known
            }
            None => class,
        };
        self.added.insert(merged.descriptor.to_vec(), merged);
    }

    /// The class with a descriptor such as `Ljava/lang/String;`.
    pub fn class(&self, descriptor: &[u8]) -> Option<ApiClass<'_>> {
        self.added.get(descriptor).cloned().or_else(|| self.table.class(descriptor))
    }

    /// Whether a device may define this class itself, public or hidden, so that its copy wins over
    /// the app's. Hidden names are stored as hashes: about one name in 200,000 is a false yes.
    pub fn holds(&self, descriptor: &[u8]) -> bool {
        // Up to API 27 the boot class path also had JUnit 3 and the test framework built on it.
        const FORMERLY: [&[u8]; 3] = [b"Ljunit/framework/", b"Ljunit/runner/", b"Landroid/test/"];
        self.table.holds(descriptor) || FORMERLY.iter().any(|package| descriptor.starts_with(package))
    }

    /// The newest API level whose overridable methods are all known.
    pub fn newest_level(&self) -> u32 {
        self.table.level
    }
}

fn add_missing(known: &mut Vec<ApiMember<'static>>, mut new: Vec<ApiMember<'static>>) {
    let present: rustc_hash::FxHashSet<_> = known.iter().map(|m| (&m.name, &m.descriptor)).collect();
    new.retain(|m| !present.contains(&(&m.name, &m.descriptor)));
    known.extend(new.into_iter().map(|m| ApiMember { since: UNKNOWN_LEVEL, ..m }));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn since(platform: &Platform, class: &str, name: &str, descriptor: &str) -> Option<u8> {
        let class = platform.class(class.as_bytes())?;
        let mut members = class.methods.iter().chain(&class.fields);
        members.find(|m| *m.name == *name.as_bytes() && *m.descriptor == *descriptor.as_bytes()).map(|m| m.since)
    }

    #[test]
    fn knows_levels() {
        let platform = Platform::embedded();
        for (class, name, descriptor, level) in [
            ("Ljava/lang/Object;", "hashCode", "()I", 1),
            ("Ljava/lang/String;", "isEmpty", "()Z", 9),
            ("Ljava/lang/String;", "toString", "()Ljava/lang/String;", 1),
            ("Ljava/lang/String;", "isBlank", "()Z", 33),
            ("Ljava/lang/StringBuilder;", "append", "(I)Ljava/lang/StringBuilder;", 1),
            ("Ljava/util/Map;", "forEach", "(Ljava/util/function/BiConsumer;)V", 24),
            ("Ljava/util/List;", "getFirst", "()Ljava/lang/Object;", UNKNOWN_LEVEL),
            ("Landroid/content/Context;", "getColor", "(I)I", 23),
            ("Lsun/misc/Unsafe;", "objectFieldOffset", "(Ljava/lang/reflect/Field;)J", 1),
            ("Landroid/os/Build$VERSION;", "SDK_INT", "I", 4),
        ] {
            assert_eq!(since(&platform, class, name, descriptor), Some(level), "{class} {name}");
        }
    }

    #[test]
    fn knows_hidden_classes() {
        let platform = Platform::embedded();
        let builder = platform.class(b"Ljava/lang/StringBuilder;").unwrap();
        let hidden = platform.class(&builder.superclass.unwrap()).unwrap();
        assert_eq!(&*hidden.descriptor, b"Ljava/lang/AbstractStringBuilder;");
        assert!(platform.class(b"Lsun/misc/Unsafe;").is_some());
        assert!(platform.class(b"Landroid/app/ActivityThread;").is_none());
        assert!(platform.holds(b"Landroid/app/ActivityThread;"));
        assert!(platform.holds(b"Ljunit/framework/TestCase;"));
        assert!(!platform.holds(b"Landroid/support/v4/app/Fragment;"));
    }

    #[test]
    fn a_library_adds_to_a_known_class() {
        let mut platform = Platform::embedded();
        let mut class = Table::embedded().class(b"Ljava/lang/Runnable;").unwrap();
        class.methods.push(ApiMember { name: b"walk".into(), descriptor: b"()V".into(), flags: 1, since: 1 });
        platform.add(class);
        assert_eq!(since(&platform, "Ljava/lang/Runnable;", "run", "()V"), Some(1));
        assert_eq!(since(&platform, "Ljava/lang/Runnable;", "walk", "()V"), Some(UNKNOWN_LEVEL));
        assert!(platform.add_class_files(&[b"not a class".to_vec()]).is_err());
    }
}
