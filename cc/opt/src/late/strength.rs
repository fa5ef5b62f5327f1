//! Strength reduction: addresses that advance steadily become pointers that are stepped, products become
//! sums, and a counter that only counts gives way to a test of one of those pointers.

use rustc_hash::{FxHashMap, FxHashSet};
use zsim_ir::analysis::Frequencies;
use zsim_ir::{Block, Function, Kind, Op, Terminator, Type, Value};
use zsim_isa::mask;

use crate::context::Context;
use crate::fold::Folder;
use crate::loops::counted::will_be_hardware;
use crate::loops::evolution::{Evolution, Evolutions};
use crate::loops::forest::{Forest, LoopShape};
use crate::loops::linear::Linear;
use crate::loops::trip_count::Test;
use crate::support::blocks::{add_entry, add_phi, prepend};
use crate::support::values::{Base, UseCounts, incoming, split_offset, use_counts};

/// The share of the iterations that must use a variable for it to be worth stepping in all of them.
const LEAST_SHARE: f32 = 0.3;
const MOST_GROUPS: usize = 64;

/// Values that differ from one another by constants.
struct Group {
    ty: Type,
    evolution: Evolution,
    /// Each with its distance from `evolution`.
    members: Vec<(Value, i128)>,
    /// How often members are used, for each iteration.
    share: f32,
    /// Whether the loop steps the first member already.
    has_phi: bool,
    /// Whether every iteration reads or writes through one.
    is_always_accessed: bool,
    /// Its value at the start of an iteration and at the end, once it is stepped.
    stepped: Option<(Value, Value)>,
}

pub fn run(function: &mut Function, context: &Context) -> bool {
    let mut forest = Forest::new(function);
    let frequencies = context.frequencies(function, &forest.cfg, &forest.loops);
    let mut uses = use_counts(function);
    let shapes = forest.shapes();
    for &shape in &shapes {
        let evolutions = Evolutions::new(function, context, &forest, shape);
        let mut reducer =
            Reducer { evolutions, uses: &mut uses, groups: Vec::new(), results: Vec::new(), added: Vec::new() };
        reducer.gather(&frequencies);
        reducer.reduce();
        let Reducer { evolutions, added, .. } = reducer;
        let emitted = evolutions.finish();
        for &value in &emitted {
            function.kind(value).for_each_operand(|&operand| uses[operand] += 1);
        }
        forest.append(function, shape.preheader, emitted);
        for (value, block) in added {
            forest.places[value] = Some(block);
        }
    }
    !shapes.is_empty()
}

struct Reducer<'a, 'u> {
    evolutions: Evolutions<'a>,
    uses: &'u mut UseCounts,
    groups: Vec<Group>,
    /// The induction variables that something other than an induction variable uses, and that stay as they are,
    /// each with the number of such uses.
    results: Vec<(Value, u32)>,
    added: Vec<(Value, Block)>,
}

impl Reducer<'_, '_> {
    fn shape(&self) -> LoopShape {
        self.evolutions.shape
    }

    fn function(&self) -> &Function {
        self.evolutions.folder.function
    }

    fn gather(&mut self, frequencies: &Frequencies) {
        let (forest, shape) = (self.evolutions.forest, self.shape());
        let (own, model) = (forest.own_blocks(shape), self.evolutions.folder.context.model);
        let values: Vec<Value> = own.iter().flat_map(|&block| &self.function().blocks[block].body).copied().collect();
        let mut inner_uses: FxHashMap<Value, u32> = FxHashMap::default();
        let mut accessed = FxHashSet::default();
        let strides = self.strides();
        let runs_every_trip =
            |value: Value| forest.places[value].is_some_and(|block| forest.dominators.dominates(block, shape.latch));
        for &value in &values {
            match *self.function().kind(value) {
                Kind::Load { address, .. } | Kind::Store { address, .. } if runs_every_trip(value) => {
                    accessed.insert(address);
                }
                Kind::Load { .. } | Kind::Store { .. } => {}
                ref kind if self.evolutions.of(value).is_some() => {
                    kind.for_each_operand(|&operand| *inner_uses.entry(operand).or_default() += 1)
                }
                _ => {}
            }
        }
        for value in values {
            let Some(evolution) = self.evolutions.of(value).filter(|evolution| evolution.step.as_constant() != Some(0))
            else {
                continue;
            };
            let Some(block) = forest.places[value] else { continue };
            let outer_uses = self.uses[value].saturating_sub(inner_uses.get(&value).copied().unwrap_or(0));
            let is_result = outer_uses > 0;
            let is_phi = matches!(self.function().kind(value), Kind::Phi(_));
            let ty = self.function().ty(value);
            if (!is_result && !is_phi)
                || (is_phi && block != shape.header)
                || !(ty.is_pointer() || self.has_product(value, 3))
            {
                if is_result {
                    self.results.push((value, outer_uses));
                }
                continue;
            }
            if matches!(split_offset(self.function(), model, value).0, Base::Value(base) if strides.contains(&base)) {
                continue;
            }
            let evolution = evolution.clone();
            let Some(group) = self.group_for(ty, &evolution) else {
                self.results.push((value, outer_uses));
                continue;
            };
            group.members.push((value, evolution.start.constant - group.evolution.start.constant));
            group.share += if is_result { frequencies.block(block) / frequencies.block(shape.header) } else { 0.0 };
            group.has_phi |= is_phi;
            group.is_always_accessed |= accessed.contains(&value);
        }
    }

