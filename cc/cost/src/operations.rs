//! What each IR operation will take once the legaliser has rewritten it in terms of the machine's.

use rustc_hash::FxHashMap;
use zsim_isa::{File, Form, Machine, Meaning, NodeId, Op, OperandKind, Place, Scalar, Term, Type};

use crate::{CYCLE, CostModel, Estimate};

/// About how many instructions count or reverse the bits of a word, on a machine that has none for it.
const BIT_TRICK_SIZE: u32 = 6;

/// An operation, with the lanes of its result and of its first operand, and whether it is on vectors.
type Signature = (Op, Scalar, Scalar, bool);

fn signature(op: Op, ty: Type, from: Type) -> Signature {
    (op, ty.lane, from.lane, ty.is_vector() || from.is_vector())
}

/// The quickest instruction for each operation that one instruction does on any values in registers.
pub(crate) struct NativeOperations(FxHashMap<Signature, Estimate>);

impl NativeOperations {
    pub fn new(machine: &Machine) -> NativeOperations {
        let mut natives = FxHashMap::default();
        for form in &machine.forms {
            let Some(meaning) = form.computation().filter(|_| !uses_address_registers(form)) else { continue };
            for &(_, result) in &meaning.results {
                let Some(signature) = plain_operation(machine, form, meaning, result) else { continue };
                let estimate = Estimate::of_form(form);
                let best: &mut Estimate = natives.entry(signature).or_insert(estimate);
                if estimate.cost() < best.cost() {
                    *best = estimate;
                }
            }
        }
        NativeOperations(natives)
    }

    fn get(&self, op: Op, ty: Type, from: Type) -> Option<Estimate> {
        self.0.get(&signature(op, ty, from)).copied()
    }
}

/// Address registers are too few, and may be too narrow, for ordinary arithmetic.
fn uses_address_registers(form: &Form) -> bool {
    form.operands.iter().any(|operand| {
        matches!(operand.kind, OperandKind::Register(spec) if matches!(spec.file, File::Index | File::Modify | File::Link))
    })
}

/// The operation that a result is, if it applies just that to register operands of types that the legaliser keeps.
fn plain_operation(machine: &Machine, form: &Form, meaning: &Meaning, result: NodeId) -> Option<Signature> {
    let node = meaning.node(result);
    let Term::Apply(op, arguments) = node.term else { return None };
    let is_register = |&argument: &NodeId| match meaning.place_read_by(argument) {
        Some(Place::Operand(position)) => matches!(form.operands[usize::from(position)].kind, OperandKind::Register(_)),
        _ => false,
    };
    let is_legal = |ty: Type| !ty.is_int() || ty == Type::BOOL || ty == machine.model.word();
    let from = meaning.node(arguments[0]).ty;
    let is_plain = arguments[..op.arity()].iter().all(is_register) && is_legal(node.ty) && is_legal(from);
    is_plain.then(|| signature(op, node.ty, from))
}

impl CostModel {
    /// The machine's instruction for an operation, if it has one. `from` is the type of the first operand.
    pub fn native(&self, op: Op, ty: Type, from: Type) -> Option<Estimate> {
        self.natives.get(op, ty, from)
    }

    /// The machine's instruction for an operation on words, if it has one.
    pub fn on_words(&self, op: Op) -> Option<Estimate> {
        let word = self.model.word();
        self.native(op, if op.is_compare() { Type::BOOL } else { word }, word)
    }

    /// How many registers a value takes.
    pub fn registers(&self, ty: Type) -> u32 {
        match self.vector_bits {
            _ if ty.is_void() => 0,
            Some(bits) if ty.is_float() || ty.is_vector() => self.model.total_bits(ty).div_ceil(bits),
            _ => self.model.bits(ty).div_ceil(self.model.word_bits) * u32::from(ty.lanes),
        }
    }

    /// An operation that gives `ty`, and whose first operand is a `from`.
    pub fn operation(&self, op: Op, ty: Type, from: Type) -> Estimate {
        let registers = self.registers(ty).max(self.registers(from));
        if let Some(native) = self.native(op, ty, from) {
            return if ty.is_vector() { native.times(registers) } else { native };
        }
        match op {
            Op::Trunc => Estimate::FREE,
            Op::ZExt | Op::SExt => {
                let mask = self.on_words(Op::And).unwrap_or(Estimate::simple(1));
                mask.among(if from == Type::BOOL { 2 } else { 1 })
            }
            Op::Select => self.select(registers),
            Op::Bitcast | Op::FNeg | Op::FAbs | Op::Splat | Op::Extract | Op::Insert => Estimate::simple(registers),
            _ if ty.is_vector() => self.operation(op, ty.lane_type(), from.lane_type()).times(ty.lanes.into()),
            _ if ty.is_float() || from.is_float() => self.float_operation(op, ty, from),
            _ => self.integer_operation(op, registers),
        }
    }

    /// A multiplication by a constant, which needs no routine since it can be shifts and additions.
    pub(crate) fn constant_multiplication(&self, ty: Type) -> Estimate {
        match self.on_words(Op::Mul) {
            Some(_) => self.operation(Op::Mul, ty, ty),
            None => Estimate::simple(self.registers(ty).pow(2)),
        }
    }

    /// Guarded moves, or a branch around plain ones.
    fn select(&self, registers: u32) -> Estimate {
        if self.has_predication {
            return Estimate::simple(registers);
        }
        let cycles = self.branch() / CYCLE + registers - 1;
        Estimate { instructions: registers, occupancy: cycles, latency: cycles }
    }

    /// A float operation that has no instruction of its own may still have a close relative.
    fn float_operation(&self, op: Op, ty: Type, from: Type) -> Estimate {
        let word = self.model.word();
        let widened = |ty: Type| if ty.is_int() && self.registers(ty) == 1 && !op.is_compare() { word } else { ty };
        let relative = match op {
            Op::FAdd => Some(Op::FSub),
            Op::FSub => Some(Op::FAdd),
            _ => op.swapped(),
        };
        let mut candidates = [Some(op), relative, op.inverted()].into_iter().flatten();
        candidates.find_map(|op| self.native(op, widened(ty), widened(from))).unwrap_or(self.support_routine())
    }

    /// An operation on integers or pointers of so many words.
    fn integer_operation(&self, op: Op, words: u32) -> Estimate {
        let on_word = self.on_words(op);
        match (op, on_word) {
            (_, Some(division)) if op.divides() && words == 1 => division,
            _ if op.divides() => self.support_routine(),
            (Op::Mul | Op::SMulHigh | Op::UMulHigh, None) => self.support_routine(),
            // Each word of the result depends on several words of the operands.
            (Op::Mul | Op::Shl | Op::LShr | Op::AShr | Op::Rotl, _) => {
                on_word.unwrap_or(Estimate::simple(1)).among(words * words)
            }
            (Op::Clz | Op::Ctz | Op::Popcount | Op::Bswap, _) => Estimate::simple(BIT_TRICK_SIZE * words),
            _ => on_word.unwrap_or(Estimate::simple(1)).among(words),
        }
    }
}
