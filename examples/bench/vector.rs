//! `caxpy:N`, and likewise `scal`, `axpby`, `copy`, `dotu`, `dotc` and `nrm2`, with `c` or `z`.
//!
//! `NxK` is K columns, which `:row` stores by rows. `:mixed` gives x the other layout than y.
//! `:each` gives each column its own alpha, on the device. `:alone` leaves cuBLAS out.

use anyhow::{Context, Result, ensure};
use cudarc::cublas::sys::{self, cublasHandle_t, cublasPointerMode_t, cublasStatus_t};
use oxiblas::vector::{self, Factor};
use oxiblas::{Buffer, Complex, Complex64, Layout, Op, Real};
use oxiblas_suite::operand::{Image, Index, Operand};
use oxiblas_suite::reference::Reference;
use oxiblas_suite::{narrow, widen};
use qd::Quad;
use rayon::prelude::*;

use crate::Bench;
use crate::case::Case;
use crate::cublas::int;
use crate::data::{self, Sample};
use crate::limits::Unit;
use crate::race::Rival;
use crate::report::Measurement;

/// cuBLAS has no batched form of these. With more columns than this, a loop over them is not timed.
const MOST_VENDOR_CALLS: usize = 256;
/// The error that a reduction may have, in units of u times the sum of its terms' magnitudes.
const MOST_ERROR: f64 = 8.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Routine {
    Scal,
    Axpy,
    Axpby,
    Copy,
    Dotu,
    Dotc,
    Nrm2,
}

impl Routine {
    /// The one that an operation such as `caxpy` names.
    pub fn named(operation: &str) -> Option<Self> {
        Some(match operation.strip_prefix(['c', 'z'])? {
            "scal" => Self::Scal,
            "axpy" => Self::Axpy,
            "axpby" => Self::Axpby,
            "copy" => Self::Copy,
            "dotu" => Self::Dotu,
            "dotc" => Self::Dotc,
            "nrm2" => Self::Nrm2,
            _ => return None,
        })
    }

    fn reduces(self) -> bool {
        matches!(self, Self::Dotu | Self::Dotc | Self::Nrm2)
    }

    /// How often it reads or writes each entry's worth of memory.
    fn passes(self) -> usize {
        match self {
            Self::Nrm2 => 1,
            Self::Axpy | Self::Axpby => 3,
            _ => 2,
        }
    }
}

pub fn run(bench: &Bench, routine: Routine, case: Case<'_>) -> Result<Measurement> {
    match case.operation.starts_with('c') {
        true => run_in::<f32>(bench, routine, case),
        false => run_in::<f64>(bench, routine, case),
    }
}

