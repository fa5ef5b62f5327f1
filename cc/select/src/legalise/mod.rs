//! Rewrites a function in terms of the operations that the machine has, in one walk.
//!
//! Each value becomes a list of *parts*:
//!
//! - An integer, or a float on a machine without vector registers, is its words, low first. The bits of the
//!   top word above the type's width are unspecified until something needs them (`extension.rs`).
//! - An `i1` is a *truth*: a comparison that is in no block, and is copied to each use (`truth.rs`).
//! - An integer in a further register has its words only once something needs them (`further.rs`).
//! - A vector is the registers that hold it, or else the parts of each lane (`vectors.rs`).
//!
//! An expansion is written with smaller operations, which fold or expand in turn, so the result is legal at once.
//! In legal IR:
//!
//! - A narrow integer is only the result of a load, which one extension follows, or a `trunc` of a word.
//! - An integer in a further register has that register's width. Only calls, phis, selects, loads and stores have one.
//! - An `i1` is a comparison, or `and` or `or` of an `i1` and the comparison just before. Its uses come before
//!   the next comparison or call, in its block. The carry is an extra `i1` operand of an instruction call.
//! - A `switch` is a jump table: its cases are the offsets of consecutive code pointers, and one of them matches.

mod arithmetic;
mod binds;
mod bitcast;
mod bits;
mod calls;
mod compare;
mod copies;
mod demands;
mod extension;
mod floats;
mod further;
mod memory;
mod multiply;
mod prices;
mod shifts;
mod support;
mod switch;
mod truth;
mod vectors;
mod walk;
mod words;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_cost::Cost;
use zsim_diag::Report;
use zsim_ir::{Block, Builder, Function, Kind, Leaf, Op, Scalar, Type, Value};

pub use support::declare_support;

use crate::further::{Held, Residence};
use crate::target::Target;
use crate::{Goal, Job};

type Parts = SmallVec<[Value; 4]>;

struct Legaliser<'a> {
    job: &'a Job<'a>,
    target: &'a Target<'a>,
    old: &'a Function,
    out: Builder<'a>,
    word: Type,
    word_bits: u32,
    /// Where the parts of each old value are in `parts`.
    spans: Vec<(u32, u32)>,
    parts: Vec<Value>,
    demands: demands::Demands,
    /// Extensions and truths that the current block has already made words of.
    extended: FxHashMap<(Value, u32, bool), Value>,
    /// How many top bits are alike in the results of some instructions, which analyses cannot see into.
    result_sign_bits: FxHashMap<Value, u32>,
    truths: truth::Truths,
    /// For an element of a static array: the address of a field from which it was found, and that field's offset.
    elements: FxHashMap<Value, (Value, i32)>,
    /// The words that each vector of narrow lanes was taken from.
    unpacked: FxHashMap<(Type, Parts), Parts>,
    further: further::Further,
    /// If prices are wanted: each old instruction in turn, or `None` for a terminator, with the first new value for it.
    starts: Option<Vec<(Option<Value>, u32)>>,
    /// The first thing that could not be compiled. The walk goes on, with undefined values.
    error: Option<Report>,
}

pub struct Legal {
    pub function: Function,
    /// The values that are in further registers.
    pub held: Held,
}

pub fn run(job: &Job, old: &Function) -> Result<Legal, Report> {
    let mut function = Function::new(&[], &[]);
    let mut legaliser = legaliser(job, old, &mut function);
    legaliser.walk();
    let (error, held) = (legaliser.error, legaliser.further.files);
    error.map_or(Ok(Legal { function, held }), Err)
}

/// What each instruction costs once it is legal.
pub fn prices(job: &Job, old: &Function) -> SecondaryMap<Value, Cost> {
    let mut function = Function::new(&[], &[]);
    let mut legaliser = Legaliser { starts: Some(Vec::new()), ..legaliser(job, old, &mut function) };
    legaliser.walk();
    let starts = legaliser.starts.unwrap_or_default();
    prices::add_up(job, old, function, &starts)
}

fn legaliser<'a>(job: &'a Job, old: &'a Function, function: &'a mut Function) -> Legaliser<'a> {
    let model = job.module.model;
    function.values.reserve(old.values.len() + old.values.len() / 4);
    (function.slots, function.labels) = (old.slots.clone(), old.labels.clone());
    (function.loc, function.scope) = (old.loc, old.scope);
    Legaliser {
        job,
        target: job.target,
        old,
        out: Builder::new(function, model),
        word: model.word(),
        word_bits: model.word_bits,
        spans: vec![(0, 0); old.values.len()],
        parts: Vec::with_capacity(old.values.len()),
        demands: demands::Demands::default(),
        extended: FxHashMap::default(),
        result_sign_bits: FxHashMap::default(),
        truths: truth::Truths::default(),
        elements: FxHashMap::default(),
        unpacked: FxHashMap::default(),
        further: further::Further::new(Residence::new(job, old)),
        starts: None,
        error: None,
    }
}

