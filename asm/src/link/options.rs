//! What a command line can ask of the linker.

use std::borrow::Cow;

#[derive(Clone, Debug, Default)]
pub struct LinkOptions {
    /// `_start` if absent.
    pub entry: Option<String>,
    /// Symbols to link in and keep although nothing uses them.
    pub keep: Vec<String>,
    /// `--defsym`. Each replaces any other definition of its name, an earlier one here included.
    pub definitions: Vec<SymbolDefinition>,
    /// `--wrap`: see `target_of`.
    pub wrapped: Vec<String>,
    /// `--allow-multiple-definition`: of two strong definitions, the first is used.
    pub allow_duplicates: bool,
    pub keep_unused_sections: bool,
    /// Leaves out debugging information.
    pub strip: bool,
    /// Leaves out the symbols too, but for those in `keep` and those that the simulator reads.
    pub strip_symbols: bool,
    pub map: bool,
    /// `--cref`
    pub cross_references: bool,
    /// `--print-memory-usage`
    pub memory_usage: bool,
    /// `--print-gc-sections`
    pub list_removed: bool,
}

/// `name = base + addend`, where the addend counts parcels if the base is code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SymbolDefinition {
    pub name: String,
    pub base: Option<String>,
    pub addend: u32,
}

impl LinkOptions {
    pub(super) fn entry(&self) -> &str {
        self.entry.as_deref().unwrap_or("_start")
    }

    pub fn wraps(&self, name: &str) -> bool {
        self.wrapped.iter().any(|wrapped| wrapped == name)
    }

    /// What a name means in an object that does not define it. If `f` is wrapped, `f` means `__wrap_f`, and
    /// `__real_f` means `f`.
    pub fn target_of<'n>(&self, name: &'n str) -> Cow<'n, str> {
        if self.wraps(name) {
            return format!("__wrap_{name}").into();
        }
        self.real_name(name).unwrap_or(name).into()
    }

    /// `f`, if the name is `__real_f` and `f` is wrapped.
    pub fn real_name<'n>(&self, name: &'n str) -> Option<&'n str> {
        name.strip_prefix("__real_").filter(|real| self.wraps(real))
    }

    /// The last definition of each name, with a base that is none of them.
    pub fn resolved_definitions(&self) -> zsim_diag::Result<Vec<SymbolDefinition>> {
        let last_of = |name: &str| self.definitions.iter().rfind(|definition| definition.name == name);
        let mut resolved: Vec<SymbolDefinition> = Vec::new();
        for SymbolDefinition { name, .. } in &self.definitions {
            if resolved.iter().any(|earlier| earlier.name == *name) {
                continue;
            }
            let (mut base, mut addend, mut steps) = (Some(name.clone()), 0_u32, 0);
            while let Some(definition) = base.as_deref().and_then(last_of) {
                steps += 1;
                zsim_diag::ensure!(steps <= self.definitions.len(), "--defsym defines '{name}' in terms of itself");
                base = definition.base.as_deref().map(|base| self.target_of(base).into_owned());
                addend = addend.wrapping_add(definition.addend);
            }
            resolved.push(SymbolDefinition { name: name.clone(), base, addend });
        }
        Ok(resolved)
    }
}
