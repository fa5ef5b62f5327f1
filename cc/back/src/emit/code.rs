//! Writes one function: its instructions, the jumps that its layout needs, and its read-only tables.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use zsim_asm::debug::{FrameRule, Range};
use zsim_asm::{Argument, SectionKind, SourceLine, Statement, SymbolKind, Value};
use zsim_ir::Address;
use zsim_ir::debug::Loc;
use zsim_isa::{File, FormId, OperandKind, Register};
use zsim_mir::{Block, Function, Guard, Imm, Inst, Opcode, Operand, Role};

use super::Emitter;
use super::describe::Point;
use crate::branches::layout::is_bare_return;
use crate::debug::source_line;
use crate::debug::unwind::Unwinder;
use crate::pipeline::Finished;

pub(super) struct FunctionWriter<'e, 'f, 'a> {
    pub emitter: &'e mut Emitter<'a>,
    function: &'f Function,
    labels: SecondaryMap<Block, Option<zsim_asm::Symbol>>,
    tables: Vec<zsim_asm::Symbol>,
    pool: Option<zsim_asm::Symbol>,
    /// The place of the prologue, until the code has left it.
    prologue: Option<Loc>,
    /// The place of code that has none of its own.
    place: Loc,
    trail: Option<Trail<'f>>,
    /// The label at the end of each open hardware loop, the innermost last.
    loop_ends: Vec<zsim_asm::Symbol>,
    /// Whether the last instruction written opened a loop.
    is_loop_empty: bool,
    /// Where the statements of the last bundle start, and whether the next instruction is to join it.
    bundle: Option<usize>,
    joins_bundle: bool,
}

/// What `-g` notes as the code is written.
struct Trail<'a> {
    at_start: SecondaryMap<Block, Option<Unwinder<'a>>>,
    unwinder: Unwinder<'a>,
    /// The frame rules in force, and each change to them.
    rules: Vec<FrameRule>,
    changes: Vec<(zsim_asm::Symbol, FrameRule)>,
    points: Vec<Point>,
    /// The origin of the instruction being written.
    origin: u32,
}

/// One of the jumps that end a block.
#[derive(Clone, Copy)]
struct Jump {
    to: Block,
    guard: Option<Guard>,
    /// Whether it is the block's `Branch`.
    is_branch: bool,
}

/// Each has a condition, but for the last.
type Jumps = SmallVec<[Jump; 2]>;

impl Emitter<'_> {
    pub(super) fn function(&mut self, finished: &Finished) {
        let (function, layout) = (&finished.function, &finished.layout);
        self.enter_section(function.symbol);
        if let Some(parcels @ 2..) = self.context.restrictions(function.symbol).map(|flags| flags.alignment) {
            // A pointer to a function counts parcels, which have two bytes.
            self.assembly.push(Statement::Align(parcels.saturating_mul(2)));
        }
        let name = self.define(function.symbol, SymbolKind::Function);
        self.line = SourceLine::default();
        let tables = function.tables.iter().map(|_| self.assembly.label()).collect();
        let pool = (!function.pool.is_empty()).then(|| self.assembly.label());
        let prologue = function.blocks[Function::ENTRY].insts.first().map(|entry| entry.loc);
        let trail = self.context.options.debug_info.then(|| {
            let at_start = Unwinder::for_blocks(self.context, function, &finished.frame);
            let unwinder = Unwinder::at_entry(self.context, &finished.frame);
            Trail {
                at_start,
                rules: unwinder.rules().collect(),
                unwinder,
                changes: Vec::new(),
                points: Vec::new(),
                origin: 0,
            }
        });
        let mut writer = FunctionWriter {
            emitter: self,
            function,
            labels: SecondaryMap::new(),
            tables,
            pool,
            prologue,
            place: Loc::UNKNOWN,
            trail,
            loop_ends: Vec::new(),
            is_loop_empty: false,
            bundle: None,
            joins_bundle: false,
        };
        writer.code(layout);
        let end = writer.emitter.assembly.label();
        writer.emitter.assembly.push(Statement::Label(end));
        let size = writer.emitter.assembly.difference(end, name);
        writer.emitter.assembly.push(Statement::Size(name, size));
        writer.tables_and_pool();
        if let Some(mut trail) = writer.trail {
            // `lr` does not lead back from a handler, and what a naked function does with it is not known.
            if self.context.restrictions(function.symbol).is_some_and(|it| it.is_handler || it.is_naked) {
                trail.changes.push((name, FrameRule::Lost(self.context.convention.link)));
            }
            self.describe_function(finished, Range { start: name, end }, &trail.points, trail.changes);
        }
    }
}

