#!/usr/bin/env bash
# A first try of rest-news: publish an item, find it, change it and withdraw it.
# shellcheck source=bench/sessions/calls.sh
source "$(dirname "$0")/calls.sh"

call GET /countries
send POST /news '{"authorId":"desk","country":"Norway","text":"The ferry runs again"}'
id=$reply
call GET "/news/$id"
item=$(pick '.text = "The ferry runs twice a day"')
call GET /news
call GET '/news?country=Norway&authorId=desk'
send PUT "/news/$id" "$item"
call PUT "/news/$id/text" --header 'Content-Type: text/plain' --data 'The ferry is full'
call DELETE "/news/$id"
