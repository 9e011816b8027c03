//! PTX's fundamental types.

/// How the bits of a [`Type`] are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Predicate,
    Bits,
    Unsigned,
    Signed,
    Float,
    BrainFloat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    pub bits: u32,
}

impl Type {
    pub const PRED: Self = Self::new(Kind::Predicate, 1);
    pub const B32: Self = Self::new(Kind::Bits, 32);
    pub const B64: Self = Self::new(Kind::Bits, 64);
    pub const S32: Self = Self::new(Kind::Signed, 32);
    pub const F16: Self = Self::new(Kind::Float, 16);
    pub const BF16: Self = Self::new(Kind::BrainFloat, 16);
    pub const F32: Self = Self::new(Kind::Float, 32);
    pub const F64: Self = Self::new(Kind::Float, 64);

    pub const fn new(kind: Kind, bits: u32) -> Self {
        Self { kind, bits }
    }

    /// The type that `name` spells, without its dot.
    pub fn named(name: &str) -> Option<Self> {
        let (kind, bits) = match name.split_at_checked(1)? {
            ("p", "red") => return Some(Self::PRED),
            ("b", "f16") => return Some(Self::BF16),
            ("b", bits) => (Kind::Bits, bits),
            ("u", bits) => (Kind::Unsigned, bits),
            ("s", bits) => (Kind::Signed, bits),
            ("f", bits) if bits != "8" => (Kind::Float, bits),
            _ => return None,
        };
        let bits = bits
            .parse()
            .ok()
            .filter(|bits| matches!(bits, 8 | 16 | 32 | 64))?;
        Some(Self::new(kind, bits))
    }

    pub fn bytes(self) -> u32 {
        self.bits.div_ceil(8)
    }

    pub fn is_float(self) -> bool {
        matches!(self.kind, Kind::Float | Kind::BrainFloat)
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    /// The low bits of `raw`, extended to 64 as this type's sign demands.
    pub fn extend(self, raw: u64) -> u64 {
        let spare = 64 - self.bits;
        if self.is_signed() {
            ((raw << spare) as i64 >> spare) as u64
        } else {
            raw << spare >> spare
        }
    }

    /// The integer that the low bits of `raw` stand for.
    pub fn value(self, raw: u64) -> i128 {
        let raw = self.extend(raw);
        if self.is_signed() {
            (raw as i64).into()
        } else {
            raw.into()
        }
    }

    /// The bits of the integer of this type that is nearest to `value`.
    pub fn saturate(self, value: i128) -> u64 {
        let least = if self.is_signed() {
            -1 << (self.bits - 1)
        } else {
            0
        };
        value.clamp(least, least + (1 << self.bits) - 1) as u64
    }
}
