//! What must hold of a machine, whether it comes from a machine file or from an ELF file.
//!
//! Everything else may rely on it: numbers are within bounds, regions are disjoint and addressable, each
//! meaning is well typed and uses just its form's operands, and each form's `effects` sum its meaning up.

mod files;
mod slots;
mod system;

use crate::keys::{KEYS, MAX_CYCLES};
use crate::{AddressPiece, Effects, File, Form, Machine, NodeId, OperandKind, Place, Reach, Scalar, Term, Type, mask};

pub(crate) const MAX_OPERANDS: usize = 6;
const MAX_REGIONS: usize = 64;
/// What C reaches with the loads and stores of space 0.
const PLAIN_SECTIONS: [&str; 5] = [".data", ".rodata", ".bss", ".init_array", ".fini_array"];

/// A mistake, with the key that it is under.
pub(crate) struct Flaw {
    pub key: String,
    pub message: String,
}

fn require(holds: bool, key: &str, message: impl std::fmt::Display) -> Result<(), Flaw> {
    if holds { Ok(()) } else { Err(Flaw { key: key.to_owned(), message: format!("{key} {message}") }) }
}

fn within(key: &str, value: u32, least: u32, most: u32) -> Result<(), Flaw> {
    require((least..=most).contains(&value), key, format_args!("must be from {least} to {most}, not {value}"))
}

/// Whether a meaning may use this type.
pub(crate) fn is_meaning_type(ty: Type) -> bool {
    !matches!(ty.lane, Scalar::Ptr(_)) && (1..=128).contains(&ty.bits())
}

impl Machine {
    /// Checks everything but the forms and their encodings.
    pub(crate) fn check_numbers(&self) -> Result<(), Flaw> {
        let (word, pointer) = (self.model.word_bits, self.model.pointer_bits);
        require(matches!(word, 16 | 24 | 32), "word_bits", format_args!("must be 16, 24 or 32, not {word}"))?;
        require(matches!(pointer, 16 | 32), "pointer_bits", format_args!("must be 16 or 32, not {pointer}"))?;
        require(pointer <= word, "word_bits", "must be no less than pointer_bits; set pointer_bits = 16")?;
        KEYS.iter().try_for_each(|key| within(key.name, (key.get)(self), *key.bounds.start(), *key.bounds.end()))?;
        within("banks.memory_registers", self.banks.memory_registers, 2, self.banks.registers)?;
        require(!(1..4).contains(&self.registers.vector), "registers.vector", "must be 0, or from 4 to 256")?;
        for class in &self.classes {
            within(&format!("latency.{}", class.name), class.latency, 1, MAX_CYCLES)?;
            within(&format!("occupancy.{}", class.name), class.occupancy.unwrap_or(1), 1, MAX_CYCLES)?;
        }
        within("loops.depth", self.loop_depth, 0, crate::MAX_LOOP_DEPTH)?;
        self.check_files()?;
        self.check_slots()?;
        self.check_regions()?;
        self.check_system()
    }

    /// Checks the numbers that forms have of their own, once `spread_timing` has given them their latencies.
    pub(crate) fn check_timing_of_forms(&self) -> Result<(), Flaw> {
        for form in self.forms.iter().filter(|form| form.own_taken.is_some() || !form.late.is_empty()) {
            let key = |field: &str| format!("instructions.{}.{field}", form.family);
            within(&key("taken"), form.own_taken.unwrap_or(0), 0, MAX_CYCLES)?;
            for &(position, cycles) in &form.late {
                let operand = form.operands.get(usize::from(position)).filter(|it| it.kind.file().is_some());
                require(operand.is_some(), &key("late"), "must name a register operand")?;
                let (class, latency) = (&form.latency_class, form.latency);
                let too_late = format_args!("is {cycles}, and must be below latency.{class}, which is {latency}");
                require(cycles < latency, &key("late"), too_late)?;
            }
        }
        Ok(())
    }

