//! The library's own planar products: alpha and beta as an epilogue.

use super::arguments::{Destination, Maps, Views};
use super::planar_product::Partials;
use super::{Engine, Half, Variant, planar_product};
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
        let has_terms = alpha != Complex::ZERO && operands.work.products.terms > 0;
        let reads = Reads {
            operands: has_terms,
            output: beta != Complex::ZERO,
        };
        operands.multiply::<ENGINE, _>(c, reads, |entries| {
            scale_and_add_all(entries.sums, || entries.old(), has_terms, alpha, beta)
        });
    }
}

/// The library's kernel of this variant.
pub fn find<E: Half>(
    Variant {
        engine,
        starts_early,
        ..
    }: Variant,
) -> Result<&'static Kernel> {
    Ok(match engine {
        Some(engine) if engine.takes_maps() => planar_gemm_hopper::variant::<E>(engine)?.kernel(),
        Some(engine) => planar_gemm::variant::<E>(engine, starts_early)?.kernel(),
        None => planar_total::variant::<E>(starts_early)?.kernel(),
    })
}

/// With a portable loop.
#[gpu_kernel(
    E = [f16, bf16],
    ENGINE = [Engine::Mma, Engine::MmaStaged, Engine::MmaDirect, Engine::Fma],
    EARLY = [false, true],
    only = !EARLY || ENGINE != Engine::Mma,
    early_start = EARLY,
    late_release,
    threads = ENGINE.threads(),
    // A multiprocessor of sm_75 holds only four blocks of `Fma`.
    min_blocks = if EARLY || ENGINE.resident() < 4 { ENGINE.resident() } else { 4 },
    uses(planar_product, scaled),
)]
pub unsafe fn planar_gemm<E, const ENGINE: Engine, const EARLY: bool>(
    operands: Views<E>,
    c: Destination<E, Complex32>,
    scalars: [Scalar<Complex32>; 2],
) {
    multiply_scaled::<ENGINE, _, _>(operands, c, scalars);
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
#[gpu_kernel(
    E = [f16, bf16],
    EARLY = [false, true],
    early_start = EARLY,
    late_release,
    threads = ADDING_THREADS,
    uses(planar_product, scaling),
)]
pub unsafe fn planar_total<E, const EARLY: bool>(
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
