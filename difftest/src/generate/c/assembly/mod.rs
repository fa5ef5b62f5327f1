//! Makes `asm` statements from the machine's own forms, with operands of every class and in every role.
//!
//! The reference run takes their results from the forms' meanings: see `crate::assembly`.

mod template;

use std::rc::Rc;

use template::{Slot, Template, is_computation, reads_carry};
use zsim_isa::{AddressPiece, File, Form, MemoryAccess, Reach};

use super::Generator;
use super::place::{Purpose, Variable};
use super::types::{Rank, Type};

/// How often an instruction is chosen for having an operand in each file.
const FILES: [(u32, File); 6] = [
    (12, File::General),
    (3, File::Index),
    (2, File::Modify),
    (3, File::Predicate),
    (5, File::Vector),
    (1, File::Link),
];

/// The parts of a statement that follow its template, and what must come before and after it.
#[derive(Default)]
struct Operands {
    outputs: Vec<String>,
    inputs: Vec<String>,
    clobbers: Vec<String>,
    /// Declared last, so that no other work comes between them and the statement.
    register_variables: Vec<String>,
    /// The variables that inputs are taken from. A later input may take the same one.
    sources: Vec<Variable>,
    /// What has a new value afterwards.
    results: Vec<(String, Type)>,
    /// Whether an older variable is an output. Two could be one object.
    writes_in_place: bool,
}

fn constraint_letter(slot: &Slot) -> char {
    match (slot.file, slot.reach) {
        (File::General, Reach::Any) => 'R',
        (File::General, Reach::Memory) => 'l',
        (File::Index, _) => 'a',
        (File::Modify, _) => 'k',
        (File::Predicate, _) => 'c',
        (File::Vector, _) => 'v',
        _ => 'r',
    }
}

