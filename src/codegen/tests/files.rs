//! How classes are dealt to dex files.

use crate::codegen::assemble::assemble;
use crate::dex::LineTable;
use crate::ir::text;
use crate::program::platform::Platform;

#[test]
fn the_limit_on_types_does_not_split_the_file_that_dalvik_starts_from() {
    let source: String = (0..1 << 15).map(|n| format!("class C{n}\n")).collect();
    let (mut program, _) = text::parse(&source, &Platform::embedded(), 20).unwrap();
    for (min_api, files) in [(20, 1), (21, 2)] {
        program.min_api = min_api;
        assert_eq!(assemble(&program, &[], &|_, _, _| LineTable::None).unwrap().len(), files);
    }
}
