//! Calls, and the passing of values in both directions.

use smallvec::SmallVec;
use zsim_diag::Diagnostic;
use zsim_ir::{Callee, DiagnosedCall, Op, Terminator, Type, Value};

use super::abi::{self, ArgumentClass};
use super::function::Emitter;
use super::place::{Operand, Place};
use crate::tree::{Attribute, ExprId, ExprKind, Object};
use crate::types::{Signature, Ty};
use crate::warning;

type Values = SmallVec<[Value; 4]>;

impl<'a> Emitter<'_, 'a> {
    /// A temporary that holds an aggregate of type `ty` and, in full, its pieces.
    fn room_for_pieces(&mut self, ty: Ty, piece: Type, count: u32) -> Place {
        let align = self.types.model.align(piece).max(self.types.align(ty));
        let slot = self.build.slot(count * self.types.model.size(piece), align);
        Place { align, ..Place::at(slot, ty.unqualified(), self.types) }
    }

    /// Adds the IR values that carry an operand. One that goes by pointer must be a copy already.
    pub fn pass(&mut self, passing: ArgumentClass, operand: Operand, values: &mut Values) {
        match (operand, passing) {
            (Operand::Scalar(value), _) => values.push(value),
            (Operand::Memory(mut place), ArgumentClass::Pieces(piece, count)) => {
                let (size, each) = (self.types.bytes(place.ty), self.types.model.size(piece));
                if size != count * each {
                    let padded = self.room_for_pieces(place.ty, piece, count);
                    self.copy(padded, place, size);
                    place = padded;
                }
                values.extend((0..count).map(|index| self.load_raw(place.bytes_at(index * each, place.ty), piece)));
            }
            (Operand::Memory(place), _) => values.push(self.address(place)),
            (Operand::None, _) => {}
        }
    }

    /// The opposite of `pass`.
    pub fn received(&mut self, passing: ArgumentClass, ty: Ty, values: &[Value]) -> Operand {
        match passing {
            ArgumentClass::Direct(_) => Operand::Scalar(values[0]),
            ArgumentClass::Indirect => Operand::Memory(Place::at(values[0], ty.unqualified(), self.types)),
            ArgumentClass::Pieces(..) if self.types.is_void(ty) => Operand::None,
            ArgumentClass::Pieces(piece, count) => {
                let place = self.room_for_pieces(ty, piece, count);
                for (index, &value) in (0..).zip(values) {
                    self.store_raw(place.bytes_at(index * self.types.model.size(piece), place.ty), value);
                }
                Operand::Memory(place)
            }
        }
    }

    /// Evaluates into memory that nothing else can reach yet, so that a call may write its result there.
    pub fn store_new(&mut self, place: Place, value: ExprId) {
        let expr = &self.unit.exprs[value];
        match expr.kind {
            ExprKind::Call(callee, ref arguments)
                if abi::result(self.types, expr.ty) == ArgumentClass::Indirect
                    && place.align >= self.types.align(expr.ty) =>
            {
                self.call(value, callee, arguments, Some(place));
            }
            _ => {
                let operand = self.evaluate(value);
                self.store(place, operand);
            }
        }
    }

    /// Converts between integers and pointers of any width, and between floats. Anything else stays as it is.
    pub fn adapt(&mut self, value: Value, to: Type, signed: bool) -> Value {
        let from = self.build.function.ty(value);
        let is_word_like = |ty: Type| ty.is_int() || ty.is_pointer();
        if from != to && from.is_float() && to.is_float() {
            return self.build.op(Op::FConvert, to, &[value]);
        }
        if is_word_like(from) && is_word_like(to) { self.build.convert(value, to, signed) } else { value }
    }

    /// The function that is called by name, and the best that the whole unit knows of what it takes.
    fn target(&self, callee: ExprId) -> (Option<&'a Object>, &'a Signature) {
        let (exprs, types) = (&self.unit.exprs, self.types);
        let object = match exprs[callee].kind {
            ExprKind::AddressOf(function) if let ExprKind::Object(id) = exprs[function].kind => {
                Some(&self.unit.objects[id])
            }
            _ => None,
        };
        let known = object.and_then(|object| {
            let own = types.signature(object.ty)?;
            object
                .library_type
                .filter(|_| !own.prototyped && !object.is_defined())
                .map_or(Some(own), |ty| types.signature(ty))
        });
        (
            object,
            known.or_else(|| types.signature(types.pointee(exprs[callee].ty)?)).expect("the checker saw a function"),
        )
    }

    fn pass_argument(&mut self, argument: ExprId, passing: ArgumentClass, values: &mut Values) {
        let ty = self.unit.exprs[argument].ty;
        let operand = match passing {
            ArgumentClass::Direct(wanted) => {
                let value = self.scalar(argument);
                Operand::Scalar(self.adapt(value, wanted, self.types.is_signed(ty)))
            }
            ArgumentClass::Pieces(..) => self.evaluate(argument),
            ArgumentClass::Indirect => {
                let copy = self.temporary(ty);
                self.store_new(copy, argument);
                Operand::Memory(copy)
            }
        };
        self.pass(passing, operand, values);
    }

    /// A result that goes through memory is written to `destination`, if there is one.
    pub fn call(&mut self, id: ExprId, callee: ExprId, arguments: &[ExprId], destination: Option<Place>) -> Operand {
        let (expr, types, (object, signature)) = (&self.unit.exprs[id], self.types, self.target(callee));
        let pointer = self.scalar(callee);
        let (mut fixed, mut variable) = (Values::new(), Values::new());
        let returned = abi::result(types, expr.ty);
        let result_place =
            (returned == ArgumentClass::Indirect).then(|| destination.unwrap_or_else(|| self.temporary(expr.ty)));
        fixed.extend(result_place.map(|place| self.address(place)));
        for (index, &argument) in arguments.iter().enumerate() {
            let ty = self.unit.exprs[argument].ty;
            match signature.params.get(index) {
                None if signature.variadic => {
                    if types.is_float(ty) {
                        self.lowering.require_float_printer();
                    }
                    if types.is_aggregate(ty)
                        && types.complex_part(ty).is_none()
                        && types.model.word_bits == 16
                        && let Some(zsim_ir::Leaf::Symbol(symbol, _)) = self.build.function.as_leaf(pointer)
                    {
                        self.lowering.module.calls.given_variable_structures.push(symbol);
                    }
                    self.pass_argument(argument, abi::variable_argument(types, ty), &mut variable);
                }
                // Without a prototype, an integer may stand for a pointer, which travels in another register file.
                Some(&param) if !types.is_aggregate(param) && !types.is_aggregate(ty) => {
                    self.pass_argument(argument, abi::parameter(types, param), &mut fixed);
                }
                _ => self.pass_argument(argument, abi::parameter(types, ty), &mut fixed),
            }
        }
        self.locate(expr.span);
        if signature.variadic {
            fixed.push(self.build.pack_variadic(&variable));
        }
        // The same goes for a result that old code declares as `int`.
        let is_word_like = |ty| types.is_integer(ty) || types.is_pointer(ty);
        let actual = if is_word_like(expr.ty) && is_word_like(signature.result) {
            abi::result(types, signature.result)
        } else {
            returned
        };
        let result_types: SmallVec<[Type; 2]> = actual.types().filter(|_| result_place.is_none()).collect();
        let mut results = self.build.call(Callee::Function(pointer), &fixed, &result_types);
        if let ArgumentClass::Direct(ty) = returned {
            results[0] = self.adapt(results[0], ty, types.is_signed(signature.result));
        }
        let result = result_place.map_or_else(|| self.received(returned, expr.ty, &results), Operand::Memory);
        object.into_iter().for_each(|object| self.after_call(object, pointer, id));
        result
    }

    fn after_call(&mut self, function: &Object, pointer: Value, call: ExprId) {
        for attribute in function.attributes.iter() {
            if let Attribute::Diagnose { is_error, message } = attribute {
                let (span, message) = (self.unit.exprs[call].span, format!("call to '{}': {message}", function.name));
                let finding = if *is_error {
                    Diagnostic::error(span, message)
                } else {
                    Diagnostic::warning(warning::USER_DEFINED, span, message)
                };
                if !self.lowering.options.optimize {
                    self.findings.push((self.build.block, finding));
                } else if let Some(zsim_ir::Leaf::Symbol(symbol, _)) = self.build.function.as_leaf(pointer) {
                    let module = &mut self.lowering.module;
                    let callee = module.symbols[symbol].name.clone();
                    module.calls.diagnosed.push(DiagnosedCall { callee, loc: self.build.loc, message: finding });
                }
            }
        }
        if function.attributes.has(&Attribute::ReturnsTwice) {
            self.mark_arrival();
        }
        if function.attributes.has(&Attribute::NoReturn) {
            self.end_block(Terminator::Unreachable);
        }
    }
}
