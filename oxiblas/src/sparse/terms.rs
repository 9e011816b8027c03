/// The terms of a sum, for each pair of types that sparse products multiply.
#[crate::gpu_module(device_only)]
pub mod terms {
    /// A type of entries of A, B or the sums.
    pub trait Term {
        /// The bits after the point, which tell the real types apart.
        const FRACTION_BITS: u32;
        const IS_COMPLEX: bool;
        /// The bytes of a sum of its products.
        const SUM_BYTES: usize;
        /// Its real and imaginary parts.
        type Part;

        /// `sum + self * b`, with one rounding for each real product.
        fn add_product_to<B, S>(self, b: B, sum: S) -> S;
        fn conjugated(self, conjugate: bool) -> Self;
    }

    impl<T: Real> Term for T {
        const FRACTION_BITS: u32 = if size_of::<T>() == 4 { 23 } else { 52 };
        const IS_COMPLEX: bool = false;
        const SUM_BYTES: usize = size_of::<T>();
        type Part = T;

        fn add_product_to<B, S>(self, b: B, sum: S) -> S {
            let parts: [T; size_of::<B>() / size_of::<T>()] = transmute(b);
            let mut sums: [T; size_of::<B>() / size_of::<T>()] = transmute(sum);
            for part in 0..size_of::<B>() / size_of::<T>() {
                sums[part] = self.mul_add(parts[part], sums[part]);
            }
            transmute(sums)
        }

        fn conjugated(self, _: bool) -> T {
            self
        }
    }

    impl<T> Term for Complex<T> {
        const FRACTION_BITS: u32 = T::FRACTION_BITS;
        const IS_COMPLEX: bool = true;
        const SUM_BYTES: usize = 2 * size_of::<T>();
        type Part = T;

        fn add_product_to<B, S>(self, b: B, sum: S) -> S {
            self.mul_add(b, sum)
        }

        fn conjugated(self, conjugate: bool) -> Self {
            self.conj_if(conjugate)
        }
    }

    impl<const FRACTION: u32> Term for Half<FRACTION> {
        const FRACTION_BITS: u32 = FRACTION;
        const IS_COMPLEX: bool = false;
        const SUM_BYTES: usize = 4;
        type Part = Self;

        fn add_product_to<B, S>(self, b: B, sum: S) -> S {
            self.to_f32().mul_add(b.to_f32(), sum)
        }

        fn conjugated(self, _: bool) -> Self {
            self
        }
    }

    /// Whether `A` times `B` is summed in `S`.
    pub const fn is_product<A, B, S>() -> bool {
        A::FRACTION_BITS == B::FRACTION_BITS
            && (B::IS_COMPLEX || !A::IS_COMPLEX)
            && S::IS_COMPLEX == B::IS_COMPLEX
            && size_of::<S>() == B::SUM_BYTES
    }
}
