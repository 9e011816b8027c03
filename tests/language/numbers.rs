//! Operators, casts and methods of the primitive types.

macro_rules! integers {
    ($($name:ident: $ty:ty),*) => {$(
        both! { $name: [$ty; 2] -> [i64; 44] {
            pub fn f([a, b]: [$ty; 2]) -> [i64; 44] {
                let divisor = if b == 0 || b == !0 { 3 } else { b };
                let amount = b as u32;
                [
                    a.wrapping_add(b) as i64, a.wrapping_sub(b) as i64, a.wrapping_mul(b) as i64,
                    (a / divisor) as i64, (a % divisor) as i64, (a / 8) as i64, (a % 8) as i64, (a / 7) as i64,
                    (a & b) as i64, (a | b) as i64, (a ^ b) as i64, !a as i64, a.wrapping_neg() as i64,
                    a.wrapping_shl(amount) as i64, a.wrapping_shr(amount) as i64, (a << 3) as i64, (a >> 5u8) as i64,
                    (a < b) as i64, (a <= b) as i64, (a > b) as i64, (a >= b) as i64, (a == b) as i64, (a != b) as i64,
                    a as i8 as i64, a as u8 as i64, a as i16 as i64, a as u16 as i64, a as i32 as i64, a as u32 as i64,
                    (a as f32).to_bits() as i64, (a as f64).to_bits() as i64,
                    a.min(b) as i64, a.max(b) as i64, a.saturating_sub(b) as i64, a.clamp(3, 100) as i64,
                    a.count_ones() as i64, a.leading_zeros() as i64, a.trailing_zeros() as i64,
                    (a & 3).pow(amount % 5) as i64, ((a & 63) + 1).ilog2() as i64,
                    (a.wrapping_add(100).wrapping_mul(4).wrapping_add(b) as u64 >> 1) as i64,
                    ((a & 15) + 1 < 16) as i64, <$ty>::MIN as i64, <$ty>::MAX as i64,
                ]
            }
        }}
    )*};
}
integers!(int8: i8, int16: i16, int32: i32, int64: i64, uint8: u8, uint16: u16, uint32: u32, uint64: u64, size: usize);

macro_rules! bits {
    ($($name:ident: $ty:ty, $unsigned:ty);*) => {$(
        both! { $name: [$ty; 2] -> [u64; 14] {
            pub fn f([a, b]: [$ty; 2]) -> [u64; 14] {
                let (amount, unsigned) = (b as u32, a as $unsigned);
                let (low, high) = unsigned.carrying_mul(b as $unsigned, !unsigned);
                [
                    a.count_zeros() as u64, a.leading_ones() as u64, a.trailing_ones() as u64,
                    a.rotate_left(amount) as u64, a.rotate_right(amount) as u64,
                    a.reverse_bits() as u64, a.swap_bytes() as u64, (unsigned >> 1).next_power_of_two() as u64,
                    a.abs_diff(b) as u64, a.saturating_add(b) as u64, a.rem_euclid(b & 60 | 2) as u64,
                    (a as i32).unsigned_abs() as u64, low as u64, high as u64,
                ]
            }
        }}
    )*};
}
bits!(bits8: i8, u8; bits16: u16, u16; bits32: u32, u32; signed_bits32: i32, u32; bits64: i64, u64);

macro_rules! floats {
    ($($name:ident: $ty:ty),*) => {$(
        both! { $name: [$ty; 3] -> [[f64; 14]; 3] {
            pub fn f([a, b, c]: [$ty; 3]) -> [[f64; 14]; 3] {
                let arithmetic = [
                    a + b, a - b, a * b, a / b, -a, a * b + c, a.mul_add(b, c), a.sqrt(), a.abs(),
                    a.floor(), a.ceil(), a.trunc(), a.round_ties_even(), a * 0.1 + 1e-3,
                ];
                let casts = [
                    a as i8 as f64, a as u8 as f64, a as i16 as f64, a as u16 as f64, a as i32 as f64,
                    a as u32 as f64, a as i64 as f64, a as u64 as f64, a as f32 as f64,
                    // The sign of a NaN, and which zero is the least, are unspecified.
                    a.copysign(if b.is_nan() { 1.0 } else { b }) as f64,
                    (a.min(b) + 0.0) as f64, (a.max(b) + 0.0) as f64,
                    <$ty>::EPSILON as f64, <$ty>::MIN_POSITIVE as f64 * <$ty>::MAX as f64,
                ];
                let tests = [
                    a < b, a <= b, a > b, a >= b, a == b, a != b, !(a < b), a.is_nan(), a.is_finite(),
                    a.is_infinite(), a < b && b < c, a < b || b < c, (a < b) != (b < c), (a < b) < (b < c),
                ];
                [arithmetic.map(|x| x as f64), casts, tests.map(|holds| holds as u8 as f64)]
            }
        }}
    )*};
}
floats!(single: f32, double: f64);

