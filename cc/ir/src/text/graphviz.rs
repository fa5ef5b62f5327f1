//! Draws a function's control flow for Graphviz.

use std::fmt::Write;

use super::print_function::FunctionPrinter;
use super::print_module::{Printer, collect};
use super::spelling::write_constant;
use crate::{Function, Symbol, Terminator};

/// A Graphviz string whose lines are set to the left.
pub fn label(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\l"))
}

impl Printer<'_> {
    /// A `digraph` with a node for each block, holding its instructions.
    pub fn graphviz(self, symbol: Symbol, function: &Function) -> String {
        let printer = FunctionPrinter::new(self, function);
        collect(|out| {
            let name = label(&collect(|out| self.write_symbol(out, symbol)));
            writeln!(out, "digraph {name} {{\n    label={name}\n    node [shape=box, fontname=monospace]")?;
            for &block in printer.blocks.iter().filter(|&&block| printer.is_reachable(block)) {
                writeln!(out, "    {block} [label={}]", label(&collect(|out| printer.write_block(out, block))))?;
                let terminator = &function.blocks[block].terminator;
                for (position, target) in terminator.successors().iter().enumerate() {
                    let condition = match (terminator, position) {
                        (Terminator::Branch { .. }, _) => (position == 0).to_string(),
                        (Terminator::Switch { .. }, 0) => "default".to_owned(),
                        (Terminator::Switch { value, cases, .. }, _) => {
                            collect(|out| write_constant(out, function.ty(*value), cases[position - 1]))
                        }
                        _ => String::new(),
                    };
                    writeln!(out, "    {block} -> {target} [label={}]", label(&condition))?;
                }
            }
            out.write_str("}\n")
        })
    }
}
