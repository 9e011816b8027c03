//! Kernels and epilogues as users write them, beside what they would run otherwise.

mod beamformer;
mod block_solver;
mod elementwise;
mod epilogue;
mod mimo;

use anyhow::{Context, Result};
use oxiblas::Buffer;
use oxiblas::bytemuck::Pod;

use crate::Bench;
use crate::case::Case;
use crate::cublas::Cublas;
use crate::report::Measurement;

type Run = fn(&Bench, Case<'_>) -> Result<Measurement>;

pub fn named(operation: &str) -> Option<Run> {
    Some(match operation {
        "beamformer" => beamformer::run,
        "block_solver" => block_solver::run,
        "elementwise" => elementwise::run,
        "epilogue" => epilogue::run,
        "mimo" => mimo::run,
        _ => return None,
    })
}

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