fn run_in<T: Real>(bench: &Bench, routine: Routine, mut case: Case<'_>) -> Result<Measurement> {
    let device = &bench.device;
    let is_matrix = case.name.split(':').nth(1).is_some_and(|n| n.contains('x'));
    let [rows, cols] = match is_matrix {
        true => case.sizes()?,
        false => [case.sizes::<1>()?[0], 1],
    };
    let [row, mixed, each, alone] = ["row", "mixed", "each", "alone"].map(|name| case.flag(name));
    let mut options = case.options()?;
    case.finish()?;
    // The padding of a vector goes to its increment.
    if row || !is_matrix {
        options.placement.layout = Layout::RowMajor;
    }
    let size = [rows, cols, options.batch.unwrap_or(1)];
    let columns = cols * size[2];

    let mut y = data::repeating::<T>(device, &options, size, Op::N, 2)?;
    let x = (!matches!(routine, Routine::Scal | Routine::Nrm2)).then(|| {
        data::repeating::<T>(device, &options, size, if mixed { Op::T } else { Op::N }, 1)
    });
    let x = x.transpose()?;
    // With a modulus of 1, repeated calls do not make y overflow.
    let (alpha, beta) = (narrow::<T>(options.alpha), narrow(Complex::new(0.6, -0.8)));
    let alpha = if routine == Routine::Scal {
        beta
    } else {
        alpha
    };
    let alphas = Buffer::from_slice(device, &vec![alpha; if each { columns } else { 0 }])?;
    let factor = if each {
        Factor::from(&alphas)
    } else {
        alpha.into()
    };
    let mut results = Buffer::<Complex<T>>::zeros(device, columns)?;

    let x_in = x.as_ref().map(Operand::input).transpose()?;
    let x_view = || x_in.as_ref().expect("the routine has an x").view();
    let ours = |y: oxiblas::MatrixMut<'_, _>, results: &mut Buffer<_>| match routine {
        Routine::Scal => vector::scal(factor, y),
        Routine::Axpy => vector::axpy(factor, x_view(), y),
        Routine::Axpby => vector::axpby(factor, x_view(), beta, y),
        Routine::Copy => vector::copy(x_view(), y),
        Routine::Dotu => vector::dotu(x_view(), y.as_ref(), results),
        Routine::Dotc => vector::dotc(x_view(), y.as_ref(), results),
        Routine::Nrm2 => vector::nrm2::<T, Complex<T>>(y.as_ref(), results),
    };
    ours(y.output()?.view_mut(), &mut results)?;

    let first = x.as_ref().unwrap_or(&y);
    let (zero, one) = (Complex64::ZERO, Complex64::ONE);
    let error = match routine {
        Routine::Scal => update_error([zero, widen(alpha)], first, &y, size),
        Routine::Axpy => update_error([widen(alpha), one], first, &y, size),
        Routine::Axpby => update_error([widen(alpha), widen(beta)], first, &y, size),
        Routine::Copy => update_error([one, zero], first, &y, size),
        _ => reduction_error(routine, [&first.image, &y.image], size, &results.to_vec()?),
    }?;

    let vendor = match bench.cublas.as_ref().filter(|_| !alone) {
        Some(cublas) => {
            let joins = !each && !mixed && options.placement.pad == 0;
            let calls = vendor_calls(routine, [first, &y], size, joins, &results)?;
            (calls.len() <= MOST_VENDOR_CALLS).then_some((cublas.handle, calls))
        }
        None => None,
    };
    let mut output = y.output()?;
    let ours = || Ok(ours(output.view_mut(), &mut results)?);
    let rivals = Vec::from_iter(vendor.map(|(handle, arguments)| {
        let scalars = [widen(alpha), widen(beta)];
        Rival::new("cuBLAS level 1", move || {
            // SAFETY: the addresses are those of live operands, used only on the handle's stream.
            unsafe { call_vendor::<T>(handle, routine, scalars, &arguments) }
        })
    }));
    let bytes = (routine.passes() * rows * columns * size_of::<Complex<T>>()) as f64;
    Ok(Measurement {
        floor_us: bench.floor_us::<T>(bytes, 0.0, Unit::Fma),
        error: Some(error),
        ..bench.race(case.name, ours, rivals)?
    })
}

/// The largest sampled error of y = alpha·x + beta·y.
fn update_error<T: Real>(
    [alpha, beta]: [Complex64; 2],
    x: &Operand<T>,
    y: &Operand<T>,
    size: Index,
) -> Result<f64> {
    let sample = Sample::new(size, 1, |index| {
        let term = (widen(x.image.get(index)), Complex::ONE);
        Reference::new(alpha, [term].into_iter(), beta, widen(y.image.get(index)))
    });
    sample.check(y, Reference::admits)
}

