//! The value of an expression in one frame. Evaluating changes nothing: assignment is the session's.

use anyhow::{Result, anyhow, bail};
use zsim_asm::{CODE_BASE, parcel_at};
use zsim_isa::DataModel;
use zsim_sim::Simulator;

use super::{Expression, Remembered};
use crate::program::Program;
use crate::stack::Frame;
use crate::value::{Format, Kind, Member, Number, OptimisedOut, Place, Printer, Type, Value};

/// How deep members without names are searched.
const MAX_ANONYMOUS_DEPTH: u32 = 16;

pub struct Context<'a, 's> {
    pub program: &'a Program<'a>,
    pub simulator: &'s Simulator,
    pub frame: Frame<'a>,
    pub remembered: &'s Remembered,
}

impl<'a, 's> Context<'a, 's> {
    pub fn model(&self) -> DataModel {
        self.program.machine().model
    }

    pub fn printer(&self, format: Format) -> Printer<'a, 's> {
        Printer::new(self.program, self.simulator, format)
    }

    pub fn value_of(&self, text: &str) -> Result<Value> {
        self.evaluate(&super::parse(text, self)?)
    }

    pub fn evaluate(&self, expression: &Expression) -> Result<Value> {
        match expression {
            Expression::Literal(value) => Ok(value.clone()),
            Expression::Name(name) => self.name(name),
            Expression::Dollar(name) => self.dollar(name),
            Expression::Unary(operator, operand) => self.unary(operator, self.evaluate(operand)?),
            Expression::Binary("&&", pair) => Ok(self.truth(self.holds(&pair[0])? && self.holds(&pair[1])?)),
            Expression::Binary("||", pair) => Ok(self.truth(self.holds(&pair[0])? || self.holds(&pair[1])?)),
            Expression::Binary("[", pair) => self.index(self.evaluate(&pair[0])?, self.evaluate(&pair[1])?),
            Expression::Binary("@", pair) => self.repeat(self.evaluate(&pair[0])?, self.integer(&pair[1])?),
            Expression::Binary(operator, pair) => {
                self.binary(operator, self.evaluate(&pair[0])?, self.evaluate(&pair[1])?)
            }
            Expression::Assign(..) => {
                bail!("an assignment must be the whole of a 'set' or a 'print'; did you mean '=='?")
            }
            Expression::Conditional(parts) => self.evaluate(&parts[if self.holds(&parts[0])? { 1 } else { 2 }]),
            Expression::Member(record, name) => self.member(self.evaluate(record)?, name),
            Expression::Cast(ty, operand) => self.cast(ty, self.evaluate(operand)?),
        }
    }

    pub fn holds(&self, expression: &Expression) -> Result<bool> {
        Ok(self.number(self.evaluate(expression)?)?.is_true())
    }

    pub fn integer(&self, expression: &Expression) -> Result<i128> {
        Ok(self.number(self.evaluate(expression)?)?.integer())
    }

    pub fn number(&self, value: Value) -> Result<Number> {
        self.decay(value)?.number(self.simulator)
    }

    /// The data space and address that a value points to.
    pub fn address(&self, value: Value) -> Result<(u8, u32)> {
        let value = self.decay(value)?;
        let space = if let Kind::Pointer { space, .. } = *value.ty.kind() { space } else { 0 };
        Ok((space, value.number(self.simulator)?.integer() as u32))
    }

    /// The parcel that a byte address or a pointer to a function names.
    pub fn parcel(&self, value: Value) -> Result<u32> {
        let (_, address) = self.address(value)?;
        let pc = if address >= CODE_BASE { parcel_at(address) } else { address };
        let code = self.program.function_code(pc);
        if !self.program.instructions(code).any(|(start, _)| start == pc && pc > 0) {
            bail!("no instruction starts at {address:#x}");
        }
        Ok(pc)
    }

    pub(super) fn truth(&self, holds: bool) -> Value {
        Value::of(Type::integer(self.model(), self.model().word_bits, true), Number::Integer(holds.into()))
    }

    pub(super) fn size_of(&self, ty: &Type) -> Result<Value> {
        Ok(Value::of(Type::integer(self.model(), self.model().pointer_bits, false), Number::Integer(ty.size()?.into())))
    }

    /// An array or a function as a pointer.
    pub(super) fn decay(&self, value: Value) -> Result<Value> {
        match value.ty.kind() {
            Kind::Array { element, .. } => self.address_of(&value.part(element.clone(), 0)),
            Kind::Function { .. } => self.address_of(&value),
            _ => Ok(value),
        }
    }

    pub(super) fn address_of(&self, value: &Value) -> Result<Value> {
        match value.place {
            _ if value.is_optimised_out() => Err(OptimisedOut.into()),
            _ if value.field.is_some() => bail!("a bit-field has no address"),
            Place::Memory { space, address } => {
                Ok(Value::of(value.ty.clone().pointer(self.model(), space), Number::Integer(address.into())))
            }
            Place::Scattered(_) => bail!("the value is not in memory, so it has no address"),
        }
    }

