//! Rust's primitive types.

use crate::ir::{Class, Operand, Sign};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Bool,
    I8,
    I16,
    I32,
    I64,
    Isize,
    U8,
    U16,
    U32,
    U64,
    Usize,
    F32,
    F64,
}

use Scalar::*;

const NAMES: [(Scalar, &str); 13] = [
    (Bool, "bool"),
    (I8, "i8"),
    (I16, "i16"),
    (I32, "i32"),
    (I64, "i64"),
    (Isize, "isize"),
    (U8, "u8"),
    (U16, "u16"),
    (U32, "u32"),
    (U64, "u64"),
    (Usize, "usize"),
    (F32, "f32"),
    (F64, "f64"),
];

impl Scalar {
    pub fn named(name: &str) -> Option<Self> {
        NAMES
            .iter()
            .find(|entry| entry.1 == name)
            .map(|entry| entry.0)
    }

    pub fn name(self) -> &'static str {
        NAMES[self as usize].1
    }

    /// Its type in PTX when it is in memory.
    pub fn ptx(self) -> &'static str {
        match self {
            Bool => "u8",
            I8 => "s8",
            I16 => "s16",
            I32 => "s32",
            I64 | Isize => "s64",
            Usize => "u64",
            _ => self.name(),
        }
    }

    pub fn size(self) -> u64 {
        match self {
            Bool | I8 | U8 => 1,
            I16 | U16 => 2,
            I32 | U32 | F32 => 4,
            I64 | U64 | Isize | Usize | F64 => 8,
        }
    }

    pub fn bits(self) -> u32 {
        self.size() as u32 * 8
    }

    /// Integers narrower than 32 bits are held extended to 32.
    pub fn class(self) -> Class {
        match self {
            Bool => Class::Pred,
            F32 => Class::F32,
            F64 => Class::F64,
            _ if self.size() == 8 => Class::B64,
            _ => Class::B32,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, F32 | F64)
    }

    pub fn is_integer(self) -> bool {
        self != Bool && !self.is_float()
    }

    pub fn sign(self) -> Sign {
        match self {
            I8 | I16 | I32 | I64 | Isize => Sign::Signed,
            _ => Sign::Unsigned,
        }
    }

    /// The least and greatest values of an integer type.
    pub fn range(self) -> (i128, i128) {
        match self.sign() {
            Sign::Signed => (-1 << (self.bits() - 1), (1 << (self.bits() - 1)) - 1),
            Sign::Unsigned => (0, (1 << self.bits()) - 1),
        }
    }

    /// An integer or `bool` in this type's range, as an operand.
    pub fn constant(self, value: i128) -> Operand {
        Operand::bits(self.class(), value as u64)
    }

    /// The number that a register of this integer type means by `bits`.
    pub fn value(self, bits: u64) -> i128 {
        match self.sign() {
            Sign::Signed => self.class().signed(bits).into(),
            Sign::Unsigned => bits.into(),
        }
    }
}
