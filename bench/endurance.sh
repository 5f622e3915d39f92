#!/usr/bin/env bash
# Prints tapfuzz's own memory and its call rate for each minute of a long search.
set -euo pipefail
minutes=${1:?usage: bench/endurance.sh MINUTES TAPFUZZ_BINARY FUZZ_ARGUMENT...}
log=$(mktemp)
# Neither budget is spent. That of calls makes the progress lines count them.
left=1000000000
"$2" fuzz --time "$((minutes * 2))m" --calls $left "${@:3}" >/dev/null 2>"$log" &
trap 'kill $! 2>/dev/null && wait; rm "$log"' EXIT

until grep --quiet 'calls left' "$log"; do
  kill -0 $! 2>/dev/null || { cat "$log" && exit 2; }
  sleep 0.1
done
echo '| Minute | Resident MB | Peak MB | Calls a second |'
echo '|--:|--:|--:|--:|'
for ((minute = 1; minute <= minutes; minute++)); do
  sleep 60
  before=$left
  left=$(grep --only-matching '[0-9]* calls left' "$log" | tail -n 1 | cut -d ' ' -f 1)
  awk -v minute=$minute -v rate=$(((before - left) / 60)) '
    { kb[$1] = $2 }
    END { printf "| %d | %d | %d | %d |\n", minute, kb["VmRSS:"] / 1000, kb["VmHWM:"] / 1000, rate }
  ' "/proc/$!/status"
done
