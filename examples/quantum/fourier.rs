//! The quantum Fourier transform in place: eight qubits to a pass, and then their reversal.

use anyhow::Result;
use oxiblas::{Buffer, Complex32, Grid, gpu_kernel};

use crate::tile::tile;

/// A Hadamard gate and the controlled phases that follow it, for the lowest `levels` of the tile's
/// eight targets, from the highest down. The targets start at qubit `first`.
#[gpu_kernel(threads = THREADS, min_blocks = 3, uses(tile))]
fn butterflies(tiling: tile::Tiling, first: usize, levels: usize, state: &mut [Complex32]) {
    tiling.update(state, |tile, origin| {
        // Four targets at a time are in a thread's registers.
        for start in [4, 0] {
            let shift = QUBITS - 8 + start;
            let others = thread::x();
            let position = (others >> shift << (shift + 4)) | others % (1 << shift);
            let at = |row| slot(position | row << shift, 8);
            let mut x: [Complex32; 16] = array::from_fn(|row| tile[at(row)]);
            let size = 1 << (first + start);
            let below =
                ((origin | select(tiling.strides, position)) & (size - 1)) as f32 / size as f32;
            for level in (0..4).rev() {
                if start + level < levels {
                    let half = 1 << level;
                    let phase = Complex::cis_pi(below / half as f32) * f32::FRAC_1_SQRT_2;
                    for row in 0..16 {
                        if row & half == 0 {
                            let twiddle =
                                phase * Complex::cis_pi((row % half) as f32 / half as f32);
                            let (a, b) = (x[row], x[row + half]);
                            x[row] = (a + b) * f32::FRAC_1_SQRT_2;
                            x[row + half] = (a - b) * twiddle;
                        }
                    }
                }
            }
            for row in 0..16 {
                tile[at(row)] = x[row];
            }
            block::sync();
        }
    });
}

/// Reverses the order of the qubits. A block exchanges two squares of the five highest and the five lowest.
#[gpu_kernel(threads = [32, 8])]
fn reverse(qubits: usize, state: &mut [Complex32]) {
    let reversed = |index: usize, bits: usize| index.reverse_bits() >> (64 - bits);
    let middles = [block::x(), reversed(block::x(), qubits - 10)];
    if middles[0] > middles[1] {
        return;
    }
    let index = |side: usize, row: usize| row << (qubits - 5) | middles[side] << 5 | thread::x();
    let row = |step| 8 * step + thread::y();
    let squares: &mut [[[Complex32; 33]; 32]; 2] = shared::alloc();
    let loaded: [Complex32; 8] = array::from_fn(|i| state[index(i / 4, row(i % 4))]);
    for i in 0..8 {
        squares[i / 4][reversed(row(i % 4), 5) % 32][thread::x()] = loaded[i];
    }
    block::sync();
    for i in 0..8 {
        state[index(i / 4, row(i % 4))] =
            squares[1 - i / 4][thread::x()][reversed(row(i % 4), 5) % 32];
    }
}

/// Makes amplitude k the sum over j of amplitude j times e^(2πi·jk/N) / √N.
pub fn transform(state: &mut Buffer<Complex32>) -> Result<()> {
    let (device, qubits) = (state.device().clone(), state.len().ilog2() as usize);
    for end in (1..=qubits).rev().step_by(8) {
        let first = end.saturating_sub(8);
        let (tiling, grid) = tile::Tiling::new(qubits, &Vec::from_iter(first..first + 8), &[]);
        butterflies::launch(&device, grid, tiling, first, end - first, &mut *state)?;
    }
    Ok(reverse::launch(
        &device,
        Grid::blocks(state.len() >> 10),
        qubits,
        state,
    )?)
}
