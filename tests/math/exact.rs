//! The functions in 256 bits, and errors in ulps against them.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Neg, Sub};

use astro_float::{BigFloat, Consts, RoundingMode};
use oxiblas::Real;

use crate::kernel::Function;

const BITS: usize = 256;
const ROUNDING: RoundingMode = RoundingMode::ToEven;

thread_local! {
    static CONSTANTS: RefCell<Consts> = RefCell::new(Consts::new().expect("there is memory"));
}

#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub struct Exact(BigFloat);

macro_rules! operators {
    ($($Trait:ident $method:ident),*) => {$(
        impl $Trait for &Exact {
            type Output = Exact;

            fn $method(self, other: Self) -> Exact {
                Exact(self.0.$method(&other.0, BITS, ROUNDING))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl Neg for &Exact {
    type Output = Exact;

    fn neg(self) -> Exact {
        Exact(BigFloat::neg(&self.0))
    }
}

impl Exact {
    fn of<T: Real>(x: T) -> Self {
        let (digits, exponent, sign) = x.integer_decode();
        Self(BigFloat::from_i64(i64::from(sign) * digits as i64, BITS)).shifted(exponent.into())
    }

    /// Times 2^`places`.
    fn shifted(mut self, places: i32) -> Self {
        if let Some(exponent) = self.0.exponent().filter(|_| !self.0.is_zero()) {
            self.0.set_exponent(exponent + places);
        }
        self
    }

    fn apply(&self, f: fn(&BigFloat, usize, RoundingMode, &mut Consts) -> BigFloat) -> Self {
        Self(CONSTANTS.with_borrow_mut(|constants| f(&self.0, BITS, ROUNDING, constants)))
    }

    fn pi() -> Self {
        Self(CONSTANTS.with_borrow_mut(|constants| constants.pi(BITS, ROUNDING)))
    }

    fn abs(&self) -> Self {
        Self(self.0.abs())
    }

    fn sqrt(&self) -> Self {
        Self(self.0.sqrt(BITS, ROUNDING))
    }

    fn hypot(&self, other: &Self) -> Self {
        (&(self * self) + &(other * other)).sqrt()
    }

    fn sin_cos(&self) -> [Self; 2] {
        [self.apply(BigFloat::sin), self.apply(BigFloat::cos)]
    }

    fn atan2(&self, x: &Self) -> Self {
        let angle = (self / x).apply(BigFloat::atan);
        match (x.0.is_negative(), self.0.is_negative()) {
            (false, _) => angle,
            (true, false) => &angle + &Self::pi(),
            (true, true) => &angle - &Self::pi(),
        }
    }

    fn nearest(&self) -> f64 {
        match (self.0.mantissa_digits(), self.0.exponent()) {
            _ if self.0.is_zero() => 0.0,
            (Some([.., top]), Some(exponent)) => *top as f64 * 2f64.powi(exponent - 64),
            _ => f64::NAN,
        }
    }

    pub fn distance(&self, found: f32) -> f64 {
        (&Self::of(found) - self).abs().nearest()
    }

    /// How far `found` is from this, in the spacing of `T`s near `size`. Infinity stands for all
    /// that is out of range.
    fn ulps<T: Real>(&self, found: T, size: &Self) -> f64 {
        let found = match found.is_finite() {
            true => Self::of(found),
            false if found.is_nan() => return f64::INFINITY,
            false => {
                let end = Self::of(T::max_value().copysign(found));
                if self / &end > Self::of(1.0) {
                    self.clone()
                } else {
                    end
                }
            }
        };
        let normal = Self::of(T::min_positive_value());
        let size = if size.abs() < normal { &normal } else { size };
        let binade = size.0.exponent().expect("the reference is finite") - 1;
        (&found - self).abs().shifted(-binade).nearest() / T::epsilon().into_f64()
    }
}

fn from_polar(norm: &Exact, arg: &Exact) -> [Exact; 2] {
    let [sin, cos] = arg.sin_cos();
    [norm * &cos, norm * &sin]
}

fn quotient([a, b, c, d]: [&Exact; 4]) -> [Exact; 2] {
    let square = &(c * c) + &(d * d);
    [&(a * c) + &(b * d), &(b * c) - &(a * d)].map(|part| &part / &square)
}

/// What `function` should give for finite arguments, none of which is zero.
pub fn exact<T: Real>(function: Function, input: [T; 4]) -> [Exact; 2] {
    let [x, y, u, v] = &input.map(Exact::of);
    let (zero, one) = (Exact::of(0.0), Exact::of(1.0));
    let (exp, ln) = (
        |x: &Exact| x.apply(BigFloat::exp),
        |x: &Exact| x.apply(BigFloat::ln),
    );
    let sinh_cosh = || {
        let (up, down) = (exp(x), exp(&-x));
        [&up - &down, &up + &down].map(|twice| twice.shifted(-1))
    };
    match function {
        Function::SinCos | Function::FastSinCos => x.sin_cos(),
        Function::SinCosPi => (x * &Exact::pi()).sin_cos(),
        Function::Exp | Function::FastExp => [exp(x), zero],
        Function::Ln | Function::FastLn => [ln(x), zero],
        Function::Tan => [x.apply(BigFloat::tan), zero],
        Function::AsinAcos => [BigFloat::asin, BigFloat::acos].map(|f| x.apply(f)),
        Function::Exp2 => [exp(&(x * &ln(&Exact::of(2.0)))), zero],
        Function::Log2Log10 => [2.0, 10.0].map(|base| &ln(x) / &ln(&Exact::of(base))),
        Function::SinhCosh => sinh_cosh(),
        Function::Tanh => [&sinh_cosh()[0] / &sinh_cosh()[1], zero],
        Function::Atan2 => [y.atan2(x), x.atan2(&one)],
        Function::Hypot => [x.hypot(y), zero],
        Function::Powf => [exp(&(y * &ln(x))), zero],
        Function::FromPolar => from_polar(x, y),
        Function::ComplexExp => from_polar(&exp(x), y),
        Function::ComplexLn => [ln(&x.hypot(y)), y.atan2(x)],
        Function::ComplexSqrt => {
            // Halving the angle would lose the small part beside the negative axis.
            let [re, im] = from_polar(&x.hypot(y).sqrt(), &y.atan2(&x.abs()).shifted(-1));
            match (x < &zero, y < &zero) {
                (false, _) => [re, im],
                (true, false) => [im, re],
                (true, true) => [-&im, -&re],
            }
        }
        Function::ComplexInv => quotient([&one, &zero, x, y]),
        Function::ComplexDiv => quotient([x, y, u, v]),
        Function::ComplexPowi => from_polar(&exp(&(u * &ln(&x.hypot(y)))), &(u * &y.atan2(x))),
        Function::FastSqrt => [x.sqrt(), zero],
        Function::FastRsqrt => [&one / &x.sqrt(), zero],
        Function::FastRecip => [&one / x, zero],
    }
}

/// The larger error of the two results: in ulps of each, or `jointly` in ulps of their norm.
pub fn error<T: Real>(found: [T; 2], exact: &[Exact; 2], jointly: bool) -> f64 {
    let norm = exact[0].hypot(&exact[1]);
    let ulps =
        |part: usize| exact[part].ulps(found[part], if jointly { &norm } else { &exact[part] });
    ulps(0).max(ulps(1))
}
