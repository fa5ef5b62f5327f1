//! The random choices that the generators make.

use std::ops::RangeInclusive;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use zsim_isa::mask;

/// Powers of two around which immediates, words and conversions change their behaviour.
const EDGES: [u32; 12] = [3, 5, 7, 8, 11, 15, 16, 23, 24, 31, 32, 63];

const EDGE_FLOATS: [f64; 16] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    2.0,
    4.0,
    0.1,
    32767.5,
    8_388_607.5,
    16_777_217.0,
    2_147_483_648.0,
    -2_147_483_649.0,
    4_294_967_296.0,
    1e-40,
    3e38,
];

pub struct Dice(pub StdRng);

impl Dice {
    /// Different lists of up to four numbers give unrelated choices.
    pub fn new(seeds: &[u64]) -> Dice {
        let mut seed = [0; 32];
        seed.chunks_mut(8).zip(seeds).for_each(|(bytes, number)| bytes.copy_from_slice(&number.to_le_bytes()));
        Dice(StdRng::from_seed(seed))
    }

    pub fn between(&mut self, range: RangeInclusive<u32>) -> u32 {
        self.0.random_range(range)
    }

    pub fn signed(&mut self, range: RangeInclusive<i128>) -> i128 {
        self.0.random_range(range)
    }

    pub fn percent(&mut self, chance: u32) -> bool {
        self.0.random_ratio(chance, 100)
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.between(0..=items.len() as u32 - 1) as usize].clone()
    }

    pub fn pick_any<T>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let mut items = Vec::from_iter(items);
        let last = items.len().checked_sub(1)?;
        Some(items.swap_remove(self.between(0..=last as u32) as usize))
    }

    /// At least one weight must be above zero.
    pub fn weighted<T: Clone>(&mut self, choices: &[(u32, T)]) -> T {
        let mut left = self.between(1..=choices.iter().map(|(weight, _)| weight).sum());
        let reaches = |(weight, _): &&(u32, T)| {
            left = left.saturating_sub(*weight);
            left == 0
        };
        choices.iter().find(reaches).expect("the weights reach their own sum").1.clone()
    }

    /// The same choices with some left out and some favoured. A case that does a few things often meets their
    /// interactions sooner than one that does everything rarely. The first choice always stays.
    pub fn swarm<T: Clone>(&mut self, choices: &[(u32, T)]) -> Vec<(u32, T)> {
        let mut scale = |index| if index == 0 { 1 } else { self.pick(&[0, 0, 1, 1, 1, 3]) };
        choices.iter().enumerate().map(|(index, (weight, item))| (weight * scale(index), item.clone())).collect()
    }

    /// An integer of this width, most often small or near an edge.
    pub fn integer(&mut self, bits: u32) -> u128 {
        let value = match self.between(0..=9) {
            0..=2 => self.signed(-2..=9),
            3 => self.signed(-130..=260),
            4 => 1 << self.between(0..=bits.min(127) - 1),
            5 => (1i128 << (bits - 1)).wrapping_add(self.signed(-1..=1)),
            6 | 7 => ((1 << self.pick(&EDGES)) + self.signed(-1..=1)) * self.pick(&[1, 1, -1]),
            _ => self.0.random(),
        };
        value as u128 & mask(bits)
    }

    /// A number that is finite as an `f32` too.
    pub fn float(&mut self) -> f64 {
        match self.between(0..=3) {
            0 => self.pick(&EDGE_FLOATS),
            1 => self.signed(-40..=40) as f64 / 4.0,
            2 => self.0.random_range(-2.0..2.0),
            _ => self.0.random_range(-70000.0..70000.0),
        }
    }
}
