//! Reads the modifiers and operands of one statement.

use super::allocate::{Allocator, Role};
use crate::error::Space;
use crate::program::{Address, Preset};
use crate::registers::{Condition, Reg};
use crate::syntax::{Entry, Kind, Operand, Statement, Symbol, Type};

/// The error is the reason why a statement is refused.
pub type Decoded<T> = Result<T, String>;

/// A statement from which modifiers and operands are taken until none is left.
pub struct Decoder<'d, 'a> {
    entry: &'a Entry<'a>,
    allocator: &'d mut Allocator<'a>,
    scope: usize,
    pub name: &'a str,
    modifiers: Vec<&'a str>,
    operands: &'a [Operand<'a>],
}

impl<'d, 'a> Decoder<'d, 'a> {
    pub fn new(
        entry: &'a Entry<'a>,
        allocator: &'d mut Allocator<'a>,
        statement: &'a Statement<'a>,
    ) -> Self {
        let mut parts = statement.opcode.split('.');
        let name = parts.next().unwrap_or_default();
        let (scope, operands) = (statement.scope, &statement.operands[..]);
        Self {
            entry,
            allocator,
            scope,
            name,
            modifiers: parts.collect(),
            operands,
        }
    }

    /// Refuses whatever has not been taken, so that nothing is silently ignored.
    pub fn finish(self) -> Decoded<()> {
        match self.modifiers.first() {
            Some(modifier) => Err(format!("unsupported modifier `.{modifier}`")),
            None if self.operands.is_empty() => Ok(()),
            None => Err("too many operands".into()),
        }
    }

    pub fn require_sm(&self, sm: u32) -> Decoded<()> {
        if self.entry.header.target.sm < sm {
            return Err(format!("needs `.target sm_{sm}` or later"));
        }
        Ok(())
    }

    pub fn require_sm_90a(&self) -> Decoded<()> {
        let target = self.entry.header.target;
        if (target.sm, target.exclusive) != (90, true) {
            return Err("needs `.target sm_90a`".into());
        }
        Ok(())
    }

    /// Takes the first modifier that `parse` accepts.
    pub fn modifier<T>(&mut self, parse: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let index = self
            .modifiers
            .iter()
            .position(|modifier| parse(modifier).is_some())?;
        parse(self.modifiers.remove(index))
    }

