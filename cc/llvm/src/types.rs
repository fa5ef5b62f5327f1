//! LLVM's types: their syntax, their layout, and the values of ours that stand for them.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_ir::{DataModel, Scalar, Type};
use zsim_isa::MAX_INT_BITS;

use crate::lexer::{Class, Token};
use crate::reader::{Reader, Result};
use crate::target::Alignments;

/// The most parts that one value may have.
const MAX_PARTS: u64 = 4096;
const MAX_LANES: u32 = 1024;

/// Equal types have equal numbers. A named structure is the same type as its body.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ty(u32);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Shape {
    Void,
    Scalar(Type),
    Vector(Type, u32),
    Array(Ty, u32),
    Struct {
        fields: Rc<[Ty]>,
        packed: bool,
    },
    Function {
        result: Ty,
        fixed: usize,
        variadic: bool,
    },
    /// It can take room in memory, but no instruction can handle it. The number is its width.
    Unsupported(Rc<str>, u32),
}

pub struct Layout {
    pub shape: Shape,
    /// The distance between array elements.
    pub size: u32,
    pub align: u32,
    pub offsets: Vec<u32>,
    part_count: u64,
}

pub struct Types<'t> {
    model: DataModel,
    /// Without a data layout string, the machine's own rules hold.
    pub alignments: Option<Alignments>,
    layouts: Vec<Layout>,
    known: FxHashMap<Shape, Ty>,
    /// Where each named type's body is and, once that has been read, the type.
    pub named: FxHashMap<&'t [u8], (usize, Option<Ty>)>,
}

/// Each part's type, and its offset in memory.
pub type PartTypes = SmallVec<[(Type, u32); 2]>;

impl std::ops::Index<Ty> for Types<'_> {
    type Output = Layout;

    fn index(&self, ty: Ty) -> &Layout {
        &self.layouts[ty.0 as usize]
    }
}

