//! Hermitian products with known answers, and the routes to run them by.

use std::sync::LazyLock;

use oxiblas::dense::gemm::{Class, Engine, Outcome, Path, Plan, Report, Tile};
use oxiblas::{Buffer, Complex, Device, Herk, MatrixRef, Real, Result, Scalar, Uplo};
use oxiblas_suite::operand::{Operand, Placement, indices};
use oxiblas_suite::reference::Reference;
use oxiblas_suite::values::{GUARD, GUARDED, NAN, Values};
use oxiblas_suite::{narrow, same_bits};

pub const TRIANGLES: [Uplo; 2] = [Uplo::Lower, Uplo::Upper];

/// Shared by all tests, so that each kernel is loaded once.
pub fn device() -> &'static Device {
    static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::auto().expect("the device opens"));
    &DEVICE
}

/// A size that the simulator has time for, or one that fills a GPU.
pub fn by_device<S>(simulator: S, gpu: S) -> S {
    if device().is_simulator() {
        simulator
    } else {
        gpu
    }
}

/// One of the ways that dispatch can choose.
#[derive(Clone, Copy, Debug)]
pub enum Route {
    Default,
    Native(Plan),
    Modular { portable: bool },
}

impl Route {
    pub const MODULAR: [Self; 2] = [
        Self::Modular { portable: false },
        Self::Modular { portable: true },
    ];

    /// Each tile of each class of kernel, whole or in parts, with the engines taking turns.
    pub fn native<T: Real>() -> Vec<Self> {
        let (packed, best) = (
            Class::Packed { wave: 2 },
            Engine::best::<T>(device().card()),
        );
        let plans = [
            (Class::Tiled, best, Tile::Large, 1),
            (Class::Tiled, Engine::Fma, Tile::Small, 1),
            (Class::Tiled, best, Tile::Tiny, 2),
            (packed, Engine::Mma, Tile::Large, 1),
            (packed, Engine::Fma, Tile::Small, 3),
            (Class::Short, Engine::Fma, Tile::Large, 1),
        ];
        let route = |(class, engine, tile, parts)| {
            Self::Native(Plan {
                class,
                engine,
                tile,
                parts,
            })
        };
        plans.map(route).into()
    }

    /// The simulator is spared Hopper's modular loop, which the tests of that path run.
    pub fn all<T: Real>() -> Vec<Self> {
        [
            &[Self::Default],
            &Self::native::<T>()[..],
            &Self::MODULAR[by_device(1, 0)..],
        ]
        .concat()
    }

    pub fn herk<T: Real>(self, uplo: Uplo, a: MatrixRef<'_, Complex<T>>) -> Herk<'_, T> {
        let herk = Herk::new(uplo, a);
        match self {
            Self::Default => herk,
            Self::Native(plan) => herk.path(Path::Native).plan(plan),
            Self::Modular { portable: false } => herk.path(Path::Modular),
            Self::Modular { portable: true } => herk.path(Path::Modular).portable(),
        }
    }
}

/// C ← alpha·A·Aᴴ + beta·C on the host, and where its arguments go.
#[derive(Clone)]
pub struct Update {
    pub uplo: Uplo,
    /// alpha and beta, which both precisions hold exactly.
    pub factors: [f64; 2],
    pub a: Values,
    pub c: Values,
    /// Of A and of C.
    pub placements: [Placement; 2],
    /// For each factor.
    pub on_device: [bool; 2],
}

impl Update {
    /// Random matrices, with NaNs in whatever the factors say is not to be read, and in the
    /// imaginary parts of the diagonal. The other triangle holds guards.
    pub fn random(
        uplo: Uplo,
        [n, k, batches]: [usize; 3],
        factors @ [alpha, beta]: [f64; 2],
    ) -> Self {
        let c = Values::random([n, n, batches], 2).map(|[row, col, _], z| match () {
            () if !uplo.contains(row, col) => GUARD,
            () if beta == 0.0 => NAN,
            () if row == col => Complex::new(z.re, f64::NAN),
            () => z,
        });
        let a = Values::random([n, k, batches], 1).map(|_, z| if alpha == 0.0 { NAN } else { z });
        Self {
            uplo,
            factors,
            a,
            c,
            placements: [GUARDED; 2],
            on_device: [false; 2],
        }
    }

    /// The new C, and what the call did. Fails the test if anything but the triangle has changed.
    pub fn run<T: Real>(&self, device: &Device, route: Route) -> Result<(Values, Outcome)> {
        let a = Operand::<T>::new(device, self.a.place(self.placements[0], NAN))?;
        let mut c = Operand::<T>::new(device, self.c.place(self.placements[1], GUARD))?;
        let host = self.factors.map(T::from_f64);
        let buffers = host.map(|factor| Buffer::from_slice(device, &[factor]));
        let buffers = buffers.into_iter().collect::<Result<Vec<_>>>()?;
        let [alpha, beta] = [0, 1].map(|which| match self.on_device[which] {
            true => Scalar::from(&buffers[which]),
            false => host[which].into(),
        });

        // A stream of its own keeps this test's faults from the others.
        let stream = device.new_stream()?;
        let (input, report) = (a.input()?, Report::new(&stream)?);
        let herk = route
            .herk(self.uplo, input.view())
            .on(&stream)
            .report(&report);
        herk.run(alpha, beta, c.output()?.view_mut())?;
        stream.synchronize()?;

        let call = self.describe(route);
        a.assert_unchanged(&call)?;
        let result = Values::written(&c, self.c.size, &call)?;
        for index in indices(self.c.size).filter(|&[row, col, _]| !self.uplo.contains(row, col)) {
            let kept = same_bits::<T>(&[narrow(result.get(index))], &[narrow(self.c.get(index))]);
            assert!(
                kept,
                "entry {index:?} of the other triangle was written: {call}"
            );
        }
        Ok((result, report.read()?))
    }

    /// Holds each part of each entry to its bound on each of `routes`, and gives what they did.
    pub fn check<T: Real>(&self, routes: &[Route]) -> Result<Vec<Outcome>> {
        let (a, c, [alpha, beta]) = (self.a.rounded::<T>(), self.c.rounded::<T>(), self.factors);
        let changes = beta != 1.0 || alpha != 0.0 && a.size[1] > 0;
        let triangle = indices(c.size).filter(|&[row, col, _]| self.uplo.contains(row, col));
        let reference = |index @ [row, col, batch]: [usize; 3]| {
            let terms =
                (0..a.size[1]).map(|l| (a.get([row, l, batch]), a.get([col, l, batch]).conj()));
            let old = if row == col {
                c.get(index).re.into()
            } else {
                c.get(index)
            };
            (index, Reference::new(alpha.into(), terms, beta.into(), old))
        };
        let references: Vec<_> = triangle.map(reference).collect();

        let check = |&route: &Route| {
            let (result, outcome) = self.run::<T>(device(), route)?;
            for (index @ [row, col, _], reference) in &references {
                let found = result.get(*index);
                let is_right = match changes {
                    true => reference.admits(narrow::<T>(found)) && (row != col || found.im == 0.0),
                    false => same_bits(&[found], &[c.get(*index)]),
                };
                assert!(
                    is_right,
                    "entry {index:?} is {found}, not {}: {}",
                    reference.value(),
                    self.describe(route)
                );
            }
            Ok(outcome)
        };
        routes.iter().map(check).collect()
    }

    fn describe(&self, route: Route) -> String {
        let Self {
            uplo,
            factors,
            placements,
            on_device,
            ..
        } = self;
        format!(
            "{:?}",
            (route, uplo, self.a.size, factors, placements, on_device)
        )
    }
}
