//! Completing a Hermitian matrix.

use oxiblas::dense::herk::mirror;
use oxiblas::{Complex32, Layout, Matrix, Op, Real, Result, Uplo};
use oxiblas_suite::operand::Operand;
use oxiblas_suite::same_bits;
use oxiblas_suite::values::{GUARD, NAN, Values};
use proptest::prelude::*;
use proptest::sample::select;

use crate::harness::{TRIANGLES, device};
use crate::strategies::{check_seeded, placement};

crate::in_both_precisions!(the_other_triangle_becomes_the_adjoint);

fn the_other_triangle_becomes_the_adjoint<T: Real>() -> Result<()> {
    let sizes = prop_oneof![(0..18usize, 1..70usize), (18..100usize, 1..3usize)];
    let cases = (sizes, select(&TRIANGLES), placement(&[Op::N, Op::T]));
    check_seeded(30, cases, |case @ ((n, batches), uplo, placement)| {
        let values = Values::random([n, n, batches], 1).rounded::<T>();
        let stored = values.map(|[row, col, _], z| if uplo.contains(row, col) { z } else { NAN });
        let mut c = Operand::<T>::new(device(), stored.place(placement, GUARD))?;
        mirror(device(), uplo, c.output()?.view_mut())?;

        let expected = values.map(|[row, col, batch], z| match uplo.contains(row, col) {
            true if row == col => z.re.into(),
            true => z,
            false => values.get([col, row, batch]).conj(),
        });
        let found = Values::written(&c, values.size, &case)?;
        assert!(same_bits(found.entries(), expected.entries()));
        Ok(())
    });
    Ok(())
}

#[test]
fn a_matrix_that_is_not_square_is_refused() -> Result<()> {
    let mut c = Matrix::<Complex32>::zeros(device(), 2, 3, Layout::ColMajor)?;
    let error = mirror(device(), Uplo::Lower, c.view_mut()).unwrap_err();
    assert_eq!(
        error.to_string(),
        "mirror: the rows of c (2) must equal the columns of c (3)"
    );
    Ok(())
}
