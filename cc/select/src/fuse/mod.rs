//! Replaces IR with calls of the machine's compound instructions, where that saves cycles.
//!
//! A compound instruction has wide intermediates, selects, pairs or several results. Legalising would take its
//! meaning apart, so it is matched first. Each block is read backwards, which finds the largest match first.
//!
//! An instruction with an operand in a further file is always compound. The first search takes it that such operands are
//! where they should be. If some matches then turn out not to pay for getting them there, a second goes without those.

mod diamonds;
mod rewrite;
mod saving;

use std::cell::OnceCell;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use zsim_cost::Cost;
use zsim_ir::analysis::{Cfg, demanded_bits};
use zsim_ir::{Block, Function, Kind, Op, Terminator, Type, Value};
use zsim_isa::{File, FormId, Place, mask};

use crate::further::profitable_calls;
use crate::matcher::{Binding, Bindings, Search, View, kin};
use crate::target::{Target, meanings, register};
use crate::{Job, legalise};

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
    facts: &'a Facts<'a>,
    /// The only values that a form with a further file may replace, once that is settled.
    profitable: Option<&'a FxHashSet<Value>>,
    uses: SecondaryMap<Value, u32>,
    /// The block of each instruction, and its position among those that are not `Bind`s.
    places: SecondaryMap<Value, Option<(Block, usize)>>,
    /// For each block, the first of those that always run together with it, as a flattened branch and its join do.
    leaders: SecondaryMap<Block, Option<Block>>,
    is_covered: SecondaryMap<Value, bool>,
}

/// What is worked out about a function only if some match asks for it.
struct Facts<'a> {
    job: &'a Job<'a>,
    function: &'a Function,
    prices: OnceCell<SecondaryMap<Value, Cost>>,
    demands: OnceCell<SecondaryMap<Value, u128>>,
}

impl<'a> Facts<'a> {
    fn new(job: &'a Job, function: &'a Function) -> Facts<'a> {
        Facts { job, function, prices: OnceCell::new(), demands: OnceCell::new() }
    }

    fn price(&self, value: Value) -> Cost {
        self.prices.get_or_init(|| legalise::prices(self.job, self.function))[value]
    }

    fn demand(&self, value: Value) -> u128 {
        self.demands.get_or_init(|| demanded_bits(self.function))[value]
    }
}

/// The changed function, if anything matched.
pub fn run(job: &Job, function: &Function) -> Option<Function> {
    if !job.target.has_compound_forms() {
        return None;
    }
    let flattened = with_matched_selects(job, function);
    let facts = Facts::new(job, flattened.as_ref().unwrap_or(function));
    let (fuser, fusions) = search(&facts, None);
    if fusions.is_empty() {
        return None;
    }
    let (fused, calls) = fuser.rewrite(&fusions);

    let in_further_files = || fusions.iter().zip(&calls).filter(|(fusion, _)| fuser.names_further_file(fusion.form));
    let savings: FxHashMap<Value, Cost> = in_further_files().map(|(fusion, &call)| (call, fusion.saving)).collect();
    let paying = if savings.is_empty() { FxHashSet::default() } else { profitable_calls(job, &fused, &savings) };
    if savings.keys().all(|call| paying.contains(call)) {
        return Some(fused);
    }
    let profitable =
        in_further_files().filter(|(_, call)| paying.contains(call)).map(|(fusion, _)| fusion.replaced[0].1);
    let profitable = profitable.collect();
    let (fuser, fusions) = search(&facts, Some(&profitable));
    (!fusions.is_empty()).then(|| fuser.rewrite(&fusions).0)
}

/// The forms that would be chosen if values were in further files whenever that suits them.
pub fn first_choices(job: &Job, function: &Function) -> Vec<FormId> {
    search(&Facts::new(job, function), None).1.iter().map(|fusion| fusion.form).collect()
}

/// The function with selects for just those branches that a meaning would then cover, if there are any.
fn with_matched_selects(job: &Job, function: &Function) -> Option<Function> {
    let target = job.target;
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
    let facts = Facts::new(job, &trial);
    let (fuser, _) = search(&facts, None);
    let heads: FxHashSet<Block> =
        selects.into_iter().filter(|&(select, _)| fuser.is_covered[select]).map(|select| select.1).collect();
    if heads.is_empty() {
        return None;
    }
    let mut flattened = function.clone();
    diamonds::flatten(&mut flattened, |head| heads.contains(&head));
    Some(flattened)
}

