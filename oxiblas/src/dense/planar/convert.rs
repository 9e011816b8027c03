//! Conversions between interleaved and planar matrices, and between precisions.

use bytemuck::Pod;

use super::convert_kernel::conversion::{THREADS, TRANSPOSING_WIDTH, Walk, turns};
use super::convert_kernel::convert as kernel;
use super::panels::pieces;
use crate::launch::Launch;
use crate::memory::planar::{Optional, optional_planes};
use crate::numerics::{self, Argument};
use crate::{
    AsStream, Complex, Error, Grid, Layout, MatrixMut, MatrixRef, PlanarMut, PlanarRef, Result,
    Shape, Stream,
};

/// The type of a real or imaginary part: `f16`, `bf16`, `f32` or `f64`.
pub trait Part: Pod + sealed::Sealed {}

impl<T: Pod + sealed::Sealed> Part for T {}

mod sealed {
    pub trait Sealed {}
    impl Sealed for crate::f16 {}
    impl Sealed for crate::bf16 {}
    impl Sealed for f32 {}
    impl Sealed for f64 {}
}

/// What [`convert`] reads. Either kind of view turns into it.
#[derive(Clone, Copy, Debug)]
pub enum ComplexRef<'a, T: Part> {
    /// The two parts of each entry are neighbours.
    Interleaved(MatrixRef<'a, Complex<T>>),
    /// They are in separate planes.
    Planar(PlanarRef<'a, T>),
}

/// What [`convert`] writes. Either kind of view turns into it.
#[derive(Debug)]
pub enum ComplexMut<'a, T: Part> {
    /// The two parts of each entry are neighbours.
    Interleaved(MatrixMut<'a, Complex<T>>),
    /// They are in separate planes.
    Planar(PlanarMut<'a, T>),
}

impl<T: Part> ComplexRef<'_, T> {
    /// Where the real and the imaginary parts are.
    fn shapes(self) -> [Shape; 2] {
        match self {
            Self::Interleaved(matrix) => [matrix.shape(); 2],
            Self::Planar(matrix) => matrix.planes().map(|plane| plane.shape()),
        }
    }
}

impl<T: Part> ComplexMut<'_, T> {
    fn as_ref(&self) -> ComplexRef<'_, T> {
        match self {
            Self::Interleaved(matrix) => matrix.as_ref().into(),
            Self::Planar(matrix) => matrix.as_ref().into(),
        }
    }
}

impl<'a, T: Part> From<MatrixRef<'a, Complex<T>>> for ComplexRef<'a, T> {
    fn from(matrix: MatrixRef<'a, Complex<T>>) -> Self {
        Self::Interleaved(matrix)
    }
}

impl<'a, T: Part> From<PlanarRef<'a, T>> for ComplexRef<'a, T> {
    fn from(matrix: PlanarRef<'a, T>) -> Self {
        Self::Planar(matrix)
    }
}

impl<'a, T: Part> From<MatrixMut<'a, Complex<T>>> for ComplexMut<'a, T> {
    fn from(matrix: MatrixMut<'a, Complex<T>>) -> Self {
        Self::Interleaved(matrix)
    }
}

impl<'a, T: Part> From<PlanarMut<'a, T>> for ComplexMut<'a, T> {
    fn from(matrix: PlanarMut<'a, T>) -> Self {
        Self::Planar(matrix)
    }
}

