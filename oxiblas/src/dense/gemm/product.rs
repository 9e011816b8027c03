use super::panel_file::panel;
use super::sums_file::sums;
use super::tiling;
use crate::dsl::{epilogue, strip};

/// The tile loop of a complex matrix product, round any epilogue.
#[crate::gpu_module(device_only, uses(epilogue, panel, strip, sums, tiling))]
pub mod product {
    /// The rows of tiles that are taken together.
    const BAND: usize = 8;

    /// A·B, and how to read it. Where the flags are constants, the kernel is specialised on them.
    pub struct Product<P> {
        pub a: MatrixRef<P>,
        pub b: MatrixRef<P>,
        /// How many terms to sum: the columns of A, or 0 to read nothing.
        pub terms: usize,
        /// Whether the rows of each operand are contiguous. A wrong value costs only speed.
        pub a_by_rows: bool,
        pub b_by_rows: bool,
        /// Whether just one of the two is conjugated.
        pub opposite: bool,
    }

    impl<P> Product<P> {
        /// The whole product, with the flags found at run time.
        pub fn of(a: MatrixRef<P>, b: MatrixRef<P>) -> Self {
            let (a_by_rows, b_by_rows) = (a.row_stride() != 1, b.row_stride() != 1);
            let opposite = a.is_conjugated() != b.is_conjugated();
            Self {
                a,
                b,
                terms: a.cols(),
                a_by_rows,
                b_by_rows,
                opposite,
            }
        }
    }

    /// A few columns of a warp's sums, padded against bank conflicts.
    type Slab<T, const ROWS: usize> = [[Complex<T>; ROWS + 1]; SLAB];

    /// Sets each entry of `c` to `epilogue` of that entry of the product.
    ///
    /// If there are `marks`, only the squares of `c` whose mark is not 0 are computed.
    ///
    /// # Safety
    /// The shapes and batches of A, B and `c` agree, and `marks` is empty or has one for each
    /// square. The block is that of the tiling, and all its threads call this together.
    #[unchecked]
    pub unsafe fn run<T: Real, O, const ENGINE: Engine, const TILE: Tile>(
        product: Product<Complex<T>>,
        c: MatrixMut<O>,
        marks: &[u8],
        epilogue: impl Fn(Entry<Complex<T>, O>) -> O,
    ) {
        const SIZE: Tiling = Tiling::of::<Complex<T>>(ENGINE, TILE);
        let a = Panel::<_, ENGINE, TILE, { SIZE.rows }>::new(product.a, product.a_by_rows);
        let b =
            Panel::<_, ENGINE, TILE, { SIZE.cols }>::new(product.b.transpose(), !product.b_by_rows);
        let warps_down = SIZE.rows / SIZE.warp_rows;
        let warp_row = warp::index() % warps_down * SIZE.warp_rows;
        let warp_col = warp::index() / warps_down * SIZE.warp_cols;

        let (down, across) = (c.rows().div_ceil(SIZE.rows), c.cols().div_ceil(SIZE.cols));
        for tile in (block::x()..down * across * c.batches()).step_by(grid::size()[0]) {
            let Corner { batch, row, col } = locate(tile, down, across, BAND);
            let (row, col) = (row * SIZE.rows, col * SIZE.cols);
            if !marks.is_empty() && marks[mark_of(Corner { batch, row, col }, c)] == 0 {
                continue;
            }

            let (a_share, b_share) = (a.share(batch, row), b.share(batch, col));
            let fetch = |stage: usize, step: usize| {
                if step * SIZE.depth < product.terms {
                    a.fetch(a_share, stage, step * SIZE.depth, product.terms);
                    b.fetch(b_share, stage, step * SIZE.depth, product.terms);
                }
                copy::commit();
            };
            for stage in 0..SIZE.stages - 1 {
                fetch(stage, stage);
            }

            let mut sums =
                Sums::<T, ENGINE, { SIZE.warp_rows }, { SIZE.warp_cols }>::zero(warp_row, warp_col);
            let multiply = |conjugate_a: bool| {
                let (mut oldest, mut free) = (0, SIZE.stages as u32 - 1);
                #[unroll(never)]
                for step in 0..product.terms.div_ceil(SIZE.depth) {
                    copy::wait::<{ SIZE.stages - 2 }>();
                    // The oldest stage is now whole, and every warp is done with the one before it.
                    block::sync();
                    fetch(free as usize, step + SIZE.stages - 1);
                    sums.add(
                        a.stage(oldest as usize),
                        b.stage(oldest as usize),
                        SIZE.depth,
                        conjugate_a,
                    );
                    free = oldest;
                    oldest = if oldest + 1 == SIZE.stages as u32 {
                        0
                    } else {
                        oldest + 1
                    };
                }
            };
            // A·conj(B) is the conjugate of conj(A)·B, so only A is ever conjugated in the loop.
            if product.opposite {
                multiply(true)
            } else {
                multiply(false)
            }
            block::sync();

            // The sums pass through shared memory, so that stores coalesce in either layout and the
            // epilogue is compiled once.
            let slabs: &mut [Slab<T, { SIZE.warp_rows }>; SIZE.threads() / warp::SIZE] =
                a.scratch();
            let slab = &mut slabs[warp::index()];
            #[unroll(never)]
            for index in 0..SIZE.warp_cols / SLAB {
                sums.slab(index, |row, col, sum| slab[col][row] = sum);
                warp::sync();
                let corner = Corner {
                    batch,
                    row: row + warp_row,
                    col: col + warp_col + index * SLAB,
                };
                finish::<T, O, { SIZE.warp_rows }>(
                    slab,
                    c,
                    corner,
                    product.b.is_conjugated(),
                    epilogue,
                );
                warp::sync();
            }
            block::sync();
        }
    }

    /// Marks go down each column of squares, then across, then through the batches.
    fn mark_of<O>(corner: Corner, c: MatrixMut<O>) -> usize {
        let column = corner.batch * c.cols().div_ceil(MARK_SIZE) + corner.col / MARK_SIZE;
        column * c.rows().div_ceil(MARK_SIZE) + corner.row / MARK_SIZE
    }

    /// Passes a warp's slab through the epilogue, with neighbouring lanes on neighbouring outputs.
    #[unchecked]
    unsafe fn finish<T, O, const ROWS: usize>(
        slab: &Slab<T, ROWS>,
        c: MatrixMut<O>,
        corner: Corner,
        conjugate: bool,
        epilogue: impl Fn(Entry<Complex<T>, O>) -> O,
    ) {
        let start = c.batch_ptr(corner.batch) as *mut O;
        #[unroll(never)]
        for turn in 0..ROWS * SLAB / warp::SIZE {
            let index = turn * warp::SIZE + warp::lane();
            let (i, j) = if c.row_stride() == 1 {
                (index % ROWS, index / ROWS)
            } else {
                (index / SLAB, index % SLAB)
            };
            let (row, col) = (corner.row + i, corner.col + j);
            if row < c.rows() && col < c.cols() {
                let output =
                    start.offset(row as isize * c.row_stride() + col as isize * c.col_stride());
                // Subtraction, unlike negation, leaves a zero positive.
                let Complex { re, im } = slab[j][i];
                let sum = Complex::new(re, if conjugate { 0.0 - im } else { im });
                *output = epilogue(Entry::new(sum, [row, col, corner.batch], &*output));
            }
        }
    }
}
