//! Rank-one updates of Hermitian matrices.
//!
//! `fold` numbers the entries of a batch of triangles, and the kernel gives each thread a few.

#[path = "fold.rs"]
mod fold_file;
mod kernel;

use fold_file::fold::Fold;

use crate::kernel::Kernel;
use crate::numerics::{self, Argument};
use crate::{
    AsStream, Complex, Error, Grid, Layout, MatrixMut, Real, Result, Scalar, Stream, Uplo,
    VectorRef,
};

const OPERATION: &str = "her";
/// More entries than a card works on at once.
const LOOK_AHEAD: usize = 1 << 20;

/// A = alpha·x·xᴴ + A on one triangle of A, on the default stream of its device.
///
/// The other triangle is neither read nor written, and the diagonal comes out real. If alpha is 0,
/// nothing is read or written. With batches, an `x` of one vector serves every matrix. [`Her`] has
/// the options.
///
/// ```
/// use oxiblas::{Buffer, Complex32, Device, Layout, Matrix, Uplo, her};
///
/// let device = Device::auto()?;
/// let (zero, one, i) = (Complex32::ZERO, Complex32::ONE, Complex32::I);
/// let x = Buffer::from_slice(&device, &[i, one])?;
/// let mut a = Matrix::zeros(&device, 2, 2, Layout::RowMajor)?;
/// her(Uplo::Upper, 1.0, &x, a.view_mut())?;
/// assert_eq!(a.to_vec()?, [one, i, zero, one]);
/// # Ok::<(), oxiblas::Error>(())
/// ```
///
/// # Errors
/// If A is not square, the sizes or batches disagree, or the arguments are not on one device.
/// Nothing is written then.
pub fn her<'s, 'x, T: Real>(
    uplo: Uplo,
    alpha: impl Into<Scalar<'s, T>>,
    x: impl Into<VectorRef<'x, Complex<T>>>,
    a: MatrixMut<'_, Complex<T>>,
) -> Result<()> {
    Her::new(uplo, x).run(alpha, a)
}

/// Every kernel that [`her`] may launch.
pub fn kernels() -> &'static [Kernel] {
    kernel::her::kernels()
}

/// One triangle of x·xᴴ, with options for how it is added.
#[derive(Clone, Copy, Debug)]
#[must_use = "nothing is computed before `run`"]
pub struct Her<'a, T: Real> {
    uplo: Uplo,
    x: VectorRef<'a, Complex<T>>,
    stream: Option<&'a Stream>,
}

impl<'a, T: Real> Her<'a, T> {
    /// The update by a vector, or by a batch of them.
    pub fn new(uplo: Uplo, x: impl Into<VectorRef<'a, Complex<T>>>) -> Self {
        Self {
            uplo,
            x: x.into(),
            stream: None,
        }
    }

    /// Runs on this stream.
    pub fn on(mut self, stream: &'a impl AsStream) -> Self {
        self.stream = Some(stream.as_stream());
        self
    }

    /// A = alpha·x·xᴴ + A, as [`her`] describes.
    pub fn run<'s>(
        self,
        alpha: impl Into<Scalar<'s, T>>,
        a: MatrixMut<'_, Complex<T>>,
    ) -> Result<()> {
        let alpha = alpha.into();
        alpha.check(OPERATION, "alpha")?;
        let rows = ("the rows of a", a.rows());
        Error::check_equal(OPERATION, rows, ("the columns of a", a.cols()))?;
        Error::check_equal(OPERATION, rows, ("the length of x", self.x.len()))?;
        let batches = ("the batches of a", a.batches());
        super::check_batches(OPERATION, [("the batches of x", self.x.batches())], batches)?;
        let stream = self.stream.unwrap_or_else(|| a.device().as_stream());
        let arguments = || {
            let x = Argument::input("x", self.x).times("alpha", alpha);
            [x, Argument::output("a", &a).read().hermitian(self.uplo)]
        };
        numerics::check(stream, OPERATION, arguments).around(|| self.launch(stream, alpha, a))
    }

    fn launch(
        self,
        stream: &Stream,
        alpha: Scalar<'_, T>,
        a: MatrixMut<'_, Complex<T>>,
    ) -> Result<()> {
        let Self { uplo, x, .. } = self;
        if a.is_empty() {
            return Ok(());
        }
        let x = x.broadcast(a.batches())?;
        // The transpose of x·xᴴ is the same update by the conjugate of x.
        let (uplo, x, a) = match a.layout() {
            Layout::ColMajor => (uplo, x, a),
            Layout::RowMajor => (uplo.transposed(), x.conjugate(), a.transpose()),
        };
        let (threads, whole_lines) = variant(a.rows());
        let lists = x.is_list() || a.is_list();
        let triangle = Fold::new(a.rows(), uplo == Uplo::Upper, threads);
        let per_block = threads * 16 / size_of::<Complex<T>>();
        let grid = Grid::blocks((triangle.entries() * a.batches()).div_ceil(per_block));
        let ahead = LOOK_AHEAD.div_ceil(triangle.entries());
        let kernel =
            kernel::her::variant::<T>(threads, whole_lines, lists, stream.card().sm >= 90)?;
        // SAFETY: the layout, the order and the batches are as the kernel requires.
        unsafe { kernel.launch(stream, grid, triangle, ahead, alpha, x, a) }
    }
}

/// The threads of a block for matrices of this order, and whether loads fetch whole cache lines.
fn variant(order: usize) -> (usize, bool) {
    match order {
        // Three such blocks fill a multiprocessor, and each covers several matrices.
        ..=30 => (640, false),
        31..=60 => (384, false),
        61..1024 => (256, false),
        // Only in long columns does little of a line belong to the other triangle.
        1024.. => (256, true),
    }
}
