//! Decides which values stay in the registers of a further file, such as accumulators.
//!
//! The result of an instruction that writes such a register is *held* there. A register holds a value's low bits: all
//! of them if it is wide enough, and otherwise the value is their sign extension. A *join*, which is a phi or a select,
//! can be held too, and so a sum stays in its accumulator round a loop. Every other use needs the value in words.
//!
//! Moving between the two is a *crossing*. `uses` lists and prices the crossings, `joins` chooses the joins to hold, and
//! `webs` tells `fuse` which of its matches still pay once crossings and spills are counted. The legaliser writes
//! whatever crossings turn out to be needed, so a poor choice here costs only time.

mod joins;
mod uses;
mod webs;

use rustc_hash::{FxHashMap, FxHashSet};
use zsim_ir::{Function, Kind, Op, Type, Value};
use zsim_isa::File;

use self::uses::Survey;
pub use self::webs::profitable_calls;
use crate::Job;

/// The file of each value that is held.
pub type Held = FxHashMap<Value, File>;

#[derive(Default)]
pub struct Residence {
    pub held: Held,
    /// The held values that are best put in words where they are defined, and not in each block that needs them so.
    pub leaves_at_once: FxHashSet<Value>,
    /// The values whose unread bits may differ from the source's, because a register was too narrow for them.
    pub altered: FxHashSet<Value>,
}

impl Residence {
    pub fn new(job: &Job, function: &Function) -> Residence {
        let Some(survey) = Survey::new(job, function) else { return Residence::default() };
        let held = joins::choose(&survey);
        let leaves = survey.leaves(&survey.uses, &held);
        let at_once = leaves.iter().filter(|(value, leave)| leave.frequency >= survey.frequency_of(**value));
        Residence { leaves_at_once: at_once.map(|(&value, _)| value).collect(), altered: altered(&survey, &held), held }
    }
}

/// The operand of a change of width, or of a change of nothing.
pub fn unconverted(function: &Function, value: Value) -> Option<Value> {
    let Kind::Op(Op::Trunc | Op::SExt | Op::ZExt | Op::Bitcast, [operand, ..], _) = *function.kind(value) else {
        return None;
    };
    (is_number(function.ty(value)) && is_number(function.ty(operand))).then_some(operand)
}

/// The earliest value that has the same bits as this one, as far as a register of `bits` can tell.
pub fn source(function: &Function, mut value: Value, bits: u32) -> Value {
    let wanted = function.ty(value);
    while let Some(operand) = unconverted(function, value)
        && function.ty(operand).lane_bits() >= wanted.lane_bits().min(bits)
    {
        value = operand;
    }
    value
}

/// Whether a type is an integer, and not a truth.
pub fn is_number(ty: Type) -> bool {
    ty.is_int() && ty != Type::BOOL
}

/// Follows the values that are wider than their registers forwards, for as long as some of their bits are unread.
fn altered(survey: &Survey, held: &Held) -> FxHashSet<Value> {
    let function = survey.function;
    let is_cut = |value: Value| {
        let register = held.get(&survey.origin(value)).map(|&file| survey.target.machine.bits(file));
        register.is_some_and(|bits| function.ty(value).is_int() && function.ty(value).lane_bits() > bits)
    };
    let mut pending: Vec<Value> = survey.values().filter(|&value| is_cut(value)).collect();
    if pending.is_empty() {
        return FxHashSet::default();
    }
    let mut users = FxHashMap::<Value, Vec<Value>>::default();
    for value in survey.values() {
        function.kind(value).for_each_operand(|&operand| users.entry(operand).or_default().push(value));
    }
    let mut altered = FxHashSet::default();
    while let Some(value) = pending.pop() {
        let is_computed = matches!(function.kind(value), Kind::Op(..) | Kind::Phi(_)) && function.ty(value).is_int();
        if is_computed && !survey.is_wholly_read(value) && altered.insert(value) {
            pending.extend(users.get(&value).into_iter().flatten());
        }
    }
    altered
}
