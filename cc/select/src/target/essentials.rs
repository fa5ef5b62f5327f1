//! The few instructions that nothing else can stand in for.

use zsim_diag::Report;
use zsim_ir::Op;
use zsim_isa::{Access, File, OperandKind, OperandSpec, Reach};
use zsim_mir::Role;

use super::Target;

impl Target<'_> {
    /// Fails, saying what to add, unless the machine can compile all of C.
    pub fn verify(&self) -> Result<(), Report> {
        let mut errors = self.lacks().into_iter().map(|(need, remedy)| {
            Report::error(format!("the machine `{}` cannot {need}: add {remedy}", self.machine.name))
        });
        let Some(mut report) = errors.next() else { return Ok(()) };
        errors.for_each(|error| report.append(error));
        Err(report)
    }

    /// What cannot be done, each with what to add.
    fn lacks(&self) -> Vec<(String, String)> {
        let mut roles = self.skeleton.missing(self.machine);
        roles.extend(
            [Role::Subtract, Role::MaskConstant].into_iter().filter(|&role| self.skeleton.find(role).is_none()),
        );
        let mut lacks: Vec<_> = roles.into_iter().map(describe).collect();
        let general = Role::Copy { to: File::General, from: File::General };
        let is_near =
            |operand: &OperandSpec| matches!(operand.kind, OperandKind::Register(spec) if spec.reach != Reach::Any);
        if self.machine.banks.count > 1
            && self.skeleton.find(general).is_some_and(|form| self.machine.form(form).operands.iter().any(is_near))
        {
            lacks.push(("move a word between banks".to_owned(), instruction("d: far r, s: far r", "d = s")));
        }
        let mut need_one = |ops: &[Op], need: &str, operands: &str, meaning: &str| {
            if ops.iter().all(|&op| self.on_words(op).is_none()) {
                lacks.push((need.to_owned(), instruction(operands, meaning)));
            }
        };
        need_one(&[Op::And], "mask a word with another", "d: r, s: r", "d = and(d, s)");
        need_one(&[Op::LShr, Op::AShr, Op::Rotl], "shift right", "d: r, s: r|imm", "d = lshr(d, s)");
        let comparisons = [Op::Eq, Op::Ne, Op::SLt, Op::SLe, Op::ULt, Op::ULe];
        need_one(&comparisons, "compare words", "d: p, a: r, b: r|imm", "d = ult(a, b)");
        // A 24-bit word's own accesses skip a byte in four, so they cannot stand in for narrower ones.
        if !self.machine.model.word_bits.is_power_of_two() {
            for (is_load, action) in [(true, "load"), (false, "store")] {
                let exists = |bytes, signed| self.accesses(is_load, File::General, Access { bytes, signed, space: 0 });
                if !(exists(2, false) || exists(2, true) || exists(1, false) || exists(1, true)) {
                    let remedy = format!("an instruction with action = \"{action}\" and access = \"u16\"");
                    lacks.push((format!("{action} the fourth byte of a word"), remedy));
                }
            }
        }
        lacks
    }
}

fn instruction(operands: &str, meaning: &str) -> String {
    format!("an instruction with operands = \"{operands}\" and meaning = \"{meaning}\"")
}

fn describe(role: Role) -> (String, String) {
    let class = File::prefix;
    let action = |name: &str, operands: &str| match operands {
        "" => format!("an instruction with action = \"{name}\""),
        _ => format!("an instruction with action = \"{name}\" and operands = \"{operands}\""),
    };
    let transfer = |name: &str, indirect: bool| match indirect {
        true => (format!("{name} through a pointer"), action(name, "target: i")),
        false => (format!("{name} to a label"), action(name, "target: label")),
    };
    match role {
        Role::Copy { to: File::Vector, .. } => {
            ("copy a vector register".into(), instruction("d: v.i32x4, s: v.i32x4", "d = s"))
        }
        Role::Copy { to, from } => (
            format!("move from `{}` to `{}` registers", class(from), class(to)),
            instruction(&format!("d: {}, s: {}", class(to), class(from)), "d = resize(s)"),
        ),
        Role::Constant(file) => (
            format!("put a constant in `{}` registers", class(file)),
            instruction(&format!("d: {}, s: imm", class(file)), "d = s"),
        ),
        Role::AddConstant(file) => (
            "move a pointer by a constant".into(),
            instruction(&format!("d: {}, s: imm", class(file)), "d = add(d, s)"),
        ),
        Role::AddModify => ("move a pointer by a variable".into(), instruction("d: i, s: m", "d = add(d, s)")),
        Role::Access(kind) => {
            let (verb, operand) = if kind.is_load { ("load", "d") } else { ("store", "s") };
            let entry = action(verb, &format!("{operand}: {}", class(kind.file)));
            let remedy = format!("{entry}, in an addressing mode that needs no register but one `i`");
            (format!("{verb} a whole `{}` register", class(kind.file)), remedy)
        }
        Role::Jump { indirect } => transfer("jump", indirect),
        Role::Call { indirect } => transfer("call", indirect),
        Role::Return => ("return from a function".into(), action("return", "")),
        Role::Bank => ("switch banks".into(), action("bank", "n: bank")),
        Role::Host => ("call the host".into(), action("host", "n: 0..255")),
        Role::Halt => ("stop".into(), action("halt", "")),
        Role::Subtract => ("subtract".into(), instruction("d: r, s: r", "d = sub(d, s)")),
        Role::MaskConstant => ("mask a word with a constant".into(), instruction("d: r, s: imm", "d = and(d, s)")),
    }
}
