//! The walk over blocks: parameters, phis, instructions and terminators.

use smallvec::SmallVec;
use zsim_ir::analysis::Cfg;
use zsim_ir::debug::Loc;
use zsim_ir::{Block, Function, Inst, Kind, Leaf, Op, Param, Scalar, Terminator, Type, Value};

use super::{Legaliser, Parts, one};

/// An entry of an old phi.
#[derive(Clone, Copy)]
struct PhiArgument {
    from: Block,
    to: Block,
    phi: Value,
    value: Value,
}

/// The phis being built. Until the walk ends, each is a stand-in that shows what is known of its bits.
#[derive(Default)]
struct Phis {
    /// For each old phi, where its parts start in `parts`.
    starts: cranelift_entity::SecondaryMap<Value, u32>,
    parts: Vec<(Value, Vec<(Block, Value)>)>,
}

impl Legaliser<'_> {
    pub(super) fn walk(&mut self) {
        let old = self.old;
        let cfg = Cfg::new(old);
        self.survey(&cfg);
        while self.out.function.blocks.len() < old.blocks.len() {
            self.add_block();
        }
        let mut phis = Phis::default();
        let mut entries = Vec::new();
        for &block in cfg.reverse_postorder() {
            self.out.function.blocks[block].body.reserve(old.blocks[block].body.len());
            for &phi in old.phis(block) {
                let Kind::Phi(list) = old.kind(phi) else { continue };
                entries.extend(list.iter().map(|&(from, value)| PhiArgument { from, to: block, phi, value }));
                self.out.block = block;
                self.start_phi(phi, &mut phis);
            }
        }
        entries.sort_by_key(|entry| (entry.from, entry.to));
        for &block in cfg.reverse_postorder() {
            self.enter(block);
            self.extended.clear();
            self.start_block_for_held(cfg.predecessors(block));
            if block == Function::ENTRY {
                self.signature();
            }
            let first_new = self.out.function.blocks.len();
            for &value in &old.blocks[block].body {
                self.note_start(Some(value));
                self.instruction(value, &phis);
            }
            self.note_start(None);
            // The block may have become several, of which the first and the last run as often as it did.
            for part in [block, self.out.block] {
                self.out.function.blocks[part].runs = old.blocks[block].runs;
            }
            let start = entries.partition_point(|entry| entry.from < block);
            let outgoing = &entries[start..start + entries[start..].partition_point(|entry| entry.from == block)];
            self.leave(block, first_new, outgoing, &mut phis);
        }
        for (phi, entries) in phis.parts {
            self.out.function.values[phi].kind = Kind::Phi(entries);
        }
    }

    fn note_start(&mut self, value: Option<Value>) {
        if let Some(starts) = &mut self.starts {
            starts.push((value, self.out.function.values.len() as u32));
        }
    }

    fn signature(&mut self) {
        let old = self.old;
        self.out.loc = old.loc;
        let mut received = Vec::with_capacity(old.params.len());
        for param in &old.params {
            let (ty, count) = self.layout(param.ty);
            let first = self.out.function.params.len();
            self.out.function.params.extend(std::iter::repeat_n(Param { ty, ..*param }, count));
            let registers: Parts = (first..first + count).map(|index| self.out.function.param(index)).collect();
            received.push(self.received(param.ty, &registers));
        }
        if !received.is_empty() {
            for (value, inst) in &old.values {
                if let Kind::Leaf(Leaf::Param(index)) = inst.kind
                    && let Some(parts) = received.get(index as usize)
                {
                    self.define(value, parts);
                }
            }
        }
        self.out.function.results = self.register_types(&old.results);
    }

    fn start_phi(&mut self, phi: Value, phis: &mut Phis) {
        let Inst { ty, loc, .. } = self.old.values[phi];
        let (part, count) = self.layout(ty);
        phis.starts[phi] = phis.parts.len() as u32;
        self.out.loc = loc;
        if let Some(file) = self.further.file_of_old(phi) {
            let register = self.out.push(Kind::Phi(Vec::new()), self.target.held_type(file));
            self.further.files.insert(register, file);
            return phis.parts.push((register, Vec::new()));
        }
        for index in 0..count {
            let extension = self.phi_extension(phi).filter(|_| index + 1 == count || ty.is_vector());
            let kind = extension.map_or(Kind::Phi(Vec::new()), |(bits, signed)| {
                let narrow = self.out.function.leaf(Leaf::Undefined, Type::int(bits));
                Kind::op(if signed { Op::SExt } else { Op::ZExt }, &[narrow])
            });
            phis.parts.push((self.out.push(kind, part), Vec::new()));
        }
    }

    /// How the top word of a phi is extended on every edge: from how many bits, and whether with the sign.
    fn phi_extension(&self, phi: Value) -> Option<(u32, bool)> {
        let ty = self.old.ty(phi);
        match ty.lane {
            Scalar::Int(1) => Some((1, false)),
            Scalar::Int(bits) if ty.is_int() && u32::from(bits) % self.word_bits != 0 => {
                Some((u32::from(bits) % self.word_bits, self.demands.signed(phi)?))
            }
            _ => None,
        }
    }

    fn instruction(&mut self, value: Value, phis: &Phis) {
        let old = self.old;
        let &Inst { ref kind, ty, loc } = &old.values[value];
        self.out.loc = loc;
        if self.legalise_as_held(value) {
            return;
        }
        let parts = match *kind {
            Kind::Op(op, args, _) => self.operation(value, op, args),
            Kind::PtrAdd(pointer, offset) => {
                let (pointer, offset) = (self.get_one(pointer), self.get_one(offset));
                one(self.index(pointer, offset, self.demands.first_offset(value)))
            }
            Kind::Phi(_) if self.further.file_of_old(value).is_some() => one(phis.parts[phis.starts[value] as usize].0),
            Kind::Phi(_) => {
                let registers = phis.parts[phis.starts[value] as usize..].iter().take(self.layout(ty).1);
                self.received(ty, &registers.map(|part| part.0).collect::<Parts>())
            }
            Kind::Load { address, access } => {
                let address = self.get_one(address);
                self.load(ty, address, access, self.demands.signed(value))
            }
            Kind::Store { address, value, access } => {
                let (address, parts) = (self.get_one(address), self.get(value));
                return self.store(old.ty(value), address, &parts, access);
            }
            Kind::Copy { to, from, size, may_overlap, access } => {
                let [to, from, size] = [to, from, size].map(|value| self.get_one(value));
                return self.copy(to, from, size, may_overlap, access);
            }
            Kind::Fill { to, byte, size, access } => {
                let [to, byte, size] = [to, byte, size].map(|value| self.get_one(value));
                return self.fill(to, byte, size, access);
            }
            Kind::Call(ref call) => self.call(call),
            Kind::Result(call, index) => {
                let Kind::Call(data) = old.kind(call) else { return };
                let start = data.results[..index.into()].iter().map(|&ty| self.layout(ty).1).sum();
                Parts::from_slice(&self.get(call)[start..][..self.layout(ty).1])
            }
            Kind::Alloca { size, align } => {
                let size = self.get_one(size);
                let size = self.extend(size, self.out.model.pointer_bits, false);
                let size = self.narrowed(size, self.out.model.pointer_bits);
                one(self.out.push(Kind::Alloca { size, align }, ty))
            }
            Kind::Freeze(operand) => self.get(operand),
            Kind::StackSave => one(self.out.push(Kind::StackSave, ty)),
            Kind::StackRestore(saved) => {
                let saved = self.get_one(saved);
                self.out.push(Kind::StackRestore(saved), ty);
                return;
            }
            Kind::Bind(ref note) => return self.bind(note),
            Kind::Leaf(_) => return,
        };
        self.define_result(value, &parts);
    }

    pub(super) fn operation(&mut self, value: Value, op: Op, args: [Value; 3]) -> Parts {
        let (ty, from) = (self.old.ty(value), self.old.ty(args[0]));
        if ty.is_vector() || from.is_vector() {
            return self.vector(op, ty, args);
        }
        if let Some((op, load, bits, bound)) = self.comparison_of_load(value) {
            let (loaded, bound) = (self.get(load), self.integer_constant(bits, bound));
            return one(self.compare(op, &loaded, &bound, bits));
        }
        let [first, second, third] =
            std::array::from_fn(|index| if index < op.arity() { self.get(args[index]) } else { Parts::new() });
        let mut parts = self.scalar(op, ty, from, [&first, &second, &third]);
        if ty == Type::BOOL && self.demands.is_shared(value) {
            parts[0] = self.shared(parts[0]);
        }
        parts
    }

    /// Ends an old block, and gives its successors' phis an entry for each new block that jumps to them.
    fn leave(&mut self, block: Block, first_new: usize, outgoing: &[PhiArgument], phis: &mut Phis) {
        self.out.loc = self.old.blocks[block].loc;
        let sent: SmallVec<[Parts; 4]> = outgoing.iter().map(|entry| self.phi_argument(entry)).collect();
        self.terminator(block);
        if outgoing.is_empty() {
            return;
        }
        let blocks = &self.out.function.blocks;
        let sources = [block].into_iter().chain((first_new..blocks.len()).map(|index| Block::from_u32(index as u32)));
        let mut edges: SmallVec<[(Block, Block); 4]> =
            sources.flat_map(|from| blocks[from].terminator.successors().iter().map(move |&to| (to, from))).collect();
        edges.sort_unstable();
        edges.dedup();
        for (entry, parts) in outgoing.iter().zip(sent) {
            let edges = &edges[edges.partition_point(|edge| edge.0 < entry.to)..];
            for &(_, from) in edges.iter().take_while(|edge| edge.0 == entry.to) {
                for (phi, &part) in phis.parts[phis.starts[entry.phi] as usize..].iter_mut().zip(&parts) {
                    phi.1.push((from, part));
                }
            }
        }
    }

    fn phi_argument(&mut self, entry: &PhiArgument) -> Parts {
        if let Some(file) = self.further.file_of_old(entry.phi) {
            return one(self.sent_in_file(entry.from, entry.value, file));
        }
        let parts = self.in_registers(entry.value);
        let ty = self.old.ty(entry.phi);
        match self.phi_extension(entry.phi) {
            Some((_, signed)) if ty.lane != Scalar::Int(1) => self.extend_top(&parts, ty.lane_bits(), signed),
            _ => parts,
        }
    }

    fn terminator(&mut self, block: Block) {
        let old = self.old;
        match old.blocks[block].terminator {
            Terminator::Branch { condition, targets, hint } => {
                let truth = self.get_one(condition);
                self.branch(truth, targets, hint);
            }
            Terminator::Switch { value, ref cases, ref targets } => self.switch(value, cases, targets),
            Terminator::IndirectJump { address, ref targets } => {
                let address = self.get_one(address);
                self.out.terminate(Terminator::IndirectJump { address, targets: targets.clone() });
            }
            Terminator::Return(ref values) => {
                let registers = values.iter().flat_map(|&value| self.in_registers(value)).collect();
                self.out.terminate(Terminator::Return(registers));
            }
            ref other @ (Terminator::Jump(_) | Terminator::Unreachable) => self.out.terminate(other.clone()),
        }
    }

    /// A phi at the start of a block that the legaliser made.
    pub(super) fn add_phi(&mut self, block: Block, ty: Type, entries: Vec<(Block, Value)>) -> Value {
        let phi = self.out.function.add_inst(Kind::Phi(entries), ty, Loc::UNKNOWN);
        self.out.function.blocks[block].body.insert(0, phi);
        phi
    }
}
