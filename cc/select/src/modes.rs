//! Pairs each call of an addressing mode with the access that will make it.
//!
//! In the IR, such a call only computes an address and some updates, and an ordinary load or store uses the address.
//! The machine does both at once or not at all. So a call that has no partner becomes the operations of its meaning.

use smallvec::SmallVec;
use zsim_ir::addressing::AddressingMode;
use zsim_ir::{Block, Builder, Call, Callee, Function, Kind, Leaf, Op, Replacements, Value};
use zsim_isa::{FormId, OperandKind, Place, Term};

use crate::target::Target;

pub fn has_calls(function: &Function) -> bool {
    function.values.values().any(|inst| as_mode_call(&inst.kind).is_some())
}

fn as_mode_call(kind: &Kind) -> Option<(&str, &Call)> {
    match kind {
        Kind::Call(call) if let Callee::Addressing(name) = &call.callee => Some((name, call)),
        _ => None,
    }
}

/// Afterwards each call names one form, and its address has one use: by an access, later in its block, that comes before
/// any use of its updates. Without `pairs`, no call is left.
pub fn run(target: &Target, function: &Function, pairs: bool) -> Function {
    let mut function = function.clone();
    let mut replacements = Replacements::default();
    let mut partners = Vec::new();
    for block in function.blocks.keys() {
        let body = std::mem::take(&mut function.blocks[block].body);
        for (position, &value) in body.iter().enumerate() {
            if let Some((name, call)) = as_mode_call(function.kind(value))
                && let Some(mode) = AddressingMode::named(target.machine, name)
            {
                let (call, rest) = (call.clone(), &body[position + 1..]);
                let results = &results_of(&function, value, call.results.len(), rest);
                let partner = if pairs { partner(target, &function, mode, &call, results, rest) } else { None };
                let mut rewriter = Rewriter { function: &mut function, target, block, mode, call: &call, value };
                let (own, others) = rewriter.rewrite(partner.map(|(_, form)| form));
                partners.extend(partner.map(|(access, _)| (access, own)));
                for (old, new) in results.iter().zip(others).filter_map(|(&old, new)| Some((old?, new))) {
                    replacements.insert(old, new);
                }
            }
            function.blocks[block].body.push(value);
        }
    }
    replacements.apply(&mut function);
    for (access, own) in partners {
        if let Kind::Load { address, .. } | Kind::Store { address, .. } = &mut function.values[access].kind {
            *address = own;
        }
    }
    function.remove_dead_code_with(|function, value| {
        as_mode_call(function.kind(value)).is_none() && function.kind(value).has_effect()
    });
    function
}

/// The value of each result of a call, unless it has been removed for want of a use.
fn results_of(function: &Function, call: Value, count: usize, rest: &[Value]) -> Vec<Option<Value>> {
    let mut results = vec![(count == 1).then_some(call); count];
    for &value in rest.iter().filter(|&&value| !function.is_bind(value)).take(count) {
        if let Kind::Result(source, index) = *function.kind(value)
            && source == call
        {
            results[usize::from(index)] = Some(value);
        }
    }
    results
}

/// The access that can make a call, with its form. `rest` is what follows the call in its block.
fn partner(
    target: &Target,
    function: &Function,
    mode: AddressingMode,
    call: &Call,
    results: &[Option<Value>],
    rest: &[Value],
) -> Option<(Value, FormId)> {
    // The other accesses will use a register that the partner reads, or else one that it writes.
    let takes_first = update_that_is_the_address(mode).is_some();
    let (own, mut found) = (results[0]?, None);
    for &value in rest.iter().take(MOST_DISTANCE) {
        let (mut uses_address, mut uses_update) = (false, false);
        function.kind(value).for_each_operand(|operand| {
            uses_address |= *operand == own;
            uses_update |= results[1..].contains(&Some(*operand));
        });
        if uses_update {
            break;
        }
        if uses_address {
            let is_partner = match *function.kind(value) {
                Kind::Load { address, .. } => address == own,
                Kind::Store { address, value, .. } => address == own && value != address,
                _ => false,
            };
            let form = if is_partner { form_for(target, function, mode, call, value) } else { None };
            found = form.map(|form| (value, form)).or(found);
            if takes_first {
                break;
            }
        }
    }
    found
}

