use super::shelves_file::shelves;
use super::tour_file::tour;
use super::{finish, packing, product, tiling};
use crate::dense::region;

/// The loop of a product with few terms, round any epilogue.
///
/// Such a product is bound by its output. So a thread keeps one row of A in registers and goes along
/// the columns of a tile, with next to no work but the FMAs and the stores.
#[crate::gpu_module(uses(finish, packing, product, region, shelves, tiling, tour))]
pub mod short_product {
    use super::packing::SmallDivisor;
    use super::tiling::Tile;

    /// The threads of a block.
    pub const SHORT_THREADS: usize = 256;
    /// The bytes of shared memory for a tile's columns of B.
    pub const SHORT_BYTES: usize = 16 << 10;

    /// The entries that a thread finishes together.
    pub const fn short_run<P>() -> usize {
        32 / size_of::<P>()
    }

    /// The most terms of a kernel.
    pub const fn short_terms(tile: Tile) -> usize {
        if tile as u32 == Tile::Large as u32 {
            16
        } else {
            8
        }
    }

    /// The terms that it takes together, with zeros for those that are missing: those of one load
    /// from shared memory, or enough for the loads to overlap.
    pub const fn short_step<P>(tile: Tile) -> usize {
        if tile as u32 == Tile::Large as u32 {
            4
        } else {
            16 / size_of::<P>()
        }
    }

    /// The blocks that a multiprocessor has registers for.
    pub const fn short_resident<P>(tile: Tile) -> usize {
        match size_of::<P>() * short_terms(tile) {
            64 => 4,
            128 => 3,
            _ => 2,
        }
    }

    /// The sizes of one launch.
    #[derive(Clone, Copy, Debug)]
    pub struct Seating {
        /// The rows of a tile. A *team* of threads has one for each.
        pub(crate) rows: SmallDivisor,
        /// The teams of a block, which take turns at the columns.
        pub(crate) teams: u32,
        /// The columns of a tile: whole runs for each team.
        pub(crate) cols: u32,
        /// The distance between columns of B in shared memory: the terms in whole steps, or more.
        pub(crate) pitch: u32,
        /// The copies along B's contiguous axis: `cols`, or the terms in whole steps.
        pub(crate) copies: SmallDivisor,
        /// Whether the old values are worth a prefetch, as they are beyond the L2 cache.
        pub(crate) prefetches: bool,
        /// Whether the terms of a column of B are contiguous.
        pub(crate) along_k: bool,
        /// Whether the operands and the output were transposed, to make its columns contiguous.
        pub(crate) transposed: bool,
    }

    /// Hands each entry in `region` of the output to `store`, with its place in `c`.
    /// `reads_output` is a hint that it will want their old values.
    ///
    /// # Safety
    /// The shapes and batches of A, B and `c` agree, and `seating` was made for them. The block has
    /// `SHORT_THREADS`, and all of them call this together. The grid has a block for every
    /// `LONGEST_TOUR` tiles.
    #[unchecked]
    pub unsafe fn run<T: Real, O, const TILE: Tile>(
        product: Product<Complex<T>>,
        c: MatrixMut<O>,
        seating: Seating,
        region: Region,
        reads_output: impl Fn() -> bool,
        store: impl Fn([Ready<Complex<T>, O>; short_run::<Complex<T>>()]),
    ) {
        let target = Target {
            c,
            conjugated: product.a.is_conjugated(),
            transposed: seating.transposed,
            region: region.transposed_if(seating.transposed),
        };
        let (operands, size) = (
            [product.a, product.b.transpose()],
            [seating.rows.value, seating.cols],
        );
        let tiles = [block::x(), grid::size()[0]];
        let tour = Tour::find(
            operands,
            product.terms,
            target,
            size.map(|size| size as usize),
            tiles,
            |_| true,
        );
        let mut number = 0;
        #[unroll(never)]
        while number < tour.count {
            let stop = tour.stops[number as usize];
            tile::<T, O, TILE>(
                Product {
                    terms: tour.terms,
                    ..product
                },
                seating,
                stop,
                stop.window(target),
                reads_output,
                store,
            );
            number += 1;
            if number < tour.count {
                block::sync();
            }
        }
    }

