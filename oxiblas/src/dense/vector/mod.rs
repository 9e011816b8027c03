//! The vector operations that a solver needs between products.
//!
//! Each works on a vector, on every column of a matrix, or on a batch of either: see [`Columns`].
//! An input of one batch serves every batch of the other argument. The functions run on the default
//! stream of their arguments' device, and [`Vectors::on`] on any other.
//!
//! ```
//! use oxiblas::vector::{Factor, axpy, dotc, nrm2};
//! use oxiblas::{Buffer, Complex32, Device};
//!
//! let device = Device::auto()?;
//! let q = Buffer::from_slice(&device, &[Complex32::I, Complex32::ZERO])?;
//! let mut y = Buffer::from_slice(&device, &[Complex32::ONE, Complex32::new(3.0, 4.0)])?;
//!
//! // Takes q out of y, with the coefficient on the device.
//! let mut along = Buffer::<Complex32>::zeros(&device, 1)?;
//! dotc(&q, &y, &mut along)?;
//! axpy(-Factor::from(&along), &q, &mut y)?;
//!
//! let mut norm = 0.0;
//! nrm2(&y, &mut norm)?;
//! assert_eq!(norm, 5.0);
//! # Ok::<(), oxiblas::Error>(())
//! ```
//!
//! # Errors
//! Every operation fails, with nothing written, if the sizes of its arguments disagree or they are
//! not on one device.

mod factor;
mod kernel;
pub(crate) mod plan;
mod reduce;
mod results;
mod sums;
mod update;
#[path = "walk.rs"]
mod walk_file;

pub use factor::{Factor, Scalars};
pub use results::{Norm, Results};
pub(crate) use walk_file::walk;

use crate::kernel::Kernel;
pub use crate::memory::{Columns, ColumnsMut};
use crate::{AsStream, Complex, Device, Error, Real, Result, Stream};

/// The operations of this module, on a stream of one's choice.
#[derive(Clone, Copy, Debug)]
pub struct Vectors<'s>(Option<&'s Stream>);

impl<'s> Vectors<'s> {
    /// On the default stream of the arguments' device.
    const DEFAULT: Self = Self(None);

    /// Runs operations on this stream.
    pub fn on(stream: &'s impl AsStream) -> Self {
        Self(Some(stream.as_stream()))
    }

    fn stream_or<'a>(self, device: &'a Device) -> &'a Stream
    where
        's: 'a,
    {
        self.0.unwrap_or_else(|| device.as_stream())
    }
}

/// x = alpha·x. Where alpha is 0, x is not read.
pub fn scal<'a, T: Real>(
    alpha: impl Into<Factor<'a, T>>,
    x: impl Into<ColumnsMut<'a, Complex<T>>>,
) -> Result<()> {
    Vectors::DEFAULT.scal(alpha, x)
}

/// y = alpha·x + y. Where alpha is 0, x is not read.
pub fn axpy<'a, T: Real>(
    alpha: impl Into<Factor<'a, T>>,
    x: impl Into<Columns<'a, Complex<T>>>,
    y: impl Into<ColumnsMut<'a, Complex<T>>>,
) -> Result<()> {
    Vectors::DEFAULT.axpy(alpha, x, y)
}

/// y = alpha·x + beta·y. Where alpha is 0, x is not read; nor is y where beta is.
pub fn axpby<'a, T: Real>(
    alpha: impl Into<Factor<'a, T>>,
    x: impl Into<Columns<'a, Complex<T>>>,
    beta: impl Into<Factor<'a, T>>,
    y: impl Into<ColumnsMut<'a, Complex<T>>>,
) -> Result<()> {
    Vectors::DEFAULT.axpby(alpha, x, beta, y)
}

/// y = x, with any increments and layouts. A transposed or conjugated view gives such a copy.
pub fn copy<'a, T: Real>(
    x: impl Into<Columns<'a, Complex<T>>>,
    y: impl Into<ColumnsMut<'a, Complex<T>>>,
) -> Result<()> {
    Vectors::DEFAULT.copy(x, y)
}

/// xᵀ·y for each column, into [`Results`] on the device or the host.
pub fn dotu<'a, T: Real>(
    x: impl Into<Columns<'a, Complex<T>>>,
    y: impl Into<Columns<'a, Complex<T>>>,
    result: impl Into<Results<'a, Complex<T>>>,
) -> Result<()> {
    Vectors::DEFAULT.dotu(x, y, result)
}

/// xᴴ·y for each column, into [`Results`] on the device or the host.
pub fn dotc<'a, T: Real>(
    x: impl Into<Columns<'a, Complex<T>>>,
    y: impl Into<Columns<'a, Complex<T>>>,
    result: impl Into<Results<'a, Complex<T>>>,
) -> Result<()> {
    Vectors::DEFAULT.dotc(x, y, result)
}

/// The Euclidean norm of each column, into real or complex [`Results`] on the device or the host.
///
/// Nothing overflows or underflows unless the norm itself does.
pub fn nrm2<'a, T: Real, R: Norm<T>>(
    x: impl Into<Columns<'a, Complex<T>>>,
    result: impl Into<Results<'a, R>>,
) -> Result<()> {
    Vectors::DEFAULT.nrm2(x, result)
}

/// The kernels of these operations. [`copy`] may also launch those of [`planar::convert`](crate::planar::convert).
pub fn kernels() -> impl Iterator<Item = &'static Kernel> {
    [
        kernel::vector_update::kernels(),
        kernel::vector_dot::kernels(),
        kernel::vector_norm::kernels(),
    ]
    .into_iter()
    .flatten()
}

/// Whether the card can hide a launch behind the previous kernel.
fn starts_early(stream: &Stream) -> bool {
    stream.card().sm >= 90
}

/// `x` and `y` with the same size, if they agree and `stream` can reach them. One batch of `x` is
/// repeated, and one of `y` too if that `is_input`.
fn matching<'a, T: Real>(
    operation: &'static str,
    stream: &Stream,
    x: Columns<'a, Complex<T>>,
    y: Columns<'a, Complex<T>>,
    is_input: bool,
) -> Result<[Columns<'a, Complex<T>>; 2]> {
    let ([x_rows, x_cols, x_batches], [rows, cols, y_batches]) = (x.size(), y.size());
    let batches = if is_input && y_batches == 1 {
        x_batches
    } else {
        y_batches
    };
    let equal = |left, right| Error::check_equal(operation, left, right);
    equal(("the length of x", x_rows), ("that of y", rows))?;
    equal(("the columns of x", x_cols), ("those of y", cols))?;
    if x_batches != 1 {
        equal(("the batches of x", x_batches), ("those of y", batches))?;
    }
    x.check_device(stream, operation, "x")?;
    y.check_device(stream, operation, "y")?;
    Ok([x.broadcast(batches)?, y.broadcast(batches)?])
}
