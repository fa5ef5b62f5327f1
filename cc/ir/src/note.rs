//! What a `Bind` says of the source, and how an instruction becomes a formula for one.

use zsim_debuginfo::{Formula, Operator, StatementKind};
use zsim_isa::{DataModel, Op, Type};

use crate::debug::{Loc, Variable};
use crate::{Block, Function, Kind, Terminator, Value};

/// How many removed instructions are looked through to recover one value.
const MAX_DEPTH: u32 = 8;

/// A fact for the debugger, at one point of the code. `V` is a value of the IR, or an operand of machine IR.
///
/// Wherever a formula is optional, `None` means that its value is unknown.
#[derive(Clone, Debug, PartialEq)]
pub enum SourceNote<V = Value> {
    /// The statement at the `Bind`'s place in the source begins here.
    Statement(StatementKind),
    /// From here on, the variable's bytes from `offset` hold a value of this type.
    ///
    /// For a static variable it says instead that stores to it have been dropped, throughout the program.
    Assign {
        variable: Variable,
        offset: u32,
        ty: Type,
        value: Option<Formula<V>>,
    },
    /// What follows, up to the matching `EndIf` in the same block, happens only if the formula is not zero. It is all
    /// that is left of a block that is now skipped, or always run. Its assignments last only until the `EndIf`.
    If(Option<Formula<V>>),
    EndIf,
    /// A variable of an inlined call lives in the slot with this address.
    Resides {
        variable: Variable,
        address: Option<Formula<V>>,
    },
    /// Somewhere in this function, a store to these bytes has been delayed or dropped.
    DelayedStore {
        address: Option<Formula<V>>,
        bytes: u32,
    },
}

impl<V: Copy> SourceNote<V> {
    pub fn formula(&self) -> Option<&Formula<V>> {
        match self {
            SourceNote::Statement(_) | SourceNote::EndIf => None,
            SourceNote::Assign { value: formula, .. }
            | SourceNote::If(formula)
            | SourceNote::Resides { address: formula, .. }
            | SourceNote::DelayedStore { address: formula, .. } => formula.as_ref(),
        }
    }

    /// The values that its formula is made from.
    pub fn mentions(&self) -> impl Iterator<Item = V> {
        self.formula().into_iter().flat_map(Formula::leaves)
    }

    pub fn mentions_mut(&mut self) -> impl Iterator<Item = &mut V> {
        let formula = match self {
            SourceNote::Statement(_) | SourceNote::EndIf => None,
            SourceNote::Assign { value: formula, .. }
            | SourceNote::If(formula)
            | SourceNote::Resides { address: formula, .. }
            | SourceNote::DelayedStore { address: formula, .. } => formula.as_mut(),
        };
        formula.into_iter().flat_map(Formula::leaves_mut)
    }

    pub fn variable(&self) -> Option<Variable> {
        match *self {
            SourceNote::Assign { variable, .. } | SourceNote::Resides { variable, .. } => Some(variable),
            _ => None,
        }
    }

    /// The same fact, with another formula if it has a place for one.
    pub fn with_formula<W>(&self, formula: Option<Formula<W>>) -> SourceNote<W> {
        match *self {
            SourceNote::Statement(kind) => SourceNote::Statement(kind),
            SourceNote::Assign { variable, offset, ty, .. } => {
                SourceNote::Assign { variable, offset, ty, value: formula }
            }
            SourceNote::If(_) => SourceNote::If(formula),
            SourceNote::EndIf => SourceNote::EndIf,
            SourceNote::Resides { variable, .. } => SourceNote::Resides { variable, address: formula },
            SourceNote::DelayedStore { bytes, .. } => SourceNote::DelayedStore { address: formula, bytes },
        }
    }

    /// The same fact, with a formula in place of each value that it mentions.
    pub fn substitute<W: Copy>(&self, replace: impl FnMut(V) -> Option<Formula<W>>) -> SourceNote<W> {
        self.with_formula(self.formula().and_then(|formula| formula.substitute(replace)))
    }
}

impl Function {
    /// What an instruction says, if it is a `Bind`.
    pub fn note(&self, value: Value) -> Option<&SourceNote> {
        match self.kind(value) {
            Kind::Bind(note) => Some(note),
            _ => None,
        }
    }

