//! Gets a fuzzer's bytes past the checksums that guard a parser.

use std::io::{Cursor, Write};
use std::path::Path;

use shrinker::Result;
use shrinker::package::{Output, Package};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

pub const SAMPLE: &[u8] = include_bytes!("../../testdata/sample/app.apk");

pub fn zipped(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in entries {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn with_dex_checksum(data: &[u8]) -> Vec<u8> {
    let mut dex = data.to_vec();
    if let Some(rest) = data.get(12..) {
        dex[8..12].copy_from_slice(&libdeflater::adler32(rest).to_le_bytes());
    }
    dex
}

pub fn open(bytes: Vec<u8>) -> Result<Package> {
    Package::from_bytes(Path::new("app"), bytes)
}

/// Reads every part of a package, whichever of them are damaged, and writes it again.
pub fn read_and_write(package: &Package) {
    let _ = (package.xml_files(), package.resource_strings(), package.services(), package.scan(|_| Some(())));
    if let (Ok(dex), Ok(profile)) = (package.dex_files(), package.profile()) {
        let _ = package.build(&Output { dex, profile, ..Output::default() });
    }
}
