//! The time that a plan takes, as fitted to random shapes on an H100.

use super::Engine;
use super::direct_file::direct;
use super::dispatch::Problem;
use super::plan::Plan;
use crate::Card;

/// The host's time for a launch, which bounds that of a small product.
pub const LAUNCH_US: f32 = 5.3;
/// For starting any kernel.
const START_US: f32 = 1.68;
/// For each byte of the operands and the output.
const BYTE_US: f32 = 9.1e-8;
/// For copying an operand, and for each of its bytes.
const COPY_US: [f32; 2] = [3.93, 1.2e-6];
/// For adding the parts of a split product, and for each of their bytes.
const TOTAL_US: [f32; 2] = [5.59, 5.6e-7];
/// For halving the ways of a sum.
const HALVING_US: f32 = 0.636;

/// An engine's microseconds for a block's tiles, and for each step of their terms.
struct Rates {
    /// The terms that one way takes in a step.
    depth: usize,
    /// How long they keep a multiprocessor busy.
    busy: [f32; 2],
    /// How long they take with nothing to wait for but themselves.
    latency: [f32; 2],
}

impl Engine {
    const fn rates(self) -> Rates {
        let (depth, busy, latency) = match self {
            Self::Mma => (32, [5.01, 0.569], [6.8, 1.58]),
            Self::WgmmaLarge => (64, [6.37, 0.846], [8.9, 1.01]),
            Self::WgmmaSmall => (64, [2.25, 0.0146], [5.69, 0.897]),
            Self::WgmmaNarrow => (64, [1.64, 0.00835], [3.6, 0.877]),
            Self::MmaDirect => (direct::WARP_TILE[2], [0.362, 0.95], [3.26, 0.947]),
            Self::Fma => (direct::AHEAD, [0.236, 0.405], [0.308, 0.373]),
            Self::MmaStaged => (32, [0.713, 0.768], [3.64, 1.05]),
        };
        Rates {
            depth,
            busy,
            latency,
        }
    }

    /// The terms that one way takes in a step.
    pub(super) const fn depth(self) -> usize {
        self.rates().depth
    }
}

impl Plan {
    /// An estimate, which is good for comparing plans.
    pub fn microseconds(self, problem: &Problem, card: &Card) -> f32 {
        let Self { engine, parts, .. } = self;
        let Rates {
            depth,
            busy,
            latency,
        } = engine.rates();
        let blocks = self.blocks(problem.output);
        // The blocks' worth of work on the busiest multiprocessor.
        let load = match engine.takes_maps() {
            true => blocks.div_ceil(self.multiprocessors(card)),
            false => (blocks * parts).div_ceil(card.multiprocessors as usize),
        };
        let waves = load.div_ceil(engine.resident()) as f32;
        let steps = self
            .part_terms
            .min(problem.terms)
            .div_ceil(depth << self.log_ways) as f32;

        // What lies outside the matrices is neither loaded nor stored.
        let [rows, cols, batches] = problem.output.map(|size| size as f32);
        let [height, width] = [engine.rows(), engine.cols()].map(|size| size as f32);
        let stored = rows.min(height) / height;
        let loaded = (rows.min(height) + cols.min(width)) / (height + width);
        let sums = 8.0 * rows * cols * batches * parts as f32;
        let bounds = [
            load as f32 * (stored * busy[0] + steps * loaded * busy[1]),
            waves * (latency[0] + steps * latency[1] + self.log_ways as f32 * HALVING_US),
            BYTE_US * (4.0 * problem.terms as f32 * (rows + cols) * batches + sums),
        ];
        // They overlap, but not wholly.
        let mut device = START_US + bounds.iter().map(|us| us * us).sum::<f32>().sqrt();

        let copies = problem.copied_bytes(engine).map(|bytes| (COPY_US, bytes));
        let mut host = LAUNCH_US;
        for ([once, each], bytes) in copies.chain((parts > 1).then_some((TOTAL_US, sums))) {
            device += once + each * bytes;
            host += LAUNCH_US;
        }
        device.max(host)
    }
}
