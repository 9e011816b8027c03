//! Sharing a long inner dimension among the multiprocessors that a small output would leave idle.

use bytemuck::Pod;

use super::arguments::Destination;
use super::plan::Plan;
use super::planar_product::Partials;
use super::{Half, Output, Variant, kernel};
use crate::dense::gemm::split_product::Addends;
use crate::kernel::Kernel;
use crate::launch::{KernelArg, Launch};
use crate::{Complex32, Layout, MatrixMut, PlanarRef, Result, Scalar, Shape, Stream, Workspace};

impl Plan {
    /// Multiplies each part of the terms into `sums`, and has the kernel `total` finish them.
    ///
    /// # Safety
    /// As for [`Self::start`] with one part, and a `total` of `planar_product::Partials::add`.
    pub unsafe fn start_split<E: Half, O: Pod>(
        self,
        stream: &Stream,
        total: &'static Kernel,
        [a, b]: [PlanarRef<'_, E>; 2],
        sums: &mut Workspace<'_, Complex32>,
        destination: Destination<'_, E, O>,
        epilogue_arguments: &impl KernelArg,
    ) -> Result<()> {
        let size @ [rows, cols, batches] = [a.rows(), b.cols(), a.batches()];
        let shape =
            Shape::new(rows, cols, Layout::RowMajor).batched(self.parts * batches, rows * cols);
        let output = &Output::from(MatrixMut::new(sums.as_slice_mut(), shape)?);
        let to = Destination {
            output,
            origin: [0; 3],
        };
        let plain = kernel::find::<E>(Variant::of::<E>(Some(self.engine), stream.card()))?;
        let scalars = [Complex32::ONE, Complex32::ZERO].map(Scalar::from);
        // SAFETY: the caller's promise, and `output` has the batches of every part.
        unsafe { self.start(stream, plain, [a, b], to, &scalars) }?;

        let addends = Addends::new(self.parts, shape.layout);
        let mut launch = Launch::new(total, stream);
        launch.arg(&Partials {
            sums: sums.as_slice(),
            addends,
            size,
        });
        launch.arg(&destination);
        launch.arg(epilogue_arguments);
        // SAFETY: the sums are as described, and the grid has a thread for each way of each entry.
        unsafe { launch.submit(addends.grid(rows * cols * batches)) }
    }
}
