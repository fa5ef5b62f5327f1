//! Finds the jump forms whose own conditions can stand in for a comparison.
//!
//! Both sides are written as expressions in one normal form: the form's condition over its operands, and the
//! comparison over registers and constants. A match binds each operand. It sees through the order of operands, a
//! neighbouring constant, a constant that is added before a test for equality, and the ways to spell a bit test.

use smallvec::SmallVec;
use zsim_isa::{
    File, Form, FormId, Machine, Meaning, Modifiers, NodeId, Op, OperandKind, Place, Register, Term, Type, eval, mask,
    signed,
};
use zsim_mir::{Imm, Reg};
use zsim_select::moved_by_one;

use crate::context::Context;

#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    /// A jump form's operand at this position.
    Operand(u8),
    Register(Reg, Modifiers),
    Number(u128),
    /// What only the linker knows.
    Address(Imm),
    /// An operation, with the types of its result and of its first argument.
    Apply(Op, Type, Type, Vec<Expression>),
}

use Expression::{Apply, Number};

/// A jump form that has a condition and goes to a label.
pub struct ConditionalJump {
    pub form: FormId,
    condition: Expression,
    /// The operand that it writes, if any, and with what.
    update: Option<(u8, Expression)>,
}

/// What each operand of a form stands for.
pub type Bindings = SmallVec<[Option<Expression>; 4]>;

impl Expression {
    /// A node of a meaning, with what `operand` gives for each operand that it reads. `None` if it reads anything else.
    pub fn of(meaning: &Meaning, id: NodeId, operand: &impl Fn(u8, Type) -> Option<Expression>) -> Option<Expression> {
        let node = meaning.node(id);
        match node.term {
            Term::Read(Place::Operand(position)) => operand(position, node.ty),
            Term::Constant(bits) => Some(Number(bits)),
            Term::Apply(op, ids) if !op.divides() => {
                let arguments: Option<_> =
                    ids[..op.arity()].iter().map(|&id| Expression::of(meaning, id, operand)).collect();
                Some(normalised(op, node.ty, meaning.node(ids[0]).ty, arguments?))
            }
            _ => None,
        }
    }

    pub fn immediate(value: Imm, ty: Type) -> Expression {
        match value {
            Imm::Int(number) => Number(number as u128 & mask(ty.bits())),
            address => Expression::Address(address),
        }
    }

    pub fn inverted(self) -> Expression {
        normalised(Op::Not, Type::BOOL, Type::BOOL, vec![self])
    }

    /// The same comparison with its sides swapped, with the neighbouring constant, and with both.
    fn spellings(&self) -> SmallVec<[Expression; 4]> {
        let mut spellings: SmallVec<[Expression; 4]> = [self.clone()].into_iter().collect();
        spellings.extend(self.with_neighbouring_constant());
        for index in 0..spellings.len() {
            if let Apply(op, ty, from, sides) = &spellings[index]
                && let Some(swapped) = op.swapped().filter(|swapped| swapped != op)
            {
                spellings.push(Apply(swapped, *ty, *from, vec![sides[1].clone(), sides[0].clone()]));
            }
        }
        spellings
    }

    /// `x <= 4` for `x < 5`, and `x < 1` for an unsigned `x == 0`.
    fn with_neighbouring_constant(&self) -> Option<Expression> {
        let Apply(op, ty, from, sides) = self else { return None };
        let [left, Number(bound)] = &sides[..] else { return None };
        let (other, moved) = match (op, bound) {
            _ if !from.is_int() => return None,
            (Op::Eq, 0) => (Op::ULt, 1),
            (Op::Ne, 0) => (Op::UGe, 1),
            _ => moved_by_one(*op, *bound, from.bits())?,
        };
        Some(Apply(other, *ty, *from, vec![left.clone(), Number(moved)]))
    }

    /// The same with a number for an operand.
    fn given(&self, position: u8, bits: u128) -> Expression {
        match self {
            Expression::Operand(own) if *own == position => Number(bits),
            Apply(op, ty, from, arguments) => {
                normalised(*op, *ty, *from, arguments.iter().map(|it| it.given(position, bits)).collect())
            }
            other => other.clone(),
        }
    }

    fn first_operand(&self) -> Option<u8> {
        match self {
            Expression::Operand(position) => Some(*position),
            Apply(_, _, _, arguments) => arguments.iter().find_map(Expression::first_operand),
            _ => None,
        }
    }
}

