//! Prints one function. It copes with malformed IR, since the verifier's messages use it.

use std::fmt::{self, Write};

use cranelift_entity::{EntitySet, SecondaryMap};
use zsim_isa::Shape;

use super::print_debug::write_loc;
use super::print_module::{Printer, collect};
use super::spelling::*;
use crate::debug::Loc;
use crate::*;

pub(super) struct FunctionPrinter<'a> {
    printer: Printer<'a>,
    pub function: &'a Function,
    /// The blocks that are printed: the reachable ones, and those that a label names.
    pub blocks: Vec<Block>,
    reachable: EntitySet<Block>,
    block_numbers: SecondaryMap<Block, Option<u32>>,
    value_numbers: SecondaryMap<Value, Option<u32>>,
}

impl Printer<'_> {
    /// One instruction, with the indices that its values have.
    pub fn instruction(self, function: &Function, value: Value) -> String {
        collect(|out| FunctionPrinter::new(self.with_actual_numbers(), function).write_inst(out, value))
    }

    /// A block's terminator, with the indices that its values and targets have.
    pub fn terminator(self, function: &Function, block: Block) -> String {
        collect(|out| FunctionPrinter::new(self.with_actual_numbers(), function).write_terminator(out, block))
    }
}

impl<'a> FunctionPrinter<'a> {
    pub fn new(printer: Printer<'a>, function: &'a Function) -> FunctionPrinter<'a> {
        let mut reachable = EntitySet::new();
        let mut pending = vec![Function::ENTRY];
        while let Some(block) = pending.pop() {
            if function.blocks.is_valid(block) && reachable.insert(block) {
                pending.extend(function.blocks[block].terminator.successors());
            }
        }
        let mut labelled = EntitySet::new();
        labelled.extend(function.labels.iter().copied());
        let blocks: Vec<Block> =
            function.blocks.keys().filter(|&block| reachable.contains(block) || labelled.contains(block)).collect();
        let (mut block_numbers, mut value_numbers) = (SecondaryMap::new(), SecondaryMap::new());
        let mut next = 0;
        for (position, &block) in blocks.iter().enumerate() {
            block_numbers[block] = Some(if printer.actual_numbers { block.as_u32() } else { position as u32 });
            for &value in function.blocks[block].body.iter().filter(|_| reachable.contains(block)) {
                if function.values.get(value).is_some_and(Inst::has_results) {
                    value_numbers[value] = Some(if printer.actual_numbers { value.as_u32() } else { next });
                    next += 1;
                }
            }
        }
        FunctionPrinter { printer, function, blocks, reachable, block_numbers, value_numbers }
    }

    pub fn write(&self, out: &mut String, symbol: Symbol) -> fmt::Result {
        let function = self.function;
        out.push_str("function ");
        self.printer.write_symbol(out, symbol)?;
        out.push('(');
        write_list(out, function.params.iter().enumerate(), |out, (index, param)| {
            write!(out, "{}{} %a{index}", param.ty, if param.unaliased { " restrict" } else { "" })
        })?;
        out.push(')');
        write_flag(out, "->", !function.results.is_empty())?;
        write_types(out, &function.results)?;
        self.printer.write_attributes(out, symbol)?;
        write_word(out, INLININGS, function.inlining)?;
        write_restrictions(out, function.restrictions.clone())?;
        if let Some(scope) = function.scope.filter(|_| self.printer.places) {
            write!(out, " {scope}")?;
        }
        self.write_place(out, function.loc)?;
        out.push_str(" {\n");
        for (slot, data) in &function.slots {
            write!(out, "    slot ${} size {} align {}", slot.as_u32(), data.size, data.align)?;
            if let Some(variable) = data.variable.filter(|_| self.printer.places) {
                write!(out, " {variable}")?;
            }
            if let Some(lifetime) = data.lifetime.filter(|_| self.printer.places) {
                write_word(out, SERIES, lifetime.series)?;
                write!(out, " {} {}", lifetime.first, lifetime.last)?;
            }
            out.push('\n');
        }
        if !function.labels.is_empty() {
            out.push_str("    labels ");
            self.write_blocks(out, &function.labels)?;
            out.push('\n');
        }
        self.blocks.iter().try_for_each(|&block| self.write_block(out, block))?;
        out.write_str("}\n")
    }

    pub fn write_block(&self, out: &mut String, block: Block) -> fmt::Result {
        self.write_block_name(out, block)?;
        out.push_str(":\n");
        if !self.reachable.contains(block) {
            return out.write_str("    unreachable\n");
        }
        if let Some(runs) = self.function.blocks[block].runs {
            writeln!(out, "    runs {runs}")?;
        }
        for &value in &self.function.blocks[block].body {
            let is_bind = matches!(self.function.values.get(value), Some(Inst { kind: Kind::Bind { .. }, .. }));
            if self.printer.places || !is_bind {
                out.push_str("    ");
                self.write_inst(out, value)?;
                out.push('\n');
            }
        }
        out.push_str("    ");
        self.write_terminator(out, block)?;
        out.write_char('\n')
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.reachable.contains(block)
    }

    fn write_block_name(&self, out: &mut String, block: Block) -> fmt::Result {
        match self.block_numbers[block] {
            Some(number) => write!(out, "b{number}"),
            None => write!(out, "<{block}>"),
        }
    }

    fn write_blocks(&self, out: &mut String, blocks: &[Block]) -> fmt::Result {
        out.push('(');
        write_list(out, blocks, |out, &block| self.write_block_name(out, block))?;
        out.write_char(')')
    }

    fn write_place(&self, out: &mut String, loc: Loc) -> fmt::Result {
        if self.printer.places { write_loc(out, loc) } else { Ok(()) }
    }

    fn ty(&self, value: Value) -> Type {
        self.function.values.get(value).map_or(Type::VOID, |inst| inst.ty)
    }

    /// A leaf says its type if that is not the one that the parser would assume.
    /// Whether a value is a leaf, or is defined in a block that is printed.
    pub fn has_name(&self, value: Value) -> bool {
        let is_leaf = self.function.values.is_valid(value) && self.function.as_leaf(value).is_some();
        is_leaf || self.value_numbers[value].is_some()
    }

    pub fn write_operand(&self, out: &mut String, value: Value, context: Type) -> fmt::Result {
        let Some(&Inst { kind: Kind::Leaf(leaf), ty, .. }) = self.function.values.get(value) else {
            return match self.value_numbers[value] {
                Some(number) => write!(out, "%{number}"),
                None => write!(out, "<%{}>", value.as_u32()),
            };
        };
        let assumed = match leaf {
            Leaf::Param(_) => ty,
            Leaf::Constant(_) | Leaf::Undefined => context,
            Leaf::Symbol(symbol, _) => self.printer.symbol_info(symbol).map_or(Type::PTR, SymbolInfo::address_type),
            Leaf::Slot(_) | Leaf::Label(_) => Type::PTR,
        };
        if ty != assumed {
            write!(out, "{ty} ")?;
        }
        match leaf {
            Leaf::Param(index) => write!(out, "%a{index}"),
            Leaf::Constant(bits) => write_constant(out, ty, bits.get()),
            Leaf::Undefined => out.write_str("undef"),
            Leaf::Symbol(symbol, 0) => self.printer.write_symbol(out, symbol),
            Leaf::Symbol(symbol, offset) => {
                self.printer.write_symbol(out, symbol)?;
                write!(out, "{offset:+}")
            }
            Leaf::Slot(slot) => write!(out, "${}", slot.as_u32()),
            Leaf::Label(index) => write!(out, "label {index}"),
        }
    }

    fn write_operands(&self, out: &mut String, name: &str, operands: &[(Value, Type)]) -> fmt::Result {
        write!(out, "{name} ")?;
        write_list(out, operands, |out, &(value, context)| self.write_operand(out, value, context))
    }

    fn write_inst(&self, out: &mut String, value: Value) -> fmt::Result {
        let Some(inst) = self.function.values.get(value) else { return write!(out, "<%{}>", value.as_u32()) };
        if inst.has_results() {
            self.write_operand(out, value, inst.ty)?;
            out.push_str(" = ");
        }
        let (model, ty) = (self.printer.model, inst.ty);
        match inst.kind {
            Kind::Leaf(_) => out.push_str("<leaf>"),
            Kind::Op(op, args, wrap) => {
                let written = if writes_operand_type(op) { self.ty(args[0]) } else { ty };
                write!(out, "{}{} ", op.name(), if wrap == Wrap::NoSignedWrap { " nsw" } else { "" })?;
                let operands: Vec<_> = args.into_iter().zip(operand_types(op, written, model)).collect();
                self.write_operands(out, &written.to_string(), &operands[..op.arity()])?;
                if op.shape() == Shape::Convert {
                    write!(out, " to {ty}")?;
                }
            }
            Kind::PtrAdd(pointer, offset) => {
                let name = if ty == Type::PTR { "ptradd".to_owned() } else { format!("ptradd {ty}") };
                self.write_operands(out, &name, &[(pointer, ty), (offset, model.offset())])?;
            }
            Kind::Freeze(operand) => self.write_operands(out, &format!("freeze {ty}"), &[(operand, ty)])?,
            Kind::Phi(ref entries) => {
                write!(out, "phi {ty} ")?;
                let shown =
                    entries.iter().filter(|(block, _)| self.printer.actual_numbers || self.is_reachable(*block));
                write_list(out, shown, |out, &(block, value)| {
                    self.write_block_name(out, block)?;
                    out.push_str(": ");
                    self.write_operand(out, value, ty)
                })?;
            }
            Kind::Load { address, access } => {
                self.write_operands(out, &format!("load {ty}"), &[(address, Type::PTR)])?;
                write_access(out, access, model.align(ty))?;
            }
            Kind::Store { address, value, access } => {
                let ty = self.ty(value);
                self.write_operands(out, &format!("store {ty}"), &[(value, ty), (address, Type::PTR)])?;
                write_access(out, access, model.align(ty))?;
            }
            Kind::Copy { to, from, size, may_overlap, access } => {
                let name = if may_overlap { "move" } else { "copy" };
                self.write_operands(out, name, &[(to, Type::PTR), (from, Type::PTR), (size, model.offset())])?;
                write_access(out, access, 1)?;
            }
            Kind::Fill { to, byte, size, access } => {
                self.write_operands(out, "fill", &[(to, Type::PTR), (byte, Type::I8), (size, model.offset())])?;
                write_access(out, access, 1)?;
            }
            Kind::Call(ref call) => self.write_call(out, call)?,
            Kind::Result(call, index) => {
                self.write_operands(out, &format!("result {ty}"), &[(call, Type::VOID)])?;
                write!(out, ", {index}")?;
            }
            Kind::Alloca { size, align } => {
                self.write_operands(out, "alloca", &[(size, model.offset())])?;
                write!(out, " align {align}")?;
            }
            Kind::StackSave => out.push_str("stacksave"),
            Kind::StackRestore(saved) => self.write_operands(out, "stackrestore", &[(saved, Type::PTR)])?,
            Kind::Bind(ref note) => self.write_note(out, note, model)?,
        }
        self.write_place(out, inst.loc)
    }

    fn write_call(&self, out: &mut String, call: &Call) -> fmt::Result {
        out.push_str("call");
        write_types(out, &call.results)?;
        match &call.callee {
            // `address` keeps the type of a constant callee from being read as the type of a result.
            &Callee::Function(callee) => {
                let is_named = !matches!(
                    self.function.values.get(callee),
                    Some(Inst { kind: Kind::Leaf(Leaf::Constant(_) | Leaf::Undefined), .. })
                );
                self.write_operands(out, if is_named { "" } else { " address" }, &[(callee, Type::PTR)])?;
            }
            Callee::Host(number) => write!(out, " host {number}")?,
            Callee::Halt => out.push_str(" halt"),
            Callee::Instruction(mnemonic) => write!(out, " instruction {}", quoted(mnemonic))?,
            Callee::Addressing(mode) => write!(out, " addressing {}", quoted(mode))?,
            Callee::Assembly(assembly) => write_assembly(out, assembly)?,
        }
        out.push('(');
        write_list(out, &call.args, |out, &arg| self.write_operand(out, arg, self.printer.model.word()))?;
        out.write_char(')')
    }

    fn write_terminator(&self, out: &mut String, block: Block) -> fmt::Result {
        let data = &self.function.blocks[block];
        match &data.terminator {
            &Terminator::Jump(target) => {
                out.push_str("jump ");
                self.write_block_name(out, target)?;
            }
            &Terminator::Branch { condition, targets, hint } => {
                self.write_operands(out, "branch", &[(condition, Type::BOOL)])?;
                out.push_str(", ");
                write_list(out, targets, |out, target| self.write_block_name(out, target))?;
                write_word(out, HINTS, hint)?;
            }
            Terminator::Switch { value, cases, targets } => {
                let ty = self.ty(*value);
                self.write_operands(out, &format!("switch {ty}"), &[(*value, ty)])?;
                for (position, &target) in targets.iter().enumerate() {
                    out.push_str(", ");
                    if let Some(&case) = cases.get(position.wrapping_sub(1)) {
                        write_constant(out, ty, case)?;
                        out.push_str(": ");
                    }
                    self.write_block_name(out, target)?;
                }
            }
            Terminator::IndirectJump { address, targets } => {
                self.write_operands(out, "goto", &[(*address, Type::PTR)])?;
                out.push(' ');
                self.write_blocks(out, targets)?;
            }
            Terminator::Return(values) if values.is_empty() => out.push_str("ret"),
            Terminator::Return(values) => {
                let expected = self.function.results.iter().copied().chain(std::iter::repeat(Type::VOID));
                self.write_operands(out, "ret", &values.iter().copied().zip(expected).collect::<Vec<_>>())?;
            }
            Terminator::Unreachable => out.push_str("unreachable"),
        }
        self.write_place(out, data.loc)
    }
}

