use super::panel_file::panel;
use super::shelves_file::shelves;
use super::sums_file::sums;
use super::{finish, tiling};
use crate::dense::region;
use crate::dsl::{epilogue, strip};

/// The tile loop of a complex matrix product, round any epilogue.
#[crate::gpu_module(
    device_only,
    uses(epilogue, finish, panel, region, shelves, strip, sums, tiling)
)]
pub mod product {
    /// The rows of tiles that are taken together.
    const BAND: usize = 8;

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
    pub unsafe fn run<T: Real, O, const ENGINE: Engine, const TILE: Tile>(
        product: Product<Complex<T>>,
        c: MatrixMut<O>,
        marks: &[u8],
        epilogue: impl Fn(Entry<Complex<T>, O>) -> O,
    ) {
        const SIZE: Tiling = Tiling::of::<Complex<T>>(ENGINE, TILE);
        let tiles = c.rows().div_ceil(SIZE.rows) * c.cols().div_ceil(SIZE.cols) * c.batches();
        for index in (block::x()..tiles).step_by(grid::size()[0]) {
            let store = |entries| store_each(entries, epilogue);
            run_tile::<T, O, ENGINE, TILE>(product, c, marks, Region::Whole, index, false, store);
            block::sync();
        }
    }

    /// The number of this block's tile. Those that do not fit along x go along z.
    pub fn tile_of_block() -> usize {
        block::z() * grid::size()[0] + block::x()
    }

