//! Every operation, layout, alignment and kind of batch, at sizes around those of the tiles.

use oxiblas::{Buffer, Complex, Layout, MatrixMut, MatrixRef, Op, Real, Result, Shape, gemm};
use oxiblas_suite::operand::{Batching, Placement};

use crate::harness::{GUARDED, Product, Storage, Values, device};

crate::in_both_precisions!(
    every_operation_in_both_layouts,
    sizes_just_past_the_tiles,
    whole_aligned_tiles,
    every_depth_of_the_pipeline,
    single_rows_and_columns,
    batches_by_stride_and_by_list,
    a_single_input_is_broadcast,
    empty_outputs_succeed,
);

const ODD: Storage = Storage::odd(Layout::ColMajor, Batching::Strided(0));

/// Each input contiguous along k and across it, with and without conjugation.
fn orientations(storage: Storage) -> [Storage; 4] {
    let ops = [
        (Op::N, Op::N),
        (Op::C, Op::R),
        (Op::R, Op::T),
        (Op::T, Op::C),
    ];
    ops.map(|(a, b)| storage.with_ops(a, b))
}

fn every_operation_in_both_layouts<T: Real>() -> Result<()> {
    let mut storages = Vec::new();
    for layout in [Layout::ColMajor, Layout::RowMajor] {
        let storage = Storage::odd(layout, Batching::Strided(0));
        storages.extend(
            Op::ALL
                .iter()
                .flat_map(|&a| Op::ALL.map(|b| storage.with_ops(a, b))),
        );
    }
    Product::random([19, 11, 7], 1).check::<T>(&storages)
}

/// Several tiles each way, the last nearly empty, and more steps than the pipeline has stages.
fn sizes_just_past_the_tiles<T: Real>() -> Result<()> {
    Product::random([129, 131, 67], 1).check::<T>(&orientations(ODD))
}

/// Where a kernel may use its widest accesses and skip its checks at the edges.
fn whole_aligned_tiles<T: Real>() -> Result<()> {
    Product::random([128, 128, 32], 1).check::<T>(&orientations(Storage::all(GUARDED)))
}

fn every_depth_of_the_pipeline<T: Real>() -> Result<()> {
    for k in [1, 8, 9, 16, 17, 31, 33, 48, 49, 64, 65, 130] {
        let storage = orientations(Storage::all(GUARDED))[k % 4];
        Product::random([6, 10, k], 1).check::<T>(&[storage])?;
    }
    Ok(())
}

/// With a leading dimension of 1, both strides are the same.
fn single_rows_and_columns<T: Real>() -> Result<()> {
    for size in [[1, 1, 1], [1, 5, 3], [5, 1, 3], [4, 3, 1]] {
        Product::random(size, 1).check::<T>(&orientations(Storage::all(GUARDED)))?;
    }
    Ok(())
}

fn batches_by_stride_and_by_list<T: Real>() -> Result<()> {
    let list = Storage::odd(Layout::RowMajor, Batching::List).with_ops(Op::C, Op::N);
    // The first matrix is aligned, and the second is not.
    let odd_stride = Placement {
        batching: Batching::Strided(1),
        ..GUARDED
    };
    let mixed = Storage { b: list.b, ..ODD };
    let storages = [Storage::all(GUARDED), Storage::all(odd_stride), list, mixed];
    Product::random([10, 6, 4], 3).check::<T>(&storages)?;
    Product::random([130, 3, 2], 2).check::<T>(&[list])
}

fn a_single_input_is_broadcast<T: Real>() -> Result<()> {
    let storages = [ODD, Storage::odd(Layout::ColMajor, Batching::List)];
    let batched = Product::random([5, 7, 3], 3);
    let (a, b) = (Values::random([5, 3, 1], 4), Values::random([3, 7, 1], 5));
    Product {
        a,
        ..batched.clone()
    }
    .check::<T>(&storages)?;
    Product { b, ..batched }.check::<T>(&storages)
}

/// The harness checks that nothing at all is written.
fn empty_outputs_succeed<T: Real>() -> Result<()> {
    let storages = [ODD, Storage::odd(Layout::ColMajor, Batching::List)];
    for (size, batches) in [([0, 4, 3], 1), ([4, 0, 3], 2), ([4, 4, 3], 0)] {
        Product::random(size, batches).check::<T>(&storages)?;
    }
    Ok(())
}

/// The plain call, with a stride of 0 on one input and the output beside the other.
#[test]
fn parts_of_one_matrix_with_a_repeated_input() -> Result<()> {
    let device = device();
    let (one, i) = (Complex::<f64>::ONE, Complex::I);
    let a = Buffer::from_slice(device, &[i])?;
    let a = MatrixRef::new(&a, Shape::new(1, 1, Layout::ColMajor).batched(2, 0))?;
    let mut rows = Buffer::from_slice(device, &[one, 2.0 * one, 3.0 * one, 4.0 * one])?;
    let shape = Shape::new(1, 2, Layout::RowMajor).batched(2, 2);
    let (b, c) = MatrixMut::new(&mut rows, shape)?.split_at_col(1)?;
    gemm(one, a, b.as_ref(), one, c)?;
    assert_eq!(rows.to_vec()?, [one, 2.0 + i, 3.0 * one, 4.0 + 3.0 * i]);
    Ok(())
}
