//! Each way of ordering two accesses, with and without the ordering.

use oxiblas_sim::{FaultKind, Space};

use crate::harness::{Kernel, kernel};

#[track_caller]
fn assert_race(kernel: &Kernel, expected: Space) {
    let fault = kernel.fault();
    assert!(
        matches!(fault.kind, FaultKind::Race { space, .. } if space == expected),
        "{fault}"
    );
}

/// Each thread writes its word and reads that of thread `%t ^ partner`, then writes its own again.
fn exchange(space: Space, partner: u32, between: &str, after: &str) -> Kernel {
    let (mine, theirs) = if space == Space::Global {
        ("%mine", "%rd0")
    } else {
        ("%slot", "%r0")
    };
    let body = format!(
        "xor.b32 %r0, %slot, {0}; xor.b64 %rd0, %mine, {0};
        and.b32 %r5, %t, 16; shl.b32 %r5, 0xffff, %r5; shr.u32 %r6, %t, 6;
        st.shared.u32 [%slot], 0; bar.sync 0;
        st.{space}.u32 [{mine}], %t;\n{between}\nld.{space}.u32 %r1, [{theirs}];\n{after}
        st.{space}.u32 [{mine}], %r1; st.global.u32 [%mine], %r1;",
        4 * partner
    );
    kernel(&body).grid(2, 128)
}

#[test]
fn each_barrier_orders_just_its_own_threads() {
    let barriers = [
        ("bar.warp.sync %r5;", 16),
        ("bar.warp.sync -1;", 32),
        ("bar.sync %r6, 64;", 64),
        ("bar.sync 0;", 128),
    ];
    for space in [Space::Shared, Space::Global] {
        for (barrier, reach) in barriers {
            let near = reach / 2;
            let swapped = exchange(space, near, barrier, barrier).words();
            assert!(swapped.into_iter().eq((0..256).map(|i| (i % 128) ^ near)));
            assert_race(&exchange(space, near, barrier, ""), space);
            if reach < 128 || space == Space::Global {
                assert_race(&exchange(space, reach, barrier, barrier), space);
            }
        }
        assert_race(&exchange(space, 1, "", "bar.sync 0;"), space);
    }
}

#[test]
fn a_race_names_both_parties() {
    let kernel = exchange(Space::Shared, 1, "", "").grid(1, 32);
    let fault = kernel.fault();
    let other = fault.other.unwrap();
    assert_eq!((fault.thread, other.thread), ([0, 0, 0], [1, 0, 0]));
    assert_eq!(kernel.line(fault.ptx_line), "ld.shared.u32 %r1, [%r0];");
    assert_eq!(kernel.line(other.ptx_line), "st.shared.u32 [%slot], %t;");
    assert!(
        fault
            .to_string()
            .starts_with("race on shared memory at 0x4, in thread [0, 0, 0]")
    );
}

#[test]
fn a_write_races_with_any_of_many_readers() {
    for writer in [0, 40, 95] {
        let body = |barrier| {
            format!(
                "ld.global.u32 %r0, [%data]; {barrier}; setp.eq.u32 %p0, %i, {writer}; @%p0 st.global.u32 [%data], 1;"
            )
        };
        assert_eq!(kernel(&body("bar.sync 0")).grid(1, 96).words()[0], 1);
        assert_race(
            &kernel(&body("bar.warp.sync -1")).grid(1, 96),
            Space::Global,
        );
        assert_race(&kernel(&body("bar.sync 0")).grid(3, 32), Space::Global);
    }
}

#[test]
fn neighbouring_bytes_do_not_race() {
    let body = "mad.wide.u32 %rd0, %i, 1, %data; st.global.u8 [%rd0], %i;";
    assert!(
        kernel(body)
            .grid(85, 3)
            .run(&[0u8; 255])
            .into_iter()
            .eq(0..255)
    );
    assert_race(
        &kernel(&format!("{body} ld.global.u32 %r0, [%data];")),
        Space::Global,
    );
}

#[test]
fn atomics_race_with_plain_accesses() {
    let add = "red.global.add.u32 [%data], 1;";
    let clear = "setp.eq.u32 %p0, %t, 0; @%p0 st.global.u32 [%data], 0;";
    let read = "ld.global.u32 %r0, [%data];";
    assert_eq!(
        kernel(&format!("{clear} bar.sync 0; {add} bar.sync 0; {read}")).words()[0],
        32
    );
    for body in [[clear, add], [add, clear], [add, read], [read, add]] {
        assert_race(&kernel(&body.concat()), Space::Global);
    }
}

#[test]
fn read_only_loads_race_with_any_write() {
    let (load, store) = (
        "ld.global.nc.u32 %r0, [%mine];",
        "st.global.u32 [%mine], 1;",
    );
    assert_race(
        &kernel(&format!("{load} bar.sync 0; {store}")),
        Space::Global,
    );
    assert_race(
        &kernel(&format!("{store} bar.sync 0; {load}")),
        Space::Global,
    );
}

#[test]
fn arriving_orders_only_what_came_before() {
    let pipeline = |producer: &str| {
        let body = format!(
            "setp.ge.u32 %p0, %t, 32; @%p0 bra $consume; {producer} ret;
            $consume: bar.sync 1, 64; ld.shared.u32 %r0, [%slot+-128]; st.global.u32 [%mine], %r0;"
        );
        kernel(&body).grid(1, 64)
    };
    let (store, arrive) = ("st.shared.u32 [%slot], %t;", "bar.arrive 1, 64;");
    assert!(
        pipeline(&[store, arrive].concat()).words()[32..]
            .iter()
            .copied()
            .eq(0..32)
    );
    assert_race(&pipeline(&[arrive, store].concat()), Space::Shared);
}

