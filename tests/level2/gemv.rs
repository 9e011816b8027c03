//! The meaning of `gemv`: its scalars, shapes and storage.

use oxiblas::{Buffer, Complex, Layout, Matrix, Op, Real, Result, VectorMut, VectorRef};
use oxiblas_suite::narrow;
use oxiblas_suite::operand::{Batching, indices};
use oxiblas_suite::values::{NAN, Values};

use crate::harness::{DEVICES, Path, Product, Storage, column, matrix, z};

crate::in_both_precisions!(
    zero_beta_reads_no_output,
    zero_alpha_reads_no_input,
    an_empty_inner_dimension_scales_the_output,
    an_empty_output_is_a_success,
    a_scalar_of_one_is_not_multiplied_in,
    negative_increments_count_from_the_far_end,
    every_operation_on_either_operand,
    batches_by_stride_and_by_list_and_broadcast,
    sizes_round_a_block_and_a_trip,
    each_class_of_shape_as_dispatch_plans_it,
    nan_reaches_only_its_own_row,
    small_parts_keep_their_accuracy,
);

const LAYOUTS: [Layout; 2] = [Layout::ColMajor, Layout::RowMajor];

fn zero_beta_reads_no_output<T: Real>() -> Result<()> {
    let identity = Values::from_fn([2, 2, 1], |[row, col, _]| f64::from(row == col).into());
    let x = [Complex::I, z(2.0, 0.0)];
    Product::plain(identity, column(&x)).expect::<T>(&x)
}

fn zero_alpha_reads_no_input<T: Real>() -> Result<()> {
    let product = Product {
        y: column(&[z(1.0, 2.0)]),
        ..Product::random([1, 40, 1])
    };
    product
        .clone()
        .scaled(Complex::ZERO, Complex::I)
        .expect::<T>(&[z(-2.0, 1.0)])?;
    product
        .scaled(Complex::ZERO, Complex::ZERO)
        .expect::<T>(&[Complex::ZERO])
}

fn an_empty_inner_dimension_scales_the_output<T: Real>() -> Result<()> {
    for beta in [0.0, 1.0, 2.0] {
        let y = column(&[z(7.0, 1.0); 2]);
        let product = Product {
            alpha: NAN,
            beta: beta.into(),
            y,
            ..Product::random([2, 0, 1])
        };
        product.expect::<T>(&[z(7.0, 1.0) * beta; 2])?;
    }
    Ok(())
}

fn an_empty_output_is_a_success<T: Real>() -> Result<()> {
    Product::random([0, 3, 2]).expect::<T>(&[])?;
    Product::random([3, 3, 0]).expect::<T>(&[])
}

fn a_scalar_of_one_is_not_multiplied_in<T: Real>() -> Result<()> {
    let (one, infinite) = (column(&[Complex::ONE]), z(f64::INFINITY, 1.0));
    let plain = Product::plain(one.clone(), one);
    let product = Product {
        beta: Complex::ONE,
        y: column(&[infinite]),
        ..plain
    };
    product.expect::<T>(&[infinite])?;

    let largest = z(T::max_value().into_f64(), 0.0);
    let overflowing = Product::plain(matrix(&[[largest; 2]]), column(&[Complex::ONE; 2]));
    overflowing.expect::<T>(&[z(f64::INFINITY, 0.0)])
}

fn negative_increments_count_from_the_far_end<T: Real>() -> Result<()> {
    let [zero, one, two, ten] = [0.0, 1.0, 2.0, 10.0].map(|re| narrow::<T>(z(re, 0.0)));
    let [i, sum] = [Complex::I, z(2.0, 10.0)].map(narrow::<T>);
    for path in Path::all() {
        let a = Matrix::from_slice(path.device, &[one, ten, zero, one], 2, 2, Layout::RowMajor)?;
        let x = Buffer::from_slice(path.device, &[i, two])?;
        let mut y = Buffer::from_slice(path.device, &[ten; 3])?;
        let gemv = path.gemv(a.view(), VectorRef::new(&x, 2, -1)?);
        gemv.run(one, zero, VectorMut::new(&mut y, 2, -2)?)?;
        assert_eq!(y.to_vec()?, [i, ten, sum], "{path:?}");
    }
    Ok(())
}

fn every_operation_on_either_operand<T: Real>() -> Result<()> {
    let mut storages = Vec::new();
    for (layout, op) in LAYOUTS
        .into_iter()
        .flat_map(|layout| Op::ALL.map(|op| (layout, op)))
    {
        for (x_op, backward) in [(Op::N, [false, true]), (Op::R, [true, false])] {
            let mut storage = Storage::odd(layout, Batching::Strided(0));
            (storage.a.op, storage.x.op, storage.backward) = (op, x_op, backward);
            storages.push(storage);
        }
    }
    Product::random([11, 21, 1]).check::<T>(&storages)
}

fn batches_by_stride_and_by_list_and_broadcast<T: Real>() -> Result<()> {
    let storages = [
        Storage::odd(Layout::ColMajor, Batching::Strided(5)),
        Storage {
            backward: [true; 2],
            ..Storage::odd(Layout::RowMajor, Batching::List)
        },
    ];
    for [a_batches, x_batches] in [[5, 5], [1, 5], [5, 1]] {
        let (a, x) = (
            Values::random([3, 19, a_batches], 4),
            Values::random([19, 1, x_batches], 5),
        );
        Product {
            a,
            x,
            ..Product::random([3, 19, 5])
        }
        .check::<T>(&storages)?;
    }
    Ok(())
}

fn sizes_round_a_block_and_a_trip<T: Real>() -> Result<()> {
    for size in [
        [1, 1, 1],
        [255, 2, 1],
        [257, 3, 1],
        [33, 65, 1],
        [2, 127, 3],
        [5, 641, 1],
    ] {
        Product::random(size).check::<T>(&Storage::usual())?;
    }
    Ok(())
}

fn each_class_of_shape_as_dispatch_plans_it<T: Real>() -> Result<()> {
    let path = Path {
        device: &DEVICES[0],
        plan: None,
    };
    for size in [
        [4, 4, 900],
        [3, 3, 700],
        [17, 17, 30],
        [130, 129, 1],
        [3000, 5, 1],
        [3, 20_001, 1],
    ] {
        Product::random(size).check_on::<T>(&[path], &Storage::usual())?;
    }
    Ok(())
}

fn nan_reaches_only_its_own_row<T: Real>() -> Result<()> {
    let mut product = Product::random([5, 37, 2]);
    product.a = product
        .a
        .map(|index, z| if index == [3, 36, 0] { NAN } else { z });
    for path in Path::all() {
        let y = product.run::<T>(path, Storage::PLAIN)?;
        let spoilt: Vec<_> = indices(y.size)
            .filter(|&index| !y.get(index).is_finite())
            .collect();
        assert_eq!(spoilt, [[3, 0, 0]], "{path:?}");
    }
    Ok(())
}

fn small_parts_keep_their_accuracy<T: Real>() -> Result<()> {
    let flat =
        |size, seed| Values::random(size, seed).map(|_, entry| z(entry.re, entry.im * 1e-20));
    Product::plain(flat([9, 70, 1], 1), flat([70, 1, 1], 2)).check::<T>(&Storage::usual())
}
