//! Builds an instruction from a function of one lane's operands.
//!
//! [`unary`], [`binary`] and [`ternary`] compile a vectorised loop for each function. [`per_lane`]
//! is one shared loop, for instructions that are too rare to repay that build time.

use std::convert::identity;

use bytemuck::Zeroable;

use super::operands::{Decoded, Decoder};
use crate::program::Compute;
use crate::registers::{Mask, Reg, Registers, WARP, Word, lanes, lanes_where};
use crate::syntax::{Kind, Type};

/// The Rust type of one lane of an operand.
pub trait Lane: Copy + 'static {
    const TYPE: Type;
    type Word: Word;

    fn get(words: &[Self::Word; WARP], lane: usize) -> Self;
    fn word(self) -> Self::Word;

    #[inline(always)]
    fn commit(registers: &mut Registers, reg: Reg, words: &[Self::Word; WARP], mask: Mask) {
        registers.write(reg, words, mask);
    }
}

macro_rules! lane {
    ($($lane:ty: $kind:ident in $word:ty, $from:expr, $into:expr;)*) => {$(
        impl Lane for $lane {
            const TYPE: Type = Type::new(Kind::$kind, 8 * size_of::<$lane>() as u32);
            type Word = $word;

            #[inline(always)]
            fn get(words: &[$word; WARP], lane: usize) -> Self {
                $from(words[lane] as _)
            }

            #[inline(always)]
            fn word(self) -> $word {
                $into(self) as $word
            }
        }
    )*};
}

lane! {
    u16: Unsigned in u32, identity, identity;
    u32: Unsigned in u32, identity, identity;
    u64: Unsigned in u64, identity, identity;
    i16: Signed in u32, identity, identity;
    i32: Signed in u32, identity, identity;
    i64: Signed in u64, identity, identity;
    f32: Float in u32, f32::from_bits, f32::to_bits;
    f64: Float in u64, f64::from_bits, f64::to_bits;
}

impl Lane for bool {
    const TYPE: Type = Type::PRED;
    type Word = u32;

    #[inline(always)]
    fn get(words: &[u32; WARP], lane: usize) -> Self {
        words[0] & 1 << lane != 0
    }

    #[inline(always)]
    fn word(self) -> u32 {
        self.into()
    }

    #[inline(always)]
    fn commit(registers: &mut Registers, reg: Reg, words: &[u32; WARP], mask: Mask) {
        registers.write_predicate(reg, lanes_where(|lane| words[lane] != 0), mask);
    }
}

/// Evaluates `$body` with `$T` standing for the Rust type of the integer type `$ty`.
macro_rules! with_integer {
    ($ty:expr, $T:ident => $body:expr) => {
        match ($ty.is_signed(), $ty.bits) {
            (false, 16) => {
                type $T = u16;
                $body
            }
            (false, 32) => {
                type $T = u32;
                $body
            }
            (false, 64) => {
                type $T = u64;
                $body
            }
            (true, 16) => {
                type $T = i16;
                $body
            }
            (true, 32) => {
                type $T = i32;
                $body
            }
            (true, 64) => {
                type $T = i64;
                $body
            }
            _ => $crate::decode::operands::unsupported_type(),
        }
    };
}

/// Like [`with_integer`], for operations in which only the width matters.
macro_rules! with_unsigned {
    ($ty:expr, $T:ident => $body:expr) => {
        match $ty.bits {
            16 => {
                type $T = u16;
                $body
            }
            32 => {
                type $T = u32;
                $body
            }
            64 => {
                type $T = u64;
                $body
            }
            _ => $crate::decode::operands::unsupported_type(),
        }
    };
}

pub(super) use {with_integer, with_unsigned};

