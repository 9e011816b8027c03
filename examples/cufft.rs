//! A matched filter that takes turns with cuFFT on the same buffers. It needs a GPU and cuFFT.
//!
//! ```text
//! cargo run --release --example cufft
//! ```

use anyhow::{Context, Result, ensure};
use cudarc::cufft::sys::{cufftType, float2, is_culib_present};
use cudarc::cufft::{CudaFft, FftDirection};
use oxiblas::{Buffer, Complex32, Device, Grid, gpu_kernel};
use oxiblas_suite::random::Random;
use oxiblas_suite::widen;

const LEN: usize = 1 << 20;
const DELAY: usize = 123_456;

#[gpu_kernel]
fn correlate(pulse: &[Complex32], echo: &mut [Complex32]) {
    let i = thread::global_x();
    if i < echo.len() {
        echo[i] *= pulse[i].conj() / echo.len() as f32;
    }
}

fn main() -> Result<()> {
    let device = Device::auto()?;
    let stream = device
        .cudarc_context()
        .context("cuFFT needs a GPU")?
        .new_stream()?;
    // SAFETY: this loads only NVIDIA's library.
    let is_present = unsafe { is_culib_present() };
    ensure!(is_present, "cuFFT is not on the library path");
    let plan = CudaFft::plan_1d(LEN as i32, cufftType::CUFFT_C2C, 1, stream.clone())?;
    let transform = |from: &mut Buffer<Complex32>, direction| -> Result<_> {
        let mut to = Buffer::<Complex32>::zeros(&device, LEN)?;
        let [input, output] = [from, &mut to].map(|buffer| buffer.as_slice_mut().lend(&stream));
        // SAFETY: a `float2` is two `f32`s.
        let [mut input, mut output] =
            [input?, output?].map(|lent| unsafe { lent.transmute::<float2>() });
        plan.exec_c2c(&mut input, &mut output, direction)?;
        Ok(to)
    };

    // The echo is 30 dB below the noise.
    let (pulse, mut echo) = (Random::normals(1, LEN), Random::normals(2, LEN));
    for (i, z) in pulse.iter().enumerate() {
        echo[(i + DELAY) % LEN] += z / 32.0;
    }
    // cuFFT runs on its stream and the kernel on ours. The buffers keep them in order.
    let reference = transform(
        &mut Buffer::from_slice(&device, &pulse)?,
        FftDirection::Forward,
    )?;
    let mut spectrum = transform(
        &mut Buffer::from_slice(&device, &echo)?,
        FftDirection::Forward,
    )?;
    correlate::launch(&device, Grid::covering(LEN), &reference, &mut spectrum)?;
    let lags = transform(&mut spectrum, FftDirection::Inverse)?.to_vec()?;

    let peak = (0..LEN)
        .max_by(|&a, &b| lags[a].norm().total_cmp(&lags[b].norm()))
        .context("no lags")?;
    let exact: oxiblas::Complex64 = (0..LEN)
        .map(|i| widen(echo[(i + peak) % LEN]) * widen(pulse[i]).conj())
        .sum();
    let error = (widen(lags[peak]) / exact - 1.0).norm();
    ensure!(
        peak == DELAY && error < 1e-5,
        "the peak is at {peak}, and is off by {error:.1e}"
    );
    println!("correct: the echo is at sample {peak}, with a relative error of {error:.1e}");
    Ok(())
}
