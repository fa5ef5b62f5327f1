//! Calls of inline assembly, whose text is Z's and whose constraints are the portable ones.

use zsim_ir::{AsmConstraint, Callee, InlineAssembly, MemoryAccess, Type, Value};
use zsim_isa::{File, Reach};

use crate::function::{Lowering, Operand};
use crate::lexer::Class;
use crate::reader::Result;
use crate::types::Ty;

/// The pieces of a template in GNU C's spelling, each with the operand that follows it.
fn pieces(text: &str) -> Option<Vec<(String, Option<usize>)>> {
    let text = text.replace('%', "%%").replace("${:uid}", "%=");
    let (mut pieces, mut rest) = (Vec::new(), &text[..]);
    while let Some((before, after)) = rest.split_once('$') {
        let number;
        (number, rest) = match after.split_at_checked(1)? {
            ("$", after) => ("", after),
            ("{", inner) => inner.split_once('}')?,
            _ => after.split_at(after.bytes().take_while(u8::is_ascii_digit).count()),
        };
        pieces.push(match number {
            "" => (format!("{before}$"), None),
            _ => (before.to_owned(), Some(number.parse().ok()?)),
        });
    }
    pieces.push((rest.to_owned(), None));
    Some(pieces)
}

fn register_for(ty: Type) -> AsmConstraint {
    AsmConstraint::Register(if ty.is_float() || ty.is_vector() { File::Vector } else { File::General }, Reach::Memory)
}

/// Where an operand of the constraint string is among the IR's.
#[derive(Clone, Copy)]
enum Place {
    Output(usize),
    Input(usize),
    /// In memory, at the address that is this input.
    Memory(usize),
}

/// The operands of the IR's call.
#[derive(Default)]
struct Operands {
    /// One for each constraint so far.
    places: Vec<Place>,
    outputs: Vec<AsmConstraint>,
    results: Vec<Type>,
    inputs: Vec<AsmConstraint>,
    arguments: Vec<Value>,
}

impl Operands {
    fn input(&mut self, constraint: AsmConstraint, value: Value) -> Place {
        self.inputs.push(constraint);
        self.arguments.push(value);
        let index = self.inputs.len() - 1;
        if constraint == AsmConstraint::Memory { Place::Memory(index) } else { Place::Input(index) }
    }

    fn number(&self, operand: usize) -> Option<usize> {
        Some(match *self.places.get(operand)? {
            Place::Output(index) => index,
            Place::Input(index) | Place::Memory(index) => self.outputs.len() + index,
        })
    }
}

