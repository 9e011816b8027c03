//! The kernels of the vector operations.

use super::Factor;
use super::results::Numbers;
use super::sums::sums;
use super::walk;
use super::walk::Walk;
use crate::{Complex, MatrixMut, MatrixRef, gpu_kernel, gpu_module};

/// The kernels' side of factors and results, and the arithmetic of an update.
#[gpu_module(device_only)]
pub mod scalars {
    /// The host's `Scalars`.
    pub struct Scalars<T> {
        host: Complex<T>,
        /// Empty if the host has given the value.
        parts: &[T],
        /// The parts from one line's number to the next: 0 if all lines share it.
        step: u32,
        is_complex: bool,
    }

    impl<T: Real> Scalars<T> {
        #[unchecked]
        unsafe fn of(self, line: usize) -> Complex<T> {
            if self.parts.is_empty() {
                return self.host;
            }
            let re = line * self.step as usize;
            Complex::new(
                self.parts[re],
                if self.is_complex {
                    self.parts[re + 1]
                } else {
                    0.0
                },
            )
        }
    }

    /// The host's `Factor`.
    pub struct Factor<T> {
        numerator: Scalars<T>,
        denominator: Scalars<T>,
        is_negated: bool,
    }

    impl<T: Real> Factor<T> {
        /// # Safety
        /// The factor has been checked for more lines than `line`.
        pub unsafe fn of(self, line: usize) -> Complex<T> {
            let (mut value, divisor) = (self.numerator.of(line), self.denominator.of(line));
            if divisor.im != 0.0 {
                value = value / divisor;
            } else if divisor.re != 1.0 {
                value = value.unscale(divisor.re);
            }
            if self.is_negated { -value } else { value }
        }
    }

    /// The host's `Numbers`: a real or complex result for each line.
    pub struct Numbers<T> {
        parts: &mut [T],
        is_complex: bool,
    }

    impl<T: Real> Numbers<T> {
        /// # Safety
        /// There are more results than `line`.
        #[unchecked]
        pub unsafe fn set(self, line: usize, value: Complex<T>) {
            if self.is_complex {
                (self.parts[2 * line], self.parts[2 * line + 1]) = (value.re, value.im);
            } else {
                self.parts[line] = value.re;
            }
        }
    }

    /// A real factor scales each part alone, so that an infinite one does not make the other NaN.
    pub fn times<T: Real, const N: usize>(
        factor: Complex<T>,
        mut entries: [Complex<T>; N],
    ) -> [Complex<T>; N] {
        if factor.im != 0.0 {
            entries = entries.map(|z| factor * z);
        } else if factor.re != 1.0 {
            entries = entries.map(|z| z.scale(factor.re));
        }
        entries
    }
}

/// y = alpha·x + beta·y. `x` may have no batches if alpha is 0.
#[gpu_kernel(
    T = [f32, f64],
    EARLY = [false, true],
    early_start = EARLY,
    late_release,
    threads = THREADS,
    min_blocks = RESIDENT,
    uses(scalars, walk),
)]
pub unsafe fn vector_update<T: Real, const EARLY: bool>(
    alpha: Factor<T>,
    x: MatrixRef<Complex<T>>,
    beta: Factor<T>,
    y: MatrixMut<Complex<T>>,
    walk: Walk,
) {
    const TURNS: usize = turns::<Complex<T>>();
    walk.for_each_lane(|lane| {
        if !lane.has_line {
            return;
        }
        let (alpha, beta) = (alpha.of(lane.line), beta.of(lane.line));
        let (reads_x, reads_y) = (alpha != Complex::ZERO, beta != Complex::ZERO);
        walk.for_each_trip::<TURNS>(lane, |trip| {
            let (mut new, mut old) = ([Complex::<T>::ZERO; TURNS], [Complex::<T>::ZERO; TURNS]);
            let output = lane.line_of(y);
            if reads_x {
                new = trip.load(lane.line_of(x));
            }
            if reads_y {
                old = times(beta, trip.load(output));
            }
            if reads_x {
                new = times(alpha, new.map(|z| z.conj_if(x.is_conjugated())));
                old = array::from_fn(|turn| {
                    if reads_y {
                        new[turn] + old[turn]
                    } else {
                        new[turn]
                    }
                });
            }
            trip.store(output, old);
        });
    });
}

