//! The library's own sparse products: alpha and beta as an epilogue.

use super::pattern::Pattern;
use super::tile::{Plan, Reading};
use super::{pattern, sparse_product, task, terms, tile};
use crate::dense::gemm::scaling;
use crate::dsl::epilogue;
use crate::{
    Complex32, Complex64, MatrixMut, MatrixRef, Scalar, bf16, f16, gpu_kernel, gpu_module,
};

#[gpu_module(
    device_only,
    uses(epilogue, pattern, scaling, sparse_product, task, tile)
)]
mod scaled {
    pub unsafe fn scaled_product<'a, A, B, S, const ROWS: usize, const READING: Reading>(
        pattern: Pattern<'a>,
        values: &[A],
        b: MatrixRef<B>,
        plan: Plan,
        c: MatrixMut<S>,
        partials: &mut [S],
        [alpha, beta]: [Scalar<S>; 2],
    ) {
        let operands = Operands {
            pattern,
            values,
            b,
            plan,
        };
        let has_terms = |alpha: S| alpha != S::ZERO && operands.b.rows() > 0;
        let sums = operands.multiply::<S, ROWS, READING>(has_terms(alpha.get()), partials);
        // Read only now, since registers are scarce in the loop.
        let (alpha, beta) = (alpha.get(), beta.get());
        if operands.has_simple_output() & has_terms(alpha) & (beta == S::ZERO) {
            operands.finish(sums, c, true, |entry| {
                scale_and_add(entry, true, alpha, S::ZERO)
            });
        } else {
            operands.finish(sums, c, false, |entry| {
                scale_and_add(entry, has_terms(alpha), alpha, beta)
            });
        }
    }
}

/// C = alpha·A·B + beta·C, for a block-sparse A.
#[gpu_kernel(
    A = [f32, f64, Complex32, Complex64],
    T = [f32, f64, Complex32, Complex64],
    ROWS = [1, 2, 3, 4],
    READING = [
        Reading::Single, Reading::Double, Reading::Narrow, Reading::Wide, Reading::Paired,
        Reading::Tensor8, Reading::Tensor16, Reading::Tensor32,
    ],
    only = is_product::<A, T, T>() && is_useful(ROWS, READING, size_of::<A>(), size_of::<T>()),
    early_start = READING.is_tensor(),
    late_release,
    threads = threads(ROWS, READING, size_of::<A>()),
    min_blocks = resident(ROWS, READING, size_of::<A>(), size_of::<T>()),
    uses(pattern, scaled, sparse_product, task, terms, tile),
)]
pub unsafe fn spmm<'a, A, T, const ROWS: usize, const READING: Reading>(
    pattern: Pattern<'a>,
    values: &[A],
    b: MatrixRef<T>,
    plan: Plan,
    c: MatrixMut<T>,
    partials: &mut [T],
    scalars: [Scalar<T>; 2],
) {
    scaled_product::<A, T, T, ROWS, READING>(pattern, values, b, plan, c, partials, scalars);
}

/// The same with FMAs and one type, for cards on which a kernel can start early.
#[gpu_kernel(
    T = [f32, f64, Complex32, Complex64],
    ROWS = [1, 2, 3, 4],
    READING = [Reading::Single, Reading::Double, Reading::Narrow, Reading::Wide, Reading::Paired],
    only = is_useful(ROWS, READING, size_of::<T>(), size_of::<T>()),
    early_start,
    late_release,
    threads = threads(ROWS, READING, size_of::<T>()),
    min_blocks = resident(ROWS, READING, size_of::<T>(), size_of::<T>()),
    uses(pattern, scaled, sparse_product, task, tile),
)]
pub unsafe fn spmm_early<'a, T, const ROWS: usize, const READING: Reading>(
    pattern: Pattern<'a>,
    values: &[T],
    b: MatrixRef<T>,
    plan: Plan,
    c: MatrixMut<T>,
    partials: &mut [T],
    scalars: [Scalar<T>; 2],
) {
    scaled_product::<T, T, T, ROWS, READING>(pattern, values, b, plan, c, partials, scalars);
}

/// The same for 16-bit A and B, with sums and C in `f32`.
#[gpu_kernel(
    H = [f16, bf16],
    ROWS = [1, 2, 3, 4],
    READING = [Reading::Single, Reading::Narrow, Reading::Wide],
    threads = threads(ROWS, READING, size_of::<H>()),
    min_blocks = resident(ROWS, READING, size_of::<H>(), size_of::<f32>()),
    uses(pattern, scaled, sparse_product, task, tile),
)]
pub unsafe fn spmm_half<'a, H, const ROWS: usize, const READING: Reading>(
    pattern: Pattern<'a>,
    values: &[H],
    b: MatrixRef<H>,
    plan: Plan,
    c: MatrixMut<f32>,
    partials: &mut [f32],
    scalars: [Scalar<f32>; 2],
) {
    scaled_product::<H, H, f32, ROWS, READING>(pattern, values, b, plan, c, partials, scalars);
}
