//! Finds the forms that could compete for a form's meaning, without trying each one.
//!
//! Compiling every meaning against every form takes time that grows with the square of their number. This is
//! *feature indexing*, from theorem provers: a meaning can match part of another only if the other has all of its
//! features. Each meaning is filed under its rarest feature, so a search looks at few.
//!
//! Features are as loose as the matcher is. A rival that is missed all the same costs one warning, and no wrong code.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_ir::{Kind, Leaf, Op, Value};
use zsim_isa::FormId;

use crate::Target;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Feature {
    /// An operation on the result of another. Each is the number of its `kin`.
    Nesting(u8, u8),
    /// The low bits of a constant, which a change of width keeps.
    Constant(u16),
}

type Features = SmallVec<[Feature; 4]>;

pub struct Rivals {
    /// By form.
    features: Vec<Features>,
    by_rarest_feature: FxHashMap<Feature, Vec<FormId>>,
    /// The forms without features. Each is one operation on its operands, which legalising may bring into any meaning.
    pub plain: Vec<FormId>,
}

impl Rivals {
    pub fn new(target: &Target) -> Rivals {
        let features: Vec<Features> = target.machine.forms().map(|(form, _)| features_of(target, form)).collect();
        let mut counts = FxHashMap::<Feature, u32>::default();
        for &feature in features.iter().flatten() {
            *counts.entry(feature).or_default() += 1;
        }

        let (mut by_rarest_feature, mut plain) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        for form in cheapest_of_each_meaning(target) {
            match features[usize::from(form.0)].iter().min_by_key(|&feature| counts[feature]) {
                Some(&rarest) => by_rarest_feature.entry(rarest).or_default().push(form),
                None => plain.push(form),
            }
        }
        Rivals { features, by_rarest_feature, plain }
    }

    /// The forms that may match all or part of this one's meaning, besides the `plain` ones.
    pub fn of(&self, form: FormId) -> Vec<FormId> {
        let mut offered = Vec::new();
        for &feature in &self.features[usize::from(form.0)] {
            offered.push(feature);
            // A subtraction matches the addition of the negated constant, and a comparison that of its neighbour.
            if let Feature::Constant(bits) = feature {
                let related = [bits.wrapping_neg(), bits.wrapping_add(1), bits.wrapping_sub(1)];
                offered.extend(related.map(Feature::Constant));
            }
        }
        let filed = offered.iter().filter_map(|feature| self.by_rarest_feature.get(feature)).flatten().copied();
        filed.filter(|rival| self.features[usize::from(rival.0)].iter().all(|it| offered.contains(it))).collect()
    }
}

/// Of the forms with the same operands and meaning, only the cheapest can be chosen, and the first of those.
fn cheapest_of_each_meaning(target: &Target) -> Vec<FormId> {
    let mut cheapest = FxHashMap::default();
    for (id, form) in target.machine.forms() {
        let Some(meaning) = form.computation() else { continue };
        let kinds: Vec<_> = form.operands.iter().map(|operand| operand.kind).collect();
        let candidate = (zsim_cost::form_cost(form), id);
        let best = cheapest.entry((kinds, meaning)).or_insert(candidate);
        *best = candidate.min(*best);
    }
    cheapest.into_values().map(|(_, id)| id).collect()
}

fn features_of(target: &Target, form: FormId) -> Features {
    let mut features = Features::new();
    for node in target.results_of(form).iter().flat_map(|&(_, root)| target.nodes(root)) {
        match *target.graph.kind(node) {
            Kind::Leaf(Leaf::Constant(bits)) => features.push(Feature::Constant(bits.get() as u16)),
            Kind::Op(op, args, _) => {
                let Some(outer) = kin(op) else { continue };
                for inner in args[..op.arity()].iter().filter_map(|&arg| kin_of_value(target, arg)) {
                    features.push(Feature::Nesting(outer, inner));
                }
            }
            _ => {}
        }
    }
    features.sort_unstable();
    features.dedup();
    features
}

/// One number for all the operations that the matcher takes for each other. `None` for those that it sees through.
fn kin(op: Op) -> Option<u8> {
    let first_of_kin = match op {
        Op::Trunc | Op::SExt | Op::ZExt | Op::Bitcast | Op::FNeg | Op::FAbs => return None,
        _ if op.is_compare() => Op::Eq,
        Op::Sub => Op::Add,
        Op::FSub => Op::FAdd,
        Op::AShr => Op::LShr,
        _ => op,
    };
    Some(first_of_kin as u8)
}

fn kin_of_value(target: &Target, value: Value) -> Option<u8> {
    let Kind::Op(op, [first, ..], _) = *target.graph.kind(value) else { return None };
    kin(op).or_else(|| kin_of_value(target, first))
}
