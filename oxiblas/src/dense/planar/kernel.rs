//! The library's own planar products: alpha and beta as an epilogue.

use super::arguments::{Destination, Operands};
use super::planar_product;
use crate::dense::gemm::scaling;
use crate::{Complex32, Scalar, bf16, f16, gpu_kernel};

/// C = alpha·A·B + beta·C with `mma.sync`.
#[gpu_kernel(E = [f16, bf16], threads = THREADS, min_blocks = RESIDENT, uses(planar_product, scaling))]
pub unsafe fn planar_gemm<E>(
    operands: Operands<E>,
    c: Destination<E, Complex32>,
    scalars: [Scalar<Complex32>; 2],
) {
    let [alpha, beta] = scalars.map(|scalar| scalar.get());
    let has_terms = alpha != Complex::ZERO && operands.a[0].cols() > 0;
    portable(operands, c, has_terms, beta != Complex::ZERO, |entry| {
        scale_and_add(entry, has_terms, alpha, beta)
    });
}
