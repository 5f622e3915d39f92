#!/usr/bin/env bash
# A first try of cwa-verification: register a test, and ask for its result and a TAN.
# shellcheck source=bench/sessions/calls.sh
source "$(dirname "$0")/calls.sh"

api=/version/v1
key=$(printf 'a test' | sha256sum | cut -d ' ' -f 1)

send POST $api/registrationToken "{\"key\":\"$key\",\"keyType\":\"GUID\"}"
token=$(pick '{registrationToken}')
send POST $api/testresult "$token"
send POST $api/tan "$token"
call POST $api/tan/teletan --header 'Authorization: Bearer token'
send POST $api/tan/verify '{"tan":"6f1d2c3b-4a59-4e68-8b7a-9c0d1e2f3a4b"}'