    /// A value in terms of those that `kept` has a formula for, looking through the instructions that it has none
    /// for. LLVM calls this salvaging.
    pub fn salvage<V: Copy>(
        &self,
        model: DataModel,
        value: Value,
        kept: &mut dyn FnMut(Value) -> Option<Formula<V>>,
    ) -> Option<Formula<V>> {
        Salvage { function: self, model, kept }.value(value, MAX_DEPTH)
    }

    /// Turns a branch's condition into a formula that is not zero when it goes the first way, or else the second.
    pub fn branch_formula(condition: Value, goes_first_way: bool) -> Option<Formula<Value>> {
        Formula::leaf(condition).zero_extend(1)?.apply_constant(Operator::Xor, (!goes_first_way).into())
    }

    /// Moves the contents of a branch's arms up to the end of `head`, where they always run. An arm that is `head`
    /// itself is empty.
    ///
    /// An arm's statements still begin only if the branch would have gone that way. Afterwards, what either arm
    /// assigns is unknown.
    pub fn speculate_arms(&mut self, head: Block, condition: Value, arms: [Block; 2]) {
        let mut binds = [Vec::new(), Vec::new()];
        for (arm, binds) in arms.into_iter().zip(&mut binds).filter(|&(arm, _)| arm != head) {
            for value in std::mem::take(&mut self.blocks[arm].body) {
                match self.is_bind(value) {
                    true => binds.push(value),
                    false => self.blocks[head].body.push(value),
                }
            }
            self.blocks[arm].terminator = Terminator::Unreachable;
        }

        let unknowns = self.unknown_after(&binds.concat());
        for (binds, is_first) in binds.into_iter().zip([true, false]) {
            self.append_conditionally(head, Function::branch_formula(condition, is_first), binds);
        }
        self.blocks[head].body.extend(unknowns);
    }

    /// Appends `Bind`s that hold only under a condition. They matter only if a statement begins among them.
    pub fn append_conditionally(&mut self, block: Block, condition: Option<Formula<Value>>, binds: Vec<Value>) {
        let is_needed = |&bind: &Value| !matches!(self.note(bind), Some(SourceNote::Assign { .. }));
        if !binds.iter().any(is_needed) {
            return;
        }
        let loc = self.blocks[block].loc;
        let start = self.add_bind(SourceNote::If(condition), loc);
        let end = self.add_bind(SourceNote::EndIf, loc);
        self.blocks[block].body.extend([start].into_iter().chain(binds).chain([end]));
    }

    /// New `Bind`s which say that whatever these instructions assign is unknown.
    pub fn unknown_after(&mut self, instructions: &[Value]) -> Vec<Value> {
        let mut unknowns = Vec::new();
        let mut seen = rustc_hash::FxHashSet::default();
        for &value in instructions {
            let loc = self.values[value].loc;
            if let Some(assignment @ &SourceNote::Assign { variable, offset, ty, .. }) = self.note(value)
                && seen.insert((loc.site, variable, offset, ty))
            {
                unknowns.push(self.add_bind(assignment.with_formula(None), loc));
            }
        }
        unknowns
    }

    /// A new `Bind`, which the caller places in a block.
    pub fn add_bind(&mut self, note: SourceNote, loc: Loc) -> Value {
        self.add_inst(Kind::Bind(Box::new(note)), Type::VOID, loc)
    }
}

struct Salvage<'a, V> {
    function: &'a Function,
    model: DataModel,
    kept: &'a mut dyn FnMut(Value) -> Option<Formula<V>>,
}

