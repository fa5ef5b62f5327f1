//! Makes uses of `setjmp` and `longjmp`: within a function, out of a callee, and backwards as a loop.

use super::Generator;
use super::place::Variable;
use super::types::Type;

/// How often a `setjmp` that is jumped back to returns.
const RETRIES: u32 = 3;

impl Generator<'_> {
    /// Writes the function that jumps for its callers, after work that leaves other values in their registers.
    pub fn jumping_function(&mut self) {
        let (name, buffer, value) = (self.name("f"), self.name("j"), self.name("a"));
        let prefix = self.dice.pick(&["static ", "__attribute__((noinline)) "]);
        (self.is_pure, self.result, self.work) = (false, None, 1);
        self.line("#include <setjmp.h>");
        self.block(&format!("{prefix}void {name}(jmp_buf {buffer}, int {value})"), "}", |this| {
            let lines = this.dice.between(0..=2);
            this.body(lines);
            this.line(&format!("longjmp({buffer}, {value});"));
        });
        self.jumper = Some((name, self.work));
    }

    /// Statements that a `longjmp` may leave. Of the outer locals they change only volatile ones, since any other
    /// would become indeterminate (C17 7.13.2.1).
    pub fn long_jump(&mut self) -> Option<()> {
        let (jumper, work) = self.jumper.clone().filter(|_| !self.is_pure)?;
        let buffer = self.name("j");
        let may_call = self.repeats * work < 300;
        let jumper = if may_call && self.dice.percent(60) { &jumper } else { "longjmp" };
        let jump = format!("{jumper}({buffer}, {});", self.dice.between(0..=2));
        self.work += if may_call { self.repeats * work } else { 0 };

        let frozen = self.frozen_scope();
        let outer = std::mem::replace(&mut self.scope, frozen);
        self.block("", "}", |this| {
            this.line(&format!("jmp_buf {buffer};"));
            let (survivor, ty) = (this.name("v"), Type::Integer(this.integer_type()));
            let value = this.value(&ty, 1);
            this.line(&format!("volatile {} = {value};", ty.declare(&survivor)));
            this.scope.push(Variable::local(&survivor, ty.clone()));
            if this.repeats == 1 && this.dice.percent(30) {
                this.retry_loop(&buffer, &jump);
            } else {
                let test = this.dice.pick(&["setjmp(@) == 0", "!setjmp(@)"]).replace('@', &buffer);
                this.block(&format!("if ({test})"), "}", |this| {
                    this.statements(3);
                    let condition = this.condition(1);
                    this.line(&format!("if ({condition}) {jump}"));
                    this.statements(1);
                });
                this.block("else", "}", |this| this.statements(2));
            }
            this.observe(&survivor, &ty);
        });
        self.scope = outer;
        Some(())
    }

    fn frozen_scope(&self) -> Vec<Variable> {
        let mut frozen = Vec::new();
        for variable in &self.scope {
            if variable.is_global {
                frozen.push(variable.clone());
            } else if !matches!(variable.ty, Type::Pointer(..)) {
                frozen.push(Variable { fixed: true, addressable: false, ..variable.clone() });
            }
        }
        frozen
    }

    /// A loop that no edge of the flow graph shows.
    fn retry_loop(&mut self, buffer: &str, jump: &str) {
        let tries = self.name("n");
        self.line(&format!("volatile int {tries} = 0;"));
        self.line(&format!("setjmp({buffer});"));
        // `do` gives a `break` something to leave.
        self.block("do", "} while (0);", |this| this.repeated(RETRIES, false, |this| this.statements(3)));
        self.line(&format!("if (++{tries} < {RETRIES}) {jump}"));
    }
}
