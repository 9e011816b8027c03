//! `cp.async.bulk`. The bytes move at once; their shared side carries a [`Ticket`], which forbids
//! its use until the wait.

use super::Checked;
use super::storage::{Issuer, Payload, Request};
use super::warp::Context;
use crate::check::{Ticket, Touch};
use crate::error::{FaultKind, Space};
use crate::program::{Address, BulkCopy, BulkDirection, BulkRegion};
use crate::registers::{ALL_LANES, Mask, Reg, WARP, lanes, lanes_where};
use crate::tensor_map::{PARAM_WINDOW, PIECE, TiledTensor, swizzled};

const TILE_ALIGNMENT: u32 = 128;
const MAP_ALIGNMENT: u64 = 64;

/// Up to 32 pieces of a copy, which go through the checks together as a warp's lanes do.
#[derive(Default)]
struct Batch {
    len: usize,
    shared: [u64; WARP],
    global: [u64; WARP],
    /// The bytes of each piece that lie inside the tensor.
    sizes: [u32; WARP],
}

/// All pieces of a copy, and its size.
#[derive(Default)]
struct Pieces {
    batches: Vec<Batch>,
    bytes: u32,
}

impl Pieces {
    #[inline(always)]
    fn push(&mut self, shared: u64, global: u64, size: u32) {
        let index = (self.bytes / PIECE) as usize / WARP;
        if index == self.batches.len() {
            self.batches.push(Batch::default());
        }
        let batch = &mut self.batches[index];
        batch.shared[batch.len] = shared;
        batch.global[batch.len] = global;
        batch.sizes[batch.len] = size;
        batch.len += 1;
        self.bytes += PIECE;
    }

    fn of_run(shared: u64, global: u64, bytes: u32) -> Self {
        let mut pieces = Self::default();
        for offset in (0..bytes.into()).step_by(PIECE as usize) {
            pieces.push(shared + offset, global.wrapping_add(offset), PIECE);
        }
        pieces
    }

    /// The box of `tensor` whose first element is at `corner`, of which `corner[0]` starts a piece.
    fn of_tile(shared: u64, tensor: &TiledTensor, corner: [i64; 3]) -> Self {
        let mut pieces = Self::default();
        let [columns, lines, planes] = [0, 1, 2].map(|axis| {
            let scale = if axis == 0 {
                tensor.element_bytes.into()
            } else {
                1
            };
            let start = corner[axis] * scale;
            let wanted = start..start + i64::from(tensor.tile[axis]) * scale;
            (wanted, 0..i64::from(tensor.extents[axis]) * scale)
        });
        for (z, y) in planes.0.flat_map(|z| lines.0.clone().map(move |y| (z, y))) {
            let line_exists = planes.1.contains(&z) && lines.1.contains(&y);
            let line = (tensor.address)
                .wrapping_add(tensor.strides[0].wrapping_mul(y as u64))
                .wrapping_add(tensor.strides[1].wrapping_mul(z as u64));
            for x in columns.0.clone().step_by(PIECE as usize) {
                let size = match line_exists && columns.1.contains(&x) {
                    true => (columns.1.end - x).min(PIECE.into()) as u32,
                    false => 0,
                };
                let place = swizzled(shared + u64::from(pieces.bytes), tensor.swizzle_bytes);
                pieces.push(place, line.wrapping_add_signed(x), size);
            }
        }
        pieces
    }
}

