//! `cgemm:OPS:MxNxK` and `zgemm:OPS:MxNxK`.
//!
//! `:native` and `:modular` force a path, and `:portable` the modular path's loop. `:packed`,
//! `:short` and `:parts=P` make a native plan of the `:engine` and the `:tile`. `:explain` prints what the call
//! did, and the errors of cuBLAS on the same entries, to standard error.

use anyhow::{Context, Result, bail};
use cudarc::cublas::sys::{self, cublasHandle_t, cublasOperation_t, cublasStatus_t};
use oxiblas::dense::gemm::{Class, Engine, Outcome, Path, Plan, Report, Tile, packing};
use oxiblas::{Complex, Complex64, Device, Gemm, Op, Real};
use oxiblas_suite::operand::{Input, Operand};
use oxiblas_suite::reference::Reference;
use oxiblas_suite::{narrow, widen};

use crate::case::{Case, Options};
use crate::cublas::{Form, VendorMatrix, int};
use crate::data::{self, Sample};
use crate::limits::Unit;
use crate::race::Rival;
use crate::report::Measurement;
use crate::{Bench, cublas};

const TILES: [(&str, Tile); 3] = [
    ("large", Tile::Large),
    ("small", Tile::Small),
    ("tiny", Tile::Tiny),
];
const ENGINES: [(&str, Engine); 3] = [
    ("fma", Engine::Fma),
    ("mma", Engine::Mma),
    ("hopper", Engine::HopperMma),
];

pub fn run<T: Precision>(bench: &Bench, mut case: Case<'_>) -> Result<Measurement> {
    let device = &bench.device;
    let ops: [Op; 2] = case.ops()?;
    let [m, n, k] = case.sizes()?;
    let tile = case.choice("tile", &TILES)?;
    let engine = case.choice("engine", &ENGINES)?;
    let parts = case.value("parts")?;
    let [modular, portable, packed, short, explain] =
        ["modular", "portable", "packed", "short", "explain"].map(|name| case.flag(name));
    let options = case.options()?;
    case.finish()?;
    let path = forced_path(&options, modular)?;

    let batches = options.batch.unwrap_or(1);
    // The certificate looks at the data, so it gets no repeats.
    let operand = match path.unwrap_or_else(|| Path::best::<T>([m, n, batches], k, device.card())) {
        Path::Native => data::repeating::<T>,
        Path::Modular => data::operand::<T>,
    };
    let a = operand(device, &options, [m, k, batches], ops[0], 1)?;
    let b = operand(device, &options, [k, n, batches], ops[1], 2)?;
    let mut c = operand(device, &options, [m, n, batches], Op::N, 3)?;
    let sample = Sample::new([m, n, batches], k, |[i, j, batch]| {
        let entry = |operand: &Operand<T>, row, col| widen(operand.image.get([row, col, batch]));
        let pair = |l| (entry(&a, i, l), entry(&b, l, j));
        Reference::in_parallel(options.alpha, k, pair, options.beta, entry(&c, i, j))
    });

    let (a_in, b_in): (Input<'_, T>, Input<'_, T>) = (a.input()?, b.input()?);
    let (alpha, beta) = (narrow::<T>(options.alpha), narrow::<T>(options.beta));
    let mut gemm = Gemm::new(a_in.view(), b_in.view());
    gemm = path.map_or(gemm, |path| gemm.path(path));
    gemm = tile.map_or(gemm, |tile| gemm.tile(tile));
    gemm = engine.map_or(gemm, |engine| gemm.engine(engine));
    let mut plan = Plan::best::<T>([m, n, batches], k, device.card());
    let is_planned = packed || short || parts.is_some();
    if is_planned {
        plan = forced::<T>(device, [packed, short], engine, tile, parts);
        gemm = gemm.plan(plan);
    }
    gemm = if portable { gemm.portable() } else { gemm };
    let report = Report::new(device)?;
    gemm.report(&report)
        .run(alpha, beta, c.output()?.view_mut())?;
    let outcome = report.read()?;
    let error = sample.check(&c, Reference::admits)?;

    let vendor = bench.cublas.as_ref().map(|cublas| {
        VendorCall::new(
            device,
            cublas.handle,
            &options,
            ops,
            [m, n, k],
            [&a, &b, &c],
        )
    });
    let vendor = vendor.transpose()?;
    let routines = match &vendor {
        Some(call) => call.checked_routines(&options, &sample, &mut c)?,
        None => Vec::new(),
    };

    let (routines, vendor_errors): (Vec<_>, Vec<_>) = routines.into_iter().unzip();
    if explain {
        eprintln!("{}: {outcome:?}", case.name);
        if outcome.path == Path::Native && (is_planned || (engine, tile) == (None, None)) {
            eprintln!("  {plan:?}");
        }
        for (routine, theirs) in routines.iter().zip(vendor_errors) {
            eprintln!("  error {error:.3}, and of {} {theirs:.3}", routine.name);
        }
    }

    let mut output = c.output()?;
    let (unit, products) = unit(
        engine.unwrap_or_else(|| Engine::best::<T>(device.card())),
        outcome,
    );

    let ours = || Ok(gemm.run(alpha, beta, output.view_mut())?);
    let pairs = vendor.iter().cycle().zip(routines);
    let rivals = pairs.map(|(call, routine)| Rival::new(routine.name, || call.run(routine)));
    let rivals = rivals.collect();

    let [m, n, k, batches] = [m, n, k, batches].map(|size| size as f64);
    let entries = (m * k + k * n + options.output_passes() * m * n) * batches;
    let bytes = entries * size_of::<Complex<T>>() as f64;
    Ok(Measurement {
        floor_us: bench.floor_us::<T>(bytes, products * m * n * k * batches, unit),
        error: Some(error),
        ..bench.race(case.name, ours, rivals)?
    })
}

