//! The launches of a sparse product, within the limits of the grid and of memory.

use bytemuck::Pod;

use super::dispatch::Choice;
use super::pack::Packed;
use super::pattern::Pattern;
use super::tile::{Plan, Reading};
use super::{Multiplies, SparseRef};
use crate::kernel::Kernel;
use crate::launch::{KernelArg, Launch};
use crate::{Grid, MatrixMut, MatrixRef, Result, Shape, Stream, Workspace};

/// The most tiles of one launch, which kernels count in 32 bits.
const MOST_TILES: usize = 1 << 30;

/// The parts that the output is cut into. They change no bit.
struct Panels<'s, S: Pod> {
    cols: usize,
    batches: usize,
    /// The sums of the pieces of a panel's long rows, if there are any.
    partials: Option<Workspace<'s, S>>,
}

impl<'s, S: Pod> Panels<'s, S> {
    /// The largest that a grid can cover and that there is workspace for.
    fn new(stream: &'s Stream, pattern: Pattern<'_>, choice: Choice, c: Shape) -> Result<Self> {
        let ([_, across, layers], span) = (Grid::LIMIT.map(|n| n as usize), choice.span::<S>());
        if pattern.piece_places == 0 {
            return Ok(Self {
                cols: across * span,
                batches: layers,
                partials: None,
            });
        }
        // Pieces are kept in whole tiles.
        let per_column = pattern.piece_places * pattern.block.next_multiple_of(choice.height());
        let size = |bytes: usize| {
            let room = bytes / (per_column * size_of::<S>());
            let cols = c.cols.div_ceil(span).min(room / span).clamp(1, across) * span;
            [cols, c.batches.min(room / cols).clamp(1, layers)]
        };
        let ([cols, batches], partials) = stream.in_panels(size, |[cols, batches]| {
            stream.workspace(per_column * cols * batches).map(Some)
        })?;
        Ok(Self {
            cols,
            batches,
            partials,
        })
    }
}

/// Starts the kernels that `find` gives, which pass all but their last argument to
/// `Operands::multiply`. The sizes of `a`, `b` and `c` agree.
pub(super) fn multiply<A: Multiplies<B>, B: Pod, O: Pod>(
    (stream, multiprocessors): (&Stream, u32),
    (a, b): (SparseRef<'_, A>, MatrixRef<'_, B>),
    c: MatrixMut<'_, O>,
    find: impl Fn(usize, Reading) -> Result<&'static Kernel>,
    epilogue_arguments: &impl KernelArg,
) -> Result<()> {
    if c.is_empty() {
        return Ok(());
    }
    let pattern = a.structure.pattern();
    let panels = |choice| Panels::<A::Sum>::new(stream, pattern, choice, c.shape());
    let best = Choice::new::<A, B, A::Sum>(a, b, c.shape(), multiprocessors);
    // The pieces of long rows cannot do without their workspace, but a copy of B can be left out.
    let with_copy = best.packing.and_then(|pitch| {
        let packed = Packed::reserve(stream, b, pitch).ok()?;
        Some((best, Some(packed), panels(best).ok()?))
    });
    let (choice, mut packed, mut panels) = match with_copy {
        Some(all) => all,
        None => (best.unpacked(), None, panels(best.unpacked())?),
    };
    let kernel = find(choice.rows, choice.reading)?;
    let b = match &mut packed {
        Some(packed) => packed.fill(A::packing()?, b)?,
        None => b,
    };
    let b = b.broadcast(c.batches())?;

    let mut run = |plan: Plan, batches: usize, block_rows: usize| -> Result<()> {
        let strips = plan.strips.value as usize;
        let across = (plan.cols as usize).div_ceil(choice.span::<A::Sum>());
        // Whole blocks of threads, so that no launch reaches the rows of the next.
        let most_rows = (MOST_TILES / strips).next_multiple_of(choice.threads::<A>());
        for first_row in (0..block_rows).step_by(most_rows) {
            let mut plan = Plan { first_row, ..plan };
            if [first_row, plan.first_col, plan.first_batch, batches] == [0, 0, 0, 1] {
                plan.flags |= Plan::FROM_ORIGIN;
            }
            let mut launch = Launch::new(kernel, stream);
            launch.arg(&pattern);
            launch.arg(&a.values);
            launch.arg(&b);
            launch.arg(&plan);
            launch.arg(&c);
            launch.arg(&panels.partials.as_mut().map(Workspace::as_slice_mut));
            launch.arg(epilogue_arguments);
            let threads = (most_rows.min(block_rows - first_row) * strips) << plan.task_shift;
            // SAFETY: the structure is valid, the shapes agree, and the partials fit the panel.
            unsafe { launch.submit(Grid::covering([threads, across, batches])) }?;
        }
        Ok(())
    };
    let plan = choice.plan::<A, B, A::Sum, O>(a, pattern, b, &c);
    for first_batch in (0..c.batches()).step_by(panels.batches) {
        let batches = panels.batches.min(c.batches() - first_batch);
        for first_col in (0..c.cols()).step_by(panels.cols) {
            let plan = Plan {
                first_col,
                cols: panels.cols.min(c.cols() - first_col) as u32,
                first_batch,
                ..plan
            };
            let flags = plan.flags | Plan::OF_PIECES;
            if pattern.piece_places > 0 {
                run(Plan { flags, ..plan }, batches, pattern.piece_places)?;
            }
            run(plan, batches, pattern.block_rows)?;
        }
    }
    Ok(())
}