fn write_types(out: &mut String, types: &[Type]) -> fmt::Result {
    match types {
        [] => Ok(()),
        [ty] => write!(out, " {ty}"),
        _ => {
            out.push_str(" (");
            write_list(out, types, |out, ty| write!(out, "{ty}"))?;
            out.write_char(')')
        }
    }
}

fn write_access(out: &mut String, access: MemoryAccess, assumed_align: u32) -> fmt::Result {
    if u32::from(access.align) != assumed_align {
        write!(out, " align {}", access.align)?;
    }
    write_flag(out, "volatile", access.volatile)?;
    write_flag(out, "replaces_loop", access.replaces_loop)?;
    if access.member != 0 {
        write!(out, " member {}", access.member)?;
    }
    match access.class {
        AliasClass::Any => Ok(()),
        AliasClass::Int(bytes) => write!(out, " as int {bytes}"),
        AliasClass::Float => out.write_str(" as float"),
        AliasClass::Double => out.write_str(" as double"),
        AliasClass::Pointer => out.write_str(" as pointer"),
    }
}

fn write_assembly(out: &mut String, assembly: &InlineAssembly) -> fmt::Result {
    write!(out, " asm {}", quoted(&assembly.template))?;
    write_flag(out, "volatile", assembly.volatile)?;
    write_flag(out, "memory", assembly.touches_memory)?;
    for (keyword, constraints) in [("outputs", &assembly.outputs), ("inputs", &assembly.inputs)] {
        write!(out, " {keyword}(")?;
        write_list(out, constraints, |out, &constraint| match constraint {
            AsmConstraint::Register(file, reach) => {
                out.extend(FILES.iter().filter(|(_, known)| *known == file).map(|(word, _)| *word));
                write_word(out, REACHES, reach)
            }
            AsmConstraint::Fixed(register) => write!(out, "{register}"),
            AsmConstraint::Tied(output) => write!(out, "tied {output}"),
            AsmConstraint::Immediate => out.write_str("immediate"),
            AsmConstraint::Memory => out.write_str("memory"),
        })?;
        out.push(')');
    }
    out.push_str(" clobbers(");
    write_list(out, &assembly.clobbers, |out, register| write!(out, "{register}"))?;
    out.write_str(") ")
}

fn write_restrictions(out: &mut String, mut restrictions: Restrictions) -> fmt::Result {
    for (word, flag) in restrictions.flags_mut() {
        write_flag(out, word, *flag)?;
    }
    for name in &restrictions.disabled_builtins {
        write!(out, " no_builtin {}", quoted(name))?;
    }
    if restrictions.alignment > 0 {
        write!(out, " aligned {}", restrictions.alignment)?;
    }
    for pass in &restrictions.skipped_passes {
        write!(out, " skips {}", quoted(pass))?;
    }
    for pass in &restrictions.requested_passes {
        write!(out, " requests {}", quoted(pass))?;
    }
    for name in &restrictions.never_calls {
        write!(out, " never_calls {}", quoted(name))?;
    }
    Ok(())
}
