//! Algebra on integers and predicates. Floating-point operations stay as written.
//!
//! Constants move to the outside of sums, so that unrolled accesses share one address register
//! and differ in their immediate offsets.

use super::{Builder, Class, Cmp, Operand, Pure, Sign};

impl Builder {
    /// `value` as a register plus a constant.
    pub fn split_sum(&self, value: Operand) -> (Operand, u64) {
        match self.definition(value) {
            Some((Pure::Add, [base, Operand::Const(class, offset), _])) if !class.is_float() => {
                (base, offset)
            }
            _ => (value, 0),
        }
    }

    /// `op` on `value` and a constant of its class.
    pub fn with_constant(&mut self, op: Pure, value: Operand, constant: u64) -> Operand {
        self.pure(op, &[value, Operand::bits(value.class(), constant)])
    }

    pub fn select(&mut self, condition: Operand, yes: Operand, no: Operand) -> Operand {
        self.pure(Pure::Select, &[condition, yes, no])
    }

    pub fn compare(&mut self, cmp: Cmp, sign: Sign, a: Operand, b: Operand) -> Operand {
        let sign = if matches!(cmp, Cmp::Eq | Cmp::Ne) {
            Sign::Unsigned
        } else {
            sign
        };
        self.pure(Pure::Compare(cmp, sign), &[a, b])
    }

    /// Extends with zeros or truncates.
    pub fn resize(&mut self, value: Operand, to: Class) -> Operand {
        self.pure(Pure::Convert(to, Sign::Unsigned), &[value])
    }

    /// A cheaper form of an operation whose operands are not all constant.
    pub(super) fn simplify(&mut self, op: Pure, args: &[Operand]) -> Option<Operand> {
        let a = args[0];
        match op {
            Pure::Select => self.simplify_select(a, args[1], args[2]),
            Pure::Convert(to, _) | Pure::Bitcast(to) if to == a.class() => Some(a),
            Pure::Neg | Pure::Not | Pure::Bitcast(_) => match self.definition(a)? {
                (inner, [value, ..]) if inner == op => Some(value),
                (Pure::Bitcast(_), [value, ..]) if op == Pure::Bitcast(value.class()) => {
                    Some(value)
                }
                _ => None,
            },
            _ if a.class().is_float() => None,
            Pure::Convert(to, _) if to.is_float() => None,
            Pure::Convert(to, sign) => self.simplify_resize(a, to, sign),
            Pure::Compare(cmp, sign) => self.simplify_compare(cmp, sign, a, args[1]),
            Pure::Add | Pure::Mul | Pure::And | Pure::Or | Pure::Xor if a.constant().is_some() => {
                Some(self.pure(op, &[args[1], a]))
            }
            _ => match args[1] {
                Operand::Const(_, constant) => self.simplify_by_constant(op, a, constant),
                b => self.simplify_binary(op, a, b),
            },
        }
    }

    fn simplify_select(&mut self, test: Operand, yes: Operand, no: Operand) -> Option<Operand> {
        if let Some(truth) = test.constant() {
            return Some(if truth != 0 { yes } else { no });
        }
        if yes == no {
            return Some(yes);
        }
        if yes.class() != Class::Pred {
            return None;
        }
        if yes == Operand::TRUE {
            return Some(self.pure(Pure::Or, &[test, no]));
        }
        let taken = self.pure(Pure::And, &[test, yes]);
        let failed = self.pure(Pure::Not, &[test]);
        let other = self.pure(Pure::And, &[failed, no]);
        Some(self.pure(Pure::Or, &[taken, other]))
    }

    fn simplify_resize(&mut self, value: Operand, to: Class, sign: Sign) -> Option<Operand> {
        let from = value.class();
        let narrows = to == Class::B32;
        if sign == Sign::Signed && (narrows || self.facts(value).max <= from.mask() >> 1) {
            return Some(self.resize(value, to));
        }
        if let Some((Pure::Convert(..), [inner, ..])) = self.definition(value)
            && inner.class() == to
            && (narrows || sign == Sign::Unsigned && self.facts(inner).max <= from.mask())
        {
            return Some(inner);
        }
        let (base, offset) = self.split_sum(value);
        let exact = || sign == Sign::Unsigned && self.facts(base).max + offset <= from.mask();
        (offset != 0 && (narrows || exact())).then(|| {
            let base = self.resize(base, to);
            self.with_constant(Pure::Add, base, offset)
        })
    }

