//! Integer and bit instructions, against Rust's operators or their definitions bit by bit.

use crate::harness::{Rng, agrees, gives};

/// Checks the instructions that exist for every integer type.
macro_rules! arithmetic {
    ($($test:ident: $T:ty, $ty:literal, $reg:literal;)*) => {$(
        #[test]
        fn $test() {
            let (bits, ty) = (<$T>::BITS, $ty);
            let check = |opcode: &str, operands: &str, expected: &dyn Fn($T, $T, $T) -> $T| {
                let instruction = format!("{opcode} {}", operands.replace('#', $reg));
                agrees(&instruction, Rng::integer, |[a, b, c]| {
                    expected(a as $T, b as $T, c as $T) as u64 & u64::MAX >> (64 - bits)
                });
            };
            let binary = |name: &str, expected: fn($T, $T) -> $T| {
                check(&format!("{name}.{ty}"), "#0, #1, #2", &|a, b, _| expected(a, b));
            };
            let high = |a: $T, b: $T| ((a as i128).wrapping_mul(b as i128) >> <$T>::BITS) as $T;
            binary("add", <$T>::wrapping_add);
            binary("sub", <$T>::wrapping_sub);
            binary("mul.lo", <$T>::wrapping_mul);
            binary("mul.hi", high);
            binary("min", <$T>::min);
            binary("max", <$T>::max);
            binary("div", |a, b| if b == 0 { !0 } else { a.wrapping_div(b) });
            binary("rem", |a, b| if b == 0 { !0 } else { a.wrapping_rem(b) });
            let three = "#0, #1, #2, #3";
            check(&format!("mad.lo.{ty}"), three, &|a, b, c| a.wrapping_mul(b).wrapping_add(c));
            check(&format!("mad.hi.{ty}"), three, &|a, b, c| high(a, b).wrapping_add(c));
            check(&format!("selp.{ty}"), "#0, #1, #2, %p3", &|a, b, c| if c & 1 == 1 { a } else { b });
            check(&format!("and.b{bits}"), "#0, #1, #2", &|a, b, _| a & b);
            check(&format!("or.b{bits}"), "#0, #1, #2", &|a, b, _| a | b);
            check(&format!("xor.b{bits}"), "#0, #1, #2", &|a, b, _| a ^ b);
            check(&format!("not.b{bits}"), "#0, #1", &|a, _, _| !a);
            for count in [0, 1, bits - 1, bits, 100] {
                let operands = format!("#0, #1, {count}");
                check(&format!("shl.b{bits}"), &operands, &|a, _, _| ((a as i128) << count) as $T);
                check(&format!("shr.{ty}"), &operands, &|a, _, _| (a as i128 >> count) as $T);
            }
            let names = ["eq", "ne", "lt", "le", "gt", "ge"];
            for (name, holds) in names.iter().zip([<$T>::eq, <$T>::ne, <$T>::lt, <$T>::le, <$T>::gt, <$T>::ge]) {
                check(&format!("setp.{name}.{ty}"), "%p0, #1, #2", &|a, b, _| holds(&a, &b).into());
            }
        }
    )*};
}

arithmetic! {
    unsigned_16: u16, "u16", "%h";
    unsigned_32: u32, "u32", "%r";
    unsigned_64: u64, "u64", "%rd";
    signed_16: i16, "s16", "%h";
    signed_32: i32, "s32", "%r";
    signed_64: i64, "s64", "%rd";
}

fn check(instruction: &str, expected: impl Fn([u64; 3]) -> u64) {
    agrees(instruction, Rng::integer, expected);
}

fn low(value: u64) -> u64 {
    value & 0xffff_ffff
}

fn signed(value: u64) -> i64 {
    (value as i32).into()
}

/// The `bits`-bit number whose bit `i` is `bit(i)`.
fn from_bits(bits: u64, bit: impl Fn(u64) -> u64) -> u64 {
    (0..bits).map(|i| (bit(i) & 1) << i).sum()
}

#[test]
fn wide_products_and_signs() {
    check("mul.wide.u32 %rd0, %r1, %r2", |[a, b, _]| low(a) * low(b));
    check("mul.wide.s32 %rd0, %r1, %r2", |[a, b, _]| {
        (signed(a) * signed(b)) as u64
    });
    check("mad.wide.s32 %rd0, %r1, %r2, %rd3", |[a, b, c]| {
        c.wrapping_add_signed(signed(a) * signed(b))
    });
    check("mul.wide.s16 %r0, %h1, %h2", |[a, b, _]| {
        low((a as i16 as i64 * b as i16 as i64) as u64)
    });
    check("neg.s64 %rd0, %rd1", |[a, ..]| a.wrapping_neg());
    check("abs.s32 %r0, %r1", |[a, ..]| signed(a).unsigned_abs());
    check("dp4a.s32.u32 %r0, %r1, %r2, %r3", |[a, b, c]| {
        let product = |i: u64| i64::from((a >> (8 * i)) as i8) * i64::from((b >> (8 * i)) as u8);
        low(c.wrapping_add_signed((0..4).map(product).sum()))
    });
}

