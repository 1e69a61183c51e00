//! The rules of the default mode, from `rules/`.

use crate::Result;
use crate::rules::Rules;

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        &[$((concat!("rules/", $name, ".pro"), include_str!(concat!("../../../rules/", $name, ".pro")))),*]
    };
}

const FILES: &[(&str, &str)] = files![
    "androidx",
    "compose",
    "dagger",
    "flutter",
    "google-services",
    "gson",
    "guava",
    "jackson",
    "junit",
    "kotlin",
    "moshi",
    "okhttp",
    "platform",
    "protobuf",
    "react-native",
    "retrofit",
    "room",
    "unity",
    "workmanager"
];

pub fn rules() -> Result<Rules> {
    FILES.iter().try_fold(Rules::default(), |rules, (name, text)| rules.and_parse(name, text))
}

#[test]
fn every_file_is_embedded_and_parses() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/rules")).unwrap();
    assert_eq!(folder.count(), FILES.len());
    assert_eq!(rules().unwrap().warnings, [""; 0]);
}
