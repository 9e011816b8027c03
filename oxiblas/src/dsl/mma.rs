/// Matrix products of a warp on tensor cores.
///
/// A fragment is a lane's share of a matrix, in words of `P` elements: 1 for `f64`, 2 for `f16` and
/// `bf16`, 4 for `i8`. With `g = lane / 4` and `t = lane % 4`:
///
/// | Word `i` of | Row | Column |
/// |---|---|---|
/// | A (M × K) | `g + 8 * (i % (M / 8))` | from `P * (t + 4 * (i / (M / 8)))` |
/// | B (K × 8) | from `P * (t + 4 * i)` | `g` |
/// | C (M × 8), never packed | `g + 8 * (i / 2)` | `2 * t + i % 2` |
#[crate::gpu_module(device_only, track_caller)]
pub mod mma {
    /// A register of neighbouring `E`s, the first in its lowest bits.
    pub struct Packed<E> {
        pub bits: u32,
    }

    /// What tensor cores multiply: `f16`, `bf16`, `i8` or `f64`.
    pub trait Factor {
        /// A register of a fragment of A or B.
        type Word;
        /// An element of C.
        type Sum;

        /// `A·B + C`, for A of M × K.
        ///
        /// | Factor | M × K |
        /// |---|---|
        /// | `f16` | 16 × 8 from sm_75, 16 × 16 from sm_80 |
        /// | `bf16` | 16 × 8 or 16, from sm_80 |
        /// | `i8` | 16 × 16 or 32, from sm_80. Sums wrap. |
        /// | `f64` | As for `real` |
        ///
        /// # Safety
        /// All 32 lanes make this call together.
        unsafe fn multiply<const M: usize, const K: usize>(
            a: [Self::Word; M * K / 32 * size_of::<Self>() / size_of::<Self::Word>()],
            b: [Self::Word; K / 4 * size_of::<Self>() / size_of::<Self::Word>()],
            c: [Self::Sum; M / 4],
        ) -> [Self::Sum; M / 4];
    }

    impl Factor for f16 {
        type Word = Packed<f16>;
        type Sum = f32;

        unsafe fn multiply<const M: usize, const K: usize>(
            a: [Packed<f16>; M * K / 64],
            b: [Packed<f16>; K / 8],
            c: [f32; M / 4],
        ) -> [f32; M / 4] {
            match (M, K) {
                (16, 8) => {
                    ptx!("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {out}, {a}, {b}, {c};")
                }
                (16, 16) => ptx!(
                    "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {out}, {a}, {b}, {c};",
                    sm_80
                ),
                _ => panic!("the shapes of an f16 product are 16 × 8 and 16 × 16"),
            }
        }
    }

    impl Factor for bf16 {
        type Word = Packed<bf16>;
        type Sum = f32;

        unsafe fn multiply<const M: usize, const K: usize>(
            a: [Packed<bf16>; M * K / 64],
            b: [Packed<bf16>; K / 8],
            c: [f32; M / 4],
        ) -> [f32; M / 4] {
            match (M, K) {
                (16, 8 | 16) => ptx!(
                    "mma.sync.aligned.m16n8k{K}.row.col.f32.bf16.bf16.f32 {out}, {a}, {b}, {c};",
                    sm_80
                ),
                _ => panic!("the shapes of a bf16 product are 16 × 8 and 16 × 16"),
            }
        }
    }

    impl Factor for i8 {
        type Word = Packed<i8>;
        type Sum = i32;

        unsafe fn multiply<const M: usize, const K: usize>(
            a: [Packed<i8>; M * K / 128],
            b: [Packed<i8>; K / 16],
            c: [i32; M / 4],
        ) -> [i32; M / 4] {
            match (M, K) {
                (16, 16 | 32) => ptx!(
                    "mma.sync.aligned.m16n8k{K}.row.col.s32.s8.s8.s32 {out}, {a}, {b}, {c};",
                    sm_80
                ),
                _ => panic!("the shapes of an i8 product are 16 × 16 and 16 × 32"),
            }
        }
    }

    impl Factor for f64 {
        type Word = f64;
        type Sum = f64;

        unsafe fn multiply<const M: usize, const K: usize>(
            a: [f64; M * K / 32],
            b: [f64; K / 4],
            c: [f64; M / 4],
        ) -> [f64; M / 4] {
            real::<M, K>(a, b, c)
        }
    }

    /// Loads 1, 2 or 4 matrices of 8 rows of 16 bytes from shared memory (`ldmatrix`).
    ///
    /// Lane `8 * i + r` gives the address of row `r` of matrix `i`. Each lane gets word `t` of row
    /// `g` of each matrix.
    ///
    /// # Safety
    /// All 32 lanes make this call together, and their rows can be read and are aligned to 16 bytes.
    pub unsafe fn load<E, const COUNT: usize>(row: *const E) -> [Packed<E>; COUNT] {
        const {
            assert!(
                COUNT == 1 || COUNT == 2 || COUNT == 4,
                "load 1, 2 or 4 matrices"
            )
        };
        ptx!("ldmatrix.sync.aligned.m8n8.x{COUNT}.shared.b16 {out}, {row:shared};")
    }

    /// The same for the transpose of each matrix, which has 16-bit elements.
    ///
    /// # Safety
    /// As for `load`.
    pub unsafe fn load_transposed<E, const COUNT: usize>(row: *const E) -> [Packed<E>; COUNT] {
        const {
            assert!(
                COUNT == 1 || COUNT == 2 || COUNT == 4,
                "load 1, 2 or 4 matrices"
            )
        };
        const {
            assert!(
                size_of::<E>() == 2,
                "only 16-bit elements can be transposed"
            )
        };
        ptx!("ldmatrix.sync.aligned.m8n8.x{COUNT}.trans.shared.b16 {out}, {row:shared};")
    }

    /// `A·B + C` in `f64`. M × K is 8 × 4 from sm_80, or 16 × 4, 8 or 16 from sm_90.
    ///
    /// # Safety
    /// All 32 lanes make this call together.
    pub unsafe fn real<const M: usize, const K: usize>(
        a: [f64; M * K / 32],
        b: [f64; K / 4],
        c: [f64; M / 4],
    ) -> [f64; M / 4] {
        match (M, K) {
            (8, 4) => {
                ptx!(
                    "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {out}, {a}, {b}, {c};",
                    sm_80
                )
            }
            (16, 4 | 8 | 16) => {
                ptx!(
                    "mma.sync.aligned.m16n8k{K}.row.col.f64.f64.f64.f64 {out}, {a}, {b}, {c};",
                    sm_90
                )
            }
            _ => panic!("the shapes of an f64 product are 8 × 4, and 16 × 4, 8 or 16"),
        }
    }

    /// `A·B + C` in `Complex64`, with fragments as for 8 × 4, as four real products.
    ///
    /// # Safety
    /// All 32 lanes make this call together.
    pub unsafe fn complex(a: Complex64, b: Complex64, c: [Complex64; 2]) -> [Complex64; 2] {
        let re = real::<8, 4>([a.re], [b.re], c.map(|c| c.re));
        let im = real::<8, 4>([a.re], [b.im], c.map(|c| c.im));
        let re = real::<8, 4>([-a.im], [b.im], re);
        let im = real::<8, 4>([a.im], [b.re], im);
        array::from_fn(|i| Complex::new(re[i], im[i]))
    }
}
