//! The product of a block-sparse matrix and a dense one.

use bytemuck::Pod;

use super::dispatch::Choice;
use super::pack::Packed;
use super::tile::{Plan, Reading, THREADS};
use super::{Multiplies, SparseEpilogue, SparseRef, scan};
use crate::kernel::Kernel;
use crate::launch::{KernelArg, Launch};
use crate::numerics::{self, Argument, Checking};
use crate::{AsStream, Error, Grid, MatrixMut, MatrixRef, Result, Scalar, Slice, Stream};

const OPERATION: &str = "spmm";
/// The most tiles of one launch, which kernels count in 32 bits.
const MOST_TILES: usize = 1 << 30;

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
}

impl<'a, A: Multiplies<B>, B: Pod> Spmm<'a, A, B> {
    /// The product of two matrices, or of two batches.
    pub fn new(a: SparseRef<'a, A>, b: MatrixRef<'a, B>) -> Self {
        Self { a, b, stream: None }
    }

    /// Runs on this stream.
    pub fn on(self, stream: &'a impl AsStream) -> Self {
        Self {
            stream: Some(stream.as_stream()),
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
        (self.checking(&c, Some([alpha, beta])))
            .around(|| self.launch(c, A::kernel, &[alpha, beta]))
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
        self.checking(&c, None).around(|| {
            self.launch(
                c,
                |_, reading| epilogue.kernel::<A, B>(block, reading),
                epilogue.arguments(),
            )
        })
    }

    fn checking<O: Pod>(
        self,
        c: &MatrixMut<'a, O>,
        scalars: Option<[Scalar<'a, A::Sum>; 2]>,
    ) -> Checking<'a> {
        let stream = self.stream.unwrap_or_else(|| c.device().as_stream());
        numerics::check(stream, OPERATION, || {
            let (a, b) = (scan::values(self.a), scan::reached(self.a, self.b));
            numerics::product([a, b, Argument::output("c", c)], scalars)
        })
    }

    fn check<O: Pod>(&self, c: &MatrixMut<'_, O>) -> Result<()> {
        let shape = self.a.structure.shape();
        let equal = |left, right| Error::check_equal(OPERATION, left, right);
        equal(
            ("the columns of a", shape.cols),
            ("the rows of b", self.b.rows()),
        )?;
        equal(("the rows of a", shape.rows), ("the rows of c", c.rows()))?;
        equal(
            ("the columns of b", self.b.cols()),
            ("the columns of c", c.cols()),
        )?;
        [
            ("the batches of a", self.a.batches),
            ("the batches of b", self.b.batches()),
        ]
        .into_iter()
        .filter(|&(_, batches)| batches != 1)
        .try_for_each(|batches| equal(batches, ("the batches of c", c.batches())))
    }

    /// The sums of the pieces of long rows, for each column. They are kept in whole tiles.
    fn column_partials(&self, choice: Choice) -> usize {
        let pattern = self.a.structure.pattern();
        pattern.piece_places * pattern.block.next_multiple_of(choice.height())
    }

    /// Validates, and starts kernels that pass all but their last argument to `Operands::multiply`.
    fn launch<O: Pod>(
        self,
        c: MatrixMut<'_, O>,
        find: impl Fn(usize, Reading) -> Result<&'static Kernel>,
        epilogue_arguments: &impl KernelArg,
    ) -> Result<()> {
        self.check(&c)?;
        if c.is_empty() {
            return Ok(());
        }
        let stream = self.stream.unwrap_or_else(|| c.device().as_stream());
        let pattern = self.a.structure.pattern();
        let mut choice = Choice::new::<A, B, A::Sum>(self.a, self.b, c.batches());
        let mut packed = None;
        if let Some(pitch) = choice.packing {
            // The copy takes A's conjugation, so that the two agree.
            let b = if self.a.conjugated {
                self.b.conjugate()
            } else {
                self.b
            };
            // The pieces of long rows cannot do without their workspace.
            let least = self.column_partials(choice) * choice.span::<A::Sum>();
            let room = stream
                .workspace_available()
                .saturating_sub(least * size_of::<A::Sum>());
            packed = Packed::new(A::packing()?, stream, b, pitch, room)?;
            if packed.is_none() {
                choice = choice.unpacked();
            }
        }
        let b = match &packed {
            Some(packed) if self.a.conjugated => packed.view()?.conjugate(),
            Some(packed) => packed.view()?,
            None => self.b,
        };
        let b = b.broadcast(c.batches())?;
        let kernel = find(choice.rows, choice.reading)?;
        let (plan, span) = (
            choice.plan::<A, B, A::Sum, O>(self.a, b, &c),
            choice.span::<A::Sum>(),
        );

        // The limits of the grid and of the workspace only cut the output into panels: the bits stay.
        let column_partials = self.column_partials(choice);
        let room = match column_partials {
            0 => usize::MAX,
            _ => stream.workspace_available() / size_of::<A::Sum>() / column_partials,
        };
        let panel_cols = c
            .cols()
            .next_multiple_of(span)
            .min((room / span).clamp(1, Grid::LIMIT[1] as usize) * span);
        let panel_batches = c
            .batches()
            .min((room / panel_cols).clamp(1, Grid::LIMIT[2] as usize));
        let mut partials = (column_partials > 0)
            .then(|| stream.workspace::<A::Sum>(column_partials * panel_cols * panel_batches))
            .transpose()?;

        let mut run = |plan: Plan, batches: usize, block_rows: usize| {
            let strips = plan.strips.value as usize;
            // Whole blocks of threads, so that no launch reaches the rows of the next.
            let most_rows = (MOST_TILES / strips).next_multiple_of(THREADS);
            (0..block_rows)
                .step_by(most_rows)
                .try_for_each(|first_row| {
                    let mut launch = Launch::new(kernel, stream);
                    launch.arg(&pattern);
                    launch.arg(&self.a.values);
                    launch.arg(&b);
                    let from_origin =
                        [first_row, plan.first_col, plan.first_batch, batches] == [0, 0, 0, 1];
                    let flags = plan.flags | if from_origin { Plan::FROM_ORIGIN } else { 0 };
                    launch.arg(&Plan {
                        first_row,
                        flags,
                        ..plan
                    });
                    launch.arg(&c);
                    match &mut partials {
                        Some(partials) => launch.arg(&partials.as_slice_mut()),
                        None => launch.arg(&None::<Slice<'_, A::Sum>>),
                    }
                    launch.arg(epilogue_arguments);
                    let tiles = most_rows.min(block_rows - first_row) * strips;
                    let threads = tiles << plan.task_shift;
                    // SAFETY: the structure is valid, the shapes agree, and the partials fit the panel.
                    unsafe {
                        launch.submit(Grid::covering([
                            threads,
                            (plan.cols as usize).div_ceil(span),
                            batches,
                        ]))
                    }
                })
        };
        for first_batch in (0..c.batches()).step_by(panel_batches) {
            let batches = panel_batches.min(c.batches() - first_batch);
            for first_col in (0..c.cols()).step_by(panel_cols) {
                let cols = panel_cols.min(c.cols() - first_col) as u32;
                let plan = Plan {
                    first_col,
                    cols,
                    first_batch,
                    ..plan
                };
                run(
                    Plan {
                        flags: plan.flags | Plan::OF_PIECES,
                        ..plan
                    },
                    batches,
                    pattern.piece_places,
                )?;
                run(plan, batches, pattern.block_rows)?;
            }
        }
        Ok(())
    }
}
