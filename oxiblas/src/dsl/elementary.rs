use super::circular_file::circular;
use super::double_word;
use super::exponential_file::exponential;

/// Elementary functions of real and complex numbers, under the names of `std` and num-complex.
///
/// They are within 4 ulps over the whole range, and give the same bits on every card and on the
/// simulator. Infinities, NaNs and signed zeros are treated as in C. `docs/math.md` has each
/// function's measured error. The `fast_` forms are the hardware's approximations.
#[crate::gpu_module(device_only, track_caller, uses(circular, double_word, exponential))]
pub mod elementary {
    impl<T: Real> T {
        pub fn sin(self) -> T {
            self.sin_cos().0
        }

        pub fn cos(self) -> T {
            self.sin_cos().1
        }

        /// Both for the price of one.
        pub fn sin_cos(self) -> (T, T) {
            Angle::of_radians(self).sin_cos()
        }

        /// Those of π times `self`: cheaper, and exact at multiples of ½, where a zero has either sign.
        pub fn sin_cos_pi(self) -> (T, T) {
            Angle::of_half_turns(self).sin_cos()
        }

        pub fn tan(self) -> T {
            let (sin, cos) = self.sin_cos();
            sin / cos
        }

        pub fn asin(self) -> T {
            self.atan2((-self).mul_add(self, 1.0).sqrt())
        }

        pub fn acos(self) -> T {
            (-self).mul_add(self, 1.0).sqrt().atan2(self)
        }

        /// The angle of the point (`x`, `self`), from -π to π.
        pub fn atan2(self, x: T) -> T {
            angle_of(x, self)
        }

        pub fn atan(self) -> T {
            self.atan2(1.0)
        }

        pub fn exp(self) -> T {
            Exponential::of(DoubleWord::new(self, 0.0)).times(1.0)
        }

        pub fn ln(self) -> T {
            or_special(Logarithm::of(self).value(), self)
        }

        pub fn exp2(self) -> T {
            Exponential::binary(self).times(1.0)
        }

        pub fn log2(self) -> T {
            or_special(Logarithm::of(self).binary_and_decimal()[0], self)
        }

        pub fn log10(self) -> T {
            or_special(Logarithm::of(self).binary_and_decimal()[1], self)
        }

        pub fn sinh(self) -> T {
            sinh_cosh(self).0
        }

        pub fn cosh(self) -> T {
            sinh_cosh(self).1
        }

        pub fn tanh(self) -> T {
            if self.abs() < 1.0 {
                let (sinh, cosh) = sinh_cosh(self);
                return sinh / cosh;
            }
            (1.0 - 2.0 / ((2.0 * self.abs()).exp() + 1.0)).copysign(self)
        }

        pub fn powf(self, power: T) -> T {
            let DoubleWord { high, low } = Logarithm::of(self.abs()).precise();
            let logarithm = DoubleWord::new(or_special(high, self.abs()), low);
            let size = Exponential::of(logarithm * DoubleWord::new(power, 0.0)).times(1.0);
            let is_whole = power == power.trunc();
            let is_odd = is_whole & (0.5 * power != (0.5 * power).trunc());
            if (power == 0.0) | (self == 1.0) | (self == -1.0) & power.is_infinite() {
                1.0
            } else if (self < 0.0) & self.is_finite() & !is_whole {
                T::NAN
            } else if is_odd {
                size.copysign(self)
            } else {
                size
            }
        }

        /// By repeated squaring, as in `std`: the error grows with `n`, unlike that of `powf`.
        pub fn powi(self, n: i32) -> T {
            let power = by_squaring(self, n, 1.0, |a, b| a * b);
            if n < 0 { power.recip() } else { power }
        }
    }

    /// `base` to the magnitude of `n`.
    fn by_squaring<T>(mut base: T, n: i32, one: T, times: impl Fn(T, T) -> T) -> T {
        let (n, mut power) = (n.unsigned_abs(), one);
        for bit in 0..32 - n.leading_zeros() {
            if n >> bit & 1 == 1 {
                power = times(power, base);
            }
            base = times(base, base);
        }
        power
    }

    impl<T: Real> Complex<T> {
        /// e^(i·phase).
        pub fn cis(phase: T) -> Self {
            let (sin, cos) = phase.sin_cos();
            Self::new(cos, sin)
        }

        /// e^(iπ·half_turns), such as a root of unity.
        pub fn cis_pi(half_turns: T) -> Self {
            let (sin, cos) = half_turns.sin_cos_pi();
            Self::new(cos, sin)
        }

        pub fn from_polar(norm: T, arg: T) -> Self {
            Self::cis(arg).scale(norm)
        }

