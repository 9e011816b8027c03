//! The structures that sparse cases name.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use oxiblas::sparse::BlockShape;
use oxiblas_suite::market;
use oxiblas_suite::random::Random;
use rayon::prelude::*;

use crate::cublas::int;

/// A skewed row's length falls with this power of its rank.
const SKEW: f64 = 0.7;

/// The sorted, distinct block columns of each block row.
pub struct Blocks {
    pub shape: BlockShape,
    pub rows: Vec<Vec<i32>>,
}

impl Blocks {
    /// `stencilG`, `randomRxW`, `skewedRxW`, or the path of a Matrix Market file.
    pub fn named(name: &str, block: usize) -> Result<Self> {
        let sizes = |prefix| {
            let sizes = name.strip_prefix(prefix)?.split('x');
            sizes
                .map(|size| size.parse().ok().filter(|&size| size > 0))
                .collect::<Option<Vec<usize>>>()
        };
        if let Some(&[side]) = sizes("stencil").as_deref() {
            Self::stencil(side, block)
        } else if let Some(&[order, nonzeros]) = sizes("random").as_deref() {
            Self::random(order, nonzeros, block, 0.0)
        } else if let Some(&[order, nonzeros]) = sizes("skewed").as_deref() {
            Self::random(order, nonzeros, block, SKEW)
        } else {
            Self::read(name, block).with_context(|| format!("reading {name}"))
        }
    }

    fn stencil(side: usize, block: usize) -> Result<Self> {
        let order = int(side.saturating_pow(3).saturating_mul(block))? as usize;
        let near = |at: usize| at.saturating_sub(1)..(at + 2).min(side);
        let row = |point: usize| {
            let lines = near(point / side / side)
                .flat_map(|z| near(point / side % side).map(move |y| z * side + y));
            lines
                .flat_map(|line| near(point % side).map(move |x| (line * side + x) as i32))
                .collect()
        };
        Ok(Self {
            shape: BlockShape::new(order, order, block),
            rows: (0..side.pow(3)).into_par_iter().map(row).collect(),
        })
    }

    fn random(order: usize, nonzeros: usize, block: usize, skew: f64) -> Result<Self> {
        ensure!(
            nonzeros <= order,
            "a row cannot have more nonzeros than columns"
        );
        let count = (int(order)? as usize).div_ceil(block);
        let weight = |rank: usize| (rank as f64 + 1.0).powf(-skew);
        let scale = (count * nonzeros.div_ceil(block)) as f64 / (0..count).map(weight).sum::<f64>();
        let mut ranks: Vec<_> = (0..count).collect();
        let mut random = Random::new(0);
        (1..count).for_each(|last| ranks.swap(last, random.index(last + 1)));
        let row = |rank: usize| {
            let len = ((scale * weight(rank)).round() as usize).min(count);
            let (mut columns, mut random) = (BTreeSet::new(), Random::new(rank as u64));
            while columns.len() < len {
                columns.insert(random.index(count) as i32);
            }
            columns.into_iter().collect()
        };
        Ok(Self {
            shape: BlockShape::new(order, order, block),
            rows: ranks.into_par_iter().map(row).collect(),
        })
    }

    /// Only the positions are taken, and the order is rounded up to whole blocks for cuSPARSE.
    fn read(path: &str, block: usize) -> Result<Self> {
        let matrix = market::read(path.as_ref())?;
        let mut rows = vec![BTreeSet::new(); matrix.rows.div_ceil(block)];
        for (row, col, _) in matrix.triplets {
            rows[row / block].insert(int(col / block)?);
        }
        Ok(Self {
            shape: BlockShape::new(
                rows.len() * block,
                matrix.cols.next_multiple_of(block),
                block,
            ),
            rows: rows.into_iter().map(Vec::from_iter).collect(),
        })
    }

    /// The number of blocks before each row, and of all.
    pub fn offsets(&self) -> Result<Vec<i32>> {
        let mut total = 0;
        let ends = self.rows.iter().map(|row| {
            total += row.len();
            int(total)
        });
        std::iter::once(Ok(0)).chain(ends).collect()
    }
}
