//! Borrowed runs of device memory: a kernel's `&[T]` and `&mut [T]`.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};

use bytemuck::Pod;

use super::block::{Access, Use};
use super::buffer::Storage;
use super::{Buffer, check_elements, host_zeros, transfer};
use crate::launch::{KernelArg, Launch};
use crate::{Device, Result, ShapeError};

/// The range that `bounds` means among `len` things. It may still be reversed or too long.
pub(super) fn range_of(bounds: impl RangeBounds<usize>, len: usize) -> Range<usize> {
    let start = match bounds.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match bounds.end_bound() {
        Bound::Included(&last) => last.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => len,
    };
    start..end
}

/// Consecutive elements of a [`Buffer`], to read.
#[derive(Clone, Copy)]
pub struct Slice<'a, T: Pod> {
    pub(super) storage: &'a Storage,
    address: u64,
    len: usize,
    element: PhantomData<fn() -> T>,
}

impl<'a, T: Pod> Slice<'a, T> {
    pub(super) fn whole(buffer: &'a Buffer<T>) -> Self {
        Self {
            storage: &buffer.storage,
            address: buffer.block().address(),
            len: buffer.len(),
            element: PhantomData,
        }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device that holds the memory.
    pub fn device(&self) -> &'a Device {
        &self.storage.device
    }

    /// The device address of the first element, for calls to other CUDA libraries.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// A range of the elements.
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let range = range_of(range, self.len);
        ShapeError::check_range("elements", &range, self.len)?;
        Ok(Self {
            address: self.address + (range.start * size_of::<T>()) as u64,
            len: range.len(),
            ..self
        })
    }

    /// The same bytes as other elements: reals as complex numbers, say, or those as pairs, which a
    /// kernel moves in one wide access.
    ///
    /// # Errors
    /// Unless they are a whole number of `U`s, and start at a multiple of the largest power of two
    /// in the size of a `U`, or of 16 bytes. The start of a buffer always does.
    pub fn cast<U: Pod>(self) -> Result<Slice<'a, U>> {
        let bytes = self.len * size_of::<T>();
        check_elements::<U>(self.address, bytes)?;
        Ok(Slice {
            storage: self.storage,
            address: self.address,
            len: bytes / size_of::<U>(),
            element: PhantomData,
        })
    }

    /// Downloads the elements on the stream that last wrote to the buffer.
    ///
    /// Like any download, this blocks and reports that stream's failed checks.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut host = host_zeros(self.len)?;
        transfer::download(&self.storage.block.last_writer(), *self, &mut host)?;
        Ok(host)
    }

    pub(crate) fn used(&self, access: Access) -> Use {
        self.storage.block.used(access)
    }

    fn write_as(&self, access: Access, launch: &mut Launch<'_>) {
        if self.is_empty() {
            // It touches nothing, and ordering a block costs the host more than the rest of this.
            launch.points_to::<T>(None);
            launch.require_reachable(&self.storage.block);
        } else {
            launch.points_to::<T>(Some(self.used(access)));
        }
        (self.address(), self.len).write(launch);
    }
}

/// Consecutive elements of a [`Buffer`], to write.
#[derive(Debug)]
pub struct SliceMut<'a, T: Pod>(
    /// Nothing else borrows these elements.
    pub(super) Slice<'a, T>,
);

impl<'a, T: Pod> SliceMut<'a, T> {
    pub(super) fn whole(buffer: &'a mut Buffer<T>) -> Self {
        Self(Slice::whole(buffer))
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The device that holds the memory.
    pub fn device(&self) -> &'a Device {
        self.0.device()
    }

    /// The same elements, to read.
    pub fn as_ref(&self) -> Slice<'_, T> {
        self.0
    }

    pub(crate) fn into_ref(self) -> Slice<'a, T> {
        self.0
    }

    /// The same elements for a shorter time, so that this slice can be used again afterwards.
    pub fn reborrow(&mut self) -> SliceMut<'_, T> {
        SliceMut(self.0)
    }

    /// A range of the elements.
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.0.slice(range).map(Self)
    }

    /// The same bytes as other elements, as [`Slice::cast`] describes.
    pub fn cast<U: Pod>(self) -> Result<SliceMut<'a, U>> {
        self.0.cast().map(SliceMut)
    }

    /// The elements before `middle`, and the rest.
    pub fn split_at(self, middle: usize) -> Result<(Self, Self)> {
        Ok((Self(self.0.slice(..middle)?), Self(self.0.slice(middle..)?)))
    }
}

impl<'a, T: Pod> From<&'a Buffer<T>> for Slice<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        buffer.as_slice()
    }
}

impl<'a, T: Pod> From<&'a SliceMut<'_, T>> for Slice<'a, T> {
    fn from(slice: &'a SliceMut<'_, T>) -> Self {
        slice.as_ref()
    }
}

impl<'a, T: Pod> From<&'a mut Buffer<T>> for SliceMut<'a, T> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        buffer.as_slice_mut()
    }
}

impl<'a, T: Pod> From<&'a mut SliceMut<'_, T>> for SliceMut<'a, T> {
    fn from(slice: &'a mut SliceMut<'_, T>) -> Self {
        slice.reborrow()
    }
}

// SAFETY: an address and a length within one buffer, which the launch is told of.
unsafe impl<T: Pod> KernelArg for Slice<'_, T> {
    fn write(&self, launch: &mut Launch<'_>) {
        self.write_as(Access::Read, launch);
    }
}

// SAFETY: as for `Slice`; `None` is one of no elements, through which nothing can be read.
unsafe impl<T: Pod> KernelArg for Option<Slice<'_, T>> {
    fn write(&self, launch: &mut Launch<'_>) {
        match self {
            Some(slice) => slice.write(launch),
            None => {
                launch.points_to::<T>(None);
                [0u64; 2].write(launch);
            }
        }
    }
}

// SAFETY: as for `Slice`.
unsafe impl<T: Pod> KernelArg for SliceMut<'_, T> {
    fn write(&self, launch: &mut Launch<'_>) {
        self.0.write_as(Access::Write, launch);
    }
}

impl<T: Pod> fmt::Debug for Slice<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = std::any::type_name::<T>();
        write!(f, "[{element}; {}] at {:#x}", self.len, self.address())
    }
}

// SAFETY: as for an optional `Slice`.
unsafe impl<T: Pod> KernelArg for Option<SliceMut<'_, T>> {
    fn write(&self, launch: &mut Launch<'_>) {
        match self {
            Some(slice) => slice.write(launch),
            None => None::<Slice<'_, T>>.write(launch),
        }
    }
}
