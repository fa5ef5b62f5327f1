//! Adds the prologue and the epilogue, on only those paths that need a frame.

use cranelift_entity::SecondaryMap;
use zsim_ir::debug::Loc;
use zsim_isa::{File, Register};
use zsim_mir::{Block, Function, Inst, Memory, Object, Opcode, Operand, whole_register};

use super::layout::{Frame, Keeping, slot_of};
use crate::context::Context;
use crate::flow::FlowAnalysis;
use crate::live::{Live, Stage};
use crate::regset::RegSet;

/// More copies of the prologue than this are not worth their size.
const MAX_PROLOGUES: usize = 3;

#[derive(Clone, Copy)]
enum Site {
    Start(Block),
    End(Block),
}

pub fn insert(context: &Context, function: &mut Function, flow: &FlowAnalysis, frame: &Frame) {
    if frame.size == 0 && frame.saved.is_empty() {
        return;
    }
    let (writer, symbol) = (Writer { context, frame }, function.symbol);
    let cheapest = |walk| crate::address::stack::cheapest(context, symbol, walk);
    let everywhere = || (SecondaryMap::with_default(true), vec![(Site::Start(Function::ENTRY), RegSet::default())]);
    let (has_frame, sites) = writer.late_sites(function, flow).unwrap_or_else(everywhere);
    for (site, mut live) in sites {
        match site {
            Site::Start(block) => {
                let insts = &mut function.blocks[block].insts;
                let at = usize::from(block == Function::ENTRY);
                insts[..at].iter().flat_map(Inst::writes).for_each(|parameter| live.insert(parameter.physical()));
                let prologue = writer.prologue(&live, &insts[0]);
                insts.splice(at..at, cheapest(prologue));
            }
            Site::End(block) => {
                let prologue = writer.prologue(&live, function.blocks[block].terminator());
                function.blocks[block].append(cheapest(prologue));
            }
        }
    }
    let exits = |opcode: Opcode| {
        let is_exit = |block: &Block| has_frame[*block] && function.blocks[*block].terminator().opcode == opcode;
        flow.order().iter().copied().filter(is_exit).collect::<Vec<_>>()
    };
    let (mut returns, tail_calls) = (exits(Opcode::Return), exits(Opcode::TailCall));
    if returns.len() > 1 {
        returns = vec![join_returns(function, &returns)];
    }
    for block in returns.into_iter().chain(tail_calls) {
        let epilogue = writer.epilogue(function.blocks[block].terminator());
        function.blocks[block].append(cheapest(epilogue));
    }
}

/// One epilogue serves them all, until a later pass finds a copy worth its size.
fn join_returns(function: &mut Function, returns: &[Block]) -> Block {
    let joined = function.add_block(returns.iter().map(|&block| function.blocks[block].frequency).sum());
    for &block in returns {
        let data = &mut function.blocks[block];
        let jump = Inst::new(Opcode::Jump, [], data.terminator().loc);
        let exit = std::mem::replace(data.terminator_mut(), jump);
        data.successors.push(joined);
        function.blocks[joined].insts = vec![Inst { origin: 0, ..exit.clone() }];
        function.blocks[block].terminator_mut().origin = exit.origin;
    }
    joined
}

struct Writer<'a> {
    context: &'a Context<'a>,
    frame: &'a Frame,
}

/// A saved register, the register that is stored or loaded for it, and its place.
type StackSave = (Register, Register, i32);

type Sites = (SecondaryMap<Block, bool>, Vec<(Site, RegSet)>);

