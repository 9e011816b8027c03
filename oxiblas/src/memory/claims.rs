//! The addresses that a device's blocks cover.
//!
//! Work is ordered, and outputs are kept from inputs, block by block. So foreign memory must not
//! reach the bytes of another block, unless nothing writes either.

use std::collections::BTreeMap;
use std::ops::Range;

use super::block::Access;
use crate::Result;
use crate::interop::InteropError;

#[derive(Default)]
pub(crate) struct Claims {
    /// The end of each block that may be written, by its start.
    exclusive: BTreeMap<u64, u64>,
    shared: Vec<Range<u64>>,
}

impl Claims {
    /// Fails unless foreign memory can be claimed.
    pub fn check(&self, range: &Range<u64>, access: Access) -> Result<()> {
        let last_before = self
            .exclusive
            .range(..range.end)
            .next_back()
            .map(|(&start, &end)| start..end);
        let readers = self.shared.iter().filter(|_| access == Access::Write);
        match last_before
            .iter()
            .chain(readers)
            .find(|other| other.start.max(range.start) < other.end.min(range.end))
        {
            Some(other) => Err(InteropError::Overlap {
                address: range.start,
                bytes: (range.end - range.start) as usize,
                other: other.start,
            }
            .into()),
            None => Ok(()),
        }
    }

    pub fn insert(&mut self, range: Range<u64>, access: Access) {
        match access {
            _ if range.is_empty() => {}
            Access::Read => self.shared.push(range),
            Access::Write => _ = self.exclusive.insert(range.start, range.end),
        }
    }

    pub fn remove(&mut self, range: Range<u64>, access: Access) {
        match access {
            _ if range.is_empty() => {}
            Access::Read => {
                _ = self
                    .shared
                    .iter()
                    .position(|other| *other == range)
                    .map(|at| self.shared.swap_remove(at))
            }
            Access::Write => _ = self.exclusive.remove(&range.start),
        }
    }
}
