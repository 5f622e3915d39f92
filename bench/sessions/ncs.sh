#!/usr/bin/env bash
# A first try of rest-ncs, with small numbers.
# shellcheck source=bench/sessions/calls.sh
source "$(dirname "$0")/calls.sh"

call GET /api/bessj/3/2.5
call GET /api/expint/2/1.5
call GET /api/fisher/4/6/1.5
call GET /api/gammq/2.5/1.5
call GET /api/remainder/17/5
call GET /api/triangle/3/4/5
