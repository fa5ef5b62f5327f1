//! A profile as tables for a terminal.

use std::cmp::Reverse;

use zsim_report::Align::{Left, Right};
use zsim_report::{Table, count, percent, printable};
use zsim_sim::{Stall, Stats};

use crate::{Cost, DisabledStretch, Instruction, Interrupts, Misses, Profile, Sources};

/// What a table's rows are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Functions,
    Lines,
    Instructions,
}

/// Longer source lines are cut.
const SOURCE_WIDTH: usize = 80;

impl Misses {
    fn named(&self) -> [(&'static str, Option<u64>); 2] {
        [("code", self.code), ("data", self.data)]
    }
}

impl Profile {
    /// The run's totals.
    pub fn summary(&self) -> String {
        let (total, bytes) = (self.total, |peak: Option<u32>| peak.map(|peak| count(peak.into()) + " bytes"));
        let [stack, heap] = [self.peak_stack, self.peak_heap].map(|peak| bytes(peak).unwrap_or("unknown".to_owned()));
        let stalls = self.stalls().map(|stall| format!("{} {}", stall.name(), percent(total.0[stall], total.cycles())));
        let stalls = Some(stalls.collect::<Vec<_>>().join(", ")).filter(|stalls| !stalls.is_empty());
        let Stats { instructions, operations, .. } = total.0;
        let operations =
            if operations > instructions { format!(" of {} operations", count(operations)) } else { String::new() };
        let mut summary = format!(
            "{} on {}{}: {} cycles, {} instructions{operations}\nstalls: {}\n",
            printable(&self.program),
            printable(&self.machine),
            if self.finished { "" } else { ", unfinished" },
            count(total.cycles()),
            count(instructions),
            stalls.as_deref().unwrap_or("none"),
        );
        let misses = self
            .misses
            .iter()
            .flat_map(Misses::named)
            .filter_map(|(name, misses)| Some(format!("{name} {}", count(misses?))));
        let misses: Vec<String> = misses.collect();
        if !misses.is_empty() {
            summary += &format!("cache misses: {}\n", misses.join(", "));
        }
        summary += &format!("peak stack {stack}, peak heap {heap}\n");
        if let Some(interrupts) = &self.interrupts {
            summary += &self.interrupt_summary(interrupts);
        }
        if !self.tasks.is_empty() {
            summary += &format!("\n{}", self.task_table());
        }
        summary
    }

    fn interrupt_summary(&self, interrupts: &Interrupts) -> String {
        let idle = self.total.0[Stall::Idle];
        let mut text = format!("idle for {} cycles ({})\n", count(idle), percent(idle, self.total.cycles()));
        if let Some(DisabledStretch { began, cycles, from, to }) = &interrupts.longest_disabled {
            let [from, to] = [from, to].map(|place| printable(place));
            text +=
                &format!("interrupts disabled for at most {} cycles, from cycle {}\n", count(*cycles), count(*began));
            text += &format!("  from {from}\n  to {to}\n");
        }
        if !interrupts.lines.is_empty() {
            let numbers = ["line", "interrupts", "mean latency", "worst latency"].map(|heading| (heading, Right));
            let mut table = Table::new(numbers.into_iter().chain([("handler", Left)]));
            for line in &interrupts.lines {
                let numbers = [line.line.into(), line.count, line.mean_latency.round() as u64, line.worst_latency];
                table.row(numbers.map(count).into_iter().chain([line.handler.clone()]));
            }
            text += &format!("\n{table}");
        }
        text
    }

    fn task_table(&self) -> Table {
        let numbers = ["cycles", "%", "turns", "peak stack"].map(|heading| (heading, Right));
        let mut table = Table::new(numbers.into_iter().chain([("task", Left), ("stack", Left)]));
        for task in &self.tasks {
            let object = task.stack.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
            table.row([
                count(task.cost.cycles()),
                percent(task.cost.cycles(), self.total.cycles()),
                count(task.turns),
                task.peak_stack.map_or("unknown".to_owned(), |bytes| count(bytes.into())),
                self.functions[task.function].name.clone(),
                format!("below {:#x}{object}", task.stack_top),
            ]);
        }
        table
    }

