//! Stepping forwards by lines.
//!
//! A line is taken an instruction at a time. A call that is passed over runs at full speed, and so does a loop once it
//! has gone on for a while. In code that says where its statements begin, a step ends at one of those. Elsewhere it
//! ends at the first instruction of another line.

use std::ops::Range;
use std::sync::Arc;

use zsim_asm::debug::read::{Line, Statement};
use zsim_isa::TransferKind;

use super::forward::{Goal, Mark};
use super::level::Level;
use super::{Move, Session, Stride};
use crate::frame::Frame;
use crate::program::{InlinedCall, Program};

/// After this many more instructions than its function has parcels, it pays a step to work out how far it can run.
const PATIENCE: usize = 2000;

/// Which lines a step may show: any, or those that are in no inlined call but the ones that it is in already.
pub(super) struct Viewpoint {
    pub passes_over_calls: bool,
    /// Outermost first.
    pub inlined_calls: Vec<InlinedCall>,
}

impl Viewpoint {
    /// The line that an instruction is shown as, and how many inlined calls that hides. `None` if it is never shown.
    pub fn of_instruction(&self, program: &Program, pc: u32) -> Option<(Option<Line>, usize)> {
        if !program.is_users(pc) || program.function_with_statements(pc).is_some() {
            return None;
        }
        let own = if self.passes_over_calls { program.inlined_calls_at(pc) } else { Vec::new() };
        let shared = own.iter().zip(&self.inlined_calls).take_while(|(own, other)| own == other).count();
        let line = own.get(shared).map_or_else(|| program.line(pc), |call| call.made_at.clone());
        Some((line, own.len() - shared))
    }

    pub fn shows(&self, program: &Program, statement: &Statement) -> bool {
        !Program::is_library_file(&statement.line.file)
            && (!self.passes_over_calls || self.inlined_calls.starts_with(&program.inlined_calls_of(statement)))
    }
}

/// A step that is under way.
struct Step {
    viewpoint: Viewpoint,
    /// The line that it has to leave, if any.
    line: Option<Line>,
    passes_earlier_lines: bool,
    /// The function that it is in.
    code: Range<u32>,
}

impl Step {
    fn is_new_line(&self, seen: Option<&Line>) -> bool {
        let is_earlier = seen.zip(self.line.as_ref()).is_some_and(|(seen, own)| seen.file == own.file && seen < own);
        seen != self.line.as_ref() && !(is_earlier && self.passes_earlier_lines)
    }

    fn ends_at_statement(&self, program: &Program, statement: &Statement) -> bool {
        self.is_new_line(Some(&statement.line)) && self.viewpoint.shows(program, statement)
    }

    /// If it ends at an instruction: how many inlined calls to hide there.
    fn ends_at_instruction(&self, program: &Program, pc: u32) -> Option<usize> {
        let (line, hidden) = self.viewpoint.of_instruction(program, pc)?;
        let is_in_prologue = self.line.is_none() && pc < program.body_start(pc);
        (!is_in_prologue && self.is_new_line(line.as_ref())).then_some(hidden)
    }

    fn may_end_at(&self, program: &Program, pc: u32) -> bool {
        self.ends_at_instruction(program, pc).is_some()
            || program.statements_at(pc).iter().any(|statement| self.ends_at_statement(program, statement))
    }

    /// Follows control into another function, or back to one. After a return, the line of the call is under way,
    /// and after a handler the line that it interrupted.
    fn enter(&mut self, program: &Program, pc: u32, transfer: Option<TransferKind>) {
        let call = match transfer {
            Some(TransferKind::Return) => Some(program.calling_part(pc)),
            Some(TransferKind::Resume) => Some(pc),
            _ => None,
        };
        self.line = call.and_then(|call| program.line(call));
        self.viewpoint.inlined_calls = call.map(|call| program.inlined_calls_at(call)).unwrap_or_default();
        self.passes_earlier_lines = false;
        self.code = program.function_code(pc);
    }
}

impl Session {
    /// The inlined calls that the innermost frame is shown to be in, outermost first.
    pub(super) fn shown_inlined_calls(&self) -> Vec<InlinedCall> {
        let statement = self.program.statements_at(self.pc()).iter().find(|it| Some(it.view) == self.view());
        let mut calls = match statement {
            Some(statement) => self.program.inlined_calls_of(statement),
            None => self.program.inlined_calls_at(self.pc()),
        };
        calls.truncate(calls.len() - self.hidden_calls);
        calls
    }

