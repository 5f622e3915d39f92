#!/usr/bin/env bash
# Each endpoint of httpbin that takes a parameter and does not sleep.
# shellcheck source=bench/sessions/calls.sh
source "$(dirname "$0")/calls.sh"

for n in 2 5; do
  call GET "/status/20$n"
  call GET "/bytes/1$n?seed=$n" --output /dev/null
  call GET "/stream-bytes/6$n?seed=$n&chunk_size=1$n" --output /dev/null
  call GET "/stream/$n"
  call GET "/range/10$n?chunk_size=1$n"
  call GET "/links/1$n/$n"
  call GET "/cache/3$n"
  call GET "/etag/5d41402abc4b2a76b9719d911017c59$n"
  call GET "/base64/$(printf 'Hello, %s' $n | base64)"
  call GET "/redirect/$n"
  call GET "/redirect-to?url=https://example.test/$n&status_code=302"
  call GET "/response-headers?Expires=2024-07-1$n"
  call GET "/cookies/set?theme=dark"
  call GET "/cookies/delete?theme=dark"
  send POST /post "{\"name\":\"Test\",\"count\":$n}"
done
