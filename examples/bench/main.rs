//! Times oxiblas beside NVIDIA's libraries, in one process.
//!
//! ```text
//! cargo run --release --example bench -- [--json] [--cases FILE.csv [--group NAME]] [CASE...]
//! ```
//!
//! A case is an operation, its fields and its options: `cgemm:cn:4096x4096x512:batch=4:beta`.

mod case;
mod convert;
mod cublas;
mod cusparse;
mod data;
mod first_call;
mod fused;
mod gemm;
mod gemv;
mod her;
mod herk;
mod launch;
mod limits;
mod planar;
mod planar_vendor;
mod race;
mod report;
mod sparse;
mod sparse_matrices;
mod sweep;
mod vector;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use oxiblas::{Device, Real};
use serde::Deserialize;

use crate::case::Case;
use crate::cublas::Cublas;
use crate::limits::{Limits, Unit};
use crate::report::{Measurement, Report};

/// Times oxiblas beside NVIDIA's libraries.
#[derive(Parser)]
struct Arguments {
    /// Print one JSON object for each case.
    #[arg(long)]
    json: bool,
    /// Check each case and time one call of it, without the vendors: for sanitizers.
    #[arg(long)]
    once: bool,
    /// Run the cases of a file with the columns group, case and target_ratio.
    #[arg(long = "cases", value_name = "FILE.csv")]
    file: Option<PathBuf>,
    /// Run only this group of the file.
    #[arg(long, value_name = "NAME", requires = "file")]
    group: Option<String>,
    /// Run this many seeded random cases, of every operation.
    #[arg(long, value_name = "COUNT")]
    sweep: Option<usize>,
    /// The most entries of an operand in those.
    #[arg(long, value_name = "ENTRIES", default_value_t = 1 << 26, value_parser = clap::value_parser!(u32).range(1..))]
    largest: u32,
    /// Such as cgemm:cn:4096x4096x512[:batch=B][:list][:beta][:pad=P][:offset=E][:spread=S]
    /// [:native|modular][:portable][:explain][:tile=large|small|tiny][:engine=fma|mma|hopper]
    /// [:packed|short][:parts=P],
    /// or `launch` for the host's time a call, and `first` for that of a first call.
    /// cgemv:n:MxN, cher:l:N and cherk:ln:NxK take the options up to :spread.
    /// hplanar is like cgemm, with [:engine=mma|large|small|narrow|staged|direct|fma][:parts=P].
    /// convert:n:MxN:from=F:to=F takes forms
    /// such as f32 or f16planar. Sparse cases are like cbsrmm:stencil48:b3:n16:row or
    /// zbellmm:random32768x1024:b16:n16:col, with [:alone][:conj][:blocks=col].
    /// Vector operations are like caxpy:N or zdotc:NxK, with [:row][:mixed][:each][:alone].
    /// Users' kernels are mimo:N, beamformer:SIDExFRAMES, block_solver:SIDE, elementwise:N, and
    /// epilogue: before cgemm:MxNxK, zgemm:MxNxK, cherk:NxK, hplanar:MxNxK[:beta][:planes]
    /// [:power] or cbsrmm:MATRIX:bB:nN.
    #[arg(value_name = "CASE", required_unless_present_any = ["file", "sweep"])]
    cases: Vec<String>,
    /// Leave out the first cases, which an earlier process has run.
    #[arg(long, hide = true, default_value_t = 0, overrides_with = "skip")]
    skip: usize,
}

/// A case to run, as a row of the file gives it.
#[derive(Deserialize)]
struct Job {
    #[serde(default)]
    group: String,
    case: String,
    target_ratio: Option<f64>,
}

/// What every case is run with.
struct Bench {
    device: Device,
    /// Whether cases are only checked, and a single call timed.
    once: bool,
    /// `None` with `once`, on the simulator, or where the library is not installed.
    cublas: Option<Cublas>,
    /// `None` with `once` or on the simulator.
    limits: Option<Limits>,
}

impl Bench {
    fn new(device: Device) -> Result<Self> {
        Ok(Self {
            cublas: Cublas::open(&device)?,
            limits: Limits::measure(&device)?,
            once: false,
            device,
        })
    }

