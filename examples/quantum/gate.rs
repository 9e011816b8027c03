//! Dense gates on any qubits, applied in place.

use anyhow::{Result, ensure};
use oxiblas::{Buffer, Complex32, Device, Grid, gpu_kernel};

use crate::tile::tile;

#[gpu_kernel(TARGETS = [1, 2, 3, 4, 5], threads = THREADS, uses(tile))]
fn apply<const TARGETS: usize>(
    tiling: tile::Tiling,
    matrix: &[[Complex32; 2]],
    state: &mut [Complex32],
) {
    const ORDER: usize = 1 << TARGETS;
    const VECTORS: usize = SHARE / ORDER;
    let at = |vector, row| {
        slot(
            row << (QUBITS - TARGETS) | vector * THREADS | thread::x(),
            TARGETS,
        )
    };
    tiling.update(state, |tile, _| {
        let old: [[Complex32; ORDER]; VECTORS] =
            array::from_fn(|vector| array::from_fn(|row| tile[at(vector, row)]));
        #[unroll(never)]
        for row in 0..ORDER {
            let entries: [Complex32; ORDER] = transmute(*matrix.chunk::<{ ORDER / 2 }>(row));
            for vector in 0..VECTORS {
                let mut sum = Complex::ZERO;
                for col in 0..ORDER {
                    sum += entries[col] * old[vector][col];
                }
                tile[at(vector, row)] = sum;
            }
        }
    });
}

/// A matrix on some qubits, which acts where all `controls` are 1.
pub struct Gate {
    /// The first is the lowest bit of the matrix's rows and columns.
    pub targets: Vec<usize>,
    pub controls: Vec<usize>,
    /// By rows.
    pub matrix: Vec<Complex32>,
}

/// A gate that is ready for states of one size.
pub struct DeviceGate {
    targets: usize,
    tiling: tile::Tiling,
    grid: Grid,
    matrix: Buffer<[Complex32; 2]>,
}

impl Gate {
    /// The matrix's row for an index of the state.
    pub fn row_of(&self, index: usize) -> usize {
        let bits = self.targets.iter().enumerate();
        bits.map(|(bit, qubit)| (index >> qubit & 1) << bit).sum()
    }

    pub fn upload(&self, device: &Device, qubits: usize) -> Result<DeviceGate> {
        let Self {
            targets,
            controls,
            matrix,
        } = self;
        let mut used = [&targets[..], controls].concat();
        used.sort();
        ensure!(
            used.is_sorted_by(|a, b| a < b) && used.last() < Some(&qubits),
            "the qubits {used:?} must differ, and be below {qubits}"
        );
        ensure!(
            (1..=5).contains(&targets.len()),
            "a gate has 1 to 5 targets"
        );
        ensure!(
            qubits >= tile::QUBITS + controls.len(),
            "a state needs {} qubits beside the controls",
            tile::QUBITS
        );
        let order = 1 << targets.len();
        ensure!(
            matrix.len() == order * order,
            "the matrix must be {order} x {order}"
        );

        // The kernel takes the targets in ascending order.
        let mut sorted = targets.clone();
        sorted.sort();
        let own = |row| self.row_of(spread(row, &sorted));
        let entries =
            (0..order * order).map(|at| matrix[own(at / order) * order + own(at % order)]);
        let (tiling, grid) = tile::Tiling::new(qubits, &sorted, controls);
        Ok(DeviceGate {
            targets: targets.len(),
            tiling,
            grid,
            matrix: Buffer::from_slice(device, Vec::from_iter(entries).as_chunks().0)?,
        })
    }
}

/// The index of a state in which these `qubits` hold the `bits`, and the others are 0.
pub fn spread(bits: usize, qubits: &[usize]) -> usize {
    let qubits = qubits.iter().enumerate();
    qubits.map(|(bit, qubit)| (bits >> bit & 1) << qubit).sum()
}

impl DeviceGate {
    pub fn apply(&self, state: &mut Buffer<Complex32>) -> Result<()> {
        let device = state.device().clone();
        Ok(apply::variant(self.targets)?.launch(
            &device,
            self.grid,
            self.tiling,
            &self.matrix,
            state,
        )?)
    }
}
