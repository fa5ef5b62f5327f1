//! How often each function has been called, and each line has run.
//!
//! Optimised code says where each copy of each statement begins. In other code a line is counted as gcov does it: the
//! times that control enters the line's basic blocks, plus the times that it goes round a loop among them.

use std::collections::{BTreeMap, BTreeSet};

use zsim_asm::debug::read::{Function, Line};
use zsim_debuginfo::StatementKind;
use zsim_isa::TransferKind;

use super::Tally;
use super::routine::CountedRoutine;

pub(super) fn add(tally: &mut Tally, counted: &CountedRoutine) {
    match &counted.routine.optimised {
        Some(function) => add_statements(tally, counted, function),
        None => add_blocks(tally, counted),
    }
}

fn add_statements(tally: &mut Tally, counted: &CountedRoutine, function: &Function) {
    // A line's count is that of the first of these kinds that it has.
    const KINDS: [StatementKind; 3] = [StatementKind::Entry, StatementKind::LineStart, StatementKind::Continuation];
    let mut lines: BTreeMap<Line, [Option<u64>; KINDS.len()]> = BTreeMap::new();
    let mut in_sequence = 0;
    for (issue, counts) in counted.issues() {
        for (statement, &begun) in function.statements_at(issue.pc).iter().zip(&counts.begun) {
            let runs = match (statement.only_in_sequence, &statement.condition) {
                (false, _) => begun,
                (true, None) => in_sequence,
                (true, Some(_)) => begun.min(in_sequence),
            };
            let mut line = statement.line.clone();
            if statement.kind == StatementKind::Entry {
                let mut declarations = function.enclosing(statement.scope).map(|id| function.scope(id).die);
                let Some((name, heading)) = declarations.find_map(|die| tally.dwarf.declaration(die)) else { continue };
                tally.add_function(&name, &heading, runs);
                line = heading;
            }
            for (kind, sum) in KINDS.iter().zip(lines.entry(line).or_default()) {
                if *kind == statement.kind {
                    *sum.get_or_insert(0) += runs;
                }
            }
        }
        in_sequence = counts.fallen_through();
    }
    for (line, sums) in lines {
        tally.add_line(&line, sums.into_iter().flatten().next().unwrap_or(0));
    }
}

/// By a block's first parcel: how often it has led to each other block.
type Edges = BTreeMap<u32, BTreeMap<u32, u64>>;

fn add_blocks(tally: &mut Tally, counted: &CountedRoutine) {
    let routine = counted.routine;
    let Some((first, first_counts)) = counted.issues().next() else { return };
    // For each line and each block that has code of it, how often that code has run.
    let mut lines: BTreeMap<Line, BTreeMap<u32, u64>> = BTreeMap::new();
    let mut edges = Edges::new();
    let (mut block, mut epilogue) = (first.pc, None);
    for (issue, counts) in counted.issues() {
        for line in issue.parts.iter().filter_map(|&(pc, _)| tally.line_table.line_at(pc)) {
            let runs = lines.entry(line).or_default().entry(block).or_default();
            *runs = counts.runs.max(*runs);
        }
        let kind = routine.jump_of(issue).and_then(|jump| routine.form(jump).effects.transfer_kind());
        if matches!(kind, Some(TransferKind::Return | TransferKind::Resume)) && routine.targets.contains(&block) {
            epilogue = Some(block);
        }
        if kind.is_some() || routine.targets.contains(&issue.next) {
            let mut successors = counts.jumps.clone();
            *successors.entry(issue.next).or_default() += counts.fallen_through();
            edges.insert(std::mem::replace(&mut block, issue.next), successors);
        }
    }

    if let Some(line) = tally.line_table.line_at(first.parts[0].0) {
        let jumps_back: u64 = edges.values().filter_map(|successors| successors.get(&first.pc)).sum();
        tally.add_function(&routine.name, &line, first_counts.runs.saturating_sub(jumps_back));
    }
    for (line, mut blocks) in lines {
        // All the returns of a function share one epilogue, which has the line of just one of them.
        if let Some(epilogue) = epilogue.filter(|_| blocks.len() > 1) {
            blocks.remove(&epilogue);
        }
        let (all, most) = (blocks.values().sum::<u64>(), blocks.values().copied().max().unwrap_or(0));
        tally.add_line(&line, all.saturating_sub(forward_flow(&blocks, &edges)).max(most));
    }
}

/// How often control has passed from one of a line's blocks to another, other than along an edge that closes a cycle.
fn forward_flow(blocks: &BTreeMap<u32, u64>, edges: &Edges) -> u64 {
    let successors = |block: u32| {
        let all = edges.get(&block).into_iter().flatten();
        all.filter(|&(to, &times)| times > 0 && blocks.contains_key(to))
    };
    let (mut seen, mut on_path, mut flow) = (BTreeSet::new(), BTreeSet::new(), 0);
    for &root in blocks.keys() {
        if !seen.insert(root) {
            continue;
        }
        on_path.insert(root);
        let mut path = vec![(root, successors(root))];
        while let Some((block, rest)) = path.last_mut() {
            let Some((&to, &times)) = rest.next() else {
                on_path.remove(block);
                path.pop();
                continue;
            };
            if !on_path.contains(&to) {
                flow += times;
            }
            if seen.insert(to) {
                on_path.insert(to);
                path.push((to, successors(to)));
            }
        }
    }
    flow
}
