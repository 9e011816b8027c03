//! What only some plans do: many matrices or tiles to a block, and terms in parts.

use oxiblas::dense::gemm::{Class, Engine, Plan, Tile};
use oxiblas::{Complex, Error, Gemm, Layout, Matrix, Op, Real, Result};
use oxiblas_suite::operand::{Batching, indices};
use oxiblas_suite::same_bits;
use proptest::prelude::*;
use proptest::sample::select;

use crate::harness::{GUARDED, NAN, PACKED, Path, Product, Storage, Values, device, limited};
use crate::random::storage;
use crate::strategies::{check_seeded, scalar};

crate::in_both_precisions!(
    random_batches_of_small_matrices,
    tall_wide_and_long,
    few_terms,
    blocks_take_several_tiles,
    one_long_row_or_column,
    a_nan_stays_in_its_own_matrix,
    short_workspace_changes_no_bit,
    no_workspace_is_an_error_before_anything_is_written,
);

/// With no gaps, so that copies run on from one matrix into the next, two entries at a time.
const DENSE: Storage = Storage::all(GUARDED);

fn random_batches_of_small_matrices<T: Real>() -> Result<()> {
    const WORK: usize = 60_000;
    let side = || prop_oneof![1..9usize, (1..9usize).prop_map(|n| 2 * n), 9..41usize];
    let terms = prop_oneof![3 => side(), 1 => 41..257usize];
    let dense = (select(&Op::ALL), select(&Op::ALL)).prop_map(|(a, b)| DENSE.with_ops(a, b));
    let cases = (
        select(Path::packed()),
        prop_oneof![dense, storage()],
        (side(), side(), terms, 0..8usize),
        (scalar(), scalar()),
    );
    check_seeded(200, cases, |(path, storage, sizes, (alpha, beta))| {
        let (m, n, k, broadcast) = sizes;
        let batches = (WORK / (m * n * (k + 8))).clamp(2, 700);
        let count = |operand| if broadcast == operand { 1 } else { batches };
        let product = Product {
            a: Values::random([m, k, count(0)], 1),
            b: Values::random([k, n, count(1)], 2),
            ..Product::random([m, n, 0], batches)
        };
        (product.scaled(alpha, beta)).check_on::<T>(&[path], &[storage])
    });
    Ok(())
}

/// Tiles of several rounds, runs longer than a block, and more stages than are held at once.
fn tall_wide_and_long<T: Real>() -> Result<()> {
    let paths = [Path::packed(), vec![Path::dispatched(device())]].concat();
    let odd = Storage::odd(Layout::RowMajor, Batching::List).with_ops(Op::C, Op::N);
    for size in [
        [2502, 3, 2],
        [2, 4100, 4],
        [700, 10, 12],
        [900, 1, 40],
        [150, 170, 2],
        [3, 2, 5000],
    ] {
        Product::random(size, 1).check_on::<T>(&paths, &[DENSE, odd])?;
    }
    Ok(())
}

/// Every count of terms, with tiles of one team and of many, and with rows left over.
fn few_terms<T: Real>() -> Result<()> {
    const OUTPUTS: [[usize; 2]; 5] = [[1, 2100], [7, 300], [100, 21], [256, 9], [530, 5]];
    for terms in 1..=16 {
        let ([m, n], op) = (OUTPUTS[terms % 5], |index: usize| Op::ALL[index % 4]);
        let storages = [
            DENSE.with_ops(op(terms), op(terms / 4)),
            Storage::odd(Layout::RowMajor, Batching::List).with_ops(op(terms / 2), op(terms)),
        ];
        Product::random([m, n, terms], 2).check_on::<T>(&Path::short(), &storages)?;
    }
    Ok(())
}

/// There are more tiles than the card holds blocks, so each is finished while the next is fetched.
fn blocks_take_several_tiles<T: Real>() -> Result<()> {
    let tiled = Path::planned(device(), split::<T>(Class::Tiled, 1));
    for (path, resident, terms) in [(tiled, 3, 40), (Path::short()[0], 4, 5)] {
        let batches = resident * device().card().multiprocessors as usize + 9;
        let storage = Storage::odd(Layout::ColMajor, Batching::List).with_ops(Op::C, Op::N);
        Product::random([18, 10, terms], batches).check_on::<T>(&[path], &[storage])?;
    }
    Ok(())
}

