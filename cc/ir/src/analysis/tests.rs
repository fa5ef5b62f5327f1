//! The analyses against their definitions, on seeded random graphs and on every pair of small operands.

use super::*;
use crate::{Block, Op, Wrap};

struct Edges(Vec<Vec<u32>>);

impl Graph for Edges {
    fn block_count(&self) -> usize {
        self.0.len()
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.0[block.as_u32() as usize].iter().map(|&target| Block::from_u32(target))
    }
}

impl Edges {
    fn reaches(&self, from: Block, to: Block, avoiding: Block) -> bool {
        let (mut seen, mut pending) = (vec![avoiding], vec![from]);
        while let Some(block) = pending.pop() {
            if !seen.contains(&block) {
                seen.push(block);
                pending.extend(self.successors(block));
            }
        }
        seen[1..].contains(&to)
    }
}

fn random_graphs() -> impl Iterator<Item = Edges> {
    let mut state = 1u64;
    let mut below = move |limit: u32| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as u32 % limit
    };
    (0..500).map(move |_| Edges((0..12).map(|_| (0..1 + below(3)).map(|_| 1 + below(11)).collect()).collect()))
}

#[test]
fn dominators_and_loops_match_their_definitions() {
    for graph in random_graphs() {
        let cfg = Cfg::new(&graph);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        for &above in cfg.reverse_postorder() {
            let latches = || cfg.predecessors(above).iter().filter(|&&from| dominators.dominates(above, from));
            assert_eq!(loops.headed_by(above).is_some(), latches().next().is_some());
            for &below in cfg.reverse_postorder() {
                assert_eq!(dominators.dominates(above, below), !graph.reaches(Block::from_u32(0), below, above));
                if let Some(id) = loops.headed_by(above) {
                    let inside = below == above || latches().any(|&latch| graph.reaches(below, latch, above));
                    assert_eq!(loops.contains(id, below), inside);
                }
            }
        }
    }
}

#[test]
fn nested_loops_multiply_frequencies() {
    let cfg = Cfg::new(&Edges(vec![vec![1], vec![2], vec![2, 3], vec![1, 4], vec![]]));
    let frequencies = Frequencies::new(&cfg, &Loops::new(&cfg, &Dominators::new(&cfg)), |_, _| 1.0);
    let rounded: Vec<f32> = (0..5).map(|block| frequencies.block(Block::from_u32(block)).round()).collect();
    assert_eq!(rounded, [1.0, 16.0, 256.0, 16.0, 1.0]);
}

#[test]
fn known_bits_hold_for_every_value_that_fits_them() {
    let patterns = || (0..8).flat_map(|zeros| (0..8).map(move |ones| KnownBits { zeros, ones, width: 3 }));
    let fits = |known: KnownBits, value: u128| value & known.zeros == 0 && value & known.ones == known.ones;
    type Meaning = fn(u128, u128) -> Option<u128>;
    let meanings: [(Op, Meaning); 7] = [
        (Op::Add, |a, b| Some(a + b)),
        (Op::Sub, |a, b| Some(a + 8 - b)),
        (Op::Mul, |a, b| Some(a * b)),
        (Op::UDiv, u128::checked_div),
        (Op::URem, u128::checked_rem),
        (Op::Shl, |a, b| (b < 3).then(|| a << b)),
        (Op::AShr, |a, b| (b < 3).then(|| (if a < 4 { a } else { a | 0x38 }) >> b)),
    ];
    for (op, meaning) in meanings {
        for operands in patterns().flat_map(|left| patterns().map(move |right| [left, right])) {
            let result = KnownBits::of_operation(op, Wrap::Wraps, 3, |position| operands[position]);
            for (a, b) in (0..64).map(|pair| (pair / 8, pair % 8)) {
                if fits(operands[0], a) && fits(operands[1], b) {
                    assert!(meaning(a, b).is_none_or(|value| fits(result, value % 8)), "{op:?} {a} {b}");
                }
            }
        }
    }
}
