#!/usr/bin/env bash
# EvoMaster white-box. Its embedded driver runs the app on the given java, with these JVM options.
set -euo pipefail
java=$1 options=$2

# JDK 8 does not read this variable, and needs none of it.
JDK_JAVA_OPTIONS=$(printf -- '--add-opens java.base/java.%s=ALL-UNNAMED ' lang net util util.regex)
export JDK_JAVA_OPTIONS
JAVA_TOOL_OPTIONS=$options "$java" -Djdk.attach.allowAttachSelf=true -jar driver.jar \
  >"$BENCH_OUT/driver.log" 2>&1 &
until curl --silent --output /dev/null http://127.0.0.1:40100; do
  kill -0 $!
  sleep 0.2
done

core=$(realpath ../evomaster.jar) jdk=$(realpath ../jdk17)
cd "$BENCH_OUT"
"$jdk/bin/java" -jar "$core" --blackBox false --maxTime "${BENCH_SECONDS}s" --seed "$BENCH_SEED" \
  --minimize false --security false --showProgress false \
  --writeStatistics true --outputFolder tests

awk -F , 'NR == 1 { for (i = 1; i <= NF; i++) column[$i] = i }
  NR == 2 { print $column["evaluatedActions"], "calls in", $column["elapsedSeconds"], "s" }' statistics.csv
jq --raw-output '.problemDetails.rest.coveredHttpStatus[] | select(.httpStatus | index(500))
  | .endpointId | sub(":"; " ")' tests/report.json >500.txt
