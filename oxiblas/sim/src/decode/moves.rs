//! Instructions that copy bits between registers.

use super::allocate::Role;
use super::bits::predicate_logic;
use super::lanewise::{binary, map, map_one, vectorised};
use super::operands::{Decoded, Decoder, unsupported_type};
use crate::program::{Compute, RANK_SHIFT};
use crate::registers::WARP;
use crate::syntax::{Kind, Operand, Type};
use crate::tensor_map::PARAM_WINDOW;

pub fn mov(d: &mut Decoder) -> Decoded<Compute> {
    let ty = d.ty()?;
    match d.remaining_operands() {
        [Operand::Vector(parts), _] => unpack(d, ty, parts.len()),
        [_, Operand::Vector(parts)] => pack(d, ty, parts.len()),
        _ if ty == Type::PRED => predicate_logic(d, |a, _| a),
        _ => {
            let (dest, source) = (d.dest(ty)?, d.source(ty)?);
            Ok(match ty.bits {
                64 => map_one(dest, source, |a: u64| a),
                _ => map_one(dest, source, |a: u32| a),
            })
        }
    }
}

fn part_type(whole: Type, parts: usize) -> Decoded<Type> {
    match (whole.bits, parts) {
        (16, 2) | (32 | 64, 2 | 4) => Ok(Type::new(Kind::Bits, whole.bits / parts as u32)),
        _ => unsupported_type(),
    }
}

fn pack(d: &mut Decoder, ty: Type, parts: usize) -> Decoded<Compute> {
    let part = part_type(ty, parts)?;
    let (dest, sources) = (d.dest(ty)?, d.registers(parts, part, Role::Read)?);
    Ok(vectorised(
        #[inline(always)]
        move |registers, mask| {
            let mut whole = [0; WARP];
            for &source in sources.iter().rev() {
                for (whole, bits) in whole.iter_mut().zip(registers.read_bits(source)) {
                    *whole = *whole << part.bits | bits;
                }
            }
            registers.write_bits(dest, &whole, mask);
        },
    ))
}

fn unpack(d: &mut Decoder, ty: Type, parts: usize) -> Decoded<Compute> {
    let part = part_type(ty, parts)?;
    let (dests, source) = (d.registers(parts, part, Role::Write)?, d.source(ty)?);
    Ok(vectorised(
        #[inline(always)]
        move |registers, mask| {
            let mut rest = registers.read_bits(source);
            for &dest in &dests {
                registers.write_bits(dest, &rest, mask);
                rest.iter_mut().for_each(|bits| *bits >>= part.bits);
            }
        },
    ))
}

/// `cvta.param`, whose result serves only to name a tensor map.
pub fn generic_address(d: &mut Decoder) -> Decoded<Compute> {
    d.required(&["param"])?;
    d.required(&["u64"])?;
    let (dest, offset) = (d.dest(Type::B64)?, d.source(Type::B64)?);
    Ok(map_one(dest, offset, |offset: u64| {
        PARAM_WINDOW.wrapping_add(offset)
    }))
}

/// `mapa`
pub fn address_in_cluster(d: &mut Decoder) -> Decoded<Compute> {
    d.require_sm(90)?;
    d.required(&["shared::cluster"])?;
    d.required(&["u32"])?;
    binary(d, |address: u32, rank: u32| {
        // A rank that does not fit must not wrap round to one that exists.
        let window = rank.saturating_add(1).min(u32::MAX >> RANK_SHIFT);
        (window << RANK_SHIFT) | (address % (1 << RANK_SHIFT))
    })
}

/// `createpolicy.fractional`, whose result is only ever a hint.
pub fn cache_policy(d: &mut Decoder) -> Decoded<Compute> {
    d.require_sm(80)?;
    d.required(&["fractional"])?;
    d.required(&["L2::evict_first", "L2::evict_normal", "L2::evict_last"])?;
    d.required(&["b64"])?;
    let dest = d.dest(Type::B64)?;
    Ok(Box::new(move |registers, mask| {
        registers.fill(dest, 0, mask)
    }))
}

/// `selp`
pub fn select(d: &mut Decoder) -> Decoded<Compute> {
    let ty = d.ty()?;
    let (dest, yes, no, condition) = (d.dest(ty)?, d.source(ty)?, d.source(ty)?, d.condition()?);
    let sources = if condition.negated {
        [no, yes, condition.reg]
    } else {
        [yes, no, condition.reg]
    };
    match ty.bits {
        16 | 32 => Ok(map(
            dest,
            sources,
            |a: u32, b, first: bool| if first { a } else { b },
        )),
        64 => Ok(map(
            dest,
            sources,
            |a: u64, b, first: bool| if first { a } else { b },
        )),
        _ => unsupported_type(),
    }
}
