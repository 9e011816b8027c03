//! The part of a stream that buffers refer to: its order of work, and its kernels' faults.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use oxiblas_core::kernel::{FaultRecord, Kernel};

use super::backend::{Backend, Command, Contents, Timing};
use super::modules::key_of;
use super::{lock, printing, scratch};
use crate::memory::block::{Use, reorderings};
use crate::memory::claims::Claims;
use crate::{Error, Result};

/// Tells devices apart, for memory that must not keep a whole device alive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct DeviceId(u64);

pub(crate) struct Queue {
    pub backend: Box<dyn Backend>,
    pub device: DeviceId,
    /// The device's, shared by all its queues.
    pub claims: Arc<Mutex<Claims>>,
    /// The address of each checked kernel's [`FaultRecord`].
    records: Mutex<BTreeMap<usize, u64>>,
    /// The checked kernels started since their records were last read, in order of first start.
    unread: Mutex<Vec<&'static Kernel>>,
    /// The address of its [`Scratch`](scratch::Scratch) memory, once a launch has needed that.
    scratch: Mutex<Option<u64>>,
}

impl Queue {
    /// The first queue of a new device.
    pub fn first(backend: Box<dyn Backend>) -> Arc<Self> {
        static DEVICES: AtomicU64 = AtomicU64::new(0);
        Self::new(
            backend,
            DeviceId(DEVICES.fetch_add(1, Ordering::Relaxed)),
            Arc::default(),
        )
    }

    /// Another queue of the same device.
    pub fn fork(&self) -> Result<Arc<Self>> {
        Ok(self.beside(self.backend.fork()?))
    }

    /// The same, on a stream of that device that exists already.
    pub fn beside(&self, backend: Box<dyn Backend>) -> Arc<Self> {
        Self::new(backend, self.device, self.claims.clone())
    }

    fn new(backend: Box<dyn Backend>, device: DeviceId, claims: Arc<Mutex<Claims>>) -> Arc<Self> {
        Arc::new(Self {
            backend,
            device,
            claims,
            records: Mutex::default(),
            unread: Mutex::default(),
            scratch: Mutex::default(),
        })
    }

    /// Holds later work back until the work that `other` has now is done.
    pub fn follow(&self, other: &Self) -> Result<()> {
        if std::ptr::eq(self, other) {
            return Ok(());
        }
        let marker = other.backend.mark(Timing::Off);
        // Memory is freed on the strength of this, so without an event the host waits instead.
        (marker.and_then(|marker| self.backend.wait(&marker)))
            .or_else(|_| other.backend.synchronize())
    }

    /// Calls `start`, whose work then comes after all that conflicts with `uses`, and before the
    /// memory is freed.
    pub fn ordered(
        self: &Arc<Self>,
        uses: &[Use],
        start: impl FnOnce(&dyn Backend) -> Result<()>,
    ) -> Result<()> {
        let order = || {
            uses.iter()
                .try_for_each(|used| used.block.order(self, used.access))
        };
        let before = reorderings();
        order()?;
        let started = start(&*self.backend);
        // Another thread may have used a block meanwhile, through a graph or another of its slices,
        // and followed this queue before the work was in it.
        if reorderings() != before {
            order()?;
        }
        started
    }

    /// The address of the kernel's fault record on this queue.
    pub fn fault_record(&self, kernel: &'static Kernel) -> Result<u64> {
        let mut records = lock(&self.records);
        if let Some(&address) = records.get(&key_of(kernel)) {
            return Ok(address);
        }
        let bytes = size_of::<FaultRecord>() + printing::log_bytes(kernel);
        let address = self.backend.allocate(bytes, Contents::Zeros)?;
        records.insert(key_of(kernel), address);
        Ok(address)
    }

    /// The address of this queue's scratch memory, which starts as zeros.
    pub fn scratch(&self) -> Result<u64> {
        let mut kept = lock(&self.scratch);
        match *kept {
            Some(address) => Ok(address),
            None => Ok(*kept.insert(self.backend.allocate(scratch::BYTES, Contents::Zeros)?)),
        }
    }

    /// Has the next synchronisation read the record of a checked kernel that was just started.
    pub fn watch(&self, kernel: &'static Kernel) {
        let mut unread = lock(&self.unread);
        if !unread.iter().any(|&other| std::ptr::eq(other, kernel)) {
            unread.push(kernel);
        }
    }

    /// Blocks until the work so far is done, and reports its first fault.
    pub fn synchronize(&self) -> Result<()> {
        self.backend.synchronize()?;
        self.take_faults()
    }

    /// Reports the first fault since the last report, and forgets the rest.
    ///
    /// This blocks only if checked kernels were started.
    pub fn take_faults(&self) -> Result<()> {
        let kernels: Vec<_> = lock(&self.unread).drain(..).collect();
        let mut first = Ok(());
        for kernel in kernels {
            first = first.and(self.take_record(kernel));
        }
        first.and(self.backend.take_fault())
    }

    fn take_record(&self, kernel: &'static Kernel) -> Result<()> {
        let address = self.fault_record(kernel)?;
        if !kernel.prints.is_empty() {
            let log = address + size_of::<FaultRecord>() as u64;
            // SAFETY: `fault_record` allocated the log there, for this queue.
            unsafe { printing::flush(&*self.backend, kernel, log) }?;
        }
        let mut record = FaultRecord::default();
        let bytes = bytemuck::bytes_of_mut(&mut record);
        // SAFETY: the queue owns the device's side, and the copy is waited for at once.
        unsafe { self.backend.download(address, bytes) }?;
        self.backend.synchronize()?;
        let Some(check) = record.site().and_then(|site| kernel.checks.get(site)) else {
            return Ok(());
        };
        let bytes = size_of::<FaultRecord>();
        // SAFETY: the queue frees its records only after its work.
        unsafe { self.backend.run(&Command::Zero { address, bytes }) }?;
        Err(Error::Check {
            kernel: kernel.name,
            location: check.location,
            kind: check.kind,
            index: record.index,
            length: record.length(),
        })
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        for &address in lock(&self.records).values().chain(&*lock(&self.scratch)) {
            // SAFETY: only this queue's work uses this memory.
            let _ = unsafe { self.backend.free(address) };
        }
    }
}
