//! Products of complex matrices.
//!
//! [`product`] is the tile loop. It is written over `panel`, which fills shared memory, and `sums`,
//! which multiplies; [`tiling`] has their sizes.

mod dispatch;
mod kernel;
#[path = "panel.rs"]
mod panel_file;
#[path = "product.rs"]
mod product_file;
#[path = "scaling.rs"]
mod scaling_file;
#[path = "sums.rs"]
mod sums_file;
#[path = "tiling.rs"]
mod tiling_file;

use bytemuck::Pod;
/// The PTX of the library's own kernels, as constants such as `F32_C_N_FMA_LARGE`.
pub use kernel::gemm as Ptx;
pub use product_file::product;
pub use scaling_file::scaling;
pub use tiling::{Engine, MARK_SIZE, Tile};
pub use tiling_file::tiling;

use crate::kernel::Kernel;
use crate::launch::Launch;
use crate::{
    AsStream, Complex, Epilogue, Error, Grid, Layout, MatrixMut, MatrixRef, Op, Real, Result,
    Scalar, Slice, Stream,
};

const OPERATION: &str = "gemm";

/// C = alpha·A·B + beta·C, on the default stream of C's device.
///
/// Transposition and conjugation belong to the views. With batches, each product goes to its own
/// matrix of `c`, and an `a` or `b` of one matrix serves them all. C is not read if beta is 0, nor
/// are A and B if alpha is. [`Gemm`] has the options.
///
/// ```
/// use oxiblas::{Complex32, Device, Layout, Matrix, gemm};
///
/// let device = Device::auto()?;
/// let column = [Complex32::I, Complex32::new(2.0, 0.0)];
/// let a = Matrix::from_slice(&device, &column, 2, 1, Layout::ColMajor)?;
/// let mut c = Matrix::zeros(&device, 1, 1, Layout::ColMajor)?;
/// gemm(Complex32::ONE, a.view().adjoint(), a.view(), Complex32::ZERO, c.view_mut())?;
/// assert_eq!(c.to_vec()?, [Complex32::new(5.0, 0.0)]);
/// # Ok::<(), oxiblas::Error>(())
/// ```
///
/// # Errors
/// If the shapes or batches disagree, the arguments are not on one device, or the card is older
/// than sm_80. Nothing is written then.
pub fn gemm<'s, T: Real>(
    alpha: impl Into<Scalar<'s, Complex<T>>>,
    a: MatrixRef<'_, Complex<T>>,
    b: MatrixRef<'_, Complex<T>>,
    beta: impl Into<Scalar<'s, Complex<T>>>,
    c: MatrixMut<'_, Complex<T>>,
) -> Result<()> {
    Gemm::new(a, b).run(alpha, beta, c)
}

/// Every kernel that [`gemm`] may launch.
pub fn kernels() -> &'static [Kernel] {
    kernel::gemm::kernels()
}

/// The product A·B, with options for how it is computed.
#[derive(Clone, Copy, Debug)]
#[must_use = "nothing is computed before `run` or `run_with`"]
pub struct Gemm<'a, T: Real> {
    a: MatrixRef<'a, Complex<T>>,
    b: MatrixRef<'a, Complex<T>>,
    stream: Option<&'a Stream>,
    engine: Option<Engine>,
    tile: Option<Tile>,
    marks: Option<Slice<'a, u8>>,
}

impl<'a, T: Real> Gemm<'a, T> {
    /// The product of two matrices, or of two batches.
    pub fn new(a: MatrixRef<'a, Complex<T>>, b: MatrixRef<'a, Complex<T>>) -> Self {
        Self {
            a,
            b,
            stream: None,
            engine: None,
            tile: None,
            marks: None,
        }
    }

    /// Runs on this stream.
    pub fn on(self, stream: &'a impl AsStream) -> Self {
        Self {
            stream: Some(stream.as_stream()),
            ..self
        }
    }

    /// Uses this engine in place of [`Engine::best`].
    pub fn engine(self, engine: Engine) -> Self {
        Self {
            engine: Some(engine),
            ..self
        }
    }

    /// Uses this tile in place of [`Tile::best`].
    pub fn tile(self, tile: Tile) -> Self {
        Self {
            tile: Some(tile),
            ..self
        }
    }

