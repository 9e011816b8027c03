//! `beamformer:SIDExFRAMES`. cuBLAS is bound by its output, so it writes the least that it can:
//! `f16`, from one real product of stacked planes. A second kernel then reads that.

#[path = "../../beamformer/beams.rs"]
mod beams;
#[path = "../../beamformer/sky.rs"]
mod sky;

use anyhow::Result;
use cudarc::cublas::sys::cublasOperation_t::{CUBLAS_OP_N as PLAIN, CUBLAS_OP_T as TRANSPOSE};
use cudarc::cublas::sys::{self, cudaDataType::CUDA_R_16F as HALF};
use oxiblas::{Buffer, Complex32, Grid, f16, gpu_kernel};

use self::beams::{Beamformer, FRAME};
use self::sky::{ANTENNAS, Column, Observation};
use super::{cublas, pointer};
use crate::Bench;
use crate::case::Case;
use crate::cublas::int;
use crate::race::Rival;
use crate::report::Measurement;

/// An element is four beams. There is a column of them for each sample, and for each frame.
#[gpu_kernel(FRAME = [64])]
fn detect<const FRAME: usize>(height: usize, beams: &[[[f16; 2]; 4]], power: &mut [[f32; 4]]) {
    let (row, frame) = (thread::global_x(), block::y());
    if row < height {
        let mut sums = [0.0; 4];
        #[unroll]
        for sample in 0..FRAME {
            let parts = beams[row + height * (frame * FRAME + sample)];
            sums = array::from_fn(|i| {
                sums[i] + Complex::new(parts[i][0].to_f32(), parts[i][1].to_f32()).norm_sqr()
            });
        }
        power[row + height * frame] = sums.map(|sum| sum / FRAME as f32);
    }
}

pub fn run(bench: &Bench, mut case: Case<'_>) -> Result<Measurement> {
    let [side, frames] = case.sizes()?;
    case.finish()?;
    anyhow::ensure!(side.is_multiple_of(2), "the side must be even");
    let (device, handle) = (&bench.device, cublas(bench)?.handle);
    let (height, samples) = (side.saturating_mul(side) / 4, frames.saturating_mul(FRAME));
    let beams = Buffer::zeros(device, height.saturating_mul(samples))?;
    let observation = Observation::new(side, frames);
    let mut ours = Beamformer::new(device, &observation.weights, &observation.voltages)?;
    ours.run()?;
    observation.check(&ours.power.to_vec()?, 1e-5)?;

    // Re(conj(w)·v) is the real dot product of w and v, and Im that of i·w and v.
    let halves = |column: &Column| column.map(|z| [z.re, z.im].map(f16::from_f32));
    let rows = observation
        .weights
        .iter()
        .map(|w| [halves(w), halves(&w.map(|z| z * Complex32::I))]);
    let weights = Buffer::from_slice(device, &Vec::from_iter(rows))?;
    let voltages = Buffer::from_slice(
        device,
        &Vec::from_iter(observation.voltages.iter().map(halves)),
    )?;
    let power = std::cell::RefCell::new(Buffer::zeros(device, height * frames)?);
    let (m, n, k) = (int(8 * height)?, int(samples)?, int(2 * ANTENNAS)?);
    let theirs = || {
        let [one, zero] = [&1f32, &0f32].map(|scalar| std::ptr::from_ref(scalar).cast());
        // SAFETY: the buffers outlive the call, have the sizes given, and are used on one stream.
        unsafe {
            sys::cublasGemmEx(
                handle,
                TRANSPOSE,
                PLAIN,
                m,
                n,
                k,
                one,
                pointer(&weights),
                HALF,
                k,
                pointer(&voltages),
                HALF,
                k,
                zero,
                pointer(&beams),
                HALF,
                m,
                sys::cublasComputeType_t::CUBLAS_COMPUTE_32F,
                sys::cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT,
            )
            .result()?;
        }
        let grid = Grid::blocks([height.div_ceil(256), frames]);
        anyhow::Ok(detect::variant(FRAME)?.launch(
            device,
            grid,
            height,
            &beams,
            &mut *power.borrow_mut(),
        )?)
    };
    theirs()?;
    observation.check(power.borrow().to_vec()?.as_flattened(), 1e-3)?;
    bench.race(
        case.name,
        || ours.run(),
        vec![Rival::new("gemmEx, detect", theirs)],
    )
}
