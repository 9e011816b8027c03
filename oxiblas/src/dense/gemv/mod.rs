//! Products of complex matrices and vectors.
//!
//! One loop serves every shape and layout. `teams` divides the sums among the threads of a block
//! as a [`Plan`] says, and `product` goes through their terms in trips whose size is the [`Tile`].

mod kernel;
mod plan;
#[path = "product.rs"]
mod product_file;
#[path = "teams.rs"]
mod teams_file;
#[path = "tiling.rs"]
mod tiling_file;

pub use plan::Plan;
use teams_file::teams::{Panel, Teams};
pub use tiling_file::tiling::Tile;

use crate::dsl::divisor::Divisor;
use crate::kernel::Kernel;
use crate::launch::Launch;
use crate::numerics::{self, Argument};
use crate::{
    AsStream, Complex, Error, Grid, MatrixRef, Real, Result, Scalar, SliceMut, Stream, VectorMut,
    VectorRef,
};

const OPERATION: &str = "gemv";

/// Many waves of blocks on any card. Where there are more places, each block takes several turns.
const MOST_BLOCKS: usize = 1 << 16;

/// y = alpha·A·x + beta·y, on the default stream of y's device.
///
/// Transposition, conjugation and increments belong to the views. With batches, each product goes to
/// its own vector of `y`, and an `a` or `x` of one batch serves them all. y is not read if beta is 0,
/// nor are A and x if alpha is. An A of no columns scales y by beta. [`Gemv`] has the options.
///
/// ```
/// use oxiblas::{Buffer, Complex32, Device, Layout, Matrix, gemv};
///
/// let device = Device::auto()?;
/// let column = [Complex32::I, Complex32::new(2.0, 0.0)];
/// let a = Matrix::from_slice(&device, &column, 2, 1, Layout::ColMajor)?;
/// let x = Buffer::from_slice(&device, &column)?;
/// let mut y = Buffer::zeros(&device, 1)?;
/// gemv(Complex32::ONE, a.view().adjoint(), &x, Complex32::ZERO, &mut y)?;
/// assert_eq!(y.to_vec()?, [Complex32::new(5.0, 0.0)]);
/// # Ok::<(), oxiblas::Error>(())
/// ```
///
/// # Errors
/// If the sizes or batches disagree, the arguments are not on one device, or a split sum finds no
/// workspace for the parts of one or two entries. Nothing is written then.
pub fn gemv<'s, 'a, 'y, T: Real>(
    alpha: impl Into<Scalar<'s, Complex<T>>>,
    a: MatrixRef<'a, Complex<T>>,
    x: impl Into<VectorRef<'a, Complex<T>>>,
    beta: impl Into<Scalar<'s, Complex<T>>>,
    y: impl Into<VectorMut<'y, Complex<T>>>,
) -> Result<()> {
    Gemv::new(a, x).run(alpha, beta, y)
}

/// Every kernel that [`gemv`] may launch.
pub fn kernels() -> impl Iterator<Item = &'static Kernel> {
    kernel::gemv::kernels()
        .iter()
        .chain(kernel::gemv_join::kernels())
}

/// The product A·x, with options for how it is computed.
#[derive(Clone, Copy, Debug)]
#[must_use = "nothing is computed before `run`"]
pub struct Gemv<'a, T: Real> {
    a: MatrixRef<'a, Complex<T>>,
    x: VectorRef<'a, Complex<T>>,
    stream: Option<&'a Stream>,
    plan: Option<Plan>,
}

impl<'a, T: Real> Gemv<'a, T> {
    /// The product of a matrix and a vector, or of two batches.
    pub fn new(a: MatrixRef<'a, Complex<T>>, x: impl Into<VectorRef<'a, Complex<T>>>) -> Self {
        Self {
            a,
            x: x.into(),
            stream: None,
            plan: None,
        }
    }

    /// Runs on this stream.
    pub fn on(mut self, stream: &'a impl AsStream) -> Self {
        self.stream = Some(stream.as_stream());
        self
    }

    /// Follows this plan in place of [`Plan::best`].
    pub fn plan(mut self, plan: Plan) -> Self {
        self.plan = Some(plan);
        self
    }

