//! Tells the debugger of stores that have been delayed or dropped, so that it can mark the memory that it shows.

use zsim_ir::debug::{Formula, Operator, SourceNote};
use zsim_ir::{Block, Function, Leaf, Type};

use super::location::{Location, UNBOUNDED};
use super::origins::Origin;
use crate::context::Context;
use crate::support::binds;
use crate::support::values::Base;

/// `block` is one in which the place's address is known.
pub fn note_delayed_store(function: &mut Function, context: &Context, block: Block, place: &Location) {
    if context.module.debug.variables.is_empty() {
        return;
    }
    let (block, note) = match whole_object(function, context, place) {
        // The entry is the one block that no pass removes.
        Some(note) => (Function::ENTRY, note),
        None if place.size == UNBOUNDED => return,
        None => {
            let (block, base) = match place.base {
                Base::Symbol(symbol) => {
                    let ty = context.module.symbols[symbol].address_type();
                    (Function::ENTRY, binds::address(function, Leaf::Symbol(symbol, 0), ty))
                }
                Base::Value(base) => (block, Formula::leaf(base)),
            };
            let address = base.apply_constant(Operator::Add, place.offset as i32);
            (block, SourceNote::DelayedStore { address, bytes: place.size })
        }
    };
    let bind = function.add_bind(note, function.loc);
    function.blocks[block].body.push(bind);
}

/// The `Bind` that marks all of the variable that holds a place, unless it is better to mark the place alone.
fn whole_object(function: &mut Function, context: &Context, place: &Location) -> Option<SourceNote> {
    match place.origin {
        Origin::Local(local) if let Some(Leaf::Slot(slot)) = function.as_leaf(local) => {
            Some(SourceNote::DelayedStore { address: Some(Formula::leaf(local)), bytes: function.slots[slot].size })
        }
        Origin::Symbol(symbol) if context.facts[symbol].never_read => {
            Some(SourceNote::Assign { variable: context.facts[symbol].variable?, offset: 0, ty: Type::I8, value: None })
        }
        Origin::Symbol(symbol) if place.base != Base::Symbol(symbol) => {
            let bytes = context.module.data[symbol].as_ref()?.size;
            let ty = context.module.symbols[symbol].address_type();
            Some(SourceNote::DelayedStore {
                address: Some(binds::address(function, Leaf::Symbol(symbol, 0), ty)),
                bytes,
            })
        }
        _ => None,
    }
}
