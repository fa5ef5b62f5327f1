//! Joins values that a tie or a phi connects and that are never live together, the hottest links first.

use zsim_mir::{Function, Imm, Reg};

use super::commute::ties;
use super::liveness::{Liveness, Span, Spans};
use crate::flow::Flow;

/// A chunk is named by one of its values. That name is also its home's.
pub struct Chunks {
    leaders: Vec<Reg>,
    /// By leader. Empty when nothing is planned.
    pub spans: Vec<Spans>,
}

impl Chunks {
    pub fn new(
        function: &Function,
        flow: &Flow,
        liveness: &Liveness,
        constants: &[Option<Imm>],
        coalesce: bool,
    ) -> Chunks {
        let leaders = (0..function.files.len()).map(Reg::from_index).collect();
        if !coalesce {
            return Chunks { leaders, spans: Vec::new() };
        }
        let mut chunks = Chunks { leaders, spans: liveness.spans(function, flow) };
        let mut links = Vec::new();
        for &block in flow.order() {
            let data = &function.blocks[block];
            for phi in &data.phis {
                links.extend(phi.args.iter().map(|&(from, arg)| (function.blocks[from].frequency, arg, phi.result)));
            }
            links.extend(data.insts.iter().flat_map(ties).map(|(old, new)| (data.frequency, old, new)));
        }
        links.retain(|&(_, old, _)| constants[old.index()].is_none());
        links.sort_by(|first, second| second.0.total_cmp(&first.0));
        for (_, old, new) in links {
            chunks.join(old, new);
        }
        for index in 0..chunks.leaders.len() {
            chunks.leaders[index] = chunks.find(Reg::from_index(index));
        }
        chunks
    }

    pub fn leader(&self, value: Reg) -> Reg {
        self.leaders[value.index()]
    }

    fn find(&mut self, mut value: Reg) -> Reg {
        while self.leader(value) != value {
            self.leaders[value.index()] = self.leader(self.leader(value));
            value = self.leader(value);
        }
        value
    }

    fn join(&mut self, first: Reg, second: Reg) {
        let (mut large, mut small) = (self.find(first), self.find(second));
        if self.spans[large.index()].len() < self.spans[small.index()].len() {
            (large, small) = (small, large);
        }
        if large == small || self.spans[small.index()].iter().any(|&span| overlaps(&self.spans[large.index()], span)) {
            return;
        }
        for span in std::mem::take(&mut self.spans[small.index()]) {
            insert(&mut self.spans[large.index()], span);
        }
        self.leaders[small.index()] = large;
    }
}

fn overlaps(spans: &Spans, span: Span) -> bool {
    spans.get(spans.partition_point(|other| other.end <= span.start)).is_some_and(|other| other.start < span.end)
}

fn insert(spans: &mut Spans, mut span: Span) {
    let index = spans.partition_point(|other| other.end <= span.start);
    if spans.get(index).is_some_and(|next| next.start == span.end) {
        span.end = spans.remove(index).end;
    }
    match index.checked_sub(1).map(|previous| &mut spans[previous]) {
        Some(previous) if previous.end == span.start => previous.end = span.end,
        _ => spans.insert(index, span),
    }
}
