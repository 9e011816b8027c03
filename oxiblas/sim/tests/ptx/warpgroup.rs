//! `wgmma` on tiles that bulk copies have laid down, against plain loops.

use oxiblas_sim::{FaultKind, TiledTensor};

use crate::harness::{LOAD_TILE, Rng, assert_fault, await_phase, kernel};
use crate::tensor::encode;

/// The bytes along k of each factor, which four instructions consume.
pub const DEPTH_BYTES: usize = 128;
pub const WAIT_FOR_ALL: &str = "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;";

/// The registers `%s0` and onwards, for the sums of `columns` columns.
pub fn sum_registers(columns: usize) -> String {
    let names: Vec<_> = (0..columns / 2).map(|i| format!("%s{i}")).collect();
    format!("{{{}}}", names.join(", "))
}

/// Stores each thread's sums one after the other, from `offset` in the buffer.
pub fn store_sums(columns: usize, thread: &str, offset: usize) -> String {
    let stores =
        (0..columns / 2).map(|i| format!("st.global.b32 [%rd9+{}], %s{i};\n", offset + 4 * i));
    format!("mad.wide.u32 %rd9, {thread}, {}, %data;\n", 2 * columns) + &stores.collect::<String>()
}

/// The row and the column of each sum that `store_sums` stores, for warpgroups stacked along m.
pub fn entries(rows: usize, columns: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..rows * columns).map(move |index| {
        let (thread, i) = (index / (columns / 2), index % (columns / 2));
        let row = thread / 32 * 16 + thread % 32 / 4 + i / 2 % 2 * 8;
        (row, i / 4 * 8 + thread % 4 * 2 + i % 2)
    })
}

/// A matrix descriptor, from distances in bytes.
pub fn descriptor(start: usize, leading: usize, stride: usize, swizzle: usize) -> u64 {
    let mode = [16, 128, 64, 32]
        .iter()
        .position(|&span| span == swizzle)
        .unwrap();
    (start >> 4 | leading >> 4 << 16 | stride >> 4 << 32 | mode << 62) as u64
}

/// A factor at the same offset in the buffer and in shared memory, where it lies as tiles of
/// `swizzle` bytes along the contiguous axis.
#[derive(Clone, Copy, Debug)]
struct Factor {
    ty: &'static str,
    lines: usize,
    transposed: bool,
    swizzle: usize,
    offset: usize,
}

impl Factor {
    fn element_bytes(self) -> usize {
        encode(self.ty, 0.0).1 / 8
    }

    /// The contiguous bytes, and the number of such runs.
    fn extents(self) -> (usize, usize) {
        match self.transposed {
            true => (2 * self.lines, DEPTH_BYTES / 2),
            false => (DEPTH_BYTES, self.lines),
        }
    }

    /// Writes random values to the buffer, and gives them line by line.
    fn fill(self, data: &mut [u8], rng: &mut Rng) -> Vec<Vec<f64>> {
        let (size, least) = (
            self.element_bytes(),
            if self.ty == "u8" { 0.0 } else { -128.0 },
        );
        let mut draw = |line: usize, k: usize| {
            let value = least + rng.below(256) as f64;
            let (run, along) = if self.transposed {
                (k, line)
            } else {
                (line, k)
            };
            let place = &mut data[self.offset + run * self.extents().0 + along * size..][..size];
            place.copy_from_slice(&encode(self.ty, value).0.to_le_bytes()[..size]);
            value
        };
        (0..self.lines)
            .map(|line| (0..DEPTH_BYTES / size).map(|k| draw(line, k)).collect())
            .collect()
    }

    fn tensor(self) -> TiledTensor {
        let (bytes, runs) = self.extents();
        TiledTensor {
            address: self.offset as u64,
            strides: [bytes as u64, 0],
            extents: [bytes as u32, runs as u32, 1],
            tile: [self.swizzle as u32, runs as u32, 1],
            element_bytes: 1,
            swizzle_bytes: self.swizzle as u32,
        }
    }

    fn loads(self, map: &str) -> String {
        let (bytes, runs) = self.extents();
        let load = |x| {
            format!(
                "@%p0 mbarrier.expect_tx.shared.b64 [smem], {};
                @%p0 {LOAD_TILE} [smem+{}], [{map}, {{{x}, 0, 0}}], [smem];\n",
                self.swizzle * runs,
                self.offset + x * runs
            )
        };
        (0..bytes).step_by(self.swizzle).map(load).collect()
    }

    fn descriptor(self, step: usize) -> u64 {
        let (span, runs) = (self.swizzle, self.extents().1);
        let (tile, eight_runs) = (span * runs, 8 * span);
        let (start, leading, stride) = match (self.transposed, span) {
            (false, _) => (32 * step / span * tile + 32 * step % span, tile, eight_runs),
            (true, 16) => (2 * step * eight_runs, eight_runs, tile),
            (true, _) => (2 * step * eight_runs, tile, eight_runs),
        };
        descriptor(self.offset + start, leading, stride, span)
    }
}