#[test]
fn a_short_plan_refuses_more_terms_than_it_can_split() -> Result<()> {
    let one = Complex::from(1f32);
    let a = Matrix::zeros(device(), 1, 1 << 20, Layout::ColMajor)?;
    let mut c = Matrix::from_slice(device(), &[one], 1, 1, Layout::ColMajor)?;
    let gemm = Gemm::new(a.view(), a.view().adjoint()).plan(split::<f32>(Class::Short, 1));
    let outcome = gemm.run(one, one + one, c.view_mut());
    assert!(
        matches!(outcome, Err(Error::NoVariant { .. })),
        "{outcome:?}"
    );
    assert_eq!(c.to_vec()?, [one]);
    Ok(())
}

/// These go to `gemv`.
fn one_long_row_or_column<T: Real>() -> Result<()> {
    let odd = Storage::odd(Layout::RowMajor, Batching::List);
    let storages = [DENSE.with_ops(Op::C, Op::N), odd.with_ops(Op::N, Op::R)];
    for size in [[513, 1, 512], [1, 513, 512]] {
        Product::random(size, 1).check_on::<T>(&[Path::dispatched(device())], &storages)?;
    }
    Ok(())
}

/// Its neighbours in shared memory are other matrices, and padding that is multiplied.
fn a_nan_stays_in_its_own_matrix<T: Real>() -> Result<()> {
    for size in [[3, 3, 3], [6, 10, 6], [17, 9, 13]] {
        let clean = Product::random(size, 24);
        let spoil =
            |values: &Values| values.map(|[.., batch], z| if batch % 2 == 1 { NAN } else { z });
        let spoilt = Product {
            a: spoil(&clean.a),
            b: spoil(&clean.b),
            ..clean.clone()
        };
        for path in Path::packed() {
            let (clean, spoilt) = (clean.run::<T>(path, DENSE)?, spoilt.run::<T>(path, DENSE)?);
            for index @ [.., batch] in indices(clean.size) {
                let right = match batch % 2 {
                    0 => spoilt.get(index) == clean.get(index),
                    _ => spoilt.get(index).is_nan(),
                };
                assert!(right, "{index:?} of {size:?}: {path:?}");
            }
        }
    }
    Ok(())
}

fn split<T: Real>(class: Class, parts: usize) -> Plan {
    Plan {
        class,
        engine: Engine::best::<T>(device().card()),
        tile: Tile::Small,
        parts,
    }
}

fn short_workspace_changes_no_bit<T: Real>() -> Result<()> {
    let limited = limited(0)?;
    let product = Product::random([5, 7, 1100], 2);
    let output_bytes = 5 * 7 * 2 * size_of::<Complex<T>>();
    // The parts, and the fewest outputs that the last pass can add them from.
    for (class, parts, fewest) in [(Class::Tiled, 5, 1), (PACKED, 69, 8), (PACKED, 275, 32)] {
        let path = Path::planned(limited, split::<T>(class, parts));
        for storage in [DENSE, Storage::odd(Layout::RowMajor, Batching::List)] {
            limited.set_workspace_limit(parts * output_bytes);
            product.check_on::<T>(&[path], &[storage])?;
            let ample = product.run::<T>(path, storage)?;
            limited.set_workspace_limit(fewest * output_bytes);
            let short = product.run::<T>(path, storage)?;
            assert!(same_bits(ample.entries(), short.entries()), "{path:?}");
        }
    }
    Ok(())
}

fn no_workspace_is_an_error_before_anything_is_written<T: Real>() -> Result<()> {
    let (limited, one) = (limited(0)?, Complex::from(T::one()));
    let a = Matrix::from_slice(limited, &[one; 64], 1, 64, Layout::ColMajor)?;
    let mut c = Matrix::from_slice(limited, &[one], 1, 1, Layout::ColMajor)?;
    let gemm = Gemm::new(a.view(), a.view().adjoint());
    let outcome = gemm.plan(split::<T>(PACKED, 2)).run(one, one, c.view_mut());
    assert!(
        matches!(outcome, Err(Error::WorkspaceLimit { .. })),
        "{outcome:?}"
    );
    assert_eq!(c.to_vec()?, [one]);
    gemm.plan(split::<T>(PACKED, 1))
        .run(one, one, c.view_mut())?;
    assert_eq!(c.to_vec()?, [one.scale(T::from_f64(65.0))]);
    Ok(())
}
