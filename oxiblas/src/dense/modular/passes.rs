//! Launching the passes in turn.

use super::certify::{SQUARES_IN_BLOCK, modular_certify};
use super::join::{self, Residues};
use super::panels::{Panels, pieces};
use super::planes::Planes;
use super::products::{MOST_TERMS, modular_accumulate};
use super::records::{
    Bounds, CELLS, CHOICES, Exponents, Findings, Frame, GROUP, SQUARE, Verdict, moduli,
};
use super::split::{TILE_LINES, modular_split};
use super::survey::modular_survey;
use super::{MainLoop, Report, Sizes, constants, rates};
use crate::dense::gemm::MARK_SIZE;
use crate::dense::region::Region;
use crate::{Complex, Grid, Layout, MatrixRef, Real, Result, Scalar, Stream, Workspace};

const _: () = assert!(SQUARE == MARK_SIZE);

/// A product on the modular path. No size is 0, and the operands have the same batches.
pub(crate) struct Modular<'a, T: Real> {
    pub stream: &'a Stream,
    pub a: MatrixRef<'a, Complex<T>>,
    pub b: MatrixRef<'a, Complex<T>>,
    /// Where it is 0, the operands are not read and every square is refused.
    pub alpha: Scalar<'a, Complex<T>>,
    /// If it is a triangle, `b` is the adjoint of `a`.
    pub region: Region,
    pub output_layout: Layout,
    pub main_loop: MainLoop,
    /// Whether to take every square that can be certified, whatever it costs.
    pub forced: bool,
    pub report: Option<&'a Report>,
}

impl<'a, T: Real> Modular<'a, T> {
    /// Has `join` launch [`join::run`] for each panel, and gives the marks of the squares that are
    /// left. All workspace is borrowed before the first `join`.
    pub fn run(
        self,
        join: impl FnMut(Residues<'_>, Grid) -> Result<()>,
    ) -> Result<Workspace<'a, u8>> {
        let transposed = self.output_layout == Layout::RowMajor;
        let (a, b) = (self.a, self.b.transpose());
        let (a, b) = if transposed { (b, a) } else { (a, b) };
        let frame = Frame {
            down: a.rows().div_ceil(SQUARE),
            across: b.rows().div_ceil(SQUARE),
            batches: a.batches(),
            transposed,
            region: self.region.transposed_if(transposed),
        };
        let passes = Passes {
            product: Self { a, b, ..self },
            frame,
        };
        let stream = passes.product.stream;

        let mut lines = stream.workspace(frame.row(frame.batches, 0))?;
        let mut marks = stream.workspace(frame.squares())?;
        let mut verdict = stream.workspace(1)?;
        passes.certify(&mut lines, &mut marks, &mut verdict)?;
        if let Some(report) = passes.product.report {
            report.record(stream, verdict.as_slice())?;
        }
        let findings = Findings {
            frame,
            lines: lines.as_slice(),
            marks: marks.as_slice(),
            verdict: verdict.as_slice(),
        };
        passes.multiply(findings, join)?;
        Ok(marks)
    }
}

/// A product whose `a` and `b` both have the lines of `frame` as their rows.
struct Passes<'a, T: Real> {
    product: Modular<'a, T>,
    frame: Frame,
}

