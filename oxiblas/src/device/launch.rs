//! Packing arguments and starting kernels: what the launchers of `#[gpu_kernel]` call.

use std::borrow::Cow;

use bytemuck::Pod;
use oxiblas_core::kernel::{Kernel, Param};
use smallvec::SmallVec;

use super::backend::Command;
use super::{Grid, Stream};
use crate::memory::block::{Block, Use};
use crate::{Error, Result};

/// A host value that can be a kernel's argument.
///
/// An argument is its scalars in order of declaration, each aligned to its own size. So a struct
/// writes its fields in turn, and an enum its position in the declaration, as a `u32`:
///
/// ```
/// use oxiblas::launch::{KernelArg, Launch};
///
/// struct Affine {
///     scale: f32,
///     shift: f64,
/// }
///
/// // SAFETY: these are the fields of the kernel's `Affine`, in order.
/// unsafe impl KernelArg for Affine {
///     fn write(&self, launch: &mut Launch<'_>) {
///         self.scale.write(launch);
///         self.shift.write(launch);
///     }
/// }
/// ```
///
/// # Safety
/// `write` must give exactly the scalars that a kernel expects of this type, and must pass memory
/// only through the implementations for slices, views, tensor maps and
/// [`Scalar`](crate::Scalar).
pub unsafe trait KernelArg {
    /// Appends the value to the launch's parameters.
    fn write(&self, launch: &mut Launch<'_>);
}

/// The parameters of the library's largest launches.
const USUAL_BYTES: usize = 1536;

/// A launch whose arguments are being written. One of usual size allocates nothing.
pub struct Launch<'a> {
    kernel: &'static Kernel,
    stream: &'a Stream,
    /// Room for the parameters, which is zero beyond the `len` bytes written so far.
    params: SmallVec<[u8; USUAL_BYTES]>,
    len: usize,
    uses: SmallVec<[Use; 16]>,
    /// How many arguments are complete.
    arguments: usize,
    /// The size of what the current argument last pointed to.
    element_size: usize,
    /// The first mistake, which `submit` reports.
    error: Option<Error>,
}

/// A launch as the device gets it. See [`Graph::launches`](crate::Graph::launches).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelLaunch<'a> {
    /// The kernel.
    pub kernel: &'static Kernel,
    /// The blocks along x, y and z.
    pub blocks: [u32; 3],
    /// The packed parameters.
    pub params: Cow<'a, [u8]>,
}

impl<'a> Launch<'a> {
    /// A launch of `kernel` on `stream`, with no arguments yet.
    #[inline]
    pub fn new(kernel: &'static Kernel, stream: &'a Stream) -> Self {
        Self {
            kernel,
            stream,
            params: SmallVec::from_buf([0; USUAL_BYTES]),
            len: 0,
            uses: SmallVec::new(),
            arguments: 0,
            element_size: 0,
            error: None,
        }
    }

    /// Writes the next argument of the kernel's Rust signature.
    pub fn arg<A: KernelArg + ?Sized>(&mut self, argument: &A) {
        self.element_size = 0;
        argument.write(self);
        if let Some(param) = self.param() {
            self.expect("end offset", param.end, self.len);
            self.expect("element size", param.element_size, self.element_size);
        }
        self.arguments += 1;
    }

    /// Checks the arguments against [`Kernel::params`], and the kernel against the card.
    pub(crate) fn check(&mut self) -> Result<()> {
        if self.arguments != self.kernel.params.len() {
            return Err(Error::ArgumentCount {
                kernel: self.kernel.name,
                expected: self.kernel.params.len(),
                found: self.arguments,
            });
        }
        match self.error.take() {
            Some(error) => Err(error),
            None => self.stream.card().check(self.kernel),
        }
    }

    /// Checks the arguments against [`Kernel::params`], and starts the kernel.
    ///
    /// # Safety
    /// The [`Kernel`] is true of its PTX, as those of `#[gpu_kernel]` are. The arguments have the types
    /// of its signature. It keeps within their memory, and writes only to that of mutable ones: because
    /// it is a safe kernel, or because the caller meets its conditions.
    #[inline]
    pub unsafe fn submit(mut self, grid: Grid) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.start(grid) }
    }

    /// [`Launch::submit`] without moving the parameters.
    ///
    /// # Safety
    /// As for that, and it is called once.
    pub(crate) unsafe fn start(&mut self, grid: Grid) -> Result<()> {
        self.check()?;
        let Self { kernel, stream, .. } = *self;
        let Some(blocks) = grid.resolve(kernel)? else {
            return Ok(());
        };
        if kernel.checked {
            self.scalar(stream.queue.fault_record(kernel)?);
        }
        let launch = KernelLaunch {
            kernel,
            blocks,
            params: Cow::Borrowed(&self.params[..self.len]),
        };
        // SAFETY: `uses` lists the arguments' memory, all of it this device's, and the caller
        // promises that the kernel touches no other.
        unsafe { stream.submit(Command::Launch(launch), &self.uses) }
    }

    /// Appends a number, aligned to its size.
    #[inline]
    pub(crate) fn scalar<S: Pod>(&mut self, value: S) {
        self.bytes(bytemuck::bytes_of(&value), size_of::<S>());
    }

    /// Appends bytes at the next multiple of `alignment`.
    #[inline]
    pub(crate) fn bytes(&mut self, bytes: &[u8], alignment: usize) {
        let start = self.len.next_multiple_of(alignment);
        self.len = start + bytes.len();
        match self.params.get_mut(start..self.len) {
            Some(room) => room.copy_from_slice(bytes),
            None => self.grow(start, bytes),
        }
    }

    #[cold]
    fn grow(&mut self, start: usize, bytes: &[u8]) {
        self.params.resize(start, 0);
        self.params.extend_from_slice(bytes);
    }

    /// Notes that the current argument points to `T`s, in the memory given if there is any.
    pub(crate) fn points_to<T>(&mut self, memory: Option<Use>) {
        self.element_size = size_of::<T>();
        let Some(used) = memory else { return };
        self.require_reachable(&used.block);
        self.uses.push(used);
    }

    /// Fails the launch unless this memory of the current argument is on its device.
    pub(crate) fn require_reachable(&mut self, block: &Block) {
        let queue = &self.stream.queue;
        self.require(|kernel, argument| block.check_device(queue, kernel, argument));
    }

    /// Fails the launch unless `check` passes. It gets the names of the kernel and the argument.
    pub(crate) fn require(&mut self, check: impl FnOnce(&'static str, &'static str) -> Result<()>) {
        let argument = self.param().map_or("an extra argument", |param| param.name);
        if let Err(error) = check(self.kernel.name, argument) {
            self.error.get_or_insert(error);
        }
    }

    #[inline]
    fn param(&self) -> Option<&'static Param> {
        self.kernel.params.get(self.arguments)
    }

    #[inline]
    fn expect(&mut self, quantity: &'static str, expected: u32, found: usize) {
        let expected = expected as usize;
        if found == expected {
            return;
        }
        self.require(|kernel, argument| {
            Err(Error::ArgumentLayout {
                kernel,
                argument,
                quantity,
                expected,
                found,
            })
        });
    }
}
