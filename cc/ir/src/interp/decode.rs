//! Turns a function into its register form: registers, control flow, memory and calls.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use zsim_isa::Machine;

use super::Checks;
use super::cell::{Cell, Wide, cells_per_lane, low_bits};
use super::code::{
    self, Access, CallSite, Class, Code, DecodedInst, FrameObject, Passed, Register, StepIndex, SwitchTable,
};
use super::devices::InterruptControl;
use super::image::Image;
use super::instruction::Instruction;
use super::memory::Memory;
use super::origins::{Origin, OriginId};
use super::promote::{SlotUse, Usage, mark_of};
use crate::analysis::Cfg;
use crate::debug::Loc;
use crate::marks::{Mark, Marks};
use crate::*;

pub(super) struct Decoder<'d, 'm> {
    pub function: &'m Function,
    /// `None` if nothing is checked.
    pub marks: Option<&'m Marks>,
    /// Has the tables in which origins, parts and the types of accesses get their numbers.
    pub memory: &'d mut Memory<'m>,
    pub model: DataModel,
    machine: &'m Machine,
    pub code: Code<'m>,
    pub usage: Usage,
    /// The first register of each slot that is used, and the origin of what it holds at first.
    pub slots: SecondaryMap<Slot, (Register, OriginId)>,
    pub has_block_objects: bool,
    /// Each value's first register. That of a slot that lives in registers holds its contents.
    pub registers: SecondaryMap<Value, Register>,
    /// Where predecessors leave each phi's next value.
    incoming: SecondaryMap<Value, Register>,
    loc: Loc,
}

pub(super) fn decode<'m>(
    memory: &mut Memory<'m>,
    machine: &'m Machine,
    image: &Image,
    symbol: Symbol,
    function: &'m Function,
) -> Code<'m> {
    let (module, cfg) = (memory.module, Cfg::new(function));
    let marks = function.marks.as_deref().filter(|_| memory.checks != Checks::Off);
    let blocks = cfg.reverse_postorder();
    let code = Code {
        symbol,
        steps: Vec::new(),
        locs: Vec::new(),
        initial: Vec::new(),
        registers: 0,
        params: Vec::new(),
        restricted: Vec::new(),
        makes_promises: module.symbols[symbol].effects.memory != MemoryUse::Any,
        objects: Vec::new(),
        lifetimes: PrimaryMap::new(),
        lifetime_register: 0,
        frame_bytes: module.model.pointer_bytes() as usize,
        labels: Vec::new(),
        operands: Vec::new(),
        calls: Vec::new(),
        switches: Vec::new(),
        returns: Vec::new(),
    };
    let mut decoder = Decoder {
        function,
        model: module.model,
        machine,
        code,
        marks,
        memory,
        usage: Usage::of(function, marks, module.model, blocks),
        slots: SecondaryMap::new(),
        has_block_objects: false,
        registers: SecondaryMap::with_capacity(function.values.len()),
        incoming: SecondaryMap::new(),
        loc: function.loc,
    };
    decoder.assign_leaves(image);
    decoder.assign_lifetimes();
    // A `longjmp` can come back into the middle of a block, after other blocks have run.
    let comes_back = |&leaf: &Value| matches!(function.as_leaf(leaf), Some(Leaf::Symbol(callee, _)) if module.symbols[callee].effects.returns_twice);
    decoder.assign_instructions(blocks, !decoder.usage.leaves.iter().any(comes_back));
    decoder.blocks(&cfg);
    decoder.code
}

