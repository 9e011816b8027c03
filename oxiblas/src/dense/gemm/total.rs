use super::finish;
use crate::dense::region;
use crate::dsl::strip;
use crate::{Grid, Layout};

/// Each way of the last pass adds about this many parts, which it reads at once.
const PARTS_OF_A_WAY: usize = 8;
/// With more ways, a warp's reads would not fill their sectors.
const MOST_WAYS: usize = 32;

impl split_product::Addends {
    /// For so many partial products in this layout.
    pub(crate) fn new(parts: usize, layout: Layout) -> Self {
        Self {
            parts: parts as u32,
            log_ways: (parts / PARTS_OF_A_WAY).clamp(1, MOST_WAYS).ilog2(),
            by_rows: layout == Layout::RowMajor,
        }
    }

    /// A thread for each way of each of the `entries`.
    pub(crate) fn grid(self, entries: usize) -> Grid {
        Grid::blocks(entries.div_ceil(split_product::TOTAL_THREADS >> self.log_ways))
    }
}

/// The last pass of a product whose terms were split: it adds the parts, round any epilogue.
#[crate::gpu_module(uses(finish, region, strip))]
pub mod split_product {
    /// The threads of a block.
    pub const TOTAL_THREADS: usize = 256;

    /// How the partial products are added.
    ///
    /// Each of a few threads of an entry, its *ways*, adds every so many parts in order. The first
    /// then adds their sums in order.
    #[derive(Clone, Copy, Debug)]
    pub struct Addends {
        /// The partial products, which lie end to end in the layout of the output.
        pub(crate) parts: u32,
        /// The ways are 2 to this power, and no more than the parts.
        pub(crate) log_ways: u32,
        /// Whether that layout is row-major.
        pub(crate) by_rows: bool,
    }

    /// Hands the sum of each entry of `partials` in `region` to `store`, with its place in `c`.
    ///
    /// # Safety
    /// `partials` are as `addends` says. The grid has a thread for each way of each entry.
    #[unchecked]
    pub unsafe fn run<T: Real, O>(
        partials: &[Complex<T>],
        addends: Addends,
        c: MatrixMut<O>,
        region: Region,
        store: impl Fn([Ready<Complex<T>, O>; 1]),
    ) {
        let (size, by_rows) = ([c.rows(), c.cols(), c.batches()], addends.by_rows);
        add_parts(partials, addends, size, |entry, sum| {
            let target = Target {
                c: if by_rows { c.transpose() } else { c },
                conjugated: false,
                transposed: by_rows,
                region: region.transposed_if(by_rows),
            };
            let corner = locate(entry, target.c.rows(), target.c.cols(), target.c.rows());
            let window = target.window(corner, target.address(corner), [1, 1]);
            store([window.ready([0, 0], sum, true)]);
        });
    }

    /// Has one thread `visit` the number and the sum of each entry of an output of this size.
    ///
    /// # Safety
    /// As for `run`.
    #[unchecked]
    pub unsafe fn add_parts<T: Real>(
        partials: &[Complex<T>],
        addends: Addends,
        [rows, cols, batches]: [usize; 3],
        visit: impl Fn(usize, Complex<T>),
    ) {
        /// The parts that are read at once.
        const AHEAD: u32 = 8;
        let Addends {
            parts, log_ways, ..
        } = addends;
        let (ways, width) = (1u32 << log_ways, TOTAL_THREADS >> log_ways);
        let way = (thread::index() << log_ways) / TOTAL_THREADS;
        let entry = block::x() * width + thread::index() - way * width;
        let entries = rows * cols * batches;

        let mut sum = Complex::<T>::ZERO;
        let mut first = way as u32;
        while first < parts && entry < entries {
            let terms: [Complex<T>; AHEAD as usize] = array::from_fn(|i| {
                let part = first + i as u32 * ways;
                if part < parts {
                    partials[part as usize * entries + entry]
                } else {
                    Complex::ZERO
                }
            });
            for term in terms {
                sum += term;
            }
            first += AHEAD * ways;
        }
        let sums: &mut [Complex<T>; TOTAL_THREADS] = shared::alloc();
        sums[thread::index()] = sum;
        block::sync();

        if way == 0 && entry < entries {
            for way in 1..ways as usize {
                sum += sums[thread::index() + way * width];
            }
            visit(entry, sum);
        }
    }
}