    fn once(device: Device) -> Self {
        Self {
            device,
            once: true,
            cublas: None,
            limits: None,
        }
    }

    /// The least time for moving `bytes` and for `fmas` real multiply-adds of `T` on `unit`.
    fn floor_us<T: Real>(&self, bytes: f64, fmas: f64, unit: Unit) -> Option<f64> {
        Some(self.limits.as_ref()?.floor_us::<T>(bytes, fmas, unit))
    }

    fn run(&self, name: &str) -> Result<Vec<Measurement>> {
        let case = Case::parse(name);
        if let Some(routine) = vector::Routine::named(case.operation) {
            return Ok(vec![vector::run(self, routine, case)?]);
        }
        if let Some(run) = fused::named(case.operation) {
            return Ok(vec![run(self, case)?]);
        }
        match case.operation {
            "cgemm" => Ok(vec![gemm::run::<f32>(self, case)?]),
            "zgemm" => Ok(vec![gemm::run::<f64>(self, case)?]),
            "cgemv" => Ok(vec![gemv::run::<f32>(self, case)?]),
            "zgemv" => Ok(vec![gemv::run::<f64>(self, case)?]),
            "cherk" => Ok(vec![herk::run::<f32>(self, case)?]),
            "zherk" => Ok(vec![herk::run::<f64>(self, case)?]),
            "cher" => Ok(vec![her::run::<f32>(self, case)?]),
            "zher" => Ok(vec![her::run::<f64>(self, case)?]),
            "hplanar" => Ok(vec![planar::run(self, case)?]),
            "convert" => Ok(vec![convert::run(self, case)?]),
            name if name.ends_with("bsrmm") || name.ends_with("bellmm") => {
                Ok(vec![sparse::run(self, case)?])
            }
            "first" => first_call::run(self, case),
            "launch" => launch::run(self, case),
            other => {
                bail!(
                    "no operation `{other}`: there are cgemm, zgemm, [cz]gemv, [cz]her, [cz]herk, hplanar, [sdcz]bsrmm, [sdcz]bellmm, vector operations such as caxpy, convert, first and launch"
                )
            }
        }
    }
}

