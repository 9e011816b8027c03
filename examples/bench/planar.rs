//! `hplanar:OPS:MxNxK`: planar `f16` inputs, and a planar `f32` output.

use anyhow::{Context, Result};
use oxiblas::planar::Engine;
use oxiblas::{Complex64, Op, PlanarGemm, f16};
use oxiblas_suite::narrow;
use oxiblas_suite::operand::planar::{PlanarOperand, PlanarOutput};
use oxiblas_suite::reference::Reference;

use crate::Bench;
use crate::case::Case;
use crate::data::{self, Sample};
use crate::limits::Unit;
use crate::planar_vendor::{Product, routines};
use crate::race::Rival;
use crate::report::Measurement;

const ENGINES: [(&str, Engine); 7] = [
    ("mma", Engine::Mma),
    ("large", Engine::WgmmaLarge),
    ("small", Engine::WgmmaSmall),
    ("narrow", Engine::WgmmaNarrow),
    ("staged", Engine::MmaStaged),
    ("direct", Engine::MmaDirect),
    ("fma", Engine::Fma),
];

pub fn run(bench: &Bench, mut case: Case<'_>) -> Result<Measurement> {
    let device = &bench.device;
    let ops: [Op; 2] = case.ops()?;
    let [m, n, k] = case.sizes()?;
    let engine = case.choice("engine", &ENGINES)?;
    let parts = case.value("parts")?;
    let options = case.options()?;
    case.finish()?;

    let batches = options.batch.unwrap_or(1);
    let image =
        |rows, cols, op, seed| data::image(device, &options, [rows, cols, batches], op, seed);
    let a = PlanarOperand::<f16>::new(device, image(m, k, ops[0], 1)?)?;
    let b = PlanarOperand::<f16>::new(device, image(k, n, ops[1], 2)?)?;
    let mut c = PlanarOperand::<f32>::new(device, image(m, n, Op::N, 3)?)?;
    let check = |c: &PlanarOperand<f32>, [alpha, beta]: [Complex64; 2]| {
        let sample = Sample::new([m, n, batches], k, |[i, j, batch]| {
            let pair = |l| (a.get([i, l, batch]), b.get([l, j, batch]));
            Reference::in_parallel(alpha, k, pair, beta, c.get([i, j, batch]))
        });
        sample.check_entries(
            |index| c.download_entry(index),
            |entry, z| entry.admits_truncated(z, 0.0),
        )
    };

    let (a_in, b_in) = (a.input()?, b.input()?);
    let gemm = PlanarGemm::new(a_in.view(), b_in.view());
    let gemm = engine.map_or(gemm, |engine| gemm.engine(engine));
    let gemm = parts.map_or(gemm, |parts| gemm.parts(parts));
    let (alpha, beta) = (narrow::<f32>(options.alpha), narrow::<f32>(options.beta));
    let ours = |c: &mut PlanarOutput<'_, f32>| gemm.run(alpha, beta, c.view_mut());
    ours(&mut c.output()?)?;
    let error = check(&c, [options.alpha, options.beta])?;

    let mut rivals = Vec::new();
    if let Some(cublas) = &bench.cublas {
        let product = Product::new(device, &options, ops, [m, n, k], (&a, &b, &c))?;
        for mut routine in routines(device, cublas, product)? {
            c.restore()?;
            match (routine.call)() {
                Err(refusal) => eprintln!("left out: {}: {refusal:#}", routine.name),
                Ok(()) => {
                    check(&c, routine.scalars).context(routine.name)?;
                    rivals.push(Rival::new(routine.name, routine.call));
                }
            }
        }
    }

    let mut output = c.output()?;
    let [m, n, k, batches] = [m, n, k, batches].map(|size| size as f64);
    let bytes = (4.0 * (m * k + k * n) + 8.0 * options.output_passes() * m * n) * batches;
    Ok(Measurement {
        floor_us: bench.floor_us::<f32>(bytes, 4.0 * m * n * k * batches, Unit::HalfTensor),
        error: Some(error),
        ..bench.race(case.name, || Ok(ours(&mut output)?), rivals)?
    })
}
