/// Where the blocks of a row are. Every format is a choice of the steps in [`pattern::Pattern`].
#[crate::gpu_module]
pub mod pattern {
    /// Stands in `Pattern::pieces` where no piece starts.
    pub const NO_PIECE: usize = usize::MAX;

    /// Indices of either width. One of the slices is empty.
    #[derive(Clone, Copy)]
    pub struct Indices<'a> {
        /// 32-bit indices.
        pub narrow: &'a [i32],
        /// 64-bit indices.
        pub wide: &'a [i64],
        /// 0 or 1.
        pub base: i64,
        /// The elements from one structure of a batch to the next.
        pub batch_stride: usize,
    }

    /// The words of an index, as they were loaded. Nothing waits for them before [`Indices::value`].
    #[device_only]
    pub struct Index {
        low: i32,
        high: i32,
    }

    #[device_only]
    impl<'a> Indices<'a> {
        /// The address of an index.
        pub fn address(self, batch: usize, position: usize) -> usize {
            let position = batch * self.batch_stride + position;
            if self.wide.is_empty() {
                self.narrow.as_ptr() as usize + 4 * position
            } else {
                self.wide.as_ptr() as usize + 8 * position
            }
        }

        /// Starts loading an index.
        ///
        /// # Safety
        /// One is at `address`.
        pub unsafe fn fetch(self, address: usize) -> Index {
            let words = (address as *const i32).read_only();
            Index {
                low: *words,
                high: if self.wide.is_empty() {
                    0
                } else {
                    *words.add(1)
                },
            }
        }

        /// An index counted from 0. It is negative if it is below the base.
        pub fn value(self, index: Index) -> i64 {
            let high = if self.wide.is_empty() {
                index.low >> 31
            } else {
                index.high
            };
            // The lowest indices must not wrap round.
            transmute::<[i32; 2], i64>([index.low, high.max(-2)]) - self.base
        }

        /// The value at a position.
        ///
        /// # Safety
        /// It exists.
        pub unsafe fn get(self, batch: usize, position: usize) -> i64 {
            self.value(self.fetch(self.address(batch, position)))
        }
    }

    /// The elements from a block row to the next, and from a slot to the next.
    #[derive(Clone, Copy, Debug)]
    pub struct Steps {
        /// 0 for BSR, whose slots are counted through the whole matrix.
        pub row: usize,
        /// From a slot to the next.
        pub slot: usize,
    }

    impl Steps {
        /// The position of a slot of a block row.
        pub const fn at(self, row: usize, slot: usize) -> usize {
            row * self.row + slot * self.slot
        }
    }

    /// How the indices and values of a format are addressed.
    #[derive(Clone, Copy, Debug)]
    pub struct Addressing {
        /// Of a block's column index.
        pub index: Steps,
        /// Of a block's first value.
        pub value: Steps,
        /// The elements from an entry of a block to the one below it.
        pub down: usize,
        /// The elements from an entry of a block to the one on its right.
        pub right: usize,
    }

    impl Addressing {
        /// The position of entry (`r`, `c`) of a block.
        pub const fn entry(self, row: usize, slot: usize, r: usize, c: usize) -> usize {
            self.value.at(row, slot) + r * self.down + c * self.right
        }
    }

    /// A validated structure.
    #[derive(Clone, Copy)]
    pub struct Pattern<'a> {
        /// Not read for Blocked-ELL.
        pub offsets: Indices<'a>,
        /// The block column of each slot.
        pub columns: Indices<'a>,
        /// The slots of each Blocked-ELL row.
        pub width: usize,
        /// The block dimension.
        pub block: usize,
        /// The block rows.
        pub block_rows: usize,
        /// Where indices and values are.
        pub addressing: Addressing,
        /// The first slot of each piece of a long row, at that slot divided by the pieces' length.
        /// Pieces are equally long and disjoint, so no two have the same place.
        pub pieces: &'a [usize],
        /// The places in `pieces` for each structure of a batch.
        pub piece_places: usize,
        /// The elements of `pieces` from one structure of a batch to the next.
        pub piece_stride: usize,
        /// The binary logarithm of the slots of a piece.
        pub piece_shift: u32,
    }

    /// The whole pieces of a row of `slots` that are summed apart. Short rows have none.
    pub const fn pieces_of(slots: usize, piece_shift: u32) -> usize {
        let pieces = slots >> piece_shift;
        if pieces < 2 { 0 } else { pieces }
    }

    impl<'a> Pattern<'a> {
        pub fn is_ell(self) -> bool {
            self.addressing.index.row != 0
        }

        /// The same pattern, for one that has 32-bit indices and no pieces. The compiler then knows.
        #[unchecked]
        pub unsafe fn simple(self) -> Self {
            let narrow = |indices: Indices| Indices {
                wide: &indices.wide[..0],
                ..indices
            };
            Self {
                offsets: narrow(self.offsets),
                columns: narrow(self.columns),
                piece_places: 0,
                ..self
            }
        }

        /// The pieces of a row of `slots`.
        pub fn pieces_in(self, slots: usize) -> usize {
            if self.piece_places == 0 {
                0
            } else {
                pieces_of(slots, self.piece_shift)
            }
        }

        /// The first slot of a block row, and the one after its last.
        #[unchecked]
        pub unsafe fn slots(self, batch: usize, row: usize) -> (usize, usize) {
            let Indices {
                narrow,
                wide,
                base,
                batch_stride,
            } = self.offsets;
            let (at, base) = (batch * batch_stride + row, base as usize);
            if self.is_ell() {
                (0, self.width)
            } else if wide.is_empty() {
                let [first, end] = *(narrow.as_ptr().add(at) as *const [u32; 2]);
                ((first - base as u32) as usize, (end - base as u32) as usize)
            } else {
                (wide[at] as usize - base, wide[at + 1] as usize - base)
            }
        }
    }
}
