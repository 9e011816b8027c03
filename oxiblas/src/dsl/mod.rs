//! The device library: what kernels can call.
//!
//! Kernels need no `use` for it. The items of [`primitive`], [`number`], [`bits`], [`half`],
//! [`complex`], [`elementary`], [`option`], [`slice`](mod@slice), [`iter`] and [`view`] are in scope
//! everywhere, and most other modules are by their names, as in `warp::sum(x)`. Those
//! for writing products, such as [`epilogue`] and [`strip`], are listed in `uses(..)`.
//! All of it is written in the kernel language.

mod chosen;

// An attribute cannot stand on a module in a file, so each file holds an inline one.
#[path = "array.rs"]
mod array_file;
#[path = "atomic.rs"]
mod atomic_file;
#[path = "bits.rs"]
mod bits_file;
#[path = "block.rs"]
mod block_file;
#[path = "cache.rs"]
mod cache_file;
#[path = "circular.rs"]
mod circular_file;
#[path = "cluster.rs"]
mod cluster_file;
#[path = "complex.rs"]
mod complex_file;
#[path = "copy.rs"]
mod copy_file;
#[path = "divisor.rs"]
mod divisor_file;
#[path = "double_word.rs"]
mod double_word_file;
#[path = "elementary.rs"]
mod elementary_file;
#[path = "epilogue.rs"]
mod epilogue_file;
#[path = "exponential.rs"]
mod exponential_file;
#[path = "fragment.rs"]
mod fragment_file;
#[path = "grid.rs"]
mod grid_file;
#[path = "half.rs"]
mod half_file;
#[path = "hopper.rs"]
mod hopper_file;
#[path = "iter.rs"]
mod iter_file;
#[path = "mbarrier.rs"]
mod mbarrier_file;
#[path = "mma.rs"]
mod mma_file;
#[path = "number.rs"]
mod number_file;
#[path = "option.rs"]
mod option_file;
#[path = "pipeline.rs"]
mod pipeline_file;
#[path = "primitive.rs"]
mod primitive_file;
#[path = "series.rs"]
mod series_file;
#[path = "shared.rs"]
mod shared_file;
#[path = "slice.rs"]
mod slice_file;
#[path = "stages.rs"]
pub(crate) mod stages_file;
#[path = "strip.rs"]
mod strip_file;
#[path = "thread.rs"]
mod thread_file;
#[path = "tma.rs"]
mod tma_file;
#[path = "view.rs"]
mod view_file;
#[path = "warp.rs"]
mod warp_file;
#[path = "wgmma.rs"]
mod wgmma_file;

pub use array_file::array;
pub use atomic_file::atomic;
pub use bits_file::bits;
pub use block_file::block;
pub use cache_file::cache;
#[doc(hidden)]
pub use chosen::Chosen;
pub use cluster_file::cluster;
pub use complex_file::complex;
pub use copy_file::copy;
pub use divisor_file::divisor;
pub use double_word_file::double_word;
pub use elementary_file::elementary;
pub use epilogue_file::epilogue;
pub use fragment_file::fragment;
pub use grid_file::grid;
pub use half_file::half;
pub use hopper_file::hopper;
pub use iter_file::iter;
pub use mbarrier_file::mbarrier;
pub use mma_file::mma;
pub use number_file::number;
pub use option_file::option;
#[doc(hidden)]
pub use oxiblas_macros::__document;
pub use pipeline_file::pipeline;
pub use primitive_file::primitive;
pub use shared_file::shared;
pub use slice_file::slice;
pub use strip_file::strip;
pub use thread_file::thread;
pub use tma_file::tma;
pub use view_file::view;
pub use warp_file::warp;
pub use wgmma_file::wgmma;

/// The host's types that kernels know without an import, for the host's copy of a module.
#[doc(hidden)]
pub mod host_names {
    pub use crate::{
        Complex, Complex32, Complex64, ComplexTransform, Layout, MatrixMut, MatrixRef, Op, Real,
        Scalar, TensorMap, TensorMapMut, Uplo, VectorMut, VectorRef, bf16, f16,
    };
}
