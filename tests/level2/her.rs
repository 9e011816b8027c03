//! The meaning of `her`: its triangle, its diagonal and its storage.

use oxiblas::{Buffer, Layout, Matrix, Op, Real, Result, Uplo, her};
use oxiblas_suite::narrow;
use oxiblas_suite::operand::{Batching, indices};
use oxiblas_suite::values::{NAN, Values};

use crate::harness::{DEVICES, Storage, Update, column, matrix, z};

crate::in_both_precisions!(
    the_diagonal_comes_out_real,
    zero_alpha_touches_nothing,
    every_small_order_and_some_larger,
    an_order_that_takes_the_kernel_for_long_columns,
    increments_offsets_lists_and_broadcast,
    nan_reaches_only_its_own_row_and_column,
);

const TRIANGLES: [Uplo; 2] = [Uplo::Upper, Uplo::Lower];

fn the_diagonal_comes_out_real<T: Real>() -> Result<()> {
    for stray in [5.0, f64::NAN] {
        let update = Update {
            uplo: Uplo::Upper,
            alpha: 1.0,
            x: column(&[z(1.0, 1.0), z(2.0, 0.0)]),
            a: matrix(&[[z(1.0, stray), z(0.0, 0.0)], [NAN, z(0.0, 7.0)]]),
        };
        for device in &*DEVICES {
            for storage in Storage::usual() {
                let a = update.run::<T>(device, storage)?;
                let upper = [[0, 0, 0], [0, 1, 0], [1, 1, 0]].map(|index| a.get(index));
                assert_eq!(upper, [z(3.0, 0.0), z(2.0, 2.0), z(4.0, 0.0)]);
            }
        }
    }
    Ok(())
}

fn zero_alpha_touches_nothing<T: Real>() -> Result<()> {
    for uplo in TRIANGLES {
        let x = Values::filled([5, 1, 2], NAN);
        Update {
            alpha: 0.0,
            x,
            ..Update::random(uplo, 5, 2)
        }
        .check::<T>(&Storage::usual())?;
    }
    Ok(())
}

fn every_small_order_and_some_larger<T: Real>() -> Result<()> {
    let small = (0..=9).map(|order| (order, 600 / (order * order + 1)));
    for (order, batches) in small.chain([(4, 0), (32, 3), (33, 3), (61, 2), (90, 1)]) {
        for uplo in TRIANGLES {
            Update::random(uplo, order, batches).check::<T>(&Storage::usual())?;
        }
    }
    // Lists have kernels of their own, and only one of the operands need be a list.
    let lists = Storage::odd(Layout::ColMajor, Batching::List);
    let plain = Storage::PLAIN;
    let storages = [(lists.x, plain.a), (plain.x, lists.a)].map(|(x, a)| Storage { x, a, ..plain });
    for order in [7, 33, 61] {
        Update::random(Uplo::Upper, order, 3).check::<T>(&storages)?;
    }
    // A line of the folded triangle is longer than a block.
    Update::random(Uplo::Lower, 259, 1).check::<T>(&[Storage::PLAIN])
}

/// Whole numbers, whose results are exact, since a million references would take too long.
fn an_order_that_takes_the_kernel_for_long_columns<T: Real>() -> Result<()> {
    let order = 1025;
    let entry = |i: usize| narrow::<T>(z((i % 61) as f64, (i % 7) as f64));
    let (x, old) = ((0..order).map(entry).collect::<Vec<_>>(), entry(1));
    for (device, uplo) in DEVICES.iter().zip(TRIANGLES) {
        let mut a = Matrix::from_slice(
            device,
            &vec![old; order * order],
            order,
            order,
            Layout::ColMajor,
        )?;
        her(
            uplo,
            T::one(),
            &Buffer::from_slice(device, &x)?,
            a.view_mut(),
        )?;
        for ([row, col, _], computed) in indices([order, order, 1]).zip(a.to_vec()?) {
            let expected = match uplo.contains(row, col) {
                true if row == col => (old.re + x[row].norm_sqr()).into(),
                true => old + x[row] * x[col].conj(),
                false => old,
            };
            assert!(computed == expected, "({row}, {col}), {uplo:?}");
        }
    }
    Ok(())
}

fn increments_offsets_lists_and_broadcast<T: Real>() -> Result<()> {
    let mut storages = Vec::new();
    for layout in [Layout::ColMajor, Layout::RowMajor] {
        for (batching, op) in [(Batching::Strided(5), Op::N), (Batching::List, Op::R)] {
            for backward in [[false; 2], [true; 2]] {
                let mut storage = Storage {
                    backward,
                    ..Storage::odd(layout, batching)
                };
                storage.x.op = op;
                storages.push(storage);
            }
        }
    }
    for (uplo, x_batches) in TRIANGLES.into_iter().zip([4, 1]) {
        let x = Values::random([13, 1, x_batches], 3);
        Update {
            x,
            ..Update::random(uplo, 13, 4)
        }
        .check::<T>(&storages)?;
    }
    Ok(())
}

fn nan_reaches_only_its_own_row_and_column<T: Real>() -> Result<()> {
    for uplo in TRIANGLES {
        let mut update = Update::random(uplo, 6, 2);
        update.x = update
            .x
            .map(|index, z| if index == [2, 0, 1] { NAN } else { z });
        let a = update.run::<T>(&DEVICES[0], Storage::PLAIN)?;
        for index @ [row, col, batch] in indices(a.size) {
            let depends = batch == 1 && (row == 2 || col == 2) && uplo.contains(row, col);
            assert_eq!(a.get(index).is_nan(), depends, "{index:?}");
        }
    }
    Ok(())
}
