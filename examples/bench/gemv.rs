//! `cgemv:OP:MxN` and `zgemv:OP:MxN`, where A is M×N as stored.

use anyhow::{Context, Result};
use cudarc::cublas::sys;
use oxiblas::{Complex, Op, Real, gemv};
use oxiblas_suite::operand::Operand;
use oxiblas_suite::reference::Reference;
use oxiblas_suite::timing::Call;
use oxiblas_suite::{narrow, widen};

use crate::Bench;
use crate::case::{Case, Options};
use crate::cublas::{self, Cublas, Form, VendorMatrix, int};
use crate::data::{self, Sample};
use crate::limits::Unit;
use crate::race::Rival;
use crate::report::Measurement;

pub fn run<T: Real>(bench: &Bench, mut case: Case<'_>) -> Result<Measurement> {
    let device = &bench.device;
    let [op] = case.ops()?;
    let stored @ [m, n] = case.sizes()?;
    let options = case.options()?;
    case.finish()?;

    let [rows, terms] = if op.transposes() { [n, m] } else { [m, n] };
    let batches = options.batch.unwrap_or(1);
    let a = data::repeating::<T>(device, &options, [rows, terms, batches], op, 1)?;
    // Each vector is stored as a row, whose leading dimension is the increment.
    let x = data::repeating::<T>(device, &options, [terms, 1, batches], Op::T, 2)?;
    let mut y = data::repeating::<T>(device, &options, [rows, 1, batches], Op::T, 3)?;
    let sample = Sample::new([rows, 1, batches], terms, |[i, _, batch]| {
        let entry = |operand: &Operand<T>, row, col| widen(operand.image.get([row, col, batch]));
        let pair = |j| (entry(&a, i, j), entry(&x, j, 0));
        Reference::in_parallel(options.alpha, terms, pair, options.beta, entry(&y, i, 0))
    });

    let vendor = bench.cublas.as_ref();
    let vendor =
        vendor.map(|cublas| vendor_call(bench, cublas, &options, op, stored, [&a, &x, &y]));
    let mut vendor = vendor.transpose()?;
    if let Some((name, call)) = &mut vendor {
        call()?;
        sample.check(&y, Reference::admits).context(*name)?;
        y.restore()?;
    }

    let (a_in, x_in) = (a.input()?, x.input()?);
    let (a, x) = (a_in.view(), x_in.view().col(0)?);
    let (alpha, beta) = (narrow::<T>(options.alpha), narrow::<T>(options.beta));
    gemv(alpha, a, x, beta, y.output()?.view_mut().col(0)?)?;
    let error = sample.check(&y, Reference::admits)?;

    let mut output = y.output()?;
    let mut y = output.view_mut().col(0)?;
    let ours = || Ok(gemv(alpha, a, x, beta, y.reborrow())?);
    let rivals = Vec::from_iter(vendor.map(|(name, call)| Rival::new(name, call)));

    let [rows, terms, batches] = [rows, terms, batches].map(|size| size as f64);
    let entries = (rows * terms + terms + options.output_passes() * rows) * batches;
    let bytes = entries * size_of::<Complex<T>>() as f64;
    Ok(Measurement {
        floor_us: bench.floor_us::<T>(bytes, 4.0 * rows * terms * batches, Unit::Fma),
        error: Some(error),
        ..bench.race(case.name, ours, rivals)?
    })
}

/// cuBLAS's routine for these operands, which must outlive the call.
fn vendor_call<'a, T: Real>(
    bench: &Bench,
    cublas: &'a Cublas,
    options: &Options,
    op: Op,
    [m, n]: [usize; 2],
    [a, x, y]: [&Operand<T>; 3],
) -> Result<(&'static str, Call<'a>)> {
    let form = Form::of(options);
    let matrix = |operand| VendorMatrix::new(&bench.device, operand, form);
    let matrices = [matrix(a)?, matrix(x)?, matrix(y)?];
    let (op, m, n) = (cublas::operation(op), int(m)?, int(n)?);
    let (batches, scalars) = (
        int(options.batch.unwrap_or(1))?,
        [options.alpha, options.beta],
    );
    macro_rules! routine {
        ($name:literal, $function:ident, $scalar:ident $(, $batches:ident $(, $stride:ident)?)?) => {{
            let [alpha, beta] = scalars.map(|z| sys::$scalar { x: z.re as _, y: z.im as _ });
            let call: Call<'a> = Box::new(move || {
                let [a, x, y] = &matrices;
                // SAFETY: the routine has the form and precision of these live operands, and all
                // their other uses are on the handle's stream.
                let status = unsafe {
                    sys::$function(
                        cublas.handle, op, m, n, &alpha,
                        a.address as _, a.leading_dimension, $($(a.$stride,)?)?
                        x.address as _, x.leading_dimension, $($(x.$stride,)?)?
                        &beta,
                        y.address as _, y.leading_dimension, $($(y.$stride,)?)?
                        $($batches)?
                    )
                };
                status.result().context($name)
            });
            ($name, call)
        }};
    }
    #[rustfmt::skip]
    let routine = match (size_of::<T>(), form) {
        (4, Form::Single) => routine!("cublasCgemv", cublasCgemv_v2, float2),
        (_, Form::Single) => routine!("cublasZgemv", cublasZgemv_v2, double2),
        (4, Form::List) => routine!("cublasCgemvBatched", cublasCgemvBatched, float2, batches),
        (_, Form::List) => routine!("cublasZgemvBatched", cublasZgemvBatched, double2, batches),
        (4, Form::Strided) => routine!("cublasCgemvStridedBatched", cublasCgemvStridedBatched, float2, batches, batch_stride),
        (_, Form::Strided) => routine!("cublasZgemvStridedBatched", cublasZgemvStridedBatched, double2, batches, batch_stride),
    };
    Ok(routine)
}
