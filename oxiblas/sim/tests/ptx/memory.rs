//! Allocations, loads, stores, atomics and copies, and the checks of single accesses.

use oxiblas_sim::{FaultKind, Launch, Memory, OutOfMemory, Space};

use crate::harness::{kernel, parse};

#[test]
fn allocations_are_zeroed_aligned_and_counted() {
    let memory = Memory::new(1000);
    let (first, second) = (memory.allocate(13).unwrap(), memory.allocate(900).unwrap());
    assert!(first.address() % 256 == 0 && second.address() > first.address() + 256);
    assert_eq!(
        memory.allocate(88).unwrap_err(),
        OutOfMemory {
            requested: 88,
            available: 87
        }
    );
    first.write(3, &[1, 2, 3, 4, 5, 6, 7]);
    let mut bytes = [9; 12];
    first.read(1, &mut bytes);
    assert_eq!(bytes, [0, 0, 1, 2, 3, 4, 5, 6, 7, 0, 0, 0]);
    drop(second);
    assert_eq!(memory.available(), 987);
    assert!(Memory::new(u64::MAX).allocate(usize::MAX).is_err());
}

#[test]
fn parameters_indices_and_distant_addresses() {
    let module = parse(
        ".version 8.0\n.target sm_80\n.address_size 64
        .visible .entry k(.param .u8 a, .param .u64 out, .param .u16 b, .param .f32 c)
        .reqntid 2, 3, 2 .minnctapersm 1 {
            .reg .b32 %r<9>; .reg .b64 %rd<2>;
            ld.param.s8 %r0, [a]; ld.param.u16 %r1, [b]; ld.param.b32 %r2, [c];
            ld.param.u64 %rd0, [out]; st.volatile.global.v4.b32 [%rd0+-16], {%r0, %r1, %r2, 7};
            mov.u32 %r3, %tid.y; mov.u32 %r4, %ctaid.z; mov.u32 %r5, %nctaid.y; mov.u32 %r6, %ntid.z;
            red.global.add.u32 [%rd0], %r3; red.global.add.u32 [%rd0+4], %r4;
            red.global.max.u32 [%rd0+8], %r5; red.global.max.u32 [%rd0+12], %r6;
        }",
    );
    let memory = Memory::new(8 << 30);
    let buffer = memory.allocate((4 << 30) + 16).unwrap();
    let params = [0xfe, buffer.address() + (4 << 30), 9 << 32 | 300];
    let params = bytemuck::cast_slice(&params);
    let launch = Launch {
        grid: [1, 5, 3],
        block: [2, 3, 2],
        shared_bytes: 0,
        params,
        sm: 80,
    };
    module.run(&memory, &launch).unwrap();
    let mut words = [0i32; 8];
    buffer.read((4 << 30) - 16, bytemuck::cast_slice_mut(&mut words));
    assert_eq!(words, [-2, 300, 9, 7, 180, 180, 5, 2]);

    drop(buffer);
    let fault = module.run(&memory, &launch).unwrap_err();
    assert!(
        matches!(fault.kind, FaultKind::OutOfBounds { .. }),
        "{fault}"
    );
}

#[test]
fn widths_and_vectors_in_every_space() {
    for (space, at) in [
        ("global", "%data+32"),
        ("shared", "smem+16"),
        ("local", "stack"),
    ] {
        let body = format!(
            ".local .align 16 .b8 stack[16];
            ld.global.nc.L1::evict_last.v2.u64 {{%rd0, %rd1}}, [%data];
            st.{space}.v2.u64 [{at}], {{%rd1, %rd0}};
            mov.b16 %h0, 0x1234; st.{space}.v2.u8 [{at}], {{%h0, 0x80}};
            ld.{space}.v4.s8 {{%r0, %r1, _, _}}, [{at}];
            ld.{space}.v2.u32 {{%r2, %r3}}, [{at}];
            st.global.cs.v4.b32 [%data+16], {{%r0, %r1, %r2, %r3}};"
        );
        let mut data = [0u32; 12];
        data[2..4].copy_from_slice(&[0xaabb_ccdd, 5]);
        assert_eq!(
            kernel(&body).grid(1, 1).run(&data)[4..8],
            [0x34, 0xffff_ff80, 0xaabb_8034, 5]
        );
    }
}

#[test]
fn local_memory_is_private() {
    let body = ".local .align 4 .b8 stack[8]; mov.u32 %r0, stack; st.local.u32 [%r0+4], %i;
        bar.sync 0; ld.local.u32 %r1, [stack+4]; st.global.u32 [%mine], %r1;";
    assert!(kernel(body).grid(2, 70).words().into_iter().eq(0..140));
}

