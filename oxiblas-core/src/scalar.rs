//! The real types that complex numbers are built from.

use std::fmt::{Debug, Display, LowerExp};

use bytemuck::Pod;
use num_traits::{Float, NumAssign};

/// `f32` or `f64`: the precision of a kernel or an operation.
pub trait Real:
    Float + NumAssign + Pod + Default + Debug + Display + LowerExp + Send + Sync + sealed::Sealed
{
    /// The type's name in Rust.
    const NAME: &'static str;

    /// The nearest value of this type.
    fn from_f64(value: f64) -> Self;

    /// The same value as an `f64`.
    fn into_f64(self) -> f64;
}

impl Real for f32 {
    const NAME: &'static str = "f32";

    fn from_f64(value: f64) -> Self {
        value as f32
    }

    fn into_f64(self) -> f64 {
        self.into()
    }
}

impl Real for f64 {
    const NAME: &'static str = "f64";

    fn from_f64(value: f64) -> Self {
        value
    }

    fn into_f64(self) -> f64 {
        self
    }
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for f32 {}
    impl Sealed for f64 {}
}