/// Copies the entries of `from` to `to`, each part rounded once to the nearest `D`.
///
/// Either may be interleaved or planar, in any layout. `from` may be conjugated.
///
/// ```
/// use oxiblas::{Complex, Complex32, Device, Layout, Matrix, PlanarMatrix, f16, planar};
///
/// let device = Device::auto()?;
/// let single = Matrix::from_slice(&device, &[Complex32::new(1.0, 2.0)], 1, 1, Layout::ColMajor)?;
/// let mut half = PlanarMatrix::<f16>::zeros(&device, 1, 1, Layout::ColMajor)?;
/// planar::convert(&device, single.view().adjoint(), half.view_mut())?;
/// assert_eq!(half.to_vec()?, [Complex::new(f16::ONE, f16::from_f32(-2.0))]);
/// # Ok::<(), oxiblas::Error>(())
/// ```
///
/// # Errors
/// If the rows, columns or batches differ, or the arguments are not on one device.
pub fn convert<'f, 't, S: Part, D: Part>(
    stream: &impl AsStream,
    from: impl Into<ComplexRef<'f, S>>,
    to: impl Into<ComplexMut<'t, D>>,
) -> Result<()> {
    let (stream, from, to) = (stream.as_stream(), from.into(), to.into());
    let shapes = [from.shapes(), to.as_ref().shapes()];
    let [[input, _], [output, _]] = shapes;
    let equal = |left, right| Error::check_equal("convert", left, right);
    equal(
        ("the rows of `from`", input.rows),
        ("those of `to`", output.rows),
    )?;
    equal(
        ("the columns of `from`", input.cols),
        ("those of `to`", output.cols),
    )?;
    equal(
        ("the batches of `from`", input.batches),
        ("those of `to`", output.batches),
    )?;
    if output.is_empty() {
        return Ok(());
    }
    let arguments = || {
        let from = match from {
            ComplexRef::Interleaved(matrix) => Argument::input("from", matrix),
            ComplexRef::Planar(matrix) => Argument::planar_input("from", matrix),
        };
        let to = match &to {
            ComplexMut::Interleaved(matrix) => Argument::output("to", matrix),
            ComplexMut::Planar(matrix) => Argument::planar_output("to", matrix.borrow_planes()),
        };
        [from, to]
    };
    numerics::check(stream, "convert", arguments).around(|| launch(stream, from, to, shapes))
}

fn launch<S: Part, D: Part>(
    stream: &Stream,
    from: ComplexRef<'_, S>,
    to: ComplexMut<'_, D>,
    [from_shapes, to_shapes]: [[Shape; 2]; 2],
) -> Result<()> {
    let (from, from_planes, conjugates) = match from {
        ComplexRef::Interleaved(m) => (Some(m), None, m.is_conjugated()),
        ComplexRef::Planar(m) => (None, Some(m.planes()), m.is_conjugated()),
    };
    let (to, to_planes) = match to {
        ComplexMut::Interleaved(m) => (Some(m), None),
        ComplexMut::Planar(m) => (None, Some(m.planes())),
    };
    let walk = plan(from_shapes, to_shapes, conjugates, turns::<S, D>());
    let height = (THREADS * turns::<S, D>()) >> walk.width_log2;
    let kernel = kernel::variant::<S, D>()?.kernel();
    let along = walk.length.div_ceil(1 << walk.width_log2);
    for batches in pieces(walk.batches, Grid::LIMIT[2] as usize) {
        for tiles in pieces(walk.lines.div_ceil(height), Grid::LIMIT[1] as usize) {
            let mut launch = Launch::new(kernel, stream);
            launch.arg(&Optional(from.as_ref()));
            launch.arg(&optional_planes(from_planes.as_ref()));
            launch.arg(&Optional(to.as_ref()));
            launch.arg(&optional_planes(to_planes.as_ref()));
            launch.arg(&walk);
            launch.arg(&[tiles.start, batches.start]);
            // SAFETY: the walk covers exactly the entries of both views, and has these tiles.
            unsafe { launch.submit(Grid::blocks([along, tiles.len(), batches.len()]))? };
        }
    }
    Ok(())
}

/// The walk with the longest lines and the fewest batches, given the shape of each plane.
fn plan(from: [Shape; 2], to: [Shape; 2], conjugates: bool, turns: usize) -> Walk {
    let (mut length, mut lines) = match to[0].layout {
        Layout::ColMajor => (to[0].rows, to[0].cols),
        Layout::RowMajor => (to[0].cols, to[0].rows),
    };
    let mut batches = to[0].batches;
    let transposes = from[0].layout != to[0].layout;
    let all = |holds: &dyn Fn(&Shape) -> bool| !transposes && from.iter().chain(&to).all(holds);
    // A list has a batch stride of 0, and so is never merged.
    if all(&|shape| shape.leading_dimension.checked_mul(lines) == Some(shape.batch_stride)) {
        (lines, batches) = (lines * batches, 1);
    }
    if all(&|shape| shape.leading_dimension == length) {
        (length, lines) = (length * lines, 1);
    }
    let width = match transposes {
        true => TRANSPOSING_WIDTH,
        // With enough lines, narrow tiles leave less of the last one of each line empty.
        false if lines >= turns || length <= THREADS => length.min(THREADS).next_power_of_two(),
        false => THREADS * turns,
    };
    Walk {
        length,
        lines,
        batches,
        pitches: [from[0].leading_dimension, to[0].leading_dimension],
        width_log2: width.ilog2(),
        transposes,
        conjugates,
    }
}
