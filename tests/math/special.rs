//! Zeros, infinities, NaNs, exact results and the hardest arguments.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use oxiblas::{Real, Result};

use crate::exact::{error, exact};
use crate::kernel::Function::{self, *};
use crate::kernel::run;

type Expected<'a, T> = dyn Fn(T, T) -> [T; 2] + 'a;

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// Whether they are both NaN, the same zero or infinity, or else close.
fn agree<T: Real>(found: T, expected: T) -> bool {
    if expected.is_nan() {
        found.is_nan()
    } else if expected.is_zero() || expected.is_infinite() {
        found == expected && found.is_sign_negative() == expected.is_sign_negative()
    } else {
        ((found - expected) / expected).abs() <= T::epsilon() * T::from_f64(4.0)
    }
}

fn check<T: Real>(function: Function, cases: &[([T; 4], [T; 2])]) -> Result<()> {
    let inputs: Vec<_> = cases.iter().map(|case| case.0).collect();
    for (&(input, expected), found) in cases.iter().zip(run(function, &inputs)?) {
        assert!(
            agree(found[0], expected[0]) && agree(found[1], expected[1]),
            "{function:?} of {input:?} is {found:?}, not {expected:?}"
        );
    }
    Ok(())
}

fn real_functions_agree_with_the_host<T: Real>() -> Result<()> {
    let ordinary = [0.0, 0.5, 1.0, 2.0, 3.0, 2.5, 1e30, INF, NAN].map(T::from_f64);
    let extreme = [T::max_value(), T::min_positive_value() * T::epsilon()];
    let values = || ordinary.into_iter().chain(extreme).flat_map(|x| [x, -x]);
    let zero = T::zero();
    let host: [(_, &Expected<T>); _] = [
        (SinCos, &|x, _| [x.sin(), x.cos()]),
        (Exp, &|x, _| [x.exp(), zero]),
        (Ln, &|x, _| [x.ln(), zero]),
        (Tan, &|x, _| [x.tan(), zero]),
        (AsinAcos, &|x, _| [x.asin(), x.acos()]),
        (Exp2, &|x, _| [x.exp2(), zero]),
        (Log2Log10, &|x, _| [x.log2(), x.log10()]),
        (SinhCosh, &|x, _| [x.sinh(), x.cosh()]),
        (Tanh, &|x, _| [x.tanh(), zero]),
        (Atan2, &|x, y| [y.atan2(x), x.atan()]),
        (Hypot, &|x, y| [x.hypot(y), zero]),
        (Powf, &|x, y| [x.powf(y), zero]),
    ];
    for (function, expected) in host {
        let case = |x, y| ([x, y, zero, zero], expected(x, y));
        let cases: Vec<_> = values()
            .flat_map(|x| values().map(move |y| case(x, y)))
            .collect();
        check(function, &cases)?;
    }
    Ok(())
}

/// The values of annex G of the C standard. Each function commutes with conjugation.
fn complex_functions_follow_c<T: Real>() -> Result<()> {
    let exp = [
        [0.0, 0.0, 1.0, 0.0],
        [1.0, INF, NAN, NAN],
        [INF, 0.0, INF, 0.0],
        [INF, 2.0, -INF, INF],
        [-INF, 2.0, -0.0, 0.0],
        [INF, NAN, INF, NAN],
        [NAN, 0.0, NAN, 0.0],
        [NAN, 1.0, NAN, NAN],
    ];
    let ln = [
        [0.0, 0.0, -INF, 0.0],
        [-0.0, 0.0, -INF, PI],
        [1.0, 0.0, 0.0, 0.0],
        [-1.0, 0.0, 0.0, PI],
        [1.0, INF, INF, FRAC_PI_2],
        [-INF, 1.0, INF, PI],
        [INF, INF, INF, FRAC_PI_4],
        [NAN, INF, INF, NAN],
        [NAN, 1.0, NAN, NAN],
    ];
    let sqrt = [
        [0.0, 0.0, 0.0, 0.0],
        [-0.0, 0.0, 0.0, 0.0],
        [-4.0, 0.0, 0.0, 2.0],
        [4.0, 0.0, 2.0, 0.0],
        [NAN, INF, INF, INF],
        [-INF, 1.0, 0.0, INF],
        [INF, 1.0, INF, 0.0],
        [INF, NAN, INF, NAN],
        [1.0, NAN, NAN, NAN],
    ];
    for (function, rows) in [
        (ComplexExp, &exp[..]),
        (ComplexLn, &ln),
        (ComplexSqrt, &sqrt),
    ] {
        let case = |[x, y, re, im]: [f64; 4], sign: f64| {
            (
                [x, sign * y, 0.0, 0.0].map(T::from_f64),
                [re, sign * im].map(T::from_f64),
            )
        };
        let cases: Vec<_> = rows
            .iter()
            .flat_map(|&row| [case(row, 1.0), case(row, -1.0)])
            .collect();
        check(function, &cases)?;
    }
    Ok(())
}

