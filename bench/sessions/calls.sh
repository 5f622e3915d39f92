# shellcheck shell=bash
# What the sessions share. Each takes the app's origin as its one argument.
set -euo pipefail
base=${1:?give the origin of the app, such as http://127.0.0.1:8080}
# Options of curl for every call.
common=()

# call METHOD PATH [CURL_OPTION...] prints the status, and leaves the body in $reply.
call() {
  reply=$(curl --silent --show-error --noproxy '*' --write-out '%{http_code}' \
    --request "$1" "${common[@]}" "${@:3}" "$base$2")
  echo "${reply: -3} $1 $2"
  reply=${reply%???}
}

# send METHOD PATH JSON
send() {
  call "$1" "$2" --header 'Content-Type: application/json' --data "$3"
}

# The part of $reply that a jq filter picks.
pick() {
  jq --compact-output --raw-output "$1" <<<"$reply"
}
