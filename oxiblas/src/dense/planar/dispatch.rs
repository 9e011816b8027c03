//! Choosing a kernel: a pure function of the shape and the card.

use std::any::TypeId;

use super::Half;
use crate::{Error, bf16};

/// Which of an epilogue's planar kernels is wanted.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Variant {
    pub is_bf16: bool,
}

impl Variant {
    pub(super) fn of<E: Half>() -> Self {
        let is_bf16 = TypeId::of::<E>() == TypeId::of::<bf16>();
        Self { is_bf16 }
    }

    /// The error of an epilogue that has no planar kernels.
    pub fn not_listed(self, kernel: &'static str) -> Error {
        let input = if self.is_bf16 { "bf16" } else { "f16" };
        let requested = format!("planar products; add `planar = [{input}]` to its attribute");
        Error::NoVariant { kernel, requested }
    }
}
