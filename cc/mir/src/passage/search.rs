//! Finds a file's passage among the forms that only move bits.
//!
//! The exit is chosen greedily, from the lowest bit up, and settles the fields. The entry is then the shortest sequence
//! that rebuilds the register from those fields, which a breadth-first search finds.

use rustc_hash::FxHashSet;
use zsim_isa::{File, Form, FormId, Machine, OperandKind, Place};

use super::bits::{self, Bit, Bits};
use super::{Field, MOST_WORDS_IN_STEP, Obstacle, Passage, Portion, Shortcut, Step, StepOperand};

/// The steps of each shortcut that a machine has.
type Shortcuts = Vec<(Shortcut, Vec<Step>)>;

/// The most fields of a register, and the most contents of it that the search for an entry looks at.
const MOST_FIELDS: usize = 16;
const MOST_STATES: usize = 512;

/// What one operand of a form is given, or one half of a pair.
#[derive(Clone, Copy, PartialEq)]
enum Given {
    /// The further register.
    Register,
    Field(u8),
    Number(i32),
    /// A general register that is only written.
    Result,
}

/// A form with something for each operand.
#[derive(Clone)]
struct Move<'m> {
    id: FormId,
    form: &'m Form,
    operands: Vec<Vec<Given>>,
}

struct Search<'m> {
    machine: &'m Machine,
    file: File,
    /// The forms that write the further register, and those that read it and write general ones. The cheapest are first.
    setters: Vec<FormId>,
    getters: Vec<FormId>,
    /// The values that are tried for immediates: small numbers that name a part, and shifts by whole words.
    numbers: Vec<i32>,
    fields: Vec<Field>,
}

pub fn passage(machine: &Machine, file: File) -> Result<Passage, Obstacle> {
    let mut search = Search::new(machine, file);
    let exit = search.exit().ok_or(Obstacle::NoExit)?;
    let (entry, shortcuts) = search.entries().ok_or(Obstacle::NoEntry)?;
    Ok(Passage { fields: search.fields, exit, entry, shortcuts })
}

/// Whether a form only moves bits, among one register of the file and a few general ones, and has one result.
fn is_mover(form: &Form, file: File) -> bool {
    let (mut words, mut names_file) = (0, false);
    for operand in &form.operands {
        match operand.kind {
            OperandKind::Register(spec) if spec.file == file => names_file = true,
            OperandKind::Register(spec) if spec.file == File::General && !(operand.read && operand.written) => {
                words += 1 + usize::from(spec.pair)
            }
            OperandKind::Immediate { .. } | OperandKind::Number { .. } => {}
            _ => return false,
        }
    }
    names_file
        && words <= MOST_WORDS_IN_STEP
        && form.computation().is_some_and(bits::only_moves_bits)
        && matches!(form.meaning.results[..], [(Place::Operand(_), _)])
}

impl<'m> Search<'m> {
    fn new(machine: &'m Machine, file: File) -> Search<'m> {
        let mut movers: Vec<_> = machine.forms().filter(|(_, form)| is_mover(form, file)).collect();
        movers.sort_by_key(|(_, form)| (form.occupancy, form.latency, form.operands.len()));
        let (mut setters, mut getters) = (Vec::new(), Vec::new());
        for (id, form) in movers {
            let sets = form.operands.iter().any(|operand| operand.written && operand.kind.file() == Some(file));
            if sets { &mut setters } else { &mut getters }.push(id);
        }
        let (width, word) = (machine.bits(file) as i32, machine.model.word_bits as i32);
        let mut numbers: Vec<i32> = (0..=(width - 1) / word).flat_map(|index| [index, index * word]).collect();
        numbers.push((width - word).max(0));
        numbers.sort_unstable();
        numbers.dedup();
        Search { machine, file, setters, getters, numbers, fields: Vec::new() }
    }

    fn width(&self) -> u32 {
        self.machine.bits(self.file)
    }

    /// Every way to give some forms their operands, from the first so many fields.
    fn moves(&self, forms: &[FormId], fields: usize) -> Vec<Move<'m>> {
        let field = |index: usize| Given::Field(index as u8);
        let mut all = Vec::new();
        for &id in forms {
            let form = self.machine.form(id);
            let mut partial = vec![Vec::new()];
            for operand in &form.operands {
                let choices: Vec<Vec<Given>> = match operand.kind {
                    OperandKind::Register(spec) if spec.file == self.file => vec![vec![Given::Register]],
                    OperandKind::Register(spec) if operand.written => {
                        vec![vec![Given::Result; 1 + usize::from(spec.pair)]]
                    }
                    OperandKind::Register(spec) if spec.pair => {
                        (1..fields).map(|high| vec![field(high - 1), field(high)]).collect()
                    }
                    OperandKind::Register(_) => (0..fields).map(|index| vec![field(index)]).collect(),
                    kind => {
                        let fits = |&&number: &&i32| match kind {
                            OperandKind::Number { limit } => (number as u32) < limit,
                            OperandKind::Immediate { bits } => number >> (bits - 1).min(31) == 0,
                            _ => false,
                        };
                        self.numbers.iter().filter(fits).map(|&number| vec![Given::Number(number)]).collect()
                    }
                };
                let extended = |earlier: &Vec<Vec<Given>>| {
                    let each = choices.iter().map(|choice| [&earlier[..], std::slice::from_ref(choice)].concat());
                    each.collect::<Vec<_>>()
                };
                partial = partial.iter().flat_map(extended).take(MOST_STATES).collect();
            }
            all.extend(partial.into_iter().map(|operands| Move { id, form, operands }));
        }
        all
    }

