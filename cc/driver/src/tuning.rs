//! gcc's flags that turn an optimisation on or off, and the passes of ours that do the same work.

use zsim_ir::Restrictions;

/// Each flag, without `-f` and `no-`, and its passes.
const PASS_FLAGS: &[(&str, &[&str])] = &[
    ("allow-store-data-races", &["promote"]),
    ("auto-inc-dec", &["fuse-steps"]),
    ("code-hoisting", &["hoist-common-code"]),
    ("cprop-registers", &["forward"]),
    ("crossjumping", &["sink-common-code", "merge-tails"]),
    ("dse", &["stores"]),
    ("gcse", &["share"]),
    ("if-conversion", &["selects", "guards"]),
    ("if-conversion2", &["guards"]),
    ("ipa-cp", &["arguments"]),
    ("ipa-reference", &["globals"]),
    ("ipa-sra", &["arguments"]),
    ("ivopts", &["strength", "pointer-induction", "widen"]),
    ("modulo-sched", &["strides", "software-pipeline"]),
    ("move-loop-invariants", &["hoist"]),
    ("move-loop-stores", &["promote"]),
    ("optimize-sibling-calls", &["tail-recursion", "tail-calls"]),
    ("optimize-strlen", &["library"]),
    ("peel-loops", &["unroll-wholly"]),
    ("schedule-insns", &["early-schedule"]),
    ("schedule-insns2", &["schedule"]),
    ("ssa-phiopt", &["selects"]),
    ("thread-jumps", &["thread"]),
    ("tracer", &["copy-tails"]),
    ("tree-bit-ccp", &["demanded-bits"]),
    ("tree-ccp", &["constants"]),
    ("tree-ch", &["rotate"]),
    ("tree-dse", &["stores"]),
    ("tree-fre", &["loads"]),
    ("tree-loop-im", &["hoist", "promote"]),
    (
        "tree-loop-optimize",
        &["hoist", "promote", "unswitch", "closed-form", "unroll-wholly", "strength", "pointer-induction"],
    ),
    ("tree-scev-cprop", &["closed-form"]),
    ("tree-sink", &["sink"]),
    ("tree-switch-conversion", &["switches"]),
    ("tree-tail-merge", &["sink-common-code"]),
    ("tree-vrp", &["ranges", "float-conditions"]),
    ("unroll-all-loops", &["unroll"]),
    ("unroll-loops", &["unroll"]),
    ("unswitch-loops", &["unswitch"]),
];

/// What `-O1` and `-Os` leave out.
const GROWING_PASSES: &[&str] = &["unroll", "unswitch"];

/// Applies a flag, as in `-fno-ivopts`, or a level that one function asks for. Says whether it is such a flag.
pub(crate) fn tune(restrictions: &mut Restrictions, flag: &str) -> bool {
    if let Some(level) = flag.strip_prefix("-O") {
        return lower_level(restrictions, level);
    }
    let Some(feature) = flag.strip_prefix("-f") else { return false };
    let (name, on) = feature.strip_prefix("no-").map_or((feature, true), |name| (name, false));
    match name {
        "inline" => restrictions.no_inline = !on,
        "inline-functions" => restrictions.no_inline_functions = !on,
        "inline-small-functions" => restrictions.no_inline_small_functions = !on,
        "inline-functions-called-once" => restrictions.no_inline_called_once = !on,
        "tree-loop-distribute-patterns" => restrictions.no_loop_idioms = !on,
        "jump-tables" => restrictions.no_jump_tables = !on,
        "delete-null-pointer-checks" => restrictions.keeps_null_checks = !on,
        "omit-frame-pointer" => restrictions.keeps_frame_pointer = !on,
        "stack-reuse=all" if on => switch_passes(restrictions, &["share-slots"], true),
        "stack-reuse=none" | "stack-reuse=named_vars" if on => switch_passes(restrictions, &["share-slots"], false),
        _ => {
            let Some((_, passes)) = PASS_FLAGS.iter().find(|(known, _)| *known == name) else { return false };
            switch_passes(restrictions, passes, on);
            if passes.contains(&"unroll") {
                restrictions.no_unroll = !on;
            }
        }
    }
    true
}

fn switch_passes(restrictions: &mut Restrictions, passes: &[&str], on: bool) {
    restrictions.skipped_passes.retain(|pass| !passes.contains(&pass.as_str()));
    restrictions.requested_passes.retain(|pass| !passes.contains(&pass.as_str()));
    let list = if on { &mut restrictions.requested_passes } else { &mut restrictions.skipped_passes };
    list.extend(passes.iter().map(|&pass| pass.to_owned()));
}

/// A function can leave out passes that its unit's level runs. It cannot add any.
fn lower_level(restrictions: &mut Restrictions, level: &str) -> bool {
    match level {
        "0" => {
            switch_passes(restrictions, &[Restrictions::EVERY_PASS], false);
            restrictions.no_inline = true;
        }
        "" | "1" | "g" | "s" | "z" => switch_passes(restrictions, GROWING_PASSES, false),
        "2" | "3" | "fast" => switch_passes(restrictions, GROWING_PASSES, true),
        _ => return false,
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_flag_names_passes_that_exist() {
        let known = crate::pass_names();
        for pass in PASS_FLAGS.iter().flat_map(|(_, passes)| *passes).chain(GROWING_PASSES) {
            assert!(known.contains(pass), "there is no pass '{pass}'");
        }
    }
}
