//! Operations on dense matrices.

pub mod gemm;
