//! What would panic on the host: it touches nothing outside, ends, and is reported with its line.

use oxiblas::kernel::CheckKind;
use oxiblas::{
    Buffer, Device, Error, Grid, Layout, Matrix, MatrixMut, Result, gpu_kernel, gpu_module,
};

/// The kind, index and length of the device's pending fault, which must be on the line with `marker`.
fn fault(device: &Device, marker: &str) -> (CheckKind, u64, u64) {
    let Err(Error::Check {
        location,
        kind,
        index,
        length,
        ..
    }) = device.synchronize()
    else {
        panic!("no check failed")
    };
    assert_eq!(location.file, file!());
    let line = include_str!("checks.rs")
        .lines()
        .nth(location.line as usize - 1)
        .unwrap();
    assert!(
        line.ends_with(&format!("// {marker}")),
        "reported at `{line}`"
    );
    (kind, index, length)
}

#[gpu_module]
mod mistakes {
    pub enum Mistake {
        Read,
        Write,
        Nested,
        Local,
        Shared,
        Range,
        Backwards,
        Chunk,
        Atomic,
        Division,
        Overflow,
        Assertion,
        Search,
        Count,
    }
}
use mistakes::Mistake;

#[gpu_kernel(threads = 1, uses(mistakes))]
fn misbehave(mistake: Mistake, n: usize, data: &mut [i32], pairs: &[[i32; 2]]) {
    let tile: &mut [i32; 4] = shared::alloc();
    match mistake {
        Mistake::Read => data[0] = data[n],                        // read
        Mistake::Write => data[n] = 9,                             // write
        Mistake::Nested => data[0] = pairs[0][n],                  // nested
        Mistake::Local => data[0] = [5, 6, 7][n],                  // local
        Mistake::Shared => tile[n] = 1,                            // shared
        Mistake::Range => data[0] = data[1..n].len() as i32,       // range
        Mistake::Backwards => data[0] = data[n..2].len() as i32,   // backwards
        Mistake::Chunk => *data.chunk_mut(n) = [9; 3],             // chunk
        Mistake::Atomic => data[0] = atomic::add(&mut data[n], 9), // atomic
        Mistake::Division => data[0] /= n as i32,                  // division
        Mistake::Overflow => data[0] = 1 + i32::MIN % n as i32,    // overflow
        Mistake::Assertion => {
            assert_eq!(n, 3); // assertion
            data[0] = 9;
        }
        Mistake::Search => {
            let mut i = 0;
            loop {
                let found = data[i.min(n)]; // search
                if found == 7 {
                    break;
                }
                i += 1;
            }
        }
        Mistake::Count => {
            let count = data[n] as usize - 1; // count
            for _ in 0..count {
                data[0] = 0;
            }
        }
    }
}

#[test]
fn each_mistake_is_contained_and_reported() -> Result<()> {
    use CheckKind::*;
    let device = Device::auto()?;
    let pairs = Buffer::from_slice(&device, &[[1, 2], [3, 4]])?;
    let huge = usize::MAX / 4 + 1;
    for (mistake, n, first, expected) in [
        (Mistake::Read, 4, 0, (Index, 4, 4)),
        (Mistake::Write, 4, 1, (Index, 4, 4)),
        (Mistake::Write, huge, 1, (Index, huge as u64, 4)),
        (Mistake::Nested, 2, 0, (Index, 2, 2)),
        (Mistake::Local, 3, 0, (Index, 3, 3)),
        (Mistake::Shared, 1 << 32, 1, (Index, 1 << 32, 4)),
        (Mistake::Range, 5, 0, (Range, 5, 4)),
        (Mistake::Backwards, 3, 0, (Range, 3, 2)),
        (Mistake::Chunk, 1, 1, (Index, 1, 1)),
        (Mistake::Atomic, 5, 0, (Index, 5, 4)),
        (Mistake::Division, 0, 1, (Division, 0, 0)),
        (Mistake::Overflow, usize::MAX, 1, (Division, 0, 0)),
        (Mistake::Assertion, 4, 1, (Assertion, 0, 0)),
        (Mistake::Search, 4, 1, (Index, 4, 4)),
        (Mistake::Count, 4, 0, (Index, 4, 4)),
    ] {
        let mut data = Buffer::from_slice(&device, &[1; 8])?;
        misbehave::launch(
            &device,
            Grid::blocks(1),
            mistake,
            n,
            data.slice_mut(..4)?,
            &pairs,
        )?;
        assert_eq!(
            fault(&device, &format!("{mistake:?}").to_lowercase()),
            expected,
            "{mistake:?}"
        );
        assert_eq!(data.to_vec()?, [first, 1, 1, 1, 1, 1, 1, 1], "{mistake:?}");
    }
    Ok(())
}

#[gpu_kernel(threads = 1)]
fn poke(matrix: MatrixMut<f32>, [row, col, batch]: [usize; 3]) {
    let chosen = matrix.batch(batch); // batch
    chosen[(row, col)] = 1.0; // entry
}

#[test]
fn views_check_each_axis() -> Result<()> {
    let device = Device::auto()?;
    let mut matrix = Matrix::zeros(&device, 4, 4, Layout::ColMajor)?;
    for (position, marker, index, length) in [
        ([2, 0, 0], "entry", 2, 2),
        ([0, 3, 0], "entry", 3, 3),
        ([0, 0, 1], "batch", 1, 1),
    ] {
        poke::launch(
            &device,
            Grid::blocks(1),
            matrix.view_mut().submatrix(..2, ..3)?,
            position,
        )?;
        assert_eq!(fault(&device, marker), (CheckKind::Index, index, length));
    }
    assert_eq!(matrix.to_vec()?, [0.0; 16]);
    Ok(())
}

#[gpu_kernel(threads = 32)]
fn carry_on(values: &mut [u32]) {
    let own = contained(|| {
        assert!(thread::x() != 3); // lane
        1
    });
    values[thread::x()] = warp::sum(own);
}

#[test]
fn a_contained_failure_leaves_its_warp_whole() -> Result<()> {
    let device = Device::auto()?;
    let mut values = Buffer::zeros(&device, 32)?;
    carry_on::launch(&device, Grid::blocks(1), &mut values)?;
    assert_eq!(fault(&device, "lane").0, CheckKind::Assertion);
    assert_eq!(values.to_vec()?, [31; 32]);
    Ok(())
}

#[gpu_kernel]
fn repeats(values: &[u32], flags: &mut [u8]) {
    let i = thread::global_x();
    if i < values.len() {
        flags[i] = (i > 0 && values[i - 1] == values[i]) as u8;
    }
}

#[test]
fn a_short_circuit_keeps_an_index_from_being_checked() -> Result<()> {
    let device = Device::auto()?;
    let mut flags = Buffer::from_slice(&device, &[9; 3])?;
    repeats::launch(
        &device,
        Grid::covering(3),
        &Buffer::from_slice(&device, &[5, 5, 7])?,
        &mut flags,
    )?;
    assert_eq!(flags.to_vec()?, [0, 1, 0]);
    Ok(())
}
