use super::double_word;
use super::series_file::series;

/// What exponentials, logarithms and powers are made of.
#[crate::gpu_module(device_only, track_caller, uses(double_word, series))]
pub mod exponential {
    impl<T: Real> DoubleWord<T> {
        const LN_2: Self = Self::nearest(0.6931471805599453, 2.3190468138462996e-17);
        const LOG2_E: Self = Self::nearest(1.4426950408889634, 2.0355273740931033e-17);
        const LOG10_E: Self = Self::nearest(0.4342944819032518, 1.098319650216765e-17);
        const TWO_THIRDS: Self = Self::nearest(0.6666666666666666, 3.700743415417188e-17);
    }

    /// 2ⁿ, which must be a normal number.
    fn power_of_two<T: Real>(n: i32) -> T {
        T::from_bits(((n + T::MAX_EXP - 1) as T::Bits) << (T::MANTISSA_DIGITS - 1))
    }

    /// eˣ as `fraction * 2^exponent`, which has a wider range than a `T`.
    pub struct Exponential<T> {
        fraction: T,
        exponent: i32,
    }

    impl<T: Real> Exponential<T> {
        pub fn of(x: DoubleWord<T>) -> Self {
            // Beyond it, the product with any number is 0 or infinite.
            let limit = 2.0 * (T::MAX_EXP - 1) as T;
            let clamped = DoubleWord::new(limit.copysign(x.high), 0.0);
            let x = if x.high.abs() > limit { clamped } else { x };
            let (exponent, ln_2) = (
                (x.high * T::LOG2_E).round_ties_even(),
                DoubleWord::<T>::LN_2,
            );
            let rest = exponent.mul_add(-ln_2.high, x.high) + exponent.mul_add(-ln_2.low, x.low);
            Self {
                fraction: over_factorials(rest, 0, 1, by_precision::<T>(8, 14)),
                exponent: exponent as i32,
            }
        }

        /// 2ˣ.
        pub fn binary(x: T) -> Self {
            Self::of(DoubleWord::LN_2 * DoubleWord::new(x, 0.0))
        }

        /// The power of two is applied in three steps, each of which is in range.
        pub fn times(self, factor: T) -> T {
            // A subnormal product would lose digits that the exponent brings back into range.
            let is_tiny = (factor.abs() < power_of_two(-64)) & (self.exponent >= 0);
            let shift = if is_tiny { 64 } else { 0 };
            let exponent = self.exponent - shift;
            let (step, last) = (power_of_two::<T>(exponent / 3), exponent - exponent / 3 * 2);
            factor * power_of_two(shift) * self.fraction * step * step * power_of_two(last)
        }
    }

    /// A positive number as `fraction * 2^exponent`, with the fraction between √½ and √2.
    pub struct Logarithm<T> {
        fraction: T,
        exponent: i32,
    }

    impl<T: Real> Logarithm<T> {
        pub fn of(x: T) -> Self {
            let shift = if x < T::MIN_POSITIVE { 64 } else { 0 };
            let bits = (x * power_of_two(shift)).to_bits();
            let offset = T::ONE.to_bits() - T::FRAC_1_SQRT_2.to_bits();
            let biased = (bits + offset) >> (T::MANTISSA_DIGITS - 1);
            let power = biased << (T::MANTISSA_DIGITS - 1);
            Self {
                fraction: T::from_bits(bits - power + T::ONE.to_bits()),
                exponent: biased as i32 - (T::MAX_EXP - 1) - shift,
            }
        }

        /// Of this number over the square of a power of two.
        pub fn over_square(self, power: T) -> Self {
            let exponent = self.exponent - 2 * Self::of(power).exponent;
            Self { exponent, ..self }
        }

        /// With s = (fraction - 1) / (fraction + 1), the fraction's logarithm is 2·atanh(s).
        pub fn value(self) -> T {
            let (excess, ln_2) = (self.fraction - 1.0, DoubleWord::<T>::LN_2);
            let s = excess / (self.fraction + 1.0);
            let tail = s * s * over_odd_numbers(s * s, 3, by_precision::<T>(4, 10));
            // 2s is excess - s·excess, which leaves the rounding of s to the smaller term.
            let (small, exponent) = (s * tail.mul_add(2.0, -excess), self.exponent as T);
            exponent.mul_add(ln_2.high, exponent.mul_add(ln_2.low, small) + excess)
        }

        /// To the base 2 and to the base 10. At powers of the base they are exact.
        pub fn binary_and_decimal(self) -> [T; 2] {
            let natural = self.precise();
            [DoubleWord::LOG2_E, DoubleWord::LOG10_E].map(|factor: DoubleWord<T>| {
                let DoubleWord { high, low } = natural * factor;
                high + low
            })
        }

        /// The natural one, with the ten or so further bits that a power needs.
        pub fn precise(self) -> DoubleWord<T> {
            let word = |x: T| DoubleWord::new(x, 0.0);
            let s = word(self.fraction - 1.0) / DoubleWord::sum(self.fraction, 1.0);
            let square = s * s;
            let tail = over_odd_numbers(square.high, 5, by_precision::<T>(4, 10));
            let factor = DoubleWord::TWO_THIRDS + square * word(2.0 * tail);
            DoubleWord::LN_2 * word(self.exponent as T) + s * (word(2.0) + square * factor)
        }
    }

    /// `logarithm` if `x` is positive and finite, and else what the logarithm of `x` is.
    pub fn or_special<T: Real>(logarithm: T, x: T) -> T {
        if x == 0.0 {
            T::NEG_INFINITY
        } else if x < 0.0 {
            T::NAN
        } else if x.is_finite() {
            logarithm
        } else {
            x
        }
    }

    /// sinh x and cosh x.
    pub fn sinh_cosh<T: Real>(x: T) -> (T, T) {
        // Below 1, the difference of two exponentials would lose digits.
        if x.abs() < 1.0 {
            let (square, terms) = (x * x, const { by_precision::<T>(5, 9) });
            let odd = square * over_factorials(square, 3, 2, terms);
            let cosh = square.mul_add(over_factorials(square, 2, 2, terms), 1.0);
            return (x.mul_add(odd, x), cosh);
        }
        let half = Exponential::of(DoubleWord::new(x.abs(), 0.0)).times(0.5);
        ((half - 0.25 / half).copysign(x), half + 0.25 / half)
    }

    /// ln √(x² + y²), accurate also near the unit circle.
    pub fn ln_hypot<T: Real>(x: T, y: T) -> T {
        let scale = x.safe_scale(y);
        let [a, b] = [x * scale, y * scale].map(|part| DoubleWord::product(part, part));
        // The sum of squares is exactly these four numbers.
        let (large, small) = (
            DoubleWord::sum(a.high, b.high),
            DoubleWord::sum(a.low, b.low),
        );
        let middle = DoubleWord::sum(large.low, small.high);
        let (mut square, mut rest) = (large.high, middle.high);
        if (square - 1.0).abs() < 0.5 {
            let excess = (square - 1.0 + rest) + (middle.low + small.low);
            square = 1.0 + excess;
            rest = excess - (square - 1.0);
        }
        let logarithm = Logarithm::of(square).over_square(scale).value() + rest / square;
        match x.is_infinite() | y.is_infinite() {
            true => T::INFINITY,
            false => or_special(0.5 * logarithm, large.high),
        }
    }
}
