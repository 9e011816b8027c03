//! The kernel of the update.

use super::fold_file::fold;
use super::fold_file::fold::Fold;
use crate::{Complex, MatrixMut, Scalar, VectorRef, gpu_kernel};

/// A += alpha·x·xᴴ on a triangle. Each thread takes `DEPTH` entries, a block's width apart.
///
/// # Safety
/// A is column-major, and A and x have the order of `triangle` and the same batches.
#[gpu_kernel(
    T = [f32, f64],
    DEPTH = [1, 2, 4, 8],
    EARLY = [false, true],
    early_start = EARLY,
    threads = fold::THREADS,
    uses(fold),
)]
#[unchecked]
pub unsafe fn her<T: Real, const DEPTH: usize, const EARLY: bool>(
    triangle: Fold,
    alpha: Scalar<T>,
    x: VectorRef<Complex<T>>,
    a: MatrixMut<Complex<T>>,
) {
    let alpha = alpha.get();
    if alpha == 0.0 {
        return;
    }
    let mut positions = [triangle.position(block::x() * THREADS * DEPTH + thread::x()); DEPTH];
    for i in 1..DEPTH {
        positions[i] = triangle.next(positions[i - 1]);
    }
    // All loads are issued before the first store, which might otherwise change what they read.
    let updates = positions.map(|at| {
        let [row, col] = triangle.unfold(at);
        let is_inside = at.batch < a.batches();
        let batch = if is_inside { at.batch } else { 0 };
        let entry = a
            .batch_ptr(batch)
            .offset(row as isize + col as isize * a.col_stride());
        let vector = x.batch_ptr(batch);
        let mut old = Complex::ZERO;
        if is_inside {
            old = *entry;
        }
        let factors = [row, col].map(|i| *vector.offset(i as isize * x.increment()));
        (
            entry as *mut Complex<T>,
            is_inside,
            row == col,
            old,
            factors,
        )
    });
    for (entry, is_inside, is_diagonal, old, factors) in updates {
        let [left, right] = factors.map(|z| z.conj_if(x.is_conjugated()));
        let Complex { re, im } = old + left * right.conj().scale(alpha);
        if is_inside {
            *entry = Complex::new(re, if is_diagonal { 0.0 } else { im });
        }
    }
}
