//! How tools watch and steer the pass managers.

use crate::text::Printer;
use crate::{Function, Module, Symbol, verify};

/// Every pass manager asks before each optional pass, and reports after each pass.
///
/// A pass over the whole module gives `WHOLE_MODULE` as the function's name.
pub trait Observer: Sync {
    /// Whether this optional pass may run on this function. It is asked once for each run of the pass.
    fn enabled(&self, _pass: &str, _function: &str) -> bool {
        true
    }

    /// The pass has run. `text` prints the code as it now stands.
    fn after(&self, _pass: &str, _function: &str, _text: &dyn Fn() -> String) {}

    /// The IR passes have all run on this module, and the back end gets it next.
    fn prepared(&self, _module: &Module) {}

    /// Whether to run the verifier, or the back end's checker, after each pass. A failure is a panic
    /// whose message names the pass and the function.
    fn verify(&self) -> bool {
        false
    }

    /// Whether functions must be handled one at a time, on the calling thread and in a fixed order.
    fn sequential(&self) -> bool {
        false
    }
}

/// Tells an observer that a pass has run on a function, which need not be in its module.
pub fn report(observer: &dyn Observer, pass: &str, module: &Module, symbol: Symbol, function: &Function) {
    let name = &module.symbols[symbol].name;
    observer.after(pass, name, &|| Printer::of(module).function(symbol, function));
    if observer.verify()
        && let Err(error) = verify::function(module.model, &module.symbols, symbol, function)
    {
        panic!("after `{pass}` on `{name}`: {error}");
    }
}

pub const WHOLE_MODULE: &str = "";

/// Runs every pass and sees nothing.
pub struct Unobserved;

impl Observer for Unobserved {}

/// Runs every pass and verifies after each, as tests do.
pub struct Verifying;

impl Observer for Verifying {
    fn verify(&self) -> bool {
        true
    }
}
