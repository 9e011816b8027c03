//! GPU kernels over complex numbers in stable Rust, and a complex BLAS written in them.

mod device;
mod error;
mod memory;

pub use bytemuck;
pub use device::{
    AsStream, Card, Device, Event, Extent, Graph, Grid, SimulatorFault, Stream, Workspace, launch,
};
pub use error::{Error, Result};
pub use memory::{
    Buffer, Matrix, MatrixList, MatrixListMut, MatrixMut, MatrixRef, PinnedBuffer, Scalar, Slice,
    SliceMut, VectorMut, VectorRef,
};
pub use oxiblas_core::{
    Complex, Complex32, Complex64, ComplexTransform, Layout, Op, Real, Shape, ShapeError, bf16,
    f16, kernel,
};
pub use oxiblas_sim as sim;
