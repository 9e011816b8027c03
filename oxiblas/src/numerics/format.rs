//! The types of entries that can be scanned.

use std::any::TypeId;

use bytemuck::Pod;

use super::tally::Landmarks;
use crate::planar::Part;
use crate::{Complex, bf16, f16};

/// `f16`, `bf16`, `f32` or `f64`, or a complex number of those.
pub trait Entry: Pod + sealed::Sealed {}

impl<T: Pod + sealed::Sealed> Entry for T {}

mod sealed {
    pub trait Sealed {}
    impl<T: super::Part> Sealed for T {}
    impl<T: super::Part> Sealed for crate::Complex<T> {}
}

/// How the bits of an [`Entry`] are read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Format {
    /// 1, or 2 for a complex number.
    pub parts: usize,
    pub part_bytes: usize,
    pub landmarks: Landmarks,
}

/// What the check needs to know of a factor.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Class {
    pub is_zero: bool,
    /// As [`Landmarks::kinds`] gives them, of both parts.
    pub kinds: u32,
}

impl Format {
    /// `None` unless `T` is an [`Entry`]: an epilogue can write any type.
    pub fn of<T: Pod>() -> Option<Self> {
        Self::with_part::<T, f16>(f16::MANTISSA_DIGITS)
            .or_else(|| Self::with_part::<T, bf16>(bf16::MANTISSA_DIGITS))
            .or_else(|| Self::with_part::<T, f32>(f32::MANTISSA_DIGITS))
            .or_else(|| Self::with_part::<T, f64>(f64::MANTISSA_DIGITS))
    }

    fn with_part<T: Pod, P: Part>(digits: u32) -> Option<Self> {
        let (part_bytes, least_normal) = (size_of::<P>(), 1 << (digits - 1));
        let is_made_of_it =
            [TypeId::of::<P>(), TypeId::of::<Complex<P>>()].contains(&TypeId::of::<T>());
        is_made_of_it.then(|| Self {
            parts: size_of::<T>() / part_bytes,
            part_bytes,
            landmarks: Landmarks {
                least_normal,
                infinity: (1 << (8 * part_bytes - 1)) - least_normal,
            },
        })
    }
}

impl Class {
    /// A value that is no [`Entry`] counts as an ordinary one.
    pub fn of<T: Pod>(value: &T) -> Self {
        let format = Format::of::<T>();
        let mut class = Self {
            is_zero: format.is_some(),
            kinds: 0,
        };
        let Some(format) = format else { return class };
        for part in bytemuck::bytes_of(value).chunks(format.part_bytes) {
            let mut bytes = [0; 8];
            bytes[..part.len()].copy_from_slice(part);
            let bits = u64::from_le_bytes(bytes);
            class.is_zero &= format.landmarks.magnitude(bits) == 0;
            class.kinds |= format.landmarks.kinds(bits);
        }
        class
    }
}
