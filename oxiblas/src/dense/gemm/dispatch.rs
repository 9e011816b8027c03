//! Choosing a kernel: a pure function of the precision, the shape and the card.

use super::tiling::{self, Tiling};
use super::{Engine, Tile};
use crate::{Card, Complex, Real};

/// Above this ratio of `f32` to `f64` speed, a card's FP64 tensor cores are no faster than its FMAs.
const FAST_FP64_RATIO: u32 = 4;

/// What an entry of a small tile costs, in hundredths of one of a large tile.
const SMALL_TILE_COST: usize = 112;

impl Engine {
    /// Every engine.
    pub const ALL: [Self; 3] = [Self::Fma, Self::Mma, Self::HopperMma];

    /// Whether it multiplies `Complex<T>` on this card.
    pub fn supports<T: Real>(self, card: &Card) -> bool {
        tiling::serves::<Complex<T>>(self)
            && card.sm >= if self == Self::HopperMma { 90 } else { 80 }
    }

    /// The fastest for `Complex<T>` on this card.
    pub fn best<T: Real>(card: &Card) -> Self {
        let pays = |engine: &Self| {
            card.fp32_to_fp64_ratio <= FAST_FP64_RATIO && engine.supports::<T>(card)
        };
        [Self::HopperMma, Self::Mma]
            .into_iter()
            .find(pays)
            .unwrap_or(Self::Fma)
    }
}

impl Tile {
    /// Every tile.
    pub const ALL: [Self; 2] = [Self::Large, Self::Small];

    /// How many cover an output of `[rows, cols, batches]`.
    pub(super) fn count<T: Real>(self, engine: Engine, [rows, cols, batches]: [usize; 3]) -> usize {
        let size = Tiling::of::<Complex<T>>(engine, self);
        rows.div_ceil(size.rows) * cols.div_ceil(size.cols) * batches
    }

    /// The one with which the busiest multiprocessor finishes an output of `[rows, cols, batches]` first.
    pub fn best<T: Real>(engine: Engine, output: [usize; 3], card: &Card) -> Self {
        let load = |tile: Self| {
            let size = Tiling::of::<Complex<T>>(engine, tile);
            let tiles = tile
                .count::<T>(engine, output)
                .div_ceil(card.multiprocessors as usize);
            tiles as u128 * (size.rows * size.cols) as u128
        };
        if load(Self::Small) * (SMALL_TILE_COST as u128) < load(Self::Large) * 100 {
            Self::Small
        } else {
            Self::Large
        }
    }
}
