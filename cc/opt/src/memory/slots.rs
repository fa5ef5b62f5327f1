//! Scalar replacement: turns the stack slots that are only read and written at known offsets into SSA values.
//!
//! Copies and fills of such slots first become loads and stores. Each slot is then divided into parts, and
//! each part is one variable to the renamer.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use zsim_ir::analysis::{Cfg, Dominators};
use zsim_ir::debug::{Formula, Loc, SourceNote};
use zsim_ir::{Block, Function, Kind, Leaf, MemoryAccess, Op, Replacements, Slot, Type, Value};
use zsim_isa::mask;

use super::parts::{Part, cover, partition};
use crate::context::Context;
use crate::fold::Folder;
use crate::support::binds::{self, Residents};
use crate::support::blocks::{prepend, tidy_cfg};
use crate::support::ssa::Renamer;
use crate::support::values::signed_constant;

/// A copy or a fill that would take more accesses than this keeps its slots in memory.
const MOST_PIECES: u32 = 16;

pub fn run(function: &mut Function, context: &Context) -> bool {
    if function.slots.is_empty() {
        return false;
    }
    let cfg = tidy_cfg(function);
    let mut survey = Survey::new(function, context, &cfg);
    if survey.expand_transfers(function, context, &cfg) {
        survey = Survey::new(function, context, &cfg);
    }
    promote(function, context, &cfg, survey)
}

/// A `Copy` or a `Fill` of a known, small size.
#[derive(Clone, Copy)]
struct Transfer {
    value: Value,
    ends: [Option<(Slot, u32)>; 2],
    size: u32,
    chunk: u32,
}

#[derive(Default)]
struct Survey {
    /// The pointers that are a slot's address plus a constant.
    addresses: SecondaryMap<Value, Option<(Slot, i32)>>,
    accesses: SecondaryMap<Slot, Vec<Part>>,
    rejected: SecondaryMap<Slot, bool>,
    transfers: Vec<Transfer>,
}

impl Survey {
    fn new(function: &Function, context: &Context, cfg: &Cfg) -> Survey {
        let mut survey = Survey::default();
        survey.addresses.resize(function.values.len());
        for (value, inst) in &function.values {
            if let Kind::Leaf(Leaf::Slot(slot)) = inst.kind {
                survey.addresses[value] = Some((slot, 0));
            }
        }
        let mut phis = Vec::new();
        for &block in cfg.reverse_postorder() {
            phis.extend_from_slice(function.phis(block));
            for &value in &function.blocks[block].body {
                survey.visit(function, context, value);
            }
            function.blocks[block].terminator.for_each_operand(|&operand| survey.reject(operand));
        }
        // Again, for the entries of back edges.
        for &phi in &phis {
            function.kind(phi).for_each_operand(|&operand| survey.reject(operand));
        }
        survey
    }

    fn reject(&mut self, pointer: Value) {
        if let Some((slot, _)) = self.addresses[pointer] {
            self.rejected[slot] = true;
        }
    }

    /// The place of an access that lies wholly in a slot.
    fn place(&mut self, function: &Function, address: Value, size: u32) -> Option<(Slot, u32)> {
        let (slot, offset) = self.addresses[address]?;
        let room = u32::try_from(offset).ok().and_then(|offset| function.slots[slot].size.checked_sub(offset));
        if size == 0 || room.is_none_or(|room| room < size) {
            self.rejected[slot] = true;
            return None;
        }
        Some((slot, offset as u32))
    }

    fn note_access(&mut self, function: &Function, context: &Context, address: Value, ty: Type) {
        let size = context.model.size(ty);
        if let Some((slot, offset)) = self.place(function, address, size) {
            let part = Part { offset, size, ty };
            if self.accesses[slot].last() != Some(&part) {
                self.accesses[slot].push(part);
            }
        }
    }

    fn visit(&mut self, function: &Function, context: &Context, value: Value) {
        match *function.kind(value) {
            Kind::PtrAdd(pointer, offset) => {
                let Some((slot, start)) = self.addresses[pointer] else { return };
                match signed_constant(function, offset).and_then(|offset| start.checked_add(offset as i32)) {
                    Some(total) => self.addresses[value] = Some((slot, total)),
                    None => self.rejected[slot] = true,
                }
            }
            Kind::Load { address, access } if !access.volatile => {
                self.note_access(function, context, address, function.ty(value));
            }
            Kind::Store { address, value: stored, access } if !access.volatile => {
                self.reject(stored);
                self.note_access(function, context, address, function.ty(stored));
            }
            Kind::Copy { to, from: source, size, access, .. } | Kind::Fill { to, byte: source, size, access } => {
                let chunk = u32::from(access.align.max(1)).min(context.model.word_bits / 16 * 2);
                let most = MOST_PIECES * if matches!(function.kind(value), Kind::Fill { .. }) { 4 } else { chunk };
                match function.as_constant(size).filter(|&size| size <= most.into() && !access.volatile) {
                    Some(size) => {
                        let ends = [to, source].map(|end| self.place(function, end, size as u32));
                        self.transfers.push(Transfer { value, ends, size: size as u32, chunk });
                    }
                    None => {
                        self.reject(to);
                        self.reject(source);
                    }
                }
            }
            ref other => other.for_each_operand(|&operand| self.reject(operand)),
        }
    }

