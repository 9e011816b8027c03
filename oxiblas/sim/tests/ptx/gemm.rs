//! A tiled, double-buffered complex product: everything together, and the yardstick for speed.

use crate::harness::{Rng, kernel};

const N: usize = 256;
const MATRIX_BYTES: usize = 8 * N * N;
/// A stage is 16 rows of 64 elements of Aᵀ, then the same of B.
const STAGE_BYTES: usize = 2 * 16 * 64 * 8;

/// Copies the next stage from `%rd0` (Aᵀ) and `%rd1` (B) to `%r2`.
fn fetch() -> String {
    let mut ptx = String::new();
    for (matrix, half) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        let (to, from) = (8192 * matrix + 4096 * half, 64 * N * half);
        ptx += &format!("cp.async.cg.shared.global [%r2+{to}], [%rd{matrix}+{from}], 16;\n");
    }
    ptx + &format!(
        "add.u64 %rd0, %rd0, {0}; add.u64 %rd1, %rd1, {0}; xor.b32 %r2, %r2, {STAGE_BYTES};\n",
        128 * N
    )
}

fn four(first: usize) -> String {
    format!(
        "{{%f{first}, %f{}, %f{}, %f{}}}",
        first + 1,
        first + 2,
        first + 3
    )
}

/// Adds step `k` of the stage at `%r3` and `%r4` to the thread's 4 x 4 tile in `%f0` to `%f31`.
fn step(k: usize) -> String {
    let mut ptx = String::new();
    for part in 0..4 {
        let (base, offset) = (3 + part / 2, 512 * k + 16 * (part % 2));
        ptx += &format!(
            "ld.shared.v4.f32 {}, [%r{base}+{offset}];\n",
            four(40 + 4 * part)
        );
    }
    for row in 0..4 {
        let (a_re, a_im) = (40 + 2 * row, 41 + 2 * row);
        ptx += &format!("neg.f32 %f60, %f{a_im};\n");
        for column in 0..4 {
            let (re, b_re) = (8 * row + 2 * column, 48 + 2 * column);
            for (sum, a, b) in [
                (re, a_re, b_re),
                (re, 60, b_re + 1),
                (re + 1, a_re, b_re + 1),
                (re + 1, a_im, b_re),
            ] {
                ptx += &format!("fma.rn.f32 %f{sum}, %f{a}, %f{b}, %f{sum};\n");
            }
        }
    }
    ptx
}

fn body() -> String {
    let (fetch, steps) = (fetch(), (0..16).map(step).collect::<String>());
    let zeros: String = (0..32)
        .map(|sum| format!("mov.f32 %f{sum}, 0f00000000;\n"))
        .collect();
    let store = |part: usize| {
        let offset = 2 * MATRIX_BYTES + part / 2 * 8 * N + part % 2 * 16;
        format!("st.global.v4.f32 [%rd2+{offset}], {};\n", four(4 * part))
    };
    let stores: String = (0..8).map(store).collect();
    let row_bytes = 8 * N;
    format!(
        "shr.u32 %r10, %b, 2; and.b32 %r11, %b, 3; shr.u32 %r12, %t, 4; and.b32 %r13, %t, 15;
        shr.u32 %r0, %t, 5; and.b32 %r1, %t, 31;
        mad.wide.u32 %rd3, %r0, {row_bytes}, %data; mad.wide.u32 %rd3, %r1, 16, %rd3;
        mad.wide.u32 %rd0, %r10, 512, %rd3;
        mad.wide.u32 %rd1, %r11, 512, %rd3; add.u64 %rd1, %rd1, {MATRIX_BYTES};
        shl.b32 %r2, %t, 4; shl.b32 %r3, %r12, 5; mad.lo.u32 %r4, %r13, 32, 8192;
        mov.u32 %r5, {N}; {zeros} {fetch}
        $stage: cp.async.wait_all; bar.sync 0;
            sub.u32 %r5, %r5, 16; setp.ne.u32 %p0, %r5, 0; @!%p0 bra $multiply; {fetch}
            $multiply: {steps}
            xor.b32 %r3, %r3, {STAGE_BYTES}; xor.b32 %r4, %r4, {STAGE_BYTES}; @%p0 bra $stage;
        mad.lo.u32 %r0, %r10, 16, %r12; mad.lo.u32 %r1, %r11, 16, %r13; mad.lo.u32 %r0, %r0, {N}, %r1;
        mad.wide.u32 %rd2, %r0, 32, %data; {stores}"
    )
}

#[test]
fn complex_product_is_bit_exact() {
    let mut rng = Rng(7);
    let data: Vec<_> = (0..3 * N * N)
        .map(|_| [rng.real() as f32, rng.real() as f32])
        .collect();
    let result = kernel(&body())
        .grid(16, 256)
        .shared(2 * STAGE_BYTES as u32)
        .run(&data);
    for (row, column) in (0..N * N).step_by(37).map(|index| (index / N, index % N)) {
        let expected = (0..N).fold([0f32; 2], |[re, im], k| {
            let (a, b) = (data[k * N + row], data[(N + k) * N + column]);
            [
                (-a[1]).mul_add(b[1], a[0].mul_add(b[0], re)),
                a[1].mul_add(b[0], a[0].mul_add(b[1], im)),
            ]
        });
        assert_eq!(result[(2 * N + row) * N + column], expected);
    }
}
