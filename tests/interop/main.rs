//! Other libraries' memory and matrices.
//!
//! cudarc needs a GPU, so its tests run only with `--include-ignored`.

mod cudarc;
mod host;
