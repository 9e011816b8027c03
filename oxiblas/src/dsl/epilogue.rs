/// What a product hands to its epilogue. In a `#[gpu_epilogue]` it is in scope.
#[crate::gpu_module(device_only, track_caller)]
pub mod epilogue {
    /// One entry of a product of type `P`, on its way to an output of type `O`.
    pub struct Entry<P, O> {
        /// The sum over the inner dimension, with no factor applied.
        pub product: P,
        pub row: usize,
        pub col: usize,
        pub batch: usize,
        output: &O,
    }

    impl<P, O> Entry<P, O> {
        /// The entry at `[row, col, batch]`, whose result will replace `output`.
        pub fn new(product: P, [row, col, batch]: [usize; 3], output: &O) -> Self {
            Self {
                product,
                row,
                col,
                batch,
                output,
            }
        }

        /// What the output holds now. An epilogue that has no call of this does not read it.
        pub fn old(self) -> O {
            *self.output
        }
    }
}
