use super::feed_file::feed;
use super::panel_file::panel;
use super::sums_file::sums;
use super::tour_file::tour;
use super::{finish, tiling};
use crate::dense::region;
use crate::dsl::{epilogue, strip};

/// The tile loop of a complex matrix product, round any epilogue.
#[crate::gpu_module(
    device_only,
    uses(epilogue, feed, finish, panel, region, strip, sums, tiling, tour)
)]
pub mod product {
    /// The entries that a thread finishes together. The large tile of FMAs has registers for fewer.
    pub const fn run_of(engine: Engine, tile: Tile) -> usize {
        if engine == Engine::Fma && tile == Tile::Large {
            2
        } else {
            4
        }
    }

    /// A·B, and how to read it. Where the flags are constants, the kernel is specialised on them.
    pub struct Product<P> {
        pub a: MatrixRef<P>,
        pub b: MatrixRef<P>,
        /// How many terms to sum: the columns of A, or 0 to read nothing.
        pub terms: usize,
        /// Whether the rows of each operand are contiguous. If not, its columns are.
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

    /// A few of a warp's sums, padded against bank conflicts.
    type Slab<T> = [[Complex<T>; SLAB[0] + 1]; SLAB[1]];

    /// Sets each entry of `c` to `epilogue` of that entry of the product.
    ///
    /// If there are `marks`, only the squares of `c` whose mark is not 0 are computed.
    ///
    /// # Safety
    /// The shapes and batches of A, B and `c` agree, the product's flags are true of it, and
    /// `marks` is empty or has one for each square. The block is that of the tiling, and all its
    /// threads call this together.
    pub unsafe fn run<T: Real, O, const ENGINE: Engine, const TILE: Tile>(
        product: Product<Complex<T>>,
        c: MatrixMut<O>,
        marks: &[u8],
        epilogue: impl Fn(Entry<Complex<T>, O>) -> O,
    ) {
        const SIZE: Tiling = Tiling::of::<Complex<T>>(ENGINE, TILE);
        let tiles = c.rows().div_ceil(SIZE.rows) * c.cols().div_ceil(SIZE.cols) * c.batches();
        for first in (first_tile()..tiles).step_by(LONGEST_TOUR * grid::size()[0]) {
            let store = |entries| store_each(entries, epilogue);
            run_tiles::<T, O, ENGINE, TILE>(
                product,
                c,
                marks,
                Region::Whole,
                first,
                || false,
                store,
            );
            block::sync();
        }
    }

    /// Where this block's first tour starts.
    pub fn first_tile() -> usize {
        block::x()
    }

    /// Hands the entries in `region` of up to `LONGEST_TOUR` tiles to `store`, a few at a time: tile
    /// `first`, and those that follow it at intervals of the grid's x. `reads_output` is a hint that
    /// it will want their old values.
    ///
    /// # Safety
    /// That of [`run`], and `c` is not empty.
    #[unchecked]
    pub unsafe fn run_tiles<T: Real, O, const ENGINE: Engine, const TILE: Tile>(
        product: Product<Complex<T>>,
        c: MatrixMut<O>,
        marks: &[u8],
        region: Region,
        first: usize,
        reads_output: impl Fn() -> bool,
        store: impl Fn([Ready<Complex<T>, O>; run_of(ENGINE, TILE)]),
    ) {
        const SIZE: Tiling = Tiling::of::<Complex<T>>(ENGINE, TILE);
        const WARPS: usize = SIZE.threads() / warp::SIZE;
        const SCRATCH: usize = WARPS * size_of::<Slab<T>>() / size_of::<Complex<T>>();
        const ROWS: usize = SIZE.warp_rows;
        const COLS: usize = SIZE.warp_cols;
        let operands = [product.a, product.b.transpose()];
        let feed = Feed::<T, ENGINE, TILE> {
            a: Panel::new::<SCRATCH>(operands[0], product.a_by_rows),
            b: Panel::new::<0>(operands[1], !product.b_by_rows),
        };
        let warp_row = warp::index() % (SIZE.rows / ROWS) * ROWS;
        let warp_col = warp::index() / (SIZE.rows / ROWS) * COLS;
        let target = Target {
            c,
            conjugated: product.b.is_conjugated(),
            transposed: false,
            region,
        };
        let (size, tiles) = ([SIZE.rows, SIZE.cols], [first, grid::size()[0]]);
        let is_marked = |corner: Corner| marks.is_empty() || marks[mark_of(corner, c)] != 0;
        let tour = Tour::find(operands, product.terms, target, size, tiles, is_marked);
        let lines = [
            feed.a.start.moved(warp_row, 0),
            feed.b.start.moved(warp_col, 0),
        ];
        let seats = Sums::<T, ENGINE, ROWS, COLS>::cursors(lines);

        // A tile is finished while the first terms of the next are on their way.
        let mut sums = Sums::<T, ENGINE, ROWS, COLS>::zero();
        let mut number = 0u32;
        #[unroll(never)]
        loop {
            let mut progress: Progress;
            if number < tour.count {
                let stop = tour.stops[number as usize];
                progress = feed.begin(stop, tour.terms);
                if reads_output() {
                    stop.window(target).prefetch();
                }
            }
            if number > 0 {
                finish_slabs::<T, O, ENGINE, ROWS, COLS, { run_of(ENGINE, TILE) }>(
                    sums.slabs(product.opposite),
                    &mut feed.a.scratch::<[Slab<T>; WARPS]>()[warp::index()],
                    tour.stops[number as usize - 1].window(target),
                    [warp_row, warp_col],
                    store,
                );
            }
            if number == tour.count {
                return;
            }
            sums = Sums::zero();
            // A·conj(B) is the conjugate of conj(A)·B, so only A is ever conjugated in the loop.
            feed.multiply(progress, seats, &mut sums, product.opposite);
            number += 1;
        }
    }

