//! Every operation at many widths, compiled and run on edge values, against the evaluator.
//!
//! Each case is a function of IR that loads two operands and stores a result. A C program calls it on each pair of
//! values and prints a hash of the results.

use std::fmt::Write;

use zsim_isa::{Op, Scalar, Shape, Type, eval, mask};

use crate::support::Sandbox;

const WIDTHS: [u32; 10] = [1, 5, 8, 16, 24, 32, 37, 48, 64, 128];

const DRIVER: &str = r#"
int putchar(int);
typedef struct { _Alignas(16) unsigned char bytes[16]; } value;
typedef void operation(const value *, const value *, value *);
struct test { operation *run; const value *left, *right; unsigned char rights, bytes; };
#include "tests.h"

int main(void) {
    for (const struct test *test = tests; test->run; test++) {
        unsigned short sum = 0, weighted = 0;
        for (const value *left = test->left; left < test->left + LEFTS; left++)
            for (const value *right = test->right; right < test->right + test->rights; right++) {
                value result;
                test->run(left, right, &result);
                for (int i = 0; i < test->bytes; i++) weighted += sum += result.bytes[i];
            }
        for (int i = 0; i < 4; i++, weighted >>= 4) putchar('a' + (weighted & 15));
    }
}"#;

const VALUES: usize = 8;

struct Case {
    op: Op,
    from: Type,
    to: Type,
    /// A second operand that the compiler sees.
    constant: Option<u128>,
}

fn values(ty: Type) -> [u128; VALUES] {
    let floats = [0.0, -0.0, 1.5, -129.75, 16_777_217.0, 3e9, -1e30, f64::NAN];
    let (bits, noise) = (ty.bits(), 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835_u128);
    match ty.lane {
        Scalar::F32 => floats.map(|float| (float as f32).to_bits().into()),
        Scalar::F64 => floats.map(|float| float.to_bits().into()),
        _ => [0, 1, !0, 1 << (bits - 1), mask(bits - 1), mask(bits / 2), noise, noise >> (128 - bits)]
            .map(|value| value & mask(bits)),
    }
}

impl Case {
    fn rights(&self) -> Vec<u128> {
        let bits = u128::from(self.from.bits());
        match self.op {
            _ if self.op.arity() == 1 || self.constant.is_some() => vec![self.constant.unwrap_or(0)],
            Op::Shl | Op::LShr | Op::AShr => [0, 1, bits / 2, bits - 1, 17, 33].map(|count| count % bits).into(),
            op => values(self.from).into_iter().filter(|&value| value != 0 || !op.divides()).collect(),
        }
    }

    fn hash(&self) -> String {
        let (mut sum, mut weighted) = (0u16, 0u16);
        for left in values(self.from) {
            for right in self.rights() {
                let result = eval::apply(self.op, self.to, self.from, [left, right, 0]).unwrap();
                for &byte in &result.to_le_bytes()[..self.to.bits().div_ceil(8) as usize] {
                    sum = sum.wrapping_add(byte.into());
                    weighted = weighted.wrapping_add(sum);
                }
            }
        }
        (0..4).map(|digit| char::from(b'a' + (weighted >> (4 * digit) & 15) as u8)).collect()
    }

    /// Operands are cut from wider loads, so that their upper bits are not zero by luck.
    fn function(&self, name: &str) -> String {
        let Case { op, from, to, constant } = *self;
        let mut text = format!("function @{name}(ptr %left, ptr %right, ptr %out) {{\n");
        for (operand, address) in [("a", "left"), ("b", "right")] {
            text += &match from.bits() {
                bits if from.is_int() && bits < 128 => {
                    format!(
                        "%wide_{operand} = load i128 %{address}\n%{operand} = trunc i128 %wide_{operand} to {from}\n"
                    )
                }
                _ => format!("%{operand} = load {from} %{address}\n"),
            };
        }
        text += &match (op.shape(), constant) {
            (Shape::Convert, _) => format!("%result = {} {from} %a to {to}\n", op.name()),
            _ if op.arity() == 1 => format!("%result = {} {from} %a\n", op.name()),
            (_, Some(constant)) => {
                format!("%result = {} {from} %a, {}\n", op.name(), zsim_isa::signed(constant, from.bits()))
            }
            _ => format!("%result = {} {from} %a, %b\n", op.name()),
        };
        text + &match to {
            Type::BOOL => "%byte = zext i1 %result to i8\nstore i8 %byte, %out\nret\n}\n".to_owned(),
            _ => format!("store {to} %result, %out align 1\nret\n}}\n"),
        }
    }
}

