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

#[test]
fn classes_that_dalvik_starts_from_never_spill_into_a_second_file() {
    let class = |n| format!("class C{n}\n") + &(0..256).map(|m| format!("field C{n}.f{m}: int\n")).collect::<String>();
    let (mut program, _) = text::parse(&(0..257).map(class).collect::<String>(), &Platform::embedded(), 21).unwrap();
    assert_eq!(assemble(&program, &[], &|_, _, _| LineTable::None).unwrap().len(), 2);
    program.min_api = 20;
    let error = assemble(&program, &[], &|_, _, _| LineTable::None).err().unwrap();
    assert!(error.to_string().contains("no longer fit in one file"), "{error}");
}
