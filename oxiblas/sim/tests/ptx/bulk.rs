//! Bulk copies, of runs and of tiles.

use oxiblas_sim::{FaultKind, TiledTensor};

use crate::harness::{Kernel, LOAD_TILE, STORE_TILE, assert_fault, await_phase, kernel};

const LOAD_RUN: &str = "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes";
const STORE_RUN: &str = "cp.async.bulk.global.shared::cta.bulk_group";
const COMMIT: &str = "cp.async.bulk.commit_group;";
const TILE_LINES: usize = 16;
/// Where the buffer's second half starts, to which the tests copy shared memory.
const IMAGE: usize = 16 << 10;

/// One thread, with an mbarrier at address 4096 that expects `bytes`.
fn expecting(bytes: usize, body: &str) -> Kernel {
    let body = format!(
        "mbarrier.init.shared.b64 [smem+4096], 1; fence.proxy.async;
        mbarrier.arrive.expect_tx.shared.b64 _, [smem+4096], {bytes};\n{body}"
    );
    kernel(&body).grid(1, 1).shared(4104)
}

/// Two padded planes of 20 lines, which end inside a piece.
fn tensor(element_bytes: u32, line_bytes: u32, swizzle_bytes: u32) -> TiledTensor {
    TiledTensor {
        address: 0,
        strides: [208, 4800],
        extents: [200 / element_bytes - 2, 20, 2],
        tile: [line_bytes / element_bytes, TILE_LINES as u32, 1],
        element_bytes,
        swizzle_bytes,
    }
}

/// For each byte of a tile in shared memory, its offset in the tensor if it is inside.
fn sources(tensor: &TiledTensor, [x, y, z]: [i32; 3]) -> Vec<Option<usize>> {
    let size = tensor.element_bytes as i32;
    let line_bytes = tensor.tile[0] as i32 * size;
    let source = |byte: i32| {
        let (line, piece) = (byte / line_bytes, byte % line_bytes / 16);
        let piece = match tensor.swizzle_bytes {
            128 => piece ^ (line % 8),
            64 => piece ^ (line / 2 % 4),
            32 => piece ^ (line / 4 % 2),
            _ => piece,
        };
        let (along, line) = (x * size + piece * 16 + byte % 16, y + line);
        let is_inside = (0..tensor.extents[0] as i32 * size).contains(&along)
            && (0..20).contains(&line)
            && z < 2;
        is_inside.then_some((z * 4800 + line * 208 + along) as usize)
    };
    (0..line_bytes * TILE_LINES as i32).map(source).collect()
}

/// Each swizzle and element size, with corners inside and across each edge.
fn cases() -> impl Iterator<Item = (TiledTensor, [i32; 3])> {
    let shapes = [
        (1, 48, 16),
        (8, 32, 32),
        (4, 64, 64),
        (2, 128, 128),
        (1, 128, 128),
    ];
    shapes.into_iter().flat_map(|(size, line_bytes, swizzle)| {
        let corners = [[16, 1, 1], [176, 9, 0], [-16, -3, 1], [0, 0, 2]];
        corners.map(|[x, y, z]| (tensor(size, line_bytes, swizzle), [x / size as i32, y, z]))
    })
}

fn nonzero_bytes() -> Vec<u8> {
    (0..2 * IMAGE).map(|i| (i % 251 + 1) as u8).collect()
}

#[test]
fn a_tile_is_loaded_swizzled_and_filled_with_zeros() {
    let (data, wait) = (nonzero_bytes(), await_phase("smem+4096", "0"));
    for (tensor, corner @ [x, y, z]) in cases() {
        let sources = sources(&tensor, corner);
        let bytes = sources.len();
        let body = format!(
            "prefetch.tensormap [%map0]; {LOAD_TILE} [smem+1024], [%map0, {{{x}, {y}, {z}}}], [smem+4096]; {wait}
            {STORE_RUN} [%data+{IMAGE}], [smem+1024], {bytes}; {COMMIT} cp.async.bulk.wait_group 0;"
        );
        let result = expecting(bytes, &body).maps(&[tensor]).run(&data);
        let expected: Vec<_> = sources
            .iter()
            .map(|at| at.map_or(0, |at| data[at]))
            .collect();
        assert_eq!(
            result[IMAGE..][..bytes],
            expected,
            "{tensor:?} at {corner:?}"
        );
    }
}