impl<'m> Decoder<'_, 'm> {
    pub fn cells(&self, ty: Type) -> u32 {
        u32::from(ty.lanes) * cells_per_lane(self.model.bits(ty)) as u32
    }

    /// The class of each cell of a value.
    pub fn classes(&self, ty: Type) -> impl Iterator<Item = Class> + use<> {
        let width = self.model.bits(ty);
        let lane = (0..cells_per_lane(width) as u32).map(move |cell| match ty.lane {
            Scalar::Ptr(_) => Class::Pointer,
            Scalar::Int(_) => Class::Integer((width - 64 * cell).min(64) as u8),
            Scalar::F32 | Scalar::F64 => Class::Float(width as u8),
        });
        lane.cycle().take(self.cells(ty) as usize)
    }

    fn passed(&self, first: Register, ty: Type) -> impl Iterator<Item = Passed> + use<> {
        self.classes(ty).zip(first..).map(|(class, register)| Passed { register, class })
    }

    fn passed_values(&self, values: &[Value]) -> Vec<Passed> {
        values.iter().flat_map(|&value| self.passed(self.registers[value], self.function.ty(value))).collect()
    }

    fn new_registers(&mut self, count: u32) -> Register {
        self.code.registers += count as usize;
        self.code.registers as Register - count
    }

    /// Registers that hold this in every lane when a call starts.
    fn initial_registers(&mut self, ty: Type, lane: Wide, origin: OriginId) -> Register {
        let (first, width) = (self.new_registers(self.cells(ty)), self.model.bits(ty));
        self.code.initial.resize(self.code.registers, Cell::default());
        self.code.initial[first as usize..]
            .chunks_mut(cells_per_lane(width))
            .for_each(|cells| lane.write(cells, width, origin));
        first
    }

    fn initial_pointer(&mut self, pointer: Cell) -> Register {
        self.code.initial.push(pointer);
        self.new_registers(1)
    }

    fn uninitialised_registers(&mut self, ty: Type, origin: OriginId) -> Register {
        self.initial_registers(ty, Wide { bits: 0, unknown: u128::MAX }, origin)
    }

    fn assign_leaves(&mut self, image: &Image) {
        let function = self.function;
        let mut params = Vec::new();
        for param in &function.params {
            let first = self.uninitialised_registers(param.ty, OriginId::MISMATCHED_CALL);
            params.push(first);
            self.code.params.extend(self.passed(first, param.ty));
            if param.unaliased && param.ty.is_pointer() {
                self.code.restricted.push(first);
                self.code.makes_promises = true;
            }
        }
        for value in self.usage.leaves.clone() {
            let (ty, Some(leaf)) = (function.ty(value), function.as_leaf(value)) else { continue };
            self.registers[value] = match leaf {
                Leaf::Param(index) => params[index as usize],
                Leaf::Constant(bits) => {
                    self.initial_registers(ty, Wide { bits: bits.get(), unknown: 0 }, OriginId::UNKNOWN)
                }
                Leaf::Undefined if self.marks.is_some() => {
                    let origin = self.memory.origins.number(Origin::MissingResult(self.code.symbol));
                    self.uninitialised_registers(ty, origin)
                }
                Leaf::Undefined => self.uninitialised_registers(ty, OriginId::UNKNOWN),
                Leaf::Symbol(symbol, offset) => self
                    .initial_pointer(image.addresses[symbol].offset(offset as u64, low_bits(self.model.pointer_bits))),
                Leaf::Label(label) => self.initial_pointer(image.address(Address::Label(self.code.symbol, label))),
                Leaf::Slot(slot) => self.assign_slot(slot),
            };
        }
        if self.has_block_objects {
            self.code.lifetime_register = self.initial_pointer(Cell::known(0));
        }
    }

    fn assign_slot(&mut self, slot: Slot) -> Register {
        let SlotData { size, align, variable, .. } = self.function.slots[slot];
        let origin = Origin::Local(self.code.symbol, variable);
        let number = self.memory.origins.number(origin);
        let register = if let SlotUse::Whole(ty) = self.usage.slots[slot] {
            self.uninitialised_registers(ty, number)
        } else {
            let register = self.initial_pointer(Cell::default());
            let lifetime = self.marks.and_then(|marks| marks.slots.get(&slot).copied());
            self.has_block_objects |= lifetime.is_some();
            self.code.objects.push(FrameObject { register, size, align, origin, number, lifetime });
            register
        };
        self.slots[slot] = (register, number);
        register
    }

    /// If `share`, values that live within one block use the same registers as those of other blocks, or those of
    /// the slot that they are loaded from.
    fn assign_instructions(&mut self, blocks: &[Block], share: bool) {
        let function = self.function;
        let needless = if share { self.usage.needless_loads(function, self.marks, blocks) } else { EntitySet::new() };
        let mut local = Vec::new();
        let mut most_local = 0;
        for &block in blocks {
            let mut used = 0;
            for &value in &function.blocks[block].body {
                let count = match function.kind(value) {
                    &Kind::Load { address, .. } if needless.contains(value) => {
                        self.registers[value] = self.registers[address];
                        continue;
                    }
                    Kind::Call(call) => call.results.iter().map(|&ty| self.cells(ty)).sum(),
                    _ => self.cells(function.ty(value)),
                };
                if matches!(function.kind(value), Kind::Phi(_)) {
                    self.incoming[value] = self.new_registers(count);
                }
                if share && !self.usage.escaping.contains(value) {
                    local.push((value, used));
                    used += count;
                } else {
                    self.registers[value] = self.new_registers(count);
                }
            }
            most_local = most_local.max(used);
        }
        let first = self.new_registers(most_local);
        local.into_iter().for_each(|(value, offset)| self.registers[value] = first + offset);
    }

    pub fn emit(&mut self, step: DecodedInst) {
        self.code.steps.push(step);
        self.code.locs.push(self.loc);
    }

    pub fn moves(&mut self, to: Register, from: Register, ty: Type) {
        if to != from {
            (0..self.cells(ty)).for_each(|cell| self.emit(DecodedInst::Move { to: to + cell, from: from + cell }));
        }
    }

    fn blocks(&mut self, cfg: &Cfg) {
        let function = self.function;
        let mut outgoing = SecondaryMap::<Block, Vec<(Value, Value)>>::new();
        for &phi in cfg.reverse_postorder().iter().flat_map(|&block| function.phis(block)) {
            if let Kind::Phi(entries) = function.kind(phi) {
                entries.iter().for_each(|&(from, value)| outgoing[from].push((phi, value)));
            }
        }
        let mut starts = SecondaryMap::<Block, Option<StepIndex>>::new();
        for &block in cfg.reverse_postorder() {
            starts[block] = Some(self.code.steps.len() as StepIndex);
            let data = &function.blocks[block];
            let mut cost = 1;
            for &value in data.body.iter().filter(|&&value| !matches!(function.kind(value), Kind::Bind { .. })) {
                self.move_to(function.values[value].loc);
                match (mark_of(function, self.marks, value), function.kind(value)) {
                    (Some(mark), &Kind::PtrAdd(pointer, offset)) => {
                        self.marked_sum(value, pointer, offset, mark);
                        // Only a subscript is an operation of the program's own.
                        cost += u32::from(matches!(mark, Mark::Subscript(_)));
                    }
                    _ => {
                        self.instruction(value);
                        cost += 1;
                    }
                }
            }
            self.move_to(data.loc);
            for &(phi, value) in &outgoing[block] {
                self.moves(self.incoming[phi], self.registers[value], function.ty(phi));
            }
            self.terminator(&data.terminator, cost);
        }
        let nowhere = self.code.steps.len() as StepIndex;
        self.emit(DecodedInst::Unreachable);
        let resolve = |target: &mut StepIndex| *target = starts[Block::from_u32(*target)].unwrap_or(nowhere);
        self.code.labels = function.labels.iter().map(|label| label.as_u32()).collect();
        self.code.labels.iter_mut().for_each(resolve);
        for table in &mut self.code.switches {
            table.cases.iter_mut().map(|(_, target)| target).chain([&mut table.default]).for_each(resolve);
        }
        for step in &mut self.code.steps {
            match step {
                DecodedInst::Jump { target, .. } => resolve(target),
                DecodedInst::Branch { targets, .. } => targets.iter_mut().for_each(resolve),
                _ => {}
            }
        }
    }

    fn move_to(&mut self, loc: Loc) {
        if loc.is_known() {
            self.loc = loc;
        }
    }

    /// Targets are block numbers for now.
    fn terminator(&mut self, terminator: &Terminator, cost: u32) {
        let step = match *terminator {
            Terminator::Jump(target) => DecodedInst::Jump { target: target.as_u32(), cost },
            Terminator::Branch { condition, targets, .. } => {
                DecodedInst::Branch { condition: self.registers[condition], targets: targets.map(Block::as_u32), cost }
            }
            Terminator::Switch { value, ref cases, ref targets } => {
                let mut cases: Vec<_> = cases.iter().copied().zip(targets[1..].iter().map(|it| it.as_u32())).collect();
                cases.sort_unstable();
                self.code.switches.push(SwitchTable { cases, default: targets[0].as_u32() });
                let (width, table) = (self.function.ty(value).lane_bits() as u8, self.code.switches.len() as u32 - 1);
                DecodedInst::Switch { width, value: self.registers[value], table, cost }
            }
            Terminator::IndirectJump { address, .. } => {
                DecodedInst::IndirectJump { address: self.registers[address], cost }
            }
            Terminator::Return(ref values) => {
                self.code.returns.push(self.passed_values(values));
                DecodedInst::Return { values: self.code.returns.len() as u32 - 1, cost }
            }
            Terminator::Unreachable => DecodedInst::Unreachable,
        };
        self.emit(step);
    }

    pub fn space(&self, pointer: Value) -> u8 {
        if let Scalar::Ptr(space) = self.function.ty(pointer).lane { space } else { 0 }
    }

    fn instruction(&mut self, value: Value) {
        let function = self.function;
        let (to, ty) = (self.registers[value], function.ty(value));
        let register = |value: Value| self.registers[value];
        let step = match *function.kind(value) {
            Kind::Leaf(_) | Kind::Bind { .. } => return,
            Kind::Op(op, args, wrap) => return self.operation(value, op, &args[..op.arity()], wrap),
            Kind::Freeze(operand) => {
                let from = register(operand);
                for cell in 0..self.cells(ty) {
                    self.emit(DecodedInst::Freeze { to: to + cell, from: from + cell });
                }
                return;
            }
            Kind::Phi(_) => return self.moves(to, self.incoming[value], ty),
            Kind::Load { address, access } => return self.access(address, value, access, false),
            Kind::Store { address, value, access } => return self.access(address, value, access, true),
            Kind::Call(ref call) => return self.call(to, call),
            Kind::Result(call, index) => {
                let Kind::Call(data) = function.kind(call) else { return };
                let skipped: u32 = data.results[..index.into()].iter().map(|&ty| self.cells(ty)).sum();
                return self.moves(to, register(call) + skipped, ty);
            }
            Kind::PtrAdd(pointer, offset) => {
                DecodedInst::PointerAdd { to, pointer: register(pointer), offset: register(offset) }
            }
            Kind::Copy { to, from, size, may_overlap, .. } => {
                let spaces = [self.space(to), self.space(from)];
                DecodedInst::Copy { may_overlap, spaces, to: register(to), from: register(from), size: register(size) }
            }
            Kind::Fill { to, byte, size, .. } => DecodedInst::Fill {
                space: self.space(to),
                to: register(to),
                byte: register(byte),
                size: register(size),
            },
            Kind::Alloca { size, align } => {
                let variable = self.marks.and_then(|marks| marks.arrays.get(&value).copied());
                DecodedInst::Alloca { to, size: register(size), align, variable: variable.into() }
            }
            Kind::StackSave => DecodedInst::StackSave { to },
            Kind::StackRestore(saved) => DecodedInst::StackRestore { saved: register(saved) },
        };
        self.emit(step);
    }

    /// A load into `value`, or a store of it.
    fn access(&mut self, pointer: Value, value: Value, memory: MemoryAccess, is_store: bool) {
        let (ty, first, address) = (self.function.ty(value), self.registers[value], self.registers[pointer]);
        if self.usage.register_slot(self.function, pointer).is_some() {
            return if is_store { self.moves(address, first, ty) } else { self.moves(first, address, ty) };
        }
        let (space, signed) = (self.space(pointer), ty.lane_type() == self.model.word() && ty.lane_bits() % 16 != 0);
        let access_type = self.memory.promises.access_type(memory, is_store.then_some((self.code.symbol, self.loc)));
        let mut offset = 0;
        for Passed { register, class } in self.passed(first, ty) {
            let width = class.width().min(self.model.bits(ty));
            let size = if self.model.bits(ty) > 64 { width.div_ceil(8) } else { self.model.size(ty.lane_type()) };
            let align = if offset == 0 { self.model.align(ty).min(memory.align.into()) } else { 1 };
            let access =
                Access { offset, ty: access_type, size: size as u8, width: width as u8, align: align as u8, space };
            self.emit(match (class, is_store) {
                (Class::Pointer, false) => DecodedInst::LoadPointer { to: register, address, access },
                (Class::Pointer, true) => DecodedInst::StorePointer { from: register, address, access },
                (_, false) => DecodedInst::Load { to: register, address, access },
                (_, true) => DecodedInst::Store { signed, from: register, address, access },
            });
            offset += size;
        }
    }

    fn call(&mut self, first: Register, call: &'m Call) {
        let mut next = first;
        let place = |&ty: &Type| {
            next += self.cells(ty);
            (next - self.cells(ty), ty)
        };
        let results: Vec<(Register, Type)> = call.results.iter().map(place).collect();
        let callee = match &call.callee {
            Callee::Function(pointer) => code::Callee::Pointer(self.registers[*pointer]),
            Callee::Host(number) => code::Callee::Host(*number),
            Callee::Halt => code::Callee::Halt,
            Callee::Instruction(name) => {
                let args: Vec<_> = call.args.iter().map(|&arg| (self.registers[arg], self.function.ty(arg))).collect();
                match (InterruptControl::named(name), Instruction::find(self.machine, name, &args, &results)) {
                    (Some(control), _) if control.takes(args.len(), results.len()) => {
                        code::Callee::InterruptControl(control)
                    }
                    (_, Some(instruction)) => code::Callee::Instruction(instruction),
                    (_, None) => {
                        code::Callee::Refused(format!("the machine has no instruction `{name}` with these operands"))
                    }
                }
            }
            Callee::Addressing(name) => {
                let args: Vec<_> = call.args.iter().map(|&arg| (self.registers[arg], self.function.ty(arg))).collect();
                let refused = || code::Callee::Refused(format!("the machine has no mode `{name}` with these operands"));
                Instruction::of_mode(self.machine, name, &args, &results)
                    .map_or_else(refused, code::Callee::Instruction)
            }
            Callee::Assembly(assembly) if assembly.is_blank() => return self.blank_assembly(assembly, call, &results),
            Callee::Assembly(_) => code::Callee::Refused("inline assembly cannot be interpreted".to_owned()),
        };
        let results = results.into_iter().flat_map(|(first, ty)| self.passed(first, ty)).collect();
        self.code.calls.push(CallSite { callee, args: self.passed_values(&call.args), results });
        self.emit(DecodedInst::Call(self.code.calls.len() as u32 - 1));
    }

    /// Assembly with no instructions passes its tied inputs through.
    fn blank_assembly(&mut self, assembly: &InlineAssembly, call: &Call, results: &[(Register, Type)]) {
        for (output, &(to, ty)) in results.iter().enumerate() {
            let tied = assembly.inputs.iter().position(|&input| input == AsmConstraint::Tied(output as u8));
            if let Some(input) = tied.map(|input| call.args[input]) {
                self.bitcast(to, ty, self.registers[input], self.function.ty(input));
            }
        }
    }
}

impl InlineAssembly {
    /// Whether it has no instructions, and so only constrains the compiler.
    pub fn is_blank(&self) -> bool {
        self.template.trim().is_empty()
    }
}
