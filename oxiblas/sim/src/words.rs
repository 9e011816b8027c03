//! Zeroed host memory for the words of an allocation.

use std::ops::Deref;
use std::sync::atomic::AtomicU32;

use memmap2::{MmapOptions, MmapRaw};

/// From this size on, the host is asked for addresses only, so that an allocation may be larger
/// than its memory as long as little of it is touched.
const MAPPED_BYTES: usize = 16 << 20;

pub enum Words {
    Allocated(Box<[AtomicU32]>),
    Mapped(MmapRaw),
}

impl Words {
    /// Enough words for `bytes`, unless the host refuses.
    pub fn zeroed(bytes: usize) -> Option<Self> {
        if bytes < MAPPED_BYTES {
            let words = bytemuck::try_zeroed_slice_box(bytes.div_ceil(4));
            return words.ok().map(Self::Allocated);
        }
        let mut options = MmapOptions::new();
        options.len(bytes.checked_next_multiple_of(4)?);
        let map = options.no_reserve_swap().map_anon().ok()?;
        Some(Self::Mapped(map.into()))
    }
}

impl Deref for Words {
    type Target = [AtomicU32];

    #[inline(always)]
    fn deref(&self) -> &[AtomicU32] {
        match self {
            Self::Allocated(words) => words,
            // SAFETY: the mapping is private, zeroed, aligned to a page and lives as long as `self`,
            // and it is only ever reached through these atomics.
            Self::Mapped(map) => unsafe {
                std::slice::from_raw_parts(map.as_mut_ptr().cast(), map.len() / 4)
            },
        }
    }
}
