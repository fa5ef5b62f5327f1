//! The machine's addressing modes, apart from any access: each gives an address, and may update its operands.

use zsim_isa::{
    AddressPiece, Convention, File, Form, FormId, Machine, Meaning, NodeId, OperandKind, OperandSpec, Place,
};

use crate::{Function, Kind, Scalar, Type, Value};

/// One mode, with one choice of kinds for its operands.
#[derive(Clone, Copy)]
pub struct AddressingMode<'m> {
    /// Its key in the machine file.
    pub name: &'m str,
    /// One of the loads or stores that have it.
    pub form: &'m Form,
}

impl<'m> AddressingMode<'m> {
    pub fn of(form: &'m Form) -> Option<AddressingMode<'m>> {
        form.effects.access.and(form.address.as_ref()).map(|syntax| AddressingMode { name: &syntax.mode, form })
    }

    /// The mode that a `Callee::Addressing` names. Of those with one name, that is the one with the most registers,
    /// unless `#N` follows, for the mode of form N.
    pub fn named(machine: &'m Machine, name: &str) -> Option<AddressingMode<'m>> {
        if let Some(form) =
            name.rsplit_once('#').and_then(|(_, number)| machine.forms.get(number.parse::<usize>().ok()?))
        {
            return AddressingMode::of(form);
        }
        let modes = machine.forms.iter().filter_map(AddressingMode::of).filter(|mode| mode.name == name);
        modes.min_by_key(|mode| mode.operands().filter(|(_, operand)| operand.kind.file().is_none()).count())
    }

    /// The forms that can make one of a function's loads or stores in this mode, perhaps with immediates for registers.
    pub fn forms_for(
        self,
        machine: &'m Machine,
        function: &Function,
        access: Value,
    ) -> impl Iterator<Item = (FormId, AddressingMode<'m>)> + use<'m> {
        let wanted = match *function.kind(access) {
            Kind::Load { address, access: how } => Some((false, function.ty(access), function.ty(address), how)),
            Kind::Store { address, value, access: how } => Some((true, function.ty(value), function.ty(address), how)),
            _ => None,
        };
        let (model, meaning) = (machine.model, self.meaning());
        let serves = move |other: &AddressingMode| {
            let (Some((is_store, ty, pointer, how)), Some(own)) = (wanted, other.form.effects.access) else {
                return false;
            };
            other.name == self.name
                && (own.is_store, own.access.bytes, Scalar::Ptr(own.access.space))
                    == (is_store, model.size(ty), pointer.lane)
                && other.form.operand(own.data).kind.file() == Some(Convention::file_for(machine, ty))
                && model.align_for(own.access.bytes) <= how.align.into()
                && other.meaning() == meaning
        };
        machine.forms().filter_map(move |(id, form)| Some((id, AddressingMode::of(form).filter(&serves)?)))
    }

    /// The integer type at which the meaning reads an operand, or else writes it.
    pub fn operand_type(self, place: Place) -> Type {
        let meaning = &self.form.meaning;
        let read = meaning.nodes.iter().copied().find(|node| node.term == zsim_isa::Term::Read(place));
        let written = || meaning.results.iter().find(|result| result.0 == place).map(|result| meaning.node(result.1));
        read.or_else(written).map_or(Type::I32, |node| node.ty)
    }

    /// The modes that some load or store has.
    pub fn all(machine: &'m Machine) -> Vec<AddressingMode<'m>> {
        let mut modes: Vec<AddressingMode> = Vec::new();
        for mode in machine.forms.iter().filter_map(AddressingMode::of) {
            if !modes.iter().any(|known| known.is(mode)) {
                modes.push(mode);
            }
        }
        modes
    }

    /// Whether two are the same mode, whatever their forms.
    pub fn is(self, other: AddressingMode) -> bool {
        self.name == other.name && self.operands().map(|it| it.1.kind).eq(other.operands().map(|it| it.1.kind))
    }

    /// Each with its place in the meaning.
    pub fn operands(self) -> impl Iterator<Item = (Place, &'m OperandSpec)> + Clone {
        (0..).map(Place::Operand).zip(&self.form.operands).skip(1)
    }

    /// The nodes that give the address and the updates. Its results are the updates, in the order of the operands.
    pub fn meaning(self) -> Meaning {
        let (access, whole) = (self.form.effects.access.expect("the form is an access"), &self.form.meaning);
        let update_of = |place: Place| access.updates(whole).find(|update| update.0 == place);
        let results = self.operands().filter_map(|(place, _)| update_of(place)).collect();
        Meaning { nodes: whole.nodes[..access.address_nodes].to_vec(), results }
    }

    pub fn address(self) -> NodeId {
        self.form.effects.access.expect("the form is an access").address
    }

    /// Whether it takes one index register, and with 0 for every other operand, accesses that and leaves it alone.
    fn can_be_plain(self) -> bool {
        let files = self.operands().filter_map(|(_, operand)| operand.kind.file());
        let (meaning, mut values) = (self.meaning(), Vec::new());
        let is_register = |place| self.operands().any(|it| it.0 == place && it.1.kind.file().is_some());
        files.eq([File::Index])
            && [4, 0x5a5a].into_iter().all(|pointer| {
                let mut results = meaning.results.iter().map(|result| result.1).chain([self.address()]);
                meaning.evaluate(&mut values, |place| if is_register(place) { pointer } else { 0 }).is_some()
                    && results.all(|node| values[node.index()] == pointer)
            })
    }
}

/// How assembly writes the address in an index register: `[i0]` on the presets, and elsewhere perhaps `[i0 + 0]`.
/// It is in the mode that the most loads and stores have.
pub fn plain_address(machine: &Machine, register: &str) -> Option<String> {
    let forms =
        |mode: AddressingMode| machine.forms.iter().filter_map(AddressingMode::of).filter(|it| it.is(mode)).count();
    let modes = AddressingMode::all(machine).into_iter().filter(|mode| mode.can_be_plain());
    let form = modes.min_by_key(|&mode| (std::cmp::Reverse(forms(mode)), mode.form.operands.len()))?.form;
    let pieces = form.address.as_ref()?.pieces.iter().map(|piece| match piece {
        AddressPiece::Text(text) => text.as_str(),
        AddressPiece::Operand(at) if matches!(form.operand(*at).kind, OperandKind::Register(_)) => register,
        AddressPiece::Operand(_) => "0",
    });
    Some(pieces.collect())
}
