//! Tags, and the members of structures and unions (C17 6.7.2.1 and 6.7.2.3).

use rustc_hash::FxHashMap;
use zsim_diag::Span;
use zsim_preprocess::Name;

use super::placement::Subject;
use super::{Binding, Checker, Declarator, Space, Specifiers};
use crate::limits;
use crate::tree::{Attribute, Attributes, ExprId};
use crate::types::{Enumeration, Layout, Length, MemberSpec, Packing, Record, RecordId, Ty, TypeKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TagKind {
    Struct,
    Union,
    Enum,
}

impl Checker<'_> {
    fn new_tag(&mut self, kind: TagKind, tag: Option<Name>, span: Span) -> Ty {
        let kind = match kind {
            TagKind::Enum => TypeKind::Enum(self.types.enums.push(Enumeration {
                tag,
                is_opened: false,
                underlying: None,
                values: Vec::new(),
            })),
            _ => {
                let record = Record {
                    tag,
                    is_union: kind == TagKind::Union,
                    is_opened: false,
                    is_transparent: false,
                    layout: None,
                };
                TypeKind::Record(self.types.records.push(record))
            }
        };
        let ty = self.types.intern(kind);
        if let Some(tag) = tag {
            self.scopes.bind(tag, Binding::Tag(ty), span);
        }
        ty
    }

    /// The type that a tag names, which is new unless it is visible or, with `is_local`, in this very scope.
    pub fn tagged_type(&mut self, kind: TagKind, tag: Name, is_local: bool, span: Span) -> Ty {
        let entry =
            if is_local { self.scopes.find_here(Space::Tag, tag) } else { self.scopes.find(Space::Tag, tag).copied() };
        let Some((Binding::Tag(ty), previous)) = entry.map(|entry| (entry.binding, entry.span)) else {
            if kind == TagKind::Enum && !is_local {
                self.extension(span, "using an enumeration before it is defined");
            }
            return self.new_tag(kind, Some(tag), span);
        };
        let known = self
            .types
            .record(ty)
            .map_or(TagKind::Enum, |record| if record.is_union { TagKind::Union } else { TagKind::Struct });
        if known == kind {
            return ty;
        }
        self.report_conflict(format!("'{}' was declared as another kind of tag", self.text(tag)), span, previous);
        self.new_tag(kind, Some(tag), span)
    }

    /// The type whose `{` has just been read.
    pub fn open_tag(&mut self, kind: TagKind, tag: Option<Name>, span: Span) -> Ty {
        let ty = match tag {
            Some(tag) => self.tagged_type(kind, tag, true, span),
            None => self.new_tag(kind, None, span),
        };
        let was_opened = match self.types.kind(ty) {
            TypeKind::Record(id) => std::mem::replace(&mut self.types.records[id].is_opened, true),
            TypeKind::Enum(id) => std::mem::replace(&mut self.types.enums[id].is_opened, true),
            _ => false,
        };
        let Some(previous) = tag.filter(|_| was_opened).and_then(|tag| self.scopes.find_here(Space::Tag, tag)) else {
            return ty;
        };
        self.report_conflict(format!("redefinition of {}", self.quote(ty)), span, previous.span);
        self.new_tag(kind, tag, span)
    }

    /// Warns of the tags that a parameter list has declared by mentioning them.
    pub fn report_hidden_tags(&mut self, list: &super::Parameters) {
        for entry in &list.scope {
            if let Binding::Tag(ty) = entry.binding {
                let message =
                    format!("{} is declared inside a parameter list, and is not visible outside it", self.quote(ty));
                self.warn(crate::warning::VISIBILITY, entry.span, message);
            }
        }
    }

    pub fn declare_member(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
        width: Option<ExprId>,
    ) -> MemberSpec {
        let (mut ty, span) = (self.declared_type(specifiers, declarator), declarator.span);
        let is_flexible = matches!(self.types.as_array(ty), Some((_, Length::Unknown)));
        let problem = match () {
            _ if self.types.is_variably_modified(ty) => Some("a member of variable size is not supported"),
            _ if self.types.is_function(ty) => Some("a member cannot be a function"),
            _ if !self.types.is_complete(ty) && !is_flexible => Some("a member cannot have an incomplete type"),
            _ if ty.qualifiers.space != 0 => Some("a member cannot have an address space of its own"),
            _ if width.is_some() && !self.types.is_integer(ty) && !self.types.is_error(ty) => {
                Some("a bit-field must have an integer type")
            }
            _ => None,
        };
        if let Some(problem) = problem {
            self.error(span, format!("{problem}: {}", self.quote(ty)));
            ty = Ty::ERROR;
        }
        let width = width
            .filter(|_| self.types.is_integer(ty))
            .map(|width| self.bit_field_width(width, ty, declarator.name.is_some()));
        let is_plain = !specifiers.says_signed && matches!(self.types.kind(ty), TypeKind::Int(_));
        if width.is_some() && is_plain && self.options.unsigned_bit_fields {
            ty = self.types.with_sign(ty, false).with(ty.qualifiers);
        }
        let attributes = self.merged_attributes(specifiers, declarator);
        self.check_attributes(&attributes, Subject::Member, ty, span);
        MemberSpec {
            name: declarator.name,
            ty,
            width,
            packed: attributes.has(&Attribute::Packed),
            align: attributes.alignment(),
            span,
        }
    }

    fn bit_field_width(&mut self, width: ExprId, ty: Ty, is_named: bool) -> u32 {
        let (value, limit) =
            (self.integer_constant(width, "the width of a bit-field").unwrap_or(1), self.types.bits(ty));
        let problem = match value {
            ..0 => "a bit-field cannot have a negative width".to_owned(),
            0 if is_named => "a named bit-field cannot have zero width".to_owned(),
            _ if value > limit.into() => {
                format!("bit-field of {value} bits is wider than the {limit} bits of {}", self.quote(ty))
            }
            _ => return value as u32,
        };
        self.error(self.span(width), problem);
        1
    }

    pub fn complete_record(&mut self, ty: Ty, members: &[MemberSpec], attributes: &Attributes, span: Span) {
        let TypeKind::Record(id) = self.types.kind(ty) else { return };
        let is_union = self.types.is_union(ty);
        for (index, member) in members.iter().enumerate() {
            if !self.types.is_complete(member.ty) && (is_union || index + 1 < members.len()) {
                self.error(member.span, "a flexible array member must be the last member of a structure");
            }
        }
        self.report_nonstandard_members(members, is_union, span);
        if attributes.has(&Attribute::DesignatedInit) {
            self.watch.designated_only.insert(id);
        }
        let packing =
            Packing { packed: attributes.has(&Attribute::Packed), pragma: self.pack, align: attributes.alignment() };
        let mut layout = match self.types.lay_out(members, is_union, packing) {
            Some(layout) if layout.depth <= limits::TYPE_DEPTH => layout,
            refused => {
                self.error(
                    span,
                    match refused {
                        Some(_) => format!("type nesting is deeper than the limit of {}", limits::TYPE_DEPTH),
                        None => format!(
                            "type is too large: no object on this machine can have more than {} bytes",
                            self.types.max_size()
                        ),
                    },
                );
                Layout { align: 1, ..Layout::default() }
            }
        };
        self.report_padding(&layout, is_union, span);
        layout.by_name = self.index_members(&layout);
        layout.may_alias = attributes.has(&Attribute::MayAlias);
        self.types.records[id].layout = Some(layout);
        if attributes.has(&Attribute::TransparentUnion) {
            self.make_transparent(id);
        }
    }

    fn index_members(&mut self, layout: &Layout) -> FxHashMap<Name, u32> {
        let mut by_name = FxHashMap::default();
        for (index, field) in layout.fields.iter().enumerate() {
            let inner = self.types.layout(field.ty).filter(|_| field.name.is_none());
            let mut names: Vec<Name> = inner.map_or(Vec::new(), |inner| inner.by_name.keys().copied().collect());
            names.sort_unstable();
            for name in names.into_iter().chain(field.name) {
                if let Some(previous) = by_name.insert(name, index as u32) {
                    self.report_conflict(
                        format!("duplicate member '{}'", self.text(name)),
                        field.span,
                        layout.fields[previous as usize].span,
                    );
                }
            }
        }
        by_name
    }

    /// As in gcc, this holds only for a union whose first member is a scalar that fills it.
    pub(super) fn make_transparent(&mut self, id: RecordId) {
        let record = &self.types.records[id];
        let fits = record.layout.as_ref().is_some_and(|layout| {
            let fills = |ty| self.types.size(ty) == Some(layout.size) && !self.types.is_aggregate(ty);
            layout.fields.first().is_some_and(|first| first.bits.is_none() && fills(first.ty))
        });
        self.types.records[id].is_transparent = fits && record.is_union;
    }
}