    /// Hands the entries of one tile in `region` to `store`, a few at a time, if there are any.
    /// `reads_output` is a hint that it will want their old values.
    ///
    /// # Safety
    /// That of [`run`], and `c` is not empty.
    #[unchecked]
    pub unsafe fn run_tile<T: Real, O, const ENGINE: Engine, const TILE: Tile>(
        product: Product<Complex<T>>,
        c: MatrixMut<O>,
        marks: &[u8],
        region: Region,
        index: usize,
        reads_output: bool,
        store: impl Fn([Ready<Complex<T>, O>; run_of(ENGINE, TILE)]),
    ) {
        const SIZE: Tiling = Tiling::of::<Complex<T>>(ENGINE, TILE);
        let a = Panel::<_, ENGINE, TILE, { SIZE.rows }>::new(product.a, product.a_by_rows);
        let b =
            Panel::<_, ENGINE, TILE, { SIZE.cols }>::new(product.b.transpose(), !product.b_by_rows);
        let warps_down = SIZE.rows / SIZE.warp_rows;
        let warp_row = warp::index() % warps_down * SIZE.warp_rows;
        let warp_col = warp::index() / warps_down * SIZE.warp_cols;

        let (down, across) = (c.rows().div_ceil(SIZE.rows), c.cols().div_ceil(SIZE.cols));
        let Corner { batch, row, col } = locate(index, down, across, BAND);
        let (row, col) = (row * SIZE.rows, col * SIZE.cols);
        if batch >= c.batches()
            || !region.touches([row, col], [SIZE.rows, SIZE.cols])
            || !marks.is_empty() && marks[mark_of(Corner { batch, row, col }, c)] == 0
        {
            return;
        }

        let target = |region| Target {
            c,
            conjugated: product.b.is_conjugated(),
            transposed: false,
            region,
        };
        // Kept here, they take no registers from the main loop.
        let kept: &mut (Corner, Region, usize) = shared::alloc();
        if thread::index() == 0 {
            let corner = Corner { batch, row, col };
            *kept = (corner, region, target(region).address(corner) as usize);
        }

        let (mut a_share, mut b_share) = (a.share(batch, row), b.share(batch, col));
        // The terms that are still to be fetched, which goes below 0.
        let mut unfetched = product.terms as isize;
        let fetch = |stage: usize, [slice, slices]: [usize; 2]| {
            let terms = unfetched.min(SIZE.depth as isize) as i32;
            // A branch would keep ptxas from mixing the slices with the arithmetic.
            if slices > 1 || unfetched > 0 {
                a.fetch(&mut a_share, stage, terms, [slice, slices]);
                b.fetch(&mut b_share, stage, terms, [slice, slices]);
            }
            if slice + 1 == slices {
                copy::commit();
                unfetched -= SIZE.depth as isize;
            }
        };
        for stage in 0..SIZE.stages - 1 {
            fetch(stage, [0, 1]);
        }

        if reads_output {
            let (target, corner) = (target(region), Corner { batch, row, col });
            let room = target.room(corner, [SIZE.rows, SIZE.cols]);
            target
                .window(corner, target.address(corner), room)
                .prefetch();
        }

        let mut sums =
            Sums::<T, ENGINE, { SIZE.warp_rows }, { SIZE.warp_cols }>::zero(warp_row, warp_col);
        const STEP: usize = Sums::<T, ENGINE, { SIZE.warp_rows }, { SIZE.warp_cols }>::STEP;
        // Tensor cores work a step behind the reads, and among the copies, so that neither they nor
        // a barrier leave them idle. FMAs have no registers for that. With two stages, the copies
        // cannot wait until the last step.
        const LAGS: bool = ENGINE != Engine::Fma;
        const SLICES: usize = if SIZE.stages > 2 {
            SIZE.depth / STEP
        } else {
            2
        };
        let multiply = |conjugate_a: bool| {
            let mut held: Factors<T, { SIZE.warp_rows }, { SIZE.warp_cols }>;
            let (mut oldest, mut free) = (0, SIZE.stages as u32 - 1);
            #[unroll(never)]
            while unfetched > -(((SIZE.stages - 1) * SIZE.depth) as isize) {
                copy::wait::<{ SIZE.stages - 2 }>();
                // The oldest stage is now whole, and every warp is done with the one before it.
                block::sync();
                if !LAGS {
                    fetch(free as usize, [0, 1]);
                }
                #[unroll]
                for step in 0..SIZE.depth / STEP {
                    let next = sums.read(
                        a.stage(oldest as usize),
                        b.stage(oldest as usize),
                        step * STEP,
                    );
                    sums.add(if LAGS { held } else { next }, conjugate_a);
                    held = next;
                    if LAGS && step < SLICES {
                        fetch(free as usize, [step, SLICES]);
                    }
                }
                free = oldest;
                oldest = if oldest + 1 == SIZE.stages as u32 {
                    0
                } else {
                    oldest + 1
                };
            }
            if LAGS {
                sums.add(held, conjugate_a);
            }
        };
        // A·conj(B) is the conjugate of conj(A)·B, so only A is ever conjugated in the loop.
        if product.opposite {
            multiply(true)
        } else {
            multiply(false)
        }
        copy::wait::<0>();
        block::sync();

        // The sums pass through shared memory, so that stores coalesce in either layout and the
        // epilogue is compiled once for each entry of a run.
        let slabs: &mut [Slab<T, { SIZE.warp_rows }>; SIZE.threads() / warp::SIZE] = a.scratch();
        let slab = &mut slabs[warp::index()];
        let (corner, region, address) = *kept;
        let target = target(region);
        let corner = Corner {
            batch: corner.batch,
            row: corner.row + warp_row,
            col: corner.col + warp_col,
        };
        let room = target.room(corner, [SIZE.warp_rows, SIZE.warp_cols]);
        let offset = warp_row as isize * c.row_stride() + warp_col as isize * c.col_stride();
        let window = target.window(corner, aligned::<O>(address).offset(offset), room);
        #[unroll(never)]
        for index in 0..SIZE.warp_cols / SLAB {
            sums.slab(index, product.opposite, |row, col, sum| {
                slab[col][row] = sum
            });
            warp::sync();
            let by_rows = c.row_stride() != 1;
            finish_slab::<T, O, { SIZE.warp_rows }, { run_of(ENGINE, TILE) }>(
                slab,
                window,
                index * SLAB,
                by_rows,
                store,
            );
            warp::sync();
        }
    }

    /// Marks go down each column of squares, then across, then through the batches.
    fn mark_of<O>(corner: Corner, c: MatrixMut<O>) -> usize {
        let column = corner.batch * c.cols().div_ceil(MARK_SIZE) + corner.col / MARK_SIZE;
        column * c.rows().div_ceil(MARK_SIZE) + corner.row / MARK_SIZE
    }

    /// Finishes a warp's slab, which starts at `first_col` of the window, with neighbouring lanes on
    /// neighbouring outputs.
    #[unchecked]
    unsafe fn finish_slab<T, O, const ROWS: usize, const RUN: usize>(
        slab: &Slab<T, ROWS>,
        window: Window<O>,
        first_col: usize,
        by_rows: bool,
        store: impl Fn([Ready<Complex<T>, O>; RUN]),
    ) {
        const HEIGHT: usize = warp::SIZE * RUN / SLAB;
        #[unroll(never)]
        for top in (0..ROWS).step_by(HEIGHT) {
            store(array::from_fn(|turn| {
                let index = turn * warp::SIZE + warp::lane();
                let (row, col) = match by_rows {
                    true => (top + index / SLAB, index % SLAB),
                    false if HEIGHT * SLAB == ROWS => (index, top / HEIGHT),
                    false => (top + index % HEIGHT, index / HEIGHT),
                };
                window.ready([row as u32, (first_col + col) as u32], slab[col][row], true)
            }));
        }
    }
}
