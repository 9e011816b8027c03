//! PTX and launches that are refused, with the reason.

use oxiblas_sim::{FaultKind, Launch, Memory, Module};

use crate::harness::{Rng, module_text};

#[test]
fn unsupported_ptx_is_named_with_its_line() {
    let table = [
        ("sust.b.1d.b32.trap [%r0], %r1;", "unsupported instruction"),
        ("add.sat.s32 %r0, %r1, %r2;", "unsupported modifier `.sat`"),
        ("add.f16 %h0, %h1, %h2;", "unsupported type"),
        ("add.u32 %r0, %r1;", "too few operands"),
        ("add.u32 %r0, %r1, %r2, %r3;", "too many operands"),
        ("add.u32 %r0, %rd1, 1;", "`%rd1` is not a 32-bit register"),
        ("mov.u32 %r40, 1;", "unknown name `%r40`"),
        ("mov.u32 1, %r0;", "a destination must be a register"),
        ("bra $nowhere;", "unknown name `$nowhere`"),
        ("ld.u32 %r0, [%data];", "expected one of `.global`"),
        ("ld.param.u32 %r0, [data+8];", "outside the parameters"),
        ("cp.async.wait_all;", "needs `.target sm_80`"),
        ("wgmma.fence.sync.aligned;", "needs `.target sm_90a`"),
        ("mov.u32 %r0 %r1;", "expected `,` or `;`, found `%r1`"),
        (".shared .b8 tile[4];", "found `.shared`"),
        ("$a: $a: ret;", "`$a` is declared twice"),
    ];
    for (body, reason) in table {
        let text = module_text("sm_75", body);
        let error = Module::parse(&text).unwrap_err();
        assert!(error.message.contains(reason), "{body}: {error}");
        assert_eq!(text.lines().nth(error.ptx_line as usize - 1), Some(body));
    }
}

#[test]
fn damaged_text_is_an_error_and_no_panic() {
    let text = module_text(
        "sm_80",
        "$l: @!%p0 ld.global.v2.f32 {%f0, _}, [%mine+-8]; cvt.rn.f16.f32 %h0, 0f00000001; bra $l;",
    );
    let mut rng = Rng(0);
    for end in 0..text.len() - 2 {
        assert!(Module::parse(&text[..end]).is_err());
        let mut damaged = text.clone();
        damaged.insert(
            end,
            "é{}[]<.0-;:/".chars().nth(rng.below(12) as usize).unwrap(),
        );
        if let Err(error) = Module::parse(&damaged) {
            assert!(error.ptx_line as usize <= text.lines().count() + 1);
        }
    }
}

#[test]
fn launches_that_a_card_would_refuse() {
    let text = module_text("sm_90a", "").replace("data) {", "data) .reqntid 32 {");
    let (module, memory) = (Module::parse(&text).unwrap(), Memory::new(0));
    let good = Launch {
        grid: [1; 3],
        block: [32, 1, 1],
        shared_bytes: 0,
        params: &[0; 8],
        sm: 90,
    };
    assert_eq!(module.run(&memory, &good), Ok(()));
    let table = [
        (Launch { sm: 80, ..good }, "sm_90a does not run on sm_80"),
        (Launch { sm: 100, ..good }, "sm_90a does not run on sm_100"),
        (
            Launch {
                grid: [0, 1, 1],
                ..good
            },
            "the grid",
        ),
        (
            Launch {
                grid: [1, 65_536, 1],
                ..good
            },
            "the grid",
        ),
        (
            Launch {
                block: [64, 32, 1],
                ..good
            },
            "1024 threads",
        ),
        (
            Launch {
                block: [64, 1, 1],
                ..good
            },
            "requires [32, 1, 1]",
        ),
        (
            Launch {
                shared_bytes: 228 << 10,
                ..good
            },
            "shared memory",
        ),
        (
            Launch {
                params: &[0; 4],
                ..good
            },
            "8 bytes of arguments",
        ),
    ];
    for (launch, reason) in table {
        let kind = module.run(&memory, &launch).unwrap_err().kind;
        assert!(
            matches!(&kind, FaultKind::InvalidLaunch(why) if why.contains(reason)),
            "{kind}"
        );
    }
}
