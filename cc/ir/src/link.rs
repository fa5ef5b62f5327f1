//! Joins modules into one, by the rules of an ELF linker.
//!
//! A name's strongest definition wins: external, then common, then weak, then inline-only. Two external ones are
//! an error. Internal symbols never meet, and are renamed if their names are taken.

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::{FxHashMap, FxHashSet};
use zsim_diag::{Diagnostic, Report, SourceMap, Span};

use crate::debug::*;
use crate::*;

/// Links modules that all belong to the program.
pub fn link(model: DataModel, modules: impl IntoIterator<Item = Module>) -> Result<Module, Report> {
    let mut linker = Linker::new(model);
    modules.into_iter().try_for_each(|module| linker.add(module))?;
    Ok(linker.finish())
}

pub struct Linker {
    output: Module,
    files: FxHashMap<Box<str>, SourceFile>,
    /// The main source file of the module that defined each symbol, for messages.
    origins: FxHashMap<Symbol, Option<SourceFile>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Declared,
    InlineOnly,
    Library,
    Weak,
    Common,
    External,
}

fn strength(module: &Module, symbol: Symbol) -> Strength {
    match module.symbols[symbol].linkage {
        _ if !module.is_defined(symbol) => Strength::Declared,
        Linkage::InlineOnly => Strength::InlineOnly,
        Linkage::Weak => Strength::Weak,
        Linkage::Common => Strength::Common,
        Linkage::External | Linkage::Internal => Strength::External,
    }
}

impl Linker {
    pub fn new(model: DataModel) -> Linker {
        Linker { output: Module::new(model), files: FxHashMap::default(), origins: FxHashMap::default() }
    }

    /// Adds a part of the program.
    pub fn add(&mut self, module: Module) -> Result<(), Report> {
        self.merge(module, false)
    }

    /// Adds a library member, whose definitions yield to those that are there already.
    pub fn add_library(&mut self, module: Module) -> Result<(), Report> {
        self.merge(module, true)
    }

    /// What has been linked so far.
    pub fn module(&self) -> &Module {
        &self.output
    }

    /// The names that a library should define, in the order of their first mention. Weak references ask for nothing.
    pub fn undefined(&self) -> impl Iterator<Item = &str> {
        let is_wanted = |&(symbol, info): &(Symbol, &SymbolInfo)| {
            strength(&self.output, symbol) < Strength::Library
                && !matches!(info.linkage, Linkage::Weak | Linkage::Internal)
        };
        self.output.symbols.iter().filter(is_wanted).map(|(_, info)| &*info.name)
    }

    pub fn finish(self) -> Module {
        self.output
    }

    fn merge(&mut self, mut input: Module, is_library: bool) -> Result<(), Report> {
        if input.model != self.output.model {
            return Err(Report::error("cannot link IR for machines with different word or pointer widths"));
        }
        detach_shared_definitions(&mut input, is_library);
        let renumbering = self.renumbering(&input);
        let origin = renumbering.files.values().next().copied();
        for symbol in input.symbols.keys() {
            let target = renumbering.symbols[symbol];
            if !self.resolve(&input, symbol, target, is_library, origin)? {
                continue;
            }
            self.origins.insert(target, origin);
            self.output.symbols[target].alias_of = input.symbols[symbol].alias_of.map(|of| renumbering.symbols[of]);
            self.output.functions[target] = input.functions[symbol].take().map(|body| renumbering.function(body));
            self.output.data[target] = input.data[symbol].take().map(|data| renumbering.data(data));
        }
        let entry = |(priority, symbol)| (priority, renumbering.symbols[symbol]);
        self.output.constructors.extend(input.constructors.into_iter().map(entry));
        self.output.destructors.extend(input.destructors.into_iter().map(entry));
        self.output.assembly.extend(input.assembly);
        renumbering.append_debug(input.debug, &mut self.output.debug);
        Ok(())
    }

