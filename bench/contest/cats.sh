#!/usr/bin/env bash
# CATS, again and again until it is stopped.
header=$1 schema=$2
program=$(realpath ../cats.jar) jdk=$(realpath ../jdk25)
cd "$BENCH_OUT" || exit

while :; do
  "$jdk/bin/java" -jar "$program" --contract "$schema" --server "${BENCH_TARGET%/}" \
    ${header:+-H "${header/: /=}"} --blackbox --skipReportingForIgnored --no-checkUpdate
done
