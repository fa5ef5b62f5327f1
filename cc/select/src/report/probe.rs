//! Compiles small functions, to see what the machine makes of them.

use zsim_diag::Report;
use zsim_ir::pass::Unobserved;
use zsim_ir::{Builder, Function, Module, Symbol, SymbolKind, Terminator, Type, Value};
use zsim_isa::{File, FormId};
use zsim_mir::{Imm, Inst, Opcode, Operand, Role};

use crate::{Goal, Job, Target, declare_support, fuse};

pub struct Prober<'a> {
    pub target: &'a Target<'a>,
    module: Module,
    symbol: Symbol,
}

/// One instruction of a compiled probe.
#[derive(Clone, PartialEq, Eq)]
pub enum ProbedInst {
    Form(FormId),
    Call(Box<str>),
}

impl<'a> Prober<'a> {
    pub fn new(target: &'a Target) -> Prober<'a> {
        let mut module = Module::new(target.machine.model);
        declare_support(&mut module);
        let symbol = module.declare("probe", SymbolKind::Function);
        Prober { target, module, symbol }
    }

    /// A function that returns what `body` gives, and the number of jumps that only branch on a truth instead.
    fn function(&self, params: &[Type], body: impl FnOnce(&mut Builder) -> Vec<Value>) -> (Function, usize) {
        let mut function = Function::new(params, &[]);
        let mut builder = Builder::new(&mut function, self.module.model);
        let mut results = body(&mut builder);
        let mut ignored_jumps = 0;
        if let [truth] = *results
            && builder.function.ty(truth) == Type::BOOL
        {
            let targets = [builder.function.add_block(), builder.function.add_block()];
            builder.branch(truth, targets[0], targets[1]);
            (builder.block, results, ignored_jumps) = (targets[0], Vec::new(), 1);
        }
        builder.function.results = results.iter().map(|&value| builder.function.ty(value)).collect();
        builder.terminate(Terminator::Return(results.into()));
        (function, ignored_jumps)
    }

    fn job(&self) -> Job<'_> {
        Job { target: self.target, module: &self.module, symbol: self.symbol, goal: Goal::Speed }
    }

    /// The compound instructions that `body` would have if it cost nothing to get into and out of further files.
    pub fn first_choices(&self, params: &[Type], body: impl FnOnce(&mut Builder) -> Vec<Value>) -> Vec<FormId> {
        fuse::first_choices(&self.job(), &self.function(params, body).0)
    }

    /// Compiles a function that returns what `body` gives. A truth is branched on instead.
    pub fn compile(
        &self,
        params: &[Type],
        body: impl FnOnce(&mut Builder) -> Vec<Value>,
    ) -> Result<Vec<ProbedInst>, Report> {
        let (function, ignored_jumps) = self.function(params, body);
        let selected = self.job().lower(&function, &Unobserved)?;
        let insts = selected.blocks.values().flat_map(|block| &block.insts);
        let mut steps: Vec<ProbedInst> = insts.filter_map(|inst| self.step(&selected, inst)).collect();
        steps.truncate(steps.len().saturating_sub(ignored_jumps));
        Ok(steps)
    }

    fn step(&self, function: &zsim_mir::Function, inst: &Inst) -> Option<ProbedInst> {
        let file = |at: usize| {
            let operand = inst.operands[at];
            operand.written_reg().or(operand.read_reg()).map_or(File::General, |reg| function.file(reg))
        };
        let access = |is_load, access| Role::access(self.target.machine, is_load, file(0), access);
        let role = match inst.opcode {
            Opcode::Form(form) => return Some(ProbedInst::Form(form)),
            Opcode::Call => {
                let Operand::Imm(Imm::Symbol(callee, _)) = inst.operands[0] else { return None };
                return Some(ProbedInst::Call(self.module.symbols[callee].name.clone()));
            }
            Opcode::Copy => Role::Copy { to: file(0), from: file(1) },
            Opcode::Constant => Role::Constant(file(0)),
            Opcode::Load(memory) => access(true, memory.access),
            Opcode::Store(memory) => access(false, memory.access),
            Opcode::Jump if inst.guard.is_some() => Role::Jump { indirect: false },
            _ => return None,
        };
        self.target.skeleton.find(role).map(ProbedInst::Form)
    }

    /// The steps as a list, in which repeats are counted: `mul x3, mulhu, add x2`.
    pub fn describe(&self, steps: &[ProbedInst]) -> String {
        let mut counts: Vec<(String, usize)> = Vec::new();
        for step in steps {
            let name = match step {
                ProbedInst::Form(form) => self.target.machine.form(*form).mnemonic.clone(),
                ProbedInst::Call(routine) => format!("call {routine}"),
            };
            match counts.iter_mut().find(|entry| entry.0 == name) {
                Some(entry) => entry.1 += 1,
                None => counts.push((name, 1)),
            }
        }
        let each = counts.into_iter().map(|(name, count)| if count > 1 { format!("{name} x{count}") } else { name });
        if steps.is_empty() { "no instruction".to_owned() } else { each.collect::<Vec<_>>().join(", ") }
    }
}
