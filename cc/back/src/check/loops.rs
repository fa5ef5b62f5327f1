//! The places that each loop writes.
//!
//! On the way into a loop, every place that holds a phi's first value seems to hold the phi, until the back edge
//! shows otherwise. In a deep nest, each counter's place would so collect the names of all the counters inside it,
//! and the states would take cubic room. A place that the loop never writes cannot follow a phi that changes.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use zsim_ir::analysis::Loop;
use zsim_mir::{Function, Imm, Object, Opcode};

use super::names::Names;
use super::state::Place;
use crate::flow::FlowAnalysis;

pub type WrittenPlaces = SecondaryMap<Loop, FxHashSet<Place>>;

pub fn written_places(function: &Function, flow: &FlowAnalysis, names: &Names) -> WrittenPlaces {
    let mut written = WrittenPlaces::new();
    for &block in flow.order() {
        let Some(id) = flow.loops.innermost(block) else { continue };
        for inst in &function.blocks[block].insts {
            let registers = inst.writes().filter(|reg| !reg.is_virtual());
            written[id].extend(registers.map(|reg| Place::Register(reg.physical())));
            if let Opcode::Store(memory) = &inst.opcode
                && let Object::Slot(slot) = memory.object
            {
                written[id].insert(Place::Stack(names.constant(Imm::Slot(slot, memory.offset)).offset));
            }
        }
    }
    for id in flow.loops.inner_first() {
        if let Some(parent) = flow.loops.parent(id) {
            let inner = written[id].clone();
            written[parent].extend(inner);
        }
    }
    written
}
