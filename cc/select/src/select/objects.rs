//! Finds what a pointer points into, so that the back end can tell accesses apart.

use smallvec::SmallVec;
use zsim_ir::{Function, Kind, Leaf, Linkage, Module, Value};
use zsim_mir::Object;

/// How many additions and phis are looked through.
const MOST_STEPS: usize = 12;

/// The one object that all the pointer's sources point into.
pub(super) fn object_behind(module: &Module, function: &Function, pointer: Value) -> Object {
    let mut found = None;
    let mut values = SmallVec::<[Value; MOST_STEPS]>::from_slice(&[pointer]);
    let mut next = 0;
    while let Some(&value) = values.get(next) {
        next += 1;
        let sources: SmallVec<[Value; 4]> = match function.kind(value) {
            _ if values.len() > MOST_STEPS => return Object::Unknown,
            &Kind::PtrAdd(base, _) => SmallVec::from_slice(&[base]),
            Kind::Phi(entries) if entries.len() <= MOST_STEPS => entries.iter().map(|&(_, entry)| entry).collect(),
            &Kind::Leaf(leaf) => {
                let object = object_at(module, function, leaf);
                if *found.get_or_insert(object) != object {
                    return Object::Unknown;
                }
                continue;
            }
            _ => return Object::Unknown,
        };
        for source in sources {
            if !values.contains(&source) {
                values.push(source);
            }
        }
    }
    found.unwrap_or(Object::Unknown)
}

fn object_at(module: &Module, function: &Function, leaf: Leaf) -> Object {
    match leaf {
        Leaf::Slot(slot) => Object::Slot(slot),
        Leaf::Symbol(mut symbol, _) => {
            while let Some(aliased) = module.symbols[symbol].alias_of {
                symbol = aliased;
            }
            let is_final = module.symbols[symbol].linkage != Linkage::Weak;
            let is_constant = is_final && module.data[symbol].as_ref().is_some_and(|data| data.read_only);
            if is_constant { Object::ReadOnly } else { Object::Symbol(symbol) }
        }
        Leaf::Param(index) if function.params[index as usize].unaliased => Object::Restricted(index),
        Leaf::Param(_) => Object::Parameter,
        _ => Object::Unknown,
    }
}
