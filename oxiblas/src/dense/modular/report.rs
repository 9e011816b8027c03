//! Asking what a product did.

use std::sync::Mutex;

use super::records::Verdict;
use crate::dense::gemm::Path;
use crate::device::lock;
use crate::vector::Columns;
use crate::{AsStream, Buffer, Result, Slice, Stream};

/// Device memory in which a product records what it did, without making the host wait.
///
/// ```
/// use oxiblas::dense::gemm::{Path, Report};
/// use oxiblas::{Complex32, Device, Gemm, Layout, Matrix};
///
/// let device = Device::auto()?;
/// let a = Matrix::from_slice(&device, &[Complex32::I; 64], 1, 64, Layout::ColMajor)?;
/// let mut c = Matrix::zeros(&device, 1, 1, Layout::ColMajor)?;
/// let report = Report::new(&device)?;
/// let product = Gemm::new(a.view(), a.view().adjoint()).path(Path::Modular);
/// product.report(&report).run(Complex32::ONE, Complex32::ZERO, c.view_mut())?;
///
/// let outcome = report.read()?;
/// assert_eq!((outcome.path, outcome.moduli, outcome.refused), (Path::Modular, 7, 0));
/// # Ok::<(), oxiblas::Error>(())
/// ```
#[derive(Debug)]
pub struct Report(Mutex<Buffer<Verdict>>);

/// What a product did. On the native path every count is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// The path that was forced, or that dispatch chose.
    pub path: Path,
    /// The count of moduli that the device chose, or 0 if it refused every square.
    pub moduli: usize,
    /// The squares of [`MARK_SIZE`](crate::dense::gemm::MARK_SIZE) that were put to the certificate.
    pub squares: usize,
    /// Those that the native kernel computed instead.
    pub refused: usize,
}

impl Report {
    /// A report for products on this device.
    pub fn new(device: &impl AsStream) -> Result<Self> {
        Buffer::zeros(device, 1).map(|buffer| Self(Mutex::new(buffer)))
    }

    /// Waits for the latest product, or replay of one, that was given this report.
    pub fn read(&self) -> Result<Outcome> {
        let Verdict {
            moduli,
            squares,
            refused,
            ..
        } = lock(&self.0).to_vec()?[0];
        Ok(Outcome {
            path: if squares == 0 {
                Path::Native
            } else {
                Path::Modular
            },
            moduli: moduli as usize,
            squares: squares as usize,
            refused: refused as usize,
        })
    }

    /// Checks that an `operation` on `stream` can record here.
    pub(crate) fn check_device(&self, stream: &Stream, operation: &'static str) -> Result<()> {
        Columns::from(&*lock(&self.0)).check_device(stream, operation, "report")
    }

    pub(crate) fn record_native(&self, stream: &Stream) -> Result<()> {
        stream.fill_zeros(&mut *lock(&self.0))
    }

    pub(super) fn record(&self, stream: &Stream, verdict: Slice<'_, Verdict>) -> Result<()> {
        stream.copy(verdict, &mut *lock(&self.0))
    }
}
