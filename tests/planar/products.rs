//! The planar product's shapes, storage and accuracy.

use oxiblas::{Complex, Complex32, Complex64, Layout, Op, Result, bf16, f16};
use oxiblas_suite::narrow;
use oxiblas_suite::operand::{Operand, indices};
use oxiblas_suite::random::Random;
use oxiblas_suite::values::{NAN, Values};

use crate::harness::{Path, Product, assert_same_bits, device};
use crate::storage::Storage;

#[test]
fn every_pair_of_operations() -> Result<()> {
    let product = Product::random([21, 35, 45], 1);
    for [a, b] in Op::ALL.into_iter().flat_map(|a| Op::ALL.map(|b| [a, b])) {
        product.check::<f16, f32>(Storage::ALIGNED.with_ops(a, b).in_both_layouts())?;
        product.check::<bf16, f32>([Storage::ODD.with_ops(a, b)])?;
    }
    Ok(())
}

#[test]
fn sizes_round_the_edges_of_tiles_and_stages() -> Result<()> {
    let adjoint = Storage::ALIGNED
        .with_ops(Op::C, Op::T)
        .with_c(Layout::RowMajor);
    for size in [
        [1, 1, 1],
        [129, 131, 7],
        [257, 3, 33],
        [2, 260, 64],
        [9, 7, 530],
        [64, 128, 16],
    ] {
        Product::random(size, 1).check::<f16, f32>([Storage::ALIGNED, adjoint, Storage::ODD])?;
    }
    Ok(())
}

#[test]
fn half_precision_outputs_are_rounded_once() -> Result<()> {
    let product = Product::random([133, 139, 9], 1);
    for storage in [Storage::ALIGNED, Storage::ODD] {
        product.check::<f16, f16>(storage.in_both_layouts())?;
        product.check::<bf16, bf16>(storage.in_both_layouts())?;
    }
    Ok(())
}

#[test]
fn an_interleaved_output_gets_the_same_bits() -> Result<()> {
    let product = Product::random([133, 139, 9], 1);
    let (alpha, beta) = (narrow::<f32>(product.alpha), narrow::<f32>(product.beta));
    for storage in Storage::ODD.in_both_layouts() {
        let mut operands = product.upload::<f16, f32>(device(), storage)?;
        for path in Path::all() {
            let planar = product.result(path, &mut operands)?;
            let mut c = Operand::new(device(), operands.c.image.clone())?;
            let (a, b) = (operands.a.input()?, operands.b.input()?);
            path.gemm(a.view(), b.view())
                .run(alpha, beta, c.output()?.view_mut())?;
            let mut expected = c.image.clone();
            indices(product.c.size)
                .zip(planar)
                .for_each(|(index, z)| expected.set(index, z));
            assert_same_bits(&c.download()?.elements, &expected.elements, (path, storage));
        }
    }
    Ok(())
}

#[test]
fn batches_by_stride_by_list_and_broadcast() -> Result<()> {
    let storages = [Storage::ALIGNED, Storage::ODD].map(|storage| [storage, storage.listed()]);
    let (many, one) = (
        Product::random([33, 10, 19], 3),
        Product::random([33, 10, 19], 1),
    );
    for (a, b) in [(&many.a, &many.b), (&one.a, &many.b), (&many.a, &one.b)] {
        let product = Product {
            a: a.clone(),
            b: b.clone(),
            ..many.clone()
        };
        product.check::<f16, f32>(storages.concat())?;
    }
    Ok(())
}

#[test]
fn planes_offset_by_one_element() -> Result<()> {
    let ones = |size| Values::filled(size, Complex::new(1.0, 1.0));
    let product = Product {
        a: ones([2, 3, 1]),
        b: ones([3, 4, 1]),
        ..Product::random([2, 4, 3], 1).plain()
    };
    product.check_exactly::<f16>(|_| Complex::new(0.0, 6.0))
}

#[test]
fn each_part_keeps_its_bound_on_hard_inputs() -> Result<()> {
    let mut random = Random::new(5);
    let mut with = |[m, n, k]: [usize; 3], entry: fn(&mut Random) -> Complex64| Product {
        a: Values::from_fn([m, k, 1], |_| entry(&mut random)),
        b: Values::from_fn([k, n, 1], |_| entry(&mut random)),
        ..Product::random([m, n, k], 1).plain()
    };
    // With one sign, every truncation errs the same way.
    let positive = |random: &mut Random| Complex::new(random.normal().norm(), 0.0);
    let tiny_imaginary =
        |random: &mut Random| Complex::new(random.normal().re, 1e-20 * random.normal().im);
    for size in [[16, 16, 1], [16, 16, 17], [8, 8, 700]] {
        with(size, positive).check::<f16, f32>([Storage::ALIGNED])?;
        with(size, |random| random.spread(2.0)).check::<f16, f32>([Storage::ALIGNED])?;
        with(size, |random| random.spread(6.0)).check::<bf16, f32>([Storage::ALIGNED])?;
        with(size, tiny_imaginary).check::<bf16, f32>([Storage::ALIGNED])?;
    }
    Ok(())
}

#[test]
fn disjoint_supports_give_exact_zeros() -> Result<()> {
    let on_parity = |line: usize, k: usize| Complex::new(3.0, 1.0) * f64::from(line % 2 == k % 2);
    let product = Product {
        a: Values::from_fn([10, 40, 1], |[row, k, _]| on_parity(row, k)),
        b: Values::from_fn([40, 12, 1], |[k, col, _]| on_parity(col, k)),
        ..Product::random([10, 12, 40], 1).plain()
    };
    product.check_exactly::<bf16>(|[row, col, _]| {
        Complex::new(160.0, 120.0) * f64::from(row % 2 == col % 2)
    })
}

#[test]
fn nan_and_infinity_spoil_only_their_row_or_column() -> Result<()> {
    let mut product = Product::random([19, 21, 35], 1).plain();
    let with =
        |values: &Values, at, value| values.map(|index, z| if index == at { value } else { z });
    product.a = with(&product.a, [3, 34, 0], NAN);
    product.b = with(&product.b, [2, 20, 0], f64::INFINITY.into());
    for storage in [Storage::ALIGNED, Storage::ODD] {
        let mut operands = product.upload::<f16, f32>(device(), storage)?;
        for path in Path::all() {
            let found: Vec<Complex32> = product.result(path, &mut operands)?;
            for ([row, col, _], z) in indices(product.c.size).zip(found) {
                assert_eq!(
                    z.is_finite(),
                    row != 3 && col != 20,
                    "({row}, {col}): {path:?}"
                );
            }
        }
    }
    Ok(())
}
