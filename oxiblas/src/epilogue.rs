//! The host's side of a `#[gpu_epilogue]`.

use std::marker::PhantomData;

use bytemuck::Pod;

use crate::Result;
use crate::dense::gemm::{Engine, Tile};
use crate::kernel::Kernel;
use crate::launch::KernelArg;

/// A user's epilogue with its arguments, as `name::with(..)` of a [`gpu_epilogue`] returns it.
///
/// [`gpu_epilogue`]: crate::gpu_epilogue
pub trait Epilogue: Kernels {
    /// The type of the entries of the product.
    type Product;
    /// The type of the entries of the output.
    type Output: Pod;
}

/// What operations need of an [`Epilogue`]. It cannot be named, and so not implemented, outside.
pub trait Kernels {
    fn gemm(&self, engine: Engine, tile: Tile) -> Result<&'static Kernel>;
    fn arguments(&self) -> &impl KernelArg;
}

/// The one [`Epilogue`].
#[doc(hidden)]
pub struct Compiled<P, O, F, A> {
    find: F,
    arguments: A,
    types: PhantomData<fn(P) -> O>,
}

impl<P, O, F: Fn(Engine, Tile) -> Result<&'static Kernel>, A> Compiled<P, O, F, A> {
    /// # Safety
    /// `find` gives the kernels that `#[gpu_epilogue]` compiled for `P`, `O` and `A`.
    pub unsafe fn new(find: F, arguments: A) -> Self {
        Self {
            find,
            arguments,
            types: PhantomData,
        }
    }
}

impl<P, O, F: Fn(Engine, Tile) -> Result<&'static Kernel>, A: KernelArg> Kernels
    for Compiled<P, O, F, A>
{
    fn gemm(&self, engine: Engine, tile: Tile) -> Result<&'static Kernel> {
        (self.find)(engine, tile)
    }

    fn arguments(&self) -> &impl KernelArg {
        &self.arguments
    }
}

impl<P, O: Pod, F, A> Epilogue for Compiled<P, O, F, A>
where
    Self: Kernels,
{
    type Product = P;
    type Output = O;
}
