//! Branches, scopes, barriers and spinning.

use oxiblas_sim::FaultKind;

use crate::harness::{Rng, kernel};

#[test]
fn divergent_loops_reconverge() {
    let steps = kernel(
        "add.u32 %r0, %i, 1; mov.u32 %r1, 0;
        $loop: setp.eq.u32 %p0, %r0, 1; @%p0 bra $done;
            and.b32 %r2, %r0, 1; setp.eq.u32 %p1, %r2, 0; @!%p1 bra $odd;
            shr.u32 %r0, %r0, 1; bra $next;
            $odd: mad.lo.u32 %r0, %r0, 3, 1;
            $next: add.u32 %r1, %r1, 1; bra $loop;
        $done: activemask.b32 %r3; popc.b32 %r3, %r3; mad.lo.u32 %r1, %r1, 100, %r3;
        st.global.u32 [%mine], %r1;",
    );
    for (i, result) in steps.grid(3, 40).words().into_iter().enumerate() {
        let next = |&n: &usize| (n > 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
        let steps = std::iter::successors(Some(i + 1), next).count() as u32 - 1;
        assert_eq!(result, 100 * steps + if i % 40 < 32 { 32 } else { 8 });
    }
}

/// Random jumps among blocks that shuffle values through many registers. That they share rows
/// must not show.
#[test]
fn random_control_flow_matches_one_thread_at_a_time() {
    const BLOCKS: usize = 12;
    const REGS: u64 = 24;
    for seed in 0..40 {
        let mut rng = Rng(seed);
        let blocks: [_; BLOCKS] = std::array::from_fn(|_| {
            let steps: [[usize; 3]; 3] =
                std::array::from_fn(|_| [0; 3].map(|_| rng.below(REGS) as usize));
            (steps, rng.below(BLOCKS as u64) as usize)
        });
        let mut body = String::from("mov.u32 %r30, 0; setp.eq.u32 %p0, %t, 3;\n");
        (0..REGS).for_each(|r| body += &format!("add.u32 %r{r}, %t, {r};\n"));
        for (index, ([[a, b, c], [d, e, f], [g, h, _]], target)) in blocks.iter().enumerate() {
            body += &format!(
                "$B{index}: mad.lo.u32 %r{a}, %r{b}, 77, %r{c}; @%p0 xor.b32 %r{d}, %r{e}, %r{f};
                shr.u32 %r{g}, %r{h}, 3; add.u32 %r30, %r30, 1;
                and.b32 %r31, %r{a}, 4; setp.ne.u32 %p0, %r31, 0;
                setp.lt.and.u32 %p1, %r30, 50, %p0; @%p1 bra $B{target};\n"
            );
        }
        body += "add.u32 %r0, %r0, %r1; add.u32 %r0, %r0, %r2; st.global.u32 [%mine], %r0;";
        for (thread, actual) in (0u32..).zip(kernel(&body).words()) {
            let mut r: Vec<_> = (thread..).take(REGS as usize).collect();
            let (mut index, mut visits, mut flag) = (0, 0, thread == 3);
            while let Some(&([[a, b, c], [d, e, f], [g, h, _]], target)) = blocks.get(index) {
                r[a] = r[b].wrapping_mul(77).wrapping_add(r[c]);
                r[d] = if flag { r[e] ^ r[f] } else { r[d] };
                r[g] = r[h] >> 3;
                (visits, flag) = (visits + 1, r[a] & 4 != 0);
                index = if flag && visits < 50 {
                    target
                } else {
                    index + 1
                };
            }
            assert_eq!(
                actual,
                r[0].wrapping_add(r[1]).wrapping_add(r[2]),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn scopes_have_their_own_names() {
    let scope = "{ .reg .b32 %r1, count; .reg .pred p; mov.u32 count, 3; mov.u32 %r1, 2;
        again: .pragma \"nounroll\"; add.u32 %r0, %r0, %r1; sub.u32 count, count, 1;
        setp.ne.u32 p, count, 0; @p bra again; } // a comment\n";
    let body = format!(
        "mov.u32 %r0, 0; mov.u32 %r1, 100; {scope}{scope} add.u32 %r0, %r0, %r1; st.global.u32 [%mine], %r0;"
    );
    assert_eq!(kernel(&body).words(), [112; 32]);
}

#[test]
fn many_tiny_blocks() {
    let indices = kernel("st.global.u32 [%mine], %b;").grid(65_537, 1).words();
    assert!(indices.into_iter().eq(0..65_537));
}

#[test]
fn exited_threads_count_as_arrived() {
    for barrier in ["bar.sync 0", "barrier.sync 1, 96"] {
        let reversed = kernel(&format!(
            "setp.ge.u32 %p0, %t, 40; @%p0 ret;
            st.shared.u32 [%slot], %t; {barrier};
            mad.lo.s32 %r0, %t, -4, 156; ld.shared.u32 %r0, [%r0]; st.global.u32 [%mine], %r0;"
        ));
        assert!(
            reversed.grid(1, 96).words()[..40]
                .iter()
                .copied()
                .eq((0..40).rev())
        );
    }
}

#[test]
fn barrier_reductions() {
    let tallies = kernel(
        "setp.lt.u32 %p0, %t, 45; bar.red.popc.u32 %r0, 0, !%p0;
        bar.red.and.pred %p1, 0, %p0; bar.red.or.pred %p2, 1, 64, %p0;
        @%p1 add.u32 %r0, %r0, 100; @%p2 add.u32 %r0, %r0, 1000; st.global.u32 [%mine], %r0;",
    );
    assert_eq!(tallies.grid(1, 64).words(), [1019; 64]);
}

#[test]
fn barriers_that_never_complete() {
    let split = |first: &str, second: &str, at: u32| {
        let body = format!("setp.lt.u32 %p0, %t, {at};\n@%p0 {first};\n@!%p0 {second};");
        kernel(&body).grid(1, 64).fault().kind
    };
    assert_eq!(split("bar.sync 0", "bar.sync 1", 32), FaultKind::Deadlock);
    assert_eq!(
        split("barrier.sync 0", "barrier.sync 1", 7),
        FaultKind::Deadlock
    );
    assert_eq!(
        split("bar.warp.sync -1", "barrier.sync 0", 7),
        FaultKind::Deadlock
    );
    assert_eq!(
        split("bar.sync 0, 96", "bar.sync 0, 96", 32),
        FaultKind::Deadlock
    );
    assert!(matches!(
        split("bar.sync 0, 64", "bar.sync 0, 96", 32),
        FaultKind::Undefined(_)
    ));
}

#[test]
fn spinning_starves_no_lane_warp_or_block() {
    // Threads take turns from the last to the first.
    let relay = kernel(
        "sub.u32 %r0, 191, %i;
        $wait: ld.volatile.global.u32 %r1, [%data]; setp.ne.u32 %p0, %r1, %r0; @%p0 bra $wait;
        add.u32 %r1, %r1, 1; st.volatile.global.u32 [%data], %r1;",
    );
    assert_eq!(relay.grid(4, 48).run(&[0u32]), [192]);
}

#[test]
fn a_spin_lock_orders_its_critical_sections() {
    let counter = kernel(
        "$lock: atom.acquire.gpu.global.cas.b32 %r0, [%data], 0, 1; setp.ne.u32 %p0, %r0, 0;
        @%p0 nanosleep.u32 20; @%p0 bra $lock;
        ld.global.u32 %r1, [%data+4]; add.u32 %r1, %r1, 1; st.global.u32 [%data+4], %r1;
        st.release.gpu.global.u32 [%data], 0;",
    );
    assert_eq!(counter.grid(4, 64).run(&[0u32; 2]), [0, 256]);
}
