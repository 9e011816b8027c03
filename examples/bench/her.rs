//! `cher:UPLO:N` and `zher:UPLO:N`, with alpha = 1.
//!
//! cuBLAS has no batched update, so a batch is held against the faster of a loop and a batched
//! product with one term. The floor counts the 32-byte sectors of the triangles.

use anyhow::{Context, Result};
use cudarc::cublas::sys;
use oxiblas::{Complex, Op, Real, Uplo, her};
use oxiblas_suite::operand::{Image, Operand};
use oxiblas_suite::reference::Reference;
use oxiblas_suite::timing::Call;
use oxiblas_suite::widen;

use crate::Bench;
use crate::case::{self, Case, Options};
use crate::cublas::{self, Cublas, Form, LONGEST_LOOP, VendorMatrix, int};
use crate::data::{self, Sample};
use crate::limits::Unit;
use crate::race::Rival;
use crate::report::Measurement;

const SECTOR_BYTES: usize = 32;

pub fn run<T: Real>(bench: &Bench, mut case: Case<'_>) -> Result<Measurement> {
    let device = &bench.device;
    let uplo = case::uplo(case.field())?;
    let [n] = case.sizes()?;
    let options = case.options()?;
    case.finish()?;

    let batches = options.batch.unwrap_or(1);
    // Each vector is stored as a row, whose leading dimension is the increment.
    let x = data::repeating::<T>(device, &options, [n, 1, batches], Op::T, 1)?;
    let mut a = data::repeating::<T>(device, &options, [n, n, batches], Op::N, 2)?;
    let sample = Sample::new([n, n, batches], 1, |index @ [i, j, batch]| {
        let factors = [i, j].map(|row| widen(x.image.get([row, 0, batch])));
        Reference::of_update(uplo, [i, j], 1.0, factors, widen(a.image.get(index)))
    });
    let x_in = x.input()?;
    let vector = x_in.view().col(0)?;
    her(uplo, T::one(), vector, a.output()?.view_mut())?;
    let error = sample.check(&a, Reference::admits)?;

    let mut rivals = Vec::new();
    if let Some(cublas) = &bench.cublas {
        let (name, looped) = (
            ["cublasCher", "cublasZher"][size_of::<T>() / 8],
            batches.min(LONGEST_LOOP),
        );
        let call = vendor_loop(cublas, uplo, looped, &x, &a)?;
        rivals.push(Rival::new(name, call).scaled(looped, batches));
        // A product cannot conjugate x without transposing it, so it takes no increment.
        if options.batch.is_some() && options.placement.pad == 0 {
            rivals.push(vendor_product(bench, cublas, &options, &x, &a)?);
        }
    }
    let bytes = 2 * SECTOR_BYTES * sectors(&a.image, &options, uplo)
        + n * batches * size_of::<Complex<T>>();
    let mut output = a.output()?;
    let ours = || Ok(her(uplo, T::one(), vector, output.view_mut())?);
    let fmas = 2 * n * (n + 1) * batches;
    Ok(Measurement {
        floor_us: bench.floor_us::<T>(bytes as f64, fmas as f64, Unit::Fma),
        error: Some(error),
        ..bench.race(case.name, ours, rivals)?
    })
}

/// The sectors that hold an entry of a triangle.
fn sectors<T: Real>(a: &Image<T>, options: &Options, uplo: Uplo) -> usize {
    let (shape, per_sector) = (a.stored_shape(), SECTOR_BYTES / size_of::<Complex<T>>());
    // Each member of a list starts a buffer, and so a sector.
    let (in_buffer, buffers) = match Form::of(options) {
        Form::List => (1, shape.batches),
        Form::Single | Form::Strided => (shape.batches, 1),
    };
    let (mut count, mut first_new) = (0, 0);
    for (batch, col) in
        (0..in_buffer).flat_map(|batch| (0..shape.cols).map(move |col| (batch, col)))
    {
        let rows = match uplo {
            Uplo::Lower => [col, shape.rows - 1],
            Uplo::Upper => [0, col],
        };
        let sector =
            |row| (options.placement.before + shape.offset_of(row, col, batch)) / per_sector;
        let [first, last] = rows.map(sector);
        count += last + 1 - first.max(first_new);
        first_new = last + 1;
    }
    count * buffers
}

/// cuBLAS's update of each of the first `count` matrices. The operands must outlive the call.
fn vendor_loop<'a, T: Real>(
    cublas: &'a Cublas,
    uplo: Uplo,
    count: usize,
    x: &Operand<T>,
    a: &Operand<T>,
) -> Result<Call<'a>> {
    let fill = cublas::fill(uplo);
    let [x_shape, a_shape] = [x, a].map(|operand| operand.image.stored_shape());
    let n = int(a_shape.rows)?;
    let (inc, lda) = (
        int(x_shape.leading_dimension)?,
        int(a_shape.leading_dimension)?,
    );
    let pairs: Vec<_> = (0..count)
        .map(|batch| (x.address(batch), a.address(batch)))
        .collect();
    Ok(Box::new(move || {
        for &(x, a) in &pairs {
            // SAFETY: the routine has the precision of these live operands, and all their other
            // uses are on the handle's stream.
            let status = unsafe {
                match size_of::<T>() {
                    4 => sys::cublasCher_v2(cublas.handle, fill, n, &1.0, x as _, inc, a as _, lda),
                    _ => sys::cublasZher_v2(cublas.handle, fill, n, &1.0, x as _, inc, a as _, lda),
                }
            };
            status.result()?;
        }
        Ok(())
    }))
}

/// x·xᴴ + A on both triangles, as a batched product. The operands must outlive the call.
fn vendor_product<'a, T: Real>(
    bench: &Bench,
    cublas: &'a Cublas,
    options: &Options,
    x: &Operand<T>,
    a: &Operand<T>,
) -> Result<Rival<'a>> {
    let (form, shape) = (Form::of(options), a.image.stored_shape());
    let (n, batches) = (int(shape.rows)?, int(shape.batches)?);
    let matrix = |operand| VendorMatrix::new(&bench.device, operand, form);
    let (matrices, [plain, adjoint]) = (
        [matrix(x)?, matrix(a)?],
        [Op::N, Op::C].map(cublas::operation),
    );
    macro_rules! routine {
        ($function:ident, $scalar:ident $(, $stride:ident)?) => {{
            let one = sys::$scalar { x: 1.0, y: 0.0 };
            Rival::new(stringify!($function), move || {
                let [x, a] = &matrices;
                // SAFETY: as for the loop; the routine has the operands' form.
                let status = unsafe {
                    sys::$function(
                        cublas.handle, plain, adjoint, n, n, 1, &one,
                        x.address as _, n, $(x.$stride,)?
                        x.address as _, n, $(x.$stride,)?
                        &one,
                        a.address as _, a.leading_dimension, $(a.$stride,)?
                        batches,
                    )
                };
                status.result().context(stringify!($function))
            })
        }};
    }
    Ok(match (size_of::<T>(), form) {
        (4, Form::List) => routine!(cublasCgemmBatched, float2),
        (_, Form::List) => routine!(cublasZgemmBatched, double2),
        (4, _) => routine!(cublasCgemmStridedBatched, float2, batch_stride),
        (_, _) => routine!(cublasZgemmStridedBatched, double2, batch_stride),
    })
}
