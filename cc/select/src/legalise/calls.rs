//! Calls of functions, of the host, of single instructions and of inline assembly.

use smallvec::SmallVec;
use zsim_ir::{AsmConstraint, Call, Callee, InlineAssembly, Kind, Leaf, Op, Type, Value};
use zsim_isa::{File, FormId, OperandKind, OperandSpec, signed};

use super::{Legaliser, Parts, one};
use crate::further::is_number;
use crate::matcher::clamped_sign_bits;
use crate::target::inputs;

/// The most registers that a call can return, since `Kind::Result` counts them in a byte.
const MOST_RESULTS: usize = 256;

/// A template of inline assembly, with `text` in place of each mention of one operand.
fn fill_in(template: &str, operand: usize, text: &str) -> String {
    let mut filled = String::new();
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('%') {
        let length = if after.starts_with('%') { 1 } else { after.bytes().take_while(u8::is_ascii_digit).count() };
        let (mention, tail) = after.split_at(length);
        filled += before;
        if mention.parse() == Ok(operand) {
            filled += text;
        } else {
            filled.push('%');
            filled += mention;
        }
        rest = tail;
    }
    filled + rest
}

impl Legaliser<'_> {
    pub(super) fn register_types(&mut self, types: &[Type]) -> SmallVec<[Type; 2]> {
        let layouts = types.iter().map(|&ty| self.layout(ty));
        let registers: SmallVec<_> = layouts.flat_map(|(part, count)| std::iter::repeat_n(part, count)).collect();
        if registers.len() > MOST_RESULTS {
            self.fail(&format!("a result needs {} registers, and the limit is {MOST_RESULTS}", registers.len()));
        }
        registers
    }

    /// The parts of all results, in order.
    pub(super) fn call(&mut self, call: &Call) -> Parts {
        let callee = match call.callee {
            Callee::Function(pointer) => Callee::Function(self.get_one(pointer)),
            Callee::Instruction(ref name) => return self.call_instruction(name, call),
            Callee::Assembly(ref assembly) => return self.assembly(assembly, call),
            ref other => other.clone(),
        };
        let args: Parts = call.args.iter().flat_map(|&arg| self.in_registers(arg)).collect();
        let types = self.register_types(&call.results);
        self.truths.forget_predicate();
        let registers = self.out.call(callee, &args, &types);
        let mut rest = &registers[..];
        let each = |&ty: &Type| {
            let own = rest.split_off(..self.layout(ty).1).unwrap_or_default();
            self.received(ty, own)
        };
        call.results.iter().flat_map(each).collect()
    }

    fn is_immediate(&self, value: Value) -> bool {
        match self.applied(value) {
            Some((Op::Bitcast | Op::ZExt, [source, ..])) => self.is_immediate(source),
            _ => {
                matches!(self.out.function.as_leaf(value), Some(Leaf::Constant(_) | Leaf::Symbol(..) | Leaf::Label(_)))
            }
        }
    }

    /// The form of the same instruction that takes constants among these words as immediates, if there is one.
    pub(super) fn with_immediates(&self, id: FormId, words: &[Value]) -> FormId {
        let form = self.target.machine.form(id);
        let is_variant = |&other: &FormId| {
            let other = self.target.machine.form(other);
            let suits = |((own, theirs), &word): ((&OperandSpec, &OperandSpec), &Value)| {
                own.kind == theirs.kind
                    || (theirs.kind == OperandKind::Immediate { bits: self.word_bits } && self.is_immediate(word))
            };
            other.meaning == form.meaning
                && other.operands != form.operands
                && other
                    .operands
                    .iter()
                    .zip(&form.operands)
                    .all(|(theirs, own)| !own.written || own.kind == theirs.kind)
                && inputs(form).zip(inputs(other)).zip(words).all(suits)
        };
        self.target.called(&form.mnemonic).iter().copied().find(is_variant).unwrap_or(id)
    }

    fn call_instruction(&mut self, name: &str, call: &Call) -> Parts {
        let machine = self.target.machine;
        // What an operand in a further file reads may never need words.
        let args: Vec<Option<Parts>> =
            call.args.iter().map(|&arg| self.held_bits(arg).is_none().then(|| self.get(arg))).collect();
        let is_immediate = |index: usize| args[index].as_ref().is_some_and(|parts| self.is_immediate(parts[0]));
        let Some(id) = self.target.form_for(name, self.old, call, is_immediate) else {
            self.fail(&format!(
                "no form of `{name}` takes these operands: an immediate or a lane must be a constant in range"
            ));
            return self.undefined_results(call);
        };
        let form = machine.form(id);
        if !self.target.further_files(id).all(|file| self.require_way_into(file)) {
            return self.undefined_results(call);
        }
        let mut registers = SmallVec::new();
        for (operand, &arg) in inputs(form).zip(&call.args) {
            registers.extend(match operand.kind {
                // Only `fuse` passes an integer that is narrower than a word, and then the bits above it do not matter.
                OperandKind::Register(spec)
                    if spec.file == File::General && !spec.pair && is_number(self.old.ty(arg)) =>
                {
                    one(self.get_one(arg))
                }
                OperandKind::Register(spec) => self.given_in(spec.file, spec.pair, arg),
                _ => one(self.get_one(arg)),
            });
        }
        let outputs = form.operands.iter().filter(|operand| operand.written).zip(&call.results);
        let outputs: SmallVec<[(File, bool, Type); 2]> = outputs
            .filter_map(|(operand, &ty)| {
                if let OperandKind::Register(spec) = operand.kind { Some((spec.file, spec.pair, ty)) } else { None }
            })
            .collect();
        if let [(File::Predicate, _, ty)] = *outputs {
            let call =
                Call { callee: self.target.callee(id), args: registers, results: [Type::BOOL].into_iter().collect() };
            let truth = self.unplaced(Kind::Call(Box::new(call)));
            return self.truth_as(ty, truth);
        }
        let parts = self.call_with_files(self.target.callee(id), &registers, &outputs);
        if let ([(File::General, false, ty)], &[(_, root)]) = (&outputs[..], self.target.results_of(id))
            && [*ty, self.target.graph.ty(root)] == [self.word; 2]
        {
            self.result_sign_bits.insert(parts[0], clamped_sign_bits(&self.target.graph, self.out.model, root));
        }
        parts
    }

    fn undefined_results(&mut self, call: &Call) -> Parts {
        call.results.iter().flat_map(|&ty| self.undefined(ty)).collect()
    }

    /// Fails, and returns false, if this is a further file that values cannot enter and leave.
    fn require_way_into(&mut self, file: File) -> bool {
        let Some(reason) = self.target.obstacle(file) else { return true };
        self.fail(&format!("C cannot use this operand, since {reason}"));
        false
    }

    fn truth_as(&mut self, ty: Type, truth: Value) -> Parts {
        if ty == Type::BOOL { one(truth) } else { self.on_truths(Op::ZExt, ty, [&[truth], &[], &[]]) }
    }

    /// The legal type that a register of this file has, when it holds a value of type `ty`.
    fn type_in(&self, file: File, ty: Type) -> Type {
        let (part, count) = self.layout(ty);
        match file {
            File::Predicate => Type::BOOL,
            File::Further(_) => self.target.held_type(file),
            File::Vector if count == 1 && self.target.natural_file(part) == File::Vector => part,
            File::Vector if self.out.model.size(ty) <= 4 => Type::F32,
            File::Vector => {
                Type::I32.with_lanes((self.out.model.size(ty).div_ceil(4).next_power_of_two() as u16).min(4))
            }
            _ if ty.is_pointer() => ty,
            _ => self.word,
        }
    }

    /// A value as the register, or the pair, that an operand reads.
    fn given_in(&mut self, file: File, pair: bool, value: Value) -> Parts {
        if matches!(file, File::Further(_)) {
            return one(self.in_file(value, file));
        }
        let (ty, parts) = (self.old.ty(value), self.get(value));
        let held = self.type_in(file, ty);
        if held == Type::BOOL {
            self.fail("a predicate cannot be an input: pass a word, and compare it");
            return one(self.number(0));
        }
        if held == ty && !pair {
            return parts;
        }
        let bits = self.bits_of(ty, &parts);
        let words = self.resize(
            &bits,
            self.out.model.total_bits(ty),
            self.out.model.total_bits(held) << u32::from(pair),
            false,
        );
        if held == self.word || pair { words } else { self.with_bits(held, &words) }
    }

    /// A call whose results are in these files, each perhaps a pair, and have these types.
    fn call_with_files(&mut self, callee: Callee, args: &[Value], outputs: &[(File, bool, Type)]) -> Parts {
        let held =
            |&(file, pair, ty): &(File, bool, Type)| if pair { (self.word, 2) } else { (self.type_in(file, ty), 1) };
        let layouts: SmallVec<[(Type, usize); 2]> = outputs.iter().map(held).collect();
        let types: SmallVec<[Type; 4]> =
            layouts.iter().flat_map(|&(ty, count)| std::iter::repeat_n(ty, count)).collect();
        if types.iter().filter(|&&ty| ty == Type::BOOL).count() > 1 {
            self.fail("only one output can be a predicate");
        }
        self.truths.forget_predicate();
        let registers = self.out.call(callee, args, &types);
        let predicate = registers.iter().find(|&&register| self.ty(register) == Type::BOOL);
        let truth = predicate.map(|&predicate| self.written_predicate(predicate));
        let mut rest = &registers[..];
        let mut parts = Parts::new();
        for (&(file, _, ty), (held, count)) in outputs.iter().zip(layouts) {
            let own = rest.split_off(..count).unwrap_or_default();
            if matches!(file, File::Further(_)) {
                // The register stands in for each part, until `define_result` finds it.
                self.further.files.insert(own[0], file);
                parts.extend(std::iter::repeat_n(own[0], self.layout(ty).1));
                continue;
            }
            parts.extend(match truth.filter(|_| held == Type::BOOL) {
                Some(truth) => self.truth_as(ty, truth),
                None if held == ty && count == 1 => Parts::from_slice(own),
                None => {
                    let bits = if held == self.word { Parts::from_slice(own) } else { self.bits_of(held, own) };
                    let bits = self.resize(
                        &bits,
                        self.out.model.total_bits(held) * count as u32,
                        self.out.model.total_bits(ty),
                        false,
                    );
                    self.with_bits(ty, &bits)
                }
            });
        }
        parts
    }

    fn assembly(&mut self, assembly: &InlineAssembly, call: &Call) -> Parts {
        let mut args = Parts::new();
        let mut legal = assembly.clone();
        let operands = assembly.outputs.iter().chain(&assembly.inputs);
        if let Some(register) =
            assembly.clobbers.iter().find(|&&it| operands.clone().any(|&c| c == AsmConstraint::Fixed(it)))
        {
            self.fail(&format!("`{register}` holds an operand of `asm`, so it cannot be a clobber"));
        }
        for (position, (&constraint, &arg)) in (assembly.outputs.len()..).zip(assembly.inputs.iter().zip(&call.args)) {
            let ty = self.old.ty(arg);
            // An operand of the machine IR holds one word, so a wider number goes straight into the text.
            if constraint == AsmConstraint::Immediate
                && ty.is_int()
                && ty.lane_bits() > self.word_bits
                && let Some(bits) = self.old.as_constant(arg)
            {
                legal.template = fill_in(&legal.template, position, &signed(bits, ty.lane_bits()).to_string()).into();
            }
            args.extend(match self.constrained_file(assembly, constraint, ty) {
                Some(file) => self.given_in(file, false, arg),
                None => {
                    let word = self.get_one(arg);
                    if !self.is_immediate(word) {
                        self.fail("an immediate operand of `asm` is not a constant");
                    }
                    one(word)
                }
            });
        }
        let output =
            |(&constraint, &ty)| (self.constrained_file(assembly, constraint, ty).unwrap_or(File::General), false, ty);
        let outputs: Vec<_> = assembly.outputs.iter().zip(&call.results).map(output).collect();
        self.call_with_files(Callee::Assembly(Box::new(legal)), &args, &outputs)
    }

    /// The file of an operand of inline assembly, unless it is an immediate.
    fn constrained_file(&mut self, assembly: &InlineAssembly, constraint: AsmConstraint, ty: Type) -> Option<File> {
        let file = crate::select::constrained_file(assembly, constraint)?;
        if !self.require_way_into(file) {
            return Some(File::General);
        }
        let room = self.target.machine.bits(file).max(self.word_bits);
        if self.target.machine.count(file) == 0 || self.out.model.total_bits(ty) > room {
            self.fail(&format!("an operand of `asm` has type {ty}, which no `{}` register holds", file.prefix()));
            return Some(File::General);
        }
        Some(file)
    }
}
