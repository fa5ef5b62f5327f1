//! Expected values come from Rust's own integer types, from LLVM's software floats, and from the manual.

use rand::prelude::*;
use rustc_apfloat::ieee::{Double, Single};
use rustc_apfloat::{Float, FloatConvert, Round};
use zsim_isa::{Modifiers, Op, Type, eval, mask};

/// Evaluates in both forms where both apply.
fn evaluate(op: Op, ty: Type, from: Type, arguments: [u128; 3]) -> Option<u128> {
    let wide = eval::apply(op, ty, from, arguments);
    if ty.bits().max(from.bits()) <= 64 && !ty.is_vector() && !from.is_vector() {
        assert_eq!(eval::scalar64(op, ty, from, arguments.map(|it| it as u64)).map(u128::from), wide, "{op:?} {from}");
    }
    wide
}

/// Mostly values near a power of two.
fn edge(random: &mut StdRng, bits: u32) -> u128 {
    let near = (1_u128 << random.random_range(0..bits)).wrapping_add_signed(random.random_range(-2..=2));
    mask(bits) & *[near, near.wrapping_neg(), random.random(), 0].choose(random).unwrap()
}

macro_rules! agrees_with_rust {
    ($name:ident, $unsigned:ty, $signed:ty) => {
        #[test]
        fn $name() {
            let (random, bits) = (&mut StdRng::seed_from_u64(1), <$unsigned>::BITS);
            let ty = Type::int(bits);
            for _ in 0..3000 {
                let (a, b, c) = (edge(random, bits) as $unsigned, edge(random, bits) as $unsigned, random.random());
                let (x, y, count) = (a as $signed, b as $signed, b as u32 % bits.max(32));
                let signed_high = {
                    let (low, high) = x.unsigned_abs().carrying_mul(y.unsigned_abs(), 0);
                    if (x < 0) == (y < 0) { high } else { (!high).wrapping_add((low == 0).into()) }
                };
                let values = [
                    (Op::Add, Some(a.wrapping_add(b))),
                    (Op::Sub, Some(a.wrapping_sub(b))),
                    (Op::Mul, Some(a.wrapping_mul(b))),
                    (Op::UMulHigh, Some(a.carrying_mul(b, 0).1)),
                    (Op::SMulHigh, Some(signed_high)),
                    (Op::UDiv, a.checked_div(b)),
                    (Op::URem, a.checked_rem(b)),
                    (Op::SDiv, (y != 0).then(|| x.wrapping_div(y) as $unsigned)),
                    (Op::SRem, (y != 0).then(|| x.wrapping_rem(y) as $unsigned)),
                    (Op::Shl, Some(a.unbounded_shl(count))),
                    (Op::LShr, Some(a.unbounded_shr(count))),
                    (Op::AShr, Some(x.unbounded_shr(count) as $unsigned)),
                    (Op::Rotl, Some(a.rotate_left(count))),
                    (Op::Neg, Some(a.wrapping_neg())),
                    (Op::Not, Some(!a)),
                    (Op::Clz, Some(a.leading_zeros() as $unsigned)),
                    (Op::Ctz, Some(a.trailing_zeros() as $unsigned)),
                    (Op::Popcount, Some(a.count_ones() as $unsigned)),
                    (Op::Bswap, Some(a.swap_bytes())),
                ];
                for (op, expected) in values {
                    assert_eq!(
                        evaluate(op, ty, ty, [a.into(), b.into(), 0]),
                        expected.map(u128::from),
                        "{op:?} {a} {b}"
                    );
                }
                let truths = [
                    (Op::AddCarry, a.carrying_add(b, c).1),
                    (Op::SubBorrow, a.borrowing_sub(b, c).1),
                    (Op::SLt, x < y),
                    (Op::SGe, x >= y),
                    (Op::ULe, a <= b),
                    (Op::UGt, a > b),
                ];
                for (op, expected) in truths {
                    assert_eq!(
                        evaluate(op, Type::BOOL, ty, [a.into(), b.into(), c.into()]),
                        Some(expected.into()),
                        "{op:?}"
                    );
                }
            }
        }
    };
}

agrees_with_rust!(integers_of_8_bits, u8, i8);
agrees_with_rust!(integers_of_16_bits, u16, i16);
agrees_with_rust!(integers_of_32_bits, u32, i32);
agrees_with_rust!(integers_of_64_bits, u64, i64);
agrees_with_rust!(integers_of_128_bits, u128, i128);

#[test]
fn integers_of_odd_widths() {
    let cases = [
        (Op::Add, 24, 0xff_ffff, 2, 1),
        (Op::SMulHigh, 24, 0x80_0000, 0x80_0000, 0x40_0000),
        (Op::SDiv, 24, 0x80_0000, 0xff_ffff, 0x80_0000),
        (Op::Shl, 24, 1, 24, 0),
        (Op::AShr, 24, 0x80_0000, 31, 0xff_ffff),
        (Op::Rotl, 24, 0x80_0001, 25, 3),
        (Op::Clz, 24, 0, 0, 24),
        (Op::Bswap, 24, 0x12_3456, 0, 0x56_3412),
        (Op::Add, 1, 1, 1, 0),
        (Op::UMulHigh, 96, mask(96), mask(96), mask(96) - 1),
        (Op::SMulHigh, 96, mask(96), 5, mask(96)),
    ];
    for (op, bits, a, b, expected) in cases {
        assert_eq!(evaluate(op, Type::int(bits), Type::int(bits), [a, b, 0]), Some(expected), "{op:?} i{bits}");
    }
}