/// Thread 1 of each block writes a partial. The block whose thread 0 draws the last ticket adds
/// them up, and clears the counter.
fn grid_sum(blocks: u32, release: &str, ticket: &str) -> Kernel {
    let last = blocks - 1;
    let body = format!(
        "setp.eq.u32 %p0, %t, 0; setp.eq.u32 %p1, %t, 1; mov.u32 %r0, 0;
        mad.wide.u32 %rd0, %b, 4, %data; @%p1 st.global.u32 [%rd0+8], %b;
        {release} @%p0 {ticket};
        setp.eq.u32 %p2, %r0, {last}; bar.red.or.pred %p2, 0, %p2; @!%p2 ret;
        @%p0 st.global.u32 [%data], 0; mov.u32 %r1, %t;
        $sum: mad.wide.u32 %rd0, %r1, 4, %data; ld.global.u32 %r2, [%rd0+8];
        red.global.add.u32 [%data+4], %r2;
        add.u32 %r1, %r1, 32; setp.lt.u32 %p3, %r1, {blocks}; @%p3 bra $sum;"
    );
    kernel(&body).grid(blocks, 32)
}

#[test]
fn a_fence_and_a_counter_order_blocks() {
    let ticket = "atom.global.add.u32 %r0, [%data], 1";
    let ordered = [
        ("bar.sync 0; @%p0 fence.acq_rel.gpu;", ticket),
        ("@%p1 membar.gl; bar.sync 0;", ticket),
        (
            "bar.warp.sync -1;",
            "atom.acq_rel.gpu.global.add.u32 %r0, [%data], 1",
        ),
    ];
    for (release, ticket) in ordered {
        assert_eq!(
            grid_sum(4096, release, ticket).run(&[0u32; 4098])[..2],
            [0, 4095 * 2048]
        );
    }
    let unordered = [
        ("bar.sync 0;", ticket),
        ("@%p0 membar.gl;", ticket),
        ("bar.sync 0; membar.cta;", ticket),
        ("bar.sync 0; membar.gl;", "mov.u32 %r0, %b"),
    ];
    for (release, ticket) in unordered {
        assert_race(&grid_sum(64, release, ticket), Space::Global);
    }
}

#[test]
fn order_passes_along_a_chain_of_flags() {
    // Each block waits for the flag of the one before, and then counts in a plain word.
    let chain = |fence: &str| {
        let body = format!(
            "setp.eq.u32 %p0, %b, 0; @%p0 bra $go;
            $wait: ld.acquire.gpu.global.u32 %r0, [%mine+4]; setp.eq.u32 %p0, %r0, 0; @%p0 bra $wait;
            ld.global.u32 %r2, [%data+4];
            $go: ld.global.u32 %r1, [%data]; add.u32 %r1, %r1, 1; st.global.u32 [%data], %r1;
            setp.eq.u32 %p0, %b, 0; @%p0 st.global.u32 [%data+4], 7;
            {fence} st.relaxed.gpu.global.u32 [%mine+8], 1;"
        );
        kernel(&body).grid(200, 1)
    };
    assert_eq!(chain("fence.sc.gpu;").run(&[0u32; 202])[..2], [200, 7]);
    assert_race(&chain(""), Space::Global);
}

/// Copies to `[%slot]` and `[%slot+128]` in a group each, and goes on with `rest`.
fn after_two_copies(rest: &str) -> Kernel {
    kernel(&format!(
        "cp.async.ca.shared.global [%slot], [%mine], 4; cp.async.commit_group;
        cp.async.ca.shared.global [%slot+128], [%mine], 4; cp.async.commit_group;
        {rest} st.global.u32 [%mine+128], %r0;"
    ))
}

#[test]
fn copies_are_usable_only_after_their_wait() {
    let own = "cp.async.wait_group 1; ld.shared.u32 %r0, [%slot]; st.shared.u32 [%slot], 0;";
    let others = "cp.async.wait_group 0; bar.sync 0; ld.shared.u32 %r0, [smem+128];";
    let data = [[5u32; 32], [0; 32]];
    assert_eq!(after_two_copies(own).run(&data)[1], [5; 32]);
    assert_eq!(after_two_copies(others).run(&data)[1], [5; 32]);
    for early in [
        "bar.sync 0; ld.shared.u32 %r0, [%slot];",
        "cp.async.wait_group 1; st.shared.u32 [%slot+128], 0;",
        "cp.async.ca.shared.global [%slot], [%mine], 4; cp.async.wait_all;",
        "cp.async.ca.shared.global [%slot+256], [%mine], 4; cp.async.wait_group 0; ld.shared.u32 %r0, [%slot+256];",
    ] {
        let fault = after_two_copies(early).fault();
        assert!(matches!(fault.kind, FaultKind::CopyInFlight { .. }) && fault.other.is_some());
    }
    let barrier_too_soon = "bar.sync 0; cp.async.wait_all; ld.shared.u32 %r0, [smem];";
    assert_race(&after_two_copies(barrier_too_soon), Space::Shared);
    let refill_too_soon = format!("{others} cp.async.ca.shared.global [%slot+128], [%mine], 4;");
    assert_race(&after_two_copies(&refill_too_soon), Space::Shared);
}
