//! The kernel that copies complex matrices into another form, precision or layout.

use self::conversion::Walk;
use crate::{Complex, MatrixMut, MatrixRef, bf16, f16, gpu_kernel, gpu_module};

/// How a conversion is cut up, and how one part is rounded.
#[gpu_module]
pub mod conversion {
    pub const THREADS: usize = 256;
    /// The width of a tile that changes layout.
    pub const TRANSPOSING_WIDTH: usize = 64;

    /// The entries that each thread has in flight: more where they are small.
    pub const fn turns<S, D>() -> usize {
        if size_of::<S>() + size_of::<D>() == 4 {
            16
        } else {
            8
        }
    }

    /// The entries, as *lines* that are contiguous in the output.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Walk {
        pub length: usize,
        pub lines: usize,
        pub batches: usize,
        /// The elements from one contiguous line to the next, in the input and in the output.
        pub pitches: [usize; 2],
        /// A tile has two to this power entries of each of its lines: all, or at most `THREADS`.
        pub width_log2: u32,
        /// Whether the input is contiguous across the lines instead.
        pub transposes: bool,
        pub conjugates: bool,
    }

    /// A thread's entries of one tile. They are evenly spaced in memory.
    #[device_only]
    pub struct Turns<const TURNS: usize> {
        first: usize,
        step: usize,
        /// How many exist. It may be more than `TURNS`, or negative.
        count: i32,
    }

    impl<const TURNS: usize> Turns<TURNS> {
        /// `corner` and `size` give the contiguous axis first.
        pub fn new(corner: [usize; 2], size: [u32; 2], width_log2: u32, pitch: usize) -> Self {
            let thread = thread::x() as u32;
            let (x, y) = (thread & ((1 << width_log2) - 1), thread >> width_log2);
            let first = corner[0] + x as usize + (corner[1] + y as usize) * pitch;
            let (step, left, turn_log2) = match width_log2 <= THREADS.ilog2() {
                true => {
                    let below = if x < size[0] { size[1] - y } else { 0 };
                    (
                        (THREADS >> width_log2) * pitch,
                        below,
                        THREADS.ilog2() - width_log2,
                    )
                }
                false => (THREADS, size[0] - x, THREADS.ilog2()),
            };
            let count = ((left as i32 - 1) >> turn_log2) + 1;
            Self { first, step, count }
        }

        /// # Safety
        /// `matrix` is the start of the one that the tile is in.
        pub unsafe fn load<T>(self, matrix: *const T) -> [T; TURNS] {
            let mut values: [T; TURNS];
            let mut from = matrix.add(self.first);
            for turn in 0..TURNS {
                if (turn as i32) < self.count {
                    values[turn] = *from;
                }
                from = from.add(self.step);
            }
            values
        }

        /// # Safety
        /// As for `load`, and it may be written.
        pub unsafe fn store<T>(self, matrix: *const T, values: [T; TURNS]) {
            let mut to = matrix.add(self.first) as *mut T;
            for turn in 0..TURNS {
                if (turn as i32) < self.count {
                    *to = values[turn];
                }
                to = to.add(self.step);
            }
        }
    }

    /// `f16`, `bf16`, `f32` or `f64`.
    pub trait Part {
        /// Holds every value of the type.
        type Real;
        fn widen(self) -> Self::Real;
        fn nearest<R: Real>(value: R) -> Self;
    }

    impl<T: Real> Part for T {
        type Real = T;

        fn widen(self) -> T {
            self
        }

        fn nearest<R: Real>(value: R) -> T {
            value as T
        }
    }

    impl<const FRACTION: u32> Part for Half<FRACTION> {
        type Real = f32;

        fn widen(self) -> f32 {
            self.to_f32()
        }

        fn nearest<R: Real>(value: R) -> Self {
            let single = value as f32;
            let mut bits = single.to_bits();
            // Of two neighbours take the odd one, so that rounding again does as rounding once.
            if size_of::<R>() == 8 && bits % 2 == 0 {
                let (rounded, exact) = (single.abs() as R, value.abs());
                bits = bits + (rounded < exact) as u32 - (rounded > exact) as u32;
            }
            Self::from_f32(f32::from_bits(bits))
        }
    }
}

/// Copies one of `from` and `from_planes` to one of `to` and `to_planes`. The others have no batches.
///
/// Entries move one by one, which is fast enough and needs no alignment. The grid has a block for
/// each tile along x, and along y and z for those of the lines and the batches from `first` on.
#[gpu_kernel(
    S = [f16, bf16, f32, f64],
    D = [f16, bf16, f32, f64],
    threads = THREADS,
    min_blocks = 4,
    uses(conversion),
)]
#[unchecked]
pub unsafe fn convert<S, D>(
    from: MatrixRef<Complex<S>>,
    from_planes: [MatrixRef<S>; 2],
    to: MatrixMut<Complex<D>>,
    to_planes: [MatrixMut<D>; 2],
    walk: Walk,
    first: [usize; 2],
) {
    const TURNS: usize = turns::<S, D>();
    const TILE: usize = THREADS * TURNS;
    const HEIGHT: usize = TILE / TRANSPOSING_WIDTH;
    let (width, height) = (1usize << walk.width_log2, TILE >> walk.width_log2);
    let (line, batch) = ((first[0] + block::y()) * height, first[1] + block::z());
    let start = block::x() * width;
    let left = [walk.length - start, walk.lines - line].map(|left| left.min(TILE) as u32);
    let [from_pitch, to_pitch] = walk.pitches;
    let reads = match walk.transposes {
        true => Turns::<TURNS>::new(
            [line, start],
            [left[1], left[0]],
            HEIGHT.ilog2(),
            from_pitch,
        ),
        false => Turns::<TURNS>::new([start, line], left, walk.width_log2, from_pitch),
    };
    let entries = if from.batches() > 0 {
        // As words, since each load would wait for the one before to be taken apart.
        let start = from.batch_ptr(batch) as *const [u32; size_of::<S>() / 2];
        transmute::<_, [Complex<S>; TURNS]>(reads.load(start))
    } else {
        let [re, im] = from_planes.map(|plane| reads.load(plane.batch_ptr(batch)));
        array::from_fn(|turn| Complex::new(re[turn], im[turn]))
    };
    let mut entries = entries.map(|z| {
        let z = Complex::new(z.re.widen(), z.im.widen()).conj_if(walk.conjugates);
        Complex::new(D::nearest(z.re), D::nearest(z.im))
    });

    if walk.transposes {
        let tile: &mut [[Complex<D>; HEIGHT + 1]; TRANSPOSING_WIDTH] = shared::alloc();
        let index = |turn: usize| thread::x() + turn * THREADS;
        for turn in 0..TURNS {
            tile[index(turn) / HEIGHT][index(turn) % HEIGHT] = entries[turn];
        }
        block::sync();
        entries = array::from_fn(|turn| {
            tile[index(turn) % TRANSPOSING_WIDTH][index(turn) / TRANSPOSING_WIDTH]
        });
    }

    let writes = Turns::<TURNS>::new([start, line], left, walk.width_log2, to_pitch);
    if to.batches() > 0 {
        writes.store(to.batch_ptr(batch), entries);
    } else {
        writes.store(to_planes[0].batch_ptr(batch), entries.map(|z| z.re));
        writes.store(to_planes[1].batch_ptr(batch), entries.map(|z| z.im));
    }
}
