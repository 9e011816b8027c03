//! The forms of `ldmatrix` and `mma.sync` that the main loop does not use.

use oxiblas::dsl::fragment;
use oxiblas::{Buffer, Grid, Result, gpu_kernel};
use oxiblas_suite::random::Random;

use crate::harness::device;

/// Each element of the matrices is its own position.
#[gpu_kernel(COUNT = [1, 2, 4], threads = 32)]
fn load<const COUNT: usize>(transposed: bool, words: &mut [u32]) {
    let rows: &mut [[u16; 8]; 32] = shared::alloc();
    rows[warp::lane()] = array::from_fn(|col| (8 * warp::lane() + col) as u16);
    warp::sync();
    let row = rows[warp::lane()].as_ptr();
    // SAFETY: the whole warp is here, and each row has 16 aligned bytes.
    let matrices = unsafe {
        match transposed {
            true => mma::load_transposed::<u16, COUNT>(row),
            false => mma::load::<u16, COUNT>(row),
        }
    };
    for matrix in 0..COUNT {
        words[32 * matrix + warp::lane()] = matrices[matrix].bits;
    }
}

#[test]
fn matrices_load_as_documented() -> Result<()> {
    for (count, transposed) in [1, 2, 4]
        .into_iter()
        .flat_map(|count| [(count, false), (count, true)])
    {
        let mut words = Buffer::from_slice(device(), &vec![u32::MAX; 32 * count])?;
        load::variant(count)?.launch(device(), Grid::blocks(1), transposed, &mut words)?;
        for (index, word) in (0..).zip(words.to_vec()?) {
            let (matrix, g, t) = (index / 32, index % 32 / 4, index % 4);
            let at = |col: u32| 64 * matrix + if transposed { 8 * col + g } else { 8 * g + col };
            assert_eq!(
                word,
                at(2 * t) | at(2 * t + 1) << 16,
                "{count} matrices, word {index}"
            );
        }
    }
    Ok(())
}

#[gpu_kernel(threads = 32, uses(fragment))]
fn bytes(a: &[[i8; 16]], b: &[[i8; 8]], c: &mut [[i32; 8]]) {
    let a = Left::<Mma<i8, 16, 16>, 16>::from_fn(|row, k| a[row][k]);
    let b = Right::<Mma<i8, 16, 16>, 8>::from_fn(|k, col| b[k][col]);
    // SAFETY: the whole warp is here.
    let sums = unsafe { multiply_add(a, b, Sums::zero()) };
    sums.for_each(|row, col, sum| c[row][col] = sum);
}

#[test]
fn sixteen_terms_of_bytes() -> Result<()> {
    let mut random = Random::new(6);
    let a = [[(); 16]; 16].map(|row| row.map(|()| random.index(256) as i8));
    let b = [[(); 8]; 16].map(|row| row.map(|()| random.index(256) as i8));
    let mut c = Buffer::from_slice(device(), &[[i32::MIN; 8]; 16])?;
    let (on_device_a, on_device_b) = (
        Buffer::from_slice(device(), &a)?,
        Buffer::from_slice(device(), &b)?,
    );
    bytes::launch(
        device(),
        Grid::blocks(1),
        &on_device_a,
        &on_device_b,
        &mut c,
    )?;
    let entry = |row: [i8; 16], col: usize| {
        (0..16)
            .map(|k| i32::from(row[k]) * i32::from(b[k][col]))
            .sum::<i32>()
    };
    assert_eq!(
        c.to_vec()?,
        a.map(|row| std::array::from_fn(|col| entry(row, col)))
    );
    Ok(())
}
