//! Where a variable is at one point of the code.

use gimli::{AttributeValue, DwOp, Operation, Reader as _};
use smallvec::SmallVec;
use zsim_debuginfo::{Formula, Operator};
use zsim_isa::Register;

use super::{Die, Dwarf, LEFT_OUT, Reader, number, parcel, parcels};
use crate::debug::expression::OPERATORS;
use crate::debug::{Holder, SightingId, numbered_register};

/// A DWARF expression, in the terms that zsim writes them in.
#[derive(Clone, Default)]
pub struct Expression {
    /// From the lowest.
    pub pieces: Vec<Piece>,
    /// By `SightingId`.
    pub sightings: Vec<Sighting>,
    /// The data space of whatever is in memory.
    pub space: u8,
}

#[derive(Clone)]
pub struct Piece {
    pub spot: Spot,
    /// `None` if it is the whole variable.
    pub bytes: Option<u32>,
}

#[derive(Clone)]
pub enum Spot {
    /// At this address.
    Memory(Formula<Leaf>),
    Register(Register),
    /// It is nowhere, but this is its value.
    Computed(Formula<Leaf>),
    /// It is nowhere, but these are its bytes.
    Constant(Vec<u8>),
    Unknown,
}

#[derive(Clone, Copy)]
pub enum Leaf {
    Held(Holder),
    Seen(SightingId),
    /// This far from the frame's address.
    FrameAddress(i32),
}

/// See [`crate::debug::Sighting`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sighting {
    pub parcels: SmallVec<[u32; 1]>,
    pub holder: Holder,
}

impl Dwarf {
    /// Where a variable is at an instruction, or at one of the statements that begin there. `None` if it is optimised
    /// out.
    pub fn locate(&self, variable: Die, pc: u32, view: Option<u32>) -> Option<Expression> {
        let entry = self.entry(variable)?;
        let bytes = match entry.attr_value(gimli::DW_AT_location)? {
            AttributeValue::Exprloc(bytes) => bytes,
            list => self.search_list(variable.unit, list, pc, view)?,
        };
        let space = number(&entry, gimli::DW_AT_address_class).unwrap_or(0) as u8;
        Some(Expression { space, ..self.parse(variable.unit, bytes)? })
    }

    fn search_list(
        &self,
        unit: usize,
        list: AttributeValue<Reader>,
        pc: u32,
        view: Option<u32>,
    ) -> Option<gimli::Expression<Reader>> {
        let unit = &self.units[unit].entries;
        let mut entries = self.sections.attr_locations(unit, list).ok()??;
        while let Some(entry) = entries.next().ok()? {
            let Some(code) = parcels(entry.range).filter(|code| code.contains(&pc)) else { continue };
            let (first, end) = views(&entry.data, unit.encoding()).unwrap_or((0, 0));
            let is_in_view = match view {
                Some(view) => first <= view.into() && (end == 0 || u64::from(view) < end),
                None => end == 0,
            };
            if code.start != pc || is_in_view {
                return Some(entry.data);
            }
        }
        None
    }

    /// Runs an expression on formulas instead of numbers.
    pub(super) fn parse(&self, unit: usize, bytes: gimli::Expression<Reader>) -> Option<Expression> {
        let encoding = self.units[unit].entries.encoding();
        let mut parser = Parser { encoding, stack: Vec::new(), spot: None, expression: Expression::default() };
        let mut rest = bytes.0;
        while !rest.is_empty() {
            let opcode = DwOp(rest.clone().read_u8().ok()?);
            parser.perform(opcode, Operation::parse(&mut rest, encoding).ok()?)?;
        }
        if parser.expression.pieces.is_empty() {
            parser.end_piece(None);
        }
        Some(parser.expression)
    }
}

