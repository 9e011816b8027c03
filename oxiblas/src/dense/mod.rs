//! Operations on dense matrices.

pub mod gemm;
pub mod planar;
