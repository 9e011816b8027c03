//! Shuffles, votes, atomics, shared memory, reductions and tensor cores.

use oxiblas::{Buffer, Complex64, Device, Grid, Result, gpu_kernel};
use oxiblas_suite::random::Random;
use oxiblas_suite::reference::Reference;

use crate::both::poisoned;

#[gpu_kernel(threads = [16, 4])]
fn exchange(values: &[Complex64], moved: &mut [[Complex64; 4]], votes: &mut [[u32; 5]]) {
    let i = thread::index();
    let value = values[i];
    moved[i] = [
        warp::shuffle(value, 7 * warp::lane()),
        warp::shuffle_xor(value, 5),
        warp::shuffle_down(value, 3),
        warp::shuffle_up(value, 2),
    ];
    let flags = [
        warp::any(i == 40),
        warp::all(i != 3),
        block::any(i == 40),
        block::all(i != 3),
    ];
    let [a, b, c, d] = flags.map(|flag| flag as u32);
    votes[i] = [warp::ballot(value.re > 0.0), a, b, c, d];
}

#[test]
fn lanes_exchange_values_and_votes() -> Result<()> {
    let (device, mut random) = (Device::auto()?, Random::new(3));
    let values: Vec<Complex64> = (0..64).map(|_| random.normal()).collect();
    let (mut moved, mut votes) = (poisoned(&device, 64)?, poisoned(&device, 64)?);
    exchange::launch(
        &device,
        Grid::blocks(1),
        &Buffer::from_slice(&device, &values)?,
        &mut moved,
        &mut votes,
    )?;
    for (i, (moved, votes)) in moved.to_vec()?.into_iter().zip(votes.to_vec()?).enumerate() {
        let (warp, lane) = (&values[i / 32 * 32..][..32], i % 32);
        let sources = [
            7 * lane % 32,
            lane ^ 5,
            if lane < 29 { lane + 3 } else { lane },
            if lane < 2 { lane } else { lane - 2 },
        ];
        assert_eq!(moved, sources.map(|source| warp[source]));
        let ballot = warp
            .iter()
            .rev()
            .fold(0, |bits, value| bits << 1 | u32::from(value.re > 0.0));
        assert_eq!(votes, [ballot, (i >= 32).into(), (i >= 32).into(), 1, 0]);
    }
    Ok(())
}

#[gpu_kernel(I = [i32, u32, i64, u64], threads = 96)]
fn tally<I>(values: &[I], results: &mut [I], sum: &mut [f64]) {
    let local: &mut I = shared::alloc();
    if thread::x() == 0 {
        *local = 0;
    }
    block::sync();
    let value = values[thread::global_x()];
    atomic::add_relaxed(local, value);
    atomic::min(&mut results[1], value);
    atomic::max(&mut results[2], value);
    atomic::and(&mut results[3], value | 0x50);
    atomic::or(&mut results[4], value & 0x0f);
    atomic::xor(&mut results[5], value);
    atomic::add(&mut sum[0], (value % 100) as f64);
    let displaced = atomic::swap(&mut results[6], value);
    atomic::add(&mut results[7], displaced);
    if atomic::compare_exchange(&mut results[8], 0, 77) == 0 {
        atomic::add(&mut results[9], 1);
    }
    block::sync();
    if thread::x() == 0 {
        atomic::add(&mut results[0], *local);
    }
}

macro_rules! atomics {
    ($($name:ident: $ty:ty),*) => {$(
        #[test]
        fn $name() -> Result<()> {
            let device = Device::auto()?;
            let values: Vec<$ty> = crate::both::inputs::<$ty, 1>().concat()[..96 * 20].to_vec();
            let mut results = Buffer::from_slice(&device, &[0, <$ty>::MAX, <$ty>::MIN, !0, 0, 0, 0, 0, 0, 0])?;
            let (mut sum, uploaded) = (Buffer::zeros(&device, 1)?, Buffer::from_slice(&device, &values)?);
            tally::variant::<$ty>()?.launch(&device, Grid::blocks(20), &uploaded, &mut results, &mut sum)?;
            let fold = |combine: fn($ty, $ty) -> $ty| values.iter().copied().reduce(combine).unwrap();
            let (found, total) = (results.to_vec()?, fold(<$ty>::wrapping_add));
            let bits = [fold(|a, b| a & b) | 0x50, fold(|a, b| a | b) & 0x0f, fold(|a, b| a ^ b)];
            assert_eq!(found[..6], [total, fold(Ord::min), fold(Ord::max), bits[0], bits[1], bits[2]]);
            assert_eq!([found[6].wrapping_add(found[7]), found[8], found[9]], [total, 77, 1]);
            assert_eq!(sum.to_vec()?, [values.iter().map(|value| (value % 100) as f64).sum::<f64>()]);
            Ok(())
        }
    )*};
}
atomics!(atomics_on_i32: i32, atomics_on_u32: u32, atomics_on_i64: i64, atomics_on_u64: u64);

