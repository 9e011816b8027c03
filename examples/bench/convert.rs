//! `convert:OP:MxN:from=FORM:to=FORM`, beside a copy that moves as many bytes.
//!
//! A form is `f16`, `bf16`, `f32` or `f64`, interleaved, or with `planar` after it.

use anyhow::{Context, Result, bail, ensure};
use oxiblas::planar::{self, ComplexMut, ComplexRef, Part};
use oxiblas::{
    AsStream, Buffer, Complex, Device, MatrixMut, MatrixRef, Op, PlanarMut, PlanarRef, Shape, bf16,
    f16,
};
use oxiblas_suite::operand::{Batching, Image, Operand, Placement};
use oxiblas_suite::random::Random;

use crate::case::{Case, Options};
use crate::limits::Unit;
use crate::race::Rival;
use crate::report::Measurement;
use crate::{Bench, data};

/// Two roundings to the narrowest types, relative and near zero.
const TOLERANCE: [f32; 2] = [1.0 / 128.0, 1e-7];

/// Calls `$body` with `$T` as the type that `$name` starts with.
macro_rules! with_part {
    ($name:expr, $T:ident => $body:expr) => { with_part!($name, $T => $body; f16 bf16 f32 f64) };
    ($name:expr, $T:ident => $body:expr; $($part:ident)*) => {
        match $name.strip_suffix("planar").unwrap_or($name) {
            $(stringify!($part) => { type $T = $part; $body })*
            other => bail!("no type `{other}`: there are f16, bf16, f32 and f64"),
        }
    };
}

pub fn run(bench: &Bench, mut case: Case<'_>) -> Result<Measurement> {
    let ([op], sizes) = (case.ops()?, case.sizes()?);
    let mut form = |name| {
        case.value::<String>(name)?
            .with_context(|| format!("`{name}=` is missing"))
    };
    let (from, to) = (form("from")?, form("to")?);
    let options = case.options()?;
    case.finish()?;
    ensure!(
        options.placement.batching != Batching::List,
        "convert takes no `list`"
    );
    let is_planar = [&from, &to].map(|form| form.ends_with("planar"));
    with_part!(&from, S => with_part!(&to, D => measure::<S, D>(bench, case.name, &options, op, sizes, is_planar)))
}

/// A batch in either form.
enum Stored<T: Part> {
    Interleaved(Buffer<Complex<T>>),
    Planar([Buffer<T>; 2]),
}

struct Batch<T: Part> {
    stored: Stored<T>,
    shape: Shape,
    before: usize,
}

impl<T: Part> Batch<T> {
    /// Laid out as `image` is.
    fn like(device: &Device, image: &Image<f32>, before: usize, is_planar: bool) -> Result<Self> {
        let len = image.memory_len();
        let stored = match is_planar {
            true => Stored::Planar([Buffer::zeros(device, len)?, Buffer::zeros(device, len)?]),
            false => Stored::Interleaved(Buffer::zeros(device, len)?),
        };
        Ok(Self {
            stored,
            shape: image.stored_shape(),
            before,
        })
    }

    fn view(&self, op: Op) -> Result<ComplexRef<'_, T>> {
        let Self { shape, before, .. } = *self;
        Ok(match &self.stored {
            Stored::Interleaved(entries) => MatrixRef::new(entries.slice(before..)?, shape)?
                .apply(op)
                .into(),
            Stored::Planar(planes) => {
                let [re, im] = planes
                    .each_ref()
                    .map(|plane| MatrixRef::new(plane.slice(before..)?, shape));
                PlanarRef::new(re?, im?)?.apply(op).into()
            }
        })
    }

    fn view_mut(&mut self) -> Result<ComplexMut<'_, T>> {
        let Self { shape, before, .. } = *self;
        Ok(match &mut self.stored {
            Stored::Interleaved(entries) => {
                MatrixMut::new(entries.slice_mut(before..)?, shape)?.into()
            }
            Stored::Planar(planes) => {
                let [re, im] = planes
                    .each_mut()
                    .map(|plane| MatrixMut::new(plane.slice_mut(before..)?, shape));
                PlanarMut::new(re?, im?)?.into()
            }
        })
    }
}

fn measure<S: Part, D: Part>(
    bench: &Bench,
    name: &str,
    options: &Options,
    op: Op,
    [rows, cols]: [usize; 2],
    is_planar: [bool; 2],
) -> Result<Measurement> {
    let (device, before) = (&bench.device, options.placement.before);
    let size = [rows, cols, options.batch.unwrap_or(1)];
    let original = data::operand::<f32>(device, options, size, op, 1)?;
    let placement = Placement {
        op: Op::N,
        ..options.placement
    };
    let mut result = Operand::new(device, Image::new(size, placement, Complex::from(f32::NAN)))?;
    let mut from = Batch::<S>::like(device, &original.image, before, is_planar[0])?;
    let mut to = Batch::<D>::like(device, &result.image, before, is_planar[1])?;

    // Each operation undoes itself.
    planar::convert(device, original.input()?.view().apply(op), from.view_mut()?)?;
    let ours = |to: &mut Batch<D>| Ok(planar::convert(device, from.view(op)?, to.view_mut()?)?);
    ours(&mut to)?;
    planar::convert(device, to.view(Op::N)?, result.output()?.view_mut())?;
    let mut random = Random::new(0);
    for index in (0..200)
        .map(|_| size.map(|len| random.index(len)))
        .chain([size.map(|len| len - 1)])
    {
        let (found, expected) = (result.download_entry(index)?, original.image.get(index));
        let close = (found - expected).norm() <= TOLERANCE[0] * expected.norm() + TOLERANCE[1];
        ensure!(
            close,
            "wrong result: entry {index:?} is {found}, but should be {expected}"
        );
    }

    let bytes =
        size.iter().product::<usize>() * (size_of::<Complex<S>>() + size_of::<Complex<D>>());
    let (source, mut copy) = (
        Buffer::<u8>::zeros(device, bytes / 2)?,
        Buffer::zeros(device, bytes / 2)?,
    );
    let theirs = || Ok(device.as_stream().copy(&source, &mut copy)?);
    Ok(Measurement {
        floor_us: bench.floor_us::<f32>(bytes as f64, 0.0, Unit::Fma),
        ..bench.race(name, || ours(&mut to), vec![Rival::new("copy", theirs)])?
    })
}