    /// Marks go down each column of squares, then across, then through the batches.
    fn mark_of<O>(corner: Corner, c: MatrixMut<O>) -> usize {
        let column = corner.batch * c.cols().div_ceil(MARK_SIZE) + corner.col / MARK_SIZE;
        column * c.rows().div_ceil(MARK_SIZE) + corner.row / MARK_SIZE
    }

    /// Finishes a warp's sums, which start at `corner` of the window.
    ///
    /// They pass through shared memory, so that neighbouring lanes have neighbouring outputs in
    /// either layout, and the epilogue is compiled once for each entry of a run.
    #[unchecked]
    unsafe fn finish_slabs<
        T: Real,
        O,
        const ENGINE: Engine,
        const ROWS: usize,
        const COLS: usize,
        const RUN: usize,
    >(
        slabs: [[[Complex<T>; 2]; 2]; ROWS * COLS / 128],
        slab: &mut Slab<T>,
        window: Window<O>,
        corner: [usize; 2],
        store: impl Fn([Ready<Complex<T>, O>; RUN]),
    ) {
        const DOWN: u32 = (ROWS / SLAB[0]) as u32;
        let ([height, width], lane) = (SLAB.map(|size| size as u32), warp::lane() as u32);
        // This lane's first entry of a slab, and the rows and columns to its next.
        let ([row, col], [down, across]) = match window.is_by_rows() {
            true => ([lane / width, lane % width], [32 / width, 0]),
            false => ([lane % height, lane / height], [0, 32 / height]),
        };
        #[unroll(never)]
        for index in 0..slabs.len() as u32 {
            // Registers cannot be indexed at run time, so each slab has a branch of its own.
            for (number, sums) in slabs.iter().enumerate() {
                if number as u32 == index {
                    for entry in 0..4 {
                        let (row, col) = Sums::<T, ENGINE, ROWS, COLS>::place(entry / 2, entry % 2);
                        slab[col][row] = sums[entry / 2][entry % 2];
                    }
                }
            }
            warp::sync();
            let (top, left) = (
                corner[0] as u32 + index % DOWN * height,
                corner[1] as u32 + index / DOWN * width,
            );
            #[unroll(never)]
            for run in 0..4 / RUN as u32 {
                let (row, col) = (
                    row + run * RUN as u32 * down,
                    col + run * RUN as u32 * across,
                );
                let first = &slab[col as usize][row as usize] as *const Complex<T>;
                let sums =
                    array::from_fn(|i| *first.add(i * (down + across * (height + 1)) as usize));
                store(window.ready_run::<T, RUN>(
                    [top + row, left + col],
                    down + across,
                    window.is_by_rows(),
                    sums,
                ));
            }
            warp::sync();
        }
    }
}
