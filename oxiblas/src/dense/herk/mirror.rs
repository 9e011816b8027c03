//! Completing a Hermitian matrix from one triangle.

use crate::dense::region;
use crate::dense::region::Region;
use crate::dsl::strip;
use crate::numerics::{self, Argument};
use crate::{
    AsStream, Complex, Grid, Layout, MatrixMut, Real, Result, Uplo, gpu_kernel, gpu_module,
};
use squares::{ENTRIES, SIDES};

const OPERATION: &str = "mirror";

/// Makes each matrix of `c` Hermitian from its `uplo` triangle.
///
/// The other triangle becomes the adjoint of that one, and is not read. The imaginary parts of the
/// diagonal become 0.
///
/// ```
/// use oxiblas::dense::herk::mirror;
/// use oxiblas::{Complex32, Device, Layout, Matrix, Uplo};
///
/// let device = Device::auto()?;
/// let (zero, one, i) = (Complex32::ZERO, Complex32::ONE, Complex32::I);
/// let mut c = Matrix::from_slice(&device, &[one, i, zero, one], 2, 2, Layout::RowMajor)?;
/// mirror(&device, Uplo::Upper, c.view_mut())?;
/// assert_eq!(c.to_vec()?, [one, i, -i, one]);
/// # Ok::<(), oxiblas::Error>(())
/// ```
///
/// # Errors
/// If `c` is not square, or not on the stream's device.
pub fn mirror<T: Real>(
    stream: &impl AsStream,
    uplo: Uplo,
    c: MatrixMut<'_, Complex<T>>,
) -> Result<()> {
    let (stream, order) = (stream.as_stream(), c.rows());
    super::check_square(OPERATION, c.shape())?;
    if c.is_empty() {
        return Ok(());
    }
    let arguments = || [Argument::output("c", &c).read().hermitian(uplo)];
    numerics::check(stream, OPERATION, arguments).around(|| {
        let by_rows = c.layout() == Layout::RowMajor;
        let stored = Region::from(uplo).transposed_if(by_rows);
        let c = if by_rows { c.transpose() } else { c };
        let side = order.next_power_of_two().clamp(SIDES[0], SIDES[1]);
        let groups = c.batches().div_ceil(ENTRIES / (side * side));
        let grid = Grid::blocks(order.div_ceil(side).pow(2) * groups);
        // SAFETY: the layout, the side and the grid are as the kernel requires.
        unsafe { herk_mirror::variant::<T>()?.launch(stream, grid, stored, side.ilog2(), c) }
    })
}

#[gpu_module]
mod squares {
    /// The least and the greatest side of the squares that are transposed.
    pub const SIDES: [usize; 2] = [4, 32];
    /// A block takes one square of the greatest side, or a smaller one of several matrices.
    pub const ENTRIES: usize = SIDES[1] * SIDES[1];
    pub const THREADS: usize = 256;
}

/// Writes the adjoint of the `stored` triangle.
///
/// # Safety
/// `c` is square and column-major, and 2^`log_side` is within `SIDES`. The grid has a block for each
/// square of each group of matrices.
#[gpu_kernel(T = [f32, f64], threads = THREADS, uses(region, squares, strip))]
#[unchecked]
pub unsafe fn herk_mirror<T: Real>(stored: Region, log_side: u32, c: MatrixMut<Complex<T>>) {
    const TURNS: usize = ENTRIES / THREADS;
    let (side, order) = (1usize << log_side, c.rows());
    let count = (order + side - 1) >> log_side;
    let square = locate(block::x(), count, count, count);
    if !stored.contains(square.row, square.col) {
        return;
    }
    let (top, left) = (square.row * side, square.col * side);
    let first_batch = square.batch * (ENTRIES >> (2 * log_side));
    // A matrix of the group, and a row and a column of its square.
    let seats: [[usize; 3]; TURNS] = array::from_fn(|turn| {
        let index = thread::x() + turn * THREADS;
        [
            index >> (2 * log_side),
            index & (side - 1),
            index >> log_side & (side - 1),
        ]
    });
    let exists = |matrix: usize, row: usize, col: usize| {
        (first_batch + matrix < c.batches())
            & (row < order)
            & (col < order)
            & stored.contains(row, col)
    };
    let entry = |matrix: usize, row: usize, col: usize| {
        c.batch_ptr(first_batch + matrix)
            .add(row + col * c.col_stride() as usize) as *mut Complex<T>
    };
    // Each column is padded against bank conflicts.
    let columns: &mut [Complex<T>; ENTRIES + ENTRIES / SIDES[0]] = shared::alloc();
    let place = |matrix: usize, i: usize, j: usize| (matrix * side + j) * (side + 1) + i;

    let mut values = [Complex::<T>::ZERO; TURNS];
    for turn in 0..TURNS {
        let [matrix, i, j] = seats[turn];
        if exists(matrix, top + i, left + j) {
            values[turn] = *entry(matrix, top + i, left + j);
        }
    }
    for turn in 0..TURNS {
        let [matrix, i, j] = seats[turn];
        columns[place(matrix, i, j)] = values[turn];
    }
    block::sync();
    for [matrix, j, i] in seats {
        if exists(matrix, top + i, left + j) {
            let z = columns[place(matrix, i, j)];
            let im = if top + i == left + j { 0.0 } else { -z.im };
            *entry(matrix, left + j, top + i) = Complex::new(z.re, im);
        }
    }
}