impl<T: Real> Passes<'_, T> {
    fn certify(
        &self,
        lines: &mut Workspace<'_, Exponents>,
        marks: &mut Workspace<'_, u8>,
        verdict: &mut Workspace<'_, Verdict>,
    ) -> Result<()> {
        let Modular {
            stream,
            a,
            b,
            alpha,
            main_loop,
            forced,
            ..
        } = self.product;
        let (frame, terms) = (self.frame, a.cols());
        let (group_count, slab_cells) =
            (lines.as_slice().len() / GROUP, 2 * CELLS * frame.squares());
        let mut groups = stream.workspace::<Bounds>(group_count)?;
        let mut cells = stream.workspace::<i32>(slab_cells * terms.div_ceil(MOST_TERMS))?;
        let (panels, mut planes) = Panels::for_certificate(frame, terms).fit(stream, |panels| {
            stream.workspace::<i8>(panels.operand_bytes())
        })?;

        let survey = modular_survey::variant::<T>(main_loop.starts_early())?;
        let reaches = constants::reaches::<T>(terms);
        for panel in panels.outputs() {
            let grid = Grid::blocks([panel.lines() / GROUP, 1, panel.batches]);
            // SAFETY: `lines` and `groups` follow from `frame`, and `planes` holds a pair of any panel.
            unsafe {
                survey.launch(
                    stream,
                    grid,
                    [a, b],
                    alpha,
                    frame,
                    panel,
                    reaches,
                    lines.as_slice_mut(),
                    groups.as_slice_mut(),
                    verdict.as_slice_mut(),
                    planes.as_slice_mut(),
                )?;
            }
            // Longer sums would overflow. The minima of such slabs add up to bounds of the whole.
            for (slab, (term, terms)) in pieces(panel.terms, MOST_TERMS).enumerate() {
                let magnitudes =
                    Planes::of_magnitudes(planes.as_slice(), panel)?.terms(term, terms)?;
                let cells = cells.as_slice_mut().slice(slab * slab_cells..)?;
                // SAFETY: a slab has the cells of every square.
                unsafe { magnitudes.minima(stream, main_loop, frame, cells)? };
            }
        }

        let sizes = Sizes {
            rows: a.rows(),
            cols: b.rows(),
            terms,
            batches: frame.batches,
            region: frame.region,
        };
        let costs = if forced {
            rates::FORCED
        } else {
            rates::costs::<T>(sizes, stream.card(), main_loop)
        };
        // SAFETY: the launches above complete `groups` and `cells`, and clear the arrivals.
        unsafe {
            modular_certify::variant(main_loop.starts_early())?.launch(
                stream,
                Grid::blocks(frame.squares().div_ceil(SQUARES_IN_BLOCK) + 1),
                frame,
                groups.as_slice(),
                cells.as_slice(),
                constants::tolerance::<T>(terms),
                costs,
                std::array::from_fn(|choice| moduli::<T>(choice) as u32),
                constants::bases::<T>(),
                marks.as_slice_mut(),
                verdict.as_slice_mut(),
            )
        }
    }

    fn multiply(
        &self,
        findings: Findings<'_>,
        mut join: impl FnMut(Residues<'_>, Grid) -> Result<()>,
    ) -> Result<()> {
        let Modular {
            stream,
            a,
            b,
            main_loop,
            ..
        } = self.product;
        let count = moduli::<T>(CHOICES - 1);
        let panels = Panels::for_residues(self.frame, a.cols(), count);
        let (panels, (mut planes, mut totals, mut further)) = panels.fit(stream, |panels| {
            let results = || stream.workspace::<[u32; 4]>(panels.result_bytes() / 16);
            let planes = stream.workspace::<i8>(panels.operand_bytes())?;
            Ok((
                planes,
                results()?,
                panels.cuts_terms().then(results).transpose()?,
            ))
        })?;

        for output in panels.outputs() {
            for panel in panels.along_terms(output) {
                let mut further = further.as_mut().filter(|_| panel.term > 0);
                let results = further.as_deref_mut().unwrap_or(&mut totals).as_slice_mut();
                let grid = Grid::blocks([
                    panel.terms / SQUARE,
                    panel.lines() / TILE_LINES,
                    panel.batches,
                ]);
                // SAFETY: `findings` are complete, and the workspace holds `count` pairs of any panel.
                unsafe {
                    modular_split::variant::<T>(main_loop.starts_early())?.launch(
                        stream,
                        grid,
                        [a, b],
                        findings,
                        panel,
                        constants::WORTHS,
                        planes.as_slice_mut(),
                    )?;
                    Planes::of_residues(planes.as_slice(), panel, count)?.residues(
                        stream,
                        main_loop,
                        moduli::<T>(0),
                        findings,
                        results,
                    )?;
                    if let Some(further) = further {
                        let grid = Grid::covering([panel.result_bytes() / 16, panel.planes(count)]);
                        modular_accumulate::launch(
                            stream,
                            grid,
                            findings.verdict,
                            panel,
                            further.as_slice(),
                            totals.as_slice_mut(),
                        )?;
                    }
                }
            }
            let grid = Grid::blocks([
                output.rows / join::TILE[0],
                output.cols / join::TILE[1],
                output.batches,
            ]);
            join(
                Residues {
                    findings,
                    panel: output,
                    planes: totals.as_slice(),
                },
                grid,
            )?;
        }
        Ok(())
    }
}
