//! Where objects and uninitialised values come from, and how to say so.

use rustc_hash::FxHashMap;

use super::Place;
use crate::debug::{Loc, Variable};
use crate::{Module, Symbol};

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    /// Functions and labels.
    #[default]
    Code,
    Global(Symbol),
    /// A name that nothing defines.
    Undefined(Symbol),
    /// Memory of a call of this function.
    Local(Symbol, Option<Variable>),
    /// With the call that allocated it or, once it is dead, freed it.
    Heap(Symbol, Loc),
    /// What a C function gives when it returns without a value.
    MissingResult(Symbol),
    /// An argument or a result on whose type a caller and its callee disagree.
    MismatchedCall,
}

/// The number of an `Origin`. It is small, because every byte of memory has one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OriginId(u16);

impl OriginId {
    pub(super) const UNKNOWN: OriginId = OriginId(0);
    pub(super) const MISMATCHED_CALL: OriginId = OriginId(1);
}

/// The origins of uninitialised values.
pub(super) struct Origins {
    list: Vec<Origin>,
    numbers: FxHashMap<Origin, OriginId>,
}

impl Origins {
    pub fn new() -> Origins {
        Origins { list: vec![Origin::Code, Origin::MismatchedCall], numbers: FxHashMap::default() }
    }

    /// Once the numbers have run out, further origins are unknown.
    pub fn number(&mut self, origin: Origin) -> OriginId {
        *self.numbers.entry(origin).or_insert_with(|| {
            let Ok(number) = u16::try_from(self.list.len()) else { return OriginId::UNKNOWN };
            self.list.push(origin);
            OriginId(number)
        })
    }

    /// What an uninitialised value came from, if that is known.
    pub fn describe(&self, id: OriginId, module: &Module) -> Option<String> {
        let name = |symbol: Symbol| &module.symbols[symbol].name;
        Some(match self.list[usize::from(id.0)] {
            Origin::Local(function, Some(variable)) => {
                let (variable, debug) = (&module.debug.variables[variable], &module.debug);
                let mut text = format!("the local `{}` of `{}`", variable.name, name(function));
                if variable.loc.is_known() {
                    let Loc { file, line, column, .. } = variable.loc;
                    text += &format!(", declared at {}:{line}:{column}", debug.files[file]);
                }
                text
            }
            Origin::Local(function, None) => format!("an unnamed local of `{}`", name(function)),
            Origin::Heap(function, loc) => format!("the block allocated in {}", Place::of(module, function, loc)),
            Origin::MissingResult(function) => format!("`{}`, which returned without a value", name(function)),
            Origin::MismatchedCall => "a call whose types differ from those of its function".to_owned(),
            Origin::Code | Origin::Global(_) | Origin::Undefined(_) => return None,
        })
    }
}
