//! Runs the steps of one call, until it calls, returns or faults.

use zsim_isa::{Op, Type, eval, signed};

use super::cell::{Cell, Operation, Wide, cells_per_lane, low_bits, repack};
use super::code::{Access, Code, DecodedInst};
use super::image::Image;
use super::memory::{Memory, Request, STACK};
use super::origins::{Origin, OriginId};
use super::stack::{Ending, encode_lifetime};
use super::{Cause, Checks};
use crate::Address;

/// Why control leaves a call. The index is into `Code::calls` or `Code::returns`.
pub(super) enum Exit {
    Call(u32),
    Return(u32),
    /// The fuel ran out in a jump to this step.
    OutOfFuel {
        target: usize,
    },
}

/// Where a call is, and how much longer the run may last.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    /// The step after the one that is running.
    pub next: usize,
    pub fuel: i64,
}

impl Access {
    #[inline(always)]
    fn request(self, write: bool) -> Request {
        Request { size: self.size.into(), align: self.align.into(), space: self.space, write, ty: self.ty }
    }
}

/// Gives each common operation its own copy of the evaluator, in which it is a constant.
#[inline(always)]
fn compute(operation: Operation, a: u64, b: u64) -> Option<u64> {
    macro_rules! specialised {
        ($($op:ident)*) => {
            match operation.op {
                $(Op::$op => operation.quickly(Op::$op, a, b),)*
                _ => compute_rarely(operation, a, b),
            }
        };
    }
    specialised!(Add Sub Mul And Or Xor Shl LShr AShr Eq Ne SLt SLe SGt SGe ULt ULe UGt UGe Trunc ZExt SExt FAdd FSub FMul)
}

#[inline(never)]
fn compute_rarely(operation: Operation, a: u64, b: u64) -> Option<u64> {
    operation.quickly(operation.op, a, b)
}

/// Any operation on any operands, which start at these registers.
#[inline(never)]
fn compute_slowly(
    operation: Operation,
    registers: &mut [Cell],
    to: u32,
    operands: [u32; 3],
    checks: Checks,
) -> Result<(), Cause> {
    let from_width = Type::scalar(operation.from).lane_bits();
    let (mut values, mut origin) = ([Wide::default(); 3], OriginId::UNKNOWN);
    for index in (0..operation.op.arity()).rev() {
        let width = if index == 2 { 1 } else { from_width };
        let cells = &registers[operands[index] as usize..][..cells_per_lane(width)];
        values[index] = Wide::read(cells, width);
        if values[index].unknown != 0 {
            origin = Cell::first_origin(cells);
            if index == 1 && operation.op.divides() && checks != Checks::Off {
                return Err(Cause::Uninitialised("a divisor", origin));
            }
        }
    }
    let result = operation.apply(values, checks)?;
    result.write(&mut registers[to as usize..], Type::scalar(operation.ty).lane_bits(), origin);
    Ok(())
}

#[inline(always)]
fn add_offset(pointer: Cell, offset: Cell, address_mask: u64) -> Cell {
    let bits = pointer.offset(offset.bits, address_mask).bits;
    Cell { bits, unknown: pointer.unknown | offset.unknown, origin: pointer.origin_with(offset) }
}

#[inline(never)]
fn repack_registers(registers: &mut [Cell], [to, from]: [(u32, u8, u16); 2]) {
    let range = |(first, width, lanes): (u32, u8, u16)| {
        first as usize..first as usize + usize::from(lanes) * cells_per_lane(width.into())
    };
    let source = registers[range(from)].to_vec();
    repack(&source, from.1.into(), &mut registers[range(to)], to.1.into());
}

pub(super) fn execute(
    code: &Code<'_>,
    registers: &mut [Cell],
    memory: &mut Memory<'_>,
    image: &Image,
    cursor: &mut Cursor,
) -> Result<Exit, Cause> {
    let mut local = *cursor;
    let exit = run_steps(code, registers, memory, image, &mut local);
    *cursor = local;
    exit
}

