//! Random operands, and the check of a sample of a result.

use anyhow::{Result, ensure};
use oxiblas::{Complex, Complex64, Device, Op, Real};
use oxiblas_suite::narrow;
use oxiblas_suite::operand::{Image, Index, Operand, Placement};
use oxiblas_suite::random::Random;
use oxiblas_suite::reference::Reference;
use rayon::prelude::*;

use crate::case::Options;

/// A prime, so that no usual stride meets the same element again.
const PERIOD: usize = 262_139;
/// A prime above 8192².
const LONG_PERIOD: usize = 67_108_879;
/// The multiplications that a sample's references may take.
const SAMPLE_WORK: usize = 1 << 22;

/// A random operand of size `[rows, cols, batches]`, padding included, for code that looks at its
/// data. Its elements repeat after [`LONG_PERIOD`].
pub fn operand<T: Real>(
    device: &Device,
    options: &Options,
    size: Index,
    op: Op,
    seed: u64,
) -> Result<Operand<T>> {
    let image = periodic(device, options, size, op, seed, LONG_PERIOD)?;
    Ok(Operand::new(device, image)?)
}

/// Such an operand whose elements repeat after [`PERIOD`], so that gigabytes take no time to make.
pub fn repeating<T: Real>(
    device: &Device,
    options: &Options,
    size: Index,
    op: Op,
    seed: u64,
) -> Result<Operand<T>> {
    let image = image(device, options, size, op, seed)?;
    Ok(Operand::new(device, image)?)
}

/// The host's copy of such an operand.
pub fn image<T: Real>(
    device: &Device,
    options: &Options,
    size: Index,
    op: Op,
    seed: u64,
) -> Result<Image<T>> {
    periodic(device, options, size, op, seed, PERIOD)
}

/// Fails if the operand does not fit on the card.
fn periodic<T: Real>(
    device: &Device,
    options: &Options,
    size: Index,
    op: Op,
    seed: u64,
    period: usize,
) -> Result<Image<T>> {
    let placement = Placement {
        op,
        ..options.placement
    };
    // In floating point, since absurd sizes must not overflow.
    let [rows, cols, batches] = size.map(|len| len as f64);
    let padding = placement.pad as f64 * if op.transposes() { rows } else { cols };
    let elements = (rows * cols + padding) * batches + placement.before as f64;
    let bytes = elements * size_of::<Complex<T>>() as f64;
    ensure!(
        bytes <= device.card().memory_bytes as f64,
        "an operand of {:.0} GB does not fit on the card",
        bytes / 1e9
    );
    let mut image = Image::repeating(size, placement, period);
    fill(&mut image.elements, options, seed, narrow);
    Ok(image)
}

/// Sets each element to the `nearest` of a random number.
pub fn fill<T: Send>(
    elements: &mut [T],
    options: &Options,
    seed: u64,
    nearest: impl Fn(Complex64) -> T + Sync,
) {
    Random::fill(seed, elements, |random| match options.spread {
        Some(spread) => nearest(random.spread(spread)),
        None => nearest(random.normal()),
    });
}

/// Some entries of a result, with what they should be.
pub struct Sample(Vec<(Index, Reference)>);

impl Sample {
    /// The corners of an output of `size`, and random entries: fewer if they sum many `terms`.
    pub fn new(size: Index, terms: usize, reference: impl Fn(Index) -> Reference + Sync) -> Self {
        let [row, col, batch] = size.map(|len| len - 1);
        let mut indices = vec![[0, 0, 0], [row, 0, batch], [0, col, 0], [row, col, batch]];
        let mut random = Random::new(0);
        let extra = (SAMPLE_WORK / terms).min(500);
        indices.extend((0..extra).map(|_| size.map(|len| random.index(len))));
        Self(indices.into_par_iter().map(|i| (i, reference(i))).collect())
    }

    /// The largest error, in units of u·|A||B|. Fails unless `is_right` for every entry.
    pub fn check<T: Real>(
        &self,
        output: &Operand<T>,
        is_right: impl Fn(&Reference, Complex<T>) -> bool,
    ) -> Result<f64> {
        self.check_entries(|index| output.download_entry(index), is_right)
    }

    /// The same for an output whose entries come from `download`.
    pub fn check_entries<T: Real>(
        &self,
        download: impl Fn(Index) -> oxiblas::Result<Complex<T>>,
        is_right: impl Fn(&Reference, Complex<T>) -> bool,
    ) -> Result<f64> {
        let mut largest = 0f64;
        for (index, reference) in &self.0 {
            let computed = download(*index)?;
            ensure!(
                is_right(reference, computed),
                "wrong result: entry {index:?} is {computed}, but should be {}",
                reference.value()
            );
            largest = largest.max(reference.error_units(computed));
        }
        Ok(largest)
    }
}
