//! Running a planar product on every path, and holding it against its bound.

use std::sync::LazyLock;

use oxiblas::planar::{Engine, Half, Output};
use oxiblas::{
    Complex, Complex32, Complex64, Device, Layout, Op, PlanarGemm, PlanarMut, PlanarRef, Result,
};
use oxiblas_suite::operand::planar::{PlanarOperand, Plane};
use oxiblas_suite::operand::{Batching, Image, Index, Placement, indices};
use oxiblas_suite::random::Random;
use oxiblas_suite::reference::Reference;
use oxiblas_suite::{narrow, same_bits, widen};

pub const NAN: Complex64 = Complex::new(f64::NAN, f64::NAN);
pub const LAYOUTS: [Layout; 2] = [Layout::ColMajor, Layout::RowMajor];
pub const OPS: [Op; 4] = [Op::N, Op::T, Op::C, Op::R];
/// What lies round an output, and must stay.
const GUARD: Complex32 = Complex::new(-7.0, 9.0);

pub fn device() -> &'static Device {
    static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::auto().expect("a device"));
    &DEVICE
}

/// One of the kernels that dispatch can choose.
#[derive(Clone, Copy, Debug)]
pub struct Path(Engine);

impl Path {
    /// Those that the device runs.
    pub fn all() -> Vec<Self> {
        let runs = |engine: &Engine| *engine == Engine::Mma || engine.supports(device().card());
        Engine::ALL.into_iter().filter(runs).map(Self).collect()
    }

    pub fn gemm<'a, E: Half>(self, a: PlanarRef<'a, E>, b: PlanarRef<'a, E>) -> PlanarGemm<'a, E> {
        PlanarGemm::new(a, b).engine(self.0)
    }
}

/// How lines are placed.
#[derive(Clone, Copy, Debug)]
pub enum Alignment {
    /// At multiples of 16 bytes, with padding after each.
    Whole,
    /// At odd elements.
    Odd,
}

#[derive(Clone, Copy, Debug)]
pub struct Storage {
    pub ops: [Op; 2],
    pub c_layout: Layout,
    pub alignment: Alignment,
    pub list: bool,
}

impl Storage {
    pub const ALIGNED: Self = Self {
        ops: [Op::N; 2],
        c_layout: Layout::ColMajor,
        alignment: Alignment::Whole,
        list: false,
    };
    pub const ODD: Self = Self {
        alignment: Alignment::Odd,
        ..Self::ALIGNED
    };

    pub fn placement(self, [rows, cols, _]: Index, op: Op, layout: Layout) -> Placement {
        let contiguous = if op.transposes() == (layout == Layout::ColMajor) {
            cols
        } else {
            rows
        };
        let (pad, margin) = match self.alignment {
            Alignment::Whole => (8 - contiguous % 8, 8),
            Alignment::Odd => (1 + contiguous % 2, 1),
        };
        let batching = if self.list {
            Batching::List
        } else {
            Batching::Strided(margin)
        };
        Placement {
            op,
            layout,
            pad,
            before: margin,
            after: margin,
            batching,
        }
    }
}

/// The entries of a batch of matrices, in the order of `indices`.
#[derive(Clone)]
pub struct Values {
    pub size: Index,
    pub entries: Vec<Complex64>,
}

impl Values {
    pub fn from_fn(size: Index, entry: impl FnMut(Index) -> Complex64) -> Self {
        let entries = indices(size).map(entry).collect();
        Self { size, entries }
    }

    pub fn image(&self, placement: Placement, fill: Complex32) -> Image<f32> {
        let mut image = Image::new(self.size, placement, fill);
        indices(self.size)
            .zip(&self.entries)
            .for_each(|(index, &z)| image.set(index, narrow(z)));
        image
    }
}

#[derive(Clone)]
pub struct Product {
    pub alpha: Complex64,
    pub a: Values,
    pub b: Values,
    pub beta: Complex64,
    pub c: Values,
}

impl Product {
    /// Normal entries, and scalars with two nonzero parts.
    pub fn random([m, n, k]: [usize; 3], batches: usize) -> Self {
        let mut random = Random::new((m + 1000 * n + 1_000_000 * k) as u64);
        let [a, b, c] = [[m, k], [k, n], [m, n]]
            .map(|[rows, cols]| Values::from_fn([rows, cols, batches], |_| random.normal()));
        let (alpha, beta) = (Complex::new(0.75, -0.5), Complex::new(-0.25, 1.5));
        Self {
            alpha,
            a,
            b,
            beta,
            c,
        }
    }

    /// A·B alone, over an output of NaNs.
    pub fn plain(self) -> Self {
        let c = Values::from_fn(self.c.size, |_| NAN);
        Self {
            alpha: Complex::ONE,
            beta: Complex::ZERO,
            c,
            ..self
        }
    }