fn read_jobs(file: &Path, group: Option<&str>) -> Result<Vec<Job>> {
    let rows = csv::Reader::from_path(file)?.into_deserialize();
    let mut jobs: Vec<Job> = rows.collect::<Result<_, _>>()?;
    if let Some(group) = group {
        jobs.retain(|job| job.group == group);
        ensure!(!jobs.is_empty(), "no case is in group `{group}`");
    }
    Ok(jobs)
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    let mut jobs = match &arguments.file {
        Some(file) => read_jobs(file, arguments.group.as_deref())
            .with_context(|| format!("reading {}", file.display()))?,
        None => Vec::new(),
    };
    let swept = sweep::cases(arguments.sweep.unwrap_or(0), arguments.largest as usize);
    jobs.extend(arguments.cases.into_iter().chain(swept).map(|case| Job {
        group: String::new(),
        case,
        target_ratio: None,
    }));

    let bench = match arguments.once {
        true => Bench::once(Device::auto()?),
        false => Bench::new(Device::auto()?)?,
    };
    let report = Report::start(&bench.device.card().name, arguments.json);
    let mut status = ExitCode::SUCCESS;
    for (index, job) in jobs.iter().enumerate().skip(arguments.skip) {
        match bench.run(&job.case) {
            Ok(results) => results
                .iter()
                .for_each(|m| report.measured(m, job.target_ratio)),
            Err(error) => {
                report.failed(&job.case, &error);
                status = ExitCode::FAILURE;
                // A bad access on a GPU ruins the context for the life of the process.
                if index + 1 < jobs.len() && bench.device.synchronize().is_err() {
                    Command::new(std::env::current_exe()?)
                        .args(std::env::args_os().skip(1))
                        .arg(format!("--skip={}", index + 1))
                        .status()?;
                    break;
                }
            }
        }
    }
    Ok(status)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_option_runs_and_gives_a_checked_result() -> Result<()> {
        let bench = Bench::new(Device::auto()?)?;
        for case in [
            "cgemm:nn:5x4x3:native",
            "zgemm:nn:5x4x70:modular:portable:explain",
            "cgemm:tn:5x4x3:batch=2:spread=2:tile=small",
            "cgemm:nc:5x4x3:batch=2:list:tile=small",
            "zgemm:ct:5x4x3:beta:pad=3:offset=1:engine=fma:tile=small",
            "zgemm:nc:5x4x3:batch=2:list:offset=1:beta:engine=mma:tile=small",
            "cgemv:n:5x4:beta:pad=2:offset=1",
            "zgemv:c:5x4:batch=3:list",
            "cher:l:5:batch=3:pad=1:offset=1",
            "zher:u:4:batch=2:list",
            "cherk:ln:5x4:beta:pad=1",
            "zherk:uc:5x70:batch=2:list:modular:beta",
            "hplanar:nc:5x4x3:batch=2:list:offset=1:beta",
            "hplanar:tn:8x8x80:engine=mma:parts=2",
            "caxpby:9x3:row:mixed:each:batch=2:list",
            "zdotc:100:pad=1:offset=1",
            "cnrm2:50x4",
            "cbsrmm:stencil3:b3:n4:row:beta:pad=1:offset=1",
            "zbellmm:random64x16:b8:n5:col",
            "sbsrmm:skewed2048x16:b2:n1:col",
            "dzbsrmm:stencil3:b2:n3:row:batch=2:conj",
            "cbsrmm:stencil3:b2:n3:col:batch=2:blocks=col:conj",
            "hbellmm:stencil3:b4:n8:row",
        ] {
            let error = bench.run(case)?[0].error.context("the result is checked")?;
            assert!(0.0 < error && error < 10.0, "{case}: {error}");
        }
        Ok(())
    }

    #[test]
    fn conversions_and_fusions_run_and_pass_their_check() -> Result<()> {
        let bench = Bench::new(Device::auto()?)?;
        for case in [
            "elementwise:1000",
            "epilogue:zgemm:5x4x3:batch=2",
            "epilogue:cherk:5x4",
            "epilogue:hplanar:8x8x8",
            "epilogue:hplanar:8x8x8:beta:planes",
            "epilogue:hplanar:8x8x8:power",
            "epilogue:cbsrmm:stencil3:b3:n4",
            "convert:n:5x4:from=f32:to=f16planar",
            "convert:c:5x4:from=bf16planar:to=f64:pad=1:offset=1:batch=2",
        ] {
            assert!(bench.run(case)?[0].vendor.is_some(), "{case}");
        }
        Ok(())
    }

    #[test]
    fn first_calls_run() -> Result<()> {
        let measured = Bench::new(Device::auto()?)?.run("first")?;
        assert!(measured.iter().any(|m| m.case == "first:gemm:modular"));
        Ok(())
    }

    #[test]
    fn the_cases_of_a_sweep_run_and_pass_their_check() -> Result<()> {
        let bench = Bench::once(Device::auto()?);
        for case in sweep::cases(30, 100)
            .iter()
            .filter(|case| !case.contains(":random"))
        {
            bench.run(case).context(case.clone())?;
        }
        Ok(())
    }

    #[test]
    fn a_bad_case_names_its_fault() -> Result<()> {
        let bench = Bench::new(Device::simulator())?;
        for (case, expected) in [
            ("ctrsv:n:4x4", "no operation `ctrsv`"),
            ("cher:x:4", "expected l or u"),
            ("cgemm:nx:4x4x4", "found `nx`"),
            ("cgemm:nn:4x4", "found `4x4`"),
            ("cgemm:nn:4x0x4", "positive sizes"),
            ("cgemm:nn:4x4x4:list", "needs a `batch`"),
            ("cgemm:nn:4x4x4:batch=-1", "`batch=-1`"),
            ("cgemm:nn:4x4x4:beta:beta", "repeated option `beta`"),
            ("cgemm:nn:4x4x4:tile=huge", "large, small"),
            ("zgemm:nn:99999999999x4x99999999999", "does not fit"),
            ("cbsrmm:stencil3:3:n4:row", "found `3`"),
            ("cbsrmm:random8x16:b2:n4:row", "more nonzeros"),
            ("launch", "needs a GPU"),
        ] {
            let error = bench.run(case).err().context(case)?;
            assert!(error.to_string().contains(expected), "{case}: {error}");
        }
        Ok(())
    }
}
