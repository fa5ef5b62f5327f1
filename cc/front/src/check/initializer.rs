//! Gathers an initialiser as a list of steps.
//!
//! For static storage, each step goes into the object's image at once and its expression is dropped, so a
//! table takes no more memory than its bytes.

use rustc_hash::FxHashMap;
use zsim_diag::Span;

use super::assign::Purpose;
use super::{Checker, Subobject};
use crate::tree::{
    Action, Definition, ExprId, ExprKind, Image, Initializer, InitializerStep, Object, ObjectId, Storage,
};
use crate::types::{Length, Rank, Ty, TypeKind};
use crate::{limits, warning};

/// With more constants than this, an automatic object is copied from a literal.
const MOST_CONSTANT_STORES: usize = 12;

pub struct Initialization {
    /// `None` for automatic storage.
    pub(super) image: Option<Image>,
    steps: Vec<InitializerStep>,
    /// The end of the last byte that has been named.
    pub(super) extent: u32,
    /// How many range designators are waiting to repeat `steps`.
    pub(super) open_ranges: u32,
    /// The member that each union was last given, unless that is its first.
    members: FxHashMap<(u32, TypeKind), u32>,
    /// The offset and first bit of each scalar that has a value, if `-Woverride-init` wants to know.
    given: rustc_hash::FxHashSet<(u32, u8)>,
    /// How many expressions there were at the start.
    expr_count: usize,
    was_static: bool,
    has_failed: bool,
}

impl Initialization {
    /// Gives the first step that the range will repeat.
    pub(super) fn open_range(&mut self) -> usize {
        self.open_ranges += 1;
        self.steps.len()
    }
}

