//! Runs PTX on the CPU and checks it for races and bad accesses.

mod error;
mod memory;

pub use error::{Access, Fault, FaultKind, OutOfMemory, ParseError, Space};
pub use memory::{Allocation, Memory};

/// The shape and arguments of one launch.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// Blocks in each dimension.
    pub grid: [u32; 3],
    /// Threads of a block in each dimension.
    pub block: [u32; 3],
    /// Dynamic shared memory for each block.
    pub shared_bytes: u32,
    /// The arguments, in the order of the `.param` list, each aligned to its size.
    pub params: &'a [u8],
    /// The card to pose as: 80 or 90.
    pub sm: u32,
}

/// A decoded kernel.
#[derive(Debug)]
pub struct Module(());

impl Module {
    /// Decodes a module with one `.entry`.
    pub fn parse(_ptx: &str) -> Result<Self, ParseError> {
        Ok(Self(()))
    }

    /// Runs the kernel to its end, or to the first failed check.
    pub fn run(&self, _memory: &Memory, _launch: &Launch<'_>) -> Result<(), Fault> {
        let kind = FaultKind::InvalidLaunch("no instruction is supported".into());
        Err(Fault {
            kind,
            block: [0; 3],
            thread: [0; 3],
            ptx_line: 1,
            other: None,
        })
    }
}