    fn renumbering(&mut self, input: &Module) -> Renumbering {
        let output = &mut self.output;
        let symbols = input.symbols.values().map(|info| {
            if info.linkage == Linkage::Internal {
                return output.declare_internal(&info.name, info.kind);
            }
            match output.find(&info.name) {
                Some(taken) if output.symbols[taken].linkage == Linkage::Internal => output.give_up_name(taken),
                Some(known) => return known,
                None => {}
            }
            let symbol = output.declare(&info.name, info.kind);
            output.symbols[symbol] = SymbolInfo { alias_of: None, ..info.clone() };
            symbol
        });
        let symbols = symbols.collect();
        let debug = &mut output.debug;
        let files = input.debug.files.values();
        Renumbering {
            symbols,
            files: files
                .map(|path| *self.files.entry(path.clone()).or_insert_with(|| debug.files.push(path.clone())))
                .collect(),
            scopes: debug.scopes.len(),
            variables: debug.variables.len(),
            types: debug.types.len(),
            sites: debug.sites.len(),
        }
    }

    /// Merges what the input says of a symbol, and tells whether its definition is the one to keep.
    fn resolve(
        &mut self,
        input: &Module,
        symbol: Symbol,
        target: Symbol,
        is_library: bool,
        origin: Option<SourceFile>,
    ) -> Result<bool, Report> {
        let (info, old) = (&input.symbols[symbol], strength(&self.output, target));
        let new = strength(input, symbol).min(if is_library { Strength::Library } else { Strength::External });
        if info.address_type() != self.output.symbols[target].address_type() {
            return Err(Report::error(format!("`{}` is declared in two different data spaces", info.name)));
        }
        if old == Strength::External && new == Strength::External {
            return Err(self.duplicate(input, symbol, target, origin));
        }
        if let (Strength::Common, Strength::Common, Some(kept), Some(other)) =
            (old, new, &mut self.output.data[target], &input.data[symbol])
        {
            (kept.size, kept.align) = (kept.size.max(other.size), kept.align.max(other.align));
        }
        let known = &mut self.output.symbols[target];
        let earlier = known.clone();
        if new > old {
            *known = SymbolInfo { name: known.name.clone(), ..info.clone() };
        } else if old == Strength::Declared && info.linkage == Linkage::External {
            known.linkage = Linkage::External;
        }
        // These hold if any declaration says so.
        known.used = earlier.used || info.used;
        known.opaque = earlier.opaque || info.opaque;
        known.effects.returns_twice = earlier.effects.returns_twice || info.effects.returns_twice;
        Ok(new > old)
    }

    fn duplicate(&self, input: &Module, symbol: Symbol, target: Symbol, origin: Option<SourceFile>) -> Report {
        let files = &self.output.debug.files;
        let known_place = |module: &Module, symbol: Symbol| {
            let body = module.symbols[symbol].alias_of.unwrap_or(symbol);
            let loc = module.functions[body].as_ref()?.loc;
            loc.is_known().then(|| (module.debug.files[loc.file].clone(), loc))
        };
        let name = &input.symbols[symbol].name;
        let mut message = match zsim_isa::line_of_vector_symbol(name) {
            Some(line) => format!("interrupt line {line} has a second handler"),
            None => format!("multiple definition of `{name}`"),
        };
        let second = known_place(input, symbol);
        if let (None, Some(file)) = (&second, origin) {
            message += &format!(" in {}", files[file]);
        }
        let mut error = Diagnostic::error(Span::NONE, message);
        if let Some((path, loc)) = second {
            error = error.at(&path, loc.line, loc.column.into());
        }
        match (known_place(&self.output, target), self.origins[&target]) {
            (Some((path, loc)), _) => error = error.help(format!("first defined at {path}:{}", loc.line)),
            (None, Some(file)) => error = error.help(format!("first defined in {}", files[file])),
            (None, None) => {}
        }
        Report::new(&SourceMap::new(), error)
    }
}

