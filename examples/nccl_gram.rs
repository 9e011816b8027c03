//! The Gram matrix AᴴA of an A whose rows are shared among processes, one for each GPU. It needs NCCL.
//!
//! ```text
//! cargo run --release --example nccl_gram -- --ranks 2
//! ```
//!
//! Each rank multiplies its own rows, and NCCL adds up the results in place. This has been run with
//! one rank only.

use std::ffi::c_char;
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Parser;
use cudarc::nccl::{Comm, Id, ReduceOp, sys::is_culib_present};
use oxiblas::{Complex32, Complex64, Device, Layout, Matrix, gemm};
use oxiblas_suite::random::Random;
use oxiblas_suite::widen;

const ROWS_OF_RANK: usize = 8192;
const COLS: usize = 512;

#[derive(Parser)]
struct Arguments {
    /// The processes, which take the GPUs from 0 on.
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    ranks: u8,
    /// Rank 0 starts the others with these.
    #[arg(long, hide = true, default_value_t = 0)]
    rank: usize,
    #[arg(long, hide = true, value_delimiter = ',')]
    id: Vec<u8>,
}

/// A rank's rows, by columns.
fn shard(rank: usize) -> Vec<Complex32> {
    Random::normals(rank as u64, ROWS_OF_RANK * COLS)
}

fn main() -> Result<()> {
    let Arguments { ranks, rank, id } = Arguments::parse();
    // A rank without a GPU would leave the others waiting.
    Device::cuda(usize::from(ranks) - 1)?;
    // SAFETY: this loads only NVIDIA's library.
    let is_present = unsafe { is_culib_present() };
    ensure!(is_present, "NCCL is not on the library path");
    let failed = |error| anyhow!("NCCL failed: {error:?}");
    let id = match <[u8; 128]>::try_from(id) {
        Ok(given) => Id::uninit(given.map(|byte| byte as c_char)),
        Err(_) => Id::new().map_err(failed)?,
    };
    let mut others = Vec::new();
    for other in (1..ranks).filter(|_| rank == 0) {
        let id = id.internal().map(|byte| (byte as u8).to_string()).join(",");
        let arguments = [
            format!("--ranks={ranks}"),
            format!("--rank={other}"),
            format!("--id={id}"),
        ];
        others.push(
            Command::new(std::env::current_exe()?)
                .args(arguments)
                .spawn()?,
        );
    }

    let device = Device::cuda(rank)?;
    let stream = device
        .cudarc_context()
        .context("it is a GPU")?
        .new_stream()?;
    let all = Comm::from_rank(stream.clone(), rank, ranks.into(), id).map_err(failed)?;
    let a = Matrix::from_slice(&device, &shard(rank), ROWS_OF_RANK, COLS, Layout::ColMajor)?;
    let mut gram = Matrix::zeros(&device, COLS, COLS, Layout::ColMajor)?;
    gemm(
        Complex32::ONE,
        a.view().adjoint(),
        a.view(),
        Complex32::ZERO,
        gram.view_mut(),
    )?;
    let mut reals = gram.as_slice_mut().cast::<f32>()?.lend(&stream)?;
    all.all_reduce_in_place(&mut reals, &ReduceOp::Sum)
        .map_err(failed)?;

    // Each rank checks a column of its own.
    let mut exact = vec![Complex64::ZERO; COLS];
    for a in (0..ranks.into()).map(shard) {
        for (sum, column) in exact.iter_mut().zip(a.chunks(ROWS_OF_RANK)) {
            let terms = column.iter().zip(&a[rank * ROWS_OF_RANK..]);
            *sum += terms
                .map(|(&x, &y)| widen(x).conj() * widen(y))
                .sum::<Complex64>();
        }
    }
    for (&found, &expected) in gram.to_vec()?[rank * COLS..].iter().zip(&exact) {
        ensure!(
            (widen(found) - expected).norm() < 1e-5 * exact[rank].re,
            "found {found}, not {expected}"
        );
    }
    println!("rank {rank} of {ranks}: correct on {}", device.card().name);
    others.into_iter().try_for_each(|mut other| {
        ensure!(other.wait()?.success(), "another rank failed");
        Ok(())
    })
}
