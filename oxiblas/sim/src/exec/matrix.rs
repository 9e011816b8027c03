//! `ldmatrix` and `stmatrix`.
//!
//! Lane `8 m + r` addresses row `r` of matrix `m`, and the checks count the access as that lane's.
//! Register `m` of lane `l` holds word `l % 4` of row `l / 4`.

use super::Checked;
use super::storage::{Payload, Request};
use super::warp::Context;
use crate::check::Touch;
use crate::program::Matrices;
use crate::registers::{ALL_LANES, WARP};

impl Context<'_> {
    pub fn load_matrices(&mut self, matrices: &Matrices) -> Checked {
        let mut rows = Payload::default();
        self.load(&self.rows(matrices)?, Touch::Read, &mut rows)?;
        for (&reg, &matrix) in matrices.regs.iter().zip(rows.as_flattened().as_chunks().0) {
            self.warp
                .registers
                .write(reg, &oriented(matrix, matrices.transposed), ALL_LANES);
        }
        Ok(())
    }

    pub fn store_matrices(&mut self, matrices: &Matrices) -> Checked {
        let mut rows = Payload::default();
        for (&reg, matrix) in matrices
            .regs
            .iter()
            .zip(rows.as_flattened_mut().as_chunks_mut().0)
        {
            *matrix = oriented(*self.warp.registers.read(reg), matrices.transposed);
        }
        self.store(&self.rows(matrices)?, Touch::Write, &rows)
    }

    fn rows(&self, matrices: &Matrices) -> Checked<Request> {
        self.request(
            matrices.rows,
            16,
            ALL_LANES >> (WARP - 8 * matrices.regs.len()),
        )
    }
}

fn oriented(matrix: [u32; WARP], transposed: bool) -> [u32; WARP] {
    if !transposed {
        return matrix;
    }
    let elements: [u16; 64] = bytemuck::cast(matrix);
    bytemuck::cast::<[u16; 64], _>(std::array::from_fn(|index| {
        elements[index % 8 * 8 + index / 8]
    }))
}
