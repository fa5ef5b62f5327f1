//! Which value each source variable has at each instruction that the selector made.

use cranelift_entity::SecondaryMap;
use zsim_ir::analysis::Cfg;
use zsim_ir::debug::{InlineSite, SourceNote, Variable};
use zsim_mir::{Block, Function, Inst, Opcode, Operand};

use crate::ssa::constants;

/// Some bytes of a variable, in one copy of its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Part {
    pub site: InlineSite,
    pub variable: Variable,
    pub offset: u32,
    pub bytes: u8,
}

/// Sorted by part. No two parts overlap.
pub type Bound = Vec<(Part, Operand)>;

/// A moment is the code between two `Bind`s. An instruction's `origin` names its moment until allocation.
#[derive(Default)]
pub struct Bindings {
    at_start: SecondaryMap<Block, Option<Bound>>,
    binds: SecondaryMap<Block, Vec<(Part, Option<Operand>)>>,
    /// A block, and how many of its binds have been passed.
    moments: Vec<(Block, usize)>,
}

pub fn is_bind(inst: &Inst) -> bool {
    matches!(inst.opcode, Opcode::Bind { .. })
}

fn rebind(bound: &mut Bound, &(part, value): &(Part, Option<Operand>)) {
    let is_before = |other: &Part| {
        (other.site, other.variable, other.offset + u32::from(other.bytes)) <= (part.site, part.variable, part.offset)
    };
    let is_after = |other: &Part| {
        (other.site, other.variable, other.offset) >= (part.site, part.variable, part.offset + u32::from(part.bytes))
    };
    let start = bound.partition_point(|(other, _)| is_before(other));
    let end = start + bound[start..].partition_point(|(other, _)| !is_after(other));
    bound.splice(start..end, value.map(|value| (part, value)));
}

impl Bindings {
    /// `None` if the function binds nothing.
    pub fn note(model: zsim_ir::DataModel, function: &mut Function) -> Option<Bindings> {
        crate::flow::all_insts(function).find(|inst| is_bind(inst))?;
        let constants = constants(function);
        let mut bindings = Bindings::default();
        for (block, data) in &mut function.blocks {
            let mut depth = 0;
            for inst in &mut data.insts {
                let binds = &mut bindings.binds[block];
                if let Opcode::Bind(binding) = &inst.opcode {
                    match **binding {
                        SourceNote::If(_) => depth += 1,
                        SourceNote::EndIf => depth -= 1,
                        SourceNote::Assign { variable, offset, ty, ref value } if depth == 0 => {
                            let constant = |operand: Operand| constants[operand.read_reg()?].map(Operand::Imm);
                            let value =
                                value.as_ref().and_then(|it| it.as_leaf().or(it.as_constant().map(Operand::int)));
                            let bytes = model.total_bits(ty).div_ceil(8) as u8;
                            let part = Part { site: inst.loc.site, variable, offset, bytes };
                            binds.push((part, value.map(|operand| constant(operand).unwrap_or(operand))));
                        }
                        _ => {}
                    }
                } else {
                    if bindings.moments.last() != Some(&(block, binds.len())) {
                        bindings.moments.push((block, binds.len()));
                    }
                    inst.origin = bindings.moments.len() as u32;
                }
            }
        }
        bindings.spread(&Cfg::new(&*function));
        Some(bindings)
    }

    /// A binding reaches a join if it is the same on every edge.
    fn spread(&mut self, cfg: &Cfg) {
        let mut is_stale: SecondaryMap<Block, bool> = SecondaryMap::new();
        (self.at_start[Function::ENTRY], is_stale[Function::ENTRY]) = (Some(Bound::new()), true);
        while cfg.reverse_postorder().iter().any(|&block| is_stale[block]) {
            for &block in cfg.reverse_postorder() {
                if !std::mem::take(&mut is_stale[block]) {
                    continue;
                }
                let arriving = self.after(block, self.binds[block].len());
                for &next in cfg.successors(block) {
                    let before = self.at_start[next].as_ref().map(Vec::len);
                    let known = self.at_start[next].get_or_insert_with(|| arriving.clone());
                    known.retain(|entry| {
                        arriving.binary_search_by_key(&entry.0, |it| it.0).is_ok_and(|at| arriving[at] == *entry)
                    });
                    is_stale[next] |= before != Some(known.len());
                }
            }
        }
    }

    fn after(&self, block: Block, binds: usize) -> Bound {
        let mut bound = self.at_start[block].clone().unwrap_or_default();
        self.binds[block][..binds].iter().for_each(|bind| rebind(&mut bound, bind));
        bound
    }
}

/// Reads out one moment after another, quickly if each follows the last.
pub struct Reader<'a> {
    bindings: &'a Bindings,
    at: Option<(Block, usize)>,
    bound: Bound,
}

impl<'a> Reader<'a> {
    pub fn new(bindings: &'a Bindings) -> Reader<'a> {
        Reader { bindings, at: None, bound: Bound::new() }
    }

    pub fn at(&mut self, moment: u32) -> &Bound {
        let (block, binds) = self.bindings.moments[moment as usize - 1];
        match self.at.replace((block, binds)) {
            Some((last, passed)) if last == block && passed <= binds => {
                self.bindings.binds[block][passed..binds].iter().for_each(|bind| rebind(&mut self.bound, bind))
            }
            _ => self.bound = self.bindings.after(block, binds),
        }
        &self.bound
    }
}
