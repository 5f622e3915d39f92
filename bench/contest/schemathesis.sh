#!/usr/bin/env bash
# Schemathesis, again and again with new seeds until it is stopped.
header=$1 schema=$2
program=$(realpath ../schemathesis)/bin/schemathesis
cd "$BENCH_OUT" || exit

for ((seed = BENCH_SEED * 1000; ; seed++)); do
  "$program" run "$schema" --url "$BENCH_TARGET" ${header:+--header "$header"} --seed $seed \
    --checks not_a_server_error --continue-on-failure --no-shrink --workers auto \
    --suppress-health-check all
done
