//! Computes C = alpha·Aᴴ·B, checks it on the host, and prints the speed.
//!
//! ```text
//! cargo run --release --example gemm
//! ```

use std::error::Error;
use std::time::Instant;

use oxiblas::{Complex32, Complex64, Device, Layout, Matrix, gemm};

const RUNS: u32 = 5;
const CHECKED_ENTRIES: usize = 1000;

fn main() -> Result<(), Box<dyn Error>> {
    let device = Device::auto()?;
    let n = if device.is_simulator() { 128 } else { 4096 };

    let (host_a, host_b) = (chirp(n * n, 2f64.sqrt()), chirp(n * n, 3f64.sqrt()));
    let a = Matrix::from_slice(&device, &host_a, n, n, Layout::ColMajor)?;
    let b = Matrix::from_slice(&device, &host_b, n, n, Layout::ColMajor)?;
    let mut c = Matrix::zeros(&device, n, n, Layout::ColMajor)?;
    let (alpha, beta) = (Complex32::I, Complex32::ZERO);
    let mut multiply = || gemm(alpha, a.view().adjoint(), b.view(), beta, c.view_mut());

    // The first call loads the kernel. Calls return at once, so timing needs a synchronisation.
    multiply()?;
    device.synchronize()?;
    let start = Instant::now();
    for _ in 0..RUNS {
        multiply()?;
    }
    device.synchronize()?;
    let time = start.elapsed() / RUNS;

    // Every entry of A and B has modulus 1, so no sum has more than n to round.
    let bound = (2 * n + 4) as f64 * f64::from(f32::EPSILON) / 2.0 * n as f64;
    let host_c = c.to_vec()?;
    let mut largest_error = 0f64;
    for sample in 0..CHECKED_ENTRIES {
        let (row, col) = (sample * 61 % n, sample * n / CHECKED_ENTRIES);
        let pairs = host_a[row * n..][..n].iter().zip(&host_b[col * n..]);
        let dot: Complex64 = pairs.map(|(&a, &b)| widen(a).conj() * widen(b)).sum();
        let error = (widen(host_c[row + col * n]) - widen(alpha) * dot).norm();
        if error.is_nan() || error > bound {
            return Err(format!("C[{row}, {col}] is off by {error:.1e}").into());
        }
        largest_error = largest_error.max(error);
    }

    let gigaflops = 8.0 * (n as f64).powi(3) / time.as_secs_f64() / 1e9;
    println!("device:  {}", device.card().name);
    println!("product: {n} x {n} x {n}, Complex32");
    println!("speed:   {time:.2?} a call, {gigaflops:.1} GFLOP/s");
    println!("correct: largest error {largest_error:.1e} in {CHECKED_ENTRIES} entries");
    Ok(())
}

/// Numbers on the unit circle, at angles that grow with the square of the position.
fn chirp(len: usize, rate: f64) -> Vec<Complex32> {
    let turns = |i: usize| (rate * (i % 65_521).pow(2) as f64).fract() as f32;
    (0..len)
        .map(|i| Complex32::cis(std::f32::consts::TAU * turns(i)))
        .collect()
}

fn widen(z: Complex32) -> Complex64 {
    Complex64::new(z.re.into(), z.im.into())
}
