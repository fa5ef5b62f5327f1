//! Counting bits and reversing bytes.

use zsim_ir::{Op, Value};
use zsim_isa::mask;

use super::{Legaliser, Parts, one};

impl Legaliser<'_> {
    /// `clz`, `ctz` or `popcount`.
    pub(super) fn count_bits(&mut self, op: Op, value: &[Value], bits: u32) -> Parts {
        let width = self.word_bits;
        let spare = width - self.top_bits(bits);
        let mut words = if op == Op::Ctz { Parts::from_slice(value) } else { self.extend_top(value, bits, false) };
        if op == Op::Ctz {
            words.reverse();
            words[0] = self.by(Op::Or, words[0], !mask(width - spare));
        }
        // Each word overrides the count so far, unless it is zero.
        let mut count = self.unary(op, words[0]);
        for &word in &words[1..] {
            let own = self.unary(op, word);
            count = if op == Op::Popcount {
                self.binary(Op::Add, count, own)
            } else {
                let (passed, counts) = (self.by(Op::Add, count, width), self.has_bits(word, mask(width)));
                self.choose(counts, &[own], &[passed])[0]
            };
        }
        if op == Op::Clz {
            count = self.by(Op::Sub, count, spare);
        }
        self.resize(&[count], width, bits, false)
    }

    /// A unary operation on a word that the machine lacks.
    pub(super) fn expand_bit_count(&mut self, op: Op, word: Value) -> Value {
        let width = self.word_bits;
        match op {
            Op::Bswap => self.swap_word(word),
            Op::Popcount => self.count_ones(word),
            Op::Ctz => {
                let (below, inverse) = (self.by(Op::Sub, word, 1u32), self.unary(Op::Not, word));
                let trailing = self.binary(Op::And, below, inverse);
                if self.has(Op::Popcount) || !self.has(Op::Clz) {
                    return self.unary(Op::Popcount, trailing);
                }
                let (all, leading) = (self.number(width), self.unary(Op::Clz, trailing));
                self.binary(Op::Sub, all, leading)
            }
            _ => {
                let smeared = (0..width.next_power_of_two().ilog2()).fold(word, |word, power| {
                    let shifted = self.by(Op::LShr, word, 1u32 << power);
                    self.binary(Op::Or, word, shifted)
                });
                let leading = self.unary(Op::Not, smeared);
                self.unary(Op::Popcount, leading)
            }
        }
    }

    /// Sums fields of 2, 4 and 8 bits in parallel, and then the bytes.
    fn count_ones(&mut self, word: Value) -> Value {
        let mut field = |word, shift: u32, kept: u32| {
            let shifted = self.by(Op::LShr, word, shift);
            self.by(Op::And, shifted, kept)
        };
        let odd = field(word, 1, 0x5555_5555);
        let pairs = self.binary(Op::Sub, word, odd);
        let (shifted, low) = (self.by(Op::LShr, pairs, 2u32), self.by(Op::And, pairs, 0x3333_3333u32));
        let high = self.by(Op::And, shifted, 0x3333_3333u32);
        let mut sums = self.binary(Op::Add, low, high);
        for (shift, kept) in [(4, 0x0f0f_0f0f), (8, u32::MAX), (16, 0x3f)] {
            let shifted = self.by(Op::LShr, sums, shift as u32);
            let added = self.binary(Op::Add, sums, shifted);
            sums = self.by(Op::And, added, kept);
        }
        sums
    }

    pub(super) fn swap_bytes(&mut self, value: &[Value], bits: u32) -> Parts {
        if bits == 16 && self.word_bits > 16 && !self.has(Op::Bswap) {
            let clean = self.extend(value[0], bits, false);
            let (low, high) = (self.by(Op::LShr, clean, 8u32), self.by(Op::Shl, clean, 8u32));
            return one(self.binary(Op::Or, low, high));
        }
        let swapped: Parts = value.iter().rev().map(|&word| self.unary(Op::Bswap, word)).collect();
        let all = value.len() as u32 * self.word_bits;
        self.shift_by(Op::LShr, &swapped, all, all - bits)
    }

    /// Rotation brings bytes two apart to their places together.
    fn swap_word(&mut self, word: Value) -> Value {
        let moves: &[(u32, u32)] = match self.word_bits {
            16 => &[(0xffff, 8)],
            24 => &[(0xff_0000, 8), (0xff00, 0), (0xff, 16)],
            _ => &[(0xff00_ff00, 8), (0x00ff_00ff, 24)],
        };
        moves.iter().fold(self.number(0), |swapped, &(bytes, distance)| {
            let kept = self.by(Op::And, word, bytes);
            let moved = self.by(Op::Rotl, kept, distance);
            self.binary(Op::Or, swapped, moved)
        })
    }
}
