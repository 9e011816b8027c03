/// Integers as bits. Methods mean what they do in `std`.
#[crate::gpu_module(device_only, track_caller)]
pub mod bits {
    impl<T: Integer> T {
        /// The bits without sign extension.
        fn widened(self) -> u64 {
            self as u64 & u64::MAX >> (64 - T::BITS)
        }

        pub fn count_ones(self) -> u32 {
            let bits = self.widened();
            if is_constant(bits) {
                let mut count = 0;
                #[unroll]
                for bit in 0..64 {
                    count += (bits >> bit & 1) as u32;
                }
                return count;
            }
            // SAFETY: arithmetic on registers.
            unsafe { ptx!("popc.b64 {out}, {bits};", pure) }
        }

        pub fn leading_zeros(self) -> u32 {
            let mut bits = self.widened();
            if is_constant(bits) {
                for shift in [1, 2, 4, 8, 16, 32] {
                    bits |= bits >> shift;
                }
                return T::BITS - bits.count_ones();
            }
            // SAFETY: arithmetic on registers.
            let zeros: u32 = unsafe { ptx!("clz.b64 {out}, {bits};", pure) };
            zeros - (64 - T::BITS)
        }

        pub fn trailing_zeros(self) -> u32 {
            (!self & (self - 1)).count_ones()
        }

        pub fn ilog2(self) -> u32 {
            assert!(self > 0, "`ilog2` needs a positive number");
            T::BITS - 1 - self.leading_zeros()
        }

        pub fn count_zeros(self) -> u32 {
            (!self).count_ones()
        }

        pub fn leading_ones(self) -> u32 {
            (!self).leading_zeros()
        }

        pub fn trailing_ones(self) -> u32 {
            (!self).trailing_zeros()
        }

        pub fn next_power_of_two(self) -> T {
            let below = self.max(1) - 1;
            if below == 0 {
                1
            } else {
                (T::MAX >> below.leading_zeros()) + 1
            }
        }

        pub fn rotate_left(self, amount: u32) -> T {
            let bits = self as T::Unsigned;
            (bits.wrapping_shl(amount) | bits.wrapping_shr(amount.wrapping_neg())) as T
        }

        pub fn rotate_right(self, amount: u32) -> T {
            self.rotate_left(amount.wrapping_neg())
        }

        pub fn reverse_bits(self) -> T {
            let bits = self.widened();
            let mut reversed: u64 = 0;
            if is_constant(bits) {
                #[unroll]
                for bit in 0..64 {
                    reversed |= (bits >> bit & 1) << (63 - bit);
                }
            } else {
                // SAFETY: arithmetic on registers.
                reversed = unsafe { ptx!("brev.b64 {out}, {bits};", pure) };
            }
            (reversed >> (64 - T::BITS)) as T
        }

        pub fn swap_bytes(self) -> T {
            let mut swapped: u64 = 0;
            for byte in 0..size_of::<T>() {
                swapped = swapped << 8 | self.widened() >> (8 * byte) & 0xff;
            }
            swapped as T
        }

        /// The low and the high half of `self * factor + carry`.
        pub fn carrying_mul(self, factor: T, carry: T) -> (T, T) {
            const { assert!(T::MIN == 0, "`carrying_mul` is for unsigned integers") };
            let (a, b) = (self as u64, factor as u64);
            let low = a * b + carry as u64;
            if T::BITS < 64 {
                return (low as T, (low >> (T::BITS % 64)) as T);
            }
            // SAFETY: arithmetic on registers.
            let high: u64 = unsafe { ptx!("mul.hi.u64 {out}, {a}, {b};", pure) };
            (low as T, (high + (low < carry as u64) as u64) as T)
        }
    }
}
