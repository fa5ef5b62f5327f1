//! `zsim explore`. Expected cycles come from `zsim run` on the pipeline engine, and from `zsim profile`.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Sandbox, ZSIM};

const SUM: &str = "
volatile int data[16];
static int total(int n) { int sum = 0; for (int i = 0; i < n; i++) sum += data[i & 15] * i; return sum; }
int main(int argc, char **argv) { return total(100 * argc); }
";

fn rows(sandbox: &Sandbox, file: &str) -> Vec<Value> {
    sandbox.read(file).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn sweep(sandbox: &Sandbox, arguments: &str) -> Vec<Value> {
    sandbox.zsim(&format!("explore --jsonl rows.jsonl {arguments}")).succeeds();
    rows(sandbox, "rows.jsonl")
}

fn column(rows: &[Value], key: &str) -> Value {
    rows.iter().map(|row| row[key].clone()).collect()
}

fn journals(sandbox: &Sandbox) -> Vec<std::path::PathBuf> {
    let paths = std::fs::read_dir(sandbox.path("")).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "journal")).collect()
}

#[test]
fn each_row_is_what_a_run_on_its_machine_gives() {
    let sandbox = Sandbox::with("sum.c", SUM);
    let rows = sweep(&sandbox, "sum.c --vary banks.count:banks.registers=1:32,2:16 --vary latency.load=2..3 -- x");
    let points = [(1, 32, 2), (1, 32, 3), (2, 16, 2), (2, 16, 3)];
    assert_eq!(rows.len(), points.len());
    for (row, (banks, registers, load)) in rows.iter().zip(points) {
        assert_eq!(row["settings"], json!({"banks.count": banks, "banks.registers": registers, "latency.load": load}));
        let settings = format!("--set banks.count={banks} --set banks.registers={registers} --set latency.load={load}");
        sandbox.zsim(&format!("run sum.c {settings} --engine pipeline --stats-json run.json -- x")).succeeds();
        let run: Value = serde_json::from_str(&sandbox.read("run.json")).unwrap();
        assert_eq!((&row["cycles"], &row["stalls"]), (&run["cycles"], &run["stalls"]));
        // General, index, modify, predicate and vector registers, `lr` and the carry.
        assert_eq!(row["register_bits"], 32 * 32 + 8 * 32 + 8 * 32 + 4 + 16 * 128 + 32 + 1);
    }
    assert!(journals(&sandbox).is_empty());
}

#[test]
fn machine_files_and_instructions_can_be_varied() {
    let sandbox = Sandbox::with("sum.c", SUM);
    sandbox.write("slow.toml", "extends = \"z32\"\n[penalty]\ntaken_branch = 9\n");
    let rows = sweep(&sandbox, "sum.c --vary machine=z32,slow.toml --vary has.mul+mac=yes,no");
    let cycles: Vec<u64> = rows.iter().map(|row| row["cycles"].as_u64().unwrap()).collect();
    assert!(cycles[0] < cycles[1] && cycles[0] < cycles[2] && cycles[2] < cycles[3], "{cycles:?}");
    sandbox.zsim("explore sum.c --vary has.mull=yes,no").exits(1).stderr_has("did you mean 'mul'");
    sandbox.zsim("explore sum.c --vary banks.cont=1,2").exits(1).stderr_has("did you mean 'count'");
    sandbox.zsim("explore sum.c --vary machine=z32,slow.toml --csv slow.toml").exits(1).stderr_has("also an input");
    sandbox.zsim("explore sum.c --csv /dev/full").exits(1).stderr_has("the rows are kept");
    sandbox.zsim("explore sum.c --csv a.csv").succeeds().stderr_has("1 of 1 rows already finished");
    sandbox.zsim("explore summ.c").exits(1).stderr_has("summ.c");
}

#[test]
fn a_point_that_goes_wrong_is_a_row_with_its_reason() {
    let sandbox = Sandbox::with("sum.c", SUM);
    sandbox.write("endless.c", "int main(void) { for (;;); }").write("exits.c", "int main(void) { return 3; }");
    sandbox.write("broken.c", "int main(void) { return x; }");
    sandbox.write("overflow.c", "volatile int big = __INT_MAX__; int main(void) { big = big + 1; }");
    let programs = "sum.c endless.c exits.c broken.c overflow.c";
    let rows = sweep(&sandbox, &format!("{programs} --vary banks.count=4,9 --max-cycles 100000"));
    assert_eq!(column(&rows[..6], "status"), json!(["ok", "limit", "failed", "failed", "failed", "illegal"]));
    for (row, part) in rows[1..].iter().zip(["100000 cycles", "status 3", "broken.c:1:", "overflow", "from 1 to 8"]) {
        assert!(row["reason"].as_str().unwrap().contains(part) && row["cycles"].is_null(), "{row}");
    }
    sandbox.zsim("explore exits.c").exits(1);
    sandbox.zsim("explore exits.c --exit-status 3").succeeds();
}

