//! How plain values are passed to kernels. Slices and views say so beside their definitions.

use super::launch::{KernelArg, Launch};
use crate::{Complex, ComplexTransform, Layout, Op, Uplo, bf16, f16};

macro_rules! scalars {
    ($($host:ty $(as $device:ty)?),*) => {$(
        // SAFETY: the value is one scalar, of the width that kernels give this type.
        unsafe impl KernelArg for $host {
            #[inline]
            fn write(&self, launch: &mut Launch<'_>) {
                launch.scalar(*self $(as $device)?);
            }
        }
    )*};
}

scalars!(u8, u16, u32, u64, i8, i16, i32, i64, f16, bf16, f32, f64);
scalars!(bool as u8, usize as u64, isize as i64);
scalars!(
    ComplexTransform as u32,
    Layout as u32,
    Op as u32,
    Uplo as u32
);

// SAFETY: the two parts, in order.
unsafe impl<T: KernelArg> KernelArg for Complex<T> {
    fn write(&self, launch: &mut Launch<'_>) {
        self.re.write(launch);
        self.im.write(launch);
    }
}

// SAFETY: the elements, in order.
unsafe impl<T: KernelArg, const N: usize> KernelArg for [T; N] {
    fn write(&self, launch: &mut Launch<'_>) {
        for element in self {
            element.write(launch);
        }
    }
}

// SAFETY: it has no scalars.
unsafe impl KernelArg for () {
    fn write(&self, _: &mut Launch<'_>) {}
}

macro_rules! tuples {
    ($(($($field:tt: $T:ident),*))*) => {$(
        // SAFETY: the fields, in order.
        unsafe impl<$($T: KernelArg),*> KernelArg for ($($T,)*) {
            fn write(&self, launch: &mut Launch<'_>) {
                $(self.$field.write(launch);)*
            }
        }
    )*};
}

tuples! {
    (0: A)
    (0: A, 1: B)
    (0: A, 1: B, 2: C)
    (0: A, 1: B, 2: C, 3: D)
    (0: A, 1: B, 2: C, 3: D, 4: E)
    (0: A, 1: B, 2: C, 3: D, 4: E, 5: F)
}
