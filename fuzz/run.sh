#!/bin/sh
# run.sh BUILD SECONDS TARGET runs one fuzzer. Its corpus, its log and what it finds stay in
# BUILD/runs/TARGET, and the next run goes on from that corpus.
set -eu
program=$1/fuzz/fuzz_$3
run=$1/runs/$3
mkdir -p "$run/corpus"

if "$program" -max_total_time="$2" -max_len=32768 -timeout=60 -rss_limit_mb=4096 \
  -malloc_limit_mb=2048 -print_final_stats=1 -artifact_prefix="$run/" "$run/corpus" \
  >"$run/log" 2>&1; then
  echo "$3: $(grep '^Done' "$run/log")"
else
  tail -n 80 "$run/log"
  echo "$3 failed; see $run/log"
  exit 1
fi
