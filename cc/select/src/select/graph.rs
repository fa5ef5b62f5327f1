//! The selection graph of each block, in Graphviz's language.
//!
//! A node is a legal operation, with an arrow from each operand. A solid one shows the form that computes it, and a
//! dashed one is part of its user's instruction.

use zsim_ir::text::{Printer, graphviz_label};
use zsim_ir::{Kind, Value};

use super::Plan;
use crate::Job;
use crate::legalise::Legal;

pub fn graph(job: &Job, legal: &Legal) -> String {
    let (plan, function) = (Plan::new(job, legal), &legal.function);
    let printer = Printer::of(job.module).with_actual_numbers();
    let mut lines = vec![
        format!("digraph {} {{", graphviz_label(job.name())),
        "  node [shape=box, fontname=monospace];".to_owned(),
    ];
    for &block in plan.cfg.reverse_postorder() {
        let data = &function.blocks[block];
        let is_shown = |value: Value| plan.facts[value].is_live || plan.choice(value).is_some();
        let arrow = |from: Value, to: &str| {
            let is_local = is_shown(from) && plan.facts[from].block == block && function.as_leaf(from).is_none();
            is_local.then(|| format!("    {from} -> {to};"))
        };
        lines.push(format!("  subgraph cluster_{block} {{\n    label=\"{block}\";"));
        for &value in data.body.iter().filter(|&&value| is_shown(value)) {
            let facts = plan.facts[value];
            let mut label = printer.instruction(function, value);
            let is_covered = !facts.is_live || facts.is_absorbed || plan.aliased(value).is_some();
            if let Some(choice) = plan.choice(value).filter(|_| facts.is_live) {
                label += &format!("\n{}", job.target.machine.form(choice.pattern.form).signature());
            } else if !is_covered && !function.ty(value).is_void() {
                label += &format!("\nin {}", facts.home.prefix());
            }
            lines.push(format!(
                "    {value} [label={}, style={}];",
                graphviz_label(&label),
                if is_covered { "dashed" } else { "solid" }
            ));
            if !matches!(function.kind(value), Kind::Phi(_)) {
                function.kind(value).for_each_operand(|&operand| lines.extend(arrow(operand, &value.to_string())));
            }
        }
        lines.push(format!(
            "    {block} [label={}, style=rounded];",
            graphviz_label(&printer.terminator(function, block))
        ));
        data.terminator.for_each_operand(|&operand| lines.extend(arrow(operand, &block.to_string())));
        lines.push("  }".to_owned());
    }
    lines.join("\n") + "\n}\n"
}
