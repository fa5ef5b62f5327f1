//! Where statements begin and how variables move, in the order of a finished function's addresses.
//!
//! A value that is in no register or slot any more is not lost to a debugger that can run backwards. It is described by
//! a *sighting*: a place that held it at an instruction which dominates this one. Since the value is in SSA form, the
//! last time that the call passed that instruction is the right one.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_asm::debug::{Holder, SightingId};
use zsim_ir::debug::{Formula, Loc, Operator, StatementKind};
use zsim_mir::{Block, Function, Imm, Operand, Reg};

use super::checked::{CheckedId, Condition, Holding};
use super::moments::{Moment, Moments};
use super::notes::{Part, Resident};
use super::placement::{Placement, Spoilt};
use crate::check::Place;
use crate::context::Context;

/// Parts of variables beyond this many at one point are left out, which keeps the time linear.
const MAX_PARTS: usize = 512;

/// A leaf of a formula in finished code.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Held(Holder),
    Seen(SightingId),
    Address(Imm),
}

/// Something whose formula changes along the code.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Part(Part),
    /// The address of this entry of `Timeline::delayed_stores`.
    DelayedStore(usize),
}

pub struct Statement {
    pub kind: StatementKind,
    pub loc: Loc,
    pub condition: Option<Formula<Source>>,
}

/// What is different just before an instruction, or at a statement that begins there.
pub struct Event {
    pub origin: u32,
    /// The origin of the last instruction of the same block.
    pub last_in_block: u32,
    /// Since the previous event. `None` if the subject has become unknown.
    pub changes: Vec<(Subject, Option<Formula<Source>>)>,
    pub statement: Option<Statement>,
}

pub struct Sighting {
    /// The origin of each copy of the instruction.
    pub origins: SmallVec<[u32; 1]>,
    pub holder: Holder,
}

pub struct DelayedStore {
    pub bytes: u32,
    /// Its address, if that is the same throughout the function.
    pub address: Option<Formula<Source>>,
}

#[derive(Default)]
pub struct Timeline {
    pub events: Vec<Event>,
    /// By `SightingId`.
    pub sightings: Vec<Sighting>,
    pub residents: Vec<Resident>,
    pub delayed_stores: Vec<DelayedStore>,
}

/// Where a checked instruction is in finished code.
#[derive(Clone, Copy)]
struct Occurrence {
    block: Block,
    step: usize,
    position: usize,
}

/// An instruction at every copy of which one place holds a value.
#[derive(Clone, Copy)]
struct Witness {
    inst: CheckedId,
    holding: Holding,
    /// Once some formula has used it.
    id: Option<SightingId>,
}

struct Builder<'a> {
    context: &'a Context<'a>,
    placement: &'a Placement,
    first_origins: SecondaryMap<Block, u32>,
    /// Of the instructions that run whenever their checked blocks do.
    occurrences: SecondaryMap<CheckedId, SmallVec<[Occurrence; 1]>>,
    witnesses: FxHashMap<Reg, Option<Witness>>,
    /// What holds after the last event, sorted.
    current: Vec<(Subject, Formula<Source>)>,
    timeline: Timeline,
}

impl Timeline {
    /// Just after scheduling. It numbers the instructions' origins from 1, in the order of their addresses.
    pub fn new(context: &Context, mut placement: Placement, function: &mut Function, layout: &[Block]) -> Timeline {
        placement.follow_schedule(function, layout);
        let mut first_origins = SecondaryMap::new();
        let mut origin = 1;
        for &block in layout {
            first_origins[block] = origin;
            for inst in &mut function.blocks[block].insts {
                inst.origin = origin;
                origin += 1;
            }
        }

        let residents = std::mem::take(&mut placement.checked.notes.residents);
        let mut builder = Builder {
            context,
            placement: &placement,
            first_origins,
            occurrences: occurrences(&placement, layout),
            witnesses: FxHashMap::default(),
            current: Vec::new(),
            timeline: Timeline { residents, ..Timeline::default() },
        };
        let notes = &placement.checked.notes;
        for &(address, bytes) in &notes.delayed_stores {
            let address = notes.formulas[address].substitute(|it| Some(Formula::leaf(Source::Address(it.as_imm()?))));
            builder.timeline.delayed_stores.push(DelayedStore { bytes, address });
        }
        for &block in layout {
            builder.add_block(block);
        }
        builder.timeline
    }
}

fn occurrences(placement: &Placement, layout: &[Block]) -> SecondaryMap<CheckedId, SmallVec<[Occurrence; 1]>> {
    let mut occurrences: SecondaryMap<CheckedId, SmallVec<[Occurrence; 1]>> = SecondaryMap::new();
    for &block in layout {
        let placed = &placement.blocks[block];
        let mut is_guarded = vec![false; placed.steps.len()];
        for run in placed.runs.iter().filter(|run| run.guard.is_some()) {
            is_guarded[run.steps.clone()].fill(true);
        }
        for (position, &step) in placed.step_at.iter().enumerate() {
            if let Some(step) = step.filter(|&step| !is_guarded[step])
                && let Some(inst) = placed.steps[step].checked
            {
                occurrences[inst].push(Occurrence { block, step, position: placed.bundle_start[position] });
            }
        }
    }
    occurrences
}

