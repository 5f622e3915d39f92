#!/usr/bin/env bash
# A first try of rest-scs, with values guessed from the names of the parameters.
# shellcheck source=bench/sessions/calls.sh
source "$(dirname "$0")/calls.sh"

call GET /api/calc/add/2/3
call GET /api/cookie/theme/dark/example.test
call GET /api/costfuns/10/hello
call GET /api/dateparse/Monday/January
call GET /api/filesuffix/documents/report.pdf
call GET /api/notypevar/42/world
call GET /api/ordered4/one/two/three/four
call GET /api/pat/hello%20world/world
call GET /api/pat/hello
call GET /api/text2txt/good/morning/everyone
call GET /api/title/female/Ms
