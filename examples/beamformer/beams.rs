//! Beams that are formed, detected and averaged in one kernel, so that their voltages never reach memory.

use anyhow::Result;
use oxiblas::dsl::{hopper, pipeline, strip};
use oxiblas::{
    Complex32, Device, Grid, Layout, Matrix, MatrixMut, MatrixRef, PlanarMatrix, Swizzle,
    TensorMap, f16, gpu_kernel, gpu_module,
};

pub use detector::FRAME;

#[gpu_module(uses(strip))]
mod detector {
    /// The samples that are averaged.
    pub const FRAME: usize = 64;

    /// Sets `power[(beam, frame)]` to the mean of |voltage|² for each beam and frame of the strip.
    #[device_only]
    pub fn detect<const COLS: usize>(strip: &Strip<f32, 2, COLS>, power: MatrixMut<f32>) {
        for frame in 0..COLS / FRAME {
            // A lane has entries of two rows, each of which it shares with three neighbours.
            for first in [0, 2] {
                let mut sum = 0.0;
                for j in frame * FRAME / 8..(frame + 1) * FRAME / 8 {
                    for part in [strip.sums[0][j], strip.sums[1][j]] {
                        sum = part[first]
                            .mul_add(part[first], part[first + 1].mul_add(part[first + 1], sum));
                    }
                }
                let mean = warp::sum_within::<4, _>(sum) / FRAME as f32;
                let (beam, sample) = strip.position(frame * FRAME / 8, first);
                if sample % FRAME == 0 && beam < power.rows() && sample / FRAME < power.cols() {
                    power[(beam, sample / FRAME)] = mean;
                }
            }
        }
    }

    #[device_only]
    pub fn products(antennas: usize, power: MatrixMut<f32>) -> Products {
        Products {
            rows: power.rows(),
            cols: power.cols() * FRAME,
            terms: antennas,
            batches: 1,
        }
    }
}

#[gpu_kernel(threads = pipeline::THREADS, min_blocks = pipeline::RESIDENT, uses(detector, pipeline))]
unsafe fn form(weights: [MatrixRef<f16>; 2], voltages: [MatrixRef<f16>; 2], power: MatrixMut<f32>) {
    let products = products(voltages[0].rows(), power);
    pipeline::run::<f16, 2>(
        weights,
        voltages,
        products,
        [true, false],
        |_| true,
        |strip| detect(strip, power),
    );
}

#[gpu_kernel(threads = hopper::THREADS, min_blocks = 1, cluster = 2, uses(detector, hopper))]
unsafe fn form_on_hopper(
    weights: [TensorMap<f16>; 2],
    voltages: [TensorMap<f16>; 2],
    antennas: usize,
    power: MatrixMut<f32>,
) {
    let source = |maps, conjugate| Source {
        maps,
        along_k: true,
        batched: false,
        conjugate,
    };
    let (a, b) = (source(weights, true), source(voltages, false));
    hopper::run::<f16, 2, 128, 2>(
        a,
        b,
        products(antennas, power),
        |_| true,
        |strip| detect(strip, power),
    );
}

/// The operands, each with a column of all antennas for every beam or sample.
pub struct Beamformer {
    weights: PlanarMatrix<f16>,
    voltages: PlanarMatrix<f16>,
    /// A row for each beam, and a column for each frame.
    pub power: Matrix<f32>,
}

impl Beamformer {
    pub fn new<const ANTENNAS: usize>(
        device: &Device,
        weights: &[[Complex32; ANTENNAS]],
        voltages: &[[Complex32; ANTENNAS]],
    ) -> Result<Self> {
        const {
            assert!(
                ANTENNAS.is_multiple_of(8),
                "tensor cores read columns of whole 16 bytes"
            )
        };
        let upload = |columns: &[[Complex32; ANTENNAS]]| -> Result<_> {
            let single = Matrix::from_slice(
                device,
                columns.as_flattened(),
                ANTENNAS,
                columns.len(),
                Layout::ColMajor,
            )?;
            let mut half = PlanarMatrix::zeros(device, ANTENNAS, columns.len(), Layout::ColMajor)?;
            oxiblas::planar::convert(device, single.view(), half.view_mut())?;
            Ok(half)
        };
        Ok(Self {
            weights: upload(weights)?,
            voltages: upload(voltages)?,
            power: Matrix::zeros(
                device,
                weights.len(),
                voltages.len() / FRAME,
                Layout::ColMajor,
            )?,
        })
    }

    /// Computes `power` from weightsᴴ·voltages.
    pub fn run(&mut self) -> Result<()> {
        let (weights, voltages) = (
            self.weights.view().transpose().planes(),
            self.voltages.view().planes(),
        );
        let (device, power) = (voltages[0].device(), self.power.view_mut());
        let (card, [beams, samples]) = (device.card(), [power.rows(), power.cols() * FRAME]);
        if card.sm == 90 {
            let map = |plane| TensorMap::new(plane, hopper::map_tile::<f16>(), Swizzle::Bytes128);
            let maps = |[re, im]: [_; 2]| anyhow::Ok([map(re)?, map(im)?]);
            let grid = Grid::blocks(hopper::blocks(
                [beams, samples, 1],
                128,
                2,
                card.multiprocessors as usize,
            ));
            // SAFETY: the maps have the tile and swizzle of `hopper::run`, and end at the last antenna.
            unsafe {
                form_on_hopper::launch(
                    device,
                    grid,
                    maps(weights)?,
                    maps(voltages)?,
                    voltages[0].rows(),
                    power,
                )
            }?;
        } else {
            let grid = Grid::blocks(
                beams.div_ceil(pipeline::TILE_ROWS) * samples.div_ceil(pipeline::tile_cols(2)),
            );
            // SAFETY: `new` made the planes large enough, and aligned as `pipeline::run` needs them.
            unsafe { form::launch(device, grid, weights, voltages, power) }?;
        }
        Ok(())
    }
}
