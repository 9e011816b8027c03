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
    pub unsafe fn f64<const M: usize, const K: usize>(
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
}
