//! Seeded random choices of every size and option.

use oxiblas::{Complex, Result, bf16, f16};
use oxiblas_suite::random::{Random, samples};
use oxiblas_suite::values::{NAN, Values};

use crate::harness::Product;
use crate::storage::Storage;

/// About log-uniform below 2 to the power of `bits`.
fn count(random: &mut Random, bits: usize) -> usize {
    let least = 1 << random.index(bits);
    least + random.index(least)
}

fn case(seed: u64) -> (Product, Storage) {
    let random = &mut Random::new(seed);
    let ([m, n, k], batches) = ([8; 3].map(|bits| count(random, bits)), count(random, 2));
    let scalars = [
        Complex::ZERO,
        Complex::ONE,
        Complex::I,
        Complex::new(0.75, -1.5),
    ];
    let [alpha, beta] = [8, 4].map(|choices| scalars[random.index(choices).min(3)]);
    let mut values = |[rows, cols]: [usize; 2], is_input: bool, factor| {
        let repeats = is_input && random.index(4) == 0;
        let size = [rows, cols, if repeats { 1 } else { batches }];
        match factor == Complex::ZERO {
            true => Values::filled(size, NAN),
            false => Values::from_fn(size, |_| random.normal()),
        }
    };
    let product = Product {
        a: values([m, k], true, alpha),
        b: values([k, n], true, alpha),
        c: values([m, n], false, beta),
        alpha,
        beta,
    };
    (product, Storage::random(random))
}

#[test]
fn random_products() -> Result<()> {
    (0..samples(12) as u64).try_for_each(|seed| {
        let (product, storage) = case(seed);
        match seed % 3 {
            0 => product.check::<f16, f32>([storage]),
            1 => product.check::<bf16, f32>([storage]),
            _ => product.check::<bf16, bf16>([storage]),
        }
    })
}
