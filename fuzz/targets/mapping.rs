//! Mappings, and the stack trace that follows the first empty line.

#![no_main]

use std::path::Path;

use shrinker::mapping::{Mapping, Retracer, compose, write};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let text = String::from_utf8_lossy(data);
    let (mapping, trace) = text.split_once("\n\n").unwrap_or((&text, ""));
    let Ok(mapping) = Mapping::from_bytes(Path::new("mapping.txt"), mapping.into()) else { return };
    let mut retracer = Retracer::new(&mapping);
    trace.lines().for_each(|line| drop(retracer.line(line)));
    if let Ok(composed) = mapping.classes().and_then(|classes| compose(&mapping, &classes)) {
        write(&composed, 26);
    }
});
