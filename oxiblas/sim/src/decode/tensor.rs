//! `mma`, `ldmatrix` and `stmatrix`.
//!
//! Every `mma` shape has one layout. With `g = lane / 4`, `t = lane % 4` and `P` elements to a
//! register, element `e` of register `i` is
//!
//! - in A: row `g + 8 (i % 2)`, column `P (t + 4 (i / 2)) + e`;
//! - in B: row `P (t + 4 i) + e`, column `g`;
//! - in C and D: row `g + 8 (i / 2)`, column `2 t + i % 2`.

use half::f16;

use super::allocate::Role;
use super::lanewise::{Lane, vectorised};
use super::operands::{Decoded, Decoder, unsupported_type};
use super::rounding::canonical;
use crate::error::Space;
use crate::program::{Collective, Compute, Matrices, Op};
use crate::registers::{ALL_LANES, Reg, WARP};
use crate::syntax::Type;

/// The columns of B, C and D.
const N: usize = 8;

fn whole_warp(d: &mut Decoder, op: Collective) -> Decoded<Op> {
    d.required(&["sync"])?;
    d.required(&["aligned"])?;
    Ok(Op::Collective {
        members: d.constant(ALL_LANES.into(), Type::B32),
        op: Box::new(op),
    })
}

struct Fragments {
    d: Vec<Reg>,
    a: Vec<Reg>,
    b: Vec<Reg>,
    c: Vec<Reg>,
}

pub fn multiply(d: &mut Decoder) -> Decoded<Op> {
    let (m, k): (usize, usize) =
        match d.required(&["m8n8k4", "m16n8k4", "m16n8k8", "m16n8k16", "m16n8k32"])? {
            "m8n8k4" => (8, 4),
            "m16n8k4" => (16, 4),
            "m16n8k8" => (16, 8),
            "m16n8k16" => (16, 16),
            _ => (16, 32),
        };
    d.required(&["row"])?;
    d.required(&["col"])?;
    let [sum, a, b, addend] = [d.ty()?, d.ty()?, d.ty()?, d.ty()?];
    let is_byte = |ty: Type| ty.bits == 8;
    let sm = match (sum, a, m, k) {
        _ if sum != addend => return unsupported_type(),
        (Type::S32, _, 16, 16 | 32) if is_byte(a) && is_byte(b) => 80,
        _ if a != b => return unsupported_type(),
        (Type::F32, Type::F16, 16, 8) => 75,
        (Type::F32, Type::F16 | Type::BF16, 16, 8 | 16) | (Type::F64, Type::F64, 8, 4) => 80,
        (Type::F64, Type::F64, 16, 4 | 8 | 16) => 90,
        _ => return unsupported_type(),
    };
    d.require_sm(sm)?;
    let factor = if a == Type::F64 { a } else { Type::B32 };
    let per_warp = WARP * (factor.bits / a.bits) as usize;
    let fragments = Fragments {
        d: d.registers(m * N / WARP, sum, Role::Write)?,
        a: d.registers(m * k / per_warp, factor, Role::Read)?,
        b: d.registers(k * N / per_warp, factor, Role::Read)?,
        c: d.registers(m * N / WARP, sum, Role::Read)?,
    };
    let halves = |word: u32| [word as u16, (word >> 16) as u16];
    let compute = match a {
        Type::F64 => fragments.product(|_, value: f64| [value], |sum| sum),
        Type::F16 => fragments.product(move |_, word| halves(word).map(half_value), truncate),
        Type::BF16 => fragments.product(
            |_, word: u32| [word << 16, word & 0xffff_0000].map(|bits| f32::from_bits(bits).into()),
            truncate,
        ),
        _ => {
            let signs = [a, b].map(|ty| if ty.is_signed() { 0x80 } else { 0 });
            let saturates = d.flag("satfinite");
            fragments.product(
                move |factor, word: i32| {
                    let sign = signs[factor];
                    [0, 8, 16, 24].map(|shift| ((word >> shift & 0xff ^ sign) - sign).into())
                },
                move |sum| {
                    if saturates {
                        sum as i32
                    } else {
                        sum as i64 as i32
                    }
                },
            )
        }
    };
    whole_warp(d, Collective::Multiply(compute))
}

