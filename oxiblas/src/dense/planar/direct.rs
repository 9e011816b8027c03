use super::in_place_file::in_place;
use crate::dsl::{fragment, strip};

/// Two main loops that load from global memory straight into the registers that they multiply.
#[crate::gpu_module(uses(fragment, in_place, strip))]
pub mod direct {
    /// The rows, columns and terms that a warp multiplies at once.
    pub const WARP_TILE: [usize; 3] = [16, 32, 16];
    /// The terms that a thread loads at once for its entry.
    pub const AHEAD: usize = 4;

    /// Leaves the total of all ways in the first, by a fixed tree. They are `spacing` threads apart.
    #[unchecked]
    unsafe fn add_ways<const N: usize>(sums: &mut [f32; N], way: u32, ways: u32, spacing: u32) {
        let handed: &mut [[f32; THREADS]; N] = shared::alloc();
        let mut half = ways / 2;
        while half > 0 {
            if way >= half && way < 2 * half {
                for i in 0..N {
                    handed[i][thread::index()] = sums[i];
                }
            }
            block::sync();
            if way < half {
                for i in 0..N {
                    sums[i] += handed[i][thread::index() + (half * spacing) as usize];
                }
            }
            half /= 2;
        }
    }

    /// Multiplies on tensor cores, a strip for each warp or team of warps.
    ///
    /// One warp calls `prepare` before a strip's products, and `finish` after them.
    ///
    /// # Safety
    /// The operands have the lines, terms and batches of `products`, from the term `first` on. Their
    /// terms are fewer than 2³¹, and less than 2³¹ elements apart. The block has `in_place::THREADS`,
    /// which all call this together, and at least a warp for each way.
    /// The blocks along x and z have a team for each tile.
    #[unchecked]
    pub unsafe fn by_strips<E: mma::Factor>(
        [a, b]: [Operand<E>; 2],
        (first, products): (usize, Products),
        teams: Teams,
        prepare: impl Fn(Corner),
        finish: impl Fn(&Strip<f32, 2, { WARP_TILE[1] }>),
    ) {
        const ROWS: usize = WARP_TILE[0];
        const COLS: usize = WARP_TILE[1];
        const DEPTH: usize = WARP_TILE[2];
        let (ways, width) = (
            1u32 << teams.log_ways,
            (THREADS / warp::SIZE) as u32 >> teams.log_ways,
        );
        // The shuffle shows ptxas that a warp agrees.
        let index = warp::shuffle(warp::index() as u32, 0);
        let (way, team) = (index & (ways - 1), index >> teams.log_ways);
        let transforms = [a, b].map(|operand| ComplexTransform::conjugate_if(operand.conjugate));

        let Corner { batch, row, col } = teams.tile(team, width);
        let (row, col, exists) = (row * ROWS, col * COLS, batch < products.batches);
        let corner = Corner { batch, row, col };
        // The loop has no registers to spare for it.
        let corners: &mut [Corner; THREADS / warp::SIZE] = shared::alloc();
        if warp::lane() == 0 {
            corners[warp::index()] = corner;
        }
        warp::sync();
        let zero = Sums::<Mma<E, ROWS, DEPTH>, ROWS, COLS>::zero();
        let mut sums = Complex::new(zero, zero);
        if exists {
            if way == 0 {
                prepare(corner);
            }
            let rows = (products.rows - row).min(ROWS) as u32;
            let cols = (products.cols - col).min(COLS) as u32;
            let a = a.groups::<{ ROWS / 8 }>(batch, row, rows);
            let b = b.groups::<{ COLS / 8 }>(batch, col, cols);
            let (mut start, end) = (
                first as u32 + way * DEPTH as u32,
                (first + products.terms) as u32,
            );
            #[unroll(never)]
            while start < end {
                // Any order of the terms will do. In this one, each load covers neighbours.
                let own = [0, 4, 8, 12].map(|term| start + warp::lane() as u32 % 4 + term);
                let terms = own.map(|term| term.min(end - 1));
                let (left, right) = (a.gather(rows, terms), b.gather(cols, terms));
                let word = |line: [[u32; 2]; 4], plane: usize, i: usize| {
                    let [low, high] = [2 * i, 2 * i + 1];
                    pair::<E>(
                        [line[low][plane], line[high][plane]],
                        [own[low] < end, own[high] < end],
                    )
                };
                let [a_re, a_im] = [0, 1].map(|plane| Left {
                    parts: [array::from_fn(|i| word(left[i % 2], plane, i / 2))],
                });
                let [b_re, b_im] = [0, 1].map(|plane| Right {
                    parts: right.map(|line| [word(line, plane, 0), word(line, plane, 1)]),
                });
                sums = multiply_add_planar(
                    Complex::new(a_re, a_im),
                    Complex::new(b_re, b_im),
                    transforms,
                    sums,
                );
                start += ways * DEPTH as u32;
            }
        }

        let mut sums: [f32; COLS] = transmute([sums.re.parts, sums.im.parts]);
        add_ways(&mut sums, way, ways, warp::SIZE as u32);
        if exists && way == 0 {
            let sums = transmute(sums);
            let corner = corners[warp::index()];
            finish(&Strip { corner, sums });
        }
    }

