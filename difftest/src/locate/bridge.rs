//! Lets legalised code call support routines that have not been legalised.
//!
//! Only legalised code calls them, so without this an optimiser's bug in one could not be told from the legaliser's.

use zsim_ir::{
    Builder, Callee, DataModel, Function, Leaf, Linkage, Module, Op, Symbol, SymbolKind, Terminator, Type, Value,
};

/// Hides every definition, and gives the names of these symbols to these functions.
pub(super) fn export_only(module: &mut Module, functions: Vec<(Symbol, Function)>) {
    for symbol in module.symbols.keys() {
        if module.is_defined(symbol) {
            module.symbols[symbol].linkage = Linkage::Internal;
        }
    }
    (module.constructors, module.destructors) = Default::default();
    for (old, function) in functions {
        let name = module.symbols[old].name.clone();
        module.give_up_name(old);
        let symbol = module.declare(&name, SymbolKind::Function);
        module.functions[symbol] = Some(function.into());
    }
}

/// A function with the signature of a routine's `legal` self, which calls its `wide` self.
pub(super) fn bridge(model: DataModel, routine: Symbol, wide: &Function, legal: &Function) -> Function {
    let types: Vec<Type> = legal.params.iter().map(|param| param.ty).collect();
    let mut function = Function::new(&types, &legal.results);
    let params: Vec<Value> = (0..types.len()).map(|index| function.param(index)).collect();
    let callee = Callee::Function(function.leaf(Leaf::Symbol(routine, 0), Type::PTR));
    let (mut builder, mut params) = (Builder::new(&mut function, model), params.into_iter());
    let args: Vec<Value> = wide.params.iter().filter_map(|param| join(&mut builder, param.ty, &mut params)).collect();
    let results = match builder.call(callee, &args, &wide.results)[..] {
        [whole] if wide.results != legal.results => split(&mut builder, whole, legal.results.len()),
        ref results => results.to_vec(),
    };
    builder.terminate(Terminator::Return(results.into()));
    function
}

/// A value from its one register, or from its words, low first.
fn join(builder: &mut Builder<'_>, ty: Type, parts: &mut impl Iterator<Item = Value>) -> Option<Value> {
    let first = parts.next()?;
    if builder.function.ty(first) == ty {
        return Some(first);
    }
    let (bits, word_bits) = (Type::int(ty.lane_bits()), builder.model.word_bits);
    let mut whole = builder.resize(first, bits, false);
    for shift in (word_bits..ty.lane_bits()).step_by(word_bits as usize) {
        let (word, shift) = (builder.resize(parts.next()?, bits, false), builder.int(bits, shift.into()));
        let placed = builder.binary(Op::Shl, word, shift);
        whole = builder.binary(Op::Or, whole, placed);
    }
    Some(if ty == bits { whole } else { builder.op(Op::Bitcast, ty, &[whole]) })
}

fn split(builder: &mut Builder<'_>, whole: Value, words: usize) -> Vec<Value> {
    let (ty, model) = (builder.function.ty(whole), builder.model);
    let bits = Type::int(ty.lane_bits());
    let whole = if ty == bits { whole } else { builder.op(Op::Bitcast, bits, &[whole]) };
    let word = |index: usize| {
        let shift = builder.int(bits, index as i128 * i128::from(model.word_bits));
        let shifted = builder.binary(Op::LShr, whole, shift);
        builder.resize(shifted, model.word(), false)
    };
    (0..words).map(word).collect()
}
