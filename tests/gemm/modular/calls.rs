//! Dispatch, reports, graphs, and outputs that the two paths share.

use oxiblas::dense::gemm::{self, MARK_SIZE, Report};
use oxiblas::dense::modular;
use oxiblas::{Buffer, Complex, Complex32, Device, Gemm, Layout, Matrix, Real, Result};
use oxiblas_suite::operand::Batching;

use crate::harness::{Path, Product, Route, Storage, device};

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

fn dispatch_follows_the_shape_and_the_card<T: Real>() -> Result<()> {
    let is_modular = |sm, [m, n, k, batches]: [usize; 4]| {
        gemm::Path::best::<T>([m, n, batches], k, Device::simulator_as(sm).card())
            == gemm::Path::Modular
    };
    for sm in [80, 89, 90] {
        assert!(is_modular(sm, [4096, 4096, 4096, 1]));
        assert!(is_modular(sm, [5000, 6000, 7000, 3]));
        for shape in [
            [64, 64, 64, 1],
            [8192, 8192, 63, 1],
            [16384, 16384, 0, 1],
            [16, 16, 64, 100_000],
        ] {
            assert!(!is_modular(sm, shape), "{shape:?} on sm_{sm}");
        }
    }
    assert!(!is_modular(90, [16384, 8, 16384, 1]));
    // An L40 has slow FP64.
    assert!(!is_modular(90, [384, 384, 384, 1]));
    assert_eq!(is_modular(89, [384, 384, 384, 1]), size_of::<T>() == 8);
    Ok(())
}

#[test]
fn an_older_card_takes_the_portable_loop() -> Result<()> {
    let device = Box::leak(Box::new(Device::simulator_as(80)));
    let path = Path {
        device,
        route: Route::Modular { portable: false },
    };
    Product::random([9, 5, 70], 1).check_on::<f64>(&[path], &[super::STORAGE])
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
