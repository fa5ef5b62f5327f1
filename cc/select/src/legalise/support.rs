//! The support routines, which have libgcc's names and meanings.

use zsim_ir::names::{BLOCK_ROUTINES, LIBRARY_COPY, LIBRARY_FILL};
use zsim_ir::{Callee, Leaf, Module, Op, SymbolKind, Type, Value};

use super::{Legaliser, Parts};

/// The widths of integer that routines take, and the names of those modes.
const MODES: [(u32, &str); 5] = [(16, "hi"), (24, "psi"), (32, "si"), (64, "di"), (128, "ti")];

const INTEGER_ROUTINES: [(Op, &str); 8] = [
    (Op::Mul, "mul"),
    (Op::SDiv, "div"),
    (Op::UDiv, "udiv"),
    (Op::SRem, "mod"),
    (Op::URem, "umod"),
    (Op::Shl, "ashl"),
    (Op::LShr, "lshr"),
    (Op::AShr, "ashr"),
];

/// Each with its name for `float` and for `double`.
const FLOAT_ROUTINES: [(Op, [&str; 2]); 14] = [
    (Op::FAdd, ["__addsf3", "__adddf3"]),
    (Op::FSub, ["__subsf3", "__subdf3"]),
    (Op::FMul, ["__mulsf3", "__muldf3"]),
    (Op::FDiv, ["__divsf3", "__divdf3"]),
    (Op::FEq, ["__eqsf2", "__eqdf2"]),
    (Op::FNe, ["__nesf2", "__nedf2"]),
    (Op::FLt, ["__ltsf2", "__ltdf2"]),
    (Op::FLe, ["__lesf2", "__ledf2"]),
    (Op::FGt, ["__gtsf2", "__gtdf2"]),
    (Op::FGe, ["__gesf2", "__gedf2"]),
    (Op::FConvert, ["__extendsfdf2", "__truncdfsf2"]),
    (Op::FSqrt, ["sqrtf", "sqrt"]),
    (Op::FMin, ["fminf", "fmin"]),
    (Op::FMax, ["fmaxf", "fmax"]),
];

#[derive(Clone, Copy)]
pub(super) enum Routine {
    /// On integers of one of the `MODES`.
    Integer(Op, u32),
    /// On operands of this float type.
    Float(Op, Type),
    /// Between a float type and one of the `MODES`.
    Convert(Op, Type, u32),
    Named(&'static str),
}

impl Routine {
    fn name(self) -> String {
        let mode = |bits: u32| MODES.iter().find(|mode| mode.0 == bits).map_or("", |mode| mode.1);
        match self {
            Routine::Integer(op, bits) => {
                let stem =
                    INTEGER_ROUTINES.iter().find(|routine| routine.0 == op).map_or(op.name(), |routine| routine.1);
                format!("__{stem}{}3", mode(bits))
            }
            Routine::Float(op, ty) => {
                let names = FLOAT_ROUTINES.iter().find(|routine| routine.0 == op).map(|routine| routine.1);
                names.map_or(op.name(), |names| names[usize::from(ty == Type::F64)]).to_owned()
            }
            Routine::Convert(op, ty, bits) => {
                let (float, integer) = (if ty == Type::F64 { "df" } else { "sf" }, mode(bits));
                match op {
                    Op::FToS => format!("__fix{float}{integer}"),
                    Op::FToU => format!("__fixuns{float}{integer}"),
                    Op::SToF => format!("__float{integer}{float}"),
                    _ => format!("__floatun{integer}{float}"),
                }
            }
            Routine::Named(name) => name.to_owned(),
        }
    }
}

/// Declares every routine that legalising may call. Most will have no use. Those that the module defines
/// are kept from calling themselves.
pub fn declare_support(module: &mut Module) {
    let word_bits = module.model.word_bits;
    let modes = MODES.iter().map(|mode| mode.0).filter(|&bits| bits == word_bits || bits >= 32);
    let mut routines = Vec::from(BLOCK_ROUTINES.map(Routine::Named));
    routines.extend([LIBRARY_COPY, LIBRARY_FILL].map(Routine::Named));
    for bits in modes.clone() {
        routines.extend(INTEGER_ROUTINES.map(|(op, _)| Routine::Integer(op, bits)));
    }
    for ty in [Type::F32, Type::F64] {
        routines.extend(FLOAT_ROUTINES.map(|(op, _)| Routine::Float(op, ty)));
        for bits in modes.clone().filter(|&bits| bits >= 32) {
            routines.extend([Op::FToS, Op::FToU, Op::SToF, Op::UToF].map(|op| Routine::Convert(op, ty, bits)));
        }
    }
    for routine in routines {
        let name = routine.name();
        let symbol = module.declare(&name, SymbolKind::Function);
        if matches!(routine, Routine::Integer(..)) && module.is_defined(symbol) {
            module.forbid_recursion_through(&[&name]);
        }
    }
    module.forbid_recursion_through(&BLOCK_ROUTINES);
}

impl Legaliser<'_> {
    /// The width of the routine that serves integers of `bits`.
    fn mode(&self, bits: u32) -> u32 {
        if bits <= self.word_bits { self.word_bits } else { bits.next_power_of_two().max(32) }
    }

    /// Whether the function being compiled is this routine or works for it, and so must not call it.
    pub(super) fn is_routine(&self, routine: Routine) -> bool {
        self.old.restrictions.never_calls.contains(&routine.name())
    }

    /// Whether the function being compiled is the routine for this operation, which must not call itself.
    pub(super) fn is_routine_for(&self, op: Op, bits: u32) -> bool {
        self.is_routine(Routine::Integer(op, self.mode(bits)))
    }

    pub(super) fn is_multiply_routine(&self) -> bool {
        MODES.iter().any(|mode| self.is_routine(Routine::Integer(Op::Mul, mode.0)))
    }

    pub(super) fn call_routine(&mut self, routine: Routine, args: &[Value], result: Type) -> Parts {
        let name = routine.name();
        let Some(symbol) = self.job.module.find(&name).filter(|&symbol| symbol != self.job.symbol) else {
            self.fail(&format!(
                "the machine lacks an operation that is used here, and `{name}` cannot stand in for it"
            ));
            return self.undefined(result);
        };
        let callee = self.out.function.leaf(Leaf::Symbol(symbol, 0), Type::PTR);
        let results = self.register_types(if result.is_void() { &[] } else { std::slice::from_ref(&result) });
        self.truths.forget_predicate();
        self.out.call(Callee::Function(callee), args, &results).into_iter().collect()
    }

    /// For a shift, `right` is the count, in one word.
    pub(super) fn call_integer_routine(&mut self, op: Op, bits: u32, left: &[Value], right: &[Value]) -> Parts {
        let (mode, with_sign) = (self.mode(bits), matches!(op, Op::SDiv | Op::SRem | Op::AShr));
        let mut args = self.resize(left, bits, mode, with_sign);
        let is_shift = matches!(op, Op::Shl | Op::LShr | Op::AShr);
        args.extend(if is_shift { Parts::from_slice(right) } else { self.resize(right, bits, mode, with_sign) });
        let result = self.call_routine(Routine::Integer(op, mode), &args, Type::int(mode));
        self.resize(&result, mode, bits, false)
    }
}
