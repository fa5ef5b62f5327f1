//! Sums of values times constants, modulo a width.

use smallvec::SmallVec;
use zsim_ir::{Op, Type, Value};
use zsim_isa::signed;

use crate::fold::Folder;

/// Terms may be pointers, which count as their addresses. No coefficient is zero.
#[derive(Clone, Debug)]
pub struct Linear {
    pub constant: i128,
    pub terms: SmallVec<[(Value, i128); 3]>,
    pub width: u32,
}

impl PartialEq for Linear {
    fn eq(&self, other: &Linear) -> bool {
        self.constant == other.constant && self.has_terms_of(other)
    }
}

impl Linear {
    pub fn constant(constant: i128, width: u32) -> Linear {
        Linear { constant: signed(constant as u128, width), terms: SmallVec::new(), width }
    }

    pub fn of(value: Value, width: u32) -> Linear {
        Linear { constant: 0, terms: [(value, 1)].into_iter().collect(), width }
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// Whether the two differ only by a constant.
    pub fn has_terms_of(&self, other: &Linear) -> bool {
        (self.width, self.terms.len()) == (other.width, other.terms.len())
            && self.terms.iter().all(|term| other.terms.contains(term))
    }

    /// `self + other * factor`, at the width of `self`.
    pub fn plus(mut self, other: &Linear, factor: i128) -> Linear {
        let width = self.width;
        let add = |total: &mut i128, more: i128| {
            *total = signed(total.wrapping_add(more.wrapping_mul(factor)) as u128, width)
        };
        add(&mut self.constant, other.constant);
        for &(value, coefficient) in &other.terms {
            let position = self.terms.iter().position(|term| term.0 == value).unwrap_or_else(|| {
                self.terms.push((value, 0));
                self.terms.len() - 1
            });
            add(&mut self.terms[position].1, coefficient);
        }
        self.terms.retain(|term| term.1 != 0);
        self
    }

    pub fn offset(self, constant: i128) -> Linear {
        let addend = Linear::constant(constant, self.width);
        self.plus(&addend, 1)
    }

    pub fn times(&self, factor: i128) -> Linear {
        Linear::constant(0, self.width).plus(self, factor)
    }

    /// Instructions that compute it as an integer or a pointer. A wider term is cut to its width.
    pub fn build(&self, folder: &mut Folder, ty: Type) -> Value {
        let integer = Type::int(self.width);
        let base = self.terms.iter().find(|term| ty.is_pointer() && folder.ty(term.0) == ty && term.1 == 1);
        let mut total = folder.int(integer, 0);
        let (added, subtracted) =
            (self.terms.iter().filter(|term| term.1 > 0), self.terms.iter().filter(|term| term.1 < 0));
        for &(value, coefficient) in added.chain(subtracted).filter(|&term| Some(term) != base) {
            let number = folder.bitcast(value, Type::int(folder.width(value)));
            let number = folder.resize(number, integer, Op::ZExt);
            let scaled = folder.immediate(Op::Mul, number, coefficient.unsigned_abs());
            total = folder.binary(if coefficient > 0 { Op::Add } else { Op::Sub }, total, scaled);
        }
        match base {
            Some(&(base, _)) => {
                let indexed = folder.pointer_add(base, total);
                folder.offset(indexed, self.constant as i64)
            }
            None => {
                let total = folder.immediate(Op::Add, total, self.constant as u128);
                folder.bitcast(total, ty)
            }
        }
    }
}
