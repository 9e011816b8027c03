//! Operations on dense matrices.

pub mod gemm;
pub mod modular;
pub mod planar;
