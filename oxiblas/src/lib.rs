//! GPU kernels over complex numbers in stable Rust, and a complex BLAS written in them.

pub use bytemuck;
pub use oxiblas_core::{
    Complex, Complex32, Complex64, ComplexTransform, Layout, Op, Real, bf16, f16, kernel,
};