#[inline(always)]
pub fn half_value(bits: u16) -> f64 {
    f16::from_bits(bits).to_f32_const().into()
}

/// Half-precision tensor cores round their sums towards zero.
#[inline(always)]
pub fn truncate(sum: f64) -> f32 {
    let nearest = sum as f32;
    let overshoots = f64::from(nearest).abs() > sum.abs() && nearest.is_finite();
    canonical(f32::from_bits(nearest.to_bits() - u32::from(overshoots)))
}

impl Fragments {
    /// A chain of `f64` FMAs in increasing k, which is exact for bytes. `unpack` gives the elements
    /// of a register of A (0) or B (1), and `finish` converts a sum.
    fn product<Factor: Lane, Sum: Lane + Into<f64>, const P: usize>(
        self,
        unpack: impl Fn(usize, Factor) -> [f64; P] + Send + Sync + 'static,
        finish: impl Fn(f64) -> Sum + Send + Sync + 'static,
    ) -> Compute {
        let halves = self.c.len() / 2;
        vectorised(
            #[inline(always)]
            move |registers, mask| {
                // Eight rows of the result at a time, of which a register of A and one of B
                // advance all by 4 P steps.
                let mut sums = [[[0.0; N]; 8]; 2];
                for (i, &reg) in self.c.iter().enumerate() {
                    let (words, sums) = (registers.read(reg), sums[i / 2].as_flattened_mut());
                    for lane in 0..WARP {
                        sums[2 * lane + i % 2] = Sum::get(words, lane).into();
                    }
                }
                for (a_regs, &b_reg) in self.a.chunks(halves).zip(&self.b) {
                    let mut b = [[[0.0; N]; P]; 4];
                    let words = registers.read(b_reg);
                    for lane in 0..WARP {
                        for (e, value) in
                            unpack(1, Factor::get(words, lane)).into_iter().enumerate()
                        {
                            b[lane % 4][e][lane / 4] = value;
                        }
                    }
                    for (sums, &a_reg) in sums.iter_mut().zip(a_regs) {
                        let words = registers.read(a_reg);
                        let mut a = [[0.0; P]; WARP];
                        for (lane, a) in a.iter_mut().enumerate() {
                            *a = unpack(0, Factor::get(words, lane));
                        }
                        accumulate(sums, a.as_flattened(), b.as_flattened());
                    }
                }
                for (i, &reg) in self.d.iter().enumerate() {
                    let sums = sums[i / 2].as_flattened();
                    let words = std::array::from_fn(|lane| finish(sums[2 * lane + i % 2]).word());
                    registers.write(reg, &words, mask);
                }
            },
        )
    }
}

/// `sums += a * b`, for row-major matrices.
#[inline(always)]
fn accumulate(sums: &mut [[f64; N]; 8], a: &[f64], b: &[[f64; N]]) {
    for (sums, a) in sums.iter_mut().zip(a.chunks_exact(b.len())) {
        let mut row = *sums;
        for (a, b) in a.iter().zip(b) {
            for n in 0..N {
                row[n] = a.mul_add(b[n], row[n]);
            }
        }
        *sums = row;
    }
}

/// `ldmatrix` and `stmatrix`.
pub fn move_matrices(d: &mut Decoder) -> Decoded<Op> {
    d.required(&["m8n8"])?;
    d.required(&["b16"])?;
    d.required(&["shared", "shared::cta"])?;
    let count = match d.required(&["x1", "x2", "x4"])? {
        "x1" => 1,
        "x2" => 2,
        _ => 4,
    };
    let transposed = d.flag("trans");
    let op = if d.name == "ldmatrix" {
        let regs = d.registers(count, Type::B32, Role::Write)?;
        Collective::LoadMatrices(Matrices {
            rows: d.address(Space::Shared)?,
            regs,
            transposed,
        })
    } else {
        d.require_sm(90)?;
        let rows = d.address(Space::Shared)?;
        let regs = d.registers(count, Type::B32, Role::Read)?;
        Collective::StoreMatrices(Matrices {
            rows,
            regs,
            transposed,
        })
    };
    whole_warp(d, op)
}