    /// y = alpha·A·x + beta·y, as [`gemv`] describes.
    pub fn run<'s, 'y>(
        self,
        alpha: impl Into<Scalar<'s, Complex<T>>>,
        beta: impl Into<Scalar<'s, Complex<T>>>,
        y: impl Into<VectorMut<'y, Complex<T>>>,
    ) -> Result<()> {
        let (alpha, beta, y) = (alpha.into(), beta.into(), y.into());
        alpha.check(OPERATION, "alpha")?;
        beta.check(OPERATION, "beta")?;
        self.check_sizes(&y)?;
        let stream = self.stream.unwrap_or_else(|| y.device().as_stream());
        let arguments = || {
            let (a, x) = (Argument::input("a", self.a), Argument::input("x", self.x));
            numerics::product([a, x, Argument::output("y", &y)], Some([alpha, beta]))
        };
        numerics::check(stream, OPERATION, arguments).around(|| self.launch(stream, alpha, beta, y))
    }

    fn launch(
        self,
        stream: &Stream,
        alpha: Scalar<'_, Complex<T>>,
        beta: Scalar<'_, Complex<T>>,
        mut y: VectorMut<'_, Complex<T>>,
    ) -> Result<()> {
        let (a, x) = (
            self.a.broadcast(y.batches())?,
            self.x.broadcast(y.batches())?,
        );
        if y.is_empty() {
            return Ok(());
        }
        let size @ [rows, cols, batches] = [a.rows(), a.cols(), a.batches()];
        let plan = match self.plan {
            Some(plan) => plan.within_range::<T>(cols),
            None => Plan::best::<T>(size, a.layout(), stream.card()),
        };
        let (teams, early) = (plan.teams::<T>(), stream.card().sm >= 90);
        let kernel = kernel::gemv::variant::<T>(plan.tile, early)?.kernel();
        let multiply = |y: &VectorMut<'_, _>, panel, partials: Option<SliceMut<'_, Complex<T>>>| {
            let mut launch = Launch::new(kernel, stream);
            launch.arg(&a);
            launch.arg(&x);
            launch.arg(y);
            launch.arg(&(teams, panel));
            launch.arg(&partials);
            launch.arg(&alpha);
            launch.arg(&beta);
            // SAFETY: the sizes agree, and each call below passes room for its panel's parts.
            unsafe { launch.submit(grid(teams, panel, plan.parts)) }
        };
        let bands = plan.tile.sizes::<T>().bands;
        let band = Divisor::new(rows.div_ceil(bands));
        let whole = Panel {
            start: 0,
            len: band.get() * batches,
            band,
        };
        if plan.parts == 1 {
            return multiply(&y, whole, None);
        }

        // The order of a sum does not depend on its panel, so short workspace costs only time.
        let per_place = bands * plan.parts;
        let (most, mut partials) = stream.in_panels(
            |bytes| (bytes / (per_place * size_of::<Complex<T>>())).clamp(1, whole.len),
            |places| stream.workspace::<Complex<T>>(places * per_place),
        )?;
        let (join, joining) = (
            kernel::gemv_join::variant::<T>(early)?,
            plan.joining_teams(),
        );
        for start in (0..whole.len).step_by(most) {
            let panel = Panel {
                start,
                len: most.min(whole.len - start),
                ..whole
            };
            multiply(&y, panel, Some(partials.as_slice_mut()))?;
            let (grid, share) = (grid(joining, panel, bands), (joining, panel));
            let (partials, y) = (partials.as_slice(), y.reborrow());
            // SAFETY: these are the parts of this panel of `y`.
            unsafe { join.launch(stream, grid, partials, plan.parts, y, share, alpha, beta) }?;
        }
        Ok(())
    }

    fn check_sizes(self, y: &VectorMut<'_, Complex<T>>) -> Result<()> {
        let Self { a, x, .. } = self;
        let equal = |left, right| Error::check_equal(OPERATION, left, right);
        equal(("the columns of a", a.cols()), ("the length of x", x.len()))?;
        equal(("the rows of a", a.rows()), ("the length of y", y.len()))?;
        let inputs = [
            ("the batches of a", a.batches()),
            ("the batches of x", x.batches()),
        ];
        super::check_batches(OPERATION, inputs, ("the batches of y", y.batches()))
    }
}

fn grid(teams: Teams, panel: Panel, along_y: usize) -> Grid {
    let blocks = panel.len.div_ceil(teams.places());
    Grid::blocks([blocks.min(MOST_BLOCKS), along_y])
}
