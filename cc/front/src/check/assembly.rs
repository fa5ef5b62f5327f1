//! GNU C's extended `asm`: constraints, clobbers and the operands that the template mentions.

use zsim_diag::Span;
use zsim_ir::AsmConstraint;
use zsim_isa::{File, Reach, Register};
use zsim_preprocess::Name;

use super::Checker;
use crate::limits;
use crate::tree::{AsmOperand, Assembly, ExprId, ExprKind, Stmt};

/// An `asm` statement as it is written.
#[derive(Default)]
pub struct AsmSpec {
    pub template: String,
    /// Whether it has a `:`. Without one, `%` is an ordinary character.
    pub is_extended: bool,
    pub volatile: bool,
    pub outputs: Vec<OperandSpec>,
    pub inputs: Vec<OperandSpec>,
    pub clobbers: Vec<(String, Span)>,
    pub span: Span,
}

pub struct OperandSpec {
    pub name: Option<Name>,
    pub constraint: String,
    pub expr: ExprId,
}

fn register_class(letter: char) -> Option<AsmConstraint> {
    let (file, reach) = match letter {
        'r' | 'g' | 'X' => (File::General, Reach::Bank),
        'R' => (File::General, Reach::Any),
        'l' => (File::General, Reach::Memory),
        'a' | 'p' => (File::Index, Reach::Any),
        'k' => (File::Modify, Reach::Any),
        'c' => (File::Predicate, Reach::Any),
        'v' | 'f' => (File::Vector, Reach::Any),
        _ => return None,
    };
    Some(AsmConstraint::Register(file, reach))
}

type Checked<T> = Result<T, (Span, String)>;

