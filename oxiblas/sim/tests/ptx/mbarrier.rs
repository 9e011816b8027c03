//! Barriers in shared memory.

use oxiblas_sim::FaultKind;

use crate::harness::{assert_fault, await_phase, kernel};

/// Makes an mbarrier at address 512.
fn init(arrivals: u32) -> String {
    format!(
        "setp.eq.u32 %p0, %t, 0; @%p0 mbarrier.init.shared::cta.b64 [smem+512], {arrivals}; bar.sync 0;\n"
    )
}

const ARRIVE: &str = "mbarrier.arrive.release.cta.shared::cta.b64 _, [smem+512];";

#[test]
fn a_phase_orders_arrivals_before_waits() {
    // The second warp writes, and the first reads.
    let handover = |arrivals, before: &str, after: &str| {
        let wait = await_phase("smem+512", "0");
        let body = format!(
            "{}st.shared.u32 [%slot], 0; bar.sync 0; setp.lt.u32 %p1, %t, 32; @%p1 bra $read;
            {before} st.shared.u32 [%slot], %t; {after} ret;
            $read: {wait} ld.shared.u32 %r0, [%slot+128]; st.global.u32 [%mine], %r0;",
            init(arrivals)
        );
        kernel(&body).grid(1, 64)
    };
    let elected = format!("elect.sync _|%p2, -1; @%p2 {ARRIVE}");
    let for_all =
        "bar.warp.sync -1; elect.sync _|%p2, -1; @%p2 mbarrier.arrive.shared.b64 _, [smem+512], 5;";
    for kernel in [handover(32, "", ARRIVE), handover(5, "", for_all)] {
        assert!(kernel.words()[..32].iter().copied().eq(32..64));
    }
    assert_fault!(handover(32, ARRIVE, ""), FaultKind::Race { .. });
    assert_fault!(handover(1, "", &elected), FaultKind::Race { .. });
}

#[test]
fn a_test_fails_until_arrivals_and_bytes_are_complete() {
    let test = |bit: u32, phase: &str| {
        format!(
            "mbarrier.test_wait{phase}; @%p1 or.b32 %r0, %r0, {};\n",
            1 << bit
        )
    };
    let parity = |bit, parity| {
        test(
            bit,
            &format!(".parity.shared.b64 %p1, [smem+512], {parity}"),
        )
    };
    let by_state = ".shared.b64 %p1, [smem+512], %rd0";
    let body = [
        init(2) + "mov.u32 %r0, 0;",
        parity(0, 1),
        parity(1, 0),
        "mbarrier.arrive.shared.b64 %rd0, [smem+512];".into(),
        test(2, by_state),
        ARRIVE.into(),
        test(3, by_state),
        parity(4, 0),
        format!("mbarrier.expect_tx.relaxed.cta.shared.b64 [smem+512], 16; {ARRIVE} {ARRIVE}"),
        parity(5, 1),
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [smem], [%data], 16, [smem+512];".into(),
        parity(6, 1),
        "st.global.u32 [%data], %r0;".into(),
    ];
    assert_eq!(
        kernel(&body.concat()).grid(1, 1).run(&[0u32; 4])[0],
        0b101_1001
    );
}

#[test]
fn a_wait_that_cannot_succeed_is_a_deadlock() {
    let wait = await_phase("smem+512", "0");
    let body = format!(
        "{}setp.lt.u32 %p1, %t, 32; @%p1 bra $end; {ARRIVE}\n{wait}\n$end: bar.sync 0;",
        init(33)
    );
    let kernel = kernel(&body).grid(1, 64);
    let fault = kernel.fault();
    assert_eq!(
        (fault.kind, fault.thread),
        (FaultKind::Deadlock, [32, 0, 0])
    );
    assert!(kernel.line(fault.ptx_line).contains("try_wait"));
}

#[test]
fn an_mbarrier_is_used_only_after_its_initialisation() {
    let uninitialised = FaultKind::UninitialisedMbarrier { address: 512 };
    let invalidated = format!(
        "{}@%p0 mbarrier.inval.shared.b64 [smem+512]; bar.sync 0; {ARRIVE}",
        init(32)
    );
    for body in [ARRIVE, &await_phase("smem+512", "1"), &invalidated] {
        assert_eq!(kernel(body).fault().kind, uninitialised);
    }
    let unordered = init(64).replace("bar.sync 0;", ARRIVE);
    assert_fault!(kernel(&unordered).grid(1, 64), FaultKind::Race { .. });
    assert_fault!(kernel(&init(0)), FaultKind::Undefined(_));
    let surplus = init(1) + "mbarrier.arrive.shared.b64 _, [smem+512], 2;";
    assert_fault!(kernel(&surplus), FaultKind::Undefined(_));
}