/// The path that `:native` or `:modular` asks for.
pub fn forced_path(options: &Options, modular: bool) -> Result<Option<Path>> {
    Ok(match (options.native, modular) {
        (true, true) => bail!("`native` and `modular` exclude each other"),
        (true, false) => Some(Path::Native),
        (false, true) => Some(Path::Modular),
        (false, false) => None,
    })
}

/// The unit that a product ran on, and the real multiply-adds that it needs for a complex one.
pub fn unit(engine: Engine, outcome: Outcome) -> (Unit, f64) {
    match engine {
        _ if outcome.moduli > 0 => (Unit::Int8, 2.0 * outcome.moduli as f64),
        Engine::Fma => (Unit::Fma, 4.0),
        Engine::Mma | Engine::HopperMma => (Unit::Tensor, 4.0),
    }
}

/// A plan of these options, with large tiles and the card's best engine where none is given.
fn forced<T: Real>(
    device: &Device,
    [packed, short]: [bool; 2],
    engine: Option<Engine>,
    tile: Option<Tile>,
    parts: Option<usize>,
) -> Plan {
    let card = device.card();
    let (engine, tile) = (
        engine.unwrap_or_else(|| Engine::best::<T>(card)),
        tile.unwrap_or(Tile::Large),
    );
    let wave =
        packing::Pieces::of::<Complex<T>>(engine, tile).resident * card.multiprocessors as usize;
    Plan {
        class: match (short, packed) {
            (true, _) => Class::Short,
            (_, true) => Class::Packed { wave },
            _ => Class::Tiled,
        },
        engine,
        tile,
        parts: parts.unwrap_or(1),
    }
}

/// One of cuBLAS's products.
pub struct Routine {
    pub name: &'static str,
    form: Form,
    call: unsafe fn(&VendorCall) -> cublasStatus_t,
}

/// The arguments of a product for cuBLAS. The operands must outlive it.
pub struct VendorCall {
    handle: cublasHandle_t,
    form: Form,
    ops: [cublasOperation_t; 2],
    /// m, n, k and the batch count.
    sizes: [i32; 4],
    scalars: [Complex64; 2],
    matrices: [VendorMatrix; 3],
}

impl VendorCall {
    pub fn new<T: Real>(
        device: &Device,
        handle: cublasHandle_t,
        options: &Options,
        ops: [Op; 2],
        [m, n, k]: [usize; 3],
        [a, b, c]: [&Operand<T>; 3],
    ) -> Result<Self> {
        let form = Form::of(options);
        let matrix = |operand| VendorMatrix::new(device, operand, form);
        Ok(Self {
            handle,
            form,
            ops: ops.map(cublas::operation),
            sizes: [int(m)?, int(n)?, int(k)?, int(options.batch.unwrap_or(1))?],
            scalars: [options.alpha, options.beta],
            matrices: [matrix(a)?, matrix(b)?, matrix(c)?],
        })
    }

