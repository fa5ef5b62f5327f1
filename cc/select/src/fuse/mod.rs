//! Replaces IR with calls of the machine's compound instructions, where that saves cycles.
//!
//! A compound instruction has wide intermediates, selects, pairs or several results. Legalising would take its
//! meaning apart, so it is matched first. Each block is read backwards, which finds the largest match first.

mod diamonds;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use zsim_cost::{CYCLE, Cost, form_cost};
use zsim_ir::analysis::Cfg;
use zsim_ir::{Block, Builder, Function, Kind, Leaf, Op, Terminator, Type, Value};
use zsim_isa::{Form, FormId, OperandKind, Place};

use crate::matcher::{Binding, Bindings, Search, View};
use crate::target::{Target, meanings, register};

/// How far back a second result is looked for, in instructions.
const WINDOW: usize = 32;

struct Fusion {
    form: FormId,
    bindings: Bindings,
    /// For each result that is wanted: its number, the value that it replaces, and how that is wider.
    replaced: SmallVec<[(usize, Value, View); 2]>,
    saving: Cost,
}

struct Fuser<'a> {
    target: &'a Target<'a>,
    function: &'a Function,
    uses: SecondaryMap<Value, u32>,
    /// The block of each instruction, and its position among those that are not `Bind`s.
    places: SecondaryMap<Value, Option<(Block, usize)>>,
    /// For each block, the first of those that always run together with it, as a flattened branch and its join do.
    leaders: SecondaryMap<Block, Option<Block>>,
    is_covered: SecondaryMap<Value, bool>,
}

/// The changed function, if anything matched.
pub fn run(target: &Target, function: &Function) -> Option<Function> {
    if !target.has_compound_forms() {
        return None;
    }
    let flattened = with_matched_selects(target, function);
    let (fuser, fusions) = search(target, flattened.as_ref().unwrap_or(function));
    (!fusions.is_empty()).then(|| fuser.rewrite(&fusions))
}

/// The function with selects for just those branches that a meaning would then cover, if there are any.
fn with_matched_selects(target: &Target, function: &Function) -> Option<Function> {
    let results = target.compound.iter().flat_map(|&form| target.results_of(form));
    let mut nodes = results.flat_map(|&(_, root)| target.nodes(root));
    if !nodes.any(|node| meanings::operands(&target.graph, node, Op::Select).is_some()) {
        return None;
    }
    let mut trial = function.clone();
    let selects = diamonds::flatten(&mut trial, |_| true);
    if selects.is_empty() {
        return None;
    }
    let (fuser, _) = search(target, &trial);
    let heads: FxHashSet<Block> =
        selects.into_iter().filter(|&(select, _)| fuser.is_covered[select]).map(|select| select.1).collect();
    if heads.is_empty() {
        return None;
    }
    let mut flattened = function.clone();
    diamonds::flatten(&mut flattened, |head| heads.contains(&head));
    Some(flattened)
}

fn search<'a>(target: &'a Target, function: &'a Function) -> (Fuser<'a>, Vec<Fusion>) {
    let cfg = Cfg::new(function);
    let mut fuser = Fuser {
        target,
        function,
        uses: SecondaryMap::new(),
        places: SecondaryMap::new(),
        leaders: SecondaryMap::new(),
        is_covered: SecondaryMap::new(),
    };
    let code = |block: Block| -> Vec<Value> {
        let body = function.blocks[block].body.iter().copied();
        body.filter(|&value| !function.is_bind(value)).collect()
    };
    for &block in cfg.reverse_postorder() {
        fuser.leaders[block] = match *cfg.predecessors(block) {
            [only] if matches!(function.blocks[only].terminator, Terminator::Jump(_)) => fuser.leaders[only],
            _ => Some(block),
        };
        for (position, value) in code(block).into_iter().enumerate() {
            fuser.places[value] = Some((block, position));
            function.kind(value).for_each_operand(|&operand| fuser.uses[operand] += 1);
        }
        function.blocks[block].terminator.for_each_operand(|&operand| fuser.uses[operand] += 1);
    }
    let mut fusions = Vec::new();
    for &block in cfg.reverse_postorder().iter().rev() {
        let code = code(block);
        for (position, &value) in code.iter().enumerate().rev() {
            if let Some(fusion) = fuser.best(value, &code[position.saturating_sub(WINDOW)..position]) {
                fuser.commit(&fusion);
                fusions.push(fusion);
            }
        }
    }
    (fuser, fusions)
}