    /// Computes only the squares of [`MARK_SIZE`] whose mark is not 0, and leaves the rest of C.
    ///
    /// The marks are read on the device. There is one for each square, whole or partial: down the
    /// first column of squares, then the next columns, then the next batches.
    pub fn only(self, marks: impl Into<Slice<'a, u8>>) -> Self {
        Self {
            marks: Some(marks.into()),
            ..self
        }
    }

    /// C = alpha·A·B + beta·C, as [`gemm`] describes.
    pub fn run<'s>(
        self,
        alpha: impl Into<Scalar<'s, Complex<T>>>,
        beta: impl Into<Scalar<'s, Complex<T>>>,
        c: MatrixMut<'_, Complex<T>>,
    ) -> Result<()> {
        let (alpha, beta) = (alpha.into(), beta.into());
        alpha.check(OPERATION, "alpha")?;
        beta.check(OPERATION, "beta")?;
        let by_rows = |matrix: MatrixRef<'_, _>| matrix.layout() == Layout::RowMajor;
        let op_a = Op::new(
            by_rows(self.a),
            self.a.is_conjugated() != self.b.is_conjugated(),
        );
        let op_b = Op::new(by_rows(self.b), false);
        let find =
            |engine, tile| Ok(kernel::gemm::variant::<T>(op_a, op_b, engine, tile)?.kernel());
        self.launch(c, find, |launch| {
            launch.arg(&alpha);
            launch.arg(&beta);
        })
    }

    /// Sets each entry of `c` to what a [`gpu_epilogue`](crate::gpu_epilogue) makes of that entry
    /// of the product.
    ///
    /// # Errors
    /// Those of [`gemm`], and an epilogue that was not compiled for these types.
    pub fn run_with<E: Epilogue<Product = Complex<T>>>(
        self,
        epilogue: E,
        c: MatrixMut<'_, E::Output>,
    ) -> Result<()> {
        self.launch(
            c,
            |engine, tile| epilogue.gemm(engine, tile),
            |launch| launch.arg(epilogue.arguments()),
        )
    }

    /// Validates, and starts a kernel that passes its first four arguments to `product::run`.
    fn launch<O: Pod>(
        self,
        c: MatrixMut<'_, O>,
        find: impl FnOnce(Engine, Tile) -> Result<&'static Kernel>,
        epilogue_arguments: impl FnOnce(&mut Launch<'_>),
    ) -> Result<()> {
        let output @ [rows, cols, batches] = [c.rows(), c.cols(), c.batches()];
        let equal = |left, right| Error::check_equal(OPERATION, left, right);
        equal(
            ("the columns of a", self.a.cols()),
            ("the rows of b", self.b.rows()),
        )?;
        equal(("the rows of a", self.a.rows()), ("the rows of c", rows))?;
        equal(
            ("the columns of b", self.b.cols()),
            ("the columns of c", cols),
        )?;
        let spread = |name, matrix: MatrixRef<'a, Complex<T>>| {
            if matrix.batches() != 1 {
                equal((name, matrix.batches()), ("the batches of c", batches))?;
            }
            matrix.broadcast(batches)
        };
        let (a, b) = (
            spread("the batches of a", self.a)?,
            spread("the batches of b", self.b)?,
        );
        if c.is_empty() {
            return Ok(());
        }
        if let Some(marks) = self.marks {
            let squares = rows.div_ceil(MARK_SIZE) * cols.div_ceil(MARK_SIZE) * batches;
            equal(("the marks", marks.len()), ("the squares of c", squares))?;
        }

        let stream = self.stream.unwrap_or_else(|| c.device().as_stream());
        let engine = self
            .engine
            .unwrap_or_else(|| Engine::best::<T>(stream.card()));
        let tile = self
            .tile
            .unwrap_or_else(|| Tile::best::<T>(engine, output, stream.card()));
        let mut launch = Launch::new(find(engine, tile)?, stream);
        launch.arg(&a);
        launch.arg(&b);
        launch.arg(&c);
        launch.arg(&self.marks);
        epilogue_arguments(&mut launch);
        // Each block takes several tiles if there are more than a grid can have.
        let blocks = tile.count::<T>(engine, output).min(Grid::LIMIT[0] as usize);
        // SAFETY: the shapes, batches and marks agree, as `product::run` requires.
        unsafe { launch.submit(Grid::blocks(blocks)) }
    }
}