    pub(super) fn step_line(&mut self, stride: Stride) -> Move {
        if stride == Stride::Into && self.hidden_calls > 0 {
            self.selected_frame = 0;
            self.hidden_calls -= 1;
            return Ok(());
        }
        // Between statements, an instruction's own line says little of how far the source has come.
        let is_between_statements = self.view().is_none() && self.program.function_with_statements(self.pc()).is_some();
        let step = Step {
            viewpoint: Viewpoint {
                passes_over_calls: stride != Stride::Into,
                inlined_calls: self.shown_inlined_calls(),
            },
            line: self.frames().next().and_then(|frame| frame.line).filter(|_| !is_between_statements),
            passes_earlier_lines: stride == Stride::PastLoops,
            code: self.program.function_code(self.pc()),
        };
        self.prepare_to_move();
        self.take_step(step)
    }

    /// Runs until an inlined call is over.
    pub(super) fn finish_inlined(&mut self, frame: &Frame) -> Move {
        let is_innermost = frame.activation.is_innermost();
        let mut inlined_calls =
            if is_innermost { self.shown_inlined_calls() } else { self.program.inlined_calls_at(frame.at()) };
        self.prepare_to_move();
        if !is_innermost {
            self.run(u64::MAX, &Goal::marks(self.return_marks(frame.pc(), self.level_of(&frame.activation))))?;
        }

        if self.program.function_with_statements(frame.at()).is_some() {
            inlined_calls.truncate(frame.inlined_depth - 1);
            let viewpoint = Viewpoint { passes_over_calls: true, inlined_calls };
            let code = self.program.function_code(frame.at());
            return self.take_step(Step { viewpoint, line: None, passes_earlier_lines: false, code });
        }
        let is_outside = |pc: u32| !frame.own_scope().is_some_and(|scope| scope.holds(pc));
        let mut issued = 0;
        while !is_outside(self.pc()) {
            if self.advance(&mut issued, is_outside)? == Some(TransferKind::Call) {
                self.pass_call()?;
            }
        }
        Ok(())
    }

    fn take_step(&mut self, mut step: Step) -> Move {
        let program = Arc::clone(&self.program);
        let mut issued = 0;
        loop {
            if self.pass_statements(|_, statement| step.ends_at_statement(&program, statement))? {
                return Ok(());
            }
            let was_users = program.is_users(self.pc());
            let mut transfer = self.advance(&mut issued, |pc| step.may_end_at(&program, pc))?;

            let to = self.pc();
            let is_tail_call = transfer == Some(TransferKind::Jump)
                && !step.code.contains(&to)
                && program.call_frame(to).is_some()
                && program.function_code(to).start == to;
            let is_call = transfer == Some(TransferKind::Call) || is_tail_call;
            if is_call && was_users && (step.viewpoint.passes_over_calls || !program.is_users(to)) {
                let is_back_in_line = self.pass_call()? && !is_tail_call;
                transfer = if is_back_in_line { None } else { Some(TransferKind::Return) };
            }
            if is_tail_call || transfer.is_some_and(|kind| kind != TransferKind::Jump) {
                step.enter(&program, self.pc(), transfer);
            }

            if let Some(hidden) = step.ends_at_instruction(&program, self.pc()) {
                self.hidden_calls = hidden;
                return Ok(());
            }
        }
    }

    /// As `issue`. But once it has `issued` many instructions, it runs on at full speed to the next call, way out of
    /// the function, or parcel that `may_end` the step.
    fn advance(&mut self, issued: &mut usize, may_end: impl Fn(u32) -> bool) -> Move<Option<TransferKind>> {
        let code = self.program.function_code(self.pc());
        *issued += 1;
        if *issued < PATIENCE + code.len() || self.program.transfer(self.pc()).0.is_some() {
            return self.issue();
        }
        *issued = 0;

        // A handler or another task may run the same function meanwhile.
        let frame_address = self.program.machine().interrupts.and_then(|_| self.frames().next()?.address());
        let level = frame_address.map_or(Level::ANY, Level::InFrame);
        let mut marks = vec![Mark { pc: code.end, level }];
        for (pc, instruction) in self.program.instructions(code.clone()) {
            let stays_inside = match self.program.transfer(pc).0 {
                None => true,
                Some(TransferKind::Jump) => {
                    self.program.target(&instruction).is_some_and(|target| code.contains(&target))
                }
                Some(_) => false,
            };
            if !stays_inside || may_end(pc) {
                marks.push(Mark { pc, level });
            }
        }
        self.run(u64::MAX, &Goal::marks(marks))?;
        Ok(None)
    }
}
