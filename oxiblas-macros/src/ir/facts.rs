//! What is known about an integer before the kernel runs. It removes checks and widens accesses.

use super::{Class, Pure, Sign};

#[derive(Clone, Copy, Debug)]
pub struct Facts {
    /// The bits, read without sign, are at most this.
    pub max: u64,
    /// At least this many low bits are zero.
    pub zeros: u32,
    /// It may stem from memory, and so from the zero that a failed check reads.
    pub loaded: bool,
}

impl Facts {
    pub fn unknown(class: Class, loaded: bool) -> Self {
        Self {
            max: class.mask(),
            zeros: 0,
            loaded,
        }
    }

    pub fn of_constant(bits: u64) -> Self {
        Self {
            max: bits,
            zeros: bits.trailing_zeros(),
            loaded: false,
        }
    }

    /// The facts of `op`'s result, of class `class`. `right` is the second operand, if constant.
    pub fn of_result(op: Pure, class: Class, args: &[Self], right: Option<u64>) -> Self {
        let (a, b) = (args[0], args[args.len() - 1]);
        let fits = |max: Option<u64>| max.filter(|&max| max <= class.mask());
        let all_ones_over = |max: u64| u64::MAX.unbounded_shr(max.leading_zeros());
        let positive = |facts: Self, sign| sign == Sign::Unsigned || facts.max <= class.mask() >> 1;
        let (max, zeros) = match (op, right) {
            _ if class.is_float() || class == Class::Pred => (None, 0),
            (Pure::Add, _) => (fits(a.max.checked_add(b.max)), a.zeros.min(b.zeros)),
            (Pure::Sub, _) => (None, a.zeros.min(b.zeros)),
            (Pure::Mul, _) => (fits(a.max.checked_mul(b.max)), a.zeros + b.zeros),
            (Pure::Div(sign), Some(by @ 1..)) if positive(a, sign) && positive(b, sign) => {
                (Some(a.max / by), 0)
            }
            (Pure::Rem(sign), _) if positive(a, sign) && positive(b, sign) => {
                (Some(a.max.min(b.max.saturating_sub(1))), 0)
            }
            (Pure::And, _) => (Some(a.max.min(b.max)), a.zeros.max(b.zeros)),
            (Pure::Or | Pure::Xor, _) => (Some(all_ones_over(a.max | b.max)), a.zeros.min(b.zeros)),
            (Pure::Shr(sign), _) if positive(a, sign) => {
                (Some(a.max.unbounded_shr(right.unwrap_or(0) as u32)), 0)
            }
            (Pure::Select, _) => (Some(args[1].max.max(b.max)), args[1].zeros.min(b.zeros)),
            _ => (None, 0),
        };
        Self {
            max: max.unwrap_or(class.mask()),
            zeros: zeros.min(class.bits()),
            loaded: args.iter().any(|arg| arg.loaded),
        }
    }

    /// The facts after a conversion between integers.
    pub fn resized(self, from: Class, to: Class, sign: Sign) -> Self {
        let extends_ones = sign == Sign::Signed && self.max > from.mask() >> 1;
        let max = if extends_ones { u64::MAX } else { self.max };
        Self {
            max: max.min(to.mask()),
            ..self
        }
    }
}
