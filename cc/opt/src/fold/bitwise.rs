//! Rules for `and`, `or`, `xor` and `not`.

use zsim_ir::{Op, Type, Value};
use zsim_isa::mask;

use super::Folder;

/// How many levels of shifts and masks a byte swap is looked for in.
const SWAP_DEPTH: u32 = 10;

/// For each byte of a value, the byte of the source that it holds, or `None` for zero.
type ByteMap = [Option<u8>; 8];

impl Folder<'_> {
    pub(super) fn fold_bitwise(&mut self, op: Op, left: Value, right: Value) -> Option<Value> {
        if left == right {
            return Some(if op == Op::Xor { self.int(self.ty(left), 0) } else { left });
        }
        if let Some(bits) = self.constant(right) {
            return self.fold_bitwise_constant(op, left, bits);
        }
        for (first, second) in [(left, right), (right, left)] {
            let Some((inner, a, b)) = self.parts(first) else { continue };
            if inner == Op::Not && a == second {
                return Some(self.int(self.ty(left), if op == Op::And { 0 } else { u128::MAX }));
            }
            if matches!(inner, Op::And | Op::Or | Op::Xor) && (a == second || b == second) {
                match (op, inner) {
                    (Op::Xor, Op::Xor) => return Some(if a == second { b } else { a }),
                    (Op::And, Op::And) | (Op::Or, Op::Or) => return Some(first),
                    (Op::And, Op::Or) | (Op::Or, Op::And) => return Some(second),
                    _ => {}
                }
            }
        }
        if let Some(result) = self.factor_bitwise(op, left, right) {
            return Some(result);
        }
        match op {
            Op::Or => self.fold_byte_swap(left, right).or_else(|| self.fold_rotation(op, left, right)),
            Op::Xor => self.fold_rotation(op, left, right),
            _ => None,
        }
    }

    /// Does once, afterwards, what is done alike to both operands.
    fn factor_bitwise(&mut self, op: Op, left: Value, right: Value) -> Option<Value> {
        let ((inner, a, b), (other, c, d)) = (self.parts(left)?, self.parts(right)?);
        if inner != other || !self.has_one_use(left) || !self.has_one_use(right) {
            return None;
        }
        let (first, second, shared) = match inner {
            Op::Not if op != Op::Xor => {
                let dual = self.binary(if op == Op::And { Op::Or } else { Op::And }, a, c);
                return Some(self.unary(Op::Not, dual));
            }
            Op::And | Op::Shl | Op::LShr | Op::AShr if b == d => (a, c, b),
            Op::And if a == c => (b, d, a),
            _ => return None,
        };
        let combined = self.binary(op, first, second);
        Some(self.binary(inner, combined, shared))
    }

    fn fold_bitwise_constant(&mut self, op: Op, left: Value, bits: u128) -> Option<Value> {
        let (ty, all) = (self.ty(left), mask(self.width(left)));
        if let Some((inner, first)) = self.immediate_of(left, op) {
            let merged = match op {
                Op::And => first & bits,
                Op::Or => first | bits,
                _ => first ^ bits,
            };
            return Some(if merged == first { left } else { self.immediate(op, inner, merged) });
        }
        match op {
            Op::And => self.fold_mask(left, bits),
            _ if bits == 0 => Some(left),
            Op::Or => (bits == all).then(|| self.int(ty, all)),
            _ => (bits == all).then(|| self.unary(Op::Not, left)),
        }
    }

    fn fold_mask(&mut self, left: Value, bits: u128) -> Option<Value> {
        let (ty, known) = (self.ty(left), self.known(left));
        if known.possible() & !bits == 0 {
            return Some(left);
        }
        if bits & !(known.zeros | known.ones) == 0 {
            return Some(self.int(ty, known.ones & bits));
        }
        let (inner, a, b) = self.parts(left)?;
        let reach = mask(128 - bits.leading_zeros());
        let simpler = match inner {
            Op::Or | Op::Xor if self.known(b).possible() & bits == 0 => a,
            Op::Or | Op::Xor if self.known(a).possible() & bits == 0 => b,
            Op::Add | Op::Sub if self.known(b).possible() & reach == 0 => a,
            Op::SExt if bits & !mask(self.width(a)) == 0 && (self.has_one_use(left) || self.width(a) == 1) => {
                self.resize(a, ty, Op::ZExt)
            }
            Op::AShr if self.has_one_use(left) => {
                let (_, count) = self.shift_of(left, inner)?;
                (bits & !mask(self.width(left) - count) == 0).then(|| self.binary(Op::LShr, a, b))?
            }
            _ => return None,
        };
        Some(self.immediate(Op::And, simpler, bits))
    }

    pub(super) fn fold_not(&mut self, operand: Value) -> Option<Value> {
        match self.parts(operand)? {
            (Op::Not, inner, _) => Some(inner),
            (Op::Neg, inner, _) => Some(self.immediate(Op::Add, inner, u128::MAX)),
            (op, left, right) => op.inverted().map(|inverse| self.binary(inverse, left, right)),
        }
    }

    /// `left | right`, if that holds the bytes of one value in reverse.
    fn fold_byte_swap(&mut self, left: Value, right: Value) -> Option<Value> {
        let ty = self.ty(left);
        if ty != Type::I32 && ty != Type::I64 {
            return None;
        }
        let (mut source, bytes) = (None, self.width(left) as usize / 8);
        let map = merge(self.byte_map(left, &mut source, SWAP_DEPTH)?, self.byte_map(right, &mut source, SWAP_DEPTH)?)?;
        let is_reversed = (0..bytes).all(|byte| map[byte] == Some((bytes - 1 - byte) as u8));
        source.filter(|_| is_reversed).map(|source| self.unary(Op::Bswap, source))
    }

    fn byte_map(&self, value: Value, source: &mut Option<Value>, depth: u32) -> Option<ByteMap> {
        let bytes = self.width(value) as usize / 8;
        let depth = depth.checked_sub(1)?;
        let map = |pick: &dyn Fn(usize) -> Option<u8>| std::array::from_fn(|byte| pick(byte).filter(|_| byte < bytes));
        match self.parts(value).map(|(op, a, b)| (op, a, b, self.constant(b))) {
            Some((Op::Or, a, b, _)) => merge(self.byte_map(a, source, depth)?, self.byte_map(b, source, depth)?),
            Some((Op::And, a, _, Some(bits))) if bits.to_le_bytes().iter().all(|byte| matches!(byte, 0 | 0xff)) => {
                let inner = self.byte_map(a, source, depth)?;
                Some(map(&|byte| inner[byte].filter(|_| bits.to_le_bytes()[byte] != 0)))
            }
            Some((op @ (Op::Shl | Op::LShr | Op::Rotl), a, _, Some(count)))
                if count % 8 == 0 && count / 8 < bytes as u128 =>
            {
                let (inner, distance) = (self.byte_map(a, source, depth)?, count as usize / 8);
                Some(map(&|byte| match op {
                    Op::Shl => inner[byte.checked_sub(distance)?],
                    Op::LShr => *inner.get(byte + distance)?,
                    _ => inner[(byte + bytes - distance) % bytes],
                }))
            }
            _ => (*source.get_or_insert(value) == value).then(|| map(&|byte| Some(byte as u8))),
        }
    }
}

fn merge(first: ByteMap, second: ByteMap) -> Option<ByteMap> {
    let is_disjoint = first.iter().zip(&second).all(|(a, b)| a.is_none() || b.is_none());
    is_disjoint.then(|| std::array::from_fn(|byte| first[byte].or(second[byte])))
}
