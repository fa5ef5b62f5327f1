//! The cold-code interpreter: a loop over micro-operations on slots.
//!
//! It does no timing of its own. Each step knows the cycles from the start of its run, so the budget is adjusted, and
//! a count taken, only when control leaves a run. Whatever is unusual goes back to the plain path untouched.

use cranelift_entity::EntityRef;
use zsim_isa::eval::{self, scalar64};
use zsim_isa::{Op, Type, mask};

use super::graph::Graph;
use super::step::StepId;
use super::uop::{Code, General, dispatch, key};
use super::windows::Windows;
use super::witness::Witness;
use crate::Stall;
use crate::decode::code_range;
use crate::slot::{self, Slots};

/// With no more budget than this, punctual translated code would soon hand back, and is not worth entering.
pub(crate) const SHORT_BUDGET: i64 = 40;

/// Where the interpreter stopped.
#[derive(Clone, Copy)]
pub(crate) enum Pause {
    /// Before a step that needs the plain path.
    Plain(StepId),
    /// After step `from` left its run, for a step that is translated, or with the budget spent.
    Arrived { from: StepId, to: StepId },
    /// After the micro-operation at `uop` left for a place with no step: this parcel, if the jump was indirect.
    Lost { uop: usize, pc: Option<u32> },
}

