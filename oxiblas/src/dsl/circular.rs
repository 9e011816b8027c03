use super::double_word;
use super::series_file::series;

/// What sines, cosines and arctangents are made of.
#[crate::gpu_module(device_only, track_caller, uses(double_word, series))]
pub mod circular {
    /// π/2 is their sum.
    const QUARTER_TURN: [f64; 3] = [
        1.5707963267948966,
        6.123233995736766e-17,
        -1.4973849048591698e-33,
    ];

    /// The bits of 2/π, from 64 places before the point.
    const QUARTERS_IN_A_RADIAN: [u64; 20] = [
        0x0000000000000000,
        0xa2f9836e4e441529,
        0xfc2757d1f534ddc0,
        0xdb6295993c439041,
        0xfe5163abdebbc561,
        0xb7246e3a424dd2e0,
        0x06492eea09d1921c,
        0xfe1deb1cb129a73e,
        0xe88235f52ebb4484,
        0xe99c7026b45f7e41,
        0x3991d639835339f4,
        0x9c845f8bbdf9283b,
        0x1ff897ffde05980f,
        0xef2f118b5a0a6d1f,
        0x6d367ecf27cb09b7,
        0x4f463f669e5fea2d,
        0x7527bac7ebe5f17b,
        0x3d0739f78a5292ea,
        0x6bfb5fb11f8d5d08,
        0x56033046fc7b6bab,
    ];

    const fn quarter_turn<T: Real>() -> DoubleWord<T> {
        DoubleWord::nearest(QUARTER_TURN[0], QUARTER_TURN[1])
    }

    /// 192 bits of that table from `first` on. Selections keep it out of local memory.
    fn window(first: u32) -> [u64; 3] {
        let mut words = QUARTERS_IN_A_RADIAN;
        for step in [16, 8, 4, 2, 1] {
            let moves = first as usize / 64 & step != 0;
            words = array::from_fn(|i| {
                if moves {
                    words[(i + step) % 20]
                } else {
                    words[i]
                }
            });
        }
        array::from_fn(|i| words[i] << (first % 64) | words[i + 1] >> 1 >> (63 - first % 64))
    }

    /// Whole quarter turns, and a `rest` of about an eighth of a turn at most, in radians.
    pub struct Angle<T> {
        quarters: i32,
        rest: T,
    }

    impl<T: Real> Angle<T> {
        pub fn of_radians(x: T) -> Self {
            let limit = (1u32 << by_precision::<T>(16, 30)) as T;
            if (x.abs() > limit) & x.is_finite() {
                return Self::of_many_radians(x as f64);
            }
            let DoubleWord { high, low } = quarter_turn::<T>();
            let [first, second, third] = QUARTER_TURN;
            let lowest = (first - high as f64 - low as f64 + second + third) as T;
            let quarters = (x * T::FRAC_2_PI).round_ties_even();
            let mut rest = x;
            for part in [high, low, lowest] {
                rest = quarters.mul_add(-part, rest);
            }
            Self {
                quarters: quarters as i32,
                // The sums above lose the sign of a zero.
                rest: if x == 0.0 { x } else { rest },
            }
        }

        /// Payne and Hanek's reduction: the bits of 2/π that only add whole turns are skipped.
        fn of_many_radians(x: f64) -> Self {
            let bits = x.abs().to_bits();
            let digits = bits & ((1 << 52) - 1) | 1 << 52;
            // |x| is digits·2^e, and the first bit that counts is e - 1 places after the point.
            let [top, middle, bottom] = window((bits >> 52) as u32 - 1075 + 62);
            let (_, carry) = digits.carrying_mul(bottom, 0);
            let (low, carry) = digits.carrying_mul(middle, carry);
            let turns = digits * top + carry;
            let quarters = ((turns + (1 << 61)) >> 62) as i32;

            // What is left of a quarter, as a signed fraction of 128 bits, and then its magnitude.
            let (high, low) = (turns << 2 | low >> 62, low << 2);
            let is_short = high >> 63 == 1;
            let (high, low) = if is_short { (!high, !low) } else { (high, low) };
            let unit = 1.0 / (1u64 << 53) as f64;
            let left = DoubleWord::sum(
                (high >> 11) as f64 * unit,
                (high << 53 | low >> 11) as f64 * (unit * unit / 2048.0),
            );
            let radians = left * quarter_turn();
            let rest = (radians.high + radians.low) as T;
            Self {
                quarters: if x < 0.0 { -quarters } else { quarters },
                rest: if is_short != (x < 0.0) { -rest } else { rest },
            }
        }

        pub fn of_half_turns(x: T) -> Self {
            let within_turn = if x.abs() > 1.0 {
                (0.5 * x).round_ties_even().mul_add(-2.0, x)
            } else {
                x
            };
            let quarters = (2.0 * within_turn).round_ties_even();
            let (left, DoubleWord { high, low }) =
                (2.0 * within_turn - quarters, quarter_turn::<T>());
            Self {
                quarters: quarters as i32,
                rest: if x == 0.0 {
                    x
                } else {
                    left.mul_add(high, left * low)
                },
            }
        }

        pub fn sin_cos(self) -> (T, T) {
            let Self { quarters, rest } = self;
            let square = -(rest * rest);
            let tail = square * over_factorials(square, 3, 2, by_precision::<T>(4, 8));
            let sin = rest.mul_add(tail, rest).copysign(rest);
            let cos = over_factorials(square, 0, 2, by_precision::<T>(6, 9));
            let (sin, cos) = if quarters & 1 == 0 {
                (sin, cos)
            } else {
                (cos, -sin)
            };
            if quarters & 2 == 0 {
                (sin, cos)
            } else {
                (-sin, -cos)
            }
        }
    }

    /// The angle of the point (x, y), as whole eighths of a turn and a small arctangent.
    pub fn angle_of<T: Real>(x: T, y: T) -> T {
        let is_steep = y.abs() > x.abs();
        let (short, long) = if is_steep {
            (x.abs(), y.abs())
        } else {
            (y.abs(), x.abs())
        };
        let is_diagonal = (short > 0.414 * long) | short.is_infinite();
        let (top, bottom) = if short.is_infinite() {
            (0.0, 1.0 + long)
        } else if is_diagonal {
            let scale = if long > 1.0 { 0.5 } else { 1.0 };
            ((short - long) * scale, short * scale + long * scale)
        } else {
            (short, if long == 0.0 { 1.0 } else { long })
        };
        let slope = top / bottom;
        let square = -(slope * slope);
        let tail = square * over_odd_numbers(square, 3, by_precision::<T>(8, 19));
        let (mut eighths, mut rest) = (is_diagonal as i32, slope.mul_add(tail, slope));
        if is_steep {
            (eighths, rest) = (2 - eighths, -rest);
        }
        if x.is_sign_negative() {
            (eighths, rest) = (4 - eighths, -rest);
        }
        let (quarters, DoubleWord { high, low }) = (0.5 * eighths as T, quarter_turn::<T>());
        quarters
            .mul_add(high, quarters.mul_add(low, rest))
            .copysign(y)
    }
}