    /// The result of a move, when the further register holds `register`.
    fn result(&self, one: &Move, register: &[Bit]) -> Bits {
        let word_bits = self.machine.model.word_bits;
        let operand = |position: usize, width: u32| {
            let mut bits = Bits::new();
            for &given in &one.operands[position] {
                match given {
                    Given::Register => bits.extend(register),
                    Given::Number(number) => bits.extend(bits::constant(number as u128, width)),
                    Given::Field(index) => {
                        let field = self.fields[usize::from(index)];
                        let bit =
                            |at: u32| if at < field.bits { Bit::Of((field.offset + at) as u8) } else { Bit::Unknown };
                        bits.extend((0..word_bits).map(bit));
                    }
                    Given::Result => {}
                }
            }
            bits.resize(width as usize, Bit::Unknown);
            bits
        };
        bits::evaluate(&one.form.meaning, operand).swap_remove(one.form.meaning.results[0].1.index())
    }

    /// The fields that a getter's words hold, if each holds one and they reach beyond the `covered` bits without a gap.
    fn fields_in(&self, result: &[Bit], mut covered: u32) -> Option<Vec<Field>> {
        let mut fields = Vec::new();
        for word in result.chunks(self.machine.model.word_bits as usize) {
            let Bit::Of(offset) = word[0] else { return None };
            let bits = word.iter().zip(offset..=u8::MAX).take_while(|&(&bit, index)| bit == Bit::Of(index)).count();
            let field = Field { offset: offset.into(), bits: bits as u32 };
            if field.offset > covered || field.offset + field.bits <= covered {
                return None;
            }
            covered = field.offset + field.bits;
            fields.push(field);
        }
        Some(fields)
    }

