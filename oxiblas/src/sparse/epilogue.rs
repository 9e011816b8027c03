//! The host's side of a `#[gpu_epilogue]` with `sparse = [..]`.

use std::any::{TypeId, type_name};

use bytemuck::Pod;

use super::tile::Reading;
use crate::kernel::Kernel;
use crate::launch::KernelArg;
use crate::{Compiled, Error, Result};

/// A user's epilogue for sparse products with its arguments, as `name::with(..)` returns it.
#[diagnostic::on_unimplemented(
    note = "a `#[gpu_epilogue]` serves sparse products if it lists `sparse = [..]` and `blocks = [..]`"
)]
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

impl<P, O, D, G, S, X: KernelArg> Kernels for Compiled<P, O, D, G, S, X>
where
    S: Fn(Variant) -> Option<&'static Kernel>,
{
    fn kernel<A: Pod, B: Pod>(&self, block: usize, reading: Reading) -> Result<&'static Kernel> {
        let (types, kernel) = (TypeId::of::<(A, B)>(), self.name);
        (self.find_sparse)(Variant {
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

impl<P, O: Pod, D, G, S, X> SparseEpilogue for Compiled<P, O, D, G, S, X>
where
    Self: Kernels,
{
    type Product = P;
    type Output = O;
}
