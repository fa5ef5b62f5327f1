//! Turns the matches into calls of their instructions.

use cranelift_entity::SecondaryMap;
use zsim_ir::{Builder, Function, Kind, Leaf, Op, Value};
use zsim_isa::{File, Form, Place};

use super::{Fuser, Fusion};
use crate::further::is_number;
use crate::matcher::{Binding, Extension, View};
use crate::target::{meanings, register};

impl Fuser<'_> {
    /// The function with the fusions made, and the call that each has become.
    pub(super) fn rewrite(&self, fusions: &[Fusion]) -> (Function, Vec<Value>) {
        let mut starts = SecondaryMap::<Value, Option<usize>>::new();
        for (index, fusion) in fusions.iter().enumerate() {
            let first = fusion.replaced.iter().map(|&(_, value, _)| value).min_by_key(|&value| self.places[value]);
            if let Some(first) = first {
                starts[first] = Some(index);
            }
        }
        let mut calls: Vec<Value> = fusions.iter().map(|fusion| fusion.replaced[0].1).collect();
        let mut function = self.function.clone();
        let mut builder = Builder::new(&mut function, self.target.machine.model);
        for (block, data) in &self.function.blocks {
            builder.block = block;
            builder.function.blocks[block].body.clear();
            for &value in &data.body {
                if let Some(index) = starts[value] {
                    builder.loc = self.function.values[value].loc;
                    calls[index] = self.call(&mut builder, &fusions[index]);
                }
                builder.function.blocks[block].body.push(value);
            }
        }
        function.remove_dead_code();
        (function, calls)
    }

    /// Appends the call, and redefines each replaced value as a result of it.
    fn call(&self, builder: &mut Builder, fusion: &Fusion) -> Value {
        let form = self.target.machine.form(fusion.form);
        let read = (0..form.operands.len()).filter(|&at| form.operands[at].read || register(form, at).is_none());
        let args: Vec<_> = read.map(|at| self.argument(builder, fusion, form, at)).collect();
        let mut results: Vec<_> = self.target.results_of(fusion.form).iter().copied().enumerate().collect();
        results.sort_by_key(|&(_, (place, _))| if let Place::Operand(at) = place { at } else { u8::MAX });
        let types: Vec<_> = results.iter().map(|&(_, (_, root))| self.target.graph.ty(root)).collect();
        let values = builder.call(self.target.callee(fusion.form), &args, &types);
        let call = match *builder.function.kind(values[0]) {
            Kind::Result(call, _) => call,
            _ => values[0],
        };
        for (&(result, _), computed) in results.iter().zip(values) {
            let Some(&(_, value, view)) = fusion.replaced.iter().find(|replaced| replaced.0 == result) else {
                continue;
            };
            let conversion = match view {
                _ if builder.function.ty(computed) == self.function.ty(value) => Op::Bitcast,
                View::Low(bits) if bits == self.function.ty(value).lane_bits() => Op::Trunc,
                View::Low(_) | View::Signed => Op::SExt,
                View::Unsigned => Op::ZExt,
            };
            builder.function.values[value].kind = Kind::op(conversion, &[computed]);
        }
        call
    }

    fn argument(&self, builder: &mut Builder, fusion: &Fusion, form: &Form, at: usize) -> Value {
        let graph = &self.target.graph;
        let nodes = self.target.results_of(fusion.form).iter().flat_map(|&(_, root)| self.target.nodes(root));
        let node = nodes.into_iter().find(|&node| meanings::position(graph, node) == Some(at));
        let ty = node.map_or(self.target.word(), |node| graph.ty(node));
        match fusion.bindings[at] {
            Binding::Free if register(form, at).is_some() => builder.function.leaf(Leaf::Undefined, ty),
            Binding::Free => builder.int(ty, 0),
            Binding::Number(number) => builder.int(ty, number.into()),
            Binding::Value { value, extension, .. } if ty.is_int() && self.function.ty(value).is_int() => {
                let is_short =
                    is_number(self.function.ty(value)) && self.function.ty(value).lane_bits() < ty.lane_bits();
                let takes_short = register(form, at)
                    .is_some_and(|spec| matches!(spec.file, File::General | File::Further(_)) && !spec.pair);
                if is_short && takes_short && extension == Extension::Any {
                    return value;
                }
                builder.resize(value, ty, extension == Extension::Sign)
            }
            Binding::Value { value, modifiers, .. } => {
                let changes = [(modifiers.absolute, Op::FAbs), (modifiers.negate, Op::FNeg)];
                changes.into_iter().filter(|change| change.0).fold(value, |value, (_, op)| builder.unary(op, value))
            }
        }
    }
}
