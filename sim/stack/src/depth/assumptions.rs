//! What the user knows and the code does not say.

use std::str::FromStr;

use zsim_asm::{Executable, parcel_at};
use zsim_diag::{Context, Report, Result, bail};

#[derive(Clone, Debug, Default)]
pub struct Assumptions {
    /// How many calls of a function can be in progress at once.
    pub recursion: Vec<Setting<u32>>,
    /// The most bytes that one call of a function allocates at run time.
    pub allocations: Vec<Setting<u32>>,
    /// All that a function calls through pointers, with commas between the names.
    pub calls: Vec<Setting<String>>,
    /// The functions that run on stacks of their own.
    pub tasks: Vec<String>,
    /// The length of each of the program's arguments, its name included. The start-up code keeps them on the stack.
    pub argument_lengths: Vec<usize>,
}

/// `FUNCTION=VALUE`
#[derive(Clone, Debug)]
pub struct Setting<T> {
    pub function: String,
    pub value: T,
}

impl<T: FromStr> FromStr for Setting<T> {
    type Err = Report;

    fn from_str(text: &str) -> Result<Setting<T>> {
        let (function, value) = text.split_once('=').context("expected a function's name, '=' and a value")?;
        let Ok(value) = value.trim().parse() else { bail!("'{value}' is not a whole number below 2^32") };
        Ok(Setting { function: function.trim().to_owned(), value })
    }
}

/// The entries of the functions of a name, of which there are several if they are static or have been copied.
pub(super) fn functions_named(executable: &Executable, name: &str) -> Result<Vec<u32>> {
    let symbols = || executable.symbols.iter().filter(|symbol| symbol.is_code);
    let named = symbols().filter(|symbol| symbol.name == name || symbol.name.split('.').next() == Some(name));
    let entries: Vec<u32> = named.map(|symbol| parcel_at(symbol.address)).collect();
    if entries.is_empty() {
        match zsim_diag::suggest(name, symbols().map(|symbol| &symbol.name)) {
            Some(similar) => bail!("there is no function '{name}'; did you mean '{similar}'?"),
            None => bail!("there is no function '{name}'; if it was inlined, name the function that holds it now"),
        }
    }
    Ok(entries)
}
