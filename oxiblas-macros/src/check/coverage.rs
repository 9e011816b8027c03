//! Whether a set of patterns covers every value.

use proc_macro2::Span;
use syn::{Error, Result};

use super::Checker;
use crate::tree::Pattern;
use crate::types::{Head, Ty};

/// Coverage can take exponential time; past this many cases a `_` arm is asked for.
const COVERAGE_STEPS: usize = 100_000;

impl Checker<'_, '_> {
    pub(super) fn require_coverage(
        &mut self,
        patterns: Vec<Pattern>,
        ty: Ty,
        span: Span,
        message: &'static str,
    ) -> Result<()> {
        self.defer(span, move |this| {
            let ty = this.table.deep(&ty);
            if ty.has_vars() {
                return Ok(false);
            }
            let rows = patterns.iter().map(|pattern| vec![pattern]).collect();
            match this.covers(rows, vec![ty], &mut { COVERAGE_STEPS })? {
                true => Ok(true),
                false => Err(Error::new(span, message)),
            }
        })
    }

    /// Whether some row matches each list of values of `types`. Columns are taken from the end.
    fn covers(
        &mut self,
        mut rows: Vec<Vec<&Pattern>>,
        mut types: Vec<Ty>,
        steps: &mut usize,
    ) -> Result<bool> {
        let is_free = |pattern: &&Pattern| matches!(pattern, Pattern::Any | Pattern::Bind { .. });
        if rows.iter().any(|row| row.iter().all(is_free)) {
            return Ok(true);
        }
        let Some(ty) = types.pop().filter(|_| !rows.is_empty() && *steps > 0) else {
            return Ok(false);
        };
        *steps -= 1;
        let mut heads = Vec::new();
        while let Some(mut row) = rows.pop() {
            match row.pop().expect("a row has a pattern for each type") {
                Pattern::Or(cases) => {
                    rows.extend(cases.iter().map(|case| [&row[..], &[case]].concat()))
                }
                Pattern::Both(both) => rows.push([&row[..], &[&both[1]]].concat()),
                head => heads.push((head, row)),
            }
        }
        let range = match (&ty, self.variants(&ty)) {
            (_, Some(variants)) => Some((0, variants.len() as i128 - 1)),
            (&Ty::BOOL, _) => Some((0, 1)),
            (Ty::Scalar(scalar), _) => Some(scalar.range()),
            _ => None,
        };
        if let Some((least, greatest)) = range {
            // Coverage can end only just after a range does.
            let ends = heads.iter().filter_map(|(head, _)| match head {
                Pattern::Range(_, high) if (least..greatest).contains(high) => Some(high + 1),
                _ => None,
            });
            for value in ends.chain([least]) {
                let matching = heads.iter().filter(|(head, _)| !matches!(head, Pattern::Range(low, high) if !(low..=high).contains(&&value)));
                if !self.covers(
                    matching.map(|(_, row)| row.clone()).collect(),
                    types.clone(),
                    steps,
                )? {
                    return Ok(false);
                }
            }
            return Ok(true);
        }
        let parts = match ty.head() {
            Some(Head::Adt(id)) => self.fields(id, ty.parts())?,
            _ => ty.parts().to_vec(),
        };
        let mut positions: Vec<usize> = (heads.iter())
            .flat_map(|(head, _)| match head {
                Pattern::Record(parts) => parts.iter().map(|(position, _)| *position).collect(),
                Pattern::Deref(_) => vec![0],
                _ => Vec::new(),
            })
            .collect();
        positions.sort_unstable();
        positions.dedup();
        let is_array = ty.head() == Some(Head::Array);
        types.extend(
            positions
                .iter()
                .map(|&position| self.table.deep(&parts[if is_array { 0 } else { position }])),
        );
        let rows = heads.into_iter().map(|(head, mut row)| {
            row.extend(positions.iter().map(|position| {
                match head {
                    Pattern::Record(parts) => parts
                        .iter()
                        .find(|part| part.0 == *position)
                        .map_or(&Pattern::Any, |part| &part.1),
                    Pattern::Deref(inner) => inner,
                    _ => &Pattern::Any,
                }
            }));
            row
        });
        self.covers(rows.collect(), types, steps)
    }
}