#[test]
fn atomics() {
    let table = [
        ("add.u32", "%t", 5 + 4 * 2016),
        ("min.s32", "-3", -3i32 as u32),
        ("max.u32", "%i", 255),
        ("and.b32", "6", 4),
        ("or.b32", "%t", 63),
        ("xor.b32", "%i", 5),
        ("exch.b32", "9", 9),
        ("cas.b32", "5, 8", 8),
        ("inc.u32", "9", 1),
        ("dec.u32", "9", 9),
        ("add.f32", "0f3F800000", 256f32.to_bits()),
    ];
    for (operation, operands, expected) in table {
        let body = format!("atom.global.{operation} %r0, [%data], {operands};");
        assert_eq!(
            kernel(&body).grid(4, 64).run(&[5u32]),
            [expected],
            "{operation}"
        );
    }
    assert_eq!(
        kernel("red.global.add.f64 [%data], 0.5;")
            .grid(4, 64)
            .run(&[1f64]),
        [129.0]
    );
    let mut tickets = kernel(
        "st.volatile.shared.u32 [smem], 0; bar.sync 0;
        atom.shared.add.u32 %r0, [smem], 1; st.global.u32 [%mine], %r0;",
    )
    .grid(1, 100)
    .words();
    tickets.sort();
    assert!(tickets.into_iter().eq(0..100));
}

#[test]
fn volatile_vectors_are_untorn() {
    let body = "cvt.u64.u32 %rd0, %i; st.volatile.global.v2.u64 [%data], {%rd0, %rd0};
        ld.volatile.global.v2.u64 {%rd1, %rd2}, [%data];
        setp.ne.u64 %p0, %rd1, %rd2; @%p0 red.global.add.u64 [%data+16], 1;";
    let result = kernel(body).grid(2000, 32).run(&[0u64; 3]);
    assert_eq!(result, [result[0], result[0], 0]);
}

#[test]
fn copies_fill_with_zeros() {
    let copy = |operands: &str| {
        kernel(&format!(
            "setp.eq.u32 %p0, %t, 0; cp.async.cg.shared.global.L2::128B [smem], {operands};
            cp.async.wait_all;
            ld.shared.v2.u64 {{%rd0, %rd1}}, [smem]; st.global.v2.u64 [%data], {{%rd0, %rd1}};"
        ))
        .grid(1, 1)
        .run(&[u64::MAX; 3])
    };
    assert_eq!(copy("[%data], 16")[..2], [u64::MAX; 2]);
    assert_eq!(copy("[%data], 16, !%p0")[..2], [u64::MAX; 2]);
    assert_eq!(copy("[%data], 16, 3")[..2], [0xff_ffff, 0]);
    // These would be out of bounds if they read more.
    assert_eq!(copy("[%data+16], 16, 8")[..2], [u64::MAX, 0]);
    assert_eq!(copy("[%data+1001], 16, 0")[..2], [0, 0]);
    assert_eq!(copy("[%data+1008], 16, %p0")[..2], [0, 0]);
}

#[test]
fn out_of_bounds() {
    let table = [
        ("ld.global.u32 %r0, [%mine+1000];", Space::Global, 6),
        ("st.global.u8 [%mine+-1], 0;", Space::Global, 0),
        ("red.global.add.u32 [%mine+1020], 1;", Space::Global, 1),
        (
            "cp.async.ca.shared.global [%slot], [%mine+1016], 4;",
            Space::Global,
            2,
        ),
        ("st.shared.u32 [%slot+1000], 0;", Space::Shared, 6),
        ("st.shared.u32 [%slot+-4], 0;", Space::Shared, 0),
        (
            ".local .b32 stack[3]; st.local.u32 [%slot], 0;",
            Space::Local,
            3,
        ),
    ];
    for (body, expected, thread) in table {
        let kernel = kernel(body);
        let fault = kernel.fault();
        assert!(matches!(fault.kind, FaultKind::OutOfBounds { space, .. } if space == expected));
        assert_eq!(
            (fault.thread, kernel.line(fault.ptx_line)),
            ([thread, 0, 0], body)
        );
    }
}

#[test]
fn misaligned() {
    for body in [
        "ld.global.v2.f32 {%f0, %f1}, [%mine];",
        "st.shared.u64 [%slot], 0;",
        "cp.async.ca.shared.global [%slot], [%data], 8;",
    ] {
        let fault = kernel(body).fault();
        assert!(
            matches!(fault.kind, FaultKind::Misaligned { bytes: 8, .. }),
            "{fault}"
        );
        assert_eq!(fault.thread, [1, 0, 0]);
    }
}

#[test]
fn unwritten_shared_memory() {
    let unwritten = |address| FaultKind::UnwrittenShared { address };
    assert_eq!(
        kernel("st.shared.u16 [%slot], 1; ld.shared.u32 %r0, [%slot];")
            .fault()
            .kind,
        unwritten(2)
    );
    assert_eq!(
        kernel("red.shared.add.u32 [smem+8], 1;").fault().kind,
        unwritten(8)
    );
    let only_first_block_writes =
        "setp.eq.u32 %p0, %b, 0; @%p0 st.shared.u32 [%slot], 1; ld.shared.u32 %r0, [%slot];";
    assert_eq!(
        kernel(only_first_block_writes).grid(2, 32).fault().block,
        [1, 0, 0]
    );
}
