//! Pure operations on constants, with the results that the GPU would give.

use super::{Class, Cmp, Operand, Pure, Sign};

/// `None` unless every operand is a constant.
pub fn evaluate(op: Pure, args: &[Operand]) -> Option<Operand> {
    let class = args[0].class();
    let a = args[0].constant()?;
    let b = args.get(1).map_or(Some(0), |arg| arg.constant())?;
    match op {
        Pure::Select => Some(args[if a != 0 { 1 } else { 2 }]),
        Pure::Bitcast(to) => Some(Operand::Const(to, a)),
        _ if class.is_float() => Some(on_floats(op, class, a, b)),
        _ => Some(on_integers(op, class, a, b)),
    }
}

fn on_integers(op: Pure, class: Class, a: u64, b: u64) -> Operand {
    let number = |bits: u64, sign| match sign {
        Sign::Signed => i128::from(class.signed(bits)),
        Sign::Unsigned => i128::from(bits),
    };
    let bits = match op {
        Pure::Add => a.wrapping_add(b),
        Pure::Sub => a.wrapping_sub(b),
        Pure::Mul => a.wrapping_mul(b),
        Pure::Div(sign) => number(a, sign).checked_div(number(b, sign)).unwrap_or(0) as u64,
        Pure::Rem(sign) => number(a, sign).checked_rem(number(b, sign)).unwrap_or(0) as u64,
        Pure::And => a & b,
        Pure::Or => a | b,
        Pure::Xor => a ^ b,
        Pure::Shl => a.unbounded_shl(b as u32),
        Pure::Shr(sign) => number(a, sign).unbounded_shr(b as u32) as u64,
        Pure::Neg => a.wrapping_neg(),
        Pure::Not => !a,
        Pure::Compare(cmp, sign) => return compare(cmp, number(a, sign), number(b, sign)),
        // Straight to f32: going through f64 would round twice.
        Pure::Convert(Class::F32, sign) => {
            return float(Class::F32, f64::from(number(a, sign) as f32));
        }
        Pure::Convert(Class::F64, sign) => return float(Class::F64, number(a, sign) as f64),
        Pure::Convert(to, sign) => return Operand::bits(to, number(a, sign) as u64),
        Pure::Select | Pure::Bitcast(_) => unreachable!("handled for every class"),
    };
    Operand::bits(class, bits)
}

/// f32 arithmetic is done in f64, which is wide enough for the second rounding to change nothing.
fn on_floats(op: Pure, class: Class, a: u64, b: u64) -> Operand {
    let number = |bits: u64| match class {
        Class::F32 => f64::from(f32::from_bits(bits as u32)),
        _ => f64::from_bits(bits),
    };
    let (x, y) = (number(a), number(b));
    match op {
        Pure::Add => float(class, x + y),
        Pure::Sub => float(class, x - y),
        Pure::Mul => float(class, x * y),
        Pure::Div(_) => float(class, x / y),
        Pure::Neg => Operand::Const(class, a ^ (1 << (class.bits() - 1))),
        Pure::Compare(cmp, _) => compare(cmp, x, y),
        Pure::Convert(to, _) if to.is_float() => float(to, x),
        Pure::Convert(to, sign) => Operand::bits(
            to,
            match (to, sign) {
                (Class::B32, Sign::Signed) => x as i32 as u64,
                (Class::B32, Sign::Unsigned) => u64::from(x as u32),
                (_, Sign::Signed) => x as i64 as u64,
                (_, Sign::Unsigned) => x as u64,
            },
        ),
        _ => unreachable!("the type checker refuses {op:?} on floats"),
    }
}

fn compare<T: PartialOrd>(cmp: Cmp, a: T, b: T) -> Operand {
    let holds = match cmp {
        Cmp::Eq => a == b,
        Cmp::Ne => a != b,
        Cmp::Lt => a < b,
        Cmp::Le => a <= b,
    };
    Operand::Const(Class::Pred, holds.into())
}

/// NaN takes fixed bits, because CPUs differ and the PTX must not.
fn float(class: Class, value: f64) -> Operand {
    let bits = match (class, value.is_nan()) {
        (Class::F32, true) => 0x7fc0_0000,
        (Class::F32, false) => (value as f32).to_bits().into(),
        (_, true) => 0x7ff8 << 48,
        (_, false) => value.to_bits(),
    };
    Operand::Const(class, bits)
}
