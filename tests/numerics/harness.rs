//! A device that checks, small operands, and its errors in brief.

use oxiblas::numerics::Check;
use oxiblas::{Complex32, Device, Error, Layout, Matrix, Result};

pub const ZERO: Complex32 = Complex32::ZERO;
pub const ONE: Complex32 = Complex32::ONE;
pub const NAN: Complex32 = Complex32::new(0.0, f32::NAN);
pub const INFINITY: Complex32 = Complex32::new(f32::INFINITY, 0.0);
/// Its square overflows.
pub const HUGE: Complex32 = Complex32::new(1e30, 0.0);

pub fn checking_device() -> Result<Device> {
    let device = Device::auto()?;
    device.set_numerics_check(Check::NonFinite);
    Ok(device)
}

/// A row-major matrix of ones, but for some entries.
pub fn ones(
    device: &Device,
    [rows, cols]: [usize; 2],
    but: &[([usize; 2], Complex32)],
) -> Result<Matrix<Complex32>> {
    let mut entries = vec![ONE; rows * cols];
    for &([row, col], value) in but {
        entries[row * cols + col] = value;
    }
    Matrix::from_slice(device, &entries, rows, cols, Layout::RowMajor)
}

pub trait Blames {
    /// Asserts a fault such as "gemm input a NaN [1, 2, 0]", with the row, column and batch.
    fn blames(self, expected: &str);
}

impl Blames for Result<()> {
    #[track_caller]
    fn blames(self, expected: &str) {
        let Err(Error::Numerics {
            operation,
            argument,
            role,
            kind,
            position,
            ..
        }) = self
        else {
            panic!("the check found nothing: {self:?}")
        };
        let at = [position.row, position.col, position.batch];
        let found = format!("{operation} {role} {argument} {kind} {at:?}");
        assert_eq!(found, expected);
    }
}
