//! Tapers a signal in a kernel of its own, and takes its power in a gemm's epilogue.

use outside::taper;
use oxiblas::{gpu_epilogue, gpu_kernel, Complex, Complex32, Device, Gemm, Grid, Layout, Matrix};

#[gpu_kernel(T = [f32, f64], uses(taper))]
fn apply_taper<T: Real>(signal: &mut [Complex<T>]) {
    let i = thread::global_x();
    if i < signal.len() {
        signal[i] *= weight::<T>(i % ELEMENTS);
    }
}

#[gpu_epilogue(T = [f32, f64])]
fn power<T: Real>(entry: Entry<Complex<T>, T>, gain: T) -> T {
    gain * entry.product.norm_sqr()
}

fn main() -> oxiblas::Result<()> {
    let (device, n) = (Device::auto()?, taper::ELEMENTS);
    let steering = Matrix::from_slice(&device, &vec![Complex32::I; n], 1, n, Layout::RowMajor)?;
    let mut signal = Matrix::from_slice(
        &device,
        &vec![Complex32::new(3.0, 4.0); n],
        n,
        1,
        Layout::ColMajor,
    )?;
    let mut beam = Matrix::<f32>::zeros(&device, 1, 1, Layout::ColMajor)?;

    apply_taper::variant::<f32>()?.launch(&device, Grid::covering(n), signal.as_slice_mut())?;
    Gemm::new(steering.view(), signal.view()).run_with(power::with(4.0), beam.view_mut())?;

    // The weights 0, 3/4, 1 and 3/4 sum to 2.5, and each sample has magnitude 5.
    assert_eq!(beam.to_vec()?, [4.0 * 12.5 * 12.5]);
    println!(
        "an outside crate ran its kernel and its epilogue on {}",
        device.card().name
    );
    Ok(())
}
