//! Lists every use of an integer with the place where it wants its operand, and prices the crossings among them.

use std::cell::OnceCell;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use zsim_ir::analysis::{Cfg, Dominators, Frequencies, Loops, demanded_bits, sign_bits};
use zsim_ir::{Block, Call, Callee, Function, Kind, Op, Value};
use zsim_isa::{File, mask};
use zsim_mir::{Role, Shortcut};

use super::{Held, is_number, source, unconverted};
use crate::{Job, Target};

/// A place between instructions. The end of a block comes after its terminator.
#[derive(Clone, Copy, Default)]
pub struct Point {
    pub block: Option<Block>,
    pub position: usize,
}

#[derive(Clone, Copy)]
pub struct Use {
    pub operand: Value,
    /// `None` for a terminator.
    pub user: Option<Value>,
    pub want: Want,
    /// For a phi's argument, this is the end of the block that it comes from.
    pub block: Block,
    pub position: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Want {
    Words,
    In(File),
    /// Wherever the join that uses it is.
    AsJoin,
    /// A store, which may be able to take it from its file.
    Stored,
}

/// What the uses in words ask of one held value.
#[derive(Clone, Copy)]
pub struct Leave {
    /// How often the blocks that need it run.
    pub frequency: f32,
    bits: u32,
    last_block: Option<Block>,
}

pub struct Survey<'a> {
    pub target: &'a Target<'a>,
    pub function: &'a Function,
    pub cfg: Cfg,
    pub frequencies: Frequencies,
    pub definitions: SecondaryMap<Value, Point>,
    /// The results that instructions leave in further registers.
    pub results: Held,
    pub uses: Vec<Use>,
    /// Indices into `uses`, by the `origin` of the operand, and by user.
    uses_of: SecondaryMap<Value, Vec<u32>>,
    uses_by: SecondaryMap<Value, Vec<u32>>,
    demands: OnceCell<SecondaryMap<Value, u128>>,
}

/// The further file of each argument of a call, and of each result.
fn files_of(target: &Target, function: &Function, call: &Call) -> [Vec<Option<File>>; 2] {
    let further = |file: Option<File>| file.filter(|&file| target.can_hold_in(file));
    match &call.callee {
        Callee::Instruction(name) if let Some(form) = target.form_for(name, function, call, |_| true) => {
            let operands = &target.machine.form(form).operands;
            let inputs = operands.iter().filter(|operand| operand.read || !operand.written);
            let outputs = operands.iter().filter(|operand| operand.written);
            [inputs.map(|it| further(it.kind.file())).collect(), outputs.map(|it| further(it.kind.file())).collect()]
        }
        Callee::Assembly(assembly) => [&assembly.inputs, &assembly.outputs].map(|constraints| {
            constraints.iter().map(|&it| further(crate::select::constrained_file(assembly, it))).collect()
        }),
        _ => Default::default(),
    }
}

