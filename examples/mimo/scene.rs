//! Random channels and QPSK symbols, and the host's check of a detection.

use anyhow::{Result, ensure};
use nalgebra::{SMatrix, SVector};
use oxiblas::bytemuck::{cast_slice, cast_vec};
use oxiblas::{Complex32, Complex64};
use oxiblas_suite::random::Random;
use oxiblas_suite::widen;
use rayon::prelude::*;

use super::detector::{ANTENNAS, Channel, Received, Symbols, USERS};

/// σ², for noise whose parts are standard normal over symbols of ±1 ± i.
pub const NOISE: f32 = 1.0;
/// Of a solution's norm. The Gram matrices have condition numbers of about 4.
const TOLERANCE: f64 = 2e-6;

pub struct Scene {
    pub channels: Vec<Channel>,
    pub sent: Vec<Symbols>,
    pub received: Vec<Received>,
}

/// The nearest symbol.
pub fn decide(z: Complex32) -> Complex32 {
    Complex32::new(z.re.signum(), z.im.signum())
}

impl Scene {
    pub fn new(subcarriers: usize) -> Self {
        let normal = |seed, len| Random::normals(seed, subcarriers * len);
        let channels: Vec<Channel> = cast_vec(normal(1, ANTENNAS * USERS));
        let sent: Vec<Symbols> = cast_vec(normal(2, USERS).into_iter().map(decide).collect());
        let mut received: Vec<Received> = cast_vec(normal(3, ANTENNAS));
        (&mut received, &channels, &sent)
            .into_par_iter()
            .for_each(|(y, h, x)| {
                for (antenna, y) in y.iter_mut().enumerate() {
                    *y += (0..USERS)
                        .map(|user| h[user][antenna] * x[user])
                        .sum::<Complex32>();
                }
            });
        Self {
            channels,
            sent,
            received,
        }
    }

    /// The largest relative error of the estimates, against an LU solution in double precision.
    pub fn check(&self, estimates: &[Symbols]) -> Result<f64> {
        let problems = (&self.channels, &self.received, estimates).into_par_iter();
        let errors = problems.map(|(h, y, x)| {
            let h =
                SMatrix::<Complex32, ANTENNAS, USERS>::from_column_slice(cast_slice(h)).map(widen);
            let gram = h.ad_mul(&h) + SMatrix::identity() * Complex64::from(f64::from(NOISE));
            let exact = gram.lu().solve(&h.ad_mul(&SVector::from(y.map(widen))));
            exact.map_or(f64::NAN, |exact| {
                (SVector::from(x.map(widen)) - exact).norm() / exact.norm()
            })
        });
        let worst = errors.map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0);
        ensure!(worst < TOLERANCE, "an estimate is off by {worst:.1e}");
        Ok(worst)
    }
}