impl<V: Copy> Salvage<'_, V> {
    fn value(&mut self, value: Value, depth: u32) -> Option<Formula<V>> {
        let ty = self.function.ty(value);
        let is_whole_number = ty.is_int() || ty.is_pointer();
        if is_whole_number
            && self.model.bits(ty) <= 32
            && let Some(bits) = self.function.as_constant(value)
        {
            return Some(Formula::constant(zsim_isa::signed(bits, self.model.bits(ty)) as i32));
        }
        if let Some(formula) = (self.kept)(value) {
            return Some(formula);
        }
        if !is_whole_number || self.model.bits(ty) > 32 {
            return None;
        }
        let depth = depth.checked_sub(1)?;
        match *self.function.kind(value) {
            Kind::PtrAdd(pointer, offset) => {
                self.value(pointer, depth)?.apply(Operator::Add, self.value(offset, depth)?)
            }
            Kind::Op(op, operands, _) => self.operation(op, operands, depth),
            _ => None,
        }
    }

    fn operation(&mut self, op: Op, [first, second, third]: [Value; 3], depth: u32) -> Option<Formula<V>> {
        let ty = self.function.ty(first);
        let bits = self.model.bits(ty);
        // A leaf gives the low 32 bits of a wider value, which are all that a truncation needs.
        if !(ty.is_int() || ty.is_pointer()) || (bits > 32 && op != Op::Trunc) {
            return None;
        }
        let left = self.value(first, depth)?;
        match op {
            Op::Trunc | Op::Bitcast => Some(left),
            Op::ZExt => left.zero_extend(bits),
            Op::SExt => left.sign_extend(bits),
            Op::Neg => left.apply_constant(Operator::Multiply, -1),
            Op::Not => left.apply_constant(Operator::Xor, -1),
            Op::Select => select(left, self.value(second, depth)?, self.value(third, depth)?),
            _ if op.arity() == 2 => binary(op, bits, left, self.value(second, depth)?),
            _ => None,
        }
    }
}

/// `otherwise + condition * (then - otherwise)`
fn select<V: Copy>(condition: Formula<V>, then: Formula<V>, otherwise: Formula<V>) -> Option<Formula<V>> {
    let difference = then.apply(Operator::Subtract, otherwise.clone())?;
    let change = condition.zero_extend(1)?.apply(Operator::Multiply, difference)?;
    otherwise.apply(Operator::Add, change)
}

/// An operation on two operands of so many bits.
fn binary<V: Copy>(op: Op, bits: u32, left: Formula<V>, right: Formula<V>) -> Option<Formula<V>> {
    let signed = |operand: Formula<V>| operand.sign_extend(bits);
    let unsigned = |operand: Formula<V>| operand.zero_extend(bits);
    // Flipping the sign bits makes a signed comparison give the unsigned order.
    let ordered = |operand: Formula<V>| unsigned(operand)?.apply_constant(Operator::Xor, i32::MIN);
    match op {
        Op::Add => left.apply(Operator::Add, right),
        Op::Sub => left.apply(Operator::Subtract, right),
        Op::Mul => left.apply(Operator::Multiply, right),
        Op::And => left.apply(Operator::And, right),
        Op::Or => left.apply(Operator::Or, right),
        Op::Xor => left.apply(Operator::Xor, right),
        Op::Shl => left.apply(Operator::ShiftLeft, unsigned(right)?),
        Op::LShr => unsigned(left)?.apply(Operator::ShiftRight, unsigned(right)?),
        Op::AShr => signed(left)?.apply(Operator::ShiftRightSigned, unsigned(right)?),
        Op::SDiv => signed(left)?.apply(Operator::Divide, signed(right)?),
        Op::SRem => {
            let quotient = binary(Op::SDiv, bits, left.clone(), right.clone())?;
            left.apply(Operator::Subtract, quotient.apply(Operator::Multiply, right)?)
        }
        Op::Eq => unsigned(left)?.apply(Operator::Equal, unsigned(right)?),
        Op::Ne => unsigned(left)?.apply(Operator::NotEqual, unsigned(right)?),
        Op::SLt => signed(left)?.apply(Operator::Less, signed(right)?),
        Op::SLe => signed(left)?.apply(Operator::LessOrEqual, signed(right)?),
        Op::ULt => ordered(left)?.apply(Operator::Less, ordered(right)?),
        Op::ULe => ordered(left)?.apply(Operator::LessOrEqual, ordered(right)?),
        Op::SGt => binary(Op::SLt, bits, right, left),
        Op::SGe => binary(Op::SLe, bits, right, left),
        Op::UGt => binary(Op::ULt, bits, right, left),
        Op::UGe => binary(Op::ULe, bits, right, left),
        _ => None,
    }
}
