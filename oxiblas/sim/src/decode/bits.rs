//! Logic, shifts and bit fields.

use super::lanewise::{binary, map, per_lane, ternary, unary, with_unsigned};
use super::operands::{Decoded, Decoder, unsupported_type};
use crate::program::Compute;
use crate::registers::Mask;
use crate::syntax::Type;

pub fn logic(d: &mut Decoder) -> Decoded<Compute> {
    let ty = d.ty()?;
    match d.name {
        "and" if ty == Type::PRED => predicate_logic(d, |a, b| a & b),
        "or" if ty == Type::PRED => predicate_logic(d, |a, b| a | b),
        "xor" if ty == Type::PRED => predicate_logic(d, |a, b| a ^ b),
        "not" if ty == Type::PRED => predicate_logic(d, |a, _| !a),
        "and" => with_unsigned!(ty, T => binary(d, |a: T, b: T| a & b)),
        "or" => with_unsigned!(ty, T => binary(d, |a: T, b: T| a | b)),
        "xor" => with_unsigned!(ty, T => binary(d, |a: T, b: T| a ^ b)),
        _ => with_unsigned!(ty, T => unary(d, |a: T| !a)),
    }
}

/// An operation on one or two predicates, done on all lanes at once.
pub fn predicate_logic(d: &mut Decoder, function: fn(Mask, Mask) -> Mask) -> Decoded<Compute> {
    let (dest, a) = (d.dest(Type::PRED)?, d.condition()?);
    let b = if matches!(d.name, "not" | "mov") {
        a
    } else {
        d.condition()?
    };
    Ok(Box::new(move |registers, mask| {
        registers.write_predicate(dest, function(registers.test(a), registers.test(b)), mask);
    }))
}

/// Unlike Rust's, PTX's shift counts saturate at the width.
pub fn shift(d: &mut Decoder) -> Decoded<Compute> {
    let ty = d.ty()?;
    match d.name {
        "shl" => with_unsigned!(ty, T => binary(d, T::unbounded_shl)),
        _ if ty.is_signed() => {
            with_unsigned!(ty, T => binary(d, |a: T, count| a.cast_signed().unbounded_shr(count)))
        }
        _ => with_unsigned!(ty, T => binary(d, T::unbounded_shr)),
    }
}

pub fn funnel_shift(d: &mut Decoder) -> Decoded<Compute> {
    let left = d.required(&["l", "r"])? == "l";
    let clamps = d.required(&["clamp", "wrap"])? == "clamp";
    d.required(&["b32"])?;
    ternary(d, move |low: u32, high: u32, count: u32| {
        let count = if clamps { count.min(32) } else { count % 32 };
        ((u64::from(high) << 32 | u64::from(low)) >> if left { 32 - count } else { count }) as u32
    })
}

fn word_type(d: &mut Decoder) -> Decoded<Type> {
    let ty = d.ty()?;
    if ty.bits < 32 {
        unsupported_type()
    } else {
        Ok(ty)
    }
}

/// `popc`, `clz`, `brev` and `bfind`.
pub fn scan(d: &mut Decoder) -> Decoded<Compute> {
    let ty = word_type(d)?;
    let spare = 64 - ty.bits;
    match d.name {
        "popc" => per_lane(d, Type::B32, &[ty], |[a, ..]| a.count_ones().into()),
        "clz" => per_lane(d, Type::B32, &[ty], move |[a, ..]| {
            (a.leading_zeros() - spare).into()
        }),
        "brev" => per_lane(d, ty, &[ty], move |[a, ..]| a.reverse_bits() >> spare),
        _ => {
            let as_shift = d.flag("shiftamt");
            per_lane(d, Type::B32, &[ty], move |[a, ..]| {
                let value = ty.value(a);
                match value.max(!value).checked_ilog2() {
                    None => u64::MAX,
                    Some(position) if as_shift => (ty.bits - 1 - position).into(),
                    Some(position) => position.into(),
                }
            })
        }
    }
}

/// `bfe` and `bfi`.
pub fn field(d: &mut Decoder) -> Decoded<Compute> {
    let ty = word_type(d)?;
    let byte = |operand: u64| operand as u32 & 0xff;
    if d.name == "bfi" {
        let sources = [ty, ty, Type::B32, Type::B32];
        return per_lane(d, ty, &sources, move |[field, base, start, length]| {
            let mask = (!u64::MAX.unbounded_shl(byte(length))).unbounded_shl(byte(start));
            base & !mask | field.unbounded_shl(byte(start)) & mask
        });
    }
    per_lane(
        d,
        ty,
        &[ty, Type::B32, Type::B32],
        move |[a, start, length, _]| match byte(length) {
            0 => 0,
            length => {
                let field = ty.value(a).unbounded_shr(byte(start)) as u64;
                Type::new(ty.kind, length.min(64)).extend(field)
            }
        },
    )
}

/// `prmt` in its default mode.
pub fn permute(d: &mut Decoder) -> Decoded<Compute> {
    d.required(&["b32"])?;
    ternary(d, |low: u32, high: u32, selectors: u32| {
        (0..4).fold(0, |result, index| {
            let selector = selectors >> (4 * index);
            let word = if selector & 4 == 0 { low } else { high };
            let byte = word >> (selector % 4 * 8) & 0xff;
            result
                | if selector & 8 == 0 {
                    byte
                } else {
                    (byte >> 7) * 0xff
                } << (8 * index)
        })
    })
}

/// `lop3`
pub fn lookup_table(d: &mut Decoder) -> Decoded<Compute> {
    d.required(&["b32"])?;
    let dest = d.dest(Type::B32)?;
    let sources = [
        d.source(Type::B32)?,
        d.source(Type::B32)?,
        d.source(Type::B32)?,
    ];
    let table = d.immediate()?;
    let entries: [u32; 8] = std::array::from_fn(|row| (table as u32 >> row & 1).wrapping_neg());
    Ok(map(dest, sources, move |a: u32, b: u32, c: u32| {
        let choose = |by: u32, clear: u32, set: u32| !by & clear | by & set;
        let by_c = |row: usize| choose(c, entries[row], entries[row + 1]);
        choose(a, choose(b, by_c(0), by_c(2)), choose(b, by_c(4), by_c(6)))
    }))
}