impl Lowering<'_, '_> {
    pub fn inline_assembly(&mut self, result: Ty) -> Result<Operand> {
        let mut volatile = false;
        while self.reader.peek().class == Class::Word {
            volatile |= self.reader.next().is("sideeffect");
        }
        let text = self.reader.take(Class::String, "the assembly text")?;
        self.reader.expect(",")?;
        let constraints = self.reader.take(Class::String, "the constraints")?;
        let mut arguments = self.arguments()?.into_iter().flat_map(|argument| argument.operand.parts);
        let mut result_types = self.reader.parts(text, result)?.into_iter().map(|(part, _)| part);
        let bad_operand = |this: &Self| this.reader.unsupported(text, "an operand in this text");
        let pieces = pieces(&text.name()).ok_or_else(|| bad_operand(self))?;

        let letters = constraints.name();
        let list: Vec<&str> = letters.split(',').filter(|constraint| !constraint.is_empty()).collect();
        // To mention a tied input is to mention its output.
        let through_tie = |operand: usize| list.get(operand).and_then(|tie| tie.parse().ok()).unwrap_or(operand);
        let mentioned: Vec<usize> = pieces.iter().filter_map(|piece| piece.1).map(through_tie).collect();
        let (mut operands, mut results, mut touches_memory) = (Operands::default(), Vec::new(), false);
        for constraint in list {
            let is_mentioned = mentioned.contains(&operands.places.len());
            let place = match constraint {
                "~{memory}" | "~{cc}" => {
                    touches_memory |= constraint == "~{memory}";
                    continue;
                }
                // Another machine's registers, by name or by a class of two letters.
                _ if constraint.contains(['~', '{', '^']) => None,
                _ if constraint.starts_with('=') && !constraint.contains('*') => {
                    result_types.next().filter(|_| constraint.contains(['r', 'f', 'X'])).map(|ty| {
                        let place = self.assembly_output(&mut operands, ty, is_mentioned);
                        results.push((place, ty));
                        place
                    })
                }
                _ => arguments
                    .next()
                    .and_then(|value| self.assembly_input(&mut operands, constraint, value, is_mentioned)),
            };
            let refusal = || self.reader.unsupported(constraints, format!("the constraint '{constraint}'"));
            operands.places.push(place.ok_or_else(refusal)?);
        }
        if arguments.next().is_some() || result_types.next().is_some() {
            return Err(self.reader.error(constraints, "there are fewer constraints than operands"));
        }
        let mut template = String::new();
        for (before, operand) in pieces {
            template += &before;
            if let Some(operand) = operand {
                template += &format!("%{}", operands.number(operand).ok_or_else(|| bad_operand(self))?);
            }
        }
        let Operands { outputs, results: types, inputs, arguments, .. } = operands;
        touches_memory |= inputs.contains(&AsmConstraint::Memory);
        let assembly = InlineAssembly {
            template: template.into(),
            outputs,
            inputs,
            clobbers: Vec::new(),
            touches_memory,
            volatile,
        };
        let registers = self.build.call(Callee::Assembly(assembly.into()), &arguments, &types);
        let parts = results.into_iter().map(|(place, ty)| match place {
            Place::Output(index) => registers[index],
            Place::Input(index) | Place::Memory(index) => {
                self.build.load(ty, arguments[index], MemoryAccess::aligned(1))
            }
        });
        Ok(Operand { ty: result, parts: parts.collect() })
    }

    /// A place in memory for an operand that the text never mentions, if some machine has no register for it.
    fn hidden_place(&mut self, operands: &mut Operands, ty: Type, is_mentioned: bool) -> Option<Place> {
        let model = self.build.model;
        let fits = ty.is_pointer() || (ty.is_int() && ty.bits() <= model.word_bits);
        (!is_mentioned && !fits)
            .then(|| operands.input(AsmConstraint::Memory, self.build.slot(model.size(ty), model.align(ty))))
    }

    fn assembly_output(&mut self, operands: &mut Operands, ty: Type, is_mentioned: bool) -> Place {
        self.hidden_place(operands, ty, is_mentioned).unwrap_or_else(|| {
            operands.outputs.push(register_for(ty));
            operands.results.push(ty);
            Place::Output(operands.outputs.len() - 1)
        })
    }

    fn assembly_input(
        &mut self,
        operands: &mut Operands,
        constraint: &str,
        value: Value,
        is_mentioned: bool,
    ) -> Option<Place> {
        let ty = self.build.function.ty(value);
        let shared = match constraint.trim_start_matches('%').parse::<usize>() {
            _ if constraint.contains('*') => return Some(operands.input(AsmConstraint::Memory, value)),
            Ok(tied) => *operands.places.get(tied)?,
            _ if constraint.contains(['r', 'f', 'X']) => match self.hidden_place(operands, ty, is_mentioned) {
                Some(place) => place,
                None => return Some(operands.input(register_for(ty), value)),
            },
            _ => return constraint.contains(['i', 'n']).then(|| operands.input(AsmConstraint::Immediate, value)),
        };
        match shared {
            Place::Output(index) => _ = operands.input(AsmConstraint::Tied(index.try_into().ok()?), value),
            Place::Memory(index) => self.build.store(operands.arguments[index], value, MemoryAccess::aligned(1)),
            Place::Input(_) => return None,
        }
        Some(shared)
    }
}
