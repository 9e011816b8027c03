//! Matrix Market files of any field, as complex triplets.

use std::path::Path;

use anyhow::{Context, Result};
use nalgebra_sparse::CooMatrix;
use nalgebra_sparse::io::{MatrixMarketScalar, load_coo_from_matrix_market_str};
use oxiblas::Complex64;

/// A sparse matrix as its file lists it, with symmetry expanded.
pub struct Entries {
    /// The rows of the matrix.
    pub rows: usize,
    /// Its columns.
    pub cols: usize,
    /// Each `(row, col, value)`, counted from 0. A pattern's values are 1.
    pub triplets: Vec<(usize, usize, Complex64)>,
}

/// Reads a coordinate file of complex, real or integer values, or a pattern.
pub fn read(path: &Path) -> Result<Entries> {
    // Only comments have anything but ASCII, in whatever encoding.
    from_text(&String::from_utf8_lossy(&std::fs::read(path)?))
}

fn from_text(text: &str) -> Result<Entries> {
    let text = &screened(text.trim_start_matches('\u{feff}'))?;
    let field = text.split_whitespace().nth(3).unwrap_or_default();
    match field.to_lowercase().as_str() {
        "real" => parse(text, |x: f64| x.into()),
        "integer" => parse(text, |n: i128| (n as f64).into()),
        "pattern" => parse(text, |()| Complex64::ONE),
        _ => parse(text, |z| z),
    }
}

/// The same lines with their sizes and indices checked, and no blank one before the sizes.
///
/// The parser reads `1 1.5` as `1 1 .5`, panics on an index that overflows, and refuses such a blank.
fn screened(text: &str) -> Result<String> {
    let (mut lines, mut sized) = (Vec::<&str>::new(), false);
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        if !line.is_empty() && !line.starts_with('%') {
            for field in line.split_whitespace().take(if sized { 2 } else { 3 }) {
                field.parse::<usize>().with_context(|| {
                    format!("line {number}: {field:?} is no size or index of a coordinate file")
                })?;
            }
            sized = true;
        }
        let in_comments = lines.last().is_some_and(|last| last.starts_with('%'));
        lines.push(if line.is_empty() && in_comments {
            "%"
        } else {
            line
        });
    }
    Ok(lines.join("\n") + "\n")
}

fn parse<T: MatrixMarketScalar>(text: &str, complex: impl Fn(T) -> Complex64) -> Result<Entries> {
    let matrix: CooMatrix<T> = load_coo_from_matrix_market_str(text)?;
    let triplets = matrix
        .triplet_iter()
        .map(|(row, col, value)| (row, col, complex(value.clone())));
    Ok(Entries {
        rows: matrix.nrows(),
        cols: matrix.ncols(),
        triplets: triplets.collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn triplets(text: &str) -> Result<Vec<(usize, usize, Complex64)>, String> {
        let entries = from_text(&format!("\u{feff}%%MatrixMarket matrix coordinate {text}"));
        Ok(entries.map_err(|error| error.to_string())?.triplets)
    }

    #[test]
    fn every_field_and_symmetry_becomes_complex_entries() {
        let z = Complex64::new;
        for (text, below, above) in [
            (
                "Complex Hermitian\r\n%\r\n2 2 1\r\n2 1 3 4\r\n",
                z(3.0, 4.0),
                z(3.0, -4.0),
            ),
            (
                "real skew-symmetric\n\n % note\n \n2 2 1\n2 1 .5",
                z(0.5, 0.0),
                z(-0.5, 0.0),
            ),
            (
                "integer symmetric\n2 2 1\n2 1 -7\n\n",
                z(-7.0, 0.0),
                z(-7.0, 0.0),
            ),
            ("pattern symmetric\n2 2 1\n2 1\n", z(1.0, 0.0), z(1.0, 0.0)),
        ] {
            assert_eq!(triplets(text), Ok(vec![(1, 0, below), (0, 1, above)]));
        }
    }

    #[test]
    fn a_bad_file_names_its_fault() {
        for (text, cause) in [
            ("2 2 1\n3 1 1\n", "Row index out of bounds"),
            ("2 2 999999999999\n1 1 1\n", "but 1 was provided"),
            ("2 2 1\n1 1 1\n2 2 1\n", "but 2 was provided"),
            ("2 2 1\n1 1 1,5\n", "3:6"),
            ("2 2 1\n1 1.5\n", "line 3: \"1.5\""),
            ("2 2 1\n1 99999999999999999999999 1\n", "line 3"),
            ("2 2 99999999999999999999999\n", "line 2"),
            ("", "expected Shape"),
        ] {
            let message = triplets(&format!("real general\n{text}")).unwrap_err();
            assert!(message.contains(cause), "{message}");
        }
    }
}
