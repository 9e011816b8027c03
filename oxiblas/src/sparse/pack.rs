//! A copy of B that lanes can read in aligned runs along its rows.

use bytemuck::Pod;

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

/// Writes `b`, as it is stored, to `packed` by rows of `pitch`, with zeros after its columns.
///
/// `packed` has room for that.
#[gpu_kernel(T = [f32, f64, Complex32, Complex64, f16, bf16], uses(patch))]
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
                patch[r][c] = entries[turn];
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

/// Workspace for the entries of B, by rows.
pub(super) struct Packed<'s, B: Pod> {
    stream: &'s Stream,
    memory: Workspace<'s, B>,
    shape: Shape,
}

impl<'s, B: Pod> Packed<'s, B> {
    /// Room for `b` in rows of `pitch`.
    pub fn reserve(stream: &'s Stream, b: MatrixRef<'_, B>, pitch: usize) -> Result<Self> {
        let each = b.rows().saturating_mul(pitch);
        Ok(Self {
            stream,
            memory: stream.workspace(each.saturating_mul(b.batches()))?,
            shape: Shape::new(b.rows(), b.cols(), Layout::RowMajor)
                .with_leading_dimension(pitch)
                .batched(b.batches(), each),
        })
    }

    /// Starts copying a `b` of that size by its variant of [`pack_rows`], and gives the copy.
    pub fn fill(
        &mut self,
        kernel: &'static Kernel,
        b: MatrixRef<'_, B>,
    ) -> Result<MatrixRef<'_, B>> {
        let pitch = self.shape.leading_dimension;
        let mut launch = Launch::new(kernel, self.stream);
        launch.arg(&b);
        launch.arg(&pitch);
        launch.arg(&self.memory.as_slice_mut());
        let [_, across, layers] = Grid::LIMIT.map(|limit| limit as usize);
        let blocks = [
            b.rows().div_ceil(PATCH_ROWS),
            pitch.div_ceil(PATCH_COLS).min(across),
            b.batches().min(layers),
        ];
        // SAFETY: these are the kernel's arguments, and the workspace has room for every row.
        unsafe { launch.submit(Grid::blocks(blocks)) }?;
        let copy = MatrixRef::new(self.memory.as_slice(), self.shape)?;
        Ok(if b.is_conjugated() {
            copy.conjugate()
        } else {
            copy
        })
    }
}
