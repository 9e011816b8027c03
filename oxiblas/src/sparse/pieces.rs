//! The pieces that long rows of BSR are cut into, so that they do not serialise a product.

use super::offsets::RowOffsets;
use super::pattern::{NO_PIECE, pieces_of};
use crate::memory::host_zeros;
use crate::{Buffer, Device, Result};

/// A piece has at least 2 to this power of blocks.
const LEAST_SHIFT: u32 = 6;

/// The fields of a [`Pattern`](super::pattern::Pattern) that say where pieces are.
#[derive(Debug)]
pub(super) struct Pieces {
    pub starts: Buffer<usize>,
    pub places: usize,
    pub stride: usize,
    pub shift: u32,
}

impl Pieces {
    /// Those of Blocked-ELL, whose rows are equally long.
    pub fn none(device: &Device) -> Result<Self> {
        Ok(Self {
            starts: Buffer::zeros(device, 0)?,
            places: 0,
            stride: 0,
            shift: LEAST_SHIFT,
        })
    }

    pub fn of(device: &Device, offsets: &RowOffsets) -> Result<Self> {
        let structures = offsets.structures;
        let rows = || {
            (0..structures).flat_map(|batch| offsets.rows(batch).map(move |slots| (batch, slots)))
        };
        let longest = rows().map(|(_, slots)| slots.len()).max().unwrap_or(0);
        // The longest row then has about as many pieces as a piece has blocks.
        let shift = (longest.max(1).ilog2() / 2).max(LEAST_SHIFT);
        if pieces_of(longest, shift) == 0 {
            return Self::none(device);
        }
        let places = offsets.slots >> shift;
        let mut starts = host_zeros(places.saturating_mul(structures))?;
        starts.fill(NO_PIECE);
        for (batch, slots) in rows() {
            for piece in 0..pieces_of(slots.len(), shift) {
                let start = slots.start + (piece << shift);
                starts[batch * places + (start >> shift)] = start;
            }
        }
        Ok(Self {
            starts: Buffer::from_slice(device, &starts)?,
            places,
            stride: if structures > 1 { places } else { 0 },
            shift,
        })
    }
}
