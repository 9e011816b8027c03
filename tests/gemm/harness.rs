//! Products with known answers, and the paths and placements to run them with.

use std::sync::LazyLock;

use oxiblas::dense::gemm::{self, Class, Engine, Outcome, Plan, Report, Tile, packing};
use oxiblas::{
    Buffer, Complex, Complex64, Device, Gemm, Layout, MatrixRef, Op, Real, Result, Scalar,
};
use oxiblas_suite::operand::{Batching, Index, Operand, Placement, indices};
use oxiblas_suite::reference::Reference;
pub use oxiblas_suite::values::{GUARD, GUARDED, NAN, Values};
use oxiblas_suite::{narrow, widen};

/// With blocks as full as a large product's are.
pub const PACKED: Class = Class::Packed { wave: 1 };

/// Shared by all tests, so that each kernel is loaded once.
static DEVICES: LazyLock<[Device; 2]> = LazyLock::new(|| {
    let auto = Device::auto().expect("the device opens");
    [auto, Device::simulator_as(80)]
});

/// The device that the suite is run for.
pub fn device() -> &'static Device {
    &DEVICES[0]
}

/// A device of its own, so that its workspace limit holds for no other test.
pub fn limited(bytes: usize) -> Result<&'static Device> {
    let device = Device::auto()?;
    device.set_workspace_limit(bytes);
    Ok(Box::leak(Box::new(device)))
}

/// The kernels of a [`Path`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    /// Whatever dispatch chooses.
    Default,
    /// One tiled kernel.
    Native(Engine, Tile),
    Planned(Plan),
    Modular {
        portable: bool,
    },
}

/// A device, and one of the ways that dispatch can choose for it.
#[derive(Clone, Copy, Debug)]
pub struct Path {
    pub device: &'static Device,
    pub route: Route,
}

impl Path {
    pub fn all<T: Real>() -> Vec<Self> {
        // Storage makes no difference to the modular loops, so the simulator is spared Hopper's.
        let modular = &Self::modular(device())[usize::from(device().is_simulator())..];
        [&Self::native::<T>(), modular].concat()
    }

    pub fn native<T: Real>() -> Vec<Self> {
        [
            Self::tiled::<T>(),
            Self::packed(),
            Self::short(),
            Self::split::<T>(),
        ]
        .concat()
    }

    /// Each tiled kernel that the card can run, and one on the oldest card.
    pub fn tiled<T: Real>() -> Vec<Self> {
        let path = |device, engine, tile| Self {
            device,
            route: Route::Native(engine, tile),
        };
        let [best, oldest] = &*DEVICES;
        let engines = Engine::ALL
            .into_iter()
            .filter(|engine| engine.supports::<T>(best.card()));
        let paths = engines.flat_map(|engine| Tile::ALL.map(|tile| path(best, engine, tile)));
        paths
            .chain([path(oldest, Engine::best::<T>(oldest.card()), Tile::Small)])
            .collect()
    }

    /// Each packed kernel that the card can run.
    pub fn packed() -> Vec<Self> {
        let runs = |engine: &Engine| engine.supports::<f64>(device().card());
        let plans = Engine::ALL.into_iter().filter(runs).flat_map(|engine| {
            let tiles = Tile::ALL
                .into_iter()
                .filter(move |&tile| packing::packs(engine, tile));
            tiles.map(move |tile| Plan {
                class: PACKED,
                engine,
                tile,
                parts: 1,
            })
        });
        plans.map(|plan| Self::planned(device(), plan)).collect()
    }

    /// Each kernel for few terms, one of them on the oldest card. They split any more.
    pub fn short() -> Vec<Self> {
        let plan = |tile| Plan {
            class: Class::Short,
            engine: Engine::Fma,
            tile,
            parts: 1,
        };
        let [best, oldest] = &*DEVICES;
        vec![
            Self::planned(best, plan(Tile::Small)),
            Self::planned(oldest, plan(Tile::Large)),
        ]
    }

