//! Labels, jumps and `switch`, and the cleanups whose scopes they may leave but not enter.

use std::collections::BTreeMap;

use zsim_diag::{Diagnostic, Span};
use zsim_isa::mask;
use zsim_preprocess::Name;

use super::function::FunctionState;
use super::{Binding, Checker, Space};
use crate::tree::{Case, Cleanup, CleanupAction, CleanupId, ExprId, ExprKind, Label, LabelId, Stmt, Switch, Unrolling};
use crate::types::{Qualifiers, Ty, TypeKind};
use crate::{limits, warning};

pub(super) struct Jump {
    /// `None` for a computed `goto`.
    label: Option<LabelId>,
    from: Option<CleanupId>,
    span: Span,
}

/// The state of a function at the start of a loop, from which `unrolling` learns what the loop holds.
pub struct LoopMark {
    entrances: usize,
    copies: usize,
}

pub(super) struct OpenSwitch {
    value: ExprId,
    /// Its type before promotion.
    written: Ty,
    cleanup: Option<CleanupId>,
    /// Each range's last value, place and label, by its first value.
    cases: BTreeMap<i128, (i128, Span, LabelId)>,
    default: Option<LabelId>,
    label_count: usize,
}

impl Checker<'_> {
    fn state(&mut self) -> &mut FunctionState {
        self.function.as_mut().expect("statements are parsed only in functions")
    }

    pub fn cleanup_mark(&self) -> Option<CleanupId> {
        self.function.as_ref()?.cleanup
    }

    pub fn end_cleanups(&mut self, mark: Option<CleanupId>) {
        self.state().cleanup = mark;
    }

    pub(super) fn start_cleanup(&mut self, action: CleanupAction, span: Span) -> Stmt {
        let id = self.cleanups.push(Cleanup { parent: self.cleanup_mark(), action, span });
        self.state().cleanup = Some(id);
        Stmt::StartCleanup(id)
    }

    /// Keeps the enclosing scopes from freeing what `alloca` is about to give.
    pub(super) fn keep_stack(&mut self) {
        let mut next = self.cleanup_mark();
        while let Some(cleanup) = next.map(|id| &mut self.cleanups[id]) {
            if matches!(cleanup.action, CleanupAction::RestoreStack) {
                cleanup.action = CleanupAction::KeepStack;
            }
            next = cleanup.parent;
        }
    }

    /// A label in the scope of the present cleanups.
    fn new_label(&mut self, span: Span) -> LabelId {
        self.labels.push(Label { span, is_defined: false, is_used: false, address: None, cleanup: self.cleanup_mark() })
    }

    fn named_label(&mut self, name: Name, span: Span) -> LabelId {
        if let Some(Binding::Label(id)) = self.scopes.find(Space::Label, name).map(|entry| entry.binding) {
            return id;
        }
        self.state().named_labels.get(&name).copied().unwrap_or_else(|| {
            let id = self.new_label(span);
            self.state().named_labels.insert(name, id);
            self.state().all_labels.push((name, id));
            id
        })
    }

    /// `__label__ name;`
    pub fn declare_local_label(&mut self, name: Name, span: Span) {
        let id = self.new_label(span);
        self.state().all_labels.push((name, id));
        self.scopes.bind(name, Binding::Label(id), span);
    }

    /// `is_excused` says that it need not be used.
    pub fn define_label(&mut self, name: Name, is_excused: bool, span: Span) -> Stmt {
        let id = self.named_label(name, span);
        self.state().entrances += 1;
        let Label { span: previous, is_defined, is_used, address, .. } = self.labels[id];
        if is_defined {
            self.report_conflict(format!("redefinition of label '{}'", self.text(name)), span, previous);
        }
        self.labels[id] =
            Label { span, is_defined: true, is_used: is_used || is_excused, address, cleanup: self.cleanup_mark() };
        Stmt::Label(id)
    }

    fn jump(&mut self, label: LabelId, from: Option<CleanupId>, span: Span) -> Stmt {
        self.labels[label].is_used = true;
        self.state().jumps.push(Jump { label: Some(label), from, span });
        Stmt::Goto(label, span)
    }

    pub fn goto(&mut self, name: Name, span: Span) -> Stmt {
        let label = self.named_label(name, span);
        self.jump(label, self.cleanup_mark(), span)
    }

    pub fn computed_goto(&mut self, target: ExprId) -> Stmt {
        self.extension(self.span(target), "a computed 'goto'");
        let ty = self.types.pointer(Ty::VOID.with(Qualifiers::CONST));
        let address = self.coerce(target, ty, super::assign::Purpose::Initialization);
        let jump = Jump { label: None, from: self.cleanup_mark(), span: self.span(target) };
        self.state().jumps.push(jump);
        Stmt::ComputedGoto(address)
    }

    /// `&&name`
    pub fn label_address(&mut self, name: Name, span: Span) -> ExprId {
        if !self.is_in_function() {
            return self.fail(span, "the address of a label can be taken only in a function");
        }
        self.extension(span, "taking the address of a label");
        let (label, function) = (self.named_label(name, span), self.state().object);
        self.labels[label].is_used = true;
        if self.labels[label].address.is_none() {
            self.labels[label].address = Some(self.state().addressed_labels.len() as u32);
            self.state().addressed_labels.push(label);
        }
        self.add(ExprKind::LabelAddress(function, label), Ty::VOID_POINTER, span)
    }

    /// Gives the labels that `continue` and `break` go to, until `end_loop`.
    pub fn begin_loop(&mut self, span: Span) -> (LabelId, LabelId) {
        let (next, exit) = (self.new_label(span), self.new_label(span));
        self.state().continuations.push(next);
        self.state().exits.push(exit);
        (next, exit)
    }

    pub fn loop_mark(&mut self) -> LoopMark {
        let state = self.state();
        LoopMark { entrances: state.entrances, copies: std::mem::replace(&mut state.unrolled_copies, 1) }
    }

    /// What comes of any `#pragma GCC unroll` for the loop that has just ended, whose `continue` goes to `next`.
    pub fn unrolling(&mut self, count: Option<u16>, mark: LoopMark, next: LabelId, tokens: usize) -> Option<Unrolling> {
        let (inner_copies, has_entrance) = (self.state().unrolled_copies, self.state().entrances != mark.entrances);
        let mut copies = count.unwrap_or(1).max(1);
        if copies > 1 && (has_entrance || tokens * usize::from(copies) * inner_copies > limits::UNROLLED_TOKENS) {
            let message = "this loop is not unrolled: it holds a label, or would be too large";
            self.warn(warning::PRAGMAS, self.labels[next].span, message);
            copies = 1;
        }
        self.state().unrolled_copies = mark.copies.max(inner_copies * usize::from(copies));
        // The loop's exit is the label after `next`. All later ones without a name belong to its body.
        count?;
        let named: Vec<LabelId> = self.state().all_labels.iter().map(|&(_, label)| label).collect();
        let inner = self.labels.keys().skip(next.as_u32() as usize + 2).filter(|label| !named.contains(label));
        Some(Unrolling { copies, labels: std::iter::once(next).chain(inner).collect() })
    }

    pub fn end_loop(&mut self) {
        self.state().continuations.pop();
        self.state().exits.pop();
    }

    /// `break` or `continue`.
    pub fn leave(&mut self, is_break: bool, span: Span) -> Stmt {
        let state = self.state();
        let Some(&label) = if is_break { &state.exits } else { &state.continuations }.last() else {
            self.error(
                span,
                if is_break { "'break' is not in a loop or switch" } else { "'continue' is not in a loop" },
            );
            return Stmt::Empty;
        };
        self.labels[label].is_used = true;
        Stmt::Goto(label, span)
    }

    pub fn begin_switch(&mut self, operand: ExprId) {
        let (mut value, span) = (self.rvalue(operand), self.span(operand));
        let written = self.ty(value);
        if !self.types.is_integer(written) && !self.types.is_error(written) {
            value = self.fail(span, format!("a switch needs an integer, not {}", self.quote(written)));
        }
        let (value, exit, cleanup) = (self.promote(value), self.new_label(span), self.cleanup_mark());
        self.state().exits.push(exit);
        self.state().switches.push(OpenSwitch {
            value,
            written,
            cleanup,
            cases: BTreeMap::new(),
            default: None,
            label_count: 0,
        });
    }

    /// `case first ... last:`, or `default:` if there is no range.
    pub fn case(&mut self, range: Option<[ExprId; 2]>, span: Span) -> Stmt {
        let Some(mut switch) = self.state().switches.pop() else {
            self.error(span, "this label is not in a switch");
            return Stmt::Empty;
        };
        let label = self.new_label(span);
        self.jump(label, switch.cleanup, span);
        self.state().entrances += 1;
        switch.label_count += 1;
        match range {
            Some(range) => _ = self.add_case(&mut switch, range, label),
            None => {
                if let Some(previous) = switch.default.replace(label) {
                    self.report_conflict(
                        "a switch can have only one default label".to_owned(),
                        span,
                        self.labels[previous].span,
                    );
                }
            }
        }
        self.state().switches.push(switch);
        Stmt::Label(label)
    }

    fn add_case(&mut self, switch: &mut OpenSwitch, range: [ExprId; 2], label: LabelId) -> Option<()> {
        let (integer, span) = (self.types.integer(self.ty(switch.value))?, self.span(range[0]));
        if self.folded_integer(range[0]).is_some() {
            self.report_conversion(range[0], self.ty(switch.value), None);
        }
        let mut bound = |expr| {
            self.integer_constant(expr, "a case label").map(|value| integer.value(value as u128 & mask(integer.bits)))
        };
        let first = bound(range[0])?;
        let last = if range[0] == range[1] { first } else { bound(range[1])? };
        self.report_unreachable_case(switch, first, span);
        match switch.cases.range(..=last).next_back() {
            _ if last < first => self.warn(warning::SWITCH, span, "the case range is empty"),
            Some((&start, &(end, previous, _))) if end >= first => {
                let diagnostic = Diagnostic::error(span, format!("duplicate case value {}", first.max(start)));
                self.emit(diagnostic.note(previous, "previous case is here"));
            }
            _ => _ = switch.cases.insert(first, (last, span, label)),
        }
        Some(())
    }

    /// A case that the type of the switch's operand does not have.
    fn report_unreachable_case(&mut self, switch: &OpenSwitch, value: i128, span: Span) {
        let Some(written) = self.types.integer(switch.written) else { return };
        let kind = match self.types.kind(switch.written) {
            _ if !written.holds(value) && self.types.is_bool(switch.written) => warning::SWITCH_BOOL,
            _ if !written.holds(value) => warning::SWITCH_OUTSIDE_RANGE,
            TypeKind::Enum(id)
                if self.wants(warning::SWITCH) && !self.watch.enumerator_values.contains(&(id, value)) =>
            {
                warning::SWITCH
            }
            _ => return,
        };
        self.warn(kind, span, format!("case {value} is not a value of {}", self.quote(switch.written)));
    }

    /// Whether the innermost switch has had a label yet, so that what is read now can be reached from one.
    pub fn is_in_case(&self) -> bool {
        self.function.as_ref().and_then(|state| state.switches.last()).is_some_and(|switch| switch.label_count > 0)
    }

    pub fn finish_switch(&mut self, body: Stmt) -> Stmt {
        let (Some(switch), Some(exit)) = (self.state().switches.pop(), self.state().exits.pop()) else { return body };
        self.state().entrances -= switch.label_count;
        self.report_unhandled_enumerators(&switch);
        let bits = mask(self.types.bits(self.ty(switch.value)));
        let case = |(first, (last, _, label)): (i128, (i128, Span, LabelId))| Case {
            low: first as u128 & bits,
            more: last.abs_diff(first),
            label,
        };
        let cases = switch.cases.into_iter().map(case).collect();
        Stmt::Switch(Box::new(Switch { value: switch.value, cases, default: switch.default, body, exit }))
    }

    fn report_unhandled_enumerators(&mut self, switch: &OpenSwitch) {
        if switch.default.is_none() {
            self.warn_user(warning::SWITCH_DEFAULT, self.span(switch.value), "the switch has no default label");
        }
        let kind = if switch.default.is_none() && self.wants(warning::SWITCH) {
            warning::SWITCH
        } else {
            warning::SWITCH_ENUM
        };
        let (TypeKind::Enum(id), true) = (self.types.kind(switch.written), self.wants(kind)) else { return };
        let is_handled = |value| switch.cases.range(..=value).next_back().is_some_and(|(_, &(last, ..))| last >= value);
        let mut missing = self.types.enums[id].values.iter().filter(|&&(_, value)| !is_handled(value));
        if let Some(&(name, _)) = missing.next() {
            let others = Some(missing.count())
                .filter(|&count| count > 0)
                .map_or(String::new(), |count| format!(", nor are {count} more"));
            let message = format!("enumeration value '{}' is not handled in the switch{others}", self.text(name));
            self.warn(kind, self.span(switch.value), message);
        }
    }

    pub(super) fn check_jumps(&mut self, function: &FunctionState) {
        for &(name, id) in &function.all_labels {
            let (Label { span, is_defined, is_used, .. }, text) = (self.labels[id], self.text(name));
            if is_used && !is_defined {
                let defined = function.all_labels.iter().filter(|&&(_, id)| self.labels[id].is_defined);
                let diagnostic = Diagnostic::error(span, format!("use of undeclared label '{text}'"));
                self.emit(diagnostic.suggest(&text, defined.map(|&(name, _)| self.text(name))));
            } else if !is_used {
                self.warn(warning::UNUSED_LABEL, span, format!("unused label '{text}'"));
            }
            if self.sink.is_full() {
                return;
            }
        }
        let guarded: Vec<LabelId> =
            function.addressed_labels.iter().copied().filter(|&label| self.labels[label].cleanup.is_some()).collect();
        for jump in &function.jumps {
            match jump.label {
                Some(label) => self.check_entry(jump, label, true),
                None => guarded.iter().for_each(|&label| self.check_entry(jump, label, false)),
            }
        }
    }

    /// A computed `goto` is not `certain` to go to the label, so only what would break the IR is refused.
    fn check_entry(&mut self, jump: &Jump, label: LabelId, certain: bool) {
        let (mut from, mut to) = (jump.from, self.labels[label].cleanup);
        let mut has_warned = false;
        while let Some(entered) = to.filter(|_| from != to) {
            if let Some(left) = from.filter(|_| from > to) {
                from = self.cleanups[left].parent;
                continue;
            }
            let Cleanup { parent, action, span } = self.cleanups[entered];
            let what = match action {
                CleanupAction::Fence => "a statement expression",
                CleanupAction::RestoreStack | CleanupAction::KeepStack if certain => {
                    "the scope of a variable length array"
                }
                CleanupAction::Initialized if certain && !has_warned => {
                    let message = "this jump skips the initialization of a variable";
                    self.emit(
                        Diagnostic::warning(warning::JUMP_MISSES_INIT, jump.span, message).note(span, "declared here"),
                    );
                    (to, has_warned) = (parent, true);
                    continue;
                }
                _ => {
                    to = parent;
                    continue;
                }
            };
            return self
                .emit(Diagnostic::error(jump.span, format!("cannot jump into {what}")).note(span, "it starts here"));
        }
    }
}