    /// The pointers by which a phi advances a variable distance at a time. Each is one pre-increment already.
    fn strides(&self) -> FxHashSet<Value> {
        let (function, shape) = (self.function(), self.shape());
        let source = |&pointer: &Value| match *function.kind(pointer) {
            Kind::PtrAdd(source, _) if self.evolutions.of(source).is_some() => Some(source),
            _ => None,
        };
        let is_stride = |&pointer: &Value| matches!(*function.kind(pointer), Kind::PtrAdd(_, step) if function.as_constant(step).is_none());
        let phis = function.phis(shape.header).iter().filter(|&&phi| self.evolutions.of(phi).is_some());
        phis.flat_map(|&phi| std::iter::successors(incoming(function, phi, shape.latch), source))
            .filter(is_stride)
            .collect()
    }

    /// Whether computing an induction variable takes a multiplication.
    fn has_product(&self, value: Value, depth: u32) -> bool {
        match *self.function().kind(value) {
            _ if depth == 0 || self.evolutions.of(value).is_none() => false,
            Kind::Op(Op::Mul, ..) => true,
            Kind::Op(op, args, _) => args[..op.arity()].iter().any(|&operand| self.has_product(operand, depth - 1)),
            _ => false,
        }
    }

    fn group_for(&mut self, ty: Type, evolution: &Evolution) -> Option<&mut Group> {
        let matches = |group: &Group| {
            group.ty == ty
                && group.evolution.step == evolution.step
                && group.evolution.start.has_terms_of(&evolution.start)
        };
        let position = self.groups.iter().position(matches).unwrap_or(self.groups.len());
        if position == self.groups.len() && position < MOST_GROUPS {
            let (evolution, members) = (evolution.clone(), Vec::new());
            self.groups.push(Group {
                ty,
                evolution,
                members,
                share: 0.0,
                has_phi: false,
                is_always_accessed: false,
                stepped: None,
            });
        }
        self.groups.get_mut(position)
    }

    fn reduce(&mut self) {
        let context = self.evolutions.folder.context;
        let is_innermost = !self.evolutions.forest.loops.has_children(self.shape().id);
        let mut groups = std::mem::take(&mut self.groups);
        groups.sort_by(|a, b| b.has_phi.cmp(&a.has_phi).then(b.share.total_cmp(&a.share)));
        // An outer loop leaves index registers to its inner loops.
        let mut room = if is_innermost { context.machine.registers.index } else { context.machine.registers.index / 2 };
        for group in &mut groups {
            if group.has_phi || (group.share >= LEAST_SHARE && room > 0) {
                room = room.saturating_sub(1);
                self.step(group);
            } else {
                self.results.extend(group.members.iter().map(|member| (member.0, u32::MAX)));
            }
        }
        self.groups = groups;
        for (block, _) in self.evolutions.forest.exits(self.shape()) {
            if let Some(test) = self.evolutions.test(block) {
                self.replace_test(&test);
            }
        }
    }

    /// Adds a variable that starts at `start` and grows by `step`, and gives it before and after that.
    fn add_variable(&mut self, ty: Type, evolution: &Evolution) -> (Value, Value) {
        let (shape, folder) = (self.shape(), &mut self.evolutions.folder);
        let (start, step) =
            (evolution.start.build(folder, ty), evolution.step.build(folder, Type::int(evolution.step.width)));
        let function = &mut *folder.function;
        let phi = add_phi(function, shape.header, ty, vec![(shape.preheader, start)]);
        let next = function.add_inst(sum(ty, phi, step), ty, function.blocks[shape.latch].loc);
        function.blocks[shape.latch].body.push(next);
        add_entry(function, phi, shape.latch, next);
        self.added.extend([(phi, shape.header), (next, shape.latch)]);
        for operand in [start, step] {
            self.uses[operand] += 1;
        }
        (phi, next)
    }

