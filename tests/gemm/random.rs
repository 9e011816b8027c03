//! Random mixtures of everything that the other tests vary one at a time.

use oxiblas::{Op, Real, Result};
use proptest::prelude::*;
use proptest::sample::select;

use crate::harness::{Path, Product, Storage, Values};
use crate::strategies::{check_seeded, placement, scalar};

crate::in_both_precisions!(random_products);

pub fn storage() -> impl Strategy<Value = Storage> {
    let (input, output) = (|| placement(&Op::ALL), placement(&[Op::N, Op::T]));
    let parts = (input(), input(), output, any::<[bool; 2]>());
    parts.prop_map(|(a, b, c, on_device)| Storage { a, b, c, on_device })
}

fn random_products<T: Real>() -> Result<()> {
    let side = || prop_oneof![4 => 1..20usize, 2 => 20..70usize, 1 => 120..140usize];
    let sizes = (side(), side(), 0..40usize, 1..3usize, any::<[bool; 2]>());
    let cases = (
        select(Path::all::<T>()),
        storage(),
        sizes,
        scalar(),
        scalar(),
    );
    check_seeded(256, cases, |(path, storage, sizes, alpha, beta)| {
        let (m, n, k, batches, broadcast) = sizes;
        let [a_batches, b_batches] = broadcast.map(|single| if single { 1 } else { batches });
        let product = Product {
            a: Values::random([m, k, a_batches], 1),
            b: Values::random([k, n, b_batches], 2),
            ..Product::random([m, n, 0], batches)
        };
        product
            .scaled(alpha, beta)
            .check_on::<T>(&[path], &[storage])
    });
    Ok(())
}
