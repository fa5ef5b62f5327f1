//! The part of a loop that computes an index, as a meaning, so that the proof can read it.

use zsim_ir::{Kind, Op, Type, Value};
use zsim_isa::{Meaning, Node, NodeId, Place, Term, signed};

use crate::loops::evolution::Evolutions;

const MOST_NODES: usize = 24;
const MOST_INVARIANTS: usize = 3;

/// Operand 0 is the source, and the invariants follow. Pointers count as integers.
pub struct Expression {
    pub meaning: Meaning,
    pub root: NodeId,
    /// The phi or the counter that it starts from.
    pub source: Value,
    pub invariants: Vec<Value>,
}

struct Reader<'e, 'a> {
    evolutions: &'e mut Evolutions<'a>,
    nodes: Vec<Node>,
    source: Option<Value>,
    invariants: Vec<Value>,
}

impl Expression {
    /// A value, if the loop makes it from invariants and one phi or counter.
    pub fn of(evolutions: &mut Evolutions, value: Value) -> Option<Expression> {
        let mut reader = Reader { evolutions, nodes: Vec::new(), source: None, invariants: Vec::new() };
        let root = reader.read(value, 0)?;
        let meaning = Meaning { nodes: reader.nodes, results: Vec::new() };
        Some(Expression { meaning, root, source: reader.source?, invariants: reader.invariants })
    }

    /// The sizes of its constants, without repeats.
    pub fn constants(&self) -> Vec<i128> {
        let size = |node: &Node| {
            if let Term::Constant(bits) = node.term { Some(signed(bits, node.ty.bits()).abs()) } else { None }
        };
        let mut sizes: Vec<i128> = self.meaning.nodes.iter().filter_map(size).collect();
        sizes.sort_unstable();
        sizes.dedup();
        sizes
    }

    /// The width of its narrowest operand.
    pub fn least_bits(&self) -> u32 {
        let operands = self.meaning.nodes.iter().filter(|node| matches!(node.term, Term::Read(_)));
        operands.map(|node| node.ty.bits()).min().unwrap_or(0)
    }
}

impl Reader<'_, '_> {
    fn add(&mut self, term: Term, ty: Type) -> Option<NodeId> {
        let node = Node { term, ty };
        let index = self.nodes.iter().position(|&known| known == node).unwrap_or_else(|| {
            self.nodes.push(node);
            self.nodes.len() - 1
        });
        (index < MOST_NODES).then_some(NodeId(index as u16))
    }

    fn read(&mut self, value: Value, depth: usize) -> Option<NodeId> {
        let folder = &self.evolutions.folder;
        let ty = folder.context.model.erase_pointers(folder.ty(value));
        if !ty.is_int() || ty.bits() > folder.context.model.word_bits || depth > MOST_NODES / 3 {
            return None;
        }
        if let Some(bits) = folder.constant(value) {
            return self.add(Term::Constant(bits), ty);
        }
        if self.evolutions.is_invariant(value) {
            if !self.invariants.contains(&value) {
                self.invariants.push(value);
            }
            let position =
                self.invariants.iter().position(|&known| known == value).filter(|&at| at < MOST_INVARIANTS)?;
            return self.add(Term::Read(Place::Operand(position as u8 + 1)), ty);
        }
        let (op, arguments) = match *folder.function.kind(value) {
            _ if self.evolutions.of(value).is_some() => return self.read_counter(value, ty, depth),
            Kind::Phi(_) if *self.source.get_or_insert(value) == value => {
                return self.add(Term::Read(Place::Operand(0)), ty);
            }
            Kind::Op(Op::Bitcast, [source, ..], _) | Kind::Freeze(source) => return self.read(source, depth + 1),
            Kind::PtrAdd(pointer, offset) => (Op::Add, [pointer, offset, offset]),
            Kind::Op(op, arguments, _) => (op, arguments),
            _ => return None,
        };
        let mut nodes = [NodeId::default(); 3];
        for (node, &argument) in nodes.iter_mut().zip(&arguments[..op.arity()]) {
            *node = self.read(argument, depth + 1)?;
        }
        self.add(Term::Apply(op, nodes), ty)
    }

    /// The first counter is the source, and any other must keep a fixed distance from it.
    fn read_counter(&mut self, counter: Value, ty: Type, depth: usize) -> Option<NodeId> {
        let source = *self.source.get_or_insert(counter);
        let (own, first) = (self.evolutions.of(counter)?.clone(), self.evolutions.of(source)?.clone());
        let read = self.add(Term::Read(Place::Operand(0)), ty).filter(|_| own.step == first.step)?;
        if counter == source {
            return Some(read);
        }
        let distance = own.start.plus(&first.start, -1);
        let is_negative = distance.terms.first().is_some_and(|term| term.1 < 0);
        let (op, distance) = if is_negative { (Op::Sub, distance.times(-1)) } else { (Op::Add, distance) };
        let distance = distance.build(&mut self.evolutions.folder, ty);
        let distance = self.read(distance, depth + 1)?;
        self.add(Term::Apply(op, [read, distance, NodeId::default()]), ty)
    }
}
