//! The dex reader, the instruction decoder and the lifter.

#![no_main]

use shrinker::ir::lift;
use shrinker::program::platform::Platform;
use shrinker::program::{Input, Origin, Program};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let bytes = shrinker_fuzz::with_dex_checksum(data);
    let input = Input { name: "classes.dex".into(), bytes, module: 0, origin: Origin::App };
    let Ok(program) = Program::load(vec![input], &Platform::embedded(), 26) else { return };
    for method in program.app_methods() {
        if let Some(Ok(code)) = program.input_code(method) {
            let _ = lift(&program, method, &code);
        }
    }
});