#[test]
fn one_function_is_measured_even_if_it_would_be_inlined() {
    let sandbox = Sandbox::with("sum.c", SUM);
    sandbox.write("apart.c", SUM.replace("static int", "__attribute__((noinline)) static int"));
    sandbox.zsim("profile apart.c --json p.json").succeeds();
    let profile: Value = serde_json::from_str(&sandbox.read("p.json")).unwrap();
    let total = profile["functions"].as_array().unwrap().iter().find(|function| function["name"] == "total").unwrap();
    assert_eq!(sweep(&sandbox, "sum.c --function total")[0]["cycles"], total["inclusive"]["cycles"]);
    sandbox.zsim("explore sum.c --function nothing").exits(1).stdout_has("never called");
}

#[test]
fn a_program_can_have_several_files_and_input() {
    let sandbox = Sandbox::with("main.c", "int next(void); int main(void) { return next() - 'a'; }");
    sandbox.write("next.c", "#include <stdio.h>\nint next(void) { return getchar(); }").write("in.txt", "a");
    assert_eq!(column(&sweep(&sandbox, "main.c,next.c --input in.txt"), "status"), json!(["ok"]));
}

#[test]
fn merged_shards_give_the_same_rows_and_a_missing_one_is_noticed() {
    let sandbox = Sandbox::with("sum.c", SUM);
    sandbox.write("empty.c", "int main(void) {}");
    let command = "explore sum.c empty.c --vary latency.load=0..3";
    let whole = sandbox.zsim(&format!("{command} --jsonl whole.jsonl --csv whole.csv")).succeeds();
    (1..=3).for_each(|k| drop(sandbox.zsim(&format!("{command} --shard {k}/3 --jsonl {k}.jsonl")).succeeds()));
    sandbox.zsim("explore --merge 3.jsonl 1.jsonl 2.jsonl --jsonl merged.jsonl --csv merged.csv").prints(&whole.stdout);
    assert_eq!(sandbox.read("merged.jsonl"), sandbox.read("whole.jsonl"));
    assert_eq!(sandbox.read("merged.csv"), sandbox.read("whole.csv"));

    sandbox.zsim("explore --merge 1.jsonl 3.jsonl").exits(1).stderr_has("shards are missing: 2/3\n");
    sandbox.zsim("explore --merge 1.jsonl 2.jsonl 3.jsonl 1.jsonl").exits(1).stderr_has("repeats");
    sandbox.zsim("explore --merge sum.c").exits(1).stderr_has("sum.c:2 is not a row");
    sandbox.write("empty.c", "int main(void) { return 0 * 1; }");
    sandbox.zsim(&format!("{command} --shard 2/3 --jsonl 2.jsonl")).succeeds();
    sandbox.zsim("explore --merge 1.jsonl 2.jsonl 3.jsonl").exits(1).stderr_has("other sources");
}

#[test]
fn a_killed_sweep_resumes_unless_a_header_has_changed() {
    let sandbox = Sandbox::with("spin.c", "#include \"spin.h\"\nint main(void) { while (SPINS); }");
    let command = "explore spin.c -j1 --no-check --vary machine=z32,z16 --max-cycles 1000000000000000 --jsonl r.jsonl";
    // Only the second machine spins, until the sweep is killed.
    let kill_on_the_second_machine = || {
        sandbox.write("spin.h", "#if __Z_WORD_BITS == 16\n#include \"z16.h\"\n#else\n#define SPINS 0\n#endif\n");
        sandbox.write("z16.h", "#define SPINS 1\n");
        let mut child = sandbox.command(ZSIM).args(command.split(' ')).stdout(Stdio::null()).spawn().unwrap();
        let has_row = || journals(&sandbox).iter().any(|path| std::fs::read(path).unwrap().ends_with(b"]"));
        while !has_row() {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::sleep(Duration::from_millis(20));
        }
        child.kill().unwrap();
        child.wait().unwrap();
    };
    kill_on_the_second_machine();
    let journal = &journals(&sandbox)[0];
    std::fs::write(journal, std::fs::read_to_string(journal).unwrap() + "\n[\"cut sh").unwrap();
    sandbox.write("z16.h", "#define SPINS 0\n");
    sandbox.zsim(command).succeeds().stderr_has("1 of 2 rows already finished");
    assert_eq!(column(&rows(&sandbox, "r.jsonl"), "status"), json!(["ok", "ok"]));

    kill_on_the_second_machine();
    sandbox.write("spin.h", "#define SPINS (1 - 1)\n");
    assert_eq!(sandbox.zsim(command).succeeds().stderr, "");
}

#[test]
fn names_stay_text_in_the_spreadsheet_and_the_page() {
    let sandbox = Sandbox::with("=1+1<img>.c", SUM);
    sandbox.zsim("explore =1+1<img>.c --csv out.csv --html out.html").succeeds();
    assert!(sandbox.read("out.csv").contains("\r\n'=1+1<img>.c,ok,"));
    assert!(sandbox.read("out.html").contains(r"\u003cimg>") && !sandbox.read("out.html").contains("<img"));
}
