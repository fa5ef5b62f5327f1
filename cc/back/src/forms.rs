//! What the back end reads out of each form's meaning, and which forms can stand in for which.

use std::sync::OnceLock;

use zsim_isa::{File, Form, FormId, Machine, Meaning, NodeId, Op, OperandKind, Place, Term};

#[derive(Clone, Copy, Default)]
pub struct FormFacts {
    pub reads_carry: bool,
    pub writes_carry: bool,
    /// Whether it divides integers.
    pub may_fault: bool,
    /// The operation, if all that it does is to apply one to its last two operands.
    pub binary: Option<Op>,
}

/// Other forms with the same latency and occupancy.
#[derive(Clone, Copy, Default)]
pub struct Relatives {
    /// Gives the same results once the last two operands' sources have changed places.
    pub swapped: Option<FormId>,
    /// The opposite comparison.
    pub inverted: Option<FormId>,
    /// The same, but with a general register as its last operand where this has an immediate, or the reverse.
    pub other_source: Option<FormId>,
}

pub struct Forms<'a> {
    machine: &'a Machine,
    facts: Vec<FormFacts>,
    /// Found on first use, since a program uses few of a machine's forms.
    relatives: Vec<OnceLock<Relatives>>,
}

impl<'a> Forms<'a> {
    pub fn new(machine: &'a Machine) -> Forms<'a> {
        let facts =
            machine.forms.iter().map(|form| form.computation().map_or_else(FormFacts::default, |it| facts(form, it)));
        Forms { machine, facts: facts.collect(), relatives: machine.forms.iter().map(|_| OnceLock::new()).collect() }
    }

    pub fn facts(&self, form: FormId) -> FormFacts {
        self.facts[usize::from(form.0)]
    }

    pub fn relatives(&self, form: FormId) -> Relatives {
        *self.relatives[usize::from(form.0)].get_or_init(|| self.find_relatives(form))
    }

    fn find_relatives(&self, id: FormId) -> Relatives {
        let form = self.machine.form(id);
        let Some(own) = form.computation() else { return Relatives::default() };
        let kinds = |form: &'a Form| form.operands.iter().map(|operand| operand.kind);
        if kinds(form).any(|kind| matches!(kind, OperandKind::Register(spec) if spec.pair)) {
            return Relatives::default();
        }
        let peers =
            || self.machine.forms().filter(|(_, it)| (it.latency, it.occupancy) == (form.latency, form.occupancy));
        let types = |meaning: &'a Meaning| meaning.nodes.iter().map(|node| node.ty);
        let computing = |op: Op| {
            let alike = |other: &'a Form| {
                kinds(other).eq(kinds(form)) && other.computation().is_some_and(|it| types(it).eq(types(own)))
            };
            peers().find(|&(peer, other)| self.facts(peer).binary == Some(op) && alike(other)).map(|(peer, _)| peer)
        };
        let binary = self.facts(id).binary;
        let swapped = if commutes(form, own) { Some(id) } else { binary.and_then(Op::swapped).and_then(computing) };
        let last = form.operands.len().saturating_sub(1);
        let word = OperandKind::Immediate { bits: self.machine.model.word_bits };
        let is_general = |kind| matches!(kind, Some(OperandKind::Register(spec)) if spec.file == File::General);
        let other_source = peers().find(|&(_, other)| {
            let (mine, theirs) = (kinds(form).nth(last), kinds(other).nth(last));
            (mine == Some(word) && is_general(theirs) || is_general(mine) && theirs == Some(word))
                && other.meaning == form.meaning
                && kinds(other).take(last).eq(kinds(form).take(last))
        });
        Relatives {
            swapped: swapped.filter(|_| last_two_are_alike(form)),
            inverted: binary.and_then(Op::inverted).and_then(computing),
            other_source: other_source.map(|(peer, _)| peer),
        }
    }
}

fn facts(form: &Form, meaning: &Meaning) -> FormFacts {
    let is_operand = |node: NodeId, from_end: usize| {
        let position = form.operands.len().wrapping_sub(from_end);
        meaning.node(node).term == Term::Read(Place::Operand(position as u8))
    };
    let binary = match meaning.results[..] {
        [(_, result)] => match meaning.node(result).term {
            Term::Apply(op, [left, right, _]) if op.arity() == 2 && is_operand(left, 2) && is_operand(right, 1) => {
                Some(op)
            }
            _ => None,
        },
        _ => None,
    };
    FormFacts {
        reads_carry: meaning.reads(Place::CARRY),
        writes_carry: meaning.writes(Place::CARRY),
        may_fault: form.effects.divides,
        binary,
    }
}

fn last_two_are_alike(form: &Form) -> bool {
    let [.., first, second] = &form.operands[..] else { return false };
    let (OperandKind::Register(left), OperandKind::Register(right)) = (first.kind, second.kind) else { return false };
    first.read && second.read && !second.written && (left.file, left.modifiers) == (right.file, right.modifiers)
}

/// Whether the last two operands are read only as the two sides of operations that commute.
fn commutes(form: &Form, meaning: &Meaning) -> bool {
    let first = form.operands.len().saturating_sub(2) as u8;
    let side = |node: NodeId| match meaning.node(node).term {
        Term::Read(Place::Operand(position)) => position.checked_sub(first),
        _ => None,
    };
    let is_symmetric = |term: Term| match term {
        Term::Apply(op, args) => match args.map(side)[..op.arity()] {
            [Some(left), Some(right)] | [Some(left), Some(right), None] => op.commutes() && left != right,
            ref sides => sides.iter().all(Option::is_none),
        },
        _ => true,
    };
    meaning.nodes.iter().all(|node| is_symmetric(node.term))
        && meaning.results.iter().all(|&(_, node)| side(node).is_none())
}
