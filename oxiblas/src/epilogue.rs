//! The host's side of a `#[gpu_epilogue]`.

use std::marker::PhantomData;

use bytemuck::Pod;

use crate::Result;
use crate::dense::gemm::{Engine, Tile};
use crate::dense::planar::Variant;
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
    fn join(&self) -> Result<&'static Kernel>;
    fn planar(&self, variant: Variant) -> Result<&'static Kernel>;
    fn arguments(&self) -> &impl KernelArg;
}

/// The one [`Epilogue`].
#[doc(hidden)]
pub struct Compiled<P, O, F, J, G, A> {
    find: F,
    find_join: J,
    find_planar: G,
    arguments: A,
    types: PhantomData<fn(P) -> O>,
}

impl<P, O, F, J, G, A> Compiled<P, O, F, J, G, A>
where
    F: Fn(Engine, Tile) -> Result<&'static Kernel>,
    J: Fn() -> Result<&'static Kernel>,
    G: Fn(Variant) -> Result<&'static Kernel>,
{
    /// # Safety
    /// The functions give the kernels that `#[gpu_epilogue]` compiled for `P`, `O` and `A`.
    pub unsafe fn new(find: F, find_join: J, find_planar: G, arguments: A) -> Self {
        Self {
            find,
            find_join,
            find_planar,
            arguments,
            types: PhantomData,
        }
    }
}

impl<P, O, F, J, G, A: KernelArg> Kernels for Compiled<P, O, F, J, G, A>
where
    F: Fn(Engine, Tile) -> Result<&'static Kernel>,
    J: Fn() -> Result<&'static Kernel>,
    G: Fn(Variant) -> Result<&'static Kernel>,
{
    fn gemm(&self, engine: Engine, tile: Tile) -> Result<&'static Kernel> {
        (self.find)(engine, tile)
    }

    fn join(&self) -> Result<&'static Kernel> {
        (self.find_join)()
    }

    fn planar(&self, variant: Variant) -> Result<&'static Kernel> {
        (self.find_planar)(variant)
    }

    fn arguments(&self) -> &impl KernelArg {
        &self.arguments
    }
}

impl<P, O: Pod, F, J, G, A> Epilogue for Compiled<P, O, F, J, G, A>
where
    Self: Kernels,
{
    type Product = P;
    type Output = O;
}
