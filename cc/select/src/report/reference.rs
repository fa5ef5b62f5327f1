//! The instruction reference: each form's syntax, timing and meaning.

use zsim_isa::{
    Form, Machine, MemoryAccess, NodeId, Op, OperandKind, Place, Scalar, Shape, Term, TransferKind, Type, signed,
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
            *text += &format!("{}:{}", form.operands[at].name, form.kind_name(at));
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
    let spelled = Spelled::new(machine, form);
    let mut clauses = Vec::new();
    clauses.extend(action(machine, form, &spelled));
    if form.effects.transfer_kind().is_none_or(|kind| kind == TransferKind::Jump) && !form.effects.drains() {
        clauses.extend(spelled.assignments());
    }
    let mut text = if clauses.is_empty() { "does nothing".to_owned() } else { clauses.join("; ") };

    let takes_modifiers = |kind| matches!(kind, OperandKind::Register(spec) if spec.modifiers.is_some());
    if form.operands.iter().any(|operand| takes_modifiers(operand.kind)) {
        text += "  (sources take - and | |)";
    }
    for &(position, cycles) in &form.late {
        text += &format!("  ({} is late by {cycles})", form.operand(position).name);
    }
    if let Some(cycles) = form.own_taken {
        text += &format!("  ({cycles} more if taken)");
    }
    text
}

/// What a form does besides assigning to registers.
fn action(machine: &Machine, form: &Form, spelled: &Spelled) -> Option<String> {
    let effects = &form.effects;
    if let Some(MemoryAccess { access, is_store, address, .. }) = effects.access {
        let verb = if is_store { "stores" } else { "loads" };
        let plural = if access.bytes == 1 { "" } else { "s" };
        let space = if access.space == 0 { String::new() } else { format!(" of data space {}", access.space) };
        let extension = if access.signed { ", and extends the sign" } else { "" };
        return Some(format!("{verb} {} byte{plural}{space} at {}{extension}", access.bytes, spelled.node(address)));
    }
    if let (Some(count), Some(transfer)) = (effects.loop_count, effects.transfer) {
        return Some(format!(
            "repeats the code up to {}, {} times",
            spelled.place(transfer.target),
            form.operand(count).name
        ));
    }
    let link = machine.link_register();
    Some(match effects.transfer.map(|transfer| (transfer.kind, transfer.condition)) {
        Some((TransferKind::Jump, None)) => "jumps".to_owned(),
        Some((TransferKind::Jump, Some(condition))) => format!("jumps if {}", spelled.node(condition)),
        Some((TransferKind::Call, _)) => format!("jumps, and leaves the return address in {link}"),
        Some((TransferKind::Return, _)) => format!("jumps to {link}"),
        Some((TransferKind::Resume, _)) => "returns from an interrupt".to_owned(),
        None if effects.new_bank.is_some() => "makes a bank current".to_owned(),
        None if effects.calls_host => "calls the simulator".to_owned(),
        None if effects.halts => format!("exits with the low byte of {}", machine.host_registers()[0]),
        None if effects.waits => "waits until an interrupt line is up".to_owned(),
        None => return None,
    })
}

/// A meaning as a machine file spells it. In a computation, what is used twice is named with `let`.
struct Spelled<'a> {
    machine: &'a Machine,
    form: &'a Form,
    nodes: Vec<String>,
    lets: Vec<String>,
}

impl<'a> Spelled<'a> {
    fn new(machine: &'a Machine, form: &'a Form) -> Spelled<'a> {
        let meaning = &form.meaning;
        let arguments =
            |term: Term| if let Term::Apply(op, ids) = term { ids[..op.arity()].to_vec() } else { Vec::new() };
        let mut used: Vec<NodeId> = meaning.nodes.iter().flat_map(|node| arguments(node.term)).collect();
        used.extend(meaning.results.iter().map(|&(_, value)| value));

        let mut spelled = Spelled { machine, form, nodes: Vec::new(), lets: Vec::new() };
        for (index, node) in meaning.nodes.iter().enumerate() {
            let text = match node.term {
                Term::Read(place) => spelled.place(place),
                Term::HostCall { .. } => String::new(),
                Term::Constant(bits) => constant(node.ty, bits),
                Term::Apply(op, _) => {
                    let args: Vec<&str> = arguments(node.term).into_iter().map(|id| spelled.node(id)).collect();
                    let text = format!("{}({})", spelling(op, node.ty), args.join(", "));
                    if used.iter().filter(|id| id.index() == index).count() <= 1 {
                        text
                    } else {
                        spelled.lets.push(format!("let t{} = {text}", spelled.lets.len()));
                        format!("t{}", spelled.lets.len() - 1)
                    }
                }
            };
            spelled.nodes.push(text);
        }
        spelled
    }

    fn node(&self, id: NodeId) -> &str {
        &self.nodes[id.index()]
    }

    /// Only operands and registers have names.
    fn place(&self, place: Place) -> String {
        match place {
            Place::Operand(position) => self.form.operand(position).name.clone(),
            Place::Register(register) => self.machine.register_name(register).to_string(),
            _ => String::new(),
        }
    }

    /// What it assigns to registers, the data of an access aside.
    fn assignments(&self) -> Vec<String> {
        let data = self.form.effects.access.map(|access| Place::Operand(access.data));
        let mut lines = self.lets.clone();
        for &(place, value) in &self.form.meaning.results {
            if matches!(place, Place::Operand(_) | Place::Register(_)) && Some(place) != data {
                lines.push(format!("{} = {}", self.place(place), self.node(value)));
            }
        }
        lines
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
