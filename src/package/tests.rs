use std::io::Cursor;

use super::archive::{Packed, lay_out};
use super::*;

const DEX: &[u8] = b"dex\n035\0 first";
const NEW_DEX: &[u8] = b"dex\n035\0 shrunk";

/// An unaligned archive. A name that starts with `=` is stored.
pub(super) fn zip_of(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let pack = |&(name, content): &(&str, &[u8])| {
        Packed::new(name.trim_start_matches('=').to_owned(), content.to_vec(), !name.starts_with('='))
    };
    lay_out(&entries.iter().map(pack).collect::<Vec<_>>(), false).finish()
}

pub(super) fn open(bytes: Vec<u8>) -> Result<Package> {
    Package::from_bytes(Path::new("app"), bytes)
}

pub(super) fn with_dex(files: &[&[u8]]) -> Output {
    let dex = files.iter().map(|bytes| DexEntry { name: String::new(), module: 0, bytes: bytes.to_vec() }).collect();
    Output { dex, ..Output::default() }
}

fn rebuilt(entries: &[(&str, &[u8])], output: &Output) -> Package {
    open(open(zip_of(entries)).unwrap().build(output).unwrap().0).unwrap()
}

fn names(package: &Package) -> Vec<&str> {
    package.entry_names().collect()
}

fn refusal(bytes: Vec<u8>) -> String {
    open(bytes).and_then(|package| package.dex_files()).unwrap_err().to_string()
}

#[test]
fn dex_files_come_in_load_order_up_to_a_gap() {
    let zip = zip_of(&[("classes2.dex", NEW_DEX), ("classes4.dex", DEX), ("classes.dex", DEX), ("assets/a.dex", DEX)]);
    let files = open(zip).unwrap().dex_files().unwrap();
    let files: Vec<_> = files.iter().map(|file| (&*file.name, &*file.bytes)).collect();
    assert_eq!(files, [("classes.dex", DEX), ("classes2.dex", NEW_DEX)]);
}

#[test]
fn order_is_kept_and_what_describes_the_old_dex_goes() {
    let entries: &[(&str, &[u8])] = &[
        ("é.txt", b"a"),
        ("classes.dex", DEX),
        ("=assets/dexopt/baseline.prof", b"pro"),
        ("META-INF/CERT.RSA", b""),
        ("META-INF/services/a.RSA", b""),
        ("classes2.dex", DEX),
    ];
    assert_eq!(names(&rebuilt(entries, &with_dex(&[NEW_DEX]))), ["é.txt", "classes.dex", "META-INF/services/a.RSA"]);
    assert!(names(&rebuilt(entries, &with_dex(&[DEX, DEX]))).contains(&"assets/dexopt/baseline.prof"));
}

#[test]
fn entries_are_replaced_renamed_removed_and_added() {
    let mut output = with_dex(&[DEX]);
    output.replaced.extend([("a".into(), b"new".to_vec()), ("d".into(), b"added".to_vec())]);
    output.renamed.extend([("a".into(), "x".into()), ("b".into(), "y".into())]);
    output.removed.insert("c".into());
    let package = rebuilt(&[("a", b"1"), ("b", b"2"), ("c", b"3"), ("classes.dex", DEX)], &output);
    assert_eq!(names(&package), ["x", "y", "classes.dex", "d"]);
    assert_eq!(["x", "y"].map(|name| package.read(name).unwrap().unwrap().to_vec()), [&b"new"[..], b"2"]);
}

#[test]
fn stored_entries_stay_stored_and_are_aligned() {
    let entries: &[(&str, &[u8])] = &[("=a", b"1"), ("=classes.dex", DEX), ("=lib/x86/a.so", b"elf"), ("=bb", b"2")];
    let mut zip = zip::ZipArchive::new(Cursor::new(rebuilt(entries, &with_dex(&[NEW_DEX, DEX])).bytes)).unwrap();
    for (index, alignment) in [4, 4, 4, 16384, 4].into_iter().enumerate() {
        let file = zip.by_index(index).unwrap();
        assert_eq!((file.compression(), file.data_start().unwrap() % alignment), (zip::CompressionMethod::STORE, 0));
    }
}

#[test]
fn more_than_65535_entries_use_zip64() {
    let many: Vec<String> = (0..66_000).map(|number| format!("={number}")).collect();
    let mut entries: Vec<(&str, &[u8])> = many.iter().map(|name| (&**name, &b""[..])).collect();
    entries.push(("classes.dex", DEX));
    assert_eq!(rebuilt(&entries, &with_dex(&[NEW_DEX])).entry_names().count(), 66_001);
}

#[test]
fn bad_input_gets_its_cause() {
    let good = zip_of(&[("=classes.dex", DEX)]);
    let mut flipped = good.clone();
    flipped[45] ^= 1;
    for (bytes, cause) in [
        (Vec::new(), "empty"),
        (b"hello".to_vec(), "not an APK"),
        (good[..good.len() - 30].to_vec(), "truncated or damaged"),
        (flipped, "checksum is wrong"),
        (zip_of(&[("A.class", b"")]), "class files"),
        (zip_of(&[("a.txt", b"")]), "no classes.dex"),
        (zip_of(&[("classes.dex", DEX), ("classes.dex", DEX)]), "same name, classes.dex"),
        (zip_of(&[("AndroidManifest.xml", b"<manifest/>"), ("classes.jar", b"")]), ".aar"),
        (zip_of(&[("AndroidManifest.xml", b"\x03\0\x08\0\xff\0\0\0")]), "AndroidManifest.xml: truncated"),
    ] {
        let message = refusal(bytes);
        assert!(message.starts_with("app: ") && message.contains(cause), "{message} lacks {cause}");
    }
}

