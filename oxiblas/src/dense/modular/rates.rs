//! What each path costs: pure functions of the shape and the card.

use std::ops::RangeInclusive;

use super::certify::Costs;
use super::records::{SQUARE, moduli};
use super::{MainLoop, Sizes};
use crate::dense::gemm::{Engine, cost};
use crate::{Card, Complex, Real};

/// Below these, the certificate's 4·√k is no longer well under the contract's 2k. Above them, its
/// smallest panel takes more than 2 GiB.
const TERMS: RangeInclusive<usize> = 64..=1 << 22;
/// What the further launches of the modular path cost, in seconds.
const OVERHEAD: f64 = 25e-6;
/// What starting and finishing a tile costs the native kernel, in terms.
const NATIVE_START: f64 = 32.0;

/// What one multiprocessor sustains in a clock, measured on an H100 and scaled to other cards by
/// their peak rates.
struct Rates {
    multiprocessors: f64,
    /// Real multiply-adds in the native kernel.
    native: f64,
    /// In the INT8 loop.
    int8: f64,
    /// What starting and finishing a tile costs that loop, in terms.
    int8_start: f64,
    /// Multiply-adds in plain FP64 instructions.
    fp64: f64,
    /// Bytes of global memory.
    bytes: f64,
}

impl Rates {
    fn of<T: Real>(card: &Card, main_loop: MainLoop) -> Self {
        let peak = f64::from(cost::peak::<T>(Engine::best::<T>(card), card));
        let fp64 = cost::peak::<f64>(Engine::Fma, card).into();
        // The cards with fast FP64 are those with large tensor cores and stacked memory.
        let (int8, int8_start, bytes) = match (main_loop, Engine::best::<f64>(card)) {
            (MainLoop::Hopper, _) => (2950.0, 100.0, 10.0),
            (MainLoop::Portable, Engine::Fma) => (750.0, 150.0, 3.5),
            (MainLoop::Portable, _) => (1440.0, 280.0, 10.0),
        };
        Self {
            multiprocessors: card.multiprocessors.into(),
            native: 0.8 * peak,
            int8,
            int8_start,
            fp64,
            bytes,
        }
    }

    /// In clocks of the whole card.
    fn costs<T: Real>(&self, [rows, cols, terms, batches]: [f64; 4]) -> Costs {
        let (area, limbs) = ((SQUARE * SQUARE) as f64, size_of::<T>() as f64 / 4.0 + 1.0);
        let join = (2.0 / self.bytes).max(2.0 * limbs / self.fp64);
        let entry = 2.0 * (terms + self.int8_start) / self.int8 + join;
        Costs {
            split: (2.0 * (rows + cols) * terms * batches / self.bytes / self.multiprocessors)
                as f32,
            square: (area * entry / self.multiprocessors) as f32,
            wave: (4.0 * area * (terms + NATIVE_START) / self.native) as f32,
            wave_squares: self.multiprocessors as f32,
        }
    }
}

/// The sizes with their padding. A triangle is like half the batches: it has one operand, and one
/// product for each modulus.
fn padded(
    Sizes {
        rows,
        cols,
        terms,
        batches,
        region,
    }: Sizes,
) -> [f64; 4] {
    let pad = |size: usize| (size as f64 / SQUARE as f64).ceil() * SQUARE as f64;
    let share = if region.is_triangle() { 0.5 } else { 1.0 };
    [pad(rows), pad(cols), pad(terms), batches as f64 * share]
}

/// What the device weighs to choose the count of moduli.
pub(super) fn costs<T: Real>(sizes: Sizes, card: &Card, main_loop: MainLoop) -> Costs {
    Rates::of::<T>(card, main_loop).costs::<T>(padded(sizes))
}

/// Costs by which the fewest moduli that certify the most squares win.
pub(super) const FORCED: Costs = Costs {
    split: 0.0,
    square: 0.0,
    wave: 1.0,
    wave_squares: 1.0,
};

/// Whether the modular path takes fewer than the `native` clocks, on inputs that the fewest moduli
/// certify.
pub(crate) fn pays<T: Real>(sizes: Sizes, native: f32, card: &Card, main_loop: MainLoop) -> bool {
    let (native, overhead) = (
        f64::from(native),
        OVERHEAD * f64::from(card.clock_khz) * 1e3,
    );
    // Small products are bound by the host, so they are spared the estimate.
    if !TERMS.contains(&sizes.terms) || native < overhead {
        return false;
    }
    let rates = Rates::of::<T>(card, main_loop);
    let padded @ [rows, cols, terms, batches] = padded(sizes);
    let costs = rates.costs::<T>(padded);
    // With few squares, some multiprocessors have no tile of the certificate, or of anything.
    let squares =
        (rows * cols * batches / (SQUARE * SQUARE) as f64).max(rates.multiprocessors / 8.0);
    // The certificate is about one more modulus, and two passes read the operands.
    let count = moduli::<T>(0) as f64 + 1.0;
    let traffic =
        (2.0 * (rows + cols) * terms + rows * cols) * batches * size_of::<Complex<T>>() as f64;
    let modular = overhead
        + traffic / rates.bytes / rates.multiprocessors
        + count * (f64::from(costs.split) + squares * f64::from(costs.square));
    modular < native
}
