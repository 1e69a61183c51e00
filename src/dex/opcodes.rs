//! The one table of opcodes: how each is encoded, what it indexes and whether it can throw.

use super::Table;

/// An instruction format, named as in the Dalvik specification.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Unused,
    F10x,
    F12x,
    F11n,
    F11x,
    F10t,
    F20t,
    F22x,
    F21t,
    F21s,
    F21h,
    F21c,
    F23x,
    F22b,
    F22t,
    F22s,
    F22c,
    F30t,
    F32x,
    F31i,
    F31t,
    F31c,
    F35c,
    F3rc,
    F45cc,
    F4rcc,
    F51l,
}

use Format::*;

impl Format {
    /// The size in 16-bit code units.
    pub const fn units(self) -> u32 {
        match self {
            Unused | F10x | F12x | F11n | F11x | F10t => 1,
            F20t | F22x | F21t | F21s | F21h | F21c | F23x | F22b | F22t | F22s | F22c => 2,
            F30t | F32x | F31i | F31t | F31c | F35c | F3rc => 3,
            F45cc | F4rcc => 4,
            F51l => 5,
        }
    }

    /// Whether the registers are arguments, as a list or a range.
    pub fn is_call(self) -> bool {
        matches!(self, F35c | F45cc) || self.is_range()
    }

    pub fn is_range(self) -> bool {
        matches!(self, F3rc | F4rcc)
    }
}

#[derive(Clone, Copy)]
pub struct Info {
    pub format: Format,
    pub table: Option<Table>,
    /// Whether ART's verifier follows an edge from the instruction to its handlers.
    pub throws: bool,
}

macro_rules! opcodes {
    ($($name:ident = $first:literal $(..= $last:literal)?: $format:ident $([$table:ident])? $(! $throws:ident)?;)*) => {
        $(pub const $name: u8 = $first;)*

        const fn describe(opcode: u8) -> Info {
            match opcode {
                $($first $(..= $last)? => Info {
                    format: $format,
                    table: opcodes!(@table $($table)?),
                    throws: opcodes!(@flag $($throws)?),
                },)*
                _ => Info { format: Unused, table: None, throws: false },
            }
        }
    };
    (@table) => { None };
    (@table $table:ident) => { Some(Table::$table) };
    (@flag) => { false };
    (@flag throws) => { true };
}