/// How many instructions may lie between a call and its partner.
const MOST_DISTANCE: usize = 200;

/// Which result of a call, besides the first, is the address, as in a pre-increment.
fn update_that_is_the_address(mode: AddressingMode) -> Option<usize> {
    mode.meaning().results.iter().position(|&(_, node)| node == mode.address()).map(|position| position + 1)
}

/// A form that does an access in a mode, with as many of the call's arguments as short immediates as can be.
fn form_for(target: &Target, function: &Function, mode: AddressingMode, call: &Call, access: Value) -> Option<FormId> {
    let machine = target.machine;
    // For an operand that can take its argument, how unwelcome that is.
    let burden = |kind: OperandKind, mut arg: Value| {
        while let Kind::Op(Op::Bitcast, [source, ..], _) = *function.kind(arg) {
            arg = source;
        }
        match (kind, function.as_leaf(arg)) {
            (OperandKind::Register(spec), _) => (!spec.pair).then_some(1),
            (OperandKind::Number { limit }, Some(Leaf::Constant(bits))) => (bits.get() < limit.into()).then_some(0),
            (OperandKind::Immediate { bits }, Some(Leaf::Constant(number))) if bits <= machine.model.word_bits => {
                Some(2 * u32::from(machine.is_long(number.get() as u64, bits)))
            }
            (OperandKind::Immediate { bits }, Some(Leaf::Symbol(..))) if bits >= machine.model.pointer_bits => Some(2),
            _ => None,
        }
    };
    let forms = mode.forms_for(machine, function, access).filter_map(|(id, variant)| {
        let burdens = variant.operands().zip(&call.args).map(|((_, operand), &arg)| burden(operand.kind, arg));
        Some((burdens.sum::<Option<u32>>()?, id)).filter(|_| target.skeleton.has_room_for_access(machine, id))
    });
    forms.min().map(|(_, id)| id)
}

/// Writes what takes the place of one call.
struct Rewriter<'a> {
    function: &'a mut Function,
    target: &'a Target<'a>,
    block: Block,
    mode: AddressingMode<'a>,
    call: &'a Call,
    value: Value,
}

impl Rewriter<'_> {
    /// Gives the address for the partner, and the results for every other use.
    fn rewrite(&mut self, form: Option<FormId>) -> (Value, SmallVec<[Value; 2]>) {
        let loc = self.function.values[self.value].loc;
        let mut build = Builder { function: self.function, model: self.target.machine.model, block: self.block, loc };
        let mut results = expand(&mut build, self.mode, self.call);
        let Some(form) = form else { return (results[0], results) };

        let callee = Callee::Addressing(format!("{}#{}", self.mode.name, form.0).into());
        let own = build.call(callee, &self.call.args, &self.call.results);
        results[1..].copy_from_slice(&own[1..]);
        if let Some(position) = update_that_is_the_address(self.mode) {
            results[0] = build.convert(own[position], self.call.results[0], false);
        }
        (own[0], results)
    }
}

/// The results of a call, from the operations of its meaning. Those that nothing uses are removed later.
fn expand(build: &mut Builder, mode: AddressingMode, call: &Call) -> SmallVec<[Value; 2]> {
    let meaning = mode.meaning();
    let argument = |place: Place| mode.operands().zip(&call.args).find(|((own, _), _)| *own == place).map(|it| *it.1);
    let mut values: Vec<Value> = Vec::new();
    for node in &meaning.nodes {
        values.push(match node.term {
            Term::Constant(bits) => build.function.constant(node.ty, bits),
            Term::Apply(op, arguments) => {
                let arguments: Vec<Value> = arguments[..op.arity()].iter().map(|id| values[id.index()]).collect();
                build.op(op, node.ty, &arguments)
            }
            Term::Read(place) if let Some(arg) = argument(place) => build.convert(arg, node.ty, false),
            _ => build.function.leaf(Leaf::Undefined, node.ty),
        });
    }
    let nodes = [mode.address()].into_iter().chain(meaning.results.iter().map(|&(_, node)| node));
    let results = nodes.zip(&call.results).map(|(node, &ty)| {
        let given = meaning.place_read_by(node).and_then(argument);
        build.convert(given.unwrap_or(values[node.index()]), ty, false)
    });
    results.collect()
}