    pub fn one_of(&mut self, names: &[&str]) -> Option<&'a str> {
        self.modifier(|modifier| names.contains(&modifier).then_some(modifier))
    }

    pub fn required(&mut self, names: &[&str]) -> Decoded<&'a str> {
        self.one_of(names)
            .ok_or_else(|| format!("expected one of `.{}`", names.join("`, `.")))
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.one_of(&[name]).is_some()
    }

    /// Takes the first type modifier.
    pub fn ty(&mut self) -> Decoded<Type> {
        self.modifier(Type::named)
            .ok_or_else(|| "missing or unsupported type".into())
    }

    pub fn has_modifier(&self, name: &str) -> bool {
        self.modifiers.contains(&name)
    }

    pub fn has_float_type(&self) -> bool {
        self.modifiers
            .iter()
            .filter_map(|modifier| Type::named(modifier))
            .any(Type::is_float)
    }

    pub fn remaining_operands(&self) -> &'a [Operand<'a>] {
        self.operands
    }

    pub fn operand(&mut self) -> Decoded<&'a Operand<'a>> {
        self.operands
            .split_off_first()
            .ok_or_else(|| "too few operands".into())
    }

    /// Takes an operand of `count` elements, which need no braces if there is only one.
    pub fn vector(&mut self, count: usize) -> Decoded<&'a [Operand<'a>]> {
        let elements = match self.operand()? {
            Operand::Vector(elements) => elements,
            scalar => std::slice::from_ref(scalar),
        };
        if elements.len() != count {
            return Err(format!(
                "expected {count} elements, found {}",
                elements.len()
            ));
        }
        Ok(elements)
    }

    pub fn dest(&mut self, ty: Type) -> Decoded<Reg> {
        let operand = self.operand()?;
        self.resolve(operand, ty, Role::Write)
    }

    pub fn source(&mut self, ty: Type) -> Decoded<Reg> {
        let operand = self.operand()?;
        self.resolve(operand, ty, Role::Read)
    }

    /// Takes `d` or `d|p`.
    pub fn dest_and_predicate(&mut self, ty: Type) -> Decoded<(Reg, Option<Reg>)> {
        match self.operand()? {
            Operand::Pair(pair) => Ok((
                self.resolve(&pair[0], ty, Role::Write)?,
                Some(self.resolve(&pair[1], Type::PRED, Role::Write)?),
            )),
            operand => Ok((self.resolve(operand, ty, Role::Write)?, None)),
        }
    }

    pub fn registers(&mut self, count: usize, ty: Type, role: Role) -> Decoded<Vec<Reg>> {
        self.vector(count)?
            .iter()
            .map(|element| self.resolve(element, ty, role))
            .collect()
    }

    /// Takes a vector whose registers are both read and written.
    pub fn updated_registers(&mut self, count: usize, ty: Type) -> Decoded<Vec<Reg>> {
        let elements = self.vector(count)?;
        let update = |element| {
            self.resolve(element, ty, Role::Read)?;
            self.resolve(element, ty, Role::Write)
        };
        elements.iter().map(update).collect()
    }

    pub fn condition(&mut self) -> Decoded<Condition> {
        let operand = self.operand()?;
        self.resolve_condition(operand)
    }

    pub fn immediate(&mut self) -> Decoded<u64> {
        match self.operand()? {
            Operand::Integer(value) => Ok(*value),
            _ => Err("expected an integer".into()),
        }
    }

    pub fn label(&mut self) -> Decoded<usize> {
        if let Operand::Name(name) = self.operand()?
            && let Symbol::Label { statement } = self.symbol(name)?
        {
            return Ok(statement);
        }
        Err("expected a label".into())
    }

    pub fn address(&mut self, space: Space) -> Decoded<Address> {
        let &Operand::Address { base, offset } = self.operand()? else {
            return Err("expected an address".into());
        };
        let base = match base {
            None => self.constant(0, Type::B64),
            Some(name) if space == Space::Global => self.named(name, Type::B64, Role::Read)?,
            Some(name) => self.named(name, self.widened(name, Type::B32), Role::Read)?,
        };
        Ok(Address {
            space,
            in_cluster: false,
            base,
            offset,
        })
    }

    /// Takes `[map, {x, y, z}]`.
    pub fn tile(&mut self) -> Decoded<(Reg, [Reg; 3])> {
        if let Operand::Tile { map, coordinates } = self.operand()?
            && let [x, y, z] = &coordinates[..]
        {
            let map = self.named(map, Type::B64, Role::Read)?;
            let [x, y, z] = [x, y, z].map(|operand| self.resolve(operand, Type::S32, Role::Read));
            return Ok((map, [x?, y?, z?]));
        }
        Err("expected a tensor map and three coordinates".into())
    }

    /// Takes the address of `bytes` bytes among the parameters.
    pub fn param_offset(&mut self, bytes: u32) -> Decoded<usize> {
        if let &Operand::Address {
            base: Some(name),
            offset,
        } = self.operand()?
            && let Symbol::Param { offset: start } = self.symbol(name)?
        {
            let first = i128::from(start) + i128::from(offset as i64);
            let last_first = i128::from(self.entry.header.param_bytes) - i128::from(bytes);
            if !(0..=last_first).contains(&first) || first % i128::from(bytes) != 0 {
                return Err("the access is misaligned, or outside the parameters".into());
            }
            return Ok(first as usize);
        }
        Err("a parameter must be addressed by name".into())
    }

    pub fn constant(&mut self, value: u64, ty: Type) -> Reg {
        self.allocator
            .preset(Preset::Constant(ty.extend(value)), ty.bits)
    }

    /// A register whose value nothing reads.
    pub fn sink(&self, ty: Type) -> Reg {
        self.allocator.sink(ty.bits)
    }

    pub fn is_predicate(&self, operand: &Operand<'a>) -> bool {
        match operand {
            Operand::Name(name) => self.declared_bits(name) == Some(1),
            _ => matches!(operand, Operand::Negated(_)),
        }
    }

    pub fn resolve_condition(&mut self, operand: &Operand<'a>) -> Decoded<Condition> {
        let (reg, negated) = match operand {
            Operand::Negated(name) => (self.named(name, Type::PRED, Role::Read)?, true),
            _ => (self.resolve(operand, Type::PRED, Role::Read)?, false),
        };
        Ok(Condition { reg, negated })
    }

    /// Like [`Self::resolve`], but allows the wider registers that `ld`, `st` and `cvt` do.
    pub fn resolve_wider(&mut self, operand: &Operand<'a>, ty: Type, role: Role) -> Decoded<Reg> {
        match operand {
            Operand::Name(name) => self.named(name, self.widened(name, ty), role),
            _ => self.resolve(operand, ty, role),
        }
    }

    pub fn resolve(&mut self, operand: &Operand<'a>, ty: Type, role: Role) -> Decoded<Reg> {
        let value = match (operand, role) {
            (Operand::Name(name), _) => return self.named(name, ty, role),
            (Operand::Sink, Role::Write) => return Ok(self.sink(ty)),
            (_, Role::Write) => return Err("a destination must be a register".into()),
            (&Operand::Integer(value), _) if ty.kind == Kind::Predicate => (value != 0).into(),
            (&Operand::Integer(value), _) if !ty.is_float() => value,
            (&Operand::Single(bits), _) if ty.bits == 32 => bits.into(),
            (&Operand::Single(bits), _) if ty == Type::F64 => {
                f64::from(f32::from_bits(bits)).to_bits()
            }
            (&Operand::Double(bits), _) if ty.bits == 64 => bits,
            (&Operand::Double(bits), _) if ty == Type::F32 => {
                (f64::from_bits(bits) as f32).to_bits().into()
            }
            _ => return Err("an operand does not suit the instruction's type".into()),
        };
        Ok(self.constant(value, ty))
    }

    fn symbol(&self, name: &str) -> Decoded<Symbol> {
        self.entry
            .lookup(self.scope, name)
            .ok_or_else(|| format!("unknown name `{name}`"))
    }

    fn declared_bits(&self, name: &str) -> Option<u32> {
        match self.entry.lookup(self.scope, name)? {
            Symbol::Register { ty, .. } => Some(ty.bits),
            _ => None,
        }
    }

    fn widened(&self, name: &str, ty: Type) -> Type {
        Type::new(ty.kind, ty.bits.max(self.declared_bits(name).unwrap_or(0)))
    }

    fn named(&mut self, name: &'a str, ty: Type, role: Role) -> Decoded<Reg> {
        if let (Some(preset), Role::Read) = (special_register(name), role) {
            return Ok(self.allocator.preset(preset, ty.bits));
        }
        match (self.symbol(name)?, role) {
            (
                Symbol::Register {
                    scope,
                    ty: declared,
                },
                _,
            ) if declared.bits == ty.bits => {
                Ok(self.allocator.register((scope, name), ty.bits, role))
            }
            (Symbol::Array { address } | Symbol::Param { offset: address }, Role::Read) => {
                Ok(self.constant(address.into(), ty))
            }
            _ => Err(format!("`{name}` is not a {}-bit register", ty.bits)),
        }
    }
}

fn special_register(name: &str) -> Option<Preset> {
    let Some((name, axis)) = name.split_once('.') else {
        return match name {
            "%laneid" => Some(Preset::LaneIndex),
            "%warpid" => Some(Preset::WarpIndex),
            "%dynamic_smem_size" => Some(Preset::SharedBytes),
            "%cluster_ctarank" => Some(Preset::Rank),
            "%cluster_nctarank" => Some(Preset::RankCount),
            _ => None,
        };
    };
    let along = match name {
        "%tid" => Preset::ThreadIndex,
        "%ntid" => Preset::BlockSize,
        "%ctaid" => Preset::BlockIndex,
        "%nctaid" => Preset::GridSize,
        "%clusterid" => Preset::ClusterIndex,
        "%nclusterid" => Preset::ClusterCount,
        "%cluster_ctaid" => Preset::IndexInCluster,
        "%cluster_nctaid" => Preset::ClusterSize,
        _ => return None,
    };
    ["x", "y", "z"]
        .iter()
        .position(|&name| name == axis)
        .map(along)
}

/// The refusal of a type that an instruction does not have, or the simulator does not cover.
pub fn unsupported_type<T>() -> Decoded<T> {
    Err("unsupported type".into())
}
