//! Factors such as alpha and beta, on the host or on the device.

use bytemuck::Pod;

use super::block::Access;
use super::{Buffer, Slice};
use crate::launch::{KernelArg, Launch};
use crate::{Error, Result};

/// A value given by the host, or one element of device memory that is read when the work runs.
///
/// Make it with `into()` from a `T`, a [`Slice`] or a `&`[`Buffer`]. An operation refuses one
/// whose memory has any length but 1.
#[derive(Clone, Copy, Debug)]
pub struct Scalar<'a, T: Pod>(Source<'a, T>);

#[derive(Clone, Copy, Debug)]
enum Source<'a, T: Pod> {
    Host(T),
    Device(Slice<'a, T>),
}

impl<'a, T: Pod> Scalar<'a, T> {
    /// What one of two functions makes of the host's value, or of the device's memory.
    pub(crate) fn either<R>(
        self,
        host: impl FnOnce(T) -> R,
        device: impl FnOnce(Slice<'a, T>) -> R,
    ) -> R {
        match self.0 {
            Source::Host(value) => host(value),
            Source::Device(slice) => device(slice),
        }
    }

    /// The value, if the host has it.
    pub fn host_value(&self) -> Option<T> {
        match self.0 {
            Source::Host(value) => Some(value),
            Source::Device(_) => None,
        }
    }

    /// Checks the length, as a launch does, under the names of an operation and its argument.
    pub fn check(&self, operation: &'static str, argument: &'static str) -> Result<()> {
        match self.0 {
            Source::Device(slice) if slice.len() != 1 => Err(Error::ScalarLength {
                operation,
                argument,
                len: slice.len(),
            }),
            _ => Ok(()),
        }
    }
}

impl<T: Pod> From<T> for Scalar<'_, T> {
    fn from(value: T) -> Self {
        Self(Source::Host(value))
    }
}

impl<'a, T: Pod> From<Slice<'a, T>> for Scalar<'a, T> {
    fn from(slice: Slice<'a, T>) -> Self {
        Self(Source::Device(slice))
    }
}

impl<'a, T: Pod> From<&'a Buffer<T>> for Scalar<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        buffer.as_slice().into()
    }
}

// SAFETY: a value, then 0 or the address of one element, which the launch is told of.
unsafe impl<T: Pod + KernelArg> KernelArg for Scalar<'_, T> {
    fn write(&self, launch: &mut Launch<'_>) {
        launch.require(|kernel, argument| self.check(kernel, argument));
        let (value, address, memory) = match self.0 {
            Source::Host(value) => (value, 0, None),
            Source::Device(slice) => (T::zeroed(), slice.address(), Some(slice.used(Access::Read))),
        };
        (value, address).write(launch);
        launch.points_to::<T>(memory);
    }
}
