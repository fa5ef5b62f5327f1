//! What is known of a program without running it: its code, its lines and its functions.

use std::cell::{OnceCell, RefCell};
use std::fmt;
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use zsim_asm::{Executable, LineTable, code_address, parcel_at};
use zsim_isa::{Instruction, Machine, Register, TransferKind};
use zsim_report::source::{Source, SourceFinder};

use crate::dwarf::{CallFrames, Dwarf, Scope};

/// How the names of the C library's files begin.
const LIBRARY: &str = "<zsim>/";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line<'a> {
    pub file: &'a str,
    pub number: u32,
}

impl Line<'_> {
    pub fn is_in_library(self) -> bool {
        self.file.starts_with(LIBRARY)
    }
}

impl fmt::Display for Line<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.number)
    }
}

/// How an instruction may pass control.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Onward,
    Jump,
    Call,
    Return,
}

/// An executable, with its debugging information.
pub struct Program<'a> {
    pub(crate) executable: &'a Executable,
    pub(crate) dwarf: Dwarf<'a>,
    pub(crate) frames: CallFrames<'a>,
    lines: LineTable,
    pub sources: SourceFinder,
    flows: RefCell<FxHashMap<u32, (Flow, u32)>>,
    bodies: RefCell<FxHashMap<u32, u32>>,
    landings: OnceCell<Vec<u32>>,
    pub(crate) spared: RefCell<FxHashMap<u32, Rc<[Register]>>>,
}

impl<'a> Program<'a> {
    pub fn new(executable: &'a Executable) -> Program<'a> {
        let (dwarf, frames, lines) = (Dwarf::new(executable), CallFrames::new(executable), executable.lines());
        let (flows, bodies, landings, spared) = Default::default();
        let sources = SourceFinder::new(executable.section(SourceFinder::SECTION), None);
        Program { executable, dwarf, frames, lines, sources, flows, bodies, landings, spared }
    }

    pub(crate) fn machine(&self) -> &'a Machine {
        &self.executable.machine
    }

