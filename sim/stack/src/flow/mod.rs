//! Follows `sp`, and the values that it is computed from, through each routine.
//!
//! A *routine* is the code that an entry point leads to, short of calls and of jumps to other functions. Callees are
//! analysed before their callers, because compiled code keeps values in whichever registers a callee leaves alone.

mod execute;
mod layout;
mod outline;
mod state;
mod value;
mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use zsim_asm::{CodePointer, Executable, SymbolKind, code_address};
use zsim_isa::{Convention, File, RegSet, Register, mask};

pub use layout::{FrameLayout, Keeper};

use crate::graph::postorder;
use outline::Outline;
use state::State;
use value::Value;
use walk::Walk;

/// What a routine does with the stack. A *depth* is the bytes that it has taken since it was entered.
#[derive(Clone, Default)]
pub struct Routine {
    /// Its greatest depth, without what it allocates at run time.
    pub frame: u32,
    /// The entry of each routine that it calls or tail-calls, with its greatest depth when it does.
    pub calls: BTreeMap<u32, u32>,
    /// Each instruction that calls or tail-calls through a pointer, with the greatest depth there.
    pub indirect_calls: BTreeMap<u32, u32>,
    /// Whether one of those lies outside any loop.
    pub has_single_indirect_call: bool,
    /// Each jump through a table or to a label's address, with where it may lead.
    pub computed_jumps: BTreeMap<u32, BTreeSet<u32>>,
    /// An instruction at which it takes an amount of stack that is only known at run time.
    pub allocates_at: Option<u32>,
    /// An instruction at which it goes to another stack.
    pub switches_at: Option<u32>,
    /// Whether its own code may enable interrupts, other than by returning from one.
    pub enables_interrupts: bool,
    /// What a call of it adds to `sp`. `None` if it never returns.
    pub stack_change: Option<i32>,
    /// The registers that it and its callees may write.
    written: RegSet,
}

/// The routines of one program, each analysed when it is first asked for.
pub struct Flow {
    executable: Arc<Executable>,
    /// In order of target. `None` if the linker's list is not there.
    pointers: Option<Vec<CodePointer>>,
    /// The targets of those that are in data, by their addresses.
    pointers_in_data: FxHashMap<u32, u32>,
    routines: FxHashMap<u32, Routine>,
    started: FxHashSet<u32>,
    registers: RegSet,
    predicates: RegSet,
    preserved: RegSet,
    scratch: RegSet,
    standing_steps: Vec<(Register, i32)>,
}

impl Flow {
    pub fn new(executable: Arc<Executable>) -> Flow {
        let (machine, pointers) = (&executable.machine, executable.code_pointers());
        let in_data = pointers.iter().flatten().filter_map(|pointer| Some((pointer.held_at?, pointer.target)));
        let in_file = |file: File| machine.all_registers().filter(|register| register.file == file).collect::<RegSet>();
        let convention = Convention::new(machine);
        Flow {
            pointers_in_data: in_data.collect(),
            pointers,
            routines: FxHashMap::default(),
            started: FxHashSet::default(),
            registers: machine.all_registers().collect(),
            predicates: in_file(File::Predicate),
            // Whatever changes the state of an interrupt has to put it back.
            preserved: convention.preserved | in_file(File::System),
            scratch: convention.scratch,
            standing_steps: convention.standing_steps,
            executable,
        }
    }

    /// The routine that is entered at a parcel.
    pub fn routine(&mut self, entry: u32) -> &Routine {
        let mut outlines = FxHashMap::default();
        let order = postorder([entry], &mut self.started, |entry| {
            outlines.entry(entry).or_insert(Outline::of(&self.executable, entry)).callees.clone()
        });
        for entry in order {
            let outline = outlines.remove(&entry).expect("the search has outlined it");
            let routine = Walk::new(self, entry, outline).run(&mut |_, _| {});
            self.routines.insert(entry, routine);
        }
        &self.routines[&entry]
    }

