//! A copy of B that lanes can read in aligned runs along its rows.

use bytemuck::Pod;

use super::terms;
use crate::kernel::Kernel;
use crate::launch::Launch;
use crate::{
    Complex32, Complex64, Grid, Layout, MatrixRef, Result, Shape, Stream, Workspace, bf16, f16,
    gpu_kernel, gpu_module,
};

#[gpu_module]
mod patch {
    /// The rows that a block of threads copies at a time.
    pub const PATCH_ROWS: usize = 64;
    /// The columns.
    pub const PATCH_COLS: usize = 16;
}
use patch::{PATCH_COLS, PATCH_ROWS};

/// Writes `b` to `packed` by rows of `pitch`, with zeros after its columns.
///
/// `packed` has room for that.
#[gpu_kernel(T = [f32, f64, Complex32, Complex64, f16, bf16], uses(patch, terms))]
#[unchecked]
pub unsafe fn pack_rows<T>(b: MatrixRef<T>, pitch: usize, packed: &mut [T]) {
    const TURNS: usize = PATCH_ROWS * PATCH_COLS / 256;
    let patch: &mut [[T; PATCH_COLS + 1]; PATCH_ROWS] = shared::alloc();
    let by_rows = |turn: usize| {
        let at = turn * 256 + thread::x();
        (at / PATCH_COLS, at % PATCH_COLS)
    };
    let as_stored = |turn: usize| {
        let at = turn * 256 + thread::x();
        if b.row_stride() == 1 {
            (at % PATCH_ROWS, at / PATCH_ROWS)
        } else {
            by_rows(turn)
        }
    };
    let top = block::x() * PATCH_ROWS;
    for batch in (block::z()..b.batches()).step_by(grid::size()[2]) {
        for left in (block::y() * PATCH_COLS..pitch).step_by(grid::size()[1] * PATCH_COLS) {
            let start = b.batch_ptr(batch);
            let mut entries: [T; TURNS];
            for turn in 0..TURNS {
                let (r, c) = as_stored(turn);
                let (row, col) = (top + r, left + c);
                if (row < b.rows()) & (col < b.cols()) {
                    entries[turn] = *start
                        .offset(row as isize * b.row_stride() + col as isize * b.col_stride());
                }
            }
            for turn in 0..TURNS {
                let (r, c) = as_stored(turn);
                patch[r][c] = entries[turn].conjugated(b.is_conjugated());
            }
            block::sync();
            for turn in 0..TURNS {
                let (r, c) = by_rows(turn);
                if (top + r < b.rows()) & (left + c < pitch) {
                    packed[(batch * b.rows() + top + r) * pitch + left + c] = patch[r][c];
                }
            }
            block::sync();
        }
    }
}

/// The entries of B, by rows, in workspace.
pub(super) struct Packed<'s, B: Pod> {
    memory: Workspace<'s, B>,
    shape: Shape,
}

impl<'s, B: Pod> Packed<'s, B> {
    /// Starts copying `b` into rows of `pitch`, by its variant of [`pack_rows`]. This is `None` if
    /// that takes more than `room` bytes, or than the card has.
    pub fn new(
        kernel: &'static Kernel,
        stream: &'s Stream,
        b: MatrixRef<'_, B>,
        pitch: usize,
        room: usize,
    ) -> Result<Option<Self>> {
        let (each, patches) = (
            b.rows().saturating_mul(pitch),
            b.rows().div_ceil(PATCH_ROWS),
        );
        let len =
            Some(each.saturating_mul(b.batches())).filter(|&len| len <= room / size_of::<B>());
        let Some(Ok(mut memory)) = len.map(|len| stream.workspace(len)) else {
            return Ok(None);
        };
        let mut launch = Launch::new(kernel, stream);
        launch.arg(&b);
        launch.arg(&pitch);
        launch.arg(&memory.as_slice_mut());
        let [_, across, layers] = Grid::LIMIT.map(|limit| limit as usize);
        let blocks = [
            patches,
            pitch.div_ceil(PATCH_COLS).min(across),
            b.batches().min(layers),
        ];
        // SAFETY: these are the kernel's arguments, and the workspace has room for every row.
        unsafe { launch.submit(Grid::blocks(blocks)) }?;
        let shape = Shape::new(b.rows(), b.cols(), Layout::RowMajor)
            .with_leading_dimension(pitch)
            .batched(b.batches(), each);
        Ok(Some(Self { memory, shape }))
    }

    pub fn view(&self) -> Result<MatrixRef<'_, B>> {
        MatrixRef::new(self.memory.as_slice(), self.shape)
    }
}
