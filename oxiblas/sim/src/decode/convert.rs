//! `cvt`

use super::allocate::Role;
use super::lanewise::{Lane, map, map_bits, per_lane};
use super::operands::{Decoded, Decoder, unsupported_type};
use super::rounding::{Exact, Rounding, flush_bits, narrow, widen};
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

    /// The conversions of address arithmetic and inner loops, which are Rust's own casts.
    fn vectorised(self, dest: Reg, source: Reg) -> Option<Compute> {
        let plain = self.rounding == Rounding::Nearest && self.whole.is_none();
        if !plain || self.saturates || self.flushes {
            return None;
        }
        macro_rules! casts {
            ($($from:ty => $to:ty),*) => {$(
                if (self.from, self.to) == (<$from>::TYPE, <$to>::TYPE)
                    && (source.bits, dest.bits) == (self.from.bits, self.to.bits)
                {
                    return Some(map(dest, [source; 3], |a: $from, _: $from, _: $from| a as $to));
                }
            )*};
        }
        casts!(u32 => u64, i32 => i64, u64 => u32, i32 => f32, i32 => f64, f32 => f64, f64 => f32);
        None
    }
}