#[test]
fn predicates() {
    check("and.pred %p0, %p1, %p2", |[a, b, _]| a & b & 1);
    check("or.pred %p0, %p1, !%p2", |[a, b, _]| (a | !b) & 1);
    check("xor.pred %p0, %p1, %p2", |[a, b, _]| (a ^ b) & 1);
    check("not.pred %p0, %p1", |[a, ..]| !a & 1);
    check("mov.pred %p0, 1; @%p1 mov.pred %p0, %p2", |[a, b, _]| {
        (!a | b) & 1
    });
    check("setp.lo.or.u64 %p0, %rd1, %rd2, !%p3", |[a, b, c]| {
        (u64::from(a < b) | !c) & 1
    });
    check(
        "mov.pred %p0, 0; setp.lt.u64 %p4|%p0, %rd1, %rd2",
        |[a, b, _]| (a >= b).into(),
    );
}

#[test]
fn bit_scans() {
    check("popc.b64 %r0, %rd1", |[a, ..]| a.count_ones().into());
    check("clz.b32 %r0, %r1", |[a, ..]| {
        (a as u32).leading_zeros().into()
    });
    check("brev.b32 %r0, %r1", |[a, ..]| {
        (a as u32).reverse_bits().into()
    });
    gives(&[
        ("bfind.u32 %r0, 0", 0xffff_ffff),
        ("bfind.s32 %r0, -1", 0xffff_ffff),
        ("bfind.u32 %r0, 0x80000001", 31),
        ("bfind.s64 %r0, -9", 3),
        ("bfind.shiftamt.u64 %r0, 4", 61),
    ]);
}

#[test]
fn bit_fields() {
    for (ty, reg, bits) in [("u32", "%r", 32), ("s32", "%r", 32), ("s64", "%rd", 64)] {
        check(
            &format!("bfe.{ty} {reg}0, {reg}1, %r2, %r3"),
            |[a, start, length]| {
                let (start, length) = (start & 0xff, length & 0xff);
                let extends = ty != "u32" && length > 0;
                let sign = if extends {
                    a >> (start + length - 1).min(bits - 1)
                } else {
                    0
                };
                from_bits(bits, |i| {
                    if i < length && start + i < bits {
                        a >> (start + i)
                    } else {
                        sign
                    }
                })
            },
        );
    }
    check("bfi.b32 %r0, %r1, %r2, %r3, 11", |[field, base, start]| {
        let inside = |i: u64| i.checked_sub(start & 0xff).filter(|&at| at < 11);
        from_bits(32, |i| inside(i).map_or(base >> i, |at| field >> at))
    });
    for table in [0x96, 0xe8, 0x1b] {
        check(
            &format!("lop3.b32 %r0, %r1, %r2, %r3, {table}"),
            |[a, b, c]| {
                from_bits(32, |i| {
                    table >> (4 * (a >> i & 1) + 2 * (b >> i & 1) + (c >> i & 1))
                })
            },
        );
    }
}

#[test]
fn permutations() {
    check("shf.l.wrap.b32 %r0, %r1, %r1, %r2", |[a, n, _]| {
        (a as u32).rotate_left(n as u32).into()
    });
    check("mov.b64 %rd0, {%r1, %r2}", |[a, b, _]| b << 32 | low(a));
    check("mov.b32 %r0, {%h1, %h2}", |[a, b, _]| {
        low(b << 16 | a & 0xffff)
    });
    check("mov.b16 %h0, 0; mov.b64 {_, _, %h0, _}, %rd1", |[a, ..]| {
        a >> 32 & 0xffff
    });
    gives(&[
        ("shf.r.clamp.b32 %r0, 1, 2, 40", 2),
        ("shf.r.wrap.b32 %r0, 0x100, 2, 40", 0x0200_0001),
        ("prmt.b32 %r0, 0x33221100, 0x77665544, 0x0572", 0x0055_7722),
        ("prmt.b32 %r0, 0x00007f80, 0, 0x9880", 0x00ff_ff80),
    ]);
}

#[test]
fn conversions() {
    check("cvt.u64.u32 %rd0, %r1", |[a, ..]| low(a));
    check("cvt.u64.s32 %rd0, %r1", |[a, ..]| signed(a) as u64);
    check("cvt.u32.u64 %r0, %rd1", |[a, ..]| low(a));
    check("cvt.s32.s8 %r0, %r1", |[a, ..]| low(a as i8 as u64));
    check("cvt.s8.u32 %r0, %r1", |[a, ..]| low(a as i8 as u64));
    check("cvt.u16.u8 %h0, %h1", |[a, ..]| a & 0xff);
    check("cvt.sat.s16.s32 %h0, %r1", |[a, ..]| {
        signed(a).clamp(-32768, 32767) as u64 & 0xffff
    });
    check("cvt.sat.u32.s64 %r0, %rd1", |[a, ..]| {
        (a as i64).clamp(0, 0xffff_ffff) as u64
    });
}