/// An alias, or a table of labels, means one particular body even if another takes that body's name. So such a
/// body, if it can be replaced, moves to an internal symbol and leaves an alias behind.
fn detach_shared_definitions(module: &mut Module, is_library: bool) {
    let aliased: FxHashSet<Symbol> = module.symbols.values().filter_map(|info| info.alias_of).collect();
    let mut moved = FxHashMap::default();
    for symbol in module.symbols.keys() {
        let info = module.symbols[symbol].clone();
        let replaceable = info.linkage == Linkage::Weak || (is_library && info.linkage == Linkage::External);
        let has_labels = module.functions[symbol].as_ref().is_some_and(|body| !body.labels.is_empty());
        if replaceable && info.alias_of.is_none() && (has_labels || aliased.contains(&symbol)) {
            let home = module.declare_internal(&info.name, info.kind);
            let name = module.symbols[home].name.clone();
            module.symbols[home] = SymbolInfo { name, linkage: Linkage::Internal, used: false, ..info };
            module.functions[home] = module.functions[symbol].take();
            module.data[home] = module.data[symbol].take();
            module.symbols[symbol].alias_of = Some(symbol);
            moved.insert(symbol, home);
        }
    }
    let relocations = module.data.values_mut().flatten().flat_map(|data| &mut data.relocations);
    let addresses = relocations.flat_map(|relocation| [&mut relocation.target].into_iter().chain(&mut relocation.base));
    let labelled =
        addresses.filter_map(|address| if let Address::Label(owner, _) = address { Some(owner) } else { None });
    for symbol in labelled.chain(module.symbols.values_mut().filter_map(|info| info.alias_of.as_mut())) {
        *symbol = moved.get(symbol).copied().unwrap_or(*symbol);
    }
}

/// Where one input's indices go in the output. Most debug tables are appended, so an offset does for them.
struct Renumbering {
    symbols: PrimaryMap<Symbol, Symbol>,
    files: PrimaryMap<SourceFile, SourceFile>,
    scopes: usize,
    variables: usize,
    types: usize,
    sites: usize,
}

fn shift<E: EntityRef>(entity: &mut E, offset: usize) {
    *entity = E::new(entity.index() + offset);
}

impl Renumbering {
    fn loc(&self, loc: &mut Loc) {
        if loc.is_known() {
            loc.file = self.files[loc.file];
        }
        if loc.scope != NO_SCOPE {
            shift(&mut loc.scope, self.scopes);
        }
        if loc.site != NOT_INLINED {
            shift(&mut loc.site, self.sites);
        }
    }

    fn function(&self, mut function: Box<Function>) -> Box<Function> {
        function.renumber_symbols(|symbol| self.symbols[symbol]);
        self.loc(&mut function.loc);
        function.scope.iter_mut().for_each(|scope| shift(scope, self.scopes));
        function.blocks.values_mut().for_each(|block| self.loc(&mut block.loc));
        function.slots.values_mut().flat_map(|slot| &mut slot.variable).for_each(|it| shift(it, self.variables));
        for variable in function.marks.iter_mut().flat_map(|marks| marks.arrays.values_mut()) {
            shift(variable, self.variables);
        }
        for inst in function.values.values_mut() {
            self.loc(&mut inst.loc);
            if let Kind::Bind(note) = &mut inst.kind
                && let SourceNote::Assign { variable, .. } | SourceNote::Resides { variable, .. } = &mut **note
            {
                shift(variable, self.variables);
            }
        }
        function
    }

    fn data(&self, mut data: Box<Data>) -> Box<Data> {
        for relocation in &mut data.relocations {
            for address in [&mut relocation.target].into_iter().chain(&mut relocation.base) {
                let (Address::Symbol(symbol) | Address::Label(symbol, _)) = address;
                *symbol = self.symbols[*symbol];
            }
        }
        data
    }

    fn append_debug(&self, input: DebugInfo, output: &mut DebugInfo) {
        for (_, mut scope) in input.scopes {
            match &mut scope {
                ScopeInfo::Block { parent } => shift(parent, self.scopes),
                ScopeInfo::Function { loc, ty, .. } => {
                    self.loc(loc);
                    ty.iter_mut().for_each(|ty| shift(ty, self.types));
                }
            }
            output.scopes.push(scope);
        }
        for (_, mut variable) in input.variables {
            self.loc(&mut variable.loc);
            shift(&mut variable.ty, self.types);
            if let Storage::Static(symbol) = &mut variable.storage {
                *symbol = self.symbols[*symbol];
            }
            output.variables.push(variable);
        }
        for (_, info) in input.types {
            output.types.push(info.map(|ty| EntityRef::new(ty.index() + self.types)));
        }
        for (_, mut loc) in input.sites {
            self.loc(&mut loc);
            output.sites.push(loc);
        }
    }
}
