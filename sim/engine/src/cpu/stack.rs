//! The check of the stack pointer.
//!
//! The *main stack* is the one that the linker reserves, above `__stack_limit`. Tasks and coroutines have stacks of
//! their own, usually below it, so a low value of `sp` is not always an overflow. What tells the two apart is where the
//! value comes from: a stack grows by arithmetic on `sp`, and a switch takes a value from somewhere else.

use rustc_hash::{FxHashMap, FxHashSet};
use zsim_asm::{Executable, parcel_at};
use zsim_isa::{Form, NodeId, Place, Term, TransferKind};

use super::Cpu;
use crate::Cause;
use crate::decode::{Decoded, Part, register_results};
use crate::slot::{self, Slot};

pub(crate) struct Stack {
    pub(crate) pointer: Slot,
    pub(crate) limit: u32,
    /// No constant can point to a stack above this, since the heap lies there.
    end_of_variables: u32,
    /// For the instructions that have taken `sp` below the limit.
    sources: FxHashMap<u32, Source>,
}

/// Where an instruction gets its value for `sp`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Constant,
    /// Memory, an argument, or a function's result.
    Elsewhere,
    StackPointer,
}

impl Stack {
    pub(super) fn of(executable: &Executable) -> Stack {
        let address_of = |name| executable.symbol(name).map(|symbol| symbol.address);
        let limit = address_of("__stack_limit").unwrap_or(0);
        Stack {
            pointer: slot::of(executable.machine.stack_pointer()),
            limit,
            end_of_variables: address_of("__heap_start").unwrap_or(limit),
            sources: FxHashMap::default(),
        }
    }
}

impl Cpu {
    /// Whether `sp` is in a stack below the main one. Nothing says where such a stack ends, so it is not checked.
    fn is_on_other_stack(&self) -> bool {
        self.control.has_switched_stacks && self.word(self.stack.pointer) < self.stack.limit
    }

    /// The values of `sp` that need neither a check nor a note, as `slot::STACK_BOUNDS` holds them.
    #[inline]
    pub(crate) fn stack_bounds(&self, notes_lowest: bool) -> u64 {
        let (floor, ceiling) = if self.is_on_other_stack() {
            (0, self.stack.limit - 1)
        } else if notes_lowest {
            (self.control.lowest_stack_pointer.unwrap_or(u32::MAX), u32::MAX)
        } else {
            (self.stack.limit, u32::MAX)
        };
        u64::from(ceiling - floor) << u32::BITS | u64::from(floor)
    }

    /// Checks a value that the next instruction is about to write to a slot.
    #[inline]
    pub(super) fn check_stack(&mut self, program: &Executable, slot: Slot, pointer: u32) -> Result<(), Cause> {
        let limit = self.stack.limit;
        if slot != self.stack.pointer
            || pointer >= limit
            || self.is_on_other_stack()
            || self.is_switch(program, pointer)
        {
            return Ok(());
        }
        Err(Cause::StackOverflow { pointer, limit })
    }

    fn is_switch(&mut self, program: &Executable, pointer: u32) -> bool {
        let (pc, stack_pointer) = (self.control.pc, self.stack.pointer);
        let has_room = self.memory.region(0, pointer.wrapping_sub(1), 1, true).is_ok();
        match self.stack.sources.entry(pc).or_insert_with(|| source_at(program, pc, stack_pointer)) {
            Source::Constant => has_room && pointer <= self.stack.end_of_variables,
            Source::Elsewhere => has_room,
            Source::StackPointer => false,
        }
    }

    pub(super) fn note_stack_pointer(&mut self, pointer: u32) {
        if pointer < self.stack.limit {
            self.control.has_switched_stacks = true;
        } else {
            let lowest = self.control.lowest_stack_pointer.unwrap_or(u32::MAX);
            self.control.lowest_stack_pointer = Some(lowest.min(pointer));
        }
    }
}

/// Reads the code from the start of its function to `pc`, and follows which registers hold something computed from
/// `sp`. An array of variable length takes its space through such registers.
fn source_at(program: &Executable, pc: u32, stack_pointer: Slot) -> Source {
    let mut derived = FxHashSet::from_iter([stack_pointer]);
    let mut at = program.function_at(pc).map_or(pc, |function| parcel_at(function.address));
    while at <= pc {
        // Data in the code is passed over a parcel at a time.
        let Some(decoded) = Decoded::at(program, at) else {
            at += 1;
            continue;
        };
        let mut writes = Vec::new();
        for part in &decoded.parts {
            let form = part.form(&program.machine);
            for (place, value) in register_results(&form.meaning) {
                writes.extend(part.slot_of(place).map(|slot| (slot, source_of(part, form, value, &derived))));
            }
        }
        if at == pc {
            let of_stack_pointer = writes.iter().find(|&&(slot, _)| slot == stack_pointer);
            return of_stack_pointer.map_or(Source::StackPointer, |&(_, source)| source);
        }

        for (slot, source) in writes {
            if source == Source::StackPointer {
                derived.insert(slot);
            } else if slot != stack_pointer {
                derived.remove(&slot);
            }
        }
        let calls = |form: &Form| form.effects.transfer_kind() == Some(TransferKind::Call);
        if decoded.forms(&program.machine).any(calls) {
            derived.retain(|&slot| slot == stack_pointer);
        }
        at = decoded.next;
    }
    Source::StackPointer
}

fn source_of(part: &Part, form: &Form, value: NodeId, derived: &FxHashSet<Slot>) -> Source {
    let mut sources: Vec<Source> = Vec::new();
    for node in &form.meaning.nodes[..=value.index()] {
        sources.push(match node.term {
            Term::Constant(_) => Source::Constant,
            Term::Read(place @ (Place::Operand(_) | Place::Register(_))) => match part.slot_of(place) {
                Some(slot) if derived.contains(&slot) => Source::StackPointer,
                Some(_) => Source::Elsewhere,
                None => Source::Constant,
            },
            Term::Apply(op, arguments) => {
                arguments[..op.arity()].iter().map(|it| sources[it.index()]).max().unwrap_or(Source::Constant)
            }
            Term::Read(_) | Term::HostCall { .. } => Source::Elsewhere,
        });
    }
    sources[value.index()]
}
