//! Which units are optimised as one program, and what the rest can still see of them.
//!
//! An object built with `-flto` holds finished code, and its unoptimised IR in a section. At a link the IR
//! takes the code's place.

use rustc_hash::FxHashSet;
use zsim_asm::{Object, SectionKind, Statement};
use zsim_ir::Module;

use crate::{Level, Options};

const IR_SECTION: &str = ".zsim.ir";

/// Assembly may name the unit's static symbols and define labels of its own, which merging would confuse.
pub(crate) fn can_merge(module: &Module) -> bool {
    module.assembly.is_empty()
}

/// How a unit was to be compiled, which the link takes over.
#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub level: Level,
    pub debug: bool,
    pub builtins: bool,
}

impl Settings {
    pub fn of(options: &Options) -> Settings {
        Settings { level: options.level, debug: options.debug, builtins: options.language.builtins }
    }
}

/// The statements that put a unit's IR in its object, if `-flto` asks for that.
pub(crate) fn carried_ir(module: &Module, options: &Options) -> Vec<Statement> {
    if !options.link_time_optimisation || options.level == Level::O0 || !can_merge(module) {
        return Vec::new();
    }
    let Settings { level, debug, builtins } = Settings::of(options);
    let text = format!("{} {level:?} {debug} {builtins}\n{}", env!("CARGO_PKG_VERSION"), zsim_ir::text::print(module));
    vec![Statement::Section(IR_SECTION.into(), SectionKind::Unloaded), Statement::Bytes(text.into())]
}

/// The IR in an object. That of another release is passed over, since the code beside it still links.
pub(crate) fn ir_in(object: &Object) -> Option<(Settings, &[u8])> {
    let (heading, text) = str::from_utf8(object.section(IR_SECTION)?).ok()?.split_once('\n')?;
    let [env!("CARGO_PKG_VERSION"), level, debug, builtins] = heading.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let mut options = Options::default();
    options.set_level(level.strip_prefix('O')?).ok()?;
    Some((
        Settings { level: options.level, debug: debug.parse().ok()?, builtins: builtins.parse().ok()? },
        text.as_bytes(),
    ))
}

/// Keeps the definitions that the library or anything in `outside` could refer to from being made private.
pub(crate) fn keep_visible(module: &mut Module, outside: &FxHashSet<String>) {
    for symbol in module.symbols.keys() {
        let name = &*module.symbols[symbol].name;
        // The library's hooks, such as `__z_start`, have reserved names.
        let is_visible =
            outside.contains(name) || name.starts_with("__") || zsim_runtime::member_defining(name).is_some();
        let is_public =
            !matches!(module.symbols[symbol].linkage, zsim_ir::Linkage::Internal | zsim_ir::Linkage::InlineOnly);
        if is_visible && is_public && module.is_defined(symbol) {
            module.symbols[symbol].used = true;
        }
    }
}
