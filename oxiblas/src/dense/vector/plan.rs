//! Choosing a walk: a pure function of the size, the storage and the card.

use super::walk::{RESIDENT, THREADS, Walk};
use crate::{Card, Grid};

/// The blocks for each multiprocessor, where threads should make many trips.
const LONG_PIECES: usize = 24;
/// The most lines that a reduction reads side by side, so that several threads add each one's pieces.
const WIDEST_REDUCTION: usize = 64;
/// The same where they divide evenly, so that narrower tiles split no sectors.
const EVEN_WIDTH: usize = 16;
/// The lines side by side where the operands differ in layout: each still uses whole sectors.
const MIXED_WIDTH: usize = 8;
/// Short lines get up to this many threads, so that a warp's load touches few cache lines, as long
/// as each keeps half a trip: setting a thread up costs more than its loads.
const LEAST_HEIGHT: usize = 4;

/// What a walk is chosen by.
#[derive(Clone, Copy, Debug)]
pub struct Problem {
    /// The rows, columns and batches. There is at least one column.
    pub size: [usize; 3],
    /// For both operands, how many consecutive columns are interleaved in memory.
    pub interleaved: [usize; 2],
    /// The entries of a trip.
    pub turns: usize,
}

impl Problem {
    /// The walk in which each block makes one trip.
    pub fn in_single_trips(self) -> Walk {
        self.tiled(THREADS)
    }

    /// The walk whose blocks all fit on the card at once, if there are few enough tiles, and which
    /// then leaves at most `partials` results, and counts the pieces of at most `counters` tiles.
    pub fn in_one_wave(self, card: &Card, partials: usize, counters: usize) -> Walk {
        let is_even = self.interleaved[0].is_multiple_of(EVEN_WIDTH);
        let walk = self.tiled(if is_even {
            EVEN_WIDTH
        } else {
            WIDEST_REDUCTION
        });
        let blocks = (RESIDENT * card.multiprocessors as usize)
            .min(partials / walk.width as usize)
            .min(counters * 2);
        // The last block adds up the pieces, which should take no longer than one of them did.
        let most = (blocks / walk.tiles).clamp(1, walk.rows.isqrt().max(1));
        let trips = walk.pieces.div_ceil(most);
        Walk {
            pieces: walk.pieces.div_ceil(trips),
            ..walk
        }
    }

    /// The walk with a few blocks for each multiprocessor, if there are few enough tiles.
    pub fn in_long_pieces(self, card: &Card) -> Walk {
        let walk = self.in_single_trips();
        let most = (LONG_PIECES * card.multiprocessors as usize).div_ceil(walk.tiles);
        Walk {
            pieces: walk.pieces.min(most),
            ..walk
        }
    }

    fn tiled(self, widest: usize) -> Walk {
        let [rows, cols, batches] = self.size;
        let [x, y] = self.interleaved;
        let widest = if x.min(y) == 1 { MIXED_WIDTH } else { widest };
        let width = match x.max(y) {
            // A few tiles share the lines evenly. More stay aligned, and the last may be narrow.
            lines if lines < 4 * widest => lines.div_ceil(lines.div_ceil(widest)),
            _ => widest,
        };
        let least = (LEAST_HEIGHT / width).min(rows.div_ceil(self.turns / 2));
        let wanted = rows.div_ceil(self.turns).max(least).min(THREADS);
        let height = wanted.next_power_of_two().min(THREADS / width);
        let tile_lines = THREADS / (width * height) * width;
        Walk {
            rows,
            cols,
            lines: cols * batches,
            tiles: (cols * batches).div_ceil(tile_lines),
            pieces: rows.div_ceil(height * self.turns).max(1),
            width: width as u32,
            height: height as u32,
            tile_lines: tile_lines as u32,
        }
    }
}

/// A block for each piece of each tile. They take several if a grid cannot have that many.
pub fn grid(walk: Walk) -> Grid {
    Grid::blocks((walk.tiles * walk.pieces).min(Grid::LIMIT[0] as usize))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Device;

    #[test]
    fn a_reduction_keeps_within_its_block_and_its_scratch_memory() {
        let (device, partials, counters) = (Device::simulator(), 5000, 100);
        let counts = [1, 2, 3, 31, 33, 100, 257, 5000, 1 << 33];
        for rows in counts.into_iter().chain([0]) {
            for cols in counts {
                for interleaved in [[1, 1], [1, cols], [cols, cols]] {
                    let problem = Problem {
                        size: [rows, cols, 2],
                        interleaved,
                        turns: 4,
                    };
                    let walk = problem.in_one_wave(device.card(), partials, counters);
                    let lines = walk.tile_lines as usize;
                    assert!(
                        lines * walk.height as usize <= THREADS && lines * walk.tiles >= walk.lines,
                        "{walk:?}"
                    );
                    let fits =
                        walk.tiles <= counters && walk.tiles * walk.pieces * lines <= partials;
                    assert!(
                        walk.pieces == 1 || fits && walk.tile_lines == walk.width,
                        "{walk:?}"
                    );
                }
            }
        }
    }
}
