#!/bin/sh
# Ends the app once tapfuzz closes our input, as it does however it ends, SIGKILL included.
# The first line of input is the app's process group. $1 is an entry of the app's environment,
# which on Linux also finds the processes that have left the group.
trap '' HUP INT TERM
read -r group
read -r _
mark=$1

# Succeeds if there was a process to signal.
signal() {
    found=1
    kill -s "$1" -- "-$group" && found=0
    marked=$(grep -lszxF "$mark" /proc/[0-9]*/environ | cut -d/ -f3)
    for pid in $marked; do
        kill -s "$1" "$pid" && found=0
    done
    return $found
}

signal TERM || exit 0
tries=0
while [ $tries -lt 50 ] && signal 0; do
    sleep 0.05
    tries=$((tries + 1))
done
signal KILL
