//! The instruction reference: each form's syntax, timing and meaning.

use zsim_isa::{
    Form, Machine, Meaning, MemoryAccess, NodeId, Op, OperandKind, Place, Scalar, Shape, Term, TransferKind, Type,
    signed,
};

pub struct FormDescription {
    /// The mnemonic, and each operand as `name:kind`.
    pub syntax: String,
    pub latency: u32,
    pub occupancy: u32,
    pub meaning: String,
}

pub fn reference(machine: &Machine) -> Vec<FormDescription> {
    let entry = |form: &Form| {
        let mut syntax = String::new();
        let operand = |text: &mut String, at: usize| {
            *text += &format!("{}:{}", form.operands[at].name, form.operands[at].kind.name());
            Ok(())
        };
        form.write(&mut syntax, operand).expect("a string takes any text");
        FormDescription {
            syntax,
            latency: form.latency,
            occupancy: form.occupancy,
            meaning: description(machine, form),
        }
    };
    let is_usable = |form: &&Form| {
        form.operands.iter().filter_map(|operand| operand.kind.file()).all(|file| machine.count(file) > 0)
    };
    machine.forms.iter().filter(is_usable).map(entry).collect()
}

fn description(machine: &Machine, form: &Form) -> String {
    let bytes = |count: u32, space: u8| {
        let place = if space == 0 { String::new() } else { format!(" of data space {space}") };
        format!("{count} byte{}{place}", if count == 1 { "" } else { "s" })
    };
    let effects = &form.effects;
    if let Some(MemoryAccess { access, is_store, .. }) = effects.access {
        let verb = if is_store { "stores" } else { "loads" };
        let extension = if access.signed { ", and extends the sign" } else { "" };
        return format!("{verb} {}{extension}", bytes(access.bytes, access.space));
    }
    let link = machine.link_register();
    match effects.transfer_kind() {
        Some(TransferKind::Jump) => "jumps".to_owned(),
        Some(TransferKind::Call) => format!("jumps, and leaves the return address in {link}"),
        Some(TransferKind::Return) => format!("jumps to {link}"),
        None if effects.new_bank.is_some() => "makes a bank current".to_owned(),
        None if effects.calls_host => "calls the simulator".to_owned(),
        None if effects.halts => format!("exits with the low byte of {}", machine.host_registers()[0]),
        None => assignments(form, &form.meaning),
    }
}

/// A meaning as a machine file spells it. What is used twice is named with `let`.
fn assignments(form: &Form, meaning: &Meaning) -> String {
    let name =
        |place: Place| if let Place::Operand(at) = place { &form.operands[usize::from(at)].name[..] } else { "carry" };
    let arguments = |term: Term| if let Term::Apply(op, ids) = term { ids[..op.arity()].to_vec() } else { Vec::new() };
    let used =
        meaning.nodes.iter().flat_map(|node| arguments(node.term)).chain(meaning.results.iter().map(|result| result.1));
    let used: Vec<NodeId> = used.collect();
    let (mut texts, mut lines) = (Vec::<String>::new(), Vec::new());
    for (index, node) in meaning.nodes.iter().enumerate() {
        let text = match node.term {
            Term::Read(place) => name(place).to_owned(),
            Term::HostCall { .. } => unreachable!("a computation makes no host call"),
            Term::Constant(bits) => constant(node.ty, bits),
            Term::Apply(op, _) => {
                let args: Vec<&str> = arguments(node.term).iter().map(|id| &texts[usize::from(id.0)][..]).collect();
                let text = format!("{}({})", spelling(op, node.ty), args.join(", "));
                if used.iter().filter(|id| usize::from(id.0) == index).count() == 1 {
                    text
                } else {
                    lines.push(format!("let t{} = {text}", lines.len()));
                    format!("t{}", lines.len() - 1)
                }
            }
        };
        texts.push(text);
    }
    lines.extend(meaning.results.iter().map(|&(place, id)| format!("{} = {}", name(place), texts[usize::from(id.0)])));
    let takes_modifiers = form
        .operands
        .iter()
        .any(|operand| matches!(operand.kind, OperandKind::Register(spec) if spec.modifiers.is_some()));
    match lines.join("; ") {
        text if text.is_empty() => "does nothing".to_owned(),
        text if takes_modifiers => text + "  (sources take - and | |)",
        text => text,
    }
}

fn spelling(op: Op, ty: Type) -> String {
    if op.shape() == Shape::Convert { format!("{}.{ty}", op.name()) } else { op.name().to_owned() }
}

/// The first lane of a constant.
fn constant(ty: Type, bits: u128) -> String {
    match ty.lane {
        Scalar::F32 => format!("{:?}", f32::from_bits(bits as u32)),
        Scalar::F64 => format!("{:?}", f64::from_bits(bits as u64)),
        Scalar::Int(1) => (bits & 1).to_string(),
        _ => signed(bits, ty.lane_bits()).to_string(),
    }
}
