//! The check of a structure's block columns, on the device.

use super::pattern::Pattern;
use super::{SparseError, Structure, pattern};
use crate::{Buffer, Grid, Result, gpu_kernel};

/// The blocks along each axis of the grid.
const MOST_BLOCKS: usize = 1024;

impl Structure {
    /// The rest of the structure is valid.
    pub(super) fn check_columns(&self) -> Result<()> {
        let (device, pattern) = (self.device(), self.pattern());
        let count = self.shape().block_cols();
        let batches = match pattern.columns.batch_stride | pattern.offsets.batch_stride {
            0 => self.batches().min(1),
            _ => self.batches(),
        };
        let mut first = Buffer::from_slice(device, &[u64::MAX])?;
        let blocks = [self.slots().div_ceil(256), batches].map(|n| n.min(MOST_BLOCKS));
        // SAFETY: the offsets are valid, and the columns are as many as they say.
        unsafe {
            find_bad_column::launch(
                device,
                Grid::blocks(blocks),
                pattern,
                batches,
                count,
                &mut first,
            )
        }?;
        let position = match first.to_vec()?[0] {
            u64::MAX => return Ok(()),
            position => position as usize,
        };
        let bad = self.description.columns.download(position..position + 1)?;
        let (value, base) = (bad.get(0), pattern.columns.base);
        Err(SparseError::Column {
            position,
            value,
            count,
            base,
        }
        .into())
    }
}

/// Lowers `first` to the position of the first block column that is out of range.
///
/// The row offsets are valid, and each of the `batches` has its columns in memory.
#[gpu_kernel(uses(pattern))]
#[unchecked]
pub unsafe fn find_bad_column<'a>(
    pattern: Pattern<'a>,
    batches: usize,
    block_cols: usize,
    first: &mut [u64],
) {
    let Pattern {
        columns,
        block_rows,
        ..
    } = pattern;
    for batch in (block::y()..batches).step_by(grid::size()[1]) {
        let count = if pattern.is_ell() {
            block_rows * pattern.width
        } else {
            pattern.offsets.get(batch, block_rows) as usize
        };
        for position in (thread::global_x()..count).step_by(grid::threads_x()) {
            let column = columns.get(batch, position);
            let is_bad = if column < 0 {
                !pattern.is_ell()
            } else {
                column as usize >= block_cols
            };
            if is_bad {
                atomic::min(
                    &mut first[0],
                    (batch * columns.batch_stride + position) as u64,
                );
                return;
            }
        }
    }
}
