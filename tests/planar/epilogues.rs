//! Users' epilogues on the planar product.

use oxiblas::{
    Buffer, Complex, Complex32, Error, Layout, MatrixMut, Op, PlanarRef, Result, Shape, bf16, f16,
    gpu_epilogue,
};
use oxiblas_suite::operand::indices;

use crate::harness::{Path, Product, device};
use crate::storage::{LAYOUTS, Storage};

#[gpu_epilogue(T = [f32, f64], planar = [f16])]
fn added<T: Real>(entry: Entry<Complex<T>, Complex<T>>, gain: T) -> Complex<T> {
    entry.product * gain + entry.old()
}

#[test]
fn it_gets_the_raw_product_and_the_old_planes() -> Result<()> {
    let product = Product {
        alpha: 2.0.into(),
        beta: Complex::ONE,
        ..Product::random([37, 70, 35], 2)
    };
    for (c_layout, storage) in LAYOUTS.into_iter().zip([Storage::ALIGNED, Storage::ODD]) {
        let storage = storage.with_ops(Op::C, Op::R).with_c(c_layout);
        let mut operands = product.upload::<f16, f32>(device(), storage)?;
        let references = product.references(&operands);
        for path in Path::all() {
            let found = product.result_of(&mut operands, |a, b, c| {
                path.gemm(a, b).run_with(added::with(2f32), c)
            })?;
            for (z, reference) in found.into_iter().zip(&references) {
                assert!(reference.admits_truncated(z, 0.0), "{path:?}, {storage:?}");
            }
        }
    }
    Ok(())
}

/// Writes each entry's position, and counts its calls.
#[gpu_epilogue(planar = [bf16])]
fn labelled(entry: Entry<Complex32, [u32; 3]>, calls: &mut [u32]) -> [u32; 3] {
    atomic::add_relaxed(&mut calls[0], 1);
    [entry.row as u32, entry.col as u32, entry.batch as u32]
}

/// Requires one call for each entry of A·B, with its position.
pub fn check_labels(
    path: Path,
    a: PlanarRef<'_, bf16>,
    b: PlanarRef<'_, bf16>,
    layout: Layout,
) -> Result<()> {
    let (size @ [rows, cols, batches], device) = ([a.rows(), b.cols(), a.batches()], a.device());
    let shape = Shape::new(rows, cols, layout).batched(batches, rows * cols);
    let mut c = Buffer::from_slice(device, &vec![[u32::MAX; 3]; rows * cols * batches])?;
    let mut calls = Buffer::zeros(device, 1)?;
    path.gemm(a, b)
        .run_with(labelled::with(&mut calls), MatrixMut::new(&mut c, shape)?)?;
    assert_eq!(calls.to_vec()?, [c.len() as u32], "{path:?}");
    let found = c.to_vec()?;
    for index @ [row, col, batch] in indices(size) {
        assert_eq!(
            found[shape.offset_of(row, col, batch)],
            index.map(|at| at as u32),
            "{path:?}"
        );
    }
    Ok(())
}

#[test]
fn it_runs_once_for_each_entry_of_a_plain_output_even_in_panels() -> Result<()> {
    let device = oxiblas::Device::auto()?;
    device.set_workspace_limit(2000);
    for (terms, layout) in [
        (0, Layout::RowMajor),
        (5, Layout::RowMajor),
        (5, Layout::ColMajor),
    ] {
        let operands =
            Product::random([41, 35, terms], 2).upload::<bf16, f32>(&device, Storage::ODD)?;
        let (a, b) = (operands.a.input()?, operands.b.input()?);
        for path in Path::all() {
            check_labels(path, a.view(), b.view(), layout)?;
        }
    }
    Ok(())
}

#[gpu_epilogue(planar = [f16])]
fn placed(entry: Entry<Complex32, Complex32>) -> Complex32 {
    entry.old() + Complex::new(entry.row as f32, entry.col as f32)
}

#[test]
fn whole_tiles_of_aligned_planes_know_their_positions() -> Result<()> {
    let product = Product::random([130, 135, 1], 1);
    for c_layout in LAYOUTS {
        let mut operands =
            product.upload::<f16, f32>(device(), Storage::ALIGNED.with_c(c_layout))?;
        for path in Path::all() {
            let found = product.result_of(&mut operands, |a, b, c| {
                path.gemm(a, b).run_with(placed::with(), c)
            })?;
            for (index @ [row, col, _], z) in indices(product.c.size).zip(found) {
                let expected = operands.c.image.get(index) + Complex::new(row as f32, col as f32);
                assert_eq!(z, expected, "{path:?}, {c_layout:?}");
            }
        }
    }
    Ok(())
}

#[gpu_epilogue]
fn interleaved_only(entry: Entry<Complex32, Complex32>) -> Complex32 {
    entry.product
}

#[test]
fn an_input_type_that_is_not_listed_is_refused() -> Result<()> {
    let product = Product::random([2, 2, 2], 1);
    let mut operands = product.upload::<bf16, f32>(device(), Storage::ALIGNED)?;
    let path = Path::all()[0];
    let unlisted = product.result_of(&mut operands, |a, b, c| {
        path.gemm(a, b).run_with(added::with(1f32), c)
    });
    assert!(
        matches!(unlisted, Err(Error::NoVariant { .. })),
        "{unlisted:?}"
    );
    let unasked = product.result_of(&mut operands, |a, b, c| {
        path.gemm(a, b).run_with(interleaved_only::with(), c)
    });
    assert!(
        unasked
            .unwrap_err()
            .to_string()
            .contains("add `planar = [bf16]`")
    );
    Ok(())
}
