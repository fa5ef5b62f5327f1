//! Builds a `Target`: files each form under the operation at the root of its meaning.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use zsim_cost::{Cost, CostModel, form_cost};
use zsim_ir::{Function, Kind, Leaf, Op, Scalar, Type, Value};
use zsim_isa::{File, Form, FormId, Machine, OperandKind, Place, RegisterSpec};
use zsim_mir::Skeleton;

use super::meanings::{self, CARRY, operands, position};
use super::{Crossing, Key, Native, Pattern, Target, carry, register};
use crate::matcher::kin;

impl<'m> Target<'m> {
    pub fn new(machine: &'m Machine) -> Target<'m> {
        let mut graph = Function::new(&[], &[]);
        let results = machine.forms.iter().map(|form| match form.computation() {
            Some(meaning) => meanings::translate(&mut graph, meaning),
            _ => SmallVec::new(),
        });
        let mut target = Target {
            machine,
            skeleton: Skeleton::new(machine),
            costs: CostModel::new(machine),
            results: results.collect(),
            graph,
            compound: Vec::new(),
            compound_by_kin: FxHashMap::default(),
            crossing: None,
            move_costs: Default::default(),
            patterns: FxHashMap::default(),
            natives: FxHashMap::default(),
            masks: FxHashMap::default(),
            sign_extensions: SmallVec::new(),
            links: FxHashMap::default(),
            lanes: FxHashSet::default(),
            packed: Vec::new(),
            by_mnemonic: FxHashMap::default(),
        };
        if machine.registers.vector > 0 {
            target.lanes.extend([Scalar::Int(32), Scalar::F32, Scalar::F64]);
        }
        target.crossing = target.find_crossing();
        target.move_costs = File::ALL.map(|to| File::ALL.map(|from| target.find_move_cost(to, from)));
        for (id, form) in machine.forms().filter(|(_, form)| form.effects.is_computation()) {
            target.by_mnemonic.entry(&form.mnemonic).or_default().push(id);
            target.index(id, form);
        }
        target.index_compound(machine.forms().map(|(id, _)| id).collect());
        target
    }

    /// Takes every other form out of the running for selection. What the legaliser takes to be native stays the same.
    pub(crate) fn select_only(&mut self, mut forms: Vec<FormId>) {
        // Of two forms that cost the same, the one filed first wins.
        forms.sort_unstable();
        forms.dedup();
        self.patterns.clear();
        for &id in &forms {
            self.index(id, self.machine.form(id));
        }
        self.index_compound(forms);
    }

    /// Keeps the compound ones among these forms, and no others.
    fn index_compound(&mut self, mut forms: Vec<FormId>) {
        forms.retain(|&id| self.is_compound(id, self.machine.form(id)));
        self.compound_by_kin.clear();
        for &id in &forms {
            for (result, &(_, root)) in self.results[usize::from(id.0)].iter().enumerate() {
                self.compound_by_kin.entry(kin(&self.graph, root)).or_default().push((id, result));
                for node in self.nodes(root) {
                    let (ty, read) = (self.graph.ty(node), position(&self.graph, node));
                    let spec = read.and_then(|at| register(self.machine.form(id), at));
                    let is_word = spec.is_some_and(|spec| spec.file == File::General && !spec.pair);
                    if is_word && ty.is_vector() && ty.bits().is_power_of_two() && !self.packed.contains(&ty) {
                        self.packed.push(ty);
                    }
                }
            }
        }
        self.compound = forms;
    }

    fn find_crossing(&self) -> Option<Crossing> {
        let find = |op: Op, files: [File; 2]| {
            let fits = |&(id, form): &(FormId, &Form)| {
                let &[(Place::Operand(0), root)] = self.results_of(id) else { return false };
                let types =
                    [root, operands(&self.graph, root, op).map_or(root, |args| args[0])].map(|v| self.graph.ty(v));
                self.is_simple(form, root, op)
                    && types.iter().all(|ty| ty.lane == self.word().lane && ty.lane == Scalar::Int(32))
                    && (0..2).all(|at| register(form, at).is_some_and(|spec| spec.file == files[at] && !spec.pair))
            };
            self.machine.forms().filter(fits).min_by_key(|(_, form)| form_cost(form)).map(|(id, _)| id)
        };
        let splat = find(Op::Splat, [File::Vector, File::General])?;
        Some(Crossing { splat, extract: find(Op::Extract, [File::General, File::Vector])? })
    }

    /// Whether `root` applies `op` to distinct operands that can hold any value, or to a lane number.
    fn is_simple(&self, form: &Form, root: Value, op: Op) -> bool {
        let Some(args) = operands(&self.graph, root, op) else { return false };
        let args = &args[..op.arity()];
        args.iter().enumerate().all(|(index, &arg)| {
            let is_lane = matches!(op, Op::Extract | Op::Insert) && index + 1 == args.len();
            let Some(at) = position(&self.graph, arg).filter(|_| !args[..index].contains(&arg)) else { return false };
            match form.operands[at].kind {
                OperandKind::Register(_) => true,
                OperandKind::Number { limit } => is_lane && limit >= self.graph.ty(args[0]).lanes.into(),
                _ => false,
            }
        })
    }

    /// Whether a legal value of this type can be the operand at `position`.
    fn holds(&self, form: &Form, position: usize, ty: Type) -> bool {
        let Some(spec) = register(form, position) else { return true };
        !spec.pair
            && match spec.file {
                File::General => ty == self.word(),
                File::Index => ty.is_int(),
                File::Modify | File::Predicate => true,
                File::Vector => {
                    self.machine.registers.vector > 0
                        && (!ty.is_int() || (ty == self.word() && self.crossing.is_some()))
                }
                File::Link | File::Carry | File::System | File::Further(_) => false,
            }
    }

    /// Whether the selector can use this result alone: it reads and writes legal values, and not the carry.
    fn is_selectable(&self, form: &Form, written: usize, root: Value) -> bool {
        self.holds(form, written, self.graph.ty(root))
            && self.has_room_for(form)
            && self.nodes(root).iter().all(|&node| match self.graph.as_leaf(node) {
                Some(Leaf::Param(CARRY)) => false,
                Some(Leaf::Param(at)) => self.holds(form, at as usize, self.graph.ty(node)),
                _ => true,
            })
    }

    fn index(&mut self, id: FormId, form: &Form) {
        let results = self.results[usize::from(id.0)].clone();
        let is_general = |at: usize| register(form, at).is_some_and(|spec| spec.file == File::General && !spec.pair);
        if let Some(link) = carry::link(&self.graph, &results).filter(|_| (0..form.operands.len()).all(is_general)) {
            self.links.entry(link).or_insert(id);
        }
        let writes_predicate = |at: u8| register(form, at.into()).is_some_and(|spec| spec.file == File::Predicate);
        for &(place, root) in &results {
            let Place::Operand(written) = place else { continue };
            // A second predicate would need a register that the legaliser has not set aside.
            let other_predicate = results
                .iter()
                .any(|&(other, _)| matches!(other, Place::Operand(at) if at != written && writes_predicate(at)));
            if let Some(spec) = register(form, written.into())
                && !other_predicate
                && self.is_selectable(form, written.into(), root)
            {
                // A needless result costs a register, so any form without one is better.
                let cost = form_cost(form) + results.len() as Cost - 1;
                self.file(
                    form,
                    Pattern { form: id, root, written: written.into(), file: spec.file, cost, inverted: false },
                );
            }
        }
    }

    /// Files a pattern under every operation at which a match can start.
    fn file(&mut self, form: &Form, pattern: Pattern) {
        let ty = self.graph.ty(pattern.root);
        let (op, args) = match *self.graph.kind(pattern.root) {
            Kind::Op(op, args, _) => (op, args),
            Kind::Leaf(Leaf::Param(at)) if register(form, at as usize).is_some_and(|spec| spec.modifiers.is_some()) => {
                for op in [Op::FNeg, Op::FAbs] {
                    self.add_pattern(op, ty, ty, pattern);
                    self.add_native(op, ty, ty, File::Vector, pattern);
                }
                return;
            }
            _ => return,
        };
        let from = self.graph.ty(args[0]);
        if ty.is_vector() && ty.lane != Scalar::Int(1) && op.arity() == 2 {
            self.lanes.insert(ty.lane);
        }
        let swapped = op.swapped().filter(|&swapped| swapped != op);
        for op in [Some(op), swapped].into_iter().flatten() {
            self.add_pattern(op, ty, from, pattern);
            if let Some(inverse) = op.inverted().filter(|_| pattern.file == File::Predicate) {
                self.add_pattern(inverse, ty, from, Pattern { inverted: true, ..pattern });
            }
        }
        if op == Op::FAdd {
            self.add_pattern(Op::FSub, ty, from, pattern);
        }
        let file_of = |value: Value| Some(register(form, position(&self.graph, value)?)?.file);
        if self.is_simple(form, pattern.root, op) {
            let reads = file_of(args[0]).unwrap_or(File::General);
            // Index registers are too few, and may be too narrow, for ordinary arithmetic.
            let from = if reads == File::Index && op.is_compare() { Type::PTR } else { from };
            if from == Type::PTR || [reads, pattern.file].iter().all(|file| !matches!(file, File::Index | File::Modify))
            {
                [Some(op), swapped].into_iter().flatten().for_each(|op| self.add_native(op, ty, from, reads, pattern));
            }
        } else if op == Op::SExt
            && let Kind::Op(inner, [source, ..], _) = *self.graph.kind(args[0])
            && self.is_simple(form, args[0], inner)
        {
            let source = self.graph.ty(source);
            if inner == Op::Trunc && source == self.word() && ty == source {
                if !self.extends_sign(from.lane_bits()) {
                    self.sign_extensions.push(from.lane_bits());
                }
            } else if inner.is_compare() && ty.is_vector() && ty.lane_bits() == source.lane_bits() {
                self.masks.extend(
                    [Some(inner), inner.swapped()].into_iter().flatten().map(|op| ((op, source.lane), ty.lanes)),
                );
            }
        }
    }

    fn add_pattern(&mut self, op: Op, ty: Type, from: Type, pattern: Pattern) {
        // The first of equal cost wins, and code reads best with the operation that the source has.
        let is_literal = |pattern: &Pattern| !pattern.inverted && operands(&self.graph, pattern.root, op).is_some();
        let patterns = self.patterns.entry(Key::new(op, ty, from)).or_default();
        let place = if is_literal(&pattern) { patterns.partition_point(is_literal) } else { patterns.len() };
        patterns.insert(place, pattern);
    }

    fn add_native(&mut self, op: Op, ty: Type, from: Type, reads: File, pattern: Pattern) {
        let lanes = ty.lanes.max(from.lanes);
        let native = Native { cost: pattern.cost, reads, writes: pattern.file, lanes };
        let best = self.natives.entry(Key::new(op, ty, from)).or_insert(native);
        if (lanes, best.cost) > (best.lanes, native.cost) {
            *best = native;
        }
    }

    /// Whether legalising would take the form's meaning apart, or the selector could not use all of it.
    fn is_compound(&self, id: FormId, form: &Form) -> bool {
        let results = self.results_of(id);
        let Some(meaning) = form.computation() else { return false };
        let is_plain = |at| {
            register(form, at).is_none_or(|spec| match spec.file {
                File::Further(_) => self.can_hold_in(spec.file),
                file => file != File::Link,
            })
        };
        let has_role = self.skeleton.role(id).is_some() && self.further_files(id).next().is_none();
        if meaning.reads(Place::CARRY) || meaning.writes(Place::CARRY) || has_role {
            return false;
        }
        let survives = |root: Value, written: u8| {
            let stays = |&node: &Value| {
                let Kind::Op(op, [first, ..], _) = *self.graph.kind(node) else { return true };
                let ty = self.graph.ty(node);
                let from = self.graph.ty(first);
                match op {
                    _ if ty.is_vector() || from.is_vector() => true,
                    Op::Trunc => from == self.word() && self.extends_sign(ty.lane_bits()),
                    Op::SExt => ty == self.word() && operands(&self.graph, first, Op::Trunc).is_some(),
                    _ if op.is_compare() => {
                        node == root && (from == self.word() || self.native(op, ty, from).is_some())
                    }
                    _ => self.native(op, ty, from).is_some(),
                }
            };
            let is_pointer_comparison = |spec: RegisterSpec| spec.file == File::Index && self.nodes(root).len() == 3;
            (0..form.operands.len()).filter_map(|at| register(form, at)).any(is_pointer_comparison)
                || (self.is_selectable(form, written.into(), root) && self.nodes(root).iter().all(stays))
        };
        let is_computed = |&(_, root): &(Place, Value)| self.graph.as_leaf(root).is_none();
        (0..form.operands.len()).all(is_plain)
            && self.has_room_for(form)
            && results.iter().any(is_computed)
            && !matches!(*results, [(Place::Operand(written), root)] if survives(root, written))
    }
}
