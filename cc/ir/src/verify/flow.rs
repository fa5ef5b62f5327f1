//! Checks a function's blocks, and that definitions reach their uses.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;

use super::{Checked, Checker, require};
use crate::analysis::{Cfg, Dominators};
use crate::{Block, Function, Kind, Terminator, Value};

struct FlowVerifier<'a> {
    function: &'a Function,
    cfg: Cfg,
    dominators: Dominators,
    /// Each instruction's block, and its position there.
    places: SecondaryMap<Value, Option<(Block, u32)>>,
    labels: EntitySet<Block>,
}

impl Checker<'_> {
    pub(super) fn check(&self) -> Checked {
        let flow = FlowVerifier::new(self.function)?;
        self.check_signature()?;
        for &block in flow.cfg.reverse_postorder() {
            let data = &self.function.blocks[block];
            for (position, &value) in data.body.iter().enumerate() {
                flow.check_instruction(block, position).and_then(|()| self.check_types(value)).map_err(|problem| {
                    format!("{block}: `{}`: {problem}", self.printer().instruction(self.function, value))
                })?;
            }
            flow.check_terminator(block).and_then(|()| self.check_terminator_types(&data.terminator)).map_err(
                |problem| format!("{block}: `{}`: {problem}", self.printer().terminator(self.function, block)),
            )?;
        }
        Ok(())
    }
}

impl<'a> FlowVerifier<'a> {
    fn new(function: &'a Function) -> Result<FlowVerifier<'a>, String> {
        let targets = function.blocks.values().flat_map(|block| block.terminator.successors());
        for &target in targets.chain(&function.labels) {
            require!(function.blocks.is_valid(target), "there is no block {target}");
        }
        let cfg = Cfg::new(function);
        require!(cfg.predecessors(Function::ENTRY).is_empty(), "the entry block has a predecessor");
        let mut places = SecondaryMap::with_capacity(function.values.len());
        for &block in cfg.reverse_postorder() {
            for (position, &value) in function.blocks[block].body.iter().enumerate() {
                require!(function.values.is_valid(value), "{block} holds a value that does not exist");
                if let Some((other, _)) = Option::replace(&mut places[value], (block, position as u32)) {
                    return Err(format!("%{} is in both {other} and {block}", value.as_u32()));
                }
            }
        }
        let mut labels = EntitySet::new();
        labels.extend(function.labels.iter().copied());
        Ok(FlowVerifier { function, dominators: Dominators::new(&cfg), cfg, places, labels })
    }

    fn check_use(&self, value: Value, block: Block, position: usize) -> Checked {
        let number = value.as_u32();
        require!(self.function.values.is_valid(value), "%{number} does not exist");
        let available = match self.places[value] {
            Some((home, defined_at)) if home == block => (defined_at as usize) < position,
            Some((home, _)) => self.dominators.dominates(home, block),
            None => {
                require!(self.function.as_leaf(value).is_some(), "%{number} is in no reachable block");
                true
            }
        };
        require!(available, "the definition of %{number} does not dominate this use");
        Ok(())
    }

    fn check_instruction(&self, block: Block, position: usize) -> Checked {
        let body = &self.function.blocks[block].body;
        let previous = body[..position].last().map(|&value| (value, self.function.kind(value)));
        let kind = self.function.kind(body[position]);
        match *kind {
            Kind::Leaf(_) => return Err("a leaf is in a block".to_owned()),
            Kind::Phi(ref entries) => {
                require!(matches!(previous, None | Some((_, Kind::Phi(_)))), "a phi follows another instruction");
                require!(!self.labels.contains(block), "a block whose address is taken has a phi");
                return self.check_phi(block, entries);
            }
            Kind::Result(call, _) => require!(
                previous
                    .is_some_and(|(value, kind)| value == call || matches!(kind, Kind::Result(of, _) if *of == call)),
                "a result does not follow its call directly"
            ),
            Kind::Bind(ref note) => {
                require!(note.mentions().all(|value| self.function.values.is_valid(value)), "its value does not exist")
            }
            _ => {}
        }
        let mut result = Ok(());
        kind.for_each_operand(|&operand| {
            result = result.clone().and_then(|()| self.check_use(operand, block, position))
        });
        result
    }

    fn check_phi(&self, block: Block, entries: &[(Block, Value)]) -> Checked {
        let mut given = Vec::with_capacity(entries.len());
        for &(from, value) in entries.iter().filter(|(from, _)| self.cfg.is_reachable(*from)) {
            self.check_use(value, from, usize::MAX)?;
            given.push(from);
        }
        given.sort_by_key(|&from| self.cfg.position(from));
        let predecessors = self.cfg.predecessors(block);
        require!(given == predecessors, "its entries are for {given:?}, but the predecessors are {predecessors:?}");
        require!(!given.is_empty(), "the entry block has a phi");
        Ok(())
    }

    fn check_terminator(&self, block: Block) -> Checked {
        let terminator = &self.function.blocks[block].terminator;
        match terminator {
            Terminator::Switch { cases, targets, .. } => {
                require!(targets.len() == cases.len() + 1, "a switch needs a default and a target for each case");
                require!(cases.iter().collect::<FxHashSet<_>>().len() == cases.len(), "a case is repeated");
            }
            Terminator::IndirectJump { targets, .. } => {
                require!(targets.iter().all(|&target| self.labels.contains(target)), "a target is not a label");
            }
            _ => {}
        }
        let mut result = Ok(());
        terminator.for_each_operand(|&operand| {
            result = result.clone().and_then(|()| self.check_use(operand, block, usize::MAX))
        });
        result
    }
}
