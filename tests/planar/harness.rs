//! Running a planar product on every path, and holding it against its bound.

use std::sync::LazyLock;

use oxiblas::planar::{Engine, Half, Output};
use oxiblas::{Complex, Complex32, Complex64, Device, PlanarGemm, PlanarMut, PlanarRef, Result};
use oxiblas_suite::operand::planar::{PlanarOperand, Plane};
use oxiblas_suite::operand::{Index, indices};
use oxiblas_suite::reference::Reference;
use oxiblas_suite::values::{NAN, Values};
use oxiblas_suite::{narrow, same_bits, widen};

use crate::storage::{Storage, Stored};

/// What lies round an output, and must stay. Half precision holds it exactly.
pub const GUARD: Complex64 = Complex::new(-7.0, 9.0);

pub fn device() -> &'static Device {
    static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::auto().expect("a device"));
    &DEVICE
}

/// An engine and a count of parts. Dispatch chooses what is not given.
#[derive(Clone, Copy, Debug)]
pub struct Path(Option<Engine>, Option<usize>);

impl Path {
    pub const DEFAULT: Self = Self(None, None);

    /// The engines that the device runs.
    pub fn all() -> Vec<Self> {
        let runs = |engine: &Engine| *engine == Engine::Mma || engine.supports(device().card());
        let path = |engine| Self(Some(engine), None);
        Engine::ALL.into_iter().filter(runs).map(path).collect()
    }

    pub fn in_parts(self, parts: usize) -> Self {
        Self(self.0, Some(parts))
    }

    /// Whether it copies operands that are not aligned.
    pub fn copies(self) -> bool {
        !matches!(
            self.0,
            Some(Engine::MmaStaged | Engine::MmaDirect | Engine::Fma)
        )
    }

    pub fn gemm<'a, E: Half>(self, a: PlanarRef<'a, E>, b: PlanarRef<'a, E>) -> PlanarGemm<'a, E> {
        let gemm = PlanarGemm::new(a, b);
        let gemm = self.0.map_or(gemm, |engine| gemm.engine(engine));
        self.1.map_or(gemm, |parts| gemm.parts(parts))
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
        let matrix = |rows, cols, seed| Values::random([rows, cols, batches], seed);
        Self {
            a: matrix(m, k, 1),
            b: matrix(k, n, 2),
            c: matrix(m, n, 3),
            alpha: Complex::new(0.75, -0.5),
            beta: Complex::new(-0.25, 1.5),
        }
    }

    /// A·B alone, over an output of NaNs.
    pub fn plain(self) -> Self {
        let c = Values::filled(self.c.size, NAN);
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
        let [a, b, c] = storage.0;
        let image = |values: &Values, stored: Stored, around| {
            values.place(stored.placement(values.size), around)
        };
        Ok(Uploaded {
            a: PlanarOperand::new(device, image(&self.a, a, NAN))?,
            b: PlanarOperand::new(device, image(&self.b, b, NAN))?,
            c: PlanarOperand::new(device, image(&self.c, c, GUARD))?,
        })
    }

    /// What each entry should be, given the rounded operands.
    pub fn references<E: Plane, C: Plane>(
        &self,
        Uploaded { a, b, c }: &Uploaded<E, C>,
    ) -> Vec<Reference> {
        let [a, b] = [(a, &self.a), (b, &self.b)]
            .map(|(operand, values)| values.map(|index, _| operand.get(index)));
        let reference = |index @ [row, col, batch]: Index| {
            let term = |k| (a.get([row, k, batch]), b.get([k, col, batch]));
            Reference::new(
                self.alpha,
                (0..a.size[1]).map(term),
                self.beta,
                c.get(index),
            )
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
        indices(self.c.size).for_each(|index| found.set(index, narrow(GUARD)));
        assert!(
            found.elements.iter().all(|&z| z == narrow(GUARD)),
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
