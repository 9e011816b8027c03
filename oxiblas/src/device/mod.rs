//! Devices, and the streams, launches and graphs that run on them.

mod args;
pub(crate) mod backend;
mod card;
pub(crate) mod cuda;
mod event;
mod graph;
mod grid;
pub mod launch;
mod modules;
mod panels;
mod printing;
pub(crate) mod queue;
pub(crate) mod scratch;
mod simulator;
mod stream;
mod workspace;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError, Weak};
use std::{env, fmt, thread};

use self::backend::Backend;
pub use self::card::Card;
pub use self::event::Event;
pub use self::graph::Graph;
pub use self::grid::{Extent, Grid};
use self::queue::Queue;
pub use self::simulator::SimulatorFault;
pub use self::stream::{AsStream, Stream};
use self::workspace::Pool;
pub use self::workspace::Workspace;
use crate::kernel::Kernel;
use crate::numerics::{Check, Setting};
use crate::{Error, Result};

/// Locks a mutex whose contents no panic leaves half-changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A GPU or the simulator, with a default stream.
///
/// Clones are cheap and are the same device. Opening a card twice gives two devices, which do not
/// accept each other's buffers.
///
/// ```
/// use oxiblas::{Buffer, Device};
///
/// let device = Device::auto()?;
/// let x = Buffer::from_slice(&device, &[1.0f32, 2.0])?;
/// assert_eq!(x.to_vec()?, [1.0, 2.0]);
/// # Ok::<(), oxiblas::Error>(())
/// ```
#[derive(Clone)]
pub struct Device {
    default_stream: Arc<Stream>,
}

/// What the streams of a device share.
struct Context {
    card: Card,
    default_queue: Arc<Queue>,
    /// The queue that stands for each of cudarc's streams, by its handle.
    shared_queues: Mutex<BTreeMap<usize, Weak<Queue>>>,
    workspace: Pool,
    numerics: Setting,
}

impl Device {
    /// The GPU with this number, from 0.
    ///
    /// Fails if the driver is missing or older than CUDA 12, or the card is missing or older than
    /// sm_75.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        let (card, stream) = cuda::open(ordinal)?;
        Ok(Self::new(card, Box::new(stream)))
    }

    /// The simulator, which runs the same PTX on the CPU and checks it. It poses as an H100.
    pub fn simulator() -> Self {
        Self::simulator_as(90)
    }

    /// The simulator, posing as a card of compute capability `sm` (times ten): 80 is an A100.
    pub fn simulator_as(sm: u32) -> Self {
        let card = Card::simulated(sm);
        let stream = simulator::Stream::open(&card);
        Self::new(card, Box::new(stream))
    }

    /// The device called `cuda`, `cuda:N` or `sim`.
    pub fn named(name: &str) -> Result<Self> {
        match (name, name.strip_prefix("cuda:").map(str::parse)) {
            ("sim", _) => Ok(Self::simulator()),
            ("cuda", _) => Self::cuda(0),
            (_, Some(Ok(ordinal))) => Self::cuda(ordinal),
            _ => Err(Error::DeviceName { name: name.into() }),
        }
    }

    /// The device that the variable `OXIBLAS_DEVICE` [names](Device::named).
    ///
    /// If that is unset or empty, the first GPU; and where there is no NVIDIA driver or card, the
    /// simulator, with one note on standard error. A driver that is present but fails is an error.
    pub fn auto() -> Result<Self> {
        if let Some(name) = env::var_os("OXIBLAS_DEVICE").filter(|name| !name.is_empty()) {
            return Self::named(&name.to_string_lossy());
        }
        match Self::cuda(0) {
            Err(absent @ (Error::NoDriver | Error::NoCard { .. })) => {
                static NOTE: Once = Once::new();
                NOTE.call_once(|| eprintln!("oxiblas: {absent}; using the simulator"));
                Ok(Self::simulator())
            }
            found => found,
        }
    }

    pub(crate) fn new(card: Card, backend: Box<dyn Backend>) -> Self {
        Self::of(&Arc::new(Context {
            card,
            default_queue: Queue::first(backend),
            shared_queues: Mutex::default(),
            workspace: Pool::new(workspace::DEFAULT_LIMIT),
            numerics: Setting::default(),
        }))
    }

    fn of(context: &Arc<Context>) -> Self {
        let stream = Stream::new(context.clone(), context.default_queue.clone());
        Self {
            default_stream: Arc::new(stream),
        }
    }

    /// The card's name and capabilities.
    pub fn card(&self) -> &Card {
        self.default_stream.card()
    }

    /// Whether kernels run on the CPU.
    pub fn is_simulator(&self) -> bool {
        self.default_stream.queue.backend.as_cuda().is_none()
    }

    /// A new stream, whose work may overlap that of the others.
    pub fn new_stream(&self) -> Result<Stream> {
        let Stream { context, queue, .. } = &*self.default_stream;
        Ok(Stream::new(context.clone(), queue.fork()?))
    }

    /// Loads these kernels now, several at a time, so that their first launches do not wait for the
    /// driver's compiler. Those that the card cannot run are left out.
    ///
    /// ```
    /// oxiblas::Device::auto()?.load(oxiblas::vector::kernels())?;
    /// # Ok::<(), oxiblas::Error>(())
    /// ```
    pub fn load(&self, kernels: impl IntoIterator<Item = &'static Kernel>) -> Result<()> {
        let runnable = kernels
            .into_iter()
            .filter(|kernel| self.card().check(kernel).is_ok());
        let waiting = Mutex::new(Vec::from_iter(runnable));
        let load_rest = || {
            std::iter::from_fn(|| lock(&waiting).pop())
                .try_for_each(|kernel| self.default_stream.queue.backend.load(kernel))
        };
        let threads = thread::available_parallelism()
            .map_or(1, usize::from)
            .min(lock(&waiting).len());
        thread::scope(|scope| {
            let helpers: Vec<_> = (1..threads)
                .filter_map(|_| thread::Builder::new().spawn_scoped(scope, load_rest).ok())
                .collect();
            let own = load_rest();
            helpers
                .into_iter()
                .try_for_each(|helper| {
                    helper
                        .join()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                })
                .and(own)
        })
    }

    /// [Synchronises](Stream::synchronize) the default stream.
    pub fn synchronize(&self) -> Result<()> {
        self.default_stream.synchronize()
    }

    /// Sets how many bytes of [`Workspace`] may be out at once: 8 GiB at first.
    ///
    /// This also frees the workspace that is kept for reuse.
    pub fn set_workspace_limit(&self, bytes: usize) {
        self.default_stream.context.workspace.set_limit(bytes);
    }

    /// Has every operation on this device scan what it reads and what it wrote, and fail with
    /// [`Error::Numerics`] for the values that `check` names. It is [`Check::Off`] at first.
    ///
    /// While it is on, operations block, and cannot be captured in a graph. Graphs that were
    /// captured earlier replay unchecked.
    pub fn set_numerics_check(&self, check: Check) {
        self.default_stream.context.numerics.set(check);
    }

    /// What [`Device::set_numerics_check`] last set.
    pub fn numerics_check(&self) -> Check {
        self.default_stream.numerics_check()
    }
}

impl AsStream for Device {
    fn as_stream(&self) -> &Stream {
        &self.default_stream
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.default_stream.context, &other.default_stream.context)
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.card().name).finish()
    }
}
