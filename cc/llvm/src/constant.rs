//! Constants and constant expressions.

use zsim_ir::{Address, Op, Type};
use zsim_isa::{mask, signed};

use crate::lexer::{Class, Token};
use crate::reader::{Reader, Result};
use crate::types::{Shape, Ty};

#[derive(Clone)]
pub enum Constant {
    /// A scalar's bits or, for any other type, those of every scalar in it.
    Bits(u128),
    Undefined,
    /// `target - base + addend`, as a pointer or an integer.
    Address {
        target: Address,
        base: Option<Address>,
        addend: i32,
    },
    Elements(Vec<Constant>),
    Bytes(Vec<u8>),
    /// Integer arithmetic on addresses that no relocation can express.
    Computed(Op, Box<[Constant; 2]>),
    /// A value of type `from` at another width, or as a pointer or an integer, where no relocation can express that.
    Converted {
        value: Box<Constant>,
        from: Type,
        signed: bool,
    },
    /// A pointer, and an offset in bytes that is not a plain number.
    Displaced(Box<[Constant; 2]>),
}

/// Each index of a constant address may nest it one deeper.
const MAX_INDICES: usize = 64;

const VALUE_WORDS: &[&str] = &[
    "true",
    "false",
    "null",
    "undef",
    "poison",
    "zeroinitializer",
    "none",
    "splat",
    "c",
    "blockaddress",
    "getelementptr",
    "ptrtoint",
    "inttoptr",
    "bitcast",
    "addrspacecast",
    "trunc",
    "add",
    "sub",
    "mul",
    "xor",
    "shl",
    "asm",
];

pub fn starts_value(token: Token) -> bool {
    let is_number = token.text.first().is_some_and(|first| first.is_ascii_digit() || matches!(first, b'-' | b'+'));
    token.class != Class::Word || is_number || token.text.starts_with(b"u0x") || VALUE_WORDS.contains(&token.word())
}

fn number(word: &str, ty: Type) -> Option<u128> {
    if ty.is_float() {
        // A float is written as the double of the same value, which keeps a NaN's payload in its top bits.
        let bits = word
            .strip_prefix("0x")
            .map_or_else(|| word.parse().ok().map(f64::to_bits), |hex| u64::from_str_radix(hex, 16).ok())?;
        let value = f64::from_bits(bits);
        let nan = (bits >> 32) as u32 & 0xFF80_0000 | (bits >> 29) as u32 & 0x7F_FFFF;
        return Some(if ty == Type::F64 {
            bits.into()
        } else if value.is_nan() {
            nan.into()
        } else {
            (value as f32).to_bits().into()
        });
    }
    let bits = Some(ty).filter(|ty| ty.is_int())?.lane_bits();
    if word.starts_with('-') {
        let value: i128 = word.parse().ok()?;
        return (signed(value as u128, bits) == value).then_some(value as u128 & mask(bits));
    }
    let hex = word.strip_prefix("u0x");
    u128::from_str_radix(hex.unwrap_or(word), if hex.is_some() { 16 } else { 10 })
        .ok()
        .filter(|&value| value <= mask(bits))
}

impl Constant {
    /// The sum, if it is a number or something that a relocation can express.
    fn plus(&self, offset: i128, bits: u32) -> Option<Constant> {
        Some(match *self {
            Constant::Bits(value) => Constant::Bits(value.wrapping_add_signed(offset) & mask(bits)),
            Constant::Address { target, base, addend } => {
                Constant::Address { target, base, addend: addend.wrapping_add(offset as i32) }
            }
            Constant::Undefined => Constant::Undefined,
            _ => return None,
        })
    }

    /// A computed sum of an address and a small number, as a relocation would have it.
    pub fn as_relocation(&self, bits: u32) -> Option<Constant> {
        let Constant::Computed(op @ (Op::Add | Op::Sub), operands) = self else { return None };
        let [ref left, Constant::Bits(right)] = **operands else { return None };
        let right = i128::from(i32::try_from(signed(right, bits)).ok()?);
        left.plus(if *op == Op::Add { right } else { -right }, bits)
    }

    fn converted(self, from: Type, signed: bool) -> Constant {
        Constant::Converted { value: self.into(), from, signed }
    }
}

