#!/usr/bin/env bash
# A first try of restcountries: each way to look a country up, in both versions.
# shellcheck source=bench/sessions/calls.sh
source "$(dirname "$0")/calls.sh"

for api in /rest/v1 /rest/v2; do
  call GET $api/all
  call GET $api/alpha/no
  call GET "$api/alpha?codes=no;se"
  call GET $api/currency/eur
  call GET $api/name/norway
  call GET $api/callingcode/47
  call GET $api/capital/oslo
  call GET $api/region/europe
  call GET $api/subregion/Northern%20Europe
  call GET $api/lang/no
done
call GET /rest/v2/demonym/norwegian
call GET /rest/v2/regionalbloc/efta
