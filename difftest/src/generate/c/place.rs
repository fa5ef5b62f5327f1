//! Chooses objects: parts of the variables in scope, reached by indices that are always in bounds.

use super::Generator;
use super::types::{Expression, Packing, Range, Rank, Type};

#[derive(Clone)]
pub(super) struct Variable {
    pub name: String,
    pub ty: Type,
    /// For a counter, the values that it takes. Nothing else may change it.
    pub range: Option<Range>,
    /// Whether it must keep its own value. What it points to may still change.
    pub fixed: bool,
    /// Whether pointers may be made into it: it is plain memory that lasts as long as they do.
    pub addressable: bool,
    pub is_global: bool,
}

impl Variable {
    pub fn local(name: &str, ty: Type) -> Variable {
        Variable { name: name.to_owned(), ty, range: None, fixed: false, addressable: false, is_global: false }
    }

    pub fn counter(name: &str, ty: Type, range: Range) -> Variable {
        Variable { range: Some(range), fixed: true, ..Variable::local(name, ty) }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Read,
    Write,
    Address,
}

pub(super) struct Place {
    pub text: String,
    pub ty: Type,
    pub range: Option<Range>,
}

/// Whether a type is, or has a part that is, wanted.
fn leads_to(ty: &Type, purpose: Purpose, wanted: &dyn Fn(&Type) -> bool) -> bool {
    wanted(ty) || has_inside(ty, purpose, wanted)
}

fn has_inside(ty: &Type, purpose: Purpose, wanted: &dyn Fn(&Type) -> bool) -> bool {
    match ty {
        Type::Vector(..) if purpose == Purpose::Address => false,
        // A pointer to such a member would be misaligned, or break the aliasing rules.
        Type::Struct(record) if purpose == Purpose::Address && record.packing != Packing::Plain => false,
        Type::Vector(inner, _) | Type::Array(inner, _) | Type::Pointer(inner, _) => leads_to(inner, purpose, wanted),
        Type::Struct(record) => record.members.iter().any(|member| leads_to(member, purpose, wanted)),
        _ => false,
    }
}

impl Generator<'_> {
    /// Whether the variable itself, and whether its parts, may serve.
    fn allows(&self, variable: &Variable, purpose: Purpose) -> [bool; 2] {
        let is_pointer = matches!(variable.ty, Type::Pointer(..));
        match purpose {
            Purpose::Read => [true; 2],
            // A global pointer could be left pointing at a local.
            Purpose::Write if is_pointer => [!variable.fixed && !variable.is_global, !self.is_pure],
            Purpose::Write => [!(variable.fixed || self.is_pure && variable.is_global); 2],
            Purpose::Address => [variable.addressable, variable.addressable || is_pointer],
        }
    }

    /// An object of a wanted type, most often in a recent variable.
    pub fn place(&mut self, purpose: Purpose, depth: u32, wanted: &dyn Fn(&Type) -> bool) -> Option<Place> {
        let ways = |variable: &Variable| {
            let [whole, parts] = self.allows(variable, purpose);
            [whole && wanted(&variable.ty), parts && has_inside(&variable.ty, purpose, wanted)]
        };
        let candidates: Vec<_> =
            self.scope.iter().map(|it| (it, ways(it))).filter(|(_, ways)| ways.contains(&true)).collect();
        let last = candidates.len().checked_sub(1)? as u32;
        let first = if self.dice.percent(50) { last.saturating_sub(3) } else { 0 };
        let (variable, [mut can_stop, mut can_descend]) = candidates[self.dice.between(first..=last) as usize];
        let mut place = Place { text: variable.name.clone(), ty: variable.ty.clone(), range: variable.range };
        while can_descend && !(can_stop && self.dice.percent(50)) {
            place = self.part(place, purpose, depth, wanted);
            (can_stop, can_descend) = (wanted(&place.ty), has_inside(&place.ty, purpose, wanted));
        }
        Some(place)
    }

