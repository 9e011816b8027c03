/// Division by a number that the host knows.
#[crate::gpu_module(track_caller)]
pub mod divisor {
    /// A divisor with its reciprocal. `/` on 64 bits takes a kernel five times the instructions.
    #[derive(Clone, Copy, Debug)]
    pub struct Divisor {
        value: usize,
        reciprocal: usize,
    }

    impl Divisor {
        /// Prepares to divide by `value`, which is not 0.
        pub const fn new(value: usize) -> Self {
            Self {
                value,
                reciprocal: usize::MAX / value,
            }
        }

        /// The number that it divides by.
        pub const fn get(self) -> usize {
            self.value
        }

        /// The quotient and the remainder of any `n`.
        pub fn divide(self, n: usize) -> (usize, usize) {
            let reciprocal = self.reciprocal;
            // SAFETY: arithmetic on registers.
            let estimate: usize = unsafe { ptx!("mul.hi.u64 {out}, {n}, {reciprocal};", pure) };
            let rest = n - estimate * self.value;
            // The reciprocal was rounded down, by too little to lose more than 1.
            if rest >= self.value {
                (estimate + 1, rest - self.value)
            } else {
                (estimate, rest)
            }
        }
    }
}