    fn live_ends(&self, transfer: Transfer) -> SmallVec<[(Slot, u32); 2]> {
        transfer.ends.into_iter().flatten().filter(|end| !self.rejected[end.0]).collect()
    }

    /// The accesses to either end that fall inside a transfer, with offsets from its start.
    fn shape(&self, transfer: Transfer, context: &Context) -> SmallVec<[Part; 2]> {
        let mut inside = Vec::new();
        for (slot, start) in self.live_ends(transfer) {
            let accesses = &self.accesses[slot];
            let later = accesses[accesses.partition_point(|part| part.offset < start)..].iter();
            let shifted = later.map(|&part| Part { offset: part.offset - start, ..part });
            inside.extend(shifted.take_while(|part| part.offset < transfer.size));
        }
        inside.retain(|part| part.end() <= transfer.size);
        partition(context.model, &mut inside).unwrap_or_default()
    }

    fn expand_transfers(&mut self, function: &mut Function, context: &Context, cfg: &Cfg) -> bool {
        let mut transfers = std::mem::take(&mut self.transfers);
        transfers.retain(|&transfer| !self.live_ends(transfer).is_empty());
        if transfers.is_empty() {
            return false;
        }
        for accesses in self.accesses.values_mut() {
            accesses.sort_unstable();
            accesses.dedup();
        }
        // A chain of copies takes its shape from whichever slots are read or written by field.
        for &transfer in transfers.iter().chain(transfers.iter().rev()) {
            let shape = self.shape(transfer, context);
            for (slot, start) in self.live_ends(transfer) {
                for part in shape.iter().map(|&part| Part { offset: part.offset + start, ..part }) {
                    if let Err(position) = self.accesses[slot].binary_search(&part) {
                        self.accesses[slot].insert(position, part);
                    }
                }
            }
        }
        let mut pieces: SecondaryMap<Value, Vec<Part>> = SecondaryMap::new();
        for &transfer in &transfers {
            pieces[transfer.value] =
                cover(context.model, &self.shape(transfer, context), transfer.size, transfer.chunk);
        }
        let mut folder = Folder::new(function, context, Loc::UNKNOWN);
        for &block in cfg.reverse_postorder() {
            for value in std::mem::take(&mut folder.function.blocks[block].body) {
                if pieces.get(value).is_none_or(|pieces| pieces.is_empty() || !expand(&mut folder, value, pieces)) {
                    folder.emitted.push(value);
                }
            }
            folder.append_to(block);
        }
        true
    }
}

/// Emits a `Copy` or a `Fill` of a few bytes as one integer.
pub fn expand_whole(folder: &mut Folder, transfer: Value, size: u32) -> bool {
    expand(folder, transfer, &[Part { offset: 0, size, ty: Type::int(size * 8) }])
}

/// Emits the loads and stores of a `Copy` or a `Fill`, and says whether it could.
fn expand(folder: &mut Folder, transfer: Value, pieces: &[Part]) -> bool {
    folder.loc = folder.function.values[transfer].loc;
    folder.numbering = Default::default();
    let kind = folder.function.kind(transfer).clone();
    let (Kind::Copy { to, access, .. } | Kind::Fill { to, access, .. }) = kind else { return false };
    let access_at = |piece: &Part| MemoryAccess { replaces_loop: false, ..access.displaced(piece.offset) };
    let values = pieces.iter().map(|piece| match kind {
        Kind::Copy { from, .. } => {
            let address = folder.offset(from, piece.offset.into());
            Some(folder.load(piece.ty, address, access_at(piece)))
        }
        Kind::Fill { byte, .. } => folder.repeated(byte, piece.ty),
        _ => None,
    });
    let Some(values) = values.collect::<Option<Vec<Value>>>() else { return false };
    for (piece, value) in pieces.iter().zip(values) {
        let address = folder.offset(to, piece.offset.into());
        folder.store(address, value, access_at(piece));
    }
    true
}

/// The parts of the slots that are being replaced. A part's index is its variable's number.
struct Promotion {
    addresses: SecondaryMap<Value, Option<(Slot, i32)>>,
    parts: Vec<(Part, Residents)>,
    ranges: SecondaryMap<Slot, (usize, usize)>,
}

impl Promotion {
    /// The variable that a load or a store reaches, and the offset in it.
    fn target(&self, function: &Function, value: Value) -> Option<(usize, u32)> {
        let (Kind::Load { address, .. } | Kind::Store { address, .. }) = *function.kind(value) else { return None };
        let (slot, offset) = self.addresses[address]?;
        let (start, end) = self.ranges[slot];
        let index =
            start + self.parts[start..end].partition_point(|part| part.0.offset <= offset as u32).checked_sub(1)?;
        Some((index, offset as u32 - self.parts[index].0.offset))
    }

