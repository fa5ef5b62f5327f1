//! The instructions that the compiler never chooses, found by compiling each one's own meaning.

use rustc_hash::FxHashMap;
use zsim_diag::Report;
use zsim_ir::{Builder, Kind, Leaf, Op, Type, Value};
use zsim_isa::{Action, Form, FormId, OperandKind, Place};

use super::probe::{Prober, Step};
use crate::Target;
use crate::target::meanings::position;

/// Values tried for an immediate: one that has no special case, and one that is long.
const IMMEDIATES: [i128; 2] = [11, 0x5a5b];

pub struct Unused {
    /// The key of its entry in the machine file.
    pub family: String,
    pub mnemonic: String,
    /// The instructions that its meaning becomes. There are none if it uses the carry in a way that no C does.
    pub shadowed_by: Option<String>,
}

pub fn unused(target: &Target) -> Result<Vec<Unused>, Report> {
    let prober = Prober::new(target);
    let mut unused: Vec<Unused> = Vec::new();
    for (id, form) in target.machine.forms() {
        let forms = target.called(&form.mnemonic);
        let is_computed = |&(_, root): &(Place, Value)| target.graph.as_leaf(root).is_none();
        let is_needed = |&form: &FormId| target.skeleton.role(form).is_some() || target.is_link(form);
        if forms.first() != Some(&id) || forms.iter().any(is_needed) || !target.results_of(id).iter().any(is_computed) {
            continue;
        }
        let mut shadowed_by = None;
        let mut is_chosen = false;
        for (&id, immediate) in forms.iter().flat_map(|form| IMMEDIATES.map(|immediate| (form, immediate))) {
            if is_chosen || uses_carry(target.machine.form(id)) {
                continue;
            }
            let steps = compile_meaning(&prober, id, immediate)?;
            is_chosen = steps.iter().any(|step| matches!(step, Step::Form(chosen) if forms.contains(chosen)));
            shadowed_by.get_or_insert_with(|| prober.describe(&steps));
        }
        if !is_chosen {
            unused.push(Unused { family: form.family.clone(), mnemonic: form.mnemonic.clone(), shadowed_by });
        }
    }
    Ok(unused)
}

fn uses_carry(form: &Form) -> bool {
    matches!(&form.action, Action::Compute(meaning) if meaning.reads(Place::Carry) || meaning.writes(Place::Carry))
}

/// Compiles a function that takes the form's registers and returns its results.
fn compile_meaning(prober: &Prober, id: FormId, immediate: i128) -> Result<Vec<Step>, Report> {
    let target = prober.target;
    let (graph, form) = (&target.graph, target.machine.form(id));
    let mut nodes: Vec<Value> = target.results_of(id).iter().flat_map(|&(_, root)| target.nodes(root)).collect();
    // An operand comes before its users in the graph.
    nodes.sort_unstable();
    nodes.dedup();
    let kind_of = |node: Value| position(graph, node).map(|at| form.operands[at].kind);
    let registers: Vec<Value> =
        nodes.iter().copied().filter(|&node| kind_of(node).is_some_and(|kind| kind.file().is_some())).collect();
    let in_index = |node: Value| kind_of(node).and_then(OperandKind::file) == Some(zsim_isa::File::Index);
    let params: Vec<Type> =
        registers.iter().map(|&node| if in_index(node) { Type::PTR } else { graph.ty(node) }).collect();
    prober.compile(&params, |builder: &mut Builder| {
        let mut copies = FxHashMap::<Value, Value>::default();
        for &node in &nodes {
            let ty = graph.ty(node);
            let copy = match (graph.kind(node), kind_of(node)) {
                (Kind::Op(op, args, _), _) => {
                    builder.op(*op, ty, &args[..op.arity()].iter().map(|arg| copies[arg]).collect::<Vec<_>>())
                }
                (_, Some(OperandKind::Register(_))) => {
                    let param = builder.function.param(registers.partition_point(|&other| other < node));
                    if in_index(node) { builder.op(Op::Bitcast, ty, &[param]) } else { param }
                }
                (_, Some(OperandKind::Number { limit })) => builder.int(ty, (limit - 1).min(3).into()),
                (_, Some(_)) => builder.int(ty, immediate),
                _ => builder.function.leaf(graph.as_leaf(node).unwrap_or(Leaf::Undefined), ty),
            };
            copies.insert(node, copy);
        }
        target.results_of(id).iter().map(|(_, root)| copies[root]).collect()
    })
}
