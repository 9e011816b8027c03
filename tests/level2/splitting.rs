//! Split sums: their bits, their workspace, and graphs.

use oxiblas::dense::gemv::{Plan, Tile};
use oxiblas::{AsStream, Buffer, Complex32, Device, Error, Gemv, Layout, Matrix, Result};
use oxiblas_suite::random::Random;
use oxiblas_suite::values::Values;
use oxiblas_suite::{narrow, same_bits};

use crate::crowding::crowded;
use crate::harness::{DEVICES, Path, Product, Storage, plan};

const SPLIT: Plan = plan(Tile::Paired, 4, 2, 9);
/// The parts of the two entries of a thread.
const PAIR_BYTES: usize = 2 * SPLIT.parts * size_of::<Complex32>();

#[test]
fn the_bits_depend_neither_on_the_run_nor_on_the_workspace_limit() -> Result<()> {
    // A device of its own, whose limit no other test meets.
    let device: &'static Device = Box::leak(Box::new(Device::auto()?));
    let (product, path) = (
        Product::random([7, 300, 3]),
        Path {
            device,
            plan: Some(SPLIT),
        },
    );
    product.check_on::<f32>(&[path], &[Storage::PLAIN])?;
    let first = product.run::<f32>(path, Storage::PLAIN)?;
    for pairs in [12, 11, 5, 1] {
        device.set_workspace_limit(pairs * PAIR_BYTES);
        let again = product.run::<f32>(path, Storage::PLAIN)?;
        assert!(
            same_bits(again.entries(), first.entries()),
            "room for {pairs}"
        );
    }
    Ok(())
}

#[test]
fn a_nearly_full_card_changes_no_bit() -> Result<()> {
    let (entries, one) = (Random::normals(1, 7 * 100), Complex32::ONE);
    let result = |device: &Device| {
        let a = Matrix::from_slice(device, &entries, 7, 100, Layout::ColMajor)?;
        let mut y = Buffer::zeros(device, 7)?;
        let gemv = Gemv::new(a.view(), a.as_slice().slice(..100)?);
        gemv.plan(SPLIT).run(one, one, &mut y)?;
        y.to_vec()
    };
    let (device, _taken) = crowded(7 * 101 * size_of::<Complex32>() + PAIR_BYTES)?;
    assert!(same_bits(&result(&device)?, &result(&Device::simulator())?));
    Ok(())
}

#[test]
fn too_little_workspace_is_an_error_before_anything_is_written() -> Result<()> {
    let (device, one) = (Device::auto()?, Complex32::ONE);
    device.set_workspace_limit(PAIR_BYTES - 1);
    let a = Matrix::from_slice(&device, &[one; 100], 1, 100, Layout::RowMajor)?;
    let mut y = Buffer::from_slice(&device, &[one])?;
    let outcome = Gemv::new(a.view(), a.as_slice())
        .plan(SPLIT)
        .run(one, one, &mut y);
    assert!(
        matches!(outcome, Err(Error::WorkspaceLimit { .. })),
        "{outcome:?}"
    );
    assert_eq!(y.to_vec()?, [one]);
    Ok(())
}

#[test]
fn a_graph_keeps_its_inputs_and_workspace() -> Result<()> {
    let (device, one) = (&DEVICES[0], Complex32::ONE);
    let entries: Vec<_> = Values::random([1, 200, 1], 1)
        .entries()
        .iter()
        .map(|&z| narrow(z))
        .collect();
    let a = Matrix::from_slice(device, &entries, 2, 100, Layout::ColMajor)?;
    let x = Buffer::from_slice(device, &entries[..100])?;
    let [mut direct, mut replayed] = [Buffer::zeros(device, 2)?, Buffer::zeros(device, 2)?];
    let gemv = Gemv::new(a.view(), &x).plan(SPLIT);
    let graph = device
        .as_stream()
        .capture(|s| gemv.on(s).run(one, one, &mut replayed))?;
    gemv.run(one, one, &mut direct)?;
    gemv.run(one, one, &mut direct)?;
    drop((a, x));
    graph.launch()?;
    graph.launch()?;
    assert!(same_bits(&replayed.to_vec()?, &direct.to_vec()?));
    Ok(())
}

#[test]
fn a_plan_out_of_range_is_brought_within_it() -> Result<()> {
    let plans = [
        plan(Tile::Short, 0, 0, 0),
        plan(Tile::Deep, usize::MAX, usize::MAX, usize::MAX),
        plan(Tile::Long, 100, 100, 2),
    ];
    let paths = plans.map(|plan| Path {
        device: &DEVICES[0],
        plan: Some(plan),
    });
    Product::random([5, 30, 2]).check_on::<f32>(&paths, &[Storage::PLAIN])
}