/// The views that an entry of a location list starts by giving.
fn views(bytes: &gimli::Expression<Reader>, encoding: gimli::Encoding) -> Option<(u64, u64)> {
    let mut operations = bytes.clone().operations(encoding);
    let mut next = || operations.next().ok()?;
    match (next()?, next()?, next()?) {
        (Operation::UnsignedConstant { value: first }, Operation::UnsignedConstant { value: end }, Operation::Drop) => {
            Some((first, end))
        }
        _ => None,
    }
}

struct Parser {
    encoding: gimli::Encoding,
    /// `None` stands for a value that depends on something that the linker has left out.
    stack: Vec<Option<Formula<Leaf>>>,
    /// The present piece, once it is known not to be in memory.
    spot: Option<Spot>,
    expression: Expression,
}

impl Parser {
    /// `None` if zsim never writes such a thing.
    fn perform(&mut self, opcode: DwOp, operation: Operation<Reader>) -> Option<()> {
        match operation {
            Operation::Register { register } => self.spot = Some(Spot::Register(numbered_register(register.0)?)),
            Operation::ImplicitValue { data } => self.spot = Some(Spot::Constant(data.to_vec())),
            Operation::StackValue => self.spot = Some(self.stack.pop()?.map_or(Spot::Unknown, Spot::Computed)),
            Operation::Piece { size_in_bits, bit_offset: None } => {
                self.end_piece(Some((size_in_bits / 8).try_into().ok()?))
            }
            Operation::Drop => _ = self.stack.pop()?,
            _ => {
                let value = self.value(opcode, operation)?;
                self.stack.push(value);
            }
        }
        Some(())
    }

    /// What an operation pushes.
    fn value(&mut self, opcode: DwOp, operation: Operation<Reader>) -> Option<Option<Formula<Leaf>>> {
        Some(match operation {
            Operation::UnsignedConstant { value } => Some(Formula::constant(value as i32)),
            Operation::SignedConstant { value } => Some(Formula::constant(value as i32)),
            Operation::Address { address } => (address != LEFT_OUT).then(|| Formula::constant(address as i32)),
            Operation::FrameOffset { offset } => Some(Formula::leaf(Leaf::FrameAddress(offset as i32))),
            Operation::RegisterOffset { register, offset, .. } => {
                let holder = Holder::Register(numbered_register(register.0)?);
                Formula::leaf(Leaf::Held(holder)).apply_constant(Operator::Add, offset as i32)
            }
            Operation::Deref { .. } => {
                let Leaf::FrameAddress(offset) = self.stack.pop()??.as_leaf()? else { return None };
                Some(Formula::leaf(Leaf::Held(Holder::Frame(offset))))
            }
            Operation::EntryValue { expression } => {
                let id = SightingId(self.expression.sightings.len() as u32);
                self.expression.sightings.push(sighting(gimli::Expression(expression), self.encoding)?);
                Some(Formula::leaf(Leaf::Seen(id)))
            }
            _ => {
                let &(operator, _) = OPERATORS.iter().find(|&&(_, known)| known == opcode)?;
                let right = self.stack.pop()?;
                let left = self.stack.pop()?;
                left.zip(right).and_then(|(left, right)| left.apply(operator, right))
            }
        })
    }

    fn end_piece(&mut self, bytes: Option<u32>) {
        let in_memory = self.stack.pop().flatten().map(Spot::Memory);
        let spot = self.spot.take().or(in_memory).unwrap_or(Spot::Unknown);
        self.expression.pieces.push(Piece { spot, bytes });
    }
}

fn sighting(bytes: gimli::Expression<Reader>, encoding: gimli::Encoding) -> Option<Sighting> {
    let mut parcels = SmallVec::new();
    let mut operations = bytes.operations(encoding);
    loop {
        let holder = match operations.next().ok()?? {
            Operation::Address { address } => {
                parcels.push(parcel(address)?);
                continue;
            }
            Operation::Drop => continue,
            Operation::RegisterOffset { register, offset: 0, .. } => Holder::Register(numbered_register(register.0)?),
            Operation::FrameOffset { offset } => Holder::Frame(offset as i32),
            _ => return None,
        };
        return Some(Sighting { parcels, holder });
    }
}
