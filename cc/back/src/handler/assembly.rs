//! What a function's inline assembly does that its constraints cannot say, judged by the words in its text.

use zsim_ir::{Call, Callee, Function, InlineAssembly, Kind, Value};
use zsim_isa::{File, Register, TransferKind};

use crate::context::Context;

#[derive(Clone, Copy, Default)]
pub struct AssemblyEffects {
    /// It calls a function, or holds text that cannot be seen from here.
    pub calls: bool,
    pub enables_interrupts: bool,
    pub opens_loops: bool,
    /// It names a general register or a bank, and so relies on running in bank 0.
    pub depends_on_bank: bool,
}

fn words(text: &str) -> impl Iterator<Item = String> {
    let is_word_part = |character: char| character.is_alphanumeric() || "_.".contains(character);
    text.split(move |character| !is_word_part(character)).filter(|word| !word.is_empty()).map(str::to_ascii_lowercase)
}

fn assembly_at(function: &Function, value: Value) -> Option<(&Call, &InlineAssembly)> {
    let Kind::Call(call) = function.kind(value) else { return None };
    if let Callee::Assembly(assembly) = &call.callee { Some((call, assembly)) } else { None }
}

impl AssemblyEffects {
    pub fn of(context: &Context, function: &Function) -> AssemblyEffects {
        let mut effects = AssemblyEffects::default();
        for &value in function.blocks.values().flat_map(|block| &block.body) {
            let Some((call, assembly)) = assembly_at(function, value) else { continue };
            effects.scan(context, &assembly.template, restores_state(context, function, call));

            let fixed = assembly.outputs.iter().chain(&assembly.inputs).filter_map(|constraint| match constraint {
                zsim_ir::AsmConstraint::Fixed(register) => Some(register),
                _ => None,
            });
            for &register in assembly.clobbers.iter().chain(fixed) {
                effects.depends_on_bank |= register.file == File::General;
                effects.enables_interrupts |= register == Register::ENABLED;
            }
        }
        effects
    }

    /// If the text `only_restores`, what it writes to `ie` is what that held earlier.
    fn scan(&mut self, context: &Context, text: &str, only_restores: bool) {
        let machine = context.machine;
        let mut follows_mnemonic = false;
        for word in words(text) {
            match machine.register_named(&word) {
                // An instruction's first operand is the one that it writes.
                Some(Register::ENABLED) => self.enables_interrupts |= follows_mnemonic && !only_restores,
                Some(register) => self.depends_on_bank |= register.file == File::General,
                None => self.calls |= word == ".include" || is_macro(context, &word),
            }

            follows_mnemonic = false;
            for (id, form) in machine.forms().filter(|(_, form)| form.mnemonic.eq_ignore_ascii_case(&word)) {
                let effects = &form.effects;
                follows_mnemonic = true;
                self.calls |= effects.transfer_kind() == Some(TransferKind::Call);
                self.opens_loops |= effects.loop_count.is_some();
                self.depends_on_bank |= effects.new_bank.is_some() || effects.calls_host || effects.halts;
                self.enables_interrupts |=
                    effects.implicit_writes.contains(&Register::ENABLED) && Some(id) != context.system_forms.disable;
            }
        }
    }
}

/// Whether assembly at file scope defines a macro of this name, or includes a file that might.
fn is_macro(context: &Context, name: &str) -> bool {
    let mut previous = String::new();
    for word in context.module.assembly.iter().flat_map(|text| words(text)) {
        if word == ".include" || (previous == ".macro" && word == name) {
            return true;
        }
        previous = word;
    }
    false
}

/// Whether a statement is given nothing but what an earlier one has read from `ie`.
fn restores_state(context: &Context, function: &Function, call: &Call) -> bool {
    let [state] = call.args[..] else { return false };
    assembly_at(function, state).is_some_and(|(source, assembly)| {
        let names_enabled = |word: String| context.machine.register_named(&word) == Some(Register::ENABLED);
        source.args.is_empty() && words(&assembly.template).any(names_enabled)
    })
}
