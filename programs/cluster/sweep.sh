#!/bin/sh
# Spreads `zsim explore` or `zsim fuzz` over a Slurm job array, and merges the shards when all have ended.
#
#     sweep.sh 16 results explore fir.c fft.c --vary banks.count=1..8 --vary latency.load=1..4
#     sweep.sh 16 results fuzz --seed 7 --cases 100000
#
# Run it where the sources are, on a file system that the nodes share. Slurm's SBATCH_PARTITION, SBATCH_TIMELIMIT and
# the like apply as usual. ZSIM names the binary, and CPUS the cores for each shard. If shards fail or run out of
# time, run the same command again: each unfinished shard of a sweep resumes.
set -eu

if [ $# -lt 3 ] || { [ "$3" != explore ] && [ "$3" != fuzz ]; }; then
    echo "usage: $0 SHARDS FOLDER explore|fuzz [ARGUMENT]..." >&2
    exit 2
fi
shards=$1 folder=$2 command=$3
shift 3
zsim=${ZSIM:-zsim}
mkdir -p -- "$folder"

# Slurm runs a copy of this same script for each part.
case ${SWEEP_PART:-submit}.$command in
submit.*)
    # An earlier run's file must not stand in for a shard that fails.
    rm -f -- "$folder"/shard-*-of-"$shards".json "$folder"/shard-*-of-"$shards".jsonl
    array=$(SWEEP_PART=shard sbatch --parsable --job-name "zsim-$command" --array "1-$shards" \
        --cpus-per-task "${CPUS:-1}" --output "$folder/shard-%a.log" "$0" "$shards" "$folder" "$command" "$@")
    SWEEP_PART=merge sbatch --job-name zsim-merge --dependency "afterany:${array%%;*}" \
        --output "$folder/merge.log" "$0" "$shards" "$folder" "$command"
    ;;
shard.explore)
    exec "$zsim" explore --shard "$SLURM_ARRAY_TASK_ID/$shards" --jobs "$SLURM_CPUS_PER_TASK" --journal "$folder" \
        --jsonl "$folder/shard-$SLURM_ARRAY_TASK_ID-of-$shards.jsonl" "$@"
    ;;
shard.fuzz)
    exec "$zsim" fuzz --shard "$SLURM_ARRAY_TASK_ID/$shards" --jobs "$SLURM_CPUS_PER_TASK" --out "$folder/failures" \
        --json "$folder/shard-$SLURM_ARRAY_TASK_ID-of-$shards.json" "$@"
    ;;
merge.explore)
    exec "$zsim" explore --jsonl "$folder/all.jsonl" --csv "$folder/all.csv" --html "$folder/all.html" \
        --merge "$folder"/shard-*-of-"$shards".jsonl
    ;;
merge.fuzz)
    exec "$zsim" fuzz --json "$folder/all.json" --merge "$folder"/shard-*-of-"$shards".json
    ;;
esac
