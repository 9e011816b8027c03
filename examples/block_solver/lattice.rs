//! The operator: a Laplacian on a cubic lattice, seen through a random unitary frame at each site.

use std::f64::consts::TAU;

use anyhow::Result;
use nalgebra::Matrix3;
use oxiblas::sparse::{BlockShape, Indices, SparseMatrix, Structure};
use oxiblas::{Buffer, Complex32, Complex64, Device, Layout};
use oxiblas_suite::random::Random;
use oxiblas_suite::{narrow, widen};
use rayon::prelude::*;

use super::solver::COLUMNS;

pub const BLOCK: usize = 3;
/// Added to the diagonal. It keeps the condition number below 360.
const MASS: f64 = 0.1;

/// A Hermitian positive definite matrix in BSR, with blocks by rows.
pub struct Lattice {
    pub offsets: Vec<i32>,
    pub columns: Vec<i32>,
    pub values: Vec<Complex32>,
}

impl Lattice {
    /// Each of `side`³ sites is linked to the 26 round it.
    pub fn new(side: usize) -> Self {
        let mut frames = vec![Matrix3::zeros(); side.pow(3)];
        Random::fill(1, &mut frames, |random| {
            let [left, right] = [(); 2].map(|()| [(); BLOCK].map(|()| random.normal().arg()));
            Matrix3::from_fn(|r, c| {
                Complex64::from_polar(
                    3f64.sqrt().recip(),
                    left[r] + right[c] + TAU * (r * c) as f64 / 3.0,
                )
            })
        });
        let near = move |at: usize| at.saturating_sub(1)..(at + 2).min(side);
        let (mut offsets, mut links) = (vec![0], Vec::new());
        for site in 0..frames.len() {
            for z in near(site / side / side) {
                for y in near(site / side % side) {
                    links.extend(near(site % side).map(|x| (site, x + side * (y + side * z))));
                }
            }
            offsets.push(links.len() as i32);
        }
        let values = links.par_iter().flat_map_iter(|&(site, other)| {
            let block = match site == other {
                true => Matrix3::identity() * Complex64::from(26.0 + MASS),
                false => -frames[site].ad_mul(&frames[other]),
            };
            (0..BLOCK * BLOCK).map(move |at| narrow(block[(at / BLOCK, at % BLOCK)]))
        });
        Self {
            offsets,
            columns: links.iter().map(|link| link.1 as i32).collect(),
            values: values.collect(),
        }
    }

    pub fn shape(&self) -> BlockShape {
        let order = (self.offsets.len() - 1) * BLOCK;
        BlockShape::new(order, order, BLOCK)
    }

    pub fn upload(&self, device: &Device) -> Result<SparseMatrix<Complex32>> {
        let (offsets, columns) = (
            Indices::from_slice(device, &self.offsets)?,
            Indices::from_slice(device, &self.columns)?,
        );
        let structure =
            Structure::bsr(self.shape(), Layout::RowMajor, offsets, columns).validate()?;
        Ok(SparseMatrix::new(
            structure,
            Buffer::from_slice(device, &self.values)?,
        )?)
    }

    /// The largest ‖b - A·x‖ / ‖b‖ of any column, in double precision. Both are by rows.
    pub fn residual(&self, x: &[Complex32], b: &[Complex32]) -> f64 {
        let of_column = |col: usize| {
            let (mut left, mut whole) = (0.0, 0.0);
            for row in 0..self.shape().rows {
                let wanted = widen(b[row * COLUMNS + col]);
                let mut rest = wanted;
                for slot in
                    self.offsets[row / BLOCK] as usize..self.offsets[row / BLOCK + 1] as usize
                {
                    for c in 0..BLOCK {
                        let a = self.values[(slot * BLOCK + row % BLOCK) * BLOCK + c];
                        rest -= widen(a)
                            * widen(x[(self.columns[slot] as usize * BLOCK + c) * COLUMNS + col]);
                    }
                }
                (left, whole) = (left + rest.norm_sqr(), whole + wanted.norm_sqr());
            }
            (left / whole).sqrt().abs()
        };
        (0..COLUMNS)
            .into_par_iter()
            .map(of_column)
            .max_by(f64::total_cmp)
            .unwrap_or(0.0)
    }
}
