//! The class files of a library.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = shrinker::program::platform::Platform::embedded().add_class_files(&[data.to_vec()]);
});
