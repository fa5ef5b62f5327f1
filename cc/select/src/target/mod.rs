//! What a machine can do, read from its meanings and indexed for the legaliser and the selector.

mod calls;
mod carry;
mod essentials;
mod further;
mod index;
pub(crate) mod meanings;
mod operands;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use zsim_cost::{Cost, CostModel};
use zsim_ir::{Callee, Function, Op, Scalar, Type, Value};
use zsim_isa::{Access, Convention, File, Form, FormId, Machine, OperandKind, Place, RegisterSpec};
use zsim_mir::{Role, Skeleton};

pub(crate) use calls::inputs;
pub(crate) use carry::Link;

pub struct Target<'m> {
    pub machine: &'m Machine,
    pub skeleton: Skeleton,
    pub(crate) costs: CostModel,
    /// Every meaning, as IR.
    pub(crate) graph: Function,
    /// For each form, the value in `graph` of each result.
    pub(crate) results: Vec<SmallVec<[(Place, Value); 2]>>,
    /// The forms that must be matched before legalising.
    pub(crate) compound: Vec<FormId>,
    /// Those forms, each with one of its results, by that result's `kin`.
    compound_by_kin: FxHashMap<Option<Op>, Vec<(FormId, usize)>>,
    pub(crate) crossing: Option<Crossing>,
    move_costs: [[Cost; File::ALL.len()]; File::ALL.len()],
    patterns: FxHashMap<Key, Vec<Pattern>>,
    natives: FxHashMap<Key, Native>,
    /// The lane comparisons that give masks, with the most lanes that each handles.
    masks: FxHashMap<(Op, Scalar), u16>,
    /// The widths from which one instruction extends the sign of a word.
    sign_extensions: SmallVec<[u32; 2]>,
    links: FxHashMap<Link, FormId>,
    /// The types of lane that vector registers hold.
    lanes: FxHashSet<Scalar>,
    /// The vectors that some instruction reads from one general register.
    packed: Vec<Type>,
    by_mnemonic: FxHashMap<&'m str, SmallVec<[FormId; 4]>>,
}

/// The forms that move a word into the low lane of a vector register, and back.
#[derive(Clone, Copy)]
pub(crate) struct Crossing {
    pub splat: FormId,
    pub extract: FormId,
}

/// An operation with the types of its result and its first operand, whatever their number of lanes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key(u64);

/// One result of a form, as something to look for in legal IR.
#[derive(Clone, Copy)]
pub(crate) struct Pattern {
    pub form: FormId,
    pub root: Value,
    /// The operand that receives it.
    pub written: usize,
    pub file: File,
    pub cost: Cost,
    /// Whether it is filed under the opposite comparison.
    pub inverted: bool,
}

/// An operation that one instruction does on any values in registers.
#[derive(Clone, Copy)]
pub(crate) struct Native {
    pub cost: Cost,
    /// The file of its first operand.
    pub reads: File,
    pub writes: File,
    lanes: u16,
}

pub(crate) fn register(form: &Form, position: usize) -> Option<RegisterSpec> {
    match form.operands[position].kind {
        OperandKind::Register(spec) => Some(spec),
        _ => None,
    }
}

