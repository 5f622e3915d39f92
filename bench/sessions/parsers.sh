#!/usr/bin/env bash
# One ordinary value for each route of apps/parsers.
# shellcheck source=bench/sessions/calls.sh
source "$(dirname "$0")/calls.sh"

while read -r route value; do
  call GET "/$route" --get --data-urlencode "$route=$value"
done <<'VALUES'
date 2024-07-15
month 2024-07
time 09:30:00
instant 2024-07-15T09:30:00Z
offset 2024-07-15T09:30:00+02:00
local 2024-07-15T09:30:00
header Mon, 15 Jul 2024 09:30:00 GMT
legacy 07/15/2024
stamp 2024-07-15 09:30:00
epoch 1721035800
duration PT15M
period P1M
zone Europe/Berlin
page 2
port 8443
amount 19.99
rate 0.125
quantity 0x5208
color #336699
uuid 3f2b8c1e-7a4d-4e9b-9c55-0d6f1a2b3c4d
digest 9e107d9d372bb6826bd81d3542a419d6
cursor AAAAAAAAMDk=
link https://example.test/docs
origin https://example.test
domain shop.example.test
file /reports/july.pdf
currency EUR
locale de-DE
version 17.0.15
search shoes
VALUES
