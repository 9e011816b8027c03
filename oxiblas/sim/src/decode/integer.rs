//! Integer arithmetic.

use super::lanewise::{Lane, binary, per_lane, ternary, unary, with_integer, with_unsigned};
use super::operands::{Decoded, Decoder, unsupported_type};
use crate::program::Compute;
use crate::syntax::Type;

pub fn arithmetic(d: &mut Decoder) -> Decoded<Compute> {
    let ty = d.ty()?;
    if ty.bits < 16 {
        return unsupported_type();
    }
    match d.name {
        "add" => with_unsigned!(ty, T => binary(d, T::wrapping_add)),
        "sub" => with_unsigned!(ty, T => binary(d, T::wrapping_sub)),
        "neg" => with_unsigned!(ty, T => unary(d, T::wrapping_neg)),
        "min" => with_integer!(ty, T => binary(d, T::min)),
        "max" => with_integer!(ty, T => binary(d, T::max)),
        "abs" => per_lane(d, ty, &[ty], move |[a, ..]| {
            ty.value(a).unsigned_abs() as u64
        }),
        "div" => divide(d, ty, u64::wrapping_div, i64::wrapping_div),
        "rem" => divide(d, ty, u64::wrapping_rem, i64::wrapping_rem),
        _ => multiply(d, ty),
    }
}

/// Division by zero is unspecified but does not trap; here it sets every bit.
fn divide(
    d: &mut Decoder,
    ty: Type,
    unsigned: fn(u64, u64) -> u64,
    signed: fn(i64, i64) -> i64,
) -> Decoded<Compute> {
    per_lane(d, ty, &[ty, ty], move |[a, b, ..]| match b {
        0 => u64::MAX,
        _ if ty.is_signed() => signed(ty.extend(a) as i64, ty.extend(b) as i64) as u64,
        _ => unsigned(a, b),
    })
}

/// `mul` and `mad`.
fn multiply(d: &mut Decoder, ty: Type) -> Decoded<Compute> {
    let adds = d.name == "mad";
    let unsigned = |a: u32, b: u32| u64::from(a) * u64::from(b);
    let (result, shift) = match d.required(&["lo", "hi", "wide"])? {
        "lo" if adds => {
            return with_unsigned!(ty, T => ternary(d, |a: T, b, c| a.wrapping_mul(b).wrapping_add(c)));
        }
        "lo" => return with_unsigned!(ty, T => binary(d, T::wrapping_mul)),
        // Division by a constant becomes this.
        "hi" if !adds && ty == u32::TYPE => {
            return binary(d, move |a, b| (unsigned(a, b) >> 32) as u32);
        }
        "hi" => (ty, ty.bits),
        _ if ty.bits == 64 => return unsupported_type(),
        _ => (Type::new(ty.kind, 2 * ty.bits), 0),
    };
    // The wide products of 32-bit integers form most addresses.
    if shift == 0 && ty.bits == 32 {
        let signed = |a: i32, b: i32| i64::from(a) * i64::from(b);
        return match (ty.is_signed(), adds) {
            (false, false) => binary(d, unsigned),
            (true, false) => binary(d, signed),
            (false, true) => ternary(d, move |a, b, c| unsigned(a, b).wrapping_add(c)),
            (true, true) => ternary(d, move |a, b, c| signed(a, b).wrapping_add(c)),
        };
    }
    per_lane(
        d,
        result,
        &[ty, ty, result][..2 + usize::from(adds)],
        move |[a, b, c, _]| {
            ((ty.value(a).wrapping_mul(ty.value(b)) >> shift) as u64).wrapping_add(c)
        },
    )
}

/// `dp4a`
pub fn dot_product(d: &mut Decoder) -> Decoded<Compute> {
    // Flipping the sign bit and subtracting it again extends the sign without a branch.
    let mut sign_bit = || {
        d.required(&["u32", "s32"])
            .map(|ty| if ty == "s32" { 0x80 } else { 0 })
    };
    let (a_sign, b_sign) = (sign_bit()?, sign_bit()?);
    ternary(d, move |a: i32, b: i32, c: i32| {
        let byte = |word: i32, index: i32, sign: i32| (word >> (8 * index) & 0xff ^ sign) - sign;
        (0..4).fold(c, |sum, i| {
            sum.wrapping_add(byte(a, i, a_sign) * byte(b, i, b_sign))
        })
    })
}
