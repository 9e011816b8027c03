//! `cvt`

use std::convert::identity;

use super::allocate::Role;
use super::lanewise::{Lane, map_bits, map_one, per_lane};
use super::operands::{Decoded, Decoder, unsupported_type};
use super::rounding::{Exact, Rounding, canonical, flush_bits, narrow, widen};
use crate::program::Compute;
use crate::registers::Reg;
use crate::syntax::Type;

#[derive(Clone, Copy)]
struct Conversion {
    to: Type,
    from: Type,
    rounding: Rounding,
    /// The rounding to a whole number, as in `.rzi`.
    whole: Option<Rounding>,
    saturates: bool,
    flushes: bool,
}

pub fn convert(d: &mut Decoder) -> Decoded<Compute> {
    let packed = d
        .one_of(&["f16x2", "bf16x2"])
        .and_then(|name| Type::named(name.strip_suffix("x2")?));
    let conversion = Conversion {
        to: packed.map_or_else(|| d.ty(), Ok)?,
        from: d.ty()?,
        rounding: d.modifier(Rounding::named).unwrap_or(Rounding::Nearest),
        whole: d.modifier(|name| Rounding::named(name.strip_suffix('i')?)),
        saturates: d.flag("sat"),
        flushes: d.flag("ftz"),
    };
    let Conversion { to, from, .. } = conversion;
    if to == Type::PRED || from == Type::PRED {
        return unsupported_type();
    }
    if to == Type::BF16 || from == Type::BF16 || packed.is_some() {
        let only_single = to == Type::F32 || from == Type::F32;
        d.require_sm(if only_single { 80 } else { 90 })?;
    }
    if from.is_float() && !to.is_float() && conversion.whole.is_none() {
        return Err("expected one of `.rni`, `.rzi`, `.rmi`, `.rpi`".into());
    }
    if packed.is_some() {
        return per_lane(d, Type::B32, &[from, from], move |[high, low, ..]| {
            conversion.apply(high) << 16 | conversion.apply(low)
        });
    }
    let (dest, source) = (d.operand()?, d.operand()?);
    let dest = d.resolve_wider(dest, to, Role::Write)?;
    let source = d.resolve_wider(source, from, Role::Read)?;
    Ok(conversion.vectorised(dest, source).unwrap_or_else(|| {
        map_bits(
            dest,
            vec![source],
            Box::new(move |[a, ..]| conversion.apply(a)),
        )
    }))
}

impl Conversion {
    fn apply(self, bits: u64) -> u64 {
        let Self { to, from, .. } = self;
        let flush = |ty, bits| {
            if self.flushes && ty == Type::F32 {
                flush_bits(bits)
            } else {
                bits
            }
        };
        let mut value = if from.is_float() {
            widen(from, flush(from, bits))
        } else {
            let integer = from.value(bits);
            return match (to.is_float(), self.saturates) {
                (true, true) => Exact::from(integer.clamp(0, 1)).round(to, self.rounding),
                (true, false) => Exact::from(integer).round(to, self.rounding),
                (false, true) => to.saturate(integer),
                (false, false) => to.extend(integer as u64),
            };
        };
        if let Some(whole) = self.whole {
            value = whole.to_integer(value);
        }
        if !to.is_float() {
            let gives_top_bit = value.is_nan() && (from == Type::F64 || to.bits == 64);
            return if gives_top_bit {
                to.extend(1 << (to.bits - 1))
            } else {
                to.saturate(value as i128)
            };
        }
        if self.saturates {
            value = if value > 0.0 { value.min(1.0) } else { 0.0 };
        }
        if (to, from, self.flushes) == (Type::F32, Type::F64, false) && value.is_nan() {
            // Unlike arithmetic, this conversion keeps a NaN's sign and payload.
            return (value as f32).to_bits().into();
        }
        flush(to, narrow(to, value, self.rounding))
    }

    /// The conversions of address arithmetic and inner loops, where the CPU has the same ones.
    fn vectorised(self, dest: Reg, source: Reg) -> Option<Compute> {
        let Self { to, from, .. } = self;
        if self.rounding != Rounding::Nearest || self.saturates || self.flushes {
            return None;
        }
        if !to.is_float() && !from.is_float() {
            return Some(resize(dest, to, source, from));
        }
        macro_rules! casts {
            ($($whole:expr, $from:ty => $to:ty, $cast:expr;)*) => {$(
                if self.whole == $whole
                    && (from, to) == (<$from>::TYPE, <$to>::TYPE)
                    && (source.bits, dest.bits) == (from.bits, to.bits)
                {
                    return Some(map_one(dest, source, |a: $from| $cast(a) as $to));
                }
            )*};
        }
        casts! {
            None, i32 => f32, identity;
            None, u32 => f32, identity;
            None, i32 => f64, identity;
            None, f32 => f64, identity;
            None, f64 => f32, identity;
            Some(Rounding::Zero), f32 => i32, identity;
            Some(Rounding::Nearest), f32 => i32, f32::round_ties_even;
            Some(Rounding::Nearest), f32 => f32, |a: f32| canonical(a.round_ties_even());
            Some(Rounding::Nearest), f64 => f64, f64::round_ties_even;
        }
        None
    }
}

/// Between integers: extends the source by its own sign, and the result to fill its register.
fn resize(dest: Reg, to: Type, source: Reg, from: Type) -> Compute {
    let extender = |ty: Type| {
        let (width, sign) = (
            u64::MAX >> (64 - ty.bits),
            u64::from(ty.is_signed()) << (ty.bits - 1),
        );
        move |bits: u64| (bits & width ^ sign).wrapping_sub(sign)
    };
    let (extend_source, extend_dest) = (extender(from), extender(to));
    let convert = move |bits| extend_dest(extend_source(bits));
    match (dest.is_wide(), source.is_wide()) {
        (false, false) => map_one(dest, source, move |a: u32| convert(a.into()) as u32),
        (true, false) => map_one(dest, source, move |a: u32| convert(a.into())),
        (false, true) => map_one(dest, source, move |a: u64| convert(a) as u32),
        (true, true) => map_one(dest, source, move |a: u64| convert(a)),
    }
}
