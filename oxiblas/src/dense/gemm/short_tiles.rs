//! Fitting the tiles of a short product to its output. Nothing here changes any bit of a result.

use super::Tile;
use super::packing::SmallDivisor;
use super::short_product::{
    SHORT_BYTES, SHORT_THREADS, Seating, short_resident, short_run, short_step,
};
use crate::{Card, Complex, Real};

/// The entries of a thread in a tile, up to which one wave of blocks takes the whole output.
const MOST_ENTRIES: usize = 64;

/// The tiles of a short product.
#[derive(Clone, Copy)]
pub(super) struct ShortTiles {
    pub rows: usize,
    pub teams: usize,
    /// The runs of each thread.
    pub runs: usize,
    run: usize,
    is_one_wave: bool,
    /// The terms in whole steps, and the distance between columns of B.
    depth: usize,
    pitch: usize,
    /// How many there are down the output, across it, and along its batch.
    pub count: [usize; 3],
}

impl ShortTiles {
    /// For a column-major output of `[rows, cols, batches]` that is not empty.
    pub fn of<T: Real>(
        tile: Tile,
        [rows, cols, batches]: [usize; 3],
        terms: usize,
        card: &Card,
    ) -> Self {
        let width = 16 / size_of::<Complex<T>>();
        let run = short_run::<Complex<T>>();
        let loads = terms
            .max(1)
            .next_multiple_of(short_step::<Complex<T>>(tile))
            / width;
        // An odd pitch spreads the teams of a warp over all banks.
        let pitch = (loads | 1) * width;
        let most_runs = SHORT_BYTES / size_of::<Complex<T>>() / pitch / run;

        let height = match rows.div_ceil(SHORT_THREADS) {
            1 => rows,
            down => rows.div_ceil(down).next_multiple_of(32),
        };
        let down = rows.div_ceil(height);
        let teams = (SHORT_THREADS / height)
            .min(most_runs)
            .min(cols.div_ceil(run));
        let all_runs = cols.div_ceil(teams * run);
        // As many tiles as the card holds at once, if they are not too long.
        let wave = short_resident::<Complex<T>>(tile) * card.multiprocessors as usize;
        let across = (wave / down.saturating_mul(batches)).max(1);
        let longest = most_runs / teams;
        let is_one_wave = all_runs.div_ceil(across) <= longest.min(MOST_ENTRIES / run);
        let runs = all_runs.div_ceil(match is_one_wave {
            true => across,
            // Narrow tiles keep the card's stores close together, but each has to load its rows of A.
            false => all_runs.div_ceil(longest.min(4 * terms.max(4) / run)),
        });
        Self {
            rows: height,
            teams,
            runs,
            is_one_wave,
            run,
            depth: loads * width,
            pitch,
            count: [down, all_runs.div_ceil(runs), batches],
        }
    }

    /// The sizes for a launch, if the terms of a column of B are contiguous, or else its rows.
    pub fn seating(self, along_k: bool, transposed: bool) -> Seating {
        let cols = self.teams * self.runs * self.run;
        Seating {
            rows: SmallDivisor::new(self.rows as u32),
            teams: self.teams as u32,
            cols: cols as u32,
            pitch: self.pitch as u32,
            copies: SmallDivisor::new(if along_k { self.depth } else { cols } as u32),
            prefetches: !self.is_one_wave,
            along_k,
            transposed,
        }
    }
}
