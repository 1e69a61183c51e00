//! The type codes of a dex file's sections, as its map lists them.

pub const HEADER: u16 = 0;
pub const STRING_IDS: u16 = 1;
pub const TYPE_IDS: u16 = 2;
pub const PROTO_IDS: u16 = 3;
pub const FIELD_IDS: u16 = 4;
pub const METHOD_IDS: u16 = 5;
pub const CLASS_DEFS: u16 = 6;
pub const CALL_SITE_IDS: u16 = 7;
pub const METHOD_HANDLES: u16 = 8;
pub const MAP: u16 = 0x1000;
pub const TYPE_LISTS: u16 = 0x1001;
pub const ANNOTATION_SET_LISTS: u16 = 0x1002;
pub const ANNOTATION_SETS: u16 = 0x1003;
pub const CLASS_DATA: u16 = 0x2000;
pub const CODE: u16 = 0x2001;
pub const STRING_DATA: u16 = 0x2002;
pub const DEBUG_INFO: u16 = 0x2003;
pub const ANNOTATIONS: u16 = 0x2004;
pub const ENCODED_ARRAYS: u16 = 0x2005;
pub const DIRECTORIES: u16 = 0x2006;

/// For a section of data: whether each item starts at a multiple of four.
pub fn is_aligned(section: u16) -> bool {
    matches!(section, MAP | TYPE_LISTS | ANNOTATION_SET_LISTS | ANNOTATION_SETS | CODE | DIRECTORIES)
}
