//! The factors of updates: real or complex, on the host or the device, shared or one to a column.

use std::ops::Neg;

use crate::launch::{KernelArg, Launch};
use crate::memory::block::Access;
use crate::{Buffer, Complex, Error, Real, Result, Scalar, Slice};

/// A real or complex value from the host, or a `&`[`Buffer`] or [`Slice`] of either on the device.
///
/// Device memory is read when the work runs. It has one element, or one for each column of each
/// batch, in the order in which reductions write their results.
#[derive(Clone, Copy, Debug)]
pub struct Scalars<'a, T: Real>(Source<'a, T>);

#[derive(Clone, Copy, Debug)]
enum Source<'a, T: Real> {
    Host(Complex<T>),
    Real(Slice<'a, T>),
    Complex(Slice<'a, Complex<T>>),
}

macro_rules! sources {
    ($($From:ty => |$from:ident| $source:expr;)*) => {$(
        impl<'a, T: Real> From<$From> for Scalars<'a, T> {
            fn from($from: $From) -> Self {
                Self($source)
            }
        }

        impl<'a, T: Real> From<$From> for Factor<'a, T> {
            fn from(value: $From) -> Self {
                Self::ratio(value, T::one())
            }
        }
    )*};
}

sources! {
    T => |value| Source::Host(value.into());
    Complex<T> => |value| Source::Host(value);
    Slice<'a, T> => |slice| Source::Real(slice);
    Slice<'a, Complex<T>> => |slice| Source::Complex(slice);
    &'a Buffer<T> => |buffer| Source::Real(buffer.as_slice());
    &'a Buffer<Complex<T>> => |buffer| Source::Complex(buffer.as_slice());
    Scalar<'a, Complex<T>> => |scalar| scalar.either(Source::Host, Source::Complex);
}

impl<T: Real> Scalars<'_, T> {
    fn len(&self) -> usize {
        match self.0 {
            Source::Host(_) => 1,
            Source::Real(slice) => slice.len(),
            Source::Complex(slice) => slice.len(),
        }
    }
}

/// What a vector is multiplied by: anything that makes [`Scalars`], a ratio of two, or the negative
/// of either. So a solver's step sizes need not leave the device.
///
/// ```
/// use oxiblas::vector::{Factor, nrm2, scal};
/// use oxiblas::{Buffer, Complex64, Device};
///
/// let device = Device::auto()?;
/// let mut x = Buffer::from_slice(&device, &[Complex64::new(0.0, 4.0)])?;
/// let mut norm = Buffer::<f64>::zeros(&device, 1)?;
/// nrm2(&x, &mut norm)?;
/// scal(-Factor::ratio(1.0, &norm), &mut x)?;
/// assert_eq!(x.to_vec()?, [-Complex64::I]);
/// # Ok::<(), oxiblas::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Factor<'a, T: Real> {
    terms: [Scalars<'a, T>; 2],
    is_negated: bool,
}

impl<'a, T: Real> Factor<'a, T> {
    /// The quotient, which the device computes in precision `T`.
    pub fn ratio(
        numerator: impl Into<Scalars<'a, T>>,
        denominator: impl Into<Scalars<'a, T>>,
    ) -> Self {
        Self {
            terms: [numerator.into(), denominator.into()],
            is_negated: false,
        }
    }

    /// Its values: 1 if all columns get the same.
    pub(super) fn len(&self) -> usize {
        self.terms[0].len().max(self.terms[1].len())
    }

    /// Checks that this argument of an operation can serve `columns`.
    pub(super) fn check(
        &self,
        operation: &'static str,
        argument: &'static str,
        columns: usize,
    ) -> Result<()> {
        let mut lengths = self.terms.iter().map(Scalars::len);
        match lengths.find(|&len| len != 1 && len != columns) {
            None => Ok(()),
            Some(len) => Err(Error::FactorLength {
                operation,
                argument,
                len,
                columns,
            }),
        }
    }
}

impl<T: Real> Neg for Factor<'_, T> {
    type Output = Self;

    fn neg(mut self) -> Self {
        self.is_negated ^= true;
        self
    }
}

// SAFETY: the fields of `scalars::Scalars`, whose slice is the parts of one that the launch is told of.
unsafe impl<T: Real> KernelArg for Scalars<'_, T> {
    fn write(&self, launch: &mut Launch<'_>) {
        let zero = Complex::from(T::zero());
        let (host, parts, address, memory) = match self.0 {
            Source::Host(value) => (value, 0, 0, None),
            Source::Real(slice) => (zero, 1, slice.address(), Some(slice.used(Access::Read))),
            Source::Complex(slice) => (zero, 2, slice.address(), Some(slice.used(Access::Read))),
        };
        launch.points_to::<T>(memory);
        let step = if self.len() == 1 { 0 } else { parts as u32 };
        (host, address, parts * self.len(), step, parts == 2).write(launch);
    }
}

// SAFETY: the fields of `scalars::Factor`.
unsafe impl<T: Real> KernelArg for Factor<'_, T> {
    fn write(&self, launch: &mut Launch<'_>) {
        (self.terms, self.is_negated).write(launch);
    }
}
