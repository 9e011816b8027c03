use super::packing;

/// Bringing the operands of a parcel into shared memory.
///
/// Neighbouring threads copy entries that are neighbours in global memory, from one matrix into the
/// next, so that reads coalesce however small the matrices are.
#[crate::gpu_module(device_only, uses(packing))]
pub mod shelves {
    /// One operand of a parcel, with its lines as rows.
    pub struct Supply<P> {
        pub matrix: MatrixRef<P>,
        pub shelf: Shelf,
        /// For each product of the parcel, the address of the first of its lines.
        pub addresses: *mut usize,
    }

    /// What an address that was kept in memory points to.
    pub fn aligned<P>(address: usize) -> *mut P {
        // The mask changes nothing, but lets the compiler know.
        const ALIGN: usize = 1 << (size_of::<P>() | 16).trailing_zeros();
        (address & !(ALIGN - 1)) as *mut P
    }

    impl Shelf {
        /// Where in a stage a line of one of the parcel's products starts.
        pub fn line(self, product: u32, line: u32) -> u32 {
            self.start + product * self.matrix_pitch + line * self.line_pitch
        }
    }

    impl<P> Supply<P> {
        /// Notes where a product of the parcel has its lines.
        ///
        /// # Safety
        /// The matrix has this batch and line, and there is room for the address.
        pub unsafe fn note(self, product: usize, batch: usize, line: usize) {
            let start = self.matrix.batch_ptr(batch);
            *self.addresses.add(product) =
                start.offset(line as isize * self.matrix.row_stride()) as usize;
        }

        /// Starts copying `terms` terms from `first` on, of `lines` lines of each of `products`.
        /// The rest of their place on the shelf becomes zero.
        ///
        /// # Safety
        /// Those entries exist and their addresses are noted, and no thread is reading the stage.
        pub unsafe fn fetch(self, stage: *mut P, size: [u32; 3], first: u32) {
            if size_of::<P>() == 8 && self.shelf.by_pairs {
                self.fetch_by(2, stage, size, first, |to, from, entries| {
                    copy::start_padded(to, from, 8 * entries)
                });
            } else {
                self.fetch_by(1, stage, size, first, |to, from, entries| {
                    copy::start(to, from, entries > 0)
                });
            }
        }

        /// The same with a `copy` of `width` entries, which is told how many of them exist.
        ///
        /// A thread finds its place in a run once, and then only adds to its addresses.
        unsafe fn fetch_by(
            self,
            width: u32,
            stage: *mut P,
            [products, lines, terms]: [u32; 3],
            first: u32,
            copy: impl Fn(*mut P, *const P, u32),
        ) {
            let (matrix, shelf) = (self.matrix, self.shelf);
            let (run, runs, stride) = match shelf.along_k {
                true => (terms, lines, matrix.row_stride()),
                false => (lines, terms, matrix.col_stride()),
            };
            let (matrices, runs, room) = match shelf.is_even {
                true => (1, products * runs, products * runs),
                false if shelf.matrix_pitch == 0 => (1, runs, shelf.runs),
                false => (products, runs, shelf.runs),
            };
            let step = shelf.runs_at_once.value;
            let mut seat = thread::index() as u32;
            while seat < shelf.matrices_at_once * step * shelf.copies.value {
                let (number, copies) = shelf.copies.divide(seat);
                let (mut product, first_run) = shelf.runs_at_once.divide(number);
                let within = copies * width;
                let entries = (run as i32 - within as i32).clamp(0, width as i32) as u32;
                let source = first as isize * matrix.col_stride()
                    + first_run as isize * stride
                    + within as isize;
                let place = shelf.start + first_run * shelf.run_pitch + within;
                #[unroll(never)]
                while product < matrices {
                    let mut from =
                        aligned::<P>(*self.addresses.add(product as usize)).offset(source);
                    let mut to = place + product * shelf.matrix_pitch;
                    let mut number = first_run;
                    #[unroll(never)]
                    while number < room {
                        let entries = if number < runs { entries } else { 0 };
                        copy(stage.add(to as usize), from as *const P, entries);
                        from = from.offset(step as isize * stride);
                        to += step * shelf.run_pitch;
                        number += step;
                    }
                    product += shelf.matrices_at_once;
                }
                seat += PACKED_THREADS as u32;
            }
        }
    }
}
