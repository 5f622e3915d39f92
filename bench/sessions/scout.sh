#!/usr/bin/env bash
# A first try of scout-api as its administrator: make, read, change and delete each resource.
# shellcheck source=bench/sessions/calls.sh
source "$(dirname "$0")/calls.sh"

common=(--header 'Authorization: ApiKey administrator')

# round PATH JSON
round() {
  send POST "$1" "$2"
  local id
  id=$(pick .id)
  call GET "$1"
  call GET "$1/$id"
  send PUT "$1/$id" "$2"
  call DELETE "$1/$id"
}

call GET /api/v1/system/ping
call GET /api/v1/system/roles
call GET /api/v1/users/profile
round /api/v2/tags '{"group":"places","name":"Forest"}'
round /api/v1/categories '{"group":"places","name":"Lake"}'
round /api/v1/system_messages '{"key":"welcome","value":"Camp opens in June"}'
round /api/v1/media_files '{"name":"Map","mime_type":"image/png","uri":"https://files.example.test/map.png"}'
round /api/v1/users '{"name":"Leader","email_address":"leader@example.test","authorization_level":0}'
round /api/v1/activities '{"name":"Knots","description_main":"Tie a bowline","age_min":8,"age_max":12}'

send POST /api/v2/activities '{"name":"Hike","description_main":"Walk to the lake","age_min":10,"age_max":15}'
id=$(pick .id)
send PATCH "/api/v2/activities/$id" '{"name":"Long hike"}'
call GET '/api/v2/activities?name=hike&ages=12'
send POST "/api/v2/activities/$id/rating" '{"rating":4,"favourite":true}'
call GET "/api/v2/activities/$id/rating"
call GET /api/v1/favourites
call DELETE "/api/v2/activities/$id/rating"
call DELETE "/api/v2/activities/$id"
