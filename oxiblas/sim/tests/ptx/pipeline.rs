//! A product on Hopper: a producer thread fills stages, and two warpgroups multiply them. Each
//! cluster has two blocks, which load half of B each for both.

use oxiblas_sim::{FaultKind, TiledTensor};

use crate::harness::{CLUSTER_SYNC, Kernel, LOAD_TILE, Rng, assert_fault, await_phase, kernel};
use crate::warpgroup::{DEPTH_BYTES, descriptor, entries, store_sums, sum_registers};

const STAGES: usize = 3;
const ROWS: usize = 128;
const COLUMNS: usize = 256;
const A_BYTES: usize = ROWS * DEPTH_BYTES;
const STAGE_BYTES: usize = A_BYTES + COLUMNS * DEPTH_BYTES;
/// The barriers that say a stage is full, and after them those that say it is empty.
const FULL: usize = STAGES * STAGE_BYTES;
const EMPTY: usize = FULL + 8 * STAGES;

#[derive(Clone, Copy)]
struct Pipeline {
    blocks: usize,
    steps: usize,
    /// How many consumer threads share one arrival at a block's empty barrier.
    threads_per_arrival: usize,
    /// The groups that may be pending when the stage before the present one is released.
    pending: u32,
    awaits_full: bool,
    awaits_empty: bool,
    ends_together: bool,
}

const SOUND: Pipeline = Pipeline {
    blocks: 2,
    steps: 8,
    threads_per_arrival: 128,
    pending: 1,
    awaits_full: true,
    awaits_empty: true,
    ends_together: true,
};

impl Pipeline {
    /// Where B and the sums start in the buffer, which starts with A.
    fn offsets(self) -> (usize, usize) {
        let line = self.steps * DEPTH_BYTES;
        (
            self.blocks * ROWS * line,
            (self.blocks * ROWS + COLUMNS) * line,
        )
    }

    fn kernel(self) -> Kernel {
        let Self {
            steps,
            pending,
            threads_per_arrival,
            ..
        } = self;
        let only_if = |wanted, text: &str| {
            if wanted {
                text.to_owned()
            } else {
                String::new()
            }
        };
        let init = |stage| {
            format!(
                "@%p0 mbarrier.init.shared.b64 [smem+{}], 1; @%p0 mbarrier.init.shared.b64 [smem+{}], {};",
                FULL + 8 * stage,
                EMPTY + 8 * stage,
                2 * 256 / threads_per_arrival
            )
        };
        let inits: String = (0..STAGES).map(init).collect();
        let locate = format!(
            "rem.u32 %stage, %step, {STAGES}; div.u32 %parity, %step, {STAGES}; and.b32 %parity, %parity, 1;
            mul.lo.u32 %tile, %stage, {STAGE_BYTES}; shl.b32 %barrier, %stage, 3;"
        );
        let advance = format!("add.u32 %step, %step, 1; setp.lt.u32 %p1, %step, {steps};");
        let await_empty = only_if(
            self.awaits_empty,
            &await_phase(&format!("%barrier+{EMPTY}"), "%parity"),
        );
        let await_full = only_if(
            self.awaits_full,
            &await_phase(&format!("%barrier+{FULL}"), "%parity"),
        );
        let multiply = |k: usize| {
            format!(
                "add.u64 %rd2, %rd0, {}; add.u64 %rd3, %rd1, {};
                wgmma.mma_async.sync.aligned.m64n{COLUMNS}k32.s32.s8.s8 {}, %rd2, %rd3, {};\n",
                descriptor(32 * k, 0, 1024, 128),
                descriptor(A_BYTES + 32 * k, 0, 1024, 128),
                sum_registers(COLUMNS),
                if k == 0 { "%p2" } else { "1" }
            )
        };
        let products: String = (0..4).map(multiply).collect();
        let store = store_sums(COLUMNS, "%r0", self.offsets().1);
        let end = only_if(self.ends_together, CLUSTER_SYNC);
        let body = format!(
            ".reg .b32 %s<128>, %step, %stage, %parity, %tile, %barrier, %rank, %peer;
            setp.eq.u32 %p0, %t, 0; {inits} fence.mbarrier_init.release.cluster;
            barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.aligned;
            mov.u32 %step, 0; mov.u32 %rank, %cluster_ctarank; setp.lt.u32 %p0, %t, 256; @%p0 bra $consumer;

            setmaxnreg.dec.sync.aligned.u32 40; setp.ge.u32 %p0, %t, 288; @%p0 bra $end;
            elect.sync _|%p0, -1; @!%p0 bra $end;
            $produce: {locate} xor.b32 %parity, %parity, 1; {await_empty}
            mul.lo.u32 %r0, %step, {DEPTH_BYTES}; mul.lo.u32 %r1, %b, {ROWS}; mul.lo.u32 %r2, %rank, {ROWS};
            {LOAD_TILE} [%tile], [%map0, {{%r0, %r1, 0}}], [%barrier+{FULL}];
            mad.lo.u32 %tile, %rank, {A_BYTES}, %tile;
            {LOAD_TILE}.multicast::cluster [%tile+{A_BYTES}], [%map1, {{%r0, %r2, 0}}], [%barrier+{FULL}], 3;
            mbarrier.arrive.expect_tx.shared::cta.b64 _, [%barrier+{FULL}], {STAGE_BYTES};
            {advance} @%p1 bra $produce; bra $end;

            $consumer: setmaxnreg.inc.sync.aligned.u32 232; rem.u32 %peer, %t, {threads_per_arrival};
            $consume: {locate} {await_full}
            shr.u32 %r0, %t, 7; mad.lo.u32 %r0, %r0, {}, %tile; shr.u32 %r0, %r0, 4; cvt.u64.u32 %rd0, %r0;
            shr.u32 %r0, %tile, 4; cvt.u64.u32 %rd1, %r0; setp.ne.u32 %p2, %step, 0;
            wgmma.fence.sync.aligned; {products}
            wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned {pending};
            setp.lt.and.u32 %p3, %peer, 2, %p2; @%p3 mapa.shared::cluster.u32 %r0, %r5, %peer;
            @%p3 mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%r0+{EMPTY}];
            mov.u32 %r5, %barrier; {advance} @%p1 bra $consume;
            wgmma.wait_group.sync.aligned 0; mad.lo.u32 %r0, %b, 256, %t; {store}
            $end: {end}",
            A_BYTES / 2
        );
        let tensor = |address: usize, lines: usize| TiledTensor {
            address: address as u64,
            strides: [(steps * DEPTH_BYTES) as u64, 0],
            extents: [steps * DEPTH_BYTES, lines, 1].map(|extent| extent as u32),
            tile: [DEPTH_BYTES as u32, ROWS as u32, 1],
            element_bytes: 1,
            swizzle_bytes: 128,
        };
        let maps = [
            tensor(0, self.blocks * ROWS),
            tensor(self.offsets().0, COLUMNS),
        ];
        let shared_bytes = (EMPTY + 8 * STAGES) as u32;
        let kernel = kernel(&body).grid(self.blocks as u32, 384).cluster(2);
        kernel
            .shared(shared_bytes)
            .maps(&maps)
            .zeros(self.offsets().1 + 4 * self.blocks * ROWS * COLUMNS)
    }
}

