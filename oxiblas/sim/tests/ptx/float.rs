//! Floating-point instructions and conversions.

use half::{bf16, f16};

use crate::harness::{Rng, agrees, evaluate, gives};

fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

fn canonical(value: f32) -> u64 {
    if value.is_nan() {
        0x7fff_ffff
    } else {
        value.to_bits().into()
    }
}

fn singles(instruction: &str, expected: impl Fn([f32; 3]) -> f32) {
    agrees(instruction, Rng::single, |case| {
        canonical(expected(case.map(single)))
    });
}

fn doubles(instruction: &str, expected: impl Fn([f64; 3]) -> f64) {
    // A NaN's bits are the host's, so it becomes 7 on both sides.
    let body = format!("{instruction}; testp.number.f64 %p0, %fd0; selp.f64 %fd0, %fd0, 7.0, %p0");
    agrees(&body, Rng::double, |case| {
        let value = expected(case.map(f64::from_bits));
        if value.is_nan() { 7f64 } else { value }.to_bits()
    });
}

macro_rules! nearest {
    ($check:ident, $ty:literal, $reg:literal) => {
        let spell = |name: &str, sources| {
            let operands: Vec<_> = (0..=sources).map(|n| format!("{}{n}", $reg)).collect();
            format!("{name}.{} {}", $ty, operands.join(", "))
        };
        $check(&spell("add.rn", 2), |[a, b, _]| a + b);
        $check(&spell("sub.rn", 2), |[a, b, _]| a - b);
        $check(&spell("mul.rn", 2), |[a, b, _]| a * b);
        $check(&spell("div.rn", 2), |[a, b, _]| a / b);
        $check(&spell("fma.rn", 3), |[a, b, c]| a.mul_add(b, c));
        $check(&spell("sqrt.rn", 1), |[a, ..]| a.sqrt());
        $check(&spell("rcp.rn", 1), |[a, ..]| 1.0 / a);
        $check(&spell("neg", 1), |[a, ..]| -a);
        $check(&spell("abs", 1), |[a, ..]| a.abs());
    };
}

#[test]
fn nearest_rounding_is_the_hosts() {
    nearest!(singles, "f32", "%f");
    nearest!(doubles, "f64", "%fd");
}

#[test]
fn extremes_and_signs() {
    gives(&[
        ("min.f32 %f0, 0f7FC00000, 0f3F800000", 0x3f80_0000),
        ("max.f32 %f0, 0fBF800000, 0f7FC00000", 0xbf80_0000),
        ("max.f32 %f0, 0f7FC00000, 0f7FC00000", 0x7fff_ffff),
        ("min.f32 %f0, 0f00000000, 0f80000000", 0x8000_0000),
        ("min.f32 %f0, 0f80000000, 0f00000000", 0x8000_0000),
        ("max.f64 %fd0, 0d8000000000000000, 0d0000000000000000", 0),
        ("max.f64 %fd0, 1.0, 2.0", 2f64.to_bits()),
        ("copysign.f32 %f0, 0f80000000, 0f3F800000", 0xbf80_0000),
    ]);
}

#[test]
fn flushing_to_zero() {
    let flush = |value: f32| {
        if value.is_subnormal() {
            0f32.copysign(value)
        } else {
            value
        }
    };
    singles("add.rn.ftz.f32 %f0, %f1, %f2", |[a, b, _]| {
        flush(flush(a) + flush(b))
    });
    singles("mul.rn.ftz.f32 %f0, %f1, %f2", |[a, b, _]| {
        flush(flush(a) * flush(b))
    });
    singles("fma.rn.ftz.f32 %f0, %f1, %f2, %f3", |[a, b, c]| {
        flush(flush(a).mul_add(flush(b), flush(c)))
    });
    gives(&[("setp.eq.ftz.f32 %p0, 0f00000001, 0f00000000", 1)]);
}

/// `exact` rounded to an `f32` in the direction `mode`.
fn directed(exact: f64, mode: &str) -> f32 {
    let nearest = exact as f32;
    let upwards = mode == "rp" || mode == "rz" && exact < 0.0;
    match f64::from(nearest) {
        wide if upwards && wide < exact => nearest.next_up(),
        wide if !upwards && wide > exact => nearest.next_down(),
        _ => nearest,
    }
}

#[test]
fn directed_rounding() {
    for mode in ["rz", "rm", "rp"] {
        singles(&format!("mul.{mode}.f32 %f0, %f1, %f2"), |[a, b, _]| {
            directed(f64::from(a) * f64::from(b), mode)
        });
        agrees(
            &format!("cvt.{mode}.f32.f64 %f0, %fd1"),
            Rng::double,
            |[a, ..]| canonical(directed(f64::from_bits(a), mode)),
        );
        agrees(
            &format!("cvt.{mode}.f32.s32 %f0, %r1"),
            Rng::integer,
            |[a, ..]| canonical(directed((a as i32).into(), mode)),
        );
    }
    // The error of a sum is exact, and its sign says which way the nearest result is off.
    doubles("add.rp.f64 %fd0, %fd1, %fd2", |[a, b, _]| {
        let (sum, (large, small)) = (a + b, if a.abs() > b.abs() { (a, b) } else { (b, a) });
        if small - (sum - large) > 0.0 {
            sum.next_up()
        } else {
            sum
        }
    });
    gives(&[
        ("add.rm.f32 %f0, 0f3F800000, 0fBF800000", 0x8000_0000),
        ("add.rz.f32 %f0, 0f3F800000, 0f80000001", 0x3f7f_ffff),
        ("sub.rm.f32 %f0, 0f3F800000, 0f00000001", 0x3f7f_ffff),
        (
            "fma.rp.f32 %f0, 0f3F800001, 0f3F800001, 0fBF800000",
            0x3480_0001,
        ),
        (
            "fma.rz.f64 %fd0, 0d7FEFFFFFFFFFFFFF, 2.0, 1.0",
            f64::MAX.to_bits(),
        ),
        ("mul.rp.f64 %fd0, 0d0000000000000001, 0d0000000000000001", 1),
    ]);
}

