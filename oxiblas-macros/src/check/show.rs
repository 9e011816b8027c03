//! Types in messages.

use quote::ToTokens;
use syn::{Error, Result};

use super::Checker;
use super::infer::Unknown;
use crate::diagnostic::error;
use crate::types::{Head, Ty};

impl Checker<'_, '_> {
    /// `ty` as the user would write it.
    pub fn show(&self, ty: &Ty) -> String {
        let list = |types: &[Ty]| {
            types
                .iter()
                .map(|ty| self.show(ty))
                .collect::<Vec<_>>()
                .join(", ")
        };
        match self.table.shallow(ty) {
            Ty::Scalar(scalar) => scalar.name().into(),
            Ty::Const(value) => value.to_string(),
            Ty::Var(_) => match self.table.unknown(ty) {
                Some(Unknown::Integer) => "{integer}".into(),
                Some(Unknown::Float) => "{float}".into(),
                _ => "_".into(),
            },
            Ty::Compound(head, parts) => match head {
                Head::Tuple if parts.len() == 1 => format!("({},)", list(&parts)),
                Head::Tuple => format!("({})", list(&parts)),
                Head::Array => format!("[{}; {}]", self.show(&parts[0]), self.show(&parts[1])),
                Head::Slice => format!("[{}]", list(&parts)),
                Head::Ref { mutable } => {
                    format!("&{}{}", if mutable { "mut " } else { "" }, list(&parts))
                }
                Head::Ptr { mutable } => format!(
                    "*{} {}",
                    if mutable { "mut" } else { "const" },
                    list(&parts)
                ),
                Head::Adt(_) if let Some(alias) = self.alias_of(ty) => alias,
                Head::Adt(id) if parts.is_empty() => self.program.adts[id].name.to_string(),
                Head::Adt(id) => format!("{}<{}>", self.program.adts[id].name, list(&parts)),
                Head::Fn => {
                    let (params, result) = parts.split_at(parts.len() - 1);
                    format!("Fn({}) -> {}", list(params), list(result))
                }
            },
        }
    }

    /// The library's name for a struct whose const arguments would mean nothing to the user.
    fn alias_of(&self, ty: &Ty) -> Option<String> {
        let ty = self.table.deep(ty);
        let Head::Adt(id) = ty.head()? else {
            return None;
        };
        let adt = &self.program.adts[id];
        let module = self.program.sources[adt.module].name.as_str();
        Some(match (module, adt.name.to_string().as_str(), ty.parts()) {
            ("half", "Half", [Ty::Const(fraction)]) => {
                if *fraction == 10 { "f16" } else { "bf16" }.into()
            }
            ("view", "View", [element, Ty::Const(matrix), Ty::Const(mutable)]) => {
                let (kind, access) = (
                    ["Vector", "Matrix"][*matrix as usize],
                    ["Ref", "Mut"][*mutable as usize],
                );
                format!("{kind}{access}<{}>", self.show(element))
            }
            _ => return None,
        })
    }

    /// Makes `found` the type `expected`, or says why the code at `tokens` is wrong.
    pub(super) fn expect(
        &mut self,
        expected: &Ty,
        found: &Ty,
        tokens: &dyn ToTokens,
    ) -> Result<()> {
        match self.table.unify(expected, found) {
            true => Ok(()),
            false => Err(self.mismatch(expected, found, tokens)),
        }
    }

    pub(super) fn mismatch(&self, expected: &Ty, found: &Ty, tokens: &dyn ToTokens) -> Error {
        let (wanted, got) = (self.show(expected), self.show(found));
        error!(
            tokens,
            "expected `{wanted}`, found `{got}`{}",
            self.conversion_hint(expected, found)
        )
    }

    pub(super) fn conversion_hint(&self, expected: &Ty, found: &Ty) -> String {
        let table = &self.table;
        let is_complex = |ty| self.show(ty).starts_with("Complex<");
        let is_reference = |ty| matches!(table.shallow(ty).head(), Some(Head::Ref { .. }));
        if table.is_float(expected) && table.unknown(found) == Some(Unknown::Integer) {
            "; write the number with a decimal point, or convert it with `as`".into()
        } else if table.is_number(expected)
            && table.is_number(found)
            && table.unknown(expected).is_none()
        {
            format!("; convert it with `as {}`", self.show(expected))
        } else if is_complex(expected) && is_complex(found) {
            "; change its precision with `.cast()`".into()
        } else if is_complex(expected) && table.is_number(found) {
            "; write `Complex::new(re, 0.0)`".into()
        } else if table.is_number(expected) && is_complex(found) {
            "; take `.re`, `.im` or `.norm()`".into()
        } else if table.is_bool(expected) && table.is_number(found) {
            "; compare it with zero".into()
        } else if is_reference(expected) != is_reference(found) {
            let fix = if is_reference(expected) {
                "borrow it with `&`"
            } else {
                "read it with `*`"
            };
            format!("; {fix}")
        } else {
            String::new()
        }
    }
}
