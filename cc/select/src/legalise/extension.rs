//! The bits of a word above a narrow integer. They are left unspecified until an operation reads them.

use zsim_ir::{Op, Type, Value};
use zsim_isa::{mask, signed};

use super::{Legaliser, Parts};

impl Legaliser<'_> {
    pub(super) fn is_extended(&self, word: Value, bits: u32, with_sign: bool) -> bool {
        let spare = self.word_bits - bits;
        spare == 0 || if with_sign { self.sign_bits(word) > spare } else { self.known(word).leading_zeros() >= spare }
    }

    /// Whether `extend` would write no instruction.
    pub(super) fn extends_freely(&self, word: Value, bits: u32, with_sign: bool) -> bool {
        self.constant(word).is_some()
            || self.extended.contains_key(&(word, bits, with_sign))
            || self.is_extended(word, bits, with_sign)
    }

    /// A word whose upper bits are zeros, or copies of the top one of its low `bits`.
    pub(super) fn extend(&mut self, word: Value, bits: u32, with_sign: bool) -> Value {
        if bits == self.word_bits {
            return word;
        }
        if let Some(value) = self.constant(word) {
            return self.bits_constant(if with_sign { signed(value, bits) as u128 } else { value & mask(bits) });
        }
        if let Some(&extended) = self.extended.get(&(word, bits, with_sign)) {
            return extended;
        }
        if self.is_extended(word, bits, with_sign) {
            return word;
        }
        let extended = if !with_sign {
            self.by(Op::And, word, mask(bits))
        } else if self.target.extends_sign(bits) {
            let narrow = self.out.op(Op::Trunc, Type::int(bits), &[word]);
            self.out.op(Op::SExt, self.word, &[narrow])
        } else {
            let raised = self.by(Op::Shl, word, self.word_bits - bits);
            self.by(Op::AShr, raised, self.word_bits - bits)
        };
        self.extended.insert((word, bits, with_sign), extended);
        extended
    }

    /// How many bits of an integer are in its top word.
    pub(super) fn top_bits(&self, bits: u32) -> u32 {
        (bits - 1) % self.word_bits + 1
    }

    pub(super) fn extend_top(&mut self, parts: &[Value], bits: u32, with_sign: bool) -> Parts {
        let mut parts = Parts::from_slice(parts);
        if let Some(top) = parts.last_mut() {
            *top = self.extend(*top, self.top_bits(bits), with_sign);
        }
        parts
    }

    /// An integer at another width.
    pub(super) fn resize(&mut self, parts: &[Value], from: u32, to: u32, with_sign: bool) -> Parts {
        let count = self.words_in(to);
        if to <= from {
            return Parts::from_slice(&parts[..count]);
        }
        let mut parts = self.extend_top(parts, from, with_sign);
        if parts.len() < count {
            let fill = if with_sign { self.sign_of(parts[parts.len() - 1]) } else { self.number(0) };
            parts.resize(count, fill);
        }
        parts
    }

    /// The low words that hold the whole value, as far as is known. The top word is already extended.
    pub(super) fn significant<'p>(&self, mut parts: &'p [Value], with_sign: bool) -> &'p [Value] {
        while let [.., below, top] = *parts {
            let unshifted = |word: Value| self.with_constant(word, Op::AShr).map_or(word, |(source, _)| source);
            let is_redundant = match (self.constant(top), self.with_constant(top, Op::AShr)) {
                (Some(0), _) => !with_sign || self.known(below).is_non_negative(),
                (Some(bits), _) => {
                    with_sign && bits == mask(self.word_bits) && self.known(below).ones >> (self.word_bits - 1) == 1
                }
                (_, Some((source, count))) => {
                    with_sign && count == (self.word_bits - 1).into() && unshifted(source) == unshifted(below)
                }
                _ => false,
            };
            if !is_redundant {
                break;
            }
            parts = &parts[..parts.len() - 1];
        }
        parts
    }
}
