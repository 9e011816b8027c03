/// Integers and real numbers. Methods mean what they do in `std`.
#[crate::gpu_module(device_only, track_caller)]
pub mod number {
    /// The primitive integer types.
    pub trait Integer {}
    impl Integer for i8 {}
    impl Integer for i16 {}
    impl Integer for i32 {}
    impl Integer for i64 {}
    impl Integer for isize {}
    impl Integer for u8 {}
    impl Integer for u16 {}
    impl Integer for u32 {}
    impl Integer for u64 {}
    impl Integer for usize {}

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

        pub fn wrapping_add(self, other: T) -> T {
            self + other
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
    }

    /// `f32` or `f64`. In a generic kernel a literal such as `0.5` is a `T`, and `x as T` converts.
    pub trait Real {
        /// The unsigned integer of the same width.
        type Bits;
        const EPSILON: Self;
        const MAX: Self;
        const MIN_POSITIVE: Self;
    }

    impl Real for f32 {
        type Bits = u32;
        const EPSILON: f32 = 1.1920929e-7;
        const MAX: f32 = 3.4028235e38;
        const MIN_POSITIVE: f32 = 1.1754944e-38;
    }

    impl Real for f64 {
        type Bits = u64;
        const EPSILON: f64 = 2.220446049250313e-16;
        const MAX: f64 = 1.7976931348623157e308;
        const MIN_POSITIVE: f64 = 2.2250738585072014e-308;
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

    /// A 16-bit float with `FRACTION` bits after the point. Arithmetic is done in `f32`, and
    /// rounded once more.
    pub struct Half<const FRACTION: u32>(u16);
    /// IEEE half precision.
    pub type f16 = Half<10>;
    /// The upper half of an `f32`.
    pub type bf16 = Half<7>;

    impl f16 {
        pub fn from_f32(value: f32) -> Self {
            // SAFETY: arithmetic on registers, and the result has 16 bits.
            Half(unsafe {
                ptx!(
                    ".reg .b16 h;",
                    "cvt.rn.f16.f32 h, {value};",
                    "cvt.u32.u16 {out}, h;",
                    pure
                )
            })
        }

        pub fn to_f32(self) -> f32 {
            // SAFETY: arithmetic on registers.
            unsafe {
                ptx!(
                    ".reg .b16 h;",
                    "cvt.u16.u32 h, {self.0};",
                    "cvt.f32.f16 {out}, h;",
                    pure
                )
            }
        }
    }

    impl bf16 {
        /// Rounds with integers, since the instruction for it needs sm_80.
        pub fn from_f32(value: f32) -> Self {
            let bits = value.to_bits();
            let rounded = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
            Half(if value.is_nan() {
                0x7fff
            } else {
                rounded as u16
            })
        }

        pub fn to_f32(self) -> f32 {
            f32::from_bits((self.0 as u32) << 16)
        }
    }

    impl<const FRACTION: u32> Half<FRACTION> {
        pub const ZERO: Self = Half(0);
        pub const ONE: Self = Half(0x3fff >> FRACTION << FRACTION);

        pub fn from_bits(bits: u16) -> Self {
            Half(bits)
        }

        pub fn to_bits(self) -> u16 {
            self.0
        }

        pub fn add(self, other: Self) -> Self {
            Self::from_f32(self.to_f32() + other.to_f32())
        }

        pub fn sub(self, other: Self) -> Self {
            Self::from_f32(self.to_f32() - other.to_f32())
        }

        pub fn mul(self, other: Self) -> Self {
            Self::from_f32(self.to_f32() * other.to_f32())
        }

        pub fn div(self, other: Self) -> Self {
            Self::from_f32(self.to_f32() / other.to_f32())
        }

        pub fn neg(self) -> Self {
            Half(self.0 ^ 0x8000)
        }

        pub fn eq(&self, other: &Self) -> bool {
            self.to_f32() == other.to_f32()
        }

        pub fn lt(self, other: Self) -> bool {
            self.to_f32() < other.to_f32()
        }

        pub fn le(self, other: Self) -> bool {
            self.to_f32() <= other.to_f32()
        }

        pub fn gt(self, other: Self) -> bool {
            other < self
        }

        pub fn ge(self, other: Self) -> bool {
            other <= self
        }
    }
}
