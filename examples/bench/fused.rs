//! The examples' fused kernels, beside the same steps on NVIDIA's libraries.

mod beamformer;
mod block_solver;
mod mimo;

use anyhow::{Context, Result};
use oxiblas::Buffer;
use oxiblas::bytemuck::Pod;

use crate::Bench;
use crate::case::Case;
use crate::cublas::Cublas;
use crate::report::Measurement;
use crate::timing::{Call, time_in_turn};

pub use {beamformer::run as beamformer, block_solver::run as block_solver, mimo::run as mimo};

fn cublas(bench: &Bench) -> Result<&Cublas> {
    bench
        .cublas
        .as_ref()
        .context("this case needs a GPU and cuBLAS")
}

/// As NVIDIA's libraries take it.
fn pointer<T: Pod, U>(buffer: &Buffer<T>) -> *mut U {
    buffer.as_slice().address() as _
}

/// Times our call beside the vendor's, all of which have been checked.
fn compare<'a>(
    bench: &Bench,
    case: &Case<'_>,
    ours: Call<'a>,
    theirs: Vec<(&'static str, Call<'a>)>,
) -> Result<Measurement> {
    let (names, mut calls): (Vec<_>, Vec<_>) = theirs.into_iter().unzip();
    calls.push(ours);
    let times = time_in_turn(&bench.device, &mut calls)?;
    Ok(Measurement {
        case: case.name.into(),
        ours_us: times[names.len()],
        vendor: names
            .into_iter()
            .zip(times)
            .min_by(|a, b| a.1.total_cmp(&b.1)),
        floor_us: None,
        error: None,
    })
}
