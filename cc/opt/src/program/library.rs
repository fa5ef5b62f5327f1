//! What the C standard says of its library's functions.

use zsim_ir::{Call, DataModel, Function, Module, Op};

use super::facts::Facts;
use super::summary::{Footprint, Summary};
use crate::context::direct_callee;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    Copy {
        may_overlap: bool,
    },
    Fill,
    CopyString,
    Length,
    CompareStrings,
    CompareBytes,
    Absolute,
    Float(Op),
    SquareRoot,
    /// Gives memory that no other pointer reaches.
    Allocate,
    /// Reads through its arguments and does nothing else.
    Search,
    /// Reads and writes through its arguments, and never calls back.
    Edit,
    /// Depends on its arguments alone, and may set `errno`.
    Mathematical,
    /// `__builtin_constant_p`, which the front end defines to give 0 wherever a call to it is left.
    IsConstant,
}

/// The library routine that a call is to, unless the caller's flags take that name's meaning away.
pub fn routine_called(module: &Module, facts: &Facts, caller: &Function, call: &Call) -> Option<Routine> {
    let callee = direct_callee(caller, call)?;
    let routine = facts[callee].routine?;
    let is_known = routine == Routine::IsConstant || caller.restrictions.allows_builtin(&module.symbols[callee].name);
    is_known.then_some(routine)
}

impl Routine {
    pub fn named(name: &str) -> Option<Routine> {
        Some(match name {
            "memcpy" => Routine::Copy { may_overlap: false },
            "memmove" => Routine::Copy { may_overlap: true },
            "memset" => Routine::Fill,
            zsim_ir::names::CONSTANT_QUERY => Routine::IsConstant,
            "strcpy" => Routine::CopyString,
            "strlen" => Routine::Length,
            "strcmp" => Routine::CompareStrings,
            "memcmp" => Routine::CompareBytes,
            "abs" | "labs" | "llabs" => Routine::Absolute,
            "fabs" | "fabsf" => Routine::Float(Op::FAbs),
            "sqrt" | "sqrtf" => Routine::SquareRoot,
            "fmin" | "fminf" => Routine::Float(Op::FMin),
            "fmax" | "fmaxf" => Routine::Float(Op::FMax),
            "malloc" | "calloc" => Routine::Allocate,
            "strncmp" | "strchr" | "strrchr" | "memchr" | "strstr" | "strspn" | "strcspn" | "strpbrk" => {
                Routine::Search
            }
            "strncpy" | "strcat" | "strncat" | "free" | "realloc" => Routine::Edit,
            _ => match name.strip_suffix('f').unwrap_or(name) {
                "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "atan2" | "sinh" | "cosh" | "tanh" | "exp"
                | "exp2" | "log" | "log2" | "log10" | "pow" | "fmod" | "floor" | "ceil" | "trunc" | "round"
                | "hypot" | "ldexp" => Routine::Mathematical,
                _ => return None,
            },
        })
    }

    pub fn summary(self, model: DataModel) -> Summary {
        match self {
            Routine::Absolute | Routine::Float(_) | Routine::IsConstant => Summary::NOTHING,
            Routine::Length | Routine::CompareStrings | Routine::CompareBytes | Routine::Search => {
                Summary { reads: Footprint::SHARED, ..Summary::NOTHING }
            }
            Routine::Copy { .. } | Routine::Fill | Routine::CopyString | Routine::Edit => Summary::EDITS_MEMORY,
            Routine::Allocate | Routine::SquareRoot | Routine::Mathematical => {
                Summary { writes: Footprint::errno(model), ..Summary::NOTHING }
            }
        }
    }
}
