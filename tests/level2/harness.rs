//! Products and updates with known answers, and the paths and placements to run them with.

use std::fmt::Debug;
use std::sync::LazyLock;

use oxiblas::dense::gemv::{Plan, Tile};
use oxiblas::{
    Buffer, Complex, Complex64, Device, Gemv, Her, Layout, MatrixMut, MatrixRef, Real, Result,
    Scalar, Uplo, VectorMut, VectorRef,
};
use oxiblas_suite::operand::{Batching, Index, Operand, Placement, indices};
use oxiblas_suite::reference::Reference;
use oxiblas_suite::values::{GUARD, GUARDED, NAN, Values};
use oxiblas_suite::{narrow, widen};

/// The device that the suite is run for, and one that takes the kernels for cards before Hopper.
pub static DEVICES: LazyLock<[Device; 2]> = LazyLock::new(|| {
    let auto = Device::auto().expect("the device opens");
    [auto, Device::simulator_as(80)]
});

pub const fn plan(tile: Tile, width: usize, sharers: usize, parts: usize) -> Plan {
    Plan {
        tile,
        width,
        sharers,
        parts,
    }
}

/// Every tile, whole and split; sharers that meet in no way, by shuffles, in shared memory, and both.
const PLANS: [Plan; 8] = [
    plan(Tile::Short, 1, 1, 1),
    plan(Tile::Paired, 1, 4, 1),
    plan(Tile::Long, 3, 5, 1),
    plan(Tile::Deep, 8, 64, 1),
    plan(Tile::Short, 1, 32, 2),
    plan(Tile::Paired, 5, 7, 3),
    plan(Tile::Long, 32, 1, 11),
    plan(Tile::Deep, 20, 3, 2),
];

/// A device, and a plan or else the one that dispatch chooses.
#[derive(Clone, Copy, Debug)]
pub struct Path {
    pub device: &'static Device,
    pub plan: Option<Plan>,
}

impl Path {
    pub fn all() -> Vec<Self> {
        let plans = || PLANS.into_iter().map(Some).chain([None]);
        let on = |device| plans().map(move |plan| Self { device, plan });
        DEVICES.iter().flat_map(on).collect()
    }

    pub fn gemv<'a, T: Real>(
        self,
        a: MatrixRef<'a, Complex<T>>,
        x: VectorRef<'a, Complex<T>>,
    ) -> Gemv<'a, T> {
        let gemv = Gemv::new(a, x);
        self.plan.map_or(gemv, |plan| gemv.plan(plan))
    }
}

/// Where the arguments of a call are. A vector is a column, whose increment grows with `pad` where
/// rows are contiguous.
#[derive(Clone, Copy, Debug)]
pub struct Storage {
    pub a: Placement,
    pub x: Placement,
    pub y: Placement,
    /// Whether the increments of x and of y are negative.
    pub backward: [bool; 2],
    /// For alpha and for beta.
    pub on_device: [bool; 2],
}

impl Storage {
    /// Guard bands, and nothing else unusual.
    pub const PLAIN: Self = Self {
        a: GUARDED,
        x: GUARDED,
        y: GUARDED,
        backward: [false; 2],
        on_device: [false; 2],
    };

    /// Padding, increments and starts on no boundary wider than an element.
    pub const fn odd(layout: Layout, batching: Batching) -> Self {
        let a = Placement {
            layout,
            batching,
            pad: 3,
            before: 65,
            ..GUARDED
        };
        let x = Placement {
            layout: Layout::RowMajor,
            pad: 2,
            ..a
        };
        Self {
            a,
            x,
            y: Placement { pad: 1, ..x },
            ..Self::PLAIN
        }
    }

    /// Both layouts, one with the scalars on the host and one on the device.
    pub fn usual() -> [Self; 2] {
        let a = Placement {
            layout: Layout::RowMajor,
            ..GUARDED
        };
        [
            Self::PLAIN,
            Self {
                a,
                on_device: [true; 2],
                ..Self::PLAIN
            },
        ]
    }
}

/// The vectors in the order of memory, or back from it.
fn turned(vectors: &Values, backward: bool) -> Values {
    let row_of = |row| {
        if backward {
            vectors.size[0] - 1 - row
        } else {
            row
        }
    };
    vectors.map(|[row, col, batch], _| vectors.get([row_of(row), col, batch]))
}