macro_rules! roundings {
    ($($name:ident: $ty:ty),*) => {$(
        both! { $name: [$ty; 1] -> [$ty; 7] {
            pub fn f([a]: [$ty; 1]) -> [$ty; 7] {
                let below = a * (1.0 - <$ty>::EPSILON / 2.0);
                let is_negative = !a.is_nan() && a.is_sign_negative();
                [a.round(), below.round(), a.fract(), a.signum(), a.clamp(-1.0, 2.5), a.powi(-3), is_negative as u8 as $ty]
            }
        }}
    )*};
}
roundings!(single_roundings: f32, double_roundings: f64);

both! { literals: [u32; 1] -> [u64; 9] {
    const WORDS: usize = (1000usize.div_ceil(64)).next_multiple_of(4);
    const SHIFT: u32 = WORDS.ilog2() + 64u32.trailing_zeros();

    pub fn f([a]: [u32; 1]) -> [u64; 9] {
        let mut late = 250;
        late += a as u8 % 5;
        let fallback = 7;
        let third = 1.0 / 3.0;
        [
            late as u64, (fallback - 9) as u64, 3_000_000_000 as u64, -128i8 as u64, b'a' as u64,
            (third * a as f32).to_bits() as u64, (0.1 + 0.2f64).to_bits(), WORDS as u64, 1 << SHIFT,
        ]
    }
}}

mod halves {
    use oxiblas::{Buffer, Device, Grid, Result, bf16, f16, gpu_kernel};

    use crate::both::{assert_same, inputs, poisoned};

    #[gpu_kernel(H = [f16, bf16])]
    fn arithmetic<H>(inputs: &[[f32; 2]], outputs: &mut [[H; 8]]) {
        let i = thread::global_x();
        let [a, b] = inputs[i].map(H::from_f32);
        let flag = |holds| if holds { H::ONE } else { H::ZERO };
        outputs[i] = [a, a + b, a - b, a * b, a / b, -a, flag(a == b), flag(a < b)];
    }

    macro_rules! check {
        ($name:ident: $half:ty) => {
            #[test]
            fn $name() -> Result<()> {
                let (device, inputs) = (Device::auto()?, inputs::<f32, 2>());
                let mut outputs = poisoned(&device, inputs.len())?;
                let (grid, uploaded) = (
                    Grid::covering(inputs.len()),
                    Buffer::from_slice(&device, &inputs)?,
                );
                arithmetic::variant::<$half>()?.launch(&device, grid, &uploaded, &mut outputs)?;
                for (input, found) in inputs.into_iter().zip(outputs.to_vec()?) {
                    let [a, b] = input.map(<$half>::from_f32);
                    let flag = |holds| <$half>::from(u8::from(holds));
                    assert_same(
                        input,
                        found,
                        [a, a + b, a - b, a * b, a / b, -a, flag(a == b), flag(a < b)],
                    );
                }
                Ok(())
            }
        };
    }
    check!(f16_agrees_with_the_host: f16);
    check!(bf16_agrees_with_the_host: bf16);
}

both! { float_remainders: [f32; 2] -> [f64; 7] {
    pub fn f([a, b]: [f32; 2]) -> [f64; 7] {
        let (x, mut y) = (f64::from(a) / 3.0, b as f64);
        y %= 0.7;
        [(a % b).into(), a.rem_euclid(b).into(), y, x.to_degrees(), x.to_radians(), a.to_degrees().into(), a.to_radians().into()]
    }
}}
