/// Matrix products of a warp on tensor cores.
///
/// A fragment is a lane's share of a matrix. With `g = lane / 4` and `t = lane % 4`:
///
/// | Element `i` of | Row | Column |
/// |---|---|---|
/// | A (M × K) | `g + 8 * (i % (M / 8))` | `t + 4 * (i / (M / 8))` |
/// | B (K × 8) | `t + 4 * i` | `g` |
/// | C (M × 8) | `g + 8 * (i / 2)` | `2 * t + i % 2` |
#[crate::gpu_module(device_only, track_caller)]
pub mod mma {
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

    /// The same as one real product, from sm_90: `[Ar -Ai; Ai Ar]·[Br; Bi]`.
    ///
    /// The instruction then takes `b` just as a 16-byte load leaves it. Separate real and imaginary
    /// fragments would cost about ten register moves for each instruction.
    ///
    /// # Safety
    /// All 32 lanes make this call together.
    pub unsafe fn complex_sm90(a: Complex64, b: Complex64, c: [Complex64; 2]) -> [Complex64; 2] {
        let sums = [c[0].re, c[1].re, c[0].im, c[1].im];
        // Adding -0 changes no number. It makes a second value, which ptxas then keeps in place.
        let sums = real::<16, 8>([a.re, a.im, -a.im, a.re + -0.0], [b.re, b.im], sums);
        array::from_fn(|i| Complex::new(sums[i], sums[i + 2]))
    }
}
