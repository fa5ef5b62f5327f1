//! Values that are held in further registers, and their crossings to and from words.
//!
//! A held value has no words until something asks for them. They then last to the end of the block, so that a sum which
//! a loop keeps in an accumulator leaves it only after the loop.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use zsim_ir::{Block, Kind, Leaf, Op, Type, Value};
use zsim_isa::File;
use zsim_mir::{Passage, Portion, Shortcut, Step, StepOperand};

use super::{Legaliser, Parts, one};
use crate::further::{Held, Residence, source, unconverted};

#[derive(Default)]
pub(super) struct Further {
    residence: Residence,
    /// The file of each new value that is in a further register.
    pub files: Held,
    /// That new value, for each old one that is held.
    registers: FxHashMap<Value, Value>,
    /// The old values that get their words on demand: held ones, and their changes of width.
    deferred: FxHashSet<Value>,
    /// Those that have got them in the current block.
    given_words: Vec<Value>,
    /// The register in which an old block has sent an old value to a phi.
    sent: FxHashMap<(Block, Value, File), Value>,
    /// The old block that is the only way into the current one, if there is one.
    only_predecessor: Option<Block>,
}

impl Further {
    pub fn new(residence: Residence) -> Further {
        Further { residence, ..Further::default() }
    }

    pub fn file_of_old(&self, value: Value) -> Option<File> {
        self.residence.held.get(&value).copied()
    }

    /// Whether some bits of an old value may not be those that the source would give it.
    pub fn is_altered(&self, value: Value) -> bool {
        self.residence.altered.contains(&value)
    }

    /// Whether asking for an old value's words may write instructions.
    pub fn is_deferred(&self, value: Value) -> bool {
        self.deferred.contains(&value)
    }
}

/// The new values that hold each portion of a value on its way through a passage.
type Portions = SmallVec<[(Portion, Value); 4]>;

fn holder(portions: &Portions, wanted: Portion) -> Option<Value> {
    portions.iter().find(|(portion, _)| *portion == wanted).map(|&(_, value)| value)
}