impl FunctionWriter<'_, '_, '_> {
    fn push(&mut self, statement: Statement) {
        self.emitter.assembly.push(statement);
    }

    fn code(&mut self, layout: &[Block]) {
        let function = self.function;
        let next = |position: usize| layout.get(position + 1).copied();
        let jumps: Vec<Jumps> =
            layout.iter().enumerate().map(|(position, &block)| self.jumps(block, next(position))).collect();
        let mut is_entered: SecondaryMap<Block, bool> = SecondaryMap::with_default(false);
        is_entered[Function::ENTRY] = true;
        let mut reached_from: SecondaryMap<Block, Loc> = SecondaryMap::with_default(Loc::UNKNOWN);
        for (&block, jumps) in layout.iter().zip(&jumps) {
            for &to in &function.blocks[block].successors {
                let jump = jumps.iter().find(|jump| jump.to == to);
                if jump.is_none_or(|&jump| !self.returns_in_place(jump)) {
                    is_entered[to] = true;
                    reached_from[to] = function.blocks[block].terminator().loc;
                    if jump.is_some() || function.blocks[block].terminator().opcode != Opcode::Jump {
                        self.labels[to].get_or_insert_with(|| self.emitter.assembly.label());
                    }
                }
            }
        }
        let mut named: SecondaryMap<Block, Vec<u32>> = SecondaryMap::new();
        for (block, number) in function.labels.iter().zip(0..) {
            named[block.filter(|&block| is_entered[block]).unwrap_or(Function::ENTRY)].push(number);
        }
        for (&block, jumps) in layout.iter().zip(jumps).filter(|&(&block, _)| is_entered[block]) {
            self.labels[block].into_iter().for_each(|label| self.push(Statement::Label(label)));
            for &number in &named[block] {
                let label = self.emitter.address(Address::Label(function.symbol, number));
                self.push(Statement::Label(label));
            }
            if let Some(trail) = &mut self.trail
                && let Some(unwinder) = trail.at_start[block].take()
            {
                trail.unwinder = unwinder;
            }
            // The block laid out before this one may be on quite another path.
            if block != Function::ENTRY {
                let own = function.blocks[block].insts.iter().map(|inst| inst.loc);
                self.place = own.chain([reached_from[block]]).find(|loc| loc.is_known()).unwrap_or(self.place);
            }
            for inst in &function.blocks[block].insts {
                self.trail.iter_mut().for_each(|trail| trail.origin = inst.origin);
                // The first part of a bundle may turn out to need no instruction.
                self.joins_bundle = inst.joins_bundle;
                if !inst.joins_bundle {
                    self.bundle = None;
                }
                self.inst(inst);
                self.trail.iter_mut().for_each(|trail| trail.unwinder.pass(inst));
            }
            for jump in jumps {
                self.jump(jump, function.blocks[block].terminator());
            }
        }
    }

    fn jumps(&self, block: Block, next: Option<Block>) -> Jumps {
        let data = &self.function.blocks[block];
        let terminator = data.terminator();
        let opposite = terminator.guard.map(|guard| Guard { negated: !guard.negated, ..guard });
        let guarded = |guard, to| Jump { to, guard, is_branch: false };
        let plain = |to| guarded(None, to);
        let mut jumps: Jumps = match (&terminator.opcode, &data.successors[..]) {
            (Opcode::Jump, &[to]) | (Opcode::EndLoop, &[_, to]) => [plain(to)][..].into(),
            (Opcode::Jump, &[taken, other]) if Some(taken) == next || Some(other) != next && data.probability < 0.5 => {
                [guarded(opposite, other), plain(taken)].into()
            }
            (Opcode::Jump, &[taken, other]) => [guarded(terminator.guard, taken), plain(other)].into(),
            (Opcode::Branch(_), &[to, other]) => {
                [Jump { to, guard: terminator.guard, is_branch: true }, plain(other)].into()
            }
            _ => Jumps::new(),
        };
        let holds_a_line = !self.emitter.context.optimises() && data.insts.len() == 1 && terminator.loc.is_known();
        jumps.retain(|jump| jump.guard.is_some() || jump.is_branch || Some(jump.to) != next || holds_a_line);
        jumps
    }

    fn returns_in_place(&self, jump: Jump) -> bool {
        let context = self.emitter.context;
        let is_plain_return = is_bare_return(self.function, jump.to) && !context.is_handler(self.function.symbol);
        let can_return = !jump.is_branch && (jump.guard.is_none() || context.machine.predication);
        context.optimises() && is_plain_return && can_return
    }

    fn jump(&mut self, jump: Jump, terminator: &Inst) {
        let skeleton = &self.emitter.context.skeleton;
        let (guard, loc) = (jump.guard, terminator.loc);
        match self.labels[jump.to].filter(|_| !self.returns_in_place(jump)) {
            Some(label) if jump.is_branch => self.with_label(terminator, label),
            Some(label) => self.instruction(
                skeleton.form(Role::Jump { indirect: false }),
                guard,
                [Argument::Value(label.into())],
                loc,
            ),
            None => self.instruction(skeleton.form(Role::Return), guard, [], loc),
        }
    }

    /// Writes a `Branch` or a `BeginLoop`, whose operands lack the label.
    fn with_label(&mut self, inst: &Inst, label: zsim_asm::Symbol) {
        let context = self.emitter.context;
        let form = context.form_of(self.function, inst).expect("the machine has the instruction");
        let mut arguments: SmallVec<[Argument; 3]> = inst.operands.iter().map(|it| self.argument(it)).collect();
        let position = context.machine.form(form).operands.iter().position(|spec| spec.kind == OperandKind::Target);
        arguments.insert(position.expect("it goes to a label"), Argument::Value(label.into()));
        self.instruction(form, inst.guard, arguments, inst.loc);
    }

    /// The layout has put each body in one piece, so the loops end in the reverse of the order in which they begin.
    fn begin_loop(&mut self, inst: &Inst) {
        let end = self.emitter.assembly.label();
        self.loop_ends.push(end);
        self.with_label(inst, end);
        self.is_loop_empty = true;
    }

    fn end_loop(&mut self, inst: &Inst) {
        // A body must hold an instruction, so one that has none copies a register to itself.
        if self.is_loop_empty {
            let idle = self.emitter.context.skeleton.form(Role::Copy { to: File::General, from: File::General });
            let register = self.argument(&Operand::read(Register::new(File::General, 0)));
            self.instruction(idle, None, [register, register], inst.loc);
        }
        let end = self.loop_ends.pop().expect("a loop is open");
        self.push(Statement::Label(end));
    }

    pub fn inst(&mut self, inst: &Inst) {
        let context = self.emitter.context;
        let form = context.form_of(self.function, inst);
        let own = form.map(|form| context.skeleton.modes.form_operands(form, inst));
        let shown = match &inst.opcode {
            Opcode::Jump | Opcode::Branch(_) => return,
            Opcode::BeginLoop => return self.begin_loop(inst),
            Opcode::EndLoop => return self.end_loop(inst),
            Opcode::Assembly(assembly) => return self.inline_assembly(assembly, inst),
            Opcode::Unreachable => return self.trap(inst),
            Opcode::Copy if inst.operands[0].written_reg() == inst.operands[1].read_reg() => return,
            Opcode::Host(number) | Opcode::Bank(number) => &[Operand::int((*number).into())],
            Opcode::Call | Opcode::TailCall => &inst.operands[..1],
            Opcode::Return | Opcode::Halt => &[],
            _ => own.as_deref().unwrap_or_default(),
        };
        let Some(form) = form else { return };
        let mut operands = shown.iter();
        let mut arguments = SmallVec::<[Argument; 3]>::new();
        for spec in &context.machine.form(form).operands {
            arguments.extend(operands.next().map(|operand| self.argument(operand)));
            if matches!(spec.kind, OperandKind::Register(spec) if spec.pair) {
                operands.next();
            }
        }
        self.instruction(form, inst.guard, arguments, inst.loc);
    }

    /// Code that should never be reached jumps to parcel 0, and so faults, instead of running on into other code.
    fn trap(&mut self, inst: &Inst) {
        if !self.emitter.context.prefers_size() {
            let form = self.emitter.context.skeleton.form(Role::Jump { indirect: false });
            self.instruction(form, None, [Argument::Value(Value::number(0))], inst.loc);
        }
    }

    pub fn argument(&mut self, operand: &Operand) -> Argument {
        let (symbol, addend) = match *operand {
            Operand::Reg(it) => {
                return Argument::Register(it.write.or(it.read).expect("it names a register").physical(), it.modifiers);
            }
            Operand::Imm(Imm::Int(number)) => (None, number),
            Operand::Imm(Imm::Symbol(symbol, offset)) => (Some(self.emitter.symbol(symbol)), offset),
            Operand::Imm(Imm::Label(label)) => {
                (Some(self.emitter.address(Address::Label(self.function.symbol, label))), 0)
            }
            Operand::Imm(Imm::Table(table, offset)) => (Some(self.tables[table as usize]), offset),
            Operand::Imm(Imm::Pool(offset)) => (self.pool, offset),
            Operand::Imm(Imm::Slot(..)) => unreachable!("the frame has given each slot its address"),
        };
        Argument::Value(Value { symbol, addend: addend.into() })
    }

    fn instruction(
        &mut self,
        form: FormId,
        guard: Option<Guard>,
        operands: impl IntoIterator<Item = Argument>,
        loc: Loc,
    ) {
        self.is_loop_empty = false;
        match (std::mem::take(&mut self.joins_bundle), self.bundle) {
            (true, Some(start)) => self.widen_bundle(start),
            _ => {
                self.mark(loc);
                self.bundle = Some(self.emitter.assembly.statements.len());
            }
        }
        let guard = guard.map(|it| zsim_isa::Guard { predicate: it.predicate.physical().number, negated: it.negated });
        self.push(Statement::Instruction { form, guard, operands: operands.into_iter().collect() });
    }

    /// Makes room for one more part in the bundle, or the lone instruction, at some statement.
    fn widen_bundle(&mut self, start: usize) {
        let statements = &mut self.emitter.assembly.statements;
        match &mut statements[start] {
            Statement::Bundle(parts) => *parts += 1,
            _ => statements.insert(start, Statement::Bundle(2)),
        }
    }

    /// Notes where the next instruction comes from. Code with no place of its own stays with the line before it
    /// in its block, or else takes the first there.
    pub fn mark(&mut self, loc: Loc) {
        let loc = if loc.is_known() { loc } else { self.place };
        self.place = loc;
        if let Some(trail) = &mut self.trail {
            let label = self.emitter.assembly.label();
            self.emitter.assembly.push(Statement::Label(label));
            trail.points.push(Point { label, loc, origin: trail.origin });
            for (old, new) in trail.rules.iter_mut().zip(trail.unwinder.rules()).filter(|(old, new)| **old != *new) {
                *old = new;
                trail.changes.push((label, new));
            }
        }
        let line = source_line(loc);
        if loc.is_known() && line != self.emitter.line {
            let prologue_end =
                self.prologue.take_if(|start| (start.line, start.column) != (loc.line, loc.column)).is_some();
            self.emitter.line = line;
            self.push(Statement::Line(SourceLine { prologue_end, ..line }));
        }
    }

    fn tables_and_pool(&mut self) {
        let (function, context) = (self.function, self.emitter.context);
        if function.tables.is_empty() && self.pool.is_none() {
            return;
        }
        let section = format!(".rodata.{}.tables", context.module.symbols[function.symbol].name);
        self.push(Statement::Section(section.into(), SectionKind::ReadOnly));
        if let Some(pool) = self.pool {
            self.push(Statement::Align(context.machine.model.max_align()));
            self.push(Statement::Label(pool));
            self.push(Statement::Bytes(function.pool.clone()));
        }
        for (table, label) in function.tables.iter().zip(self.tables.clone()) {
            self.push(Statement::Align(context.machine.model.pointer_bytes()));
            self.push(Statement::Label(label));
            table.iter().filter_map(|&block| self.labels[block]).for_each(|target| self.emitter.pointer(target));
        }
    }
}