#[test]
fn comparisons() {
    let check = |instruction: &str, holds: fn(f32, f32) -> bool| {
        agrees(instruction, Rng::single, |[a, b, _]| {
            holds(single(a), single(b)).into()
        });
    };
    check("setp.lt.f32 %p0, %f1, %f2", |a, b| a < b);
    check("setp.eq.f32 %p0, %f1, %f2", |a, b| a == b);
    check("setp.neu.f32 %p0, %f1, %f2", |a, b| a != b);
    check("setp.ne.f32 %p0, %f1, %f2", |a, b| {
        a.partial_cmp(&b).is_some_and(|order| order.is_ne())
    });
    check("setp.geu.f32 %p0, %f1, %f2", |a, b| {
        a >= b || a.is_nan() || b.is_nan()
    });
    check("setp.nan.f32 %p0, %f1, %f2", |a, b| {
        a.is_nan() || b.is_nan()
    });
    check("testp.finite.f32 %p0, %f1", |a, _| a.is_finite());
    check("testp.normal.f32 %p0, %f1", |a, _| {
        a.is_normal() || a == 0.0
    });
    check("testp.subnormal.f32 %p0, %f1", |a, _| a.is_subnormal());
}

#[test]
fn approximations() {
    let table = [
        ("rcp", 0.25),
        ("rsqrt", 0.5),
        ("sqrt", 2.0),
        ("ex2", 16.0),
        ("lg2", 2.0),
        ("sin", 4f32.sin()),
        ("cos", 4f32.cos()),
    ];
    for (name, expected) in table {
        let actual = single(evaluate(&format!("{name}.approx.ftz.f32 %f0, 4.0"), &[[0; 3]])[0]);
        assert!((actual - expected).abs() < 1e-6, "{name}: {actual}");
    }
    gives(&[
        ("div.approx.f32 %f0, 1.0, 2.0", 0x3f00_0000),
        ("rsqrt.approx.f64 %fd0, 4.0", 0.5f64.to_bits()),
    ]);
}

#[test]
fn conversions_with_integers() {
    agrees("cvt.rzi.s32.f32 %r0, %f1", Rng::single, |[a, ..]| {
        (single(a) as i32 as u32).into()
    });
    agrees("cvt.rni.u16.f32 %h0, %f1", Rng::single, |[a, ..]| {
        (single(a).round_ties_even() as u16).into()
    });
    agrees("cvt.rmi.s64.f64 %rd0, %fd1", Rng::double, |[a, ..]| {
        f64::from_bits(a).floor() as i64 as u64
    });
    agrees("cvt.rn.f32.u64 %f0, %rd1", Rng::integer, |[a, ..]| {
        canonical(a as f32)
    });
    agrees("cvt.rn.f64.s64 %fd0, %rd1", Rng::integer, |[a, ..]| {
        (a as i64 as f64).to_bits()
    });
    singles("cvt.rpi.f32.f32 %f0, %f1", |[a, ..]| a.ceil());
    gives(&[
        ("cvt.rzi.s32.f64 %r0, 0d7FF8000000000000", 0x8000_0000),
        ("cvt.rzi.u64.f32 %rd0, 0f7FC00000", 1 << 63),
        ("cvt.sat.f32.f32 %f0, 0f7FC00000", 0),
        ("cvt.sat.f32.f32 %f0, 3.0", 0x3f80_0000),
    ]);
}

#[test]
fn half_precision_conversions() {
    let narrow = |bits, convert: fn(f32) -> u16| match single(bits) {
        value if value.is_nan() => 0x7fff,
        value => u64::from(convert(value)),
    };
    let to_half = |bits| narrow(bits, |value| f16::from_f32(value).to_bits());
    let to_brain = |bits| narrow(bits, |value| bf16::from_f32(value).to_bits());
    agrees("cvt.rn.f16.f32 %h0, %f1", Rng::single, |[a, ..]| to_half(a));
    agrees("cvt.rn.bf16.f32 %h0, %f1", Rng::single, |[a, ..]| {
        to_brain(a)
    });
    agrees(
        "cvt.rn.f16x2.f32 %r0, %f1, %f2",
        Rng::single,
        |[a, b, _]| to_half(a) << 16 | to_half(b),
    );
    agrees(
        "cvt.rn.bf16x2.f32 %r0, %f1, %f2",
        Rng::single,
        |[a, b, _]| to_brain(a) << 16 | to_brain(b),
    );
    agrees("cvt.f32.f16 %f0, %h1", Rng::bits, |[a, ..]| {
        canonical(f16::from_bits(a as u16).into())
    });
    gives(&[
        ("cvt.rz.f16.f32 %h0, 100000.0", 0x7bff),
        // Just above a tie, which going through an f32 would lose.
        ("cvt.rn.f16.f64 %h0, 0d3FF0020000000001", 0x3c01),
    ]);
}