#[inline(always)]
fn run_steps(
    code: &Code<'_>,
    registers: &mut [Cell],
    memory: &mut Memory<'_>,
    image: &Image,
    cursor: &mut Cursor,
) -> Result<Exit, Cause> {
    let (steps, checks) = (code.steps.as_slice(), memory.checks);
    let address_mask = low_bits(memory.module.model.pointer_bits);
    macro_rules! register {
        ($number:expr) => {
            registers[$number as usize]
        };
    }
    macro_rules! locate {
        ($address:expr, $access:expr, $write:expr) => {
            memory.locate(register!($address).offset($access.offset.into(), address_mask), $access.request($write))?
        };
    }
    macro_rules! go {
        ($target:expr, $cost:expr) => {{
            let target = $target;
            cursor.fuel -= i64::from($cost);
            if cursor.fuel < 0 {
                return Ok(Exit::OutOfFuel { target: target as usize });
            }
            cursor.next = target as usize;
        }};
    }
    loop {
        let step = &steps[cursor.next];
        cursor.next += 1;
        match *step {
            DecodedInst::Move { to, from } => register!(to) = register!(from),
            DecodedInst::Compute { operation, to, a, b } => {
                let (first, second) = (register!(a), register!(b));
                match compute(operation, first.bits, second.bits) {
                    Some(bits) if first.unknown | second.unknown == 0 => register!(to) = Cell::known(bits),
                    _ => compute_slowly(operation, registers, to, [a, b, b], checks)?,
                }
            }
            DecodedInst::ComputeWide { operation, to, first } => {
                let operands = std::array::from_fn(|index| code.operands[first as usize + index]);
                compute_slowly(operation, registers, to, operands, checks)?;
            }
            DecodedInst::ComparePointers { op, to, a, b } => {
                let (a, b) = (register!(a).without_object(), register!(b).without_object());
                let offset = memory.module.model.offset();
                let bits = eval::scalar64(op, Type::BOOL, offset, [a.bits, b.bits, 0]).unwrap_or_default();
                register!(to) = Cell { bits, unknown: (a.unknown | b.unknown != 0).into(), origin: a.origin_with(b) };
            }
            DecodedInst::Freeze { to, from } => register!(to) = Cell::known(register!(from).bits),
            DecodedInst::PointerToInteger { to, from } => register!(to) = register!(from).without_object(),
            DecodedInst::PointerAdd { to, pointer, offset } => {
                let offset = register!(offset);
                register!(to) = memory.follow_move(add_offset(register!(pointer), offset, address_mask), offset.bits);
            }
            DecodedInst::Subscript { space, to, pointer, offset, bytes, part } => {
                let (mut start, offset, bytes) = (register!(pointer), register!(offset), register!(bytes));
                if offset.bits >= bytes.bits {
                    start = memory.confine(start, bytes, part, space);
                }
                register!(to) = add_offset(start, offset, address_mask);
            }
            DecodedInst::Narrow { to, pointer, bytes, part } => {
                register!(to) = memory.narrow(register!(pointer), register!(bytes), part);
            }
            DecodedInst::Widen { widening, to, pointer } => register!(to) = memory.widen(register!(pointer), widening),
            DecodedInst::ForgetRegister { width, origin, to } => {
                register!(to) = Cell::uninitialised(width.into(), origin)
            }
            DecodedInst::ForgetObject { origin, address, size } => {
                memory.arenas[STACK].forget(register!(address).address(), size, origin);
            }
            DecodedInst::ChangeLifetime(lifetime) => {
                if register!(code.lifetime_register).bits != encode_lifetime(lifetime) {
                    memory.change_lifetime(code, registers, lifetime);
                }
            }
            DecodedInst::Select { width, to, condition, then, otherwise } => {
                let condition = register!(condition);
                let chosen = register!(if condition.bits != 0 { then } else { otherwise });
                let doubt = if condition.unknown != 0 { low_bits(width.into()) } else { 0 };
                register!(to) =
                    Cell { unknown: chosen.unknown | doubt, origin: condition.origin_with(chosen), ..chosen };
            }
            DecodedInst::Extract { stride, lanes, to, vector, lane } => {
                let lane = register!(lane).decided(checks, "a lane number")? % u64::from(lanes);
                register!(to) = register!(vector + lane as u32 * u32::from(stride));
            }
            DecodedInst::Insert { stride, lanes, vector, from, lane } => {
                let lane = register!(lane).decided(checks, "a lane number")? % u64::from(lanes);
                register!(vector + lane as u32 * u32::from(stride)) = register!(from);
            }
            DecodedInst::Repack { to_width, from_width, to_lanes, from_lanes, to, from } => {
                repack_registers(registers, [(to, to_width, to_lanes), (from, from_width, from_lanes)]);
            }
            DecodedInst::Load { to, address, access } => {
                let (arena, at) = locate!(address, access, false);
                register!(to) = arena.load(at, access.size.into(), access.width.into());
            }
            DecodedInst::LoadPointer { to, address, access } => {
                let (arena, at) = locate!(address, access, false);
                register!(to) = arena.load_pointer(at);
            }
            DecodedInst::Store { signed: fills_sign, from, address, access } => {
                let (arena, at) = locate!(address, access, true);
                let mut value = register!(from);
                if fills_sign {
                    let extend = |bits: u64| signed(bits.into(), access.width.into()) as u64;
                    value = Cell { bits: extend(value.bits), unknown: extend(value.unknown), ..value };
                }
                arena.store(at, access.size.into(), value);
            }
            DecodedInst::StorePointer { from, address, access } => {
                let (arena, at) = locate!(address, access, true);
                arena.store_pointer(at, register!(from));
            }
            DecodedInst::Copy { may_overlap, spaces, to, from, size } => {
                let size = register!(size).decided(checks, "the size of a copy")? as u32;
                memory.copy(register!(to), register!(from), size, spaces, may_overlap)?;
            }
            DecodedInst::Fill { space, to, byte, size } => {
                let size = register!(size).decided(checks, "the size of a fill")? as u32;
                memory.fill(register!(to), register!(byte), size, space)?;
            }
            DecodedInst::Alloca { to, size, align, variable } => {
                let size = register!(size).decided(checks, "the size of an array")? as u32;
                let origin = Origin::Local(code.symbol, variable.expand());
                let number = memory.origins.number(origin);
                register!(to) = memory.push(size, align, origin, number)?;
            }
            DecodedInst::StackSave { to } => register!(to) = Cell::known(memory.stack_pointer().into()),
            DecodedInst::StackRestore { saved } => {
                memory.pop_to(memory.arenas[STACK].index(register!(saved).address()), Ending::EndOfBlock);
            }
            DecodedInst::Call(site) => return Ok(Exit::Call(site)),
            DecodedInst::Jump { target, cost } => go!(target, cost),
            DecodedInst::Branch { condition, targets: [then, otherwise], cost } => {
                // A real branch, so that the host predicts it.
                if register!(condition).decided(checks, "a branch")? != 0 {
                    go!(then, cost)
                } else {
                    std::hint::cold_path();
                    go!(otherwise, cost)
                }
            }
            DecodedInst::Switch { width, value, table, cost } => {
                let cells = &registers[value as usize..][..cells_per_lane(width.into())];
                for cell in cells {
                    cell.decided(checks, "a switch")?;
                }
                let (value, table) = (Wide::read(cells, width.into()), &code.switches[table as usize]);
                let found = table.cases.binary_search_by_key(&value.bits, |&(case, _)| case);
                go!(found.map_or(table.default, |index| table.cases[index].1), cost);
            }
            DecodedInst::IndirectJump { address, cost } => match image
                .code_at(register!(address).decided(checks, "a jump")? as u32)
            {
                Some(Address::Label(owner, label)) if owner == code.symbol => go!(code.labels[label as usize], cost),
                _ => return Err(Cause::Memory("a jump to an address that is no label of this function".to_owned())),
            },
            DecodedInst::Return { values, cost } => {
                cursor.fuel -= i64::from(cost);
                return Ok(Exit::Return(values));
            }
            DecodedInst::Unreachable => return Err(Cause::Unreachable),
        }
    }
}