// A row with a range is a family, named for its first member.
opcodes! {
    NOP = 0x00: F10x;
    MOVE = 0x01: F12x;
    MOVE_FROM16 = 0x02: F22x;
    MOVE_16 = 0x03: F32x;
    MOVE_WIDE = 0x04: F12x;
    MOVE_WIDE_FROM16 = 0x05: F22x;
    MOVE_WIDE_16 = 0x06: F32x;
    MOVE_OBJECT = 0x07: F12x;
    MOVE_OBJECT_FROM16 = 0x08: F22x;
    MOVE_OBJECT_16 = 0x09: F32x;
    MOVE_RESULT = 0x0a: F11x;
    MOVE_RESULT_WIDE = 0x0b: F11x;
    MOVE_RESULT_OBJECT = 0x0c: F11x;
    MOVE_EXCEPTION = 0x0d: F11x;
    RETURN_VOID = 0x0e: F10x;
    RETURN = 0x0f: F11x;
    RETURN_WIDE = 0x10: F11x;
    RETURN_OBJECT = 0x11: F11x;
    CONST_4 = 0x12: F11n;
    CONST_16 = 0x13: F21s;
    CONST = 0x14: F31i;
    CONST_HIGH16 = 0x15: F21h;
    CONST_WIDE_16 = 0x16: F21s;
    CONST_WIDE_32 = 0x17: F31i;
    CONST_WIDE = 0x18: F51l;
    CONST_WIDE_HIGH16 = 0x19: F21h;
    CONST_STRING = 0x1a: F21c[String] !throws;
    CONST_STRING_JUMBO = 0x1b: F31c[String] !throws;
    CONST_CLASS = 0x1c: F21c[Type] !throws;
    MONITOR_ENTER = 0x1d: F11x !throws;
    MONITOR_EXIT = 0x1e: F11x !throws;
    CHECK_CAST = 0x1f: F21c[Type] !throws;
    INSTANCE_OF = 0x20: F22c[Type] !throws;
    ARRAY_LENGTH = 0x21: F12x !throws;
    NEW_INSTANCE = 0x22: F21c[Type] !throws;
    NEW_ARRAY = 0x23: F22c[Type] !throws;
    FILLED_NEW_ARRAY = 0x24: F35c[Type] !throws;
    FILLED_NEW_ARRAY_RANGE = 0x25: F3rc[Type] !throws;
    FILL_ARRAY_DATA = 0x26: F31t !throws;
    THROW = 0x27: F11x !throws;
    GOTO = 0x28: F10t;
    GOTO_16 = 0x29: F20t;
    GOTO_32 = 0x2a: F30t;
    PACKED_SWITCH = 0x2b: F31t;
    SPARSE_SWITCH = 0x2c: F31t;
    CMPL_FLOAT = 0x2d..=0x31: F23x;
    IF_EQ = 0x32..=0x37: F22t;
    IF_EQZ = 0x38..=0x3d: F21t;
    AGET = 0x44..=0x4a: F23x !throws;
    APUT = 0x4b..=0x51: F23x !throws;
    IGET = 0x52..=0x58: F22c[Field] !throws;
    IPUT = 0x59..=0x5f: F22c[Field] !throws;
    SGET = 0x60..=0x66: F21c[Field] !throws;
    SPUT = 0x67..=0x6d: F21c[Field] !throws;
    INVOKE_VIRTUAL = 0x6e..=0x72: F35c[Method] !throws;
    INVOKE_VIRTUAL_RANGE = 0x74..=0x78: F3rc[Method] !throws;
    NEG_INT = 0x7b..=0x8f: F12x;
    ADD_INT = 0x90..=0x92: F23x;
    DIV_INT = 0x93..=0x94: F23x !throws;
    AND_INT = 0x95..=0x9a: F23x;
    ADD_LONG = 0x9b..=0x9d: F23x;
    DIV_LONG = 0x9e..=0x9f: F23x !throws;
    AND_LONG = 0xa0..=0xa5: F23x;
    ADD_FLOAT = 0xa6..=0xaa: F23x;
    ADD_DOUBLE = 0xab..=0xaf: F23x;
    ADD_INT_2ADDR = 0xb0..=0xb2: F12x;
    DIV_INT_2ADDR = 0xb3..=0xb4: F12x !throws;
    AND_INT_2ADDR = 0xb5..=0xbd: F12x;
    DIV_LONG_2ADDR = 0xbe..=0xbf: F12x !throws;
    AND_LONG_2ADDR = 0xc0..=0xcf: F12x;
    ADD_INT_LIT16 = 0xd0..=0xd2: F22s;
    DIV_INT_LIT16 = 0xd3..=0xd4: F22s !throws;
    AND_INT_LIT16 = 0xd5..=0xd7: F22s;
    ADD_INT_LIT8 = 0xd8..=0xda: F22b;
    DIV_INT_LIT8 = 0xdb..=0xdc: F22b !throws;
    AND_INT_LIT8 = 0xdd..=0xe2: F22b;
    INVOKE_POLYMORPHIC = 0xfa: F45cc[Method] !throws;
    INVOKE_POLYMORPHIC_RANGE = 0xfb: F4rcc[Method] !throws;
    INVOKE_CUSTOM = 0xfc: F35c[CallSite] !throws;
    INVOKE_CUSTOM_RANGE = 0xfd: F3rc[CallSite] !throws;
    CONST_METHOD_HANDLE = 0xfe: F21c[Handle] !throws;
    CONST_METHOD_TYPE = 0xff: F21c[Proto] !throws;
}

static TABLE: [Info; 256] = {
    let mut table = [describe(0); 256];
    let mut opcode = 0;
    while opcode < 256 {
        table[opcode] = describe(opcode as u8);
        opcode += 1;
    }
    table
};

#[inline]
pub fn info(opcode: u8) -> Info {
    TABLE[usize::from(opcode)]
}

/// Whether control can reach the next instruction.
pub fn continues(opcode: u8) -> bool {
    !matches!(opcode, RETURN_VOID..=RETURN_OBJECT | THROW..=GOTO_32)
}

/// The `if` that branches exactly when this one does not.
pub fn inverted(opcode: u8) -> u8 {
    opcode ^ 1
}

/// The oldest dex version that has the opcode.
pub fn dex_version(opcode: u8) -> u32 {
    match opcode {
        CONST_METHOD_HANDLE.. => 39,
        INVOKE_POLYMORPHIC.. => 38,
        _ => 35,
    }
}

/// How many registers the instruction writes, starting with its first.
pub fn result_width(opcode: u8) -> u32 {
    let is_wide = match opcode {
        MOVE..=MOVE_OBJECT_16 => (MOVE_WIDE..MOVE_OBJECT).contains(&opcode),
        MOVE_RESULT..=MOVE_EXCEPTION => opcode == MOVE_RESULT_WIDE,
        CONST_4..=CONST_CLASS => (CONST_WIDE_16..CONST_STRING).contains(&opcode),
        AGET..APUT | IGET..IPUT | SGET..SPUT => (opcode - AGET) % 7 == 1,
        NEG_INT..ADD_INT => matches!(opcode - NEG_INT, 2 | 3 | 5 | 6 | 8 | 11 | 13 | 14 | 16),
        ADD_INT..ADD_INT_LIT16 => matches!((opcode - ADD_INT) % 32, 11..22 | 27..),
        INSTANCE_OF..=NEW_ARRAY | CMPL_FLOAT..IF_EQ | ADD_INT_LIT16..INVOKE_POLYMORPHIC | CONST_METHOD_HANDLE.. => {
            false
        }
        _ => return 0,
    };
    1 + u32::from(is_wide)
}