    pub(super) fn dereference(&self, pointer: Value) -> Result<Value> {
        let pointer = self.decay(pointer)?;
        let target = match pointer.ty.kind() {
            Kind::Pointer { target, .. } if matches!(target.kind(), Kind::Void) => {
                bail!("a 'void *' points to no type; cast it first, as in *(int *) $sp")
            }
            Kind::Pointer { target, .. } => target.clone(),
            Kind::Integer { .. } => Type::integer(self.model(), self.model().word_bits, true),
            _ => bail!("a value of type '{}' is not a pointer", pointer.ty),
        };
        let (space, address) = self.address(pointer)?;
        Ok(Value::at(target, space, address))
    }

    fn index(&self, array: Value, index: Value) -> Result<Value> {
        match (array.ty.kind(), &array.place) {
            (Kind::Array { element, length }, Place::Scattered(_)) => {
                let (index, length) = (self.number(index)?.integer(), length.unwrap_or(0));
                let within = u32::try_from(index).ok().filter(|&index| index < length);
                let index = within.ok_or_else(|| anyhow!("index {index} is outside the {length} elements"))?;
                Ok(array.part(element.clone(), index.wrapping_mul(element.bytes())))
            }
            (Kind::Array { .. } | Kind::Pointer { .. }, _) => self.dereference(self.binary("+", array, index)?),
            _ => bail!("a value of type '{}' cannot be indexed", array.ty),
        }
    }

    fn repeat(&self, first: Value, count: i128) -> Result<Value> {
        self.address_of(&first)?;
        let length = u32::try_from(count).ok().filter(|&length| length > 0);
        Ok(first
            .part(first.ty.clone().array(length.ok_or_else(|| anyhow!("'@' needs a positive count, not {count}"))?), 0))
    }

    /// A structure's members, or those of the one that a pointer points to, with the members of its unnamed ones.
    pub fn members(&self, mut record: Value) -> Result<Vec<(String, Value)>> {
        if let Kind::Pointer { .. } | Kind::Array { .. } = record.ty.kind() {
            record = self.dereference(record)?;
        }
        if !matches!(record.ty.kind(), Kind::Record(_)) {
            bail!("a value of type '{}' has no members", record.ty);
        }
        let (mut found, mut pending) = (Vec::new(), vec![(record, 0)]);
        while let Some((value, depth)) = pending.pop() {
            let Kind::Record(record) = value.ty.kind() else { continue };
            for member @ Member { name, .. } in self.program.dwarf.members(record).iter() {
                match name {
                    Some(name) => found.push((name.clone(), value.member(member))),
                    None => pending.extend((depth < MAX_ANONYMOUS_DEPTH).then(|| (value.member(member), depth + 1))),
                }
            }
        }
        Ok(found)
    }

    fn member(&self, record: Value, name: &str) -> Result<Value> {
        let (ty, members) = (record.ty.clone(), self.members(record)?);
        members.iter().find(|(it, _)| it == name).map(|(_, value)| value.clone()).ok_or_else(|| {
            let names: Vec<&str> = members.iter().map(|(name, _)| name.as_str()).collect();
            let hint = Some(crate::did_you_mean(name, &names)).filter(|hint| !hint.is_empty() || names.is_empty());
            anyhow!("'{ty}' has no member '{name}'{}", hint.unwrap_or_else(|| format!("; it has {}", names.join(", "))))
        })
    }

    fn cast(&self, ty: &Type, value: Value) -> Result<Value> {
        let is_scalar = ty.integral().is_some() || matches!(ty.kind(), Kind::Float { .. });
        match (value.ty.kind(), &value.place) {
            (Kind::Record(_), _) if ty.bytes() <= value.ty.bytes() => Ok(value.part(ty.clone(), 0)),
            _ if is_scalar => Ok(Value::of(ty.clone(), self.number(value)?)),
            (_, Place::Memory { .. }) => Ok(value.part(ty.clone(), 0)),
            _ => bail!("cannot convert '{}' to '{ty}'", value.ty),
        }
    }

    /// The bytes that an assignment gives its left side.
    pub fn converted(&self, target: &Value, source: Value) -> Result<Vec<u8>> {
        match (target.ty.kind(), source.ty.kind()) {
            (Kind::Array { .. }, Kind::Array { .. }) if source.ty.bytes() <= target.ty.bytes() => {
                source.read(self.simulator)
            }
            (Kind::Record(_) | Kind::Complex { .. }, Kind::Record(_) | Kind::Complex { .. })
                if source.ty.bytes() == target.ty.bytes() =>
            {
                source.read(self.simulator)
            }
            (kind, _) if target.ty.integral().is_some() || matches!(kind, Kind::Float { .. }) => {
                target.encode(self.simulator, self.number(source)?)
            }
            _ => bail!("cannot assign '{}' to '{}'", source.ty, target.ty),
        }
    }
}
