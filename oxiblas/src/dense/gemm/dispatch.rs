//! Choosing a kernel: a pure function of the precision, the shape and the card.

use super::tiling::{self, Tiling};
use super::{Engine, Tile};
use crate::dense::modular::{self, MainLoop, Sizes};
use crate::{Card, Complex, Real};

/// Above this ratio of `f32` to `f64` speed, a card's FP64 tensor cores are no faster than its FMAs.
const FAST_FP64_RATIO: u32 = 4;

/// What an entry of a small tile costs, in hundredths of one of a large tile.
const SMALL_TILE_COST: usize = 112;

/// How a product is computed. Both keep to the same bound on each part of each entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Path {
    /// In floating point, by an [`Engine`].
    Native,
    /// In integers on the INT8 tensor cores wherever a certificate proves that accurate, and
    /// natively elsewhere.
    Modular,
}

impl Path {
    /// The faster for an output of `[rows, cols, batches]`, each entry a sum of `terms`.
    pub fn best<T: Real>(output: [usize; 3], terms: usize, card: &Card) -> Self {
        Self::with_loop::<T>(output, terms, card, MainLoop::best(card))
    }

    pub(super) fn with_loop<T: Real>(
        [rows, cols, batches]: [usize; 3],
        terms: usize,
        card: &Card,
        main_loop: MainLoop,
    ) -> Self {
        match modular::pays::<T>(
            Sizes {
                rows,
                cols,
                terms,
                batches,
            },
            card,
            main_loop,
        ) {
            true => Self::Modular,
            false => Self::Native,
        }
    }
}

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

    /// The entries of such an output that the busiest multiprocessor computes, padding included.
    pub(crate) fn load<T: Real>(self, engine: Engine, output: [usize; 3], card: &Card) -> u128 {
        let size = Tiling::of::<Complex<T>>(engine, self);
        let tiles = self
            .count::<T>(engine, output)
            .div_ceil(card.multiprocessors as usize);
        tiles as u128 * (size.rows * size.cols) as u128
    }

    /// The one with which the busiest multiprocessor finishes an output of `[rows, cols, batches]` first.
    pub fn best<T: Real>(engine: Engine, output: [usize; 3], card: &Card) -> Self {
        let load = |tile: Self| tile.load::<T>(engine, output, card);
        if load(Self::Small) * (SMALL_TILE_COST as u128) < load(Self::Large) * 100 {
            Self::Small
        } else {
            Self::Large
        }
    }
}
