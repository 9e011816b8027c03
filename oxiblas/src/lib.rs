//! GPU kernels over complex numbers in stable Rust, and a complex BLAS written in them.
//!
//! - [`gpu_kernel`] compiles a function to PTX, and [`dsl`] is what it can call.
//! - [`gemm()`] multiplies matrices; [`Gemm`] has the options and takes a [`gpu_epilogue`].
//! - [`herk()`] computes a triangle of A·Aᴴ in half the time.
//! - [`gemv()`] multiplies a matrix and a vector, and [`her()`] adds x·xᴴ to a triangle.
//! - [`vector`] has the operations between products, and [`numerics`] finds NaN and infinity.
//! - [`Device`], [`Buffer`], [`Matrix`] and [`Stream`] are the runtime.
//!
//! The README and `docs/` in the repository are the manual.

// The macros name this crate by its path, here as elsewhere.
extern crate self as oxiblas;

pub mod dense;
mod device;
pub mod dsl;
mod epilogue;
mod error;
pub mod interop;
mod memory;
pub mod numerics;
pub mod sparse;

pub use bytemuck;
pub use dense::gemm::{Gemm, gemm};
pub use dense::gemv::{Gemv, gemv};
pub use dense::her::{Her, her};
pub use dense::herk::{Herk, herk};
pub use dense::planar::{self, PlanarGemm};
pub use dense::vector;
pub use device::{
    AsStream, Card, Device, Event, Extent, Graph, Grid, SimulatorFault, Stream, Workspace, launch,
};
pub use epilogue::{Compiled, Epilogue};
pub use error::{Error, Result};
pub use memory::{
    Buffer, Matrix, MatrixList, MatrixListMut, MatrixMut, MatrixRef, PinnedBuffer, PlanarMatrix,
    PlanarMut, PlanarRef, Scalar, Slice, SliceMut, Swizzle, TensorMap, TensorMapError,
    TensorMapMut, VectorMut, VectorRef,
};
pub use oxiblas_core::{
    Complex, Complex32, Complex64, ComplexTransform, Layout, Op, Shape, ShapeError, Uplo, bf16,
    f16, kernel,
};
pub use oxiblas_macros::{__resume, gpu_epilogue, gpu_kernel, gpu_module};
pub use oxiblas_sim as sim;
pub use sparse::{Spmm, spmm};

/// `f32` or `f64`: the precision of a kernel or an operation.
pub trait Real: oxiblas_core::Real + launch::KernelArg + planar::Part {}

impl Real for f32 {}
impl Real for f64 {}
