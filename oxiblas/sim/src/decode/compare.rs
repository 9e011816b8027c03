//! Instructions that set predicates.

use std::num::FpCategory::{self, Infinite, Nan, Normal, Subnormal, Zero};

use super::lanewise::{Lane, per_lane, vectorised, with_integer};
use super::operands::{Decoded, Decoder, unsupported_type};
use super::rounding::flush;
use crate::program::Compute;
use crate::registers::{ALL_LANES, Condition, Mask, Reg, lanes_where};
use crate::syntax::Type;

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

/// The outcomes for which the comparison `name` holds.
fn outcomes(name: &str) -> Option<u8> {
    Some(match name {
        "eq" => EQUAL,
        "ne" => LESS | GREATER,
        "lt" | "lo" => LESS,
        "le" | "ls" => LESS | EQUAL,
        "gt" | "hi" => GREATER,
        "ge" | "hs" => GREATER | EQUAL,
        "num" => LESS | EQUAL | GREATER,
        "nan" => UNORDERED,
        "equ" | "neu" | "ltu" | "leu" | "gtu" | "geu" => outcomes(&name[..2])? | UNORDERED,
        _ => return None,
    })
}

struct Comparison {
    outcomes: u8,
    operands: [Reg; 2],
    dest: Reg,
    complement: Option<Reg>,
    combine: fn(Mask, Mask) -> Mask,
    with: Option<Condition>,
}

/// `setp`
pub fn set_predicate(d: &mut Decoder) -> Decoded<Compute> {
    let outcomes = d.modifier(outcomes).ok_or("expected a comparison")?;
    let logic = d.one_of(&["and", "or", "xor"]);
    let ty = d.ty()?;
    let (dest, complement) = d.dest_and_predicate(Type::PRED)?;
    let comparison = Comparison {
        outcomes,
        dest,
        complement,
        operands: [d.source(ty)?, d.source(ty)?],
        with: logic.map(|_| d.condition()).transpose()?,
        combine: match logic {
            Some("or") => |a, b| a | b,
            Some("xor") => |a, b| a ^ b,
            _ => |a, b| a & b,
        },
    };
    match ty {
        Type::F32 if d.flag("ftz") => Ok(comparison.of(flush)),
        Type::F32 => Ok(comparison.of(|a: f32| a)),
        Type::F64 => Ok(comparison.of(|a: f64| a)),
        _ if ty.is_float() => unsupported_type(),
        _ => with_integer!(ty, T => Ok(comparison.of(|a: T| a))),
    }
}

impl Comparison {
    /// Compares the operands after `prepare`.
    fn of<T: Lane + PartialOrd>(self, prepare: impl Fn(T) -> T + Send + Sync + 'static) -> Compute {
        let wanted = |outcome| {
            if self.outcomes & outcome == 0 {
                0
            } else {
                ALL_LANES
            }
        };
        let [if_less, if_equal, if_greater, if_unordered] =
            [LESS, EQUAL, GREATER, UNORDERED].map(wanted);
        vectorised(
            #[inline(always)]
            move |registers, mask| {
                let (a, b) = (
                    registers.read(self.operands[0]),
                    registers.read(self.operands[1]),
                );
                let value = |words, lane| prepare(T::get(words, lane));
                let at_most = lanes_where(|lane| value(a, lane) <= value(b, lane));
                let at_least = lanes_where(|lane| value(a, lane) >= value(b, lane));
                let holds = at_most & !at_least & if_less
                    | at_most & at_least & if_equal
                    | !at_most & at_least & if_greater
                    | !at_most & !at_least & if_unordered;
                let with = self.with.map_or(ALL_LANES, |with| registers.test(with));
                registers.write_predicate(self.dest, (self.combine)(holds, with), mask);
                if let Some(complement) = self.complement {
                    registers.write_predicate(complement, (self.combine)(!holds, with), mask);
                }
            },
        )
    }
}

/// `testp`
pub fn test_property(d: &mut Decoder) -> Decoded<Compute> {
    let accepted = d.modifier(|name| -> Option<&'static [FpCategory]> {
        Some(match name {
            "finite" => &[Zero, Subnormal, Normal],
            "infinite" => &[Infinite],
            "number" => &[Zero, Subnormal, Normal, Infinite],
            "notanumber" => &[Nan],
            "normal" => &[Zero, Normal],
            "subnormal" => &[Subnormal],
            _ => return None,
        })
    });
    let accepted = accepted.ok_or("expected a property")?;
    let ty = d.ty()?;
    let classify: fn(u64) -> FpCategory = match ty {
        Type::F32 => |bits| f32::from_bits(bits as u32).classify(),
        Type::F64 => |bits| f64::from_bits(bits).classify(),
        _ => return unsupported_type(),
    };
    per_lane(d, Type::PRED, &[ty], move |[a, ..]| {
        accepted.contains(&classify(a)).into()
    })
}
