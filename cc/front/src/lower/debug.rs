//! Places in the source and function scopes, always; types, variables and block scopes under `-g`.

use rustc_hash::FxHashMap;
use zsim_diag::Span;
use zsim_ir::debug::{BOUND_PREFIX, Variable, VariableInfo};
use zsim_ir::debug::{Encoding, Loc, Member, NO_SCOPE, Scope, ScopeInfo, SourceFile, SourceType, Storage, TypeInfo};
use zsim_preprocess::{Name, Preprocessed};

use super::Lowering;
use crate::tree::{Linkage, ObjectId};
use crate::types::{Length, Qualifiers, Rank, Ty, TypeKind};

#[derive(Default)]
pub struct Tables {
    /// By the source map's index of each path.
    files: Vec<Option<SourceFile>>,
    types: FxHashMap<Ty, SourceType>,
    /// Types that have an entry but no description yet. Filling them in from a list needs no recursion.
    blank: Vec<(Ty, SourceType)>,
}

fn bound_name(id: ObjectId) -> Box<str> {
    format!("{BOUND_PREFIX}{}", id.as_u32()).into()
}

impl Lowering<'_> {
    /// The main file, in which the last token lies, comes first.
    pub(super) fn add_main_file(&mut self, input: &Preprocessed) {
        let file = input.tokens.last().and_then(|end| self.sources.file(end.span));
        let path = file.map_or("", |file| self.sources.path(file));
        self.debug.files.push(Some(self.module.debug.files.push(path.into())));
    }

    pub(super) fn loc(&mut self, span: Span, scope: Scope) -> Loc {
        let Some(place) = self.sources.place(span) else { return Loc { scope, ..Loc::UNKNOWN } };
        let (files, index) = (&mut self.debug.files, place.path_index as usize);
        if files.len() <= index {
            files.resize(index + 1, None);
        }
        let file = *files[index].get_or_insert_with(|| self.module.debug.files.push(place.path.into()));
        Loc { line: place.line, column: place.column.try_into().unwrap_or(u16::MAX), file, scope, ..Loc::UNKNOWN }
    }

    pub(super) fn describe_function(&mut self, id: ObjectId) -> (Loc, Option<Scope>) {
        let (object, scope) = (&self.unit.objects[id], self.module.debug.scopes.next_key());
        let (loc, ty) =
            (self.loc(object.span, NO_SCOPE), self.options.debug.then(|| self.source_type(object.ty)).flatten());
        self.module.debug.scopes.push(ScopeInfo::Function {
            name: object.name.clone(),
            loc,
            ty,
            external: object.linkage == Linkage::External,
        });
        (Loc { scope, ..loc }, Some(scope))
    }

    pub(super) fn describe_block(&mut self, parent: Scope) -> Scope {
        self.module.debug.scopes.push(ScopeInfo::Block { parent })
    }

    pub(super) fn describe_variable(&mut self, id: ObjectId, scope: Scope, storage: Storage) -> Option<Variable> {
        let is_wanted = self.options.debug || self.options.marks;
        let object = Some(&self.unit.objects[id]).filter(|object| is_wanted && !object.name.is_empty())?;
        let mut ty = self.source_type(object.ty)?;
        if self.unit.types.is_variable_length(object.ty) {
            ty = self.module.debug.types.push(TypeInfo::Reference(ty));
        }
        let loc = self.loc(object.span, scope);
        Some(self.module.debug.variables.push(VariableInfo { name: object.name.clone(), ty, loc, storage }))
    }

    /// The hidden variable that holds an array's length.
    pub(super) fn describe_bound(&mut self, id: ObjectId, scope: Scope) -> Option<Variable> {
        let object = Some(&self.unit.objects[id]).filter(|_| self.options.debug)?;
        let (ty, loc) = (self.source_type(object.ty)?, self.loc(object.span, scope));
        Some(self.module.debug.variables.push(VariableInfo { name: bound_name(id), ty, loc, storage: Storage::Local }))
    }

    /// `None` for plain `void`.
    fn source_type(&mut self, ty: Ty) -> Option<SourceType> {
        let shown = [Qualifiers::CONST, Qualifiers::VOLATILE].into_iter().filter(|&qualifier| ty.is(qualifier));
        let ty = shown.fold(ty.unqualified(), Ty::with);
        (ty != Ty::VOID).then(|| {
            *self.debug.types.entry(ty).or_insert_with(|| {
                let entry = self.module.debug.types.push(TypeInfo::Pointer(None, 0));
                self.debug.blank.push((ty, entry));
                entry
            })
        })
    }

    pub(super) fn finish_debug_types(&mut self) {
        while let Some((ty, entry)) = self.debug.blank.pop() {
            if let Some(info) = self.type_info(ty) {
                self.module.debug.types[entry] = info;
            }
        }
    }

    fn spelling(&self, name: Name) -> Box<str> {
        self.names.text(name).into()
    }

    fn type_info(&mut self, ty: Ty) -> Option<TypeInfo> {
        let types = &self.unit.types;
        let typedef = types.as_typedef(ty);
        // A typedef shows its own qualifiers, and an array those of its elements.
        let own = typedef.map_or(if types.is_array(ty) { Qualifiers::NONE } else { ty.qualifiers }, |(_, target)| {
            ty.qualifiers.without(target.qualifiers)
        });
        if own.has(Qualifiers::CONST) {
            return Some(TypeInfo::Const(self.source_type(ty.unqualified().with(own.without(Qualifiers::CONST)))));
        } else if own.has(Qualifiers::VOLATILE) {
            return Some(TypeInfo::Volatile(self.source_type(ty.unqualified())));
        } else if let Some((name, target)) = typedef {
            return Some(TypeInfo::Typedef { name: self.spelling(name), target: self.source_type(target) });
        }
        let base = |encoding| {
            let bytes = types.bytes(ty);
            let bits = if types.is_integer(ty) && !types.is_bool(ty) { types.bits(ty) } else { 8 * bytes };
            TypeInfo::Base { name: types.spell(ty, self.names).into(), encoding, bytes, bits }
        };
        Some(match types.kind(ty) {
            TypeKind::Error | TypeKind::Void | TypeKind::Nullptr => return None,
            TypeKind::Int(integer) => base(match (integer.rank, integer.signed) {
                (Rank::Bool, _) => Encoding::Bool,
                (Rank::Char | Rank::PlainChar, true) => Encoding::SignedChar,
                (Rank::Char | Rank::PlainChar, false) => Encoding::UnsignedChar,
                (_, true) => Encoding::Signed,
                (_, false) => Encoding::Unsigned,
            }),
            TypeKind::Float(_) => base(Encoding::Float),
            TypeKind::Complex(_) => base(Encoding::Complex),
            TypeKind::Pointer(target) => TypeInfo::Pointer(self.source_type(target), target.qualifiers.space),
            TypeKind::Array(element, length) => {
                let bound = if let Length::Variable(id) = length { Some(bound_name(id)) } else { None };
                let length = if let Length::Fixed(length) = length { Some(length) } else { None };
                TypeInfo::Array {
                    element: self.source_type(element.with(ty.qualifiers))?,
                    length,
                    bound,
                    is_vector: false,
                }
            }
            TypeKind::Vector(lane, lanes) => TypeInfo::Array {
                element: self.source_type(lane)?,
                length: Some(lanes.into()),
                bound: None,
                is_vector: true,
            },
            TypeKind::Function(_) => {
                let signature = types.signature(ty)?;
                let params = signature.params.iter().filter_map(|&param| self.source_type(param)).collect();
                TypeInfo::Function { result: self.source_type(signature.result), params, variadic: signature.variadic }
            }
            TypeKind::Record(id) => {
                let record = &types.records[id];
                let members = record.layout.iter().flat_map(|layout| &layout.fields).filter_map(|field| {
                    let bit_offset = 8 * u64::from(field.offset) + field.bits.map_or(0, |bits| bits.shift.into());
                    let (name, bits) =
                        (field.name.map(|name| self.spelling(name)), field.bits.map(|bits| bits.width.into()));
                    Some(Member { name, ty: self.source_type(field.ty)?, bit_offset, bits })
                });
                let members = members.collect();
                TypeInfo::Record {
                    name: record.tag.map(|tag| self.spelling(tag)),
                    is_union: record.is_union,
                    bytes: types.size(ty),
                    members,
                }
            }
            TypeKind::Enum(id) => {
                let enumeration = &types.enums[id];
                let values =
                    enumeration.values.iter().map(|&(name, value)| (self.spelling(name), value as i64)).collect();
                let base = self.source_type(enumeration.underlying.unwrap_or(Ty::UNSIGNED))?;
                TypeInfo::Enum { name: enumeration.tag.map(|tag| self.spelling(tag)), base, values }
            }
        })
    }
}
