//! Operations that make one number of each column.

use super::kernel::{vector_dot, vector_norm};
use super::plan::{Problem, grid};
use super::results::Numbers;
use super::walk::{norm_turns, turns};
use super::{Columns, Norm, Results, Vectors, matching, starts_early};
use crate::device::scratch::Scratch;
use crate::kernel::Kernel;
use crate::launch::Launch;
use crate::numerics::{Argument, check};
use crate::{Complex, Real, Result, SliceMut, Stream};

impl Vectors<'_> {
    /// [`dotu`](super::dotu) on this stream.
    pub fn dotu<'a, T: Real>(
        self,
        x: impl Into<Columns<'a, Complex<T>>>,
        y: impl Into<Columns<'a, Complex<T>>>,
        result: impl Into<Results<'a, Complex<T>>>,
    ) -> Result<()> {
        self.dot("dotu", x.into(), y.into(), result.into())
    }

    /// [`dotc`](super::dotc) on this stream.
    pub fn dotc<'a, T: Real>(
        self,
        x: impl Into<Columns<'a, Complex<T>>>,
        y: impl Into<Columns<'a, Complex<T>>>,
        result: impl Into<Results<'a, Complex<T>>>,
    ) -> Result<()> {
        self.dot("dotc", x.into().conjugate(), y.into(), result.into())
    }

    /// [`nrm2`](super::nrm2) on this stream.
    pub fn nrm2<'a, T: Real, R: Norm<T>>(
        self,
        x: impl Into<Columns<'a, Complex<T>>>,
        result: impl Into<Results<'a, R>>,
    ) -> Result<()> {
        let x = x.into();
        let stream = self.stream_or(x.device());
        x.check_device(stream, "nrm2", "x")?;
        let kernel = vector_norm::variant::<T>(starts_early(stream))?.kernel();
        reduce::<T, R, 3>("nrm2", stream, kernel, &[x], result.into())
    }

    fn dot<T: Real>(
        self,
        operation: &'static str,
        x: Columns<'_, Complex<T>>,
        y: Columns<'_, Complex<T>>,
        result: Results<'_, Complex<T>>,
    ) -> Result<()> {
        let stream = self.stream_or(x.device());
        let operands = matching(operation, stream, x, y, true)?;
        let kernel = vector_dot::variant::<T>(starts_early(stream))?.kernel();
        reduce::<T, Complex<T>, 2>(operation, stream, kernel, &operands, result)
    }
}

/// Runs a kernel that keeps `SUMS` sums for each line of one or two `operands` of the same size.
fn reduce<T: Real, R: Norm<T>, const SUMS: usize>(
    operation: &'static str,
    stream: &Stream,
    kernel: &'static Kernel,
    operands: &[Columns<'_, Complex<T>>],
    result: Results<'_, R>,
) -> Result<()> {
    let [_, cols, batches] = operands[0].size();
    result.receive(stream, operation, cols.saturating_mul(batches), |result| {
        let arguments = || {
            let inputs = ["x", "y"].into_iter().zip(operands);
            let inputs = inputs.map(|(name, &operand)| Argument::input(name, operand));
            inputs.chain([Argument::output("result", &result)])
        };
        check(stream, operation, arguments)
            .around(|| launch::<T, R, SUMS>(stream, kernel, operands, result))
    })
}

fn launch<T: Real, R: Norm<T>, const SUMS: usize>(
    stream: &Stream,
    kernel: &'static Kernel,
    operands: &[Columns<'_, Complex<T>>],
    result: SliceMut<'_, R>,
) -> Result<()> {
    let (first, last) = (operands[0], operands[operands.len() - 1]);
    if result.is_empty() {
        return Ok(());
    }
    let problem = Problem {
        size: first.size(),
        interleaved: [first.interleaved(), last.interleaved()],
        turns: match operands.len() {
            1 => norm_turns::<Complex<T>>(),
            _ => turns::<Complex<T>>(),
        },
    };
    let room = Scratch::<[T; SUMS]>::PARTIALS;
    let walk = problem.in_one_wave(stream.card(), room, Scratch::<u32>::COUNTERS);
    let (partials, counters) = stream.scratch::<[T; SUMS]>()?;
    let mut launch = Launch::new(kernel, stream);
    operands.iter().for_each(|operand| launch.arg(operand));
    launch.arg(&Numbers::<T>::new(result));
    launch.arg(&partials);
    launch.arg(&counters);
    launch.arg(&walk);
    // SAFETY: the views have the size of the walk, the result has its lines, and it was
    // planned for this much scratch memory.
    unsafe { launch.submit(grid(walk)) }
}