    /// The inputs lie among NaNs, and the output among guards.
    pub fn upload<E: Half + Plane, C: Plane>(
        &self,
        device: &Device,
        storage: Storage,
    ) -> Result<Uploaded<E, C>> {
        let input = |values: &Values, op| {
            let placement = storage.placement(values.size, op, Layout::ColMajor);
            PlanarOperand::new(device, values.image(placement, narrow(NAN)))
        };
        let placement = storage.placement(self.c.size, Op::N, storage.c_layout);
        Ok(Uploaded {
            a: input(&self.a, storage.ops[0])?,
            b: input(&self.b, storage.ops[1])?,
            c: PlanarOperand::new(device, self.c.image(placement, GUARD))?,
        })
    }

    /// What each entry should be, given the rounded operands.
    pub fn references<E: Plane, C: Plane>(
        &self,
        Uploaded { a, b, c }: &Uploaded<E, C>,
    ) -> Vec<Reference> {
        let lines = |values: &Values,
                     count: usize,
                     entry: &dyn Fn(usize, usize, usize) -> Complex64|
         -> Vec<Vec<_>> {
            let line = |at: usize| {
                (0..self.a.size[1])
                    .map(move |k| entry(at % count, k, at / count))
                    .collect()
            };
            (0..count * values.size[2]).map(line).collect()
        };
        let [m, n, _] = self.c.size;
        let rows = lines(&self.a, m, &|row, k, batch| a.get([row, k, batch]));
        let cols = lines(&self.b, n, &|col, k, batch| b.get([k, col, batch]));
        let reference = |index @ [row, col, batch]: Index| {
            // A single matrix serves every batch.
            let (row, col) = (
                &rows[(batch * m + row) % rows.len()],
                &cols[(batch * n + col) % cols.len()],
            );
            let terms = row.iter().copied().zip(col.iter().copied());
            Reference::new(self.alpha, terms, self.beta, c.get(index))
        };
        indices(self.c.size).map(reference).collect()
    }

    /// The entries that `run` leaves in C, after checking that it wrote nothing else.
    pub fn result_of<E: Plane, C: Plane>(
        &self,
        operands: &mut Uploaded<E, C>,
        run: impl FnOnce(PlanarRef<'_, E>, PlanarRef<'_, E>, PlanarMut<'_, C>) -> Result<()>,
    ) -> Result<Vec<Complex32>> {
        let Uploaded { a, b, c } = operands;
        c.restore()?;
        run(a.input()?.view(), b.input()?.view(), c.output()?.view_mut())?;
        let mut found = c.download()?;
        let entries = indices(self.c.size).map(|index| found.get(index)).collect();
        indices(self.c.size).for_each(|index| found.set(index, GUARD));
        assert!(
            found.elements.iter().all(|&z| z == GUARD),
            "padding was written"
        );
        Ok(entries)
    }

    pub fn result<E: Half + Plane, C: Plane>(
        &self,
        path: Path,
        operands: &mut Uploaded<E, C>,
    ) -> Result<Vec<Complex32>>
    where
        for<'c> PlanarMut<'c, C>: Into<Output<'c, E, Complex32>>,
    {
        let (alpha, beta) = (narrow::<f32>(self.alpha), narrow::<f32>(self.beta));
        self.result_of(operands, |a, b, c| path.gemm(a, b).run(alpha, beta, c))
    }

    /// Holds each part of each entry to its bound, on every path and in each of `storages`.
    pub fn check<E: Half + Plane, C: Plane>(
        &self,
        storages: impl IntoIterator<Item = Storage>,
    ) -> Result<()>
    where
        for<'c> PlanarMut<'c, C>: Into<Output<'c, E, Complex32>>,
    {
        let mut references = None;
        for storage in storages {
            let mut operands = self.upload::<E, C>(device(), storage)?;
            let references = references.get_or_insert_with(|| self.references(&operands));
            let rounding = if size_of::<C>() == 2 {
                C::ROUNDOFF
            } else {
                0.0
            };
            for path in Path::all() {
                let found = self.result(path, &mut operands)?;
                for ((index, z), reference) in indices(self.c.size).zip(found).zip(&*references) {
                    assert!(
                        reference.admits_truncated(z, rounding),
                        "{index:?} of {:?} is {z}, not {}: {path:?}, {storage:?}",
                        self.c.size,
                        reference.value()
                    );
                }
            }
        }
        Ok(())
    }

    /// Every entry is `expected`, on every path, aligned or not.
    pub fn check_exactly<E: Half + Plane>(
        &self,
        expected: impl Fn(Index) -> Complex64,
    ) -> Result<()> {
        for storage in [Storage::ALIGNED, Storage::ODD] {
            let mut operands = self.upload::<E, f32>(device(), storage)?;
            for path in Path::all() {
                for (index, z) in indices(self.c.size).zip(self.result(path, &mut operands)?) {
                    assert_eq!(
                        widen(z),
                        expected(index),
                        "{index:?}: {path:?}, {storage:?}"
                    );
                }
            }
        }
        Ok(())
    }
}

pub struct Uploaded<E: Plane, C: Plane> {
    pub a: PlanarOperand<E>,
    pub b: PlanarOperand<E>,
    pub c: PlanarOperand<C>,
}

#[track_caller]
pub fn assert_same_bits(left: &[Complex32], right: &[Complex32], context: impl std::fmt::Debug) {
    assert!(same_bits(left, right), "{context:?}");
}