impl Writer<'_> {
    /// The blocks that have a frame, and the ways into them with what is live there, if the entry is not among them.
    fn late_sites(&self, function: &Function, flow: &FlowAnalysis) -> Option<Sites> {
        let (context, frame) = (self.context, self.frame);
        if !context.optimises() || frame.needs.frame_register {
            return None;
        }
        let saved: RegSet = frame.saved.iter().map(|&(register, _)| register).collect();
        let needs_frame = |inst: &Inst| {
            matches!(inst.opcode, Opcode::Call | Opcode::Assembly(_) | Opcode::StackSave)
                || slot_of(inst).is_some()
                || inst.writes().any(|reg| saved.contains(reg.physical()))
        };
        let mut has_frame: SecondaryMap<Block, bool> = SecondaryMap::with_capacity(function.blocks.len());
        let mut pending: Vec<_> =
            flow.order().iter().filter(|&&block| function.blocks[block].insts.iter().any(needs_frame)).collect();
        while let Some(&block) = pending.pop() {
            if !std::mem::replace(&mut has_frame[block], true) {
                pending.extend(&function.blocks[block].successors);
            }
        }
        // The count of a hardware loop would hold a register that a prologue on the way in may need.
        let opens_framed_loop = |&block: &Block| {
            let data = &function.blocks[block];
            data.loop_beginning().is_some() && has_frame[data.successors[0]]
        };
        for preheader in flow.order().iter().copied().filter(opens_framed_loop).collect::<Vec<_>>() {
            has_frame[preheader] = true;
        }
        if has_frame[Function::ENTRY] {
            return None;
        }
        let mut sites = Vec::new();
        for &block in flow.order().iter().filter(|&&block| has_frame[block]) {
            let outside = flow.predecessors(block).iter().filter(|&&from| !has_frame[from]);
            match outside.clone().count() == flow.predecessors(block).len() {
                true => sites.push((Site::Start(block), block)),
                false => sites.extend(outside.map(|&from| (Site::End(from), block))),
            }
        }
        let frequency = |&(Site::Start(block) | Site::End(block), _): &(Site, Block)| function.blocks[block].frequency;
        let most =
            if context.prefers_size() || sites.iter().map(frequency).sum::<f32>() > 0.9 { 1 } else { MAX_PROLOGUES };
        if sites.len() > most {
            return None;
        }
        let live = Live::new(context, function, &flow.cfg, Stage::BeforeFrame);
        let sites: Vec<_> = sites.into_iter().map(|(site, block)| (site, live.at_start(block))).collect();
        sites.iter().all(|(_, live)| !self.carriers(live).is_empty()).then_some((has_frame, sites))
    }

    /// The registers through which a general register that memory does not reach can be saved. The second of a
    /// pair is where the first's own value can wait meanwhile.
    fn carriers(&self, live: &RegSet) -> Vec<(Register, Option<Register>)> {
        let context = self.context;
        let free = context.convention.scratch - *live - self.kept_in_registers().map(|(_, keeper)| keeper).collect();
        let free =
            free.iter().filter(|&it| it != context.convention.link && context.same_width(it.file, File::General));
        let (direct, others): (Vec<_>, Vec<_>) = free.partition(|&register| context.reaches_memory(register));
        if direct.is_empty() {
            return others.first().map(|&spare| (Register::new(File::General, 0), Some(spare))).into_iter().collect();
        }
        direct.into_iter().take(3).map(|register| (register, None)).collect()
    }

    /// The saves on the stack, and the spare and the carrier if a carrier has to be borrowed.
    fn stack_saves(&self, live: &RegSet) -> (Vec<StackSave>, Option<(Register, Register)>) {
        let carriers = self.carriers(live);
        let (mut next, mut parking) = (carriers.iter().cycle(), None);
        let mut saves = Vec::new();
        for &(register, keeping) in &self.frame.saved {
            let Keeping::Stack(offset) = keeping else { continue };
            let carrier = match self.context.reaches_memory(register) {
                true => register,
                false => {
                    let &(carrier, spare) = next.next().expect("the convention keeps a register spare");
                    parking = spare.map(|spare| (spare, carrier));
                    carrier
                }
            };
            saves.push((register, carrier, offset as i32));
        }
        (saves, parking)
    }

    fn prologue(&self, live: &RegSet, like: &Inst) -> Vec<Inst> {
        let (convention, loc) = (&self.context.convention, like.loc);
        let (saves, parking) = self.stack_saves(live);
        let mut insts: Vec<_> =
            self.kept_in_registers().map(|(register, keeper)| Inst::copy(keeper, register, loc)).collect();
        insts.extend(parking.map(|(spare, carrier)| Inst::copy(spare, carrier, loc)));
        let mut height = self.frame.size as i32;
        for (register, carrier, offset) in saves.into_iter().rev() {
            insts.extend((carrier != register).then(|| Inst::copy(carrier, register, loc)));
            insts.extend(self.access(
                Opcode::Store,
                Operand::read(carrier),
                offset - std::mem::replace(&mut height, offset),
                loc,
            ));
        }
        insts.extend(parking.map(|(spare, carrier)| Inst::copy(carrier, spare, loc)));
        insts.extend(self.move_stack_pointer(-height, like));
        insts.extend(
            self.frame
                .needs
                .frame_register
                .then(|| Inst::copy(convention.frame_register, convention.stack_pointer, loc)),
        );
        insts
    }

    fn epilogue(&self, exit: &Inst) -> Vec<Inst> {
        let (convention, loc) = (&self.context.convention, exit.loc);
        let (saves, parking) = self.stack_saves(&exit.reads().map(|reg| reg.physical()).collect());
        let mut insts = Vec::new();
        insts.extend(
            self.frame
                .needs
                .frame_register
                .then(|| Inst::copy(convention.stack_pointer, convention.frame_register, loc)),
        );
        insts.extend(parking.map(|(spare, carrier)| Inst::copy(spare, carrier, loc)));
        let mut height = 0;
        for (register, carrier, offset) in saves {
            insts.extend(self.access(
                Opcode::Load,
                Operand::write(carrier),
                offset - std::mem::replace(&mut height, offset),
                loc,
            ));
            insts.extend((carrier != register).then(|| Inst::copy(register, carrier, loc)));
        }
        insts.extend(parking.map(|(spare, carrier)| Inst::copy(carrier, spare, loc)));
        insts.extend(self.move_stack_pointer(self.frame.size as i32 - height, exit));
        insts.extend(self.kept_in_registers().map(|(register, keeper)| Inst::copy(register, keeper, loc)));
        insts
    }

    fn kept_in_registers(&self) -> impl Iterator<Item = (Register, Register)> {
        self.frame.saved.iter().filter_map(|&(register, keeping)| match keeping {
            Keeping::Register(keeper) => Some((register, keeper)),
            Keeping::Stack(_) => None,
        })
    }

    /// A push or a pop, which first moves `sp` by a step.
    fn access(&self, opcode: fn(Memory) -> Opcode, data: Operand, step: i32, loc: Loc) -> impl Iterator<Item = Inst> {
        let file = data.read_reg().or(data.written_reg()).map_or(File::General, |reg| reg.physical().file);
        let memory = Memory::plain(whole_register(self.context.machine, file), Object::Unknown);
        let mut inst = Inst::new(opcode(memory), [data, Operand::read(self.context.convention.stack_pointer)], loc);
        crate::address::step_before(self.context, &mut inst, step).into_iter().chain([inst])
    }

    fn move_stack_pointer(&self, bytes: i32, like: &Inst) -> Option<Inst> {
        let pointer = self.context.convention.stack_pointer;
        (bytes != 0).then(|| self.context.add_offset(pointer, pointer, bytes, like))
    }
}
