//! `wgmma`: its syntax and its arithmetic.
//!
//! With `g = lane / 4` and `t = lane % 4`, register `i` of warp `w` holds the sum of row
//! `16 w + g + 8 (i / 2 % 2)` and column `8 (i / 4) + 2 t + i % 2`.

use bytemuck::{Pod, Zeroable};

use super::allocate::Role;
use super::operands::{Decoded, Decoder, unsupported_type};
use super::tensor::{half_value, truncate};
use crate::program::{
    Accumulate, FactorA, Line, Op, ROWS_PER_WARP, SharedFactor, WarpgroupOp, WarpgroupProduct,
};
use crate::registers::{ALL_LANES, Condition, Reg, Registers, WARP};
use crate::simd::run_vectorised;
use crate::syntax::{Operand, Type};

pub fn warpgroup(d: &mut Decoder) -> Decoded<Op> {
    d.require_sm_90a()?;
    d.required(&["sync"])?;
    d.required(&["aligned"])?;
    let op = match d.required(&["mma_async", "fence", "commit_group", "wait_group"])? {
        "mma_async" => WarpgroupOp::Multiply(product(d)?),
        "fence" => return Ok(Op::nothing()),
        "commit_group" => WarpgroupOp::Commit,
        _ => WarpgroupOp::Wait {
            pending: d.immediate()? as u32,
        },
    };
    Ok(Op::Warpgroup(Box::new(op)))
}

/// `setmaxnreg`, which changes nothing that a kernel can see.
pub fn set_register_limit(d: &mut Decoder) -> Decoded<Op> {
    d.require_sm_90a()?;
    for names in [&["inc", "dec"][..], &["sync"], &["aligned"], &["u32"]] {
        d.required(names)?;
    }
    match d.immediate()? {
        count @ 24..=256 if count % 8 == 0 => Ok(Op::nothing()),
        _ => Err("the count must be a multiple of 8 from 24 to 256".into()),
    }
}

/// `griddepcontrol`. Launches never overlap here, so there is nothing to wait for.
pub fn order_launches(d: &mut Decoder) -> Decoded<Op> {
    d.require_sm(90)?;
    d.required(&["wait", "launch_dependents"])?;
    Ok(Op::nothing())
}

fn product(d: &mut Decoder) -> Decoded<WarpgroupProduct> {
    let shape = |name: &str| {
        let (n, k) = name.strip_prefix("m64n")?.split_once('k')?;
        n.parse::<usize>().ok().zip(k.parse::<usize>().ok())
    };
    let (columns, k) = d.modifier(shape).ok_or("expected a shape `.m64nNkK`")?;
    let [sum, a_type, b_type] = [d.ty()?, d.ty()?, d.ty()?];
    let is_half = match (sum, a_type, k) {
        (Type::F32, Type::F16 | Type::BF16, 16) if a_type == b_type => true,
        (Type::S32, _, 32) if a_type.bits == 8 && b_type.bits == 8 => false,
        _ => return unsupported_type(),
    };
    let step = if is_half || columns <= 32 { 8 } else { 16 };
    if !(8..=256).contains(&columns) || columns % step != 0 {
        return Err(format!("there is no shape with {columns} columns"));
    }
    let regs = d.updated_registers(columns / 2, sum)?;
    let mut a = match d.remaining_operands().first() {
        Some(Operand::Vector(_)) => {
            let regs = d.registers(4, Type::B32, Role::Read)?;
            FactorA::Registers(std::array::from_fn(|index| regs[index]))
        }
        _ => FactorA::Shared(shared_factor(d)?),
    };
    let mut b = shared_factor(d)?;
    let sums = Sums {
        regs,
        kept: d.condition()?,
    };
    let accumulate = if is_half {
        let signs = [sign_bit(d)?, sign_bit(d)?];
        if let FactorA::Shared(a) = &mut a {
            a.transposed = transposition(d)?;
        }
        b.transposed = transposition(d)?;
        match a_type {
            Type::F16 => sums.of(Halves::<false> { signs }),
            _ => sums.of(Halves::<true> { signs }),
        }
    } else {
        sums.of(Bytes {
            signs: [a_type, b_type].map(|ty| if ty.is_signed() { 0x80 } else { 0 }),
            saturates: d.flag("satfinite"),
        })
    };
    Ok(WarpgroupProduct {
        a,
        b,
        columns,
        accumulate,
    })
}

fn shared_factor(d: &mut Decoder) -> Decoded<SharedFactor> {
    Ok(SharedFactor {
        descriptor: d.source(Type::B64)?,
        transposed: false,
    })
}

fn sign_bit(d: &mut Decoder) -> Decoded<u16> {
    match d.immediate()? as i64 {
        1 => Ok(0),
        -1 => Ok(0x8000),
        _ => Err("a factor's scale must be 1 or -1".into()),
    }
}

fn transposition(d: &mut Decoder) -> Decoded<bool> {
    match d.immediate()? {
        flag @ (0 | 1) => Ok(flag == 1),
        _ => Err("a factor's transposition must be 0 or 1".into()),
    }
}

/// How `K` products are added to a sum, by way of a floating-point type that vectorises well.
trait Arithmetic<const K: usize>: Send + Sync + 'static {
    type Wide: Pod;

    /// The elements of a line of A (0) or B (1).
    fn widen(&self, factor: usize, line: &Line) -> [Self::Wide; K];
    fn start(old: u32) -> Self::Wide;
    fn mul_add(a: Self::Wide, b: Self::Wide, sum: Self::Wide) -> Self::Wide;
    fn finish(&self, old: u32, sum: Self::Wide) -> u32;
}

