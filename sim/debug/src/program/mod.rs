//! What is known of a program without running it: its lines, its functions and its code.

mod code;
mod inlined;
mod sites;
mod spared;

use std::collections::BTreeSet;
use std::hash::Hash;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rustc_hash::FxHashMap;
use zsim_asm::debug::read::{CallFrame, Die, Dwarf, Function, Line, ScopeId, Statement};
use zsim_asm::{Executable, LineTable, SymbolKind, code_address, parcel_at};
use zsim_isa::{Machine, RegSet, TransferKind};
use zsim_report::source::{Source, SourceFinder};
use zsim_stack::{Flow, FrameLayout};

pub use code::DisassembledInstruction;
pub use sites::Site;

/// How the names of the C library's files begin.
const LIBRARY: &str = "<zsim>/";

/// An executable, with its debugging information.
pub struct Program {
    pub(crate) executable: Arc<Executable>,
    pub(crate) dwarf: Arc<Dwarf>,
    lines: LineTable,
    sources: SourceFinder,
    call_frames: Memo<u32, Option<Arc<CallFrame>>>,
    flow: OnceLock<Mutex<Flow>>,
    frame_layouts: Memo<u32, Option<Arc<FrameLayout>>>,
    transfers: Memo<u32, (Option<TransferKind>, u32)>,
    body_starts: Memo<u32, u32>,
    calls_before: Memo<u32, Option<u32>>,
    jumps_to: Memo<u32, Vec<u32>>,
    spared_by_calls: Memo<u32, RegSet>,
    longjmp_targets: OnceLock<Vec<u32>>,
}

/// An inlined call that some point of the code is in.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct InlinedCall {
    pub die: Die,
    pub made_at: Option<Line>,
}

/// Answers that are worked out once.
struct Memo<K, V>(Mutex<FxHashMap<K, V>>);

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    fn new() -> Self {
        Memo(Mutex::default())
    }

    fn get(&self, key: K, work_out: impl FnOnce() -> V) -> V {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert_with(work_out).clone()
    }
}

impl Program {
    /// It finds the sources by the digests in the executable alone.
    pub fn new(executable: Arc<Executable>) -> Program {
        let sources = SourceFinder::new(executable.section(SourceFinder::SECTION), None);
        Program::with_sources(executable, sources)
    }

    pub fn with_sources(executable: Arc<Executable>, sources: SourceFinder) -> Program {
        let dwarf = executable.dwarf();
        Program {
            lines: dwarf.lines(),
            dwarf: Arc::new(dwarf),
            executable,
            sources,
            call_frames: Memo::new(),
            flow: OnceLock::new(),
            frame_layouts: Memo::new(),
            transfers: Memo::new(),
            body_starts: Memo::new(),
            calls_before: Memo::new(),
            jumps_to: Memo::new(),
            spared_by_calls: Memo::new(),
            longjmp_targets: OnceLock::new(),
        }
    }

    pub fn executable(&self) -> &Executable {
        &self.executable
    }

    pub fn machine(&self) -> &Machine {
        &self.executable.machine
    }

    /// The line that an instruction comes from, or a bundle's first part.
    pub fn line(&self, pc: u32) -> Option<Line> {
        self.lines.line_at(self.first_part(pc))
    }

    fn first_part(&self, pc: u32) -> u32 {
        let parts = self.executable.code.get(pc as usize).and_then(|&parcel| self.machine().parts_after(parcel));
        pc + u32::from(parts.is_some())
    }

    /// Whether a source file is one of the C library's.
    pub fn is_library_file(file: &str) -> bool {
        file.starts_with(LIBRARY)
    }

    /// The source files that have code.
    pub fn files(&self) -> BTreeSet<Arc<str>> {
        let of_instructions = self.lines.line_starts().into_iter().map(|(_, line)| line.file);
        of_instructions.chain(self.statements().map(|(_, statement)| Arc::clone(&statement.line.file))).collect()
    }

    /// The text of a source file, and whether it has changed since it was compiled.
    pub fn source(&self, file: &str) -> Source {
        self.sources.find(self.lines.folder_of(file), file)
    }

    /// The parcels of the function that holds one. A label without a size reaches to the next.
    pub fn function_code(&self, pc: u32) -> Range<u32> {
        let Some(symbol) = self.executable.function_at(pc) else { return pc..pc.saturating_add(1) };
        let start = parcel_at(symbol.address);
        let end_of_code = self.executable.code.len() as u32;
        if symbol.bytes > 0 {
            return start..(start + symbol.bytes / 2).min(end_of_code);
        }
        let next = self.executable.symbols.iter().find(|other| other.is_code && other.address > symbol.address);
        start..next.map_or(end_of_code, |next| parcel_at(next.address))
    }

