//! Small kernels for each family of instructions and each check.

mod bulk;
mod cluster;
mod control;
mod float;
mod gemm;
mod harness;
mod integer;
mod mbarrier;
mod memory;
mod pipeline;
mod races;
mod refusals;
mod tensor;
mod warp;
mod warpgroup;