/// Runs from a step until the budget is negative at the end of a run, or something else needs attention. If it is
/// `PUNCTUAL`, it stops as if for the plain path before any step that would begin with the budget spent.
#[expect(unused_assignments, reason = "an arm that stops has no use for the place that its lead left")]
pub(crate) fn run<const PUNCTUAL: bool>(
    graph: &mut Graph,
    slots: &mut Slots,
    windows: Windows<'_>,
    start: StepId,
    budget: &mut i64,
    witness: &mut impl Witness,
) -> Pause {
    let (uops, headers, newest) = (&mut graph.uops[..], graph.headers.values_mut().into_slice(), &graph.newest[..]);
    let (generals, pointer_mask) = (&graph.lowering.generals[..], graph.lowering.pointer_mask);
    let word_mask = mask(graph.executable.machine.model.word_bits) as u32;
    let Windows { sole: (origin, sole), mut several, watched, mut code_cache } = windows;
    let code = code_range(&graph.executable);
    let mut left = *budget;
    let (mut next, mut entered);

    macro_rules! enter {
        ($step:expr) => {{
            let header = &mut headers[$step.index()];
            header.entered += 1;
            left += i64::from(header.before);
            (next, entered) = (header.uop as usize, $step);
        }};
    }
    // The steps from where the run was entered up to `$end` are done.
    macro_rules! passed {
        ($end:expr) => {{
            witness.passed(graph.steps.as_values_slice(), entered.index()..$end);
            if let Some(cache) = &mut code_cache {
                let lost = cache.fetch(&mut graph.steps.values_mut().into_slice()[entered.index()..$end]);
                left -= i64::from(lost);
                witness.waited(Stall::Fetch, lost);
            }
        }};
    }
    enter!(start);
    let pause = loop {
        let mut uop = &mut uops[next];
        if PUNCTUAL && headers[uop.step.index()].uop as usize == next {
            // Misses bring the end of the budget nearer, so they cannot wait for the end of the run.
            if code_cache.is_some() {
                passed!(uop.step.index());
                entered = uop.step;
            }
            if left <= i64::from(headers[uop.step.index()].before) {
                break Pause::Plain(uop.step);
            }
        }
        next += 1;

        macro_rules! get {
            ($field:ident) => {
                slots[usize::from(uop.$field)]
            };
        }
        macro_rules! decline {
            () => {
                break Pause::Plain(uop.step)
            };
        }
        macro_rules! part {
            () => {
                graph.steps[uop.step].first_part as usize + usize::from(uop.part)
            };
        }
        macro_rules! stride {
            ($index:expr) => {{
                let stride = get!(b) as u32;
                if stride != uop.value {
                    uop.value = stride;
                    graph.parts[part!()].note_stride($index, stride);
                }
                stride
            }};
        }
        macro_rules! integer {
            ($op:expr, $ty:expr) => {{
                let arguments = [get!(a), get!(b) | u64::from(uop.value), 0];
                get!(d) = scalar64($op, $ty, Type::int(uop.bits.into()), arguments).unwrap_or(0);
            }};
        }
        macro_rules! simple {
            (Move) => {
                get!(d) = get!(b) | u64::from(uop.value)
            };
            (Add) => {
                integer!(Op::Add, Type::int(uop.bits.into()))
            };
            (CheckStack) => {{
                let pointer = get!(a).wrapping_add(get!(b)) as u32 & pointer_mask;
                let bounds = slots[usize::from(slot::STACK_BOUNDS)];
                if pointer.wrapping_sub(bounds as u32) > (bounds >> u32::BITS) as u32 {
                    decline!();
                }
            }};
        }
        macro_rules! lead {
            ($code:tt) => {{
                simple!($code);
                uop = &mut uops[next];
                next += 1;
            }};
        }
        // Declines an address that is misaligned or may be watched, and gives its offset in the sole region.
        macro_rules! admit {
            ($address:expr, $write:literal) => {{
                let (watch_start, watch_length) = watched[$write as usize];
                if $address & u32::from(uop.bits) != 0 || $address.wrapping_sub(watch_start) < watch_length {
                    decline!();
                }
                $address.wrapping_sub(origin) as usize
            }};
        }
        macro_rules! probe {
            ($write:literal) => {{
                let address = get!(a) as u32;
                let end = admit!(address, $write) + uop.value as usize;
                if end > sole.len() && several.find(address, uop.value, $write).is_none() {
                    decline!();
                }
            }};
        }
        macro_rules! access {
            ($size:literal, $write:literal) => {{
                let address = (get!(a) as u32).wrapping_add(stride!(0)) & pointer_mask;
                let offset = admit!(address, $write);
                match sole.get_mut(offset..offset + $size).and_then(|bytes| bytes.first_chunk_mut::<$size>()) {
                    Some(bytes) => (u64::from(address), bytes),
                    None => {
                        let part = &mut graph.parts[part!()];
                        let Some((bytes, waited)) =
                            several.access(&mut graph.steps[uop.step], part, slots, address, $write)
                        else {
                            decline!()
                        };
                        left -= i64::from(waited);
                        witness.waited(Stall::Memory, waited);
                        (u64::from(address), bytes)
                    }
                }
            }};
        }
        macro_rules! load {
            ($size:literal, $ty:ty, $mask:expr) => {{
                let (address, bytes) = access!($size, false);
                get!(a) = address;
                get!(d) = (<$ty>::from_le_bytes(*bytes) as u32 & $mask).into();
            }};
        }
        macro_rules! store {
            ($size:literal, $value:expr) => {{
                let (address, bytes) = access!($size, true);
                *bytes = ($value).to_le_bytes();
                get!(a) = address;
            }};
        }
        macro_rules! take {
            ($target:expr) => {{
                let header = &mut headers[uop.step.index()];
                header.taken += 1;
                left -= i64::from(header.after_taken);
                passed!(uop.step.index() + 1);
                witness.took(&graph.steps[uop.step], &graph.units, $target, slots, left);
                header.state_taken
            }};
        }
        macro_rules! go {
            ($to:expr, $pc:expr) => {{
                if $to == StepId::NONE {
                    break Pause::Lost { uop: next - 1, pc: $pc };
                }
                if left < 0 || headers[$to.index()].translated && (!PUNCTUAL || left > SHORT_BUDGET) {
                    break Pause::Arrived { from: uop.step, to: $to };
                }
                enter!($to);
            }};
        }

        dispatch!(uop, PUNCTUAL, lead, integer, {
            Plain => decline!(),
            Move => simple!(Move),
            MoveHigh => get!(d) = get!(b) | u64::from(uop.value) << 32,
            SignExtend => {
                let spare = u64::BITS - u32::from(uop.bits);
                get!(d) = ((get!(a) << spare) as i64 >> spare) as u64 & u64::MAX >> uop.value;
            },
            Select => get!(d) = if get!(a) != 0 { get!(b) } else { slots[usize::from(uop.value as u16)] },
            General => {
                let general = &generals[uop.value as usize];
                match apply(general, [get!(a), get!(b), slots[usize::from(general.third)]]) {
                    Some(result) => get!(d) = result,
                    None => decline!(),
                }
            },
            Skip => {
                let holds = get!(a) != uop.bits.into();
                let count = if holds { &mut uop.d.0 } else { &mut uop.b.0 };
                *count = count.saturating_add(1);
                if !holds {
                    next += uop.value as usize;
                }
            },
            CheckStack => simple!(CheckStack),
            DeclineIf => {
                if get!(a) != 0 {
                    decline!();
                }
            },
            ProbeLoad => probe!(false),
            ProbeStore => probe!(true),
            NoteStride => {
                stride!(uop.bits.into());
            },
            LoadUnsigned8 => load!(1, u8, word_mask),
            LoadSigned8 => load!(1, i8, word_mask),
            LoadUnsigned16 => load!(2, u16, word_mask),
            LoadSigned16 => load!(2, i16, word_mask),
            LoadWord => load!(4, u32, word_mask),
            Load32 => load!(4, u32, u32::MAX),
            Load64 => {
                let (address, bytes) = access!(8, false);
                (get!(a), get!(d)) = (address, u64::from_le_bytes(*bytes));
            },
            Load128 => {
                let (address, bytes) = access!(16, false);
                let loaded = u128::from_le_bytes(*bytes);
                (get!(a), get!(d), slots[usize::from(uop.d.next())]) = (address, loaded as u64, (loaded >> 64) as u64);
            },
            Store8 => store!(1, get!(d) as u8),
            Store16 => store!(2, get!(d) as u16),
            Store32 => store!(4, get!(d) as u32),
            Store64 => store!(8, get!(d)),
            Store128 => store!(16, u128::from(slots[usize::from(uop.d.next())]) << 64 | u128::from(get!(d))),
            Jump => {
                if get!(a) != uop.bits.into() {
                    take!(None);
                    go!(StepId::from_u32(uop.value), None);
                }
            },
            JumpIndirect => {
                let pc = get!(a) as usize;
                if !code.contains(&(pc as u32)) {
                    decline!();
                }
                if uop.bits != 0 {
                    *graph.cases.entry((uop.step, pc as u32)).or_default() += 1;
                }
                get!(d) = uop.value.into();
                let (state, mut to) = (take!(Some(pc as u32)), newest[pc]);
                while to != StepId::NONE && headers[to.index()].state != state {
                    to = headers[to.index()].alternative;
                }
                go!(to, Some(pc as u32));
            },
            Continue => {
                left -= i64::from(headers[uop.step.index()].after);
                passed!(uop.step.index() + 1);
                go!(StepId::from_u32(uop.value), None);
            },
        });
    };
    if let Pause::Plain(step) = pause {
        let header = &mut headers[step.index()];
        header.entered -= 1;
        left -= i64::from(header.before);
        passed!(step.index());
    }
    *budget = left;
    pause
}

#[inline(never)]
fn apply(general: &General, arguments: [u64; 3]) -> Option<u64> {
    let General { op, ty, from, .. } = *general;
    if ty.is_vector() || from.is_vector() {
        return eval::apply(op, ty, from, arguments.map(u128::from)).map(|lanes| lanes as u64);
    }
    scalar64(op, ty, from, arguments)
}
