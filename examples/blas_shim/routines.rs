//! The routines, with reference BLAS's arguments. Each checks them all before it returns early.
//!
//! # Safety
//! The arrays have the sizes that the other arguments give.

#![allow(clippy::too_many_arguments, reason = "they are Fortran's")]

use oxiblas::{Complex, Op, Real};

use crate::arguments::{Integer, Letter, Result};
use crate::host::HostArray;

fn is_zero<T: Real>(z: Complex<T>) -> bool {
    z == Complex::default()
}

pub unsafe fn gemm<T: Real>(
    op_a: Letter,
    op_b: Letter,
    m: Integer,
    n: Integer,
    k: Integer,
    alpha: Complex<T>,
    a: *mut Complex<T>,
    lda: Integer,
    b: *mut Complex<T>,
    ldb: Integer,
    beta: Complex<T>,
    c: *mut Complex<T>,
    ldc: Integer,
) -> Result {
    let (op_a, op_b) = (op_a.op(1)?, op_b.op(2)?);
    let (m, n, k) = (m.size(3)?, n.size(4)?, k.size(5)?);
    // SAFETY: the caller's promise.
    let (a, b, c) = unsafe {
        (
            HostArray::matrix(a, op_a, [m, k], lda, 8)?,
            HostArray::matrix(b, op_b, [k, n], ldb, 10)?,
            HostArray::matrix(c, Op::N, [m, n], ldc, 13)?,
        )
    };
    if m == 0 || n == 0 {
        return Ok(());
    }
    let (a, b) = (a.upload(!is_zero(alpha))?, b.upload(!is_zero(alpha))?);
    let mut result = c.upload(!is_zero(beta))?;
    oxiblas::gemm(
        alpha,
        a.view().apply(op_a),
        b.view().apply(op_b),
        beta,
        result.view_mut(),
    )?;
    c.store(&result)
}

pub unsafe fn gemv<T: Real>(
    op: Letter,
    m: Integer,
    n: Integer,
    alpha: Complex<T>,
    a: *mut Complex<T>,
    lda: Integer,
    x: *mut Complex<T>,
    incx: Integer,
    beta: Complex<T>,
    y: *mut Complex<T>,
    incy: Integer,
) -> Result {
    let (op, m, n) = (op.op(1)?, m.size(2)?, n.size(3)?);
    let [rows, terms] = if op.transposes() { [n, m] } else { [m, n] };
    // SAFETY: the caller's promise.
    let (a, x, y) = unsafe {
        (
            HostArray::matrix(a, Op::N, [m, n], lda, 6)?,
            HostArray::vector(x, terms, incx.increment(8)?),
            HostArray::vector(y, rows, incy.increment(11)?),
        )
    };
    // Unlike `oxiblas::gemv`, reference BLAS does not scale y when there are no terms.
    if m == 0 || n == 0 {
        return Ok(());
    }
    let (a, x) = (a.upload(!is_zero(alpha))?, x.upload(!is_zero(alpha))?);
    let mut result = y.upload(!is_zero(beta))?;
    oxiblas::gemv(
        alpha,
        a.view().apply(op),
        x.as_slice(),
        beta,
        result.as_slice_mut(),
    )?;
    y.store(&result)
}

pub unsafe fn her<T: Real>(
    uplo: Letter,
    n: Integer,
    alpha: T,
    x: *mut Complex<T>,
    incx: Integer,
    a: *mut Complex<T>,
    lda: Integer,
) -> Result {
    let (uplo, n) = (uplo.uplo(1)?, n.size(2)?);
    // SAFETY: the caller's promise.
    let (x, a) = unsafe {
        (
            HostArray::vector(x, n, incx.increment(5)?),
            HostArray::matrix(a, Op::N, [n, n], lda, 7)?.triangle(uplo),
        )
    };
    if n == 0 || alpha.is_zero() {
        return Ok(());
    }
    let mut result = a.upload(true)?;
    oxiblas::her(uplo, alpha, x.upload(true)?.as_slice(), result.view_mut())?;
    a.store(&result)
}

pub unsafe fn herk<T: Real>(
    uplo: Letter,
    op: Letter,
    n: Integer,
    k: Integer,
    alpha: T,
    a: *mut Complex<T>,
    lda: Integer,
    beta: T,
    c: *mut Complex<T>,
    ldc: Integer,
) -> Result {
    let (uplo, op) = (
        uplo.uplo(1)?,
        op.choice(2, &[(b'N', Op::N), (b'C', Op::C)])?,
    );
    let (n, k) = (n.size(3)?, k.size(4)?);
    // SAFETY: the caller's promise.
    let (a, c) = unsafe {
        (
            HostArray::matrix(a, op, [n, k], lda, 7)?,
            HostArray::matrix(c, Op::N, [n, n], ldc, 10)?.triangle(uplo),
        )
    };
    if n == 0 {
        return Ok(());
    }
    let (a, mut result) = (a.upload(!alpha.is_zero())?, c.upload(!beta.is_zero())?);
    oxiblas::herk(uplo, alpha, a.view().apply(op), beta, result.view_mut())?;
    c.store(&result)
}