fn search<'a>(facts: &'a Facts, profitable: Option<&'a FxHashSet<Value>>) -> (Fuser<'a>, Vec<Fusion>) {
    let function = facts.function;
    let cfg = Cfg::new(function);
    let mut fuser = Fuser {
        target: facts.job.target,
        function,
        facts,
        profitable,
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

    fn names_further_file(&self, form: FormId) -> bool {
        self.target.further_files(form).next().is_some()
    }

    fn best(&self, value: Value, earlier: &[Value]) -> Option<Fusion> {
        if !self.is_candidate(value) {
            return None;
        }
        let may_use_further = self.profitable.is_none_or(|profitable| profitable.contains(&value));
        let compound = self.target.compound_results(kin(self.function, value));
        let compound = compound.filter(|&(form, _)| may_use_further || !self.names_further_file(form));
        let best = self.best_among(compound, value, earlier)?;

        // What the selector would find for itself competes too, and wins a tie.
        let Kind::Op(op, [first, ..], _) = *self.function.kind(value) else { return None };
        let ordinary = self.target.patterns(op, self.function.ty(value), self.function.ty(first)).iter();
        let rivals = ordinary
            .map(|pattern| (pattern.form, 0))
            .filter(|&(form, _)| self.target.results_of(form).len() == 1 && !self.target.compound.contains(&form));
        self.best_among(rivals, value, earlier).is_none_or(|rival| rival.saving < best.saving).then_some(best)
    }

    /// The match that saves most, among some forms that each come with the result that is to be `value`.
    fn best_among(
        &self,
        forms: impl Iterator<Item = (FormId, usize)>,
        value: Value,
        earlier: &[Value],
    ) -> Option<Fusion> {
        let mut best: Option<Fusion> = None;
        for (form, result) in forms {
            let free = SmallVec::from_elem(Binding::Free, self.target.machine.form(form).operands.len());
            for (bindings, view) in self.matches(form, result, value, &free) {
                let mut fusion =
                    Fusion { form, bindings, replaced: [(result, value, view)].into_iter().collect(), saving: 0 };
                for other in (0..self.target.results_of(form).len()).filter(|&other| other != result) {
                    self.add_result(&mut fusion, other, earlier);
                }
                fusion.saving = self.saving(&fusion);
                if fusion.saving > best.as_ref().map_or(0, |best| best.saving) {
                    best = Some(fusion);
                }
            }
        }
        best
    }

    /// The ways in which one result of a form can be `value`, given the operands that are settled.
    fn matches(&self, id: FormId, result: usize, value: Value, settled: &Bindings) -> Vec<(Bindings, View)> {
        let form = self.target.machine.form(id);
        let (place, root) = self.target.results_of(id)[result];
        let is_further = |at: u8| register(form, at.into()).is_some_and(|spec| matches!(spec.file, File::Further(_)));
        let (own, ty) = (self.target.graph.ty(root), self.function.ty(value));
        let views: &[View] = match (own.is_int(), ty.is_int()) {
            (true, true) if (own == Type::BOOL) != (ty == Type::BOOL) => &[],
            // An accumulator that is narrower than the C type will do if nothing reads the bits that it lacks.
            (true, true)
                if ty.lane_bits() > own.lane_bits()
                    && matches!(place, Place::Operand(at) if is_further(at))
                    && self.facts.demand(value) <= mask(own.lane_bits()) =>
            {
                &[View::Low(own.lane_bits())]
            }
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
                    // An immediate of machine IR has 32 bits.
                    Binding::Number(number) => register(form, at).is_some() || i32::try_from(number).is_ok(),
                    Binding::Free => true,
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

    fn commit(&mut self, fusion: &Fusion) {
        for value in self.covered(fusion) {
            self.is_covered[value] = true;
            self.function.kind(value).for_each_operand(|&operand| self.uses[operand] -= 1);
        }
        for operand in fusion.bindings.iter().filter_map(bound) {
            self.uses[operand] += 1;
        }
    }
}

fn bound(binding: &Binding) -> Option<Value> {
    match *binding {
        Binding::Value { value, .. } => Some(value),
        _ => None,
    }
}
