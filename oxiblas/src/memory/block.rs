//! One allocation, and the streams that are using it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock};

use crate::device::backend::Contents;
use crate::device::lock;
use crate::device::queue::{DeviceId, Queue};
use crate::{Error, Result};

/// Past this many readers the next one waits for them all, so that short-lived streams do not
/// pile up on a constant input.
const MOST_READERS: usize = 32;

/// Goes up just before any block's users change, which work on one stream never causes.
static REORDERINGS: AtomicU64 = AtomicU64::new(0);

/// A count that stays the same for as long as no block's users change.
pub(crate) fn reorderings() -> u64 {
    REORDERINGS.load(SeqCst)
}

/// What work does to a block. Writing includes reading.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Read,
    Write,
}

/// A block that some work touches.
#[derive(Clone)]
pub(crate) struct Use {
    pub block: Arc<Block>,
    pub access: Access,
}

/// An allocation, which is freed after the last work that uses it.
pub(crate) struct Block {
    address: u64,
    bytes: usize,
    device: DeviceId,
    users: Mutex<Users>,
    members: OnceLock<Members>,
    /// Foreign memory is not freed, but handed back.
    loan: Option<Loan>,
}

/// Tells blocks apart. Device addresses do not, since foreign memory may start where another does.
pub(crate) fn identity(block: &Arc<Block>) -> usize {
    Arc::as_ptr(block).addr()
}

struct Loan {
    owner: Arc<Queue>,
    access: Access,
    tenure: Tenure,
    is_over: AtomicBool,
}

/// How long foreign memory lasts.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tenure {
    /// Until [`Block::hand_back`].
    Scope,
    /// As long as the block.
    Promised,
}

/// The blocks that a table of addresses points into.
struct Members {
    blocks: Vec<Arc<Block>>,
    /// Their last ordering, and [`REORDERINGS`] before it. While that stands, a launch need not
    /// visit them again, however many they are.
    ordered: Mutex<Option<(Arc<Queue>, Access, u64)>>,
}

impl Members {
    fn order(&self, queue: &Arc<Queue>, access: Access) -> Result<()> {
        let mut ordered = lock(&self.ordered);
        let now = reorderings();
        if let Some((on, granted, then)) = &*ordered
            && Arc::ptr_eq(on, queue)
            && *granted >= access
            && *then == now
        {
            return Ok(());
        }
        for block in &self.blocks {
            block.order(queue, access)?;
        }
        *ordered = Some((queue.clone(), access, now));
        Ok(())
    }
}

/// The queues that may have unfinished work on a block.
///
/// Only queues are remembered, not points in them, so work that stays on one stream costs no
/// events. The price is that a second stream waits for all that the first has at that moment.
struct Users {
    /// The last to write, or else the one that allocated.
    writer: Arc<Queue>,
    /// The others that have read since. They already follow the write.
    readers: Vec<Arc<Queue>>,
}

impl Users {
    fn contains(&self, queue: &Arc<Queue>) -> bool {
        Arc::ptr_eq(&self.writer, queue) || self.readers.iter().any(|r| Arc::ptr_eq(r, queue))
    }

    /// Makes `queue` follow every user, and so stand for them all.
    fn hand_to(&mut self, queue: &Arc<Queue>) -> Result<()> {
        if self.readers.is_empty() && Arc::ptr_eq(&self.writer, queue) {
            return Ok(());
        }
        REORDERINGS.fetch_add(1, SeqCst);
        for user in self.readers.iter().chain([&self.writer]) {
            queue.follow(user)?;
        }
        self.writer = queue.clone();
        self.readers.clear();
        Ok(())
    }

    fn add_reader(&mut self, queue: &Arc<Queue>) -> Result<()> {
        REORDERINGS.fetch_add(1, SeqCst);
        queue.follow(&self.writer)?;
        self.readers.push(queue.clone());
        Ok(())
    }
}

impl Block {
    pub fn new(queue: &Arc<Queue>, bytes: usize, contents: Contents) -> Result<Self> {
        // Even an empty block has an address of its own.
        let address = queue.backend.allocate(bytes.max(1), contents)?;
        lock(&queue.claims).insert(address..address + bytes as u64, Access::Write);
        Ok(Self::at(queue, address, bytes, None))
    }

