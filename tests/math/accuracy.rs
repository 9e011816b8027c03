//! Errors on random arguments over the whole range, and where each method is weakest.
//!
//! `OXIBLAS_SAMPLES=100000 cargo test --test math accuracy -- --nocapture` prints the manual's table.

use std::f64::consts::{FRAC_PI_2, LN_2, PI};

use oxiblas::{Real, Result};
use oxiblas_suite::random::samples;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use crate::exact::{error, exact};
use crate::kernel::Function::{self, *};
use crate::kernel::run;

const LIMIT_ULPS: f64 = 4.0;

struct Arguments {
    random: Xoshiro256PlusPlus,
    /// The exponents of the least and the largest positive number.
    exponents: [f64; 2],
    digits: f64,
}

impl Arguments {
    fn new<T: Real>() -> Self {
        let least = T::min_positive_value() * T::epsilon();
        Self {
            random: Xoshiro256PlusPlus::seed_from_u64(1),
            exponents: [least, T::max_value()].map(|x| x.into_f64().log2()),
            digits: -T::epsilon().into_f64().log2(),
        }
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        self.random.random_range(low..high)
    }

    /// With either sign, and a magnitude from 2^`low` to 2^`high`.
    fn sized(&mut self, low: f64, high: f64) -> f64 {
        let binade = self.between(low, high - 1.0).exp2();
        (binade * self.between(1.0, 2.0)).copysign(self.between(-1.0, 1.0))
    }

    fn any(&mut self) -> f64 {
        self.sized(self.exponents[0], self.exponents[1])
    }

    fn small(&mut self) -> f64 {
        self.sized(-self.digits, 0.0)
    }

    /// One whose exponential is anywhere in the range, or a little beyond.
    fn exponent(&mut self) -> f64 {
        LN_2 * self.between(self.exponents[0] - 3.0, self.exponents[1] + 3.0)
    }

    fn angle(&mut self) -> f64 {
        match self.random.random_range(0..4) {
            0 => self.any(),
            1 => self.sized(0.0, 40.0),
            2 => self.sized(0.0, 40.0).round() * FRAC_PI_2,
            _ => self.between(-PI, PI),
        }
    }

    fn point(&mut self) -> [f64; 2] {
        let (sin, cos) = self.between(-PI, PI).sin_cos();
        let norm = match self.random.random_range(0..4) {
            0 => return [self.any(), self.any()],
            1 => self.sized(self.exponents[0] + 20.0, self.exponents[1]),
            2 => 1.0 + self.small(),
            _ => self.between(0.1, 4.0),
        };
        [norm * cos, norm * sin]
    }

    fn positive(&mut self) -> f64 {
        match self.random.random_range(0..3) {
            0 => self.any().abs(),
            1 => 1.0 + self.small(),
            _ => self.between(0.5, 2.0),
        }
    }

    fn of(&mut self, function: Function) -> [f64; 4] {
        let [x, y] = match function {
            SinCos | Tan => [self.angle(), 1.0],
            SinCosPi => [self.sized(-30.0, self.digits - 2.0), 1.0],
            FastSinCos => [self.between(-PI, PI), 1.0],
            Exp | Exp2 | SinhCosh | Tanh if self.random.random() => [self.small(), 1.0],
            SinhCosh | Tanh if self.random.random() => [self.between(-3.0, 3.0), 1.0],
            Exp | FastExp | SinhCosh => [self.exponent(), 1.0],
            Exp2 => [self.exponent() / LN_2, 1.0],
            Tanh => [self.between(-25.0, 25.0), 1.0],
            AsinAcos => {
                let small = self.small();
                let near_one = (1.0 - small.abs()).copysign(small);
                let choices = [small, near_one, self.between(-1.0, 1.0)];
                [choices[self.random.random_range(0..3)], 1.0]
            }
            Ln | Log2Log10 | FastLn | FastSqrt | FastRsqrt | FastRecip => [self.positive(), 1.0],
            Powf => {
                let base = self.positive();
                [base, self.exponent() / base.ln()]
            }
            FromPolar => [self.any(), self.angle()],
            ComplexExp => [self.exponent(), self.angle()],
            ComplexPowi => {
                let n = self.sized(0.0, 16.0).round();
                let norm = (self.between(-60.0, 60.0) / n).exp();
                let (sin, cos) = self.between(-PI, PI).sin_cos();
                return [norm * cos, norm * sin, n, 1.0];
            }
            Atan2 | Hypot | ComplexLn | ComplexSqrt | ComplexInv | ComplexDiv => self.point(),
        };
        let [u, v] = self.point();
        [x, y, u, v]
    }
}

/// The largest of `judge(input, found)` over random inputs, with its input.
fn worst<T: Real>(
    function: Function,
    judge: impl Fn([T; 4], [T; 2]) -> f64 + Sync,
) -> Result<(f64, [T; 4])> {
    let mut arguments = Arguments::new::<T>();
    let inputs: Vec<_> = std::iter::repeat_with(|| arguments.of(function).map(T::from_f64))
        .filter(|input| input.iter().all(|x| x.is_finite() && !x.is_zero()))
        // There the sine or cosine of a multiple of π is exactly 0, which `special` checks.
        .filter(|[x, ..]| function != SinCosPi || !(*x + *x).fract().is_zero())
        .take(samples(500))
        .collect();
    let cases = inputs.par_iter().zip(run(function, &inputs)?);
    let errors = cases.map(|(&input, found)| (judge(input, found), input));
    Ok(errors
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .expect("there are samples"))
}

fn errors_are_within_the_limit<T: Real>() -> Result<()> {
    let mut failures = Vec::new();
    for function in [
        SinCos,
        SinCosPi,
        Exp,
        Ln,
        Tan,
        AsinAcos,
        Exp2,
        Log2Log10,
        SinhCosh,
        Tanh,
        Atan2,
        Hypot,
        Powf,
        FromPolar,
        ComplexExp,
        ComplexLn,
        ComplexSqrt,
        ComplexInv,
        ComplexDiv,
        ComplexPowi,
    ] {
        let jointly = matches!(function, ComplexInv | ComplexDiv | ComplexPowi);
        let (ulps, input) = worst::<T>(function, |input, found| {
            error(found, &exact(function, input), jointly)
        })?;
        println!("{} {function:?}: {ulps:.2} ulps", T::NAME);
        if ulps.is_nan() || ulps > LIMIT_ULPS {
            failures.push((function, ulps, input));
        }
    }
    assert!(failures.is_empty(), "{failures:?}");
    Ok(())
}

oxiblas_suite::in_both_precisions!(errors_are_within_the_limit);

#[test]
fn fast_forms_are_within_their_bounds() -> Result<()> {
    for function in [FastSinCos, FastExp, FastLn, FastSqrt, FastRsqrt, FastRecip] {
        let (share, input) = worst::<f32>(function, |input @ [x, ..], found| {
            let exact = exact(function, input);
            let absolute = |part: usize| exact[part].distance(found[part]);
            let ulps = error(found, &exact, false);
            match function {
                FastSinCos => absolute(0).max(absolute(1)) / 2f64.powi(-20),
                FastLn if (0.5..=2.0).contains(&x) => absolute(0) / 2f64.powi(-21),
                FastLn => ulps / 4.0,
                FastExp => ulps / (3.0 + 1.5 * f64::from(x.abs())),
                FastRsqrt => ulps / 3.0,
                _ => ulps / 2.0,
            }
        })?;
        println!("{function:?}: {share:.2} of its bound");
        assert!(
            share <= 1.0,
            "{function:?} at {input:?}: {share} of its bound"
        );
    }
    Ok(())
}