impl Types<'_> {
    pub fn new(model: DataModel) -> Self {
        Types { model, alignments: None, layouts: Vec::new(), known: FxHashMap::default(), named: FxHashMap::default() }
    }

    /// `None` if it is larger than memory.
    fn intern(&mut self, shape: Shape) -> Option<Ty> {
        if let Some(&ty) = self.known.get(&shape) {
            return Some(ty);
        }
        let mut offsets = Vec::new();
        let align = |letter, bits: u32| match &self.alignments {
            Some(alignments) => alignments.of(letter, bits),
            None => self.model.align_for(bits.div_ceil(8)),
        };
        let (size, align, part_count) = match shape {
            Shape::Void | Shape::Function { .. } => (0, 1, 0),
            Shape::Scalar(ty) if ty.is_pointer() => (self.model.size(ty), self.model.align(ty), 1),
            Shape::Scalar(ty) => (self.model.size(ty), align(if ty.is_int() { 'i' } else { 'f' }, ty.lane_bits()), 1),
            Shape::Unsupported(ref name, bits) => {
                (bits.div_ceil(8), align(if name.starts_with('i') { 'i' } else { 'f' }, bits), 1)
            }
            Shape::Vector(lane, lanes) => {
                let bits = lanes * if is_packed(lane) { lane.lane_bits() } else { self.model.size(lane) * 8 };
                (bits.div_ceil(8), align('v', bits), if is_native(lane, lanes) { 1 } else { lanes.into() })
            }
            Shape::Array(element, length) => {
                let element = &self[element];
                (
                    element.size.checked_mul(length)?,
                    element.align,
                    element.part_count.max(1).saturating_mul(length.into()),
                )
            }
            Shape::Struct { ref fields, packed } => {
                let (mut size, mut align, mut part_count) = (0_u32, 1, 0_u64);
                for &field in fields.iter() {
                    let field = &self[field];
                    let field_align = if packed { 1 } else { field.align };
                    let offset = size.checked_next_multiple_of(field_align)?;
                    offsets.push(offset);
                    size = offset.checked_add(field.size)?;
                    align = align.max(field_align);
                    part_count = part_count.saturating_add(field.part_count.max(1));
                }
                (size, align, part_count)
            }
        };
        let (size, ty) = (size.checked_next_multiple_of(align)?, Ty(self.layouts.len() as u32));
        self.layouts.push(Layout { shape: shape.clone(), size, align, offsets, part_count });
        self.known.insert(shape, ty);
        Some(ty)
    }

    /// A scalar, or a vector with as many lanes as `like`.
    pub fn with_lane(&mut self, like: Ty, lane: Type) -> Ty {
        match self[like].shape {
            Shape::Vector(_, lanes) => self.vector(lane, lanes),
            _ => self.scalar(lane),
        }
    }

    pub fn scalar(&mut self, ty: Type) -> Ty {
        self.intern(Shape::Scalar(ty)).expect("a scalar is small")
    }

    pub fn vector(&mut self, lane: Type, lanes: u32) -> Ty {
        self.intern(Shape::Vector(lane, lanes)).expect("the number of lanes is limited")
    }

    pub fn pair(&mut self, first: Ty, second: Ty) -> Ty {
        self.intern(Shape::Struct { fields: [first, second].into(), packed: false })
            .expect("both are scalars or vectors")
    }

    /// The lane and the number of lanes of a scalar or vector.
    pub fn lanes(&self, ty: Ty) -> Option<(Type, u32)> {
        match self[ty].shape {
            Shape::Scalar(lane) => Some((lane, 1)),
            Shape::Vector(lane, lanes) => Some((lane, lanes)),
            _ => None,
        }
    }

    /// The one value that stands for a scalar, or for a vector that our IR has too.
    pub fn single(&self, ty: Ty) -> Option<Type> {
        let (lane, lanes) = self.lanes(ty).filter(|&(lane, lanes)| lanes == 1 || is_native(lane, lanes))?;
        Some(lane.with_lanes(lanes as u16))
    }

    /// The bits of a vector whose lanes are not whole bytes. Memory holds it as one integer, with lane 0 lowest.
    pub fn packed_width(&self, ty: Ty) -> Option<u32> {
        match self[ty].shape {
            Shape::Vector(lane, lanes) if is_packed(lane) => Some(lane.lane_bits() * lanes),
            _ => None,
        }
    }

    /// The type and offset of an element of a structure or array.
    pub fn element(&self, ty: Ty, index: u32) -> Option<(Ty, u32)> {
        match self[ty].shape {
            Shape::Array(element, length) if index < length => Some((element, self[element].size * index)),
            Shape::Struct { ref fields, .. } => Some((*fields.get(index as usize)?, self[ty].offsets[index as usize])),
            _ => None,
        }
    }

    pub fn elements(&self, ty: Ty) -> impl Iterator<Item = (Ty, u32)> {
        (0..).map_while(move |index| self.element(ty, index))
    }

    /// Fails with the name of what cannot be a value.
    pub fn parts(&self, ty: Ty) -> std::result::Result<PartTypes, String> {
        if self[ty].part_count > MAX_PARTS {
            return Err(format!("a value of more than {MAX_PARTS} scalars"));
        }
        let mut parts = PartTypes::new();
        match (&self[ty].shape, self.single(ty)) {
            (_, Some(single)) => parts.push((single, 0)),
            (Shape::Unsupported(name, _), _) => return Err(format!("the type {name}")),
            (&Shape::Vector(lane, lanes), _) => {
                parts.extend((0..lanes).map(|index| (lane, index * self.model.size(lane))))
            }
            _ => {
                for (element, start) in self.elements(ty) {
                    parts.extend(self.parts(element)?.into_iter().map(|(part, offset)| (part, start + offset)));
                }
            }
        }
        Ok(parts)
    }

    pub fn display(&self, ty: Ty) -> String {
        let scalar = |ty: Type| match ty.lane {
            Scalar::F32 => "float".to_owned(),
            Scalar::F64 => "double".to_owned(),
            Scalar::Ptr(space @ 1..) => format!("ptr addrspace({space})"),
            _ => ty.to_string(),
        };
        match &self[ty].shape {
            Shape::Void => "void".to_owned(),
            Shape::Scalar(ty) => scalar(*ty),
            Shape::Vector(lane, lanes) => format!("<{lanes} x {}>", scalar(*lane)),
            Shape::Array(element, length) => format!("[{length} x {}]", self.display(*element)),
            Shape::Struct { fields, .. } => format!("a structure of {} fields", fields.len()),
            Shape::Function { .. } => "a function".to_owned(),
            Shape::Unsupported(name, _) => name.to_string(),
        }
    }
}

fn is_packed(lane: Type) -> bool {
    lane.is_int() && !lane.lane_bits().is_multiple_of(8)
}

/// Other vectors are handled a lane at a time.
fn is_native(lane: Type, lanes: u32) -> bool {
    let is_usual = matches!(lane.lane, Scalar::Int(1 | 8 | 16 | 32 | 64) | Scalar::F32 | Scalar::F64);
    is_usual && lanes.is_power_of_two() && (2..=32).contains(&lanes)
}

