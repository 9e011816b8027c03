//! Dispatch, reports, graphs, and outputs that the two paths share.

use oxiblas::dense::gemm::{self, Engine, MARK_SIZE, Report};
use oxiblas::dense::modular;
use oxiblas::{
    Buffer, Complex, Complex32, Device, Error, Gemm, Layout, Matrix, Real, Result, gpu_epilogue,
};
use oxiblas_suite::operand::{Batching, indices};

use super::square_bytes;
use crate::harness::{Path, Product, Storage, device, limited};

crate::in_both_precisions!(
    refused_and_certified_squares_make_one_output,
    dispatch_follows_the_shape_and_the_card,
);

/// With a beta, an entry that both kernels wrote, or neither, is wrong.
fn refused_and_certified_squares_make_one_output<T: Real>() -> Result<()> {
    let mut product = Product::random([2 * MARK_SIZE + 1, MARK_SIZE + 2, 3], 2);
    product.a = product.a.map(|[row, term, batch], z| match (row, batch) {
        (MARK_SIZE, 1) => z * [1e-15, 1e-15, 1e15][term],
        _ => z,
    });
    // Integers are certified even in sums as short as these.
    let integer = |_, z: Complex<f64>| match z.norm() < 1e-9 {
        true => z,
        false => Complex::new((9.0 * z.re).round(), (9.0 * z.im).round()),
    };
    (product.a, product.b) = (product.a.map(integer), product.b.map(integer));
    product.b = product.b.map(|[term, _, _], z| z * f64::from(term < 2));
    let storages = [Layout::ColMajor, Layout::RowMajor]
        .map(|layout| Storage::odd(layout, Batching::Strided(1)));
    let paths = Path::modular(device());
    let (_, outcome) = product.run_reporting::<T>(paths[0], storages[0])?;
    assert_eq!((outcome.squares, outcome.refused), (12, 2));
    product.check_on::<T>(&paths, &storages)
}

/// Writes each entry's position and product, and counts its calls.
#[gpu_epilogue]
fn traced(entry: Entry<Complex32, [f32; 4]>) -> [f32; 4] {
    let calls = entry.old()[3] + 1.0;
    [entry.row as f32, entry.col as f32, entry.product.re, calls]
}

#[test]
fn an_epilogue_runs_once_for_each_entry_whichever_kernel_has_it() -> Result<()> {
    let a_square_at_a_time = limited(square_bytes::<f32>() + (1 << 15))?;
    let [best, portable] = Path::modular(device());
    [best, portable, Path::modular(a_square_at_a_time)[1]]
        .into_iter()
        .try_for_each(trace)
}

fn trace(path: Path) -> Result<()> {
    let (rows, cols, stream) = (MARK_SIZE + 5, 2 * MARK_SIZE + 3, path.device.new_stream()?);
    let value = |line: usize| {
        if line == 2 * MARK_SIZE {
            f32::INFINITY
        } else {
            line as f32 + 1.0
        }
    };
    let line = |len| Vec::from_iter((0..len).map(|line| Complex32::from(value(line))));
    let a = Matrix::from_slice(&stream, &line(rows), rows, 1, Layout::ColMajor)?;
    let b = Matrix::from_slice(&stream, &line(cols), 1, cols, Layout::ColMajor)?;
    let report = Report::new(&stream)?;
    for layout in [Layout::ColMajor, Layout::RowMajor] {
        let mut c = Matrix::zeros(&stream, rows, cols, layout)?;
        let product = path.gemm(a.view(), b.view()).on(&stream).report(&report);
        product.run_with(traced::with(), c.view_mut())?;
        let (outcome, found) = (report.read()?, c.to_vec()?);
        assert_eq!((outcome.squares, outcome.refused), (6, 2));
        for [row, col, _] in indices([rows, cols, 1]) {
            let expected = [row as f32, col as f32, value(row) * value(col), 1.0];
            assert_eq!(found[c.view().shape().offset_of(row, col, 0)], expected);
        }
    }
    Ok(())
}

