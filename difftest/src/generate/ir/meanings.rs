//! Uses the machine's instructions: by name, or by writing their meanings out for the selector to find.

use zsim_ir::{Callee, Type, Value};
use zsim_isa::{File, Form, Meaning, OperandKind, Place, Term};

use super::Generator;

impl Generator<'_, '_> {
    pub fn machine_instruction(&mut self) {
        let machine = self.program.machine;
        let is_usable = |form: &&Form| match form.computation() {
            Some(meaning) => !meaning.results.is_empty() && !meaning.reads(Place::CARRY),
            _ => false,
        };
        // Each family is as likely as any other, and the last few, which are the user's, much more so.
        let mut families: Vec<&str> = machine.forms.iter().filter(is_usable).map(|form| &*form.family).collect();
        families.dedup();
        let first = if self.dice().percent(50) { families.len().saturating_sub(3) } else { 0 };
        let family = self.dice().pick(&families[first..]);
        let form = self.dice().pick_any(machine.forms.iter().filter(is_usable).filter(|form| form.family == family));
        let Some(form @ Form { meaning, .. }) = form else { return };
        if is_callable(form, meaning) && self.dice().percent(25) {
            self.call_instruction(form, meaning);
        } else {
            self.write_out(form, meaning);
        }
    }

    fn call_instruction(&mut self, form: &Form, meaning: &Meaning) {
        let (mut args, mut results) = (Vec::new(), Vec::new());
        for place in (0..form.operands.len()).map(|index| Place::Operand(index as u8)) {
            let read = meaning.nodes.iter().find(|node| node.term == Term::Read(place));
            args.extend(read.map(|node| self.value(node.ty)));
            results.extend(
                meaning.results.iter().find(|(written, _)| *written == place).map(|&(_, node)| meaning.node(node).ty),
            );
        }
        self.pool.extend(self.build.call(Callee::Instruction(form.mnemonic.as_str().into()), &args, &results));
    }

    fn write_out(&mut self, form: &Form, meaning: &Meaning) {
        let mut values: Vec<Value> = Vec::new();
        for node in &meaning.nodes {
            let value = match node.term {
                Term::Read(Place::Operand(index)) => self.operand_like(form.operands[usize::from(index)].kind, node.ty),
                Term::Read(_) | Term::HostCall { .. } => self.value(node.ty),
                Term::Constant(bits) => self.build.function.constant(node.ty, bits),
                Term::Apply(op, arguments) => {
                    let mut args: Vec<Value> =
                        arguments[..op.arity()].iter().map(|id| values[usize::from(id.0)]).collect();
                    if let [_, second] = &mut args[..] {
                        *second = self.guarded(op, *second);
                    }
                    self.build.op(op, node.ty, &args)
                }
            };
            values.push(value);
        }
        self.pool.extend(meaning.results.iter().map(|(_, node)| values[usize::from(node.0)]));
    }

    fn operand_like(&mut self, kind: OperandKind, ty: Type) -> Value {
        match kind {
            OperandKind::Number { limit } => {
                let number = self.dice().between(0..=limit - 1);
                self.build.int(ty, number.into())
            }
            OperandKind::Register(spec) if spec.modifiers == Some(ty) && self.dice().percent(30) => {
                let (op, value) = (self.dice().pick(&[zsim_ir::Op::FNeg, zsim_ir::Op::FAbs]), self.value(ty));
                self.build.unary(op, value)
            }
            OperandKind::Register(_) => self.value(ty),
            _ => self.constant(ty),
        }
    }
}

/// Whether all its operands are general registers, and no operands make it fault.
fn is_callable(form: &Form, meaning: &Meaning) -> bool {
    let is_general = |kind| matches!(kind, OperandKind::Register(spec) if spec.file == File::General);
    let divides = meaning.nodes.iter().any(|node| matches!(node.term, Term::Apply(op, _) if op.divides()));
    form.operands.iter().all(|operand| is_general(operand.kind)) && !divides && !meaning.writes(Place::CARRY)
}
