//! `wgmma`, which runs once all four warps of a warpgroup have reached it.
//!
//! The sums change at once. The reads of shared memory carry a [`Ticket`], which forbids
//! overwriting it until the wait. Each warp reads its own rows of A, and the first warp reads B.

use std::ops::Range;

use super::Checked;
use super::block::Block;
use super::cluster::ClusterState;
use super::grid::Grid;
use super::paths::State;
use super::storage::{Issuer, Payload};
use super::warp::{Context, Warp};
use crate::check::{Ticket, Touch};
use crate::error::{FaultKind, Space};
use crate::program::{
    FactorA, Line, Op, ROWS_PER_WARP, SharedFactor, WARPGROUP, WarpgroupOp, WarpgroupProduct,
};
use crate::registers::{ALL_LANES, Reg, Registers, WARP};
use crate::tensor_map::{PIECE, swizzled};

/// Where a factor lies in shared memory. All distances are in bytes.
struct Descriptor {
    start: u64,
    leading_offset: u64,
    stride_offset: u64,
    swizzle_bytes: u32,
    transposed: bool,
}

impl Descriptor {
    /// The descriptor in `factor`, which every lane of `warps` must agree on.
    fn read(warps: &[Warp], factor: SharedFactor, pc: usize) -> Checked<Self> {
        let bits = warps[0].registers.read::<u64>(factor.descriptor)[0];
        let differs = |warp: &&Warp| *warp.registers.read::<u64>(factor.descriptor) != [bits; WARP];
        if let Some(warp) = warps.iter().find(differs) {
            let misuse = "the threads of a warpgroup disagree on a matrix descriptor";
            return Err(warp.trap(0, pc, FaultKind::Undefined(misuse)));
        }
        if bits >> 49 & 7 != 0 {
            let gap = "the simulator covers only matrix descriptors with a base offset of 0";
            return Err(warps[0].trap(0, pc, FaultKind::Undefined(gap)));
        }
        let field = |shift: u32| (bits >> shift & 0x3fff) << 4;
        Ok(Self {
            start: field(0),
            leading_offset: field(16),
            stride_offset: field(32),
            swizzle_bytes: [PIECE, 128, 64, 32][(bits >> 62) as usize],
            transposed: factor.transposed,
        })
    }

    /// The address of a piece. Pieces `2 n` and `2 n + 1` are line `n`; or, if the factor is
    /// transposed, piece `16 n + k` is element `k` of lines `8 n` to `8 n + 7`.
    #[inline(always)]
    fn address(&self, piece: u64) -> u64 {
        let (leading, stride) = (self.leading_offset, self.stride_offset);
        let span = u64::from(self.swizzle_bytes);
        let is_swizzled = self.swizzle_bytes > PIECE;
        let offset = if self.transposed {
            let (across, k) = (piece / 16, piece % 16);
            let (span_step, k_step) = if is_swizzled {
                (leading, stride)
            } else {
                (stride, leading)
            };
            let bytes_across = across * 16;
            let spans = bytes_across >> span.trailing_zeros();
            (bytes_across & (span - 1)) + spans * span_step + k % 8 * span + k / 8 * k_step
        } else {
            let (line, half) = (piece / 2, piece % 2);
            line % 8 * span + line / 8 * stride + half * if is_swizzled { 16 } else { leading }
        };
        swizzled(self.start + offset, self.swizzle_bytes)
    }
}

impl Block {
    /// Runs the instruction at which the warpgroup of a warp waits, if all its lanes are there.
    pub fn run_warpgroup_of(
        &mut self,
        warp: usize,
        grid: &Grid,
        cluster: &mut ClusterState,
    ) -> Checked {
        let waits_at = |warp: &Warp| match warp.paths.all() {
            [path] if path.state == State::Assembling && path.lanes == ALL_LANES => Some(path.pc),
            _ => None,
        };
        let Some(pc) = waits_at(&self.warps[warp]) else {
            return Ok(());
        };
        let first = warp - warp % WARPGROUP;
        let members = first..first + WARPGROUP;
        let Some(warps) = self.warps.get(members.clone()) else {
            let kind = FaultKind::Undefined("`wgmma` needs a whole warpgroup");
            return Err(self.warps[warp].trap(0, pc, kind));
        };
        let Op::Warpgroup(op) = &grid.program.instructions[pc].op else {
            return Ok(());
        };
        if warps.iter().any(|warp| waits_at(warp) != Some(pc)) {
            return Ok(());
        }
        match &**op {
            WarpgroupOp::Multiply(product) => {
                self.multiply(product, members.clone(), pc, grid, cluster)?
            }
            WarpgroupOp::Commit => self.warps[first].product_groups += 1,
            &WarpgroupOp::Wait { pending } => self.wait_for_products(pending, members.clone()),
        }
        for warp in &mut self.warps[members] {
            warp.paths
                .shift(ALL_LANES, State::Assembling, State::Ready, 1);
        }
        Ok(())
    }