    fn check_regions(&self) -> Result<(), Flaw> {
        require(self.regions.len() <= MAX_REGIONS, "memory", format_args!("has more than {MAX_REGIONS} regions"))?;
        let bits = self.model.pointer_bits;
        for (index, region) in self.regions.iter().enumerate() {
            let key = |field: &str| format!("memory.{}{field}", region.name);
            require(region.origin > 0, &key(".origin"), "must be above 0, which is the null address")?;
            require(region.bytes > 0, &key(".bytes"), "must be above 0")?;
            let beyond =
                format_args!("ends the region at {:#x}, beyond the reach of {bits}-bit pointers", region.end());
            require(region.end() <= 1 << bits, &key(".bytes"), beyond)?;
            within(&key(".wait_states"), region.wait_states, 0, MAX_CYCLES)?;
            let is_plain = |plain: &&str| region.claim(plain).is_some();
            let is_misplaced = region.space != 0 && PLAIN_SECTIONS.iter().any(is_plain);
            require(!is_misplaced, &key(".sections"), "takes ordinary data, which must be in space 0")?;
            for other in &self.regions[..index] {
                let apart = other.end() <= region.origin.into() || region.end() <= other.origin.into();
                let overlap = format_args!(
                    "overlaps memory.{}, which spans {:#x} to {:#x}",
                    other.name,
                    other.origin,
                    other.end()
                );
                require(other.space != region.space || apart, &key(""), overlap)?;
                let shared = region.sections.iter().find(|section| other.sections.contains(section));
                let twice = format_args!("repeats a section of memory.{}", other.name);
                require(shared.is_none(), &key(".sections"), twice)?;
            }
        }
        for section in [".stack", ".heap"] {
            let region = self.region_for(section).map(|index| &self.regions[index]);
            let usable = region.is_some_and(|region| region.space == 0 && !region.read_only);
            require(usable, "memory", format_args!("needs a writable region in space 0 for {section}"))?;
        }
        let room = self.region_for(".stack").map_or(0, |index| self.regions[index].bytes);
        within("stack_bytes", self.stack_bytes, 1, room)
    }

    /// Checks a form, and derives its effects.
    pub(crate) fn complete_form(&self, form: &mut Form) -> Result<(), String> {
        if form.operands.len() > MAX_OPERANDS {
            return Err(format!("an instruction has at most {MAX_OPERANDS} operands"));
        }
        for operand in &form.operands {
            self.check_operand(operand.kind)?;
        }
        let count = |is_counted: fn(OperandKind) -> bool| form.operands.iter().filter(|it| is_counted(it.kind)).count();
        if count(|kind| matches!(kind, OperandKind::Immediate { .. })) > 1 {
            return Err("an instruction has at most one immediate".to_owned());
        }
        if count(|kind| kind == OperandKind::Target) > 1 {
            return Err("an instruction has at most one label".to_owned());
        }
        for (operand, position) in form.operands.iter().zip(0..) {
            if let Some(File::Further(number)) = operand.kind.file() {
                form.file_names.push((position, self.files[usize::from(number)].name.clone()));
            }
        }
        self.check_types(form)?;
        check_use_of_operands(form)?;
        form.effects = Effects::of(self, form)?;
        check_address_syntax(form)
    }

    fn check_operand(&self, kind: OperandKind) -> Result<(), String> {
        let problem = match kind {
            OperandKind::Register(spec) if spec.file == File::Carry || self.count(spec.file) == 0 => {
                "the machine has no such registers"
            }
            OperandKind::Register(spec) if spec.file != File::General && (spec.pair || spec.reach != Reach::Any) => {
                "only general registers form pairs and banks"
            }
            OperandKind::Register(spec)
                if spec.modifiers.is_some_and(|ty| {
                    spec.file != File::Vector || !is_meaning_type(ty) || !ty.lane_type().is_float()
                }) =>
            {
                "only floats take sign modifiers"
            }
            OperandKind::Immediate { bits } if !(1..=64).contains(&bits) => "an immediate has from 1 to 64 bits",
            OperandKind::Number { limit } if !(1..=1 << 16).contains(&limit) => "a range ends at 65535 or below",
            _ => return Ok(()),
        };
        Err(problem.to_owned())
    }

