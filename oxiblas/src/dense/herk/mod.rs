//! Hermitian products A·Aᴴ.
//!
//! They have no kernels of their own: those of [`gemm`](super::gemm) take a
//! [`Region`], and leave out what is not in it.

mod mirror;

pub use mirror::mirror;

use super::gemm::{Path, Plan, Report};
use super::region::Region;
use crate::kernel::Kernel;
use crate::numerics::{self, Argument};
use crate::{
    AsStream, Complex, Epilogue, Error, Gemm, Grid, MatrixMut, MatrixRef, Real, Result, Scalar,
    Shape, Uplo, gpu_kernel,
};

const OPERATION: &str = "herk";

/// C = alpha·A·Aᴴ + beta·C on one triangle of C, on the default stream of its device.
///
/// For Aᴴ·A, pass `a.adjoint()`. The other triangle is neither read nor written. The diagonal is
/// taken as real and comes out real, unless beta is 1 and there is nothing to add, which changes
/// nothing. All else is as for [`gemm`](crate::gemm()), at about half its time. [`Herk`] has the
/// options, and [`mirror`] fills the other triangle.
///
/// ```
/// use oxiblas::{Complex32, Device, Layout, Matrix, Uplo, herk};
///
/// let device = Device::auto()?;
/// let (zero, one, i) = (Complex32::ZERO, Complex32::ONE, Complex32::I);
/// let a = Matrix::from_slice(&device, &[i, one], 2, 1, Layout::RowMajor)?;
/// let mut c = Matrix::zeros(&device, 2, 2, Layout::RowMajor)?;
/// herk(Uplo::Upper, 1.0, a.view(), 0.0, c.view_mut())?;
/// assert_eq!(c.to_vec()?, [one, i, zero, one]);
/// # Ok::<(), oxiblas::Error>(())
/// ```
///
/// # Errors
/// If C is not square, and those of [`gemm`](crate::gemm()). Nothing is written then.
pub fn herk<'s, T: Real>(
    uplo: Uplo,
    alpha: impl Into<Scalar<'s, T>>,
    a: MatrixRef<'_, Complex<T>>,
    beta: impl Into<Scalar<'s, T>>,
    c: MatrixMut<'_, Complex<T>>,
) -> Result<()> {
    Herk::new(uplo, a).run(alpha, beta, c)
}

/// The kernels that [`herk`] and [`mirror`] may launch, beyond those of [`gemm`](crate::gemm()).
pub fn kernels() -> impl Iterator<Item = &'static Kernel> {
    (herk_factors::kernels().iter()).chain(mirror::herk_mirror::kernels())
}

/// One triangle of A·Aᴴ, with options for how it is computed.
#[derive(Clone, Copy, Debug)]
#[must_use = "nothing is computed before `run` or `run_with`"]
pub struct Herk<'a, T: Real> {
    uplo: Uplo,
    a: MatrixRef<'a, Complex<T>>,
    product: Gemm<'a, T>,
}

impl<'a, T: Real> Herk<'a, T> {
    /// The product of a matrix, or of each of a batch, with its adjoint.
    pub fn new(uplo: Uplo, a: MatrixRef<'a, Complex<T>>) -> Self {
        Self {
            uplo,
            a,
            product: Gemm::hermitian(OPERATION, uplo, a),
        }
    }

    /// Runs on this stream.
    pub fn on(mut self, stream: &'a impl AsStream) -> Self {
        self.product = self.product.on(stream);
        self
    }

    /// As [`Gemm::path`].
    pub fn path(mut self, path: Path) -> Self {
        self.product = self.product.path(path);
        self
    }

    /// As [`Gemm::portable`].
    pub fn portable(mut self) -> Self {
        self.product = self.product.portable();
        self
    }

    /// As [`Gemm::report`]. Only the squares of the triangle are counted.
    pub fn report(mut self, report: &'a Report) -> Self {
        self.product = self.product.report(report);
        self
    }

    /// As [`Gemm::plan`].
    pub fn plan(mut self, plan: Plan) -> Self {
        self.product = self.product.plan(plan);
        self
    }

    /// C = alpha·A·Aᴴ + beta·C, as [`herk`] describes.
    pub fn run<'s>(
        self,
        alpha: impl Into<Scalar<'s, T>>,
        beta: impl Into<Scalar<'s, T>>,
        c: MatrixMut<'_, Complex<T>>,
    ) -> Result<()> {
        let (alpha, beta) = (alpha.into(), beta.into());
        alpha.check(OPERATION, "alpha")?;
        beta.check(OPERATION, "beta")?;
        check_square(OPERATION, c.shape())?;
        self.product.validated_operands(&c)?;
        let (product, stream) = (self.product, self.product.stream(&c));
        let arguments = || {
            let c = Argument::output("c", &c).hermitian(self.uplo);
            [
                Argument::input("a", self.a).times("alpha", alpha),
                c.times("beta", beta),
            ]
        };
        numerics::check(stream, OPERATION, arguments).around(|| {
            if let (Some(alpha), Some(beta)) = (alpha.host_value(), beta.host_value()) {
                return product.run(Complex::from(alpha), Complex::from(beta), c);
            }
            let mut factors = stream.workspace(2)?;
            let widen = herk_factors::variant::<T>()?;
            widen.launch(stream, Grid::blocks(1), alpha, beta, factors.as_slice_mut())?;
            let factors = factors.as_slice();
            // What the host knows of alpha can spare the product its passes.
            let alpha = match alpha.host_value() {
                Some(alpha) => Scalar::from(Complex::from(alpha)),
                None => factors.slice(..1)?.into(),
            };
            product.run(alpha, factors.slice(1..)?, c)
        })
    }

    /// Sets each entry of the triangle of `c` to what a [`gpu_epilogue`](crate::gpu_epilogue) makes
    /// of that entry of the product, which is real on the diagonal.
    ///
    /// # Errors
    /// Those of [`herk`], and an epilogue that was not compiled for these types.
    pub fn run_with<E: Epilogue<Product = Complex<T>>>(
        self,
        epilogue: E,
        c: MatrixMut<'_, E::Output>,
    ) -> Result<()> {
        check_square(OPERATION, c.shape())?;
        self.product.validated_operands(&c)?;
        let (product, stream) = (self.product, self.product.stream(&c));
        let arguments = || {
            let c = Argument::output("c", &c).triangle(self.uplo);
            [Argument::input("a", self.a), c]
        };
        numerics::check(stream, OPERATION, arguments).around(|| product.run_with(epilogue, c))
    }
}

fn check_square(operation: &'static str, c: Shape) -> Result<()> {
    let (rows, cols) = (("the rows of c", c.rows), ("the columns of c", c.cols));
    Error::check_equal(operation, rows, cols)
}

impl From<Uplo> for Region {
    fn from(uplo: Uplo) -> Self {
        match uplo {
            Uplo::Upper => Self::Upper,
            Uplo::Lower => Self::Lower,
        }
    }
}

/// Real factors in device memory, as the complex ones that the kernels of a product read.
#[gpu_kernel(T = [f32, f64], threads = 1)]
fn herk_factors<T: Real>(alpha: Scalar<T>, beta: Scalar<T>, factors: &mut [Complex<T>]) {
    factors[0] = Complex::new(alpha.get(), 0.0);
    factors[1] = Complex::new(beta.get(), 0.0);
}
