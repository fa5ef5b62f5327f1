//! What is known of how the C library uses the stack, so that its users need not say.
//!
//! Its code is told by its line table. Without that, it is treated as any other code, which is safe.

use zsim_asm::{Binding, Executable, LineTable};
use zsim_isa::Convention;

use super::call_graph::PointerClass;

/// How the names of its files begin.
const LIBRARY: &str = "<zsim>/library/";
/// How the names of the functions that its files share begin.
const INTERNAL: &str = "__z_";
/// The folders whose calls through pointers only reach the library's own static functions.
const SELF_CONTAINED: [&str; 3] = ["number/", "stdio/", "support/"];
/// It copies the arguments to the stack, and calls the constructors and destructors.
const START_UP: &str = "start/start.c";
/// How deeply the functions in some files and folders can call themselves.
const SELF_CALLS: [(&str, u32); 3] = [
    // Each call takes at most half of the items.
    ("stdlib/sort.c", u32::BITS),
    // A conversion's layout is parsed again after its position, as in `%2$08x`.
    ("stdio/format.c", 1),
    // A conversion such as `%c` stands for others.
    ("time/", 2),
];

pub(super) struct Library<'a> {
    executable: &'a Executable,
    lines: &'a LineTable,
}

impl<'a> Library<'a> {
    pub(super) fn new(executable: &'a Executable, lines: &'a LineTable) -> Library<'a> {
        Library { executable, lines }
    }

    /// The file that an instruction comes from, if it is the library's.
    fn file_at(&self, pc: u32) -> Option<&str> {
        self.lines.at(pc)?.file.strip_prefix(LIBRARY)
    }

    pub(super) fn holds(&self, pc: u32) -> bool {
        self.file_at(pc).is_some()
    }

    /// Whether a function is one whose address the program cannot come by.
    pub(super) fn is_private(&self, entry: u32) -> bool {
        self.holds(entry) && self.executable.function_at(entry).is_some_and(|symbol| symbol.binding == Binding::Local)
    }

    /// Whether a function is an optional part, whose address the library takes only to see whether it is linked.
    pub(super) fn is_optional_part(&self, entry: u32) -> bool {
        self.holds(entry) && self.executable.function_at(entry).is_some_and(|symbol| symbol.name.starts_with(INTERNAL))
    }

    /// What the instruction at `pc` can call through a pointer.
    pub(super) fn pointers_called_at(&self, pc: u32) -> PointerClass {
        match self.file_at(pc) {
            Some(START_UP) => PointerClass::Constructors,
            Some(file) if SELF_CONTAINED.iter().any(|folder| file.starts_with(folder)) => PointerClass::Library,
            _ => PointerClass::Program,
        }
    }

    /// The bytes that a function allocates at run time, if it is the start-up code.
    pub(super) fn allocation(&self, entry: u32, argument_lengths: &[usize]) -> Option<u64> {
        if self.file_at(entry) != Some(START_UP) {
            return None;
        }
        let machine = &self.executable.machine;
        // `alloca` may align more strictly than the stack does, so its first block can lose the difference.
        let stack_align = Convention::new(machine).stack_align as usize;
        let align = stack_align.max(machine.model.max_align() as usize);
        let pointers = (argument_lengths.len() + 1) * machine.model.pointer_bytes() as usize;
        let blocks = argument_lengths.iter().map(|length| length + 1).chain([pointers]);
        Some((blocks.map(|bytes| bytes.next_multiple_of(align)).sum::<usize>() + align - stack_align) as u64)
    }

    /// How often a function can call itself directly, if that is known.
    pub(super) fn self_calls(&self, entry: u32) -> Option<u32> {
        let file = self.file_at(entry)?;
        SELF_CALLS.iter().find(|(start, _)| file.starts_with(start)).map(|&(_, times)| times)
    }
}