/// `f16`, or `bf16` if `BRAIN`. The bits are those of `mma`.
struct Halves<const BRAIN: bool> {
    /// What negates the elements of A and of B, or 0.
    signs: [u16; 2],
}

impl<const BRAIN: bool> Arithmetic<16> for Halves<BRAIN> {
    type Wide = f64;

    #[inline(always)]
    fn widen(&self, factor: usize, line: &Line) -> [f64; 16] {
        let mut values = [0.0; 16];
        for (value, &bytes) in values.iter_mut().zip(line.as_chunks().0) {
            let bits = u16::from_le_bytes(bytes) ^ self.signs[factor];
            *value = match BRAIN {
                true => f32::from_bits(u32::from(bits) << 16).into(),
                false => half_value(bits),
            };
        }
        values
    }

    #[inline(always)]
    fn start(old: u32) -> f64 {
        f32::from_bits(old).into()
    }

    #[inline(always)]
    fn mul_add(a: f64, b: f64, sum: f64) -> f64 {
        a.mul_add(b, sum)
    }

    #[inline(always)]
    fn finish(&self, _: u32, sum: f64) -> u32 {
        truncate(sum).to_bits()
    }
}

/// `s8` and `u8`. The products of one instruction add up to less than 2^21 either way.
struct Bytes {
    /// The sign bit of the elements of A and of B, or 0.
    signs: [u8; 2],
    saturates: bool,
}

/// Within 2^22 of this, consecutive `f32` are consecutive integers, so the bits are the sum.
const INTEGER_BIAS: f32 = (3 << 22) as f32;

impl Arithmetic<32> for Bytes {
    type Wide = f32;

    #[inline(always)]
    fn widen(&self, factor: usize, line: &Line) -> [f32; 32] {
        let (mut values, sign) = ([0.0; 32], self.signs[factor]);
        for (value, byte) in values.iter_mut().zip(line) {
            *value = (i32::from(byte ^ sign) - i32::from(sign)) as f32;
        }
        values
    }

    #[inline(always)]
    fn start(_: u32) -> f32 {
        INTEGER_BIAS
    }

    #[inline(always)]
    fn mul_add(a: f32, b: f32, sum: f32) -> f32 {
        a.mul_add(b, sum)
    }

    #[inline(always)]
    fn finish(&self, old: u32, sum: f32) -> u32 {
        let products = sum.to_bits().wrapping_sub(INTEGER_BIAS.to_bits());
        match self.saturates {
            true => (old as i32).saturating_add(products as i32) as u32,
            false => old.wrapping_add(products),
        }
    }
}

struct Sums {
    regs: Vec<Reg>,
    /// Where the old values count.
    kept: Condition,
}

impl Sums {
    fn of<const K: usize>(self, arithmetic: impl Arithmetic<K>) -> Accumulate {
        Box::new(move |warps, a, b| {
            run_vectorised(
                #[inline(always)]
                || {
                    let b = columns_by_register(&arithmetic, b);
                    for (registers, a) in warps.zip(a.as_chunks().0) {
                        self.update(&arithmetic, registers, a, &b);
                    }
                },
            );
        })
    }

    #[inline(always)]
    fn update<const K: usize, A: Arithmetic<K>>(
        &self,
        arithmetic: &A,
        registers: &mut Registers,
        a: &[Line; ROWS_PER_WARP],
        b: &[[[A::Wide; 4]; K]],
    ) {
        // For the upper and the lower eight rows, each lane's element at each k.
        let mut rows = [[[[A::Wide::zeroed(); 4]; 8]; K]; 2];
        for (row, line) in a.iter().enumerate() {
            for (lanes, value) in rows[row / 8].iter_mut().zip(arithmetic.widen(0, line)) {
                lanes[row % 8] = [value; 4];
            }
        }
        let dropped = !registers.test(self.kept);
        for (i, &reg) in self.regs.iter().enumerate() {
            if dropped != 0 {
                registers.fill(reg, 0, dropped);
            }
            let mut words = *registers.read::<u32>(reg);
            let mut sums = [A::Wide::zeroed(); WARP];
            for (sum, &word) in sums.iter_mut().zip(&words) {
                *sum = A::start(word);
            }
            for (a, b) in rows[i / 2 % 2].iter().zip(&b[i / 4 * 2 + i % 2]) {
                for (lane, (sum, &a)) in sums.iter_mut().zip(a.as_flattened()).enumerate() {
                    *sum = A::mul_add(a, b[lane % 4], *sum);
                }
            }
            // Passing the sums through memory makes the compiler vectorise them in whole rows.
            for (word, &sum) in words.iter_mut().zip(&*std::hint::black_box(&mut sums)) {
                *word = arithmetic.finish(*word, sum);
            }
            registers.write(reg, &words, ALL_LANES);
        }
    }
}

/// For the even and then the odd ones of each eight columns, the four elements at each k.
#[inline(always)]
fn columns_by_register<const K: usize, A: Arithmetic<K>>(
    arithmetic: &A,
    b: &[Line],
) -> Vec<[[A::Wide; 4]; K]> {
    let mut columns = vec![[[A::Wide::zeroed(); 4]; K]; b.len() / 4];
    for (index, columns) in columns.iter_mut().enumerate() {
        for t in 0..4 {
            let line = &b[index / 2 * 8 + 2 * t + index % 2];
            for (elements, value) in columns.iter_mut().zip(arithmetic.widen(1, line)) {
                elements[t] = value;
            }
        }
    }
    columns
}
