//! Checks the calls that cross between LLVM IR and other code.
//!
//! Clang has already applied its target's calling convention when it writes IR, and the C types are gone. With
//! `-mabi=ilp32d`, `f(struct { float x, y; })` and `f(float, float)` look the same, and only the second is what zsim's
//! C expects. So wherever both sides of a call are IR, they are compared; and where the other side cannot be seen, a
//! call that could be wrong is refused.

use rustc_hash::{FxHashMap, FxHashSet};
use zsim_diag::{Diagnostic, Result, Span};
use zsim_ir::{Address, Callee, Convention, Function, Kind, Leaf, Linkage, Module, Symbol, Type};

const SOFT_FLOAT_ADVICE: &str = "make the IR with 'clang -mabi=ilp32', which passes everything as zsim does";

/// The code of a program that is not among the modules being checked.
pub enum Unseen<'a> {
    Nothing,
    /// Objects, or whatever a later link will bring. It tells whether they may define or use a name.
    Code(&'a dyn Fn(&str) -> bool),
}

struct Signature {
    parameters: Vec<Type>,
    results: Vec<Type>,
}

impl Signature {
    fn of(function: &Function) -> Signature {
        let parameters = function.params.iter().map(|parameter| parameter.ty).collect();
        Signature { parameters, results: function.results.to_vec() }
    }

    fn has_floats_or_vectors(&self) -> bool {
        self.parameters.iter().chain(&self.results).any(|&ty| is_float_or_vector(ty))
    }

    fn has_vectors(&self) -> bool {
        self.parameters.iter().chain(&self.results).any(|ty| ty.is_vector())
    }

    /// Integers and pointers always cross rightly, so only the rest is compared. A call may ignore a result.
    fn suits(&self, definition: &Signature) -> bool {
        let special = |types: &[Type]| types.iter().copied().filter(|&ty| is_float_or_vector(ty)).collect::<Vec<_>>();
        special(&self.parameters) == special(&definition.parameters)
            && (special(&self.results) == special(&definition.results)
                || (self.results.is_empty() && self.parameters.len() == definition.parameters.len()))
    }
}

fn is_float_or_vector(ty: Type) -> bool {
    ty.is_float() || ty.is_vector()
}

/// How one module calls functions, and lets its own be called.
struct Calls {
    /// The direct calls of functions that it does not define.
    outward: Vec<(Symbol, Signature)>,
    indirect: Vec<Signature>,
    address_taken: FxHashSet<Symbol>,
}

impl Calls {
    fn of(module: &Module) -> Calls {
        let mut calls = Calls { outward: Vec::new(), indirect: Vec::new(), address_taken: FxHashSet::default() };
        for relocation in module.data.values().flatten().flat_map(|data| &data.relocations) {
            if let Address::Symbol(symbol) = relocation.target {
                calls.address_taken.insert(symbol);
            }
        }
        for (_, function) in module.defined_functions() {
            let symbol_of = |value| match function.as_leaf(value) {
                Some(Leaf::Symbol(symbol, _)) => Some(symbol),
                _ => None,
            };
            for block in function.blocks.values() {
                block.terminator.for_each_operand(|&value| calls.address_taken.extend(symbol_of(value)));
                for kind in block.body.iter().map(|&value| function.kind(value)) {
                    let Kind::Call(call) = kind else {
                        kind.for_each_operand(|&value| calls.address_taken.extend(symbol_of(value)));
                        continue;
                    };
                    calls.address_taken.extend(call.args.iter().filter_map(|&value| symbol_of(value)));
                    let Callee::Function(callee) = call.callee else { continue };
                    let parameters = call.args.iter().map(|&value| function.ty(value)).collect();
                    let signature = Signature { parameters, results: call.results.to_vec() };
                    match symbol_of(callee) {
                        Some(symbol) if module.is_emitted(symbol) => {}
                        Some(symbol) => calls.outward.push((symbol, signature)),
                        None => calls.indirect.push(signature),
                    }
                }
            }
        }
        calls
    }
}

fn refusal(message: String, advice: &str) -> Result<()> {
    Err(Diagnostic::error(Span::NONE, message).help(advice).into())
}

