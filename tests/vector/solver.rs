//! The operations together, with every scalar on the device.

use oxiblas::vector::{self, Factor, Vectors};
use oxiblas::{AsStream, Buffer, Complex64, Device, Gemm, Layout, Matrix, Result};
use oxiblas_suite::values::Values;

#[test]
fn conjugate_gradients_on_three_right_hand_sides_replay_as_a_graph() -> Result<()> {
    let (device, n, k) = (Device::auto()?, 6, 3);
    let random = Values::random([n, n, 1], 8);
    let hermitian = random
        .map(|[i, j, _], z| z + random.get([j, i, 0]).conj() + if i == j { 20.0 } else { 0.0 });
    let a = Matrix::from_slice(&device, hermitian.entries(), n, n, Layout::ColMajor)?;
    let b = Values::random([k, n, 1], 9);
    let block = || Matrix::from_slice(&device, b.entries(), n, k, Layout::RowMajor);
    let (mut r, mut p, mut q) = (block()?, block()?, block()?);
    let mut x = Matrix::<Complex64>::zeros(&device, n, k, Layout::RowMajor)?;
    let scalars = || Buffer::<Complex64>::zeros(&device, k);
    let (mut rr, mut pq, mut next) = (scalars()?, scalars()?, scalars()?);
    let (one, zero) = (Complex64::ONE, Complex64::ZERO);

    let step = device.as_stream().capture(|stream| {
        let vectors = Vectors::on(stream);
        Gemm::new(a.view(), p.view())
            .on(stream)
            .run(one, zero, q.view_mut())?;
        vectors.dotc(&r, &r, &mut rr)?;
        vectors.dotc(&p, &q, &mut pq)?;
        vectors.axpy(Factor::ratio(&rr, &pq), &p, &mut x)?;
        vectors.axpy(-Factor::ratio(&rr, &pq), &q, &mut r)?;
        vectors.dotc(&r, &r, &mut next)?;
        vectors.axpby(1.0, &r, Factor::ratio(&next, &rr), &mut p)
    })?;
    (0..n).try_for_each(|_| step.launch())?;

    let (mut residual, mut norms) = (block()?, vec![1.0; k]);
    oxiblas::gemm(-one, a.view(), x.view(), one, residual.view_mut())?;
    vector::nrm2(&residual, &mut norms)?;
    assert!(norms.iter().all(|&norm| norm < 1e-13), "{norms:?}");
    Ok(())
}
