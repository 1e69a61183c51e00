//! The parser of ProGuard rules.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let text = String::from_utf8_lossy(data);
    // These would read whichever file the fuzzer spells.
    let includes = text.contains("-include") || text.contains("@/") || text.contains("-basedirectory");
    if !includes {
        let _ = shrinker::rules::Rules::parse("rules.pro", &text);
    }
});