    /// The greatest depth before each instruction that a routine can reach, by parcel.
    pub fn depths(&mut self, entry: u32) -> BTreeMap<u32, u32> {
        let mut depths = BTreeMap::new();
        self.walk_again(entry, &mut |pc, state| {
            let depth = depths.entry(pc).or_default();
            *depth = state.depth().max(*depth);
        });
        depths
    }

    /// A routine's frame just before an instruction, unless it is never reached or differs from path to path.
    pub fn layout(&mut self, entry: u32, pc: u32) -> Option<FrameLayout> {
        let mut states = Vec::new();
        self.walk_again(entry, &mut |at, state| states.extend((at == pc).then(|| state.clone())));
        let mut joined = states.pop()?;
        for state in &states {
            if state.stack_pointer.offset != joined.stack_pointer.offset {
                return None;
            }
            joined.stack_pointer = joined.stack_pointer.max(state.stack_pointer);
            joined.join(state);
        }
        Some(FrameLayout::of(&self.executable.machine, &joined))
    }

    fn walk_again(&mut self, entry: u32, visit: &mut dyn FnMut(u32, &State)) {
        self.routine(entry);
        Walk::new(self, entry, Outline::of(&self.executable, entry)).run(visit);
    }

    /// Each line that has a handler, with that handler's entry.
    pub(crate) fn handlers(&self) -> impl Iterator<Item = (u32, u32)> {
        let Executable { machine, code, .. } = &*self.executable;
        (0..machine.interrupts.map_or(0, |interrupts| interrupts.lines)).filter_map(|line| {
            let [low, high] = code.get(machine.vector_parcel(line) as usize..)?.first_chunk()?.map(u32::from);
            Some((line, high << u16::BITS | low)).filter(|&(_, entry)| entry != 0)
        })
    }

    /// The addresses of code that the program takes, in order of target, if the linker has listed them.
    pub(crate) fn pointers(&self) -> Option<&[CodePointer]> {
        self.pointers.as_deref()
    }

    /// Whether a pointer to a parcel may be called, as against jumped to from within its function.
    pub(crate) fn is_callable(&self, pc: u32) -> bool {
        self.executable.function_at(pc).is_some_and(|symbol| symbol.address == code_address(pc) || symbol.bytes == 0)
    }

    fn is_code(&self, pc: u32) -> bool {
        (self.executable.machine.first_code_parcel()..self.executable.code.len() as u32).contains(&pc)
    }

    fn starts_function(&self, pc: u32) -> bool {
        let symbol = self.executable.function_at(pc);
        symbol.is_some_and(|symbol| symbol.kind == SymbolKind::Function && symbol.address == code_address(pc))
    }

    fn standing_steps(&self) -> impl Iterator<Item = (Register, Value)> {
        let all_bits = mask(self.executable.machine.bits(File::Modify)) as u64;
        self.standing_steps.iter().map(move |&(register, step)| (register, Value::Constant(step as u64 & all_bits)))
    }

    /// The labels within a function whose addresses are taken.
    fn labels_in(&self, outline: &Outline) -> Vec<u32> {
        let pointers = self.pointers().unwrap_or_default();
        let later = &pointers[pointers.partition_point(|pointer| pointer.target <= outline.code.start)..];
        let targets = later.iter().map(|pointer| pointer.target).take_while(|&target| target < outline.code.end);
        let mut labels: Vec<u32> = targets.collect();
        labels.dedup();
        labels
    }

    /// The labels of a function in the table at an address, which ends where any other table begins.
    fn jump_table(&self, outline: &Outline, start: u32) -> Vec<u32> {
        let end = outline.addresses.range(start.saturating_add(1)..).next().copied().unwrap_or(u32::MAX);
        let entries = (start..end).step_by(self.executable.machine.model.pointer_bytes() as usize);
        let targets = entries.map_while(|address| self.pointers_in_data.get(&address).copied());
        let mut labels = targets.take_while(|label| outline.code.contains(label)).peekable();
        // A table that starts with the function itself is one of functions.
        if labels.peek() == Some(&outline.code.start) {
            return Vec::new();
        }
        labels.collect::<BTreeSet<u32>>().into_iter().collect()
    }
}