impl Generator<'_> {
    /// The type that fills a vector register.
    pub fn register_vector(&self) -> Type {
        Type::Vector(Rc::new(Type::Integer(self.int.with(Rank::Long, false))), 4)
    }

    pub fn assembly(&mut self) -> Option<()> {
        self.block("", "}", |this| {
            let (mut template, mut operands) = (Template::default(), Operands::default());
            let count = this.dice.between(1..=5);
            let access_at = this.dice.between(0..=3 * count);
            for position in 0..count {
                if position == access_at {
                    this.memory_instruction(&mut template, &mut operands);
                } else if let Some(form) = this.computation(template.sets_carry) {
                    template.add(this.machine, this.dice, form, None);
                }
            }
            for _ in 0..this.dice.pick(&[0, 0, 1, 4]) {
                let file = this.dice.weighted(&FILES);
                template.clobber_idle(this.machine, this.dice, file);
            }
            if !template.lines.is_empty() {
                this.assembly_statement(&template, operands);
            }
        });
        Some(())
    }

    fn assembly_statement(&mut self, template: &Template, mut operands: Operands) {
        for (number, slot) in template.slots.iter().enumerate() {
            self.bind_slot(&format!("[s{number}]"), slot, &mut operands);
        }
        for (number, &value) in template.constants.iter().enumerate() {
            let letter = self.dice.pick(&['i', 'n']);
            operands.inputs.push(format!("[c{number}] \"{letter}\"({})", self.int.literal(value)));
        }
        if operands.outputs.is_empty() && operands.inputs.is_empty() {
            // A statement with no operands is not interpreted.
            operands.inputs.push("\"i\"(0)".to_owned());
        }
        if template.sets_carry {
            operands.clobbers.push("\"cc\"".to_owned());
        }
        operands.register_variables.iter().for_each(|declaration| self.line(declaration));
        let qualifier = if self.dice.percent(30) { " volatile" } else { "" };
        self.line(&format!("__asm__{qualifier}("));
        self.indented(|this| {
            template.lines.iter().for_each(|line| this.line(&format!("\"{line}\\n\"")));
            this.line(&format!(": {}", operands.outputs.join(", ")));
            this.line(&format!(": {}", operands.inputs.join(", ")));
            this.line(&format!(": {});", operands.clobbers.join(", ")));
        });

        for (text, ty) in &operands.results {
            if self.dice.percent(85) {
                self.observe_every_lane(text, ty);
            }
        }
        // An input that lives on must have come through unharmed.
        for source in &operands.sources {
            if self.dice.percent(30) {
                self.observe(&source.name, &source.ty);
            }
        }
    }

    /// Declares what a slot needs in C, and lists it as operands or as a clobber.
    fn bind_slot(&mut self, label: &str, slot: &Slot, operands: &mut Operands) {
        let may_be_variable = slot.output.is_some() && !matches!(slot.file, File::Link | File::Predicate);
        let is_scratch = slot.input.is_none() && (!may_be_variable || self.dice.percent(60));
        if let (Some(register), true) = (slot.named, is_scratch) {
            return operands.clobbers.push(format!("\"{register}\""));
        }
        let Some(held) = slot.input.or(slot.output) else { return };
        let letter = constraint_letter(slot);
        let early = self.dice.pick(&["", "&"]);

        if slot.named.is_none() && slot.output.is_some() && slot.file != File::Vector && self.dice.percent(25) {
            let word_bits = self.int.bits();
            let fits = |ty: &Type| matches!(ty, Type::Integer(ty) if ty.rank != Rank::Bool && ty.bits() <= word_bits);
            if let Some(place) = self.place(Purpose::Write, 0, &fits).filter(|_| !operands.writes_in_place) {
                let role = if slot.input.is_some() { '+' } else { '=' };
                operands.outputs.push(format!("{label} \"{role}{early}{letter}\"({})", place.text));
                operands.writes_in_place = true;
                return operands.results.push((place.text, place.ty));
            }
        }

        let source = slot.input.map(|_| self.assembly_source(slot.file, held, &mut operands.sources));
        let ty = source.as_ref().map_or_else(|| self.operand_type(slot.file, held), |source| source.ty.clone());
        let name = self.name("v");
        let initialiser = source.as_ref().map_or(String::new(), |source| format!(" = {}", source.name));
        if let Some(register) = slot.named {
            let declaration = format!("register {} __asm__(\"{register}\"){initialiser};", ty.declare(&name));
            operands.register_variables.push(declaration);
        }
        if slot.output.is_none() {
            let variable = source.filter(|_| slot.named.is_none()).map_or(name, |source| source.name);
            return operands.inputs.push(format!("{label} \"{letter}\"({variable})"));
        }

        let tied = source.as_ref().filter(|_| slot.named.is_none() && self.dice.percent(35));
        if slot.named.is_none() {
            self.line(&format!("{}{};", ty.declare(&name), if tied.is_some() { "" } else { &initialiser }));
        }
        let role = if source.is_some() && tied.is_none() { '+' } else { '=' };
        operands.outputs.push(format!("{label} \"{role}{early}{letter}\"({name})"));
        operands.inputs.extend(tied.map(|source| format!("\"{label}\"({})", source.name)));
        operands.results.push((name, ty));
    }

    /// A C type for a register that an instruction takes to hold `held`.
    fn operand_type(&mut self, file: File, held: zsim_isa::Type) -> Type {
        if file == File::Vector {
            return match held {
                zsim_isa::Type::F32 if self.has_floats => Type::Float,
                zsim_isa::Type::F64 if self.has_floats => Type::Double,
                _ if held.bits() == 32 => Type::Integer(self.int.with(Rank::Long, false)),
                _ => self.register_vector(),
            };
        }
        let ty = self.integer_type();
        let fits = ty.rank != Rank::Bool && ty.bits() <= self.int.bits();
        Type::Integer(if fits && self.dice.percent(40) { ty } else { self.int.with(Rank::Int, ty.signed) })
    }

    /// A variable that holds an input. Equal inputs tempt the compiler to give them one register.
    fn assembly_source(&mut self, file: File, held: zsim_isa::Type, sources: &mut Vec<Variable>) -> Variable {
        let ty = self.operand_type(file, held);
        let word_bits = self.int.bits();
        let is_word = |ty: &Type| matches!(ty, Type::Integer(ty) if ty.bits() <= word_bits);
        let suits = |source: &&Variable| source.ty == ty || file != File::Vector && is_word(&source.ty);
        if let Some(source) = self.dice.pick_any(sources.iter().filter(suits)).filter(|_| self.dice.percent(50)) {
            return source.clone();
        }
        let depth = self.dice.between(0..=1);
        let source = self.declare(ty, depth);
        sources.push(source.clone());
        source
    }

    fn observe_every_lane(&mut self, text: &str, ty: &Type) {
        match ty {
            Type::Vector(element, lanes) => {
                (0..*lanes).for_each(|lane| self.observe(&format!("{text}[{lane}]"), element));
            }
            _ => self.observe(text, ty),
        }
    }

    /// A load or a store of an array's element, as an operand in memory or through a pointer that it steps.
    fn memory_instruction(&mut self, template: &mut Template, operands: &mut Operands) -> Option<()> {
        let (machine, is_pure) = (self.machine, self.is_pure);
        let suits = |form: &&Form| {
            let Some(MemoryAccess { access, is_store, linear: Some(linear), .. }) = form.effects.access else {
                return false;
            };
            let is_modify = |position: u8| form.operand(position).kind.file() == Some(File::Modify);
            let only_steps =
                linear.step.is_none_or(is_modify) && linear.displacement.is_none_or(|it| Some(it) == linear.step);
            let has_index_base = form.operand(linear.base).kind.file() == Some(File::Index);
            only_steps
                && has_index_base
                && template::has_usual_files(form)
                && access.space == 0
                && access.bytes <= 8
                && !(is_store && is_pure)
        };
        let form = self.dice.pick_any(machine.forms.iter().filter(suits))?;
        let MemoryAccess { access, is_store, linear, .. } = form.effects.access?;
        let is_element =
            |ty: &Type| matches!(ty, Type::Integer(integer) if integer.takes_any_bytes()) && ty.bytes() == access.bytes;
        let (array, element, length) = self.elements(Purpose::Address, 2, &is_element)?;
        let step = linear?.step;
        let steps = step.is_some();
        let spell = |piece: &AddressPiece| match *piece {
            AddressPiece::Text(ref text) => text.clone(),
            AddressPiece::Operand(position) if Some(position) == step => "%[step]".to_owned(),
            AddressPiece::Operand(_) => "%[cursor]".to_owned(),
        };
        let address =
            if steps { form.address.as_ref()?.pieces.iter().map(spell).collect() } else { "%[cell]".to_owned() };

        let mut extended = template.clone();
        extended.reserved.extend(form.operands[1..].iter().filter_map(|operand| operand.kind.file()));
        extended.add(machine, self.dice, form, Some(&address))?;
        *template = extended;

        let (base, index) = (self.name("p"), self.index(length, 1));
        self.line(&format!("{} = {array};", element.declare(&format!("*{base}"))));
        if steps {
            let (cursor, start) = (self.name("p"), self.dice.between(0..=length - 1));
            self.line(&format!("{} = {base} + {start};", element.declare(&format!("*{cursor}"))));
            operands.outputs.push(format!("[cursor] \"+a\"({cursor})"));
            operands.inputs.push(format!("[step] \"k\"((int)(({index} - {start}u) * {}))", access.bytes));
            operands.clobbers.push("\"memory\"".to_owned());
            operands.results.push((format!("({cursor} - {base})"), Type::Integer(self.int)));
            operands.results.push((format!("(*{cursor})"), element));
        } else if is_store {
            operands.outputs.push(format!("[cell] \"=m\"({base}[{index}])"));
            operands.results.push((format!("{base}[{index}]"), element));
        } else {
            operands.inputs.push(format!("[cell] \"m\"({base}[{index}])"));
        }
        Some(())
    }
}

impl<'d> Generator<'d> {
    /// Each file gets its share, and within that each family is as likely as any other.
    fn computation(&mut self, has_carry: bool) -> Option<&'d Form> {
        let (file, wants_carry) = (self.dice.weighted(&FILES), has_carry && self.dice.percent(60));
        let is_wanted = |form: &&Form| match wants_carry {
            true => reads_carry(form),
            false => form.operands.iter().any(|operand| operand.kind.file() == Some(file)),
        };
        let forms: Vec<&Form> = self.machine.forms.iter().filter(is_wanted).filter(|it| is_computation(it)).collect();
        let family = self.dice.pick_any(forms.chunk_by(|first, second| first.family == second.family))?;
        Some(self.dice.pick(family))
    }
}
