//! Graphs: work that is recorded once and replayed with one call.
//!
//! Recording only lists commands. The driver's own capture runs afterwards, so the user's closure
//! is free to allocate, drop buffers and load kernels.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::{fmt, mem};

use oxiblas_core::kernel::Kernel;

use super::backend::{Backend, Command};
use super::launch::KernelLaunch;
use super::modules::key_of;
use super::queue::Queue;
use super::workspace::Pool;
use super::{Stream, cuda, lock};
use crate::Result;
use crate::memory::block::{Block, Use, identity};

/// Collects the work sent to a capturing stream.
pub(super) struct Recorder {
    recording: Mutex<Recording>,
    /// The graph's own workspace, which nothing outside it may reuse.
    pub workspace: Pool,
}

#[derive(Default)]
struct Recording {
    commands: Vec<Command<'static>>,
    /// The strongest use of each block, by its [`identity`].
    uses: BTreeMap<usize, Use>,
}

impl Recorder {
    pub fn push(&self, command: Command<'_>, uses: &[Use]) {
        let mut recording = lock(&self.recording);
        recording.commands.push(command.into_owned());
        for used in uses {
            let entry = recording.uses.entry(identity(&used.block));
            let merged = entry.or_insert_with(|| used.clone());
            merged.access = merged.access.max(used.access);
        }
    }

    /// Whether recorded work uses `block`, in which case this has one reference to it.
    pub fn holds(&self, block: &Arc<Block>) -> bool {
        lock(&self.recording).uses.contains_key(&identity(block))
    }
}

/// Recorded work, from [`Stream::capture`].
///
/// It keeps alive every buffer, workspace, pointer table and module that it uses. A replay sees
/// what the buffers hold then, and the host values that were passed when it was recorded.
pub struct Graph {
    /// `None` on the simulator, which goes through the commands.
    executable: Option<Mutex<cuda::Graph>>,
    commands: Vec<Command<'static>>,
    uses: Vec<Use>,
    checked_kernels: Vec<&'static Kernel>,
    queue: Arc<Queue>,
}

impl Stream {
    /// Records, without running it, the work that `record` sends to the stream that it is lent.
    ///
    /// Work sent anywhere else, this stream included, runs as usual, and so does making a buffer.
    /// Transfers with the host, events and synchronisation cannot be recorded.
    ///
    /// ```
    /// use oxiblas::{AsStream, Buffer, Device};
    ///
    /// let device = Device::auto()?;
    /// let x = Buffer::from_slice(&device, &[1u32, 2])?;
    /// let mut y = Buffer::zeros(&device, 2)?;
    /// let graph = device.as_stream().capture(|stream| stream.copy(&x, &mut y))?;
    /// assert_eq!(y.to_vec()?, [0, 0]);
    /// graph.launch()?;
    /// assert_eq!(y.to_vec()?, [1, 2]);
    /// # Ok::<(), oxiblas::Error>(())
    /// ```
    pub fn capture(&self, record: impl FnOnce(&Stream) -> Result<()>) -> Result<Graph> {
        let queue = self.live("capture")?.clone();
        let mut lent = Stream::new(self.context.clone(), queue.clone());
        lent.recorder = Some(Recorder {
            recording: Mutex::default(),
            workspace: Pool::new(self.context.workspace.limit()),
        });
        record(&lent)?;
        let recording = lent.recorder.map(|r| mem::take(&mut *lock(&r.recording)));
        Graph::new(queue, recording.unwrap_or_default())
    }
}

impl Graph {
    fn new(queue: Arc<Queue>, Recording { commands, uses }: Recording) -> Result<Self> {
        let executable = match queue.backend.as_cuda() {
            Some(stream) => Some(Mutex::new(cuda::Graph::new(stream, &commands)?)),
            None => None,
        };
        let mut checked_kernels = Vec::new();
        for kernel in commands.iter().filter_map(Command::checked_kernel) {
            if !checked_kernels.iter().any(|&k| key_of(k) == key_of(kernel)) {
                checked_kernels.push(kernel);
            }
        }
        Ok(Self {
            executable,
            commands,
            uses: uses.into_values().collect(),
            checked_kernels,
            queue,
        })
    }

    /// Replays the work on the stream that it was captured from.
    pub fn launch(&self) -> Result<()> {
        // SAFETY: `ordered` keeps the memory in `uses` allocated, and the commands touch no other.
        let start = |backend: &dyn Backend| unsafe {
            match self.executable.as_ref().zip(backend.as_cuda()) {
                Some((executable, stream)) => lock(executable).launch(stream),
                None => backend.run_all(&self.commands),
            }
        };
        self.queue.ordered(&self.uses, start)?;
        for kernel in &self.checked_kernels {
            self.queue.watch(kernel);
        }
        Ok(())
    }

    /// The kernel launches that were recorded, in order: what a library call does.
    pub fn launches(&self) -> impl Iterator<Item = &KernelLaunch<'static>> {
        self.commands.iter().filter_map(|command| match command {
            Command::Launch(launch) => Some(launch),
            _ => None,
        })
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kernels: Vec<_> = self.launches().map(|launch| launch.kernel.name).collect();
        f.debug_tuple("Graph").field(&kernels).finish()
    }
}
