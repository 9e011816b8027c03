//! The simulator as a [`Backend`]. It finishes each piece of work before it returns.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use oxiblas_core::kernel::{Kernel, Location};
use oxiblas_sim::{Allocation, Fault, Memory, Module, TiledTensor};

use super::backend::{Backend, Command, Contents, EncodedTensor, Marker, Timing};
use super::launch::KernelLaunch;
use super::modules::ModuleCache;
use super::{Card, lock};
use crate::{Error, Result};

/// The size of the pieces in which fills and copies pass through the host.
const PIECE: usize = 1 << 16;
/// How much of new workspace is filled with ones. The rest costs the host nothing until it is touched.
const POISONED_BYTES: usize = 4 << 20;

/// What the simulator found wrong with a launch, traced back to the Rust source.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub struct SimulatorFault {
    /// The kernel's name.
    pub kernel: &'static str,
    /// The source of the faulting instruction.
    pub location: Option<Location>,
    /// The source of the other party of a race.
    pub other_location: Option<Location>,
    /// The failed check and the threads involved.
    pub fault: Fault,
}

impl fmt::Display for SimulatorFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel `{}`", self.kernel)?;
        if let Some(location) = self.location {
            write!(f, " at {location}")?;
        }
        write!(f, ": {}", self.fault)?;
        if let Some(location) = self.other_location {
            write!(f, " ({location})")?;
        }
        Ok(())
    }
}

struct Machine {
    sm: u32,
    memory: Memory,
    allocations: Mutex<BTreeMap<u64, Arc<Allocation>>>,
    modules: ModuleCache<Module>,
}

pub(super) struct Stream {
    machine: Arc<Machine>,
    /// Held during each piece of work, so that threads which share the stream take turns.
    turn: Mutex<()>,
    /// The first fault since the last report, held back as a GPU's would be.
    fault: Mutex<Option<Box<SimulatorFault>>>,
}

impl Stream {
    /// The first stream of a new simulated card.
    pub fn open(card: &Card) -> Self {
        Self::new(Arc::new(Machine {
            sm: card.sm,
            memory: Memory::new(card.memory_bytes as u64),
            allocations: Mutex::default(),
            modules: ModuleCache::new(),
        }))
    }

    fn new(machine: Arc<Machine>) -> Self {
        Self {
            machine,
            turn: Mutex::default(),
            fault: Mutex::default(),
        }
    }

    /// The allocation that holds an address, and the offset in it.
    fn locate(&self, address: u64) -> (Arc<Allocation>, usize) {
        let allocations = lock(&self.machine.allocations);
        let below = allocations.range(..=address).next_back();
        let (start, allocation) = below.expect("transfers name only live memory");
        (allocation.clone(), (address - start) as usize)
    }

    fn read(&self, address: u64, bytes: &mut [u8]) {
        let (allocation, offset) = self.locate(address);
        allocation.read(offset, bytes);
    }

    fn write(&self, address: u64, bytes: &[u8]) {
        let (allocation, offset) = self.locate(address);
        allocation.write(offset, bytes);
    }

    /// Writes `bytes` bytes at `to`: a copy of those at `from`, or else zeros.
    fn overwrite(&self, to: u64, bytes: usize, from: Option<u64>) {
        let mut piece = vec![0; bytes.min(PIECE)];
        for done in (0..bytes).step_by(PIECE) {
            let piece = &mut piece[..PIECE.min(bytes - done)];
            if let Some(from) = from {
                self.read(from + done as u64, piece);
            }
            self.write(to + done as u64, piece);
        }
    }

    fn module(&self, kernel: &'static Kernel) -> Result<Arc<Module>> {
        self.machine.modules.get_or_load(kernel, || {
            Module::parse(kernel.ptx).map_err(|error| Error::Load {
                kernel: kernel.name,
                log: error.to_string(),
            })
        })
    }

    fn launch(&self, launch: &KernelLaunch<'_>) -> Result<()> {
        let kernel = launch.kernel;
        let launch = oxiblas_sim::Launch {
            grid: launch.blocks,
            block: kernel.block,
            shared_bytes: kernel.shared_bytes,
            params: &launch.params,
            sm: self.machine.sm,
        };
        if let Err(fault) = self.module(kernel)?.run(&self.machine.memory, &launch) {
            let other_line = fault.other.map(|other| other.ptx_line);
            lock(&self.fault).get_or_insert(Box::new(SimulatorFault {
                kernel: kernel.name,
                location: kernel.source_of(fault.ptx_line),
                other_location: other_line.and_then(|line| kernel.source_of(line)),
                fault,
            }));
        }
        Ok(())
    }
}

impl Backend for Stream {
    fn fork(&self) -> Result<Box<dyn Backend>> {
        Ok(Box::new(Self::new(self.machine.clone())))
    }

    fn allocate(&self, bytes: usize, contents: Contents) -> Result<u64> {
        let allocation = self.machine.memory.allocate(bytes);
        let allocation = allocation.map_err(|_| Error::OutOfMemory {
            bytes: bytes as u128,
        })?;
        // Simulated memory starts as zeros, which would hide a kernel that counts on them.
        if contents == Contents::Unspecified {
            allocation.write(0, &vec![0xff; bytes.min(POISONED_BYTES)]);
        }
        let address = allocation.address();
        lock(&self.machine.allocations).insert(address, Arc::new(allocation));
        Ok(address)
    }

    unsafe fn free(&self, address: u64) -> Result<()> {
        lock(&self.machine.allocations).remove(&address);
        Ok(())
    }

    fn load(&self, kernel: &'static Kernel) -> Result<()> {
        self.module(kernel).map(drop)
    }

    fn encode_tensor(&self, tensor: &TiledTensor) -> Result<EncodedTensor> {
        Ok(tensor.encode())
    }

    unsafe fn run(&self, command: &Command<'_>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.run_all(std::slice::from_ref(command)) }
    }

    unsafe fn run_all(&self, commands: &[Command<'_>]) -> Result<()> {
        let _turn = lock(&self.turn);
        for command in commands {
            match *command {
                Command::Launch(ref launch) => self.launch(launch)?,
                Command::Zero { address, bytes } => self.overwrite(address, bytes, None),
                Command::Copy { from, to, bytes } => self.overwrite(to, bytes, Some(from)),
            }
        }
        Ok(())
    }

    unsafe fn upload(&self, from: &[u8], to: u64) -> Result<()> {
        let _turn = lock(&self.turn);
        self.write(to, from);
        Ok(())
    }

    unsafe fn download(&self, from: u64, to: &mut [u8]) -> Result<()> {
        let _turn = lock(&self.turn);
        self.read(from, to);
        Ok(())
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn take_fault(&self) -> Result<()> {
        let fault = lock(&self.fault).take();
        fault.map_or(Ok(()), |fault| Err(Error::Simulator(fault)))
    }

    fn mark(&self, _: Timing) -> Result<Marker> {
        Ok(Marker::Passed(Instant::now()))
    }

    fn wait(&self, marker: &Marker) -> Result<()> {
        marker.synchronize()
    }
}