#[test]
fn a_tile_is_stored_in_the_whole_pieces_that_start_inside_its_tensor() {
    let (data, wait) = (nonzero_bytes(), await_phase("smem+4096", "0"));
    for (tensor, corner @ [x, y, z]) in cases().filter(|(_, corner)| corner[0] >= 0) {
        let sources = sources(&tensor, corner);
        let bytes = sources.len();
        let body = format!(
            "{LOAD_RUN} [smem], [%data+{IMAGE}], {bytes}, [smem+4096]; {wait}
            {STORE_TILE} [%map0, {{{x}, {y}, {z}}}], [smem]; {COMMIT} cp.async.bulk.wait_group.read 0;"
        );
        let mut expected = data.clone();
        for (at, piece) in sources.iter().step_by(16).zip(data[IMAGE..].chunks(16)) {
            at.inspect(|&at| expected[at..][..16].copy_from_slice(piece));
        }
        let result = expecting(bytes, &body).maps(&[tensor]).run(&data);
        assert!(result == expected, "{tensor:?} at {corner:?}");
    }
}

#[test]
fn a_load_is_in_flight_until_the_wait_for_its_own_phase() {
    let load = |at| format!("{LOAD_RUN} [smem+{at}], [%data], 16, [smem+4096];\n");
    let (wait, read) = (
        await_phase("smem+4096", "0"),
        "ld.shared.u32 %r0, [smem+16];",
    );
    for (bytes, body) in [
        (16, format!("{}bar.sync 0; {read}", load(16))),
        (16, format!("{}st.shared.u32 [smem+16], 0;", load(16))),
        (32, load(16) + &load(16)),
        (16, format!("{}{}{wait} {read}", load(0), load(16))),
    ] {
        let kernel = expecting(bytes, &body);
        let fault = kernel.fault();
        assert_eq!(fault.kind, FaultKind::CopyInFlight { address: 16 });
        assert!(
            kernel
                .line(fault.other.unwrap().ptx_line)
                .contains("[smem+16], [%data]")
        );
    }
    assert_fault!(expecting(32, &(load(16) + &wait)), FaultKind::Deadlock);
}

#[test]
fn a_store_reads_its_source_until_the_wait_for_its_group() {
    let overwriting = |at: u32, pending: u32| {
        let store = |at| {
            format!(
                "st.shared.v4.u32 [smem+{at}], {{1, 2, 3, 4}}; {STORE_RUN} [%data+{at}], [smem+{at}], 16; {COMMIT}"
            )
        };
        let wait =
            format!("cp.async.bulk.wait_group.read {pending}; st.shared.u32 [smem+{at}], 0;");
        kernel(&(store(0) + &store(16) + &wait)).grid(1, 1)
    };
    for (at, pending) in [(0, 1), (16, 0)] {
        assert_eq!(
            overwriting(at, pending).run(&[[0; 4]; 2]),
            [[1, 2, 3, 4]; 2]
        );
        let fault = overwriting(at, pending + 1).fault();
        assert_eq!(fault.kind, FaultKind::ReadInFlight { address: at.into() });
    }
}

#[test]
fn copies_that_a_card_would_refuse() {
    let table = [
        (
            format!("{LOAD_TILE} [smem+64], [%map0, {{0, 0, 0}}], [smem+4096];"),
            "misaligned",
        ),
        (
            format!("{LOAD_TILE} [smem+3968], [%map0, {{0, 0, 0}}], [smem+4096];"),
            "out-of-bounds",
        ),
        (
            format!("{LOAD_TILE} [smem], [%map0, {{8, 0, 0}}], [smem+4096];"),
            "along dimension 0",
        ),
        (
            format!("{LOAD_TILE} [smem], [%data, {{0, 0, 0}}], [smem+4096];"),
            "tensor-map parameter",
        ),
        (
            format!("{LOAD_RUN} [smem], [%data], 16, [smem+4088];"),
            "no initialised mbarrier",
        ),
        (
            format!("{STORE_TILE} [%map0, {{0, -1, 0}}], [smem];"),
            "negative coordinate",
        ),
        (
            format!("mov.u32 %r0, 24; {LOAD_RUN} [smem], [%data], %r0, [smem+4096];"),
            "multiple of 16",
        ),
        (
            format!("{LOAD_RUN} [smem], [%data+1008], 32, [smem+4096];"),
            "of global memory",
        ),
        (
            format!("{LOAD_RUN}.multicast::cluster [smem], [%data], 16, [smem+4096], 3;"),
            "outside the cluster",
        ),
    ];
    for (body, reason) in table {
        let fault = expecting(16, &body).maps(&[tensor(1, 16, 16)]).fault();
        assert!(fault.to_string().contains(reason), "{body}: {fault}");
    }
}
