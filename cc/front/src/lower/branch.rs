//! Conditions, as branches and as the values that they choose between.

use zsim_ir::{Block, Hint, Kind, Op, Terminator, Type, Value};

use super::function::Emitter;
use super::place::Operand;
use crate::tree::{ExprId, ExprKind, Intrinsic};
use crate::types::Ty;

impl Emitter<'_, '_> {
    /// Goes to one block or the other, by a truth value.
    pub fn branch(&mut self, truth: ExprId, then: Block, otherwise: Block) {
        self.branch_expecting(truth, [then, otherwise], None);
    }

    fn branch_expecting(&mut self, truth: ExprId, targets @ [then, otherwise]: [Block; 2], expected: Option<bool>) {
        let expr = &self.unit.exprs[truth];
        match expr.kind {
            ExprKind::Constant(bits) => self.end_block(Terminator::Jump(targets[usize::from(bits.get() == 0)])),
            ExprKind::Retype(inner) => self.branch_expecting(inner, targets, expected),
            ExprKind::Unary(Op::Not, inner, _) => {
                self.branch_expecting(inner, [otherwise, then], expected.map(|holds| !holds))
            }
            ExprKind::Intrinsic(Intrinsic::Expect(likely), ref operands) => {
                self.branch_expecting(operands[0], targets, Some(likely))
            }
            ExprKind::Logical { is_and, .. } => self.short_circuit(truth, is_and, targets, expected),
            ExprKind::Comma(..) => {
                let last = self.comma(truth);
                self.branch_expecting(last, targets, expected);
            }
            _ => {
                let condition = self.scalar(truth);
                let hint = expected.map_or(Hint::None, |holds| if holds { Hint::Likely } else { Hint::Unlikely });
                self.locate(expr.span);
                self.end_block(if then == otherwise {
                    Terminator::Jump(then)
                } else {
                    Terminator::Branch { condition, targets, hint }
                });
            }
        }
    }

    fn short_circuit(&mut self, last: ExprId, is_and: bool, targets: [Block; 2], expected: Option<bool>) {
        let mut pending = None;
        for node in self.chain(last) {
            let ExprKind::Logical { left, right, .. } = self.unit.exprs[node].kind else { continue };
            let (next, mut own) = (self.build.function.add_block(), targets);
            own[usize::from(!is_and)] = next;
            // Only a likely `&&` or an unlikely `||` says something of every operand.
            self.branch_expecting(
                pending.replace(right).unwrap_or(left),
                own,
                expected.filter(|&holds| holds == is_and),
            );
            self.build.block = next;
        }
        self.branch_expecting(pending.unwrap_or(last), targets, expected);
    }

    /// Runs `arm` on each side of a branch, and joins the values that it gives, if any.
    fn diamond(&mut self, truth: ExprId, mut arm: impl FnMut(&mut Self, usize) -> Option<Value>) -> Option<Value> {
        let [then, otherwise, join] = [(); 3].map(|()| self.build.function.add_block());
        self.branch(truth, then, otherwise);
        let mut entries = Vec::new();
        for (index, block) in [then, otherwise].into_iter().enumerate() {
            self.build.block = block;
            let value = arm(self, index);
            entries.extend(value.map(|value| (self.build.block, value)));
            self.end_block(Terminator::Jump(join));
        }
        self.build.block = join;
        let ty = self.build.function.ty(entries.first()?.1);
        Some(self.build.push(Kind::Phi(entries), ty))
    }

    /// 1 or 0, as an integer of this type.
    pub fn truth_value(&mut self, truth: ExprId, ty: Type) -> Value {
        self.diamond(truth, |this, index| Some(this.build.int(ty, (index == 0).into())))
            .expect("both arms give a value")
    }

    /// `?:`. Without a type, the value is not wanted.
    pub fn conditional(&mut self, truth: ExprId, arms: [ExprId; 2], ty: Option<Ty>) -> Operand {
        let ty = ty.filter(|&ty| !self.types.is_void(ty));
        let place = ty.filter(|&ty| self.types.is_aggregate(ty)).map(|ty| self.temporary(ty));
        let value = self.diamond(truth, |this, index| {
            match (ty, place) {
                (_, Some(place)) => this.store_new(place, arms[index]),
                (Some(_), _) => return Some(this.scalar(arms[index])),
                (None, _) => this.effect(arms[index]),
            }
            None
        });
        value.map(Operand::Scalar).or(place.map(Operand::Memory)).unwrap_or(Operand::None)
    }
}
