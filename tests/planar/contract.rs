//! The planar product's scalars, workspace, graphs and refusals.

use oxiblas::{
    AsStream, Buffer, Complex, Complex32, Device, Error, Layout, MatrixMut, MatrixRef, Op,
    PlanarMatrix, PlanarMut, PlanarRef, Result, Shape, f16, planar,
};
use oxiblas_suite::narrow;
use oxiblas_suite::values::{NAN, Values};

use crate::crowding::crowded;
use crate::harness::{Path, Product, assert_same_bits, device};
use crate::storage::Storage;

#[test]
fn what_a_zero_multiplies_is_not_read() -> Result<()> {
    Product::random([40, 35, 9], 1)
        .plain()
        .check::<f16, f32>([Storage::ALIGNED, Storage::ODD])?;
    let product = Product {
        alpha: Complex::ZERO,
        a: Values::filled([3, 5, 1], NAN),
        b: Values::filled([5, 4, 1], NAN),
        beta: Complex::I,
        c: Values::filled([3, 4, 1], Complex::new(1.0, 2.0)),
    };
    product.check_exactly::<f16>(|_| Complex::new(-2.0, 1.0))?;
    let c = Values::filled([3, 4, 1], NAN);
    Product {
        beta: Complex::ZERO,
        c,
        ..product
    }
    .check_exactly::<f16>(|_| Complex::ZERO)
}

#[test]
fn no_terms_scale_the_output_and_no_entries_succeed() -> Result<()> {
    let c = Values::filled([3, 4, 2], Complex::new(1.0, 2.0));
    let product = Product {
        alpha: NAN,
        beta: 2.0.into(),
        c,
        ..Product::random([3, 4, 0], 2)
    };
    product.check_exactly::<f16>(|_| Complex::new(2.0, 4.0))?;
    for (size, batches) in [([0, 4, 3], 1), ([4, 0, 3], 1), ([2, 2, 2], 0)] {
        Product::random(size, batches).check::<f16, f32>([Storage::ALIGNED])?;
    }
    Ok(())
}

#[test]
fn a_scalar_of_one_keeps_an_infinite_part() -> Result<()> {
    let infinite = Complex::new(f64::INFINITY, 1.0);
    let zeros = |size| Values::filled(size, Complex::ZERO);
    let c = Values::filled([2, 2, 1], infinite);
    let product = Product {
        alpha: Complex::ONE,
        a: zeros([2, 3, 1]),
        b: zeros([3, 2, 1]),
        beta: Complex::ONE,
        c,
    };
    product.check_exactly::<f16>(|_| infinite)
}

#[test]
fn device_scalars_are_read_when_a_graph_replays() -> Result<()> {
    let (stream, random) = (device().new_stream()?, Product::random([20, 33, 17], 2));
    let a = Values::filled(random.a.size, NAN);
    let unread = Product {
        alpha: Complex::ZERO,
        a,
        ..random.clone()
    };
    for product in [random, unread] {
        let mut operands = product.upload::<f16, f32>(device(), Storage::ODD)?;
        for path in Path::all() {
            let expected = product.result(path, &mut operands)?;
            let found = product.result_of(&mut operands, |a, b, c| {
                let mut scalars = Buffer::from_slice(&stream, &[narrow::<f32>(NAN); 2])?;
                let (alpha, beta) = (scalars.slice(..1)?, scalars.slice(1..)?);
                let graph =
                    stream.capture(|stream| path.gemm(a, b).on(stream).run(alpha, beta, c))?;
                stream.upload(&[product.alpha, product.beta].map(narrow), &mut scalars)?;
                graph.launch()
            })?;
            assert_same_bits(&found, &expected, path);
        }
    }
    Ok(())
}

#[test]
fn panels_change_no_bit() -> Result<()> {
    let device = Device::auto()?;
    let product = Product::random([30, 20, 16], 3);
    // Eight lines of 16 terms in two planes, for each operand.
    let least = 2 * 8 * 16 * 2 * size_of::<f16>();
    let adjoint = Storage::ODD
        .with_ops(Op::C, Op::T)
        .with_c(Layout::RowMajor)
        .listed();
    for (storage, tight) in [(Storage::ODD, least), (adjoint, 2 * least)] {
        let mut operands = product.upload::<f16, f32>(&device, storage)?;
        for path in Path::all().into_iter().filter(|path| path.copies()) {
            device.set_workspace_limit(1 << 20);
            let whole = product.result(path, &mut operands)?;
            for limit in [8 * least, tight] {
                device.set_workspace_limit(limit);
                assert_same_bits(&product.result(path, &mut operands)?, &whole, (path, limit));
            }
            device.set_workspace_limit(least - 1);
            let refused = product.result(path, &mut operands);
            assert!(
                matches!(refused, Err(Error::WorkspaceLimit { .. })),
                "{refused:?}"
            );
            assert_same_bits(
                &operands.c.download()?.elements,
                &operands.c.image.elements,
                path,
            );
        }
    }
    Ok(())
}

