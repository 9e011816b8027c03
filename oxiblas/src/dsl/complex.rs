/// Complex numbers, under num-complex's names.
///
/// `a * b` is two multiplications and two FMAs: `re = fma(-a.im, b.im, a.re * b.re)` and
/// `im = fma(a.im, b.re, a.re * b.im)`. Written inside a sum, as in `c + a * b` or `c -= a * b`,
/// it is the four FMAs of `mul_add`.
#[crate::gpu_module(device_only, track_caller)]
pub mod complex {
    /// The host's `Complex`.
    pub struct Complex<T> {
        pub re: T,
        pub im: T,
    }

    pub type Complex32 = Complex<f32>;
    pub type Complex64 = Complex<f64>;

    impl<T> Complex<T> {
        pub const fn new(re: T, im: T) -> Self {
            Self { re, im }
        }

        pub fn conj(self) -> Self {
            Self::new(self.re, -self.im)
        }

        /// The conjugate where `conjugate` holds.
        pub fn conj_if(self, conjugate: bool) -> Self {
            if conjugate { self.conj() } else { self }
        }

        pub fn add(self, other: Self) -> Self {
            Self::new(self.re + other.re, self.im + other.im)
        }

        pub fn sub(self, other: Self) -> Self {
            Self::new(self.re - other.re, self.im - other.im)
        }

        pub fn neg(self) -> Self {
            Self::new(-self.re, -self.im)
        }

        pub fn scale(self, factor: T) -> Self {
            Self::new(self.re * factor, self.im * factor)
        }

        pub fn unscale(self, divisor: T) -> Self {
            Self::new(self.re / divisor, self.im / divisor)
        }

        /// `re² + im²`, with each square rounded.
        pub fn norm_sqr(self) -> T {
            self.re * self.re + self.im * self.im
        }
    }

    impl<T: Real> Complex<T> {
        pub const ZERO: Self = Self::new(0.0, 0.0);
        pub const ONE: Self = Self::new(1.0, 0.0);
        pub const I: Self = Self::new(0.0, 1.0);

        pub fn zero() -> Self {
            Self::ZERO
        }

        pub fn one() -> Self {
            Self::ONE
        }

        pub fn i() -> Self {
            Self::I
        }

        /// The same number in another precision.
        pub fn cast<U: Real>(self) -> Complex<U> {
            Complex::new(self.re as U, self.im as U)
        }

        pub fn mul(self, other: Self) -> Self {
            let first = other.scale(self.re);
            Self::new(
                (-self.im).mul_add(other.im, first.re),
                self.im.mul_add(other.re, first.im),
            )
        }

        /// `self * other + sum`: the terms with `self.re` are added first, then those with `self.im`.
        pub fn mul_add(self, other: Self, sum: Self) -> Self {
            let Complex { re, im } = self;
            Self::new(
                (-im).mul_add(other.im, re.mul_add(other.re, sum.re)),
                im.mul_add(other.re, re.mul_add(other.im, sum.im)),
            )
        }

        /// What `self + a * b` calls.
        pub fn plus_product(self, a: Self, b: Self) -> Self {
            a.mul_add(b, self)
        }

        /// What `self - a * b` calls.
        pub fn minus_product(self, a: Self, b: Self) -> Self {
            (-a).mul_add(b, self)
        }

        /// What `self * b + c` calls.
        pub fn product_plus(self, b: Self, c: Self) -> Self {
            self.mul_add(b, c)
        }

        /// What `self * b - c` calls.
        pub fn product_minus(self, b: Self, c: Self) -> Self {
            self.mul_add(b, -c)
        }

        /// Both sides are scaled first, so only a result out of range overflows or underflows.
        pub fn div(self, divisor: Self) -> Self {
            let (top, bottom) = (
                self.re.safe_scale(self.im),
                divisor.re.safe_scale(divisor.im),
            );
            let (a, b) = (self.scale(top), divisor.scale(bottom));
            // Unfused, so that terms which cancel do so exactly.
            let product = Self::new(a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im);
            let quotient = product.unscale(b.norm_sqr());
            if top == bottom {
                quotient
            } else {
                quotient.scale(bottom).scale(1.0 / top)
            }
        }

        pub fn inv(self) -> Self {
            Self::ONE / self
        }

        /// The magnitude, with no overflow or underflow on the way.
        pub fn norm(self) -> T {
            self.re.hypot(self.im)
        }

        pub fn l1_norm(self) -> T {
            self.re.abs() + self.im.abs()
        }

        pub fn is_nan(self) -> bool {
            self.re.is_nan() | self.im.is_nan()
        }

        pub fn is_finite(self) -> bool {
            self.re.is_finite() & self.im.is_finite()
        }
    }

    #[fallback]
    impl<T: Real> Complex<T> {
        pub fn default() -> Self {
            Self::ZERO
        }

        pub fn from(re: T) -> Self {
            Self::new(re, 0.0)
        }
    }

    impl<T: Real> Add<T> for Complex<T> {
        fn add(self, other: T) -> Self {
            Self::new(self.re + other, self.im)
        }
    }

    impl<T: Real> Sub<T> for Complex<T> {
        fn sub(self, other: T) -> Self {
            Self::new(self.re - other, self.im)
        }
    }

    impl<T: Real> Mul<T> for Complex<T> {
        fn mul(self, factor: T) -> Self {
            self.scale(factor)
        }
    }

    impl<T: Real> Div<T> for Complex<T> {
        fn div(self, divisor: T) -> Self {
            self.unscale(divisor)
        }
    }

    impl<T: Real> Add<Complex<T>> for T {
        fn add(self, other: Complex<T>) -> Complex<T> {
            other + self
        }
    }

    impl<T: Real> Sub<Complex<T>> for T {
        fn sub(self, other: Complex<T>) -> Complex<T> {
            Complex::new(self - other.re, 0.0 - other.im)
        }
    }

    impl<T: Real> Mul<Complex<T>> for T {
        fn mul(self, other: Complex<T>) -> Complex<T> {
            other.scale(self)
        }
    }

    impl<T: Real> Div<Complex<T>> for T {
        fn div(self, other: Complex<T>) -> Complex<T> {
            Complex::new(self, 0.0) / other
        }
    }

    /// The host's `ComplexTransform`.
    pub enum ComplexTransform {
        None,
        Conjugate,
    }

    impl ComplexTransform {
        /// `z`, or its conjugate.
        pub fn apply<T>(self, z: Complex<T>) -> Complex<T> {
            z.conj_if(self == Self::Conjugate)
        }
    }
}
