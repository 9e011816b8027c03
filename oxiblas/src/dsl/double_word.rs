/// Numbers of about twice the precision, each the sum of two `f32`s or two `f64`s.
#[crate::gpu_module(device_only, track_caller)]
pub mod double_word {
    /// `high + low`, where `low` is a few ulps of `high` at most. It means nothing if `high` is not finite.
    pub struct DoubleWord<T> {
        pub high: T,
        pub low: T,
    }

    impl<T: Real> DoubleWord<T> {
        pub const fn new(high: T, low: T) -> Self {
            Self { high, low }
        }

        /// The nearest to the sum of two `f64`s.
        pub const fn nearest(high: f64, low: f64) -> Self {
            Self::new(high as T, (high - high as T as f64 + low) as T)
        }

        /// `a + b`, exactly.
        pub fn sum(a: T, b: T) -> Self {
            let high = a + b;
            let from_b = high - a;
            Self::new(high, (a - (high - from_b)) + (b - from_b))
        }

        /// `a * b`, exactly but for underflow.
        pub fn product(a: T, b: T) -> Self {
            Self::new(a * b, a.mul_add(b, -(a * b)))
        }

        /// The error is small beside the operands, and so not where they cancel.
        pub fn add(self, other: Self) -> Self {
            let Self { high, low } = Self::sum(self.high, other.high);
            Self::sum(high, low + (self.low + other.low))
        }

        pub fn neg(self) -> Self {
            Self::new(-self.high, -self.low)
        }

        pub fn sub(self, other: Self) -> Self {
            self + -other
        }

        pub fn mul(self, other: Self) -> Self {
            let Self { high, low } = Self::product(self.high, other.high);
            let crossed = self
                .high
                .mul_add(other.low, self.low.mul_add(other.high, low));
            Self::new(high, crossed)
        }

        pub fn div(self, divisor: Self) -> Self {
            let inverse = divisor.high.recip();
            let high = self.high * inverse;
            let rest = (-high).mul_add(divisor.high, self.high) + self.low;
            Self::new(high, (-high).mul_add(divisor.low, rest) * inverse)
        }
    }
}
