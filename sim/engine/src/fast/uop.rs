//! The interpreter's micro-operations.

use zsim_isa::{Op, Type};

use super::step::StepId;
use crate::slot::Slot;

/// Declares the codes, of which the first two groups are integer operations of the same names.
macro_rules! codes {
    (same: $($same:ident)*; compare: $($compare:ident)*; $($(#[$doc:meta])* $other:ident,)*) => {
        /// An integer operation computes `d = op(a, b | value)` at `bits`.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub(crate) enum Code { $($(#[$doc])* $other,)* $($same,)* $($compare,)* }

        impl Code {
            pub(crate) fn for_integers(op: Op) -> Option<Code> {
                match op { $(Op::$same => Some(Code::$same),)* $(Op::$compare => Some(Code::$compare),)* _ => None }
            }
        }

        /// Adds an arm for each integer operation to those of the other codes.
        macro_rules! dispatch {
            ($uop:ident, $singly:ident, $lead:ident, $integer:ident, $arms:tt) => {
                $crate::fast::uop::dispatch_with!($uop, $singly, $lead, $arms, {
                    $($same => $integer!(Op::$same, Type::int($uop.bits.into())),)*
                    $($compare => $integer!(Op::$compare, Type::BOOL),)*
                })
            };
        }
        pub(super) use dispatch;
    };
}

/// One jump on the key, to a copy of the arm that first runs `$lead` for each code of a lead. If the constant
/// `$singly` is set, each micro-operation has a dispatch of its own.
macro_rules! dispatch_with {
    ($uop:ident, $singly:ident, $lead:ident, { $($first:tt)* }, { $($second:tt)* }) => {
        $crate::fast::uop::dispatch_with!($uop, $singly, $lead; $($first)* $($second)*)
    };
    ($uop:ident, $singly:ident, $lead:ident; $($code:ident => $body:expr,)*) => {
        if $singly {
            match $uop.code {
                $(Code::$code => $body,)*
            }
        } else {
            match $uop.key {
                $(
                    this if this == key(0, Code::$code) => $body,
                    this if this == key(1, Code::$code) => { $lead!(Move); $lead!(Move); $body }
                    this if this == key(2, Code::$code) => { $lead!(Move); $body }
                    this if this == key(3, Code::$code) => { $lead!(CheckStack); $body }
                    this if this == key(4, Code::$code) => { $lead!(Add); $body }
                )*
                _ => unreachable!("every code has an arm"),
            }
        }
    };
}
pub(super) use dispatch_with;

/// A mispredicted dispatch costs far more than any of these common sequences, so they share the dispatch of whatever
/// follows them. `dispatch_with` has the same list.
const LEADS: [&[Code]; 5] = [&[], &[Code::Move, Code::Move], &[Code::Move], &[Code::CheckStack], &[Code::Add]];
pub(crate) const LONGEST_LEAD: usize = 2;

const _: () = assert!((Code::UGe as usize + 1) * LEADS.len() <= 1 << u8::BITS, "the last code's keys fit a byte");

pub(crate) const fn key(lead: usize, code: Code) -> u8 {
    (code as usize * LEADS.len() + lead) as u8
}

/// Sets the keys of the first `count` micro-operations. A run never ends with a lead.
pub(crate) fn set_keys(uops: &mut [Uop], count: usize) {
    for index in 0..count {
        let codes = |length: usize| uops[index..].iter().take(length).map(|uop| &uop.code);
        let lead = (1..LEADS.len()).find(|&lead| codes(LEADS[lead].len()).eq(LEADS[lead])).unwrap_or(0);
        uops[index].key = key(lead, uops[index + LEADS[lead].len()].code);
    }
}

codes! {
    same: Add Sub Mul And Or Xor Shl LShr AShr Rotl;
    compare: Eq Ne SLt SLe SGt SGe ULt ULe UGt UGe;
    /// Hands the step to the plain path.
    #[default]
    Plain,
    /// `d = b | value`
    Move,
    /// `d = b | value << 32`
    MoveHigh,
    /// Extends the sign of the low `bits` of `a`, and keeps all but the top `value` bits of the slot.
    SignExtend,
    /// `d = b` unless `a` is zero, and otherwise the slot numbered `value`.
    Select,
    /// Applies the operation numbered `value` to `a`, `b` and a third slot.
    General,
    /// Skips `value` more micro-operations if `a` equals `bits`. `b` counts when it does, and `d` when not.
    Skip,
    /// Hands the step to the plain path if `a + b` is outside the stack's bounds.
    CheckStack,
    /// Hands the step to the plain path unless `a` is zero.
    DeclineIf,
    /// Hands the step to the plain path if a load, or a store, of `value` bytes at `a` would.
    ProbeLoad,
    ProbeStore,
    /// Notes `b` as stride number `bits` of an access that does not add it itself. `value` is what it last held.
    NoteStride,
    /// Accesses add `b` to `a`, and have their alignment mask in `bits`. `value` is what `b` last held.
    LoadUnsigned8,
    LoadSigned8,
    LoadUnsigned16,
    LoadSigned16,
    /// Four bytes into a general register.
    LoadWord,
    Load32,
    Load64,
    Load128,
    Store8,
    Store16,
    Store32,
    Store64,
    Store128,
    /// Unless `a` equals `bits`, jumps to the step in `value`, once that is known.
    Jump,
    /// Jumps to the parcel in `a`, and sets `d` to `value`. Unless `bits` is zero, it counts where it went.
    JumpIndirect,
    /// Ends a run: the step in `value`, once that is known, follows with no jump.
    Continue,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Uop {
    pub(crate) code: Code,
    /// Any lead that starts here, and the code that follows that.
    pub(crate) key: u8,
    pub(crate) bits: u8,
    /// Which part of its step it comes from.
    pub(crate) part: u8,
    pub(crate) d: Slot,
    pub(crate) a: Slot,
    pub(crate) b: Slot,
    pub(crate) value: u32,
    pub(crate) step: StepId,
}

/// An operation that has no code of its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct General {
    pub(crate) op: Op,
    pub(crate) ty: Type,
    pub(crate) from: Type,
    pub(crate) third: Slot,
}
