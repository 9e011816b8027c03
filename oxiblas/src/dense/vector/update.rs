//! Operations that write each entry of a vector from the same entry of another.

use super::kernel::vector_update;
use super::plan::{Problem, grid};
use super::walk::turns;
use super::{Columns, ColumnsMut, Factor, Vectors, matching, starts_early};
use crate::launch::Launch;
use crate::memory::Written;
use crate::numerics::{Argument, Class, Names, Weight, check};
use crate::{Complex, Layout, Matrix, Real, Result, Stream, planar};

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
        check(stream, "scal", || {
            [Argument::output("x", &x).times("alpha", alpha)]
        })
        .around(|| update(stream, T::zero().into(), None, alpha, &mut x))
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
    pub fn copy<'a, T: Real>(
        self,
        x: impl Into<Columns<'a, Complex<T>>>,
        y: impl Into<ColumnsMut<'a, Complex<T>>>,
    ) -> Result<()> {
        let mut y = y.into();
        let stream = self.stream_or(y.entries().device());
        let [x, _] = matching("copy", stream, x.into(), y.entries(), false)?;
        let [rows, cols, _] = x.size();
        let transposes = x.shape().layout != y.entries().shape().layout;
        let arguments = || [Argument::input("x", x), Argument::output("y", &y)];
        check(stream, "copy", arguments).around(|| match x.as_matrix().zip(y.as_matrix()) {
            Some((x, y)) if transposes && rows.min(cols) >= LEAST_TRANSPOSED => {
                planar::convert(stream, x, y)
            }
            _ => update(stream, T::one().into(), Some(x), T::zero().into(), &mut y),
        })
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
        let arguments = || {
            [
                Argument::input("x", x).times("alpha", alpha),
                Argument::output("y", &y).times("beta", beta),
            ]
        };
        check(stream, operation, arguments).around(|| update(stream, alpha, Some(x), beta, &mut y))
    }
}

/// y = alpha·x + beta·y, for arguments that agree. Without `x`, alpha is 0.
fn update<T: Real>(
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
        && alpha.len() == 1
        && beta.len() == 1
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

impl<T: Real> Weight for Factor<'_, T> {
    /// The kernel scales ones by it, so that a ratio is what the operation will make of it.
    fn classes(&self, stream: &Stream, _: Names) -> Result<Vec<Class>> {
        let mut values = vec![Complex::from(T::one()); self.len()];
        let mut row = Matrix::from_slice(stream, &values, 1, values.len(), Layout::RowMajor)?;
        update(
            stream,
            T::zero().into(),
            None,
            *self,
            &mut (&mut row).into(),
        )?;
        stream.download(row.as_slice(), &mut values)?;
        // An infinite factor has made a NaN of the other part, which was 0.
        let class = |z: &Complex<T>| match [z.re, z.im].iter().find(|part| part.is_infinite()) {
            Some(infinite) => Class::of(infinite),
            None => Class::of(z),
        };
        Ok(values.iter().map(class).collect())
    }
}
