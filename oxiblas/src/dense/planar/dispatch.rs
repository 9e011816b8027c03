//! Choosing a kernel: a pure function of the shape and the card.

use std::any::TypeId;

use super::{Engine, Half};
use crate::dsl::{hopper, pipeline};
use crate::{Card, Error, Grid, bf16};

/// Tensor maps have 32-bit coordinates, which a tile may pass the last entry by.
const MOST_FOR_MAPS: usize = 1 << 30;

/// What a column of each of Hopper's tiles costs, in hundredths of one of a large tile.
const COSTS: [(Engine, u128); 3] = [
    (Engine::WgmmaLarge, 100),
    (Engine::WgmmaSmall, 125),
    (Engine::WgmmaNarrow, 200),
];

impl Engine {
    /// Every engine.
    pub const ALL: [Self; 4] = [
        Self::Mma,
        Self::WgmmaLarge,
        Self::WgmmaSmall,
        Self::WgmmaNarrow,
    ];

    /// Whether this card runs it.
    pub fn supports(self, card: &Card) -> bool {
        match self {
            Self::Mma => card.sm >= 80,
            Self::WgmmaLarge | Self::WgmmaSmall | Self::WgmmaNarrow => card.sm == 90,
        }
    }

    /// The fastest for a row-major output of `[rows, cols, batches]`, each entry a sum of `terms`.
    pub fn best(output: [usize; 3], terms: usize, card: &Card) -> Self {
        let fits_maps = output
            .iter()
            .chain([&terms])
            .all(|&size| size <= MOST_FOR_MAPS);
        if !(fits_maps && Self::WgmmaLarge.supports(card)) {
            return Self::Mma;
        }
        // The columns of 128 rows that the busiest multiprocessor computes.
        let load = |engine: Self| {
            let [rows, cols, batches] = output;
            let (cluster, width) = (engine.cluster() as u128, engine.cols() as u128);
            let tiles = engine.tiles(rows, cols) as u128 / cluster * batches as u128;
            tiles.div_ceil(u128::from(card.multiprocessors) / cluster) * width
        };
        let cheapest = COSTS
            .into_iter()
            .min_by_key(|&(engine, cost)| load(engine) * cost);
        cheapest.map_or(Self::Mma, |(engine, _)| engine)
    }

    /// The blocks' worth of tiles in one matrix.
    pub(super) fn tiles(self, rows: usize, cols: usize) -> usize {
        let height = match self {
            Self::Mma => pipeline::TILE_ROWS,
            _ => hopper::TILE_ROWS,
        };
        rows.div_ceil(height).next_multiple_of(self.cluster()) * cols.div_ceil(self.cols())
    }

    pub(super) fn grid(self, output @ [rows, cols, batches]: [usize; 3], card: &Card) -> Grid {
        Grid::blocks(match self {
            // Each block takes several tiles if there are more than a grid can have.
            Self::Mma => (self.tiles(rows, cols) * batches).min(Grid::LIMIT[0] as usize),
            _ => hopper::blocks(
                output,
                self.cols(),
                self.cluster(),
                card.multiprocessors as usize,
            ),
        })
    }
}

/// Which of an epilogue's planar kernels is wanted.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Variant {
    pub is_bf16: bool,
    /// `None` for the kernel that adds the parts of a split product.
    pub engine: Option<Engine>,
}

impl Variant {
    pub(super) fn of<E: Half>(engine: Option<Engine>) -> Self {
        let is_bf16 = TypeId::of::<E>() == TypeId::of::<bf16>();
        Self { is_bf16, engine }
    }

    /// The error of an epilogue that has no planar kernels.
    pub fn not_listed(self, kernel: &'static str) -> Error {
        let input = if self.is_bf16 { "bf16" } else { "f16" };
        let requested = format!("planar products; add `planar = [{input}]` to its attribute");
        Error::NoVariant { kernel, requested }
    }
}
