//! Switches: a tree of comparisons whose leaves are ranges, bit tests and jump tables, whichever costs least.

use smallvec::SmallVec;
use zsim_ir::{Block, Hint, Op, Terminator, Type, Value};
use zsim_isa::mask;

use super::{Legaliser, Parts};
use crate::Goal;

/// The most table entries for each range of cases, in quick code and in small code.
const ENTRIES_PER_RANGE: [u128; 2] = [10, 3];
/// A table may be this long in quick code, so that a switch on a byte needs no check of its bounds.
const BYTE_VALUES: u128 = 256;
/// What the tests for equality and the jumps to the cases add to the depth of a balanced tree, on average.
const LEAF_COMPARISONS: f32 = 1.5;
/// The most cases of one target that are tested by a run of guarded comparisons.
const MOST_CHAINED: usize = 10;
/// The most targets that a set of bit tests tells apart.
const BIT_TESTS: usize = 3;

/// Consecutive keys with one target. A key is a case plus the switch's `bias`, so that keys order as unsigned.
#[derive(Clone, Copy)]
struct Range {
    low: u128,
    high: u128,
    target: Block,
}

/// The lowest and highest keys that can reach a point.
type Bounds = (u128, u128);

struct Switch {
    /// Extended to whole words.
    value: Parts,
    bits: u32,
    /// The sign bit if the cases are ordered as signed numbers, and else zero.
    bias: u128,
    default: Block,
    /// Whether some case always matches.
    is_complete: bool,
}