impl Reader<'_> {
    pub fn typed_constant(&mut self) -> Result<(Ty, Constant)> {
        let ty = self.ty()?;
        Ok((ty, self.constant(ty)?))
    }

    pub fn constant(&mut self, ty: Ty) -> Result<Constant> {
        let token = self.next();
        let scalar = if let Shape::Scalar(scalar) = self.types[ty].shape { scalar } else { Type::VOID };
        let constant = match token.word() {
            _ if token.class == Class::Global => {
                let symbol = self.symbol(token)?;
                if self.splits_arguments_of(symbol) {
                    let error = self.unsupported(token, "under a hard-float ABI, the address of a complex function");
                    return Err(error.help("make the IR with 'clang -mabi=ilp32'").into());
                }
                let fits = self.module.symbols[symbol].address_type() == scalar;
                fits.then_some(Constant::Address { target: Address::Symbol(symbol), base: None, addend: 0 })
            }
            "zeroinitializer" => Some(Constant::Bits(0)),
            "undef" | "poison" => Some(Constant::Undefined),
            _ if matches!(self.types[ty].shape, Shape::Unsupported(..)) => self.parts(token, ty).map(|_| None)?,
            "null" => scalar.is_pointer().then_some(Constant::Bits(0)),
            word @ ("true" | "false") => (scalar == Type::BOOL).then_some(Constant::Bits((word == "true").into())),
            "c" => {
                let (bytes, byte) = (self.take(Class::String, "a string")?.unescaped(), self.types.scalar(Type::I8));
                (self.types[ty].shape == Shape::Array(byte, bytes.len() as u32)).then_some(Constant::Bytes(bytes))
            }
            "[" | "{" | "<" | "splat" => self.nested(|this| this.aggregate(token, ty))?,
            "blockaddress" => Some(self.block_address()?).filter(|_| scalar == Type::PTR),
            word if VALUE_WORDS.contains(&word) && !scalar.is_void() => {
                self.nested(|this| this.expression(token, scalar))?
            }
            _ if !starts_value(token) && self.peek().is("(") => {
                return Err(self.unsupported(token, format!("the constant expression '{}'", token.word())));
            }
            word => number(word, scalar).map(Constant::Bits),
        };
        constant.ok_or_else(|| self.error(token, format!("expected a value of type {}", self.types.display(ty))))
    }

    fn aggregate(&mut self, opening: Token, ty: Ty) -> Result<Option<Constant>> {
        let (is_splat, is_packed) = (opening.is("splat"), opening.is("<") && self.eat("{"));
        let closing = match opening.word() {
            "splat" => self.expect("(").map(|()| ")")?,
            "[" => "]",
            "<" if !is_packed => ">",
            _ => "}",
        };
        let (types, mut elements): (Vec<Ty>, Vec<Constant>) =
            self.list(closing, Self::typed_constant)?.into_iter().unzip();
        if is_packed {
            self.expect(">")?;
        }
        let fits = match self.types[ty].shape {
            Shape::Vector(lane, lanes) => {
                if is_splat && let [only] = &elements[..] {
                    elements = vec![only.clone(); lanes as usize];
                }
                let lane = self.types.scalar(lane);
                elements.len() == lanes as usize && types.iter().all(|&ty| ty == lane)
            }
            Shape::Array(..) | Shape::Struct { .. } => self.types.elements(ty).map(|(element, _)| element).eq(types),
            _ => false,
        };
        Ok(fits.then_some(Constant::Elements(elements)))
    }

    fn block_address(&mut self) -> Result<Constant> {
        self.expect("(")?;
        let function = self.take(Class::Global, "a function").and_then(|token| self.symbol(token))?;
        self.expect(",")?;
        let block = self.take(Class::Local, "a block")?;
        self.expect(")")?;
        let labels = self.labels.entry(function).or_default();
        let index = labels.iter().position(|label| label.text == block.text).unwrap_or_else(|| {
            labels.push(block);
            labels.len() - 1
        });
        Ok(Constant::Address { target: Address::Label(function, index as u32), base: None, addend: 0 })
    }

    fn expression(&mut self, operator: Token, ty: Type) -> Result<Option<Constant>> {
        self.flags();
        self.expect("(")?;
        let bits = self.module.model.bits(ty);
        if operator.is("getelementptr") {
            return self.constant_element_address(bits);
        }
        let (from, left) = self.typed_constant()?;
        if self.eat("to") {
            self.ty()?;
            self.expect(")")?;
            return Ok(self.types.single(from).and_then(|from| self.cast(left, from, ty)));
        }
        self.expect(",")?;
        let right = self.typed_constant()?.1;
        self.expect(")")?;
        let Some(op) = Op::named(operator.word()).filter(|op| op.arity() == 2 && ty.is_int()) else { return Ok(None) };
        Ok(match (op, left, right) {
            // An addend wraps at the pointer's width.
            (Op::Add | Op::Sub, left @ (Constant::Bits(_) | Constant::Address { .. }), Constant::Bits(right))
                if bits <= self.module.model.pointer_bits =>
            {
                left.plus(if op == Op::Add { signed(right, bits) } else { signed(right, bits).wrapping_neg() }, bits)
            }
            (
                Op::Sub,
                Constant::Address { target, base: None, addend },
                Constant::Address { target: base, base: None, addend: less },
            ) => Some(Constant::Address { target, base: Some(base), addend: addend.wrapping_sub(less) }),
            (_, left, right) => Some(Constant::Computed(op, [left, right].into())),
        })
    }

    fn cast(&self, value: Constant, from: Type, to: Type) -> Option<Constant> {
        let model = self.module.model;
        let is_integral = |ty: Type| ty.is_int() || ty.is_pointer();
        match value {
            Constant::Bits(_) | Constant::Undefined => value.plus(0, model.bits(to)),
            _ if !is_integral(from) || !is_integral(to) => None,
            _ if model.bits(to) <= model.pointer_bits
                && let Some(sum) = value.as_relocation(model.bits(from)) =>
            {
                Some(sum)
            }
            // Zeros must not take the place of bits that were cut off, nor of a difference's sign.
            Constant::Address { base, .. }
                if model.bits(to) <= model.bits(from) || (base.is_none() && model.bits(from) >= model.pointer_bits) =>
            {
                Some(value)
            }
            _ => Some(value.converted(from, false)),
        }
    }

    fn constant_element_address(&mut self, bits: u32) -> Result<Option<Constant>> {
        let mut walk = Walk::new(self.ty()?);
        self.expect(",")?;
        let mut address = self.typed_constant()?.1;
        let displaced = |address: Constant, offset: Constant| Constant::Displaced([address, offset].into());
        let number = |value: i128| Constant::Bits(value as u128 & mask(bits));
        for _ in 0..MAX_INDICES {
            if !self.list_continues(")", 1)? {
                return Ok(Some(address));
            }
            let (token, (ty, index)) = (self.peek(), self.typed_constant()?);
            let Some(ty) = self.types.single(ty).filter(|ty| ty.is_int()) else {
                return Err(self.unsupported(token, "an index that is not an integer"));
            };
            address = if let Constant::Bits(index) = index {
                let (stride, field) = self.step(token, &mut walk, Some(index))?;
                let offset = signed(index, ty.lane_bits()).wrapping_mul(stride.into()).wrapping_add(field.into());
                address.plus(offset, bits).unwrap_or_else(|| displaced(address, number(offset)))
            } else {
                let (stride, _) = self.step(token, &mut walk, None)?;
                let factors = [index.converted(ty, true), number(stride.into())];
                displaced(address, Constant::Computed(Op::Mul, factors.into()))
            };
        }
        Err(self.unsupported(self.peek(), format!("an address with {MAX_INDICES} indices")))
    }

    /// Applies one index of a `getelementptr`, and gives what to multiply it by and what to add.
    pub fn step(&mut self, token: Token, walk: &mut Walk, index: Option<u128>) -> Result<(u32, u32)> {
        let (inner, field) = match self.types[walk.ty].shape {
            _ if std::mem::take(&mut walk.is_first) => (walk.ty, None),
            Shape::Array(element, _) => (element, None),
            Shape::Vector(..) if self.types.packed_width(walk.ty).is_some() => {
                return Err(self.unsupported(token, "the address of a lane that is not whole bytes"));
            }
            // Lanes have no padding between them, as the elements of an array may.
            Shape::Vector(lane, _) => {
                walk.ty = self.types.scalar(lane);
                return Ok((self.module.model.size(lane), 0));
            }
            _ => {
                let field = index.and_then(|index| self.types.element(walk.ty, index.try_into().ok()?));
                let problem = || self.error(token, format!("this is not a field of {}", self.types.display(walk.ty)));
                field.map(|(ty, offset)| (ty, Some(offset))).ok_or_else(problem)?
            }
        };
        walk.ty = inner;
        Ok(field.map_or((self.types[inner].size, 0), |offset| (0, offset)))
    }
}

/// How far the indices of a `getelementptr` have led.
pub struct Walk {
    ty: Ty,
    is_first: bool,
}

impl Walk {
    pub fn new(ty: Ty) -> Walk {
        Walk { ty, is_first: true }
    }
}
