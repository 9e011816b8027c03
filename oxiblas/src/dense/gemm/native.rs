//! Launching a native product by its plan.

use bytemuck::Pod;

use super::ending::{Ending, Scaled};
use super::fit::Fit;
use super::short_product::{short_resident, short_terms};
use super::short_tiles::ShortTiles;
use super::split_product::Addends;
use super::tiling::{LONGEST_TOUR, Tiling};
use super::{Class, Plan};
use crate::dense::region::Region;
use crate::launch::Launch;
use crate::{
    Complex, Error, Grid, Layout, MatrixMut, MatrixRef, Op, Real, Result, Scalar, Shape, Slice,
    Stream,
};

/// A block takes tiles of about this many terms in all, but no more tiles than this. Longer tours save
/// nothing, and leave the card no way to even out its multiprocessors.
const TOUR_TERMS: usize = 1024;
const TOUR_TILES: usize = LONGEST_TOUR / 4;
/// The most tiles of a short product's tour, in `Complex32` and in `Complex64`.
const SHORT_TOURS: [usize; 2] = [8, 2];

/// A product whose operands have the shapes and the batches that its output needs.
#[derive(Clone, Copy)]
pub(super) struct Native<'a, T: Real> {
    pub stream: &'a Stream,
    pub a: MatrixRef<'a, Complex<T>>,
    pub b: MatrixRef<'a, Complex<T>>,
    pub plan: Plan,
    pub region: Region,
    /// One for each square of the output, if only some are computed. The plan is then tiled and whole.
    pub marks: Option<Slice<'a, u8>>,
}

