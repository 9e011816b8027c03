//! Floating-point results in any format and direction, where the CPU offers only the nearest.

use half::{bf16, f16};

use crate::syntax::Type;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Zero,
    Down,
    Up,
}

impl Rounding {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "rn" => Some(Self::Nearest),
            "rz" => Some(Self::Zero),
            "rm" => Some(Self::Down),
            "rp" => Some(Self::Up),
            _ => None,
        }
    }

    pub fn to_integer(self, value: f64) -> f64 {
        match self {
            Self::Nearest => value.round_ties_even(),
            Self::Zero => value.trunc(),
            Self::Down => value.floor(),
            Self::Up => value.ceil(),
        }
    }
}

/// Replaces a NaN by the only one that single-precision arithmetic gives on a card.
#[inline(always)]
pub fn canonical(value: f32) -> f32 {
    // In integers, because the optimiser may trade one floating-point NaN for another.
    let (bits, nan) = (value.to_bits(), u32::from(value.is_nan()).wrapping_neg());
    f32::from_bits((bits | nan) ^ nan << 31)
}

/// Replaces a subnormal by the zero of its sign, as `.ftz` does.
#[inline(always)]
pub fn flush(value: f32) -> f32 {
    if value.abs() < f32::MIN_POSITIVE {
        0f32.copysign(value)
    } else {
        value
    }
}

/// [`flush`] on the bits of an `f32`.
pub fn flush_bits(bits: u64) -> u64 {
    flush(f32::from_bits(bits as u32)).to_bits().into()
}

/// The value of a float of type `ty`. Every format fits in an `f64`.
#[inline(always)]
pub fn widen(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::F16 => f16::from_bits(bits as u16).to_f64_const(),
        Type::BF16 => bf16::from_bits(bits as u16).to_f64_const(),
        Type::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The bits of `value` as a float of type `ty`.
pub fn narrow(ty: Type, value: f64, rounding: Rounding) -> u64 {
    if ty == Type::F64 {
        value.to_bits()
    } else if value.is_nan() {
        u64::MAX >> (65 - ty.bits)
    } else if value.is_infinite() {
        u64::from(value < 0.0) << (ty.bits - 1) | infinity(ty)
    } else {
        Exact::from(value).round(ty, rounding)
    }
}

/// The bits of `a * b + c`, rounded once.
pub fn fused_multiply_add(ty: Type, [a, b, c]: [f64; 3], rounding: Rounding) -> u64 {
    if !(a.is_finite() && b.is_finite() && c.is_finite()) {
        return narrow(ty, a.mul_add(b, c), rounding);
    }
    let (a, b) = (Exact::from(a), Exact::from(b));
    let product = Exact {
        negative: a.negative != b.negative,
        significand: a.significand * b.significand,
        exponent: a.exponent + b.exponent,
    };
    product.add(Exact::from(c), rounding).round(ty, rounding)
}

fn fraction_bits(ty: Type) -> u32 {
    match ty {
        Type::BF16 => 7,
        Type::F16 => 10,
        Type::F32 => 23,
        _ => 52,
    }
}

fn infinity(ty: Type) -> u64 {
    (1 << (ty.bits - 1)) - (1 << fraction_bits(ty))
}

/// `significand * 2^exponent` with a sign, where the significand has at most 127 bits.
#[derive(Clone, Copy)]
pub struct Exact {
    negative: bool,
    significand: u128,
    exponent: i32,
}

impl From<i128> for Exact {
    fn from(value: i128) -> Self {
        Self {
            negative: value < 0,
            significand: value.unsigned_abs(),
            exponent: 0,
        }
    }
}

impl From<f64> for Exact {
    fn from(finite: f64) -> Self {
        let biased = (finite.to_bits() >> 52 & 0x7ff) as i32;
        let significand = finite.to_bits() & ((1 << 52) - 1) | u64::from(biased != 0) << 52;
        Self {
            negative: finite.is_sign_negative(),
            significand: significand.into(),
            exponent: biased.max(1) - 1075,
        }
    }
}

impl Exact {
    /// The exponent of the least power of two above the value; far below any other for zero.
    fn top(self) -> i32 {
        self.significand
            .checked_ilog2()
            .map_or(i32::MIN / 2, |log| self.exponent + log as i32 + 1)
    }

    /// The significand for another exponent. If bits fall off, its lowest bit is set.
    fn aligned(self, exponent: i32) -> u128 {
        let shift = exponent.abs_diff(self.exponent);
        if exponent <= self.exponent {
            return self.significand.unbounded_shl(shift);
        }
        let kept = self.significand.unbounded_shr(shift);
        kept | u128::from(kept.unbounded_shl(shift) != self.significand)
    }

    /// Exact but for bits so far below the result's first that only their presence matters.
    fn add(self, other: Self, rounding: Rounding) -> Self {
        let exponent = self.top().max(other.top()) - 126;
        let signed =
            |term: Self| term.aligned(exponent) as i128 * if term.negative { -1 } else { 1 };
        let sum = signed(self) + signed(other);
        let negative = match sum {
            0 if self.negative == other.negative => self.negative,
            0 => rounding == Rounding::Down,
            _ => sum < 0,
        };
        Self {
            negative,
            significand: sum.unsigned_abs(),
            exponent,
        }
    }

    /// The bits of this value as a float of type `ty`.
    pub fn round(self, ty: Type, rounding: Rounding) -> u64 {
        let fraction = fraction_bits(ty);
        let subnormal_ulp = 2 - (1 << (ty.bits - fraction - 2)) - fraction as i32;
        let ulp = (self.top() - 1 - fraction as i32).max(subnormal_ulp);
        let quarters = self.aligned(ulp - 2);
        let (ulps, remainder) = (quarters >> 2, quarters & 3);
        let outwards = rounding
            == if self.negative {
                Rounding::Down
            } else {
                Rounding::Up
            };
        let (increment, largest) = match rounding {
            Rounding::Nearest => (remainder + (ulps & 1) > 2, infinity(ty)),
            _ if outwards => (remainder != 0, infinity(ty)),
            _ => (false, infinity(ty) - 1),
        };
        // The leading bit of a normal number, and any carry, run on into the exponent field.
        let magnitude =
            (((ulp - subnormal_ulp) as u128) << fraction) + ulps + u128::from(increment);
        u64::from(self.negative) << (ty.bits - 1) | magnitude.min(largest.into()) as u64
    }
}
