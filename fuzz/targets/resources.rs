//! Binary and protobuf XML, both kinds of resource table, service files and nested archives.

#![no_main]

use std::sync::LazyLock;

use shrinker_fuzz::{SAMPLE, open, read_and_write, zipped};

const BUNDLE: &[u8] = include_bytes!("../../testdata/bundle/app.aab");
const NAMES: [&[&str]; 2] = [
    &["AndroidManifest.xml", "res/layout/a.xml", "resources.arsc", "META-INF/services/a.B", "assets/a"],
    &["base/manifest/AndroidManifest.xml", "base/res/layout/a.xml", "base/resources.pb"],
];
static MANIFESTS: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
    [0, 1].map(|kind| open([SAMPLE, BUNDLE][kind].to_vec()).unwrap().read(NAMES[kind][0]).unwrap().unwrap().to_vec())
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for (names, manifest) in NAMES.iter().zip(&*MANIFESTS) {
        let _ = open(zipped(&[(names[0], data)]));
        for name in &names[1..] {
            read_and_write(&open(zipped(&[(names[0], manifest), (name, data)])).unwrap());
        }
    }
});
