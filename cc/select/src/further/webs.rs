//! Weighs what a further file saves against what it costs.
//!
//! A *web* is the instructions and joins that pass values to one another in the file. It pays for its crossings, for
//! being saved round calls, and for spills where the webs that save more have taken every register.

use rustc_hash::{FxHashMap, FxHashSet};
use zsim_cost::Cost;
use zsim_ir::{Block, Callee, Function, Kind, Value};
use zsim_isa::File;

use super::uses::{Survey, Want};
use super::{Held, joins};
use crate::Job;

/// The positions of a block, from `start` up to `end`, after which a value is live.
struct Interval {
    file: File,
    block: Block,
    start: usize,
    end: usize,
}

/// How many registers of each file are taken after each position of a block.
type Pressure = FxHashMap<(File, Block), Vec<u32>>;

/// Of the calls of instructions that each save so much over ordinary code, those whose webs gain on the whole.
pub fn profitable_calls(job: &Job, function: &Function, savings: &FxHashMap<Value, Cost>) -> FxHashSet<Value> {
    let Some(survey) = Survey::new(job, function) else { return FxHashSet::default() };
    let held = joins::choose(&survey);
    let mut seen = FxHashSet::default();
    let mut webs = Vec::new();
    for call in survey.values().filter(|value| savings.contains_key(value)) {
        let web = web_of(&survey, &held, call, &mut seen);
        let saved = |value: &Value| Some(survey.frequency_of(*value) * *savings.get(value)? as f32);
        let gain = web.iter().filter_map(saved).sum::<f32>() - crossing_cost(&survey, &held, &web);
        if gain > 0.0 {
            webs.push((gain, web));
        }
    }

    webs.sort_by(|first, second| second.0.total_cmp(&first.0));
    let (mut pressure, mut profitable) = (Pressure::default(), FxHashSet::default());
    for (gain, web) in webs {
        let live = web.iter().filter_map(|&value| Some(live_range(&survey, value, *held.get(&value)?)));
        let intervals: Vec<Interval> = live.flatten().collect();
        let spills: f32 = intervals.iter().map(|interval| occupy(&survey, &mut pressure, interval)).sum();
        if gain > spills {
            profitable.extend(web);
            continue;
        }
        for Interval { file, block, start, end } in intervals {
            for taken in &mut pressure.entry((file, block)).or_default()[start..end] {
                *taken -= 1;
            }
        }
    }
    profitable
}

/// The crossings into and out of a web. One between two webs is each one's in part.
fn crossing_cost(survey: &Survey, held: &Held, web: &[Value]) -> f32 {
    let own: Held = web.iter().filter_map(|&value| Some((value, *held.get(&value)?))).collect();
    let members: FxHashSet<Value> = web.iter().copied().collect();
    let mut uses = survey.uses_around(web);
    for one in uses.iter_mut().filter(|one| one.user.is_none_or(|user| !members.contains(&user))) {
        if matches!(one.want, Want::In(_)) {
            one.want = Want::Words;
        }
    }
    survey.crossing_cost(&uses, &own)
}

fn web_of(survey: &Survey, held: &Held, start: Value, seen: &mut FxHashSet<Value>) -> Vec<Value> {
    let function = survey.function;
    let mut web = Vec::new();
    let mut pending = vec![start];
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        web.push(value);
        pending.extend(survey.uses_by(value).filter_map(|one| survey.reads_held(one, held)));
        pending.extend(
            survey.uses_of(value).filter(|one| survey.reads_held(one, held).is_some()).filter_map(|one| one.user),
        );
        // A call with several results belongs with those that are held.
        match (function.kind(value), survey.definitions[value]) {
            (&Kind::Result(call, _), _) => pending.push(call),
            (Kind::Call(call), point) if call.results.len() > 1 => {
                let following = point.block.map_or(&[][..], |block| &function.blocks[block].body[point.position + 1..]);
                pending.extend(following[..call.results.len()].iter().filter(|result| held.contains_key(result)));
            }
            _ => {}
        }
    }
    web
}

/// Follows a value back from each of its uses to its definition.
fn live_range(survey: &Survey, value: Value, file: File) -> Vec<Interval> {
    let definition = survey.definitions[value];
    let mut ends = FxHashMap::<Block, usize>::default();
    let mut pending: Vec<(Block, usize)> = survey.uses_of(value).map(|one| (one.block, one.position)).collect();
    while let Some((block, position)) = pending.pop() {
        if !ends.contains_key(&block) && Some(block) != definition.block {
            let at_end = |&from: &Block| (from, survey.function.blocks[from].body.len());
            pending.extend(survey.cfg.predecessors(block).iter().map(at_end));
        }
        let end = ends.entry(block).or_default();
        *end = position.max(*end);
    }
    let interval = |(block, end): (Block, usize)| {
        let start = if Some(block) == definition.block { definition.position } else { 0 };
        Interval { file, block, start, end: end.max(start) }
    };
    ends.into_iter().map(interval).collect()
}

/// Takes a register for an interval, and gives the cost of the spills that this causes.
fn occupy(survey: &Survey, pressure: &mut Pressure, interval: &Interval) -> f32 {
    let &Interval { file, block, start, end } = interval;
    let body = &survey.function.blocks[block].body;
    let taken = &mut pressure.entry((file, block)).or_insert_with(|| vec![0; body.len()])[start..end];
    let mut is_crowded = false;
    for taken in taken {
        *taken += 1;
        is_crowded |= *taken > survey.target.machine.count(file);
    }
    let is_call = |&&value: &&Value| matches!(survey.function.kind(value), Kind::Call(call) if matches!(call.callee, Callee::Function(_)));
    let spills = body[start..end].iter().filter(is_call).count() + usize::from(is_crowded);
    survey.frequencies.block(block) * (spills as Cost * survey.target.spill_cost(file)) as f32
}
