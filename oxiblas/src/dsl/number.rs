/// Integers and real numbers. Methods mean what they do in `std`.
#[crate::gpu_module(device_only, track_caller)]
pub mod number {
    /// The primitive integer types.
    pub trait Integer {
        /// The signed and the unsigned type of the same width.
        type Signed;
        type Unsigned;
    }
    impl Integer for i8 {
        type Signed = i8;
        type Unsigned = u8;
    }
    impl Integer for i16 {
        type Signed = i16;
        type Unsigned = u16;
    }
    impl Integer for i32 {
        type Signed = i32;
        type Unsigned = u32;
    }
    impl Integer for i64 {
        type Signed = i64;
        type Unsigned = u64;
    }
    impl Integer for isize {
        type Signed = isize;
        type Unsigned = usize;
    }
    impl Integer for u8 {
        type Signed = i8;
        type Unsigned = u8;
    }
    impl Integer for u16 {
        type Signed = i16;
        type Unsigned = u16;
    }
    impl Integer for u32 {
        type Signed = i32;
        type Unsigned = u32;
    }
    impl Integer for u64 {
        type Signed = i64;
        type Unsigned = u64;
    }
    impl Integer for usize {
        type Signed = isize;
        type Unsigned = usize;
    }

    impl<T: Integer> T {
        pub const BITS: u32 = 8 * size_of::<T>() as u32;
        pub const MIN: T = if !(0 as T) < 0 { 1 << (T::BITS - 1) } else { 0 };
        pub const MAX: T = !T::MIN;

        pub fn min(self, other: T) -> T {
            if other < self { other } else { self }
        }

        pub fn max(self, other: T) -> T {
            if other > self { other } else { self }
        }

        pub fn clamp(self, low: T, high: T) -> T {
            self.max(low).min(high)
        }

        pub fn abs(self) -> T {
            if self < 0 { 0 - self } else { self }
        }

        /// The magnitude, which the unsigned type of the same width always holds.
        pub fn unsigned_abs(self) -> T::Unsigned {
            self.abs() as T::Unsigned
        }

        pub fn abs_diff(self, other: T) -> T::Unsigned {
            (self.max(other) - self.min(other)) as T::Unsigned
        }

        pub fn signum(self) -> T {
            (self > 0) as T - (self < 0) as T
        }

        pub fn div_euclid(self, divisor: T) -> T {
            let below = self % divisor < 0;
            self / divisor - below as T * divisor.signum()
        }

        pub fn rem_euclid(self, divisor: T) -> T {
            let rest = self % divisor;
            if rest < 0 { rest + divisor.abs() } else { rest }
        }

        pub fn wrapping_add(self, other: T) -> T {
            self + other
        }

        pub fn wrapping_add_signed(self, other: T::Signed) -> T {
            self + other as T
        }

        pub fn cmp(&self, other: &T) -> Ordering {
            Ordering((self > other) as i8 - (self < other) as i8)
        }

        pub fn wrapping_sub(self, other: T) -> T {
            self - other
        }

        pub fn wrapping_mul(self, other: T) -> T {
            self * other
        }

        pub fn wrapping_shl(self, amount: u32) -> T {
            self << amount
        }

        pub fn wrapping_shr(self, amount: u32) -> T {
            self >> amount
        }

        pub fn wrapping_neg(self) -> T {
            0 - self
        }

        pub fn saturating_add(self, other: T) -> T {
            if other >= 0 && self > T::MAX - other {
                T::MAX
            } else if other < 0 && self < T::MIN - other {
                T::MIN
            } else {
                self + other
            }
        }

        pub fn saturating_sub(self, other: T) -> T {
            if other >= 0 && self < T::MIN + other {
                T::MIN
            } else if other < 0 && self > T::MAX + other {
                T::MAX
            } else {
                self - other
            }
        }

        pub fn div_ceil(self, divisor: T) -> T {
            let rest = self % divisor;
            self / divisor + (rest != 0 && (rest < 0) == (divisor < 0)) as T
        }

        pub fn next_multiple_of(self, factor: T) -> T {
            self.div_ceil(factor) * factor
        }

        pub fn is_multiple_of(self, factor: T) -> bool {
            if factor == 0 {
                self == 0
            } else {
                self % factor == 0
            }
        }

        pub fn is_power_of_two(self) -> bool {
            self > 0 && self & (self - 1) == 0
        }

        pub fn pow(self, exponent: u32) -> T {
            let (mut result, mut square): (T, T) = (1, self);
            for bit in 0..32 - exponent.leading_zeros() {
                result *= if exponent >> bit & 1 == 1 { square } else { 1 };
                square *= square;
            }
            result
        }
    }

