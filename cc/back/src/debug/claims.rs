//! Where each variable is just before each instruction.
//!
//! Claims are made on checked code, and an instruction's `origin` then names its set of them. A later pass that
//! would falsify an instruction's claims sets its origin to 0.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use zsim_ir::analysis::Cfg;
use zsim_isa::{File, Register};
use zsim_mir::{Block, Function, Imm, Inst, Opcode, Operand};

use super::bindings::{Bindings, Part, Reader};
use crate::check::{Place, Proof, Root, State, Virtual};
use crate::context::Context;
use crate::regset::RegSet;
use crate::schedule::late::SPECULATED;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Whereabouts {
    /// The register's contents plus this.
    Register(Register, i32),
    /// At this distance from the entry's `sp`.
    Stack(i32),
    Constant(Imm),
}

pub type Claim = (Part, Whereabouts);

/// Bindings beyond this many are left out, which keeps the time linear.
const MAX_VARIABLES: usize = 512;

#[derive(Default)]
pub struct Claims {
    /// Each is sorted by part.
    sets: Vec<Vec<Claim>>,
    /// For each origin, its set, and what scheduling has changed beneath it.
    origins: Vec<(u32, Option<Box<Changes>>)>,
}

#[derive(Clone, Default)]
struct Changes {
    registers: RegSet,
    stack: bool,
}

impl Claims {
    /// For each instruction of the function, in order, its new origin.
    pub fn make(
        context: &Context,
        function: &Function,
        proof: &Proof,
        original: &Virtual,
        bindings: &Bindings,
    ) -> (Claims, Vec<u32>) {
        let (mut claims, mut origins) = (Claims::default(), Vec::new());
        let mut reader = Reader::new(bindings);
        let mut holders = FxHashMap::default();
        for (block, data) in &function.blocks {
            // An instruction that the back end added belongs to the moment of the next that it did not.
            let own = |inst: &Inst| original.inst(inst.origin).map(|it| it.origin).filter(|&moment| moment != 0);
            let mut moments: Vec<_> = data
                .insts
                .iter()
                .rev()
                .scan(None, |next, inst| Some(*next.insert(own(inst).or(*next).unwrap_or(0))))
                .collect();
            proof.replay(block, |state| {
                let set = match moments.pop().unwrap_or(0) {
                    0 => Vec::new(),
                    moment => {
                        index_holders(state, &mut holders);
                        let locate = |&(part, value): &(Part, Operand)| {
                            Some((part, locate(context, proof, &holders, part, value)?))
                        };
                        reader.at(moment).iter().take(MAX_VARIABLES).filter_map(locate).collect()
                    }
                };
                if claims.sets.last() != Some(&set) {
                    claims.sets.push(set);
                }
                claims.origins.push((claims.sets.len() as u32 - 1, None));
                origins.push(claims.origins.len() as u32);
            });
        }
        (claims, origins)
    }

    pub fn at(&self, origin: u32) -> impl Iterator<Item = Claim> {
        let (set, changes) = match origin.checked_sub(1).and_then(|index| self.origins.get(index as usize)) {
            Some((set, changes)) => (&self.sets[*set as usize][..], changes.as_deref()),
            None => (&[][..], None),
        };
        set.iter().copied().filter(move |&(_, place)| match (place, changes) {
            (Whereabouts::Register(register, _), Some(changes)) => !changes.registers.contains(register),
            (Whereabouts::Stack(_), Some(changes)) => !changes.stack,
            _ => true,
        })
    }

    /// Gives every instruction an origin of its own, rising through each block, so that moves can be seen.
    pub fn number(&mut self, function: &mut Function) {
        self.sets.push(Vec::new());
        let none = (self.sets.len() as u32 - 1, None);
        let old = std::mem::take(&mut self.origins);
        for inst in crate::flow::all_insts_mut(function) {
            self.origins.push(inst.origin.checked_sub(1).map_or(&none, |index| &old[index as usize]).clone());
            inst.origin = self.origins.len() as u32;
        }
    }

    /// Withdraws the claims on whatever an instruction that has changed sides since `number` writes.
    pub fn follow_schedule(&mut self, function: &Function) {
        self.follow_speculation(function);
        for insts in function.blocks.values().map(|block| &block.insts) {
            for (position, inst) in insts.iter().enumerate() {
                let later = insts[position + 1..].iter().take(crate::schedule::WINDOW);
                for other in later.filter(|other| other.origin != SPECULATED && other.origin < inst.origin) {
                    self.withdraw(inst, other);
                    self.withdraw(other, inst);
                }
            }
        }
    }

    /// A register that is written on speculation holds nothing that can be claimed, until it is written again.
    fn follow_speculation(&mut self, function: &Function) {
        let cfg = Cfg::new(function);
        let mut spoilt_at_start: SecondaryMap<Block, RegSet> = SecondaryMap::new();
        let mut grew = true;
        while std::mem::take(&mut grew) {
            for &block in cfg.reverse_postorder() {
                let (data, mut spoilt) = (&function.blocks[block], spoilt_at_start[block]);
                for inst in &data.insts {
                    if inst.origin == SPECULATED {
                        inst.writes().for_each(|reg| spoilt.insert(reg.physical()));
                    } else if !spoilt.is_empty() {
                        self.origins[inst.origin as usize - 1].1.get_or_insert_default().registers |= spoilt;
                        inst.writes().filter(|_| inst.guard.is_none()).for_each(|reg| spoilt.remove(reg.physical()));
                    }
                }
                for &next in &data.successors {
                    grew |= !(spoilt - spoilt_at_start[next]).is_empty();
                    spoilt_at_start[next] |= spoilt;
                }
            }
        }
    }

    fn withdraw(&mut self, from: &Inst, writer: &Inst) {
        let changes = self.origins[from.origin as usize - 1].1.get_or_insert_default();
        writer.writes().for_each(|reg| changes.registers.insert(reg.physical()));
        changes.stack |= matches!(writer.opcode, Opcode::Store(_));
    }
}

/// A place for each root, and its offset there. The stack is best, as it outlasts calls.
fn index_holders(state: &State, holders: &mut FxHashMap<Root, (Place, i32)>) {
    holders.clear();
    for (place, name) in state.contents().filter(|(_, name)| matches!(name.root, Root::Value(_))) {
        let best = holders.entry(name.root).or_insert((place, name.offset));
        *best = (place, name.offset).max(*best);
    }
}

fn locate(
    context: &Context,
    proof: &Proof,
    holders: &FxHashMap<Root, (Place, i32)>,
    part: Part,
    value: Operand,
) -> Option<Whereabouts> {
    let Some(value) = value.read_reg() else { return value.as_imm().map(Whereabouts::Constant) };
    let name = proof.name(value);
    let &(place, offset) = holders.get(&name.root)?;
    let is_pointer = u32::from(part.bytes) == context.machine.model.pointer_bytes();
    match (place, context.wrap(name.offset.wrapping_sub(offset))) {
        (Place::Stack(address), 0) => Some(Whereabouts::Stack(address)),
        (Place::Register(register), 0) => Some(Whereabouts::Register(register, 0)),
        (Place::Register(register), distance) if is_pointer && register.file != File::Vector => {
            Some(Whereabouts::Register(register, distance))
        }
        _ => None,
    }
}
