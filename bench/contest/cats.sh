#!/usr/bin/env bash
# CATS, again and again until it is stopped.
header=$1 schema=$2
program=$(realpath ../cats.jar) jdk=$(realpath ../jdk25)
# It would add the schema's own server to the target's path.
jq 'del(.host, .basePath, .schemes, .servers)' "$schema" >"$BENCH_OUT/schema.json"
cd "$BENCH_OUT" || exit

while :; do
  "$jdk/bin/java" -jar "$program" --contract schema.json --server "${BENCH_TARGET%/}" \
    ${header:+-H "${header/: /=}"} --blackbox --skipReportingForIgnored --no-checkUpdate
done
