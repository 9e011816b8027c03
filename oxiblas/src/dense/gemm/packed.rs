use super::pieces_file::pieces;
use super::shelves_file::shelves;
use super::{finish, packing, product, tiling};
use crate::dense::region;
use crate::dsl::strip;

/// The loop of a product that is small, narrow or a batch of tiny ones, round any epilogue.
///
/// Such products are bound by memory or by latency. So the sizes of the tiles are arguments, chosen
/// to fit the matrices, and several blocks on each multiprocessor hide one another's waits.
#[crate::gpu_module(
    device_only,
    uses(finish, packing, pieces, product, region, shelves, strip, tiling)
)]
pub mod packed_product {
    /// The rows of tiles that are taken together.
    const BAND: usize = 16;
    /// A parcel of more products has outputs too small for a prefetch of each to pay.
    const MOST_PREFETCHED: u32 = 8;

    /// Hands each entry in `region` of the output to `store`, with its place in `c`.
    /// `reads_output` is a hint that it will want their old values.
    ///
    /// # Safety
    /// The shapes and batches of A, B and `c` agree, and `packing` was made for them and for this
    /// kernel. The block has `PACKED_THREADS`, and all of them call this together. There are fewer
    /// than 2³¹ terms, and a block for each parcel, along x and then along z.
    pub unsafe fn run<T: Real, O, const ENGINE: Engine, const TILE: Tile>(
        product: Product<Complex<T>>,
        c: MatrixMut<O>,
        packing: Packing,
        region: Region,
        reads_output: impl Fn() -> bool,
        store: impl Fn([Ready<Complex<T>, O>; Pieces::of::<Complex<T>>(ENGINE, TILE).run]),
    ) {
        const SIZE: Pieces = Pieces::of::<Complex<T>>(ENGINE, TILE);
        const N: usize = SIZE.run;
        const ROOM: usize = SIZE.room;
        let round = SIZE.round as u32;
        let target = Target {
            c,
            conjugated: product.b.is_conjugated(),
            transposed: packing.transposed,
            region: region.transposed_if(packing.transposed),
        };
        if ENGINE == Engine::Fma {
            parcel::<Patches<T, { SIZE.rows }, { SIZE.cols }, N>, T, O, N, ROOM>(
                product,
                target,
                packing,
                round,
                reads_output,
                store,
            );
        } else {
            parcel::<Squares<T, ENGINE, N>, T, O, N, ROOM>(
                product,
                target,
                packing,
                round,
                reads_output,
                store,
            );
        }
    }

    #[unchecked]
    unsafe fn parcel<Sums, T: Real, O, const N: usize, const ROOM: usize>(
        product: Product<Complex<T>>,
        target: Target<O>,
        packing: Packing,
        round: u32,
        reads_output: impl Fn() -> bool,
        store: impl Fn([Ready<Complex<T>, O>; N]),
    ) {
        // The stages start at one end, and three addresses for each product end at the other.
        let memory: &mut [Complex<T>; ROOM] = shared::alloc();
        let group = packing.group as usize;
        let addresses = |operand: usize| {
            (memory.as_mut_ptr().add(ROOM) as *mut usize).offset(-((operand * group) as isize))
        };
        let a = Supply {
            matrix: product.a,
            shelf: packing.a,
            addresses: addresses(1),
        };
        let b = Supply {
            matrix: product.b.transpose(),
            shelf: packing.b,
            addresses: addresses(2),
        };
        let (outputs, depth, terms) = (addresses(3), packing.depth, product.terms as u32);

        let ([down, across, groups], index) =
            (packing.parcels, block::z() * grid::size()[0] + block::x());
        if index >= down * across * groups {
            return;
        }
        let along = |axis: u32| if packing.axis == axis { index } else { 0 };
        let Corner { batch, row, col } = match packing.axis {
            3 => locate(index, down, across, BAND),
            _ => Corner {
                row: along(0),
                col: along(1),
                batch: along(2),
            },
        };
        let size = [packing.rows as usize, packing.cols as usize];
        let (batch, row, col) = (batch * group, row * size[0], col * size[1]);
        if !target.region.touches([row, col], size) {
            return;
        }
        let corner = |product: usize| Corner {
            batch: batch + product,
            row,
            col,
        };
        let products = (target.c.batches() - batch).min(group) as u32;
        let [rows, cols] = target.room(corner(0), size);
        // Each product has an address of its own.
        let window = target.window(corner(0), aligned::<O>(0), [rows, cols]);
        let of_product = |window: Window<O>, product: usize| {
            window.moved(product, aligned::<O>(*outputs.add(product)))
        };
        #[unroll(never)]
        for product in (thread::index()..products as usize).step_by(PACKED_THREADS) {
            a.note(product, batch + product, row);
            b.note(product, batch + product, col);
            *outputs.add(product) = target.address(corner(product)) as usize;
        }
        block::sync();

        // The two stages take turns.
        let stage = |step: u32| {
            memory
                .as_mut_ptr()
                .add((step % 2 * packing.stage_len) as usize)
        };
        let has = |step: u32| step * depth < terms;
        let terms = |step: u32| (terms - step * depth).min(depth);
        let fetch = |step: u32| {
            if has(step) {
                a.fetch(stage(step), [products, rows, terms(step)], step * depth);
                b.fetch(stage(step), [products, cols, terms(step)], step * depth);
            }
            copy::commit();
        };
        #[unroll(never)]
        for step in 0..2 {
            fetch(step);
        }

        if reads_output() && products <= MOST_PREFETCHED {
            #[unroll(never)]
            for product in 0..products as usize {
                of_product(window, product).prefetch();
            }
        }

        let count = products * packing.down.value * packing.across.value;
        let mut first = 0;
        while first < count {
            let mut sums = Sums::zero(packing, first, count, [rows, cols]);
            let mut step = 0;
            while has(step) {
                // Later rounds find all terms in place.
                if first == 0 {
                    copy::wait::<1>();
                    block::sync();
                }
                sums.add(packing, stage(step), terms(step), product.opposite);
                if has(step + 2) {
                    block::sync();
                }
                fetch(step + 2);
                step += 1;
            }
            let finish = |window: Window<O>| {
                sums.give(product.opposite, |placed: [Placed<T>; N]| {
                    store(placed.map(|entry| {
                        let window = of_product(window, entry.product as usize);
                        window.ready([entry.row, entry.col], entry.sum, entry.valid)
                    }))
                })
            };
            // Threads with several pieces have so few terms that the test for a triangle would show.
            if round > PACKED_THREADS as u32 && !window.is_triangle() {
                finish(window.whole());
            } else {
                finish(window);
            }
            first += round;
        }
    }
}
