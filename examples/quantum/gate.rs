//! Dense gates on any qubits, applied in place.

use anyhow::{Result, ensure};
use oxiblas::{Buffer, Complex32, Device, Grid, gpu_kernel};

use crate::tile::tile;

/// As an argument, the matrix is an operand of the multiplications and costs no loads.
#[gpu_kernel(TARGETS = [1, 2, 3, 4], threads = THREADS, min_blocks = if TARGETS == 4 { 4 } else { 3 }, uses(tile))]
fn small_gate<const TARGETS: usize>(
    tiling: tile::Tiling,
    matrix: [Complex32; 256],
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
        for row in 0..ORDER {
            for vector in 0..VECTORS {
                tile[at(vector, row)] = dot(old[vector], |col| matrix[row * ORDER + col]);
            }
        }
    });
}

/// Five targets: the matrix is too large for an argument, and two threads share each vector.
#[gpu_kernel(threads = THREADS, min_blocks = 2, uses(tile))]
fn large_gate(tiling: tile::Tiling, matrix: &[[[Complex32; 32]; 32]], state: &mut [Complex32]) {
    let (vector, half) = (thread::x() % 128, thread::x() / 128);
    let (at, matrix) = (|row| slot(row << 7 | vector, 5), &matrix[0]);
    tiling.update(state, |tile, _| {
        let old: [Complex32; 32] = array::from_fn(|row| tile[at(row)]);
        block::sync();
        for row in 0..16 {
            let entries = matrix[16 * half + row];
            tile[at(16 * half + row)] = dot(old, |col| entries[col]);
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
    tiling: tile::Tiling,
    grid: Grid,
    matrix: Entries,
}

enum Entries {
    Small {
        targets: usize,
        padded: Box<[Complex32; 256]>,
    },
    Large(Buffer<Complex32>),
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
        let mut entries =
            (0..order * order).map(|at| matrix[own(at / order) * order + own(at % order)]);
        let (tiling, grid) = tile::Tiling::new(qubits, &sorted, controls);
        let matrix = match targets.len() {
            5 => Entries::Large(Buffer::from_slice(device, &Vec::from_iter(entries))?),
            targets => Entries::Small {
                targets,
                padded: Box::new(std::array::from_fn(|_| entries.next().unwrap_or_default())),
            },
        };
        Ok(DeviceGate {
            tiling,
            grid,
            matrix,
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
        let (device, tiling, grid) = (&state.device().clone(), self.tiling, self.grid);
        match &self.matrix {
            Entries::Small { targets, padded } => {
                small_gate::variant(*targets)?.launch(device, grid, tiling, **padded, state)?
            }
            Entries::Large(matrix) => {
                large_gate::launch(device, grid, tiling, matrix.as_slice().cast()?, state)?
            }
        }
        Ok(())
    }
}
