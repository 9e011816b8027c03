use super::{arithmetic, records};

/// The sums over a line from which its scales and bounds follow.
#[crate::gpu_module(device_only, uses(arithmetic, records))]
pub mod tally {
    /// Sums over some entries of a line, all rounded up. Pairs are for the two parts.
    pub struct Tally<T> {
        squares: T,
        lengths: [T; 2],
        /// At most the value of the lowest set bit of any entry.
        grains: [T; 2],
    }

    impl<T: Real> Tally<T> {
        pub const EMPTY: Self = Self {
            squares: 0.0,
            lengths: [0.0; 2],
            grains: [T::MAX; 2],
        };

        pub fn include(&mut self, entry: Complex<T>) {
            for part in 0..2 {
                let size = [entry.re, entry.im][part].abs();
                self.squares = mul_add_up(size, size, self.squares);
                self.lengths[part] = add_up(self.lengths[part], size);
                // A power of two loses a bit of its exponent, which leaves at least half of it.
                let bits = size.to_bits();
                let grain = size - T::from_bits(bits & (bits - 1));
                if size != 0.0 {
                    self.grains[part] = self.grains[part].min(grain);
                }
            }
        }

        pub fn merge(self, other: Self) -> Self {
            Self {
                squares: add_up(self.squares, other.squares),
                lengths: array::from_fn(|p| add_up(self.lengths[p], other.lengths[p])),
                grains: array::from_fn(|p| self.grains[p].min(other.grains[p])),
            }
        }

        /// The records of a whole line of `terms`, scaled to a 2-norm of at most each of `reaches`.
        /// `per_unit` is the factor that gave its magnitudes, or 0 if they are those of zeros.
        pub fn describe(
            self,
            reaches: [f64; CHOICES],
            per_unit: f64,
            terms: usize,
        ) -> (Exponents, Bounds) {
            // Between these, every scale is a normal number and no entry of a product overflows.
            const LIMIT: f64 = two_to(if size_of::<T>() == 4 { 120 } else { 880 });
            let squares = self.squares as f64;
            if !(squares >= 1.0 / LIMIT && squares <= LIMIT && per_unit > 0.0) {
                return blank(squares == 0.0);
            }
            let lengths = self.lengths.map(|length| length as f64);
            let per_norm = 1.0 / squares.sqrt();
            let exponents = reaches.map(|reach| ((reach * per_norm).to_bits() >> 52) as i32 - 1023);
            let steps = exponents.map(|exponent| {
                let spacing = two_to(-exponent);
                self.grains.map(|grain| {
                    if grain as f64 >= spacing {
                        0.0
                    } else {
                        mul_add_up(0.5 * spacing, per_unit, 0.0)
                    }
                })
            });
            // The first choice rounds the most.
            let length = |p: usize| {
                mul_add_up(
                    steps[0][p],
                    terms as f64,
                    mul_add_up(lengths[p], per_unit, 0.0),
                )
            };
            let bounds = Bounds {
                lengths: array::from_fn(|p| narrow_up(length(p))),
                steps: steps.map(|pair| pair.map(|step| narrow_up(step))),
            };
            (exponents.map(|exponent| exponent as i16), bounds)
        }
    }

    /// The records of a line of zeros if it is `fit`, or else of one that spoils its squares.
    pub fn blank(fit: bool) -> (Exponents, Bounds) {
        let length = if fit { 0.0 } else { f32::INFINITY };
        (
            [0; CHOICES],
            Bounds {
                lengths: [length; 2],
                steps: [[0.0; 2]; CHOICES],
            },
        )
    }

    /// Bounds that hold for the lines of `lanes` neighbouring lanes.
    pub fn widest(mut own: Bounds, lanes: usize) -> Bounds {
        let larger = |a: [f32; 2], b: [f32; 2]| [a[0].max(b[0]), a[1].max(b[1])];
        for level in 0..lanes.ilog2() {
            let other = warp::shuffle_xor(own, 1 << level);
            own = Bounds {
                lengths: larger(own.lengths, other.lengths),
                steps: array::from_fn(|choice| larger(own.steps[choice], other.steps[choice])),
            };
        }
        own
    }
}
