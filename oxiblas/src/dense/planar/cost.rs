//! The time that a plan takes, as fitted to random shapes on an H100 and an H200.
//!
//! The constants are fitted together, for the choices that they lead to. None is a measurement alone.

use super::Engine;
use super::direct_file::direct;
use super::dispatch::Problem;
use super::plan::Plan;
use crate::Card;

/// The host's time for a launch, which bounds that of a small product.
pub const LAUNCH_US: f32 = 4.8;
/// What making tensor maps adds to that.
const MAPS_US: f32 = 1.2;
/// For starting any kernel.
const START_US: f32 = 1.24;
/// For each byte of the operands and the output.
const BYTE_US: f32 = 9.4e-8;
/// For copying an operand, and for each of its bytes.
const COPY_US: [f32; 2] = [2.62, 7.7e-7];
/// For adding the parts of a split product, and for each of their bytes.
const TOTAL_US: [f32; 2] = [3.07, 7.5e-7];
/// For halving the ways of a sum.
const HALVING_US: f32 = 0.186;

/// The share that an operand which straddles sectors adds to a `wgmma` step, on a full card.
const STRADDLING: f32 = 1.74;
/// The share that a full tile's loads add to a step of [`Engine::MmaDirect`], which waits for them.
const EXPOSED_LOADS: f32 = 0.5;
/// The share that rows which are not stored in runs of four add to a `wgmma` tile's latency.
const SINGLE_STORES: f32 = 0.181;

/// An engine's microseconds for a block's tiles, and for each step of their terms.
struct Rates {
    /// The terms that one way takes in a step.
    depth: usize,
    /// How long they keep a multiprocessor busy.
    busy: [f32; 2],
    /// How long they take with nothing to wait for but themselves.
    latency: [f32; 2],
}

/// Those of [`Engine::MmaStaged`] where it needs no loads of single elements.
const ALIGNED_STAGED: Rates = Rates {
    depth: 32,
    busy: [0.29, 0.563],
    latency: [5.22, 0.309],
};

impl Engine {
    const fn rates(self) -> Rates {
        let (depth, busy, latency) = match self {
            Self::Mma => (32, [3.0, 0.45], [5.0, 0.85]),
            Self::WgmmaLarge => (64, [3.65, 0.92], [8.36, 1.08]),
            Self::WgmmaSmall => (64, [0.708, 0.225], [5.89, 0.757]),
            Self::WgmmaNarrow => (64, [0.252, 0.523], [5.34, 0.471]),
            Self::MmaDirect => (direct::WARP_TILE[2], [0.589, 0.832], [2.65, 0.68]),
            Self::Fma => (direct::AHEAD, [0.365, 0.148], [0.0189, 0.476]),
            Self::MmaStaged => (32, [0.879, 0.588], [3.24, 0.779]),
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
        } = match engine {
            Engine::MmaStaged if problem.copied_bytes(Engine::Mma).next().is_none() => {
                ALIGNED_STAGED
            }
            _ => engine.rates(),
        };
        let blocks = self.blocks(problem.output);
        // The blocks' worth of work on the busiest multiprocessor.
        let load = match engine.takes_maps() {
            true => blocks
                .saturating_mul(engine.resident())
                .div_ceil(self.resident(card)),
            false => blocks
                .saturating_mul(parts)
                .div_ceil(card.multiprocessors as usize),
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
        // A cluster shares its loads, and so is not bound by them.
        let loaded = match engine.takes_maps() && engine.cluster() == 1 {
            true => {
                let occupied =
                    blocks as f32 * parts as f32 / (card.multiprocessors as f32 * load as f32);
                loaded * (1.0 + STRADDLING * occupied * problem.straddling as f32)
            }
            false => loaded,
        };
        let stores_singly = engine.takes_maps() && !problem.output[1].is_multiple_of(4);
        let slowed = if stores_singly {
            1.0 + SINGLE_STORES
        } else {
            1.0
        };
        let step = match engine {
            Engine::MmaDirect => latency[1] * (1.0 + EXPOSED_LOADS * loaded),
            _ => latency[1],
        };
        let sums = 8.0 * rows * cols * batches * parts as f32;
        let bounds = [
            load as f32 * (stored * busy[0] + steps * loaded * busy[1]),
            waves * (slowed * latency[0] + steps * step + self.log_ways as f32 * HALVING_US),
            BYTE_US * (4.0 * problem.terms as f32 * (rows + cols) * batches + sums),
        ];
        // They overlap, but not wholly.
        let mut device = START_US + bounds.iter().map(|us| us * us).sum::<f32>().sqrt();

        let copies = problem.copied_bytes(engine).map(|bytes| (COPY_US, bytes));
        let mut host = LAUNCH_US + if engine.takes_maps() { MAPS_US } else { 0.0 };
        for ([once, each], bytes) in copies.chain((parts > 1).then_some((TOTAL_US, sums))) {
            device += once + each * bytes;
            host += LAUNCH_US;
        }
        device.max(host)
    }
}
