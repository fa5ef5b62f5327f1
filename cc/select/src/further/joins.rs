//! Chooses the phis, selects and loads that are held.
//!
//! Joins that feed one another form a group, which is held as a whole if that makes the crossings cheaper.

use rustc_hash::FxHashSet;
use zsim_ir::Value;
use zsim_isa::File;

use super::Held;
use super::uses::{Survey, Want};

pub fn choose(survey: &Survey) -> Held {
    let mut held = survey.results.clone();
    let mut seen = FxHashSet::default();
    for one in &survey.uses {
        // A group starts at a join that an instruction reads from the file, or that is given a result there.
        let start = match one.want {
            Want::In(file) => Some((survey.source(one.operand, file), file)),
            Want::AsJoin => one.user.zip(survey.results.get(&survey.origin(one.operand)).copied()),
            Want::Words | Want::Stored => None,
        };
        let Some((join, file)) = start else { continue };
        let group = group_of(survey, join, file, &mut seen);
        let uses = survey.uses_around(&group);
        let in_words = survey.crossing_cost(&uses, &held);
        held.extend(group.iter().map(|&join| (join, file)));
        if survey.crossing_cost(&uses, &held) >= in_words {
            for join in &group {
                held.remove(join);
            }
        }
    }

    for one in &survey.uses {
        if let Some(file) = survey.file_for(one, &held)
            && survey.is_loaded_directly(survey.source(one.operand, file), file)
        {
            held.insert(survey.source(one.operand, file), file);
        }
    }
    held
}

/// The joins, not `seen` before, that can be reached from one through joins alone.
fn group_of(survey: &Survey, start: Value, file: File, seen: &mut FxHashSet<Value>) -> Vec<Value> {
    let mut group = Vec::new();
    let mut pending = vec![start];
    while let Some(join) = pending.pop() {
        if seen.contains(&join) || !survey.can_join(join, file) {
            continue;
        }
        seen.insert(join);
        group.push(join);
        pending.extend(survey.uses_by(join).map(|one| survey.source(one.operand, file)));
        let later = survey.uses_of(join).filter(|one| one.want == Want::AsJoin);
        pending.extend(later.filter(|one| survey.source(one.operand, file) == join).filter_map(|one| one.user));
    }
    group
}