fn vector<T: Real>(
    column: MatrixRef<'_, Complex<T>>,
    backward: bool,
) -> Result<VectorRef<'_, Complex<T>>> {
    column
        .col(0)
        .map(|x| if backward { x.reverse() } else { x })
}

fn vector_mut<T: Real>(
    column: MatrixMut<'_, Complex<T>>,
    backward: bool,
) -> Result<VectorMut<'_, Complex<T>>> {
    column
        .col(0)
        .map(|y| if backward { y.reverse() } else { y })
}

fn assert_admitted<T: Real>(result: &Values, references: &[Reference], call: &impl Debug) {
    for (index, reference) in indices(result.size).zip(references) {
        let (computed, size) = (result.get(index), result.size);
        assert!(
            reference.admits(narrow::<T>(computed)),
            "entry {index:?} of {size:?} is {computed}, not {}: {call:?}",
            reference.value(),
        );
    }
}

/// y ← alpha·A·x + beta·y, on the host.
#[derive(Clone)]
pub struct Product {
    pub alpha: Complex64,
    pub a: Values,
    pub x: Values,
    pub beta: Complex64,
    pub y: Values,
}

impl Product {
    /// Random entries, with neither scalar 0 or 1.
    pub fn random(size @ [rows, cols, batches]: Index) -> Self {
        Self {
            alpha: Complex::new(0.75, -1.5),
            a: Values::random(size, 1),
            x: Values::random([cols, 1, batches], 2),
            beta: Complex::new(-0.5, 1.25),
            y: Values::random([rows, 1, batches], 3),
        }
    }

    /// A·x alone, over an output of NaNs.
    pub fn plain(a: Values, x: Values) -> Self {
        let y = Values::filled([a.size[0], 1, a.size[2].max(x.size[2])], NAN);
        Self {
            alpha: Complex::ONE,
            a,
            x,
            beta: Complex::ZERO,
            y,
        }
    }

    /// Other scalars, with NaNs in whatever they say is not to be read.
    pub fn scaled(self, alpha: Complex64, beta: Complex64) -> Self {
        let under = |factor, values: Values| {
            values.map(|_, z| if factor == Complex::ZERO { NAN } else { z })
        };
        Self {
            alpha,
            a: under(alpha, self.a),
            x: under(alpha, self.x),
            beta,
            y: under(beta, self.y),
        }
    }

    /// The new y. Fails the test if anything around its entries, or any input, has changed.
    pub fn run<T: Real>(&self, path: Path, storage: Storage) -> Result<Values> {
        let (device, [x_backward, y_backward]) = (path.device, storage.backward);
        let a = Operand::<T>::new(device, self.a.place(storage.a, NAN))?;
        let x = Operand::<T>::new(device, turned(&self.x, x_backward).place(storage.x, NAN))?;
        let mut y = Operand::<T>::new(device, turned(&self.y, y_backward).place(storage.y, GUARD))?;
        let host = [self.alpha, self.beta].map(narrow::<T>);
        let held = [
            Buffer::from_slice(device, &host[..1])?,
            Buffer::from_slice(device, &host[1..])?,
        ];
        let [alpha, beta] = [0, 1].map(|i| match storage.on_device[i] {
            true => Scalar::from(&held[i]),
            false => host[i].into(),
        });

        // A stream of its own keeps this test's faults from the others.
        let stream = device.new_stream()?;
        let (a_in, x_in) = (a.input()?, x.input()?);
        let gemv = path
            .gemv(a_in.view(), vector(x_in.view(), x_backward)?)
            .on(&stream);
        gemv.run(alpha, beta, vector_mut(y.output()?.view_mut(), y_backward)?)?;
        stream.synchronize()?;

        let call = (path, storage);
        a.assert_unchanged(&call)?;
        x.assert_unchanged(&call)?;
        Ok(turned(
            &Values::written(&y, self.y.size, &call)?,
            y_backward,
        ))
    }

    /// Holds each part of each entry to its bound, on each of `paths` with each of `storages`.
    pub fn check_on<T: Real>(&self, paths: &[Path], storages: &[Storage]) -> Result<()> {
        let [a, x, y] = [&self.a, &self.x, &self.y].map(Values::rounded::<T>);
        let [alpha, beta] = [self.alpha, self.beta].map(|z| widen(narrow::<T>(z)));
        let entry = |index @ [i, _, batch]: Index| {
            let products = (0..a.size[1]).map(|j| (a.get([i, j, batch]), x.get([j, 0, batch])));
            Reference::new(alpha, products, beta, y.get(index))
        };
        let references: Vec<_> = indices(y.size).map(entry).collect();
        for &path in paths {
            for &storage in storages {
                let result = self.run::<T>(path, storage)?;
                assert_admitted::<T>(&result, &references, &(a.size, path, storage));
            }
        }
        Ok(())
    }

