//! Folds the arithmetic that makes an address into its accesses, where a mode can do it: an indexed, scaled or absolute
//! one, or one with a general register as its base.
//!
//! An address is a sum of registers times constants, plus a constant. It starts as the base of some accesses, and a
//! search replaces its registers by their definitions. Of the sums that a mode has, it takes the one that saves most.

use cranelift_entity::SecondaryMap;
use smallvec::{SmallVec, smallvec};
use zsim_isa::{File, FormId, Op, OperandKind};
use zsim_mir::{AccessKind, Addressing, Block, Function, Imm, Inst, ModeId, Opcode, Operand, Reg, Sum};

use crate::context::Context;
use crate::effects::is_call;
use crate::flow::FlowAnalysis;

/// How many definitions an address may absorb, and how many registers it may have.
const MOST_DEFINITIONS: usize = 6;
const MOST_TERMS: usize = 3;

/// Registers times constants plus a constant, modulo the pointer's width. No register is in it twice.
#[derive(Clone)]
struct Address {
    terms: SmallVec<[(Reg, i32); MOST_TERMS]>,
    constant: Imm,
}

#[derive(Clone)]
struct Definition {
    value: Address,
    /// The cycles that it takes in one call of the function.
    cycles: f32,
    stretch: Stretch,
}

/// Numbers a stretch of a block without calls. Arithmetic is folded only within one, so that its sources need not
/// live through a call or a loop.
type Stretch = u32;

/// An access, with its place.
#[derive(Clone, Copy)]
struct Site {
    block: Block,
    index: usize,
    stretch: Stretch,
}

/// A mode, with the operands that follow the data register.
type Choice = (ModeId, SmallVec<[Operand; 3]>);

/// A way to make all the accesses through one base, and the cycles that it saves.
type Plan = (f32, Vec<Choice>);

struct Folder<'a> {
    context: &'a Context<'a>,
    function: &'a Function,
    definitions: SecondaryMap<Reg, Option<Definition>>,
    uses: SecondaryMap<Reg, u32>,
    /// The accesses through each base.
    sites: SecondaryMap<Reg, Vec<Site>>,
}

/// Whether the machine has a mode for this pass to use.
pub fn has_work(context: &Context) -> bool {
    context.skeleton.modes.iter().any(|(_, mode)| mode.sum.is_some() && !mode.is_linear())
}

pub fn run(context: &Context, function: &mut Function, flow: &FlowAnalysis) {
    let folder = Folder::new(context, function, flow);
    let mut changes = Vec::new();
    for (base, sites) in folder.sites.iter().filter(|&(base, sites)| sites.len() == folder.uses[base] as usize) {
        let (address, mut best) = (Address { terms: smallvec![(base, 1)], constant: Imm::Int(0) }, None);
        if !sites.is_empty() {
            folder.search(sites, &address, &[(base, 1.0)], 0.0, MOST_DEFINITIONS, &mut best);
        }
        changes.extend(best.into_iter().flat_map(|(_, choices)| sites.iter().copied().zip(choices)));
    }
    for (site, (mode, operands)) in changes {
        let access = &mut function.blocks[site.block].insts[site.index];
        let base = access.operands[1].read_reg();
        access.operands.truncate(1);
        access.operands.extend(operands);
        if let Some(memory) = access.memory_mut() {
            (memory.addressing, memory.base) = (Addressing::Mode(mode), base);
        }
    }
    crate::ssa::simplify::run(context, function, &flow.cfg);
}

impl Address {
    fn of(operand: &Operand) -> Option<Address> {
        match *operand {
            Operand::Imm(Imm::Slot(..) | Imm::Label(_)) => None,
            Operand::Imm(constant) => Some(Address { terms: SmallVec::new(), constant }),
            Operand::Reg(operand) => Some(Address { terms: smallvec![(operand.read?, 1)], constant: Imm::Int(0) }),
        }
    }

