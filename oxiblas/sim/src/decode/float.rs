//! Floating-point arithmetic.

use super::lanewise::{Lane, Sources, binary, per_lane, ternary, unary};
use super::operands::{Decoded, Decoder, unsupported_type};
use super::rounding::{Rounding, canonical, flush_bits, fused_multiply_add, narrow, widen};
use crate::program::Compute;
use crate::syntax::Type;

pub fn arithmetic(d: &mut Decoder) -> Decoded<Compute> {
    let ty = d.ty()?;
    if !matches!(ty, Type::F32 | Type::F64) {
        return unsupported_type();
    }
    let approximate = d.one_of(&["approx", "full"]).is_some();
    let flushes = (ty == Type::F32 || approximate) && d.flag("ftz");
    let rounding = d.modifier(Rounding::named).unwrap_or(Rounding::Nearest);
    if rounding == Rounding::Nearest && !flushes && !approximate {
        return match ty {
            Type::F32 => single(d),
            _ => double(d),
        };
    }
    general(d, ty, rounding, flushes)
}

/// Defines `$name` to decode what the CPU computes itself; `$finish` is applied to each result.
macro_rules! native {
    ($name:ident, $T:ty, $finish:expr) => {
        fn $name(d: &mut Decoder) -> Decoded<Compute> {
            match d.name {
                "add" => binary(d, |a: $T, b: $T| $finish(a + b)),
                "sub" => binary(d, |a: $T, b: $T| $finish(a - b)),
                "mul" => binary(d, |a: $T, b: $T| $finish(a * b)),
                "div" => binary(d, |a: $T, b: $T| $finish(a / b)),
                "fma" | "mad" => ternary(d, |a: $T, b: $T, c: $T| $finish(a.mul_add(b, c))),
                "rcp" => unary(d, |a: $T| $finish(a.recip())),
                "sqrt" => unary(d, |a: $T| $finish(a.sqrt())),
                "neg" => unary(d, |a: $T| $finish(-a)),
                "abs" => unary(d, |a: $T| $finish(a.abs())),
                "min" => binary(d, |a: $T, b: $T| $finish(min(a.into(), b.into()) as $T)),
                "max" => binary(d, |a: $T, b: $T| $finish(max(a.into(), b.into()) as $T)),
                "copysign" => binary(d, |sign: $T, magnitude: $T| magnitude.copysign(sign)),
                _ => general(d, <$T>::TYPE, Rounding::Nearest, false),
            }
        }
    };
}

native!(single, f32, canonical);
native!(double, f64, std::convert::identity);

/// Prefers a number to a NaN, and -0 to +0.
#[inline(always)]
fn min(a: f64, b: f64) -> f64 {
    if a < b || b.is_nan() || a == b && a.is_sign_negative() {
        a
    } else {
        b
    }
}

#[inline(always)]
fn max(a: f64, b: f64) -> f64 {
    if a > b || b.is_nan() || a == b && b.is_sign_negative() {
        a
    } else {
        b
    }
}

/// Directed rounding, `.ftz` and `.approx`, one lane at a time.
fn general(d: &mut Decoder, ty: Type, rounding: Rounding, flushes: bool) -> Decoded<Compute> {
    enum Method {
        /// Gives the operands of an equivalent `fma`.
        Fused(fn([f64; 3]) -> [f64; 3]),
        /// Gives the result in double precision, whose second rounding is harmless.
        Wide(fn([f64; 3]) -> f64),
    }
    use Method::{Fused, Wide};
    let (arity, method) = match d.name {
        "add" => (2, Fused(|[a, b, _]| [a, 1.0, b])),
        "sub" => (2, Fused(|[a, b, _]| [b, -1.0, a])),
        "mul" => (2, Fused(|[a, b, _]| [a, b, 0f64.copysign(a * b)])),
        "fma" | "mad" => (3, Fused(|operands| operands)),
        _ if rounding != Rounding::Nearest && ty == Type::F64 => {
            return Err("unsupported rounding".into());
        }
        "div" => (2, Wide(|[a, b, _]| a / b)),
        "min" => (2, Wide(|[a, b, _]| min(a, b))),
        "max" => (2, Wide(|[a, b, _]| max(a, b))),
        "neg" => (1, Wide(|[a, ..]| -a)),
        "abs" => (1, Wide(|[a, ..]| a.abs())),
        "rcp" => (1, Wide(|[a, ..]| a.recip())),
        "sqrt" => (1, Wide(|[a, ..]| a.sqrt())),
        "rsqrt" => (1, Wide(|[a, ..]| a.sqrt().recip())),
        "ex2" => (1, Wide(|[a, ..]| a.exp2())),
        "lg2" => (1, Wide(|[a, ..]| a.log2())),
        "sin" => (1, Wide(|[a, ..]| a.sin())),
        "cos" => (1, Wide(|[a, ..]| a.cos())),
        "tanh" => (1, Wide(|[a, ..]| a.tanh())),
        _ => return unsupported_type(),
    };
    let flush = move |bits| match ty {
        Type::F32 if flushes => flush_bits(bits),
        _ if flushes && f64::from_bits(bits).is_subnormal() => bits & 1 << 63,
        _ => bits,
    };
    per_lane(d, ty, &[ty; 3][..arity], move |[a, b, c, _]: Sources| {
        let operands = [a, b, c].map(|bits| widen(ty, flush(bits)));
        flush(match method {
            Fused(rewrite) => fused_multiply_add(ty, rewrite(operands), rounding),
            Wide(function) => narrow(ty, function(operands), rounding),
        })
    })
}