/// A moment in a finished block, with what cannot be trusted there.
struct Viewpoint<'a> {
    block: Block,
    moment: &'a Moment,
    spoilt: Spoilt,
}

impl Builder<'_> {
    fn add_block(&mut self, block: Block) {
        let placed = &self.placement.blocks[block];
        let Moments { statements, progress } = Moments::of_block(self.placement, &self.context.module.debug, block);
        let mut statements = statements.into_iter().peekable();
        for (position, &step) in placed.step_at.iter().enumerate().filter(|&(it, _)| placed.starts_bundle(it)) {
            while let Some(statement) = statements.next_if(|statement| statement.moment.position == position) {
                let viewpoint = self.viewpoint(block, &statement.moment);
                if let Some(condition) = self.condition(&viewpoint).filter(|it| it.as_constant() != Some(0)) {
                    let condition = condition.as_constant().is_none().then_some(condition);
                    let known = self.known_at(&viewpoint);
                    let statement = Statement { kind: statement.kind, loc: statement.loc, condition };
                    self.add_event(block, position, known, Some(statement));
                }
            }

            // Between statements, variables are shown as far as the source has come, unless that is under a guard.
            let reached = progress[..progress.partition_point(|(moment, _)| moment.position <= position)].last();
            let known = match reached.filter(|(moment, _)| moment.conditions.is_empty()) {
                None => Vec::new(),
                Some((moment, run)) => {
                    let mut moment = Moment { position, ..moment.clone() };
                    if let Some(step) = step.filter(|step| run.contains(step))
                        && let Some(checked) = placed.steps[step].checked
                    {
                        (moment.step, moment.checked) = (step, checked);
                    }
                    self.known_at(&self.viewpoint(block, &moment))
                }
            };
            self.add_event(block, position, known, None);
        }
    }

    fn viewpoint<'m>(&self, block: Block, moment: &'m Moment) -> Viewpoint<'m> {
        Viewpoint { block, moment, spoilt: self.placement.blocks[block].spoilt(moment.step, moment.position) }
    }

    fn add_event(
        &mut self,
        block: Block,
        position: usize,
        known: Vec<(Subject, Formula<Source>)>,
        statement: Option<Statement>,
    ) {
        let find = |list: &[(Subject, Formula<Source>)], subject: Subject| {
            list.binary_search_by_key(&subject, |entry| entry.0).ok()
        };
        let mut changes = Vec::new();
        if known != self.current {
            let lost = self.current.iter().filter(|(subject, _)| find(&known, *subject).is_none());
            changes.extend(lost.map(|(subject, _)| (*subject, None)));
            for (subject, formula) in &known {
                if find(&self.current, *subject).is_none_or(|old| self.current[old].1 != *formula) {
                    changes.push((*subject, Some(formula.clone())));
                }
            }
            self.current = known;
        }
        if !changes.is_empty() || statement.is_some() {
            let first = self.first_origins[block];
            let last_in_block = first + self.placement.blocks[block].step_at.len() as u32 - 1;
            self.timeline.events.push(Event { origin: first + position as u32, last_in_block, changes, statement });
        }
    }

    fn known_at(&mut self, viewpoint: &Viewpoint) -> Vec<(Subject, Formula<Source>)> {
        let notes = &self.placement.checked.notes;
        let parts = viewpoint.moment.assignments.iter().take(MAX_PARTS).map(|(part, id)| (Subject::Part(part), id));
        let stores = notes.delayed_stores.iter().enumerate().filter(|(_, (address, _))| !notes.is_constant(*address));
        let stores = stores.map(|(index, &(address, _))| (Subject::DelayedStore(index), address));
        let mut known = Vec::with_capacity(self.current.len() + 1);
        for (subject, id) in parts.chain(stores) {
            known.extend(self.resolve(viewpoint, &notes.formulas[id]).map(|formula| (subject, formula)));
        }
        known
    }

    /// A formula that is not zero if all of a moment's conditions hold.
    fn condition(&mut self, viewpoint: &Viewpoint) -> Option<Formula<Source>> {
        let mut all: Option<Formula<Source>> = None;
        for condition in &viewpoint.moment.conditions {
            let next = match condition {
                Condition::Unknown => return None,
                Condition::Formula(formula) => self.resolve(viewpoint, formula)?,
                Condition::Guard(guard) => Formula::leaf(Source::Held(Holder::Register(guard.predicate.physical())))
                    .apply_constant(Operator::Xor, guard.negated.into())?,
            };
            // Each is 0 or 1.
            all = Some(match all {
                Some(earlier) => earlier.apply(Operator::And, next)?,
                None => next,
            });
        }
        Some(all.unwrap_or(Formula::constant(1)))
    }

    fn resolve(&mut self, viewpoint: &Viewpoint, formula: &Formula<Operand>) -> Option<Formula<Source>> {
        formula.substitute(|operand| match operand.read_reg() {
            Some(value) => self.locate(viewpoint, value),
            None => operand.as_imm().map(|address| Formula::leaf(Source::Address(address))),
        })
    }

    fn locate(&mut self, viewpoint: &Viewpoint, value: Reg) -> Option<Formula<Source>> {
        let checked = &self.placement.checked;
        let Moment { checked: inst, ref vanished, .. } = *viewpoint.moment;
        if !vanished.is_empty() && vanished.contains(&checked.notes.defining_block(value)?) {
            return None;
        }
        let &(root, offset) = checked.names.get(&value)?;

        // The stack is best, as it outlasts calls.
        let holders = checked.holders(inst, root).iter().filter(|holding| !viewpoint.spoilt.contains(holding.place));
        let best = holders.max_by_key(|holding| (holding.offset == offset, holding.place)).copied();
        let (source, held_offset) = match best.or_else(|| self.stepped_pointer(viewpoint, root)) {
            Some(holding) => (Source::Held(holder(holding.place)), holding.offset),
            None => self.sighting(viewpoint, root)?,
        };
        match self.context.wrap(offset.wrapping_sub(held_offset)) {
            0 => Some(Formula::leaf(source)),
            distance => {
                let sum = Formula::leaf(source).apply_constant(Operator::Add, distance)?;
                sum.zero_extend(self.context.machine.model.pointer_bits)
            }
        }
    }

    /// A pointer of a pipelined loop that holds a value at some offset, although other trips have moved it.
    fn stepped_pointer(&self, viewpoint: &Viewpoint, value: Reg) -> Option<Holding> {
        let (checked, placed) = (&self.placement.checked, &self.placement.blocks[viewpoint.block]);
        let moment = viewpoint.moment;
        // A moment that follows a run belongs to the trip of that run's last step.
        let is_at_own_step = placed.steps[moment.step].checked == Some(moment.checked);
        let step = if is_at_own_step { moment.step } else { moment.step.checked_sub(1)? };
        let first = checked.blocks[checked.insts[placed.steps[step].checked?].block].insts().next()?;
        checked.holders(first, value).iter().find_map(|holding| {
            let Place::Register(pointer) = holding.place else { return None };
            let distance = placed.distance(step, moment.position, pointer)?;
            Some(Holding { offset: holding.offset.wrapping_add(distance), ..*holding })
        })
    }

    /// Where a value was seen on the way to a viewpoint, and the offset that it had there.
    fn sighting(&mut self, viewpoint: &Viewpoint, value: Reg) -> Option<(Source, i32)> {
        if !self.witnesses.contains_key(&value) {
            let witness = self.find_witness(value);
            self.witnesses.insert(value, witness);
        }
        let mut witness = self.witnesses[&value].filter(|witness| self.has_passed(witness.inst, viewpoint))?;
        if witness.id.is_none() {
            let copies = self.occurrences[witness.inst].iter();
            let origins = copies.map(|copy| self.first_origins[copy.block] + copy.position as u32).collect();
            witness.id = Some(SightingId(self.timeline.sightings.len() as u32));
            self.timeline.sightings.push(Sighting { origins, holder: holder(witness.holding.place) });
            self.witnesses.insert(value, Some(witness));
        }
        Some((Source::Seen(witness.id?), witness.holding.offset))
    }

    fn find_witness(&self, value: Reg) -> Option<Witness> {
        let checked = &self.placement.checked;
        for &inst in checked.witnesses.get(&value)? {
            let copies = &self.occurrences[inst];
            if copies.is_empty() || copies.len() != self.placement.run_counts[checked.insts[inst].block] {
                continue;
            }
            let is_sound = |holding: &&Holding| {
                let spoilt = |copy: &Occurrence| self.placement.blocks[copy.block].spoilt(copy.step, copy.position);
                copies.iter().all(|copy| !spoilt(copy).contains(holding.place))
            };
            if let Some(&holding) = checked.holders(inst, value).iter().find(is_sound) {
                return Some(Witness { inst, holding, id: None });
            }
        }
        None
    }

    /// Whether an instruction dominates a viewpoint, and scheduling has left every copy of it on the same side.
    fn has_passed(&self, inst: CheckedId, viewpoint: &Viewpoint) -> bool {
        let checked = &self.placement.checked;
        let moment = viewpoint.moment;
        let (above, below) = (checked.insts[inst].block, checked.insts[moment.checked].block);
        let dominates = if above == below { inst < moment.checked } else { checked.dominators.dominates(above, below) };
        let mut nearby = self.occurrences[inst].iter().filter(|copy| copy.block == viewpoint.block);
        dominates && nearby.all(|copy| (copy.step < moment.step) == (copy.position < moment.position))
    }
}

fn holder(place: Place) -> Holder {
    match place {
        Place::Register(register) => Holder::Register(register),
        Place::Stack(offset) => Holder::Frame(offset),
    }
}
