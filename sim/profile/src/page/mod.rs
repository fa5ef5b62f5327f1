//! A profile as one HTML page. `page.js` draws it from the data made here.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use zsim_report::Page;
use zsim_sim::Stall;

use crate::{Profile, SourceLine, Sources};

/// The page holds the source lines within this distance of a line that has code.
const NEARBY_LINES: u32 = 8;

impl Profile {
    pub fn to_html(&self, sources: &Sources) -> String {
        let functions = self.functions.iter().map(|it| {
            json!({
                "name": it.name, "place": self.describe(it.place),
                "own": it.own.parts(), "inclusive": it.inclusive.parts(),
                "calls": it.calls, "least": it.least, "mean": it.mean, "most": it.most,
            })
        });
        // The long lists are of arrays, which keeps the page small.
        let code = self.code.iter().map(|it| {
            let (file, line) = it.place.map(|place| (place.file, place.line)).unzip();
            let cost = (it.cost.cycles() > 0).then(|| it.cost.parts());
            json!([it.address, it.text, it.function, file, line, cost, it.misses.map(|it| [it.code, it.data])])
        });
        let calls = self.calls.iter().map(|it| json!([it.instruction, it.callee, it.count, it.inclusive.cycles()]));
        let data = json!({
            "program": self.program, "machine": self.machine, "finished": self.finished,
            "stalls": Stall::ALL.map(Stall::name), "total": self.total.parts(),
            "operations": self.total.0.operations, "misses": self.misses, "interrupts": self.interrupts,
            "tasks": self.tasks,
            "peakStack": self.peak_stack, "peakHeap": self.peak_heap,
            "files": self.shown_sources(sources), "nearbyLines": NEARBY_LINES,
            "functions": Value::from_iter(functions),
            "inlined": Value::from_iter(self.inlined.iter().map(|it| json!({"name": it.name, "own": it.cost.parts()}))),
            "code": Value::from_iter(code),
            "calls": Value::from_iter(calls),
            "tree": Value::from_iter(self.tree.iter().map(|it| json!([it.parent, it.function, it.cycles]))),
        });
        Page { style: include_str!("page.css"), script: include_str!("page.js") }.render(&data)
    }

    fn shown_sources(&self, sources: &Sources) -> Value {
        let mut shown = vec![BTreeMap::new(); self.files.len()];
        for SourceLine { file, line } in self.code.iter().filter_map(|it| it.place).collect::<BTreeSet<_>>() {
            let nearby = line.saturating_sub(NEARBY_LINES)..=line.saturating_add(NEARBY_LINES);
            shown[file].extend(nearby.filter_map(|line| Some((line, sources.line(SourceLine { file, line })?))));
        }
        self.files.iter().zip(shown).map(|(file, lines)| json!({"path": file.path, "lines": lines})).collect()
    }
}
