//! Variables with static storage.

use zsim_ir::debug::{self, NO_SCOPE};
use zsim_ir::{Address, Data, Relocation, Symbol};
use zsim_isa::signed;

use super::Lowering;
use crate::tree::{AddressTarget, Linkage, Object, ObjectId, Storage};
use crate::types::Qualifiers;

impl Lowering<'_> {
    /// An attribute on a variable can only raise its alignment.
    pub(super) fn alignment(&self, object: &Object) -> u32 {
        self.unit.types.align(object.ty).max(object.attributes.alignment().unwrap_or(1))
    }

    pub(super) fn write_data(&mut self, symbol: Symbol, id: ObjectId) {
        let object = &self.unit.objects[id];
        let read_only =
            object.storage == Storage::Literal || (object.ty.is(Qualifiers::CONST) && !object.ty.is_volatile());
        let mut data = Data {
            size: self.unit.types.bytes(object.ty),
            align: self.alignment(object),
            read_only,
            ..Data::default()
        };
        if let Some(image) = object.image() {
            data.size = data.size.max(image.bytes.len() as u32);
            data.bytes =
                image.bytes[..image.bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)].to_vec();
            for (&offset, &(value, bytes)) in &image.addresses {
                let Some(target) = value.plus.map(|target| self.address(target)) else { continue };
                let (base, addend) =
                    (value.minus.map(|target| self.address(target)), signed(value.bits, 8 * u32::from(bytes)) as i32);
                data.relocations.push(Relocation { offset, bytes, target, base, addend });
            }
        }
        self.module.data[symbol] = Some(Box::new(data));
        if object.linkage != Linkage::None {
            self.describe_variable(id, NO_SCOPE, debug::Storage::Static(symbol));
        }
    }

    fn address(&mut self, target: AddressTarget) -> Address {
        let (AddressTarget::Object(id) | AddressTarget::Label(id, _)) = target;
        let symbol = self.symbol(id);
        self.require(symbol);
        match target {
            AddressTarget::Label(_, label) => Address::Label(symbol, self.unit.label_index(label)),
            AddressTarget::Object(_) => Address::Symbol(symbol),
        }
    }
}