impl Fuser<'_> {
    fn is_candidate(&self, value: Value) -> bool {
        matches!(self.function.kind(value), Kind::Op(..)) && self.uses[value] > 0 && !self.is_covered[value]
    }

    fn best(&self, value: Value, earlier: &[Value]) -> Option<Fusion> {
        if !self.is_candidate(value) {
            return None;
        }
        let mut best: Option<Fusion> = None;
        // What the selector would find for itself competes too, and wins a tie.
        let Kind::Op(op, [first, ..], _) = *self.function.kind(value) else { return None };
        let ordinary = self.target.patterns(op, self.function.ty(value), self.function.ty(first));
        let rivals =
            ordinary.iter().map(|pattern| pattern.form).filter(|&form| self.target.results_of(form).len() == 1);
        for form in rivals.chain(self.target.compound.iter().copied()) {
            let results = self.target.results_of(form).len();
            let free = SmallVec::from_elem(Binding::Free, self.target.machine.form(form).operands.len());
            for result in 0..results {
                for (bindings, view) in self.matches(form, result, value, &free) {
                    let mut fusion =
                        Fusion { form, bindings, replaced: [(result, value, view)].into_iter().collect(), saving: 0 };
                    for other in (0..results).filter(|&other| other != result) {
                        self.add_result(&mut fusion, other, earlier);
                    }
                    fusion.saving = self.saving(&fusion);
                    if fusion.saving > best.as_ref().map_or(0, |best| best.saving) {
                        best = Some(fusion);
                    }
                }
            }
        }
        best.filter(|best| self.target.compound.contains(&best.form))
    }

    /// The ways in which one result of a form can be `value`, given the operands that are settled.
    fn matches(&self, id: FormId, result: usize, value: Value, settled: &Bindings) -> Vec<(Bindings, View)> {
        let form = self.target.machine.form(id);
        let root = self.target.results_of(id)[result].1;
        let (own, ty) = (self.target.graph.ty(root), self.function.ty(value));
        let views: &[View] = match (own.is_int(), ty.is_int()) {
            (true, true) if (own == Type::BOOL) != (ty == Type::BOOL) => &[],
            (true, true) if ty.lane_bits() > own.lane_bits() => &[View::Signed, View::Unsigned],
            (true, true) => &[View::Low(ty.lane_bits())],
            _ if own == ty => &[View::Low(own.lane_bits())],
            _ => &[],
        };
        let mut all = Vec::new();
        for &view in views {
            let mut found = |bindings: &[Binding]| {
                let suits = |(at, binding): (usize, &Binding)| match *binding {
                    Binding::Value { value: operand, .. } => operand != value && register(form, at).is_some(),
                    _ => true,
                };
                if bindings.iter().enumerate().all(suits) {
                    all.push((bindings.into(), view));
                }
            };
            let mut search = Search::new(self.target, form, self.function, true, &mut found);
            search.bindings.clone_from(settled);
            search.run(root, value, view, false);
        }
        all
    }

    /// Looks for an earlier value that another result computes. The instruction will take that one's place.
    fn add_result(&self, fusion: &mut Fusion, result: usize, earlier: &[Value]) {
        for &value in earlier.iter().rev().filter(|&&value| self.is_candidate(value)) {
            if fusion.replaced.iter().any(|&(_, taken, _)| taken == value) {
                continue;
            }
            let first = fusion
                .replaced
                .iter()
                .map(|&(_, taken, _)| self.places[taken])
                .chain([self.places[value]])
                .min()
                .flatten();
            let is_ready = |operand: Value| match (self.places[operand], first) {
                (Some((block, position)), Some((here, limit))) => block != here || position < limit,
                _ => true,
            };
            let mut matches = self.matches(fusion.form, result, value, &fusion.bindings).into_iter();
            if let Some((bindings, view)) =
                matches.find(|(bindings, _)| bindings.iter().filter_map(bound).all(is_ready))
            {
                fusion.bindings = bindings;
                fusion.replaced.push((result, value, view));
                return;
            }
        }
    }

    /// The operations that nothing would need any more.
    fn covered(&self, fusion: &Fusion) -> SmallVec<[Value; 8]> {
        let mut covered: SmallVec<[Value; 8]> = fusion.replaced.iter().map(|&(_, value, _)| value).collect();
        let mut dropped = SmallVec::<[Value; 16]>::new();
        let mut next = 0;
        while let Some(&value) = covered.get(next) {
            next += 1;
            self.function.kind(value).for_each_operand(|&operand| {
                dropped.push(operand);
                if self.is_candidate(operand)
                    && dropped.iter().filter(|&&other| other == operand).count() as u32 == self.uses[operand]
                    && !covered.contains(&operand)
                    && !fusion.bindings.iter().any(|binding| bound(binding) == Some(operand))
                {
                    covered.push(operand);
                }
            });
        }
        covered
    }

    fn saving(&self, fusion: &Fusion) -> Cost {
        let form = self.target.machine.form(fusion.form);
        let mut cost = form_cost(form);
        for (operand, binding) in form.operands.iter().zip(&fusion.bindings) {
            cost += match (operand.kind, *binding) {
                (_, Binding::Free) if operand.read && self.divides(fusion.form) => return 0,
                (OperandKind::Register(spec), Binding::Number(_)) => CYCLE << u32::from(spec.pair),
                (OperandKind::Register(spec), Binding::Value { value, .. }) => {
                    let ty = self.function.ty(value);
                    let is_short =
                        ty.is_int() && ty.lane_bits() < self.target.machine.bits(spec.file) << u32::from(spec.pair);
                    let is_apart = ty.is_int() && spec.file != zsim_isa::File::General;
                    CYCLE * (u32::from(is_short) + u32::from(is_apart))
                }
                _ => 0,
            };
        }
        // Work in other blocks may have been moved out of a loop.
        let block = |value: Value| self.places[value].and_then(|(block, _)| self.leaders[block]);
        let covered = self.covered(fusion);
        let here = covered.iter().filter(|&&value| block(value) == block(covered[0]));
        let replaced: Cost = here.map(|&value| self.target.costs.instruction(self.function, value).cost()).sum();
        replaced.saturating_sub(cost)
    }

    /// Whether a result divides, so that an operand of any value could fault.
    fn divides(&self, form: FormId) -> bool {
        let nodes = self.target.results_of(form).iter().flat_map(|&(_, root)| self.target.nodes(root));
        nodes.into_iter().any(|node| matches!(self.target.graph.kind(node), Kind::Op(op, ..) if op.divides()))
    }

    fn commit(&mut self, fusion: &Fusion) {
        for value in self.covered(fusion) {
            self.is_covered[value] = true;
            self.function.kind(value).for_each_operand(|&operand| self.uses[operand] -= 1);
        }
        for operand in fusion.bindings.iter().filter_map(bound) {
            self.uses[operand] += 1;
        }
    }

    fn rewrite(&self, fusions: &[Fusion]) -> Function {
        let mut starts = SecondaryMap::<Value, Option<&Fusion>>::new();
        for fusion in fusions {
            let first = fusion.replaced.iter().map(|&(_, value, _)| value).min_by_key(|&value| self.places[value]);
            if let Some(first) = first {
                starts[first] = Some(fusion);
            }
        }
        let mut function = self.function.clone();
        let mut builder = Builder::new(&mut function, self.target.machine.model);
        for (block, data) in &self.function.blocks {
            builder.block = block;
            builder.function.blocks[block].body.clear();
            for &value in &data.body {
                if let Some(fusion) = starts[value] {
                    builder.loc = self.function.values[value].loc;
                    self.call(&mut builder, fusion);
                }
                builder.function.blocks[block].body.push(value);
            }
        }
        function.remove_dead_code();
        function
    }

    /// Appends the call, and redefines each replaced value as a result of it.
    fn call(&self, builder: &mut Builder, fusion: &Fusion) {
        let form = self.target.machine.form(fusion.form);
        let read = (0..form.operands.len()).filter(|&at| form.operands[at].read || register(form, at).is_none());
        let args: Vec<_> = read.map(|at| self.argument(builder, fusion, form, at)).collect();
        let mut results: Vec<_> = self.target.results_of(fusion.form).iter().copied().enumerate().collect();
        results.sort_by_key(|&(_, (place, _))| if let Place::Operand(at) = place { at } else { u8::MAX });
        let types: Vec<_> = results.iter().map(|&(_, (_, root))| self.target.graph.ty(root)).collect();
        let values = builder.call(self.target.callee(fusion.form), &args, &types);
        for (&(result, _), computed) in results.iter().zip(values) {
            let Some(&(_, value, view)) = fusion.replaced.iter().find(|replaced| replaced.0 == result) else {
                continue;
            };
            let conversion = match view {
                _ if builder.function.ty(computed) == self.function.ty(value) => Op::Bitcast,
                View::Low(_) => Op::Trunc,
                View::Signed => Op::SExt,
                View::Unsigned => Op::ZExt,
            };
            builder.function.values[value].kind = Kind::op(conversion, &[computed]);
        }
    }

    fn argument(&self, builder: &mut Builder, fusion: &Fusion, form: &Form, at: usize) -> Value {
        let graph = &self.target.graph;
        let nodes = self.target.results_of(fusion.form).iter().flat_map(|&(_, root)| self.target.nodes(root));
        let node = nodes.into_iter().find(|&node| meanings::position(graph, node) == Some(at));
        let ty = node.map_or(self.target.word(), |node| graph.ty(node));
        match fusion.bindings[at] {
            Binding::Free if register(form, at).is_some() => builder.function.leaf(Leaf::Undefined, ty),
            Binding::Free => builder.int(ty, 0),
            Binding::Number(number) => builder.int(ty, number.into()),
            Binding::Value { value, signed, .. } if ty.is_int() && self.function.ty(value).is_int() => {
                builder.resize(value, ty, signed)
            }
            Binding::Value { value, modifiers, .. } => {
                let changes = [(modifiers.absolute, Op::FAbs), (modifiers.negate, Op::FNeg)];
                changes.into_iter().filter(|change| change.0).fold(value, |value, (_, op)| builder.unary(op, value))
            }
        }
    }
}

fn bound(binding: &Binding) -> Option<Value> {
    match *binding {
        Binding::Value { value, .. } => Some(value),
        _ => None,
    }
}