/// The sum of x·y along each line.
#[gpu_kernel(
    T = [f32, f64],
    EARLY = [false, true],
    early_start = EARLY,
    threads = THREADS,
    min_blocks = RESIDENT,
    uses(scalars, sums, walk),
)]
pub unsafe fn vector_dot<T: Real, const EARLY: bool>(
    x: MatrixRef<Complex<T>>,
    y: MatrixRef<Complex<T>>,
    result: Numbers<T>,
    partials: &mut [[T; 2]],
    counters: &mut [u32],
    walk: Walk,
) {
    const TURNS: usize = turns::<Complex<T>>();
    // Conjugating y is conjugating both x and the sum.
    let (opposite, conjugates) = (x.is_conjugated() != y.is_conjugated(), y.is_conjugated());
    let of_line = |lane: Lane| {
        let (x, y) = (lane.line_of(x), lane.line_of(y));
        sum_trips::<T, 2, TURNS>(walk, lane, |trip| {
            let (x, y) = (trip.load::<_, TURNS>(x), trip.load::<_, TURNS>(y));
            let mut sum = Complex::<T>::ZERO;
            for turn in 0..TURNS {
                sum += x[turn].conj_if(opposite) * y[turn];
            }
            [sum.re, sum.im]
        })
    };
    sum_lines(walk, partials, counters, of_line, |line, [re, im]| {
        result.set(line, Complex::new(re, im).conj_if(conjugates))
    });
}

/// Sums of squares that neither overflow nor underflow.
///
/// Each trip is small, medium or large by its largest part, and has that class's scale and sum.
#[gpu_module(device_only)]
pub mod squares {
    /// The bounds of the medium class are this and its inverse. The others are scaled by its square.
    const fn limit<T: Real>() -> T {
        let exponent: u64 = if size_of::<T>() == 8 { 300 } else { 40 };
        f64::from_bits((1023 + exponent) << 52) as T
    }

    /// The sums of the small, medium and large class.
    pub fn classified<T: Real, const N: usize>(entries: [Complex<T>; N]) -> [T; 3] {
        const SCALE: T = limit::<T>() * limit::<T>();
        let mut largest = T::ZERO;
        for z in entries {
            largest = largest.max(z.re.abs().max(z.im.abs()));
        }
        let (is_small, is_large) = (largest < 1.0 / limit::<T>(), largest > limit::<T>());
        let scale = match (is_small, is_large) {
            (true, _) => SCALE,
            (_, true) => 1.0 / SCALE,
            _ => 1.0,
        };
        let (mut re, mut im) = (T::ZERO, T::ZERO);
        for z in entries {
            let z = z.scale(scale);
            (re, im) = (z.re.mul_add(z.re, re), z.im.mul_add(z.im, im));
        }
        [is_small, !is_small && !is_large, is_large].map(|is| if is { re + im } else { 0.0 })
    }

    /// The root of the sum of all classes.
    pub fn root<T: Real>([small, medium, large]: [T; 3]) -> T {
        const SCALE: T = limit::<T>() * limit::<T>();
        let lowered = |sum: T| sum * (1.0 / SCALE) * (1.0 / SCALE);
        let (sum, scale) = if large != 0.0 {
            (large + lowered(medium + lowered(small)), SCALE)
        } else if medium != 0.0 {
            (medium + lowered(small), 1.0)
        } else {
            (small, 1.0 / SCALE)
        };
        sum.sqrt() * scale
    }
}

/// The Euclidean norm of each line.
#[gpu_kernel(
    T = [f32, f64],
    EARLY = [false, true],
    early_start = EARLY,
    threads = THREADS,
    min_blocks = RESIDENT,
    uses(scalars, squares, sums, walk),
)]
pub unsafe fn vector_norm<T: Real, const EARLY: bool>(
    x: MatrixRef<Complex<T>>,
    result: Numbers<T>,
    partials: &mut [[T; 3]],
    counters: &mut [u32],
    walk: Walk,
) {
    const TURNS: usize = norm_turns::<Complex<T>>();
    let of_line = |lane: Lane| {
        let x = lane.line_of(x);
        sum_trips::<T, 3, TURNS>(walk, lane, |trip| classified(trip.load::<_, TURNS>(x)))
    };
    sum_lines(walk, partials, counters, of_line, |line, sums| {
        result.set(line, Complex::new(root(sums), 0.0))
    });
}