    /// `self + other * factor`. The linker can add one symbol, once.
    fn plus(mut self, other: &Address, factor: i32) -> Option<Address> {
        self.constant = match (self.constant, other.constant) {
            (own, Imm::Int(number)) => own.plus(number.wrapping_mul(factor))?,
            (Imm::Int(number), symbol) if factor == 1 => symbol.plus(number)?,
            _ => return None,
        };
        for &(reg, scale) in &other.terms {
            if self.terms.len() == MOST_TERMS || self.terms.iter().any(|term| term.0 == reg) {
                return None;
            }
            self.terms.push((reg, scale.wrapping_mul(factor)));
        }
        Some(self)
    }
}

impl<'a> Folder<'a> {
    fn new(context: &'a Context, function: &'a Function, flow: &FlowAnalysis) -> Folder<'a> {
        let (definitions, uses, sites) = Default::default();
        let mut folder = Folder { context, function, definitions, uses, sites };
        let mut stretch = 0;
        for &block in flow.order() {
            let data = &function.blocks[block];
            stretch += 1;
            for &(_, arg) in data.phis.iter().flat_map(|phi| &phi.args) {
                folder.uses[arg] += 1;
            }
            for (index, inst) in data.insts.iter().enumerate() {
                stretch += Stretch::from(is_call(inst));
                inst.virtual_reads().for_each(|reg| folder.uses[reg] += 1);
                if let Some(base) =
                    inst.operands.get(1).and_then(Operand::read_reg).filter(|_| inst.has_linear_address())
                {
                    folder.sites[base].push(Site { block, index, stretch });
                } else if let Some((result, value)) = folder.sum_computed_by(inst) {
                    let cycles = context.timing(function, inst, 0).map_or(1, |timing| timing.cycles()) as f32;
                    folder.definitions[result] = Some(Definition { value, cycles: cycles * data.frequency, stretch });
                }
            }
        }
        folder
    }

    /// Every file that this follows is at least as wide as a pointer, so the low bits come through.
    fn sum_computed_by(&self, inst: &Inst) -> Option<(Reg, Address)> {
        let is_word = |reg: Reg| matches!(self.function.file(reg), File::General | File::Index | File::Modify);
        if inst.guard.is_some() || inst.writes().count() != 1 || !inst.reads().chain(inst.writes()).all(is_word) {
            return None;
        }
        let zero = Address { terms: SmallVec::new(), constant: Imm::Int(0) };
        let value = match (&inst.opcode, &inst.operands[..]) {
            (Opcode::Copy | Opcode::Constant, [_, source]) => Address::of(source)?,
            (&Opcode::Form(form), [.., left, right]) => {
                match (self.context.forms.facts(form).binary?, right.as_imm()) {
                    (Op::Add, _) => Address::of(left)?.plus(&Address::of(right)?, 1)?,
                    (Op::Sub, _) => Address::of(left)?.plus(&Address::of(right)?, -1)?,
                    (Op::Mul, Some(Imm::Int(factor))) => zero.plus(&Address::of(left)?, factor)?,
                    (Op::Shl, Some(Imm::Int(count @ 0..16))) => zero.plus(&Address::of(left)?, 1 << count)?,
                    _ => return None,
                }
            }
            _ => return None,
        };
        Some((inst.writes().next()?, value))
    }

    /// Tries an address, and then each way to expand it. `open` has the registers that may yet be replaced, each with
    /// the share of its definition that would then be saved.
    fn search(
        &self,
        sites: &[Site],
        address: &Address,
        open: &[(Reg, f32)],
        saved: f32,
        room: usize,
        best: &mut Option<Plan>,
    ) {
        if let Some(plan) =
            self.plan(sites, address, saved).filter(|plan| plan.0 > best.as_ref().map_or(0.0, |it| it.0))
        {
            *best = Some(plan);
        }
        for (position, &(reg, share)) in open.iter().enumerate().filter(|_| room > 0) {
            let Some(Definition { value, cycles, stretch }) = &self.definitions[reg] else { continue };
            if !value.terms.is_empty() && sites.iter().any(|site| site.stretch != *stretch) {
                continue;
            }
            let mut rest = address.clone();
            let Some(at) = rest.terms.iter().position(|term| term.0 == reg) else { continue };
            let (_, scale) = rest.terms.remove(at);
            if let Some(expanded) = rest.plus(value, scale) {
                let sources = value.terms.iter().map(|&(source, _)| (source, share / self.uses[source] as f32));
                let open: SmallVec<[_; MOST_TERMS]> = open[position + 1..].iter().copied().chain(sources).collect();
                self.search(sites, &expanded, &open, saved + share * cycles, room - 1, best);
            }
        }
    }

    fn plan(&self, sites: &[Site], address: &Address, mut saved: f32) -> Option<Plan> {
        let (context, modes) = (self.context, &self.context.skeleton.modes);
        let cycles = |form: FormId| {
            let form = context.machine.form(form);
            (form.occupancy + form.latency.max(form.occupancy)) as f32 / 2.0
        };
        let mut choices = Vec::new();
        for site in sites {
            let (data, function) = (&self.function.blocks[site.block], self.function);
            let access = &data.insts[site.index];
            let kind = AccessKind::of(context.machine, access, |reg| function.file(reg))?;
            let constant = address.constant.plus(access.memory()?.offset)?;
            let (form, choice) = modes.forms_of(kind).iter().find_map(|&(form, id)| {
                let mode = Some(modes.get(id)).filter(|mode| !mode.is_linear())?;
                let operands = self.operands(mode.sum.as_ref()?, &mode.operands, &address.terms, constant)?;
                context.skeleton.has_room_for_access(context.machine, form).then_some((form, (id, operands)))
            })?;
            let is_long = choice.1.iter().filter_map(Operand::as_imm).any(|value| context.is_long(value));
            let penalty = if is_long { context.machine.penalty.long_immediate as f32 } else { 0.0 };
            saved -= data.frequency * (penalty + cycles(form) - cycles(context.form_of(function, access)?));
            choices.push(choice);
        }
        Some((saved, choices))
    }

    /// The operands with which a mode's sum is these terms plus a constant.
    fn operands(
        &self,
        sum: &Sum,
        kinds: &[OperandKind],
        terms: &[(Reg, i32)],
        constant: Imm,
    ) -> Option<SmallVec<[Operand; 3]>> {
        let mut operands: SmallVec<[Operand; 3]> = smallvec![Operand::int(0); kinds.len()];
        let mut unplaced = SmallVec::<[_; MOST_TERMS]>::from_slice(terms);
        // A term of fixed scale chooses first, since one with a shift can take more.
        let registers = sum.terms.iter().filter(|term| term.kind.file().is_some());
        for term in
            registers.clone().filter(|term| term.shift.is_none()).chain(registers.filter(|term| term.shift.is_some()))
        {
            let counts = match term.shift.map(|position| kinds[usize::from(position) - 1]) {
                Some(OperandKind::Number { limit }) => limit.min(16),
                _ => 1,
            };
            let (at, count) = unplaced.iter().enumerate().find_map(|(at, &(reg, scale))| {
                let count =
                    (0..counts).find(|&count| self.context.wrap(term.scale << count) == self.context.wrap(scale))?;
                (term.kind.file() == Some(self.function.file(reg))).then_some((at, count))
            })?;
            operands[usize::from(term.position) - 1] = Operand::read(unplaced.remove(at).0);
            if let Some(position) = term.shift {
                operands[usize::from(position) - 1] = Operand::int(count as i32);
            }
        }

        let is_wide =
            |kind| matches!(kind, OperandKind::Immediate { bits } if bits >= self.context.machine.model.pointer_bits);
        let value = match (constant, sum.immediate()) {
            (Imm::Int(bytes), _) => Imm::Int(sum.immediate_for(self.context.wrap(bytes))?),
            (symbol, Some(term)) if term.scale == 1 && is_wide(term.kind) => {
                symbol.plus(sum.constant.wrapping_neg())?
            }
            _ => return None,
        };
        if let Some(term) = sum.immediate() {
            operands[usize::from(term.position) - 1] = Operand::Imm(value);
        }
        let immediates = sum.terms.iter().filter(|term| term.kind.file().is_none()).count();
        (unplaced.is_empty() && immediates <= 1).then_some(operands)
    }
}
