//! The host's side of the arguments of the planar product's kernels.

use bytemuck::Pod;

use super::in_place_file::in_place::Teams;
use super::panels::ALIGNMENT;
use super::plan::Plan;
use crate::dsl::hopper;
use crate::kernel::Kernel;
use crate::launch::{KernelArg, Launch};
use crate::memory::planar::{Optional, optional_planes};
use crate::numerics::Argument;
use crate::{
    Complex32, Device, Layout, MatrixMut, PlanarMut, PlanarRef, Result, Shape, Stream, Swizzle,
    TensorMap, bf16, f16,
};

/// The type of the planes that [`gemm`](super::gemm) multiplies: `f16` or `bf16`.
pub trait Half: super::Part + KernelArg {}

impl Half for f16 {}
impl Half for bf16 {}

/// Where a product of planes of `E` goes, as entries of type `O`. These views turn into it:
///
/// | View | `O` |
/// |---|---|
/// | `PlanarMut<f32>` | `Complex32` |
/// | `PlanarMut<E>`, which rounds each part to nearest | `Complex32` |
/// | `MatrixMut<O>` | Any |
#[derive(Debug)]
pub struct Output<'a, E: Pod, O: Pod>(Form<'a, E, O>);

#[derive(Debug)]
enum Form<'a, E: Pod, O: Pod> {
    Plain(MatrixMut<'a, O>),
    Single([MatrixMut<'a, f32>; 2]),
    Half([MatrixMut<'a, E>; 2]),
}

impl<'a, E: Half, O: Pod> From<MatrixMut<'a, O>> for Output<'a, E, O> {
    fn from(matrix: MatrixMut<'a, O>) -> Self {
        Self(Form::Plain(matrix))
    }
}

impl<'a, E: Half> From<PlanarMut<'a, f32>> for Output<'a, E, Complex32> {
    fn from(matrix: PlanarMut<'a, f32>) -> Self {
        Self(Form::Single(matrix.planes()))
    }
}

impl<'a, E: Half> From<PlanarMut<'a, E>> for Output<'a, E, Complex32> {
    fn from(matrix: PlanarMut<'a, E>) -> Self {
        Self(Form::Half(matrix.planes()))
    }
}

impl<'a, E: Pod, O: Pod> Output<'a, E, O> {
    pub(super) fn argument(&self) -> Argument<'a> {
        match &self.0 {
            Form::Plain(matrix) => Argument::output("c", matrix),
            Form::Single(planes) => Argument::planar_output("c", planes),
            Form::Half(planes) => Argument::planar_output("c", planes),
        }
    }

    pub(super) fn shape_and_device(&self) -> (Shape, &'a Device) {
        match &self.0 {
            Form::Plain(matrix) => (matrix.shape(), matrix.device()),
            Form::Single([re, _]) => (re.shape(), re.device()),
            Form::Half([re, _]) => (re.shape(), re.device()),
        }
    }
}

/// An output, and the `[row, col, batch]` where a launch starts: in the transpose, if it is column-major.
pub struct Destination<'a, E: Pod, O: Pod> {
    pub output: &'a Output<'a, E, O>,
    pub origin: [usize; 3],
}

// SAFETY: the fields of `output::Output`, in order.
unsafe impl<E: Pod, O: Pod> KernelArg for Destination<'_, E, O> {
    fn write(&self, launch: &mut Launch<'_>) {
        let (plain, single, half) = match &self.output.0 {
            Form::Plain(matrix) => (Some(matrix), None, None),
            Form::Single(planes) => (None, Some(planes), None),
            Form::Half(planes) => (None, None, Some(planes)),
        };
        (
            Optional(plain),
            optional_planes(single),
            optional_planes(half),
        )
            .write(launch);
        let ((shape, _), [row, col, batch]) = (self.output.shape_and_device(), self.origin);
        let transposed = shape.layout == Layout::ColMajor;
        (shape.leading_dimension, [batch, row, col], transposed).write(launch);
    }
}

impl Plan {
    /// Starts a kernel of `planar_product` that has this plan's engine.
    ///
    /// # Safety
    /// The operands are aligned as the engine needs them, the output has their products for each
    /// part from its origin on, and the last arguments are the kernel's own.
    pub(super) unsafe fn start<E: Half, O: Pod>(
        self,
        stream: &Stream,
        kernel: &'static Kernel,
        [a, b]: [PlanarRef<'_, E>; 2],
        destination: Destination<'_, E, O>,
        epilogue_arguments: &impl KernelArg,
    ) -> Result<()> {
        let mut launch = Launch::new(kernel, stream);
        let size @ [rows, cols, batches] = [a.rows(), b.cols(), a.batches()];
        let work = [rows, cols, a.cols(), batches, self.part_terms];
        match self.engine.takes_maps() {
            false => launch.arg(&Views([a, b], work, self.teams([rows, cols, a.cols()]))),
            true => launch.arg(&Maps::new([a, b], work)?),
        }
        launch.arg(&destination);
        launch.arg(epilogue_arguments);
        // SAFETY: the caller's promise.
        unsafe { launch.submit(self.grid(size, stream.card())) }
    }
}

/// The rows, columns, terms and batches of A·B, and the terms of a part: a `planar_product::Work`.
type Work = [usize; 5];

/// A and B for the portable loops.
pub struct Views<'a, E: Pod>([PlanarRef<'a, E>; 2], Work, Teams);

// SAFETY: the fields of `planar_product::Views`, in order.
unsafe impl<E: Pod> KernelArg for Views<'_, E> {
    fn write(&self, launch: &mut Launch<'_>) {
        let conjugate = self.0.map(|operand| operand.is_conjugated());
        let are_aligned = self
            .0
            .iter()
            .all(|operand| operand.lies_in_chunks_of(ALIGNMENT));
        (
            self.0.map(PlanarRef::planes),
            (conjugate, are_aligned),
            self.1,
            self.2,
        )
            .write(launch);
    }
}

/// A and B for Hopper's.
pub struct Maps<'a, E: Pod> {
    /// The fields of each `hopper::Source`.
    sources: [([TensorMap<'a, E>; 2], [bool; 3]); 2],
    work: Work,
}

impl<'a, E: Pod> Maps<'a, E> {
    fn new([a, b]: [PlanarRef<'a, E>; 2], work: Work) -> Result<Self> {
        let source = |lines: PlanarRef<'a, E>| -> Result<_> {
            let map = |plane| TensorMap::new(plane, hopper::map_tile::<E>(), Swizzle::Bytes128);
            let ([re, im], along_k) = (lines.planes(), lines.layout() == Layout::RowMajor);
            Ok((
                [map(re)?, map(im)?],
                [along_k, !lines.repeats(), lines.is_conjugated()],
            ))
        };
        Ok(Self {
            sources: [source(a)?, source(b.transpose())?],
            work,
        })
    }
}

// SAFETY: the fields of `planar_product::Maps`, in order.
unsafe impl<E: Pod> KernelArg for Maps<'_, E> {
    fn write(&self, launch: &mut Launch<'_>) {
        self.sources.write(launch);
        self.work.write(launch);
    }
}