    #[unchecked]
    unsafe fn tile<T: Real, O, const TILE: Tile>(
        product: Product<Complex<T>>,
        seating: Seating,
        stop: Stop,
        window: Window<O>,
        reads_output: impl Fn() -> bool,
        store: impl Fn([Ready<Complex<T>, O>; short_run::<Complex<T>>()]),
    ) {
        /// The terms of one load from shared memory.
        const WIDTH: usize = 16 / size_of::<Complex<T>>();
        const TERMS: usize = short_terms(TILE);
        const STEP: usize = short_step::<Complex<T>>(TILE);
        const RUN: usize = short_run::<Complex<T>>();
        let (a, b, terms, [rows, cols]) = (product.a, product.b, product.terms as u32, stop.size);

        // Terms and columns that B lacks become zero.
        let columns: &mut [[Complex<T>; WIDTH]; SHORT_BYTES / 16] = shared::alloc();
        let first = aligned::<Complex<T>>(stop.lines[1]);
        let stride = if seating.along_k {
            b.col_stride()
        } else {
            b.row_stride()
        };
        let runs = if seating.along_k {
            seating.cols
        } else {
            terms.next_multiple_of(STEP as u32)
        };
        let each_copy = |visit| {
            let mut index = thread::index() as u32;
            #[unroll(never)]
            while index < runs * seating.copies.value {
                let (run, within) = seating.copies.divide(index);
                let (col, term) = if seating.along_k {
                    (run, within)
                } else {
                    (within, run)
                };
                visit(
                    (columns.as_mut_ptr() as *mut Complex<T>)
                        .add((col * seating.pitch + term) as usize),
                    first.offset(run as isize * stride + within as isize),
                    (col < cols) & (term < terms),
                );
                index += SHORT_THREADS as u32;
            }
        };
        each_copy(|to: *mut Complex<T>, from: *mut Complex<T>, exists: bool| {
            copy::start(to, from as *const Complex<T>, exists)
        });
        copy::commit();

        let (team, row) = seating.rows.divide(thread::index() as u32);
        let has_work = (team < seating.teams) & (row < rows);
        let mut left: [Complex<T>; TERMS];
        let mut from = aligned::<Complex<T>>(stop.lines[0]).offset(row as isize * a.row_stride());
        let count = if has_work { terms } else { 0 };
        for term in 0..TERMS {
            // Tested so seldom, the loads are not held up.
            if term % 4 == 0 && term as u32 >= terms {
                break;
            }
            if (term as u32) < count {
                left[term] = *from;
            }
            from = from.offset(a.col_stride());
        }
        if seating.prefetches && reads_output() {
            window.prefetch();
        }
        copy::wait::<0>();
        // conj(A)·B is the conjugate of A·conj(B).
        if product.opposite {
            each_copy(|to: *mut Complex<T>, _: *mut Complex<T>, _: bool| (*to).im = -(*to).im);
        }
        block::sync();

        let pitch = seating.pitch / WIDTH as u32;
        let mut col = team;
        #[unroll(never)]
        while has_work & (col < cols) {
            let right: [*const [Complex<T>; WIDTH]; RUN] = array::from_fn(|i| {
                columns
                    .as_ptr()
                    .add(((col + i as u32 * seating.teams) * pitch) as usize)
            });
            let mut sums = [Complex::<T>::ZERO; RUN];
            for load in 0..TERMS / WIDTH {
                if load * WIDTH % STEP == 0 && (load * WIDTH) as u32 >= terms {
                    break;
                }
                for (i, entries) in right.map(|column| *column.add(load)).iter().enumerate() {
                    for term in 0..WIDTH {
                        sums[i] += left[load * WIDTH + term] * entries[term];
                    }
                }
            }
            let finish = |window: Window<O>| {
                store(window.ready_run::<T, RUN>([row, col], seating.teams, false, sums))
            };
            // With so few terms, the tests for a triangle would show.
            if window.is_triangle() {
                finish(window)
            } else {
                finish(window.whole())
            }
            col += RUN as u32 * seating.teams;
        }
    }
}
