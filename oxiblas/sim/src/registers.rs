//! A warp's registers, each stored as a row of 32 lanes.

use std::ops::{BitAnd, BitXor};

use bytemuck::{Pod, Zeroable};

pub const WARP: usize = 32;

/// A set of lanes, one bit each.
pub type Mask = u32;
pub const ALL_LANES: Mask = Mask::MAX;

/// The lanes of `mask` in increasing order.
#[inline(always)]
pub fn lanes(mut mask: Mask) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| first_lane(mask));
        mask &= mask.wrapping_sub(1);
        lane
    })
}

#[inline(always)]
pub fn first_lane(mask: Mask) -> usize {
    mask.trailing_zeros() as usize % WARP
}

/// The lanes for which `test` holds.
#[inline(always)]
pub fn lanes_where(test: impl Fn(usize) -> bool) -> Mask {
    (0..WARP).fold(0, |mask, lane| mask | Mask::from(test(lane)) << lane)
}

/// Splits `mask` into the sets of lanes that have the same key.
pub fn groups(mut mask: Mask, keys: [u64; WARP]) -> impl Iterator<Item = Mask> {
    std::iter::from_fn(move || {
        let key = keys[first_lane(mask)];
        let group = mask & lanes_where(|lane| keys[lane] == key);
        mask &= !group;
        (group != 0).then_some(group)
    })
}

/// A place in [`Registers`]. Immediates and special registers have one too.
///
/// A 64-bit register takes two rows. A predicate is a [`Mask`] in the first word of its row.
/// Bits above a narrow register's width are unspecified.
#[derive(Clone, Copy, Debug)]
pub struct Reg {
    pub row: u32,
    pub bits: u32,
}

impl Reg {
    pub fn is_wide(self) -> bool {
        self.bits == 64
    }
}

/// A predicate operand, `p` or `!p`.
#[derive(Clone, Copy, Debug)]
pub struct Condition {
    pub reg: Reg,
    pub negated: bool,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Row([u32; WARP]);

/// What a lane of a register is stored as: `u32` or `u64`.
pub trait Word: Pod + BitAnd<Output = Self> + BitXor<Output = Self> {
    /// All ones or all zeros.
    fn spread(bit: bool) -> Self;
}

impl Word for u32 {
    #[inline(always)]
    fn spread(bit: bool) -> Self {
        Self::from(bit).wrapping_neg()
    }
}

impl Word for u64 {
    #[inline(always)]
    fn spread(bit: bool) -> Self {
        Self::from(bit).wrapping_neg()
    }
}

pub struct Registers(Box<[Row]>);

impl Registers {
    pub fn new(rows: u32) -> Self {
        Self(bytemuck::zeroed_slice_box(rows as usize))
    }

    #[inline(always)]
    pub fn read<W: Word>(&self, reg: Reg) -> &[W; WARP] {
        let row = reg.row as usize;
        bytemuck::from_bytes(bytemuck::cast_slice(&self.0[row..row + size_of::<W>() / 4]))
    }

    #[inline(always)]
    fn slot<W: Word>(&mut self, reg: Reg) -> &mut [W; WARP] {
        let row = reg.row as usize;
        bytemuck::from_bytes_mut(bytemuck::cast_slice_mut(
            &mut self.0[row..row + size_of::<W>() / 4],
        ))
    }

    #[inline(always)]
    pub fn write<W: Word>(&mut self, reg: Reg, values: &[W; WARP], mask: Mask) {
        let slot = self.slot(reg);
        if mask == ALL_LANES {
            *slot = *values;
        } else {
            blend(slot, values, mask);
        }
    }

    /// Every lane of a register of any width but a predicate's.
    pub fn read_bits(&self, reg: Reg) -> [u64; WARP] {
        if reg.is_wide() {
            return *self.read(reg);
        }
        let (row, width) = (self.read::<u32>(reg), u32::MAX >> (32 - reg.bits));
        std::array::from_fn(|lane| (row[lane] & width).into())
    }

    /// Writes the low bits of `values` to a register of any width.
    pub fn write_bits(&mut self, reg: Reg, values: &[u64; WARP], mask: Mask) {
        match reg.bits {
            1 => self.write_predicate(reg, lanes_where(|lane| values[lane] != 0), mask),
            64 => self.write(reg, values, mask),
            _ => self.write(reg, &std::array::from_fn(|lane| values[lane] as u32), mask),
        }
    }

    /// Gives the lanes of `mask` one value.
    pub fn fill(&mut self, reg: Reg, value: u64, mask: Mask) {
        match reg.bits {
            1 => self.write_predicate(reg, if value == 0 { 0 } else { ALL_LANES }, mask),
            64 => self.write(reg, &[value; WARP], mask),
            _ => self.write(reg, &[value as u32; WARP], mask),
        }
    }

    #[inline(always)]
    pub fn predicate(&self, reg: Reg) -> Mask {
        self.read::<u32>(reg)[0]
    }

    /// The lanes in which `condition` holds.
    #[inline(always)]
    pub fn test(&self, condition: Condition) -> Mask {
        self.predicate(condition.reg) ^ if condition.negated { ALL_LANES } else { 0 }
    }

    #[inline(always)]
    pub fn write_predicate(&mut self, reg: Reg, value: Mask, mask: Mask) {
        let old = &mut self.slot::<u32>(reg)[0];
        *old = *old & !mask | value & mask;
    }
}

/// Out of line, so that the hundreds of lane loops do not each carry a copy.
#[inline(never)]
fn blend<W: Word>(slot: &mut [W; WARP], values: &[W; WARP], mask: Mask) {
    if mask.count_ones() < 8 {
        return lanes(mask).for_each(|lane| slot[lane] = values[lane]);
    }
    for (lane, (old, &new)) in slot.iter_mut().zip(values).enumerate() {
        let chosen = W::spread(mask & 1 << lane != 0);
        *old = *old ^ (*old ^ new) & chosen;
    }
}