impl Legaliser<'_> {
    /// Starts an old block that has these predecessors.
    pub(super) fn start_block_for_held(&mut self, predecessors: &[Block]) {
        self.further.only_predecessor = if let [only] = *predecessors { Some(only) } else { None };
        for value in self.further.given_words.drain(..) {
            self.spans[value.as_u32() as usize] = (0, 0);
        }
    }

    /// Legalises an instruction if it works on held values alone, and returns whether it has.
    pub(super) fn legalise_as_held(&mut self, value: Value) -> bool {
        let old = self.old;
        if self.further.residence.held.is_empty() && self.further.registers.is_empty() {
            return false;
        }
        if unconverted(old, value).is_some_and(|operand| self.further.deferred.contains(&operand)) {
            self.further.deferred.insert(value);
            return true;
        }
        let (register, file) = match (old.kind(value), self.further.file_of_old(value)) {
            (&Kind::Load { address, access }, Some(file)) => {
                let address = self.get_one(address);
                (self.out.load(self.target.held_type(file), address, access), file)
            }
            (&Kind::Op(Op::Select, [condition, then, otherwise], _), Some(file)) => {
                let (then, otherwise) = (self.in_file(then, file), self.in_file(otherwise, file));
                let truth = self.get_one(condition);
                (self.choose(truth, &[then], &[otherwise])[0], file)
            }
            (&Kind::Store { address, access, .. }, _) if let Some(register) = self.stored_register(value) => {
                let address = self.get_one(address);
                self.out.store(address, register, access);
                return true;
            }
            _ => return false,
        };
        self.further.files.insert(register, file);
        self.define_result(value, &[register]);
        true
    }

    fn stored_register(&self, store: Value) -> Option<Value> {
        self.target.machine.files().find_map(|file| {
            let source = self.target.can_hold_in(file).then(|| self.target.stored_source(self.old, store, file))??;
            self.further.registers.get(&source).copied().filter(|register| self.further.files[register] == file)
        })
    }

    /// Gives an instruction its parts. If the first is a further register, that holds the whole value.
    pub(super) fn define_result(&mut self, value: Value, parts: &[Value]) {
        let is_held = |part: &Value| !self.old.ty(value).is_void() && self.further.files.contains_key(part);
        let Some(register) = parts.first().copied().filter(is_held) else { return self.define(value, parts) };
        self.further.registers.insert(value, register);
        if self.further.residence.leaves_at_once.contains(&value) {
            let parts = self.leave_file(register, self.old.ty(value));
            self.define(value, &parts);
        } else {
            self.further.deferred.insert(value);
        }
    }

    /// The further register that has an old value's bits, or as many of them as it has room for, and their number.
    pub(super) fn held_bits(&self, value: Value) -> Option<(Value, u32)> {
        if self.further.registers.is_empty() || !self.old.ty(value).is_int() {
            return None;
        }
        let (mut origin, mut bits) = (value, self.old.ty(value).lane_bits());
        while let Some(operand) = unconverted(self.old, origin) {
            (origin, bits) = (operand, bits.min(self.old.ty(operand).lane_bits()));
        }
        let register = *self.further.registers.get(&origin)?;
        Some((register, bits.min(self.target.machine.bits(self.further.files[&register]))))
    }

    /// Writes the instructions that give a deferred value its words.
    pub(super) fn words_on_demand(&mut self, value: Value) -> Option<Parts> {
        if !self.further.deferred.contains(&value) {
            return None;
        }
        self.further.given_words.push(value);
        Some(match (self.further.registers.get(&value), self.old.kind(value)) {
            (Some(&register), _) => self.leave_file(register, self.old.ty(value)),
            (None, &Kind::Op(op, args, _)) => self.operation(value, op, args),
            _ => unreachable!("only a change of width is deferred without a register"),
        })
    }

    /// An old value in a register of a further file. If the value is the narrower, the bits above it are unspecified.
    pub(super) fn in_file(&mut self, value: Value, file: File) -> Value {
        let width = self.target.machine.bits(file);
        if let Some(&register) = self.further.registers.get(&source(self.old, value, width))
            && self.further.files[&register] == file
        {
            return register;
        }
        let (ty, parts) = (self.old.ty(value), self.get(value));
        let (bits, words) = (self.out.model.total_bits(ty), self.bits_of(ty, &parts));
        let words = self.resize(&words, bits, bits.min(width), false);
        let register = match self.target.skeleton.passage(file) {
            Some(passage) => self.enter_file(file, passage, words),
            None => {
                let (slot, access) = self.scratch();
                self.store(Type::int(bits.min(width)), slot, &words, access);
                self.out.load(self.target.held_type(file), slot, access)
            }
        };
        self.further.files.insert(register, file);
        register
    }

    /// The argument of a held phi, at the end of the old block `from`.
    ///
    /// The test before a loop sends a sum's first value past the loop, and the next block sends it in. One entry serves both.
    pub(super) fn sent_in_file(&mut self, from: Block, value: Value, file: File) -> Value {
        let earlier = self.further.only_predecessor.and_then(|only| self.further.sent.remove(&(only, value, file)));
        let register = earlier.unwrap_or_else(|| self.in_file(value, file));
        self.further.sent.insert((from, value, file), register);
        register
    }

    fn enter_file(&mut self, file: File, passage: &Passage, mut words: Parts) -> Value {
        let zero = self.number(0);
        for word in words.iter_mut().filter(|word| self.out.function.as_leaf(**word) == Some(Leaf::Undefined)) {
            *word = zero;
        }
        let shortcuts = [
            (Shortcut::Zero, words.iter().all(|&word| word == zero)),
            (Shortcut::SignedWord, self.significant(&words, true).len() == 1),
            (Shortcut::UnsignedWord, self.significant(&words, false).len() == 1),
        ];
        let possible = shortcuts.into_iter().filter_map(|(kind, applies)| passage.shortcut(kind).filter(|_| applies));
        let steps = possible.min_by_key(|steps| steps.len()).unwrap_or(&passage.entry);

        words.resize(self.words_in(self.target.machine.bits(file)), zero);
        let mut portions = Portions::new();
        for (index, field) in (0..).zip(&passage.fields) {
            portions.push((Portion::Field(index), self.field(&words, field.offset, field.bits)[0]));
        }
        self.take_steps(file, steps, &mut portions);
        holder(&portions, Portion::Whole).expect("an entry ends with the whole value")
    }

    /// The parts of a value of type `ty` that a further register holds.
    fn leave_file(&mut self, register: Value, ty: Type) -> Parts {
        let file = self.further.files[&register];
        let width = self.target.machine.bits(file);
        let words = match self.target.skeleton.passage(file) {
            Some(passage) => {
                let mut portions = Portions::from_slice(&[(Portion::Whole, register)]);
                self.take_steps(file, &passage.exit, &mut portions);
                self.join_fields(passage, &portions, width)
            }
            None => {
                let (slot, access) = self.scratch();
                self.out.store(slot, register, access);
                self.load(Type::int(width), slot, access, Some(true))
            }
        };
        let words = self.resize(&words, width, self.out.model.total_bits(ty), true);
        self.with_bits(ty, &words)
    }

    /// Puts the fields of a register of `width` bits together, as words.
    fn join_fields(&mut self, passage: &Passage, portions: &Portions, width: u32) -> Parts {
        let mut words = self.integer_constant(width, 0);
        let mut covered = 0;
        for (index, field) in (0..).zip(&passage.fields) {
            let word = holder(portions, Portion::Field(index)).expect("an exit gives every field");
            // The bits that an earlier field has are dropped. Those above the top field may be anything.
            let word = self.by(Op::LShr, word, covered - field.offset);
            let end = field.offset + field.bits;
            let bits = if end == width { self.word_bits } else { end - covered };
            let widened = self.resize(&one(word), bits, width, false);
            let placed = self.shift_by(Op::Shl, &widened, width, covered);
            words = self.each_word(Op::Or, &words, &placed);
            covered = end;
        }
        words
    }

    /// Calls the instruction of each step, and adds what it writes to `portions`.
    fn take_steps(&mut self, file: File, steps: &[Step], portions: &mut Portions) {
        let held = self.target.held_type(file);
        let type_of = |portion: Portion| if matches!(portion, Portion::Field(_)) { self.word } else { held };
        let results: Vec<SmallVec<[Type; 2]>> =
            steps.iter().map(|step| step.written().map(type_of).collect()).collect();
        for (step, types) in steps.iter().zip(results) {
            let mut args = Parts::new();
            for operand in &step.operands {
                args.extend(match *operand {
                    StepOperand::Number(number) => Some(self.number(number)),
                    StepOperand::Register { reads, .. } => reads.map(|portion| {
                        holder(portions, portion).unwrap_or_else(|| self.out.function.leaf(Leaf::Undefined, held))
                    }),
                });
            }
            let form = self.with_immediates(step.form, &args);
            portions.extend(step.written().zip(self.out.call(self.target.callee(form), &args, &types)));
        }
    }
}