    /// Memory of another library's, whose work on it so far is in `owner`.
    ///
    /// # Safety
    /// It lasts as `tenure` says, and is used with no more than `access`.
    pub unsafe fn foreign(
        owner: &Arc<Queue>,
        address: u64,
        bytes: usize,
        access: Access,
        tenure: Tenure,
    ) -> Result<Self> {
        let (range, mut claims) = (
            address..address.saturating_add(bytes as u64),
            lock(&owner.claims),
        );
        claims.check(&range, access)?;
        claims.insert(range, access);
        let loan = Loan {
            owner: owner.clone(),
            access,
            tenure,
            is_over: AtomicBool::new(false),
        };
        Ok(Self::at(owner, address, bytes, Some(loan)))
    }

    fn at(queue: &Arc<Queue>, address: u64, bytes: usize, loan: Option<Loan>) -> Self {
        Self {
            address,
            bytes,
            device: queue.device,
            users: Mutex::new(Users {
                writer: queue.clone(),
                readers: Vec::new(),
            }),
            members: OnceLock::new(),
            loan,
        }
    }

    fn unclaim(&self, queue: &Queue, access: Access) {
        let end = self.address.saturating_add(self.bytes as u64);
        lock(&queue.claims).remove(self.address..end, access);
    }

    /// Ends the loan of foreign memory: its owner's queue now follows all work on it.
    pub fn hand_back(&self) {
        let Some(loan) = self
            .loan
            .as_ref()
            .filter(|loan| !loan.is_over.swap(true, SeqCst))
        else {
            return;
        };
        // This fails only in a dead context, where nothing runs, or under cudarc's own capture.
        let _ = lock(&self.users).hand_to(&loan.owner);
        self.unclaim(&loan.owner, loan.access);
    }

    /// Whether a graph could outlive this memory, or any that it points into.
    pub fn is_scoped(&self) -> bool {
        let mut members = self
            .members
            .get()
            .into_iter()
            .flat_map(|members| &members.blocks);
        self.loan
            .as_ref()
            .is_some_and(|loan| loan.tenure == Tenure::Scope)
            || members.any(|block| block.is_scoped())
    }

    /// Makes this a table, whose uses are from now on uses of `blocks` too.
    pub fn point_into(&self, mut blocks: Vec<Arc<Block>>) {
        blocks.sort_unstable_by_key(identity);
        blocks.dedup_by_key(|block| identity(block));
        let ordered = Mutex::default();
        self.members.get_or_init(|| Members { blocks, ordered });
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Checks that `queue` can reach this memory, which is an argument of an operation.
    pub fn check_device(
        &self,
        queue: &Queue,
        operation: &'static str,
        argument: &'static str,
    ) -> Result<()> {
        if self.device == queue.device {
            return Ok(());
        }
        Err(Error::WrongDevice {
            operation,
            argument,
        })
    }

    pub fn last_writer(&self) -> Arc<Queue> {
        lock(&self.users).writer.clone()
    }

    pub fn used(self: &Arc<Self>, access: Access) -> Use {
        let block = self.clone();
        Use { block, access }
    }

    /// Makes `queue` follow the work that conflicts with `access`, and counts it as a user.
    pub fn order(&self, queue: &Arc<Queue>, access: Access) -> Result<()> {
        if let Some(members) = self.members.get() {
            members.order(queue, access)?;
        }
        let mut users = lock(&self.users);
        match access {
            Access::Read if users.contains(queue) => Ok(()),
            Access::Read if users.readers.len() < MOST_READERS => users.add_reader(queue),
            _ => users.hand_to(queue),
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if self.loan.is_some() {
            return self.hand_back();
        }
        let queue = self.last_writer();
        self.unclaim(&queue, Access::Write);
        // If the streams cannot be ordered, leaking is the safe course.
        if lock(&self.users).hand_to(&queue).is_ok() {
            // SAFETY: the queue now follows every use, and no more can be made.
            let _ = unsafe { queue.backend.free(self.address) };
        }
    }
}