    /// Such as `<main+12>`, or nothing if no function holds the parcel.
    pub fn code_label(&self, pc: u32) -> String {
        let function = self.executable.function_at(pc);
        function.map(|symbol| label(&symbol.name, code_address(pc) - symbol.address)).unwrap_or_default()
    }

    /// The same for data, if an object holds the address.
    pub fn data_label(&self, space: u8, address: u32) -> Option<String> {
        let symbols = &self.executable.symbols;
        let before = &symbols[..symbols.partition_point(|symbol| symbol.address <= address)];
        let symbol = before.iter().rev().find(|symbol| !symbol.is_code && symbol.space == space && symbol.bytes > 0)?;
        let offset = address - symbol.address;
        (offset < symbol.bytes && !symbol.name.starts_with("literal.")).then(|| label(&symbol.name, offset))
    }

    /// Whether an instruction comes from the user's own source, and so is one that a step may show.
    pub(crate) fn is_users(&self, pc: u32) -> bool {
        self.lines.at(self.first_part(pc)).is_some_and(|place| !Program::is_library_file(place.file))
    }

    pub(crate) fn call_frame(&self, pc: u32) -> Option<Arc<CallFrame>> {
        self.call_frames.get(pc, || self.dwarf.call_frame(pc).map(Arc::new))
    }

    fn flow(&self) -> MutexGuard<'_, Flow> {
        let flow = self.flow.get_or_init(|| Mutex::new(Flow::new(Arc::clone(&self.executable))));
        flow.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The frame just before an instruction, as the function's own instructions show it.
    pub(crate) fn frame_layout(&self, pc: u32) -> Option<Arc<FrameLayout>> {
        self.frame_layouts.get(pc, || {
            let (symbol, mut flow) = (self.executable.function_at(pc)?, self.flow());
            let entry = parcel_at(symbol.address);
            // A bare label may be in the middle of a routine, whose frame is then taken down without being set up.
            let is_entry =
                symbol.kind == SymbolKind::Function || flow.routine(entry).stack_change.is_none_or(|it| it == 0);
            if is_entry { flow.layout(entry, pc).map(Arc::new) } else { None }
        })
    }

    /// Whether the function that holds a parcel can return.
    pub(crate) fn can_return(&self, pc: u32) -> bool {
        self.flow().routine(self.function_code(pc).start).stack_change.is_some()
    }

    /// The function that holds a parcel, if it says where its statements begin. Its line table is then no guide to that.
    pub(crate) fn function_with_statements(&self, pc: u32) -> Option<&Arc<Function>> {
        self.dwarf.function_at(pc).filter(|function| !function.statements.is_empty())
    }

    pub(crate) fn statements_at(&self, pc: u32) -> &[Statement] {
        self.dwarf.function_at(pc).map_or(&[], |function| function.statements_at(pc))
    }

    fn statements(&self) -> impl Iterator<Item = (&Function, &Statement)> {
        let functions = self.dwarf.optimised_functions();
        functions.flat_map(|function| function.statements.iter().map(move |statement| (&**function, statement)))
    }

    /// The inlined calls that an instruction is in, outermost first.
    pub(crate) fn inlined_calls_at(&self, pc: u32) -> Vec<InlinedCall> {
        let function = self.dwarf.function_at(pc);
        function.map(|function| inlined_calls(function, function.scope_at(pc))).unwrap_or_default()
    }

    /// The same for a statement.
    pub(crate) fn inlined_calls_of(&self, statement: &Statement) -> Vec<InlinedCall> {
        let function = self.dwarf.function_at(statement.pc);
        function.map(|function| inlined_calls(function, statement.scope)).unwrap_or_default()
    }

    /// Where the function around a parcel has put its arguments in their places. In optimised code and in assembly,
    /// that is its first instruction.
    pub(crate) fn body_start(&self, pc: u32) -> u32 {
        let code = self.function_code(pc);
        self.body_starts.get(code.start, || {
            if self.dwarf.function_at(code.start).is_none_or(|function| function.is_optimised) {
                return code.start;
            }
            let heading = self.lines.at(self.first_part(code.start));
            let mut starts = self.instructions(code.clone()).map(|(pc, _)| pc);
            starts.find(|&pc| self.lines.at(self.first_part(pc)) != heading).unwrap_or(code.start)
        })
    }
}

fn inlined_calls(function: &Function, innermost: ScopeId) -> Vec<InlinedCall> {
    let scopes = function.enclosing(innermost).filter(|&id| id != Function::ROOT).map(|id| function.scope(id));
    let calls = scopes.filter(|scope| scope.function.is_some());
    let mut calls: Vec<_> = calls.map(|scope| InlinedCall { die: scope.die, made_at: scope.call.clone() }).collect();
    calls.reverse();
    calls
}

fn label(name: &str, offset: u32) -> String {
    if offset == 0 { format!("<{name}>") } else { format!("<{name}+{offset}>") }
}