#[gpu_kernel(BLOCK = [32, 96, 1024], threads = BLOCK)]
fn dot<const BLOCK: usize>(
    x: &[Complex64],
    y: &[Complex64],
    partials: &mut [Complex64],
    counter: &mut [u32],
    total: &mut [Complex64],
) {
    let mut sum = Complex::ZERO;
    for i in (thread::global_x()..x.len()).step_by(grid::threads_x()) {
        sum += x[i] * y[i];
    }
    grid::sum(sum, partials, &mut counter[0], |sum| total[0] = sum);
}

#[test]
fn a_grid_wide_sum_is_accurate_and_repeats_its_bits() -> Result<()> {
    let (device, mut random) = (Device::auto()?, Random::new(4));
    let terms: Vec<_> = (0..20_001)
        .map(|_| (random.normal(), random.normal()))
        .collect();
    let (x, y): (Vec<_>, Vec<_>) = terms.iter().copied().unzip();
    let (x, y) = (
        Buffer::from_slice(&device, &x)?,
        Buffer::from_slice(&device, &y)?,
    );
    let reference = Reference::new(
        Complex64::ONE,
        terms.into_iter(),
        Complex64::ZERO,
        Complex64::ZERO,
    );
    let mut counter = Buffer::zeros(&device, 1)?;
    for (block, blocks) in [(32, 1), (32, 300), (96, 17), (1024, 3)] {
        let mut totals = Vec::new();
        for _ in 0..5 {
            let (mut partials, mut total) = (poisoned(&device, blocks)?, poisoned(&device, 1)?);
            dot::variant(block)?.launch(
                &device,
                Grid::blocks(blocks),
                &x,
                &y,
                &mut partials,
                &mut counter,
                &mut total,
            )?;
            totals.extend(total.to_vec()?);
        }
        assert!(reference.admits(totals[0]), "{block} × {blocks}");
        assert_eq!(totals, [totals[0]; 5]);
    }
    Ok(())
}

#[gpu_kernel(threads = [32, 8])]
fn transpose(from: &[u16], to: &mut [u16], rows: usize, cols: usize) {
    let tile: &mut [[u16; 33]; 32] = shared::alloc();
    let (top, left) = (32 * block::y(), 32 * block::x());
    for y in (thread::y()..32).step_by(8) {
        if top + y < rows && left + thread::x() < cols {
            tile[y][thread::x()] = from[(top + y) * cols + left + thread::x()];
        }
    }
    block::sync();
    for y in (thread::y()..32).step_by(8) {
        if left + y < cols && top + thread::x() < rows {
            to[(left + y) * rows + top + thread::x()] = tile[thread::x()][y];
        }
    }
}

#[test]
fn a_tile_passes_through_shared_memory() -> Result<()> {
    let (device, rows, cols) = (Device::auto()?, 45, 70);
    let from: Vec<u16> = (0..rows * cols).map(|i| i as u16).collect();
    let mut to = poisoned(&device, from.len())?;
    transpose::launch(
        &device,
        Grid::blocks([3, 2]),
        &Buffer::from_slice(&device, &from)?,
        &mut to,
        rows,
        cols,
    )?;
    let expected: Vec<u16> = (0..rows * cols)
        .map(|i| from[i % rows * cols + i / rows])
        .collect();
    assert_eq!(to.to_vec()?, expected);
    Ok(())
}

