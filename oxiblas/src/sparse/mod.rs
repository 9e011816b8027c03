//! Products of block-sparse matrices, in BSR or Blocked-ELL, with dense ones.
//!
//! A [`Structure`] and values make a [`SparseRef`], which [`spmm`] multiplies. On the device,
//! [`pattern`] finds the blocks of a row in any format, [`tile`] has a lane's share of the work,
//! and [`sparse_product`] sums and finishes each [`task`].

mod columns;
mod dispatch;
mod element;
mod epilogue;
mod error;
mod host;
mod indices;
mod kernel;
#[path = "lane.rs"]
mod lane_file;
mod launch;
mod matrix;
mod offsets;
mod pack;
#[path = "pair.rs"]
mod pair_file;
#[path = "pattern.rs"]
mod pattern_file;
mod pieces;
mod plan;
#[path = "product.rs"]
mod product_file;
#[path = "scalar.rs"]
mod scalar_file;
mod scan;
mod shape;
mod spmm;
#[path = "stage.rs"]
mod stage_file;
mod structure;
#[path = "task.rs"]
mod task_file;
#[path = "tensor.rs"]
mod tensor_file;
#[path = "terms.rs"]
mod terms_file;
#[path = "tile.rs"]
mod tile_file;
mod transfer;
mod view;

pub use element::Multiplies;
pub use epilogue::{SparseEpilogue, Variant};
pub use error::SparseError;
pub use host::{HostBlocks, Value};
pub use indices::{Index, Indices};
/// The PTX of the library's own products, as constants such as `F32_F32_4_NARROW`.
pub use kernel::{spmm as Ptx, spmm_early as EarlyPtx, spmm_half as HalfPtx};
use lane_file::lane_sums;
pub use matrix::SparseMatrix;
use pair_file::paired_sums;
pub use pattern_file::pattern;
pub use product_file::sparse_product;
use scalar_file::scalar_sums;
pub use shape::{BlockShape, Format, IndexBase};
pub use spmm::{Spmm, spmm};
use stage_file::stage;
pub use structure::{Description, Structure};
pub use task_file::task;
use tensor_file::tensor_sums;
pub use terms_file::terms;
pub use tile_file::tile;
pub use view::SparseRef;

use crate::kernel::Kernel;

/// Every kernel that this module may launch.
pub fn kernels() -> impl Iterator<Item = &'static Kernel> {
    let checks = columns::find_bad_column::kernels();
    [
        Ptx::kernels(),
        EarlyPtx::kernels(),
        HalfPtx::kernels(),
        pack::pack_rows::kernels(),
        checks,
        scan::scan_blocks::kernels(),
    ]
    .into_iter()
    .flatten()
}
