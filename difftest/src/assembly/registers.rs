//! Follows the registers of one `asm` statement through its instructions, as IR values.
//!
//! Each step gives `None` if the statement does something that it has not told the compiler of.

use rustc_hash::FxHashMap;
use zsim_ir::interp::InterruptControl;
use zsim_ir::{AsmConstraint, Builder, Callee, InlineAssembly, Kind, Leaf, MemoryAccess, Op, Type, Value};
use zsim_isa::{File, Form, Machine, Modifiers, OperandKind, Place, Register, Term};

use super::template::{Argument, Line, Location, location};

const CARRY: Location = Location::Named(Register::CARRY);
const ENABLED: Location = Location::Named(Register::ENABLED);

pub(super) struct Registers<'a, 'f> {
    machine: &'a Machine,
    builder: &'a mut Builder<'f>,
    assembly: &'a InlineAssembly,
    inputs: &'a [Value],
    /// What each register holds. If the value is narrower than its register, the other bits are unspecified.
    values: FxHashMap<Location, Value>,
}

impl<'a, 'f> Registers<'a, 'f> {
    pub fn at_entry(
        machine: &'a Machine,
        builder: &'a mut Builder<'f>,
        assembly: &'a InlineAssembly,
        inputs: &'a [Value],
    ) -> Option<Self> {
        let mut values = FxHashMap::default();
        for (number, &value) in (assembly.outputs.len()..).zip(inputs) {
            values.insert(location(assembly, number)?, value);
        }
        Some(Registers { machine, builder, assembly, inputs, values })
    }

    /// An output that nothing has written is uninitialised, unless it is a way to read a named register.
    pub fn output(&mut self, number: usize, ty: Type) -> Option<Value> {
        let location = location(self.assembly, number)?;
        if location == Location::Operand(number) && !self.values.contains_key(&location) {
            return Some(self.builder.function.leaf(Leaf::Undefined, ty));
        }
        // Legal IR takes a whole word from a narrower register.
        let mut value = *self.values.get(&location)?;
        let held = self.builder.function.ty(value);
        if ty.is_int() && held.is_int() {
            value = self.builder.resize(value, ty, false);
        }
        self.low_bits(value, ty)
    }

    pub fn execute(&mut self, line: &Line) -> Option<()> {
        let form = self.machine.form(line.form);
        // IR has no way for a false guard to keep an access or a division from faulting.
        if line.guard.is_some() && (form.effects.access.is_some() || form.effects.divides) {
            return None;
        }
        let writes = if form.effects.is_system {
            self.control_interrupts(form, line)?
        } else if form.effects.is_computation() {
            self.compute(line)?
        } else {
            self.access(form, line)?
        };
        let guard = match line.guard {
            Some((predicate, is_negated)) => Some((self.read(predicate, Type::BOOL)?, is_negated)),
            None => None,
        };
        for (location, mut value) in writes {
            if !self.may_write(location) {
                return None;
            }
            if let Some((predicate, is_negated)) = guard {
                let old = *self.values.get(&location)?;
                let new = self.low_bits(value, self.builder.function.ty(old))?;
                let (then, otherwise) = if is_negated { (old, new) } else { (new, old) };
                value = self.builder.select(predicate, then, otherwise);
            }
            self.values.insert(location, value);
        }
        Some(())
    }

    fn may_write(&self, location: Location) -> bool {
        match location {
            Location::Operand(number) => number < self.assembly.outputs.len(),
            Location::Named(register) => {
                self.assembly.clobbers.contains(&register)
                    || self.assembly.outputs.contains(&AsmConstraint::Fixed(register))
            }
        }
    }

    fn read(&mut self, location: Location, ty: Type) -> Option<Value> {
        self.low_bits(*self.values.get(&location)?, ty)
    }

    /// The low bits of a value, under a type that is no wider.
    fn low_bits(&mut self, value: Value, to: Type) -> Option<Value> {
        let (from, model) = (self.builder.function.ty(value), self.machine.model);
        if from == to {
            return Some(value);
        }
        if model.total_bits(to) > model.total_bits(from) {
            return None;
        }
        let whole = self.builder.bitcast(value, Type::int(model.total_bits(from)));
        let low = self.builder.resize(whole, Type::int(model.total_bits(to)), false);
        Some(self.builder.bitcast(low, to))
    }

    /// The integer that fills a register.
    fn whole(&self, file: File) -> Type {
        Type::int(self.machine.bits(file))
    }