    /// The `top` rows that cost most, and one for all the others.
    pub fn table(&self, view: View, top: usize, sources: &Sources) -> String {
        match view {
            View::Functions if self.inlined.is_empty() => self.function_table(top),
            View::Functions => {
                let rows = self.inlined.iter().map(|inlined| (inlined.cost, inlined));
                let (mut table, rest) =
                    self.ranked("cycles", &[], "inlined into those", rows, top, |it| vec![it.name.clone()]);
                if rest.0 > 0 {
                    table.row(["...".to_owned()]);
                }
                format!("{}\n{table}", self.function_table(top))
            }
            View::Lines => {
                let rows = self.lines.iter().map(|line| (line.cost, line.place));
                self.with_rest(self.ranked("cycles", &[], "line", rows, top, |place| {
                    let text = place.and_then(|place| sources.line(place)).unwrap_or_default();
                    let text: String = text.trim().chars().take(SOURCE_WIDTH).collect();
                    vec![place.map_or("(no source)".to_owned(), |_| format!("{}  {text}", self.describe(place)))]
                }))
            }
            View::Instructions => self.instruction_table(top),
        }
    }

    fn instruction_table(&self, top: usize) -> String {
        // A column for each cache that some instruction has missed.
        let misses_of = |instruction: &Instruction, cache: usize| instruction.misses?.named()[cache].1;
        let caches: Vec<usize> =
            (0..2).filter(|&cache| self.code.iter().any(|it| misses_of(it, cache) > Some(0))).collect();
        let numbers: Vec<&str> =
            caches.iter().map(|&cache| ["code misses", "data misses"][cache]).chain(["address"]).collect();
        let rows = self.code.iter().filter(|it| it.cost.cycles() > 0).map(|it| (it.cost, it));
        self.with_rest(self.ranked("cycles", &numbers, "instruction", rows, top, |it| {
            let (function, place) = (&self.functions[it.function].name, self.describe(it.place));
            let misses = caches.iter().map(|&cache| misses_of(it, cache).map_or("?".to_owned(), count));
            misses.chain([format!("{:08x}", it.address), format!("{:<26} ; {function} {place}", it.text)]).collect()
        }))
    }

    fn function_table(&self, top: usize) -> String {
        let (numbers, rows) = (["inclusive", "calls", "least", "mean", "most"], self.functions.iter());
        self.with_rest(self.ranked("self", &numbers, "function", rows.map(|it| (it.own, it)), top, |it| {
            let per_call = [it.calls, it.least, it.mean.round() as u64, it.most];
            let per_call = per_call.map(|number| if it.calls == 0 { "-".to_owned() } else { count(number) });
            [count(it.inclusive.cycles())].into_iter().chain(per_call).chain([it.name.clone()]).collect()
        }))
    }

    /// A table whose rows are a cost split by cause, further `numbers` and a `subject`, the last two from `describe`.
    /// With it come the number and the cost of the rows that were left out.
    fn ranked<T>(
        &self,
        cycles: &str,
        numbers: &[&str],
        subject: &str,
        rows: impl Iterator<Item = (Cost, T)>,
        top: usize,
        describe: impl Fn(T) -> Vec<String>,
    ) -> (Table, (usize, Cost)) {
        let causes = [cycles, "%", "instr."].into_iter().chain(self.stalls().map(|stall| stall.name()));
        let headings = causes.chain(numbers.iter().copied()).map(|heading| (heading, Right));
        let mut table = Table::new(headings.chain([(subject, Left)]));
        let mut rows: Vec<(Cost, T)> = rows.collect();
        rows.sort_by_key(|(cost, _)| Reverse(cost.cycles()));
        let rest = rows.split_off(top.min(rows.len()));
        for (cost, row) in rows {
            let causes = [cost.0.instructions].into_iter().chain(self.stalls().map(|stall| cost.0[stall]));
            let share = [count(cost.cycles()), percent(cost.cycles(), self.total.cycles())];
            table.row(share.into_iter().chain(causes.map(count)).chain(describe(row)));
        }
        (table, (rest.len(), rest.into_iter().map(|(cost, _)| cost).sum()))
    }

    fn with_rest(&self, (table, (rows, cost)): (Table, (usize, Cost))) -> String {
        let (cycles, share) = (count(cost.cycles()), percent(cost.cycles(), self.total.cycles()));
        match rows {
            0 => table.to_string(),
            _ => format!("{table}and {cycles} cycles ({share}) in {rows} more; --top 0 shows all\n"),
        }
    }

    /// The stalls that the run had.
    fn stalls(&self) -> impl Iterator<Item = Stall> {
        Stall::ALL.into_iter().filter(|&stall| self.total.0[stall] > 0)
    }
}
