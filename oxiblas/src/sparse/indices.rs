//! Arrays of indices of either width.

use std::ops::Range;

use bytemuck::Pod;

use super::{IndexBase, pattern};
use crate::memory::host_zeros;
use crate::{AsStream, Buffer, Device, Result};

/// `i32` or `i64`.
pub trait Index: Pod + Width {}

impl Index for i32 {}
impl Index for i64 {}

/// It cannot be named, and so not implemented, outside.
pub trait Width: Pod {
    /// The buffer, and an empty one of the other width.
    fn by_width(buffer: Buffer<Self>) -> Result<(Buffer<i32>, Buffer<i64>)>;
}

impl Width for i32 {
    fn by_width(narrow: Buffer<i32>) -> Result<(Buffer<i32>, Buffer<i64>)> {
        let wide = Buffer::zeros(narrow.device(), 0)?;
        Ok((narrow, wide))
    }
}

impl Width for i64 {
    fn by_width(wide: Buffer<i64>) -> Result<(Buffer<i32>, Buffer<i64>)> {
        Ok((Buffer::zeros(wide.device(), 0)?, wide))
    }
}

/// Row offsets or block columns, of 32 or 64 bits. They are owned, so that nothing can change
/// them once they are validated.
#[derive(Debug)]
pub struct Indices {
    narrow: Buffer<i32>,
    wide: Buffer<i64>,
    pub(super) batch_stride: usize,
}

impl Indices {
    /// Indices that are on a device already. They are read in place, unless a
    /// [`Graph`](crate::Graph) uses the buffer: a replay could change them, so they are copied.
    pub fn new<I: Index>(buffer: Buffer<I>) -> Result<Self> {
        let (narrow, wide) = I::by_width(buffer.into_unshared()?)?;
        Ok(Self {
            narrow,
            wide,
            batch_stride: 0,
        })
    }

    /// A copy of `host`.
    pub fn from_slice<I: Index>(stream: &impl AsStream, host: &[I]) -> Result<Self> {
        Self::new(Buffer::from_slice(stream, host)?)
    }

    /// Gives each structure of a batch its own indices, this many elements after the last one's.
    pub fn with_batch_stride(self, batch_stride: usize) -> Self {
        Self {
            batch_stride,
            ..self
        }
    }

    pub(super) fn len(&self) -> usize {
        self.narrow.len() + self.wide.len()
    }

    pub(super) fn device(&self) -> &Device {
        self.narrow.device()
    }

    pub(super) fn download(&self, range: Range<usize>) -> Result<HostIndices> {
        Ok(match self.wide.is_empty() {
            true => HostIndices::Narrow(self.narrow.slice(range)?.to_vec()?),
            false => HostIndices::Wide(self.wide.slice(range)?.to_vec()?),
        })
    }

    pub(super) fn argument(&self, base: IndexBase) -> pattern::Indices<'_> {
        pattern::Indices {
            narrow: self.narrow.as_slice(),
            wide: self.wide.as_slice(),
            base: base as i64,
            batch_stride: self.batch_stride,
        }
    }
}

/// Indices on the host, which take no more room than on the device.
pub(super) enum HostIndices {
    Narrow(Vec<i32>),
    Wide(Vec<i64>),
}

impl HostIndices {
    /// `len` times `value`, in 32 bits if those can hold the `largest` that will be set.
    pub fn filled(value: i32, len: usize, largest: usize) -> Result<Self> {
        fn filled<I: Pod>(value: I, len: usize) -> Result<Vec<I>> {
            let mut all = host_zeros(len)?;
            all.fill(value);
            Ok(all)
        }
        match i32::try_from(largest) {
            Ok(_) => filled(value, len).map(Self::Narrow),
            Err(_) => filled(value.into(), len).map(Self::Wide),
        }
    }

    pub fn get(&self, position: usize) -> i64 {
        match self {
            Self::Narrow(all) => all[position].into(),
            Self::Wide(all) => all[position],
        }
    }

    pub fn set(&mut self, positions: Range<usize>, index: usize) {
        match self {
            Self::Narrow(all) => all[positions].fill(index as i32),
            Self::Wide(all) => all[positions].fill(index as i64),
        }
    }

    pub fn upload(self, stream: &impl AsStream) -> Result<Indices> {
        match self {
            Self::Narrow(all) => Indices::from_slice(stream, &all),
            Self::Wide(all) => Indices::from_slice(stream, &all),
        }
    }
}
