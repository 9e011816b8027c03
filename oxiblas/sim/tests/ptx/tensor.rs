//! Matrix instructions, against plain loops over whole matrices.

use half::{bf16, f16};
use oxiblas_sim::FaultKind;

use crate::harness::{Rng, kernel};

/// The bits of `value` in `ty`, and their number.
pub fn encode(ty: &str, value: f64) -> (u64, usize) {
    match ty {
        "f64" => (value.to_bits(), 64),
        "f32" => ((value as f32).to_bits().into(), 32),
        "s32" => ((value as i32 as u32).into(), 32),
        "f16" => (f16::from_f64(value).to_bits().into(), 16),
        "bf16" => (bf16::from_f64(value).to_bits().into(), 16),
        _ => ((value as i32 as u8).into(), 8),
    }
}

fn check_product([m, k]: [usize; 2], [sum, a_type, b_type]: [&str; 3]) {
    let mut rng = Rng((m * k) as u64);
    let mut matrix = |ty: &str| -> Vec<Vec<f64>> {
        // Integers keep the narrow products exact, as the tensor cores' rounding is unspecified.
        let mut draw = || match ty {
            "f64" => rng.real(),
            "u8" => rng.below(256) as f64,
            _ => rng.below(256) as f64 - 128.0,
        };
        (0..32).map(|_| (0..32).map(|_| draw()).collect()).collect()
    };
    let (a, b, c) = (matrix(a_type), matrix(b_type), matrix(sum));
    let bits = encode(a_type, 0.0).1;
    let pack = (32 / bits).max(1);
    let packed = |element: &dyn Fn(usize) -> f64| {
        (0..pack)
            .map(|e| encode(a_type, element(e)).0 << (e * bits))
            .sum::<u64>()
    };
    let counts = [m * k / 32 / pack, k / 4 / pack, m / 4];
    // A lane's registers, one to a 64-bit slot: A's, B's, then C's.
    let mut slots = [[0u64; 16]; 32];
    let mut expected = slots;
    for lane in 0..32 {
        let (g, t) = (lane / 4, lane % 4);
        let mut fragments: Vec<u64> = Vec::new();
        fragments.extend(
            (0..counts[0]).map(|i| packed(&|e| a[g + 8 * (i % 2)][(t + 4 * (i / 2)) * pack + e])),
        );
        fragments.extend((0..counts[1]).map(|i| packed(&|e| b[(t + 4 * i) * pack + e][g])));
        let mut results = fragments.clone();
        for (row, column) in (0..counts[2]).map(|i| (g + 8 * (i / 2), 2 * t + i % 2)) {
            fragments.push(encode(sum, c[row][column]).0);
            let product = (0..k).fold(c[row][column], |sum, k| {
                a[row][k].mul_add(b[k][column], sum)
            });
            results.push(encode(sum, product).0);
        }
        slots[lane][..fragments.len()].copy_from_slice(&fragments);
        expected[lane][..results.len()].copy_from_slice(&results);
    }
    let (reg, ty) = if sum == "f64" {
        ("%fd", "f64")
    } else {
        ("%r", "b32")
    };
    let mut next = 0..;
    let [a, b, c] = counts.map(|count| {
        next.by_ref()
            .take(count)
            .map(|n| format!("{reg}{n}"))
            .collect::<Vec<_>>()
            .join(", ")
    });
    let mut body = String::from("mad.wide.u32 %rd0, %t, 128, %data;\n");
    (0..16).for_each(|n| body += &format!("ld.global.{ty} {reg}{n}, [%rd0+{}];\n", 8 * n));
    body += &format!(
        "mma.sync.aligned.m{m}n8k{k}.row.col.{sum}.{a_type}.{b_type}.{sum} {{{c}}}, {{{a}}}, {{{b}}}, {{{c}}};\n"
    );
    (0..16).for_each(|n| body += &format!("st.global.{ty} [%rd0+{}], {reg}{n};\n", 8 * n));
    assert_eq!(kernel(&body).run(&slots), expected, "{body}");
}

#[test]
fn double_precision_products() {
    for shape in [[8, 4], [16, 4], [16, 8], [16, 16]] {
        check_product(shape, ["f64"; 3]);
    }
}

#[test]
fn half_precision_products() {
    for (k, ty) in [(8, "f16"), (16, "f16"), (8, "bf16"), (16, "bf16")] {
        check_product([16, k], ["f32", ty, ty]);
    }
}

#[test]
fn byte_products() {
    for (k, a, b) in [
        (32, "s8", "s8"),
        (32, "u8", "s8"),
        (32, "u8", "u8"),
        (16, "s8", "u8"),
    ] {
        check_product([16, k], ["s32", a, b]);
    }
}

#[test]
fn matrices_move_between_rows_and_fragments() {
    let all = "{%r0, %r1, %r2, %r3}";
    let through_shared = |store: &str, load: &str| {
        let body = format!(
            "mad.wide.u32 %rd0, %t, 16, %data; shl.b32 %r9, %t, 4; ld.global.v4.b32 {all}, [%rd0];
            {store} [%r9], {all}; bar.warp.sync -1; {load}, [%r9]; st.global.v4.b32 [%rd0], {all};"
        );
        kernel(&body).run(&(0..256).collect::<Vec<u16>>())
    };
    for trans in ["", ".trans"] {
        // The element of the rows that half `index % 2` of register `index / 2 % 4` holds.
        let element = |index: u16| {
            let (row, column) = (index / 32, index / 8 % 4 * 2 + index % 2);
            index / 2 % 4 * 64
                + if trans.is_empty() {
                    8 * row + column
                } else {
                    8 * column + row
                }
        };
        for (count, regs) in [(1, "{%r0}"), (2, "{%r0, %r1}"), (4, all)] {
            let load = format!("ldmatrix.sync.aligned.m8n8.x{count}{trans}.shared.b16 {regs}");
            let expected = (0..256).map(|index| {
                if index / 2 % 4 < count {
                    element(index)
                } else {
                    index
                }
            });
            assert!(
                through_shared("st.shared.v4.b32", &load)
                    .into_iter()
                    .eq(expected),
                "{load}"
            );
        }
        let store = format!("stmatrix.sync.aligned.m8n8.x4{trans}.shared.b16");
        let rows = through_shared(&store, &format!("ld.shared.v4.b32 {all}"));
        assert!(
            (0..256).all(|index| rows[element(index) as usize] == index),
            "{store}"
        );
    }
}

#[test]
fn a_matrix_instruction_needs_a_whole_warp() {
    let body = "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%fd0, %fd1}, {%fd2}, {%fd3}, {%fd0, %fd1};";
    assert!(matches!(
        kernel(body).grid(1, 16).fault().kind,
        FaultKind::Undefined(_)
    ));
}
