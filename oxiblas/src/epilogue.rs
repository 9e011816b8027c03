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
#[diagnostic::on_unimplemented(
    note = "a `#[gpu_epilogue]` that lists `sparse` serves dense products too if it lists `dense`"
)]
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

/// The one [`Epilogue`] and [`SparseEpilogue`](crate::sparse::SparseEpilogue). It has a function
/// that finds the kernels for each kind of product that it serves, and `()` for the others.
#[doc(hidden)]
pub struct Compiled<P, O, D, G, S, A> {
    pub(crate) name: &'static str,
    find_dense: D,
    find_planar: G,
    pub(crate) find_sparse: S,
    pub(crate) arguments: A,
    types: PhantomData<fn(P) -> O>,
}

impl<P, O, D, G, S, A> Compiled<P, O, D, G, S, A> {
    /// # Safety
    /// The functions give the kernels that `#[gpu_epilogue]` compiled for `P`, `O` and `A`.
    pub unsafe fn new(
        name: &'static str,
        find_dense: D,
        find_planar: G,
        find_sparse: S,
        arguments: A,
    ) -> Self {
        Self {
            name,
            find_dense,
            find_planar,
            find_sparse,
            arguments,
            types: PhantomData,
        }
    }
}

impl<P, O, D, G, S, A: KernelArg> Kernels for Compiled<P, O, D, G, S, A>
where
    D: Fn(Pass) -> Result<&'static Kernel>,
    G: Fn(Variant) -> Result<&'static Kernel>,
{
    fn dense(&self, pass: Pass) -> Result<&'static Kernel> {
        (self.find_dense)(pass)
    }

    fn planar(&self, variant: Variant) -> Result<&'static Kernel> {
        (self.find_planar)(variant)
    }

    fn arguments(&self) -> &impl KernelArg {
        &self.arguments
    }
}

impl<P, O: Pod, D, G, S, A> Epilogue for Compiled<P, O, D, G, S, A>
where
    Self: Kernels,
{
    type Product = P;
    type Output = O;
}
