//! Validating a call, and taking it to `gemv`, a native plan or the modular path.

use bytemuck::Pod;

use super::ending::{Ending, Scaled};
use super::native::Native;
use super::{Gemm, MARK_SIZE, Path, Plan, Tile, dispatch};
use crate::dense::check_product;
use crate::dense::gemv::Gemv;
use crate::dense::modular::{MainLoop, Modular, Sizes};
use crate::dense::region::Region;
use crate::launch::Launch;
use crate::vector::Columns;
use crate::{Card, Complex, Error, MatrixMut, MatrixRef, Real, Result, Scalar, Stream};

/// After the modular path most native blocks find nothing to do, which takes time once they are
/// this many to a multiprocessor.
const MANY_TILES: usize = 8;

impl<'a, T: Real> Gemm<'a, T> {
    /// [`Self::launch`] for alpha and beta, which `gemv` takes too.
    pub(super) fn launch_scaled(
        &self,
        [a, b]: [MatrixRef<'a, Complex<T>>; 2],
        alpha: Scalar<'_, Complex<T>>,
        beta: Scalar<'_, Complex<T>>,
        c: MatrixMut<'_, Complex<T>>,
    ) -> Result<()> {
        let choices = (self.path, self.plan, self.engine, self.tile);
        let by_gemv = dispatch::is_for_gemv([c.rows(), c.cols(), c.batches()], self.a.cols())
            && choices == (None, None, None, None)
            && self.marks.is_none()
            && self.region == Region::Whole;
        if !by_gemv {
            return self.launch([a, b], alpha, &Scaled { alpha, beta }, c);
        }
        let stream = self.stream(&c);
        let (matrix, x, y) = match c.cols() {
            1 => (a, b.col(0)?, c.col(0)?),
            _ => (b.transpose(), a.row(0)?, c.row(0)?),
        };
        Gemv::new(matrix, x).on(stream).run(alpha, beta, y)?;
        self.record_native(stream)
    }

    /// Starts the kernels of one path on validated operands. If `alpha` is 0 they read neither.
    pub(super) fn launch<O: Pod>(
        &self,
        [a, b]: [MatrixRef<'a, Complex<T>>; 2],
        alpha: Scalar<'_, Complex<T>>,
        ending: &impl Ending,
        c: MatrixMut<'_, O>,
    ) -> Result<()> {
        let stream = self.stream(&c);
        if c.is_empty() {
            return self.record_native(stream);
        }
        let output @ [rows, cols, batches] = [c.rows(), c.cols(), c.batches()];
        if let Some(marks) = self.marks {
            let squares = rows.div_ceil(MARK_SIZE) * cols.div_ceil(MARK_SIZE) * batches;
            let (marks, squares) = (("the marks", marks.len()), ("the squares of c", squares));
            Error::check_equal(self.operation, marks, squares)?;
        }

        let (card, region) = (stream.card(), self.region);
        let work = dispatch::as_much_work(region, output);
        let is_trivial = a.cols() == 0 || alpha.host_value() == Some(Complex::from(T::zero()));
        let terms = if is_trivial { 0 } else { a.cols() };
        let layouts = [a.layout(), b.layout(), c.layout()];
        let (best, clocks) = Plan::best_with_clocks::<T>(work, terms, layouts, card);
        let native = |plan| Native {
            stream,
            a,
            b,
            plan,
            region,
            marks: self.marks,
        };

        let sizes = Sizes {
            rows,
            cols,
            terms,
            batches,
            region,
        };
        let faster = || Path::faster::<T>(sizes, clocks, card, self.main_loop(card));
        if is_trivial || self.marks.is_some() || self.path.unwrap_or_else(faster) == Path::Native {
            self.record_native(stream)?;
            return native(self.native_plan(best, work, card)).run(alpha, ending, c);
        }
        self.launch_modular(native(self.fallback_plan(work, card)), alpha, ending, c)
    }

    /// Computes the certified squares, and leaves the others to `fallback`.
    fn launch_modular<O: Pod>(
        &self,
        fallback: Native<'_, T>,
        alpha: Scalar<'_, Complex<T>>,
        ending: &impl Ending,
        mut c: MatrixMut<'_, O>,
    ) -> Result<()> {
        // It runs last, when it is too late to refuse it.
        fallback.check(ending, c.reborrow())?;
        let Native { stream, a, b, .. } = fallback;
        let main_loop = self.main_loop(stream.card());
        let join = ending.join(main_loop.starts_early())?;
        let modular = Modular {
            stream,
            a,
            b,
            alpha,
            region: self.region,
            output_layout: c.layout(),
            main_loop,
            forced: self.path.is_some(),
            report: self.report,
        };
        let refused = modular.run(|residues, grid| {
            let mut launch = Launch::new(join, stream);
            launch.arg(&residues);
            launch.arg(&c);
            ending.arguments(&mut launch);
            // SAFETY: the residues and the grid are of this product, as `join::run` requires.
            unsafe { launch.submit(grid) }
        })?;
        let marks = Some(refused.as_slice());
        Native { marks, ..fallback }.run(alpha, ending, c)
    }

    /// The operands with the batches of `c`, if all sizes and devices agree.
    pub(crate) fn validated_operands<O: Pod>(
        &self,
        c: &MatrixMut<'_, O>,
    ) -> Result<[MatrixRef<'a, Complex<T>>; 2]> {
        let (
            Self {
                operation, a, b, ..
            },
            stream,
        ) = (*self, self.stream(c));
        let output = [c.rows(), c.cols(), c.batches()];
        check_product(operation, a.shape(), b.shape(), output)?;
        // A launch would give its kernel's names for these, and some kernels exchange A and B.
        Columns::from(a).check_device(stream, operation, "a")?;
        Columns::from(b).check_device(stream, operation, "b")?;
        Columns::from(c.as_ref()).check_device(stream, operation, "c")?;
        if let Some(report) = self.report {
            report.check_device(stream, operation)?;
        }
        Ok([a.broadcast(c.batches())?, b.broadcast(c.batches())?])
    }

    /// What the options ask of the native path, or else the `best` plan.
    fn native_plan(&self, best: Plan, work: [usize; 3], card: &Card) -> Plan {
        let tiled = || Plan::tiled::<T>(self.engine, self.tile, work, card);
        match self.plan {
            _ if self.marks.is_some() => tiled(),
            Some(plan) => plan,
            None if self.engine.is_some() || self.tile.is_some() => tiled(),
            None => best,
        }
    }

    /// The plan for the squares that the certificate refuses.
    fn fallback_plan(&self, work: [usize; 3], card: &Card) -> Plan {
        let tiled = |tile| Plan::tiled::<T>(self.engine, tile, work, card);
        let large = tiled(self.tile.or(Some(Tile::Large)));
        let tiles = large.tile.count::<T>(large.engine, work);
        match tiles >= MANY_TILES * card.multiprocessors as usize {
            true => large,
            false => tiled(self.tile),
        }
    }

    fn main_loop(&self, card: &Card) -> MainLoop {
        match self.portable {
            true => MainLoop::Portable,
            false => MainLoop::best(card),
        }
    }

    fn record_native(&self, stream: &Stream) -> Result<()> {
        (self.report).map_or(Ok(()), |report| report.record_native(stream))
    }
}
