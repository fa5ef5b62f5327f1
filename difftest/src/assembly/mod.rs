//! Gives inline `asm` a meaning that the interpreter can run.
//!
//! A statement that only computes, loads and stores on its own operands, or enables or awaits interrupts, is replaced by IR that does what the machine
//! file says of each instruction. No register is allocated on the way, so the result is independent of the back end.
//! Anything else stays as it is: a label, a jump, a directive, or a register that the statement has not declared.

mod registers;
mod template;

use std::borrow::Cow;

use registers::Registers;
pub(crate) use template::reach_of;
use zsim_ir::{Builder, Call, Callee, Function, InlineAssembly, Kind, Module, Replacements, Value};
use zsim_isa::Machine;

/// The interpreter itself handles a statement with no instructions.
fn as_assembly(kind: &Kind) -> Option<(&Call, &InlineAssembly)> {
    let Kind::Call(call) = kind else { return None };
    match &call.callee {
        Callee::Assembly(assembly) if !assembly.is_blank() => Some((call, assembly)),
        _ => None,
    }
}

fn function_has_assembly(function: &Function) -> bool {
    let mut instructions = function.blocks.values().flat_map(|block| &block.body);
    instructions.any(|&value| as_assembly(function.kind(value)).is_some())
}

pub(crate) fn has_assembly(module: &Module) -> bool {
    !module.assembly.is_empty() || module.defined_functions().any(|(_, function)| function_has_assembly(function))
}

/// The module with every `asm` statement that can be interpreted written out as IR.
pub fn expand_assembly<'m>(machine: &Machine, module: &'m Module) -> Cow<'m, Module> {
    let mut expanded = Cow::Borrowed(module);
    for (symbol, function) in module.defined_functions() {
        if function_has_assembly(function) {
            let mut function = function.clone();
            expand_function(machine, &mut function);
            expanded.to_mut().functions[symbol] = Some(function.into());
        }
    }
    expanded
}

fn expand_function(machine: &Machine, function: &mut Function) {
    let mut replacements = Replacements::default();
    for block in function.blocks.keys() {
        let body = std::mem::take(&mut function.blocks[block].body);
        for (position, &value) in body.iter().enumerate() {
            let (inst, start) = (function.values[value].clone(), function.blocks[block].body.len());
            let mut builder = Builder { function, model: machine.model, block, loc: inst.loc };
            let results =
                as_assembly(&inst.kind).and_then(|(call, assembly)| expand(machine, &mut builder, call, assembly));
            let Some(results) = results else {
                // An expansion may have given up halfway.
                function.blocks[block].body.truncate(start);
                function.blocks[block].body.push(value);
                continue;
            };

            // A lone result is the call itself. Several are read by the instructions that follow it.
            if let [result] = results[..] {
                replacements.insert(value, result);
            }
            for &reader in &body[position + 1..] {
                match *function.kind(reader) {
                    Kind::Result(call, index) if call == value => {
                        replacements.insert(reader, results[usize::from(index)]);
                    }
                    _ => break,
                }
            }
        }
    }
    replacements.apply(function);
}

/// Appends what one statement does, and gives its outputs.
fn expand(machine: &Machine, builder: &mut Builder<'_>, call: &Call, assembly: &InlineAssembly) -> Option<Vec<Value>> {
    let mut registers = Registers::at_entry(machine, builder, assembly, &call.args)?;
    for line in assembly.template.lines().filter(|line| !line.trim().is_empty()) {
        let line = template::parse(machine, assembly, line)?;
        // Any other statement with no operands is there for an effect that no meaning describes, such as its time.
        if call.args.is_empty() && call.results.is_empty() && !machine.form(line.form).effects.is_system {
            return None;
        }
        registers.execute(&line)?;
    }
    call.results.iter().enumerate().map(|(number, &ty)| registers.output(number, ty)).collect()
}
