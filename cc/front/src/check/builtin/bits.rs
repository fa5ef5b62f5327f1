//! The builtins that count, reverse and rotate bits.

use zsim_ir::Op;

use super::{Checker, Request};
use crate::check::node::Lets;
use crate::tree::ExprId;
use crate::types::Ty;

/// The operation that a name stands for, and what its suffix says of the operand.
fn split(name: &str) -> Option<(&'static str, &str)> {
    let find = |stems: &[&'static str], suffixes: &[&str]| {
        stems.iter().find_map(|&stem| Some((stem, name.strip_prefix(stem).filter(|suffix| suffixes.contains(suffix))?)))
    };
    find(&["clz", "ctz", "clrsb", "ffs", "parity", "popcount"], &["", "l", "ll"])
        .or_else(|| find(&["bswap"], &["16", "32", "64"]))
        .or_else(|| find(&["rotateleft", "rotateright"], &["8", "16", "32", "64"]))
}

pub fn has(name: &str) -> bool {
    split(name).is_some()
}

impl Checker<'_> {
    pub(super) fn bits_builtin(&mut self, request: &Request) -> Option<ExprId> {
        let (stem, suffix) = split(request.name)?;
        let ty = match suffix {
            "" => Ty::UNSIGNED,
            "l" => Ty::UNSIGNED_LONG,
            "ll" => Ty::UNSIGNED_LONG_LONG,
            bits => self.types.exact(bits.parse().ok()?, false),
        };
        let (&first, rest) = request.values.split_first()?;
        let (value, mut lets) = (self.parameter(first, ty, 0)?, Lets::default());
        let top = i128::from(self.types.bits(ty)) - 1;
        let count = match (stem, rest) {
            ("bswap", []) => return Some(self.apply(Op::Bswap, value, ty)),
            ("rotateleft" | "rotateright", &[count]) if self.types.is_integer(self.ty(count)) => {
                let count = self.convert(count, ty);
                let count = if stem == "rotateright" { self.apply(Op::Neg, count, ty) } else { count };
                let count = self.combine_number(Op::And, count, top);
                return Some(self.combine(Op::Rotl, value, count));
            }
            ("clz", []) => self.apply(Op::Clz, value, ty),
            ("ctz", []) => self.apply(Op::Ctz, value, ty),
            ("popcount", []) => self.apply(Op::Popcount, value, ty),
            ("parity", []) => {
                let ones = self.apply(Op::Popcount, value, ty);
                self.combine_number(Op::And, ones, 1)
            }
            ("ffs", []) => {
                let value = self.share(&mut lets, value);
                let (zeros, any, none) = (self.apply(Op::Ctz, value, ty), self.truth(value), self.number(ty, 0));
                let position = self.combine_number(Op::Add, zeros, 1);
                self.choose(any, position, none)
            }
            ("clrsb", []) => {
                let value = self.share(&mut lets, value);
                let sign = self.combine_number(Op::AShr, value, top);
                let differing = self.combine(Op::Xor, value, sign);
                let same = self.apply(Op::Clz, differing, ty);
                self.combine_number(Op::Sub, same, 1)
            }
            _ => return None,
        };
        let count = self.convert(count, Ty::INT);
        Some(self.bind(lets, count))
    }
}