    /// A kernel of each class with its terms in parts, one for each form of the last pass.
    pub fn split<T: Real>() -> Vec<Self> {
        let path = |device: &'static Device, class, engine, parts| {
            let tile = Tile::Small;
            Self::planned(
                device,
                Plan {
                    class,
                    engine,
                    tile,
                    parts,
                },
            )
        };
        let [best, oldest] = &*DEVICES;
        vec![
            path(best, PACKED, Engine::best::<f64>(best.card()), 3),
            path(oldest, Class::Tiled, Engine::best::<T>(oldest.card()), 2),
        ]
    }

    /// A plain call.
    pub fn dispatched(device: &'static Device) -> Self {
        let route = Route::Default;
        Self { device, route }
    }

    pub fn planned(device: &'static Device, plan: Plan) -> Self {
        let route = Route::Planned(plan);
        Self { device, route }
    }

    /// The card's best loop, and the portable one.
    pub fn modular(device: &'static Device) -> [Self; 2] {
        [false, true].map(|portable| Self {
            device,
            route: Route::Modular { portable },
        })
    }

    pub fn gemm<'a, T: Real>(
        self,
        a: MatrixRef<'a, Complex<T>>,
        b: MatrixRef<'a, Complex<T>>,
    ) -> Gemm<'a, T> {
        let gemm = Gemm::new(a, b);
        match self.route {
            Route::Default => gemm,
            Route::Native(engine, tile) => gemm.path(gemm::Path::Native).engine(engine).tile(tile),
            Route::Planned(plan) => gemm.path(gemm::Path::Native).plan(plan),
            Route::Modular { portable: false } => gemm.path(gemm::Path::Modular),
            Route::Modular { portable: true } => gemm.path(gemm::Path::Modular).portable(),
        }
    }
}

/// Where the arguments of a product are.
#[derive(Clone, Copy, Debug)]
pub struct Storage {
    pub a: Placement,
    pub b: Placement,
    pub c: Placement,
    /// For alpha and for beta.
    pub on_device: [bool; 2],
}

impl Storage {
    /// Every matrix placed alike, and the scalars on the host.
    pub const fn all(placement: Placement) -> Self {
        Self {
            a: placement,
            b: placement,
            c: placement,
            on_device: [false; 2],
        }
    }

    /// Rows and columns that start on no boundary wider than an element.
    pub const fn odd(layout: Layout, batching: Batching) -> Self {
        Self::all(Placement {
            layout,
            batching,
            pad: 3,
            before: 65,
            ..GUARDED
        })
    }

    pub const fn with_ops(mut self, a: Op, b: Op) -> Self {
        (self.a.op, self.b.op) = (a, b);
        self
    }
}

/// C ← alpha·A·B + beta·C, on the host.
#[derive(Clone)]
pub struct Product {
    pub alpha: Complex64,
    pub a: Values,
    pub b: Values,
    pub beta: Complex64,
    pub c: Values,
}

impl Product {
    /// Random matrices, with neither scalar 0 or 1.
    pub fn random([m, n, k]: [usize; 3], batches: usize) -> Self {
        Self {
            alpha: Complex::new(0.75, -1.5),
            a: Values::random([m, k, batches], 1),
            b: Values::random([k, n, batches], 2),
            beta: Complex::new(-0.5, 1.25),
            c: Values::random([m, n, batches], 3),
        }
    }

    /// A·B alone, over an output of NaNs.
    pub fn plain(a: Values, b: Values) -> Self {
        let size = [a.size[0], b.size[1], a.size[2].max(b.size[2])];
        Self {
            alpha: Complex::ONE,
            a,
            b,
            beta: Complex::ZERO,
            c: Values::filled(size, NAN),
        }
    }

    /// Other scalars, with NaNs in whatever they say is not to be read.
    pub fn scaled(mut self, alpha: Complex64, beta: Complex64) -> Self {
        (self.alpha, self.beta) = (alpha, beta);
        if alpha == Complex::ZERO {
            self.a = Values::filled(self.a.size, NAN);
            self.b = Values::filled(self.b.size, NAN);
        }
        if beta == Complex::ZERO {
            self.c = Values::filled(self.c.size, NAN);
        }
        self
    }

