#!/bin/sh
# Makes the stored files of a release from the sources in the current folder. ZSIM names that release's binary.
set -eu
zsim=${ZSIM:-zsim}
sources="main.c kernels.c more.c"

for preset in z32 z24 z16 zv; do
    "$zsim" cc -O2 --machine $preset $sources -o $preset.elf
done
"$zsim" cc -O2 --machine core.toml $sources -o core.elf
"$zsim" cc -O0 -g $sources -o debug.elf

"$zsim" cc -O2 -c start.s $sources
"$zsim" cc -O2 -g -c kernels.c -o kernels-g.o
"$zsim" cc -O2 -flto -c main.c -o main-lto.o
"$zsim" cc -O2 -g -flto -c kernels.c -o kernels-lto.o
"$zsim" cc -O2 --machine core.toml -c kernels.c -o kernels-core.o
"$zsim" cc -O2 --machine z16 -c kernels.c -o kernels-z16.o
"$zsim" ar rcs libkernels.a kernels.o more.o
rm more.o

mkdir -p counts
for program in z32 z24 z16 zv core debug; do
    "$zsim" run --stats-json counts/$program.json $program.elf
done
"$zsim" run --stats-json counts/retimed.json --set latency.load=5 z32.elf
"$zsim" run --stats-json counts/linked.json start.o main.o libkernels.a
"$zsim" profile --json profile.json debug.elf
"$zsim" machine show core.toml --only keys > core.keys

sweep="explore main.c,kernels.c,more.c --vary machine=z32,core.toml --vary latency.load=1..2"
"$zsim" $sweep --shard 1/2 --jsonl shard-1.jsonl
"$zsim" $sweep --shard 2/2 --jsonl shard-2.jsonl
"$zsim" $sweep --jsonl sweep.jsonl --csv sweep.csv
# A sweep that cannot write its results leaves its journal.
"$zsim" $sweep --csv /dev/full || mv zsim-explore-*.journal sweep.journal
