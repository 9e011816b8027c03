//! `first`: the host's time for the first call of each operation, which loads its kernels.
//!
//! It must be the first case of its process. `CUDA_CACHE_DISABLE=1` makes the driver compile them anew.

use std::time::Instant;

use anyhow::Result;
use oxiblas::dense::gemm::Path;
use oxiblas::sparse::{BlockShape, Format, HostBlocks};
use oxiblas::{
    Buffer, Complex32, Gemm, Layout, Matrix, PlanarGemm, PlanarMatrix, Uplo, f16, gemv, her, spmm,
    vector,
};

use crate::Bench;
use crate::case::Case;
use crate::report::Measurement;

/// Small, so that the work is nothing beside the load.
const ORDER: usize = 64;

pub fn run(bench: &Bench, case: Case<'_>) -> Result<Vec<Measurement>> {
    case.finish()?;
    let (device, one) = (&bench.device, Complex32::ONE);
    let matrix = || Matrix::zeros(device, ORDER, ORDER, Layout::RowMajor);
    let (a, mut c, mut y) = (matrix()?, matrix()?, Buffer::zeros(device, ORDER)?);
    let half = PlanarMatrix::<f16>::zeros(device, ORDER, ORDER, Layout::ColMajor)?;
    let sparse = HostBlocks::from_triplets(BlockShape::new(ORDER, ORDER, 4), [(0, 0, one)])?
        .upload(device, Format::Bsr(Layout::RowMajor))?;
    let (a, half) = (a.view(), half.view());
    let (x, product) = (a.row(0)?, Gemm::new(a, a));

    let time = |name: &str, call: &mut dyn FnMut() -> oxiblas::Result<()>| {
        device.synchronize()?;
        let start = Instant::now();
        call()?;
        device.synchronize()?;
        let microseconds = start.elapsed().as_secs_f64() * 1e6;
        Ok(Measurement::new(&format!("first:{name}"), microseconds))
    };
    [
        time("gemm", &mut || product.run(one, one, c.view_mut())),
        time("gemm:modular", &mut || {
            product.path(Path::Modular).run(one, one, c.view_mut())
        }),
        time("planar", &mut || {
            PlanarGemm::new(half, half).run(one, one, c.view_mut())
        }),
        time("spmm", &mut || {
            spmm(one, sparse.view(), a, one, c.view_mut())
        }),
        time("gemv", &mut || gemv(one, a, x, one, &mut y)),
        time("her", &mut || her(Uplo::Lower, 1.0, x, c.view_mut())),
        time("axpy", &mut || vector::axpy(one, x, &mut y)),
        time("dotc", &mut || vector::dotc(a, a, &mut y)),
    ]
    .into_iter()
    .collect()
}