fn cases() -> Vec<Case> {
    let types: Vec<Type> = WIDTHS.map(Type::int).into_iter().chain([Type::F32, Type::F64]).collect();
    let mut cases = Vec::new();
    for (&op, &from) in Op::ALL.iter().flat_map(|op| types.iter().map(move |ty| (op, ty))) {
        let results = match op.shape() {
            Shape::Carry | Shape::Select | Shape::Splat | Shape::Extract | Shape::Insert => continue,
            Shape::Convert => &types[..],
            _ => &[if op.is_compare() { Type::BOOL } else { from }],
        };
        let bits = u128::from(from.bits());
        let constants = match op {
            Op::Shl | Op::LShr | Op::AShr | Op::Rotl => vec![1 % bits, bits * 3 / 4],
            Op::Mul => vec![10, !6],
            Op::Add | Op::SLt | Op::UGe => vec![1 << (bits / 2)],
            _ => Vec::new(),
        };
        for &to in results.iter().filter(|&&to| op.accepts(to, &[from; 2][..op.arity()])) {
            let constants = constants.iter().map(|constant| Some(constant & mask(from.bits())));
            cases.extend([None].into_iter().chain(constants).map(|constant| Case { op, from, to, constant }));
        }
    }
    cases
}

/// Runs every `stride`th case from `first` on a machine. All of them would not fit 16-bit pointers at once.
#[track_caller]
fn check(machine: &str, first: usize, stride: usize) {
    let cases: Vec<Case> = cases().into_iter().skip(first).step_by(stride).collect();
    let (mut functions, mut header, mut tests) = (String::new(), format!("#define LEFTS {VALUES}\n"), String::new());
    let mut tables: Vec<(Type, Vec<u128>)> = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        let [left, right] = [values(case.from).to_vec(), case.rights()].map(|values| {
            let table = (case.from, values);
            tables.iter().position(|known| *known == table).unwrap_or_else(|| {
                tables.push(table);
                tables.len() - 1
            })
        });
        functions += &case.function(&format!("case{index}"));
        writeln!(header, "operation case{index};").unwrap();
        writeln!(
            tests,
            "{{case{index}, table{left}, table{right}, {}, {}}},",
            case.rights().len(),
            case.to.bits().div_ceil(8)
        )
        .unwrap();
    }
    for (index, (ty, values)) in tables.iter().enumerate() {
        let dirty = |value: &u128| {
            format!("{{{{{:?}}}}},", (value | (u128::MAX / 5) & !mask(ty.bits())).to_le_bytes()).replace(['[', ']'], "")
        };
        writeln!(header, "static const value table{index}[] = {{{}}};", values.iter().map(dirty).collect::<String>())
            .unwrap();
    }
    let sandbox = Sandbox::with("main.c", DRIVER);
    sandbox
        .write("cases.zir", functions)
        .write("tests.h", format!("{header}static const struct test tests[] = {{{tests}{{0}}}};"));
    sandbox.zsim(&format!("cc -O2 -fno-ir-opt --verify {machine} main.c cases.zir -o main.elf")).succeeds();
    let output = sandbox.zsim("run --quiet main.elf").succeeds().stdout;
    assert_eq!(output.len(), 4 * cases.len());
    let wrong = cases.iter().enumerate().filter(|(index, case)| output[4 * index..][..4] != case.hash());
    let wrong: Vec<String> =
        wrong.map(|(_, it)| format!("{} {} to {} {:?}", it.op.name(), it.from, it.to, it.constant)).collect();
    assert!(wrong.is_empty(), "{machine}: {wrong:#?}");
}

#[test]
fn on_32_bit_words() {
    check("--machine z32", 0, 1);
}

#[test]
fn on_24_bit_words() {
    (0..2).for_each(|first| check("--machine z24", first, 2));
}

#[test]
fn on_16_bit_words() {
    (0..3).for_each(|first| check("--machine z16", first, 3));
}

#[test]
fn without_carry_high_products_extensions_or_byte_accesses() {
    check("--set remove=addc,subc,mulh,mulhu,sext,zext,clz,rem,remu,rol,ld.b,ld.bu,st.b,fmov,fsub,splat", 0, 3);
}

#[test]
fn with_little_but_subtraction_masks_and_one_comparison() {
    let comparisons = "cmp.eq,cmp.ne,cmp.le,cmp.gt,cmp.ge,cmp.ltu,cmp.leu,cmp.gtu,cmp.geu,tst";
    check(
        &format!("--set remove=add,or,xor,neg,not,shl,shr,mul,div,divu,{comparisons} --set registers.predicate=1"),
        0,
        5,
    );
}

#[test]
fn with_only_equality_and_no_guards() {
    check(
        "--set remove=cmp.lt,cmp.le,cmp.gt,cmp.ge,cmp.ltu,cmp.leu,cmp.gtu,cmp.geu,sar,shr,fcmp.lt,fcmp.gt --set predication=false",
        0,
        7,
    );
}

#[test]
fn with_vector_registers_on_narrow_words() {
    check("--machine z24 --set registers.vector=8", 0, 5);
}