impl Context<'_> {
    pub fn bulk_copy(&mut self, copy: &BulkCopy, mask: Mask) -> Checked {
        for lane in lanes(mask) {
            let (pieces, rank) = self.pieces(copy, lane)?;
            match copy.direction {
                BulkDirection::Load { barrier, multicast } => {
                    let barriers = self.receivers(barrier, multicast, rank, lane)?;
                    self.bulk_load(&pieces, &barriers, lane)?;
                }
                BulkDirection::Store => self.bulk_store(&pieces, lane)?,
            }
        }
        Ok(())
    }

    pub fn commit_bulk_stores(&mut self, mask: Mask) {
        lanes(mask).for_each(|lane| self.warp.bulk_groups[lane] += 1);
    }

    pub fn wait_for_bulk_stores(&mut self, pending: u32, mask: Mask) {
        for lane in lanes(mask) {
            if let Some(group) = self.warp.bulk_groups[lane].checked_sub(pending.saturating_add(1))
            {
                let ticket = Ticket::stores(self.warp.index * WARP + lane, group);
                self.order.redeem(self.warp.index, 1 << lane, ticket);
            }
        }
    }

    /// A request for pieces at `addresses` that one thread makes on its own.
    pub fn request_pieces(&self, space: Space, addresses: &[u64], issuer: Issuer) -> Request {
        let mut request = Request {
            space,
            addresses: [0; WARP],
            bytes: PIECE,
            mask: ALL_LANES >> (WARP - addresses.len()),
            warp: self.warp.index,
            rank: self.rank,
            issuer: Some(issuer),
        };
        request.addresses[..addresses.len()].copy_from_slice(addresses);
        request
    }

    /// The pieces of one lane's copy, and the rank of the block that it addresses.
    fn pieces(&self, copy: &BulkCopy, lane: usize) -> Checked<(Pieces, usize)> {
        let operand = |reg| self.warp.registers.read::<u32>(reg)[lane];
        let start = |alignment, bytes: u64| {
            let request = self.request(copy.shared, alignment, 1 << lane)?;
            let address = request.first_address();
            if address.saturating_add(bytes) > self.grid.launch.shared_bytes.into() {
                let (space, bytes) = (Space::Shared, bytes as u32);
                return Err(self.trap(
                    lane,
                    FaultKind::OutOfBounds {
                        space,
                        address,
                        bytes,
                    },
                ));
            }
            Ok((address, request.rank))
        };
        match copy.global {
            BulkRegion::Run { address, bytes } => {
                let bytes = operand(bytes);
                if !bytes.is_multiple_of(PIECE) {
                    return Err(self.undefined(lane, "a bulk copy moves a multiple of 16 bytes"));
                }
                let (shared, rank) = start(PIECE, bytes.into())?;
                let global = self.request(address, PIECE, 1 << lane)?.first_address();
                Ok((Pieces::of_run(shared, global, bytes), rank))
            }
            BulkRegion::Tile { map, corner } => {
                let tensor = self.tensor_map(map, lane)?;
                let corner = corner.map(|reg| i64::from(operand(reg) as i32));
                if corner[0] * i64::from(tensor.element_bytes) % i64::from(PIECE) != 0 {
                    let misuse = "a tile starts at a multiple of 16 bytes along dimension 0";
                    return Err(self.undefined(lane, misuse));
                }
                if matches!(copy.direction, BulkDirection::Store) && corner.iter().any(|&at| at < 0)
                {
                    return Err(self.undefined(lane, "a tile is stored at a negative coordinate"));
                }
                let (shared, rank) = start(TILE_ALIGNMENT, tensor.tile_bytes())?;
                Ok((Pieces::of_tile(shared, &tensor, corner), rank))
            }
        }
    }

    fn tensor_map(&self, map: Reg, lane: usize) -> Checked<TiledTensor> {
        let offset = self.warp.registers.read::<u64>(map)[lane].wrapping_sub(PARAM_WINDOW);
        let bytes = self.grid.launch.params.get(offset as usize..);
        let aligned = bytes.filter(|_| offset.is_multiple_of(MAP_ALIGNMENT));
        aligned.and_then(TiledTensor::decode).ok_or_else(|| {
            self.undefined(
                lane,
                "an operand is not the generic address of a tensor-map parameter",
            )
        })
    }

    /// The mbarrier of each block that a load goes to.
    fn receivers(
        &self,
        barrier: Address,
        multicast: Option<Reg>,
        destination: usize,
        lane: usize,
    ) -> Checked<Vec<Request>> {
        let barrier = self.mbarrier_at(barrier, 1 << lane)?;
        let ranks = match multicast {
            Some(ranks) => self.warp.registers.read_bits(ranks)[lane] as Mask,
            None if barrier.rank == destination => 1 << destination,
            None => {
                let misuse = "a copy's mbarrier is not in the block of its destination";
                return Err(self.undefined(lane, misuse));
            }
        };
        if ranks >> self.cluster.blocks.len() != 0 {
            return Err(self.undefined(lane, "a multicast names a block outside the cluster"));
        }
        Ok(lanes(ranks).map(|rank| barrier.in_block(rank)).collect())
    }

    fn bulk_load(&mut self, pieces: &Pieces, barriers: &[Request], lane: usize) -> Checked {
        let mut payloads: Vec<Payload> = Vec::with_capacity(pieces.batches.len());
        for batch in &pieces.batches {
            let issuer = Issuer { lane, ticket: None };
            let source = self.request_pieces(Space::Global, &batch.global[..batch.len], issuer);
            payloads.push(self.load_prefixes(source, &batch.sizes, Touch::Read)?);
        }
        for barrier in barriers {
            let ticket = self.ticket_of_mbarrier(barrier)?;
            let issuer = Issuer {
                lane,
                ticket: Some(ticket),
            };
            for (batch, payload) in pieces.batches.iter().zip(&payloads) {
                let place = self.request_pieces(Space::Shared, &batch.shared[..batch.len], issuer);
                self.store(&place.in_block(barrier.rank), Touch::AsyncWrite, payload)?;
            }
            self.complete_copy(barrier, ticket, pieces.bytes)?;
        }
        Ok(())
    }

    fn bulk_store(&mut self, pieces: &Pieces, lane: usize) -> Checked {
        let thread = self.warp.index * WARP + lane;
        let ticket = Some(Ticket::stores(thread, self.warp.bulk_groups[lane]));
        for batch in &pieces.batches {
            // A card stores the whole of any piece that starts inside the tensor.
            let mask = lanes_where(|piece| batch.sizes[piece] != 0);
            let request = |space, addresses: &[u64], ticket| Request {
                mask,
                ..self.request_pieces(space, addresses, Issuer { lane, ticket })
            };
            let source = request(Space::Shared, &batch.shared, ticket);
            let place = request(Space::Global, &batch.global, None);
            let mut payload = Payload::default();
            self.load(&source, Touch::AsyncRead, &mut payload)?;
            self.store(&place, Touch::Write, &payload)?;
        }
        Ok(())
    }
}
