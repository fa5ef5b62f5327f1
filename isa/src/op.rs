//! The primitive operations, in which both the IR and instructions' meanings are written.
//!
//! Every operation is total except division by zero. On vectors it works lane by lane.

use crate::{Scalar, Type};

/// Declares the operations and their facts in one table.
macro_rules! operations {
    ($($(#[$doc:meta])* $variant:ident $name:literal $shape:ident $commutes:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Op { $($(#[$doc])* $variant,)* }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$variant,)*];

            pub const fn name(self) -> &'static str {
                match self { $(Op::$variant => $name,)* }
            }

            pub const fn shape(self) -> Shape {
                match self { $(Op::$variant => Shape::$shape,)* }
            }

            /// Whether the first two operands can change places.
            pub const fn commutes(self) -> bool {
                match self { $(Op::$variant => $commutes,)* }
            }
        }
    };
}

operations! {
    Add "add" IntBinary true,
    Sub "sub" IntBinary false,
    Mul "mul" IntBinary true,
    /// The high half of the double-width signed product.
    SMulHigh "smulh" IntBinary true,
    UMulHigh "umulh" IntBinary true,
    /// Overflow wraps.
    SDiv "sdiv" IntBinary false,
    UDiv "udiv" IntBinary false,
    SRem "srem" IntBinary false,
    URem "urem" IntBinary false,
    And "and" IntBinary true,
    Or "or" IntBinary true,
    Xor "xor" IntBinary true,
    /// Shifts use the low five bits of the count: six above 32 bits, seven above 64. What is left of
    /// the count may still shift everything out. In the IR, a count of the width or more gives an
    /// unspecified value.
    Shl "shl" IntBinary false,
    LShr "lshr" IntBinary false,
    AShr "ashr" IntBinary false,
    /// The count is cut as for a shift, then reduced modulo the width.
    Rotl "rotl" IntBinary false,
    Neg "neg" IntUnary false,
    Not "not" IntUnary false,
    /// Zero gives the width.
    Clz "clz" IntUnary false,
    /// Zero gives the width.
    Ctz "ctz" IntUnary false,
    Popcount "popcount" IntUnary false,
    Bswap "bswap" IntUnary false,
    /// The carry out of `a + b + c`.
    AddCarry "addcarry" Carry true,
    /// The borrow out of `a - b - c`.
    SubBorrow "subborrow" Carry false,
    Eq "eq" IntCompare true,
    Ne "ne" IntCompare true,
    SLt "slt" IntCompare false,
    SLe "sle" IntCompare false,
    SGt "sgt" IntCompare false,
    SGe "sge" IntCompare false,
    ULt "ult" IntCompare false,
    ULe "ule" IntCompare false,
    UGt "ugt" IntCompare false,
    UGe "uge" IntCompare false,
    FAdd "fadd" FloatBinary true,
    FSub "fsub" FloatBinary false,
    FMul "fmul" FloatBinary true,
    FDiv "fdiv" FloatBinary false,
    /// Ignores one NaN and puts -0 below +0.
    FMin "fmin" FloatBinary true,
    FMax "fmax" FloatBinary true,
    FSqrt "fsqrt" FloatUnary false,
    /// Changes the sign bit alone.
    FNeg "fneg" FloatUnary false,
    FAbs "fabs" FloatUnary false,
    FEq "feq" FloatCompare true,
    /// The only comparison that holds for NaN.
    FNe "fne" FloatCompare true,
    FLt "flt" FloatCompare false,
    FLe "fle" FloatCompare false,
    FGt "fgt" FloatCompare false,
    FGe "fge" FloatCompare false,
    Trunc "trunc" Convert false,
    ZExt "zext" Convert false,
    SExt "sext" Convert false,
    /// Between f32 and f64.
    FConvert "fconvert" Convert false,
    /// Truncates and saturates. NaN gives 0.
    FToS "ftos" Convert false,
    FToU "ftou" Convert false,
    SToF "stof" Convert false,
    UToF "utof" Convert false,
    /// The same bits under another type of the same width: also between pointers and integers.
    Bitcast "bitcast" Convert false,
    Select "select" Select false,
    Splat "splat" Splat false,
    /// The lane number is reduced modulo the number of lanes.
    Extract "extract" Extract false,
    Insert "insert" Insert false,
}

/// How an operation's operand and result types relate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// `(T) -> T`
    IntUnary,
    /// `(T, T) -> T`
    IntBinary,
    /// `(T, T, i1) -> i1`
    Carry,
    /// `(T, T) -> i1`, on integers or pointers; a vector of `i1` for vectors.
    IntCompare,
    FloatUnary,
    FloatBinary,
    FloatCompare,
    /// `(T) -> U`
    Convert,
    /// `(i1, T, T) -> T`. The condition is a scalar, or a vector with as many lanes as `T`.
    Select,
    /// `(lane) -> vector`
    Splat,
    /// `(vector, integer) -> lane`
    Extract,
    /// `(vector, lane, integer) -> vector`
    Insert,
}