impl Legaliser<'_> {
    pub(super) fn switch(&mut self, value: Value, cases: &[u128], targets: &[Block]) {
        let (bits, default) = (self.old.ty(value).lane_bits(), targets[0]);
        let parts = self.in_registers(value);
        let sign = 1 << (bits - 1);
        let span = |bias: u128| {
            cases
                .iter()
                .map(|case| case ^ bias)
                .max()
                .zip(cases.iter().map(|case| case ^ bias).min())
                .map(|(high, low)| high - low)
        };
        let top = parts[parts.len() - 1];
        let free = [false, true].map(|with_sign| self.extends_freely(top, self.top_bits(bits), with_sign));
        let bias = if span(sign) < span(0) || (span(sign) == span(0) && free[1] && !free[0]) { sign } else { 0 };
        let mut sorted: Vec<_> = cases
            .iter()
            .zip(&targets[1..])
            .filter(|case| *case.1 != default)
            .map(|(case, &target)| (case ^ bias, target))
            .collect();
        sorted.sort_unstable();
        let mut ranges: Vec<Range> = Vec::new();
        for (key, target) in sorted {
            match ranges.last_mut() {
                Some(last) if last.target == target && last.high + 1 == key => last.high = key,
                _ => ranges.push(Range { low: key, high: key, target }),
            }
        }
        let value = self.extend_top(&parts, bits, bias != 0);
        let is_complete = self.old.is_impossible(default);
        let most = if bias == 0 && value.len() == 1 { self.known(value[0]).possible() } else { mask(bits) };
        ranges.retain(|range| range.low <= most);
        let switch = Switch { value, bits, bias, default, is_complete };
        if self.suits_chain(&switch, &ranges) {
            return self.chain(&switch, &ranges);
        }
        let clusters = self.clusters(&switch, &ranges, most);
        self.decide(&switch, &clusters, (0, most));
    }

    /// Whether a table is better than comparisons for these ranges.
    fn suits_table(&self, ranges: &[Range], checks_bounds: bool) -> bool {
        if self.old.restrictions.no_jump_tables {
            return false;
        }
        let comparisons = ranges.len() + ranges.iter().filter(|range| range.low < range.high).count();
        if self.job.goal == Goal::Size {
            return comparisons > 4;
        }
        let tree = self.target.costs.branch() as f32 * ((comparisons as f32).log2() + LEAF_COMPARISONS);
        comparisons > 3 && tree >= self.target.costs.jump_table(checks_bounds) as f32
    }

    /// The entries that a table may have however few its cases are.
    fn spare_entries(&self) -> u128 {
        if self.job.goal == Goal::Speed && self.out.model.pointer_bits > 16 { BYTE_VALUES } else { 0 }
    }

    /// Whether all cases have one target, and are so few that comparing with each is quickest.
    fn suits_chain(&self, switch: &Switch, ranges: &[Range]) -> bool {
        let cases = ranges.iter().map(|range| range.high - range.low + 1).sum::<u128>();
        let most = || if self.suits_bit_tests(ranges) { MOST_CHAINED / 2 } else { MOST_CHAINED };
        self.target.machine.predication
            && switch.value.len() == 1
            && ranges.len() > 1
            && cases <= most() as u128
            && ranges.iter().all(|range| range.target == ranges[0].target)
    }

    fn chain(&mut self, switch: &Switch, ranges: &[Range]) {
        let mut matches = self.truth(false);
        for key in ranges.iter().flat_map(|range| range.low..=range.high) {
            let is_case = self.compare_key(switch, Op::Eq, key);
            matches = self.combine(Op::Or, matches, is_case);
        }
        self.branch(matches, [ranges[0].target, switch.default], Hint::None);
    }

    fn suits_bit_tests(&self, ranges: &[Range]) -> bool {
        let mut targets = SmallVec::<[Block; 4]>::new();
        let is_narrow = span(ranges) < self.word_bits.into() && self.has(Op::Shl);
        is_narrow
            && ranges.iter().all(|range| {
                targets.extend((!targets.contains(&range.target)).then_some(range.target));
                targets.len() <= BIT_TESTS
            })
            && ranges.len() > 2 * targets.len()
    }

    /// Groups the ranges from the left, each time as many as one table or set of bit tests can take.
    fn clusters<'r>(&self, switch: &Switch, mut ranges: &'r [Range], most: u128) -> Vec<&'r [Range]> {
        let entries = ENTRIES_PER_RANGE[usize::from(self.job.goal == Goal::Size)];
        let most_entries = mask(self.out.model.pointer_bits) / 16;
        let mut clusters = Vec::new();
        while !ranges.is_empty() {
            let is_dense = |count: usize| {
                span(&ranges[..count]) < (entries * count as u128).clamp(self.spare_entries(), most_entries)
            };
            // A prefix may be sparse though a longer one is dense, so the search goes on for a while.
            let mut dense = 1;
            for count in 2..=ranges.len() {
                if is_dense(count) {
                    dense = count;
                } else if count > 2 * dense + 16 {
                    break;
                }
            }
            let tested =
                (1..=ranges.len().min(self.word_bits as usize)).rfind(|&count| self.suits_bit_tests(&ranges[..count]));
            let tabled = Some(dense).filter(|&count| self.suits_table(&ranges[..count], most >= self.spare_entries()));
            let count = if switch.value.len() == 1 { tabled.max(tested).unwrap_or(1) } else { 1 };
            clusters.push(&ranges[..count]);
            ranges = &ranges[count..];
        }
        clusters
    }

    fn decide(&mut self, switch: &Switch, clusters: &[&[Range]], mut bounds: Bounds) {
        if clusters.len() > 3 || (clusters.len() > 1 && clusters.iter().any(|cluster| cluster.len() > 1)) {
            let (below, above) = clusters.split_at(clusters.len() / 2);
            let pivot = above[0][0].low;
            let halves = [self.add_block(), self.add_block()];
            let is_below = self.compare_key(switch, Op::ULt, pivot);
            self.branch(is_below, halves, Hint::None);
            for (block, clusters, bounds) in
                [(halves[0], below, (bounds.0, pivot - 1)), (halves[1], above, (pivot, bounds.1))]
            {
                self.enter(block);
                self.decide(switch, clusters, bounds);
            }
            return;
        }
        for (index, &cluster) in clusters.iter().enumerate() {
            let is_last = index + 1 == clusters.len();
            let (low, high) = (cluster[0].low, cluster[cluster.len() - 1].high);
            let otherwise = if is_last { switch.default } else { self.add_block() };
            if is_last && switch.is_complete {
                bounds = (low, high);
            }
            if let [range] = cluster {
                let within = self.key_within(switch, (low, high), bounds);
                self.branch(within, [range.target, otherwise], Hint::None);
            } else {
                self.dispatch(switch, cluster, bounds, otherwise);
            }
            if is_last {
                return;
            }
            self.enter(otherwise);
            if low <= bounds.0 {
                bounds.0 = high + 1;
            }
        }
        self.out.jump(switch.default);
    }

    fn case_constant(&mut self, switch: &Switch, key: u128) -> Parts {
        let constant = self.integer_constant(switch.bits, key ^ switch.bias);
        self.extend_top(&constant, switch.bits, switch.bias != 0)
    }

    /// `op` is equality or an unsigned order of keys.
    fn compare_key(&mut self, switch: &Switch, op: Op, key: u128) -> Value {
        let op = if switch.bias != 0 { op.other_signedness() } else { op };
        let constant = self.case_constant(switch, key);
        self.compare(op, &switch.value, &constant, switch.value.len() as u32 * self.word_bits)
    }

    fn key_within(&mut self, switch: &Switch, (low, high): Bounds, bounds: Bounds) -> Value {
        match (low <= bounds.0, high >= bounds.1) {
            (true, true) => self.truth(true),
            _ if low == high => self.compare_key(switch, Op::Eq, low),
            (true, false) => self.compare_key(switch, Op::ULe, high),
            (false, true) => self.compare_key(switch, Op::UGe, low),
            (false, false) if self.target.machine.predication || switch.value.len() > 1 => {
                let ends = [self.compare_key(switch, Op::UGe, low), self.compare_key(switch, Op::ULe, high)];
                self.combine(Op::And, ends[0], ends[1])
            }
            (false, false) => self.index_within(switch, (low, high), bounds).1,
        }
    }

    /// The key less `low`, for a switch on one word, and whether the key is in the range.
    fn index_within(&mut self, switch: &Switch, (low, high): Bounds, bounds: Bounds) -> (Value, Value) {
        let first = self.case_constant(switch, low)[0];
        let (index, last) = (self.binary(Op::Sub, switch.value[0], first), self.bits_constant(high - low));
        (
            index,
            if low <= bounds.0 && high >= bounds.1 {
                self.truth(true)
            } else {
                self.compare_words(Op::ULe, index, last)
            },
        )
    }

    /// Bit tests or a table.
    fn dispatch(&mut self, switch: &Switch, ranges: &[Range], bounds: Bounds, outside: Block) {
        let tests_bits = self.suits_bit_tests(ranges);
        let (mut low, mut high) = (ranges[0].low, ranges[ranges.len() - 1].high);
        if !tests_bits && bounds.1 - bounds.0 < self.spare_entries() {
            (low, high) = (low.min(bounds.0), high.max(bounds.1));
        }
        // Starting from case zero saves a subtraction.
        let room = if tests_bits { u128::from(self.word_bits) - (high - low) } else { 4.max(self.spare_entries() / 4) };
        if low.checked_sub(switch.bias).is_some_and(|case| case < room) {
            low = switch.bias;
        }
        let (index, within) = self.index_within(switch, (low, high), bounds);
        let inside = self.add_block();
        self.branch(within, [inside, outside], if tests_bits { Hint::None } else { Hint::Likely });
        self.enter(inside);
        let keys = |range: &Range| (range.low - low) as usize..=(range.high - low) as usize;
        if tests_bits {
            let mut sets = SmallVec::<[(Block, u128); BIT_TESTS]>::new();
            for range in ranges {
                let bits = keys(range).fold(0, |bits, key| bits | 1 << key);
                match sets.iter_mut().find(|set| set.0 == range.target) {
                    Some(set) => set.1 |= bits,
                    None => sets.push((range.target, bits)),
                }
            }
            sets.sort_by_key(|set| std::cmp::Reverse(set.1.count_ones()));
            let one = self.number(1);
            let bit = self.binary(Op::Shl, one, index);
            for (target, bits) in sets {
                let (matches, next) = (self.has_bits(bit, bits), self.add_block());
                self.branch(matches, [target, next], Hint::None);
                self.enter(next);
            }
            return self.out.jump(switch.default);
        }
        let mut targets = vec![switch.default; (high - low) as usize + 1];
        ranges.iter().for_each(|range| targets[keys(range)].fill(range.target));
        let entry_bytes = self.out.model.size(Type::PTR);
        let value = self.by(Op::Shl, index, entry_bytes.ilog2());
        let cases = (0..targets.len() as u128).map(|entry| entry * u128::from(entry_bytes)).collect();
        targets.insert(0, targets[0]);
        self.out.terminate(Terminator::Switch { value, cases, targets });
    }
}

fn span(ranges: &[Range]) -> u128 {
    ranges[ranges.len() - 1].high - ranges[0].low
}