    pub(crate) fn line(&self, pc: u32) -> Option<Line<'_>> {
        self.lines.at(pc).map(|place| Line { file: place.file, number: place.line })
    }

    /// Whether stepping by lines should show a parcel.
    pub(crate) fn is_users(&self, pc: u32) -> bool {
        self.line(pc).is_some_and(|line| !line.is_in_library())
    }

    /// The first parcel of each run of code from one line.
    pub(crate) fn line_starts(&self) -> impl Iterator<Item = (u32, Line<'_>)> {
        let mut last = None;
        (1..self.executable.code.len() as u32).filter_map(move |pc| {
            let line = self.line(pc);
            Some((pc, line.filter(|_| std::mem::replace(&mut last, line) != line)?))
        })
    }

    /// The scopes that hold a parcel, from its function inwards.
    pub(crate) fn scopes(&self, pc: u32) -> impl Iterator<Item = Rc<Scope<'a>>> + use<'a> {
        self.dwarf.function_at(pc).into_iter().flat_map(move |function| function.nest(pc))
    }

    /// The inlined calls that hold a parcel, outermost first.
    pub(crate) fn inlined_calls(&self, pc: u32) -> Vec<Rc<Scope<'a>>> {
        self.scopes(pc).skip(1).filter(|scope| scope.function.is_some()).collect()
    }

    /// The parcels of the function that holds one. A label without a size reaches to the next.
    pub(crate) fn function_code(&self, pc: u32) -> Range<u32> {
        let Some(symbol) = self.executable.function_at(pc) else { return pc..pc.saturating_add(1) };
        let (start, end) = (parcel_at(symbol.address), self.executable.code.len() as u32);
        if symbol.bytes > 0 {
            return start..(start + symbol.bytes / 2).min(end);
        }
        let next = self.executable.symbols.iter().find(|other| other.is_code && other.address > symbol.address);
        start..next.map_or(end, |next| parcel_at(next.address))
    }

    pub(crate) fn instructions(&self, code: Range<u32>) -> impl Iterator<Item = (u32, Instruction)> {
        let mut pc = code.start;
        std::iter::from_fn(move || {
            let (instruction, length) = self.decode(pc).filter(|_| pc < code.end)?;
            pc += length;
            Some((pc - length, instruction))
        })
    }

    fn decode(&self, pc: u32) -> Option<(Instruction, u32)> {
        self.machine().decode(&self.executable.code, pc)
    }

    /// What an instruction does to the flow of control, and where the next one starts.
    pub(crate) fn flow(&self, pc: u32) -> (Flow, u32) {
        *self.flows.borrow_mut().entry(pc).or_insert_with(|| {
            let Some((instruction, length)) = self.decode(pc) else { return (Flow::Onward, pc + 1) };
            let flow = match self.machine().form(instruction.form).effects.transfer_kind() {
                Some(TransferKind::Jump) => Flow::Jump,
                Some(TransferKind::Call) => Flow::Call,
                Some(TransferKind::Return) => Flow::Return,
                _ => Flow::Onward,
            };
            (flow, pc + length)
        })
    }

    /// The call that returns to a parcel.
    pub(crate) fn call_before(&self, pc: u32) -> Option<u32> {
        let start = self.function_code(pc.checked_sub(1)?).start;
        self.instructions(start..pc).last().map(|(call, _)| call).filter(|&call| self.flow(call) == (Flow::Call, pc))
    }

    /// Where a jump or a call goes, if it says so itself.
    pub(crate) fn target(&self, instruction: &Instruction) -> Option<u32> {
        instruction.direct_target(self.machine().form(instruction.form))
    }

    /// Where the function around a parcel has put its arguments in their places. In optimised code and in assembly,
    /// that is its first instruction.
    pub(crate) fn body_start(&self, pc: u32) -> u32 {
        let code = self.function_code(pc);
        *self.bodies.borrow_mut().entry(code.start).or_insert_with(|| {
            let function = self.dwarf.function_at(code.start).filter(|it| !self.dwarf.is_optimised(it.die.unit));
            let heading = self.lines.at(code.start);
            let body = function.and_then(|_| code.clone().find(|&pc| self.lines.at(pc) != heading));
            body.unwrap_or(code.start)
        })
    }

    /// The last instruction of the prologue, if `pc` starts both the body of a function and a loop.
    pub(crate) fn way_into_loop(&self, pc: u32) -> Option<u32> {
        let code = self.function_code(pc);
        let mut body = self.instructions(pc..code.end).take_while(|_| pc == self.body_start(pc));
        body.find(|(_, instruction)| self.target(instruction) == Some(pc))?;
        self.instructions(code.start..pc).last().map(|(last, _)| last)
    }

    /// The parcels at which `longjmp` can arrive.
    pub(crate) fn landings(&self) -> &[u32] {
        self.landings.get_or_init(|| {
            let symbols = self.executable.symbols.iter().filter(|it| it.is_code && it.name.ends_with("setjmp"));
            let setters: Vec<u32> = symbols.map(|symbol| parcel_at(symbol.address)).collect();
            let functions = self.executable.symbols.iter().filter(|it| it.is_code && !setters.is_empty());
            let code =
                functions.flat_map(|it| self.instructions(parcel_at(it.address)..parcel_at(it.address) + it.bytes / 2));
            let calls = code.filter(|(_, it)| self.target(it).is_some_and(|target| setters.contains(&target)));
            calls.map(|(call, _)| self.flow(call).1).collect()
        })
    }

    /// Such as `<main+12>`.
    pub(crate) fn code_label(&self, pc: u32) -> String {
        self.executable.function_at(pc).map(|it| label(&it.name, code_address(pc) - it.address)).unwrap_or_default()
    }

    /// The same for data, if an object holds the address.
    pub(crate) fn data_label(&self, space: u8, address: u32) -> Option<String> {
        let symbols = &self.executable.symbols;
        let before = symbols[..symbols.partition_point(|symbol| symbol.address <= address)].iter();
        let symbol = before.rev().find(|it| !it.is_code && it.space == space && it.bytes > 0)?;
        let offset = address - symbol.address;
        (offset < symbol.bytes && !symbol.name.starts_with("literal.")).then(|| label(&symbol.name, offset))
    }

    pub(crate) fn instruction_text(&self, pc: u32) -> String {
        let Some((instruction, _)) = self.decode(pc) else { return "(not an instruction)".to_owned() };
        let text = self.machine().display(&instruction).to_string();
        match self.target(&instruction) {
            Some(target) => format!("{text} {}", self.code_label(target)),
            None => text,
        }
    }

    pub(crate) fn source(&self, file: &str) -> Source {
        self.sources.find(self.lines.folder_of(file), file)
    }
}

fn label(name: &str, offset: u32) -> String {
    if offset == 0 { format!("<{name}>") } else { format!("<{name}+{offset}>") }
}
