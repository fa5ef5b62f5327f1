//! Finds the value that a variable with several assignments has at any block, adding phis as they are needed.
//!
//! The iterated dominance frontier of the assignments gives the blocks that could need a phi. One is made
//! only when a question reaches it, so the result is pruned without a liveness analysis.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use zsim_ir::analysis::{Cfg, Dominators};
use zsim_ir::debug::Loc;
use zsim_ir::{Block, Function, Kind, Leaf, Type, Value};

pub struct Renamer<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    frontiers: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    variables: Vec<Variable>,
    /// For the variable being placed: its number plus one, and the block's index in its `sites`.
    marks: SecondaryMap<Block, (u32, u32)>,
    phis: Vec<NewPhi>,
    /// How many of `phis` have their entries.
    filled: usize,
}

#[derive(Clone, Copy)]
pub struct NewPhi {
    pub variable: usize,
    pub block: Block,
    pub value: Value,
}

struct Variable {
    ty: Type,
    sites: SmallVec<[Site; 1]>,
    /// From each preorder number on, the nearest site that dominates. Empty until the first question.
    spans: Vec<(u32, Option<u32>)>,
}

/// A block that assigns to the variable, or where its values meet.
#[derive(Clone, Copy)]
struct Site {
    block: Block,
    assigned: Option<Value>,
    merges: bool,
    phi: Option<Value>,
    above: Option<u32>,
}

/// Where a value comes from.
enum Source {
    Known(Value),
    /// The phi of this site, which is not made yet.
    Merge(usize),
    Nowhere,
}

impl<'a> Renamer<'a> {
    pub fn new(cfg: &'a Cfg, dominators: &'a Dominators) -> Renamer<'a> {
        let mut frontiers: SecondaryMap<Block, SmallVec<[Block; 2]>> = SecondaryMap::new();
        for &join in cfg.reverse_postorder() {
            for &predecessor in cfg.predecessors(join) {
                let mut runner = Some(predecessor);
                while runner != dominators.parent(join)
                    && let Some(block) = runner
                    && frontiers[block].last() != Some(&join)
                {
                    frontiers[block].push(join);
                    runner = dominators.parent(block);
                }
            }
        }
        let marks = SecondaryMap::new();
        Renamer { cfg, dominators, frontiers, variables: Vec::new(), marks, phis: Vec::new(), filled: 0 }
    }

    pub fn declare(&mut self, ty: Type) -> usize {
        self.variables.push(Variable { ty, sites: SmallVec::new(), spans: Vec::new() });
        self.variables.len() - 1
    }

    /// Sets the value at the end of a reachable block. A block's assignments come together, and all of a
    /// variable's come before any question about it.
    pub fn assign(&mut self, variable: usize, block: Block, value: Value) {
        let sites = &mut self.variables[variable].sites;
        match sites.last_mut() {
            Some(site) if site.block == block => site.assigned = Some(value),
            _ => sites.push(Site { block, assigned: Some(value), merges: false, phi: None, above: None }),
        }
    }

    pub fn at_start(&mut self, function: &mut Function, variable: usize, block: Block) -> Value {
        self.answer(function, variable, block, false)
    }

    pub fn at_end(&mut self, function: &mut Function, variable: usize, block: Block) -> Value {
        self.answer(function, variable, block, true)
    }

    /// As `at_start`, if that needs no new phi.
    pub fn existing_at_start(&mut self, variable: usize, block: Block) -> Option<Value> {
        match self.source(variable, block, false) {
            Source::Known(value) => Some(value),
            _ => None,
        }
    }

    pub fn blocks_with_new_phis(&self) -> Vec<Block> {
        let mut blocks: Vec<Block> = self.phis.iter().map(|phi| phi.block).collect();
        blocks.sort_unstable();
        blocks.dedup();
        blocks
    }

    /// Puts the new phis in their blocks, and lists them.
    pub fn finish(self, function: &mut Function) -> Vec<NewPhi> {
        let mut phis = self.phis;
        phis.sort_by_key(|phi| phi.block);
        for group in phis.chunk_by(|a, b| a.block == b.block) {
            function.blocks[group[0].block].body.splice(0..0, group.iter().map(|phi| phi.value));
        }
        phis
    }

    fn answer(&mut self, function: &mut Function, variable: usize, block: Block, at_end: bool) -> Value {
        let value = self.materialise(function, variable, block, at_end);
        while let Some(&NewPhi { variable, block, value }) = self.phis.get(self.filled) {
            self.filled += 1;
            let predecessors = self.cfg.predecessors(block).iter();
            let entries = predecessors.map(|&from| (from, self.materialise(function, variable, from, true))).collect();
            function.values[value].kind = Kind::Phi(entries);
        }
        value
    }

    fn materialise(&mut self, function: &mut Function, variable: usize, block: Block, at_end: bool) -> Value {
        let ty = self.variables[variable].ty;
        match self.source(variable, block, at_end) {
            Source::Known(value) => value,
            Source::Nowhere => function.leaf(Leaf::Undefined, ty),
            Source::Merge(site) => {
                let value = function.add_inst(Kind::Phi(Vec::new()), ty, Loc::UNKNOWN);
                let site = &mut self.variables[variable].sites[site];
                site.phi = Some(value);
                self.phis.push(NewPhi { variable, block: site.block, value });
                value
            }
        }
    }

    fn source(&mut self, variable: usize, block: Block, at_end: bool) -> Source {
        if self.variables[variable].spans.is_empty() {
            self.find_merges(variable);
            self.index_sites(variable);
        }
        let Variable { sites, spans, .. } = &self.variables[variable];
        let number = self.dominators.span(block).start;
        let mut nearest = spans[spans.partition_point(|span| span.0 <= number) - 1].1;
        while let Some(index) = nearest {
            let site = sites[index as usize];
            match site.assigned {
                Some(value) if at_end || site.block != block => return Source::Known(value),
                _ if site.merges => return site.phi.map_or(Source::Merge(index as usize), Source::Known),
                _ => nearest = site.above,
            }
        }
        Source::Nowhere
    }

    fn find_merges(&mut self, variable: usize) {
        let (sites, stamp) = (&mut self.variables[variable].sites, variable as u32 + 1);
        for (index, site) in sites.iter().enumerate() {
            self.marks[site.block] = (stamp, index as u32);
        }
        let mut next = 0;
        while let Some(&Site { block, .. }) = sites.get(next) {
            next += 1;
            for &join in &self.frontiers[block] {
                if self.marks[join].0 == stamp {
                    sites[self.marks[join].1 as usize].merges = true;
                } else {
                    self.marks[join] = (stamp, sites.len() as u32);
                    sites.push(Site { block: join, assigned: None, merges: true, phi: None, above: None });
                }
            }
        }
    }

    fn index_sites(&mut self, variable: usize) {
        let Variable { sites, spans, .. } = &mut self.variables[variable];
        let dominators = self.dominators;
        sites.sort_unstable_by_key(|site| dominators.span(site.block).start);
        spans.push((0, None));
        let mut open: Option<u32> = None;
        for index in 0..=sites.len() {
            let start = sites.get(index).map_or(u32::MAX, |site| dominators.span(site.block).start);
            while let Some(Site { block, above, .. }) = open.map(|open| sites[open as usize])
                && dominators.span(block).end <= start
            {
                spans.push((dominators.span(block).end, above));
                open = above;
            }
            if let Some(site) = sites.get_mut(index) {
                site.above = open.replace(index as u32);
                spans.push((start, open));
            }
        }
    }
}
