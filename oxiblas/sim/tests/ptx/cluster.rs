//! Clusters, their barrier, and one block's use of another's shared memory.

use oxiblas_sim::FaultKind;

use crate::harness::{CLUSTER_SYNC, assert_fault, kernel};

#[test]
fn blocks_know_their_place() {
    let place = kernel(
        "mov.u32 %r0, %cluster_ctarank; mov.u32 %r1, %clusterid.x; mov.u32 %r2, %nclusterid.x;
        mov.u32 %r3, %cluster_nctarank; mad.wide.u32 %rd0, %b, 16, %data;
        st.global.v4.u32 [%rd0], {%r0, %r1, %r2, %r3};",
    );
    let places = place.grid(6, 1).cluster(2).run(&[[0u32; 4]; 6]);
    assert!(places.into_iter().eq((0..6).map(|b| [b % 2, b / 2, 3, 2])));
    let fault = kernel("").grid(3, 1).cluster(2).fault();
    assert!(
        fault.to_string().contains("no multiple of the cluster"),
        "{fault}"
    );
}

#[test]
fn the_barrier_orders_accesses_to_other_blocks() {
    // Each thread reads its slot in the block whose rank is its index modulo 4.
    let gather = |before: &str, after: &str| {
        let body = format!(
            "st.shared.u32 [%slot], 0; {CLUSTER_SYNC} st.shared.u32 [%slot], %b; {before}
            and.b32 %r0, %t, 3; mapa.shared::cluster.u32 %r1, %slot, %r0;
            ld.shared::cluster.u32 %r2, [%r1]; st.global.u32 [%mine], %r2; {after}"
        );
        kernel(&body).grid(4, 64).cluster(4)
    };
    let gathered = gather(CLUSTER_SYNC, CLUSTER_SYNC).grid(8, 64).words();
    assert!(
        gathered
            .into_iter()
            .eq((0..512).map(|i| i / 256 * 4 + i % 4))
    );
    assert_fault!(gather("bar.sync 0;", CLUSTER_SYNC), FaultKind::Race { .. });
    assert_fault!(gather(CLUSTER_SYNC, ""), FaultKind::ExitedBlock);
}

#[test]
fn a_block_outlives_the_stores_to_it_whichever_runs_first() {
    for writer in 0..2 {
        let store = |then: &str| {
            let body = format!(
                "{CLUSTER_SYNC} setp.eq.u32 %p0, %b, {writer}; mapa.shared::cluster.u32 %r0, %slot, {};
                @%p0 st.shared::cluster.u32 [%r0], %t; {then}",
                1 - writer
            );
            kernel(&body).grid(2, 32).cluster(2)
        };
        let read = format!(
            "{CLUSTER_SYNC} @%p0 ret; ld.shared.u32 %r1, [%slot]; st.global.u32 [%mine], %r1;"
        );
        assert!(
            store(&read).words()[32 * (1 - writer)..][..32]
                .iter()
                .copied()
                .eq(0..32)
        );
        let fault = store("").fault();
        assert_eq!(
            (fault.kind, fault.block[0]),
            (FaultKind::ExitedBlock, writer as u32)
        );
    }
}

#[test]
fn misuse_of_a_cluster() {
    let pair = |body: &str| kernel(body).grid(2, 32).cluster(2);
    assert_fault!(pair("barrier.cluster.wait;"), FaultKind::Undefined(_));
    assert_fault!(
        pair("barrier.cluster.arrive; barrier.cluster.arrive;"),
        FaultKind::Undefined(_)
    );
    let beyond = "mapa.shared::cluster.u32 %r0, %slot, 2; st.shared::cluster.u32 [%r0], 0;";
    assert_fault!(pair(beyond), FaultKind::OutOfBounds { .. });
}