/// An operation, in the one spelling that both sides of a match use.
fn normalised(op: Op, ty: Type, from: Type, mut arguments: Vec<Expression>) -> Expression {
    let number = |index: usize| match arguments.get(index) {
        Some(Number(bits)) => Some(*bits),
        Some(_) => None,
        None => Some(0),
    };
    if let (Some(first), Some(second), Some(third)) = (number(0), number(1), number(2))
        && let Some(bits) = eval::apply(op, ty, from, [first, second, third])
    {
        return Number(bits);
    }
    if let ([Number(_), _], Some(swapped)) = (&arguments[..], op.swapped()) {
        arguments.swap(0, 1);
        return Apply(swapped, ty, from, arguments).respelled();
    }
    Apply(op, ty, from, arguments).respelled()
}

impl Expression {
    fn respelled(self) -> Expression {
        let Apply(op, ty, from, arguments) = &self else { return self };
        let (op, ty, from) = (*op, *ty, *from);
        if !from.is_int() {
            return self;
        }
        let wrapped = |bits: u128| Number(bits & mask(from.bits()));
        let on_integers = |op, left: &Expression, right| normalised(op, from, from, vec![left.clone(), right]);
        let compared = |op, left: Expression, bits| normalised(op, Type::BOOL, from, vec![left, wrapped(bits)]);
        let is_equality = matches!(op, Op::Eq | Op::Ne);
        match (op, &arguments[..]) {
            (Op::Sub, [left, Number(bits)]) => on_integers(Op::Add, left, wrapped(bits.wrapping_neg())),
            (Op::Not, [Apply(Op::Not, _, _, inner)]) => inner[0].clone(),
            (Op::Not, [Apply(inner, _, from, sides)]) if let (Type::BOOL, Some(inverse)) = (ty, inner.inverted()) => {
                Apply(inverse, ty, *from, sides.clone())
            }
            (Op::ULe, [left, Number(0)]) | (Op::ULt, [left, Number(1)]) => compared(Op::Eq, left.clone(), 0),
            (Op::UGt, [left, Number(0)]) | (Op::UGe, [left, Number(1)]) => compared(Op::Ne, left.clone(), 0),
            (_, [Apply(Op::Add, _, _, sum), Number(bound)])
                if let (true, [left, Number(addend)]) = (is_equality, &sum[..]) =>
            {
                compared(op, left.clone(), bound.wrapping_sub(*addend))
            }

            // A test of one bit becomes `x & 1 << n` against 0.
            (Op::Trunc, [word]) if ty == Type::BOOL => compared(Op::Ne, on_integers(Op::And, word, Number(1)), 0),
            (_, [masked @ Apply(Op::And, _, _, parts), Number(bound)]) if is_equality => match (&parts[..], bound) {
                ([_, Number(bit)], _) if bit == bound && bit.is_power_of_two() => {
                    compared(if op == Op::Eq { Op::Ne } else { Op::Eq }, masked.clone(), 0)
                }
                ([Apply(Op::LShr, _, _, shift), Number(1)], 0) => {
                    let bit = on_integers(Op::Shl, &Number(1), shift[1].clone());
                    compared(op, on_integers(Op::And, &shift[0], bit), 0)
                }
                _ => self,
            },
            _ => self,
        }
    }
}

impl ConditionalJump {
    pub fn all(machine: &Machine) -> Vec<ConditionalJump> {
        machine.forms().filter_map(|(id, form)| ConditionalJump::of(id, form)).collect()
    }

    fn of(id: FormId, form: &Form) -> Option<ConditionalJump> {
        let transfer = form.effects.transfer.filter(|_| form.effects.loop_count.is_none())?;
        let is_pair = |kind| matches!(kind, OperandKind::Register(spec) if spec.pair);
        let kinds = || form.operands.iter().map(|operand| operand.kind);
        if !kinds().any(|kind| kind == OperandKind::Target) || kinds().any(is_pair) {
            return None;
        }
        let express = |node| Expression::of(&form.meaning, node, &|position, _| Some(Expression::Operand(position)));
        let mut results = form.meaning.results.iter().filter(|&&(place, _)| place != Place::Pc);
        let update = match (results.next(), results.next()) {
            (None, _) => None,
            (Some(&(Place::Operand(position), value)), None) => Some((position, express(value)?)),
            _ => return None,
        };
        Some(ConditionalJump { form: id, condition: express(transfer.condition?)?, update })
    }

    pub fn has_update(&self) -> bool {
        self.update.is_some()
    }
}

