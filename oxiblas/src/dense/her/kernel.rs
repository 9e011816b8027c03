//! The kernel of the update.

use super::fold_file::fold;
use super::fold_file::fold::Fold;
use crate::dsl::cache;
use crate::{Complex, MatrixMut, Scalar, VectorRef, gpu_kernel};

/// A += alpha·x·xᴴ on a triangle. Each thread takes 16 bytes of it, in entries `THREADS` apart.
///
/// With `WHOLE_LINES`, a load of A fetches its whole cache line. In lists, the addresses of the
/// batch that is `ahead` further on are fetched early.
///
/// # Safety
/// A is column-major, and A and x have the same batches and the order of `triangle`, whose step
/// is `THREADS`. Without `LISTS`, neither is a list.
#[gpu_kernel(
    T = [f32, f64],
    THREADS = [256, 384, 640],
    WHOLE_LINES = [false, true],
    LISTS = [false, true],
    EARLY = [false, true],
    only = THREADS == 256 || !WHOLE_LINES,
    early_start = EARLY,
    late_release,
    threads = THREADS,
    uses(cache, fold),
)]
#[unchecked]
pub unsafe fn her<
    T: Real,
    const THREADS: usize,
    const WHOLE_LINES: bool,
    const LISTS: bool,
    const EARLY: bool,
>(
    triangle: Fold,
    ahead: usize,
    alpha: Scalar<T>,
    x: VectorRef<Complex<T>>,
    a: MatrixMut<Complex<T>>,
) {
    const DEPTH: usize = 16 / size_of::<Complex<T>>();
    let (x, a) = match LISTS {
        true => (x, a),
        false => (x.assume_strided(), a.assume_strided()),
    };
    let alpha = alpha.get();
    if alpha == 0.0 {
        return;
    }
    let mut positions = [triangle.position(block::x() * THREADS * DEPTH + thread::x()); DEPTH];
    // The blocks of a matrix start together, so all of them would wait for one miss of its address.
    if positions[0].is_first() {
        a.prefetch_batch_ptr(positions[0].batch + ahead);
        x.prefetch_batch_ptr(positions[0].batch + ahead);
    }
    for i in 1..DEPTH {
        positions[i] = triangle.next(positions[i - 1]);
    }
    // All loads are issued before the first store, which might otherwise change what they read.
    let updates = positions.map(|at| {
        let [row, col] = triangle.unfold(at);
        let is_inside = at.batch < a.batches();
        let batch = if is_inside { at.batch } else { 0 };
        let (matrix, vector) = (a.batch_ptr(batch), x.batch_ptr(batch));
        let entry = matrix.offset(row as isize + col as isize * a.col_stride());
        let mut old = Complex::ZERO;
        if is_inside {
            old = if WHOLE_LINES {
                cache::load_with_line(entry)
            } else {
                *entry
            };
        }
        let factor =
            |i: usize| (*vector.offset(i as isize * x.increment())).conj_if(x.is_conjugated());
        let Complex { re, im } = old + factor(row) * factor(col).conj().scale(alpha);
        let new = Complex::new(re, if row == col { 0.0 } else { im });
        (is_inside, entry as *mut Complex<T>, new)
    });
    if !WHOLE_LINES {
        // Short columns move faster if a block writes them all at once. A plain barrier would not
        // wait for the loads, as a vote on what they brought does.
        block::any(updates[0].2.re.is_nan() | updates[DEPTH - 1].2.re.is_nan());
    }
    for (is_inside, entry, new) in updates {
        if is_inside {
            *entry = new;
        }
    }
}
