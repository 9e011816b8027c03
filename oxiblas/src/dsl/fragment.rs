/// A warp's tiles in registers, real or planar complex, and their products.
///
/// An `Operator` is the instruction that multiplies, and decides which lane holds which entry. A
/// planar tile is a `Complex` of two real ones.
///
/// ```
/// use oxiblas::dsl::fragment;
/// use oxiblas::{f16, gpu_kernel};
///
/// /// D = conj(A)·B for A of 32 × 16 and B of 16 × 8, each with its two planes one after the other.
/// #[gpu_kernel(threads = 32, uses(fragment))]
/// fn product(a: &[f16], b: &[f16], d_re: &mut [f32], d_im: &mut [f32]) {
///     let a: Complex<Left<Mma<f16, 16, 16>, 32>> = load_planar([a, &a[512..]], 16, Layout::RowMajor);
///     let b: Complex<Right<Mma<f16, 16, 16>, 8>> = load_planar([b, &b[128..]], 16, Layout::ColMajor);
///     let zero = Complex::new(Sums::zero(), Sums::zero());
///     let transforms = [ComplexTransform::Conjugate, ComplexTransform::None];
///     // SAFETY: the whole warp is here.
///     let d = unsafe { multiply_add_planar(a, b, transforms, zero) };
///     store_planar(d, [d_re, d_im], 32, Layout::ColMajor);
/// }
/// ```
#[crate::gpu_module(device_only, track_caller)]
pub mod fragment {
    /// A real product of a warp: M × K times K × 8, with sums placed as in `mma`.
    pub trait Operator {
        /// An entry of A or B.
        type Element;
        /// A register of them.
        type Word;
        /// An entry of C.
        type Sum;
        const M: usize;
        const K: usize;
        /// A lane's words of A.
        const A_WORDS: usize;
        /// And of B.
        const B_WORDS: usize;

        /// The row and column where this lane's word `i` of A starts. It runs along the row.
        fn a_position(i: usize) -> (usize, usize);

        /// The same for B, whose words run down the column.
        fn b_position(i: usize) -> (usize, usize);

        /// `A·B + C`.
        ///
        /// # Safety
        /// All 32 lanes make this call together.
        unsafe fn multiply(
            a: [Self::Word; Self::A_WORDS],
            b: [Self::Word; Self::B_WORDS],
            c: [Self::Sum; Self::M / 4],
        ) -> [Self::Sum; Self::M / 4];
    }

    /// A lane's row and column among the lanes, which stand in 8 rows of 4.
    fn seat() -> (usize, usize) {
        (warp::lane() / 4, warp::lane() % 4)
    }

    /// Tensor cores, in any shape of `mma::Factor::multiply`.
    pub struct Mma<E, const M: usize, const K: usize> {}

    impl<E: mma::Factor, const M: usize, const K: usize> Mma<E, M, K> {
        const PER_WORD: usize = size_of::<E::Word>() / size_of::<E>();
    }

    impl<E: mma::Factor, const M: usize, const K: usize> Operator for Mma<E, M, K> {
        type Element = E;
        type Word = E::Word;
        type Sum = E::Sum;
        const M: usize = M;
        const K: usize = K;
        const A_WORDS: usize = M * K / 32 / Self::PER_WORD;
        const B_WORDS: usize = K / 4 / Self::PER_WORD;

        fn a_position(i: usize) -> (usize, usize) {
            let (k, row) = Self::b_position(i / (M / 8));
            (row + 8 * (i % (M / 8)), k)
        }

        fn b_position(i: usize) -> (usize, usize) {
            let (down, across) = seat();
            (Self::PER_WORD * (across + 4 * i), down)
        }

        unsafe fn multiply(
            a: [E::Word; Self::A_WORDS],
            b: [E::Word; Self::B_WORDS],
            c: [E::Sum; M / 4],
        ) -> [E::Sum; M / 4] {
            E::multiply::<M, K>(a, b, c)
        }
    }

    /// Fused multiply-adds in `f32` or `f64`: 8 × 1 times 1 × 8, on any card.
    pub struct Fma<T> {}

    impl<T: Real> Operator for Fma<T> {
        type Element = T;
        type Word = T;
        type Sum = T;
        const M: usize = 8;
        const K: usize = 1;
        const A_WORDS: usize = 1;
        const B_WORDS: usize = 2;

