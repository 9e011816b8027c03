//! The numerics check's view of a sparse product: only stored blocks, and the rows of B that they reach.

use bytemuck::Pod;

use super::SparseRef;
use super::pattern;
use super::pattern::Pattern;
use crate::launch::Launch;
use crate::numerics::tally::Landmarks;
use crate::numerics::{Argument, Findings, Format, Marks, Region, collect, tally};
use crate::{Buffer, Grid, MatrixRef, Result, Stream, gpu_kernel};

/// The blocks of threads along each axis of the grid.
const MOST_BLOCKS: usize = 2048;

/// The sparse operand `a`.
pub(super) fn values<'a, A: Pod>(a: SparseRef<'a, A>) -> Argument<'a> {
    let shape = a.structure.shape();
    let size = [shape.rows, shape.cols, a.batches];
    Argument::custom("a", size, move |stream, _, _| find(stream, a, None))
}

/// The dense operand `b`.
pub(super) fn reached<'a, A: Pod, B: Pod>(
    a: SparseRef<'a, A>,
    b: MatrixRef<'a, B>,
) -> Argument<'a> {
    let (shape, size) = (a.structure.shape(), [b.rows(), b.cols(), b.batches()]);
    let are_paired = a.batches > 1 && a.batches == b.batches();
    let batch_step = if are_paired { shape.block_cols() } else { 0 };
    Argument::custom("b", size, move |stream, names, _| {
        let len = shape.block_cols() * if are_paired { a.batches } else { 1 };
        let mut marks = Buffer::zeros(stream, len.next_multiple_of(4))?;
        find(stream, a, Some((&mut marks, batch_step)))?;
        let marks = Some(Marks {
            bytes: marks.as_slice(),
            spans: [shape.block, b.cols(), 1],
            steps: [1, 0, batch_step],
        });
        let region = Region {
            marks,
            ..Region::default()
        };
        Argument::input("b", b).find(stream, names.0, region)
    })
}

/// Scans the values of `a`, or else sets the `marks` of its block columns, with batches this far apart.
fn find<A: Pod>(
    stream: &Stream,
    a: SparseRef<'_, A>,
    marks: Option<(&mut Buffer<u8>, usize)>,
) -> Result<Findings> {
    let Some(format) = Format::of::<A>() else {
        return Ok(Findings::default());
    };
    let kernel = match format.part_bytes {
        2 => scan_blocks::variant::<u16>(format.parts)?.kernel(),
        4 => scan_blocks::variant::<u32>(format.parts)?.kernel(),
        _ => scan_blocks::variant::<u64>(format.parts)?.kernel(),
    };
    let shape = a.structure.shape();
    let size = [shape.rows, shape.cols, a.batches];
    collect(stream, size, |record| {
        let (marks, batch_step) = marks.unzip();
        let mut launch = Launch::new(kernel, stream);
        launch.arg(&a.structure.pattern());
        launch.arg(&a.values);
        launch.arg(&size);
        launch.arg(&[a.value_stride, batch_step.unwrap_or(0)]);
        launch.arg(&format.landmarks);
        launch.arg(&marks.map(Buffer::as_slice_mut));
        launch.arg(&record.as_slice_mut());
        let warps = kernel.block[0] as usize / 32;
        let blocks = [shape.block_rows().div_ceil(warps), a.batches];
        // SAFETY: the structure is valid, the values fit it, and any marks cover its block columns.
        unsafe { launch.submit(Grid::blocks(blocks.map(|count| count.min(MOST_BLOCKS)))) }
    })
}

/// Tallies the values that a product uses, with a warp for each block row.
///
/// `size` is the rows, columns and batches. `batch_steps` are those of the values and the marks.
/// If there are `marks`, which have whole words, it only sets those of the stored block columns.
#[gpu_kernel(
    P = [u16, u32, u64],
    PARTS = [1, 2],
    only = PARTS == 1 || size_of::<P>() > 2,
    uses(pattern, tally),
)]
#[unchecked]
pub unsafe fn scan_blocks<'a, P, const PARTS: usize>(
    pattern: Pattern<'a>,
    values: &[[P; PARTS]],
    size: [usize; 3],
    batch_steps: [usize; 2],
    landmarks: Landmarks,
    marks: &mut [u8],
    record: &mut [u64],
) {
    let ([rows, cols, batches], [value_step, mark_step]) = (size, batch_steps);
    let Pattern {
        block: order,
        columns,
        addressing,
        ..
    } = pattern;
    let (first_row, warps) = (
        thread::global_x() / warp::SIZE,
        grid::threads_x() / warp::SIZE,
    );
    let mut tally: Tally;
    for batch in (block::y()..batches).step_by(grid::size()[1]) {
        for row in (first_row..pattern.block_rows).step_by(warps) {
            let (start, end) = pattern.slots(batch, row);
            for item in (warp::lane()..(end - start) * order * order).step_by(warp::SIZE) {
                let (slot, r, c) = (
                    start + item / order / order,
                    item / order % order,
                    item % order,
                );
                let col = columns.get(batch, addressing.index.at(row, slot));
                if col < 0 {
                    continue;
                }
                let col = col as usize;
                let at = [row * order + r, col * order + c, batch];
                if marks.is_empty() && at[0] < rows && at[1] < cols {
                    let value = values[batch * value_step + addressing.entry(row, slot, r, c)];
                    let kinds = value.map(|part| landmarks.kinds(part as u64));
                    tally.add(kinds[0] | kinds[PARTS - 1], at, [rows, cols]);
                } else if !marks.is_empty() && r + c == 0 {
                    let mark = batch * mark_step + col;
                    let word = (marks.as_mut_ptr() as *mut u32).add(mark / 4);
                    atomic::or(&mut *word, 1 << (8 * (mark % 4)));
                }
            }
        }
    }
    tally.publish(record);
}
