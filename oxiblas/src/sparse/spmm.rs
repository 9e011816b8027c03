//! The product of a block-sparse matrix and a dense one.

use bytemuck::Pod;

use super::tile::Reading;
use super::{Multiplies, SparseEpilogue, SparseRef, launch, scan};
use crate::dense::check_product;
use crate::kernel::Kernel;
use crate::launch::KernelArg;
use crate::memory::{Columns, Written};
use crate::numerics::{self, Argument};
use crate::{AsStream, Layout, MatrixMut, MatrixRef, Result, Scalar, Shape, Stream};

const OPERATION: &str = "spmm";

/// C = alpha·A·B + beta·C for a block-sparse A, on the default stream of C's device.
///
/// With batches, each product goes to its own matrix of `c`, and an `a` or `b` of one matrix serves
/// them all. C is not read if beta is 0, nor are A and B if alpha is. [`Multiplies`] lists the
/// types, and [`Spmm`] has the options.
///
/// # Errors
/// If the shapes or batches disagree, or the arguments are not on one device. Nothing is written then.
pub fn spmm<'s, A: Multiplies<B>, B: Pod>(
    alpha: impl Into<Scalar<'s, A::Sum>>,
    a: SparseRef<'_, A>,
    b: MatrixRef<'_, B>,
    beta: impl Into<Scalar<'s, A::Sum>>,
    c: MatrixMut<'_, A::Sum>,
) -> Result<()> {
    Spmm::new(a, b).run(alpha, beta, c)
}

/// The product of a block-sparse A and a dense B, with options for how it is computed.
#[derive(Clone, Copy, Debug)]
#[must_use = "nothing is computed before `run` or `run_with`"]
pub struct Spmm<'a, A: Pod, B: Pod> {
    a: SparseRef<'a, A>,
    b: MatrixRef<'a, B>,
    stream: Option<&'a Stream>,
    multiprocessors: Option<u32>,
}

impl<'a, A: Multiplies<B>, B: Pod> Spmm<'a, A, B> {
    /// The product of two matrices, or of two batches.
    pub fn new(a: SparseRef<'a, A>, b: MatrixRef<'a, B>) -> Self {
        Self {
            a,
            b,
            stream: None,
            multiprocessors: None,
        }
    }

    /// Runs on this stream.
    pub fn on(self, stream: &'a impl AsStream) -> Self {
        Self {
            stream: Some(stream.as_stream()),
            ..self
        }
    }

    /// Plans to fill this many multiprocessors, in place of all that the card has.
    ///
    /// A small product takes more threads to fill them, which changes the order of its sums. With 0,
    /// it is summed as a large one is, and leaves the most room for other streams.
    pub fn filling(self, multiprocessors: u32) -> Self {
        Self {
            multiprocessors: Some(multiprocessors),
            ..self
        }
    }

    /// C = alpha·A·B + beta·C, as [`spmm`] describes.
    pub fn run<'s>(
        self,
        alpha: impl Into<Scalar<'s, A::Sum>>,
        beta: impl Into<Scalar<'s, A::Sum>>,
        c: MatrixMut<'_, A::Sum>,
    ) -> Result<()> {
        let (alpha, beta) = (alpha.into(), beta.into());
        alpha.check(OPERATION, "alpha")?;
        beta.check(OPERATION, "beta")?;
        let starts_early = c.device().card().sm >= 90;
        let find = |rows, reading: Reading| match starts_early && !reading.is_tensor() {
            true => A::early_kernel(rows, reading),
            false => A::kernel(rows, reading),
        };
        self.multiply(c, Some([alpha, beta]), find, &[alpha, beta])
    }

    /// Sets each entry of `c` to what a [`gpu_epilogue`](crate::gpu_epilogue) makes of that entry
    /// of the product.
    ///
    /// # Errors
    /// Those of [`spmm`], and an epilogue that was not compiled for this type and block dimension.
    pub fn run_with<E: SparseEpilogue<Product = A::Sum>>(
        self,
        epilogue: E,
        c: MatrixMut<'_, E::Output>,
    ) -> Result<()> {
        let block = self.a.structure.shape().block;
        let find = |_, reading| epilogue.kernel::<A, B>(block, reading);
        self.multiply(c, None, find, epilogue.arguments())
    }

    /// Validates and launches. The numerics check goes by the `scalars`, which an epilogue lacks.
    fn multiply<O: Pod>(
        self,
        c: MatrixMut<'_, O>,
        scalars: Option<[Scalar<'_, A::Sum>; 2]>,
        find: impl Fn(usize, Reading) -> Result<&'static Kernel>,
        epilogue_arguments: &impl KernelArg,
    ) -> Result<()> {
        let Self { a, b, stream, .. } = self;
        let stream = stream.unwrap_or_else(|| c.device().as_stream());
        let size = a.structure.shape();
        let a_shape = Shape::new(size.rows, size.cols, Layout::RowMajor).batched(a.batches, 0);
        check_product(OPERATION, a_shape, b.shape(), c.entries().size())?;
        Columns::from(a.values).check_device(stream, OPERATION, "a")?;
        Columns::from(b).check_device(stream, OPERATION, "b")?;
        c.entries().check_device(stream, OPERATION, "c")?;
        let multiprocessors = self
            .multiprocessors
            .unwrap_or(c.device().card().multiprocessors);
        let arguments = || {
            let c = Argument::output("c", &c);
            numerics::product([scan::values(a), scan::reached(a, b), c], scalars)
        };
        numerics::check(stream, OPERATION, arguments).around(|| {
            launch::multiply(
                (stream, multiprocessors),
                (a, b),
                c,
                find,
                epilogue_arguments,
            )
        })
    }
}
