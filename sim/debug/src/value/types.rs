//! C's types, and how C spells them.

use std::fmt;
use std::rc::Rc;

use anyhow::{Result, bail};
use zsim_isa::DataModel;

use crate::dwarf::Die;

#[derive(Clone)]
pub struct Type(Rc<Kind>);

#[derive(Clone)]
pub enum Kind {
    Void,
    Bool,
    Integer {
        name: String,
        bytes: u32,
        bits: u32,
        signed: bool,
    },
    Float {
        name: String,
        bytes: u32,
    },
    Complex {
        name: String,
        bytes: u32,
    },
    Pointer {
        target: Type,
        space: u8,
        bytes: u32,
    },
    /// The type of `$pc`: a byte address, where a pointer to a function counts parcels.
    CodeAddress,
    Array {
        element: Type,
        length: Option<u32>,
    },
    Record(Record),
    Enum {
        name: Option<String>,
        base: Type,
        values: Vec<(String, i64)>,
    },
    Function {
        result: Type,
        parameters: Vec<Type>,
        variadic: bool,
    },
    Qualified(&'static str, Type),
    Typedef(String, Type),
}

#[derive(Clone)]
pub struct Record {
    pub name: Option<String>,
    pub is_union: bool,
    /// `None` if it is incomplete.
    pub bytes: Option<u32>,
    pub members: Members,
}

#[derive(Clone)]
pub enum Members {
    Unread(Die),
    Known(Rc<[Member]>),
}

pub struct Member {
    pub name: Option<String>,
    pub ty: Type,
    pub offset: u32,
    /// A bit-field's first bit within that byte, and its width.
    pub field: Option<(u32, u32)>,
}

impl Type {
    pub fn new(kind: Kind) -> Type {
        Type(Rc::new(kind))
    }

    /// The standard integer type of a width.
    pub fn integer(model: DataModel, bits: u32, signed: bool) -> Type {
        let name = match bits {
            _ if bits == model.word_bits => "int",
            ..=8 => "char",
            9..=16 => "short",
            17..=32 => "long",
            33..=64 => "long long",
            _ => "__int128",
        };
        let name = if signed { name.to_owned() } else { format!("unsigned {name}") };
        Type::new(Kind::Integer { name, bytes: bits.next_power_of_two().div_ceil(8), bits, signed })
    }

    pub fn float(bytes: u32) -> Type {
        Type::new(Kind::Float { name: if bytes == 4 { "float" } else { "double" }.to_owned(), bytes })
    }

    pub fn pointer(self, model: DataModel, space: u8) -> Type {
        Type::new(Kind::Pointer { target: self, space, bytes: model.pointer_bytes() })
    }

    pub fn array(self, length: u32) -> Type {
        Type::new(Kind::Array { element: self, length: Some(length) })
    }

    /// The type of a vector register: a union of each kind of lane.
    pub fn lanes(model: DataModel) -> Type {
        let floats = [4, 8].map(|bytes| ('f', Type::float(bytes)));
        let integers = [8, 16, 32, 64].map(|bits| {
            [('i', true), ('u', false)].map(|(letter, signed)| (letter, Type::integer(model, bits, signed)))
        });
        let members = floats.into_iter().chain(integers.into_iter().flatten()).map(|(letter, lane)| {
            let bytes = lane.bytes();
            // The name keeps bytes from being shown as text.
            let name = format!("{letter}{}", 8 * bytes);
            let lane = if bytes == 1 {
                Type::new(Kind::Typedef(format!("{}int8_t", if letter == 'u' { "u" } else { "" }), lane))
            } else {
                lane
            };
            Member { name: Some(name), ty: lane.array(16 / bytes), offset: 0, field: None }
        });
        let (name, members) = (Some("lanes".to_owned()), Members::Known(members.collect()));
        Type::new(Kind::Record(Record { name, is_union: true, bytes: Some(16), members }))
    }

    /// What it is beneath its qualifiers and typedefs.
    pub fn kind(&self) -> &Kind {
        match &*self.0 {
            Kind::Qualified(_, inner) | Kind::Typedef(_, inner) => inner.kind(),
            kind => kind,
        }
    }