    fn step(&mut self, group: &mut Group) {
        let (shape, width) = (self.shape(), group.evolution.start.width);
        let own = group.members.first().map(|member| member.0).filter(|_| group.has_phi);
        let (phi, next) = match own.and_then(|phi| Some((phi, incoming(self.function(), phi, shape.latch)?))) {
            Some(stepped) => stepped,
            None => self.add_variable(group.ty, &group.evolution),
        };
        group.stepped = Some((phi, next));
        let folder = &mut self.evolutions.folder;
        for &(member, distance) in group.members.iter().filter(|member| member.0 != phi) {
            let distance = folder.int(Type::int(width), distance as u128);
            if matches!(folder.function.kind(member), Kind::Phi(_)) {
                folder.function.blocks[shape.header].body.retain(|&value| value != member);
                prepend(folder.function, shape.header, [member]);
            }
            folder.function.values[member].kind = sum(group.ty, phi, distance);
        }
    }

    /// Whether the counter of a test would be dead without it.
    fn only_counts(&self, test: &Test) -> bool {
        let [phi] = self.evolutions.variant_terms(test.counter)[..] else { return false };
        let function = self.function();
        let needs_phi = |result: Value| {
            let terms = self.evolutions.variant_terms(result);
            terms.iter().any(|&term| term == phi || !matches!(function.kind(term), Kind::Phi(_)))
        };
        let others = self.results.iter().filter(|&&(result, uses)| result != test.counter || uses > 1);
        function.ty(phi).is_int() && self.uses[test.condition] == 1 && !others.map(|result| result.0).any(needs_phi)
    }

    fn replace_test(&mut self, test: &Test) -> Option<()> {
        let passes = self.only_counts(test).then(|| self.evolutions.passes(test))??;
        let (shape, forest, context) = (self.shape(), self.evolutions.forest, self.evolutions.folder.context);
        let trips = passes.as_constant().map(|passes| passes + 1);
        if will_be_hardware(self.function(), context, forest, shape, trips) {
            return None;
        }
        let runs_to_end = forest.exits(shape).len() == 1 && !forest.may_stop(self.function(), context, shape);
        let most_passes = passes.as_constant().map_or(u128::MAX, |passes| passes as u128) & mask(passes.width);
        // A pointer must not come round to its last value early.
        let is_usable = |group: &&Group| {
            let Some(step) =
                group.evolution.step.as_constant().filter(|_| group.stepped.is_some() && group.ty.is_pointer())
            else {
                return false;
            };
            (runs_to_end && group.is_always_accessed)
                || most_passes <= mask(context.model.pointer_bits) >> step.trailing_zeros()
        };
        let is_latch = test.block == shape.latch;
        let (tested, end) = match self.groups.iter().find(is_usable) {
            Some(group) => {
                let (evolution, ty, (phi, next)) = (group.evolution.clone(), group.ty, group.stepped?);
                let end = self.evolutions.after(&evolution, &passes).plus(&evolution.step, is_latch.into());
                (if is_latch { next } else { phi }, end.build(&mut self.evolutions.folder, ty))
            }
            None if is_latch && self.compares_with_register(test) => {
                let (ty, step) = (Type::int(passes.width), Linear::constant(-1, passes.width));
                let (_, next) = self.add_variable(ty, &Evolution { start: passes.offset(1), step });
                (next, self.evolutions.folder.int(ty, 0))
            }
            None => return None,
        };
        self.uses[end] += 1;
        let mut folder = Folder::at_end_of(self.evolutions.folder.function, context, test.block);
        let Terminator::Branch { targets, hint, .. } = folder.function.blocks[test.block].terminator else {
            return None;
        };
        let op = if targets[0] == test.inside { Op::Ne } else { Op::Eq };
        let condition = folder.emit(Kind::op(op, &[tested, end]), Type::BOOL);
        folder.append_to(test.block);
        folder.function.blocks[test.block].terminator = Terminator::Branch { condition, targets, hint };
        self.added.push((condition, test.block));
        Some(())
    }

    /// Whether the bound takes a register or a long immediate, which counting down to zero would not.
    fn compares_with_register(&self, test: &Test) -> bool {
        let (folder, machine) = (&self.evolutions.folder, self.evolutions.folder.context.machine);
        let Kind::Op(_, [left, right, _], _) = *folder.function.kind(test.condition) else { return false };
        let bound = if left == test.counter { right } else { left };
        folder.constant(bound).is_none_or(|bits| machine.is_long(bits as u64, folder.width(bound)))
    }
}

fn sum(ty: Type, base: Value, addend: Value) -> Kind {
    if ty.is_pointer() { Kind::PtrAdd(base, addend) } else { Kind::op(Op::Add, &[base, addend]) }
}
