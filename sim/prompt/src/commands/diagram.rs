//! The pipeline's diagram: a row for each instruction or bundle, and a column for each cycle.

use zsim_asm::code_address;
use zsim_debug::Program;
use zsim_sim::{Issued, Stall};

/// A longer stall, such as a wait for an interrupt, has its middle left out.
const LONGEST_DRAWN: u64 = 80;
/// The cycles that are then drawn at each end of it.
const DRAWN_ENDS: u64 = 4;
const LEFT_OUT: char = '~';

fn letter(phase: Option<Stall>) -> char {
    match phase {
        None => 'X',
        Some(Stall::Data) => 'd',
        Some(Stall::Far) => 'f',
        Some(Stall::Immediate) => 'i',
        Some(Stall::Branch) => 'b',
        Some(Stall::BankSwitch) => 's',
        Some(Stall::Busy) => 'u',
        Some(Stall::Memory) => 'm',
        Some(Stall::Fetch) => 'c',
        Some(Stall::Interrupt) => 'q',
        Some(Stall::Idle) => 'w',
    }
}

/// One cycle, or the middle of a long stall.
struct Column {
    cycle: Option<u64>,
    /// The instruction that it belongs to, and what it went on. `None` after the last has ended.
    usage: Option<(usize, Option<Stall>)>,
}

fn columns(recent: &[Issued]) -> Vec<Column> {
    let mut columns = Vec::new();
    for (row, issued) in recent.iter().enumerate() {
        let mut start = issued.begin;
        for (phase, cycles) in issued.phases() {
            let (column, end) = (|cycle| Column { cycle, usage: Some((row, phase)) }, start + cycles);
            if cycles <= LONGEST_DRAWN {
                columns.extend((start..end).map(Some).map(column));
            } else {
                let [first, last] = [start..start + DRAWN_ENDS, end - DRAWN_ENDS..end].map(|cycles| cycles.map(Some));
                columns.extend(first.chain([None]).chain(last).map(column));
            }
            start = end;
        }
    }
    columns
}

/// An instruction's row. It adds columns if the result is still on its way after the last.
fn bar(row: usize, issued: &Issued, columns: &mut Vec<Column>) -> String {
    let mut bar = String::new();
    let mut to_come = 0;
    for index in 0.. {
        if index == columns.len() {
            if to_come == 0 {
                break;
            }
            let cycle = columns[index - 1].cycle.map(|cycle| cycle + 1);
            columns.push(Column { cycle, usage: None });
        }
        let Column { cycle, usage } = columns[index];
        if usage == Some((row, None)) {
            to_come = issued.latency;
        }
        bar.push(match usage {
            Some((owner, phase)) if owner == row => cycle.map_or(LEFT_OUT, |_| letter(phase)),
            _ if to_come > 0 => '-',
            _ => ' ',
        });
        // Wait states and misses freeze the results in flight.
        if !matches!(usage, Some((_, Some(Stall::Memory | Stall::Fetch)))) {
            to_come = cycle.map_or(0, |_| to_come.saturating_sub(1));
        }
    }
    bar
}

fn notes(issued: &Issued) -> String {
    let mut notes = Vec::new();
    if issued.suppressed {
        notes.push("skipped".to_owned());
    } else {
        notes.extend(
            zsim_isa::regset::ones(issued.suppressed_parts.into()).map(|part| format!("part {} skipped", part + 1)),
        );
    }
    notes.extend(issued.phases().filter_map(|(stall, cycles)| Some(format!("{} {cycles}", stall?.name()))));
    notes.extend(issued.entry.map(|entry| format!("for line {}", entry.line)));
    notes.join(", ")
}

/// The lines of the diagram of some instructions that ran one after another, of which there is at least one.
pub(super) fn draw(program: &Program, recent: &[Issued]) -> Vec<String> {
    let mut columns = columns(recent);
    let bars: Vec<String> = recent.iter().enumerate().map(|(row, issued)| bar(row, issued, &mut columns)).collect();
    let texts: Vec<String> = recent.iter().map(|issued| program.disassemble_one(issued.pc).text).collect();
    let (text_width, width) = (texts.iter().map(String::len).max().unwrap_or(0), columns.len());

    let digit = |column: &Column| column.cycle.map_or(LEFT_OUT, |cycle| char::from(b'0' + (cycle % 10) as u8));
    let (title, ruler) = (format!("from cycle {}", recent[0].begin), String::from_iter(columns.iter().map(digit)));
    let mut lines = vec![format!("{title:>indent$}  {ruler}", indent = text_width + 12)];
    for ((issued, text), bar) in recent.iter().zip(texts).zip(bars) {
        let gap = " ".repeat(width - bar.len());
        lines.push(format!("{:#x}  {text:<text_width$}  {bar}{gap}  {}", code_address(issued.pc), notes(issued)));
    }
    let stalls = Stall::ALL.into_iter().filter(|&stall| recent.iter().any(|issued| issued.cost[stall] > 0));
    let legend: String = stalls.map(|stall| format!(", {} {}", letter(Some(stall)), stall.name())).collect();
    lines.push(format!("X issue, - result on its way{legend}"));
    lines
}