impl<'a> Survey<'a> {
    /// `None` if the function uses no further register.
    pub fn new(job: &'a Job, function: &'a Function) -> Option<Survey<'a>> {
        let target = job.target;
        let names_file = |&value: &Value| match function.kind(value) {
            Kind::Call(call) => files_of(target, function, call).iter().flatten().any(Option::is_some),
            _ => false,
        };
        if target.machine.files.is_empty() || !function.blocks.values().flat_map(|block| &block.body).any(names_file) {
            return None;
        }
        let cfg = Cfg::new(function);
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        let mut survey = Survey {
            target,
            function,
            frequencies: Frequencies::of_function(function, &job.module.symbols, &cfg, &loops),
            cfg,
            definitions: SecondaryMap::new(),
            results: Held::default(),
            uses: Vec::new(),
            uses_of: SecondaryMap::new(),
            uses_by: SecondaryMap::new(),
            demands: OnceCell::new(),
        };
        for block in survey.cfg.reverse_postorder().to_vec() {
            let data = &function.blocks[block];
            for (position, &value) in data.body.iter().enumerate() {
                survey.definitions[value] = Point { block: Some(block), position };
                survey.note_instruction(value, block, position);
            }
            let position = data.body.len();
            data.terminator.for_each_operand(|&operand| {
                survey.note(Use { operand, user: None, want: Want::Words, block, position })
            });
        }
        Some(survey)
    }

    fn note_instruction(&mut self, value: Value, block: Block, position: usize) {
        let function = self.function;
        let wanting = |operand: Value, want: Want| Use { operand, user: Some(value), want, block, position };
        match *function.kind(value) {
            _ if unconverted(function, value).is_some() => {}
            Kind::Phi(ref entries) => {
                for &(from, operand) in entries {
                    if self.cfg.is_reachable(from) {
                        let position = function.blocks[from].body.len();
                        self.note(Use { block: from, position, ..wanting(operand, Want::AsJoin) });
                    }
                }
            }
            Kind::Op(Op::Select, [_, then, otherwise], _) => {
                self.note(wanting(then, Want::AsJoin));
                self.note(wanting(otherwise, Want::AsJoin));
            }
            Kind::Store { value: stored, .. } => self.note(wanting(stored, Want::Stored)),
            Kind::Call(ref call) => {
                let [inputs, outputs] = files_of(self.target, function, call);
                for (index, &arg) in call.args.iter().enumerate() {
                    self.note(wanting(arg, inputs.get(index).copied().flatten().map_or(Want::Words, Want::In)));
                }
                // Several results follow their call in its block.
                let first = if outputs.len() == 1 { position } else { position + 1 };
                for (&result, file) in function.blocks[block].body[first..].iter().zip(outputs) {
                    self.results.extend(file.map(|file| (result, file)));
                }
            }
            ref kind => kind.for_each_operand(|&operand| self.note(wanting(operand, Want::Words))),
        }
    }

    fn note(&mut self, one: Use) {
        if is_number(self.function.ty(one.operand)) {
            let (origin, index) = (self.origin(one.operand), self.uses.len() as u32);
            self.uses_of[origin].push(index);
            if let Some(user) = one.user {
                self.uses_by[user].push(index);
            }
            self.uses.push(one);
        }
    }

    /// The instructions that can be reached.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.cfg.reverse_postorder().iter().flat_map(|&block| &self.function.blocks[block].body).copied()
    }

    /// A value without its changes of width.
    pub fn origin(&self, mut value: Value) -> Value {
        while let Some(operand) = unconverted(self.function, value) {
            value = operand;
        }
        value
    }

    pub fn source(&self, value: Value, file: File) -> Value {
        source(self.function, value, self.target.machine.bits(file))
    }

    pub fn uses_of(&self, value: Value) -> impl Iterator<Item = &Use> {
        self.uses_of[value].iter().map(|&index| &self.uses[index as usize])
    }

    pub fn uses_by(&self, user: Value) -> impl Iterator<Item = &Use> {
        self.uses_by[user].iter().map(|&index| &self.uses[index as usize])
    }

    /// The uses of some values and the uses by them, each once and in the order of the code.
    pub fn uses_around(&self, values: &[Value]) -> Vec<Use> {
        let each = values.iter().flat_map(|&value| self.uses_of[value].iter().chain(&self.uses_by[value]));
        let mut indices: Vec<u32> = each.copied().collect();
        indices.sort_unstable();
        indices.dedup();
        indices.into_iter().map(|index| self.uses[index as usize]).collect()
    }

    pub fn frequency_of(&self, value: Value) -> f32 {
        self.definitions[value].block.map_or(1.0, |block| self.frequencies.block(block))
    }

    fn demand(&self, value: Value) -> u128 {
        self.demands.get_or_init(|| demanded_bits(self.function))[value]
    }

    pub fn is_wholly_read(&self, value: Value) -> bool {
        self.demand(value) == mask(self.function.ty(value).lane_bits())
    }

    /// Whether a register of the file has all that matters of a value.
    pub fn fits(&self, value: Value, file: File) -> bool {
        let (machine, ty) = (self.target.machine, self.function.ty(value));
        let spare = ty.lane_bits().saturating_sub(machine.bits(file));
        is_number(ty)
            && (spare == 0
                || self.demand(value) <= mask(machine.bits(file))
                || sign_bits(self.function, machine.model, value) > spare)
    }

    /// Whether a value is a select that the machine can do in the file, or a phi.
    pub fn can_join(&self, value: Value, file: File) -> bool {
        let can_copy = self.target.skeleton.find(Role::Copy { to: file, from: file }).is_some();
        let is_join = match self.function.kind(value) {
            Kind::Op(Op::Select, ..) => can_copy && self.target.machine.count(file) > 1,
            kind => matches!(kind, Kind::Phi(_)),
        };
        is_join && self.fits(value, file)
    }

    /// Whether a value is a load that can go straight to the file, for its one use.
    pub fn is_loaded_directly(&self, value: Value, file: File) -> bool {
        matches!(self.function.kind(value), Kind::Load { .. })
            && self.uses_of[value].len() == 1
            && self.target.moves_directly(self.function, value, file)
    }

    /// The file in which a use gets its operand, if not in words.
    pub fn file_for(&self, one: &Use, held: &Held) -> Option<File> {
        match one.want {
            Want::Words => None,
            Want::In(file) => Some(file),
            Want::AsJoin => held.get(&one.user?).copied(),
            Want::Stored => {
                let file = *held.get(&self.origin(one.operand))?;
                self.target.stored_source(self.function, one.user?, file).filter(|source| held.contains_key(source))?;
                Some(file)
            }
        }
    }

    /// The held value whose register a use reads, if it needs no crossing.
    pub fn reads_held(&self, one: &Use, held: &Held) -> Option<Value> {
        let file = self.file_for(one, held)?;
        Some(self.source(one.operand, file)).filter(|source| held.get(source) == Some(&file))
    }

    /// The held values that some of these uses need in words.
    pub fn leaves(&self, uses: &[Use], held: &Held) -> FxHashMap<Value, Leave> {
        let mut leaves = FxHashMap::default();
        for one in uses.iter().filter(|one| self.reads_held(one, held).is_none()) {
            let origin = self.origin(one.operand);
            if held.contains_key(&origin) {
                let leave = leaves.entry(origin).or_insert(Leave { frequency: 0.0, bits: 0, last_block: None });
                leave.bits = leave.bits.max(self.function.ty(one.operand).lane_bits());
                if leave.last_block.replace(one.block) != Some(one.block) {
                    leave.frequency += self.frequencies.block(one.block);
                }
            }
        }
        leaves
    }

    /// What the crossings for some uses cost, each time that the function runs.
    pub fn crossing_cost(&self, uses: &[Use], held: &Held) -> f32 {
        let mut total = 0.0;
        for (value, leave) in self.leaves(uses, held) {
            let frequency = leave.frequency.min(self.frequency_of(value));
            total += frequency * self.target.exit_cost(held[&value], leave.bits) as f32;
        }
        for one in uses.iter().filter(|one| self.reads_held(one, held).is_none()) {
            if let Some(file) = self.file_for(one, held)
                && !self.is_loaded_directly(self.source(one.operand, file), file)
            {
                let cost = self.target.entry_cost(file, self.shortcut(one.operand));
                total += self.frequencies.block(one.block) * cost as f32;
            }
        }
        total
    }

    fn shortcut(&self, value: Value) -> Option<Shortcut> {
        let model = self.target.machine.model;
        let spare = self.function.ty(value).lane_bits().saturating_sub(model.word_bits);
        if self.function.as_constant(value) == Some(0) {
            Some(Shortcut::Zero)
        } else {
            (sign_bits(self.function, model, value) > spare).then_some(Shortcut::SignedWord)
        }
    }
}
