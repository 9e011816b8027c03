//! Products of complex matrices.
//!
//! `route` takes large products to [`modular`](super::modular) first, and one long row or column
//! to [`gemv`](super::gemv). For the others, [`Plan::best`] chooses between three loops, any of
//! which may take the terms in parts that [`split_product`] then adds.
//!
//! | Loop | Fills shared memory by | Multiplies by | Has its sizes in |
//! |---|---|---|---|
//! | [`product`] | `feed` and `panel` | `sums` | [`tiling`] |
//! | [`packed_product`] | `shelves` | `pieces` | [`packing`], made by `fit` |
//! | [`short_product`] | Itself | Itself | `short_tiles` |
//!
//! A block of the first or the last takes a `tour` of tiles. All end in [`finish`].

pub(super) mod cost;
mod dispatch;
mod ending;
#[path = "feed.rs"]
mod feed_file;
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
mod route;
#[path = "scaling.rs"]
mod scaling_file;
#[path = "shelves.rs"]
mod shelves_file;
#[path = "short.rs"]
mod short_file;
mod short_tiles;
#[path = "sums.rs"]
mod sums_file;
#[path = "tiling.rs"]
mod tiling_file;
#[path = "total.rs"]
mod total_file;
#[path = "tour.rs"]
mod tour_file;

use bytemuck::Pod;
pub use dispatch::{Class, Path, Plan};
use ending::Custom;
#[doc(hidden)]
pub use ending::Pass;
pub use finish_file::finish;
/// The PTX of the library's own tiled kernels, as constants such as `F32_C_N_FMA_LARGE`.
pub use kernel::gemm as Ptx;
pub use packed_file::packed_product;
pub use packing_file::packing;
pub use product_file::product;
pub use scaling_file::scaling;
pub use short_file::short_product;
pub use tiling::{Engine, MARK_SIZE, Tile};
pub use tiling_file::tiling;
pub use total_file::split_product;

pub use super::modular::{Outcome, Report};
use super::region::Region;
use crate::kernel::Kernel;
use crate::numerics::{self, Argument, Checking, Marks};
use crate::{
    AsStream, Complex, Epilogue, MatrixMut, MatrixRef, Real, Result, Scalar, Slice, Stream, Uplo,
};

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

/// The native path's other kernels: those of [`Class::Packed`] and [`Class::Short`], and the last pass of a split product.
pub fn shape_kernels() -> impl Iterator<Item = &'static Kernel> {
    (kernel::gemm_packed::kernels().iter())
        .chain(kernel::gemm_short::kernels())
        .chain(kernel::gemm_total::kernels())
}

/// The product A·B, with options for how it is computed.
#[derive(Clone, Copy, Debug)]
#[must_use = "nothing is computed before `run` or `run_with`"]
pub struct Gemm<'a, T: Real> {
    operation: &'static str,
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
    /// If it is a triangle, `b` is the adjoint of `a`.
    region: Region,
}

impl<'a, T: Real> Gemm<'a, T> {
    /// The product of two matrices, or of two batches.
    pub fn new(a: MatrixRef<'a, Complex<T>>, b: MatrixRef<'a, Complex<T>>) -> Self {
        Self {
            operation: "gemm",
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
    /// The call fails if there is no such kernel, or the card cannot run it.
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

    /// One triangle of A·Aᴴ, for the `operation` that its errors name.
    pub(super) fn hermitian(
        operation: &'static str,
        uplo: Uplo,
        a: MatrixRef<'a, Complex<T>>,
    ) -> Self {
        Self {
            operation,
            region: uplo.into(),
            ..Self::new(a, a.adjoint())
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
        alpha.check(self.operation, "alpha")?;
        beta.check(self.operation, "beta")?;
        let operands = self.validated_operands(&c)?;
        (self.checking(&c, Some([alpha, beta])))
            .around(|| self.launch_scaled(operands, alpha, beta, c))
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
        let operands = self.validated_operands(&c)?;
        (self.checking(&c, None)).around(|| self.launch(operands, alpha, &ending, c))
    }

    /// The stream that computes into `c`.
    pub(super) fn stream<O: Pod>(&self, c: &MatrixMut<'a, O>) -> &'a Stream {
        self.stream.unwrap_or_else(|| c.device().as_stream())
    }

    fn checking<O: Pod>(
        &self,
        c: &MatrixMut<'a, O>,
        scalars: Option<[Scalar<'a, Complex<T>>; 2]>,
    ) -> Checking<'a> {
        numerics::check(self.stream(c), self.operation, || {
            let marks = self
                .marks
                .map(|bytes| Marks::of_squares(bytes, MARK_SIZE, c.shape()));
            let (a, b) = (Argument::input("a", self.a), Argument::input("b", self.b));
            numerics::product([a, b, Argument::output("c", c).only(marks)], scalars)
        })
    }
}
