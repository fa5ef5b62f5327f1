//! Calls of inline assembly, whose text is Z's and whose constraints are the portable ones.

use zsim_ir::{AsmConstraint, Callee, InlineAssembly, Type};
use zsim_isa::{File, Reach};

use crate::function::{Lowering, Operand};
use crate::lexer::Class;
use crate::reader::Result;
use crate::types::Ty;

/// Turns `$0`, `${0}` and `$$` into GNU C's spellings. `numbers` gives our number for each operand.
fn template(text: &str, numbers: &[usize]) -> Option<String> {
    let text = text.replace('%', "%%").replace("${:uid}", "%=");
    let (mut result, mut rest) = (String::new(), &text[..]);
    while let Some((before, after)) = rest.split_once('$') {
        result += before;
        let (number, after) = match after.split_at_checked(1)? {
            ("$", after) => ("", after),
            ("{", inner) => inner.split_once('}')?,
            _ => after.split_at(after.bytes().take_while(u8::is_ascii_digit).count()),
        };
        result += &if number.is_empty() {
            "$".to_owned()
        } else {
            format!("%{}", numbers.get(number.parse::<usize>().ok()?)?)
        };
        rest = after;
    }
    Some(result + rest)
}

fn register_for(ty: Type) -> AsmConstraint {
    AsmConstraint::Register(if ty.is_float() || ty.is_vector() { File::Vector } else { File::General }, Reach::Memory)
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
        let arguments: Vec<_> = self.arguments()?.into_iter().flat_map(|argument| argument.operand.parts).collect();
        let results: Vec<Type> = self.reader.parts(text, result)?.into_iter().map(|(part, _)| part).collect();

        let (mut outputs, mut inputs, mut numbers, mut touches_memory) = (Vec::new(), Vec::new(), Vec::new(), false);
        for constraint in constraints.name().split(',').filter(|constraint| !constraint.is_empty()) {
            let refusal = || self.reader.unsupported(constraints, format!("the constraint '{constraint}'"));
            let letters = constraint.trim_start_matches(['=', '&', '*', '%']);
            if constraint.starts_with('~') {
                touches_memory |= constraint == "~{memory}";
                if !matches!(constraint, "~{memory}" | "~{cc}") {
                    return Err(refusal());
                }
            } else if constraint.starts_with('=') && !constraint.contains('*') {
                numbers.push(outputs.len());
                outputs.push(register_for(
                    *results.get(outputs.len()).filter(|_| letters.contains(['r', 'f', 'X'])).ok_or_else(refusal)?,
                ));
            } else {
                let value = *arguments.get(inputs.len()).ok_or_else(refusal)?;
                numbers.push(results.len() + inputs.len());
                inputs.push(match letters.parse::<usize>().ok().and_then(|tied| numbers.get(tied)) {
                    _ if constraint.contains('*') => AsmConstraint::Memory,
                    Some(&output) if output < outputs.len() => AsmConstraint::Tied(output as u8),
                    _ if letters.contains(['r', 'f', 'X']) => register_for(self.build.function.ty(value)),
                    _ if letters.contains(['i', 'n']) => AsmConstraint::Immediate,
                    _ => return Err(refusal()),
                });
            }
        }
        touches_memory |= inputs.contains(&AsmConstraint::Memory);
        let template = template(&text.name(), &numbers)
            .ok_or_else(|| self.reader.unsupported(text, "an operand in this text"))?
            .into();
        let assembly = InlineAssembly { template, outputs, inputs, clobbers: Vec::new(), touches_memory, volatile };
        Ok(Operand { ty: result, parts: self.build.call(Callee::Assembly(assembly.into()), &arguments, &results) })
    }
}
