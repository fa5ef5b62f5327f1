//! Makes functions and calls. A function calls only earlier ones, and itself to a bounded depth.

use super::Generator;
use super::place::Variable;
use super::types::{Range, Type};

/// The most statements that one call of a function may run, roughly.
const MAX_WORK: u32 = 1500;

#[derive(Clone, Default)]
pub(super) struct Signature {
    pub name: String,
    pub params: Vec<Type>,
    /// What it takes with `va_arg`.
    pub variadic: Vec<Type>,
    pub result: Option<Type>,
    /// It changes nothing outside itself, so an expression may call it.
    pub is_pure: bool,
    /// Its first parameter is the depth to which it calls itself.
    pub is_recursive: bool,
    pub work: u32,
}

const MAX_RECURSION: u32 = 3;

impl Generator<'_> {
    fn parameter_type(&mut self) -> Type {
        match self.dice.pick_any(&self.structs).filter(|record| record.bytes() <= 80 && self.dice.percent(15)) {
            Some(record) => record.clone(),
            None => self.scalar_type(),
        }
    }

    fn signature(&mut self) -> Signature {
        let count = self.dice.pick(&[0, 1, 2, 2, 3, 3, 4, 6, 11]);
        let mut params: Vec<Type> = (0..count).map(|_| self.parameter_type()).collect();
        let is_recursive = self.dice.percent(10);
        if is_recursive {
            params.insert(0, Type::Integer(self.int));
        }
        let mut variadic = Vec::new();
        if self.dice.percent(15) {
            params.push(Type::Integer(self.int));
            for _ in 0..self.dice.between(1..=6) {
                variadic.push(match self.parameter_type() {
                    Type::Integer(ty) => Type::Integer(ty.promoted()),
                    Type::Float => Type::Double,
                    ty => ty,
                });
            }
        }
        let is_pure = self.dice.percent(25);
        let result = match self.parameter_type() {
            _ if is_pure => Some(Type::Integer(self.hash)),
            Type::Pointer(..) => None,
            ty => self.dice.percent(85).then_some(ty),
        };
        Signature { name: self.name("f"), params, variadic, result, is_pure, is_recursive, work: 0 }
    }

    pub fn function(&mut self, lines: u32) {
        let signature = self.signature();
        let prefix =
            self.dice.pick(&["", "static ", "__attribute__((noinline)) ", "__attribute__((noinline)) static "]);
        let is_called_by_pointer = self.dice.percent(20);
        self.define(signature, prefix, is_called_by_pointer, |this| this.body(lines));
    }

    /// A function that returns nothing and knows nothing of its arguments, with these parameters and what `body` writes.
    pub fn function_with(&mut self, params: Vec<Type>, body: impl FnOnce(&mut Self)) {
        let signature = Signature { name: self.name("f"), params, ..Signature::default() };
        self.define(signature, "", true, body);
    }

    fn define(
        &mut self,
        mut signature: Signature,
        prefix: &str,
        is_called_by_pointer: bool,
        body: impl FnOnce(&mut Self),
    ) {
        let mut params: Vec<Variable> = signature.params.iter().map(|ty| Variable::local("", ty.clone())).collect();
        params.iter_mut().for_each(|param| param.name = self.name("a"));
        if signature.is_recursive {
            params[0] = Variable::counter(&params[0].name, Type::Integer(self.int), Range(0, MAX_RECURSION.into()));
        }
        let mut list: Vec<String> = params.iter().map(|param| param.ty.declare(&param.name)).collect();
        list.extend((!signature.variadic.is_empty()).then(|| "...".to_owned()));
        let declarator =
            format!("{}({})", signature.name, if list.is_empty() { "void".to_owned() } else { list.join(", ") });
        let declared = signature.result.as_ref().map_or(format!("void {declarator}"), |ty| ty.declare(&declarator));
        (self.is_pure, self.result, self.work) = (signature.is_pure, signature.result.clone(), 1);
        self.block(&format!("{prefix}{declared}"), "}", |this| {
            let last = params.last().map(|param| param.name.clone()).unwrap_or_default();
            this.scope.extend(params.iter().cloned());
            if signature.is_pure {
                this.line(&format!("{} hash = 1;", this.hash.name()));
            }
            this.variable_arguments(&signature.variadic, &last);
            body(this);
            params.iter().for_each(|param| _ = this.dice.percent(60).then(|| this.observe(&param.name, &param.ty)));
            if signature.is_recursive {
                this.recursion(&signature, &params[0].name);
                this.work *= MAX_RECURSION + 1;
            }
            let end = this.return_statement();
            this.line(&end);
        });
        signature.work = self.work;
        if is_called_by_pointer {
            let pointer = format!("to_{}", signature.name);
            self.line(&format!("__typeof__({0}) *volatile {pointer} = {0};", signature.name));
            signature.name = pointer;
        }
        self.functions.push(signature);
    }

    fn variable_arguments(&mut self, types: &[Type], last: &str) {
        if types.is_empty() {
            return;
        }
        self.line(&format!("__builtin_va_list list; __builtin_va_start(list, {last});"));
        for ty in types {
            let name = self.name("v");
            self.line(&format!("{} = __builtin_va_arg(list, {});", ty.declare(&name), ty.declare("")));
            self.observe(&name, ty);
            self.scope.push(Variable::local(&name, ty.clone()));
        }
        self.line("__builtin_va_end(list);");
    }

    fn recursion(&mut self, signature: &Signature, depth: &str) {
        let call = format!("{}({})", signature.name, self.arguments(signature, format!("{depth} - 1"), 1));
        let (is_tail_call, operator) = (self.dice.percent(40), self.dice.pick(&["+", "*", "-", "|", "&"]));
        self.line(&match (&signature.result, is_tail_call) {
            (Some(_), true) => format!("if ({depth} > 0) return {call};"),
            (Some(Type::Integer(ty)), false) if !ty.promoted().signed => {
                format!("if ({depth} > 0) return {call} {operator} ({depth} + 2);")
            }
            (Some(Type::Integer(_)), false) => format!("if ({depth} > 0) return {call} ^ {depth};"),
            _ => format!("if ({depth} > 0) {call};"),
        });
    }

    /// Locals that last for the whole call, then about `lines` statements.
    pub fn body(&mut self, lines: u32) {
        let first = self.scope.len();
        for _ in 0..self.dice.between(0..=4) {
            if self.dice.percent(65) {
                let ty = self.scalar_type();
                let is_addressable = !matches!(ty, Type::Pointer(..)) && self.dice.percent(15);
                self.declare(ty, 1);
                self.scope.last_mut().into_iter().for_each(|variable| variable.addressable = is_addressable);
            } else {
                let (name, ty) = (self.name("v"), self.aggregate_type(true));
                let initialiser = self.initialiser(&ty);
                self.line(&format!("{} = {initialiser};", ty.declare(&name)));
                self.work += ty.bytes() / 16;
                self.scope.push(Variable { addressable: true, ..Variable::local(&name, ty) });
            }
        }
        self.lines_left = lines;
        while self.lines_left > 0 {
            self.statements(1);
        }
        for index in first..self.scope.len() {
            if self.dice.percent(60) {
                let Variable { name, ty, .. } = self.scope[index].clone();
                self.observe(&name, &ty);
            }
        }
    }

    pub fn return_statement(&mut self) -> String {
        let (result, is_pure) = (self.result.clone(), self.is_pure);
        match result {
            _ if is_pure => "return hash;".to_owned(),
            Some(ty) => {
                let tail = self.dice.percent(30).then(|| self.call(1, &|callee| callee.result.as_ref() == Some(&ty)));
                format!("return {};", tail.flatten().map_or_else(|| self.value(&ty, 2), |(call, _)| call))
            }
            None => "return;".to_owned(),
        }
    }

    fn arguments(&mut self, callee: &Signature, recursion: String, depth: u32) -> String {
        let mut arguments: Vec<String> =
            callee.params.iter().map(|ty| self.value(ty, depth.saturating_sub(1))).collect();
        for ty in &callee.variadic {
            let value = self.value(ty, 0);
            arguments.push(if ty.is_arithmetic() { format!("({}){value}", ty.declare("")) } else { value });
        }
        if callee.is_recursive {
            arguments[0] = recursion;
        }
        arguments.join(", ")
    }

    /// A call of a suitable function that the budget can afford, and its type.
    pub fn call(&mut self, depth: u32, suits: &dyn Fn(&Signature) -> bool) -> Option<(String, Option<Type>)> {
        let is_affordable = |callee: &&Signature| {
            self.repeats == 1 && callee.work < MAX_WORK / 10 || self.work + callee.work * self.repeats < MAX_WORK
        };
        let callee = self.dice.pick_any(self.functions.iter().filter(|it| suits(it)).filter(is_affordable))?.clone();
        Some((self.call_of(&callee, depth), callee.result))
    }

    pub fn call_of(&mut self, callee: &Signature, depth: u32) -> String {
        self.work += callee.work * self.repeats;
        let recursion = self.dice.between(1..=MAX_RECURSION).to_string();
        format!("{}({})", callee.name, self.arguments(callee, recursion, depth))
    }
}
