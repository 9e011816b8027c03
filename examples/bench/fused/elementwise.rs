//! `elementwise:N`: the README's kernel, with its bounds checks, beside a copy of as many bytes.

use anyhow::{Result, ensure};
use oxiblas::{AsStream, Buffer, Complex, Complex32, Grid, gpu_kernel};
use oxiblas_suite::random::Random;

use crate::Bench;
use crate::case::Case;
use crate::race::Rival;
use crate::report::Measurement;

#[gpu_kernel(T = [f32])]
fn rotate<T: Real>(phase: Complex<T>, x: &mut [Complex<T>]) {
    let i = thread::global_x();
    if i < x.len() {
        x[i] *= phase;
    }
}

pub fn run(bench: &Bench, mut case: Case<'_>) -> Result<Measurement> {
    let ([len], device) = (case.sizes()?, &bench.device);
    case.finish()?;
    let mut copy = Buffer::zeros(device, len)?;
    let host = Random::normals(1, len);
    let (original, mut x) = (
        Buffer::from_slice(device, &host)?,
        Buffer::from_slice(device, &host)?,
    );
    let rotate = |x: &mut Buffer<_>| {
        rotate::variant::<f32>()?.launch(device, Grid::covering(len), Complex32::I, x)
    };
    rotate(&mut x)?;
    ensure!(
        x.to_vec()?
            .into_iter()
            .eq(host.iter().map(|z| z * Complex32::I)),
        "the result is wrong"
    );
    let theirs = || Ok(device.as_stream().copy(&original, &mut copy)?);
    bench.race(
        case.name,
        || Ok(rotate(&mut x)?),
        vec![Rival::new("copy", theirs)],
    )
}
