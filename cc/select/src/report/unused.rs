//! The instructions that the compiler never chooses, found by compiling each one's own meaning.

use rustc_hash::FxHashMap;
use zsim_diag::Report;
use zsim_ir::{Builder, Kind, Leaf, Op, Type, Value};
use zsim_isa::{File, Form, FormId, OperandKind, Place};

use super::probe::{ProbedInst, Prober};
use super::rivals::Rivals;
use crate::Target;
use crate::target::meanings::position;

/// The value of any immediate, and whether the registers that are read are still needed afterwards.
type Setting = (i128, bool);

/// An instruction may win only with a long immediate, or only by saving a copy.
const SETTINGS: [Setting; 3] = [(11, false), (0x5a5b, false), (11, true)];

/// On a machine with more forms than this, each meaning is compiled with only its rivals in the running.
const MOST_FORMS_AT_ONCE: usize = 1000;

/// How many mnemonics then share the work of filing their rivals.
const BATCH: usize = 32;

pub struct Unused {
    /// The key of its entry in the machine file.
    pub family: String,
    pub mnemonic: String,
    pub cause: Cause,
}

pub enum Cause {
    /// Its meaning becomes these instructions.
    ShadowedBy(String),
    /// It uses the carry in a way that no C does.
    Carry,
    /// Its operands take more registers than every function has.
    Registers,
    /// It names a further file that values cannot enter and leave, for this reason.
    ClosedFile(String),
}

pub fn unused(target: &Target) -> Result<Vec<Unused>, Report> {
    let mnemonics = optional_mnemonics(target);
    if target.machine.forms.len() <= MOST_FORMS_AT_ONCE {
        return unused_among(target, &mnemonics);
    }
    let rivals = Rivals::new(target);
    let mut narrowed = Target::new(target.machine);
    let mut unused = Vec::new();
    for batch in mnemonics.chunks(BATCH) {
        let mut forms = rivals.plain.clone();
        for &form in batch.iter().copied().flatten() {
            forms.push(form);
            forms.extend(rivals.of(form));
        }
        narrowed.select_only(forms);
        unused.extend(unused_among(&narrowed, batch)?);
    }
    Ok(unused)
}

/// The forms of each mnemonic that computes something, unless the compiler cannot do without it.
fn optional_mnemonics<'t>(target: &'t Target) -> Vec<&'t [FormId]> {
    let is_computed = |&(_, root): &(Place, Value)| target.graph.as_leaf(root).is_none();
    let is_needed =
        |&form: &FormId| target.skeleton.role(form).is_some() || target.is_link(form) || target.is_in_passage(form);
    let mut mnemonics = Vec::new();
    for (id, form) in target.machine.forms() {
        let forms = target.called(&form.mnemonic);
        if forms.first() == Some(&id) && !forms.iter().any(is_needed) && target.results_of(id).iter().any(is_computed) {
            mnemonics.push(forms);
        }
    }
    mnemonics
}

fn unused_among(target: &Target, mnemonics: &[&[FormId]]) -> Result<Vec<Unused>, Report> {
    let prober = Prober::new(target);
    let mut unused = Vec::new();
    for forms in mnemonics {
        if let Some(cause) = cause(&prober, forms)? {
            let form = target.machine.form(forms[0]);
            unused.push(Unused { family: form.family.clone(), mnemonic: form.mnemonic.clone(), cause });
        }
    }
    Ok(unused)
}

/// Why none of the forms of one mnemonic is chosen, unless one is.
fn cause(prober: &Prober, forms: &[FormId]) -> Result<Option<Cause>, Report> {
    let mut cause = None;
    for &id in forms {
        let form = prober.target.machine.form(id);
        if let Some(reason) = prober.target.further_files(id).find_map(|file| prober.target.obstacle(file)) {
            cause.get_or_insert(Cause::ClosedFile(reason));
            continue;
        }
        if uses_carry(form) || !prober.target.has_room_for(form) {
            cause.get_or_insert(if uses_carry(form) { Cause::Carry } else { Cause::Registers });
            continue;
        }
        for setting in SETTINGS {
            let steps = compile_meaning(prober, id, setting)?;
            if steps.iter().any(|step| matches!(step, ProbedInst::Form(chosen) if forms.contains(chosen))) {
                return Ok(None);
            }
            cause.get_or_insert_with(|| Cause::ShadowedBy(prober.describe(&steps)));
        }
    }
    Ok(cause)
}

fn uses_carry(form: &Form) -> bool {
    form.meaning.reads(Place::CARRY) || form.meaning.writes(Place::CARRY)
}

/// Compiles a function that takes the form's registers and returns its results.
fn compile_meaning(
    prober: &Prober,
    id: FormId,
    (immediate, keeps_operands): Setting,
) -> Result<Vec<ProbedInst>, Report> {
    let target = prober.target;
    let (graph, form) = (&target.graph, target.machine.form(id));
    let mut nodes: Vec<Value> = target.results_of(id).iter().flat_map(|&(_, root)| target.nodes(root)).collect();
    // An operand comes before its users in the graph.
    nodes.sort_unstable();
    nodes.dedup();
    let kind_of = |node: Value| position(graph, node).map(|at| form.operands[at].kind);
    let registers: Vec<Value> =
        nodes.iter().copied().filter(|&node| kind_of(node).is_some_and(|kind| kind.file().is_some())).collect();
    let in_index = |node: Value| kind_of(node).and_then(OperandKind::file) == Some(File::Index);
    let params: Vec<Type> =
        registers.iter().map(|&node| if in_index(node) { Type::PTR } else { graph.ty(node) }).collect();
    let body = |builder: &mut Builder| {
        let mut copies = FxHashMap::<Value, Value>::default();
        for &node in &nodes {
            let ty = graph.ty(node);
            let copy = match (graph.kind(node), kind_of(node)) {
                (Kind::Op(op, args, _), _) => {
                    apply(builder, *op, ty, args[..op.arity()].iter().map(|arg| copies[arg]).collect())
                }
                (_, Some(OperandKind::Register(_))) => {
                    builder.function.param(registers.partition_point(|&other| other < node))
                }
                (_, Some(OperandKind::Number { limit })) => builder.int(ty, (limit - 1).min(3).into()),
                (_, Some(_)) => builder.int(ty, immediate),
                _ => builder.function.leaf(graph.as_leaf(node).unwrap_or(Leaf::Undefined), ty),
            };
            copies.insert(node, copy);
        }
        let kept = registers.iter().filter(|_| keeps_operands);
        target.results_of(id).iter().map(|(_, root)| root).chain(kept).map(|node| copies[node]).collect()
    };
    // An instruction of a further file pays among others of its kind, even if it would not alone.
    if target.further_files(id).next().is_some() && prober.first_choices(&params, body).contains(&id) {
        return Ok(vec![ProbedInst::Form(id)]);
    }
    prober.compile(&params, body)
}

/// An operation as C would have it, where what index registers hold are pointers.
fn apply(builder: &mut Builder, op: Op, ty: Type, mut args: Vec<Value>) -> Value {
    let is_pointer = |builder: &Builder, value: Value| builder.function.ty(value).is_pointer();
    let base = args.iter().position(|&arg| op == Op::Add && is_pointer(builder, arg)).map(|at| args.remove(at));
    for arg in &mut args {
        if is_pointer(builder, *arg) {
            *arg = builder.op(Op::Bitcast, builder.model.offset(), &[*arg]);
        }
    }
    match base {
        Some(base) => builder.push(Kind::PtrAdd(base, args[0]), Type::PTR),
        None => builder.op(op, ty, &args),
    }
}