impl Op {
    pub fn named(name: &str) -> Option<Op> {
        Op::ALL.iter().copied().find(|op| op.name() == name)
    }

    pub const fn arity(self) -> usize {
        match self.shape() {
            Shape::IntUnary | Shape::FloatUnary | Shape::Convert | Shape::Splat => 1,
            Shape::Carry | Shape::Select | Shape::Insert => 3,
            _ => 2,
        }
    }

    /// Whether the operation can give `ty` from arguments of these types, none of them a pointer.
    pub fn accepts(self, ty: Type, arguments: &[Type]) -> bool {
        let int = |ty: Type| matches!(ty.lane, Scalar::Int(_));
        let truth = |of: Type| Type::BOOL.with_lanes(of.lanes);
        match (self.shape(), arguments) {
            (Shape::IntUnary, &[a]) => int(a) && ty == a && (self != Op::Bswap || a.lane_bits() % 8 == 0),
            (Shape::IntBinary, &[a, b]) => int(a) && a == b && ty == a,
            (Shape::Carry, &[a, b, c]) => a.is_int() && a == b && c == Type::BOOL && ty == c,
            (Shape::IntCompare, &[a, b]) => int(a) && a == b && ty == truth(a),
            (Shape::FloatUnary, &[a]) => !int(a) && ty == a,
            (Shape::FloatBinary, &[a, b]) => !int(a) && a == b && ty == a,
            (Shape::FloatCompare, &[a, b]) => !int(a) && a == b && ty == truth(a),
            (Shape::Convert, &[a]) => match self {
                Op::Bitcast => a.bits() == ty.bits(),
                _ if a.lanes != ty.lanes => false,
                Op::Trunc => int(a) && int(ty) && ty.bits() < a.bits(),
                Op::ZExt | Op::SExt => int(a) && int(ty) && ty.bits() > a.bits(),
                Op::FConvert => !int(a) && !int(ty) && a != ty,
                Op::FToS | Op::FToU => !int(a) && int(ty),
                _ => int(a) && !int(ty),
            },
            (Shape::Select, &[test, a, b]) => (test == Type::BOOL || test == truth(a)) && a == b && ty == a,
            (Shape::Splat, &[a]) => ty.is_vector() && a == ty.lane_type(),
            (Shape::Extract, &[a, lane]) => a.is_vector() && lane.is_int() && ty == a.lane_type(),
            (Shape::Insert, &[a, b, lane]) => a.is_vector() && b == a.lane_type() && lane.is_int() && ty == a,
            _ => false,
        }
    }

    pub const fn is_compare(self) -> bool {
        matches!(self.shape(), Shape::IntCompare | Shape::FloatCompare)
    }

    pub const fn is_signed_order(self) -> bool {
        matches!(self, Op::SLt | Op::SLe | Op::SGt | Op::SGe)
    }

    /// The same order, read with the other signedness. Any other operation stays as it is.
    pub fn other_signedness(self) -> Op {
        const PAIRS: [(Op, Op); 4] = [(Op::SLt, Op::ULt), (Op::SLe, Op::ULe), (Op::SGt, Op::UGt), (Op::SGe, Op::UGe)];
        PAIRS.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]).find(|pair| pair.0 == self).map_or(self, |pair| pair.1)
    }

    /// The same comparison, of unsigned numbers.
    pub fn unsigned(self) -> Op {
        if self.is_signed_order() { self.other_signedness() } else { self }
    }

    /// Whether a zero second operand faults.
    #[inline(always)]
    pub const fn divides(self) -> bool {
        matches!(self, Op::SDiv | Op::UDiv | Op::SRem | Op::URem)
    }

    /// The operation that gives the same result once the first two operands have changed places.
    pub const fn swapped(self) -> Option<Op> {
        Some(match self {
            Op::SLt => Op::SGt,
            Op::SGt => Op::SLt,
            Op::SLe => Op::SGe,
            Op::SGe => Op::SLe,
            Op::ULt => Op::UGt,
            Op::UGt => Op::ULt,
            Op::ULe => Op::UGe,
            Op::UGe => Op::ULe,
            Op::FLt => Op::FGt,
            Op::FGt => Op::FLt,
            Op::FLe => Op::FGe,
            Op::FGe => Op::FLe,
            _ if self.commutes() => self,
            _ => return None,
        })
    }

    /// The comparison that holds exactly when this one does not.
    pub const fn inverted(self) -> Option<Op> {
        Some(match self {
            Op::Eq => Op::Ne,
            Op::Ne => Op::Eq,
            Op::SLt => Op::SGe,
            Op::SGe => Op::SLt,
            Op::SLe => Op::SGt,
            Op::SGt => Op::SLe,
            Op::ULt => Op::UGe,
            Op::UGe => Op::ULt,
            Op::ULe => Op::UGt,
            Op::UGt => Op::ULe,
            Op::FEq => Op::FNe,
            Op::FNe => Op::FEq,
            _ => return None,
        })
    }
}
