use super::{arithmetic, records};
use crate::dense::gemm::finish;
use crate::dsl::{epilogue, strip};

/// The last pass of a modular product: from residues to entries, round any epilogue.
#[crate::gpu_module(uses(arithmetic, epilogue, finish, records, strip))]
pub mod join {
    use super::records::{CHUNK, Findings, Panel, SQUARE};

    /// The rows and the columns of a block's tile.
    pub const TILE: [usize; 2] = [SQUARE, CHUNK[1]];
    /// The rows that the block takes in one step.
    const STEP: usize = 2 * CHUNK[0];
    /// The entries of a thread in a step: one word of each plane.
    const ENTRIES: usize = 4;
    /// The threads of a block.
    pub const THREADS: usize = STEP * TILE[1] / ENTRIES;
    /// The blocks that a multiprocessor has registers for, with room for an epilogue.
    pub const RESIDENT: usize = 2;

    /// The products of one panel, modulo each modulus.
    #[derive(Clone, Copy, Debug)]
    pub struct Residues<'a> {
        pub(crate) findings: Findings<'a>,
        pub(crate) panel: Panel,
        pub(crate) planes: &'a [[u32; 4]],
    }

    /// Sets each certified entry of the panel in `c` to `epilogue` of that entry of the product.
    ///
    /// # Safety
    /// `residues` are complete, and of a product with the shape of `c`. The grid has a block for
    /// each tile of the panel: rows along x, columns along y and batches along z.
    pub unsafe fn run<T: Real, O>(
        residues: Residues<'_>,
        c: MatrixMut<O>,
        epilogue: impl Fn(Entry<Complex<T>, O>) -> O,
    ) {
        run_storing::<T, O>(residues, c, |entries| store_each(entries, epilogue));
    }

    /// The same, handing a few entries at a time to `store`.
    ///
    /// # Safety
    /// That of [`run`].
    #[unchecked]
    pub unsafe fn run_storing<T: Real, O>(
        residues: Residues<'_>,
        c: MatrixMut<O>,
        store: impl Fn([Ready<Complex<T>, O>; ENTRIES]),
    ) {
        const MOST: usize = moduli::<T>(CHOICES - 1);
        const LIMBS: usize = if size_of::<T>() == 4 { 2 } else { 3 };
        let Residues {
            findings, panel, ..
        } = residues;
        let (frame, verdict) = (findings.frame, &findings.verdict[0]);
        let (top, left) = (
            panel.row + block::x() * TILE[0],
            panel.col + block::y() * TILE[1],
        );
        let batch = panel.batch + block::z();
        if !frame.region.touches([top, left], TILE)
            || verdict.refused > 0 && findings.marks[frame.square(batch, top, left)] != 0
        {
            return;
        }
        let (count, basis) = (verdict.moduli, &verdict.bases[verdict.choice as usize]);
        let stages: &mut [[Stage<MOST>; 2]; THREADS / warp::SIZE] = shared::alloc();
        let stages = &mut stages[warp::index()];
        fetch(residues, count, 0, &mut stages[0]);

        // Each of these is fetched by a warp or more of its own.
        const { assert!(TILE[1] == warp::SIZE) };
        let weights: &mut [Weights; MOST] = shared::alloc();
        let row_exponents: &mut [i32; TILE[0]] = shared::alloc();
        let col_exponents: &mut [i32; TILE[1]] = shared::alloc();
        let modulus: &mut (Limbs, f64) = shared::alloc();
        if thread::x() < MOST {
            weights[thread::x()] = basis.weights[thread::x()];
        } else if thread::x() == warp::SIZE {
            *modulus = (basis.product, basis.reciprocal);
        } else if warp::index() == 2 {
            col_exponents[warp::lane()] = findings.exponent(frame.col(batch, left + warp::lane()));
        } else if thread::x() >= THREADS - TILE[0] {
            let row = thread::x() - (THREADS - TILE[0]);
            row_exponents[row] = findings.exponent(frame.row(batch, top + row));
        }
        // The order in which `store_residues` leaves a chunk.
        let (word, seat, chunk) = (thread::x() % 4, thread::x() / 4 % 32, thread::x() / 128);
        let first_row = chunk * CHUNK[0] + word % 2 * 8 + seat % 8;
        let first_col = word / 2 * 16 + seat / 8 * 2;
        const COLS: [usize; ENTRIES] = [0, 1, 8, 9];
        let target = Target {
            c: if frame.transposed { c.transpose() } else { c },
            conjugated: false,
            transposed: frame.transposed,
            region: frame.region,
        };
        let corner = Corner {
            batch,
            row: top + first_row,
            col: left + first_col,
        };
        let window = target.window(corner, target.address(corner), target.room(corner, TILE));
        block::sync();

        #[unroll(never)]
        for step in 0..TILE[0] / STEP {
            copy::wait::<0>();
            // This step's words have arrived, and every lane is done with the last one's.
            warp::sync();
            if step + 1 < TILE[0] / STEP {
                fetch(residues, count, step + 1, &mut stages[(step + 1) % 2]);
            }
            if panel.folded {
                transpose(&mut stages[step % 2], count);
            }
            let sums = weigh::<T, MOST, LIMBS>(&stages[step % 2], weights, count);
            let row_exponent = row_exponents[first_row + step * STEP];
            store(array::from_fn(|i| {
                let exponent = row_exponent + col_exponents[first_col + COLS[i]];
                let unscale = two_to(-exponent - SUM_EXPONENT);
                let [re, im] = sums[i].map(|limbs| (centre(limbs, *modulus) * unscale) as T);
                window.ready(
                    [(step * STEP) as u32, COLS[i] as u32],
                    Complex::new(re, im),
                    true,
                )
            }));
        }
    }

    /// A warp's words of U and of V for one step.
    #[device_only]
    type Stage<const MOST: usize> = [[[u32; warp::SIZE]; 2]; MOST];

    /// Starts copying what the running warp needs of `count` moduli for a step.
    unsafe fn fetch<const MOST: usize>(
        residues: Residues<'_>,
        count: u32,
        step: usize,
        stage: &mut Stage<MOST>,
    ) {
        if residues.panel.folded {
            fetch_folded(residues, count, step, stage);
        } else {
            fetch_pairs(residues, count, step, stage);
        }
        copy::commit();
    }

    /// Where V is Uᵀ. Half the lanes copy U, and half the bytes of V, in the order that they have
    /// across the diagonal.
    #[unchecked]
    unsafe fn fetch_folded<const MOST: usize>(
        residues: Residues<'_>,
        count: u32,
        step: usize,
        stage: &mut Stage<MOST>,
    ) {
        let Residues { panel, planes, .. } = residues;
        let (row, col) = (block::x() * TILE[0] + step * STEP, block::y() * TILE[1]);
        let piece = warp::lane() % 16;
        let first = if warp::lane() < 16 {
            panel.chunk(block::z(), row, col) + 128 * warp::index() + 8 * piece
        } else {
            // The warp's columns are two rows in every eight there, and its rows half the columns.
            let seat = piece / 2 * 8 + warp::index() % 4 * 2 + piece % 2;
            panel.chunk(block::z(), col, row) + 16 * seat + 8 * (warp::index() / 4)
        };
        let mut from = (planes.as_ptr() as *const u64).add(first / 8);
        #[unroll(never)]
        for index in 0..count as usize {
            copy::start(
                (stage[index].as_mut_ptr() as *mut u64).add(warp::lane()),
                from,
                true,
            );
            from = from.add(panel.result_bytes() / 8);
        }
    }

    /// Puts the bytes of V that [`fetch_folded`] brought into the order of U's.
    #[unchecked]
    unsafe fn transpose<const MOST: usize>(stage: &mut Stage<MOST>, count: u32) {
        let (word, down) = (warp::lane() % 4, warp::lane() / 4);
        let (group, byte) = (word / 2 * 4 + down / 2, word % 2 * 2 + down % 2);
        #[unroll(never)]
        for index in 0..count as usize {
            let words = &mut stage[index][1];
            let [a, b, c, d] = *(words.as_ptr() as *const [u32; 4]).add(group);
            warp::sync();
            words[warp::lane()] = gather([a, c, b, d], byte as u32);
        }
    }

    /// Where U and V have a plane each. The lanes copy four planes at a time.
    #[unchecked]
    unsafe fn fetch_pairs<const MOST: usize>(
        residues: Residues<'_>,
        count: u32,
        step: usize,
        stage: &mut Stage<MOST>,
    ) {
        const PIECES: usize = warp::SIZE / 4;
        let Residues { panel, planes, .. } = residues;
        let (plane, pitch) = (warp::lane() / PIECES, panel.result_bytes() / 16);
        let tile = panel.chunk(block::z(), block::x() * TILE[0], block::y() * TILE[1]) / 16;
        let first = plane * pitch + tile + warp::index() * PIECES + warp::lane() % PIECES;
        let mut from = planes.as_ptr().add(first).add(step * (THREADS / 4));
        let to = (stage.as_mut_ptr() as *mut [u32; 4]).add(warp::lane());
        for turn in 0..MOST.div_ceil(2) {
            if ((4 * turn + plane) as u32) < 2 * count {
                copy::start(to.add(turn * warp::SIZE), from, true);
            }
            from = from.add(4 * pitch);
        }
    }

    /// For both parts of the lane's entries, the sum of residue times weight over `count` moduli.
    ///
    /// The sums are exact, as `constants::sums_are_exact` checks.
    #[unchecked]
    unsafe fn weigh<T, const MOST: usize, const LIMBS: usize>(
        stage: &Stage<MOST>,
        weights: &[Weights; MOST],
        count: u32,
    ) -> [[[f64; LIMBS]; 2]; ENTRIES] {
        let mut sums = [[[0.0f64; LIMBS]; 2]; ENTRIES];
        for index in 0..MOST {
            if index >= moduli::<T>(0) && index as u32 >= count {
                continue;
            }
            let (p, weights) = (MODULI[index], weights[index]);
            let [u, v] = [0, 1].map(|plane| decode(stage[index][plane][warp::lane()], p));
            let pairs = [permute(u, v, 0x5140), permute(u, v, 0x7362)];
            for i in 0..ENTRIES {
                let (pair, shift) = (pairs[i / 2], 16 * (i % 2));
                // U + V and U - V + p.
                let parts = [dot(pair, 0x0101 << shift, 0), dot(pair, 0xff01 << shift, p)];
                for part in 0..2 {
                    let factor = f64::from_bits(parts[part] as u64);
                    sums[i][part] =
                        array::from_fn(|l| factor.mul_add(weights[l][part], sums[i][part][l]));
                }
            }
        }
        sums
    }

    /// The sum of `limbs` less the nearest multiple of P, rounded.
    fn centre<const LIMBS: usize>(limbs: [f64; LIMBS], (product, reciprocal): (Limbs, f64)) -> f64 {
        /// Adding and subtracting it rounds to an integer.
        const ROUNDER: f64 = 1.5 * two_to(52);
        // The scales keep the result 0.1% away from ±P / 2, so a rough quotient will do.
        let rough = limbs[LIMBS - 1] + limbs[LIMBS - 2];
        let quotient = rough.mul_add(reciprocal, ROUNDER) - ROUNDER;
        let rest: [f64; LIMBS] = array::from_fn(|l| (-quotient).mul_add(product[l], limbs[l]));
        let (top, next) = (rest[LIMBS - 1], rest[LIMBS - 2]);
        let high = top + next;
        // What that addition lost goes in with the lowest limb.
        if LIMBS == 2 {
            high
        } else {
            high + (next - (high - top) + rest[0])
        }
    }
}
