//! The driver's streams, as a [`Backend`].

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use cudarc::driver::result::{self, stream::StreamKind};
use cudarc::driver::sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
use cudarc::driver::{CudaContext, CudaStream, sys};
use oxiblas_core::kernel::Kernel;
use oxiblas_sim::TiledTensor;
use smallvec::SmallVec;

use super::{Event, Gpu, Module, OrFail, allocated, tensor_map};
use crate::device::backend::{Backend, Command, Contents, EncodedTensor, Marker, Timing};
use crate::interop::InteropError;
use crate::launch::KernelLaunch;
use crate::{Error, Result};

// The keys of `cuLaunchKernel`'s `extra` list, which are macros in cuda.h.
const PARAM_END: *mut c_void = ptr::null_mut();
const PARAM_BUFFER_POINTER: *mut c_void = ptr::without_provenance_mut(1);
const PARAM_BUFFER_SIZE: *mut c_void = ptr::without_provenance_mut(2);

/// What the driver takes for the stream of whichever thread calls it.
const PER_THREAD: usize = 2;

/// One of cudarc's streams, or one of ours, which does not synchronise with the null stream.
pub(crate) struct Stream {
    pub(super) gpu: Arc<Gpu>,
    handle: sys::CUstream,
    owner: Option<Arc<CudaStream>>,
    /// It records a graph, in which drivers before CUDA 12.3 cannot overlap launches.
    pub(super) captures: bool,
}

// SAFETY: the driver's streams may be used from any thread.
unsafe impl Send for Stream {}
// SAFETY: as above, and by several at once.
unsafe impl Sync for Stream {}

impl Stream {
    pub(super) fn new(gpu: Arc<Gpu>) -> Result<Self> {
        gpu.bind()?;
        let handle = result::stream::create(StreamKind::NonBlocking).or_fail("create a stream")?;
        Ok(Self {
            gpu,
            handle,
            owner: None,
            captures: false,
        })
    }

    pub(super) fn shared(gpu: Arc<Gpu>, theirs: &Arc<CudaStream>) -> Result<Self> {
        let handle = theirs.cu_stream();
        if theirs.context().cu_ctx() != gpu.context.cu_ctx() {
            return Err(InteropError::Context.into());
        } else if handle.addr() == PER_THREAD {
            return Err(InteropError::PerThreadStream.into());
        }
        Ok(Self {
            gpu,
            handle,
            owner: Some(theirs.clone()),
            captures: false,
        })
    }

    /// One of cudarc's streams in the context of this one.
    pub fn adopt(&self, theirs: &Arc<CudaStream>) -> Result<Self> {
        Self::shared(self.gpu.clone(), theirs)
    }

    pub fn context(&self) -> &Arc<CudaContext> {
        &self.gpu.context
    }

    /// The handle, with its context made current on this thread.
    ///
    /// A stream that cudarc is capturing is refused, since that graph would keep no memory alive.
    pub fn bind(&self) -> Result<sys::CUstream> {
        self.gpu.bind()?;
        if self.owner.is_some() {
            // SAFETY: the owner keeps the stream live.
            let status = unsafe { result::stream::is_capturing(self.handle) };
            if status.or_fail("query a stream")? != CU_STREAM_CAPTURE_STATUS_NONE {
                return Err(InteropError::Capturing.into());
            }
        }
        Ok(self.handle)
    }

    /// The context must be current.
    fn module(&self, kernel: &'static Kernel) -> Result<Arc<Module>> {
        let Gpu {
            context, modules, ..
        } = &*self.gpu;
        modules.get_or_load(kernel, || Module::load(context, kernel))
    }

    fn allocate_once(&self, bytes: usize) -> Result<u64> {
        let on = self.bind()?;
        // SAFETY: the stream is live, and device memory is only ever read as plain bytes.
        let address = unsafe {
            if self.gpu.has_memory_pools {
                result::malloc_async(on, bytes)
            } else {
                result::malloc_sync(bytes)
            }
        };
        allocated(address, bytes)
    }