impl Legaliser<'_> {
    fn optimises(&self) -> bool {
        self.job.goal != Goal::Debug
    }

    fn fail(&mut self, message: &str) {
        if self.error.is_none() {
            let loc = if self.out.loc.is_known() { self.out.loc } else { self.old.loc };
            self.error = Some(self.job.error(loc, message));
        }
    }

    fn ty(&self, value: Value) -> Type {
        self.out.function.ty(value)
    }

    fn add_block(&mut self) -> Block {
        self.out.function.add_block()
    }

    /// The operation of a new value, and its operands.
    fn applied(&self, value: Value) -> Option<(Op, [Value; 3])> {
        match *self.out.function.kind(value) {
            Kind::Op(op, args, _) => Some((op, args)),
            _ => None,
        }
    }

    fn words_in(&self, bits: u32) -> usize {
        bits.div_ceil(self.word_bits) as usize
    }

    /// Whether a scalar is held in words.
    fn is_in_words(&self, ty: Type) -> bool {
        ty.is_int() || (ty.is_float() && !self.target.has_lanes(ty.lane))
    }

    /// The type of the registers that hold a value, and their number.
    fn layout(&self, ty: Type) -> (Type, usize) {
        if let Some(piece) = self.piece(ty) {
            (piece, usize::from(ty.lanes / piece.lanes))
        } else if self.is_in_words(ty.lane_type()) {
            (self.word, self.words_in(ty.lane_bits()) * usize::from(ty.lanes))
        } else {
            (ty.lane_type(), ty.lanes.into())
        }
    }

    fn define(&mut self, value: Value, parts: &[Value]) {
        self.spans[value.as_u32() as usize] = (self.parts.len() as u32, parts.len() as u32);
        self.parts.extend_from_slice(parts);
    }

    /// The parts of an old value. This writes no instructions, unless the value is in a further register.
    fn get(&mut self, value: Value) -> Parts {
        let (start, length) = self.spans[value.as_u32() as usize];
        if length > 0 {
            return Parts::from_slice(&self.parts[start as usize..][..length as usize]);
        }
        let ty = self.old.ty(value);
        let parts = match self.old.as_leaf(value) {
            Some(Leaf::Constant(bits)) => self.constant_of(ty, bits.get()),
            Some(leaf @ (Leaf::Symbol(..) | Leaf::Slot(_) | Leaf::Label(_))) => one(self.out.function.leaf(leaf, ty)),
            _ => self.words_on_demand(value).unwrap_or_else(|| self.undefined(ty)),
        };
        self.define(value, &parts);
        parts
    }

    /// The one part of a pointer or a truth, or the low word of an integer.
    fn get_one(&mut self, value: Value) -> Value {
        self.get(value)[0]
    }

    fn undefined(&mut self, ty: Type) -> Parts {
        if ty.lane == Scalar::Int(1) {
            return self.constant_of(ty, 0);
        }
        let (part, count) = self.layout(ty);
        Parts::from_elem(self.out.function.leaf(Leaf::Undefined, part), count)
    }

    /// A constant with these bits in every lane.
    fn constant_of(&mut self, ty: Type, bits: u128) -> Parts {
        let (part, count) = self.layout(ty);
        if ty.lane == Scalar::Int(1) {
            Parts::from_elem(self.out.function.constant(Type::BOOL, bits), count)
        } else if part == self.word {
            self.integer_constant(ty.lane_bits(), bits).into_iter().cycle().take(count).collect()
        } else {
            Parts::from_elem(self.out.function.constant(part, bits), count)
        }
    }

    /// Parts as phis, calls and returns carry them: a truth becomes 0 or 1.
    fn in_registers(&mut self, value: Value) -> Parts {
        let parts = self.get(value);
        if self.old.ty(value).lane != Scalar::Int(1) {
            return parts;
        }
        parts.into_iter().map(|truth| self.truth_as_word(truth)).collect()
    }

    /// The parts of a value that arrives in registers.
    fn received(&mut self, ty: Type, registers: &[Value]) -> Parts {
        if ty.lane != Scalar::Int(1) {
            return Parts::from_slice(registers);
        }
        registers.iter().map(|&word| self.low_bit(word)).collect()
    }

    /// Any operation on scalars. `from` is the type of the first operand.
    fn scalar(&mut self, op: Op, ty: Type, from: Type, args: [&[Value]; 3]) -> Parts {
        let [first, second, third] = args;
        match op {
            Op::Select => self.choose(first[0], second, third),
            Op::Bitcast => self.bitcast(from, ty, first),
            _ if from.is_float() || ty.is_float() => self.float(op, ty, from, first, second),
            _ if from.is_pointer() => one(self.compare_pointers(op, first[0], second[0])),
            _ if from == Type::BOOL => self.on_truths(op, ty, args),
            Op::Trunc if ty == Type::BOOL => one(self.low_bit(first[0])),
            _ => self.integer(op, ty.lane_bits(), from.lane_bits(), args),
        }
    }
}

fn one(value: Value) -> Parts {
    Parts::from_slice(&[value])
}