    /// The `Bind`s that give a part's value to the variables that live in it.
    fn binds(&self, function: &mut Function, context: &Context, index: usize, value: Value) -> Vec<Value> {
        let (Part { offset, size, ty }, ref residents) = self.parts[index];
        if context.model.size(ty) != size {
            return Vec::new();
        }
        let assign = |variable| SourceNote::Assign { variable, offset, ty, value: Some(Formula::leaf(value)) };
        residents.iter().map(|&(variable, loc)| function.add_bind(assign(variable), loc)).collect()
    }
}

fn promote(function: &mut Function, context: &Context, cfg: &Cfg, mut survey: Survey) -> bool {
    for (slot, _) in survey.transfers.iter().flat_map(|transfer| transfer.ends).flatten() {
        survey.rejected[slot] = true;
    }
    let mut promotion = Promotion { addresses: survey.addresses, parts: Vec::new(), ranges: SecondaryMap::new() };
    let residents = binds::residents(function, context);
    for (slot, data) in function.slots.iter_mut().filter(|(slot, _)| !survey.rejected[*slot]) {
        let Some(parts) = partition(context.model, &mut survey.accesses[slot]) else { continue };
        let start = promotion.parts.len();
        data.variable = None;
        promotion.parts.extend(parts.into_iter().map(|part| (part, residents[slot].clone())));
        promotion.ranges[slot] = (start, promotion.parts.len());
    }
    if promotion.parts.is_empty() {
        return false;
    }
    let dominators = Dominators::new(cfg);
    let mut renamer = Renamer::new(cfg, &dominators);
    for (part, _) in &promotion.parts {
        renamer.declare(part.ty);
    }
    // A store stands for the value that it leaves in its part, until it is replaced by that value.
    for &block in cfg.reverse_postorder() {
        for position in 0..function.blocks[block].body.len() {
            let value = function.blocks[block].body[position];
            if let (Kind::Store { .. }, Some((index, _))) = (function.kind(value), promotion.target(function, value)) {
                function.values[value].ty = promotion.parts[index].0.ty;
                renamer.assign(index, block, value);
            }
        }
    }
    let replacements = rename(Folder::new(function, context, Loc::UNKNOWN), cfg, &promotion, &mut renamer);
    for phis in renamer.finish(function).chunk_by(|a, b| a.block == b.block) {
        let binds: Vec<Value> =
            phis.iter().flat_map(|phi| promotion.binds(function, context, phi.variable, phi.value)).collect();
        prepend(function, phis[0].block, binds);
    }
    replacements.apply(function);
    true
}

fn rename(mut folder: Folder, cfg: &Cfg, promotion: &Promotion, renamer: &mut Renamer) -> Replacements {
    let mut replacements = Replacements::default();
    let mut latest: Vec<Option<(Block, Value)>> = vec![None; promotion.parts.len()];
    for &block in cfg.reverse_postorder() {
        folder.numbering = Default::default();
        for value in std::mem::take(&mut folder.function.blocks[block].body) {
            let Some((index, offset)) = promotion.target(folder.function, value) else {
                folder.emitted.push(value);
                continue;
            };
            folder.loc = folder.function.values[value].loc;
            let mut current = |folder: &mut Folder| match latest[index] {
                Some((home, current)) if home == block => current,
                _ => replacements.resolve(renamer.at_start(folder.function, index, block)),
            };
            let result = if let Kind::Store { value: stored, .. } = *folder.function.kind(value) {
                let new =
                    overwrite(&mut folder, promotion.parts[index].0, offset, replacements.resolve(stored), current);
                latest[index] = new.map(|new| (block, new));
                if let Some(new) = new {
                    let binds = promotion.binds(folder.function, folder.context, index, new);
                    folder.emitted.extend(binds);
                }
                new
            } else {
                let (whole, ty) = (current(&mut folder), folder.ty(value));
                folder.reload(whole, offset, ty)
            };
            replacements.insert(value, result.expect("`partition` merges only types that have bytes"));
        }
        folder.append_to(block);
    }
    replacements
}

/// A part's value once `stored` is written at `offset` in it.
fn overwrite(
    folder: &mut Folder,
    part: Part,
    offset: u32,
    stored: Value,
    current: impl FnOnce(&mut Folder) -> Value,
) -> Option<Value> {
    let ty = folder.ty(stored);
    if folder.context.model.size(ty) == folder.context.model.size(part.ty) {
        return folder.reload(stored, 0, part.ty);
    }
    let (bytes, whole) = (folder.memory_integer(ty)?, folder.memory_integer(part.ty)?);
    let narrow = folder.bytes_of(stored, bytes);
    let wide = folder.resize(narrow, whole, Op::ZExt);
    let placed = folder.immediate(Op::Shl, wide, (offset * 8).into());
    let old = current(folder);
    let old = folder.bytes_of(old, whole);
    let kept = folder.immediate(Op::And, old, !(mask(bytes.lane_bits()) << (offset * 8)));
    let merged = folder.binary(Op::Or, kept, placed);
    folder.reload(merged, 0, part.ty)
}
