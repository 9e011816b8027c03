//! `cherk:UPLO OP:NxK` and `zherk`, such as `cherk:ln:4096x512`, with the real parts of the factors.
//!
//! cuBLAS has no batched HERK, so a batch is held against the fastest of a loop and its batched
//! products. `:native` and `:modular` force a path.

use std::rc::Rc;

use anyhow::{Result, bail};
use cudarc::cublas::sys;
use oxiblas::dense::gemm::{Engine, Report};
use oxiblas::{Complex, Herk, Op, Real};
use oxiblas_suite::operand::{Index, Operand};
use oxiblas_suite::reference::Reference;
use oxiblas_suite::timing::Call;
use oxiblas_suite::widen;

use crate::Bench;
use crate::case::{self, Case, Options};
use crate::cublas::{self, Cublas, LONGEST_LOOP, int};
use crate::data::{self, Sample};
use crate::gemm::{Precision, VendorCall, forced_path, unit};
use crate::race::Rival;
use crate::report::Measurement;

pub fn run<T: Precision>(bench: &Bench, mut case: Case<'_>) -> Result<Measurement> {
    let device = &bench.device;
    let (uplo, ops) = match case.field().split_at_checked(1) {
        Some((uplo, "n")) => (case::uplo(uplo)?, [Op::N, Op::C]),
        Some((uplo, "c")) => (case::uplo(uplo)?, [Op::C, Op::N]),
        _ => bail!("expected l or u, and then n or c"),
    };
    let [n, k] = case.sizes()?;
    let modular = case.flag("modular");
    let mut options = case.options()?;
    case.finish()?;
    (options.alpha.im, options.beta.im) = (0.0, 0.0);

    let batches = options.batch.unwrap_or(1);
    let a = data::repeating::<T>(device, &options, [n, k, batches], ops[0], 1)?;
    let mut c = data::repeating::<T>(device, &options, [n, n, batches], Op::N, 2)?;
    let of_product = |[i, j, batch]: Index, old| {
        let entry = |row, col| widen(a.image.get([row, col, batch]));
        let pair = |l| (entry(i, l), entry(j, l).conj());
        Reference::in_parallel(options.alpha, k, pair, options.beta, old)
    };
    let whole = Sample::new([n, n, batches], k, |index| {
        of_product(index, widen(c.image.get(index)))
    });
    let triangle = Sample::new([n, n, batches], k, |index @ [i, j, _]| {
        let old = widen(c.image.get(index));
        match uplo.contains(i, j) {
            true => of_product(index, if i == j { old.re.into() } else { old }),
            false => Reference::new(Complex::ZERO, [].into_iter(), Complex::ONE, old),
        }
    });

    let (input, report) = (a.input()?, Report::new(device)?);
    let herk = Herk::new(uplo, input.view());
    let herk = forced_path(&options, modular)?.map_or(herk, |path| herk.path(path));
    let [alpha, beta] = [options.alpha.re, options.beta.re].map(T::from_f64);
    herk.report(&report)
        .run(alpha, beta, c.output()?.view_mut())?;
    let error = triangle.check(&c, Reference::admits)?;

    let mut rivals = Vec::new();
    if let Some(cublas) = &bench.cublas {
        let looped = batches.min(LONGEST_LOOP);
        let mut call = vendor_loop(
            cublas,
            cublas::fill(uplo),
            &options,
            (ops[0], [n, k, looped]),
            [&a, &c],
        )?;
        if looped == batches {
            c.restore()?;
            call()?;
            triangle.check(&c, |entry, z| entry.error_units(z) <= entry.allowance())?;
        }
        let name = ["cublasCherk", "cublasZherk"][size_of::<T>() / 8];
        rivals.push(Rival::new(name, call).scaled(looped, batches));
        if options.batch.is_some() {
            let product = Rc::new(VendorCall::new(
                device,
                cublas.handle,
                &options,
                ops,
                [n, n, k],
                [&a, &a, &c],
            )?);
            for (routine, _) in product.checked_routines(&options, &whole, &mut c)? {
                let product = product.clone();
                rivals.push(Rival::new(routine.name, move || product.run(routine)));
            }
        }
    }
    let mut output = c.output()?;
    let ours = || Ok(herk.run(alpha, beta, output.view_mut())?);

    let (unit, products) = unit(Engine::best::<T>(device.card()), report.read()?);
    let [n, k, batches] = [n, k, batches].map(|size| size as f64);
    let outputs = n * (n + 1.0) / 2.0 * batches;
    let entries = n * k * batches + options.output_passes() * outputs;
    let bytes = entries * size_of::<Complex<T>>() as f64;
    Ok(Measurement {
        floor_us: bench.floor_us::<T>(bytes, products * outputs * k, unit),
        error: Some(error),
        ..bench.race(case.name, ours, rivals)?
    })
}

/// cuBLAS's HERK on each of the first `count` matrices. The operands must outlive the call.
fn vendor_loop<'a, T: Real>(
    cublas: &'a Cublas,
    fill: sys::cublasFillMode_t,
    options: &Options,
    (op, [n, k, count]): (Op, [usize; 3]),
    [a, c]: [&Operand<T>; 2],
) -> Result<Call<'a>> {
    let pitch = |operand: &Operand<T>| int(operand.image.stored_shape().leading_dimension);
    let (op, n, k, lda, ldc) = (
        cublas::operation(op),
        int(n)?,
        int(k)?,
        pitch(a)?,
        pitch(c)?,
    );
    let (alpha, beta) = (options.alpha.re, options.beta.re);
    let pairs: Vec<_> = (0..count)
        .map(|batch| (a.address(batch), c.address(batch)))
        .collect();
    Ok(Box::new(move || {
        for &(a, c) in &pairs {
            macro_rules! call {
                ($function:ident) => {
                    // SAFETY: the routine has the precision of these live operands, and all their
                    // other uses are on the handle's stream.
                    unsafe {
                        sys::$function(
                            cublas.handle,
                            fill,
                            op,
                            n,
                            k,
                            &(alpha as _),
                            a as _,
                            lda,
                            &(beta as _),
                            c as _,
                            ldc,
                        )
                    }
                };
            }
            let status = if size_of::<T>() == 4 {
                call!(cublasCherk_v2)
            } else {
                call!(cublasZherk_v2)
            };
            status.result()?;
        }
        Ok(())
    }))
}