/// The larger error of the first and the last result.
fn reduction_error<T: Real>(
    routine: Routine,
    [x, y]: [&Image<T>; 2],
    [rows, cols, _]: Index,
    results: &[Complex<T>],
) -> Result<f64> {
    let mut largest = 0f64;
    for column in [0, results.len() - 1].into_iter().take(results.len()) {
        let terms = (0..rows).into_par_iter().map(|row| {
            let [x, y] = [x, y].map(|image| widen(image.get([row, column % cols, column / cols])));
            let term = if routine == Routine::Dotu {
                x * y
            } else {
                x.conj() * y
            };
            [term.re, term.im, term.norm_sqr().sqrt()].map(Quad::from)
        });
        let add = |a: [Quad; 3], b: [Quad; 3]| [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
        let [re, im, scale] = terms.reduce(|| [Quad::ZERO; 3], add).map(|sum| sum.0);
        let (expected, scale) = match routine {
            Routine::Nrm2 => (re.sqrt().into(), re.sqrt()),
            _ => (Complex::new(re, im), scale),
        };
        let computed = widen(results[column]);
        let error = (computed - expected).norm() / (scale * T::epsilon().into_f64() / 2.0);
        ensure!(
            error <= MOST_ERROR,
            "wrong result: column {column} gives {computed}, but should give {expected}"
        );
        largest = largest.max(error);
    }
    Ok(largest)
}

/// One vector's arguments for cuBLAS.
struct VendorCall {
    len: i32,
    /// The address and increment of x and of y.
    vectors: [(u64, i32); 2],
    result: u64,
}

/// A call for each column, or one for each buffer if the routine is an update that `joins` them.
fn vendor_calls<T: Real>(
    routine: Routine,
    operands: [&Operand<T>; 2],
    [rows, cols, batches]: Index,
    joins: bool,
    results: &Buffer<Complex<T>>,
) -> Result<Vec<VendorCall>> {
    let addresses = operands.map(Operand::addresses);
    let buffers = addresses[0].len();
    let joins = joins && !routine.reduces();
    let bytes = |elements: usize| (elements * size_of::<Complex<T>>()) as u64;
    let [x, y] = operands.map(|operand| operand.input().map(|input| input.view().shape()));
    let shapes = [x?, y?];
    let count = if joins { buffers } else { cols * batches };
    let call = |column: usize| {
        let (col, batch) = if joins {
            (0, column)
        } else {
            (column % cols, column / cols)
        };
        let vector = |which: usize| -> Result<_> {
            let shape = shapes[which];
            let address = addresses[which][batch % buffers] + bytes(shape.offset_of(0, col, batch));
            Ok((address, int(if joins { 1 } else { shape.strides().0 })?))
        };
        Ok(VendorCall {
            len: int(rows * cols * batches / count)?,
            vectors: [vector(0)?, vector(1)?],
            result: results.as_slice().address() + bytes(column),
        })
    };
    (0..count.min(MOST_VENDOR_CALLS + 1)).map(call).collect()
}

/// cuBLAS has no axpby, so that is scal and axpy. Reductions leave their results on the device.
///
/// # Safety
/// The calls describe live memory of precision `T`.
unsafe fn call_vendor<T: Real>(
    handle: cublasHandle_t,
    routine: Routine,
    scalars: [Complex64; 2],
    calls: &[VendorCall],
) -> Result<()> {
    macro_rules! each_call {
        ($scalar:ident, $scal:ident, $axpy:ident, $copy:ident, $dotu:ident, $dotc:ident, $nrm2:ident) => {{
            let [alpha, beta] = scalars.map(|z| sys::$scalar {
                x: z.re as _,
                y: z.im as _,
            });
            calls.iter().try_for_each(|call| {
                let (n, [(x, dx), (y, dy)], result) = (call.len, call.vectors, call.result);
                // SAFETY: the caller answers for the memory.
                let status: cublasStatus_t = unsafe {
                    if routine == Routine::Axpby {
                        sys::$scal(handle, n, &beta, y as _, dy).result()?;
                    }
                    match routine {
                        Routine::Scal => sys::$scal(handle, n, &alpha, y as _, dy),
                        Routine::Axpy | Routine::Axpby => {
                            sys::$axpy(handle, n, &alpha, x as _, dx, y as _, dy)
                        }
                        Routine::Copy => sys::$copy(handle, n, x as _, dx, y as _, dy),
                        Routine::Dotu => sys::$dotu(handle, n, x as _, dx, y as _, dy, result as _),
                        Routine::Dotc => sys::$dotc(handle, n, x as _, dx, y as _, dy, result as _),
                        Routine::Nrm2 => sys::$nrm2(handle, n, y as _, dy, result as _),
                    }
                };
                status.result()
            })
        }};
    }
    // SAFETY: the handle is live.
    let set_mode = |mode| unsafe { sys::cublasSetPointerMode_v2(handle, mode) }.result();
    if routine.reduces() {
        set_mode(cublasPointerMode_t::CUBLAS_POINTER_MODE_DEVICE)?;
    }
    let status = match size_of::<T>() {
        4 => each_call!(
            float2,
            cublasCscal_v2,
            cublasCaxpy_v2,
            cublasCcopy_v2,
            cublasCdotu_v2,
            cublasCdotc_v2,
            cublasScnrm2_v2
        ),
        _ => each_call!(
            double2,
            cublasZscal_v2,
            cublasZaxpy_v2,
            cublasZcopy_v2,
            cublasZdotu_v2,
            cublasZdotc_v2,
            cublasDznrm2_v2
        ),
    };
    set_mode(cublasPointerMode_t::CUBLAS_POINTER_MODE_HOST)?;
    status.context("cuBLAS")
}