#[test]
fn a_sound_pipeline_gives_the_product() {
    for (threads_per_arrival, blocks) in [(128, 4), (32, 2)] {
        let pipeline = Pipeline {
            threads_per_arrival,
            blocks,
            ..SOUND
        };
        let ((b_offset, sums_offset), line) = (pipeline.offsets(), pipeline.steps * DEPTH_BYTES);
        let mut rng = Rng(3);
        let data: Vec<_> = (0..sums_offset + 4 * blocks * ROWS * COLUMNS)
            .map(|_| rng.bits() as u8)
            .collect();
        let result = pipeline.kernel().run(&data);
        let sums = result[sums_offset..].as_chunks().0;
        for (&sum, (row, column)) in sums.iter().zip(entries(blocks * ROWS, COLUMNS)) {
            let terms = data[row * line..][..line]
                .iter()
                .zip(&data[b_offset + column * line..]);
            let expected: i32 = terms
                .map(|(&a, &b)| i32::from(a as i8) * i32::from(b as i8))
                .sum();
            assert_eq!(i32::from_le_bytes(sum), expected, "({row}, {column})");
        }
    }
}

#[test]
fn each_missing_wait_is_reported() {
    let released_early = Pipeline {
        pending: 2,
        ..SOUND
    };
    assert_fault!(released_early.kernel(), FaultKind::ReadInFlight { .. });
    let impatient_producer = Pipeline {
        awaits_empty: false,
        ..SOUND
    };
    assert_fault!(impatient_producer.kernel(), FaultKind::CopyInFlight { .. });
    let impatient_consumer = Pipeline {
        awaits_full: false,
        ..SOUND
    };
    assert_fault!(
        impatient_consumer.kernel(),
        FaultKind::CopyInFlight { .. } | FaultKind::UnwrittenShared { .. }
    );
    let parting = Pipeline {
        ends_together: false,
        ..SOUND
    };
    assert_fault!(parting.kernel(), FaultKind::ExitedBlock);
}