/// What a jump is to do: its condition in each spelling, and any register that it is to write.
pub struct Wanted<'a> {
    spellings: SmallVec<[Expression; 4]>,
    update: Option<(Reg, &'a Expression)>,
}

impl<'a> Wanted<'a> {
    pub fn new(condition: &Expression, update: Option<(Reg, &'a Expression)>) -> Wanted<'a> {
        Wanted { spellings: condition.spellings(), update }
    }

    /// Each way in which a jump form does this.
    pub fn matches<'s>(&'s self, form: &'s Form, jump: &'s ConditionalJump) -> impl Iterator<Item = Bindings> + 's {
        let has_same_root = |spelling: &&Expression| match (&jump.condition, spelling) {
            (Apply(own, ..), Apply(wanted, ..)) => own == wanted,
            _ => false,
        };
        self.spellings.iter().filter(has_same_root).filter_map(move |condition| {
            let mut matcher = Matcher { form, bindings: SmallVec::from_elem(None, form.operands.len()) };
            let updates_alike = match (&jump.update, self.update) {
                (None, None) => true,
                (Some((position, own)), Some((reg, wanted))) => {
                    matcher.bind(*position, &Expression::Register(reg, Modifiers::default()))
                        && matcher.unify(own, wanted)
                }
                _ => false,
            };
            (updates_alike && matcher.unify(&jump.condition, condition)).then_some(matcher.bindings)
        })
    }
}

struct Matcher<'a> {
    form: &'a Form,
    bindings: Bindings,
}

impl Matcher<'_> {
    fn unify(&mut self, pattern: &Expression, subject: &Expression) -> bool {
        match (pattern, subject) {
            (Expression::Operand(position), _) => self.bind(*position, subject),
            (Apply(op, ty, from, patterns), Apply(own_op, own_ty, own_from, subjects))
                if (op, ty, from) == (own_op, own_ty, own_from) =>
            {
                let before = self.bindings.clone();
                if patterns.iter().zip(subjects).all(|(pattern, subject)| self.unify(pattern, subject)) {
                    return true;
                }
                self.bindings = before;
                let can_swap = op.commutes() && op.arity() == 2;
                can_swap && self.unify(&patterns[0], &subjects[1]) && self.unify(&patterns[1], &subjects[0])
            }
            // A mask may come from the number of its bit, and a constant from a narrower immediate.
            (Apply(..), &Number(bits)) if let Some(position) = pattern.first_operand() => {
                let mut guesses = [bits.trailing_zeros().into(), bits].into_iter();
                guesses.any(|guess| pattern.given(position, guess) == *subject && self.bind(position, &Number(guess)))
            }
            _ => pattern == subject,
        }
    }

    fn bind(&mut self, position: u8, subject: &Expression) -> bool {
        let suits = match (self.form.operand(position).kind, subject) {
            (OperandKind::Register(spec), Expression::Register(reg, modifiers)) => {
                reg.physical().file == spec.file && (spec.modifiers.is_some() || *modifiers == Modifiers::default())
            }
            (OperandKind::Immediate { bits }, Number(number)) => bits <= 32 && *number <= mask(bits),
            (OperandKind::Immediate { .. }, Expression::Address(_)) => true,
            (OperandKind::Number { limit }, Number(number)) => *number < limit.into(),
            _ => false,
        };
        suits && self.bindings[usize::from(position)].get_or_insert_with(|| subject.clone()) == subject
    }
}

/// Whether some jump could do the work of a comparison of words if its immediate were in a register, and none as it is.
pub fn fuses_only_in_register(context: &Context, comparison: FormId, immediate: Imm) -> bool {
    let (Some(op), word) = (context.forms.facts(comparison).binary, context.machine.model.word()) else { return false };
    let register = |number| Expression::Register(Register::new(File::General, number).into(), Modifiers::default());
    let can_fuse = |right: Expression| {
        let condition = normalised(op, Type::BOOL, word, vec![register(0), right]);
        [condition.clone(), condition.inverted()].iter().any(|condition| {
            let wanted = Wanted::new(condition, None);
            let mut jumps = context.conditional_jumps.iter();
            jumps.any(|jump| wanted.matches(context.machine.form(jump.form), jump).next().is_some())
        })
    };
    op.is_compare() && !can_fuse(Expression::immediate(immediate, word)) && can_fuse(register(1))
}

/// A bound number as machine IR has it.
pub fn as_immediate(kind: OperandKind, number: u128) -> Imm {
    match kind {
        OperandKind::Immediate { bits } => Imm::Int(signed(number, bits) as i32),
        _ => Imm::Int(number as i32),
    }
}
