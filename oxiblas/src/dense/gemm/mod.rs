//! Products of complex matrices.
//!
//! Large products go to [`modular`](super::modular) first. For the others, [`Plan::best`] chooses
//! among two loops, either of which may take the terms in parts that [`split_product`] then adds.
//!
//! | Loop | Fills shared memory by | Multiplies by | Has its sizes in |
//! |---|---|---|---|
//! | [`product`] | `panel` | `sums` | [`tiling`] |
//! | [`packed_product`] | `shelves` | `pieces` | [`packing`], made by `fit` |
//!
//! All three end in [`finish`].

pub(super) mod cost;
mod dispatch;
mod ending;
#[path = "finish.rs"]
mod finish_file;
mod fit;
mod kernel;
mod native;
#[path = "packed.rs"]
mod packed_file;
#[path = "packing.rs"]
mod packing_file;
#[path = "panel.rs"]
mod panel_file;
#[path = "pieces.rs"]
mod pieces_file;
#[path = "product.rs"]
mod product_file;
#[path = "scaling.rs"]
mod scaling_file;
#[path = "shelves.rs"]
mod shelves_file;
#[path = "sums.rs"]
mod sums_file;
#[path = "tiling.rs"]
mod tiling_file;
#[path = "total.rs"]
mod total_file;

use bytemuck::Pod;
pub use dispatch::{Class, Path, Plan};
#[doc(hidden)]
pub use ending::Pass;
use ending::{Custom, Ending, Scaled};
pub use finish_file::finish;
/// The PTX of the library's own tiled kernels, as constants such as `F32_C_N_FMA_LARGE`.
pub use kernel::gemm as Ptx;
use native::Native;
pub use packed_file::packed_product;
pub use packing_file::packing;
pub use product_file::product;
pub use scaling_file::scaling;
pub use tiling::{Engine, MARK_SIZE, Tile};
pub use tiling_file::tiling;
pub use total_file::split_product;

use super::gemv::Gemv;
use super::modular::{MainLoop, Modular};
pub use super::modular::{Outcome, Report};
use super::region::Region;
use crate::kernel::Kernel;
use crate::launch::Launch;
use crate::numerics::{self, Argument, Checking, Marks};
use crate::{
    AsStream, Complex, Epilogue, Error, MatrixMut, MatrixRef, Real, Result, Scalar, Slice, Stream,
};

const OPERATION: &str = "gemm";

/// C = alpha·A·B + beta·C, on the default stream of C's device.
///
/// Transposition and conjugation belong to the views. With batches, each product goes to its own
/// matrix of `c`, and an `a` or `b` of one matrix serves them all. C is not read if beta is 0, nor
/// are A and B if alpha is. Large products take [`Path::Modular`]. [`Gemm`] has the options.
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
/// If the shapes or batches disagree, the arguments are not on one device, the card is older than
/// sm_80, or there is no workspace for even the smallest panel. Nothing is written then.
pub fn gemm<'s, T: Real>(
    alpha: impl Into<Scalar<'s, Complex<T>>>,
    a: MatrixRef<'_, Complex<T>>,
    b: MatrixRef<'_, Complex<T>>,
    beta: impl Into<Scalar<'s, Complex<T>>>,
    c: MatrixMut<'_, Complex<T>>,
) -> Result<()> {
    Gemm::new(a, b).run(alpha, beta, c)
}

/// The kernels of [`Class::Tiled`]. [`shape_kernels`] and [`modular::kernels`](super::modular::kernels)
/// have the others that [`gemm`] may launch.
pub fn kernels() -> &'static [Kernel] {
    kernel::gemm::kernels()
}

/// The native path's other kernels: those of [`Class::Packed`], and the last pass of a split product.
pub fn shape_kernels() -> impl Iterator<Item = &'static Kernel> {
    (kernel::gemm_packed::kernels().iter()).chain(kernel::gemm_total::kernels())
}