/// The type that one word names.
fn keyword(word: &str) -> Option<Shape> {
    let unsupported = |bits| Shape::Unsupported(word.into(), bits);
    Some(match word {
        "void" => Shape::Void,
        "ptr" => Shape::Scalar(Type::PTR),
        "float" => Shape::Scalar(Type::F32),
        "double" => Shape::Scalar(Type::F64),
        "half" | "bfloat" => unsupported(16),
        "x86_fp80" => unsupported(80),
        "fp128" | "ppc_fp128" => unsupported(128),
        "opaque" | "label" | "metadata" | "token" | "x86_mmx" | "x86_amx" | "target" => unsupported(0),
        _ => match word.strip_prefix('i')?.parse().ok()? {
            bits @ 1..=MAX_INT_BITS => Shape::Scalar(Type::int(bits)),
            bits @ 1..=0x80_0000 => unsupported(bits),
            _ => return None,
        },
    })
}

pub fn starts_type(token: Token) -> bool {
    token.class != Class::Word || keyword(token.word()).is_some()
}

impl Reader<'_> {
    pub fn ty(&mut self) -> Result<Ty> {
        let first = self.peek();
        let mut ty = self.nested(Self::simple_type)?;
        if self.eat("(") {
            let parameters =
                self.list(")", |this| if this.eat("...") { Ok(true) } else { this.nested(Self::ty).map(|_| false) })?;
            let variadic = parameters.contains(&true);
            ty = self.intern(
                first,
                Shape::Function { result: ty, fixed: parameters.len() - usize::from(variadic), variadic },
            )?;
        }
        let (before, space) = (self.at, self.address_space()?);
        if self.peek().is("*") {
            let today = self.types.scalar(Type::scalar(Scalar::Ptr(space)));
            let message = format!("typed pointers are from LLVM 14 and before; write '{}'", self.types.display(today));
            let mut error =
                self.error(first, message).help("as in '%x = load i32, ptr %p'; 'opt -S' converts a whole file");
            error.span = error.span.to(self.span(self.peek()));
            return Err(error.into());
        }
        self.at = before;
        Ok(ty)
    }

    fn intern(&mut self, token: Token, shape: Shape) -> Result<Ty> {
        self.types.intern(shape).ok_or_else(|| self.error(token, "this type is larger than 4 GiB"))
    }

    fn simple_type(&mut self) -> Result<Ty> {
        let token = self.next();
        let shape = match token.word() {
            _ if token.class == Class::Local => return self.named_type(token),
            "ptr" => Shape::Scalar(Type::scalar(Scalar::Ptr(self.address_space()?))),
            "{" => Shape::Struct { fields: self.list("}", Self::ty)?.into(), packed: false },
            "<" if self.eat("{") => {
                let fields = self.list("}", Self::ty)?.into();
                self.expect(">").map(|()| Shape::Struct { fields, packed: true })?
            }
            "<" if self.peek().is("vscale") => return Err(self.unsupported(token, "a scalable vector")),
            "<" => match self.counted(">").map(|(lane, lanes)| (self.types[lane].shape.clone(), lane, lanes))? {
                (Shape::Scalar(lane), _, lanes @ 1..=MAX_LANES) => Shape::Vector(lane, lanes),
                (_, lane, lanes) => {
                    return Err(self.unsupported(token, format!("a vector of {lanes} x {}", self.types.display(lane))));
                }
            },
            "[" => self.counted("]").map(|(element, length)| Shape::Array(element, length))?,
            word => keyword(word).ok_or_else(|| self.error(token, "expected a type"))?,
        };
        self.intern(token, shape)
    }

    /// The rest of `[4 x i8]`.
    fn counted(&mut self, closing: &str) -> Result<(Ty, u32)> {
        let count = self.number()?;
        self.expect("x")?;
        let element = self.ty()?;
        self.expect(closing).map(|()| (element, count))
    }

    fn named_type(&mut self, token: Token) -> Result<Ty> {
        let Some((&name, &(body, known))) = self.types.named.get_key_value(token.text) else {
            return Err(self.error(token, format!("'%{}' is not a type", token.name())));
        };
        let ty = known.map_or_else(|| self.visit(body, Self::ty), Ok)?;
        self.types.named.insert(name, (body, Some(ty)));
        Ok(ty)
    }

    /// `token` is where to report a type that cannot be a value.
    pub fn parts(&self, token: Token, ty: Ty) -> Result<PartTypes> {
        self.types.parts(ty).map_err(|what| {
            let error = self.unsupported(token, &what);
            if what.ends_with("fp128") {
                error.help("it comes from 'long double'; write 'double'").into()
            } else {
                error
            }
        })
    }
}
