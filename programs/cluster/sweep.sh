#!/bin/sh
# Spreads `zsim explore` or `zsim fuzz` over a Slurm job array, and merges the shards when all have ended.
#
#     sweep.sh 16 results explore fir.c fft.c --vary banks.count=1..8 --vary latency.load=1..4
#     sweep.sh 16 results fuzz --seed 7 --cases 100000
#
# Run it where the sources are, on a file system that the nodes share. Slurm's SBATCH_PARTITION, SBATCH_TIMELIMIT and
# the like apply as usual. ZSIM names the binary, and CPUS the cores for each shard.
#
# If shards fail or run out of time, run the same command again. A finished shard is kept unless the command, its
# sources or zsim have changed, and an unfinished shard of a sweep resumes. The merged files, FOLDER/all.*, exist only
# if the latest run got that far: those of the run before are renamed to FOLDER/previous.*.
set -eu

usage() {
    echo "usage: $0 SHARDS FOLDER explore|fuzz [ARGUMENT]..." >&2
    exit 2
}

# Slurm runs a copy of this same script for each part. A job may get none of the environment (SBATCH_EXPORT=NONE), so
# all that it needs to know is in its arguments.
if [ "${1-}" = --part ]; then
    part=$2 zsim=$3
    shift 3
else
    part=submit
    zsim=$(command -v "${ZSIM:-zsim}") || { echo "$0: cannot find ${ZSIM:-zsim}; set ZSIM to its path" >&2; exit 2; }
    case $zsim in /*) ;; *) zsim=$PWD/$zsim ;; esac
fi

[ $# -ge 3 ] || usage
shards=$1 folder=$2 command=$3
shift 3
case $shards in '' | 0* | *[!0-9]*) usage ;; esac
case $folder in -*) folder=./$folder ;; esac
case $command in
explore) extension=jsonl ;;
fuzz) extension=json ;;
*) usage ;;
esac

shard_file() {
    printf '%s\n' "$folder/shard-$1-of-$shards.$extension"
}

# is_finished SHARD ARGUMENT...: whether the shard's file is there, and is what the command would give now.
is_finished() {
    shard=$1
    shift
    "$zsim" "$command" --shard "$shard/$shards" --is-current "$(shard_file "$shard")" "$@"
}

submit() {
    mkdir -p "$folder"
    for kind in jsonl json csv html; do
        if [ -e "$folder/all.$kind" ]; then mv -f "$folder/all.$kind" "$folder/previous.$kind"; fi
    done
    # Slurm reads a % in a log's name as the start of a pattern.
    logs=$(printf '%s\n' "$folder" | sed 's/%/%%/g')
    array=$(sbatch --parsable --job-name "zsim-$command" --array "1-$shards" --cpus-per-task "${CPUS:-1}" \
        --output "$logs/shard-%a.log" "$0" --part shard "$zsim" "$shards" "$folder" "$command" "$@")
    sbatch --job-name zsim-merge --dependency "afterany:${array%%;*}" \
        --output "$logs/merge.log" "$0" --part merge "$zsim" "$shards" "$folder" "$command" "$@"
}

run_shard() {
    shard=$SLURM_ARRAY_TASK_ID jobs=${SLURM_CPUS_PER_TASK:-1}
    file=$(shard_file "$shard")
    if [ -e "$file" ] && is_finished "$shard" "$@"; then
        echo "shard $shard/$shards is already finished"
    elif [ "$command" = explore ]; then
        exec "$zsim" explore --shard "$shard/$shards" --jobs "$jobs" --journal "$folder" --jsonl "$file" "$@"
    else
        exec "$zsim" fuzz --shard "$shard/$shards" --jobs "$jobs" --out "$folder/failures" --json "$file" "$@"
    fi
}

merge() {
    # A shard that failed may have left an earlier run's file in place.
    unfinished=
    for number in $(seq "$shards"); do
        is_finished "$number" "$@" || unfinished="$unfinished $number"
    done
    if [ -n "$unfinished" ]; then
        echo "nothing is merged, since these shards are unfinished:$unfinished" >&2
        exit 1
    fi
    if [ "$command" = explore ]; then
        exec "$zsim" explore --jsonl "$folder/all.jsonl" --csv "$folder/all.csv" --html "$folder/all.html" \
            --merge "$folder"/shard-*-of-"$shards".jsonl
    else
        exec "$zsim" fuzz --json "$folder/all.json" --merge "$folder"/shard-*-of-"$shards".json
    fi
}

case $part in
submit) submit "$@" ;;
shard) run_shard "$@" ;;
merge) merge "$@" ;;
*) usage ;;
esac
