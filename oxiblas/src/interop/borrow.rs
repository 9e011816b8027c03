//! Other libraries' memory as ours.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;
use cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, SyncOnDrop,
};
use typed_arena::Arena;

use crate::memory::block::{Access, Block, Tenure};
use crate::memory::{bytes_of, check_elements};
use crate::{AsStream, Buffer, Device, Result, Slice, SliceMut};

mod sealed {
    /// Anyone may implement cudarc's traits, and with any address.
    pub trait Sealed {}
}

/// cudarc's `CudaSlice`, `CudaView` and `CudaViewMut`.
pub trait Readable<T>: DevicePtr<T> + sealed::Sealed {}
/// cudarc's `CudaSlice` and `CudaViewMut`.
pub trait Writable<T>: DevicePtrMut<T> + sealed::Sealed {}

impl<T> sealed::Sealed for CudaSlice<T> {}
impl<T> sealed::Sealed for CudaView<'_, T> {}
impl<T> sealed::Sealed for CudaViewMut<'_, T> {}
impl<T> Readable<T> for CudaSlice<T> {}
impl<T> Readable<T> for CudaView<'_, T> {}
impl<T> Readable<T> for CudaViewMut<'_, T> {}
impl<T> Writable<T> for CudaSlice<T> {}
impl<T> Writable<T> for CudaViewMut<'_, T> {}

/// Borrows cudarc's memory for as long as the closure of [`Device::borrowing`] runs.
pub struct Scope<'scope, 'memory: 'scope> {
    device: &'scope Device,
    streams: &'scope Arena<Arc<CudaStream>>,
    buffers: &'scope Arena<Buffer<u8>>,
    /// Dropping the guard tells cudarc that its stream has been given all work on the block.
    loans: RefCell<Vec<(Arc<Block>, SyncOnDrop<'scope>)>>,
    /// Invariant, so that what is borrowed outlives the whole closure.
    memory: PhantomData<&'memory mut &'memory ()>,
}

impl Device {
    /// Lets `work` use cudarc's slices as arguments, on any stream of this device.
    ///
    /// It follows what cudarc has been given for them so far, and what cudarc is given later follows
    /// it. Nothing blocks. A graph could outlive the borrow, so they cannot be captured.
    ///
    /// ```no_run
    /// use oxiblas::interop::cudarc::driver::CudaContext;
    /// use oxiblas::{Complex32, Device, vector};
    ///
    /// let stream = CudaContext::new(0)?.default_stream();
    /// let mut reals = stream.clone_htod(&[1f32, 2.0])?;
    /// Device::from_cudarc(&stream)?.borrowing(|scope| {
    ///     vector::scal(Complex32::I, scope.slice_mut(&mut reals)?.cast::<Complex32>()?)
    /// })?;
    /// assert_eq!(stream.clone_dtoh(&reals)?, [-2.0, 1.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn borrowing<'memory, R>(
        &self,
        work: impl for<'scope> FnOnce(&Scope<'scope, 'memory>) -> Result<R>,
    ) -> Result<R> {
        let (streams, buffers) = (Arena::new(), Arena::new());
        let scope = Scope {
            device: self,
            streams: &streams,
            buffers: &buffers,
            loans: RefCell::default(),
            memory: PhantomData,
        };
        work(&scope)
    }
}

impl<'scope, 'memory> Scope<'scope, 'memory> {
    /// The elements of `memory`, to read. [`Slice::cast`] makes reals or pairs complex.
    ///
    /// # Errors
    /// If it is of another context, or is not aligned as [`Slice::cast`] requires.
    pub fn slice<T: Pod>(&self, memory: &'memory impl Readable<T>) -> Result<Slice<'scope, T>> {
        let stream = self.streams.alloc(memory.stream().clone());
        self.device.stream_of(stream)?;
        let (bytes, pointer) = (memory.num_bytes(), memory.device_ptr(stream));
        self.buffer(stream, pointer, bytes, Access::Read)?
            .as_slice()
            .cast()
    }

    /// The same, to write.
    pub fn slice_mut<T: Pod>(
        &self,
        memory: &'memory mut impl Writable<T>,
    ) -> Result<SliceMut<'scope, T>> {
        let stream = self.streams.alloc(memory.stream().clone());
        self.device.stream_of(stream)?;
        let (bytes, pointer) = (memory.num_bytes(), memory.device_ptr_mut(stream));
        self.buffer(stream, pointer, bytes, Access::Write)?
            .as_slice_mut()
            .cast()
    }

    fn buffer(
        &self,
        stream: &Arc<CudaStream>,
        (address, guard): (u64, SyncOnDrop<'scope>),
        bytes: usize,
        access: Access,
    ) -> Result<&'scope mut Buffer<u8>> {
        let queue = self.device.stream_of(stream)?.queue;
        // SAFETY: the memory is borrowed until the scope's `drop` has handed it back.
        let block =
            Arc::new(unsafe { Block::foreign(&queue, address, bytes, access, Tenure::Scope) }?);
        self.loans.borrow_mut().push((block.clone(), guard));
        Ok(self
            .buffers
            .alloc(Buffer::from_block(self.device.clone(), block)))
    }
}

impl Drop for Scope<'_, '_> {
    fn drop(&mut self) {
        // A list that was forgotten may keep a block alive, so its own `drop` is not waited for.
        self.loans
            .get_mut()
            .iter()
            .for_each(|(block, _)| block.hand_back());
    }
}

impl<T: Pod> Buffer<T> {
    /// The `len` elements at a device address, which stay their owner's to free.
    ///
    /// Our work on them follows what `stream` has been given so far. Once the buffer, and any graph
    /// that uses it, is dropped, `stream` follows all that work.
    ///
    /// # Errors
    /// If the address is not aligned as [`Slice::cast`] requires, or the memory overlaps any other
    /// that the device uses.
    ///
    /// # Safety
    /// The memory is of the stream's context. Until `stream` has passed the point of that drop, it
    /// stays allocated, and others use it only through [`Slice::lend`] and [`SliceMut::lend`].
    pub unsafe fn from_raw(stream: &impl AsStream, address: u64, len: usize) -> Result<Self> {
        let (stream, bytes) = (stream.as_stream(), bytes_of::<T>(len)?);
        check_elements::<T>(address, bytes)?;
        // SAFETY: the caller's promise.
        let block = unsafe {
            Block::foreign(
                &stream.queue,
                address,
                bytes,
                Access::Write,
                Tenure::Promised,
            )
        }?;
        Ok(Self::from_block(stream.device(), Arc::new(block)))
    }
}
