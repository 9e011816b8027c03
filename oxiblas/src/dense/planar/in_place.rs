use crate::dsl::{divisor, strip};

/// What the loops that read in place have in common: finding a tile, and loading its elements.
///
/// A *line* is a row of A or a column of B. Elements are loaded one by one, so they need no alignment.
/// The threads or warps that share one sum are its *ways*: each takes every so many terms.
#[crate::gpu_module(uses(divisor, strip))]
pub mod in_place {
    use crate::dsl::divisor::Divisor;

    /// The threads of a block.
    pub const THREADS: usize = 256;

    /// How the threads of a block share its work.
    #[derive(Clone, Copy, Debug)]
    pub struct Teams {
        /// The ways of a sum are 2 to this power.
        pub(crate) log_ways: u32,
        /// Whether neighbouring threads are the ways of one entry, or else take neighbouring entries.
        pub(crate) along_terms: bool,
        /// Whether tiles are numbered down the columns.
        pub(crate) down_columns: bool,
        /// The tiles of one matrix, and of one of those rows or columns.
        pub(crate) tiles: [Divisor; 2],
    }

    #[device_only]
    impl Teams {
        /// The batch, row and column of the tile of one of this block's so many `teams`.
        pub fn tile(self, team: u32, teams: u32) -> Corner {
            let block = block::z() * grid::size()[0] + block::x();
            let (batch, within) = self.tiles[0].divide(block * teams as usize + team as usize);
            let (slow, fast) = self.tiles[1].divide(within);
            let (row, col) = if self.down_columns {
                (fast, slow)
            } else {
                (slow, fast)
            };
            Corner { batch, row, col }
        }
    }

    /// The planes of A, or of the transpose of B.
    #[device_only]
    pub struct Operand<E> {
        pub planes: [MatrixRef<E>; 2],
        pub conjugate: bool,
    }

    /// `N` lines of an operand.
    #[device_only]
    pub struct Lines<E, const N: usize> {
        /// The real part of the first term of each.
        starts: [*const E; N],
        /// The bytes from there to the imaginary part, modulo 2⁶⁴.
        to_imaginary: usize,
        /// The bytes from one term to the next.
        stride: usize,
    }

    impl<E> Operand<E> {
        /// The lines that are so far `after` the `first`.
        ///
        /// # Safety
        /// The planes have this batch.
        pub unsafe fn lines<const N: usize>(
            self,
            batch: usize,
            first: usize,
            after: [u32; N],
        ) -> Lines<E, N> {
            let [re, im] = self.planes.map(|plane| plane.batch_ptr(batch));
            let pitch = self.planes[0].row_stride() as usize;
            Lines {
                starts: after.map(|after| re.add(first * pitch).add(after as usize * pitch)),
                to_imaginary: im as usize - re as usize,
                stride: self.planes[0].col_stride() as usize * size_of::<E>(),
            }
        }

        /// This lane's line in each of `N` groups of eight. The last of the `count` lines from the
        /// `first` on stands in for those past it.
        ///
        /// # Safety
        /// As for `lines`.
        pub unsafe fn groups<const N: usize>(
            self,
            batch: usize,
            first: usize,
            count: u32,
        ) -> Lines<E, N> {
            let own = |group: usize| ((warp::lane() / 4 + 8 * group) as u32).min(count - 1);
            self.lines::<N>(batch, first, array::from_fn(own))
        }
    }

    impl<E, const N: usize> Lines<E, N> {
        /// The same without their first `terms`.
        pub fn after(self, terms: usize) -> Self {
            self.shifted(terms * self.stride)
        }

        /// The same so many `bytes` on.
        pub fn shifted(self, bytes: usize) -> Self {
            let starts = self
                .starts
                .map(|start| (start as usize + bytes) as *const E);
            Self { starts, ..self }
        }

        /// The bits of both parts of the term that is so many `bytes` into a line.
        ///
        /// # Safety
        /// The line has that term.
        pub unsafe fn load(self, line: usize, bytes: usize) -> [u32; 2] {
            let re = self.starts[line] as usize + bytes;
            [re, re + self.to_imaginary].map(|address| {
                // Other loads will want the rest of these 128 bytes.
                let from = address as *const E;
                ptx!("ld.global.L2::128B.u16 {out}, {from:global};")
            })
        }

        /// Four terms of each group that has some of the `count` lines.
        ///
        /// # Safety
        /// The lines have them, less than 2³² bytes apart.
        pub unsafe fn gather(self, count: u32, terms: [u32; 4]) -> [[[u32; 2]; 4]; N] {
            let offsets = terms.map(|term| term as usize * self.stride as u32 as usize);
            let mut parts: [[[u32; 2]; 4]; N];
            for group in 0..N {
                if group == 0 || 8 * (group as u32) < count {
                    parts[group] = offsets.map(|bytes| self.load(group, bytes));
                }
            }
            parts
        }
    }
}
