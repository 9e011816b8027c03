//! The library's own planar products: alpha and beta as an epilogue.

use super::arguments::{Destination, Maps, Views};
use super::planar_product::Partials;
use super::{Engine, Half, planar_product};
use crate::dense::gemm::scaling;
use crate::kernel::Kernel;
use crate::{Complex32, Result, Scalar, bf16, f16, gpu_kernel, gpu_module};

#[gpu_module(device_only, uses(planar_product, scaling))]
mod scaled {
    /// C = alpha·A·B + beta·C, for either form of operands.
    pub unsafe fn multiply_scaled<const ENGINE: Engine, E, Operands>(
        operands: Operands,
        c: Destination<E, Complex32>,
        scalars: [Scalar<Complex32>; 2],
    ) {
        let [alpha, beta] = scalars.map(|scalar| scalar.get());
        let has_terms = alpha != Complex::ZERO && operands.products.terms > 0;
        let reads = Reads {
            operands: has_terms,
            output: beta != Complex::ZERO,
        };
        operands.multiply::<ENGINE, _>(c, reads, |entries| {
            scale_and_add_all(entries.sums, || entries.old(), has_terms, alpha, beta)
        });
    }
}

/// The kernel of this engine.
pub fn scaled_product<E: Half>(engine: Engine) -> Result<&'static Kernel> {
    match engine {
        Engine::Mma => Ok(planar_gemm::variant::<E>()?.kernel()),
        engine => Ok(planar_gemm_hopper::variant::<E>(engine)?.kernel()),
    }
}

/// With the portable loop.
#[gpu_kernel(
    E = [f16, bf16],
    threads = Engine::Mma.threads(),
    min_blocks = Engine::Mma.resident(),
    uses(planar_product, scaled),
)]
pub unsafe fn planar_gemm<E>(
    operands: Views<E>,
    c: Destination<E, Complex32>,
    scalars: [Scalar<Complex32>; 2],
) {
    multiply_scaled::<{ Engine::Mma }, _, _>(operands, c, scalars);
}

/// With Hopper's.
#[gpu_kernel(
    E = [f16, bf16],
    ENGINE = [Engine::WgmmaLarge, Engine::WgmmaSmall, Engine::WgmmaNarrow],
    early_start,
    late_release,
    threads = ENGINE.threads(),
    min_blocks = ENGINE.resident(),
    cluster = ENGINE.cluster(),
    uses(planar_product, scaled),
)]
pub unsafe fn planar_gemm_hopper<E, const ENGINE: Engine>(
    operands: Maps<E>,
    c: Destination<E, Complex32>,
    scalars: [Scalar<Complex32>; 2],
) {
    multiply_scaled::<ENGINE, _, _>(operands, c, scalars);
}

/// The last pass of a split product.
#[gpu_kernel(E = [f16, bf16], threads = ADDING_THREADS, uses(planar_product, scaling))]
pub unsafe fn planar_total<E>(
    partials: Partials<'_>,
    c: Destination<E, Complex32>,
    scalars: [Scalar<Complex32>; 2],
) {
    let [alpha, beta] = scalars.map(|scalar| scalar.get());
    partials.add(c, |entries| {
        scale_and_add_all(
            entries.sums,
            || entries.old(),
            alpha != Complex::ZERO,
            alpha,
            beta,
        )
    });
}