        fn a_position(_: usize) -> (usize, usize) {
            (seat().0, 0)
        }

        fn b_position(i: usize) -> (usize, usize) {
            (0, 2 * seat().1 + i)
        }

        unsafe fn multiply(a: [T; 1], b: [T; 2], c: [T; 2]) -> [T; 2] {
            array::from_fn(|i| a[0].mul_add(b[i], c[i]))
        }
    }

    impl ComplexTransform {
        /// `Conjugate` if `conjugate` holds, and else `None`.
        pub fn conjugate_if(conjugate: bool) -> Self {
            match conjugate {
                true => Self::Conjugate,
                false => Self::None,
            }
        }
    }

    /// A word whose elements have a sign bit.
    pub trait Signed {
        /// Every element negated, if `negate` holds.
        fn negated_if(self, negate: bool) -> Self;
    }

    impl<T: Real> Signed for T {
        fn negated_if(self, negate: bool) -> T {
            if negate { -self } else { self }
        }
    }

    impl<const FRACTION: u32> Signed for mma::Packed<Half<FRACTION>> {
        fn negated_if(self, negate: bool) -> Self {
            let signs = if negate { 0x8000_8000 } else { 0 };
            Self {
                bits: self.bits ^ signs,
            }
        }
    }

    /// A matrix that is spread over the lanes of a warp.
    pub trait Fragments {
        type Entry;

        /// The matrix of `entry(row, col)`. Each lane asks only for the entries that it holds.
        fn from_fn(entry: impl Fn(usize, usize) -> Self::Entry) -> Self;
    }

    /// The word of `element(0)`, `element(1)`, and so on.
    fn pack<O: Operator>(element: impl Fn(usize) -> O::Element) -> O::Word {
        let elements: [O::Element; size_of::<O::Word>() / size_of::<O::Element>()] =
            array::from_fn(element);
        transmute(elements)
    }

    /// A tile of A: `ROWS` × `O::K`.
    pub struct Left<O: Operator, const ROWS: usize> {
        /// The operator's fragments, from the top down.
        pub parts: [[O::Word; O::A_WORDS]; ROWS / O::M],
    }

    impl<O: Operator, const ROWS: usize> Fragments for Left<O, ROWS> {
        type Entry = O::Element;

        fn from_fn(entry: impl Fn(usize, usize) -> O::Element) -> Self {
            const {
                assert!(
                    ROWS % O::M == 0,
                    "a tile's rows are a multiple of the operator's"
                )
            };
            let word = |part: usize, i: usize| {
                let (row, k) = O::a_position(i);
                pack::<O>(|next| entry(O::M * part + row, k + next))
            };
            Self {
                parts: array::from_fn(|part| array::from_fn(|i| word(part, i))),
            }
        }
    }

    /// A tile of B: `O::K` × `COLS`.
    pub struct Right<O: Operator, const COLS: usize> {
        /// The operator's fragments, from the left.
        pub parts: [[O::Word; O::B_WORDS]; COLS / 8],
    }

    impl<O: Operator, const COLS: usize> Fragments for Right<O, COLS> {
        type Entry = O::Element;

        fn from_fn(entry: impl Fn(usize, usize) -> O::Element) -> Self {
            const { assert!(COLS % 8 == 0, "a tile's columns are a multiple of 8") };
            let word = |part: usize, i: usize| {
                let (k, col) = O::b_position(i);
                pack::<O>(|next| entry(k + next, 8 * part + col))
            };
            Self {
                parts: array::from_fn(|part| array::from_fn(|i| word(part, i))),
            }
        }
    }

    /// A tile of C or D: `ROWS` × `COLS`.
    pub struct Sums<O: Operator, const ROWS: usize, const COLS: usize> {
        /// The operator's fragments, by row and then column.
        pub parts: [[[O::Sum; O::M / 4]; COLS / 8]; ROWS / O::M],
    }

    impl<O: Operator, const ROWS: usize, const COLS: usize> Fragments for Sums<O, ROWS, COLS> {
        type Entry = O::Sum;

        fn from_fn(entry: impl Fn(usize, usize) -> O::Sum) -> Self {
            const {
                assert!(
                    ROWS % O::M == 0 && COLS % 8 == 0,
                    "a tile's rows are a multiple of the operator's, and its columns of 8"
                )
            };
            let sum = |down: usize, across: usize, i: usize| {
                let (row, col) = Self::position(down, across, i);
                entry(row, col)
            };
            Self {
                parts: array::from_fn(|down| {
                    array::from_fn(|across| array::from_fn(|i| sum(down, across, i)))
                }),
            }
        }
    }

