//! Sharing a long inner dimension among the multiprocessors that a small output would leave idle.

use bytemuck::Pod;

use super::arguments::Destination;
use super::planar_product::Partials;
use super::{Engine, Half, Output, kernel};
use crate::dense::gemm::split_product::Addends;
use crate::kernel::Kernel;
use crate::launch::{KernelArg, Launch};
use crate::{
    Card, Complex32, Layout, MatrixMut, PlanarRef, Result, Scalar, Shape, Stream, Workspace,
};

/// A part has at least this many terms, so that its main loop outlasts filling the pipeline.
const LEAST_TERMS: usize = 512;
/// The batch is split a matrix at a time. For each, the product must have this many terms to repay
/// three launches, and this many parts to beat running the whole batch side by side.
const TERMS_FOR_EACH: usize = 4096;
const PARTS_FOR_EACH: usize = 4;

/// The terms in `parts` runs of `len`, which are multiplied as a batch, and a short rest.
#[derive(Clone, Copy, Debug)]
pub struct Split {
    parts: usize,
    len: usize,
    rest: usize,
}

impl Split {
    /// For a row-major output of `[rows, cols, batches]` that is not empty, if splitting pays.
    pub fn best(
        [rows, cols, batches]: [usize; 3],
        terms: usize,
        engine: Engine,
        card: &Card,
    ) -> Option<Self> {
        let resident = card.multiprocessors as usize * engine.resident();
        let parts = (resident / engine.tiles(rows, cols)).min(terms / LEAST_TERMS);
        (parts / PARTS_FOR_EACH >= batches && terms / TERMS_FOR_EACH >= batches).then(|| {
            // Every part then starts as well aligned as the first.
            let len = terms / parts / super::panels::GRAIN * super::panels::GRAIN;
            let rest = terms - parts * len;
            Self { parts, len, rest }
        })
    }

    /// The partial products of each entry.
    pub fn addends(self) -> usize {
        self.parts + usize::from(self.rest > 0)
    }

    /// Multiplies one pair of matrices into `sums`, and has the kernel `total` finish them.
    ///
    /// # Safety
    /// As for [`Engine::start`], with a `total` of `planar_product::Partials::add`. `sums` holds
    /// [`Self::addends`] products.
    pub unsafe fn run<E: Half, O: Pod>(
        self,
        (stream, engine, total): (&Stream, Engine, &'static Kernel),
        [a, b]: [PlanarRef<'_, E>; 2],
        sums: &mut Workspace<'_, Complex32>,
        destination: Destination<'_, E, O>,
        epilogue_arguments: &impl KernelArg,
    ) -> Result<()> {
        let (rows, cols, addends) = (a.rows(), b.cols(), self.addends());
        let shape = Shape::new(rows, cols, Layout::RowMajor).batched(addends, rows * cols);
        let output = &Output::from(MatrixMut::new(sums.as_slice_mut(), shape)?);
        let plain = kernel::scaled_product::<E>(engine)?;
        let scalars = [Complex32::ONE, Complex32::ZERO].map(Scalar::from);
        for (first, count, len) in [(0, self.parts, self.len), (self.parts, 1, self.rest)] {
            if len > 0 {
                let [a, b] = [a, b.transpose()]
                    .map(|lines| lines.runs_of_cols(first * self.len, len, count));
                let origin = [0, 0, first];
                // SAFETY: the runs start at multiples of 16 bytes, and `output` has a batch for each.
                unsafe {
                    engine.start(
                        stream,
                        plain,
                        [a?, b?.transpose()],
                        Destination { output, origin },
                        &scalars,
                    )
                }?;
            }
        }

        let addends = Addends::new(addends, shape.layout);
        let mut launch = Launch::new(total, stream);
        launch.arg(&Partials {
            sums: sums.as_slice(),
            addends,
            rows,
            cols,
        });
        launch.arg(&destination);
        launch.arg(epilogue_arguments);
        // SAFETY: the sums are as described, and the grid has a thread for each way of each entry.
        unsafe { launch.submit(addends.grid(rows * cols)) }
    }
}