fn exact_results_are_exact<T: Real>() -> Result<()> {
    for (function, input, expected) in [
        (SinCosPi, [0.5, 0.0, 0.0], [1.0, 0.0]),
        (SinCosPi, [-7.0, 0.0, 0.0], [0.0, -1.0]),
        (SinCosPi, [1e30, 0.0, 0.0], [0.0, 1.0]),
        (Exp2, [-100.0, 0.0, 0.0], [2f64.powi(-100), 0.0]),
        (Log2Log10, [1.0, 0.0, 0.0], [0.0, 0.0]),
        (Powf, [-2.0, 11.0, 0.0], [-2048.0, 0.0]),
        (ComplexExp, [-INF, NAN, 0.0], [0.0, 0.0]),
        (ComplexSqrt, [-5.0, 12.0, 0.0], [2.0, 3.0]),
        (ComplexPowi, [NAN, 1.0, 0.0], [1.0, 0.0]),
        (ComplexPowi, [0.0, 0.0, 5.0], [0.0, 0.0]),
        (ComplexPowi, [2.0, 1.0, 7.0], [-278.0, -29.0]),
        (ComplexPowi, [1.0, 1.0, -6.0], [0.0, 0.125]),
        (ComplexPowi, [0.0, 1.0, f64::from(i32::MIN)], [1.0, 0.0]),
    ] {
        let [x, y, n] = input.map(T::from_f64);
        let found = run(function, &[[x, y, n, n]])?[0];
        assert_eq!(
            found,
            expected.map(T::from_f64),
            "{function:?} of {input:?}"
        );
    }
    let powers = |base: f64| [1, 3, 7, 10].map(|n| [base.powi(n), 0.0, 0.0, 0.0].map(T::from_f64));
    for (part, base) in [2.0, 10.0].into_iter().enumerate() {
        let found = run(Log2Log10, &powers(base))?;
        let found = Vec::from_iter(found.iter().map(|pair| pair[part].into_f64()));
        assert_eq!(found, [1.0, 3.0, 7.0, 10.0]);
    }
    Ok(())
}

oxiblas_suite::in_both_precisions!(
    real_functions_agree_with_the_host,
    complex_functions_follow_c,
    exact_results_are_exact,
);

/// The first two are the numbers of their types that are nearest to a multiple of π/2.
#[test]
fn the_worst_cancellations_keep_their_digits() -> Result<()> {
    fn within_two_ulps<T: Real>(function: Function, x: T, y: T) -> Result<()> {
        let input = [x, y, x, y];
        let ulps = error(run(function, &[input])?[0], &exact(function, input), false);
        assert!(ulps <= 2.0, "{function:?} of {input:?}: {ulps} ulps");
        Ok(())
    }
    within_two_ulps(SinCos, 6381956970095103.0 * 2f64.powi(797), 1.0)?;
    within_two_ulps(SinCos, 16367173.0 * 2f32.powi(72), 1.0)?;
    within_two_ulps(ComplexLn, 0.6, 0.8)?;
    within_two_ulps(ComplexLn, 1.0f32, 1e-15)?;
    within_two_ulps(ComplexExp, 1400.0, 1e-320)
}