    impl<O: Operator, const ROWS: usize, const COLS: usize> Sums<O, ROWS, COLS> {
        pub fn zero() -> Self {
            Self::from_fn(|_, _| 0 as O::Sum)
        }

        /// The row and column of this lane's `parts[down][across][i]`.
        pub fn position(down: usize, across: usize, i: usize) -> (usize, usize) {
            let (row, pair) = seat();
            (
                O::M * down + row + 8 * (i / 2),
                8 * across + 2 * pair + i % 2,
            )
        }

        /// Calls `visit(row, col, sum)` for this lane's entries. No two lanes have the same.
        pub fn for_each(self, visit: impl Fn(usize, usize, O::Sum)) {
            for down in 0..ROWS / O::M {
                for across in 0..COLS / 8 {
                    for i in 0..O::M / 4 {
                        let (row, col) = Self::position(down, across, i);
                        visit(row, col, self.parts[down][across][i]);
                    }
                }
            }
        }
    }

    /// `A·B + C` for real tiles.
    ///
    /// # Safety
    /// All 32 lanes make this call together.
    pub unsafe fn multiply_add<O: Operator, const ROWS: usize, const COLS: usize>(
        a: Left<O, ROWS>,
        b: Right<O, COLS>,
        c: Sums<O, ROWS, COLS>,
    ) -> Sums<O, ROWS, COLS> {
        let part = |down: usize, across: usize| {
            O::multiply(a.parts[down], b.parts[across], c.parts[down][across])
        };
        Sums {
            parts: array::from_fn(|down| array::from_fn(|across| part(down, across))),
        }
    }

    /// `A·B + C` for planar tiles, with a transform on A and one on B, as four real products.
    ///
    /// The transforms only change signs of A's words. They may be chosen at run time. The terms
    /// with A's real plane are added first.
    ///
    /// # Safety
    /// All 32 lanes make this call together.
    pub unsafe fn multiply_add_planar<O: Operator, const ROWS: usize, const COLS: usize>(
        a: Complex<Left<O, ROWS>>,
        b: Complex<Right<O, COLS>>,
        transforms: [ComplexTransform; 2],
        c: Complex<Sums<O, ROWS, COLS>>,
    ) -> Complex<Sums<O, ROWS, COLS>> {
        let [conj_a, conj_b] = transforms.map(|transform| transform == ComplexTransform::Conjugate);
        let signed = |plane: Left<O, ROWS>, negate: bool| Left::<O, ROWS> {
            parts: plane
                .parts
                .map(|part| part.map(|word| word.negated_if(negate))),
        };
        let re = multiply_add(a.re, b.re, c.re);
        let im = multiply_add(signed(a.re, conj_b), b.im, c.im);
        Complex::new(
            multiply_add(signed(a.im, conj_a == conj_b), b.im, re),
            multiply_add(signed(a.im, conj_a), b.re, im),
        )
    }

    fn offset(row: usize, col: usize, leading_dimension: usize, layout: Layout) -> usize {
        match layout {
            Layout::ColMajor => row + col * leading_dimension,
            Layout::RowMajor => row * leading_dimension + col,
        }
    }

    /// The planar tile at the start of a real and an imaginary plane, in global or shared memory.
    pub fn load_planar<F: Fragments>(
        planes: [&[F::Entry]; 2],
        leading_dimension: usize,
        layout: Layout,
    ) -> Complex<F> {
        let [re, im] = planes
            .map(|plane| F::from_fn(|row, col| plane[offset(row, col, leading_dimension, layout)]));
        Complex::new(re, im)
    }

    /// Writes planar sums to the start of a real and an imaginary plane.
    pub fn store_planar<O: Operator, const ROWS: usize, const COLS: usize>(
        sums: Complex<Sums<O, ROWS, COLS>>,
        [re, im]: [&mut [O::Sum]; 2],
        leading_dimension: usize,
        layout: Layout,
    ) {
        let at = |row: usize, col: usize| offset(row, col, leading_dimension, layout);
        sums.re.for_each(|row, col, sum| re[at(row, col)] = sum);
        sums.im.for_each(|row, col, sum| im[at(row, col)] = sum);
    }
}
