//! The value of an expression in one frame. Evaluating changes nothing: assignment is the session's.

use zsim_asm::{CODE_BASE, parcel_at};
use zsim_debuginfo::Encoding;
use zsim_diag::{Context, Result, bail};

use super::{Expression, Node, parse};
use crate::inspect::{Address, Inspector, NamedValue};
use crate::value::{Number, Type, Unreadable, Value};

/// How deep members without names are searched.
const MAX_ANONYMOUS_DEPTH: u32 = 16;

impl Inspector<'_> {
    pub fn parse(&self, text: &str) -> Result<Expression> {
        Ok(Expression { text: text.to_owned(), tree: parse::expression(text, self)? })
    }

    pub fn evaluate(&self, expression: &Expression) -> Result<Value> {
        self.node(&expression.tree)
    }

    /// Parses an expression and evaluates it.
    pub fn value_of(&self, text: &str) -> Result<Value> {
        self.evaluate(&self.parse(text)?)
    }

    /// The type that a text names, or else that of its value.
    pub fn type_of(&self, text: &str) -> Result<Type> {
        match parse::type_name(text, self)? {
            Some(ty) => Ok(ty),
            None => Ok(self.value_of(text)?.ty),
        }
    }

    /// Checks that every name in an expression means something here, and that it assigns nothing.
    pub(crate) fn check_names(&self, node: &Node) -> Result<()> {
        if let Node::Name(_) | Node::Dollar(_) | Node::Assign(..) = node {
            self.node(node)?;
        }
        node.operands().iter().try_for_each(|operand| self.check_names(operand))
    }

    pub(crate) fn node(&self, node: &Node) -> Result<Value> {
        match node {
            Node::Literal(value) => Ok(value.clone()),
            Node::Name(name) => self.name(name),
            Node::Dollar(name) => self.dollar(name),
            Node::Unary(operator, operand) => self.unary(operator, &self.node(operand)?),
            Node::Binary("&&", pair) => Ok(self.truth(self.holds(&pair[0])? && self.holds(&pair[1])?)),
            Node::Binary("||", pair) => Ok(self.truth(self.holds(&pair[0])? || self.holds(&pair[1])?)),
            Node::Binary("[", pair) => self.index(&self.node(&pair[0])?, &self.node(&pair[1])?),
            Node::Binary("@", pair) => self.repeat(&self.node(&pair[0])?, self.integer(&pair[1])?),
            Node::Binary(operator, pair) => self.binary(operator, &self.node(&pair[0])?, &self.node(&pair[1])?),
            Node::Assign(..) => bail!("an assignment must be the whole of a 'set' or a 'print'; did you mean '=='?"),
            Node::Conditional(parts) => self.node(&parts[if self.holds(&parts[0])? { 1 } else { 2 }]),
            Node::Member(record, name) => self.member(&self.node(record)?, name),
            Node::Cast(ty, operand) => self.cast(ty, &self.node(operand)?),
        }
    }

    pub(crate) fn holds(&self, node: &Node) -> Result<bool> {
        Ok(self.number(&self.node(node)?)?.is_true())
    }

    pub(super) fn integer(&self, node: &Node) -> Result<i128> {
        Ok(self.number(&self.node(node)?)?.integer())
    }

    /// Where a pointer points. Any other number is taken for an address in data space 0.
    pub fn pointed_to(&self, value: &Value) -> Result<Address> {
        let value = self.decay(value)?;
        let space = value.ty.pointee().map_or(0, |(_, space)| space);
        Ok(Address { space, address: self.number(&value)?.integer() as u32 })
    }

    /// The parcel of the instruction that a byte address or a pointer to a function names.
    pub fn parcel(&self, value: &Value) -> Result<u32> {
        let program = self.state.program;
        let address = self.pointed_to(value)?.address;
        let pc = if address >= CODE_BASE { parcel_at(address) } else { address };
        if pc == 0 || !program.instructions(program.function_code(pc)).any(|(start, _)| start == pc) {
            bail!("no instruction starts at {address:#x}");
        }
        Ok(pc)
    }

    pub(super) fn truth(&self, holds: bool) -> Value {
        Value::of(Type::integer(self.model(), self.model().word_bits, true), Number::Integer(holds.into()))
    }

    pub(super) fn size_of(&self, ty: &Type) -> Result<Value> {
        let size_t = Type::integer(self.model(), self.model().pointer_bits, false);
        Ok(Value::of(size_t, Number::Integer(ty.size()?.into())))
    }

    /// An array or a function as a pointer.
    pub(crate) fn decay(&self, value: &Value) -> Result<Value> {
        match value.ty.element() {
            Some((element, _)) => self.address_of(&value.element(element, 0)),
            None if value.ty.is_function() => self.address_of(value),
            None => Ok(value.clone()),
        }
    }

    pub(super) fn address_of(&self, value: &Value) -> Result<Value> {
        match value.address() {
            _ if value.is_optimised_out() => Err(Unreadable::OptimisedOut.into()),
            _ if value.bit_field.is_some() => bail!("a bit-field has no address"),
            Some(Address { space, address }) => {
                Ok(Value::of(value.ty.pointer_to(space), Number::Integer(address.into())))
            }
            None => bail!("the value is not in memory, so it has no address"),
        }
    }

    pub(super) fn dereference(&self, pointer: &Value) -> Result<Value> {
        let pointer = self.decay(pointer)?;
        let target = match (pointer.ty.pointee(), pointer.ty.encoding()) {
            (Some((target, _)), _) if target.is_void() => {
                bail!("a 'void *' points to no type; cast it first, as in *(int *) $sp")
            }
            (Some((target, _)), _) => target,
            (None, Some(Encoding::Signed | Encoding::Unsigned | Encoding::SignedChar | Encoding::UnsignedChar)) => {
                Type::integer(self.model(), self.model().word_bits, true)
            }
            (None, _) => bail!("a value of type '{}' is not a pointer", pointer.ty),
        };
        let Address { space, address } = self.pointed_to(&pointer)?;
        Ok(Value::at(target, space, address))
    }

    fn index(&self, array: &Value, index: &Value) -> Result<Value> {
        if let (Some((element, length)), None) = (array.ty.element(), array.address()) {
            let (index, length) = (self.number(index)?.integer(), length.unwrap_or(0));
            return match u32::try_from(index) {
                Ok(index) if index < length => Ok(array.element(element, index)),
                _ => bail!("index {index} is outside the {length} elements"),
            };
        }
        if array.ty.element().is_none() && array.ty.pointee().is_none() {
            bail!("a value of type '{}' cannot be indexed", array.ty);
        }
        self.dereference(&self.binary("+", array, index)?)
    }

    fn repeat(&self, first: &Value, count: i128) -> Result<Value> {
        self.address_of(first)?;
        let length = u32::try_from(count).ok().filter(|&length| length > 0);
        let length = length.with_context(|| format!("'@' needs a positive count, not {count}"))?;
        Ok(first.part(first.ty.array_of(length), 0))
    }

    /// What `.` can name: the members of a structure, or of the one that a pointer points to, with the members of its
    /// unnamed ones.
    pub fn members(&self, value: &Value) -> Result<Vec<NamedValue>> {
        let is_indirect = value.ty.pointee().is_some() || value.ty.element().is_some();
        let record = if is_indirect { self.dereference(value)? } else { value.clone() };
        if !record.ty.is_record() {
            bail!("a value of type '{}' has no members", record.ty);
        }

        let mut found = Vec::new();
        let mut pending = vec![(record, 0)];
        while let Some((record, depth)) = pending.pop() {
            for member in record.ty.members() {
                match &member.name {
                    Some(name) => found.push(NamedValue { name: name.to_string(), value: record.member(member) }),
                    None if depth < MAX_ANONYMOUS_DEPTH => pending.push((record.member(member), depth + 1)),
                    None => {}
                }
            }
        }
        Ok(found)
    }

    fn member(&self, record: &Value, name: &str) -> Result<Value> {
        let members = self.members(record)?;
        if let Some(member) = members.iter().find(|member| member.name == name) {
            return Ok(member.value.clone());
        }
        let names: Vec<&str> = members.iter().map(|member| member.name.as_str()).collect();
        let mut hint = crate::did_you_mean(name, &names);
        if hint.is_empty() && !names.is_empty() {
            hint = format!("; it has {}", names.join(", "));
        }
        bail!("'{}' has no member '{name}'{hint}", record.ty)
    }

    fn cast(&self, ty: &Type, value: &Value) -> Result<Value> {
        if value.ty.is_record() && ty.bytes() <= value.ty.bytes() {
            Ok(value.part(ty.clone(), 0))
        } else if ty.is_scalar() {
            Ok(Value::of(ty.clone(), self.number(value)?))
        } else if value.address().is_some() {
            Ok(value.part(ty.clone(), 0))
        } else {
            bail!("cannot convert '{}' to '{ty}'", value.ty)
        }
    }

    /// The bytes that an assignment gives its left side.
    pub(crate) fn converted(&self, target: &Value, source: &Value) -> Result<Vec<u8>> {
        let is_array = |value: &Value| value.ty.element().is_some();
        let is_compound = |value: &Value| value.ty.is_record() || value.ty.encoding() == Some(Encoding::Complex);
        let (needed, given) = (target.ty.bytes(), source.ty.bytes());
        if (is_array(target) && is_array(source) && given <= needed)
            || (is_compound(target) && is_compound(source) && given == needed)
        {
            self.bytes(source)
        } else if target.ty.is_scalar() {
            target.encode(self.state.simulator, self.number(source)?)
        } else {
            bail!("cannot assign '{}' to '{}'", source.ty, target.ty)
        }
    }
}
