//! Instructions that move values between the lanes of a warp.

use super::memory::combiner;
use super::operands::{Decoded, Decoder};
use crate::program::{Collective, Compute, Op};
use crate::registers::{WARP, first_lane, lanes};
use crate::syntax::Type;

/// Takes the member mask, which is every exchange's last operand.
fn among_members(d: &mut Decoder, exchange: Compute) -> Decoded<Op> {
    d.required(&["sync"])?;
    Ok(Op::Collective {
        members: d.source(Type::B32)?,
        op: Box::new(Collective::Exchange(exchange)),
    })
}

pub fn shuffle(d: &mut Decoder) -> Decoded<Op> {
    let mode = d.required(&["up", "down", "bfly", "idx"])?;
    d.required(&["b32"])?;
    let (dest, in_range) = d.dest_and_predicate(Type::B32)?;
    let [values, picks, bounds] = [
        d.source(Type::B32)?,
        d.source(Type::B32)?,
        d.source(Type::B32)?,
    ];
    let partner: fn(i32, i32, i32) -> i32 = match mode {
        "up" => |lane, pick, _| lane - pick,
        "down" => |lane, pick, _| lane + pick,
        "bfly" => |lane, pick, _| lane ^ pick,
        _ => |lane, pick, segment| lane & segment | pick & !segment,
    };
    let upwards = mode == "up";
    among_members(
        d,
        Box::new(move |registers, mask| {
            let [values, picks, bounds] =
                [values, picks, bounds].map(|reg| registers.read::<u32>(reg));
            let (mut results, mut found) = (*values, 0);
            for lane in lanes(mask) {
                let field = |word: u32| (word & 31) as i32;
                let (clamp, segment) = (field(bounds[lane]), field(bounds[lane] >> 8));
                let limit = lane as i32 & segment | clamp & !segment;
                let partner = partner(lane as i32, field(picks[lane]), segment);
                if if upwards {
                    partner >= limit
                } else {
                    partner <= limit
                } {
                    results[lane] = values[partner as usize % WARP];
                    found |= 1 << lane;
                }
            }
            registers.write(dest, &results, mask);
            if let Some(in_range) = in_range {
                registers.write_predicate(in_range, found, mask);
            }
        }),
    )
}

pub fn vote(d: &mut Decoder) -> Decoded<Op> {
    let tally: fn(u32, u32) -> u32 = match d.required(&["all", "any", "uni", "ballot"])? {
        "all" => |ayes, voters| (ayes == voters).into(),
        "any" => |ayes, _| (ayes != 0).into(),
        "uni" => |ayes, voters| (ayes == 0 || ayes == voters).into(),
        _ => |ayes, _| ayes,
    };
    let ty = d.ty()?;
    let (dest, vote) = (d.dest(ty)?, d.condition()?);
    among_members(
        d,
        Box::new(move |registers, mask| {
            registers.fill(dest, tally(registers.test(vote) & mask, mask).into(), mask);
        }),
    )
}

/// `redux`
pub fn reduce(d: &mut Decoder) -> Decoded<Op> {
    d.require_sm(80)?;
    let operation = d.required(&["add", "min", "max", "and", "or", "xor"])?;
    let ty = if d.required(&["s32", "u32", "b32"])? == "s32" {
        Type::S32
    } else {
        Type::B32
    };
    let (dest, source, combine) = (d.dest(ty)?, d.source(ty)?, combiner(operation, ty));
    among_members(
        d,
        Box::new(move |registers, mask| {
            let values = registers.read_bits(source);
            let total = lanes(mask)
                .map(|lane| values[lane])
                .reduce(|a, b| combine(a, b, 0));
            registers.fill(dest, total.unwrap_or_default(), mask);
        }),
    )
}

/// `elect.sync`, which picks the lowest lane.
pub fn elect(d: &mut Decoder) -> Decoded<Op> {
    d.require_sm(90)?;
    let (leader, Some(is_leader)) = d.dest_and_predicate(Type::B32)? else {
        return Err("expected `d|p`".into());
    };
    among_members(
        d,
        Box::new(move |registers, mask| {
            registers.fill(leader, first_lane(mask) as u64, mask);
            registers.write_predicate(is_leader, 1 << first_lane(mask), mask);
        }),
    )
}

pub fn active_mask(d: &mut Decoder) -> Decoded<Compute> {
    d.required(&["b32"])?;
    let dest = d.dest(Type::B32)?;
    Ok(Box::new(move |registers, mask| {
        registers.fill(dest, mask.into(), mask)
    }))
}
