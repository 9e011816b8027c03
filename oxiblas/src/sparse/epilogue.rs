//! The host's side of a `#[gpu_epilogue]` with `sparse = [..]`.

use std::any::{TypeId, type_name};
use std::marker::PhantomData;

use bytemuck::Pod;

use super::tile::Reading;
use crate::kernel::Kernel;
use crate::launch::KernelArg;
use crate::{Error, Result};

/// A user's epilogue for sparse products with its arguments, as `name::with(..)` returns it.
pub trait SparseEpilogue: Kernels {
    /// The type of the entries of the product.
    type Product;
    /// The type of the entries of the output.
    type Output: Pod;
}

/// What products need of a [`SparseEpilogue`]. It cannot be named, and so not implemented, outside.
pub trait Kernels {
    fn kernel<A: Pod, B: Pod>(&self, block: usize, reading: Reading) -> Result<&'static Kernel>;
    fn arguments(&self) -> &impl KernelArg;
}

/// The kernel that a product asks of an epilogue.
#[doc(hidden)]
pub struct Variant {
    types: TypeId,
    pub block: usize,
    pub reading: Reading,
}

impl Variant {
    pub fn multiplies<A: 'static, B: 'static>(&self) -> bool {
        self.types == TypeId::of::<(A, B)>()
    }
}

/// The one [`SparseEpilogue`].
#[doc(hidden)]
pub struct Compiled<P, O, F, X> {
    name: &'static str,
    find: F,
    arguments: X,
    types: PhantomData<fn(P) -> O>,
}

impl<P, O, F: Fn(Variant) -> Option<&'static Kernel>, X> Compiled<P, O, F, X> {
    /// # Safety
    /// `find` gives the kernels that `#[gpu_epilogue]` compiled for `P`, `O` and `X`.
    pub unsafe fn new(name: &'static str, find: F, arguments: X) -> Self {
        Self {
            name,
            find,
            arguments,
            types: PhantomData,
        }
    }
}

impl<P, O, F: Fn(Variant) -> Option<&'static Kernel>, X: KernelArg> Kernels
    for Compiled<P, O, F, X>
{
    fn kernel<A: Pod, B: Pod>(&self, block: usize, reading: Reading) -> Result<&'static Kernel> {
        let (types, kernel) = (TypeId::of::<(A, B)>(), self.name);
        (self.find)(Variant {
            types,
            block,
            reading,
        })
        .ok_or_else(|| {
            let (values, products) = (type_name::<A>(), type_name::<P>());
            let requested = format!("sparse {values} in blocks of {block}, summed in {products}");
            Error::NoVariant { kernel, requested }
        })
    }

    fn arguments(&self) -> &impl KernelArg {
        &self.arguments
    }
}

impl<P, O: Pod, F, X> SparseEpilogue for Compiled<P, O, F, X>
where
    Self: Kernels,
{
    type Product = P;
    type Output = O;
}
