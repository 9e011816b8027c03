//! Random mixtures of everything that the other tests vary one at a time.

use oxiblas::dense::gemv::Tile;
use oxiblas::{Op, Real, Result, Uplo};
use oxiblas_suite::values::Values;
use proptest::prelude::*;
use proptest::sample::select;

use crate::harness::{DEVICES, Path, Product, Storage, Update, plan};
use crate::strategies::{check_seeded, placement, scalar};

crate::in_both_precisions!(random_products, random_updates);

const OUTPUT: &[Op] = &[Op::N, Op::T];

fn storage(a_ops: &'static [Op]) -> impl Strategy<Value = Storage> {
    let flags = any::<[[bool; 2]; 2]>();
    let parts = (
        placement(a_ops),
        placement(&Op::ALL),
        placement(OUTPUT),
        flags,
    );
    parts.prop_map(|(a, x, y, [backward, on_device])| Storage {
        a,
        x,
        y,
        backward,
        on_device,
    })
}

fn random_products<T: Real>() -> Result<()> {
    let count = || prop_oneof![1..12usize, (0..9u32).prop_map(|power| 1 << power)];
    let plans = (select(&Tile::ALL), count(), count(), 1..4usize);
    let plans = plans.prop_map(|(tile, width, sharers, parts)| plan(tile, width, sharers, parts));
    let path = (0..2usize, proptest::option::of(plans));
    let cols = prop_oneof![3 => 0..20usize, 1 => 20..400usize];
    let sizes = (1..24usize, cols, 1..4usize, any::<[bool; 2]>());
    let cases = (path, storage(&Op::ALL), sizes, scalar(), scalar());
    check_seeded(
        256,
        cases,
        |((device, plan), storage, sizes, alpha, beta)| {
            let (rows, cols, batches, broadcast) = sizes;
            let [a_batches, x_batches] = broadcast.map(|single| if single { 1 } else { batches });
            let product = Product {
                a: Values::random([rows, cols, a_batches], 1),
                x: Values::random([cols, 1, x_batches], 2),
                ..Product::random([rows, 0, batches])
            };
            let path = Path {
                device: &DEVICES[device],
                plan,
            };
            product
                .scaled(alpha, beta)
                .check_on::<T>(&[path], &[storage])
        },
    );
    Ok(())
}

fn random_updates<T: Real>() -> Result<()> {
    let sizes = (
        prop_oneof![3 => 1..12usize, 1 => 12..50usize],
        1..4usize,
        any::<bool>(),
    );
    let cases = (
        select(&[Uplo::Upper, Uplo::Lower]),
        storage(OUTPUT),
        sizes,
        scalar(),
    );
    check_seeded(
        96,
        cases,
        |(uplo, storage, (order, batches, broadcast), alpha)| {
            let x = Values::random([order, 1, if broadcast { 1 } else { batches }], 3);
            Update {
                alpha: alpha.re,
                x,
                ..Update::random(uplo, order, batches)
            }
            .check::<T>(&[storage])
        },
    );
    Ok(())
}
