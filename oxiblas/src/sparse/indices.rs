//! Arrays of indices on a device.

use bytemuck::Pod;

use super::{IndexBase, pattern};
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
    /// Indices that are on a device already. They are read in place.
    pub fn new<I: Index>(buffer: Buffer<I>) -> Result<Self> {
        let (narrow, wide) = I::by_width(buffer)?;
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

    pub(super) fn to_vec(&self) -> Result<Vec<i64>> {
        match self.wide.is_empty() {
            true => Ok(self.narrow.to_vec()?.into_iter().map(i64::from).collect()),
            false => self.wide.to_vec(),
        }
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