    /// Whether a place of a form can hold a value of a type. Its address must come before the node at `position`.
    fn holds(&self, form: &Form, place: Place, ty: Type, position: usize) -> bool {
        match place {
            Place::Operand(index) => match form.operands.get(usize::from(index)).map(|operand| operand.kind) {
                Some(OperandKind::Register(spec)) if spec.file == File::Vector => true,
                Some(OperandKind::Register(spec)) => ty == Type::int(self.bits(spec.file) << u32::from(spec.pair)),
                Some(OperandKind::Immediate { bits }) => ty == Type::int(bits),
                Some(OperandKind::Number { .. }) => ty.is_int(),
                Some(OperandKind::Target) => ty == self.model.offset(),
                None => false,
            },
            Place::Register(register) => self.has_register(register) && ty == Type::int(self.bits(register.file)),
            Place::Memory { address, .. } => {
                address.index() < position && form.meaning.node(address).ty == self.model.offset()
            }
            Place::Pc => ty == self.model.offset(),
            Place::Bank => ty == Type::I32,
            Place::ExitStatus => ty == Type::I8,
            Place::Loop => self.loop_depth > 0 && ty == self.model.word(),
            Place::Context => self.interrupts.is_some() && ty == self.model.word(),
            Place::Sleep => self.interrupts.is_some() && ty == Type::BOOL,
        }
    }

    fn check_types(&self, form: &Form) -> Result<(), String> {
        let meaning = &form.meaning;
        for (position, node) in meaning.nodes.iter().enumerate() {
            let are_earlier = |ids: &[NodeId]| ids.iter().all(|id| id.index() < position);
            let type_of = |id: NodeId| meaning.node(id).ty;
            let is_well_typed = is_meaning_type(node.ty)
                && match node.term {
                    Term::Read(Place::Bank | Place::ExitStatus | Place::Loop | Place::Context | Place::Sleep) => false,
                    Term::Read(place) => self.holds(form, place, node.ty, position),
                    Term::Constant(value) => value <= mask(node.ty.bits()),
                    Term::Apply(op, arguments) => {
                        are_earlier(&arguments) && op.accepts(node.ty, &arguments.map(type_of)[..op.arity()])
                    }
                    Term::HostCall { number, arguments } => {
                        are_earlier(&[number]) && are_earlier(&arguments) && node.ty == self.model.word()
                    }
                };
            if !is_well_typed {
                return Err(format!("the meaning cannot use the type {} there", node.ty));
            }
        }

        for &(place, id) in &meaning.results {
            let value = meaning.nodes.get(id.index());
            let fits = value.is_some_and(|node| self.holds(form, place, node.ty, meaning.nodes.len()));
            if !fits || matches!(place, Place::Operand(index) if form.operand(index).kind.file().is_none()) {
                return Err("only registers and the carry can be assigned".to_owned());
            }
        }
        Ok(())
    }
}

fn check_use_of_operands(form: &Form) -> Result<(), String> {
    for (operand, position) in form.operands.iter().zip(0..) {
        let place = Place::Operand(position);
        let (read, written) = (form.meaning.reads(place), form.meaning.writes(place));
        if !(read || written) || (read, written) != (operand.read, operand.written) {
            return Err(format!("the meaning does not use the operand '{}'", operand.name));
        }
        if read && operand.kind.file() == Some(File::Predicate) {
            return Err(format!("'{}' is a predicate, and only guards read those", operand.name));
        }
    }
    Ok(())
}

/// An access, and nothing else, has its data first and then an address that shows each other operand once.
fn check_address_syntax(form: &Form) -> Result<(), String> {
    let is_right = match (&form.address, form.effects.access) {
        (None, None) => true,
        (Some(syntax), Some(access)) => {
            let shown = syntax.pieces.iter().filter_map(|piece| match piece {
                AddressPiece::Operand(position) => Some(usize::from(*position)),
                AddressPiece::Text(_) => None,
            });
            let mut shown: smallvec::SmallVec<[usize; MAX_OPERANDS]> = shown.collect();
            shown.sort_unstable();
            access.data == 0 && shown.into_iter().eq(1..form.operands.len())
        }
        _ => false,
    };
    if is_right { Ok(()) } else { Err("the syntax of an address does not suit its instruction".to_owned()) }
}
