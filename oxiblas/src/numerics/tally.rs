/// Telling special values by their bits, and counting them.
#[crate::gpu_module]
pub mod tally {
    /// NaN, infinite and subnormal, in the order of `Kind::ALL`.
    pub const KINDS: usize = 3;

    /// Two magnitudes of a floating-point type, as bits.
    #[derive(Clone, Copy, Debug)]
    pub struct Landmarks {
        pub least_normal: u64,
        pub infinity: u64,
    }

    impl Landmarks {
        pub const fn magnitude(self, bits: u64) -> u64 {
            bits & (self.infinity | (self.least_normal - 1))
        }

        /// A bit for the kind of this number, if it has one.
        pub const fn kinds(self, bits: u64) -> u32 {
            let magnitude = self.magnitude(bits);
            let is_subnormal = (magnitude != 0) & (magnitude < self.least_normal);
            (magnitude > self.infinity) as u32
                | ((magnitude == self.infinity) as u32) << 1
                | (is_subnormal as u32) << 2
        }
    }

    /// What one thread has found.
    #[device_only]
    pub struct Tally {
        counts: [u64; KINDS],
        /// The complement of each kind's least rank, so that 0 is none.
        firsts: [u64; KINDS],
    }

    impl Tally {
        /// Counts the entry at `[row, col, batch]` of matrices with these rows and columns.
        pub fn add(&mut self, kinds: u32, [row, col, batch]: [usize; 3], [rows, cols]: [usize; 2]) {
            let rank = (row + rows * (col + cols * batch)) as u64;
            for kind in 0..KINDS {
                if kinds >> kind & 1 != 0 {
                    self.counts[kind] += 1;
                    self.firsts[kind] = self.firsts[kind].max(!rank);
                }
            }
        }

        /// Merges it into a `record` of the counts and then the firsts, which starts as zeros.
        /// Sums and maxima of integers do not depend on the order of arrival.
        ///
        /// # Safety
        /// The record has that many elements.
        #[unchecked]
        pub unsafe fn publish(self, record: &mut [u64]) {
            for kind in 0..KINDS {
                if self.counts[kind] > 0 {
                    atomic::add_relaxed(&mut record[kind], self.counts[kind]);
                    atomic::max(&mut record[KINDS + kind], self.firsts[kind]);
                }
            }
        }
    }
}