#[gpu_kernel(M = [8, 16], K = [4, 8, 16], only = M == 16 || K == 4, threads = 32)]
fn fragments<const M: usize, const K: usize>(
    a: &[[f64; 16]],
    b: &[[f64; 16]],
    c: &mut [[f64; 16]],
) {
    let (g, t) = (warp::lane() / 4, warp::lane() % 4);
    let left = array::from_fn(|i| a[g + 8 * (i % (M / 8))][t + 4 * (i / (M / 8))]);
    let right = array::from_fn(|i| b[t + 4 * i][g]);
    let sum = |i: usize| &mut c[g + 8 * (i / 2)][2 * t + i % 2];
    // SAFETY: the block is one warp, and none of it branches.
    let sums = unsafe { mma::real::<M, K>(left, right, array::from_fn(|i| *sum(i))) };
    for (i, value) in sums.iter().enumerate() {
        *sum(i) = *value;
    }
}

#[test]
fn tensor_cores_follow_the_documented_fragments() -> Result<()> {
    let (device, mut random) = (Device::auto()?, Random::new(5));
    let [a, b, c] =
        [(); 3].map(|()| [(); 16].map(|()| [(); 16].map(|()| random.index(2001) as f64 - 1000.0)));
    let shapes = [(8, 4), (16, 4), (16, 8), (16, 16)];
    for (m, k) in shapes
        .into_iter()
        .filter(|&(m, _)| m == 8 || device.card().sm >= 90)
    {
        let [left, right, mut sums] = [
            Buffer::from_slice(&device, &a)?,
            Buffer::from_slice(&device, &b)?,
            Buffer::from_slice(&device, &c)?,
        ];
        fragments::variant(m, k)?.launch(&device, Grid::blocks(1), &left, &right, &mut sums)?;
        let mut expected = c;
        for (row, col) in (0..m).flat_map(|row| (0..8).map(move |col| (row, col))) {
            expected[row][col] += (0..k).map(|i| a[row][i] * b[i][col]).sum::<f64>();
        }
        assert_eq!(sums.to_vec()?, expected, "{m} × {k}");
    }
    Ok(())
}

/// Composes the maps x ↦ a·x + b, which do not commute.
#[gpu_kernel(threads = 96)]
fn scans(maps: &[[u32; 2]], results: &mut [[u32; 7]]) {
    let map = maps[thread::x()];
    let then = |[a, b]: [u32; 2], [c, d]: [u32; 2]| [c * a, c * b + d];
    let ([a, b], [c, d]) = (warp::scan(map, then), block::scan(map, then));
    let sums = (warp::prefix_sum(map[1]), block::prefix_sum(map[1]));
    results[thread::x()] = [a, b, c, d, sums.0, sums.1, warp::sum_within::<4, _>(map[1])];
}

#[test]
fn scans_keep_the_order_of_the_threads() -> Result<()> {
    let device = Device::auto()?;
    let mut random = oxiblas_suite::random::Random::new(5);
    let maps: Vec<_> = (0..96)
        .map(|_| [1, 0].map(|odd| random.index(1 << 20) as u32 | odd))
        .collect();
    let mut results = crate::both::poisoned(&device, maps.len())?;
    scans::launch(
        &device,
        Grid::blocks(1),
        &Buffer::from_slice(&device, &maps)?,
        &mut results,
    )?;
    let compose = |maps: &[[u32; 2]]| {
        maps.iter().fold([1u32, 0], |[a, b], &[c, d]| {
            [c.wrapping_mul(a), c.wrapping_mul(b).wrapping_add(d)]
        })
    };
    let sum = |maps: &[[u32; 2]]| maps.iter().map(|map| map[1]).sum();
    for (i, found) in results.to_vec()?.into_iter().enumerate() {
        let (warp, block) = (&maps[i / 32 * 32..=i], &maps[..=i]);
        let ([a, b], [c, d]) = (compose(warp), compose(block));
        assert_eq!(
            found,
            [
                a,
                b,
                c,
                d,
                sum(warp),
                sum(block),
                sum(&maps[i / 4 * 4..][..4])
            ]
        );
    }
    Ok(())
}

#[gpu_kernel(threads = 64)]
fn scatter(cells: &mut [oxiblas::Complex32]) {
    let i = thread::x();
    atomic::add_complex(&mut cells[i % 2], Complex::new(1.0, i as f32));
}

#[test]
fn complex_numbers_are_added_atomically() -> Result<()> {
    let device = Device::auto()?;
    let mut cells = Buffer::zeros(&device, 2)?;
    scatter::launch(&device, Grid::blocks(2), &mut cells)?;
    let expected = [1984.0, 2048.0].map(|im| oxiblas::Complex32::new(64.0, im));
    assert_eq!(cells.to_vec()?, expected);
    Ok(())
}