/// Boxes `body`, compiled for AVX2 and FMA if this CPU has them. It must be `#[inline(always)]`.
pub fn vectorised(body: impl Fn(&mut Registers, Mask) + Send + Sync + 'static) -> Compute {
    #[cfg(target_arch = "x86_64")]
    if crate::simd::has_avx2() {
        // A closure inherits the features of the function that it is written in.
        #[target_feature(enable = "avx2,fma")]
        fn with_avx2(body: impl Fn(&mut Registers, Mask) + Send + Sync + 'static) -> Compute {
            Box::new(move |registers, mask| body(registers, mask))
        }
        // SAFETY: both features have just been detected.
        return unsafe { with_avx2(body) };
    }
    Box::new(body)
}

/// `dest = function(a, b, c)` in every lane.
pub fn map<D: Lane, A: Lane, B: Lane, C: Lane>(
    dest: Reg,
    [a, b, c]: [Reg; 3],
    function: impl Fn(A, B, C) -> D + Send + Sync + 'static,
) -> Compute {
    vectorised(
        #[inline(always)]
        move |registers, mask| {
            let (a, b, c) = (registers.read(a), registers.read(b), registers.read(c));
            let mut words = [D::Word::zeroed(); WARP];
            for (lane, word) in words.iter_mut().enumerate() {
                *word = function(A::get(a, lane), B::get(b, lane), C::get(c, lane)).word();
            }
            D::commit(registers, dest, &words, mask);
        },
    )
}

pub fn map_one<D: Lane, A: Lane>(
    dest: Reg,
    a: Reg,
    function: impl Fn(A) -> D + Send + Sync + 'static,
) -> Compute {
    map(dest, [a; 3], move |a, _: A, _: A| function(a))
}

pub fn unary<D: Lane, A: Lane>(
    d: &mut Decoder,
    function: impl Fn(A) -> D + Send + Sync + 'static,
) -> Decoded<Compute> {
    Ok(map_one(d.dest(D::TYPE)?, d.source(A::TYPE)?, function))
}

pub fn binary<D: Lane, A: Lane, B: Lane>(
    d: &mut Decoder,
    function: impl Fn(A, B) -> D + Send + Sync + 'static,
) -> Decoded<Compute> {
    let (dest, a, b) = (d.dest(D::TYPE)?, d.source(A::TYPE)?, d.source(B::TYPE)?);
    Ok(map(dest, [a, b, b], move |a, b, _: B| function(a, b)))
}

pub fn ternary<D: Lane, A: Lane, B: Lane, C: Lane>(
    d: &mut Decoder,
    function: impl Fn(A, B, C) -> D + Send + Sync + 'static,
) -> Decoded<Compute> {
    let dest = d.dest(D::TYPE)?;
    Ok(map(
        dest,
        [d.source(A::TYPE)?, d.source(B::TYPE)?, d.source(C::TYPE)?],
        function,
    ))
}

/// The zero-extended bits of up to four sources.
pub type Sources = [u64; 4];

/// Takes a destination and sources of the given types, and applies `function` to their bits.
pub fn per_lane(
    d: &mut Decoder,
    dest: Type,
    sources: &[Type],
    function: impl Fn(Sources) -> u64 + Send + Sync + 'static,
) -> Decoded<Compute> {
    let dest = d.dest(dest)?;
    let sources = sources
        .iter()
        .map(|&ty| d.source(ty))
        .collect::<Decoded<_>>()?;
    Ok(map_bits(dest, sources, Box::new(function)))
}

pub fn map_bits(
    dest: Reg,
    sources: Vec<Reg>,
    function: Box<dyn Fn(Sources) -> u64 + Send + Sync>,
) -> Compute {
    Box::new(move |registers, mask| {
        let mut inputs = [[0; WARP]; 4];
        for (input, &source) in inputs.iter_mut().zip(&sources) {
            *input = registers.read_bits(source);
        }
        let mut results = [0; WARP];
        for lane in lanes(mask) {
            results[lane] = function(std::array::from_fn(|source| inputs[source][lane]));
        }
        registers.write_bits(dest, &results, mask);
    })
}
