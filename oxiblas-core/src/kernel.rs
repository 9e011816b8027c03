//! What the compiler records about each kernel variant, for the runtime and for tools.

use std::fmt;

/// One compiled variant of a kernel: a PTX module with a single entry.
#[derive(Debug)]
pub struct Kernel {
    /// The name of the entry in the PTX.
    pub name: &'static str,
    /// The module's text.
    pub ptx: &'static str,
    /// The oldest architecture that runs it.
    pub arch: Arch,
    /// The threads of a block along x, y and z.
    pub block: [u32; 3],
    /// The blocks of a cluster along x, y and z, as the PTX requires them; 1 without clusters.
    pub cluster: [u32; 3],
    /// Whether it begins by waiting for the stream's previous kernel, and so may be launched early.
    pub early_start: bool,
    /// The dynamic shared memory of a block.
    pub shared_bytes: u32,
    /// The arguments, in the order of the Rust signature.
    pub params: &'static [Param],
    /// Whether the entry takes one more parameter after `params`: the address of a [`FaultRecord`].
    pub checked: bool,
    /// The run-time checks, by the site number that the PTX holds.
    pub checks: &'static [Check],
    /// The calls of `println!`. If there are any, it is `checked`, and a log follows the record.
    pub prints: &'static [Print],
    /// The 64-bit words of that log, after one that counts them.
    pub log_words: usize,
    /// The source files that `lines` refers to.
    pub files: &'static [&'static str],
    /// For [`Kernel::source_of`]: a PTX line, a position in `files` and a line there, each a
    /// little-endian `u32`, in order of PTX line. rustc reads one literal far faster than a table.
    pub lines: &'static [u8],
}

impl Kernel {
    /// The Rust source of the memory access or inline PTX on a line (from 1) of [`Kernel::ptx`].
    pub fn source_of(&self, ptx_line: u32) -> Option<Location> {
        let entries = self.lines.as_chunks::<4>().0.as_chunks::<3>().0;
        let after = entries.partition_point(|entry| u32::from_le_bytes(entry[0]) <= ptx_line);
        let [_, file, line] = entries[after.checked_sub(1)?].map(u32::from_le_bytes);
        Some(Location {
            file: self.files.get(file as usize)?,
            line,
        })
    }
}

/// A GPU architecture, as PTX's `.target` names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Arch {
    /// The compute capability times ten: 90 for `sm_90`.
    pub sm: u32,
    /// Whether the code runs on that capability alone, as `sm_90a` does.
    pub exact: bool,
}

impl Arch {
    /// Whether a card of compute capability `sm` (times ten) runs this code.
    pub fn runs_on(self, sm: u32) -> bool {
        if self.exact {
            sm == self.sm
        } else {
            sm >= self.sm
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}{}", self.sm, if self.exact { "a" } else { "" })
    }
}

/// One argument of a kernel.
///
/// An argument is passed as its scalars in order of declaration, each aligned to its own size.
/// The sizes here let a launch prove that host and device mean the same type.
#[derive(Clone, Copy, Debug)]
pub struct Param {
    /// Its name in the Rust signature.
    pub name: &'static str,
    /// The bytes that this argument and those before it take.
    pub end: u32,
    /// The size of the elements that it points to, or 0 if it holds no address.
    pub element_size: u32,
}

/// A line of Rust source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    /// The file, as the compiler names it.
    pub file: &'static str,
    /// The line, from 1.
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// A place where a kernel tests for what would be a panic on the host.
#[derive(Clone, Copy, Debug)]
pub struct Check {
    /// What is tested.
    pub kind: CheckKind,
    /// Where.
    pub location: Location,
}

/// What a [`Check`] tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckKind {
    /// An index is below a length.
    Index,
    /// A bound of a range (the record's index) is at most its limit (the record's length).
    Range,
    /// An integer division has a nonzero divisor and does not overflow.
    Division,
    /// An `assert!` holds.
    Assertion,
}

/// A call of `println!`, or of one of its kin, in a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Print {
    /// How many scalars it prints.
    pub words: usize,
    /// Makes the same call on the host, given the bits of each.
    pub run: fn(&[u64]),
}

/// The 16 bytes of device memory, zero until then, that a failed check fills with one store.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(16))]
pub struct FaultRecord {
    /// The index that was refused.
    pub index: u64,
    /// The length times 2^16, plus the site number, plus 1.
    tag: u64,
}

impl FaultRecord {
    /// The position in [`Kernel::checks`] of a check that failed, if any did.
    pub fn site(self) -> Option<usize> {
        usize::from(self.tag as u16).checked_sub(1)
    }

    /// The length that the index was held against.
    pub fn length(self) -> u64 {
        self.tag >> 16
    }
}
