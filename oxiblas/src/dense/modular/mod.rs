//! Complex products on INT8 tensor cores, with a proof of accuracy for every entry.
//!
//! This is [`Path::Modular`](super::gemm::Path) of [`Gemm`](crate::Gemm); `docs/accuracy.md` has
//! the method and the guarantee. The passes, in order:
//!
//! 1. `survey` scales each row of A and column of B, bounds what rounding them will change, and
//!    writes their coarse magnitudes.
//! 2. `products` multiplies the magnitudes, for lower bounds of |A||B|.
//! 3. `certify` compares the two, chooses the count of moduli and marks the squares that fail.
//! 4. `split` writes the residues of the rounded operands, and `products` multiplies them.
//! 5. [`join`] rebuilds the exact integer products, rounds them and runs the epilogue.

#[path = "arithmetic.rs"]
mod arithmetic_file;
mod certify;
mod constants;
#[path = "join.rs"]
mod join_file;
mod kernel;
#[path = "lines.rs"]
mod lines_file;
mod panels;
mod passes;
mod planes;
mod products;
mod rates;
#[path = "records.rs"]
mod records_file;
mod report;
mod split;
mod survey;
#[path = "tally.rs"]
mod tally_file;

use arithmetic_file::arithmetic;
pub use join_file::join;
pub(crate) use kernel::modular_join;
use lines_file::lines;
pub(crate) use passes::Modular;
pub(crate) use rates::pays;
use records_file::records;
pub use report::{Outcome, Report};
use tally_file::tally;

use super::region::Region;
use crate::Card;
use crate::kernel::Kernel;

/// Every kernel of the modular path.
pub fn kernels() -> impl Iterator<Item = &'static Kernel> {
    let passes = [
        survey::modular_survey::kernels(),
        products::modular_minima::kernels(),
        products::modular_minima_hopper::kernels(),
        certify::modular_certify::kernels(),
        split::modular_split::kernels(),
        products::modular_residues::kernels(),
        products::modular_residues_hopper::kernels(),
        products::modular_accumulate::kernels(),
        modular_join::kernels(),
    ];
    passes.into_iter().flatten()
}

/// A batch of products of `rows` × `terms` by `terms` × `cols`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sizes {
    pub rows: usize,
    pub cols: usize,
    pub terms: usize,
    pub batches: usize,
    pub region: Region,
}

/// The loop that multiplies the planes. Both give the same sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MainLoop {
    Portable,
    Hopper,
}

impl MainLoop {
    /// Whether the other passes may hide their launches too, which needs sm_90.
    pub fn starts_early(self) -> bool {
        self == Self::Hopper
    }

    pub fn best(card: &Card) -> Self {
        if card.sm == 90 {
            Self::Hopper
        } else {
            Self::Portable
        }
    }
}