#[derive(Clone, Copy, Debug)]
struct Case {
    types: [&'static str; 2],
    columns: usize,
    swizzles: [usize; 2],
    transposed: [bool; 2],
    scales: [i32; 2],
    a_in_registers: bool,
}

const PLAIN: Case = Case {
    types: ["f16"; 2],
    columns: 72,
    swizzles: [128; 2],
    transposed: [false; 2],
    scales: [1; 2],
    a_in_registers: false,
};
const OFFSETS: [usize; 2] = [1 << 10, 9 << 10];
const SUMS_OFFSET: usize = 41 << 10;

impl Case {
    fn check(self) {
        let Self {
            columns, scales, ..
        } = self;
        let [a, b] = [0, 1].map(|i| Factor {
            ty: self.types[i],
            lines: [64, columns][i],
            transposed: self.transposed[i],
            swizzle: self.swizzles[i],
            offset: OFFSETS[i],
        });
        let (sum, k) = if a.element_bytes() == 2 {
            ("f32", 16)
        } else {
            ("s32", 32)
        };
        let mut body = format!(
            ".reg .b32 %s<128>; setp.eq.u32 %p0, %t, 0; @%p0 mbarrier.init.shared.b64 [smem], 1; bar.sync 0;
            {}{}@%p0 mbarrier.arrive.shared.b64 _, [smem]; {}
            shr.u32 %r0, %t, 5; bfe.u32 %r1, %t, 2, 3; and.b32 %r2, %t, 3; mad.lo.u32 %r0, %r0, 16, %r1;
            mad.wide.u32 %rd0, %r0, {DEPTH_BYTES}, %data; mad.wide.u32 %rd0, %r2, 4, %rd0;\n",
            a.loads("%map0"),
            b.loads("%map1"),
            await_phase("smem", "0")
        );
        for step in 0..4 {
            let (mut a_operand, mut a_flag) = (
                a.descriptor(step).to_string(),
                format!("{}, ", u8::from(a.transposed)),
            );
            if self.a_in_registers {
                for i in 0..4 {
                    let at = a.offset + i % 2 * 8 * DEPTH_BYTES + i / 2 * 16 + 32 * step;
                    body += &format!("ld.global.b32 %r{i}, [%rd0+{at}];");
                }
                (a_operand, a_flag) = ("{%r0, %r1, %r2, %r3}".into(), String::new());
            }
            let flags = format!(
                ", {}, {}, {a_flag}{}",
                scales[0],
                scales[1],
                u8::from(b.transposed)
            );
            // The first step drops the old sums, which are not zero.
            body += &format!(
                "setp.ne.u32 %p1, {step}, 0; @!%p1 mov.b32 %s0, -1; wgmma.fence.sync.aligned;
                wgmma.mma_async.sync.aligned.m64n{columns}k{k}.{sum}.{}.{} {}, {a_operand}, {}, %p1{}; {WAIT_FOR_ALL}\n",
                a.ty, b.ty, sum_registers(columns), b.descriptor(step), if k == 16 { &flags } else { "" }
            );
        }
        body += &store_sums(columns, "%t", SUMS_OFFSET);
        let (mut data, mut rng) = (vec![0; SUMS_OFFSET + 256 * columns], Rng(7));
        let values = [a, b].map(|factor| factor.fill(&mut data, &mut rng));
        let kernel = kernel(&body).grid(1, 128).shared(SUMS_OFFSET as u32);
        let result = kernel.maps(&[a.tensor(), b.tensor()]).run(&data);
        for (&bytes, (row, column)) in result[SUMS_OFFSET..]
            .as_chunks()
            .0
            .iter()
            .zip(entries(64, columns))
        {
            let terms = values[0][row].iter().zip(&values[1][column]);
            let expected = terms.fold(0.0, |sum, (a, b)| {
                sum + a * b * f64::from(scales[0] * scales[1])
            });
            let actual = u32::from_le_bytes(bytes).into();
            assert_eq!(
                encode(sum, expected).0,
                actual,
                "({row}, {column}) of {self:?}"
            );
        }
    }
}

#[test]
fn every_swizzle_and_major_axis() {
    for swizzles in [[16, 32], [32, 64], [64, 128], [128, 16]] {
        for transposed in [[false, true], [true, false]] {
            Case {
                swizzles,
                transposed,
                ..PLAIN
            }
            .check();
        }
        Case {
            swizzles,
            types: ["s8"; 2],
            columns: 48,
            ..PLAIN
        }
        .check();
    }
}

#[test]
fn every_type_sign_and_source_of_a() {
    for a_in_registers in [false, true] {
        for (types, columns, scales) in [
            (["f16"; 2], 8, [-1, 1]),
            (["bf16"; 2], 256, [1, -1]),
            (["bf16"; 2], 40, [-1, -1]),
            (["u8", "s8"], 24, [1, 1]),
            (["s8", "u8"], 64, [1, 1]),
            (["u8", "u8"], 256, [1, 1]),
        ] {
            Case {
                types,
                columns,
                scales,
                a_in_registers,
                ..PLAIN
            }
            .check();
        }
    }
}

#[test]
fn misuse_of_a_warpgroup() {
    let product = |setup: &str| {
        kernel(&format!(
            "mov.b64 %rd0, 0; {setup} wgmma.fence.sync.aligned;
            wgmma.mma_async.sync.aligned.m64n8k32.s32.s8.s8 {{%r0, %r1, %r2, %r3}}, %rd0, %rd0, 0; {WAIT_FOR_ALL}"
        ))
        .grid(1, 128)
    };
    let unsynchronised = "st.shared.u32 [%slot], 0; bar.warp.sync -1;";
    assert_fault!(product(""), FaultKind::UnwrittenShared { .. });
    assert_fault!(product(unsynchronised), FaultKind::Race { .. });
    assert_fault!(product("mov.b64 %rd0, 64;"), FaultKind::OutOfBounds { .. });
    assert_fault!(product("cvt.u64.u32 %rd0, %t;"), FaultKind::Undefined(_));
    assert_fault!(product("").grid(1, 96), FaultKind::Undefined(_));
    assert_fault!(
        product("setp.lt.u32 %p0, %t, 32; @%p0 ret;"),
        FaultKind::Deadlock
    );
}
