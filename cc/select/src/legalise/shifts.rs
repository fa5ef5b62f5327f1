//! Shifts and rotations. A count of the width or more gives an unspecified value, so counts are seldom cleaned.

use zsim_ir::{Op, Value};
use zsim_isa::mask;

use super::words::COUNT_MASK;
use super::{Legaliser, Parts, one};
use crate::Goal;

impl Legaliser<'_> {
    /// `count` is the low word of the count.
    pub(super) fn shift(&mut self, op: Op, value: &[Value], bits: u32, mut count: Value) -> Parts {
        if bits <= COUNT_MASK.ilog2() {
            count = self.extend(count, bits, false);
        }
        if let Some(count) = self.constant(count) {
            return self.shift_by(op, value, bits, count.min(bits.into()) as u32);
        }
        let value = if op == Op::Shl { Parts::from_slice(value) } else { self.extend_top(value, bits, op == Op::AShr) };
        let is_inline = value.len() == 2 && self.job.goal != Goal::Size;
        match *value {
            [word] => one(self.binary(op, word, count)),
            _ if is_inline || self.is_routine_for(op, bits) => self.shift_words(op, value, count),
            _ => self.call_integer_routine(op, bits, &value, &[count]),
        }
    }

    pub(super) fn shift_by(&mut self, op: Op, value: &[Value], bits: u32, count: u32) -> Parts {
        if count == 0 {
            return Parts::from_slice(value);
        }
        let (width, top_bits) = (self.word_bits, self.top_bits(bits));
        let top = value[value.len() - 1];
        if value.len() == 1
            && op == Op::AShr
            && !self.target.extends_sign(bits)
            && !self.extends_freely(top, bits, true)
        {
            let raised = self.by(Op::Shl, top, width - top_bits);
            return one(self.by(op, raised, width - top_bits + count));
        }
        let value = if op == Op::Shl { Parts::from_slice(value) } else { self.extend_top(value, bits, op == Op::AShr) };
        match *value {
            [word] => return one(self.by(op, word, count)),
            _ if op == Op::Shl
                && count == 1
                && self.has_carry(false)
                && value.iter().all(|&word| self.constant(word).is_none()) =>
            {
                return self.add(Op::Add, &value, &value);
            }
            _ => {}
        }
        let moved = self.move_words(op, &value, (count / width) as usize);
        let rest = count % width;
        if rest == 0 {
            return moved;
        }
        // The words above this one are only the extension, which shifting does not change.
        let last = self.significant(&moved, op == Op::AShr).len() - 1;
        let word = |index: usize| match op {
            Op::Shl => self.join(Op::Shl, moved[index], index.checked_sub(1).map(|below| moved[below]), rest),
            _ if index > last => moved[index],
            _ if index == last => self.by(op, moved[index], rest),
            _ => self.join(Op::LShr, moved[index], Some(moved[index + 1]), rest),
        };
        (0..moved.len()).map(word).collect()
    }

    /// Shifts a word, and fills it from its neighbour.
    fn join(&mut self, op: Op, word: Value, neighbour: Option<Value>, count: u32) -> Value {
        let shifted = self.by(op, word, count);
        let Some(neighbour) = neighbour else { return shifted };
        let filling = self.by(opposite(op), neighbour, self.word_bits - count);
        self.binary(Op::Or, shifted, filling)
    }

    fn move_words(&mut self, op: Op, value: &[Value], distance: usize) -> Parts {
        let fill = if op == Op::AShr && distance > 0 { self.sign_of(value[value.len() - 1]) } else { self.number(0) };
        let source = |index: usize| if op == Op::Shl { index.checked_sub(distance) } else { Some(index + distance) };
        (0..value.len())
            .map(|index| source(index).and_then(|source| value.get(source).copied()).unwrap_or(fill))
            .collect()
    }

    /// Moves whole words as the count's upper bits say, then shifts by what is left.
    fn shift_words(&mut self, op: Op, mut value: Parts, mut count: Value) -> Parts {
        let width = self.word_bits;
        for distance in (0..=(value.len() - 1).ilog2()).rev().map(|power| 1 << power) {
            let step = self.number(distance * width);
            let moved = self.move_words(op, &value, distance as usize);
            if width.is_power_of_two() {
                let moves = self.has_bits(count, (distance * width).into());
                value = self.choose(moves, &moved, &value);
            } else {
                let moves = self.compare_words(Op::UGe, count, step);
                let less = self.binary(Op::Sub, count, step);
                (value, count) = (self.choose(moves, &moved, &value), self.choose(moves, &[less], &[count])[0]);
            }
        }
        // The neighbour moves by one and then by `width - 1 - count`, since a whole width may be too far.
        let last = self.number(width - 1);
        let back = if u128::from(width - 1) == COUNT_MASK {
            self.unary(Op::Not, count)
        } else if width.is_power_of_two() {
            count = self.binary(Op::And, count, last);
            self.binary(Op::Xor, count, last)
        } else {
            self.binary(Op::Sub, last, count)
        };
        let word = |index: usize| {
            let neighbour = if op == Op::Shl { index.checked_sub(1) } else { Some(index + 1) };
            let Some(&neighbour) = neighbour.and_then(|neighbour| value.get(neighbour)) else {
                return self.binary(op, value[index], count);
            };
            let filling = self.by(opposite(op), neighbour, 1u32);
            let filling = self.binary(opposite(op), filling, back);
            let shifted = self.binary(if op == Op::Shl { op } else { Op::LShr }, value[index], count);
            self.binary(Op::Or, shifted, filling)
        };
        (0..value.len()).map(word).collect()
    }

    pub(super) fn rotate(&mut self, value: &[Value], bits: u32, count: Value) -> Parts {
        if bits == self.word_bits {
            return one(self.binary(Op::Rotl, value[0], count));
        }
        match (value, self.constant(count)) {
            (&[low, high], Some(count))
                if bits == 2 * self.word_bits
                    && bits.is_power_of_two()
                    && self.has(Op::Rotl)
                    && !self.is_long(mask(count as u32 % self.word_bits) as i128) =>
            {
                self.rotate_pair([low, high], count as u32 % bits)
            }
            _ => self.rotate_by_shifts(value, bits, count),
        }
    }

    /// Rotates each word by itself, and then exchanges the bits that came round.
    fn rotate_pair(&mut self, mut words: [Value; 2], count: u32) -> Parts {
        words.rotate_left((count / self.word_bits) as usize);
        let count = count % self.word_bits;
        let [low, high] = words.map(|word| self.by(Op::Rotl, word, count));
        let differing = self.binary(Op::Xor, low, high);
        let exchanged = self.by(Op::And, differing, mask(count));
        self.each_word(Op::Xor, &[low, high], &[exchanged; 2])
    }

    pub(super) fn rotate_by_shifts(&mut self, value: &[Value], bits: u32, count: Value) -> Parts {
        let read = mask(bits).min(COUNT_MASK.max(u128::from(bits.next_power_of_two()) - 1));
        let count = self.by(Op::And, count, read);
        let count = self.by(Op::URem, count, bits);
        let (raised, lowered) = if let Some(count) = self.constant(count) {
            let count = count as u32;
            (self.shift_by(Op::Shl, value, bits, count), self.shift_by(Op::LShr, value, bits, (bits - count) % bits))
        } else {
            let last = self.number(bits - 1);
            let back = self.binary(Op::Sub, last, count);
            let halved = self.shift_by(Op::LShr, value, bits, 1);
            (self.shift(Op::Shl, value, bits, count), self.shift(Op::LShr, &halved, bits, back))
        };
        self.each_word(Op::Or, &raised, &lowered)
    }

    /// A shift of one word that the machine lacks.
    pub(super) fn expand_shift(&mut self, op: Op, word: Value, count: Value) -> Value {
        let width = self.word_bits;
        if op == Op::AShr {
            let sign = self.bits_constant(1 << (width - 1));
            let biased = self.binary(Op::Xor, word, sign);
            let (shifted, bias) = (self.binary(Op::LShr, biased, count), self.binary(Op::LShr, sign, count));
            return self.binary(Op::Sub, shifted, bias);
        }
        let Some(count) = self.constant(count).map(|count| count as u32) else {
            return (0..width.next_power_of_two().ilog2()).fold(word, |word, bit| {
                let (moves, moved) = (self.has_bits(count, 1 << bit), self.by(op, word, 1u32 << bit));
                self.choose(moves, &[moved], &[word])[0]
            });
        };
        let (moved, kept) = match op {
            Op::LShr if self.has(Op::AShr) => (self.by(Op::AShr, word, count), mask(width - count)),
            Op::LShr if self.has(Op::Rotl) => (self.by(Op::Rotl, word, width - count), mask(width - count)),
            Op::LShr => return self.out.op(op, self.word, &[word, word]),
            _ if count > 2 && self.has(Op::Rotl) => (self.by(Op::Rotl, word, count), !mask(count)),
            _ if count > 2 && self.has(Op::Mul) => return self.by(Op::Mul, word, 1u128 << count),
            _ => return (0..count).fold(word, |word, _| self.binary(Op::Add, word, word)),
        };
        self.by(Op::And, moved, kept)
    }
}

fn opposite(shift: Op) -> Op {
    if shift == Op::Shl { Op::LShr } else { Op::Shl }
}