    fn multiply(
        &mut self,
        product: &WarpgroupProduct,
        members: Range<usize>,
        pc: usize,
        grid: &Grid,
        cluster: &mut ClusterState,
    ) -> Checked {
        let (first, warps) = (members.start, &self.warps[members.clone()]);
        let ticket = Ticket::products(first / WARPGROUP, warps[0].product_groups);
        let b_descriptor = Descriptor::read(warps, product.b, pc)?;
        let mut a = Vec::with_capacity(WARPGROUP * ROWS_PER_WARP);
        match product.a {
            FactorA::Registers(regs) => {
                a.extend(
                    warps
                        .iter()
                        .flat_map(|warp| lines_in(&warp.registers, regs)),
                );
            }
            FactorA::Shared(factor) => {
                let descriptor = Descriptor::read(warps, factor, pc)?;
                for warp in members.clone() {
                    let mut context = self.context(grid, cluster, warp, pc);
                    context.load_lines(&descriptor, ROWS_PER_WARP, ticket, &mut a)?;
                }
            }
        }
        let mut b = Vec::with_capacity(product.columns);
        let mut context = self.context(grid, cluster, first, pc);
        context.load_lines(&b_descriptor, product.columns, ticket, &mut b)?;
        let mut registers = self.warps[members]
            .iter_mut()
            .map(|warp| &mut warp.registers);
        (product.accumulate)(&mut registers, &a, &b);
        Ok(())
    }

    /// One lane then often releases the operands for the whole warpgroup, so this is a barrier too.
    fn wait_for_products(&mut self, pending: u32, members: Range<usize>) {
        let first = members.start;
        if let Some(group) =
            (self.warps[first].product_groups).checked_sub(pending.saturating_add(1))
        {
            let ticket = Ticket::products(first / WARPGROUP, group);
            self.order.redeem(first, ALL_LANES, ticket);
        }
        self.order.sync_warps(members, Default::default());
    }
}

impl Context<'_> {
    /// Appends the next `count` lines of a factor, a multiple of 8, to those in `lines`.
    fn load_lines(
        &mut self,
        descriptor: &Descriptor,
        count: usize,
        ticket: Ticket,
        lines: &mut Vec<Line>,
    ) -> Checked {
        let issuer = Issuer {
            lane: 0,
            ticket: Some(ticket),
        };
        let (end, mut payload) = (lines.len() + count, Payload::default());
        while lines.len() < end {
            let (first, count) = (2 * lines.len(), (end - lines.len()).min(WARP / 2));
            let mut addresses = [0; WARP];
            for (piece, address) in (first as u64..).zip(&mut addresses) {
                *address = descriptor.address(piece);
            }
            let request = self.request_pieces(Space::Shared, &addresses[..2 * count], issuer);
            self.load(&request, Touch::AsyncRead, &mut payload)?;
            if descriptor.transposed {
                let squares: &[[[u16; 8]; 16]; 2] = bytemuck::cast_ref(&payload);
                let line = |n: usize| std::array::from_fn(|k| squares[n / 8][k][n % 8]);
                lines.extend((0..count).map(|n| bytemuck::cast::<[u16; 16], Line>(line(n))));
            } else {
                lines.extend_from_slice(&bytemuck::cast_slice(&payload)[..count]);
            }
        }
        Ok(())
    }
}

/// A warp's rows of A from its registers, which hold them as for `mma`.
fn lines_in(registers: &Registers, regs: [Reg; 4]) -> [Line; ROWS_PER_WARP] {
    std::array::from_fn(|row| {
        let word = |index: usize| {
            registers.read::<u32>(regs[row / 8 + index / 4 * 2])[row % 8 * 4 + index % 4]
        };
        bytemuck::cast::<[u32; 8], Line>(std::array::from_fn(word))
    })
}