    /// [`Product::check_on`] every path.
    pub fn check<T: Real>(&self, storages: &[Storage]) -> Result<()> {
        self.check_on::<T>(&Path::all(), storages)
    }

    /// Requires exactly `expected` on every path, with the usual storages.
    pub fn expect<T: Real>(&self, expected: &[Complex64]) -> Result<()> {
        for path in Path::all() {
            for storage in Storage::usual() {
                let result = self.run::<T>(path, storage)?;
                assert_eq!(result.entries(), expected, "{path:?}, {storage:?}");
            }
        }
        Ok(())
    }
}

/// A ← alpha·x·xᴴ + A on one triangle, on the host.
#[derive(Clone)]
pub struct Update {
    pub uplo: Uplo,
    pub alpha: f64,
    pub x: Values,
    pub a: Values,
}

impl Update {
    /// Random entries, in the imaginary parts of the diagonal and the other triangle too.
    pub fn random(uplo: Uplo, order: usize, batches: usize) -> Self {
        let (x, a) = (
            Values::random([order, 1, batches], 1),
            Values::random([order, order, batches], 2),
        );
        Self {
            uplo,
            alpha: -0.75,
            x,
            a,
        }
    }

    /// The new A. Fails the test if x, the other triangle or anything around them has changed.
    pub fn run<T: Real>(&self, device: &Device, storage: Storage) -> Result<Values> {
        let x = Operand::<T>::new(
            device,
            turned(&self.x, storage.backward[0]).place(storage.x, NAN),
        )?;
        let mut a = Operand::<T>::new(device, self.a.place(storage.a, GUARD))?;
        let held = Buffer::from_slice(device, &[T::from_f64(self.alpha)])?;
        let alpha = match storage.on_device[0] {
            true => Scalar::from(&held),
            false => T::from_f64(self.alpha).into(),
        };

        let (stream, x_in) = (device.new_stream()?, x.input()?);
        let her = Her::new(self.uplo, vector(x_in.view(), storage.backward[0])?);
        her.on(&stream).run(alpha, a.output()?.view_mut())?;
        stream.synchronize()?;

        let call = (self.uplo, device, storage);
        x.assert_unchanged(&call)?;
        let result = Values::written(&a, self.a.size, &call)?;
        let bits = |z: Complex64| [z.re, z.im].map(f64::to_bits);
        for index @ [row, col, _] in indices(result.size) {
            if self.alpha == 0.0 || !self.uplo.contains(row, col) {
                let kept = bits(result.get(index)) == bits(widen(a.image.get(index)));
                assert!(kept, "entry {index:?} was written: {call:?}");
            } else if row == col {
                assert_eq!(result.get(index).im, 0.0, "entry {index:?}: {call:?}");
            }
        }
        Ok(result)
    }

    /// Holds each part of each entry to its bound, on both devices with each of `storages`.
    pub fn check<T: Real>(&self, storages: &[Storage]) -> Result<()> {
        let [x, a] = [&self.x, &self.a].map(Values::rounded::<T>);
        let alpha = T::from_f64(self.alpha).into_f64();
        let entry = |index @ [i, j, batch]: Index| {
            let factors = [i, j].map(|row| x.get([row, 0, batch]));
            Reference::of_update(self.uplo, [i, j], alpha, factors, a.get(index))
        };
        let references: Vec<_> = indices(a.size).map(entry).collect();
        for device in &*DEVICES {
            for &storage in storages {
                let result = self.run::<T>(device, storage)?;
                assert_admitted::<T>(&result, &references, &(self.uplo, device, storage));
            }
        }
        Ok(())
    }
}

/// One matrix, written by rows.
pub fn matrix<const COLS: usize>(rows: &[[Complex64; COLS]]) -> Values {
    Values::from_fn([rows.len(), COLS, 1], |[row, col, _]| rows[row][col])
}

/// One vector.
pub fn column(entries: &[Complex64]) -> Values {
    Values::from_fn([entries.len(), 1, 1], |[row, ..]| entries[row])
}

pub const fn z(re: f64, im: f64) -> Complex64 {
    Complex::new(re, im)
}
