//! The zip reader and writer.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok(package) = shrinker_fuzz::open(data.to_vec()) {
        shrinker_fuzz::read_and_write(&package);
    }
});
