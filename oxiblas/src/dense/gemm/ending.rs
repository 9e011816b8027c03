//! The kernels that end a product: the library's own for alpha and beta, or those of an epilogue.

use super::{Class, Plan, kernel};
use crate::dense::modular::modular_join;
use crate::kernel::Kernel;
use crate::launch::Launch;
use crate::{Complex, Epilogue, Op, Real, Result, Scalar};

/// The kernels that were compiled round one epilogue. Those that are told so may start `early`.
pub(super) trait Ending {
    /// The one that computes a product by `plan`, for operands that are stored as `ops` say.
    fn product(&self, plan: Plan, ops: [Op; 2], early: bool) -> Result<&'static Kernel>;
    /// The one that adds the parts of a split product.
    fn total(&self, early: bool) -> Result<&'static Kernel>;
    /// The last pass of the modular path.
    fn join(&self, early: bool) -> Result<&'static Kernel>;
    /// Writes the last arguments of any of them.
    fn arguments(&self, launch: &mut Launch<'_>);
}

/// C = alpha·A·B + beta·C.
pub(super) struct Scaled<'s, T: Real> {
    pub alpha: Scalar<'s, Complex<T>>,
    pub beta: Scalar<'s, Complex<T>>,
}

impl<T: Real> Ending for Scaled<'_, T> {
    fn product(&self, plan: Plan, [a, b]: [Op; 2], early: bool) -> Result<&'static Kernel> {
        let Plan { engine, tile, .. } = plan;
        Ok(match plan.class {
            Class::Tiled => kernel::gemm::variant::<T>(a, b, engine, tile)?.kernel(),
            Class::Packed { .. } => kernel::gemm_packed::variant::<T>(engine, tile)?.kernel(),
            Class::Short => kernel::gemm_short::variant::<T>(tile, early)?.kernel(),
        })
    }

    fn total(&self, early: bool) -> Result<&'static Kernel> {
        Ok(kernel::gemm_total::variant::<T>(early)?.kernel())
    }

    fn join(&self, early: bool) -> Result<&'static Kernel> {
        Ok(modular_join::variant::<T>(early)?.kernel())
    }

    fn arguments(&self, launch: &mut Launch<'_>) {
        launch.arg(&self.alpha);
        launch.arg(&self.beta);
    }
}

/// A user's epilogue. Its kernels find out at run time how the operands are stored.
pub(super) struct Custom<E>(pub E);

impl<E: Epilogue> Ending for Custom<E> {
    fn product(&self, plan: Plan, _: [Op; 2], early: bool) -> Result<&'static Kernel> {
        self.0.dense(match plan.class {
            Class::Tiled => Pass::Tiled(plan.engine, plan.tile),
            Class::Packed { .. } => Pass::Packed(plan.engine, plan.tile),
            Class::Short => Pass::Short(plan.tile, early),
        })
    }

    fn total(&self, _: bool) -> Result<&'static Kernel> {
        self.0.dense(Pass::Total)
    }

    fn join(&self, _: bool) -> Result<&'static Kernel> {
        self.0.dense(Pass::Join)
    }

    fn arguments(&self, launch: &mut Launch<'_>) {
        launch.arg(self.0.arguments());
    }
}

/// Names one of the dense kernels that an epilogue is compiled into.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum Pass {
    Tiled(super::Engine, super::Tile),
    Packed(super::Engine, super::Tile),
    /// It starts early, or not.
    Short(super::Tile, bool),
    Total,
    Join,
}
