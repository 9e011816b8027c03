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
        pub unsafe fn fetch(self, stage: *mut P, [products, lines, terms]: [u32; 3], first: u32) {
            let (matrix, shelf) = (self.matrix, self.shelf);
            let (run, runs, stride) = match shelf.along_k {
                true => (terms, lines, matrix.row_stride()),
                false => (lines, terms, matrix.col_stride()),
            };
            let (matrices, runs, room) = match shelf.is_even {
                true => (1, products * runs, products * runs),
                false => (
                    if shelf.matrix_pitch == 0 { 1 } else { products },
                    runs,
                    shelf.runs,
                ),
            };
            let by_pairs = size_of::<P>() == 8 && shelf.by_pairs;
            let step = shelf.runs_at_once.value;

            // A thread finds its place in a run once, and then only adds to its addresses.
            let mut seat = thread::index() as u32;
            while seat < shelf.seats {
                let (number, copies) = shelf.copies.divide(seat);
                let (first_product, first_run) = shelf.runs_at_once.divide(number);
                let within = copies << by_pairs as u32;
                let runs = if within < run { runs } else { 0 };
                let source = first as isize * matrix.col_stride()
                    + first_run as isize * stride
                    + within as isize;
                let place = shelf.start + first_run * shelf.run_pitch + within;
                let walk = |by_pairs: bool| {
                    let mut product = first_product;
                    #[unroll(never)]
                    while product < matrices {
                        let start = aligned::<P>(*self.addresses.add(product as usize));
                        let mut from = start.offset(source);
                        let (mut to, mut number) =
                            (place + product * shelf.matrix_pitch, first_run);
                        #[unroll(never)]
                        while number < room {
                            let (to_entry, valid) = (stage.add(to as usize), number < runs);
                            if by_pairs {
                                copy::start(
                                    to_entry as *mut [u64; 2],
                                    from as *const [u64; 2],
                                    valid,
                                );
                            } else {
                                copy::start(to_entry, from as *const P, valid);
                            }
                            from = from.offset(step as isize * stride);
                            to += step * shelf.run_pitch;
                            number += step;
                        }
                        product += shelf.matrices_at_once;
                    }
                };
                if by_pairs {
                    walk(true)
                } else {
                    walk(false)
                }
                seat += PACKED_THREADS as u32;
            }
        }
    }
}