    fn part(
        &mut self,
        Place { text, ty, .. }: Place,
        purpose: Purpose,
        depth: u32,
        wanted: &dyn Fn(&Type) -> bool,
    ) -> Place {
        let (text, ty) = match ty {
            Type::Vector(inner, lanes) if self.dice.percent(85) => {
                (format!("{text}[{}]", self.dice.between(0..=lanes - 1)), (*inner).clone())
            }
            Type::Vector(inner, length) | Type::Array(inner, length) | Type::Pointer(inner, length) => {
                (format!("{text}[{}]", self.index(length, depth)), (*inner).clone())
            }
            Type::Struct(record) => {
                let members = record.members.iter().enumerate().filter(|(_, it)| leads_to(it, purpose, wanted));
                let (number, member) = self.dice.pick_any(members).expect("a member leads to a wanted type");
                (format!("{text}.m{number}"), member.clone())
            }
            _ => (text, ty),
        };
        Place { text, ty, range: None }
    }

    /// An expression from 0 to below `length`.
    pub fn index(&mut self, length: u32, depth: u32) -> String {
        let last = i128::from(length) - 1;
        let fits = |it: &&Variable| it.range.is_some_and(|range| range.1 - range.0 <= last);
        let counter =
            self.dice.pick_any(self.scope.iter().filter(fits)).and_then(|it| Some((it.name.clone(), it.range?)));
        if let Some((name, range)) = counter.filter(|_| self.dice.percent(75)) {
            let scale = self.dice.pick(&[1, 1, 1, -1, -1, 2, -2, 3]);
            let scale = if (range.1 - range.0) * i128::abs(scale) <= last { scale } else { scale.signum() };
            let scaled = range.combine(Range(scale, scale), i128::wrapping_mul);
            let offset = if scaled.within(Range(0, last)) && self.dice.percent(50) {
                0
            } else {
                self.dice.signed(-scaled.0..=last - scaled.1)
            };
            return match (scale, offset) {
                (1, 0) => name,
                (1, _) => format!("({name} + {offset})"),
                (-1, _) => format!("({offset} - (int){name})"),
                _ => format!("(((int){name} * {scale}) + {offset})"),
            };
        }
        if depth == 0 || length == 1 || self.dice.percent(60) {
            return (if self.dice.percent(20) { length - 1 } else { self.dice.between(0..=length - 1) }).to_string();
        }
        self.below(length, depth - 1).text
    }

    /// A value that is not known beforehand, from 0 to below `limit`.
    pub fn below(&mut self, limit: u32, depth: u32) -> Expression {
        let value = self.integer(depth);
        if self.dice.percent(70) {
            let mask = (1 << limit.ilog2()) - 1;
            return Expression::bounded(format!("({} & {mask})", value.text), value.ty.promoted(), Range(0, mask));
        }
        let unsigned = self.int.with(Rank::Int, false);
        Expression::bounded(
            format!("({} % {limit}u)", value.cast(unsigned).text),
            unsigned,
            Range(0, i128::from(limit) - 1),
        )
    }

    /// An array or pointer that reaches at least `length` of these elements, with how many it does reach.
    pub fn elements(
        &mut self,
        purpose: Purpose,
        length: u32,
        wanted: &dyn Fn(&Type) -> bool,
    ) -> Option<(String, Type, u32)> {
        let is_run = |ty: &Type| matches!(ty, Type::Array(element, count) if *count >= length && wanted(element));
        let pointers = self.scope.iter().filter_map(|variable| match &variable.ty {
            Type::Pointer(element, count) if *count >= length && wanted(element) => {
                Some((variable.name.clone(), (**element).clone(), *count))
            }
            _ => None,
        });
        let pointer = self.dice.pick_any(pointers);
        if pointer.is_some() && self.dice.percent(60) {
            return pointer;
        }
        match self.place(purpose, 1, &is_run) {
            Some(Place { text, ty: Type::Array(element, count), .. }) => Some((text, (*element).clone(), count)),
            _ => pointer,
        }
    }

    /// A pointer to at least `length` elements of a type that some global array has that many of.
    pub fn pointer(&mut self, element: &Type, length: u32, depth: u32) -> String {
        if depth > 0 && self.dice.percent(15) {
            let [then, otherwise] = [(); 2].map(|()| self.pointer(element, length, depth - 1));
            return format!("({} ? {then} : {otherwise})", self.condition(depth - 1));
        }
        if length == 1
            && self.dice.percent(50)
            && let Some(place) = self.place(Purpose::Address, depth, &|ty| ty == element)
        {
            return format!("(&{})", place.text);
        }
        let (base, _, count) =
            self.elements(Purpose::Address, length, &|ty| ty == element).expect("a global array fits");
        if count == length { base } else { format!("({base} + {})", self.index(count - length + 1, depth)) }
    }
}
