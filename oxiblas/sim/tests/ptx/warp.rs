//! Shuffles, votes and reductions.

use oxiblas_sim::FaultKind;

use crate::harness::kernel;

#[track_caller]
fn yields(body: &str, expected: impl Fn(u32) -> u32) {
    let actual = kernel(&format!("{body}; st.global.u32 [%mine], %r0;")).words();
    assert_eq!(actual, (0..32).map(expected).collect::<Vec<_>>(), "{body}");
}

#[test]
fn shuffles() {
    yields("shfl.sync.bfly.b32 %r0, %t, 5, 31, -1", |lane| lane ^ 5);
    yields("shfl.sync.idx.b32 %r0, %t, 35, 31, -1", |_| 3);
    yields("shfl.sync.up.b32 %r0, %t, 3, 0, -1", |lane| {
        lane.checked_sub(3).unwrap_or(lane)
    });
    yields("shfl.sync.down.b32 %r0, %t, 3, 31, -1", |lane| {
        if lane < 29 { lane + 3 } else { lane }
    });
    // Segments of eight lanes.
    yields("shfl.sync.idx.b32 %r0, %t, 9, 0x181f, -1", |lane| {
        lane / 8 * 8 + 1
    });
    yields(
        "shfl.sync.up.b32 %r1|%p0, %t, 2, 0x1800, -1; selp.u32 %r0, %r1, 99, %p0",
        |lane| if lane % 8 < 2 { 99 } else { lane - 2 },
    );
}

#[test]
fn votes_and_reductions() {
    let some = "setp.lt.u32 %p0, %t, 5;";
    yields(
        &format!("{some} vote.sync.ballot.b32 %r0, !%p0, -1"),
        |_| !31,
    );
    yields(
        &format!("{some} vote.sync.all.pred %p1, %p0, -1; selp.u32 %r0, 1, 0, %p1"),
        |_| 0,
    );
    yields(
        &format!("{some} vote.sync.any.pred %p1, %p0, -1; selp.u32 %r0, 1, 0, %p1"),
        |_| 1,
    );
    yields(
        "mov.u32 %r1, %laneid; redux.sync.add.u32 %r0, %r1, -1",
        |_| 496,
    );
    yields(
        "sub.s32 %r1, 4, %t; redux.sync.min.s32 %r0, %r1, -1",
        |_| -27i32 as u32,
    );
    yields(
        "sub.s32 %r1, 4, %t; redux.sync.max.u32 %r0, %r1, -1",
        |_| u32::MAX,
    );
}

#[test]
fn member_masks_split_a_warp() {
    let halves = "setp.lt.u32 %p0, %t, 16; selp.b32 %r1, 0xffff, 0xffff0000, %p0; redux.sync.max.u32 %r0, %t, %r1";
    yields(halves, |lane| lane | 15);
}

#[test]
fn a_shuffle_waits_for_lanes_that_took_a_detour() {
    let detour = "mov.u32 %r1, %t; setp.lt.u32 %p0, %t, 4; @%p0 bra $far;
        $join: shfl.sync.idx.b32 %r0, %r1, 2, 31, -1; bra $end;
        $far: add.u32 %r1, %r1, 70; bra $join;
        $end: add.u32 %r0, %r0, 1";
    yields(detour, |_| 73);
}

#[test]
fn a_lane_must_be_in_its_mask() {
    assert!(matches!(
        kernel("bar.warp.sync 0xffff;").fault().kind,
        FaultKind::Undefined(_)
    ));
}
