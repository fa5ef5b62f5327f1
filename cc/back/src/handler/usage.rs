//! What a handler and all that it calls may change.

use rustc_hash::FxHashSet;
use zsim_ir::{MemoryUse, Symbol};
use zsim_isa::{File, Register};
use zsim_mir::{Inst, whole_register};

use super::assembly::AssemblyEffects;
use crate::context::Context;
use crate::effects::{callee, is_call};
use crate::flow::all_insts;
use crate::frame::Keeping;
use crate::hardware_loops;
use crate::pipeline::Finished;
use crate::regset::RegSet;

#[derive(Default)]
pub struct Usage {
    /// The registers that may end up with other values. Entry to a handler has saved the carry and the predicates, so
    /// they are not among them.
    pub changed: RegSet,
    /// Whether another handler may interrupt it.
    pub nests: bool,
    /// Whether it calls anything, or has assembly that relies on bank 0.
    pub needs_bank_zero: bool,
    /// What `sp` must be a multiple of.
    pub stack_align: u32,
}

impl Usage {
    /// `functions` is sorted by symbol.
    pub fn of(context: &Context, functions: &[Finished], handler: usize) -> Usage {
        let mut usage = Usage::default();
        let (mut pending, mut seen) = (vec![handler], FxHashSet::from_iter([handler]));
        while let Some(index) = pending.pop() {
            let finished = &functions[index];
            usage.add_body(context, finished);
            for call in all_insts(&finished.function).filter(|inst| is_call(inst)) {
                usage.needs_bank_zero = true;
                let known = callee(call).filter(|&symbol| context.module.symbols[symbol].has_transparent_body());
                match known.and_then(|symbol| functions.binary_search_by_key(&symbol, |it| it.function.symbol).ok()) {
                    Some(known) if seen.insert(known) => pending.push(known),
                    Some(_) => {}
                    None => {
                        usage.add_unknown_code(context);
                        usage.nests = usage.nests || may_enable_interrupts(context, finished.function.symbol, call);
                    }
                }
            }
        }

        if usage.nests {
            usage.changed |=
                [Register::SAVED_PC, Register::SAVED_STATE, Register::SAVED_PREDICATES].into_iter().collect();
        }
        let is_saved_on_entry = |register: &Register| {
            matches!(register.file, File::Predicate | File::Carry) || *register == Register::ENABLED
        };
        usage.changed = usage.changed.iter().filter(|register| !is_saved_on_entry(register)).collect();
        usage
    }

    /// Takes in what a function does, apart from its calls.
    fn add_body(&mut self, context: &Context, finished: &Finished) {
        let (function, convention) = (&finished.function, &context.convention);
        let mut changed = RegSet::default();
        for inst in all_insts(function) {
            if is_call(inst) {
                changed |= inst.writes().map(|reg| reg.physical()).collect();
            } else {
                context.changed_by(inst, &mut changed);
            }
        }
        // Its own epilogue gives these back.
        self.changed |=
            changed - convention.preserved - [convention.link, convention.stack_pointer].into_iter().collect();

        let depth = hardware_loops::find(function).loops.values().map(|it| it.depth).max();
        self.add_loops(depth.unwrap_or(0));
        self.stack_align = self.stack_align.max(frame_align(context, finished));

        let source = context.module.functions[function.symbol].as_deref().expect("a finished function has a source");
        let assembly = AssemblyEffects::of(context, source);
        self.nests |= assembly.enables_interrupts || assembly.calls;
        self.needs_bank_zero |= assembly.depends_on_bank || assembly.calls;
        if assembly.opens_loops {
            self.add_loops(context.machine.loop_depth);
        }
        if assembly.calls {
            self.add_unknown_code(context);
            self.changed.insert(convention.link);
        }
    }

    /// Takes in all that the calling convention lets a function change.
    fn add_unknown_code(&mut self, context: &Context) {
        let convention = &context.convention;
        // Compiled code never touches a file that values cannot get into and out of.
        let is_usable = |it: &Register| *it != convention.link && context.skeleton.obstacle(it.file).is_none();
        self.changed |= convention.scratch.iter().filter(is_usable).collect();
        self.changed |= convention.standing_steps.iter().map(|&(register, _)| register).collect();
        self.add_loops(context.machine.loop_depth);
        self.stack_align = self.stack_align.max(convention.stack_align);
    }

    /// A handler starts with no loop open, so its loops take the registers of the outermost levels.
    fn add_loops(&mut self, depth: u32) {
        for level in 0..depth {
            let registers = [Register::loop_count(level), Register::loop_start(level), Register::loop_end(level)];
            self.changed |= registers.into_iter().collect();
        }
    }
}

/// For a call whose callee cannot be seen.
fn may_enable_interrupts(context: &Context, caller: Symbol, call: &Inst) -> bool {
    let Some(callee) = callee(call) else { return true };
    // A callee that the caller's source does not name is a routine of the compiler's, such as one that divides.
    let mut is_named = false;
    if let Some(source) = &context.module.functions[caller] {
        source.for_each_reference(|symbol| is_named |= symbol == callee);
    }
    is_named && context.module.symbols[callee].effects.memory == MemoryUse::Any
}

/// The strictest alignment of anything in a function's frame.
fn frame_align(context: &Context, finished: &Finished) -> u32 {
    let (function, frame) = (&finished.function, &finished.frame);
    let slots = function.slots.iter().filter(|&(slot, _)| frame.offsets[slot].is_some()).map(|(_, data)| data.align);
    let on_stack = frame.saved.iter().filter(|(_, keeping)| matches!(keeping, Keeping::Stack(_)));
    let saves = on_stack.map(|(register, _)| whole_register(context.machine, register.file).bytes);
    let dynamic = frame.needs.frame_register.then_some(context.convention.stack_align);
    slots.chain(saves).chain(dynamic).max().unwrap_or(1)
}