/// The product A·B, with options for how it is computed.
#[derive(Clone, Copy, Debug)]
#[must_use = "nothing is computed before `run` or `run_with`"]
pub struct Gemm<'a, T: Real> {
    a: MatrixRef<'a, Complex<T>>,
    b: MatrixRef<'a, Complex<T>>,
    stream: Option<&'a Stream>,
    path: Option<Path>,
    portable: bool,
    report: Option<&'a Report>,
    plan: Option<Plan>,
    engine: Option<Engine>,
    tile: Option<Tile>,
    marks: Option<Slice<'a, u8>>,
    region: Region,
}

impl<'a, T: Real> Gemm<'a, T> {
    /// The product of two matrices, or of two batches.
    pub fn new(a: MatrixRef<'a, Complex<T>>, b: MatrixRef<'a, Complex<T>>) -> Self {
        Self {
            a,
            b,
            stream: None,
            path: None,
            portable: false,
            report: None,
            plan: None,
            engine: None,
            tile: None,
            marks: None,
            region: Region::Whole,
        }
    }

    /// Runs on this stream.
    pub fn on(self, stream: &'a impl AsStream) -> Self {
        Self {
            stream: Some(stream.as_stream()),
            ..self
        }
    }

    /// Takes this path in place of [`Path::best`].
    ///
    /// The certificate still sends what it refuses to the native kernel. That also takes any
    /// product with no terms, with an alpha of 0 on the host, or with [`only`](Self::only).
    pub fn path(self, path: Path) -> Self {
        Self {
            path: Some(path),
            ..self
        }
    }

    /// Keeps the modular path to the loop that every card from sm_80 on runs, even on Hopper.
    pub fn portable(self) -> Self {
        Self {
            portable: true,
            ..self
        }
    }

    /// Records in `report` what the product did.
    pub fn report(self, report: &'a Report) -> Self {
        Self {
            report: Some(report),
            ..self
        }
    }

    /// Gives the native path this plan in place of [`Plan::best`].
    ///
    /// It does not apply where squares are marked, by [`only`](Self::only) or by the certificate.
    pub fn plan(self, plan: Plan) -> Self {
        Self {
            plan: Some(plan),
            ..self
        }
    }

    /// Keeps the native path to one tiled kernel, with this engine in place of [`Engine::best`].
    pub fn engine(self, engine: Engine) -> Self {
        Self {
            engine: Some(engine),
            ..self
        }
    }

    /// Keeps the native path to one tiled kernel, with this tile in place of [`Tile::best`].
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

