//! Matrix Market files of any field, as complex triplets.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Neg;
use std::path::Path;

use oxiblas::Complex64;
use sprs::TriMat;
use sprs::io::{IoError, read_matrix_market_from_bufread};
use sprs::num_kinds::{NumKind, Pattern, PrimitiveKind};
use sprs::num_matrixmarket::{MatrixMarketConjugate, MatrixMarketRead};

/// The entries of a coordinate file, with symmetry expanded. A pattern's are 1.
pub fn read(path: &Path) -> Result<TriMat<Complex64>, IoError> {
    match read_as(path, |z: Complex64| z) {
        Err(IoError::MismatchedMatrixMarketRead(_, field)) => match field {
            NumKind::Float => read_as(path, |x: f64| x.into()),
            NumKind::Integer => read_as(path, |n: i64| (n as f64).into()),
            _ => read_as(path, |_: Pattern| Complex64::ONE),
        },
        other => other,
    }
}

fn read_as<N>(path: &Path, complex: impl Fn(N) -> Complex64) -> Result<TriMat<Complex64>, IoError>
where
    N: Copy + PrimitiveKind + Neg<Output = N> + MatrixMarketRead + MatrixMarketConjugate,
{
    // sprs waits for ever for the size line of a file that ends before it.
    let mut text = BufReader::new(File::open(path)?.chain(&b"\nend"[..]));
    let matrix: TriMat<N> = read_matrix_market_from_bufread(&mut text)?;
    // sprs stops at the declared count, which would drop any further entries unnoticed.
    for line in text.lines() {
        let line = line?;
        if !matches!(line.trim(), "" | "end") && !line.starts_with('%') {
            let message = format!("there are more entries than the size line declares: `{line}`");
            return Err(io::Error::new(io::ErrorKind::InvalidData, message).into());
        }
    }
    Ok(TriMat::from_triplets(
        matrix.shape(),
        matrix.row_inds().to_vec(),
        matrix.col_inds().to_vec(),
        matrix.data().iter().copied().map(complex).collect(),
    ))
}