fn floats_agree<F: Float + FloatConvert<Other>, Other: Float>(ty: Type, other: Type) {
    fn canonical<F: Float>(value: F) -> Option<u128> {
        Some(if value.is_nan() { F::NAN.to_bits() } else { value.to_bits() })
    }
    let random = &mut StdRng::seed_from_u64(2);
    let special = [F::ZERO, F::INFINITY, F::NAN, F::snan(None), F::SMALLEST, F::largest(), F::smallest_normalized()];
    let pick = |random: &mut StdRng| {
        let whole = F::from_i128(edge(random, 66) as i128).value;
        let any = F::from_bits(random.random::<u128>() & mask(ty.bits()));
        let value = *[*special.choose(random).unwrap(), whole, any].choose(random).unwrap();
        if random.random() { -value } else { value }
    };
    for _ in 0..20_000 {
        let (a, b) = (pick(random), pick(random));
        let run = |op, result| evaluate(op, result, ty, [a.to_bits(), b.to_bits(), 0]);
        let pick_by = |choose: fn(F, F) -> F| {
            if a.is_nan() {
                b
            } else if b.is_nan() {
                a
            } else {
                choose(a, b)
            }
        };
        assert_eq!(run(Op::FAdd, ty), canonical((a + b).value));
        assert_eq!(run(Op::FSub, ty), canonical((a - b).value));
        assert_eq!(run(Op::FMul, ty), canonical((a * b).value));
        assert_eq!(run(Op::FDiv, ty), canonical((a / b).value));
        assert_eq!(run(Op::FMin, ty), canonical(pick_by(F::minimum)));
        assert_eq!(run(Op::FMax, ty), canonical(pick_by(F::maximum)));
        assert_eq!(run(Op::FNeg, ty), Some((-a).to_bits()));
        assert_eq!(run(Op::FLe, Type::BOOL), Some((a <= b).into()));
        assert_eq!(run(Op::FNe, Type::BOOL), Some((a != b).into()));
        assert_eq!(run(Op::FConvert, other), canonical(a.convert(&mut false).value));
        for bits in [16, 24, 32, 64] {
            let (int, number) = (Type::int(bits), edge(random, bits));
            let to_signed = a.to_i128_r(bits as usize, Round::TowardZero, &mut true).value;
            assert_eq!(run(Op::FToS, int), Some(to_signed as u128 & mask(bits)), "{a} to i{bits}");
            assert_eq!(run(Op::FToU, int), Some(a.to_u128_r(bits as usize, Round::TowardZero, &mut true).value));
            assert_eq!(evaluate(Op::UToF, ty, int, [number, 0, 0]), canonical(F::from_u128(number).value));
            let signed = zsim_isa::signed(number, bits);
            assert_eq!(evaluate(Op::SToF, ty, int, [number, 0, 0]), canonical(F::from_i128(signed).value));
        }
    }
}

#[test]
fn floats_agree_with_software_floats() {
    floats_agree::<Single, Double>(Type::F32, Type::F64);
    floats_agree::<Double, Single>(Type::F64, Type::F32);
}

#[test]
fn vectors_work_lane_by_lane() {
    let (ty, truths) = (Type::I8.with_lanes(4), Type::BOOL.with_lanes(4));
    assert_eq!(evaluate(Op::Add, ty, ty, [0x01ff_7f00, 0x0101_0101, 0]), Some(0x0200_8001));
    assert_eq!(evaluate(Op::UDiv, ty, ty, [1, 0x0100_0101, 0]), None);
    assert_eq!(evaluate(Op::SLt, truths, ty, [0x01ff_7f00, 0x0101_0101, 0]), Some(0b0101));
    assert_eq!(evaluate(Op::SExt, ty, truths, [0b0101, 0, 0]), Some(0x00ff_00ff));
    assert_eq!(evaluate(Op::Select, ty, truths, [0b0101, 0x1122_3344, 0xaabb_ccdd]), Some(0xaa22_cc44));
    assert_eq!(evaluate(Op::Splat, ty, Type::I8, [7, 0, 0]), Some(0x0707_0707));
    assert_eq!(evaluate(Op::Extract, Type::I8, ty, [0x1122_3344, 6, 0]), Some(0x22));
    assert_eq!(evaluate(Op::Insert, ty, ty, [0x1122_3344, 0xff, 1]), Some(0x1122_ff44));
    let both = Modifiers { absolute: true, negate: true };
    assert_eq!(both.apply(Type::F32.with_lanes(2), 0x8000_0001_0000_0002), 0x8000_0001_8000_0002);
}