    /// The word of two elements, with zeros for those that are not `kept`.
    unsafe fn pair<E>([low, high]: [u32; 2], kept: [bool; 2]) -> mma::Packed<E> {
        // Each digit picks a byte. Byte 2 is above the low element, and so is 0.
        let bytes: u32 = if kept[0] { 0x10 } else { 0x22 } | if kept[1] { 0x5400 } else { 0x2200 };
        mma::Packed {
            bits: ptx!("prmt.b32 {out}, {low}, {high}, {bytes};", pure),
        }
    }

    /// Multiplies by FMAs, an entry for each thread or team of threads, of which one calls `finish`.
    ///
    /// # Safety
    /// As for `by_strips`, where a tile is an entry and a way a thread. Terms may be any distance apart.
    #[unchecked]
    pub unsafe fn by_entries<E>(
        [a, b]: [Operand<E>; 2],
        (first, products): (usize, Products),
        teams: Teams,
        finish: impl Fn(Corner, Complex32),
    ) {
        let (thread, log_width) = (thread::index() as u32, THREADS.ilog2() - teams.log_ways);
        let (ways, width) = (1u32 << teams.log_ways, 1u32 << log_width);
        let (way, team, spacing) = match teams.along_terms {
            true => (thread & (ways - 1), thread >> teams.log_ways, 1),
            false => (thread >> log_width, thread & (width - 1), width),
        };

        let Corner { batch, row, col } = teams.tile(team, width);
        let exists = batch < products.batches;
        let mut sum: [f32; 2];
        if exists {
            let lines = [a.lines(batch, row, [0]), b.lines(batch, col, [0])];
            sum = dot(
                lines,
                [a.conjugate, b.conjugate],
                [first as u32 + way, (first + products.terms) as u32, ways],
            );
        }
        add_ways(&mut sum, way, ways, spacing);
        if exists && way == 0 {
            finish(Corner { batch, row, col }, Complex::new(sum[0], sum[1]));
        }
    }

    /// The parts of the sum of products of two `lines`, over every `step`th term from `start` to `end`.
    unsafe fn dot<E>(
        mut lines: [Lines<E, 1>; 2],
        conjugate: [bool; 2],
        [mut start, end, step]: [u32; 3],
    ) -> [f32; 2] {
        lines = lines.map(|line| line.after(start as usize));
        // Each plane of A times each of B.
        let mut sums: [[f32; 2]; 2];
        #[unroll(never)]
        while start < end {
            let mut terms: [[[u32; 2]; 2]; AHEAD];
            for ahead in 0..AHEAD {
                if start < end {
                    terms[ahead] = lines.map(|line| line.load(0, 0));
                }
                lines = lines.map(|line| line.after(step as usize));
                start += step;
            }
            for term in terms {
                let [x, y] = term.map(|parts| parts.map(|bits| E::from_bits(bits as u16).to_f32()));
                sums = array::from_fn(|i| array::from_fn(|j| x[i].mul_add(y[j], sums[i][j])));
            }
        }
        let [a, b] = conjugate.map(|conjugate| if conjugate { -1f32 } else { 1.0 });
        // Adding 0 leaves a zero positive.
        [
            sums[0][0] - a * b * sums[1][1],
            a * sums[1][0] + b * sums[0][1] + 0.0,
        ]
    }
}
