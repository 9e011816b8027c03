//! The host's side of a `#[gpu_epilogue]`.

use std::marker::PhantomData;

use bytemuck::Pod;

use crate::Result;
use crate::dense::gemm::Pass;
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
    fn dense(&self, pass: Pass) -> Result<&'static Kernel>;
    fn planar(&self, variant: Variant) -> Result<&'static Kernel>;
    fn arguments(&self) -> &impl KernelArg;
}

/// The one [`Epilogue`].
#[doc(hidden)]
pub struct Compiled<P, O, F, G, A> {
    find: F,
    find_planar: G,
    arguments: A,
    types: PhantomData<fn(P) -> O>,
}

impl<P, O, F, G, A> Compiled<P, O, F, G, A>
where
    F: Fn(Pass) -> Result<&'static Kernel>,
    G: Fn(Variant) -> Result<&'static Kernel>,
{
    /// # Safety
    /// The functions give the kernels that `#[gpu_epilogue]` compiled for `P`, `O` and `A`.
    pub unsafe fn new(find: F, find_planar: G, arguments: A) -> Self {
        Self {
            find,
            find_planar,
            arguments,
            types: PhantomData,
        }
    }
}

impl<P, O, F, G, A: KernelArg> Kernels for Compiled<P, O, F, G, A>
where
    F: Fn(Pass) -> Result<&'static Kernel>,
    G: Fn(Variant) -> Result<&'static Kernel>,
{
    fn dense(&self, pass: Pass) -> Result<&'static Kernel> {
        (self.find)(pass)
    }

    fn planar(&self, variant: Variant) -> Result<&'static Kernel> {
        (self.find_planar)(variant)
    }

    fn arguments(&self) -> &impl KernelArg {
        &self.arguments
    }
}

impl<P, O: Pod, F, G, A> Epilogue for Compiled<P, O, F, G, A>
where
    Self: Kernels,
{
    type Product = P;
    type Output = O;
}