    /// # Safety
    /// As for [`Backend::run`].
    unsafe fn launch(&self, launch: &KernelLaunch<'_>) -> Result<()> {
        let on = self.bind()?;
        let module = self.module(launch.kernel)?;
        let mut size = launch.params.len();
        let mut packed = [
            PARAM_BUFFER_POINTER,
            launch.params.as_ptr().cast_mut().cast(),
            PARAM_BUFFER_SIZE,
            (&raw mut size).cast(),
            PARAM_END,
        ];
        let mut pointers = SmallVec::<[*mut c_void; 256]>::new();
        let (unpacked, extra) = match &module.separate_params {
            Some(offsets) => {
                let pointer = |&offset| launch.params.as_ptr().wrapping_add(offset as usize);
                pointers.extend(
                    offsets
                        .iter()
                        .map(|offset| pointer(offset).cast_mut().cast()),
                );
                (pointers.as_mut_ptr(), ptr::null_mut())
            }
            None if launch.params.is_empty() => (ptr::null_mut(), ptr::null_mut()),
            None => (ptr::null_mut(), packed.as_mut_ptr()),
        };
        let ([gx, gy, gz], [bx, by, bz]) = (launch.blocks, launch.kernel.block);
        let (function, shared) = (module.function, launch.kernel.shared_bytes);
        // SAFETY: the cache keeps the function loaded, the driver copies the parameters before it
        // returns, and the caller answers for what they point to. Zeros are a valid attribute.
        unsafe {
            if launch.kernel.early_start && !self.captures {
                let mut overlap: sys::CUlaunchAttribute = std::mem::zeroed();
                overlap.id =
                    sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
                overlap.value.programmaticStreamSerializationAllowed = 1;
                let config = sys::CUlaunchConfig {
                    gridDimX: gx,
                    gridDimY: gy,
                    gridDimZ: gz,
                    blockDimX: bx,
                    blockDimY: by,
                    blockDimZ: bz,
                    sharedMemBytes: shared,
                    hStream: on,
                    attrs: &raw mut overlap,
                    numAttrs: 1,
                };
                sys::cuLaunchKernelEx(&config, function, unpacked, extra)
            } else {
                sys::cuLaunchKernel(
                    function, gx, gy, gz, bx, by, bz, shared, on, unpacked, extra,
                )
            }
        }
        .or_fail("launch a kernel")
    }
}

impl Backend for Stream {
    fn fork(&self) -> Result<Box<dyn Backend>> {
        Ok(Box::new(Self::new(self.gpu.clone())?))
    }

    fn allocate(&self, bytes: usize, contents: Contents) -> Result<u64> {
        // The driver calls absurd sizes invalid, not exhausting.
        if bytes > self.gpu.memory_bytes {
            let bytes = bytes as u128;
            return Err(Error::OutOfMemory { bytes });
        }
        let address = match self.allocate_once(bytes) {
            // Dropped buffers may still be waiting for their streams.
            Err(Error::OutOfMemory { .. }) => {
                self.gpu.synchronize()?;
                self.allocate_once(bytes)
            }
            other => other,
        }?;
        if contents == Contents::Zeros {
            // SAFETY: the memory was just allocated in this stream's order.
            unsafe { self.run(&Command::Zero { address, bytes }) }?;
        }
        Ok(address)
    }

    unsafe fn free(&self, address: u64) -> Result<()> {
        let on = self.bind()?;
        if self.gpu.has_memory_pools {
            // SAFETY: the caller has ordered every use before this point of the stream.
            unsafe { sys::cuMemFreeAsync(address, on) }
        } else {
            self.synchronize()?;
            // SAFETY: as above, and the stream has passed that point.
            unsafe { sys::cuMemFree_v2(address) }
        }
        .or_fail("free memory")
    }

    fn load(&self, kernel: &'static Kernel) -> Result<()> {
        self.gpu.bind()?;
        self.module(kernel).map(drop)
    }

    fn encode_tensor(&self, tensor: &TiledTensor) -> Result<EncodedTensor> {
        self.gpu.bind()?;
        tensor_map::encode(tensor)
    }

    unsafe fn run(&self, command: &Command<'_>) -> Result<()> {
        // SAFETY: the stream is live, and the caller answers for the memory.
        unsafe {
            match *command {
                Command::Launch(ref launch) => self.launch(launch),
                Command::Zero { address, bytes } => {
                    sys::cuMemsetD8Async(address, 0, bytes, self.bind()?).or_fail("zero memory")
                }
                Command::Copy { from, to, bytes } => {
                    sys::cuMemcpyDtoDAsync_v2(to, from, bytes, self.bind()?).or_fail("copy memory")
                }
            }
        }
    }

    unsafe fn upload(&self, from: &[u8], to: u64) -> Result<()> {
        // SAFETY: the stream is live, and the caller answers for the memory.
        unsafe { result::memcpy_htod_async(to, from, self.bind()?) }.or_fail("upload")
    }

    unsafe fn download(&self, from: u64, to: &mut [u8]) -> Result<()> {
        // SAFETY: the stream is live, and the caller answers for the memory.
        unsafe { result::memcpy_dtoh_async(to, from, self.bind()?) }.or_fail("download")
    }

    fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is live.
        unsafe { sys::cuStreamSynchronize(self.bind()?) }.or_fail("finish a stream's work")
    }

    fn mark(&self, timing: Timing) -> Result<Marker> {
        Event::record(self, timing).map(Marker::Cuda)
    }

    fn wait(&self, marker: &Marker) -> Result<()> {
        let Marker::Cuda(event) = marker else {
            return Ok(());
        };
        // SAFETY: both handles are live. The event may be of another context.
        unsafe { sys::cuStreamWaitEvent(self.bind()?, event.handle, 0) }.or_fail("order streams")
    }

    fn as_cuda(&self) -> Option<&Self> {
        Some(self)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.owner.is_none()
            && let Ok(handle) = self.bind()
        {
            // SAFETY: the handle is live, and the driver keeps a stream until its work is done.
            let _ = unsafe { sys::cuStreamDestroy_v2(handle) };
        }
    }
}
