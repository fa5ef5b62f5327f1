//! What the names in an expression mean.

use anyhow::{Result, anyhow, bail};
use rustc_hash::FxHashMap;
use zsim_asm::{code_address, parcel_at};
use zsim_isa::{File, Register};

use super::Context;
use crate::dwarf::Namespace;
use crate::value::{Kind, Number, Type, Value, register_bytes};

/// What `$` can name besides the registers.
pub const MACHINE_VALUES: [&str; 4] = ["pc", "bank", "cycles", "carry"];

/// The values that the user has printed or named.
#[derive(Default)]
pub struct Remembered {
    pub printed: Vec<Value>,
    pub named: FxHashMap<String, Value>,
}

impl Context<'_, '_> {
    fn find(&self, namespace: Namespace, name: &str) -> Option<crate::dwarf::Die> {
        self.program.dwarf.find(namespace, name, self.frame.scopes.first().map(|scope| scope.die.unit))
    }

    pub(super) fn did_you_mean(&self, wrong: &str, namespace: Namespace) -> String {
        let names = self.program.dwarf.names().filter(|&(it, _)| it == namespace);
        crate::did_you_mean(wrong, names.map(|(_, name)| name))
    }

    /// A typedef that no local variable hides, or a tag. The exact-width integers are always there.
    pub(super) fn named_type(&self, namespace: Namespace, name: &str) -> Option<Type> {
        if namespace == Namespace::Typedef && self.frame.variables().any(|variable| variable.name == name) {
            return None;
        }
        self.find(namespace, name).map(|die| self.program.dwarf.defined_type(die)).or_else(|| {
            let bits = name.strip_prefix('u').unwrap_or(name).strip_prefix("int")?.strip_suffix("_t")?.parse().ok()?;
            let integer =
                [8, 16, 32, 64].contains(&bits).then(|| Type::integer(self.model(), bits, !name.starts_with('u')));
            Some(Type::new(Kind::Typedef(name.to_owned(), integer?)))
        })
    }

    /// Every name that has a value here.
    pub fn visible_names(&self) -> impl Iterator<Item = &str> {
        let global = self.program.dwarf.names().filter(|(it, _)| !matches!(it, Namespace::Tag | Namespace::Typedef));
        let symbols = self.program.executable.symbols.iter().map(|symbol| symbol.name.as_str());
        self.frame
            .variables()
            .map(|it| it.name)
            .chain(global.map(|(_, name)| name))
            .chain(symbols.filter(|it| !it.contains('.')))
    }

    pub fn name(&self, name: &str) -> Result<Value> {
        let (dwarf, model) = (&self.program.dwarf, self.model());
        let local = self.frame.variables().find(|variable| variable.name == name).map(|variable| variable.die);
        if let Some(variable) = local.or_else(|| self.find(Namespace::Variable, name)) {
            return Ok(Value::variable(self.program, self.simulator, &self.frame, variable));
        }
        if let Some(ty) = self.find(Namespace::Enumerator, name).map(|die| dwarf.defined_type(die))
            && let Kind::Enum { values, .. } = ty.kind()
            && let Some(&(_, value)) = values.iter().find(|(it, _)| it == name)
        {
            return Ok(Value::of(ty.clone(), Number::Integer(value.into())));
        }
        match self.program.executable.symbol(name) {
            Some(symbol) if symbol.is_code => {
                let pc = parcel_at(symbol.address);
                let unknown = || {
                    Type::new(Kind::Function { result: Type::new(Kind::Void), parameters: Vec::new(), variadic: true })
                };
                let function = dwarf.function_at(pc).filter(|_| self.program.is_users(pc));
                Ok(Value::at(function.map_or_else(unknown, |it| dwarf.defined_type(it.die)), 0, pc))
            }
            // Without -g all that is known of an object is its bytes.
            Some(symbol) => {
                let byte = Type::new(Kind::Typedef("uint8_t".to_owned(), Type::integer(model, 8, false)));
                Ok(Value::at(byte.array(symbol.bytes), symbol.space, symbol.address))
            }
            None if name == "NULL" => Ok(Value::of(Type::new(Kind::Void).pointer(model, 0), Number::Integer(0))),
            None if name == "true" || name == "false" => Ok(self.truth(name == "true")),
            None if self.program.machine().register_named(name).is_some() => {
                bail!("there is no symbol '{name}' here; did you mean the register '${name}'?")
            }
            None if self.frame.scopes.is_empty() && self.program.is_users(self.frame.activation.at()) => {
                bail!("there is no symbol '{name}' here; {} was not compiled from C with -g", self.frame.name)
            }
            None => bail!(
                "there is no symbol '{name}' in {}{}",
                self.frame.name,
                crate::did_you_mean(name, self.visible_names())
            ),
        }
    }

    pub fn register(&self, register: Register) -> Value {
        let (model, bits) = (self.model(), self.program.machine().bits(register.file));
        let ty = match register.file {
            File::General | File::Modify => Type::integer(model, bits, true),
            File::Index => Type::new(Kind::Void).pointer(model, 0),
            File::Link => {
                let code = Kind::Function { result: Type::new(Kind::Void), parameters: Vec::new(), variadic: false };
                Type::new(code).pointer(model, 0)
            }
            File::Predicate | File::Carry => Type::new(Kind::Bool),
            File::Vector => Type::lanes(model),
        };
        Value::scattered(ty, register_bytes(self.program, &self.frame.activation, register))
    }

    /// Whether `$name` is the user's to define.
    pub fn is_free(&self, name: &str) -> bool {
        let looks_like_register = Register::named(name, 0).is_some();
        name.starts_with(|it: char| it.is_alphabetic() || it == '_')
            && !looks_like_register
            && !MACHINE_VALUES.contains(&name)
    }

    pub fn dollar(&self, name: &str) -> Result<Value> {
        let (printed, machine) = (&self.remembered.printed, self.program.machine());
        let count = |value: u64| Value::of(Type::integer(self.model(), 64, true), Number::Integer(value.into()));
        let exists = |register: &Register| u32::from(register.number) < machine.count(register.file);
        let numbered = |number: usize| {
            let value = number.checked_sub(1).and_then(|index| printed.get(index));
            value.cloned().ok_or_else(|| anyhow!("'${name}' has not been printed yet"))
        };
        Ok(match name {
            "" => numbered(printed.len())?,
            "$" => numbered(printed.len().saturating_sub(1))?,
            "pc" => {
                Value::of(Type::new(Kind::CodeAddress), Number::Integer(code_address(self.frame.activation.pc).into()))
            }
            "bank" => count(self.simulator.bank().into()),
            "cycles" => count(self.simulator.cycles()),
            "carry" => self.register(Register::CARRY),
            _ if let Ok(number) = name.parse() => numbered(number)?,
            _ if let Some(register) = machine.register_named(name).filter(exists) => self.register(register),
            _ if let Some(value) = self.remembered.named.get(name) => value.clone(),
            _ => {
                let names = self.remembered.named.keys().map(String::as_str).chain(MACHINE_VALUES);
                bail!(
                    "'${name}' is not a register of {}, and has not been set{}",
                    machine.name,
                    crate::did_you_mean(name, names)
                )
            }
        })
    }
}
