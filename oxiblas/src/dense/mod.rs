//! Operations on dense matrices.

pub mod gemm;
pub mod gemv;
pub mod her;
pub mod herk;
pub mod modular;
pub mod planar;
#[path = "region.rs"]
mod region_file;
pub mod vector;

pub use region_file::region;

use crate::{Error, Result, Shape};

/// Checks that A·B has `[rows, cols, batches]`. An operand of one matrix serves every batch.
pub(crate) fn check_product(
    operation: &'static str,
    a: Shape,
    b: Shape,
    [rows, cols, batches]: [usize; 3],
) -> Result<()> {
    let equal = |left, right| Error::check_equal(operation, left, right);
    equal(("the columns of a", a.cols), ("the rows of b", b.rows))?;
    equal(("the rows of a", a.rows), ("the rows of c", rows))?;
    equal(("the columns of b", b.cols), ("the columns of c", cols))?;
    let inputs = [
        ("the batches of a", a.batches),
        ("the batches of b", b.batches),
    ];
    check_batches(operation, inputs, ("the batches of c", batches))
}

/// Checks that each named count of `inputs` is 1, which serves every batch, or that of the `output`.
fn check_batches<const N: usize>(
    operation: &'static str,
    inputs: [(&'static str, usize); N],
    output: (&'static str, usize),
) -> Result<()> {
    let mut batched = inputs.into_iter().filter(|&(_, count)| count != 1);
    batched.try_for_each(|input| Error::check_equal(operation, input, output))
}
