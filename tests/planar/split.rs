//! Small outputs with a long inner dimension, which is shared among threads, warps and blocks.

use oxiblas::planar::Output;
use oxiblas::{
    AsStream, Buffer, Complex, Complex32, Device, Error, Op, PlanarGemm, PlanarMut, Result, bf16,
    f16,
};
use oxiblas_suite::narrow;
use oxiblas_suite::operand::indices;
use oxiblas_suite::operand::planar::Plane;
use oxiblas_suite::random::{Random, samples};
use oxiblas_suite::values::{NAN, Values};

use crate::epilogues::check_labels;
use crate::harness::{Path, Product, Uploaded, assert_same_bits, device};
use crate::storage::{LAYOUTS, Storage};

/// Whether the default call ends in the kernel that adds parts.
fn is_split<C: Plane>(operands: &mut Uploaded<f16, C>, device: &Device) -> Result<bool>
where
    for<'c> PlanarMut<'c, C>: Into<Output<'c, f16, Complex32>>,
{
    let (a, b, mut c) = (
        operands.a.input()?,
        operands.b.input()?,
        operands.c.output()?,
    );
    let graph = device.as_stream().capture(|stream| {
        let gemm = PlanarGemm::new(a.view(), b.view()).on(stream);
        gemm.run(Complex::ONE, Complex::ZERO, c.view_mut())
    })?;
    let last = graph.launches().last();
    Ok(last.is_some_and(|launch| launch.kernel.name.starts_with("planar_total")))
}

fn check<C: Plane>(product: &Product, device: &Device, storage: Storage) -> Result<()>
where
    for<'c> PlanarMut<'c, C>: Into<Output<'c, f16, Complex32>>,
{
    let mut operands = product.upload::<f16, C>(device, storage)?;
    assert!(is_split(&mut operands, device)?, "{:?}", product.a.size);
    let found = product.result(Path::DEFAULT, &mut operands)?;
    for (z, reference) in found.iter().zip(product.references(&operands)) {
        // The bound on so long a sum would hide a lost term, so this is far tighter.
        let is_close = size_of::<C>() == 2 || reference.error_units(*z) < 16.0;
        let is_right = is_close && reference.admits_truncated(*z, C::ROUNDOFF);
        assert!(is_right, "{z} is not {}: {storage:?}", reference.value());
    }
    Ok(())
}

#[test]
fn random_long_products() -> Result<()> {
    let portable = Device::simulator_as(86);
    (0..samples(3) as u64).try_for_each(|seed| {
        let random = &mut Random::new(seed);
        let batches = 1 + random.index(2);
        let size = [
            1 + random.index(4),
            1 + random.index(4),
            60_000 + random.index(300),
        ];
        let storage = Storage::random(random);
        let (product, device) = (
            Product::random(size, batches),
            [device(), &portable][seed as usize % 2],
        );
        match seed % 3 {
            0 => check::<f16>(&product, device, storage),
            1 => check::<f32>(&product, device, storage),
            _ => check::<f32>(&product.plain(), device, storage),
        }
    })
}

/// Sums of small integers are exact in any order, so a term that is lost or taken twice shows.
#[test]
fn every_engine_takes_each_term_once() -> Result<()> {
    let across = Storage::ODD.with_ops(Op::R, Op::C);
    let along = Storage::ALIGNED.with_ops(Op::C, Op::N);
    for (size, batches, parts, storage) in [
        ([1, 2, 1100], 1, 1, along),
        ([20, 1, 1100], 1, 1, across),
        ([3, 5, 1100], 1, 18, across),
        ([66, 17, 131], 2, 2, along),
        ([3, 2, 193], 3, usize::MAX, across.listed()),
        ([3, 2, 70], 1, 0, along),
    ] {
        let mut product = Product::random(size, batches).plain();
        let rounded = |values: &Values| {
            values.map(|_, z| Complex::new((2.0 * z.re).round(), (2.0 * z.im).round()))
        };
        (product.a, product.b) = (rounded(&product.a), rounded(&product.b));
        let mut operands = product.upload::<f16, f32>(device(), storage)?;
        let expected = Vec::from_iter(
            product
                .references(&operands)
                .iter()
                .map(|sum| narrow::<f32>(sum.value())),
        );
        for path in Path::all() {
            let found = product.result(path.in_parts(parts), &mut operands)?;
            assert!(found == expected, "{size:?}: {path:?}");
        }
    }
    Ok(())
}

#[test]
fn the_limit_changes_no_bit() -> Result<()> {
    let (product, device) = (Product::random([34, 9, 256], 2), Device::auto()?);
    let mut operands = product.upload::<f16, f32>(&device, Storage::ALIGNED)?;
    for path in Path::all().into_iter().map(|path| path.in_parts(4)) {
        let mut within = |limit| {
            device.set_workspace_limit(limit);
            product.result(path, &mut operands)
        };
        assert_same_bits(&within(1 << 20)?, &within(5000)?, path);
        assert!(
            matches!(within(1000), Err(Error::WorkspaceLimit { .. })),
            "{path:?}"
        );
    }
    Ok(())
}

#[test]
fn an_alpha_of_zero_on_the_device_keeps_the_inputs_out() -> Result<()> {
    let mut product = Product::random([2, 3, 200], 1);
    product.a = Values::filled(product.a.size, NAN);
    let mut operands = product.upload::<f16, f32>(device(), Storage::ALIGNED)?;
    let alpha = Buffer::from_slice(device(), &[Complex32::ZERO])?;
    let found = product.result_of(&mut operands, |a, b, c| {
        PlanarGemm::new(a, b).parts(3).run(&alpha, Complex::ONE, c)
    })?;
    let old = indices(product.c.size).map(|index| operands.c.image.get(index));
    assert_eq!(found, Vec::from_iter(old));
    Ok(())
}

#[test]
fn an_epilogue_runs_once_for_each_entry() -> Result<()> {
    let device = Device::auto()?;
    let operands =
        Product::random([19, 3, 200], 2).upload::<bf16, f32>(&device, Storage::ALIGNED)?;
    let (a, b) = (operands.a.input()?, operands.b.input()?);
    device.set_workspace_limit(1000);
    (LAYOUTS.into_iter())
        .try_for_each(|layout| check_labels(Path::DEFAULT.in_parts(4), a.view(), b.view(), layout))
}

#[test]
fn short_sums_are_not_split() -> Result<()> {
    for (size, batches) in [([2, 2, 2000], 1), ([40, 40, 300], 2)] {
        let mut operands =
            Product::random(size, batches).upload::<f16, f32>(device(), Storage::ALIGNED)?;
        assert!(!is_split(&mut operands, device())?, "{size:?}");
    }
    Ok(())
}
