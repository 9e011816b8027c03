//! Small kernels for each family of instructions and each check.

mod control;
mod float;
mod gemm;
mod harness;
mod integer;
mod memory;
mod races;
mod refusals;
mod tensor;
mod warp;
