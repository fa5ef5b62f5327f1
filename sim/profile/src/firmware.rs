//! Gathers a run's tasks and interrupts.

use std::collections::BTreeMap;

use zsim_asm::{Executable, LineTable, code_address};
use zsim_sim::{Simulator, Stats};

use crate::calls::{self, CallGraph, Calls};
use crate::functions::name_of;
use crate::peaks::{self, TaskPeaks};
use crate::{Cost, DisabledStretch, InterruptLine, Interrupts, Task};

/// There are none unless the program has switched stacks. `index_of` numbers the functions that ran.
pub(crate) fn tasks(
    simulator: &Simulator,
    calls: &Calls,
    shares: &BTreeMap<u32, Stats>,
    index_of: impl Fn(u32) -> usize,
) -> Vec<Task> {
    if calls.tasks.len() == 1 {
        return Vec::new();
    }
    let executable = simulator.executable();
    let mut peaks = TaskPeaks::new(executable, &calls.graph.functions, shares);
    let (mut tasks, children) = (Vec::new(), calls.graph.tree.children());
    for task in &calls.tasks {
        let is_first = tasks.is_empty();
        let object = peaks::object_below(executable, task.top).filter(|_| !is_first);
        let function = if is_first { task.function } else { launched_function(executable, calls, &children, task) };
        tasks.push(Task {
            function: index_of(function),
            root: task.node as usize,
            stack_top: task.top,
            stack: object.map(|symbol| symbol.name.clone()),
            peak_stack: if is_first { peaks::stack(simulator) } else { Some(peaks.of(task)) },
            turns: task.turns,
            cost: Cost(task.cost),
        });
    }
    tasks
}

/// A kernel may start all its tasks in one function, which does nothing but call each one's own through a pointer.
fn launched_function(executable: &Executable, calls: &Calls, children: &[Vec<u32>], task: &calls::Task) -> u32 {
    let CallGraph { tree, edges, .. } = &calls.graph;
    let starts: u64 =
        edges.iter().filter(|edge| edge.from.is_none() && edge.callee == task.function).map(|edge| edge.calls).sum();
    let is_indirect = |pc: u32| {
        let parts =
            executable.machine.decode_bundle(&executable.code, pc).into_iter().flat_map(|(bundle, _)| bundle.parts);
        parts.into_iter().all(|part| part.direct_target(executable.machine.form(part.form)).is_none())
    };
    let mut node = task.node;
    while let [child] = children[node as usize][..] {
        let [caller, callee] = [node, child].map(|node| tree.nodes[node as usize].function);
        let mut between = (0..)
            .zip(edges)
            .filter(|&(index, edge)| edge.callee == callee && calls.graph.caller(index) == Some(caller));
        if between.any(|(_, edge)| edge.calls <= starts && edge.from.is_some_and(is_indirect)) {
            return callee;
        }
        node = child;
    }
    task.function
}

/// `None` on a machine without interrupts.
pub(crate) fn interrupts(simulator: &Simulator, line_table: &LineTable) -> Option<Interrupts> {
    let executable = simulator.executable();
    executable.machine.interrupts.as_ref()?;
    let stats = simulator.interrupt_stats();
    let lines = (0..).zip(&stats.lines).filter(|(_, taken)| taken.count > 0).map(|(line, taken)| InterruptLine {
        line,
        handler: simulator.handler(line).map(|parcel| name_of(executable, parcel)).unwrap_or_default(),
        count: taken.count,
        mean_latency: taken.total_latency as f64 / taken.count as f64,
        worst_latency: taken.worst_latency,
    });
    let describe = |parcel: u32| {
        let function = executable.function_at(parcel).map_or("", |symbol| &symbol.name);
        let line = line_table.line_at(parcel).map(|line| format!(" at {line}")).unwrap_or_default();
        format!("{:#x} in {function}{line}", code_address(parcel))
    };
    let longest_disabled = stats.longest_disabled.as_ref().map(|stretch| DisabledStretch {
        began: stretch.began,
        cycles: stretch.cycles,
        from: describe(stretch.from),
        to: describe(stretch.to),
    });
    Some(Interrupts { lines: lines.collect(), longest_disabled })
}
