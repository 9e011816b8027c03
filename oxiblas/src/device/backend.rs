//! What the runtime asks of a GPU or of the simulator.

use std::borrow::Cow;
use std::time::Instant;

use oxiblas_core::kernel::Kernel;
use oxiblas_sim::TiledTensor;

use super::cuda;
use super::launch::KernelLaunch;
use crate::Result;

/// A tensor map, in the encoding of the device that made it.
pub(crate) type EncodedTensor = [u8; TiledTensor::ENCODED_BYTES];

/// One in-order stream of work on raw device addresses. No size that it is given is 0.
pub(crate) trait Backend: Send + Sync {
    /// Another stream on the same device.
    fn fork(&self) -> Result<Box<dyn Backend>>;

    /// The address of new memory, valid for work that is ordered after this call.
    fn allocate(&self, bytes: usize, contents: Contents) -> Result<u64>;

    /// Frees memory once the work so far is done.
    ///
    /// # Safety
    /// `address` came from [`Backend::allocate`], and all its uses are ordered before this call.
    unsafe fn free(&self, address: u64) -> Result<()>;

    /// Loads the kernel's module, unless the device has it already.
    fn load(&self, kernel: &'static Kernel) -> Result<()>;

    /// The tensor map of a valid tensor.
    fn encode_tensor(&self, tensor: &TiledTensor) -> Result<EncodedTensor>;

    /// Starts a command.
    ///
    /// # Safety
    /// All memory that the command touches stays allocated until it is done.
    unsafe fn run(&self, command: &Command<'_>) -> Result<()>;

    /// Starts commands in order. The simulator lets no other thread's come between them.
    ///
    /// # Safety
    /// As for [`Backend::run`], for each.
    unsafe fn run_all(&self, commands: &[Command<'_>]) -> Result<()> {
        // SAFETY: the caller's promise.
        (commands.iter()).try_for_each(|command| unsafe { self.run(command) })
    }

    /// Starts a copy to the device.
    ///
    /// # Safety
    /// Until it is done, both sides stay allocated and the host does not write to `from`.
    unsafe fn upload(&self, from: &[u8], to: u64) -> Result<()>;

    /// Starts a copy to the host.
    ///
    /// # Safety
    /// Until it is done, both sides stay allocated and the host does not touch `to`.
    unsafe fn download(&self, from: u64, to: &mut [u8]) -> Result<()>;

    /// Blocks until the work so far is done.
    fn synchronize(&self) -> Result<()>;

    /// Reports, once, a fault that the device itself found and that leaves it usable.
    fn take_fault(&self) -> Result<()> {
        Ok(())
    }

    /// Marks the end of the work so far.
    fn mark(&self, timing: Timing) -> Result<Marker>;

    /// Holds later work back until `marker` is passed.
    fn wait(&self, marker: &Marker) -> Result<()>;

    /// The driver's stream, on a GPU.
    fn as_cuda(&self) -> Option<&cuda::Stream> {
        None
    }
}

/// What new memory holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Contents {
    Zeros,
    Unspecified,
}

/// Whether a [`Marker`] takes a time stamp, which makes waiting for it slower.
#[derive(Clone, Copy)]
pub(crate) enum Timing {
    On,
    Off,
}

/// Work that needs nothing of the host once started, so that a graph can hold it.
#[derive(Clone)]
pub(crate) enum Command<'a> {
    Launch(KernelLaunch<'a>),
    Zero { address: u64, bytes: usize },
    Copy { from: u64, to: u64, bytes: usize },
}

impl Command<'_> {
    pub fn into_owned(self) -> Command<'static> {
        match self {
            Self::Launch(launch) => Command::Launch(KernelLaunch {
                params: Cow::Owned(launch.params.into_owned()),
                ..launch
            }),
            Self::Zero { address, bytes } => Command::Zero { address, bytes },
            Self::Copy { from, to, bytes } => Command::Copy { from, to, bytes },
        }
    }

    /// The kernel that this launches, if that needs a fault record.
    pub fn checked_kernel(&self) -> Option<&'static Kernel> {
        match self {
            Self::Launch(launch) if launch.kernel.checked => Some(launch.kernel),
            _ => None,
        }
    }
}

/// A point in a stream.
pub(crate) enum Marker {
    Cuda(cuda::Event),
    /// The simulator finishes work as it is given, so its markers are always in the past.
    Passed(Instant),
}

impl Marker {
    /// Blocks until the point is passed.
    pub fn synchronize(&self) -> Result<()> {
        match self {
            Self::Cuda(event) => event.synchronize(),
            Self::Passed(_) => Ok(()),
        }
    }
}