    fn simplify_compare(&self, cmp: Cmp, sign: Sign, a: Operand, b: Operand) -> Option<Operand> {
        let truth = |holds: bool| Some(Operand::Const(Class::Pred, holds.into()));
        if a == b {
            return truth(matches!(cmp, Cmp::Eq | Cmp::Le));
        }
        let (a_max, b_max) = (self.facts(a).max, self.facts(b).max);
        if sign == Sign::Signed && a_max.max(b_max) > a.class().mask() >> 1 {
            return None;
        }
        let (a_min, b_min) = (a.constant().unwrap_or(0), b.constant().unwrap_or(0));
        match cmp {
            Cmp::Eq | Cmp::Ne if a_max < b_min || b_max < a_min => truth(cmp == Cmp::Ne),
            Cmp::Lt if a_max < b_min || a_min >= b_max => truth(a_max < b_min),
            Cmp::Le if a_max <= b_min || a_min > b_max => truth(a_max <= b_min),
            _ => None,
        }
    }

    fn simplify_by_constant(&mut self, op: Pure, a: Operand, constant: u64) -> Option<Operand> {
        let class = a.class();
        let zero = Operand::Const(class, 0);
        let max = self.facts(a).max;
        let (base, offset) = self.split_sum(a);
        let positive = |sign| sign == Sign::Unsigned || max.max(constant) <= class.mask() >> 1;
        let shift = |count: u32| Operand::Const(Class::B32, count.into());
        Some(match (op, constant) {
            (Pure::Add | Pure::Or | Pure::Xor | Pure::Shr(_), 0) => a,
            (Pure::Mul | Pure::Div(_), 1) => a,
            (Pure::Mul | Pure::And, 0) => zero,
            (Pure::Or, _) if constant == class.mask() => Operand::Const(class, constant),
            (Pure::Xor, 1) if class == Class::Pred => self.pure(Pure::Not, &[a]),
            (Pure::And, _) if constant & constant.wrapping_add(1) == 0 && max <= constant => a,
            (Pure::Sub, _) => self.with_constant(Pure::Add, a, constant.wrapping_neg()),
            (Pure::Shl, _) => self.with_constant(Pure::Mul, a, 1u64.unbounded_shl(constant as u32)),
            (Pure::Shr(sign), _) if positive(sign) && max.unbounded_shr(constant as u32) == 0 => {
                zero
            }
            (Pure::Div(sign), _) if positive(sign) && constant.is_power_of_two() => self.pure(
                Pure::Shr(Sign::Unsigned),
                &[a, shift(constant.trailing_zeros())],
            ),
            (Pure::Rem(sign), _) if positive(sign) && constant.is_power_of_two() => {
                self.with_constant(Pure::And, a, constant - 1)
            }
            (Pure::Add, _) if offset != 0 => {
                self.with_constant(Pure::Add, base, offset.wrapping_add(constant))
            }
            (Pure::Mul, _) if offset != 0 => {
                let scaled = self.with_constant(Pure::Mul, base, constant);
                self.with_constant(Pure::Add, scaled, offset.wrapping_mul(constant))
            }
            (Pure::Mul, _) => match self.definition(a)? {
                (Pure::Mul, [inner, Operand::Const(_, factor), _]) => {
                    self.with_constant(Pure::Mul, inner, factor.wrapping_mul(constant))
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    fn simplify_binary(&mut self, op: Pure, a: Operand, b: Operand) -> Option<Operand> {
        let ((a_base, a_offset), (b_base, b_offset)) = (self.split_sum(a), self.split_sum(b));
        let offset = match op {
            Pure::And | Pure::Or if a == b => return Some(a),
            Pure::Sub | Pure::Xor if a == b => return Some(Operand::Const(a.class(), 0)),
            Pure::Add => a_offset.wrapping_add(b_offset),
            Pure::Sub => a_offset.wrapping_sub(b_offset),
            _ => return None,
        };
        (a_offset != 0 || b_offset != 0).then(|| {
            let base = self.pure(op, &[a_base, b_base]);
            self.with_constant(Pure::Add, base, offset)
        })
    }
}