#[test]
fn a_native_kernel_that_cannot_run_is_refused_before_anything_is_written() -> Result<()> {
    let (device, one) = (Device::simulator_as(80), Complex::<f64>::ONE);
    let a = Matrix::from_slice(&device, &[one; 4], 2, 2, Layout::ColMajor)?;
    let mut c = Matrix::from_slice(&device, &[one; 4], 2, 2, Layout::ColMajor)?;
    let product = Gemm::new(a.view(), a.view()).path(gemm::Path::Modular);
    let outcome = product
        .engine(Engine::HopperMma)
        .run(one, one, c.view_mut());
    assert!(
        matches!(outcome, Err(Error::Architecture { .. })),
        "{outcome:?}"
    );
    assert_eq!(c.to_vec()?, [one; 4]);
    Ok(())
}

fn dispatch_follows_the_shape_and_the_card<T: Real>() -> Result<()> {
    let is_modular = |sm, [m, n, k, batches]: [usize; 4]| {
        gemm::Path::best::<T>([m, n, batches], k, Device::simulator_as(sm).card())
            == gemm::Path::Modular
    };
    for sm in [80, 89, 90] {
        assert!(is_modular(sm, [4096, 4096, 4096, 1]));
        assert!(is_modular(sm, [5000, 6000, 7000, 3]));
        for shape in [
            [8192, 8192, 63, 1],
            [16384, 16384, 0, 1],
            [16, 16, 64, 100_000],
        ] {
            assert!(!is_modular(sm, shape), "{shape:?} on sm_{sm}");
        }
    }
    assert!(is_modular(90, [1000, 1000, 1000, 1]));
    assert!(!is_modular(90, [64, 64, 64, 1]));
    assert!(!is_modular(90, [16384, 8, 16384, 1]));
    // An L40 has slow FP64.
    assert!(!is_modular(90, [384, 384, 384, 1]));
    assert_eq!(is_modular(89, [384, 384, 384, 1]), size_of::<T>() == 8);
    Ok(())
}

/// Hopper's loop runs on no other card, and sm_86 has the least shared memory of them.
#[test]
fn other_cards_take_the_portable_loop() -> Result<()> {
    let paths = [80, 86, 120].map(|sm| {
        let device = Box::leak(Box::new(Device::simulator_as(sm)));
        Path::modular(device)[0]
    });
    Product::random([9, 5, 70], 1).check_on::<f64>(&paths, &[super::STORAGE])
}

/// The host records the launches once, and the device decides afresh at each replay.
#[test]
fn a_graph_is_certified_and_reported_at_each_replay() -> Result<()> {
    let (stream, one) = (device().new_stream()?, Complex32::ONE);
    let mut row = Buffer::from_slice(&stream, &[one; 64])?;
    let mut alpha = Buffer::from_slice(&stream, &[one])?;
    let mut c = Matrix::zeros(&stream, 1, 1, Layout::ColMajor)?;
    let report = Report::new(&stream)?;
    let shape = oxiblas::Shape::new(1, 64, Layout::RowMajor);
    let mut capture = |path| {
        let a = oxiblas::MatrixRef::new(&row, shape)?;
        let product = Gemm::new(a, a.adjoint()).path(path).report(&report);
        stream.capture(|stream| {
            product
                .on(stream)
                .run(&alpha, Complex32::ZERO, c.view_mut())
        })
    };
    let (modular, native) = (capture(gemm::Path::Modular)?, capture(gemm::Path::Native)?);
    let replay = |graph: &oxiblas::Graph| -> Result<_> {
        graph.launch()?;
        let outcome = report.read()?;
        Ok((
            c.to_vec()?[0].re,
            outcome.path,
            outcome.moduli,
            outcome.refused,
        ))
    };

    assert_eq!(replay(&modular)?, (64.0, gemm::Path::Modular, 7, 0));
    assert_eq!(replay(&native)?, (64.0, gemm::Path::Native, 0, 0));
    stream.upload(&[f32::INFINITY.into()], row.slice_mut(..1)?)?;
    assert_eq!(
        replay(&modular)?,
        (f32::INFINITY, gemm::Path::Modular, 0, 1)
    );
    stream.fill_zeros(&mut alpha)?;
    assert_eq!(replay(&modular)?, (0.0, gemm::Path::Modular, 0, 1));
    Ok(())
}

#[test]
fn the_kernels_have_no_checks_and_no_local_memory() {
    assert!(modular::kernels().count() > 0);
    for kernel in modular::kernels() {
        assert!(
            !kernel.checked && !kernel.ptx.contains(".local"),
            "{}",
            kernel.name
        );
    }
}
