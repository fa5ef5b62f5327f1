//! `programs/cluster/sweep.sh`, with a stand-in for `sbatch`.

use std::os::unix::fs::MetadataExt;

use super::{EMPTY_MAIN, shell};
use crate::support::{Outcome, Sandbox, repository};

/// It runs each task at once, with none of the environment, as under `SBATCH_EXPORT=NONE`. The file `failing` lists
/// the tasks that never start.
const SBATCH: &str = r#"#!/bin/sh
echo submitted >> submissions
tasks=merge
while [ "${1#--}" != "$1" ]; do
    case $1 in
    --parsable) shift ;;
    --array) tasks=$(seq "${2#1-}"); shift 2 ;;
    *) shift 2 ;;
    esac
done
for task in $tasks; do
    grep -qx $task failing || env -i ZSIM_CACHE="$ZSIM_CACHE" SLURM_ARRAY_TASK_ID=$task /bin/sh "$@" >&2
done
echo 7
"#;

const SWEEP: &str = "explore a.c --no-check --vary latency.load=1..3";

fn cluster() -> Sandbox {
    let sandbox = Sandbox::with("a.c", EMPTY_MAIN);
    sandbox
        .write("bin/sbatch", SBATCH)
        .write("sweep.sh", std::fs::read(repository("programs/cluster/sweep.sh")).unwrap());
    sandbox
}

fn submit(sandbox: &Sandbox, command: &str, failing: &str) -> Outcome {
    sandbox.write("failing", failing).write("submissions", "");
    let outcome = shell(sandbox, &format!("chmod +x bin/sbatch; PATH=bin:$PATH sh sweep.sh 2 'the results' {command}"));
    assert_eq!(sandbox.read("submissions").lines().count(), 2, "one array and one merge: {outcome:?}");
    outcome.succeeds()
}

fn result(sandbox: &Sandbox, name: &str) -> Option<String> {
    std::fs::read_to_string(sandbox.path("the results").join(name)).ok()
}

#[test]
fn a_rerun_finishes_what_failed_and_keeps_the_rest() {
    let sandbox = cluster();
    submit(&sandbox, SWEEP, "2").stderr_has("unfinished: 2");
    assert_eq!(result(&sandbox, "all.csv"), None);

    let inode = || sandbox.path("the results/shard-1-of-2.jsonl").metadata().unwrap().ino();
    let finished = inode();
    submit(&sandbox, SWEEP, "").stderr_has("shard 1/2 is already finished");
    assert_eq!(inode(), finished);
    assert_eq!(result(&sandbox, "all.jsonl"), Some(sandbox.zsim(&format!("{SWEEP} --jsonl -")).succeeds().stdout));
}

#[test]
fn an_earlier_runs_results_never_stand_in() {
    let sandbox = cluster();
    submit(&sandbox, SWEEP, "");
    let earlier = result(&sandbox, "all.csv").unwrap();

    sandbox.write("a.c", "volatile int x; int main(void) { return x; }");
    submit(&sandbox, SWEEP, "1\n2").stderr_has("unfinished: 1 2");
    assert_eq!((result(&sandbox, "all.csv"), result(&sandbox, "previous.csv")), (None, Some(earlier.clone())));
    submit(&sandbox, SWEEP, "");
    assert_ne!(result(&sandbox, "all.csv").unwrap(), earlier);
}

#[test]
fn a_fuzz_campaign_is_sharded_too() {
    let sandbox = cluster();
    submit(&sandbox, "fuzz --machine z32 --kind ir --cases 2", "2");
    submit(&sandbox, "fuzz --machine z32 --kind ir --cases 2", "1").stderr_has("2 passed");
    submit(&sandbox, "fuzz --machine z32 --kind ir --cases 2 --seed 1", "1").stderr_has("unfinished: 1");
    assert_eq!(result(&sandbox, "all.json"), None);
}
