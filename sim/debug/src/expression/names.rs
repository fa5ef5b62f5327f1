//! What the names in an expression mean.

use rustc_hash::FxHashMap;
use zsim_asm::debug::read::{Die, Function, Namespace};
use zsim_asm::{LinkedSymbol, code_address, parcel_at};
use zsim_debuginfo::TypeInfo;
use zsim_diag::{Context, Report, Result, bail};
use zsim_isa::Register;

use crate::did_you_mean;
use crate::inspect::Inspector;
use crate::value::{Number, Type, Value};

/// What `$` can name besides the registers.
pub const MACHINE_VALUES: [&str; 4] = ["pc", "bank", "cycles", "carry"];

/// The values that the user has printed or named.
#[derive(Default)]
pub struct Remembered {
    pub numbered: Vec<Value>,
    pub named: FxHashMap<String, Value>,
}

impl Inspector<'_> {
    fn find(&self, namespace: Namespace, name: &str) -> Option<Die> {
        self.state.program.dwarf.find(namespace, name, self.frame.unit())
    }

    fn local(&self, name: &str) -> Option<Die> {
        self.frame.variables().find(|variable| &*variable.name == name).map(|variable| variable.die)
    }

    pub(super) fn did_you_mean(&self, wrong: &str, namespace: Namespace) -> String {
        let names = self.state.program.dwarf.names().filter(|&(own, _)| own == namespace);
        did_you_mean(wrong, names.map(|(_, name)| name))
    }

    /// A typedef that no local variable hides, or a tag. The exact-width integers are always there.
    pub(super) fn named_type(&self, namespace: Namespace, name: &str) -> Option<Type> {
        if namespace == Namespace::Typedef && self.local(name).is_some() {
            return None;
        }
        if let Some(die) = self.find(namespace, name) {
            return Some(Type::defined_by(self.state.program, die));
        }
        let bits = name.strip_prefix('u').unwrap_or(name).strip_prefix("int")?.strip_suffix("_t")?.parse().ok()?;
        [8, 16, 32, 64].contains(&bits).then(|| Type::exact_integer(self.model(), bits, !name.starts_with('u')))
    }

    /// Every name that has a value here.
    pub fn visible_names(&self) -> impl Iterator<Item = &str> {
        let program = self.state.program;
        let locals = self.frame.variables().map(|variable| &*variable.name);
        let globals =
            program.dwarf.names().filter(|(namespace, _)| !matches!(namespace, Namespace::Tag | Namespace::Typedef));
        let symbols = program.executable.symbols.iter().map(|symbol| symbol.name.as_str());
        locals.chain(globals.map(|(_, name)| name)).chain(symbols.filter(|name| !name.contains('.')))
    }

    /// Every name that has a value after `$`, other than the numbers.
    pub fn dollar_names(&self) -> Vec<String> {
        let machine = self.state.program.machine();
        let registers = machine.all_registers().map(|register| machine.register_name(register).to_string());
        let others = MACHINE_VALUES.into_iter().map(str::to_owned);
        registers.chain(others).chain(self.remembered.named.keys().cloned()).collect()
    }

    pub(super) fn name(&self, name: &str) -> Result<Value> {
        if let Some(variable) = self.local(name).or_else(|| self.find(Namespace::Variable, name)) {
            return Ok(self.state.variable(&self.frame, variable));
        }
        if let Some(value) = self.enumerator(name) {
            return Ok(value);
        }
        if let Some(symbol) = self.state.program.executable.symbol(name) {
            return Ok(self.symbol(symbol));
        }
        match name {
            "NULL" => Ok(Value::of(Type::void(self.model()).pointer_to(0), Number::Integer(0))),
            "true" | "false" => Ok(self.truth(name == "true")),
            _ => Err(self.unknown_name(name)),
        }
    }

    fn enumerator(&self, name: &str) -> Option<Value> {
        let ty = Type::defined_by(self.state.program, self.find(Namespace::Enumerator, name)?);
        let TypeInfo::Enum { values, .. } = ty.underlying()? else { return None };
        let &(_, value) = values.iter().find(|(own, _)| &**own == name)?;
        Some(Value::of(ty, Number::Integer(value.into())))
    }

    fn symbol(&self, symbol: &LinkedSymbol) -> Value {
        let program = self.state.program;
        if !symbol.is_code {
            // Without -g all that is known of an object is its bytes.
            let bytes = Type::exact_integer(self.model(), 8, false).array_of(symbol.bytes);
            return Value::at(bytes, symbol.space, symbol.address);
        }
        let pc = parcel_at(symbol.address);
        let ty = match program.dwarf.function_at(pc).filter(|_| program.is_users(pc)) {
            Some(function) => Type::defined_by(program, function.scope(Function::ROOT).die),
            None => Type::unknown_function(self.model(), true),
        };
        Value::at(ty, 0, pc)
    }

    fn unknown_name(&self, name: &str) -> Report {
        let (program, function) = (self.state.program, &self.frame.name);
        Report::error(if program.machine().register_named(name).is_some() {
            format!("there is no symbol '{name}' here; did you mean the register '${name}'?")
        } else if self.frame.function.is_none() && program.is_users(self.frame.at()) {
            format!("there is no symbol '{name}' here; {function} was not compiled from C with -g")
        } else {
            format!("there is no symbol '{name}' in {function}{}", did_you_mean(name, self.visible_names()))
        })
    }

    /// Whether `$name` is the user's to define.
    pub(crate) fn is_free(&self, name: &str) -> bool {
        let looks_like_register = self.state.program.machine().register_named(name).is_some();
        name.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && !looks_like_register
            && !MACHINE_VALUES.contains(&name)
    }

    /// The value of `$name`.
    pub fn dollar(&self, name: &str) -> Result<Value> {
        let (simulator, machine) = (self.state.simulator, self.state.program.machine());
        let earlier = &self.remembered.numbered;
        let numbered = |number: usize| {
            let value = number.checked_sub(1).and_then(|index| earlier.get(index));
            value.cloned().with_context(|| format!("'${name}' has not been printed yet"))
        };
        let count = |value: u64| Value::of(Type::integer(self.model(), 64, true), Number::Integer(value.into()));
        let exists = |register: &Register| machine.has_register(*register);
        Ok(match name {
            "" => numbered(earlier.len())?,
            "$" => numbered(earlier.len().saturating_sub(1))?,
            "pc" => Value::of(Type::code_address(self.model()), Number::Integer(code_address(self.frame.pc()).into())),
            "bank" => count(simulator.bank().into()),
            "cycles" => count(simulator.cycles()),
            "carry" => self.register(Register::CARRY),
            _ if let Ok(number) = name.parse() => numbered(number)?,
            _ if let Some(register) = machine.register_named(name).filter(exists) => self.register(register),
            _ if let Some(value) = self.remembered.named.get(name) => value.clone(),
            _ => {
                let names = self.remembered.named.keys().map(String::as_str).chain(MACHINE_VALUES);
                bail!(
                    "'${name}' is not a register of {}, and has not been set{}",
                    machine.name,
                    did_you_mean(name, names)
                )
            }
        })
    }
}
