//! Random mixtures of everything that the other tests vary one at a time.

use oxiblas::{Complex, Complex64, Layout, Op, Real, Result};
use oxiblas_suite::operand::{Batching, Placement};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::harness::{GUARDED, Path, Product, Storage, Values};

crate::in_both_precisions!(random_products);

fn placement(ops: &'static [Op]) -> impl Strategy<Value = Placement> {
    let layout = select(&[Layout::ColMajor, Layout::RowMajor]);
    let batching = prop_oneof![
        (0..4usize).prop_map(Batching::Strided),
        Just(Batching::List)
    ];
    let parts = (select(ops), layout, 0..4usize, 0..4usize, batching);
    parts.prop_map(|(op, layout, pad, offset, batching)| Placement {
        op,
        layout,
        pad,
        batching,
        before: GUARDED.before + offset,
        ..GUARDED
    })
}

fn storage() -> impl Strategy<Value = Storage> {
    let (input, output) = (|| placement(&Op::ALL), placement(&[Op::N, Op::T]));
    let parts = (input(), input(), output, any::<[bool; 2]>());
    parts.prop_map(|(a, b, c, on_device)| Storage { a, b, c, on_device })
}

fn scalar() -> impl Strategy<Value = Complex64> {
    prop_oneof![
        1 => select(&[Complex::ZERO, Complex::ONE, Complex::I]),
        2 => (-2.0..2.0, -2.0..2.0).prop_map(|(re, im)| Complex::new(re, im)),
    ]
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
    let mut runner = TestRunner::new(Config {
        cases: 256,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    });
    let outcome = runner.run(&cases, |(path, storage, sizes, alpha, beta)| {
        let (m, n, k, batches, broadcast) = sizes;
        let [a_batches, b_batches] = broadcast.map(|single| if single { 1 } else { batches });
        let product = Product {
            a: Values::random([m, k, a_batches], 1),
            b: Values::random([k, n, b_batches], 2),
            ..Product::random([m, n, 0], batches)
        };
        Ok(product
            .scaled(alpha, beta)
            .check_on::<T>(&[path], &[storage])?)
    });
    if let Err(failure) = outcome {
        panic!("{failure}");
    }
    Ok(())
}