pub(crate) fn disagreement(function: &str, caller: &str, definer: &str) -> Result<()> {
    let message = format!("{caller} passes the values of '{function}' in one way, and {definer} in another");
    refusal(message, "pass structures and vectors by pointer; for RISC-V, use -mabi=ilp32")
}

fn file_name(module: &Module) -> &str {
    module.debug.files.values().next().map_or("the IR", |path| path)
}

/// The functions that a module offers to others, with their bodies.
fn exported(module: &Module) -> impl Iterator<Item = (&str, &Function)> {
    module.symbols.iter().filter_map(|(symbol, info)| {
        let body = module.functions[info.alias_of.unwrap_or(symbol)].as_deref()?;
        let is_offered = !matches!(info.linkage, Linkage::Internal | Linkage::InlineOnly);
        is_offered.then_some((&*info.name, body))
    })
}

/// The functions that a module offers to others or calls in them, and that take or return a vector.
pub(crate) fn shared_vector_functions(module: &Module) -> Vec<&str> {
    let offered = exported(module).map(|(name, body)| (name, Signature::of(body)));
    let outward = Calls::of(module).outward.into_iter();
    let called = outward.map(|(symbol, signature)| (&*module.symbols[symbol].name, signature));
    offered.chain(called).filter(|(_, signature)| signature.has_vectors()).map(|(name, _)| name).collect()
}

/// Checks the unoptimised modules of one program, or one that is compiled by itself.
pub fn check_crossings(modules: &[&Module], unseen: &Unseen) -> Result<()> {
    if modules.iter().all(|module| module.calls.convention == Convention::Own) {
        return Ok(());
    }
    let mut definitions: FxHashMap<&str, (&Module, &Function)> = FxHashMap::default();
    for &module in modules {
        definitions.extend(exported(module).map(|(name, body)| (name, (module, body))));
    }
    for &module in modules {
        let (calls, convention) = (Calls::of(module), module.calls.convention);
        for (symbol, signature) in &calls.outward {
            let name = &*module.symbols[*symbol].name;
            let has_structures = module.calls.given_variable_structures.contains(symbol);
            match (definitions.get(name), unseen) {
                (Some((definer, _)), _) if definer.calls.convention == convention => {}
                (Some((definer, body)), _) if has_structures || !signature.suits(&Signature::of(body)) => {
                    return disagreement(name, file_name(module), file_name(definer));
                }
                (None, Unseen::Code(may_define)) if may_define(name) && convention != Convention::Own => {
                    if has_structures {
                        let message =
                            format!("{} gives '{name}' a structure as a variable argument", file_name(module));
                        return refusal(message, "only LLVM IR in the same command reads it so; pass a pointer");
                    }
                    check_unseen_floats(module, name, signature)?;
                }
                _ => {}
            }
        }
        if let Unseen::Code(may_use) = unseen {
            for (name, body) in exported(module).filter(|(name, _)| may_use(name)) {
                check_unseen_floats(module, name, &Signature::of(body))?;
            }
        }
        let is_alone = matches!(unseen, Unseen::Nothing) && modules.iter().all(|it| it.calls.convention == convention);
        if !is_alone {
            check_function_pointers(module, &calls)?;
        }
    }
    Ok(())
}

/// For a call of `name` whose other side cannot be seen.
fn check_unseen_floats(module: &Module, name: &str, signature: &Signature) -> Result<()> {
    if module.calls.convention != Convention::LlvmHardFloat || !signature.has_floats_or_vectors() {
        return Ok(());
    }
    let message = format!(
        "{} is for a hard-float ABI, and the floats of '{name}' may be members of a structure that other code passes whole",
        file_name(module)
    );
    refusal(message, SOFT_FLOAT_ADVICE)
}

fn check_function_pointers(module: &Module, calls: &Calls) -> Result<()> {
    for signature in &calls.indirect {
        check_unseen_floats(module, "an indirect call", signature)?;
    }
    for (symbol, body) in module.defined_functions().filter(|(symbol, _)| calls.address_taken.contains(symbol)) {
        check_unseen_floats(module, &module.symbols[symbol].name, &Signature::of(body))?;
    }
    Ok(())
}