    /// Computes only this region. If it is a triangle, B must be the adjoint of A.
    pub(super) fn within(self, region: Region) -> Self {
        Self { region, ..self }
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
        let choices = (self.path, self.plan, self.engine, self.tile);
        let by_gemv = dispatch::is_for_gemv([c.rows(), c.cols(), c.batches()], self.a.cols())
            && choices == (None, None, None, None)
            && self.marks.is_none()
            && self.region == Region::Whole;
        (self.checking(&c, Some([alpha, beta]))).around(|| match by_gemv {
            true => self.launch_gemv(alpha, beta, c),
            false => self.launch(alpha, &Scaled { alpha, beta }, c),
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
        let (alpha, ending) = (Complex::from(T::one()).into(), Custom(epilogue));
        (self.checking(&c, None)).around(|| self.launch(alpha, &ending, c))
    }

    fn checking<O: Pod>(
        &self,
        c: &MatrixMut<'a, O>,
        scalars: Option<[Scalar<'a, Complex<T>>; 2]>,
    ) -> Checking<'a> {
        let stream = self.stream.unwrap_or_else(|| c.device().as_stream());
        numerics::check(stream, OPERATION, || {
            let marks = self
                .marks
                .map(|bytes| Marks::of_squares(bytes, MARK_SIZE, c.shape()));
            let (a, b) = (Argument::input("a", self.a), Argument::input("b", self.b));
            numerics::product([a, b, Argument::output("c", c).only(marks)], scalars)
        })
    }

    /// The operands with the batches of an `output` of `[rows, cols, batches]`, if all sizes agree.
    fn operands(
        &self,
        output @ [.., batches]: [usize; 3],
    ) -> Result<[MatrixRef<'a, Complex<T>>; 2]> {
        super::check_product(OPERATION, self.a.shape(), self.b.shape(), output)?;
        Ok([self.a.broadcast(batches)?, self.b.broadcast(batches)?])
    }

    /// Validates, and computes an output of one row or one column.
    fn launch_gemv(
        &self,
        alpha: Scalar<'_, Complex<T>>,
        beta: Scalar<'_, Complex<T>>,
        c: MatrixMut<'_, Complex<T>>,
    ) -> Result<()> {
        let [a, b] = self.operands([c.rows(), c.cols(), c.batches()])?;
        let stream = self.stream.unwrap_or_else(|| c.device().as_stream());
        let (matrix, x, y) = match c.cols() {
            1 => (a, b.col(0)?, c.col(0)?),
            _ => (b.transpose(), a.row(0)?, c.row(0)?),
        };
        Gemv::new(matrix, x).on(stream).run(alpha, beta, y)?;
        self.record_native(stream)
    }

    fn record_native(&self, stream: &Stream) -> Result<()> {
        (self.report).map_or(Ok(()), |report| report.record_native(stream))
    }

    /// Validates, and starts the kernels of one path. If `alpha` is 0 they read no operand.
    fn launch<O: Pod>(
        &self,
        alpha: Scalar<'_, Complex<T>>,
        ending: &impl Ending,
        mut c: MatrixMut<'_, O>,
    ) -> Result<()> {
        let output @ [rows, cols, batches] = [c.rows(), c.cols(), c.batches()];
        let [a, b] = self.operands(output)?;
        let stream = self.stream.unwrap_or_else(|| c.device().as_stream());
        if c.is_empty() {
            return self.record_native(stream);
        }
        if let Some(marks) = self.marks {
            let squares = rows.div_ceil(MARK_SIZE) * cols.div_ceil(MARK_SIZE) * batches;
            Error::check_equal(
                OPERATION,
                ("the marks", marks.len()),
                ("the squares of c", squares),
            )?;
        }

        let card = stream.card();
        let work = dispatch::as_much_work(self.region, output);
        let tiled = || Plan::tiled::<T>(self.engine, self.tile, work, card);
        let is_trivial = a.cols() == 0 || alpha.host_value() == Some(Complex::from(T::zero()));
        let terms = if is_trivial { 0 } else { a.cols() };
        let (best, clocks) = Plan::fastest::<T>(work, terms, c.layout(), card);
        let plan = match self.plan {
            _ if self.marks.is_some() => tiled(),
            Some(plan) => plan,
            None if self.engine.is_some() || self.tile.is_some() => tiled(),
            None => best,
        };
        let native = Native {
            stream,
            a,
            b,
            plan,
            region: self.region,
            marks: self.marks,
        };

        let main_loop = if self.portable {
            MainLoop::Portable
        } else {
            MainLoop::best(card)
        };
        let path = (self.path).unwrap_or_else(|| {
            Path::against::<T>(clocks, output, terms, self.region, card, main_loop)
        });
        if path == Path::Native || is_trivial || self.marks.is_some() {
            self.record_native(stream)?;
            return native.run(alpha, ending, c);
        }

        // The native kernel runs last, when it is too late to refuse it.
        // Its blocks mostly find nothing to do, which takes time if they are many waves.
        let large = Plan::tiled::<T>(self.engine, self.tile.or(Some(Tile::Large)), work, card);
        let are_many =
            large.tile.count::<T>(large.engine, work) >= 8 * card.multiprocessors as usize;
        let plan = if are_many { large } else { tiled() };
        Native { plan, ..native }.check(ending, c.reborrow())?;
        let join = ending.join(main_loop.starts_early())?;
        let modular = Modular {
            stream,
            a,
            b,
            alpha,
            region: self.region,
            output_layout: c.layout(),
            main_loop,
            forced: self.path.is_some(),
            report: self.report,
        };
        let marks = modular.run(|residues, grid| {
            let mut launch = Launch::new(join, stream);
            launch.arg(&residues);
            launch.arg(&c);
            ending.arguments(&mut launch);
            // SAFETY: the residues and the grid are of this product, as `join::run` requires.
            unsafe { launch.submit(grid) }
        })?;
        let marks = Some(marks.as_slice());
        Native {
            plan,
            marks,
            ..native
        }
        .run(alpha, ending, c)
    }
}
