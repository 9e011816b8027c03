//! Finding NaN, infinite and subnormal values: in one view with [`scan`], or in the arguments of
//! every operation with [`Device::set_numerics_check`](crate::Device::set_numerics_check).
//!
//! ```
//! use oxiblas::numerics::{self, Check};
//! use oxiblas::{Buffer, Complex32, Device, vector};
//!
//! let device = Device::auto()?;
//! let mut x = Buffer::from_slice(&device, &[Complex32::ONE, Complex32::new(0.0, 1e30)])?;
//! device.set_numerics_check(Check::NonFinite);
//! let error = vector::scal(1e30, &mut x).unwrap_err();
//! assert_eq!(
//!     error.to_string(),
//!     "scal: the output `x` is infinite at row 1, column 0, batch 0 (the first of 1)"
//! );
//! assert_eq!(numerics::scan(&x)?.infinite.count, 1);
//! # Ok::<(), oxiblas::Error>(())
//! ```

mod argument;
mod check;
mod findings;
mod format;
mod kernel;
mod scan;
#[path = "tally.rs"]
mod tally_file;

pub(crate) use argument::{Argument, Names, Weight, product};
pub use check::{Check, Role};
pub(crate) use check::{Checking, Setting, check};
pub(crate) use findings::collect;
pub use findings::{Findings, Found, Kind, Position};
pub use format::Entry;
pub(crate) use format::{Class, Format};
pub(crate) use scan::{Marks, Region};
pub use scan::{Scan, scan};
pub(crate) use tally_file::tally;

use crate::kernel::Kernel;

/// The kernels that scan dense views. [`sparse::kernels`](crate::sparse::kernels) has the others.
pub fn kernels() -> &'static [Kernel] {
    kernel::scan::kernels()
}