impl Checker<'_> {
    pub fn assembly_statement(&mut self, spec: &AsmSpec) -> Stmt {
        if spec.outputs.iter().chain(&spec.inputs).any(|operand| self.failed(&[operand.expr]).is_some()) {
            return Stmt::Empty;
        }
        self.check_assembly(spec).map(|assembly| Stmt::Assembly(Box::new(assembly))).unwrap_or_else(
            |(span, message)| {
                self.error(span, message);
                Stmt::Empty
            },
        )
    }

    fn check_assembly(&mut self, spec: &AsmSpec) -> Checked<Assembly> {
        if spec.outputs.len() + spec.inputs.len() > limits::ASM_OPERANDS {
            return Err((spec.span, format!("an asm statement can have at most {} operands", limits::ASM_OPERANDS)));
        }
        let template = self.cut_template(spec).map_err(|message| (spec.span, message))?;
        let volatile = spec.volatile || spec.outputs.is_empty();
        let mut assembly = Assembly {
            template,
            operands: Vec::new(),
            clobbers: Vec::new(),
            touches_memory: false,
            volatile,
            span: spec.span,
        };
        for (index, operand) in spec.outputs.iter().chain(&spec.inputs).enumerate() {
            let is_mentioned = assembly.template.iter().any(|&(_, mentioned)| mentioned == Some(index));
            let checked = self.check_operand(spec, operand, &assembly.operands, is_mentioned);
            assembly.operands.push(checked.map_err(|message| (self.span(operand.expr), message))?);
        }
        for (name, span) in &spec.clobbers {
            match name.as_str() {
                "memory" => assembly.touches_memory = true,
                "cc" | "carry" => assembly.clobbers.push(Register::CARRY),
                _ => assembly.clobbers.push(self.register(name).map_err(|message| (*span, message))?),
            }
        }
        self.check_fixed_registers(&assembly)?;
        Ok(assembly)
    }

    /// A register holds one value on the way in and one on the way out, and none if it is clobbered.
    fn check_fixed_registers(&self, assembly: &Assembly) -> Checked<()> {
        let operands = &assembly.operands;
        let fixed_register = |operand: &AsmOperand| {
            let constraint = match operand.constraint {
                AsmConstraint::Tied(output) => operands[usize::from(output)].constraint,
                other => other,
            };
            if let AsmConstraint::Fixed(register) = constraint { Some(register) } else { None }
        };
        for (index, operand) in operands.iter().enumerate() {
            let Some(register) = fixed_register(operand) else { continue };
            let span = self.span(operand.expr);
            if assembly.clobbers.contains(&register) {
                return Err((span, format!("'{register}' holds an operand of this asm, so it cannot be a clobber")));
            }
            for other in operands[..index].iter().filter(|other| fixed_register(other) == Some(register)) {
                if operand.is_written && other.is_written {
                    return Err((span, format!("two outputs of this asm are both in '{register}'")));
                }
                if operand.is_read && other.is_read && !self.name_one_variable(operand.expr, other.expr) {
                    return Err((span, format!("two inputs of this asm are both in '{register}'")));
                }
            }
        }
        Ok(())
    }

    fn name_one_variable(&self, first: ExprId, second: ExprId) -> bool {
        let variable = |expr: ExprId| {
            let lvalue = if let ExprKind::Load(lvalue) = *self.kind(expr) { lvalue } else { expr };
            if let ExprKind::Object(id) = *self.kind(lvalue) { Some(id) } else { None }
        };
        variable(first).is_some() && variable(first) == variable(second)
    }

    fn register(&self, name: &str) -> Result<Register, String> {
        match self.machine.register_named(name) {
            Some(register) if register == self.machine.stack_pointer() => {
                Err("asm cannot take over the stack pointer".to_owned())
            }
            Some(register) if u32::from(register.number) < self.machine.count(register.file) => Ok(register),
            _ => Err(format!("machine '{}' has no register '{name}'", self.machine.name)),
        }
    }

    /// The operand that `N` or `[name]` stands for at the start of `text`, and the rest of it.
    fn operand_reference<'t>(&self, spec: &AsmSpec, text: &'t str) -> Option<(usize, &'t str)> {
        if let Some((name, rest)) = text.strip_prefix('[').and_then(|text| text.split_once(']')) {
            let name = Some(self.names.find(name)?);
            return Some((spec.outputs.iter().chain(&spec.inputs).position(|operand| operand.name == name)?, rest));
        }
        let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        Some((digits.parse().ok().filter(|&index| index < spec.outputs.len() + spec.inputs.len())?, rest))
    }

    fn cut_template(&self, spec: &AsmSpec) -> Result<Vec<(String, Option<usize>)>, String> {
        if !spec.is_extended {
            return Ok(vec![(spec.template.replace('%', "%%"), None)]);
        }
        let (mut pieces, mut rest) = (Vec::new(), spec.template.as_str());
        while let Some((text, after)) = rest.split_once('%') {
            if let Some(tail) = after.strip_prefix(['%', '=']) {
                pieces.push((format!("{text}%{}", &after[..1]), None));
                rest = tail;
                continue;
            }
            // `%c0` asks for a constant without punctuation, which is how all are printed.
            let (index, tail) =
                self.operand_reference(spec, after.strip_prefix('c').unwrap_or(after)).ok_or_else(|| {
                    format!(
                        "'%{}' in the template names no operand",
                        after.split([' ', ',', '\n', '\t']).next().unwrap_or(after)
                    )
                })?;
            pieces.push((text.to_owned(), Some(index)));
            rest = tail;
        }
        pieces.push((rest.to_owned(), None));
        Ok(pieces)
    }

    fn check_operand(
        &mut self,
        spec: &AsmSpec,
        operand: &OperandSpec,
        earlier: &[AsmOperand],
        is_mentioned: bool,
    ) -> Result<AsmOperand, String> {
        let (is_written, text) = (earlier.len() < spec.outputs.len(), operand.constraint.as_str());
        if is_written != text.contains(['=', '+']) {
            return Err(format!("the constraint of an output, and of nothing else, has '=' or '+': '{text}'"));
        }
        if is_written
            && !self.is_modifiable(operand.expr, self.span(operand.expr))
            && !self.types.is_array(self.ty(operand.expr))
        {
            return Err("invalid output of asm".to_owned());
        }
        let letters = text.replace(['=', '+', '&', '%', '?', '!', '*', ',', ' '], "");
        let is_read = !is_written || text.contains('+');
        let value = if is_written || letters.chars().all(|letter| "moV".contains(letter)) {
            operand.expr
        } else {
            self.rvalue(operand.expr)
        };
        if self.types.is_void(self.ty(value)) && !self.exprs[value].is_lvalue {
            return Err("an operand of asm cannot have type 'void'".to_owned());
        }
        let constraint = match self.operand_reference(spec, &letters) {
            Some((index, _)) if !is_written && index < spec.outputs.len() => {
                let file = earlier[index].constraint.file();
                if earlier[index].is_read
                    || earlier.iter().any(|other| other.constraint == AsmConstraint::Tied(index as u8))
                    || file.is_some_and(|file| !self.can_tie(value, earlier[index].expr, file))
                    || (file.is_none()
                        && self.types.size(self.ty(value)) != self.types.size(self.ty(earlier[index].expr)))
                {
                    return Err(format!("this input cannot share the place of output {index}"));
                }
                AsmConstraint::Tied(index as u8)
            }
            _ => self.choose_constraint(&letters, operand.expr, value, is_mentioned)?,
        };
        let expr = if constraint == AsmConstraint::Memory && self.exprs[operand.expr].is_lvalue {
            operand.expr
        } else {
            value
        };
        if constraint == AsmConstraint::Memory && matches!(self.kind(expr), ExprKind::Member { bits: Some(_), .. }) {
            return Err("a bit-field cannot be an operand in memory".to_owned());
        }
        Ok(AsmOperand { expr, constraint, is_read, is_written })
    }

    /// A wider integer is cut to the output's register, as in gcc.
    fn can_tie(&self, input: ExprId, output: ExprId, file: File) -> bool {
        let [from, to] = [input, output].map(|operand| self.types.value_type(self.ty(operand)));
        from == to || (from.is_int() && to.is_int()) || (file == File::General && self.fits_register(input, file))
    }

    fn fits_register(&self, value: ExprId, file: File) -> bool {
        let (ty, bits) = (self.types.value_type(self.ty(value)), self.types.bits(self.ty(value)));
        match file {
            _ if ty.is_void() => false,
            File::Vector => {
                bits <= 128 && self.machine.count(file) > 0 && (ty.is_vector() || ty.is_float() || bits == 32)
            }
            File::Predicate => ty.is_int(),
            // A wider integer is cut, as it must be for an accumulator of 40 bits and a `long long`.
            File::Further(_) => ty.is_int() || !ty.is_pointer() && bits <= self.machine.bits(file),
            File::General => bits <= self.machine.bits(file) && (!ty.is_vector() || bits >= 8),
            _ => ty.is_pointer() || (ty.is_int() && bits <= self.machine.bits(File::General)),
        }
    }

    /// Takes a further file's name in braces, such as `{acc}`, off the start of a constraint.
    fn named_file<'t>(&self, letters: &'t str) -> Result<(&'t str, Option<AsmConstraint>), String> {
        let Some((name, rest)) = letters.strip_prefix('{').and_then(|text| text.split_once('}')) else {
            return Ok((letters, None));
        };
        match self.machine.files.iter().position(|file| file.name == name) {
            Some(number) => Ok((rest, Some(AsmConstraint::Register(File::Further(number as u8), Reach::Any)))),
            None => Err(format!("machine '{}' has no register file '{name}'", self.machine.name)),
        }
    }

    fn choose_constraint(
        &self,
        letters: &str,
        written: ExprId,
        value: ExprId,
        is_mentioned: bool,
    ) -> Result<AsmConstraint, String> {
        let (letters, further) = self.named_file(letters)?;
        if let Some(unknown) =
            letters.chars().find(|&letter| register_class(letter).is_none() && !"insmoV".contains(letter))
        {
            return Err(format!("invalid constraint '{unknown}'"));
        }
        let is_constant = self.evaluate(value).is_some_and(|value| value.minus.is_none())
            && !matches!(self.kind(value), ExprKind::Load(_));
        if letters.contains(['i', 'n', 's', 'g', 'X']) && is_constant {
            return Ok(AsmConstraint::Immediate);
        }
        let fits = |class: &AsmConstraint| match *class {
            AsmConstraint::Register(file, _) => self.fits_register(value, file),
            _ => false,
        };
        let mut classes = further.into_iter().chain(letters.chars().filter_map(register_class)).peekable();
        let wants_register = classes.peek().is_some();
        if let ExprKind::Object(id) = *self.kind(written)
            && let Some(name) = self.objects[id]
                .attributes
                .assembler_name()
                .filter(|_| self.objects[id].is_automatic() && wants_register)
        {
            let register = self.register(name)?;
            let fits = self.fits_register(value, register.file);
            return fits
                .then_some(AsmConstraint::Fixed(register))
                .ok_or_else(|| format!("the variable does not fit in '{name}'"));
        }
        match classes.find(fits) {
            Some(class) => Ok(class),
            // Where the template cannot tell, memory stands in for a register that is too narrow.
            None if letters.contains(['m', 'o', 'V', 'g', 'X']) || (wants_register && !is_mentioned) => {
                Ok(AsmConstraint::Memory)
            }
            None if wants_register => Err(format!(
                "a value of type {} does not fit a register of constraint '{letters}'",
                self.quote_type_of(value)
            )),
            None => Err(format!("constraint '{letters}' needs a constant")),
        }
    }
}