    /// Calls the form as legal IR does, with a pair as two words and the carry last. Gives what it writes.
    fn compute(&mut self, line: &Line) -> Option<Vec<(Location, Value)>> {
        let form = self.machine.form(line.form);
        let (meaning, effects) = (&form.meaning, &form.effects);
        if effects.implicit_reads.iter().chain(&effects.implicit_writes).any(|&register| register != Register::CARRY) {
            return None;
        }
        let (mut arguments, mut written, mut types) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (spec, &argument)) in form.operands.iter().zip(&line.arguments).enumerate() {
            let place = Term::Read(Place::Operand(index as u8));
            if let Some(node) = meaning.nodes.iter().find(|node| node.term == place) {
                arguments.extend(self.source(argument, spec.kind, node.ty)?);
            }
            if spec.written {
                written.extend(locations(argument));
                types.resize(written.len(), self.whole(spec.kind.file()?));
            }
        }
        if meaning.reads(Place::CARRY) {
            arguments.push(self.read(CARRY, Type::BOOL)?);
        }
        if meaning.writes(Place::CARRY) {
            written.push(CARRY);
            types.push(Type::BOOL);
        }
        let callee = Callee::Instruction(format!("{}#{}", form.mnemonic, line.form.0).into());
        Some(written.into_iter().zip(self.builder.call(callee, &arguments, &types)).collect())
    }

    /// The value of an operand that a meaning reads as `ty`, or both words of a pair.
    fn source(&mut self, argument: Argument, kind: OperandKind, ty: Type) -> Option<Vec<Value>> {
        let value = match argument {
            Argument::Pair(_) => {
                let word = self.machine.model.word();
                return locations(argument).into_iter().map(|half| self.read(half, word)).collect();
            }
            Argument::Register(location, Modifiers { absolute, negate }) => {
                let mut value = self.read(location, ty)?;
                if absolute {
                    value = self.builder.unary(Op::FAbs, value);
                }
                if negate {
                    value = self.builder.unary(Op::FNeg, value);
                }
                value
            }
            Argument::Literal(number) => self.builder.int(ty, number),
            Argument::Constant(number) => {
                let constant = self.inputs[number - self.assembly.outputs.len()];
                let from = self.builder.function.ty(constant);
                // Whether a narrower constant is extended by its sign is up to the code that prints it.
                let is_wide_enough = self.machine.model.total_bits(from) >= ty.bits();
                if !is_wide_enough && matches!(kind, OperandKind::Immediate { .. }) || from.is_float() {
                    return None;
                }
                self.builder.convert(constant, ty, false)
            }
        };
        Some(vec![value])
    }

    /// A wait, or a copy to or from `ie`. Gives what else it writes.
    fn control_interrupts(&mut self, form: &Form, line: &Line) -> Option<Vec<(Location, Value)>> {
        let callee = |control: InterruptControl| Callee::Instruction(control.name().into());
        if form.effects.waits {
            self.builder.call(callee(InterruptControl::Wait), &[], &[]);
            return Some(Vec::new());
        }
        let location_of = |place: Place| match place {
            Place::Register(register) => Some(Location::Named(register)),
            Place::Operand(position) => locations(line.arguments[usize::from(position)]).first().copied(),
            _ => None,
        };
        let ([(destination, source)], word) = (&form.meaning.results[..], self.machine.model.word()) else {
            return None;
        };
        let value = match form.meaning.node(*source).term {
            Term::Constant(number) => self.builder.int(word, number as i128),
            Term::Read(place) => match location_of(place)? {
                ENABLED => *self.builder.call(callee(InterruptControl::Read), &[], &[word]).first()?,
                location => self.read(location, word)?,
            },
            _ => return None,
        };
        Some(match location_of(*destination)? {
            ENABLED => {
                self.builder.call(callee(InterruptControl::Write), &[value], &[]);
                Vec::new()
            }
            location => vec![(location, value)],
        })
    }

    /// A load or a store, with any step. Gives what it writes.
    fn access(&mut self, form: &Form, line: &Line) -> Option<Vec<(Location, Value)>> {
        let zsim_isa::MemoryAccess { access, is_store, data, linear, .. } = form.effects.access?;
        if !self.assembly.touches_memory || access.space != 0 {
            return None;
        }
        let register_at = |position: u8| locations(line.arguments[usize::from(position)]).first().copied();
        let (linear, mut writes) = (linear?, Vec::new());
        let base = self.read(register_at(linear.base)?, Type::PTR)?;
        let mut base_plus = |position: u8| {
            let (argument, kind) = (line.arguments[usize::from(position)], form.operand(position).kind);
            let offset = *self.source(argument, kind, self.machine.model.offset())?.first()?;
            Some(self.builder.push(Kind::PtrAdd(base, offset), Type::PTR))
        };
        let address = linear.displacement.map_or(Some(base), &mut base_plus)?;
        if let Some(step) = linear.step {
            writes.push((register_at(linear.base)?, base_plus(step)?));
        }

        let (register, stored) = (self.whole(form.operand(data).kind.file()?), Type::int(access.bytes * 8));
        let data = register_at(data)?;
        let memory = MemoryAccess::aligned(self.machine.model.align_for(access.bytes));
        if !is_store {
            let value = self.builder.load(stored, address, memory);
            writes.push((data, self.builder.resize(value, register, access.signed)));
        } else {
            // A register that is narrower than its bytes fills them with its sign.
            let value = self.read(data, Type::int(register.bits().min(stored.bits())))?;
            let value = self.builder.resize(value, stored, true);
            self.builder.store(address, value, memory);
        }
        Some(writes)
    }
}

fn locations(argument: Argument) -> Vec<Location> {
    match argument {
        Argument::Register(location, _) => vec![location],
        Argument::Pair(low) => [low, low.upper_half()].map(Location::Named).into(),
        Argument::Literal(_) | Argument::Constant(_) => Vec::new(),
    }
}
