//! The machine's addressing modes, apart from any access: each gives an address, and may update its operands.

use zsim_isa::{AddressPiece, File, Form, Machine, Meaning, NodeId, OperandKind, OperandSpec, Place};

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
