//! Copies between the host and the device, and within the device.

use std::sync::Arc;

use bytemuck::Pod;

use super::block::{Access, Use};
use super::{Slice, SliceMut, bytes_of};
use crate::device::backend::{Backend, Command};
use crate::device::queue::Queue;
use crate::{Error, Result, Stream};

impl Stream {
    /// Copies from the host, and blocks until that is done.
    ///
    /// [`Stream::upload_async`] does not block.
    pub fn upload<'a, T: Pod>(&self, from: &[T], to: impl Into<SliceMut<'a, T>>) -> Result<()> {
        upload(self.live("upload")?, from, to.into())
    }

    /// Copies to the host, blocks until that is done, and reports this stream's failed checks.
    pub fn download<'a, T: Pod>(&self, from: impl Into<Slice<'a, T>>, to: &mut [T]) -> Result<()> {
        download(self.live("download")?, from.into(), to)
    }

    /// Copies within the device.
    pub fn copy<'a, 'b, T: Pod>(
        &self,
        from: impl Into<Slice<'a, T>>,
        to: impl Into<SliceMut<'b, T>>,
    ) -> Result<()> {
        let (from, to) = (from.into(), to.into().0);
        check_lengths("copy", from.len(), to.len())?;
        let uses = [
            source(&self.queue, "copy", from)?,
            target(&self.queue, "copy", to)?,
        ];
        if to.is_empty() {
            return Ok(());
        }
        let command = Command::Copy {
            from: from.address(),
            to: to.address(),
            bytes: bytes_of::<T>(to.len())?,
        };
        // SAFETY: the copy covers exactly the two slices.
        unsafe { self.submit(command, &uses) }
    }

    /// Sets every byte of the elements to zero.
    pub fn fill_zeros<'a, T: Pod>(&self, to: impl Into<SliceMut<'a, T>>) -> Result<()> {
        let to = to.into().0;
        let uses = [target(&self.queue, "fill_zeros", to)?];
        if to.is_empty() {
            return Ok(());
        }
        let (address, bytes) = (to.address(), bytes_of::<T>(to.len())?);
        // SAFETY: the fill covers exactly the slice.
        unsafe { self.submit(Command::Zero { address, bytes }, &uses) }
    }
}

/// Zeros on the host, or an error where `vec!` would abort.
pub(crate) fn host_zeros<T: Pod>(len: usize) -> Result<Vec<T>> {
    let bytes = bytes_of::<T>(len)? as u128;
    bytemuck::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory { bytes })
}

pub(super) fn upload<T: Pod>(queue: &Arc<Queue>, from: &[T], to: SliceMut<'_, T>) -> Result<()> {
    // SAFETY: `from` stays borrowed until the copy has been waited for.
    let started = unsafe { start_upload(queue, from, to) };
    started.and(queue.backend.synchronize())
}

pub(super) fn download<T: Pod>(queue: &Arc<Queue>, from: Slice<'_, T>, to: &mut [T]) -> Result<()> {
    // SAFETY: `to` stays borrowed until the copy has been waited for.
    let started = unsafe { start_download(queue, from, to) };
    started.and(queue.backend.synchronize())?;
    queue.take_faults()
}

/// # Safety
/// `from` stays allocated and unchanged until the queue has passed this point.
pub(super) unsafe fn start_upload<T: Pod>(
    queue: &Arc<Queue>,
    from: &[T],
    SliceMut(to): SliceMut<'_, T>,
) -> Result<()> {
    check_lengths("upload", from.len(), to.len())?;
    let uses = [target(queue, "upload", to)?];
    if to.is_empty() {
        return Ok(());
    }
    let from = bytemuck::cast_slice(from);
    // SAFETY: the lengths agree, `ordered` keeps the device's side alive, and the caller the host's.
    let start = |backend: &dyn Backend| unsafe { backend.upload(from, to.address()) };
    queue.ordered(&uses, start)
}

/// # Safety
/// `to` stays allocated and untouched until the queue has passed this point.
pub(super) unsafe fn start_download<T: Pod>(
    queue: &Arc<Queue>,
    from: Slice<'_, T>,
    to: &mut [T],
) -> Result<()> {
    check_lengths("download", from.len(), to.len())?;
    let uses = [source(queue, "download", from)?];
    if to.is_empty() {
        return Ok(());
    }
    let to = bytemuck::cast_slice_mut(to);
    // SAFETY: the lengths agree, `ordered` keeps the device's side alive, and the caller the host's.
    let start = |backend: &dyn Backend| unsafe { backend.download(from.address(), to) };
    queue.ordered(&uses, start)
}

fn check_lengths(operation: &'static str, from: usize, to: usize) -> Result<()> {
    let (from, to) = (("the length of `from`", from), ("the length of `to`", to));
    Error::check_equal(operation, from, to)
}

fn source<T: Pod>(queue: &Queue, operation: &'static str, from: Slice<'_, T>) -> Result<Use> {
    let used = from.used(Access::Read);
    used.block.check_device(queue, operation, "from")?;
    Ok(used)
}

fn target<T: Pod>(queue: &Queue, operation: &'static str, to: Slice<'_, T>) -> Result<Use> {
    let used = to.used(Access::Write);
    used.block.check_device(queue, operation, "to")?;
    Ok(used)
}