    /// The getter that gives the most bits after those `covered`, with the least overlap.
    fn best_getter(&self, getters: &[Move<'m>], register: &[Bit], covered: u32) -> Option<(Move<'m>, Vec<Field>)> {
        let found = getters.iter().filter_map(|one| Some((one, self.fields_in(&self.result(one, register), covered)?)));
        let rank = |fields: &[Field]| {
            let last = fields[fields.len() - 1];
            (self.width() - last.offset - last.bits, covered - fields[0].offset)
        };
        found.min_by_key(|(_, fields)| rank(fields)).map(|(one, fields)| (one.clone(), fields))
    }

    fn exit(&mut self) -> Option<Vec<Step>> {
        let (getters, shifts) = (self.moves(&self.getters, 0), self.moves(&self.setters, 0));
        let mut register: Bits = (0..self.width()).map(|index| Bit::Of(index as u8)).collect();
        let (mut steps, mut holds, mut covered) = (Vec::new(), Portion::Whole, 0);
        while covered < self.width() {
            if let Some((getter, fields)) = self.best_getter(&getters, &register, covered) {
                steps.push(step(&getter, holds, holds, self.fields.len()));
                covered = fields.iter().map(|field| field.offset + field.bits).max()?;
                self.fields.extend(fields);
            } else {
                // The next bits must be brought down to where a getter reaches them.
                let shifted = shifts.iter().map(|shift| (shift, self.result(shift, &register)));
                let ranked = shifted.filter_map(|(shift, after)| {
                    let (_, fields) = self.best_getter(&getters, &after, covered)?;
                    Some((covered - fields[0].offset, shift, after))
                });
                let (_, shift, after) = ranked.min_by_key(|&(overlap, ..)| overlap)?;
                let leaves = Portion::Leaving(steps.len() as u8);
                steps.push(step(shift, holds, leaves, 0));
                (register, holds) = (after, leaves);
            }
            if self.fields.len() > MOST_FIELDS {
                return None;
            }
        }
        Some(steps)
    }

    /// The entry, and the shortcuts that the search meets on its way there.
    fn entries(&self) -> Option<(Vec<Step>, Shortcuts)> {
        let (width, word) = (self.width(), self.machine.model.word_bits);
        let each_bit = |bit: &dyn Fn(u32) -> Bit| (0..width).map(bit).collect::<Bits>();
        let whole = each_bit(&|index| Bit::Of(index as u8));
        let mut wanted = vec![
            (Shortcut::Zero, each_bit(&|_| Bit::Zero)),
            (Shortcut::SignedWord, each_bit(&|index| Bit::Of(index.min(word - 1) as u8))),
            (Shortcut::UnsignedWord, each_bit(&|index| if index < word { Bit::Of(index as u8) } else { Bit::Zero })),
        ];

        let setters = self.moves(&self.setters, self.fields.len());
        let start = each_bit(&|_| Bit::Unknown);
        let mut seen = FxHashSet::from_iter([start.clone()]);
        let mut level = vec![(start, Vec::<&Move>::new())];
        let (mut entry, mut shortcuts) = (None, Vec::new());
        while entry.is_none() && !level.is_empty() {
            let mut next = Vec::new();
            for (register, path) in &level {
                for setter in &setters {
                    let after = self.result(setter, register);
                    if !seen.insert(after.clone()) {
                        continue;
                    }
                    let path = [&path[..], &[setter]].concat();
                    if after == whole {
                        entry = Some(entry_steps(&path));
                    }
                    let reads_later_field =
                        |one: &&Move| one.operands.concat().iter().any(|it| matches!(it, Given::Field(1..)));
                    if !path.iter().any(reads_later_field) {
                        for (kind, _) in wanted.extract_if(.., |(_, bits)| *bits == after) {
                            shortcuts.push((kind, entry_steps(&path)));
                        }
                    }
                    next.push((after, path));
                }
            }
            // Only the contents that have the most of the value go on, which keeps the search small.
            let progress =
                |bits: &Bits| FxHashSet::from_iter(bits.iter().filter(|bit| matches!(bit, Bit::Of(_)))).len();
            next.sort_by_cached_key(|(bits, _)| std::cmp::Reverse(progress(bits)));
            next.retain(|(_, path)| path.len() < 2 * self.fields.len());
            next.truncate(MOST_STATES);
            level = next;
        }
        Some((entry?, shortcuts))
    }
}

fn entry_steps(path: &[&Move]) -> Vec<Step> {
    let mut holds = Portion::Nothing;
    let mut steps = Vec::new();
    for (position, one) in path.iter().enumerate() {
        let leaves = if position + 1 == path.len() { Portion::Whole } else { Portion::Entering(position as u8) };
        steps.push(step(one, holds, leaves, 0));
        holds = leaves;
    }
    steps
}

/// A move that finds `holds` in the further register, and `leaves` something if it writes that. Its general results
/// are the fields from `next_field` on.
fn step(one: &Move, holds: Portion, leaves: Portion, mut next_field: usize) -> Step {
    let mut operands = Vec::new();
    for (spec, parts) in one.form.operands.iter().zip(&one.operands) {
        for &given in parts {
            operands.push(match given {
                Given::Number(number) => StepOperand::Number(number),
                Given::Field(index) => StepOperand::Register { reads: Some(Portion::Field(index)), writes: None },
                Given::Result => {
                    next_field += 1;
                    StepOperand::Register { reads: None, writes: Some(Portion::Field(next_field as u8 - 1)) }
                }
                Given::Register => StepOperand::Register {
                    reads: (spec.read || !spec.written).then_some(holds),
                    writes: spec.written.then_some(leaves),
                },
            });
        }
    }
    Step { form: one.id, operands }
}