impl<T: Real> Native<'_, T> {
    /// Computes the product into `c`, which is not empty. If `alpha` is 0, no operand is read.
    pub fn run<O: Pod>(
        &self,
        alpha: Scalar<'_, Complex<T>>,
        ending: &impl Ending,
        c: MatrixMut<'_, O>,
    ) -> Result<()> {
        match self.plan.terms_of_a_part(self.a.cols()) {
            None => self.launch(ending, c, None, submit),
            Some(part) => self.split(part, alpha, ending, c),
        }
    }

    /// Fails if [`Self::run`] would, for a plan that is not split.
    pub fn check<O: Pod>(&self, ending: &impl Ending, c: MatrixMut<'_, O>) -> Result<()> {
        self.launch(ending, c, None, |launch, _| launch.check())
    }

    /// Passes the launch of the plan's kernel to `start`. With a `part`, it splits the terms.
    fn launch<O: Pod>(
        &self,
        ending: &impl Ending,
        c: MatrixMut<'_, O>,
        part: Option<usize>,
        start: impl FnOnce(&mut Launch<'_>, Grid) -> Result<()>,
    ) -> Result<()> {
        let (Self { a, b, plan, .. }, card) = (*self, self.stream.card());
        let by_rows = |matrix: MatrixRef<'_, _>| matrix.layout() == Layout::RowMajor;
        let ops = [
            Op::new(by_rows(a), a.is_conjugated() != b.is_conjugated()),
            Op::new(by_rows(b), false),
        ];
        let parts = part.map_or(1, |part| a.cols().div_ceil(part));
        let mut launch = Launch::new(ending.product(plan, ops, card.sm >= 90)?, self.stream);
        let transposed = plan.class != Class::Tiled && c.layout() == Layout::RowMajor;
        let (a, b, c) = match transposed {
            true => (b.transpose(), a.transpose(), c.transpose()),
            false => (a, b, c),
        };
        launch.arg(&a);
        launch.arg(&b);
        launch.arg(&c);
        let output = [c.rows(), c.cols(), c.batches()];
        let terms = part.unwrap_or(a.cols());
        // Whole waves of blocks, with up to the `longest` tour each.
        let touring = |tiles: usize, resident: usize, longest: usize| {
            let wave = (resident * card.multiprocessors as usize / parts).max(1);
            let blocks = tiles.min(wave * tiles.div_ceil(wave * longest));
            blocks.min(Grid::LIMIT[0] as usize)
        };
        let blocks: usize = match plan.class {
            Class::Tiled => {
                launch.arg(&self.marks);
                let resident = Tiling::of::<Complex<T>>(plan.engine, plan.tile).resident;
                // Marks would make tours uneven.
                let longest = if self.marks.is_some() {
                    1
                } else {
                    (TOUR_TERMS / terms.max(1)).clamp(1, TOUR_TILES)
                };
                touring(
                    (plan.tile).count::<T>(plan.engine, output),
                    resident,
                    longest,
                )
            }
            Class::Packed { wave } => {
                let fit = Fit::new::<T>(plan, [a, b.transpose()], part);
                let packing = fit.packing(wave.div_ceil(parts).max(1), transposed);
                launch.arg(&packing);
                packing.parcels.iter().product()
            }
            Class::Short => {
                if terms > short_terms(plan.tile) {
                    return Err(Error::NoVariant {
                        kernel: "gemm_short",
                        requested: format!("parts of {terms} terms"),
                    });
                }
                let tiles = ShortTiles::of::<T>(plan.tile, output, terms, card);
                launch.arg(&tiles.seating(!by_rows(b), transposed));
                let resident = short_resident::<Complex<T>>(plan.tile);
                touring(
                    tiles.count.iter().product(),
                    resident,
                    SHORT_TOURS[size_of::<T>() / 8],
                )
            }
        };
        launch.arg(&self.region);
        launch.arg(&part.unwrap_or(0));
        ending.arguments(&mut launch);
        let layers = blocks.div_ceil(Grid::LIMIT[0] as usize);
        start(
            &mut launch,
            Grid::blocks([blocks.div_ceil(layers), parts, layers]),
        )
    }

    /// Computes each `part` of the terms into workspace, and then adds them.
    fn split<O: Pod>(
        &self,
        part: usize,
        alpha: Scalar<'_, Complex<T>>,
        ending: &impl Ending,
        c: MatrixMut<'_, O>,
    ) -> Result<()> {
        let (stream, terms) = (self.stream, self.a.cols());
        let total = ending.total(stream.card().sm >= 90)?;
        let area = c.rows() * c.cols();
        let shape = Shape::new(c.rows(), c.cols(), c.layout()).batched(c.batches(), area);
        let (entries, parts) = (area * c.batches(), terms.div_ceil(part));
        let all = Addends::new(parts, c.layout());
        let ways = all.log_ways;

        // Short of memory, the parts are computed one for each way at a time, and are added to those
        // before. These are the additions that the last pass would make.
        let (held, mut workspace) =
            match stream.workspace::<Complex<T>>(entries.saturating_mul(parts)) {
                Ok(workspace) => (parts, workspace),
                Err(_) => (1 << ways, stream.workspace(entries << ways)?),
            };
        for first in (0..terms).step_by(held * part) {
            let range = first..terms.min(first + held * part);
            let round = Self {
                a: self.a.submatrix(.., range.clone())?,
                b: self.b.submatrix(range, ..)?,
                ..*self
            };
            let beta = Complex::from(if first == 0 { T::zero() } else { T::one() }).into();
            let partials = MatrixMut::new(workspace.as_slice_mut(), shape)?;
            round.launch(&Scaled { alpha, beta }, partials, Some(part), submit)?;
        }

        let mut launch = Launch::new(total, stream);
        launch.arg(&workspace.as_slice());
        launch.arg(&Addends {
            parts: held as u32,
            ..all
        });
        launch.arg(&c);
        launch.arg(&self.region);
        ending.arguments(&mut launch);
        submit(&mut launch, all.grid(entries))
    }
}

fn submit(launch: &mut Launch<'_>, grid: Grid) -> Result<()> {
    // SAFETY: the shapes, batches and marks agree, a packing and a grid are made for their launch,
    // and the workspace has an output for each part, as the kernels require.
    unsafe { launch.start(grid) }
}
