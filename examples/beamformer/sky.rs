//! A simulated observation of point sources, and the host's check of its beams.

use std::f64::consts::{PI, TAU};

use anyhow::{Result, ensure};
use oxiblas::{Complex32, Complex64, f16};
use oxiblas_suite::random::Random;
use oxiblas_suite::{narrow, widen};

use super::beams::FRAME;

pub const ANTENNAS: usize = 64;
/// The radius of the array, in wavelengths.
const RADIUS: f64 = 5.0;
/// Two direction cosines and an amplitude, brightest first. The receivers' noise has amplitude 1.
pub const SOURCES: [[f64; 3]; 4] = [
    [0.25, 0.375, 1.0],
    [-0.5, 0.125, 0.8],
    [0.125, -0.625, 0.6],
    [-0.25, -0.25, 0.5],
];

const CHECKED_ENTRIES: usize = 500;

pub type Column = [Complex32; ANTENNAS];

/// What each antenna gets of a wave from one direction. They stand on a sunflower's spiral.
fn response([l, m]: [f64; 2]) -> [Complex64; ANTENNAS] {
    std::array::from_fn(|antenna| {
        let n = antenna as f64 + 0.5;
        let place = Complex64::from_polar(
            RADIUS * (n / ANTENNAS as f64).sqrt(),
            n * PI * (3.0 - 5f64.sqrt()),
        );
        Complex64::cis(TAU * (l * place.re + m * place.im))
    })
}

/// The nearest number that `f16` holds, so that the host checks what the device multiplies.
fn rounded(z: Complex64) -> Complex32 {
    let [re, im] = [z.re, z.im].map(|part| f16::from_f64(part).to_f64());
    narrow(Complex64::new(re, im))
}

pub struct Observation {
    /// A beam for each pixel, by rows from the north.
    pub weights: Vec<Column>,
    pub voltages: Vec<Column>,
}

/// The direction cosines of a pixel in a square picture of the whole sky.
pub fn direction(pixel: usize, side: usize) -> [f64; 2] {
    let cosine = |index: usize| 2.0 * index as f64 / side as f64 - 1.0;
    [cosine(pixel % side), -cosine(pixel / side)]
}

impl Observation {
    pub fn new(side: usize, frames: usize) -> Self {
        let sources = SOURCES.map(|[l, m, amplitude]| response([l, m]).map(|z| z * amplitude));
        let mut voltages = vec![[Complex32::ZERO; ANTENNAS]; frames * FRAME];
        Random::fill(1, &mut voltages, |random| {
            let waves = sources
                .each_ref()
                .map(|response| (response, random.normal()));
            std::array::from_fn(|antenna| {
                let signal: Complex64 = waves
                    .iter()
                    .map(|(response, wave)| response[antenna] * wave)
                    .sum();
                rounded(signal + random.normal())
            })
        });
        let weights = (0..side * side).map(|pixel| response(direction(pixel, side)).map(rounded));
        Self {
            weights: weights.collect(),
            voltages,
        }
    }

    /// The largest relative error among random entries of `power`, a column for each frame.
    pub fn check(&self, power: &[f32], tolerance: f64) -> Result<f64> {
        let (mut random, mut worst) = (Random::new(2), 0f64);
        for _ in 0..CHECKED_ENTRIES {
            let at = random.index(power.len());
            let (beam, frame) = (at % self.weights.len(), at / self.weights.len());
            let samples = self.voltages[frame * FRAME..][..FRAME]
                .iter()
                .map(|sample| {
                    let terms = self.weights[beam]
                        .iter()
                        .zip(sample)
                        .map(|(&w, &v)| widen(w).conj() * widen(v));
                    terms.sum::<Complex64>().norm_sqr()
                });
            let error = (f64::from(power[at]) / (samples.sum::<f64>() / FRAME as f64) - 1.0).abs();
            ensure!(
                error < tolerance,
                "beam {beam} is off by {error:.1e} in frame {frame}"
            );
            worst = worst.max(error);
        }
        Ok(worst)
    }
}
