//! The simulated card's global memory.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::error::OutOfMemory;
use crate::words::Words;

/// Far from zero, so that null pointers and addresses cut to 32 bits hit nothing.
const FIRST_ADDRESS: u64 = 0x7000_0000_0000;
/// The alignment of every allocation, and the least gap between two.
const GAP: u64 = 1 << 20;

/// Locks `mutex`. Nothing here is left half-updated by a panic, so poison is ignored.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The global memory of one simulated card. Clones share it.
#[derive(Clone)]
pub struct Memory {
    heap: Arc<Mutex<Heap>>,
    strong_accesses: Arc<Mutex<()>>,
}

struct Heap {
    capacity: u64,
    used: u64,
    /// Addresses are never reused, so a dangling pointer always faults.
    next_address: u64,
    buffers: BTreeMap<u64, Arc<Buffer>>,
}

impl Memory {
    /// A memory that refuses to hold more than `capacity` bytes at once.
    pub fn new(capacity: u64) -> Self {
        let heap = Heap {
            capacity,
            used: 0,
            next_address: FIRST_ADDRESS,
            buffers: BTreeMap::new(),
        };
        Self {
            heap: Arc::new(Mutex::new(heap)),
            strong_accesses: Arc::default(),
        }
    }

    /// The most bytes that can be allocated at once.
    pub fn capacity(&self) -> u64 {
        lock(&self.heap).capacity
    }

    /// The bytes that can still be allocated.
    pub fn available(&self) -> u64 {
        let heap = lock(&self.heap);
        heap.capacity - heap.used
    }

    /// Allocates `bytes` zeroed bytes, which take host memory only once they are touched.
    ///
    /// # Errors
    ///
    /// If the capacity would be exceeded, or the host refuses the memory.
    pub fn allocate(&self, bytes: usize) -> Result<Allocation, OutOfMemory> {
        let mut heap = lock(&self.heap);
        let (requested, available) = (bytes as u64, heap.capacity - heap.used);
        let refusal = OutOfMemory {
            requested,
            available,
        };
        if requested > available {
            return Err(refusal);
        }
        let buffer = Arc::new(Buffer {
            address: heap.next_address,
            len: bytes,
            words: Words::zeroed(bytes).ok_or(refusal)?,
        });
        heap.used += requested;
        heap.next_address += requested.next_multiple_of(GAP) + GAP;
        heap.buffers.insert(buffer.address, Arc::clone(&buffer));
        Ok(Allocation {
            memory: self.clone(),
            buffer,
        })
    }

    /// The allocation that starts nearest below `address`, or at it.
    pub(crate) fn buffer_before(&self, address: u64) -> Option<Arc<Buffer>> {
        lock(&self.heap)
            .buffers
            .range(..=address)
            .next_back()
            .map(|(_, buffer)| buffer.clone())
    }

    /// Keeps out every other atomic or volatile access, of any launch.
    pub(crate) fn exclude_strong_accesses(&self) -> MutexGuard<'_, ()> {
        lock(&self.strong_accesses)
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let heap = lock(&self.heap);
        write!(f, "Memory({} of {} bytes used)", heap.used, heap.capacity)
    }
}

/// The bytes of an allocation. They are atomic words because racing kernels must not be
/// undefined behaviour on the host.
pub(crate) struct Buffer {
    pub address: u64,
    pub len: usize,
    pub words: Words,
}

impl Buffer {
    #[inline(always)]
    pub fn contains(&self, address: u64, bytes: u32) -> bool {
        address
            .wrapping_sub(self.address)
            .saturating_add(bytes.into())
            <= self.len as u64
    }

    fn byte(&self, offset: usize) -> u8 {
        self.words[offset / 4].load(Relaxed).to_le_bytes()[offset % 4]
    }

    /// Replaces one byte, and leaves its neighbours to whoever else is writing them.
    pub fn set_byte(&self, offset: usize, value: u8) {
        let change = u32::from(self.byte(offset) ^ value) << (offset % 4 * 8);
        self.words[offset / 4].fetch_xor(change, Relaxed);
    }

    /// Splits a range into the bytes before its first whole word, and the bytes of its whole words.
    fn split(&self, offset: usize, len: usize) -> (usize, usize) {
        assert!(
            offset <= self.len && len <= self.len - offset,
            "{len} bytes at offset {offset} do not fit in an allocation of {} bytes",
            self.len
        );
        let head = (offset.wrapping_neg() % 4).min(len);
        (head, (len - head) / 4 * 4)
    }
}

/// A range of global memory, freed on drop.
pub struct Allocation {
    memory: Memory,
    buffer: Arc<Buffer>,
}

impl Allocation {
    /// The device address of the first byte, a multiple of 256.
    pub fn address(&self) -> u64 {
        self.buffer.address
    }

    /// The size in bytes.
    pub fn len(&self) -> usize {
        self.buffer.len
    }

    /// Whether the size is zero.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Fills `bytes` from `offset` onwards.
    ///
    /// # Panics
    ///
    /// If the range is not inside the allocation.
    pub fn read(&self, offset: usize, bytes: &mut [u8]) {
        let (head, body) = self.buffer.split(offset, bytes.len());
        let words = &self.buffer.words[offset.div_ceil(4)..];
        for (chunk, word) in bytes[head..].as_chunks_mut().0.iter_mut().zip(words) {
            *chunk = word.load(Relaxed).to_le_bytes();
        }
        for index in (0..head).chain(head + body..bytes.len()) {
            bytes[index] = self.buffer.byte(offset + index);
        }
    }

    /// Stores `bytes` from `offset` onwards.
    ///
    /// # Panics
    ///
    /// If the range is not inside the allocation.
    pub fn write(&self, offset: usize, bytes: &[u8]) {
        let (head, body) = self.buffer.split(offset, bytes.len());
        let words = &self.buffer.words[offset.div_ceil(4)..];
        for (chunk, word) in bytes[head..].as_chunks().0.iter().zip(words) {
            word.store(u32::from_le_bytes(*chunk), Relaxed);
        }
        for index in (0..head).chain(head + body..bytes.len()) {
            self.buffer.set_byte(offset + index, bytes[index]);
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let mut heap = lock(&self.memory.heap);
        heap.buffers.remove(&self.buffer.address);
        heap.used -= self.buffer.len as u64;
    }
}

impl fmt::Debug for Allocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Allocation({} bytes at {:#x})",
            self.len(),
            self.address()
        )
    }
}
