//! Users' epilogues on a triangle.

use oxiblas::{Buffer, Complex, Complex32, Layout, MatrixMut, Result, Shape, Uplo, gpu_epilogue};
use oxiblas_suite::operand::{Operand, indices};
use oxiblas_suite::reference::Reference;
use oxiblas_suite::values::{GUARDED, NAN, Values};

use crate::harness::{Route, TRIANGLES, Update, by_device, device};

/// Writes the product and its position, and counts its calls.
#[gpu_epilogue]
fn labelled(entry: Entry<Complex32, [f32; 4]>, calls: &mut [u32]) -> [f32; 4] {
    atomic::add_relaxed(&mut calls[0], 1);
    [
        entry.product.re,
        entry.product.im,
        entry.row as f32,
        entry.col as f32,
    ]
}

#[test]
fn it_runs_once_for_each_entry_of_the_triangle() -> Result<()> {
    check_calls(&Values::random([37, 20, 2], 1), &Route::all::<f32>())
}

/// The modular path refuses the last row of squares, whose imaginary parts are too small for it.
#[test]
fn it_runs_once_where_two_kernels_share_the_triangle() -> Result<()> {
    let mut update = Update::random(Uplo::Upper, [130, 64, 1], [1.0, 0.0]);
    update.a = update.a.map(|[row, ..], z| match row {
        129 => Complex::new(z.re, 1e-20 * z.im),
        _ => z,
    });
    let routes = &Route::MODULAR[by_device(1, 0)..];
    let (_, outcome) = update.run::<f32>(device(), routes[0])?;
    assert!(0 < outcome.refused && outcome.refused < outcome.squares);
    check_calls(&update.a, routes)
}

/// Requires one call for each entry of either triangle of A·Aᴴ, with its product and position.
fn check_calls(a: &Values, routes: &[Route]) -> Result<()> {
    const UNTOUCHED: [f32; 4] = [-1.0; 4];
    let ([n, terms, batches], values) = (a.size, a.rounded::<f32>());
    let a = Operand::<f32>::new(device(), values.place(GUARDED, NAN))?;
    let a = a.input()?;
    for (uplo, layout) in TRIANGLES
        .into_iter()
        .zip([Layout::RowMajor, Layout::ColMajor])
    {
        let shape = Shape::new(n, n, layout).batched(batches, n * n);
        for route in routes {
            let mut c = Buffer::from_slice(device(), &vec![UNTOUCHED; n * n * batches])?;
            let mut calls = Buffer::zeros(device(), 1)?;
            let herk = route.herk(uplo, a.view());
            herk.run_with(labelled::with(&mut calls), MatrixMut::new(&mut c, shape)?)?;
            assert_eq!(
                calls.to_vec()?,
                [(n * (n + 1) / 2 * batches) as u32],
                "{route:?}"
            );

            let c = c.to_vec()?;
            for [row, col, batch] in indices([n, n, batches]) {
                let found @ [re, im, ..] = c[shape.offset_of(row, col, batch)];
                let pairs = (0..terms).map(|l| {
                    (
                        values.get([row, l, batch]),
                        values.get([col, l, batch]).conj(),
                    )
                });
                let product = Reference::new(1.0.into(), pairs, 0.0.into(), NAN);
                let is_right = match uplo.contains(row, col) {
                    true => {
                        product.admits(Complex32::new(re, im))
                            && (row != col || im == 0.0)
                            && found[2..] == [row as f32, col as f32]
                    }
                    false => found == UNTOUCHED,
                };
                assert!(
                    is_right,
                    "{found:?} at {:?}: {route:?}, {uplo:?}",
                    [row, col, batch]
                );
            }
        }
    }
    Ok(())
}
