//! Scalars, shapes and kernel descriptors shared by the oxiblas crates.
//!
//! Users reach all of it through `oxiblas`.

pub mod kernel;
mod op;
mod scalar;
mod shape;

pub use half::{bf16, f16};
pub use num_complex::{Complex, Complex32, Complex64};
pub use op::{ComplexTransform, Layout, Op, Uplo};
pub use scalar::Real;
pub use shape::{Shape, ShapeError};
