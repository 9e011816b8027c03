//! Compiles the same functions with rustc and as a kernel, and compares their results.

use std::fmt::Debug;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// Random inputs for each function.
const SAMPLES: usize = 2048;

/// A number from 64 random bits, with edge cases far more often than chance would bring them.
pub trait Sample: Copy {
    fn from_bits(bits: u64, kind: u32) -> Self;
}

macro_rules! integers {
    ($($ty:ty),*) => {$(
        impl Sample for $ty {
            fn from_bits(bits: u64, kind: u32) -> Self {
                match kind {
                    0 => [Self::MIN, Self::MAX, 0, 1, !0, Self::MAX / 2 + 1][bits as usize % 6],
                    1 => (bits as i64 >> 57) as Self,
                    2 => (bits >> (bits % 64)) as Self,
                    _ => bits as Self,
                }
            }
        }
    )*};
}
integers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

macro_rules! floats {
    ($($ty:ty),*) => {$(
        impl Sample for $ty {
            fn from_bits(bits: u64, kind: u32) -> Self {
                let edges = [0.0, 1.0, 0.5, Self::INFINITY, Self::NAN, Self::MAX, Self::MIN_POSITIVE / 4.0];
                match kind {
                    0 => edges[bits as usize % edges.len()] * if bits >> 63 == 0 { 1.0 } else { -1.0 },
                    1 => (bits as i64 >> 52) as Self / 8.0,
                    2 => (bits as i64 >> (bits % 64)) as Self * 1.5,
                    _ => Self::from_bits(bits as _),
                }
            }
        }
    )*};
}
floats!(f32, f64);

pub fn inputs<S: Sample, const N: usize>() -> Vec<[S; N]> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(N as u64);
    let mut sample = || S::from_bits(random.random(), random.random_range(0..4));
    (0..SAMPLES)
        .map(|_| std::array::from_fn(|_| sample()))
        .collect()
}

/// Text tells -0 from 0, and takes all NaNs as equal.
#[track_caller]
pub fn assert_same(input: impl Debug, found: impl Debug, expected: impl Debug) {
    assert_eq!(
        format!("{found:?}"),
        format!("{expected:?}"),
        "for {input:?}"
    );
}

/// A test that `f`, among the items, gives the same on both sides: on random inputs, and on
/// constant ones, which the compiler evaluates itself.
macro_rules! both {
    ($name:ident: [$scalar:ty; $count:literal] -> $output:ty { $($items:tt)* }) => {
        mod $name {
            use oxiblas::{Buffer, Device, Grid, gpu_kernel, gpu_module};

            #[allow(warnings, clippy::all)]
            mod host {
                use oxiblas::Complex;
                $($items)*
            }

            #[gpu_module(device_only)]
            mod device { $($items)* }

            #[gpu_module]
            mod constants {
                pub const COUNT: usize = 6;

                pub const fn input(seed: usize) -> [$scalar; $count] {
                    let mut input = [0 as $scalar; $count];
                    let mut index = 0;
                    while index < $count {
                        let bits = ((seed * $count + index + 1) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                        input[index] = (bits as i64 >> (seed * 12)) as $scalar;
                        index += 1;
                    }
                    input
                }
            }

            #[gpu_kernel(threads = 64, uses(device, constants))]
            fn apply(inputs: &[[$scalar; $count]], outputs: &mut [$output], folded: &mut [$output]) {
                let i = thread::global_x();
                outputs[i] = f(inputs[i]);
                if i == 0 {
                    for seed in 0..COUNT {
                        folded[seed] = f(const { input(seed) });
                    }
                }
            }

            #[test]
            fn agrees_with_rustc() -> oxiblas::Result<()> {
                let device = Device::auto()?;
                let inputs = crate::both::inputs::<$scalar, $count>();
                let mut outputs = crate::both::poisoned(&device, inputs.len())?;
                let mut folded = crate::both::poisoned(&device, constants::COUNT)?;
                let uploaded = Buffer::from_slice(&device, &inputs)?;
                apply::launch(&device, Grid::covering(inputs.len()), &uploaded, &mut outputs, &mut folded)?;
                let inputs = inputs.into_iter().chain((0..constants::COUNT).map(constants::input));
                for (input, found) in inputs.zip([outputs.to_vec()?, folded.to_vec()?].concat()) {
                    crate::both::assert_same(input, found, host::f(input));
                }
                Ok(())
            }
        }
    };
}

/// A buffer whose bytes are all 0xa5.
pub fn poisoned<T: oxiblas::bytemuck::Pod>(
    device: &oxiblas::Device,
    len: usize,
) -> oxiblas::Result<oxiblas::Buffer<T>> {
    let mut host = vec![T::zeroed(); len];
    oxiblas::bytemuck::cast_slice_mut::<T, u8>(&mut host).fill(0xa5);
    oxiblas::Buffer::from_slice(device, &host)
}
