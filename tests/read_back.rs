//! An independent reader, the `dex` crate, finds in our output what it finds in the input.

use std::collections::BTreeSet;
use std::path::Path;

use dex::DexReader;
use shrinker::Options;
use shrinker::package::Package;

/// A line for each class and member, with all that the crate can tell of it but bytecode.
fn declarations(app: &Path) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    for file in Package::open(app).unwrap().dex_files().unwrap() {
        let dex = DexReader::from_vec(file.bytes).unwrap();
        let name = |id| dex.get_type(id).unwrap().to_string();
        for class in dex.classes().map(Result::unwrap) {
            let (owner, parent) = (class.jtype(), class.super_class().map(name));
            let interfaces: Vec<_> = class.interfaces().iter().map(ToString::to_string).collect();
            let annotations: Vec<_> = class.annotations().iter().map(|it| it.jtype().to_string()).collect();
            let (access, source) = (class.access_flags(), class.source_file());
            lines.insert(format!("{owner} {access:?} {parent:?} {interfaces:?} {annotations:?} {source:?}"));
            for field in class.fields() {
                let value = field.initial_value();
                lines.insert(format!(
                    "{owner}.{}: {} {:?} {value:?}",
                    field.name(),
                    field.jtype(),
                    field.access_flags()
                ));
            }
            for method in class.methods() {
                let parameters: String = method.params().iter().map(ToString::to_string).collect();
                let (name, returns, access) = (method.name(), method.return_type(), method.access_flags());
                let arguments = method.code().map(|code| code.ins_size());
                lines.insert(format!("{owner}.{name}({parameters}){returns} {access:?} {arguments:?}"));
            }
        }
    }
    lines
}

#[test]
fn a_round_trip_keeps_every_declaration() {
    let folder = tempfile::tempdir().unwrap();
    let mut options = Options::default();
    (options.disabled_passes, options.no_fallback) = (vec!["all".into()], true);
    for name in ["sample/app.apk", "bundle/app.aab"] {
        let app = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata").join(name);
        let out = folder.path().join(app.file_name().unwrap());
        shrinker::shrink(&app, &out, &options).unwrap();
        let before = declarations(&app);
        assert!(before.len() > 10);
        assert_eq!(declarations(&out), before);
    }
}
