//! How a product's work is shared out: its engine, and who adds which terms.

use super::Engine;
use super::in_place_file::in_place::Teams;
use crate::dsl::divisor::Divisor;
use crate::{Card, Grid};

/// A part's terms are a multiple of this, which fills the stages of every loop.
const GRAIN: usize = 64;

/// All that decides the order of a sum. Every panel of a product has the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    pub engine: Engine,
    /// The runs of terms that are multiplied side by side. If there are several, a second kernel adds them.
    pub parts: usize,
    /// The terms of each but the last.
    pub part_terms: usize,
    /// As in [`Teams`], for the engines that have them.
    pub log_ways: u32,
    pub along_terms: bool,
}

impl Plan {
    /// With at most so many `parts`, and one way.
    pub fn new(engine: Engine, terms: usize, parts: usize) -> Self {
        let parts = parts.clamp(1, Grid::LIMIT[1] as usize);
        let part_terms = terms.div_ceil(parts).max(1).next_multiple_of(GRAIN);
        Self {
            engine,
            parts: terms.div_ceil(part_terms).max(1),
            part_terms,
            log_ways: 0,
            along_terms: false,
        }
    }

    /// For a panel of this size.
    pub fn teams(self, [rows, cols, terms]: [usize; 3]) -> Teams {
        let (down, across) = (
            rows.div_ceil(self.engine.rows()),
            cols.div_ceil(self.engine.cols()),
        );
        // Down the columns B is read once, but the stores are scattered. Few terms do not repay that.
        let few = match self.engine {
            Engine::Fma => 8,
            _ if terms <= 16 => 64,
            _ => 512,
        };
        let down_columns = rows <= few && down < across;
        Teams {
            log_ways: self.log_ways,
            along_terms: self.along_terms,
            down_columns,
            tiles: [down * across, if down_columns { down } else { across }].map(Divisor::new),
        }
    }

    /// The blocks' worth of tiles in one part.
    pub fn blocks(self, [rows, cols, batches]: [usize; 3]) -> usize {
        self.engine
            .tiles(rows, cols)
            .saturating_mul(batches)
            .div_ceil(self.engine.most_ways() >> self.log_ways)
    }

    /// The blocks of each part that the card holds at once. They make whole clusters.
    pub fn resident(self, card: &Card) -> usize {
        let (all, cluster) = (
            card.multiprocessors as usize * self.engine.resident(),
            self.engine.cluster(),
        );
        (all / (self.parts * cluster)).max(1) * cluster
    }

    /// The tiles lie along x, and z if that is too short. The parts lie along y.
    pub fn grid(self, output: [usize; 3], card: &Card) -> Grid {
        let Self { engine, parts, .. } = self;
        let blocks = self.blocks(output);
        if engine.takes_maps() {
            return Grid::blocks([blocks.min(self.resident(card)), parts]);
        }
        let along_x = blocks.min(Grid::LIMIT[0] as usize);
        match engine {
            // Each block takes several tiles if there are more than a grid can have.
            Engine::Mma => Grid::blocks([along_x, parts]),
            _ => Grid::blocks([along_x, parts, blocks.div_ceil(along_x)]),
        }
    }
}