/// The operands take 20 KB, and whole copies of the inputs 15 KB more.
#[test]
fn a_full_card_means_smaller_panels() -> Result<()> {
    let product = Product::random([32, 16, 80], 1);
    let result = |device: &Device| {
        let mut operands = product.upload::<f16, f32>(device, Storage::ODD)?;
        product.result(Path::all()[0], &mut operands)
    };
    let (device, _taken) = crowded(29_000)?;
    assert_same_bits(&result(&device)?, &result(&Device::simulator())?, "crowded");
    Ok(())
}

#[test]
fn aligned_operands_need_no_workspace() -> Result<()> {
    let (device, product) = (Device::auto()?, Product::random([9, 11, 13], 2));
    let mut operands = product.upload::<f16, f32>(&device, Storage::ALIGNED)?;
    for path in Path::all() {
        device.set_workspace_limit(1 << 20);
        let expected = product.result(path, &mut operands)?;
        device.set_workspace_limit(0);
        assert_same_bits(&product.result(path, &mut operands)?, &expected, path);
    }
    Ok(())
}

#[test]
fn small_products_and_some_engines_read_any_operand_in_place() -> Result<()> {
    let (device, product) = (Device::auto()?, Product::random([9, 11, 13], 2));
    let mut operands = product.upload::<f16, f32>(&device, Storage::ODD.listed())?;
    let references = product.references(&operands);
    device.set_workspace_limit(0);
    let in_place = Path::all().into_iter().filter(|path| !path.copies());
    for path in in_place.chain([Path::DEFAULT]) {
        for (z, reference) in product
            .result(path, &mut operands)?
            .into_iter()
            .zip(&references)
        {
            assert!(reference.admits_truncated(z, 0.0), "{path:?}");
        }
    }
    Ok(())
}

#[test]
fn submatrices_of_owned_matrices() -> Result<()> {
    let entry = |re: usize| Complex::new(f16::from_f32(re as f32), f16::ONE);
    let a = PlanarMatrix::from_slice(
        device(),
        &[0, 1, 2, 3, 4, 5].map(entry),
        2,
        3,
        Layout::RowMajor,
    )?;
    let mut c = PlanarMatrix::<f32>::zeros(device(), 2, 2, Layout::ColMajor)?;
    let (row, column) = (
        a.view().submatrix(1.., 1..)?,
        a.view().adjoint().submatrix(..2, ..1)?,
    );
    let corner = c.view_mut().transpose().submatrix(1.., ..1)?;
    planar::gemm(Complex32::ONE, row, column, Complex32::ZERO, corner)?;
    // (4 + i)(-i) + (5 + i)(1 - i)
    let zero = Complex::ZERO;
    assert_eq!(c.to_vec()?, [zero, zero, Complex::new(7.0, -8.0), zero]);
    Ok(())
}

#[test]
fn bad_arguments_are_named() -> Result<()> {
    let message = |outcome: Result<()>| outcome.expect_err("a refusal").to_string();
    let memory = Buffer::<f16>::zeros(device(), 100)?;
    let square = Shape::new(4, 4, Layout::ColMajor);
    let plane = |shape| MatrixRef::new(&memory, shape);
    for (other, expected) in [
        (
            Shape::new(4, 3, Layout::ColMajor),
            "the columns of re (4) must equal those of im (3)",
        ),
        (square.transpose(), "the row stride of re (1)"),
        (
            square.with_leading_dimension(5),
            "the column stride of re (4)",
        ),
        (square.batched(2, 16), "the batches of re (1)"),
    ] {
        let found = message(PlanarRef::new(plane(square)?, plane(other)?).map(drop));
        assert!(found.contains(expected), "{found}");
    }

    let a = PlanarRef::new(plane(square)?, plane(square)?)?;
    let mut outputs = Buffer::<f32>::zeros(device(), 96)?;
    let (one, elsewhere) = (Complex32::ONE, Device::simulator());
    let foreign = PlanarMatrix::<f16>::zeros(&elsewhere, 4, 4, Layout::ColMajor)?;
    for (a, b, expected) in [
        (
            a,
            a.submatrix(..3, ..)?,
            "the columns of a (4) must equal the rows of b (3)",
        ),
        (
            a.submatrix(..2, ..)?,
            a,
            "the rows of a (2) must equal the rows of c (4)",
        ),
        (
            a,
            a.submatrix(.., ..1)?,
            "the columns of b (1) must equal the columns of c (4)",
        ),
        (
            a.broadcast(2)?,
            a,
            "the batches of a (2) must equal the batches of c (3)",
        ),
        (a, foreign.view(), "planar::gemm: `b` belongs to another"),
    ] {
        let (re, im) = outputs.as_slice_mut().split_at(48)?;
        let shape = square.batched(3, 16);
        let c = PlanarMut::new(MatrixMut::new(re, shape)?, MatrixMut::new(im, shape)?)?;
        let found = message(planar::gemm(one, a, b, one, c));
        assert!(found.contains(expected), "{found}");
    }
    device().as_stream().synchronize()
}

#[test]
fn the_kernels_have_no_checks_and_no_local_memory() {
    for kernel in planar::kernels() {
        assert!(
            !kernel.checked && !kernel.ptx.contains(".local"),
            "{}",
            kernel.name
        );
    }
}