    pub fn run(&self, routine: &Routine) -> Result<()> {
        // SAFETY: the routine has this call's form and precision, the addresses and strides are
        // those of live operands, and all their other uses are on the handle's stream.
        let status = unsafe { (routine.call)(self) };
        status.result().context(routine.name)
    }

    /// The routines that take part, each shown to compute the same product as ours, and their errors.
    pub fn checked_routines<T: Precision>(
        &self,
        options: &Options,
        sample: &Sample,
        c: &mut Operand<T>,
    ) -> Result<Vec<(&'static Routine, f64)>> {
        let three_m = if options.native { &[] } else { T::THREE_M };
        let mut routines = Vec::new();
        for routine in T::PLAIN.iter().chain(three_m) {
            if routine.form != self.form {
                continue;
            }
            c.restore()?;
            if let Err(refusal) = self.run(routine) {
                eprintln!("left out: {refusal:#}");
                continue;
            }
            // Three multiplications bound only the modulus of the error, not each part.
            let close = |entry: &Reference, z| entry.error_units(z) <= 4.0 * entry.allowance();
            routines.push((routine, sample.check(c, close).context(routine.name)?));
        }
        Ok(routines)
    }
}

/// A precision, with cuBLAS's products for it.
pub trait Precision: Real {
    /// With four real multiplications for a complex one.
    const PLAIN: &'static [Routine];
    /// With three.
    const THREE_M: &'static [Routine];
}

/// A table of routines whose scalars are `$scalar`. The three forms differ only in the arguments
/// that follow each matrix and the last.
macro_rules! routines {
    ($scalar:ident: $($name:literal = $function:ident in $form:ident),*) => {&[$(Routine {
        name: $name,
        form: Form::$form,
        call: |call| {
            let [alpha, beta] = call.scalars.map(|z| sys::$scalar { x: z.re as _, y: z.im as _ });
            routines!(@$form $function call alpha beta)
        },
    }),*]};
    (@Single $($names:ident)*) => { routines!(@call $($names)* [] []) };
    (@Strided $($names:ident)*) => { routines!(@call $($names)* [batch_stride] [3]) };
    (@List $($names:ident)*) => { routines!(@call $($names)* [] [3]) };
    (@call $function:ident $call:ident $alpha:ident $beta:ident [$($stride:ident)?] [$($count:tt)?]) => {{
        let ([a, b, c], [m, n, k, _]) = (&$call.matrices, $call.sizes);
        // SAFETY: the pointer to this closure is `unsafe`, and its caller answers for the memory.
        unsafe {
            sys::$function(
                $call.handle, $call.ops[0], $call.ops[1], m, n, k, &$alpha,
                a.address as _, a.leading_dimension, $(a.$stride,)?
                b.address as _, b.leading_dimension, $(b.$stride,)?
                &$beta,
                c.address as _, c.leading_dimension, $(c.$stride,)?
                $($call.sizes[$count])?
            )
        }
    }};
}

impl Precision for f32 {
    const PLAIN: &'static [Routine] = routines!(float2:
        "cublasCgemm" = cublasCgemm_v2 in Single,
        "cublasCgemmStridedBatched" = cublasCgemmStridedBatched in Strided,
        "cublasCgemmBatched" = cublasCgemmBatched in List
    );
    const THREE_M: &'static [Routine] = routines!(float2:
        "cublasCgemm3m" = cublasCgemm3m in Single,
        "cublasCgemm3mStridedBatched" = cublasCgemm3mStridedBatched in Strided,
        "cublasCgemm3mBatched" = cublasCgemm3mBatched in List
    );
}

impl Precision for f64 {
    const PLAIN: &'static [Routine] = routines!(double2:
        "cublasZgemm" = cublasZgemm_v2 in Single,
        "cublasZgemmStridedBatched" = cublasZgemmStridedBatched in Strided,
        "cublasZgemmBatched" = cublasZgemmBatched in List
    );
    const THREE_M: &'static [Routine] = routines!(double2:
        "cublasZgemm3m" = cublasZgemm3m in Single
    );
}