        pub fn to_polar(self) -> (T, T) {
            (self.norm(), self.arg())
        }

        /// From -π to π.
        pub fn arg(self) -> T {
            self.im.atan2(self.re)
        }

        /// A part overflows only if it is out of range itself.
        pub fn exp(self) -> Self {
            let Self { re, im } = self;
            if re.is_infinite() & !im.is_finite() {
                return if re < 0.0 {
                    Self::ZERO
                } else {
                    Self::new(re, T::NAN)
                };
            }
            let (size, (sin, cos)) = (Exponential::of(DoubleWord::new(re, 0.0)), im.sin_cos());
            Self::new(
                size.times(cos),
                if im == 0.0 { im } else { size.times(sin) },
            )
        }

        /// The principal value, whose imaginary part is `arg`.
        pub fn ln(self) -> Self {
            Self::new(ln_hypot(self.re, self.im), self.arg())
        }

        /// The principal value. On the negative axis, the sign of the zero chooses the side.
        pub fn sqrt(self) -> Self {
            let Self { re, im } = self;
            let scale = re.safe_scale(im);
            let mean = 0.5 * ((re * scale).abs() + self.scale(scale).norm());
            let large = mean.sqrt() / scale.sqrt();
            let small = if large == 0.0 {
                0.0
            } else {
                im.abs() / (2.0 * large)
            };
            if im.is_infinite() {
                Self::new(T::INFINITY, im)
            } else if re < 0.0 {
                Self::new(small, large.copysign(im))
            } else {
                Self::new(large, small.copysign(im))
            }
        }

        /// Beyond squares it works in double words, so the error does not grow with `n`.
        pub fn powi(self, n: i32) -> Self {
            match n {
                0 => return Self::ONE,
                1 => return self,
                2 => return self * self,
                _ => {}
            }
            let widen = |z: Self, low: Self| {
                Complex::new(DoubleWord::new(z.re, low.re), DoubleWord::new(z.im, low.im))
            };
            let narrow = |z: Complex<DoubleWord<T>>| Self::new(z.re.high, z.im.high);
            let times = |a: Complex<DoubleWord<T>>, b: Complex<DoubleWord<T>>| {
                Complex::new(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re)
            };
            let (one, mut base) = (widen(Self::ONE, Self::ZERO), widen(self, Self::ZERO));
            if n < 0 {
                // One Newton step gives the inverse its low words.
                let inverse = self.inv();
                let residual = one - times(base, widen(inverse, Self::ZERO));
                base = widen(inverse, inverse * narrow(residual));
            }
            narrow(by_squaring(base, n, one, times))
        }
    }

    impl f32 {
        /// Within 2⁻²⁰ of the truth from -π to π, and less accurate the further beyond.
        pub fn fast_sin(self) -> f32 {
            // SAFETY: arithmetic on registers.
            unsafe { ptx!("sin.approx.f32 {out}, {self};", pure) }
        }

        /// As `fast_sin`.
        pub fn fast_cos(self) -> f32 {
            // SAFETY: arithmetic on registers.
            unsafe { ptx!("cos.approx.f32 {out}, {self};", pure) }
        }

        /// Within 3 + 1.5·|x| ulps.
        pub fn fast_exp(self) -> f32 {
            let exponent = self * f32::LOG2_E;
            // SAFETY: arithmetic on registers.
            unsafe { ptx!("ex2.approx.f32 {out}, {exponent};", pure) }
        }

        /// Within 2⁻²¹ of the truth from ½ to 2, and within 4 ulps elsewhere.
        pub fn fast_ln(self) -> f32 {
            // SAFETY: arithmetic on registers.
            let binary: f32 = unsafe { ptx!("lg2.approx.f32 {out}, {self};", pure) };
            binary * f32::LN_2
        }

        /// Within 2 ulps.
        pub fn fast_sqrt(self) -> f32 {
            // SAFETY: arithmetic on registers.
            unsafe { ptx!("sqrt.approx.f32 {out}, {self};", pure) }
        }

        /// 1 / √x, within 3 ulps.
        pub fn fast_rsqrt(self) -> f32 {
            // SAFETY: arithmetic on registers.
            unsafe { ptx!("rsqrt.approx.f32 {out}, {self};", pure) }
        }

        /// Within 2 ulps.
        pub fn fast_recip(self) -> f32 {
            // SAFETY: arithmetic on registers.
            unsafe { ptx!("rcp.approx.f32 {out}, {self};", pure) }
        }
    }

    impl Complex32 {
        /// From `fast_cos` and `fast_sin`.
        pub fn fast_cis(phase: f32) -> Self {
            Self::new(phase.fast_cos(), phase.fast_sin())
        }
    }
}