    /// The result of `cmp`. Compare it with `==`, since it cannot be matched.
    pub struct Ordering(i8);

    impl Ordering {
        pub const Less: Self = Self(-1);
        pub const Equal: Self = Self(0);
        pub const Greater: Self = Self(1);

        pub fn is_lt(self) -> bool {
            self.0 < 0
        }

        pub fn is_gt(self) -> bool {
            self.0 > 0
        }
    }

    /// The smaller of two integers, as `std::cmp::min`.
    pub fn min<T: Integer>(a: T, b: T) -> T {
        a.min(b)
    }

    /// The larger.
    pub fn max<T: Integer>(a: T, b: T) -> T {
        a.max(b)
    }

    #[fallback]
    impl<T: Integer> T {
        pub fn default() -> T {
            0
        }

        /// `value as Self`.
        pub fn from<U>(value: U) -> T {
            value as T
        }
    }

    #[fallback]
    impl<T: Real> T {
        pub fn default() -> T {
            0.0
        }

        /// `value as Self`.
        pub fn from<U>(value: U) -> T {
            value as T
        }
    }

    /// `f32` or `f64`. In a generic kernel a literal such as `0.5` is a `T`, and `x as T` converts.
    pub trait Real {
        /// The unsigned integer of the same width.
        type Bits;
        const EPSILON: Self;
        const MAX: Self;
        const MIN_POSITIVE: Self;
        const MANTISSA_DIGITS: u32;
        const MAX_EXP: i32;
    }

    impl Real for f32 {
        type Bits = u32;
        const EPSILON: f32 = 1.1920929e-7;
        const MAX: f32 = 3.4028235e38;
        const MIN_POSITIVE: f32 = 1.1754944e-38;
        const MANTISSA_DIGITS: u32 = 24;
        const MAX_EXP: i32 = 128;
    }

    impl Real for f64 {
        type Bits = u64;
        const EPSILON: f64 = 2.220446049250313e-16;
        const MAX: f64 = 1.7976931348623157e308;
        const MIN_POSITIVE: f64 = 2.2250738585072014e-308;
        const MANTISSA_DIGITS: u32 = 53;
        const MAX_EXP: i32 = 1024;
    }

    impl<T: Real> T {
        pub const ZERO: T = 0.0;
        pub const ONE: T = 1.0;
        pub const MIN: T = -T::MAX;
        pub const INFINITY: T = 1.0 / 0.0;
        pub const NEG_INFINITY: T = -T::INFINITY;
        pub const NAN: T = 0.0 / 0.0;
        pub const PI: T = 3.14159265358979323846;
        pub const TAU: T = 2.0 * T::PI;
        pub const FRAC_PI_2: T = 0.5 * T::PI;
        pub const FRAC_PI_4: T = 0.25 * T::PI;
        pub const FRAC_1_PI: T = 0.5 * T::FRAC_2_PI;
        pub const FRAC_2_PI: T = 0.63661977236758134308;
        pub const SQRT_2: T = 1.41421356237309504880;
        pub const FRAC_1_SQRT_2: T = 0.5 * T::SQRT_2;
        pub const E: T = 2.71828182845904523536;
        pub const LN_2: T = 0.69314718055994530942;
        pub const LN_10: T = 2.30258509299404568402;
        pub const LOG2_E: T = 1.44269504088896340736;

        pub fn zero() -> T {
            0.0
        }

        pub fn one() -> T {
            1.0
        }

        pub fn from_f64(value: f64) -> T {
            value as T
        }

        pub fn from_bits(bits: T::Bits) -> T {
            transmute(bits)
        }

        pub fn to_bits(self) -> T::Bits {
            transmute(self)
        }

        /// `self * a + b`, rounded once.
        pub fn mul_add(self, a: T, b: T) -> T {
            // SAFETY: arithmetic on registers.
            unsafe { ptx!("fma.rn.{self:type} {out}, {self}, {a}, {b};", pure) }
        }

        pub fn sqrt(self) -> T {
            // SAFETY: arithmetic on registers.
            unsafe { ptx!("sqrt.rn.{self:type} {out}, {self};", pure) }
        }

        pub fn recip(self) -> T {
            1.0 / self
        }

        pub fn abs(self) -> T {
            // SAFETY: arithmetic on registers.
            unsafe { ptx!("abs.{self:type} {out}, {self};", pure) }
        }

        pub fn copysign(self, sign: T) -> T {
            // SAFETY: arithmetic on registers.
            unsafe { ptx!("copysign.{self:type} {out}, {sign}, {self};", pure) }
        }

        pub fn min(self, other: T) -> T {
            // SAFETY: arithmetic on registers.
            unsafe { ptx!("min.{self:type} {out}, {self}, {other};", pure) }
        }

