//! Streams: sequences of work that the device runs in order while the host goes on.

use std::fmt;
use std::sync::Arc;

use cudarc::driver::CudaStream;
use cudarc::driver::sys::CUstream;

use super::backend::{Backend, Command, Contents};
use super::graph::Recorder;
use super::queue::Queue;
use super::{Card, Context, Device, lock};
use crate::memory::block::{Block, Use};
use crate::numerics::Check;
use crate::{Error, Result};

/// Where work is sent: a [`Stream`], or a [`Device`] for its default stream.
pub trait AsStream {
    /// The stream.
    fn as_stream(&self) -> &Stream;
}

impl AsStream for Stream {
    fn as_stream(&self) -> &Stream {
        self
    }
}

impl<S: AsStream + ?Sized> AsStream for &S {
    fn as_stream(&self) -> &Stream {
        S::as_stream(self)
    }
}

/// A sequence of work that the device runs in order while the host goes on.
///
/// Work on different streams may overlap, except where it shares a buffer that one side writes:
/// then it runs in the order of the calls. A buffer may be dropped while work still uses it.
pub struct Stream {
    pub(super) context: Arc<Context>,
    pub(crate) queue: Arc<Queue>,
    /// On the stream that [`Stream::capture`] lends, where work goes in place of the queue.
    pub(super) recorder: Option<Recorder>,
}

impl Stream {
    pub(super) fn new(context: Arc<Context>, queue: Arc<Queue>) -> Self {
        Self {
            context,
            queue,
            recorder: None,
        }
    }

    /// The device that this stream belongs to.
    pub fn device(&self) -> Device {
        Device::of(&self.context)
    }

    /// The device's card.
    pub fn card(&self) -> &Card {
        &self.context.card
    }

    /// Blocks until the work so far is done.
    ///
    /// Fails, once, if a kernel has failed a check since the last synchronisation or download.
    pub fn synchronize(&self) -> Result<()> {
        self.live("synchronize")?.synchronize()
    }

    /// The driver's handle, for calls to other CUDA libraries; `None` on the simulator.
    ///
    /// This makes the stream's context current on the calling thread. Buffers are not ordered or
    /// kept alive for work that is sent through the handle.
    pub fn cuda_handle(&self) -> Result<Option<CUstream>> {
        let stream = self.live("cuda_handle")?.backend.as_cuda();
        stream.map(|stream| stream.bind()).transpose()
    }

    #[inline]
    pub(crate) fn numerics_check(&self) -> Check {
        self.context.numerics.get()
    }

    /// The one stream of this device for one of cudarc's, on a queue that is `made` if there is none.
    pub(crate) fn shared_queue(
        &self,
        theirs: &CudaStream,
        made: impl FnOnce() -> Arc<Queue>,
    ) -> Self {
        let mut queues = lock(&self.context.shared_queues);
        queues.retain(|_, queue| queue.strong_count() > 0);
        let known = queues.entry(theirs.cu_stream().addr()).or_default();
        let queue = known.upgrade().unwrap_or_else(made);
        *known = Arc::downgrade(&queue);
        Self::new(self.context.clone(), queue)
    }

    /// The queue, for an operation that a graph cannot hold.
    pub(crate) fn live(&self, operation: &'static str) -> Result<&Arc<Queue>> {
        match self.recorder {
            Some(_) => Err(Error::NotCapturable { operation }),
            None => Ok(&self.queue),
        }
    }

    /// New memory, at once even while a graph is recorded.
    pub(crate) fn allocate(&self, bytes: usize, contents: Contents) -> Result<Block> {
        match Block::new(&self.queue, bytes, contents) {
            Err(Error::OutOfMemory { .. }) if self.context.workspace.free_idle() => {
                Block::new(&self.queue, bytes, contents)
            }
            other => other,
        }
    }

    /// Starts a command, or adds it to the graph being recorded.
    ///
    /// # Safety
    /// The command touches only the memory in `uses`, which is this device's, in the ways given.
    pub(crate) unsafe fn submit(&self, command: Command<'_>, uses: &[Use]) -> Result<()> {
        if let Some(recorder) = &self.recorder {
            if uses.iter().any(|used| used.block.is_scoped()) {
                let operation = "work on memory that is borrowed from cudarc";
                return Err(Error::NotCapturable { operation });
            }
            if let Command::Launch(launch) = &command {
                self.queue.backend.load(launch.kernel)?;
            }
            recorder.push(command, uses);
            return Ok(());
        }
        // SAFETY: `ordered` keeps the memory in `uses` allocated for the work.
        let start = |backend: &dyn Backend| unsafe { backend.run(&command) };
        self.queue.ordered(uses, start)?;
        if let Some(kernel) = command.checked_kernel() {
            self.queue.watch(kernel);
        }
        Ok(())
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Stream").field(&self.card().name).finish()
    }
}
