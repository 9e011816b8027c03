//! Launching the INT8 products by either main loop.

use super::MainLoop;
use super::products::{
    HOPPER_CLUSTER, modular_minima, modular_minima_hopper, modular_residues,
    modular_residues_hopper,
};
use super::records::{Findings, Frame, Panel};
use crate::dsl::{hopper, pipeline};
use crate::{
    Card, Grid, Layout, MatrixRef, Result, Shape, Slice, SliceMut, Stream, Swizzle, TensorMap,
};

/// What a tile of 128 columns costs on Hopper, in hundredths of one of 256.
const NARROW_TILE_COST: usize = 56;

/// The planes of operands of a panel, as the two factors of a batch of products.
pub(super) struct Planes<'a> {
    factors: [MatrixRef<'a, i8>; 2],
    panel: Panel,
}

impl<'a> Planes<'a> {
    /// The residues of `moduli` in `bytes`.
    pub fn of_residues(bytes: Slice<'a, i8>, panel: Panel, moduli: usize) -> Result<Self> {
        Self::new(bytes, panel, moduli, panel.rows)
    }

    /// The magnitudes in `bytes`.
    pub fn of_magnitudes(bytes: Slice<'a, i8>, panel: Panel) -> Result<Self> {
        Self::new(bytes, panel, 1, if panel.folded { 0 } else { panel.rows })
    }

    /// So many `pairs`, whose lines from `first_col` on are the second factor.
    fn new(bytes: Slice<'a, i8>, panel: Panel, pairs: usize, first_col: usize) -> Result<Self> {
        let lines = panel.rows + panel.cols;
        let shape = Shape::new(lines, panel.terms, Layout::RowMajor);
        let both = MatrixRef::new(
            bytes,
            shape.batched(panel.planes(pairs) * panel.batches, lines * panel.terms),
        )?;
        let factors = [
            both.submatrix(..panel.rows, ..)?,
            both.submatrix(first_col.., ..)?.transpose(),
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

    /// Multiplies the magnitudes.
    ///
    /// # Safety
    /// The panel is in `frame`, and `cells` has those of all its squares.
    pub unsafe fn minima(
        self,
        stream: &Stream,
        main_loop: MainLoop,
        frame: Frame,
        cells: SliceMut<'_, i32>,
    ) -> Result<()> {
        let panel = self.panel;
        // SAFETY: the factors are those of the panel, and the caller answers for the rest.
        unsafe {
            match main_loop {
                MainLoop::Portable => modular_minima::launch(
                    stream,
                    self.portable_grid(),
                    self.factors,
                    frame,
                    panel,
                    cells,
                ),
                MainLoop::Hopper => {
                    let (cols, grid) = self.hopper_tiling(stream.card(), 1);
                    modular_minima_hopper::variant(cols)?.launch(
                        stream,
                        grid,
                        self.maps()?,
                        frame,
                        panel,
                        cells,
                    )
                }
            }
        }
    }

    /// Multiplies the residues of the moduli that are in use, which are most often `usual_count`.
    ///
    /// # Safety
    /// `findings` are complete. There are planes, and room in `results`, for the largest choice.
    pub unsafe fn residues(
        self,
        stream: &Stream,
        main_loop: MainLoop,
        usual_count: usize,
        findings: Findings<'_>,
        results: SliceMut<'_, [u32; 4]>,
    ) -> Result<()> {
        let panel = self.panel;
        // SAFETY: as in `minima`.
        unsafe {
            match main_loop {
                MainLoop::Portable => modular_residues::launch(
                    stream,
                    self.portable_grid(),
                    self.factors,
                    findings,
                    panel,
                    results,
                ),
                MainLoop::Hopper => {
                    let (cols, grid) = self.hopper_tiling(stream.card(), usual_count);
                    modular_residues_hopper::variant(cols)?.launch(
                        stream,
                        grid,
                        self.maps()?,
                        findings,
                        panel,
                        results,
                    )
                }
            }
        }
    }

    fn maps(&self) -> Result<[TensorMap<'a, i8>; 2]> {
        let [a, b] = self
            .factors
            .map(|factor| TensorMap::new(factor, hopper::map_tile::<i8>(), Swizzle::Bytes128));
        Ok([a?, b?])
    }

    fn portable_grid(&self) -> Grid {
        let [a, b] = self.factors;
        let tiles = a.rows() / pipeline::TILE_ROWS * (b.cols() / pipeline::tile_cols(1));
        Grid::blocks((tiles * a.batches()).min(Grid::LIMIT[0] as usize))
    }

    /// The width of tile with which so many `pairs` are done soonest, and its grid.
    fn hopper_tiling(&self, card: &Card, pairs: usize) -> (usize, Grid) {
        let (rows, cols) = (self.factors[0].rows(), self.factors[1].cols());
        let products = self.panel.planes(pairs) * self.panel.batches;
        let multiprocessors = card.multiprocessors as usize;
        let rounds = |width: usize| {
            let tiles = rows.div_ceil(hopper::TILE_ROWS * HOPPER_CLUSTER) * cols.div_ceil(width);
            (tiles * products).div_ceil(multiprocessors / HOPPER_CLUSTER)
        };
        let width = if rounds(128) * NARROW_TILE_COST < rounds(256) * 100 {
            128
        } else {
            256
        };
        let output = [rows, cols, self.factors[0].batches()];
        (
            width,
            Grid::blocks(hopper::blocks(
                output,
                width,
                HOPPER_CLUSTER,
                multiprocessors,
            )),
        )
    }
}