    /// The new C. Fails the test if anything around its entries, or any input, has changed.
    pub fn run<T: Real>(&self, path: Path, storage: Storage) -> Result<Values> {
        Ok(self.run_reporting::<T>(path, storage)?.0)
    }

    /// [`Product::run`], and what the call did.
    pub fn run_reporting<T: Real>(
        &self,
        path: Path,
        storage: Storage,
    ) -> Result<(Values, Outcome)> {
        let device = path.device;
        // A read outside the entries of an input brings a NaN into the result.
        let a = Operand::<T>::new(device, self.a.place(storage.a, NAN))?;
        let b = Operand::<T>::new(device, self.b.place(storage.b, NAN))?;
        let mut c = Operand::<T>::new(device, self.c.place(storage.c, GUARD))?;
        let host = [NAN, self.alpha, self.beta, NAN].map(narrow::<T>);
        let scalars = Buffer::from_slice(device, &host)?;
        let scalar = |which: usize| -> Result<Scalar<'_, Complex<T>>> {
            Ok(match storage.on_device[which] {
                true => scalars.slice(which + 1..which + 2)?.into(),
                false => host[which + 1].into(),
            })
        };

        // A stream of its own keeps this test's faults from the others.
        let stream = device.new_stream()?;
        let (a_in, b_in) = (a.input()?, b.input()?);
        let report = Report::new(&stream)?;
        let gemm = path
            .gemm(a_in.view(), b_in.view())
            .on(&stream)
            .report(&report);
        gemm.run(scalar(0)?, scalar(1)?, c.output()?.view_mut())?;
        stream.synchronize()?;

        let call = (path, storage);
        a.assert_unchanged(&call)?;
        b.assert_unchanged(&call)?;
        let result = Values::written(&c, self.c.size, &call)?;
        Ok((result, report.read()?))
    }

    /// What each entry should be, for inputs rounded to `T`.
    pub fn references<T: Real>(&self) -> Vec<Reference> {
        let round = |z| widen(narrow::<T>(z));
        let [a, b, c] = [&self.a, &self.b, &self.c].map(|values| values.map(|_, z| round(z)));
        let entry = |[i, j, batch]: Index| {
            let products = (0..a.size[1]).map(|l| (a.get([i, l, batch]), b.get([l, j, batch])));
            Reference::new(
                round(self.alpha),
                products,
                round(self.beta),
                c.get([i, j, batch]),
            )
        };
        indices(c.size).map(entry).collect()
    }

    /// Holds each part of each entry to its bound, on each of `paths` with each of `storages`.
    pub fn check_on<T: Real>(&self, paths: &[Path], storages: &[Storage]) -> Result<()> {
        let references = self.references::<T>();
        for &path in paths {
            for &storage in storages {
                let result = self.run::<T>(path, storage)?;
                for (index, reference) in indices(result.size).zip(&references) {
                    let computed = result.get(index);
                    assert!(
                        reference.admits(narrow::<T>(computed)),
                        "entry {index:?} of {:?} with k = {} is {computed}, not {}: {path:?}, {storage:?}",
                        result.size,
                        self.a.size[1],
                        reference.value(),
                    );
                }
            }
        }
        Ok(())
    }

    /// [`Product::check_on`] every path.
    pub fn check<T: Real>(&self, storages: &[Storage]) -> Result<()> {
        self.check_on::<T>(&Path::all::<T>(), storages)
    }

    /// [`Product::expect_on`] every path.
    pub fn expect<T: Real>(&self, expected: &Values) -> Result<()> {
        self.expect_on::<T>(&Path::all::<T>(), expected)
    }

    /// Requires exactly `expected` on each of `paths`, with the scalars on the host and on the device.
    pub fn expect_on<T: Real>(&self, paths: &[Path], expected: &Values) -> Result<()> {
        for &path in paths {
            for on_device in [[false; 2], [true; 2]] {
                let result = self.run::<T>(
                    path,
                    Storage {
                        on_device,
                        ..Storage::all(GUARDED)
                    },
                )?;
                assert_eq!(
                    result.entries(),
                    expected.entries(),
                    "{path:?}, {on_device:?}"
                );
            }
        }
        Ok(())
    }
}
