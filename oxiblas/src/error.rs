//! Everything that can go wrong.

use oxiblas_core::ShapeError;
use oxiblas_core::kernel::{Arch, CheckKind, Location};

use crate::numerics::{Kind, Position, Role};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
///
/// A bad argument is refused before anything is written. [`Error::Check`] and
/// [`Error::Simulator`] come later, from the stream's next synchronisation or download, and
/// [`Error::Numerics`] for an output comes after it is written.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum Error {
    /// The driver's library is not installed.
    #[error("no NVIDIA driver was found")]
    NoDriver,
    /// The driver lacks calls that the runtime makes.
    #[error("the NVIDIA driver supports CUDA {major}.{minor}, but 12.0 or later is needed")]
    OldDriver { major: u32, minor: u32 },
    /// There is no card with this number.
    #[error("there is no CUDA device {ordinal}: the driver reports {count}")]
    NoCard { ordinal: usize, count: usize },
    /// The card runs no kernel that the compiler can emit.
    #[error("{card} is sm_{sm}, but sm_75 or later is needed")]
    OldCard { card: String, sm: u32 },
    /// `OXIBLAS_DEVICE`, or the argument of [`Device::named`](crate::Device::named), is unknown.
    #[error("`{name}` names no device: use `cuda`, `cuda:N` or `sim`")]
    DeviceName { name: String },
    /// A call to the driver failed.
    #[error("the driver failed to {action}: {description} (CUDA error {code})")]
    Driver {
        action: &'static str,
        code: u32,
        description: String,
    },
    /// The device, or the host's pinned memory, is full.
    #[error("out of memory: {bytes} bytes could not be allocated")]
    OutOfMemory { bytes: u128 },
    /// See [`Device::set_workspace_limit`](crate::Device::set_workspace_limit).
    #[error("out of workspace: {bytes} bytes are needed, but the limit leaves {available}")]
    WorkspaceLimit { bytes: usize, available: usize },

    /// A view or a range does not fit its memory.
    #[error(transparent)]
    Shape(#[from] ShapeError),
    /// See [`Slice::cast`](crate::Slice::cast).
    #[error(
        "{bytes} bytes at {address:#x} are not elements of {size} bytes, aligned to {alignment}"
    )]
    Cast {
        bytes: usize,
        address: u64,
        size: usize,
        alignment: u64,
    },
    /// A matrix or a tile does not suit a tensor map.
    #[error(transparent)]
    TensorMap(#[from] crate::TensorMapError),
    /// Another library's memory or stream cannot be used.
    #[error(transparent)]
    Interop(#[from] crate::interop::InteropError),
    /// A sparse matrix is malformed.
    #[error(transparent)]
    Sparse(#[from] crate::sparse::SparseError),
    /// Two sizes that must be equal are not. `left` and `right` name them: "columns of a".
    #[error("{operation}: {left} ({left_value}) must equal {right} ({right_value})")]
    ShapeMismatch {
        operation: &'static str,
        left: &'static str,
        left_value: usize,
        right: &'static str,
        right_value: usize,
    },
    /// A [`Scalar`](crate::Scalar) was made from more or less than one element.
    #[error("{operation}: the device scalar `{argument}` has {len} elements instead of 1")]
    ScalarLength {
        operation: &'static str,
        argument: &'static str,
        len: usize,
    },
    /// A [`Factor`](crate::vector::Factor) has neither one element nor one for each column.
    #[error(
        "{operation}: `{argument}` has {len} elements on the device, but needs 1, or one for each of {columns} columns"
    )]
    FactorLength {
        operation: &'static str,
        argument: &'static str,
        len: usize,
        columns: usize,
    },
    /// Memory or an event was used with a device that it was not made on.
    #[error("{operation}: `{argument}` belongs to another `Device`")]
    WrongDevice {
        operation: &'static str,
        argument: &'static str,
    },
    /// Something that involves the host was asked of a stream that records a graph.
    #[error("{operation} cannot be captured in a graph")]
    NotCapturable { operation: &'static str },

    /// The kernel was not compiled for these parameters.
    #[error("kernel `{kernel}` has no variant for {requested}")]
    NoVariant {
        kernel: &'static str,
        requested: String,
    },
    /// The kernel uses instructions that the card lacks.
    #[error("kernel `{kernel}` needs {needs}, but {card} is sm_{sm}")]
    Architecture {
        kernel: &'static str,
        needs: Arch,
        card: String,
        sm: u32,
    },
    /// The kernel needs more shared memory than the card has.
    #[error("kernel `{kernel}` needs {bytes} bytes of shared memory, but the card has {limit}")]
    SharedMemory {
        kernel: &'static str,
        bytes: u32,
        limit: u32,
    },
    /// The driver or the simulator refused the kernel's PTX.
    #[error("kernel `{kernel}` could not be loaded: {log}")]
    Load { kernel: &'static str, log: String },
    /// The grid has too many blocks.
    #[error("kernel `{kernel}`: a grid of {blocks:?} blocks is beyond the limit of {limit:?}")]
    Grid {
        kernel: &'static str,
        blocks: [usize; 3],
        limit: [u32; 3],
    },
    /// The grid does not consist of whole clusters.
    #[error(
        "kernel `{kernel}`: a grid of {blocks:?} blocks is no multiple of its cluster {cluster:?}"
    )]
    Cluster {
        kernel: &'static str,
        blocks: [usize; 3],
        cluster: [u32; 3],
    },
    /// A launch has more or fewer arguments than its kernel.
    #[error("kernel `{kernel}` takes {expected} arguments, but got {found}")]
    ArgumentCount {
        kernel: &'static str,
        expected: usize,
        found: usize,
    },
    /// The host and the kernel mean different types by an argument.
    #[error("kernel `{kernel}`: `{argument}` has {quantity} {found}, but must have {expected}")]
    ArgumentLayout {
        kernel: &'static str,
        argument: &'static str,
        quantity: &'static str,
        expected: usize,
        found: usize,
    },

    /// A kernel did what would be a panic on the host. The device stays usable.
    #[error("kernel `{kernel}` at {location}: {}", failed_check(*kind, *index, *length))]
    Check {
        kernel: &'static str,
        location: Location,
        kind: CheckKind,
        index: u64,
        length: u64,
    },
    /// The [numerics check](crate::Device::set_numerics_check) refused `count` entries of one kind.
    #[error("{operation}: the {role} `{argument}` is {kind} at {position} (the first of {count})")]
    Numerics {
        operation: &'static str,
        argument: &'static str,
        role: Role,
        kind: Kind,
        position: Position,
        count: u64,
    },
    /// The simulator found a race, a bad access or a deadlock.
    #[error(transparent)]
    Simulator(Box<crate::SimulatorFault>),
}

impl Error {
    /// An [`Error::ShapeMismatch`] unless two named sizes are equal.
    pub fn check_equal(
        operation: &'static str,
        (left, left_value): (&'static str, usize),
        (right, right_value): (&'static str, usize),
    ) -> Result<()> {
        if left_value == right_value {
            return Ok(());
        }
        Err(Self::ShapeMismatch {
            operation,
            left,
            left_value,
            right,
            right_value,
        })
    }
}

fn failed_check(kind: CheckKind, index: u64, length: u64) -> String {
    match kind {
        CheckKind::Index => format!("index {index} is out of bounds for length {length}"),
        CheckKind::Range => format!("range bound {index} is beyond its limit {length}"),
        CheckKind::Division => "integer division by zero or with overflow".into(),
        CheckKind::Assertion => "assertion failed".into(),
    }
}