    /// Its size. As in GNU C, that of `void` and of a function is 1.
    pub fn bytes(&self) -> u32 {
        match &*self.0 {
            Kind::Void | Kind::Bool | Kind::Function { .. } => 1,
            Kind::CodeAddress => 4,
            Kind::Integer { bytes, .. }
            | Kind::Float { bytes, .. }
            | Kind::Complex { bytes, .. }
            | Kind::Pointer { bytes, .. } => *bytes,
            Kind::Array { element, length } => element.bytes().saturating_mul(length.unwrap_or(0)),
            Kind::Record(record) => record.bytes.unwrap_or(0),
            Kind::Enum { base: inner, .. } | Kind::Qualified(_, inner) | Kind::Typedef(_, inner) => inner.bytes(),
        }
    }

    /// The same, where a guess would give a wrong answer.
    pub fn size(&self) -> Result<u32> {
        match self.kind() {
            Kind::Array { length: None, .. } | Kind::Record(Record { bytes: None, .. }) => {
                bail!("the size of '{self}' is not known here")
            }
            _ => Ok(self.bytes()),
        }
    }

    /// The width and signedness of a type whose values are whole numbers, pointers included.
    pub fn integral(&self) -> Option<(u32, bool)> {
        match self.kind() {
            Kind::Integer { bits, signed, .. } => Some((*bits, *signed)),
            Kind::Bool | Kind::Pointer { .. } | Kind::CodeAddress => Some((8 * self.bytes(), false)),
            Kind::Enum { base, .. } => base.integral(),
            _ => None,
        }
    }

    /// Whether arrays of it hold text: it is a `char`, and not by way of `int8_t` or `uint8_t`.
    pub fn is_character(&self) -> bool {
        match &*self.0 {
            Kind::Typedef(name, _) if name.ends_with("int8_t") => false,
            Kind::Qualified(_, inner) | Kind::Typedef(_, inner) => inner.is_character(),
            kind => matches!(kind, Kind::Integer { bytes: 1, .. }),
        }
    }

    /// The declaration of `inner` with this type.
    pub fn declare(&self, inner: &str) -> String {
        let grouped = || if inner.starts_with('*') { format!("({inner})") } else { inner.to_owned() };
        let tagged = |keyword: &str, name: &Option<String>| format!("{keyword} {}", name.as_deref().unwrap_or("{...}"));
        let specifier = match &*self.0 {
            Kind::Void => "void".to_owned(),
            Kind::Bool => "_Bool".to_owned(),
            Kind::CodeAddress => "code address".to_owned(),
            Kind::Integer { name, .. }
            | Kind::Float { name, .. }
            | Kind::Complex { name, .. }
            | Kind::Typedef(name, _) => name.clone(),
            Kind::Record(record) => tagged(if record.is_union { "union" } else { "struct" }, &record.name),
            Kind::Enum { name, .. } => tagged("enum", name),
            Kind::Pointer { target, .. } => return target.declare(&format!("*{inner}")),
            Kind::Qualified(qualifier, target) if matches!(*target.0, Kind::Pointer { .. }) => {
                return target.declare(format!(" {qualifier} {inner}").trim_end());
            }
            Kind::Qualified(qualifier, target) => return format!("{qualifier} {}", target.declare(inner)),
            Kind::Array { element, length } => {
                return element.declare(&format!(
                    "{}[{}]",
                    grouped(),
                    length.map(|it| it.to_string()).unwrap_or_default()
                ));
            }
            Kind::Function { result, parameters, variadic } => {
                let list: Vec<_> =
                    parameters.iter().map(Type::to_string).chain(variadic.then(|| "...".to_owned())).collect();
                return result.declare(&format!(
                    "{}({})",
                    grouped(),
                    if list.is_empty() { "void".to_owned() } else { list.join(", ") }
                ));
            }
        };
        format!("{specifier} {inner}").trim_end().to_owned()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.declare(""))
    }
}