#[test]
fn a_zip_bomb_is_refused_by_its_stated_size() {
    let mut entry = Packed::new("classes.dex".into(), vec![0; 2 << 20], false);
    (entry.header.deflated, entry.header.size) = (true, 3 << 29);
    assert!(refusal(lay_out(&[entry], false).finish()).contains("zip bomb"));
}

#[test]
fn the_output_may_replace_the_input_and_leaves_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("app.zip");
    fs::write(&path, zip_of(&[("classes.dex", DEX)])).unwrap();
    let (bytes, _) = Package::open(&path).unwrap().build(&with_dex(&[NEW_DEX])).unwrap();
    write_atomically(&[(&path, &bytes)]).unwrap();
    assert!(write_atomically(&[(&path, b"lost"), (&folder.path().join("absent/map.txt"), b"")]).is_err());
    assert_eq!(Package::open(&path).unwrap().dex_files().unwrap()[0].bytes, NEW_DEX);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn scanning_opens_nested_archives_and_reports_what_it_cannot() {
    let mut gzip = vec![0; 100];
    let size = libdeflater::Compressor::default().gzip_compress(b"a.Name", &mut gzip).unwrap();
    let noise: Vec<u8> = (0..4096u32).map(|n| libdeflater::crc32(&n.to_le_bytes()) as u8).collect();
    let inner = zip_of(&[("classes.dex", DEX), ("names.gz", &gzip[..size])]);
    let zip = zip_of(&[("classes.dex", DEX), ("a.jar", &inner), ("b.bin", &noise), ("c.so", b"\x7fELF")]);
    let found = open(zip).unwrap().scan(|it| Some(format!("{} {:?} {}", it.name, it.kind, it.bytes.len()))).unwrap();
    assert_eq!(found, ["a.jar!classes.dex Dex 14", "a.jar!names.gz Plain 6", "b.bin Packed 4096", "c.so Native 4"]);
}

#[test]
fn services_lose_comments_and_line_ends() {
    let zip = zip_of(&[("META-INF/services/a.I", b"\xef\xbb\xbfa.A # first\r\n\r\n# none\n  a.B$C")]);
    let services = open(zip).unwrap().services().unwrap();
    assert_eq!((&*services[0].interface, &services[0].providers), ("a.I", &vec!["a.A".to_owned(), "a.B$C".to_owned()]));
}

pub(super) fn demo(file: &str) -> Package {
    Package::open(&Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/bundle").join(file)).unwrap()
}

#[test]
fn a_bundle_names_the_same_code_as_its_apk() {
    let (apk, bundle) = (demo("base.apk"), demo("app.aab"));
    assert_eq!((apk.kind(), bundle.kind()), (Kind::Apk, Kind::Bundle));
    let manifest = apk.manifest().unwrap();
    assert_eq!((&*manifest.package, manifest.min_sdk), ("org.demo", 21));
    assert_eq!(manifest.class_name(manifest.xml.elements[3].attribute_text("name").unwrap()), "org.demo.Home");
    assert_eq!(manifest.xml.elements, bundle.manifest().unwrap().xml.elements);
    assert_eq!(bundle.modules()[1].manifest.as_ref().unwrap().split.as_deref(), Some("feature"));

    let layout = apk.xml_files().unwrap().remove(0).elements;
    assert_eq!((&*layout[1].name, layout[1].attribute_text("onClick")), ("org.demo.Gauge", Some("tap")));
    assert_eq!((layout[2].parent, layout[2].attribute_text("class")), (Some(0), Some("org.demo.Home$Inner")));
    assert_eq!(layout, bundle.xml_files().unwrap()[0].elements);

    let strings = apk.resource_strings().unwrap().remove(0).strings;
    assert_eq!(strings.join(", "), "in a plural, in a style, in an array, org.demo.Behavior, res/layout/home.xml");
    assert_eq!(strings, bundle.resource_strings().unwrap()[0].strings);
    assert_eq!(apk.services().unwrap()[0].providers, bundle.services().unwrap()[0].providers);
}

#[test]
fn dex_stays_in_its_module() {
    let bundle = demo("app.aab");
    let mut dex = bundle.dex_files().unwrap();
    dex.push(DexEntry { name: String::new(), module: 1, bytes: DEX.to_vec() });
    let rebuilt = open(bundle.build(&Output { dex, ..Output::default() }).unwrap().0).unwrap();
    let names: Vec<_> = rebuilt.dex_files().unwrap().into_iter().map(|file| file.name).collect();
    assert_eq!(names, ["base/dex/classes.dex", "feature/dex/classes.dex", "feature/dex/classes2.dex"]);
}

#[test]
fn damaged_resources_never_panic() {
    for package in [demo("base.apk"), demo("app.aab")] {
        let contents: Vec<_> = package.entry_names().map(|name| package.read(name).unwrap().unwrap()).collect();
        let stored: Vec<_> = package.entry_names().map(|name| format!("={name}")).collect();
        let mut refused = 0;
        for (damaged, name) in stored.iter().enumerate().filter(|(_, name)| !name.ends_with(".dex")) {
            for at in 0..contents[damaged].len() {
                let mut content = contents[damaged].to_vec();
                content[at] ^= [0xff, 0x80, 0x01][at % 3];
                let mut entries: Vec<_> = stored.iter().zip(&contents).map(|(name, it)| (&**name, &**it)).collect();
                entries[damaged] = (name, &content);
                let read = open(zip_of(&entries)).and_then(|it| it.xml_files().and(it.resource_strings()));
                refused += usize::from(read.is_err());
            }
        }
        assert!(refused > 0);
    }
}