        pub fn max(self, other: T) -> T {
            // SAFETY: arithmetic on registers.
            unsafe { ptx!("max.{self:type} {out}, {self}, {other};", pure) }
        }

        pub fn floor(self) -> T {
            // SAFETY: arithmetic on registers.
            unsafe { ptx!("cvt.rmi.{self:type}.{self:type} {out}, {self};", pure) }
        }

        pub fn ceil(self) -> T {
            // SAFETY: arithmetic on registers.
            unsafe { ptx!("cvt.rpi.{self:type}.{self:type} {out}, {self};", pure) }
        }

        pub fn trunc(self) -> T {
            // SAFETY: arithmetic on registers.
            unsafe { ptx!("cvt.rzi.{self:type}.{self:type} {out}, {self};", pure) }
        }

        pub fn round_ties_even(self) -> T {
            // SAFETY: arithmetic on registers.
            unsafe { ptx!("cvt.rni.{self:type}.{self:type} {out}, {self};", pure) }
        }

        /// Ties go away from zero.
        pub fn round(self) -> T {
            // With ½ itself, the sum would round the number just below a tie upwards.
            let almost_half = 0.5 - T::EPSILON / 4.0;
            (self + almost_half.copysign(self)).trunc()
        }

        /// What `%` calls. It is exact, and takes a step for each bit of the quotient.
        pub fn rem(self, divisor: T) -> T {
            let (mut rest, least) = (self.abs(), divisor.abs());
            if !(rest.is_finite() && least > 0.0) {
                return T::NAN;
            }
            let mut step = least;
            while step + step <= rest {
                step += step;
            }
            // Each difference is exact, as `rest` is below twice the step.
            while rest >= least {
                if rest >= step {
                    rest -= step;
                }
                step *= 0.5;
            }
            rest.copysign(self)
        }

        pub fn rem_euclid(self, divisor: T) -> T {
            let rest = self % divisor;
            if rest < 0.0 {
                rest + divisor.abs()
            } else {
                rest
            }
        }

        pub fn to_radians(self) -> T {
            self * (T::PI / 180.0)
        }

        pub fn to_degrees(self) -> T {
            self * 57.2957795130823208767981548141051703
        }

        pub fn fract(self) -> T {
            self - self.trunc()
        }

        pub fn clamp(self, low: T, high: T) -> T {
            if self < low {
                low
            } else if self > high {
                high
            } else {
                self
            }
        }

        pub fn signum(self) -> T {
            if self.is_nan() {
                self
            } else {
                T::ONE.copysign(self)
            }
        }

        pub fn is_sign_negative(self) -> bool {
            self.to_bits() >> (T::Bits::BITS - 1) == 1
        }

        pub fn is_sign_positive(self) -> bool {
            !self.is_sign_negative()
        }

        pub fn partial_cmp(&self, other: &T) -> Option<Ordering> {
            let order = Ordering((self > other) as i8 - (self < other) as i8);
            (!self.is_nan() && !other.is_nan()).then_some(order)
        }

        pub fn total_cmp(&self, other: &T) -> Ordering {
            let key = |x: T| match x.is_sign_negative() {
                true => !x.to_bits(),
                false => x.to_bits() | 1 << (T::Bits::BITS - 1),
            };
            key(*self).cmp(&key(*other))
        }

        pub fn is_nan(self) -> bool {
            self != self
        }

        pub fn is_infinite(self) -> bool {
            self.abs() == T::INFINITY
        }

        pub fn is_finite(self) -> bool {
            self.abs() < T::INFINITY
        }

        /// A power of two that brings the larger of two numbers to where products and quotients of
        /// such numbers neither overflow nor underflow.
        pub fn safe_scale(self, other: T) -> T {
            const WIDE: bool = size_of::<T>() == 8;
            const LIMIT: T = power_of_two(if WIDE { 340 } else { 40 }) as T;
            const SCALE: T = power_of_two(if WIDE { 700 } else { 90 }) as T;
            let size = self.abs().max(other.abs());
            if size > LIMIT {
                1.0 / SCALE
            } else if size < 1.0 / LIMIT {
                SCALE
            } else {
                1.0
            }
        }

        /// `sqrt(self² + other²)` within 2 ulps, with no overflow or underflow on the way.
        pub fn hypot(self, other: T) -> T {
            let scale = self.safe_scale(other);
            let (x, y) = (self * scale, other * scale);
            let length = x.mul_add(x, y * y).sqrt() / scale;
            if self.is_infinite() | other.is_infinite() {
                T::INFINITY
            } else {
                length
            }
        }
    }

    const fn power_of_two(exponent: u64) -> f64 {
        f64::from_bits((1023 + exponent) << 52)
    }
}