impl Checker<'_> {
    pub fn begin_initialization(&mut self, id: ObjectId) -> Initialization {
        let Object { ty, span, .. } = self.objects[id];
        if self.types.is_function(ty) {
            self.error(span, "a function cannot have an initializer");
            self.objects[id].ty = Ty::ERROR;
        } else if !self.types.is_array(ty) {
            self.require_complete(id);
        }
        let is_static = !self.objects[id].is_automatic();
        Initialization {
            image: is_static.then(Image::default),
            steps: Vec::new(),
            extent: 0,
            open_ranges: 0,
            members: FxHashMap::default(),
            given: Default::default(),
            expr_count: self.exprs.len(),
            was_static: std::mem::replace(&mut self.in_static_initializer, is_static),
            has_failed: false,
        }
    }

    /// Whether `value` is a string literal that can fill an array of this type.
    pub fn is_string_for(&self, ty: Ty, value: ExprId) -> bool {
        let is_literal = self.types.is_array(self.ty(value)) && self.as_string(value).is_some();
        is_literal && self.types.as_array(ty).is_some_and(|(element, _)| self.types.is_integer(element))
    }

    /// Whether a value sets all of an object, and not just its first part.
    pub(super) fn takes_whole(&self, ty: Ty, value: ExprId) -> bool {
        let from = self.ty(value);
        match self.types.kind(ty) {
            TypeKind::Array(..) => self.is_string_for(ty, value) || self.is_array_literal_for(ty, value),
            TypeKind::Record(_) => self.types.compatible_unqualified(ty, from),
            TypeKind::Vector(..) => self.types.as_vector(from).is_some(),
            _ => true,
        }
    }

    /// GNU C lets a compound literal initialise a static array.
    fn is_array_literal_for(&self, ty: Ty, value: ExprId) -> bool {
        let ExprKind::Object(id) = *self.kind(value) else { return false };
        self.objects[id].name.is_empty()
            && self.objects[id].image().is_some()
            && self.types.compatible_unqualified(ty, self.ty(value))
    }

    pub fn initialize(&mut self, init: &mut Initialization, part: Subobject, value: ExprId) {
        let (action, size) = if self.types.is_array(part.ty) {
            let Some((literal, size)) = self.array_source(part.ty, value) else { return };
            self.begin_part(init, part);
            (Action::Copy(literal, size), size)
        } else {
            let width = part.bits.map(|field| field.width.into());
            let value = self.coerce_into(value, part.ty, width, Purpose::Initialization);
            self.report_initial_value(init, part, value);
            (Action::Store(value, part.bits), if part.bits.is_some() { 1 } else { self.types.bytes(part.ty) })
        };
        init.extent = init.extent.max(part.offset.saturating_add(size));
        init.steps.push(InitializerStep { offset: part.offset, action });
    }

    fn report_initial_value(&mut self, init: &mut Initialization, part: Subobject, value: ExprId) {
        let is_watched = self.wants(warning::OVERRIDE_INIT) && self.types.bytes(part.ty) > 0;
        if is_watched && !init.given.insert((part.offset, part.bits.map_or(0, |field| field.shift))) {
            self.warn_user(warning::OVERRIDE_INIT, self.span(value), "this overrides an earlier initializer");
        }
        if init.image.is_some() && self.wants(warning::PEDANTIC) && matches!(self.kind(value), ExprKind::Load(_)) {
            self.extension(self.span(value), "reading an object in a static initializer");
        }
    }

    /// The literal that fills an array, and how many of its bytes fit.
    fn array_source(&mut self, array: Ty, value: ExprId) -> Option<(ObjectId, u32)> {
        let (from, span) = (self.ty(value), self.span(value));
        let (element, unit) = (self.types.innermost(array), self.types.innermost(from));
        let is_character =
            |ty| self.types.integer(ty).is_some_and(|integer| matches!(integer.rank, Rank::Char | Rank::PlainChar));
        let suits = self.types.compatible_unqualified(element, unit) || (is_character(element) && is_character(unit));
        let (&ExprKind::Object(literal), true) =
            (self.kind(value), suits && self.takes_whole(array, value) && !self.types.is_variable_length(array))
        else {
            if self.failed(&[value]).is_none() {
                self.error(
                    span,
                    format!("cannot initialize an array of type {} with {}", self.quote(array), self.quote(from)),
                );
            }
            return None;
        };
        let (size, room) = (self.types.bytes(from), self.types.size(array).unwrap_or(u32::MAX));
        if size.saturating_sub(self.types.bytes(unit)) > room {
            self.warn(warning::EXCESS_INITIALIZERS, span, format!("string is too long for {}", self.quote(array)));
        }
        Some((literal, size.min(room)))
    }

    /// Starts on a part that is given whole, so that nothing given to it earlier remains.
    pub fn begin_part(&mut self, init: &mut Initialization, part: Subobject) {
        let size = self.types.bytes(part.ty);
        if part.bits.is_some() {
            return;
        }
        if part.offset < init.extent && size > 0 {
            init.steps.push(InitializerStep {
                offset: part.offset,
                action: Action::Zero(size.min(init.extent - part.offset)),
            });
        }
    }

    /// Counts a part whose braces have closed, whether or not they held anything.
    pub fn end_part(&mut self, init: &mut Initialization, part: Subobject) {
        if part.bits.is_none() {
            init.extent = init.extent.max(part.offset + self.types.bytes(part.ty));
        }
    }

    pub(super) fn choose_member(&mut self, init: &mut Initialization, record: Subobject, index: u32) {
        if self.types.is_union(record.ty)
            && init.members.insert((record.offset, self.types.kind(record.ty)), index).unwrap_or(0) != index
        {
            self.begin_part(init, record);
        }
    }

    /// Repeats the steps from `first` on, which set the last element of each range, for the others.
    pub(super) fn close_range(&mut self, init: &mut Initialization, first: usize, ranges: &[(u32, u32)], span: Span) {
        init.open_ranges -= 1;
        let mut pattern = Vec::new();
        for mut step in init.steps.split_off(first) {
            if let (Action::Store(value, bits), None) = (step.action, &init.image)
                && self.exprs[value].has_effects
            {
                init.steps.push(InitializerStep { offset: 0, action: Action::Share(value) });
                step.action = Action::Store(self.derived(ExprKind::Shared(value), self.ty(value), value), bits);
            }
            if matches!(step.action, Action::Share(_)) { init.steps.push(step) } else { pattern.push(step) }
        }
        let copies = ranges.iter().fold(1u64, |copies, &(before, _)| copies.saturating_mul(u64::from(before) + 1));
        let is_direct = init.image.is_some() && init.open_ranges == 0;
        let limit = if is_direct { limits::INITIALIZED_BYTES } else { limits::RANGE_ELEMENTS };
        if copies.saturating_mul(pattern.len().max(1) as u64) > limit {
            return self.error(span, format!("range designators set more elements than the limit of {limit}"));
        }
        for copy in (0..copies).rev() {
            let (distance, _) = ranges.iter().rfold((0, copy), |(distance, rest), &(before, size)| {
                let count = u64::from(before) + 1;
                (distance + (rest % count) as u32 * size, rest / count)
            });
            init.steps.extend(pattern.iter().map(|step| InitializerStep { offset: step.offset - distance, ..*step }));
            if is_direct {
                self.write_steps(init);
            }
        }
    }

    fn write_step(&self, image: &mut Image, step: InitializerStep) -> Option<()> {
        match step.action {
            Action::Store(value, bits) => return self.write_constant(image, step.offset, value, bits),
            Action::Copy(literal, size) => image.copy(step.offset, self.objects[literal].image()?, 0..size),
            Action::Zero(size) => image.clear(step.offset, size),
            Action::Share(_) => {}
        }
        Some(())
    }

    fn write_steps(&mut self, init: &mut Initialization) {
        let Some(image) = &mut init.image else { return };
        for step in init.steps.drain(..) {
            let message = if u64::from(init.extent) > limits::INITIALIZED_BYTES {
                format!("initializer reaches past the limit of {} MiB", limits::INITIALIZED_BYTES >> 20)
            } else if self.write_step(image, step).is_none() {
                "initializer element is not a compile-time constant".to_owned()
            } else {
                continue;
            };
            if !std::mem::replace(&mut init.has_failed, true) {
                self.error(step.operand().map_or(Span::NONE, |value| self.span(value)), message);
            }
        }
    }

    pub(super) fn flush(&mut self, init: &mut Initialization) {
        if init.image.is_some() && init.open_ranges == 0 {
            self.write_steps(init);
            // A pending array length may still name one of the expressions.
            if self.pending_sizes.is_empty() {
                let mut exprs: Vec<_> = std::mem::take(&mut self.exprs).into();
                exprs.truncate(init.expr_count);
                self.exprs = exprs.into();
            }
        }
    }

    /// Completes the object's type. Gives the steps, unless the object is static and now has its image.
    pub fn finish_initialization(&mut self, id: ObjectId, mut init: Initialization) -> Option<Initializer> {
        self.in_static_initializer = init.was_static;
        self.write_steps(&mut init);
        let Object { mut ty, span, .. } = self.objects[id];
        if let Some((element, Length::Unknown)) = self.types.as_array(ty) {
            ty = self.types.array(element, Length::Fixed(init.extent.div_ceil(self.types.bytes(element).max(1))));
            self.objects[id].ty = ty;
        }
        if let Some(mut image) = init.image {
            if init.extent > self.types.bytes(ty) && !init.has_failed {
                self.extension(span, "initializing a flexible array member");
                // The elements of a flexible array member make the object larger than its type.
                image.bytes.resize(image.bytes.len().max(init.extent as usize), 0);
            }
            self.objects[id].definition = Definition::Data(Box::new(image));
            return None;
        }
        if init.extent > self.types.bytes(ty) && !self.types.is_error(ty) {
            self.error(span, "only a static object can have its flexible array member initialized");
        }
        Some(Initializer { steps: self.simplify(ty, init.steps, span) })
    }

    fn simplify(&mut self, ty: Ty, mut steps: Vec<InitializerStep>, span: Span) -> Vec<InitializerStep> {
        if self.sink.has_errors()
            || !steps.is_sorted_by(|a, b| a.offset < b.offset || self.are_distinct_bit_fields(a, b))
        {
            return steps;
        }
        if let Some(vector) = self.gather_lanes(ty, &steps, span) {
            return vec![InitializerStep { offset: 0, action: Action::Store(vector, None) }];
        }
        let is_constant = |this: &Self, step: &InitializerStep| match step.action {
            Action::Store(value, _) => this.folded(value).is_some(),
            action => matches!(action, Action::Copy(..)),
        };
        let is_plain = steps.iter().all(|step| {
            !matches!(step.action, Action::Store(value, _) if self.types.is_aggregate(self.ty(value)))
                && !matches!(step.action, Action::Zero(_))
        });
        let count = steps.iter().filter(|step| is_constant(self, step)).count();
        let end = steps.iter().rfind(|step| is_constant(self, step)).map_or(0, |step| step.offset as usize);
        if is_plain && count > MOST_CONSTANT_STORES && end < 64 * count {
            let mut image = Image::default();
            steps.retain(|&step| !is_constant(self, &step) || self.write_step(&mut image, step).is_none());
            let size = (image.bytes.len() as u32).next_multiple_of(self.types.align(ty)).min(self.types.bytes(ty));
            let bytes = self.types.array(Ty::CHAR, Length::Fixed(size));
            let bytes = self.types.aligned(bytes, self.types.align(ty));
            steps
                .insert(0, InitializerStep { offset: 0, action: Action::Copy(self.literal(bytes, image, span), size) });
        }
        steps
    }

    fn are_distinct_bit_fields(&self, a: &InitializerStep, b: &InitializerStep) -> bool {
        let (Action::Store(_, Some(x)), Action::Store(_, Some(y))) = (a.action, b.action) else { return false };
        a.offset == b.offset && x.shift < y.shift
    }

    /// A vector that is given lane by lane, as one value.
    fn gather_lanes(&mut self, ty: Ty, steps: &[InitializerStep], span: Span) -> Option<ExprId> {
        let (lane, lanes) = self.types.as_vector(ty)?;
        let mut parts = vec![self.number(lane, 0); lanes.into()];
        for step in steps {
            let value = step
                .operand()
                .filter(|&value| self.types.is_real(self.ty(value)) && matches!(step.action, Action::Store(..)))?;
            parts[(step.offset / self.types.bytes(lane)) as usize] = value;
        }
        Some(self.add(ExprKind::Parts(parts.into()), ty.unqualified(), span))
    }

    pub fn begin_compound_literal(&mut self, mut ty: Ty, is_static: bool, span: Span) -> ObjectId {
        if self.types.is_variable_length(ty) {
            self.error(span, "a compound literal cannot have variable size");
            ty = Ty::ERROR;
        }
        let is_static = is_static || self.in_static_initializer || !self.is_in_function();
        self.objects.push(Object::new("", ty, span, if is_static { Storage::Static } else { Storage::Automatic }))
    }

    /// `sizes` are the array lengths in its type.
    pub fn finish_compound_literal(
        &mut self,
        id: ObjectId,
        initializer: Option<Initializer>,
        sizes: Vec<ExprId>,
        span: Span,
    ) -> ExprId {
        let Some(mut initializer) = initializer else { return self.object(id, span) };
        initializer
            .steps
            .splice(..0, sizes.into_iter().map(|size| InitializerStep { offset: 0, action: Action::Share(size) }));
        self.add(ExprKind::CompoundLiteral(id, Box::new(initializer)), self.objects[id].ty, span)
    }

    /// Initialises the start of an object, as type `ty`, with one value.
    pub fn initialize_with(&mut self, id: ObjectId, ty: Ty, value: ExprId) -> Option<Initializer> {
        let mut init = self.begin_initialization(id);
        self.initialize(&mut init, Subobject::whole(ty), value);
        self.finish_initialization(id, init)
    }

    /// A value of a union type whose member of type `member` is `value`.
    pub(super) fn union_holding(&mut self, union: Ty, member: Ty, value: ExprId) -> ExprId {
        let span = self.span(value);
        let id = self.begin_compound_literal(union.unqualified(), false, span);
        let initializer = self.initialize_with(id, member, value);
        let literal = self.finish_compound_literal(id, initializer, Vec::new(), span);
        self.rvalue(literal)
    }
}