impl Target<'_> {
    pub(crate) fn results_of(&self, form: FormId) -> &[(Place, Value)] {
        &self.results[usize::from(form.0)]
    }

    /// Visits each node under `root`, itself included, once.
    pub(crate) fn nodes(&self, root: Value) -> SmallVec<[Value; 8]> {
        let mut nodes = SmallVec::from_slice(&[root]);
        let mut next = 0;
        while let Some(&node) = nodes.get(next) {
            self.graph.kind(node).for_each_operand(|arg| {
                if !nodes.contains(arg) {
                    nodes.push(*arg);
                }
            });
            next += 1;
        }
        nodes
    }

    /// Whether every function has registers for all of a form's operands at once. Some give one up to their frame.
    pub(crate) fn has_room_for(&self, form: &Form) -> bool {
        let further = (0..self.machine.files.len() as u8).map(File::Further);
        [File::General, File::Index, File::Modify].into_iter().chain(further).all(|file| {
            let specs = (0..form.operands.len()).filter_map(|at| register(form, at)).filter(|spec| spec.file == file);
            specs.map(|spec| 1 + u32::from(spec.pair)).sum::<u32>()
                <= match file {
                    File::General => self.machine.count(file) - 1,
                    File::Index => self.skeleton.free_index_registers,
                    _ => self.machine.count(file),
                }
        })
    }

    pub(crate) fn has_compound_forms(&self) -> bool {
        !self.compound.is_empty()
    }

    /// The compound forms that may match a value of this `kin`, each with the result that would.
    pub(crate) fn compound_results(&self, kin: Option<Op>) -> impl Iterator<Item = (FormId, usize)> {
        let filed = |kin| self.compound_by_kin.get(&kin).into_iter().flatten().copied();
        filed(kin).chain(filed(None).filter(move |_| kin.is_some()))
    }

    /// The further files that a form names.
    pub(crate) fn further_files(&self, form: FormId) -> impl Iterator<Item = File> {
        let files = self.machine.form(form).operands.iter().filter_map(|operand| operand.kind.file());
        files.filter(|file| matches!(file, File::Further(_)))
    }

    pub(crate) fn word(&self) -> Type {
        self.machine.model.word()
    }

    /// The patterns that can start at an operation. Pointers count as integers.
    pub(crate) fn patterns(&self, op: Op, ty: Type, from: Type) -> &[Pattern] {
        let erase = |ty| self.machine.model.erase_pointers(ty);
        self.patterns.get(&Key::new(op, erase(ty), erase(from))).map_or(&[], Vec::as_slice)
    }

    /// `from` is the type of the first operand. A form also serves vectors with fewer lanes than its own.
    pub(crate) fn native(&self, op: Op, ty: Type, from: Type) -> Option<Native> {
        self.natives.get(&Key::new(op, ty, from)).copied().filter(|native| native.lanes >= ty.lanes.max(from.lanes))
    }

    /// The native form of an operation on words.
    pub(crate) fn on_words(&self, op: Op) -> Option<Native> {
        self.native(op, if op.is_compare() { Type::BOOL } else { self.word() }, self.word())
    }

    pub(crate) fn gives_mask(&self, comparison: Op, operands: Type) -> bool {
        self.masks.get(&(comparison, operands.lane)).is_some_and(|&lanes| lanes >= operands.lanes)
    }

    pub(crate) fn extends_sign(&self, bits: u32) -> bool {
        self.sign_extensions.contains(&bits)
    }

    pub(crate) fn link(&self, link: Link) -> Option<FormId> {
        self.links.get(&link).copied()
    }

    pub(crate) fn is_link(&self, form: FormId) -> bool {
        self.links.values().any(|&link| link == form)
    }

    /// Whether vector registers hold lanes of this type.
    pub(crate) fn has_lanes(&self, lane: Scalar) -> bool {
        self.lanes.contains(&lane)
    }

    /// Whether a vector is best loaded and stored as the word in which instructions take it.
    pub(crate) fn packs_in_word(&self, ty: Type) -> bool {
        self.packed.contains(&ty) && !self.has_lanes(ty.lane)
    }

    /// Whether a load or store exists.
    pub(crate) fn accesses(&self, is_load: bool, file: File, access: Access) -> bool {
        self.skeleton.find(Role::access(self.machine, is_load, file, access)).is_some()
    }

    /// The file in which a value of a legal type is passed, and in which ordinary operations want it.
    pub(crate) fn natural_file(&self, ty: Type) -> File {
        if ty == Type::BOOL { File::Predicate } else { Convention::file_for(self.machine, ty) }
    }

    /// A callee that names one form, where a mnemonic alone may name several.
    pub(crate) fn callee(&self, form: FormId) -> Callee {
        Callee::Instruction(format!("{}#{}", self.machine.form(form).mnemonic, form.0).into())
    }

    /// The forms that the name in a `Callee::Instruction` may mean.
    pub(crate) fn called(&self, name: &str) -> &[FormId] {
        let (mnemonic, number) =
            name.split_once('#').map_or((name, None), |(mnemonic, id)| (mnemonic, id.parse().ok()));
        let forms = self.by_mnemonic.get(mnemonic).map_or(&[][..], SmallVec::as_slice);
        forms.iter().find(|form| Some(form.0) == number).map_or(forms, std::slice::from_ref)
    }
}

impl Key {
    fn new(op: Op, ty: Type, from: Type) -> Key {
        let code = |ty: Type| {
            let lane = match ty.lane {
                Scalar::Int(bits) => u64::from(bits),
                Scalar::F32 => 256,
                Scalar::F64 => 257,
                Scalar::Ptr(_) => 258,
            };
            lane << 1 | u64::from(ty.is_vector())
        };
        Key((op as u64) << 32 | code(ty) << 16 | code(from))
    }
}
