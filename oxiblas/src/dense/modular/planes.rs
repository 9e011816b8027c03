//! Launching the INT8 products by either main loop.

use super::MainLoop;
use super::products::{
    HOPPER_CLUSTER, HOPPER_COLS, modular_extremes, modular_extremes_hopper, modular_residues,
    modular_residues_hopper,
};
use super::records::{Extremes, Findings, Frame, Panel};
use crate::dsl::{hopper, pipeline};
use crate::{Grid, Layout, MatrixRef, Result, Shape, Slice, SliceMut, Stream, Swizzle, TensorMap};

/// The planes of operands of a panel, as the two factors of a batch of products.
pub(super) struct Planes<'a> {
    factors: [MatrixRef<'a, i8>; 2],
    panel: Panel,
}

impl<'a> Planes<'a> {
    /// The first `count` planes in `bytes`.
    pub fn new(bytes: Slice<'a, i8>, panel: Panel, count: usize) -> Result<Self> {
        let lines = panel.rows + panel.cols;
        let shape = Shape::new(lines, panel.terms, Layout::RowMajor);
        let both = MatrixRef::new(
            bytes,
            shape.batched(count * panel.batches, lines * panel.terms),
        )?;
        let factors = [
            both.submatrix(..panel.rows, ..)?,
            both.submatrix(panel.rows.., ..)?.transpose(),
        ];
        Ok(Self { factors, panel })
    }

    /// Only `terms` terms, from `first` on.
    pub fn terms(self, first: usize, terms: usize) -> Result<Self> {
        let ([a, b], range) = (self.factors, first..first + terms);
        Ok(Self {
            factors: [a.submatrix(.., range.clone())?, b.submatrix(range, ..)?],
            panel: Panel {
                term: self.panel.term + first,
                terms,
                ..self.panel
            },
        })
    }

    /// Multiplies two planes of magnitudes.
    ///
    /// # Safety
    /// The panel is in `frame`, and `cells` has those of all its squares.
    pub unsafe fn extremes(
        self,
        stream: &Stream,
        main_loop: MainLoop,
        frame: Frame,
        cells: SliceMut<'_, Extremes>,
    ) -> Result<()> {
        let (grid, panel) = (self.grid(stream, main_loop), self.panel);
        // SAFETY: the factors are those of the panel, and the caller answers for the rest.
        unsafe {
            match main_loop {
                MainLoop::Portable => {
                    modular_extremes::launch(stream, grid, self.factors, frame, panel, cells)
                }
                MainLoop::Hopper => {
                    modular_extremes_hopper::launch(stream, grid, self.maps()?, frame, panel, cells)
                }
            }
        }
    }

    /// Multiplies the planes of residues that are in use.
    ///
    /// # Safety
    /// `findings` are complete. There are planes, and room in `results`, for the largest choice.
    pub unsafe fn residues(
        self,
        stream: &Stream,
        main_loop: MainLoop,
        findings: Findings<'_>,
        results: SliceMut<'_, [u32; 4]>,
    ) -> Result<()> {
        let (grid, panel) = (self.grid(stream, main_loop), self.panel);
        // SAFETY: as in `extremes`.
        unsafe {
            match main_loop {
                MainLoop::Portable => {
                    modular_residues::launch(stream, grid, self.factors, findings, panel, results)
                }
                MainLoop::Hopper => modular_residues_hopper::launch(
                    stream,
                    grid,
                    self.maps()?,
                    findings,
                    panel,
                    results,
                ),
            }
        }
    }

    fn maps(&self) -> Result<[TensorMap<'a, i8>; 2]> {
        let [a, b] = self
            .factors
            .map(|factor| TensorMap::new(factor, hopper::map_tile::<i8>(), Swizzle::Bytes128));
        Ok([a?, b?])
    }

    fn grid(&self, stream: &Stream, main_loop: MainLoop) -> Grid {
        let output @ [rows, cols, products] =
            [self.panel.rows, self.panel.cols, self.factors[0].batches()];
        Grid::blocks(match main_loop {
            MainLoop::Portable => {
                let tiles = rows / pipeline::TILE_ROWS * (cols / pipeline::tile_cols(1)) * products;
                tiles.min(Grid::LIMIT[0] as usize)
            }
            MainLoop::Hopper => hopper::blocks(
                output,
                HOPPER_COLS,
                HOPPER_CLUSTER,
                stream.card().multiprocessors as usize,
            ),
        })
    }
}
