//! Operations that write each entry of a vector from the same entry of another.

use super::kernel::vector_update;
use super::plan::{Problem, grid};
use super::walk::turns;
use super::{Columns, ColumnsMut, Factor, Vectors, matching, starts_early};
use crate::launch::Launch;
use crate::memory::Written;
use crate::{Complex, Real, Result, Stream, planar};

/// With this many rows and columns, a change of layout is faster through shared memory.
const LEAST_TRANSPOSED: usize = 32;

impl Vectors<'_> {
    /// [`scal`](super::scal) on this stream.
    pub fn scal<'a, T: Real>(
        self,
        alpha: impl Into<Factor<'a, T>>,
        x: impl Into<ColumnsMut<'a, Complex<T>>>,
    ) -> Result<()> {
        let (alpha, mut x) = (alpha.into(), x.into());
        let [_, cols, batches] = x.entries().size();
        alpha.check("scal", "alpha", cols.saturating_mul(batches))?;
        let stream = self.stream_or(x.entries().device());
        x.entries().check_device(stream, "scal", "x")?;
        update(stream, T::zero().into(), None, alpha, &mut x)
    }

    /// [`axpy`](super::axpy) on this stream.
    pub fn axpy<'a, T: Real>(
        self,
        alpha: impl Into<Factor<'a, T>>,
        x: impl Into<Columns<'a, Complex<T>>>,
        y: impl Into<ColumnsMut<'a, Complex<T>>>,
    ) -> Result<()> {
        self.combine("axpy", alpha.into(), x.into(), T::one().into(), y.into())
    }

    /// [`axpby`](super::axpby) on this stream.
    pub fn axpby<'a, T: Real>(
        self,
        alpha: impl Into<Factor<'a, T>>,
        x: impl Into<Columns<'a, Complex<T>>>,
        beta: impl Into<Factor<'a, T>>,
        y: impl Into<ColumnsMut<'a, Complex<T>>>,
    ) -> Result<()> {
        self.combine("axpby", alpha.into(), x.into(), beta.into(), y.into())
    }

    /// [`copy`](super::copy) on this stream.
    pub fn copy<'a, T: Real + planar::Part>(
        self,
        x: impl Into<Columns<'a, Complex<T>>>,
        y: impl Into<ColumnsMut<'a, Complex<T>>>,
    ) -> Result<()> {
        let mut y = y.into();
        let stream = self.stream_or(y.entries().device());
        let [x, _] = matching("copy", stream, x.into(), y.entries(), false)?;
        let [rows, cols, _] = x.size();
        let transposes = x.shape().layout != y.entries().shape().layout;
        match x.as_matrix().zip(y.as_matrix()) {
            Some((x, y)) if transposes && rows.min(cols) >= LEAST_TRANSPOSED => {
                planar::convert(stream, x, y)
            }
            _ => update(stream, T::one().into(), Some(x), T::zero().into(), &mut y),
        }
    }

    fn combine<T: Real>(
        self,
        operation: &'static str,
        alpha: Factor<'_, T>,
        x: Columns<'_, Complex<T>>,
        beta: Factor<'_, T>,
        mut y: ColumnsMut<'_, Complex<T>>,
    ) -> Result<()> {
        let stream = self.stream_or(y.entries().device());
        let [x, _] = matching(operation, stream, x, y.entries(), false)?;
        let [_, cols, batches] = x.size();
        alpha.check(operation, "alpha", cols.saturating_mul(batches))?;
        beta.check(operation, "beta", cols.saturating_mul(batches))?;
        update(stream, alpha, Some(x), beta, &mut y)
    }
}

/// y = alpha·x + beta·y, for arguments that agree. Without `x`, alpha is 0.
pub(super) fn update<T: Real>(
    stream: &Stream,
    alpha: Factor<'_, T>,
    x: Option<Columns<'_, Complex<T>>>,
    beta: Factor<'_, T>,
    y: &mut ColumnsMut<'_, Complex<T>>,
) -> Result<()> {
    let output = y.entries();
    let (input, size @ [_, cols, batches]) = (x.unwrap_or(output), output.size());
    if output.shape().is_empty() {
        return Ok(());
    }
    // One long column keeps every thread busy, whatever the shape.
    if cols * batches > 1
        && alpha.is_shared()
        && beta.is_shared()
        && (cols == 1 || input.shape().layout == output.shape().layout)
        && let (Some(input), Some(mut y)) = (input.joined(), y.joined())
    {
        return update(stream, alpha, x.and(Some(input)), beta, &mut y);
    }
    let problem = Problem {
        size,
        interleaved: [input.interleaved(), output.interleaved()],
        turns: turns::<Complex<T>>(),
    };
    let walk = problem.in_single_trips();
    let kernel = vector_update::variant::<T>(starts_early(stream))?.kernel();
    let mut launch = Launch::new(kernel, stream);
    launch.arg(&alpha);
    launch.arg(&x);
    launch.arg(&beta);
    launch.arg(y);
    launch.arg(&walk);
    // SAFETY: the views have the size of the walk, and the factors a value for each of its lines.
    unsafe { launch.submit(grid(walk)) }
}
